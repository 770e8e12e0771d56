/* What the profile says that the device under test is configured to. A number may be UNSET. */
#pragma once

#include "pfc_engine/config/number_list.h"
#include "traffic/base/gate_list.h"

enum watchdog_action {
    WATCHDOG_ANY,
    WATCHDOG_DROPS,
    WATCHDOG_FORWARDS,
    WATCHDOG_DISABLES
};

/* All zeros if none is stated. */
struct ets_table {
    int64_t share_ppm[PRIORITIES];
    uint8_t strict; /* a bit for each priority that is served first */
};

enum {
    MOST_INTERFACES = 512,
    INTERFACE_BYTES = 32
};

/* Each is safe to put in any vendor's command. */
struct interface_list {
    char names[MOST_INTERFACES][INTERFACE_BYTES];
    size_t count;
};

struct declared {
    struct number_list lossless; /* always has traffic.priority */
    picos watchdog_restore;
    picos watchdog_poll;
    int64_t watchdog_action; /* enum watchdog_action */
    int64_t xoff_bytes;
    int64_t xon_bytes;
    int64_t headroom_bytes;                   /* of the priority that has least */
    int64_t extra_headroom_bytes[PRIORITIES]; /* that each has beyond that */
    int64_t ecn_kmin_bytes;
    int64_t ecn_kmax_bytes;
    int64_t ecn_pmax_ppm;
    struct ets_table ets;
    struct gate_list gates;
    int64_t cell_bytes; /* 0 if it is not stated */
    int64_t buffer_bytes;
    struct interface_list interfaces;
};

struct result;
struct setup;

/* Of one priority; UNSET if it is not stated. */
int64_t declared_headroom(const struct declared *declared, int priority);
/* Puts what is declared beside the figures in a result of the headroom test, and warns where they
 * differ or the design is unsound. `room_bytes` is the buffer that one frame was seen to take, or
 * 0. The verdict stays as it is. */
void declared_compare(const struct setup *setup, int64_t frame_bytes, int64_t room_bytes,
                      struct result *result);
