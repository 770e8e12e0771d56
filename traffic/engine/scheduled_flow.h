/* Flows that keep to a timetable: any number of them, on any queue and core. Unless a flow is
 * traced, its frames are counted a burst at a time and shown to no listener. */
#pragma once

#include "traffic/engine/flow.h"
#include "traffic/engine/latency.h"
#include "traffic/engine/stream.h"
#include "traffic/engine/timetable.h"

/* Sending that has no end but a count is given up if it is blocked for this long. */
#define LONGEST_BLOCK (5 * SECOND)
/* This much silence means that nothing more is coming. */
#define QUIET_TIME (200 * MILLISECOND)

enum {
    FIRST_SCHEDULED_QUEUE_PAIR = 0x1000
};

/* What a flow does about frames that it is late for. */
enum flow_policy {
    FLOW_SLIPS,      /* the frames after them are late too; for test flows only */
    FLOW_CATCHES_UP, /* it sends them as soon as it can */
    FLOW_SKIPS,      /* it drops one that is a whole cycle late, as a cyclic device would */
    FLOW_UNPACED     /* none is ever late: it keeps the ring full */
};

struct flow_spec {
    const struct pattern *pattern; /* must outlast the flow */
    size_t from;                   /* NO_PORT if another tester sends it */
    size_t to;                     /* may be NO_PORT */
    size_t queue;                  /* of the port that sends it */
    int priority;
    uint32_t queue_pairs;
    int64_t device;             /* of a cyclic pattern, which gives it its frame ID */
    uint32_t first_combination; /* of the pattern's fields */
    enum flow_policy policy;
    struct rate rate; /* of which it has one of `shares` equal parts */
    int64_t shares;
    bool traced;    /* cyclic only: its frames go to the RECEIVE_OTHERS listener to be counted */
    bool reflected; /* port `to` sends each frame back, and it is counted where it began */
};

/* Removes every scheduled flow, makes room for so many new ones, and starts the ports' counters
 * afresh. */
void schedule_reserve(struct engine *engine, size_t flows, uint32_t queue_pairs);
/* Gives out the next so many queue pairs to no flow, since other frames will carry them. */
void schedule_skip_queue_pairs(struct engine *engine, uint32_t count);
/* Queue pairs are given out in order, from FIRST_SCHEDULED_QUEUE_PAIR. The flow is idle. */
struct flow *schedule_add(struct engine *engine, const struct flow_spec *spec);

/* Once all are added: some frames will carry this number as a queue pair that they were given, so
 * the receivers must look for a signature in those that have it. */
void schedule_share_queue_pair(struct engine *engine, uint32_t number);

struct port_schedule {
    struct span due;  /* the time in which frames may be due */
    picos give_up_at; /* on those that are still unsent; may be NEVER */
    picos late;       /* a frame that is handed over this long after it was due is late */
    /* A paced flow that is further behind moves its timetable, and so catches up on no more than
     * this. 0 for no limit. */
    picos most_behind;
    bool obeys_pfc; /* a pause then moves the whole timetable of its priority */
    /* No flow sends unless the port's pauses have been read within `most_behind`. Together the two
     * bound what is sent after a pause. */
    bool stops_promptly;
    /* Fillers keep the wire busy, so that the NIC keeps the time. Only the first queue can do this,
     * for paced flows that ignore PFC. */
    bool by_wire;
    /* With `by_wire`, on a port that has a `launch_error`: launch times take the fillers' place. */
    bool by_launch_time;
    bool checks_icrc; /* of what the port receives */
};

/* Stops the port's flows, and sets the terms for those that start next. */
void schedule_port(struct engine *engine, size_t port, const struct port_schedule *schedule);

struct flow_times {
    picos start;
    int64_t burst; /* frames that are due together */
    picos cycle;   /* from burst to burst; 0 to go by the flow's rate */
    int64_t count; /* may be INT64_MAX */
};

/* The flow must be idle. For one that another tester sends, only `start` counts. */
void flow_start(struct flow *flow, const struct flow_times *times);
/* For an idle flow that goes by its rate, which becomes the ramp's first. It starts no sooner than
 * the ramp does. */
void flow_set_ramp(struct flow *flow, const struct ramp *ramp);
/* From its next frame on. */
void flow_set_rate(struct flow *flow, struct rate rate, int64_t shares);
/* For an idle flow of ours: it counts from zero, and will begin with its first frame. One from
 * before that arrives afterwards is in no count. */
