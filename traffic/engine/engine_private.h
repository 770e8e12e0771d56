/* The engine's state. Only the files of this folder include this. */
#pragma once

#include <stdatomic.h>

#include "traffic/base/memory.h"
#include "traffic/engine/hold_commands.h"
#include "traffic/engine/neighbours.h"
#include "traffic/engine/receive.h"
#include "traffic/engine/transmit.h"

/* After this long without room for the XON, the port is taken to be dead. */
#define XON_TIMEOUT (100 * MILLISECOND)

/* For a value that one core writes and others read. */
#define PUBLISH(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* From frame `first` on, a test flow's frames go to its port's queues in turn. */
struct spread {
    size_t queues; /* 0 while it is not spread */
    int64_t first;
    int64_t sent[MAX_CORES];
    int64_t seen[MAX_CORES]; /* one past the last of each queue's that has arrived */
};

/* What a test flow has besides. */
struct test_flow {
    bool open;
    bool timestamp_next;
    bool obeys_pauses;
    struct roce_frame frame;
    struct pacer pacer;
    struct flow_status status;
    struct sink sink;
    struct spread spread;
    picos turns[FLOW_MEMORY];
};

struct flow {
    /* Of a scheduled flow. The core that sends it writes these, and they come first so that
     * sending touches few cache lines. */
    struct stream stream;
    struct timetable timetable;
    int64_t left;          /* frames not yet taken from the stream */
    _Atomic int64_t taken; /* the others; receivers read it */
    struct departures departures;
    picos rate_changes_at; /* on its ramp, leaving out the time that it was paused; or NEVER */
    enum flow_policy policy;
    int priority;
    struct flow *next_in_line;
    struct fine_time intervals[MOST_MIX_SIZES]; /* of each shape */
    picos began;
    struct ramp ramp;
    int64_t ramp_step;

    struct engine *engine;
    struct queue *queue; /* that sends it; NULL if another tester does */
    size_t index;
    size_t from;
    size_t to;
    int64_t frame_bytes;
    uint32_t first_queue_pair; /* counted from the first scheduled one */
    uint32_t queue_pairs;
    bool reflected;
    struct test_flow *test; /* NULL for a scheduled flow */
};

static inline bool is_unpaced(const struct flow *flow)
{
    return flow->policy == FLOW_UNPACED;
}

/* Takes off a paced flow that is the first due of its order. */
static inline void sender_remove_first(struct sender *sender, struct send_order *order,
                                       const struct flow *flow)
{
    send_order_remove_first(order, flow);
    sender->paced_count--;
    if (order->count == 0 && !order->line_first)
        sender->paced_priorities &= ~(1U << flow->priority);
}

/* While a port holds its peer paused, any frame of these priorities is a leak. */
struct leak_watch {
    _Atomic unsigned priorities;
    _Atomic picos from; /* these two are NEVER until they are known */
    _Atomic picos until;
};

/* What the queues of a port share. */
struct engine_port {
    struct queue *queues;
    struct pause_timers timers; /* that the DUT's pauses set, by the host's clock */
    struct leak_watch leak_watch;
    struct neighbours neighbours;
    struct endpoint *endpoint; /* may be NULL */
    struct port_totals endpoint_totals;
    bool counts_pauses_by_nic;
};

/* One transmit and one receive queue of a port, which one core serves. */
struct queue {
    _Alignas(CACHE_LINE_BYTES) struct sender sender;
    struct receiver receiver;
    struct port *port;
    size_t index;       /* of the port */
    bool is_steered_to; /* so it receives only the frames of scheduled flows */
    struct engine *engine;
    struct worker *worker;
    struct queue_monitor *monitor; /* may be NULL */
    struct port_traffic traffic;
    struct {
        _Atomic picos at;
        _Atomic int64_t tx_frames, tx_wire_bytes, rx_frames, rx_wire_bytes;
    } published;
};

struct worker;
typedef void worker_command(struct worker *worker, void *argument);

/* One core's share of the engine. While that core runs, no other writes any of it. */
struct worker {
    _Alignas(CACHE_LINE_BYTES) struct engine *engine;
    struct queue *queues[MAX_PORTS];
    struct core_counts counts;
    picos called_at; /* when it last sent scheduled frames */
    _Atomic picos next_due;
    _Atomic picos last_activity;

