/* Whether the device renews its XOFF before it runs out, while its queue stays full. */
#pragma once

#include "pfc_engine/procedure/run.h"

/* All zeros at first. Times are by the CPU's clock. */
struct refresh_watch {
    bool paused;
    struct span last_xoff;
    uint16_t quanta; /* of that XOFF */
    picos lasts;
    int64_t refreshes; /* that were surely in time */
    bool missed_one;   /* the host was away, so that one may have been in time or not */
    struct span slowest;
    bool lapsed;
};

/* For each pause of the lossless lane that port a receives. */
void refresh_note(struct refresh_watch *watch, const struct run *run,
                  const struct arrival *arrival);
/* Keeps the queue held until there have been `wanted` refreshes, or a second has passed with
 * `fewest`, or the pause has run out, or the hold has to end. */
void refresh_await(struct refresh_watch *watch, struct run *run, int64_t fewest, int64_t wanted);

/* Once for each priority; needs the XOFF point and the pause delay. False if its trials were given
 * up. */
bool refresh_check(struct run *run, const struct thresholds *found, enum refresh_finding *finding);
