/* Receiving from one queue. The frames of scheduled flows are counted here, a burst at a time, and
 * all others go to classify.c. */
#pragma once

#include "traffic/engine/scheduled_flow.h"

struct queue;

enum {
    /* Added to a plan's port, which then matches none, so that its frames take the slower path. */
    QUEUE_PAIR_SHARED = 0x80
};

/* What every core knows of a scheduled flow's queue pair. */
struct queue_pair_plan {
    uint16_t flow;
    uint8_t port; /* where it should arrive */
    uint8_t priority : 3;
    bool remote : 1; /* another tester sends it, from a number and a clock that we don't know */
    bool traced : 1;
};

/* One core's counts. A queue pair's frames all reach one queue, so no two cores share a sink. */
struct core_counts {
    const struct queue_pair_plan *plans;
    uint32_t queue_pairs;
    uint32_t leading_to_one_port; /* so many of the first plans have the same `port` */
    struct sink *sinks;           /* one for each queue pair */
    struct arrivals *arrivals;    /* one for each flow */
};

/* The fields are those of struct port_counters. */
struct receiver {
    int64_t frames;
    int64_t wire_bytes;
    struct span heard;
    int64_t first_frames;
    picos wait;
    int64_t leaked_frames;
    int64_t unreflected_frames;
    int64_t pause_frames;
    uint64_t own_pauses_from;
};

/* Takes at most one burst. Returns whether more may be waiting. */
bool receive_burst(struct queue *queue, picos now);