    /* This cache line is seldom written. The controller sets the command, and the worker clears it
     * once it has run. */
    _Alignas(CACHE_LINE_BYTES) worker_command *_Atomic command;
    void *argument;
    struct sampler *sampler;      /* may be NULL */
    atomic_bool sample_is_wanted; /* any thread sets it, and the worker clears it */
    bool has_schedule;
    size_t queue_count;
    struct pause_stream *pause_streams; /* a list */
};

enum phase {
    ON_ONE_CORE,
    ON_ALL_CORES,
    IN_TURNS /* on modelled cores */
};

struct engine {
    struct engine_config config;
    struct engine_port ports[MAX_PORTS];
    struct worker *workers;
    enum phase phase;
    atomic_bool is_dismissed; /* the other cores are to return */

    struct flow *test_flows[MOST_TEST_FLOWS];
    size_t test_flow_count; /* that have ever been opened */
    struct flow **scheduled;
    size_t scheduled_count;
    size_t scheduled_room;
    struct queue_pair_plan *plans;
    uint32_t queue_pairs;
    uint32_t queue_pair_room;
    atomic_size_t pause_streams_running;
    struct replay *replays; /* a list */

    struct listener flow_listener;
    struct listener other_listener;
    void (*on_departure)(void *context, const struct departure *departure); /* may be NULL */
    void *departure_context;
    struct recorder *recorder; /* may be NULL */

    bool has_endpoints;
    struct hold hold;
    struct markers markers;
    picos hold_limit;
    bool hold_cut_short;
    bool paces_by_wire;
    bool fillers_fail;
    uint16_t release_quanta;
    int64_t pauses_sent; /* other than by the present hold */
    bool owes_xon;

    bool port_disabled;
    atomic_bool wrong_neighbour;
    uint64_t link_changes; /* of all ports, that have been accounted for */
};

static inline struct queue *first_queue(const struct engine *engine, size_t port)
{
    return engine->ports[port].queues;
}

/* Whether every scheduled flow, pause stream and replay is to end now. Any core may ask. */
static inline bool must_stop_sending(const struct engine *engine)
{
    return *engine->config.stop ||
           atomic_load_explicit(&engine->wrong_neighbour, memory_order_relaxed);
}

/* An endpoint is one core's, and any core may receive its frames. */
static inline bool serves_endpoints(const struct engine *engine)
{
    return engine->has_endpoints && engine->phase == ON_ONE_CORE;
}

/* worker.c */
/* Runs the command on the worker's core, between two of its passes, and waits for it. */
void worker_call(struct worker *worker, worker_command *command, void *argument);
/* Makes its totals known to schedule_totals(). */
void queue_publish(struct queue *queue, picos now);
/* Has the worker look at its schedule in its next pass at the latest by `time`. */
void worker_wake_by(struct worker *worker, picos time);
/* A pass that only receives. Returns the time at which it looked at the ports. */
picos engine_listen_until(struct engine *engine, picos deadline);

/* The parts of a pass. Each `_deadline` is when the part next has something to do. */
picos xoff_deadline(const struct engine *engine);
void xoff_keep_up(struct engine *engine, picos now);
picos endpoints_deadline(const struct engine *engine);
/* Has the endpoint of the queue's port, if any, take a frame that is for it. */
enum endpoint_frame endpoints_receive(const struct queue *queue, const struct port_frame *frame,
                                      struct span seen);
void endpoints_send(struct engine *engine, picos now);
picos test_flows_deadline(const struct engine *engine);
void test_flows_send(struct engine *engine, picos now);
/* These two return their next deadline. */
picos pause_streams_send(struct worker *worker, picos now);
picos replays_send(struct worker *worker, picos now);
void samples_go_on(struct worker *worker, picos now);

/* flow.c: counts a frame of a test flow. Returns its index, or -1 for a duplicate or a stray. */
int64_t test_flow_accept(struct test_flow *test, uint32_t sequence);
/* classify.c: takes in one frame that is not of a counted flow. */
void classify_frame(struct queue *queue, const struct port_frame *frame, struct span seen);
int frame_priority(const struct traffic_setup *traffic, const struct ethernet_frame *frame);
/* replay.c: whether a frame with an Ethernet header is a replayed one. If so, it is counted. */
bool replays_claim(struct queue *queue, const struct arrival *arrival);
/* monitor.c */
void monitor_received(struct queue_monitor *monitor, const struct port_frame *frames, size_t count,
                      picos now);
/* scheduled_flow.c */
void schedule_stop_flow(struct flow *flow);
/* Moves on to the step of its ramp in which its next frame is due. */
void schedule_follow_ramp(struct flow *flow);
