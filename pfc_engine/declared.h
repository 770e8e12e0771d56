/* What the profile says that the device under test is configured to. A number may be UNSET. */
#pragma once

#include "pfc_engine/number_list.h"
#include "traffic/units.h"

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

struct declared {
    struct number_list lossless; /* always has traffic.priority */
    picos watchdog_restore;
    picos watchdog_poll;
    int64_t watchdog_action; /* enum watchdog_action */
    int64_t xoff_bytes;
    int64_t xon_bytes;
    int64_t headroom_bytes;
    int64_t ecn_kmin_bytes;
    int64_t ecn_kmax_bytes;
    int64_t ecn_pmax_ppm;
    struct ets_table ets;
};
