/* The commands for scheduled flows. The controller allocates and frees; each change to a queue or
 * a set of counts is then made by the core that owns it. */
#include <assert.h>
#include <stdlib.h>

#include "traffic/engine/engine_private.h"

static void on_every_worker(struct engine *engine, worker_command *command, void *argument)
{
    for (size_t core = 0; core < engine->config.cores.count; core++)
        worker_call(&engine->workers[core], command, argument);
}

/* What a worker gives up, for the controller to free. */
struct handover {
    struct core_counts counts;
    struct turn *sets[MAX_PORTS * (PRIORITIES + 1)];
    size_t set_count;
};

static void swap_counts(struct worker *worker, void *argument)
{
    struct handover *handover = argument;
    const struct core_counts old = worker->counts;
    worker->counts = handover->counts;
    handover->counts = old;
    for (size_t i = 0; i < worker->queue_count; i++) {
        struct queue *queue = worker->queues[i];
        for (int priority = 0; priority < PRIORITIES; priority++)
            handover->sets[handover->set_count++] = queue->sender.paced[priority].turns;
        handover->sets[handover->set_count++] = queue->sender.unpaced.turns;
        queue->sender = (struct sender){.next_send = NEVER};
        queue->receiver = (struct receiver){0};
        /* Else the last schedule's totals would stand until this core's next pass. */
        queue_publish(queue, queue->published.at);
    }
}

void schedule_reserve(struct engine *engine, size_t flows, uint32_t queue_pairs)
{
    assert(flows <= UINT16_MAX);
    struct queue_pair_plan *plans =
        flows > 0 ? memory_on_own_lines(queue_pairs, sizeof(*plans)) : NULL;
    for (size_t core = 0; core < engine->config.cores.count; core++) {
        struct handover handover = {.counts.plans = plans};
        if (flows > 0) {
            handover.counts.sinks = memory_on_own_lines(queue_pairs, sizeof(struct sink));
            handover.counts.arrivals = memory_on_own_lines(flows, sizeof(struct arrivals));
        }
        worker_call(&engine->workers[core], swap_counts, &handover);
        free(handover.counts.sinks);
        free(handover.counts.arrivals);
        for (size_t i = 0; i < handover.set_count; i++)
            free(handover.sets[i]);
    }
    for (size_t i = 0; i < engine->scheduled_count; i++) {
        stream_close(&engine->scheduled[i]->stream);
        free(engine->scheduled[i]);
    }
    free((void *)engine->scheduled);
    free(engine->plans);
    engine->scheduled = flows > 0 ? memory_zeroed(flows, sizeof(struct flow *)) : NULL;
    engine->scheduled_count = 0;
    engine->scheduled_room = flows;
    engine->plans = plans;
    engine->queue_pairs = 0;
    engine->queue_pair_room = queue_pairs;
}

void schedule_skip_queue_pairs(struct engine *engine, uint32_t count)
{
    assert(count <= engine->queue_pair_room - engine->queue_pairs);
    for (uint32_t i = 0; i < count; i++)
        engine->plans[engine->queue_pairs++] =
            (struct queue_pair_plan){.port = MAX_PORTS, .traced = true};
}

static void admit_queue_pairs(struct worker *worker, void *argument)
{
    (void)argument;
    struct core_counts *counts = &worker->counts;
    counts->queue_pairs = worker->engine->queue_pairs;
    while (counts->leading_to_one_port < counts->queue_pairs &&
           counts->plans[counts->leading_to_one_port].port == counts->plans[0].port)
        counts->leading_to_one_port++;
}

static void set_intervals(struct flow *flow, struct rate rate, int64_t shares)
{
    const struct pattern *pattern = flow->stream.pattern;
    for (size_t shape = 0; shape < pattern->shape_count; shape++)
        flow->intervals[shape] = timetable_interval(rate, pattern->shape_frame_bytes[shape],
                                                    engine_speed(flow->engine, flow->from), shares);
}

