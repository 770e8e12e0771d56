/* The device's lossless queue, filled with numbered frames behind our pause. For use inside a
 * trial, which these void if they see it spoiled.
 *
 * On a NIC under test the queue is its receive buffer, held by stalling its host. Nothing comes
 * out, so what it kept is what its drop counter leaves. */
#pragma once

#include "pfc_engine/procedure/run.h"

struct held_queue {
    struct run *run;
    struct flow *data;
    /* Sent last on another priority: once it is back, the device has taken in all before it. */
    struct flow *fence;
    /* Sent last on the same priority: once it is back, whatever is missing was dropped. */
    struct flow *tail;
    int64_t let_out;      /* frames that have left by our leave */
    picos burst_time;     /* of the last burst, at line rate */
    bool marks_bursts;    /* a fence goes just ahead of each, and one just behind */
    bool sender_obeys;    /* so a fill may end early, with the port's ring full */
    bool drains_gently;   /* in parts a quarter of the usual size, to confirm a loss */
    int64_t drops_before; /* of a NIC */
};

/* Which frames of a fill did not come out. */
enum loss {
    LOSS_NONE,
    LOSS_AT_THE_END, /* all from some frame on, as at a drop point */
    LOSS_STRAY,      /* a run or two from the middle */
    LOSS_SCATTERED,  /* here and there, as by WRED */
};

/* If not, says why in the result. */
bool held_is_possible(const struct run *run, struct result *result);
void held_open(struct held_queue *queue, struct run *run, int64_t frame_bytes);
void held_close(struct held_queue *queue);

/* Starts the count afresh, with the data paced below line rate and the device not yet paused. */
void held_restart(struct held_queue *queue);
/* Restarts, pauses the device, and waits until it has stopped. */
void held_begin(struct held_queue *queue);
/* The same, for a trial that needs port b's wire for itself, or a prompt release. */
void held_begin_as(struct held_queue *queue, enum hold_style style, picos wait);
/* Sends until `total` frames have been sent since the restart. */
void held_fill(struct held_queue *queue, int64_t total);
/* Waits until the device has all that was sent, and then for `extra`. */
void held_settle(struct held_queue *queue, picos extra);

/* Lifts the pause for `gap`, or as briefly as it can. Returns how many frames came out. */
int64_t held_let_out(struct held_queue *queue, picos gap);
/* Ends the pause. Afterwards the data's sink holds the final count. */
void held_drain(struct held_queue *queue);
/* The same, for a trial that counts what the device held. Loss from the middle may be the tester's
 * own, or come of too fast a fill, so it voids the trial for as long as either can be slowed. */
enum loss held_count(struct held_queue *queue);
/* Each slows the run's fills or drains from now on. False if they are as slow as they get. */
bool held_slow_fill(struct held_queue *queue);
bool held_slow_drain(struct held_queue *queue);
/* A whole fill and drain: whether so many held frames stop our own port, as they do a NIC that
 * obeys the device's pauses. False where that can't be tried. */
bool held_blocks_sender(struct held_queue *queue, int64_t frames);

/* Frames sent and not yet come out. */
int64_t held_frames(const struct held_queue *queue);
/* The most frames that may come out at once without overrunning the tester. */
int64_t held_safe_release(const struct held_queue *queue);
/* A frame's slot on the way out. */
picos held_slot(const struct held_queue *queue);
