/* The silences of one cyclic stream around the breaking and the mending of a link. Only frames that
 * were sent and lost, or held up, prove a silence. Cycles that the tester missed raise only its
 * upper bound. */
#pragma once

#include <stdbool.h>

#include "traffic/base/units.h"

enum ring_state {
    RING_WHOLE,
    RING_BROKEN,
    RING_MENDED,
    RING_STATES
};

/* The worst of those that began in one state. */
struct outage {
    /* From one fresh frame to the next, so a cycle if there was no outage. The upper bound is NEVER
     * if no frame came again. */
    struct span silence;
    picos length;        /* the likeliest time for which the path was down */
    int64_t surely_lost; /* the most frames in a row */
    bool outlasted_state;
};

/* The caller sets the first two fields, and clears the rest. */
struct outage_log {
    picos cycle;
    const picos *began; /* when each state did; NEVER until then */
    struct outage worst[RING_STATES];

    bool has_arrival;
    picos last_due; /* this and the next two are of the last frame that arrived */
    struct span last_arrived;
    struct span last_latency;
    /* Since that frame. */
    int64_t lost;
    struct span lost_due; /* the first and the last */
    int64_t surely_lost;
    int64_t in_doubt; /* after the last that was surely lost */
};

/* For each frame that was sent, in order. The latency of a `stalled` one may be the tester's, and
 * a `bunched` one may have been lost for following too closely. */
void outage_log_arrived(struct outage_log *log, picos due, struct span left, struct span arrived,
                        bool stalled);
void outage_log_lost(struct outage_log *log, picos due, bool bunched);
void outage_log_finish(struct outage_log *log);