static void prepare_sending(struct flow *flow, const struct flow_spec *spec)
{
    struct engine *engine = flow->engine;
    const uint32_t queue_pair = FIRST_SCHEDULED_QUEUE_PAIR + flow->first_queue_pair;
    if (spec->pattern->protocol >= STREAM_PROFINET)
        stream_open_cyclic(&flow->stream, spec->pattern, queue_pair, spec->device);
    else
        stream_open(&flow->stream, spec->pattern, queue_pair, spec->queue_pairs,
                    spec->first_combination);
    flow->queue = &engine->ports[spec->from].queues[spec->queue];
    set_intervals(flow, spec->rate, spec->shares);
    /* The queue's core does not look at the array of an order that is empty. */
    struct send_order *order = sender_order_of(flow);
    if (!order->turns)
        order->turns = memory_zeroed(engine->scheduled_room, sizeof(*order->turns));
}

struct flow *schedule_add(struct engine *engine, const struct flow_spec *spec)
{
    assert(spec->policy != FLOW_SLIPS && engine->scheduled_count < engine->scheduled_room &&
           spec->queue_pairs <= engine->queue_pair_room - engine->queue_pairs);
    struct flow *flow = memory_on_own_lines(1, sizeof(*flow));
    *flow = (struct flow){.stream.pattern = spec->pattern,
                          .rate_changes_at = NEVER,
                          .policy = spec->policy,
                          .priority = spec->priority,
                          .engine = engine,
                          .index = engine->scheduled_count,
                          .from = spec->from,
                          .to = spec->to,
                          .frame_bytes = spec->pattern->largest_frame_bytes,
                          .first_queue_pair = engine->queue_pairs,
                          .queue_pairs = spec->queue_pairs,
                          .reflected = spec->reflected};
    const bool remote = spec->from == NO_PORT;
    if (!remote)
        prepare_sending(flow, spec);
    engine->scheduled[engine->scheduled_count++] = flow;
    for (uint32_t i = 0; i < spec->queue_pairs; i++)
        engine->plans[engine->queue_pairs++] = (struct queue_pair_plan){
            (uint16_t)flow->index, (uint8_t)(spec->reflected && !remote ? spec->from : spec->to),
            (uint8_t)spec->priority & 7U, remote, spec->traced};
    on_every_worker(engine, admit_queue_pairs, NULL);
    return flow;
}

static void check_every_plan(struct worker *worker, void *argument)
{
    (void)argument;
    worker->counts.leading_to_one_port = 0;
}

void schedule_share_queue_pair(struct engine *engine, uint32_t number)
{
    if (number - FIRST_SCHEDULED_QUEUE_PAIR >= engine->queue_pairs)
        return;
    engine->plans[number - FIRST_SCHEDULED_QUEUE_PAIR].port |= QUEUE_PAIR_SHARED;
    on_every_worker(engine, check_every_plan, NULL);
}

/* A command for the queues of one port, or of every port. */
struct port_command {
    size_t port; /* NO_PORT for all */
    void (*apply)(struct queue *queue, void *argument);
    void *argument;
};

static void apply_to_queues(struct worker *worker, void *argument)
{
    const struct port_command *command = argument;
    for (size_t i = 0; i < worker->queue_count; i++)
        if (command->port == NO_PORT || command->port == worker->queues[i]->index)
            command->apply(worker->queues[i], command->argument);
}

static void on_queues(struct engine *engine, size_t port,
                      void (*apply)(struct queue *queue, void *argument), void *argument)
{
    on_every_worker(engine, apply_to_queues, &(struct port_command){port, apply, argument});
}

static void begin_schedule(struct queue *queue, void *argument)
{
    struct port_schedule schedule = *(const struct port_schedule *)argument;
    schedule.by_wire &= queue == first_queue(queue->engine, queue->index);
    sender_begin(queue, &schedule);
    worker_wake_by(queue->worker, NEVER);
}

void schedule_port(struct engine *engine, size_t port, const struct port_schedule *schedule)
{
    struct port_schedule copy = *schedule;
    on_queues(engine, port, begin_schedule, &copy);
}

void flow_set_ramp(struct flow *flow, const struct ramp *ramp)
{
    flow->ramp = *ramp;
    flow->ramp_step = 0;
}

void schedule_follow_ramp(struct flow *flow)
{
    flow->ramp_step = timetable_follow_ramp(&flow->timetable, &flow->ramp, flow->ramp_step,
                                            flow->departures.paused, flow->intervals,
                                            flow->stream.pattern->shape_count);
    flow->rate_changes_at = ramp_step_end(&flow->ramp, flow->ramp_step);
}

