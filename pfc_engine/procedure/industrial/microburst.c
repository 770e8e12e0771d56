#include "pfc_engine/procedure/industrial/microburst.h"

#include "pfc_engine/fixture/senders.h"

/* Between bursts, for a shaper's bucket to fill again. */
#define REST_TIME (50 * MILLISECOND)
#define LONGEST_CATCH_UP (20 * MILLISECOND)
enum {
    SLOWEST_ONE_IN = 4, /* a burst that takes this many times too long is abandoned */
    TRIES_TO_DOUBLE = 3,
    MOST_DOUBLINGS = 4,
};

/* Unless a number is asked for: the fastest port alone if it is faster than port b, and else with
 * one more. */
static size_t choose_senders(const struct run *run, int64_t asked, size_t senders[MAX_PORTS])
{
    const struct setup *setup = run_setup(run);
    const struct engine *engine = run_engine(run);
    if (asked != UNSET) {
        for (size_t i = 0; i < (size_t)asked; i++)
            senders[i] = sender_port(run, i);
        return (size_t)asked;
    }
    senders[0] = setup->sender;
    for (size_t i = 0; i < setup->other_count; i++)
        if (engine_speed(engine, setup->others[i]) > engine_speed(engine, senders[0]))
            senders[0] = setup->others[i];
    if (setup->other_count == 0 ||
        engine_speed(engine, senders[0]) > engine_speed(engine, setup->receiver))
        return 1;
    senders[1] = senders[0] == setup->sender ? setup->others[0] : setup->sender;
    return 2;
}

void microburst_open(struct microburst *burst, struct run *run, int64_t asked_senders, int priority,
                     int64_t vlan, int64_t frame_bytes)
{
    const struct setup *setup = run_setup(run);
    struct engine *engine = run_engine(run);
    size_t senders[MAX_PORTS] = {0};
    *burst =
        (struct microburst){run, engine, .flow_count = choose_senders(run, asked_senders, senders)};
    for (size_t i = 0; i < burst->flow_count; i++) {
        struct roce_spec spec = flow_usual_spec(engine, senders[i], setup->receiver, priority);
        if (vlan != UNSET) {
            spec.udp.ethernet.tagged = true;
            spec.udp.ethernet.vlan = (uint16_t)vlan;
        }
        /* These stand in for cyclic frames, which have no IP header and may be too short for IPv6.
         */
        if (frame_bytes < run_smallest_frame(run)) {
            spec.udp.ipv6 = false;
            spec.udp.source = spec.udp.destination = (struct ip_address){0};
        }
        burst->flows[i] = flow_open_as(engine, spec, priority, frame_bytes);
        burst->slot =
            max_i64(burst->slot, slot_time(frame_bytes, engine_speed(engine, senders[i])));
    }
}

/* Without a wire a short stall can be made up for. The pacer does that within its lead, so the
 * turns are put off by as much, and the frames go at line rate from now. */
static struct pacer pacer_for(const struct microburst *burst, size_t port)
{
    struct pacer pacer = run_pacer(burst->run, burst->slot);
    if (engine_abilities(burst->engine, port)->has_wire)
        return pacer;
    pacer.lead = LONGEST_CATCH_UP;
    pacer_sent(&pacer, 0, engine_now(burst->engine) + pacer.lead);
    return pacer;
}

/* `due` is when the frames that the flow has just sent could first be handed over. A wire paces
 * whatever its ring is given, so there the lead may grow to the whole burst. It grows by steps, so
 * that one ring is not filled before the other has begun. */
static void follow_sender(struct microburst *burst, struct flow *flow, picos due)
{
    const struct flow *first = burst->flows[0];
    picos behind = flow_status(flow)->sent_at - due;
    if (engine_abilities(burst->engine, flow_from(flow))->has_wire) {
        flow_set_lead(flow, min_i64(flow_limit(flow) * burst->slot, 2 * flow_pacer(flow)->lead));
        behind = flow_sent(first) > 0 && max_i64(flow_sent(first), flow_sent(flow)) < FLOW_MEMORY
                     ? flow_turn_of(flow, 0) - flow_turn_of(first, 0)
                     : 0;
    }
    burst->idle = max_i64(burst->idle, flow_pacer(flow)->idle + behind);
    if (flow_sent(flow) == flow_limit(flow))
        burst->last_idle = max_i64(burst->last_idle, flow_pacer(flow)->idle + behind);
}

