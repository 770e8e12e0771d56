/* How much a port is paused by its peer, in constant memory. */
#pragma once

#include "traffic/base/units.h"
#include "traffic/frame/pause.h"

/* An unbroken pause this long is a storm: it is the shortest usual watchdog time. */
#define ACTIVITY_STORM (100 * MILLISECOND)

/* A hold runs from an XOFF, through its refreshes, to an XON or the end of its timer. */
struct class_activity {
    int64_t xoffs;
    int64_t xons;
    int64_t cycles; /* holds begun */
    int64_t storms;
    picos paused; /* this and the next leave out a hold that is still open */
    picos longest;
    bool open;
    picos since;
    picos until;
};

struct activity {
    int64_t speed_bps;
    int64_t frames;
    struct class_activity classes[PAUSE_CLASSES];
};

/* With a speed of 0 no timer can be followed: only an XON ends a hold, and no time is reported. */
void activity_reset(struct activity *activity, int64_t speed_bps);
/* `now` is when the frame ended, and must not go back unless activity_close() came between. */
void activity_add(struct activity *activity, const struct pause *pause, picos now);
/* Watching has ended, or is broken off: no hold counts beyond `now`. */
void activity_close(struct activity *activity, picos now);
