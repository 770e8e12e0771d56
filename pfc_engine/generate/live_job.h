/* A job whose streams are started, changed and stopped on command, for as long as the engine lives.
 * Each has one copy, a port of ours to send it, and a steady rate. All of this is for the engine's
 * controller, and only creating and destroying need the other cores to rest. */
#pragma once

#include "pfc_engine/generate/job.h"
#include "traffic/base/error.h"

/* From the command to the streams' time 0, so that the other cores are at work by then. */
#define LIVE_START_DELAY (5 * MILLISECOND)
/* A rate is the mean of between one and two of these. */
#define RATE_WINDOW (500 * MILLISECOND)

struct live_job;

/* It works on a copy of the job and its streams, but what those point to must outlast it. The links
 * must have been checked. */
struct live_job *live_job_create(const struct setup *setup, const struct job *job,
                                 struct engine *engine);
/* Stops every stream first. */
void live_job_destroy(struct live_job *job);

/* Makes one pass of the engine, and starts or ends a stream whose time has come. It returns as
 * engine_step() does. */
picos live_job_step(struct live_job *job, picos deadline);
bool live_job_is_running(const struct live_job *job);

/* `chosen` and `rates` have an entry for each stream. If the streams of a port would then ask for
 * more than its link at any time, these two change nothing, and return -ERANGE. */
/* The streams count from zero, and one that is running begins again. */
int live_job_start(struct live_job *job, const bool *chosen, struct error *error);
/* A rate that is not given stays as it is. */
int live_job_set_rates(struct live_job *job, const struct rate *rates, struct error *error);
/* `chosen` may be NULL for all. It sends any XONs, and waits for the frames that are on their way.
 */
void live_job_stop(struct live_job *job, const bool *chosen);

/* Since the stream was last started. */
struct stream_progress {
    bool is_running;  /* also while its last frames are on their way */
    picos stopped_at; /* NEVER while it runs. It runs again if a storm's end frees its frames. */
    int64_t sent;
    int64_t received; /* duplicates too */
    int64_t lost;     /* without those that may still be on their way */
    double tx_pps;
    double rx_pps;
    double lowest_pps, peak_pps; /* of the rates that it was given */

    /* The tester's own faults. */
    int64_t late_frames; /* which it then sent in a burst */
    picos behind;        /* its timetable; 0 unless that means that it missed its rate */
    bool obeyed_late;    /* it may have, and has lost frames */
    bool lapsed;         /* its pauses were to follow on each other, and one ran out */
    bool left_paused;    /* its port would not take the XON */
};

struct stream_progress live_job_read(struct live_job *job, size_t stream);