struct start {
    struct flow *flow;
    const struct flow_times *times;
};

static void start_flow(struct worker *worker, void *argument)
{
    const struct start *start = argument;
    struct flow *flow = start->flow;
    worker->counts.arrivals[flow->index].heard_at = start->times->start;
    if (!flow->queue || flow->queue->worker != worker)
        return;
    flow->timetable = timetable_make(start->times->start, start->times->burst, start->times->cycle);
    if (flow->ramp.steps > 0)
        schedule_follow_ramp(flow);
    flow->began = flow->timetable.due;
    flow->left = start->times->count;
    sender_add(flow);
    worker_wake_by(worker, flow->queue->sender.next_send);
}

void flow_start(struct flow *flow, const struct flow_times *times)
{
    on_every_worker(flow->engine, start_flow, &(struct start){flow, times});
}

static void stop_flow(struct worker *worker, void *flow)
{
    (void)worker;
    sender_remove(flow);
}

void schedule_stop_flow(struct flow *flow)
{
    if (flow->queue)
        worker_call(flow->queue->worker, stop_flow, flow);
}

struct new_rate {
    struct flow *flow;
    struct rate rate;
    int64_t shares;
};

static void change_rate(struct worker *worker, void *argument)
{
    const struct new_rate *change = argument;
    (void)worker;
    set_intervals(change->flow, change->rate, change->shares);
}

void flow_set_rate(struct flow *flow, struct rate rate, int64_t shares)
{
    worker_call(flow->queue->worker, change_rate, &(struct new_rate){flow, rate, shares});
}

static void reset_sender(struct worker *worker, void *argument)
{
    struct flow *flow = argument;
    (void)worker;
    sender_discard(flow);
    stream_rewind(&flow->stream);
    flow->departures = (struct departures){0};
    flow->taken = flow->left = 0;
}

static void reset_counts(struct worker *worker, void *argument)
{
    const struct flow *flow = argument;
    for (uint32_t i = 0; i < flow->queue_pairs; i++)
        worker->counts.sinks[flow->first_queue_pair + i] = sink_starting_at(flow->stream.sequence);
    memset(&worker->counts.arrivals[flow->index], 0, sizeof(struct arrivals));
}

void flow_reset(struct flow *flow)
{
    worker_call(flow->queue->worker, reset_sender, flow);
    on_every_worker(flow->engine, reset_counts, flow);
}

uint32_t flow_next_sequence(const struct flow *flow)
{
    return flow->stream.sequence;
}

static void hold_back(struct queue *queue, void *until)
{
    queue->sender.held_until = *(const picos *)until;
    if (queue->sender.next_send == NEVER)
        return;
    queue->sender.next_send = 0;
    worker_wake_by(queue->worker, 0);
}

void schedule_hold_back(struct engine *engine, size_t port, picos until)
{
    on_queues(engine, port, hold_back, &until);
}

static void settle_pauses(struct queue *queue, void *argument)
{
    (void)argument;
    transmit_settle_pauses(queue, engine_now(queue->engine));
}

void schedule_settle_pauses(struct engine *engine, size_t port)
{
    on_queues(engine, port, settle_pauses, NULL);
}

static void stop_sending(struct queue *queue, void *argument)
{
    (void)argument;
    queue->sender.next_send = NEVER;
}

void schedule_stop(struct engine *engine)
{
    on_queues(engine, NO_PORT, stop_sending, NULL);
}

picos schedule_next_due(const struct engine *engine)
{
    picos next = NEVER;
    for (size_t core = 0; core < engine->config.cores.count; core++)
        next = min_i64(next, engine->workers[core].next_due);
    return next;
}

/* While core 0 has work, no other core's cache line is read. */
bool schedule_is_over(const struct engine *engine)
{
    for (size_t core = 0; core < engine->config.cores.count; core++)
        if (engine->workers[core].next_due != NEVER)
            return false;
    return true;
}

picos schedule_last_activity(const struct engine *engine)
{
    picos last = 0;
    for (size_t core = 0; core < engine->config.cores.count; core++)
        last = max_i64(last, engine->workers[core].last_activity);
    return last;
}

