/* What the profile leads us to expect of the device's watchdog. */
#pragma once

#include "pfc_engine/setup.h"

/* None is quicker than this. */
#define SHORTEST_WATCHDOG MILLISECOND

/* The times that agree with a declared one. A watchdog that polls may be later by its step. */
static inline struct span watchdog_allowed(const struct setup *setup, picos declared,
                                           double tolerance)
{
    const picos latest = declared + max_i64(0, setup->declared.watchdog_poll);
    return (struct span){(picos)((double)declared * (1 - tolerance)),
                         (picos)((double)latest * (1 + tolerance))};
}

/* A port that dies can't be tried again, and a cable or a device that fails looks the same. So it
 * is put down to the watchdog only if it died when that was due. */
static inline bool watchdog_was_due(const struct setup *setup, struct span died_after,
                                    double tolerance)
{
    const struct span allowed = watchdog_allowed(setup, setup->watchdog, tolerance);
    return setup->watchdog != UNSET && died_after.low <= allowed.high &&
           died_after.high >= allowed.low;
}