void flow_reset(struct flow *flow);
/* The number of its next frame, while it is idle. */
uint32_t flow_next_sequence(const struct flow *flow);

/* The port sends no scheduled frame before this time, and its timetables don't move. */
void schedule_hold_back(struct engine *engine, size_t port, picos until);
/* Moves the timetables of the port's paused flows now, for the pause so far. A flow that is then
 * read does not seem late, and one that is then started owes nothing for that time. */
void schedule_settle_pauses(struct engine *engine, size_t port);
/* Stops the flows of every port. */
void schedule_stop(struct engine *engine);
/* When a scheduled flow or a pause stream next has something to do; NEVER once all are over. */
picos schedule_next_due(const struct engine *engine);
/* Whether that is NEVER. It is cheap enough to ask in every pass while the other cores run. */
bool schedule_is_over(const struct engine *engine);
/* When the last counted frame arrived, or the last frame will have left a wire-paced ring. */
picos schedule_last_activity(const struct engine *engine);

/* A run of one flow's frames that the port has taken, or one frame that was skipped. */
struct departure {
    const struct flow *flow;
    bool skipped;
    int64_t count;
    int64_t slot_bytes;
    picos called_at; /* just before the port was asked */
    picos lateness;  /* with wire pacing, by how much the first misses its place on the wire */
};

/* `see` may be NULL. While there is a listener, each pass reads the clock again before it sends. */
void schedule_on_departure(struct engine *engine,
                           void (*see)(void *context, const struct departure *departure),
                           void *context);
/* That reading, of the last pass. */
picos schedule_last_call(const struct engine *engine);
/* For a listener: sends a traced flow's cyclic frame back. False if the ring had no room. */
bool schedule_reflect(const struct flow *flow, const struct arrival *arrival);

struct departures {
    int64_t frames;
    int64_t late_frames;
    picos latest;  /* the most that a frame was late */
    picos last_at; /* when the last was handed over */
    picos paused;  /* obeying PFC */
    picos slipped; /* by how much it fell behind for good, beyond `most_behind` */
};

struct arrivals {
    int64_t ce_frames;
    int64_t icrc_bad;
    /* Of frames with a send time. The first silence begins when the first frame is due. */
    picos heard_at;
    picos longest_silence;
    uint32_t earlier_most_ns; /* of the latency, before it was last sampled */
    struct latency latency;
};

void arrivals_merge(struct arrivals *total, const struct arrivals *part);

/* A snapshot of one flow, over all its queue pairs and all cores. */
struct flow_counters {
    struct departures departures;
    picos began;    /* when its first frame was due */
    picos next_due; /* when its next one is */
    int64_t left;   /* of its count */

    int64_t received; /* distinct frames */
    int64_t reordered;
    int64_t duplicates;
    int64_t unplaced; /* too far out of order to tell from a duplicate */
    int64_t spanned;  /* from its first number to the highest that was seen */
    struct arrivals arrivals;
};

void flow_read(struct flow *flow, struct flow_counters *counters);

/* A snapshot of one port, over all its queues. */
struct port_counters {
    int64_t unsent_frames; /* that have their numbers, but that the port has not taken */
    bool stuck;            /* it gave up, since it could send nothing for too long */
    picos wire_idle;       /* the most that a wire-paced ring may have stood empty */
    /* These two only if it stops promptly. */
    picos stop_lag;   /* the longest from reading the port's pauses to the end of a send call */
    bool was_refused; /* a ring has been full */

    int64_t rx_frames;          /* of counted flows */
    struct span heard;          /* from the first burst of those to the last */
    int64_t first_frames;       /* in that first burst */
    picos rx_wait;              /* the longest that one may have waited in a ring */
    int64_t leaked_frames;      /* that came in during a storm from this port */
    int64_t unreflected_frames; /* for which the ring had no room */
    int64_t pause_frames;       /* the DUT's, and our own */
    uint64_t own_pauses_from;   /* a bit for each tester port whose pauses came back here */
    struct activity pauses;     /* as in struct port_traffic */
    struct foreign_traffic foreign;
};

struct port_counters schedule_read_port(struct engine *engine, size_t port);

struct port_totals {
    picos at;
    int64_t tx_frames;
    int64_t tx_wire_bytes;
    int64_t rx_frames;
    int64_t rx_wire_bytes;
};

/* Unlike all else, this may be called from any thread. */
struct port_totals schedule_totals(const struct engine *engine, size_t port);
