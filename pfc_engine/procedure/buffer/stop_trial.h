/* One trial of pause-response: fill the device's output, pause it once, and watch it stop. A NIC
 * under test fills its own. */
#pragma once

#include "pfc_engine/fixture/held_queue.h"
#include "pfc_engine/fixture/rx_backlog.h"
#include "pfc_engine/measure/stop.h"
#include "pfc_engine/run/timed_pause.h"

struct stop_trial {
    struct held_queue queue;
    picos horizon; /* a device still sending this long after the pause has ignored it */
    picos phase;   /* of the next pause, from 0 to 1 slot; the caller sets it */
    /* Frames queued in the device first, for a sender that can't fill the link by itself. */
    int64_t preload;
    int starved_in_a_row;
    int64_t free_window; /* the widest at which our port was seen to ignore the device's pauses */
    struct stop_watch watch;
    struct timed_pause pause;
    picos heard_at;          /* by when the stream's last frame had arrived */
    picos heard_after_pause; /* the slots of a NIC's frames that came once the pause was sent */
    struct rx_backlog backlog;
    picos backlog_at_pause; /* how long the first of those frames may have waited in our card */
    bool empties_backlog;   /* before each trial */
    bool watched;           /* the stop, whose time is still to be read */
    picos starved_delay;    /* by when a starved device's next frame would have come; else 0 */

    /* What the last trial saw. Its figures are only as good as the trial was sound. */
    bool ignored;
    bool timed; /* `stop` is filled in */
    struct stop stop;
    struct span mean_delay; /* its loop delay, as far as that holds on average */
    picos counted_delay;    /* the least that it went on sending, by frame count alone */
    picos longest_delay;    /* the most that its loop delay can be, even if it was starved */
    bool starved;           /* the tester may have left the device without a frame to send */
    bool stalled;           /* the tester's core was away at a moment that it had to time */
};

/* The caller closes its queue. */
void stop_trial_open(struct stop_trial *trial, struct run *run, int64_t frame_bytes, picos limit);
/* Inside trials_run(). Voids only for what spoils every figure; the flags above are the caller's
 * to weigh, since a slow stop must count even when the trial is otherwise poor. */
void stop_trial_run(struct stop_trial *trial);
