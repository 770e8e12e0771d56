/* What the rows of a key table are written with. */
#pragma once

#include "app/profile/keys.h"
#include "pfc_engine/config/key_rows.h"

#define IN_PROFILE(field) .scope = SCOPE_PROFILE, .offset = offsetof(struct profile, field)
#define IN_PORT(field) .scope = SCOPE_PORT, .offset = offsetof(struct profile_port, field)

/* The keys of one area. */
struct key_table {
    const struct key *rows; /* ends with a NULL path */
    /* Once the ports and tests are settled: works out the defaults that depend on other keys, and
     * checks the keys against each other. May be NULL. */
    int (*resolve)(struct profile *profile, struct error *error);
};

/* A struct interface_list. */
extern const struct key_custom interface_names;

extern const struct key_table link_keys;
extern const struct key_table lab_keys;
extern const struct key_table stream_keys;
extern const struct key_table device_keys;
extern const struct key_table deployment_keys;
extern const struct key_table deployment_link_keys;
extern const struct key_table model_switch_keys;
extern const struct key_table model_tester_keys;
extern const struct key_table model_plain_keys;
extern const struct key_table gate_keys;
extern const struct key_table test_keys;
