/* A steady stream out of the device on one priority, and its silences: our own frames through a
 * switch, or what a NIC sends. For use inside a trial, which these void if they see it spoiled. */
#pragma once

#include "pfc_engine/procedure/run.h"

/* The longest time between two frames. */
struct silence {
    struct span gap;      /* from start to start */
    struct span end;      /* the start of the frame that ended it, by the port's clock */
    struct span end_seen; /* when the host had that frame */
    bool starved;         /* that frame was not sent in time, so the silence may be the tester's */
    /* The frame that should have ended it never came. After a long silence that is a watchdog's
     * doing. After a short one, more was on its way than the device's buffer holds. */
    bool lost_head;
    bool overran;
};

struct outflow {
    struct run *run;
    int priority;
    struct flow *data;  /* NULL on a NIC */
    struct flow *fence; /* on another priority; NULL where none would pass a pause */
    picos spacing;      /* of the stream while it runs */

    int64_t frames;
    struct span last_start;
    picos heard_at;
    bool next_waits;
    int64_t next_index;
    /* Since outflow_mark(). */
    struct silence silence;
    picos longest_gap; /* that any two frames may have had */
    picos blindness;   /* the longest that a frame may have waited for the host to look */
};

void outflow_open(struct outflow *outflow, struct run *run, int priority);
void outflow_close(struct outflow *outflow);

/* Returns once it is running, and marked. */
void outflow_start(struct outflow *outflow);
void outflow_mark(struct outflow *outflow);
/* Ends any hold, and waits for all that was sent. */
void outflow_stop(struct outflow *outflow);

/* False if so many more frames had not come by the deadline. */
bool outflow_await(struct outflow *outflow, int64_t count, picos deadline);
/* From our sending a pause until the last frame before the silence has surely reached us. */
picos outflow_stopping_time(const struct outflow *outflow);
/* Gives the device time to act on what it has just been sent, and then watches. */
bool outflow_is_silent(struct outflow *outflow);
/* How long that watch lasts. */
picos outflow_window(const struct outflow *outflow);
/* Whether a plain pause stops the stream, and its end lets all of it through. */
bool outflow_obeys(struct outflow *outflow);
