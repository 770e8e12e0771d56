/* What the rows of a key table are written with. */
#pragma once

#include "app/profile/keys.h"

#define IN_PROFILE(field) .scope = SCOPE_PROFILE, .offset = offsetof(struct profile, field)
#define IN_PORT(field) .scope = SCOPE_PORT, .offset = offsetof(struct profile_port, field)
#define IN_TEST(field, ...)                                                                        \
    .scope = SCOPE_TEST, .offset = offsetof(struct test_setup, field),                             \
    .tests = (const struct procedure *const[])                                                     \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

#define COUNT(from, to) .quantity = QUANTITY_COUNT, .least = (from), .most = (to)
#define TIME(from, to) .quantity = QUANTITY_TIME, .least = (from), .most = (to)
#define SIZE(from, to) .quantity = QUANTITY_SIZE, .least = (from), .most = (to)
#define FRAME_SIZE SIZE(MIN_FRAME_BYTES, 16000 + UNTAGGED_OVERHEAD_BYTES)
#define BUFFER_SIZE(from) SIZE(from, 1024 * MIB)
#define SPEED .quantity = QUANTITY_SPEED, .least = MEGABIT, .most = 1600 * GIGABIT
#define FRAME_RATE .quantity = QUANTITY_FRAME_RATE, .most = 10000000000
#define CABLE .quantity = QUANTITY_LENGTH, .least = 0, .most = 1000000000
#define CHOICE(...)                                                                                \
    .type = KEY_CHOICE, .choices = (const char *const[])                                           \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }
#define SHARE .quantity = QUANTITY_SHARE, .most = WHOLE_PPM

/* The keys of one area. */
struct key_table {
    const struct key *rows; /* ends with a NULL path */
    /* Once the ports and tests are settled: works out the defaults that depend on other keys, and
     * checks the keys against each other. May be NULL. */
    int (*resolve)(struct profile *profile, struct error *error);
};

extern const struct key_table bench_keys;
extern const struct key_table lab_keys;
extern const struct key_table stream_keys;
extern const struct key_table device_keys;
extern const struct key_table deployment_keys;
extern const struct key_table model_switch_keys;
extern const struct key_table model_tester_keys;
extern const struct key_table buffer_test_keys;
extern const struct key_table conformance_keys;
extern const struct key_table congestion_keys;
extern const struct key_table industrial_keys;
extern const struct key_table waiver_keys;
