/* How long a queue takes to empty, and the timers that must outlast that. */
#pragma once

#include "traffic/frame/pause.h"

enum {
    /* A watchdog should wait this many drain times: our rule, and no vendor's. */
    DRAIN_WATCHDOG_FACTOR = 10
};

struct drain_pause {
    picos drain;
    int64_t needed_quanta; /* for twice the drain time; may be more than a frame can ask for */
};

struct drain_pause drain_pause(int64_t bytes, int64_t drain_bps, int64_t speed_bps);

/* The detection times that neither fire on an honest queue nor outwait the application. */
struct drain_watchdog {
    picos drain;
    picos shortest;
    picos longest;
};

struct drain_watchdog drain_watchdog(int64_t bytes, int64_t slowest_bps, picos timeout);
