/* Takes one stream of a live job from its start to its end, and watches that it keeps its rate. */
#pragma once

#include "pfc_engine/generate/generator_private.h"
#include "pfc_engine/generate/live_job.h"

enum stage {
    STOPPED,
    WAITING, /* for its start */
    SENDING,
    DRAINING /* its last frames, or its last pause */
};

struct reading {
    picos at;
    int64_t sent;
    int64_t received;
    int64_t distinct;
    int64_t gaps; /* frames that are missing, with a later one behind them */
    int64_t late_frames;
    int64_t left;
    picos next_due;
    picos behind;
    picos latest; /* the most that it has been behind */
    bool may_obey_late;
    bool lapsed;
    bool left_paused;
    bool pauses_are_over;
};

struct stream_control {
    const struct generator *generator;
    struct live_stream *live;
    struct stream_setup *setup;
    enum stage stage;
    struct span time; /* its start, and its end by the clock or NEVER */
    int64_t goal;     /* the frames that it is to send in all; may be INT64_MAX */
    picos look_at;    /* NEVER while it is stopped */
    picos rate_since;
    double lowest_pps, peak_pps;
    picos latest_before; /* its reading's `latest` at that time */
    picos missed_by;     /* at its end, or at a change of rate */
    picos stopped_at;
    int64_t overdue; /* the frames that left at least a RATE_WINDOW ago */
    struct reading older, newer;
};

/* A start has two steps, so that many streams can share an origin that is still to come. */
void control_reset(struct stream_control *control);
void control_start(struct stream_control *control, picos origin);
/* Once it is `look_at`. */
void control_look(struct stream_control *control);
void control_set_rate(struct stream_control *control, struct rate rate);
void control_stop(struct stream_control *control);
/* The end of a storm frees frames that their stream may have given up waiting for. */
void control_await_held_frames(struct stream_control *control);
struct stream_progress control_read(const struct stream_control *control);

/* What a stream asks of its link. */
struct demand {
    struct span time; /* empty if it asks for nothing */
    double share;
};

/* From now on at this rate: as it runs, or if it were started. */
struct demand control_demand(const struct stream_control *control, bool starts, struct rate rate,
                             picos now);
