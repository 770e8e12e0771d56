/* A stream of hand-made pause frames: once, periodic, or a storm, which is a hold with an end. */
#pragma once

#include "pfc_engine/bench/hold.h"
#include "pfc_engine/generate/lane.h"
#include "pfc_engine/generate/receiver.h"

struct pauser {
    const struct stream_setup *setup;
    struct hold hold;
    struct leak_watch *leak_watch; /* of its port */
    enum hold_choice choice;
    picos late;
    picos end;

    struct timetable timetable;
    struct fine_time interval;
    int64_t left;
    struct departures departures;
    picos refused_since;
    picos runs_out_at; /* the pause that the peer was last given */
    struct span storm_began;
    bool lapsed;
    bool releasing;
    bool stuck;       /* the port took none of its frames for too long */
    bool left_paused; /* the port would not take the XON */
    atomic_bool finished;
};

struct pauser_request {
    const struct stream_setup *setup;
    struct port *port;
    struct clock *clock;
    int64_t speed_bps;
    int64_t largest_filler_bytes;
    struct leak_watch *leak_watch;
    enum hold_choice choice;
    picos late;
    struct span run; /* its start and its end */
};

/* A pauser must not be moved. */
void pauser_init(struct pauser *pauser, const struct pauser_request *request);
/* Returns when to call it again; NEVER once it is over, and its peer is no longer paused. */
picos pauser_pass(struct pauser *pauser, picos now);
/* Brings its end forward to now. Passes must go on until it is over. */
void pauser_stop(struct pauser *pauser, picos now);
