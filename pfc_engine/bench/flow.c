#include "pfc_engine/bench/flow.h"

/* Bounds the time until the loop next receives and refreshes its pauses. */
enum {
    BURSTS_PER_PASS = 8
};

void flow_restart(struct flow *flow, struct pacer pacer)
{
    flow->sink = sink_starting_at(flow->sink.first_sequence + (uint32_t)flow->sent);
    flow->sent = 0;
    flow->limit = 0;
    flow->window = INT32_MAX;
    flow->pacer = pacer;
    flow->stamp_next = false;
    flow->refused_since = NEVER;
    flow->refused_for = flow->heard_at = 0;
    flow->gaps = 0;
    flow->seen_on = 0;
}

picos flow_refused_time(const struct flow *flow, picos now)
{
    return flow->refused_for + max_i64(0, now - flow->refused_since);
}

static int64_t allowed(const struct flow *flow)
{
    return min_i64(flow->limit, flow->sink.next + flow->window) - flow->sent;
}

picos flow_deadline(const struct flow *flow)
{
    return allowed(flow) > 0 ? pacer_deadline(&flow->pacer) : NEVER;
}

/* The clock is read after the port took the frames, so that a stall before the send shows. */
static void record(struct flow *flow, int64_t count, picos now)
{
    const picos first_turn = pacer_sent(&flow->pacer, count, now);
    for (int64_t i = 0; i < count; i++)
        flow->turns[(flow->sent + i) % FLOW_MEMORY] = first_turn + i * flow->pacer.interval;
    flow->sent += count;
    flow->sent_at = now;
    flow->refused_for = flow_refused_time(flow, now);
    flow->refused_since = NEVER;
    flow->stamp_next = false;
}

void flow_send_due(struct flow *flow, struct port *port, struct clock *clock, picos now)
{
    int64_t due = min_i64(allowed(flow), pacer_due(&flow->pacer, now));
    for (int bursts = 0; due > 0 && bursts < BURSTS_PER_PASS; bursts++) {
        const struct frame_run run =
            run_of(&flow->frame.template, flow->sink.first_sequence + (uint32_t)flow->sent,
                   flow->stamp_next ? 1 : min_i64(due, PORT_BURST));
        const size_t taken = port_send_run(port, QUEUE_DATA, run, flow->stamp_next);
        if (taken > 0)
            record(flow, (int64_t)taken, clock_now(clock));
        if (taken < run.count) {
            flow->refused_since = min_i64(flow->refused_since, now);
            return;
        }
        due -= (int64_t)taken;
    }
}

picos flow_turn_of(const struct flow *flow, int64_t index)
{
    return flow->turns[index % FLOW_MEMORY];
}
