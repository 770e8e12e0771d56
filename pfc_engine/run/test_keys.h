/* What a test's table of keys is written with. */
#pragma once

#include "pfc_engine/config/key_rows.h"
#include "pfc_engine/run/procedure.h"

/* Where a row of a test's keys is stored. It doesn't compile if the parameters outgrow their room.
 */
#define PARAM(field)                                                                               \
    .scope = SCOPE_TEST,                                                                           \
    .offset = offsetof(struct test_setup, params) + offsetof(struct params, field) +               \
              0 * sizeof(char[sizeof(struct params) <= MOST_PARAMS_BYTES ? 1 : -1])

/* The keys that many tests have. A row adds what is its own, such as the default. Every test also
 * has `waive`, without listing it. */
#define PRIORITIES_KEY                                                                             \
    "priorities", .scope = SCOPE_TEST, .offset = offsetof(struct test_setup, priorities),          \
                  .type = KEY_LIST, COUNT(0, 7),                                                   \
                  .unless_set = "device.lossless; for pause-response or a NIC, traffic.priority",  \
                  .help = "The lossless priorities to test, one after another."
#define FRAME_SIZES_KEY(field) "frame_sizes", PARAM(field), .type = KEY_LIST, FRAME_SIZE
#define TRIALS_KEY(field, most) "trials", PARAM(field), COUNT(1, most)
#define REPEATS_KEY(field) "repeats", PARAM(field), COUNT(1, 1000)
#define MAX_BUFFER_KEY(field)                                                                      \
    "max_buffer", PARAM(field), BUFFER_SIZE(KIB),                                                  \
        .default_text = "128MiB", .help = "The most to send in search of the drop point."
#define TOLERANCE_KEY(field)                                                                       \
    "tolerance", PARAM(field), .quantity = QUANTITY_SHARE, .least = 1000, .most = WHOLE_PPM / 2,   \
                               .default_text = "10%", .limit = "tolerance_percent"
