/* Pause storms of a given length, and what the DUT's watchdog makes of them. A storm always ends:
 * with an XON, or at the engine's hold limit, which is raised only as far as the storm needs. */
#pragma once

#include "pfc_engine/run/run.h"

/* So many bursts, each followed by a gap. */
struct storm_shape {
    picos burst;
    picos gap;
    int bursts;
};

struct storm {
    struct run *run;
    struct engine *engine;
    struct flow *queued;    /* a frame that waits behind each burst */
    struct flow *keepalive; /* on another priority, to show that the port is alive */

    /* Of the latest storm. */
    struct storm_shape shape;
    enum watchdog_action action; /* WATCHDOG_ANY if nothing happened */
    struct span lasted;          /* its last burst, on the wire */
    struct span acted_after;     /* if the wire showed when; else all of that burst */
    int64_t keepalives_lost;
    struct span last_xoff;
};

void storm_open(struct storm *storm, struct run *run);
void storm_close(struct storm *storm);

/* These are for use inside a trial. */

/* Stops at the first burst that the watchdog acts on. A port that it disables halts the engine. */
void storm_send(struct storm *storm, struct storm_shape shape);
/* After a watchdog that drops: sends frames until one gets through. False if none did in time; else
 * `after` is how long that was since the last XOFF. */
bool storm_await_delivery(struct storm *storm, picos timeout, struct span *after);
/* After a watchdog that forwards: whether a pause holds a frame again. If not, that pause is the
 * last XOFF. */
bool storm_is_obeyed(struct storm *storm);
/* Begins a flood of XONs, as frequent as a storm's XOFFs, that lasts at most so long. */
void storm_flood_xons(struct storm *storm, picos duration);
/* Ends any flood, and puts the engine's hold limit back. */
void storm_end(struct storm *storm);