static bool hand_over(struct microburst *burst)
{
    const picos deadline = engine_now(burst->engine) + run_patience(burst->run) +
                           SLOWEST_ONE_IN * flow_limit(burst->flows[0]) * burst->slot;
    for (bool more = true; more;) {
        picos due[COUNT_OF(burst->flows)] = {0};
        for (size_t i = 0; i < burst->flow_count; i++)
            due[i] = flow_deadline(burst->flows[i]);
        if (!engine_pass(burst->engine, deadline))
            return false;
        more = false;
        for (size_t i = 0; i < burst->flow_count; i++) {
            struct flow *flow = burst->flows[i];
            more |= flow_sent(flow) < flow_limit(flow);
            if (flow_sent(flow) > 0 && flow_status(flow)->sent_at >= due[i])
                follow_sender(burst, flow, due[i]);
        }
    }
    return true;
}

/* Returns when the burst ends on the wire. */
static picos send_all(struct microburst *burst)
{
    struct run *run = burst->run;
    const int64_t count = (int64_t)burst->flow_count;
    burst->idle = burst->last_idle = 0;
    for (int64_t i = 0; i < count; i++) {
        flow_restart(burst->flows[i], pacer_for(burst, flow_from(burst->flows[i])));
        flow_set_limit(burst->flows[i], (burst->frames + count - 1 - i) / count);
    }
    const bool whole = hand_over(burst);
    picos ended = 0;
    for (int64_t i = 0; i < count; i++) {
        struct flow *flow = burst->flows[i];
        const bool has_wire = engine_abilities(burst->engine, flow_from(flow))->has_wire;
        if (!whole)
            trial_void(run, flow_status(flow)->refused_since == NEVER ? VOID_RATE_NOT_REACHED
                                                                      : VOID_PORT_BLOCKED);
        flow_stop(flow);
        ended = max_i64(ended, has_wire ? flow_pacer(flow)->turn : flow_status(flow)->sent_at);
    }
    return ended;
}

static void await_silence(struct microburst *burst, picos ended, picos silence)
{
    picos heard_at = 0;
    flows_await_quiet(burst->engine, ended, silence);
    burst->received = 0;
    for (size_t i = 0; i < burst->flow_count; i++) {
        heard_at = max_i64(heard_at, flow_status(burst->flows[i])->heard_at);
        burst->received += flow_received(burst->flows[i]);
    }
    burst->drain_time = heard_at - ended;
}

/* A stall that was made up for can cause a loss, but can't hide one. A host that is never quite
 * steady gets more room with each try, and the bounds widen to match. */
static bool was_steady(struct microburst *burst)
{
    const int64_t doublings =
        min_i64(MOST_DOUBLINGS, run_trials(burst->run)->voided_in_a_row / TRIES_TO_DOUBLE);
    if (burst->received == burst->frames)
        burst->idle = burst->last_idle;
    return burst->idle >> doublings <= burst->idle_allowed;
}

static void send_once(void *context)
{
    struct microburst *burst = context;
    struct run *run = burst->run;
    const int64_t count = (int64_t)burst->flow_count;
    const picos began = engine_now(burst->engine);
    const picos ended = send_all(burst);
    await_silence(burst, ended, REST_TIME);
    if (!was_steady(burst))
        trial_void(run, VOID_RATE_NOT_REACHED);
    else if (burst->received < burst->frames)
        await_silence(burst, ended, run_patience(run));
    burst->total_time = ended - began + burst->drain_time;
    burst->before_loss = burst->frames;
    for (int64_t i = 0; i < count; i++) {
        const struct flow *flow = burst->flows[i];
        if (flow_received(flow) < flow_sent(flow))
            burst->before_loss = min_i64(burst->before_loss, count * flow_sink(flow)->unbroken + i);
        if (flow_sink(flow)->duplicates + flow_sink(flow)->strays > 0)
            trial_void(run, VOID_STRAY_FRAMES);
    }
    if (burst->received == 0)
        trial_void(run, VOID_NOTHING_ARRIVED);
}

bool microburst_send(struct microburst *burst)
{
    return trials_run(burst->run, send_once, burst);
}

void microburst_close(struct microburst *burst)
{
    for (size_t i = 0; i < burst->flow_count; i++)
        flow_close(burst->flows[i]);
}
