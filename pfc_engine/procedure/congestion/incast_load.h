/* The flows of an incast and its trials: a sustained load, or microbursts. */
#pragma once

#include "pfc_engine/fixture/flow_group.h"

/* Of the frames that were due: with fewer, it is the tester that left the buffer unfilled. */
#define INCAST_LEAST_SENT 0.8

struct incast {
    struct flow_group *group;
    bool on_cores;
    double kept_up; /* the part of traffic.rate that the senders offer */
    picos duration;
    picos longest_duration; /* to which incast_sustain() may raise `duration` */
    int64_t burst_frames;
    int64_t bursts;

    /* The DUT's egress queues that are loaded. A second differs in its port or its priority. */
    size_t queue_count;
    struct {
        size_t port;
        int priority;
    } queues[2];
};

/* Flow i is from sender i, modulo their number. Two priorities halve each sender's rate, and two
 * ports have half of the senders each. */
void incast_add_flows(const struct incast *incast);
/* Lowers the offers to what the tester can keep up, which several cores find out if `rehearses`.
 * False, with the result judged, if they would then not congest every receiver. */
bool incast_can_overload(struct incast *incast, bool rehearses, struct result *result);

/* These two return false if their trials were given up. */
bool incast_sustain(struct incast *incast);
bool incast_send_bursts(struct incast *incast);
/* Whether the tester receives nearly full links whole, with no congestion. This replaces the
 * group's offers and figures. */
bool incast_receivers_keep_up(struct incast *incast);

/* What some of the flows did in the window. */
struct queue_load {
    int64_t due;
    int64_t offered;
    int64_t carried;
    int64_t backlog;
    double offer; /* as a part of a receiving link */
    struct class_activity pauses;
};

struct queue_load incast_whole_load(const struct incast *incast);
/* Whether the window was too short for the buffer to fill and turn over. */
bool incast_was_too_short(const struct incast *incast);
bool incast_has_two_ports(const struct incast *incast);
/* The first queue that brought no pause; the count of them if all did. */
size_t incast_unpaused_queue(const struct incast *incast);
