#include "pfc_engine/procedure/industrial/overload.h"

enum {
    SLOWEST_ONE_IN = 4, /* a burst that takes this many times too long is abandoned */
    STRICT_TRIES = 4,
    MOST_EASING = 8,
};

static size_t choose_senders(const struct run *run, size_t senders[2])
{
    const struct setup *setup = run->setup;
    senders[0] = setup->sender;
    for (size_t i = 0; i < setup->other_count; i++)
        if (bench_speed(&run->bench, setup->others[i]) > bench_speed(&run->bench, senders[0]))
            senders[0] = setup->others[i];
    if (setup->other_count == 0 ||
        bench_speed(&run->bench, senders[0]) > bench_speed(&run->bench, setup->receiver))
        return 1;
    senders[1] = senders[0] == setup->sender ? setup->others[0] : setup->sender;
    return 2;
}

void overload_open(struct overload *overload, struct run *run, int priority, int64_t vlan,
                   int64_t frame_bytes)
{
    size_t senders[2];
    *overload = (struct overload){.run = run, .flow_count = choose_senders(run, senders)};
    for (size_t i = 0; i < overload->flow_count; i++) {
        struct roce_spec spec =
            bench_flow_spec(&run->bench, senders[i], run->setup->receiver, priority);
        if (vlan != UNSET) {
            spec.udp.ethernet.tagged = true;
            spec.udp.ethernet.vlan = (uint16_t)vlan;
        }
        overload->flows[i] = bench_open_flow_as(&run->bench, spec, priority, frame_bytes);
        overload->slot =
            max_i64(overload->slot, slot_time(frame_bytes, bench_speed(&run->bench, senders[i])));
    }
}

void overload_close(struct overload *overload)
{
    for (size_t i = 0; i < overload->flow_count; i++)
        bench_close_flow(overload->flows[i]);
}

/* A wire paces whatever its ring is given, so the lead may grow to the whole burst. It grows by
 * steps, so that one ring is not filled before the other has begun. */
static bool hand_over(struct overload *overload)
{
    struct run *run = overload->run;
    const picos ideal = overload->flows[0]->limit * overload->slot;
    const picos deadline = bench_now(&run->bench) + SLOWEST_ONE_IN * ideal + run_patience(run);
    picos skew = 0;
    for (bool first = true, more = true; more; first = false) {
        if (!bench_pass(&run->bench, deadline))
            return false;
        more = false;
        for (size_t i = 0; i < overload->flow_count; i++) {
            struct flow *flow = overload->flows[i];
            more |= flow->sent < flow->limit;
            if (bench_abilities(&run->bench, flow->from)->has_wire)
                flow->pacer.lead = min_i64(ideal, 2 * flow->pacer.lead);
            if (first && flow->sent > 0)
                skew = max_i64(skew, flow_turn_of(flow, 0) - flow_turn_of(overload->flows[0], 0));
            overload->idle = max_i64(overload->idle, flow->pacer.idle + skew);
        }
    }
    return true;
}

/* The wait also lets a shaper's bucket fill again, so it is made even if nothing is missing. */
static void await_silence(struct overload *overload, picos ended)
{
    struct run *run = overload->run;
    picos heard_at = 0;
    do {
        overload->received = 0;
        for (size_t i = 0; i < overload->flow_count; i++) {
            heard_at = max_i64(heard_at, overload->flows[i]->heard_at);
            overload->received += overload->flows[i]->sink.received;
        }
    } while (bench_pass(&run->bench, max_i64(ended, heard_at) + run_patience(run)));
    overload->drain_time = heard_at - ended;
}

static void send_once(void *context)
{
    struct overload *overload = context;
    struct run *run = overload->run;
    const int64_t count = (int64_t)overload->flow_count;
    /* A host that is never quite steady gets more room, and the bounds widen to match. */
    const int64_t easing = min_i64(MOST_EASING, 1 + run->trials.voided_in_a_row / STRICT_TRIES);
    overload->idle = 0;
    for (int64_t i = 0; i < count; i++) {
        flow_restart(overload->flows[i], run_pacer(run, overload->slot));
        overload->flows[i]->limit = (overload->frames + count - 1 - i) / count;
    }
    const bool whole = hand_over(overload);
    picos ended = 0;
    for (int64_t i = 0; i < count; i++) {
        struct flow *flow = overload->flows[i];
        if (!whole)
            trial_void(&run->trials,
                       flow->refused_since == NEVER ? VOID_RATE_NOT_REACHED : VOID_PORT_BLOCKED);
        flow->limit = flow->sent;
        ended = max_i64(ended, flow->pacer.turn);
    }
    await_silence(overload, ended);
    overload->before_loss = overload->frames;
    for (int64_t i = 0; i < count; i++) {
        const struct flow *flow = overload->flows[i];
        if (flow->sink.received < flow->sent)
            overload->before_loss = min_i64(overload->before_loss, count * flow->sink.unbroken + i);
        if (flow->sink.duplicates + flow->sink.strays > 0)
            trial_void(&run->trials, VOID_STRAY_FRAMES);
    }
    if (overload->received == 0)
        trial_void(&run->trials, VOID_NOTHING_ARRIVED);
    if (overload->idle / easing > overload->idle_allowed)
        trial_void(&run->trials, VOID_RATE_NOT_REACHED);
}

bool overload_send(struct overload *overload)
{
    return trials_run(&overload->run->trials, send_once, overload);
}