void schedule_on_departure(struct engine *engine,
                           void (*see)(void *context, const struct departure *departure),
                           void *context)
{
    engine->on_departure = see;
    engine->departure_context = context;
}

picos schedule_last_call(const struct engine *engine)
{
    return engine->workers->called_at;
}

void arrivals_merge(struct arrivals *total, const struct arrivals *part)
{
    total->ce_frames += part->ce_frames;
    total->icrc_bad += part->icrc_bad;
    total->longest_silence = max_i64(total->longest_silence, part->longest_silence);
    latency_merge(&total->latency, &part->latency);
    total->latency.most_ns = (uint32_t)max_i64(total->latency.most_ns, part->earlier_most_ns);
}

struct flow_reading {
    const struct flow *flow;
    struct flow_counters *counters;
};

/* A frame with a number that was never given out is in no count. */
static void read_flow(struct worker *worker, void *argument)
{
    const struct flow *flow = ((const struct flow_reading *)argument)->flow;
    struct flow_counters *counters = ((const struct flow_reading *)argument)->counters;
    if (flow->queue && flow->queue->worker == worker) {
        counters->departures = flow->departures;
        counters->began = flow->began;
        counters->next_due = flow->timetable.due;
        counters->left = flow->left;
    }
    for (uint32_t i = 0; i < flow->queue_pairs; i++) {
        const struct sink *sink = &worker->counts.sinks[flow->first_queue_pair + i];
        counters->received += sink->received;
        counters->reordered += sink->reordered;
        counters->duplicates += sink->duplicates;
        counters->unplaced += sink->strays - sink->unsent;
        counters->spanned += sink->next;
    }
    arrivals_merge(&counters->arrivals, &worker->counts.arrivals[flow->index]);
}

void flow_read(struct flow *flow, struct flow_counters *counters)
{
    memset(counters, 0, sizeof(*counters));
    on_every_worker(flow->engine, read_flow, &(struct flow_reading){flow, counters});
}

static void read_queue(struct queue *queue, void *argument)
{
    struct port_counters *counters = argument;
    const struct receiver *receiver = &queue->receiver;
    counters->unsent_frames += queue->sender.batch.frames;
    counters->stuck |= queue->sender.stuck;
    counters->wire_idle += queue->sender.wire.idle;
    counters->stop_lag = max_i64(counters->stop_lag, queue->sender.stop_lag);
    counters->was_refused |= queue->sender.was_refused;
    counters->rx_frames += receiver->frames;
    counters->rx_wait = max_i64(counters->rx_wait, receiver->wait);
    if (receiver->frames > 0 && receiver->heard.low < counters->heard.low) {
        counters->heard.low = receiver->heard.low;
        counters->first_frames = receiver->first_frames;
    }
    counters->heard.high = max_i64(counters->heard.high, receiver->heard.high);
    counters->leaked_frames += receiver->leaked_frames;
    counters->unreflected_frames += receiver->unreflected_frames;
    counters->pause_frames += receiver->pause_frames;
    counters->own_pauses_from |= receiver->own_pauses_from;
    const int64_t foreign =
        counters->foreign.foreign_frames + queue->traffic.foreign.foreign_frames;
    if (queue == first_queue(queue->engine, queue->index)) {
        counters->foreign = queue->traffic.foreign;
        counters->pauses = queue->traffic.activity;
    }
    counters->foreign.foreign_frames = foreign;
}

struct port_counters schedule_read_port(struct engine *engine, size_t port)
{
    struct port_counters counters = {.heard.low = NEVER};
    on_queues(engine, port, read_queue, &counters);
    return counters;
}

struct port_totals schedule_totals(const struct engine *engine, size_t port)
{
    struct port_totals totals = {0};
    for (size_t i = 0; i < engine->config.cores.queue_counts[port]; i++) {
        const struct queue *queue = &engine->ports[port].queues[i];
        totals.at = max_i64(totals.at, queue->published.at);
        totals.tx_frames += queue->published.tx_frames;
        totals.tx_wire_bytes += queue->published.tx_wire_bytes;
        totals.rx_frames += queue->published.rx_frames;
        totals.rx_wire_bytes += queue->published.rx_wire_bytes;
    }
    return totals;
}
