/* Sends frames just as they are given, each at its own time. They come through a ring of fixed
 * size, which any one thread fills. However it ends, a replay that has paused its peer sends an
 * XON. */
#pragma once

#include "traffic/engine/address_set.h"
#include "traffic/engine/scheduled_flow.h"

struct replay;

struct replay_spec {
    size_t from;
    size_t to; /* may be NO_PORT */
    bool unpaced;
    size_t
        ring_bytes; /* a power of two, with room for two bursts of the largest frames, at least */
    /* A frame that arrives with these addresses is taken for one that has come back. The set must
     * outlast the replay. */
    const struct address_set *addresses;
};

struct replay_frame {
    const uint8_t *bytes;
    size_t given; /* the rest of its length is zeros */
    size_t length;
};

/* These two are for while the other cores rest. The replay is idle at first. */
struct replay *replay_open(struct engine *engine, const struct replay_spec *spec);
void replay_close(struct replay *replay);
/* On the terms of its port's schedule, which must not be paced by the wire. */
void replay_start(struct replay *replay, picos start);

/* `due` counts from the start, and never goes back. False if the ring has no room yet. */
bool replay_put(struct replay *replay, const struct replay_frame *frame, picos due);
void replay_put_no_more(struct replay *replay);

struct replay_progress {
    int64_t sent;
    int64_t returned; /* at port `to` */
    picos paused;
};

/* For any thread. */
struct replay_progress replay_progress(const struct replay *replay);

struct replay_status {
    struct departures departures;
    int64_t wire_bytes;
    picos began;
    picos ended;
    picos behind;     /* its timetable, at the end */
    picos starved;    /* for so long frames were due, and the ring was empty */
    bool ran_out;     /* it sent every frame that it was given */
    bool stuck;       /* as in struct port_counters */
    bool left_paused; /* the port would not take the XON */
};

/* While the other cores rest. */
const struct replay_status *replay_status(const struct replay *replay);
