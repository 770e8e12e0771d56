#include "pfc_engine/procedure/congestion/crowd.h"

#include <math.h>
#include <stdlib.h>

#include "pfc_engine/bench/quiet.h"
#include "pfc_engine/procedure/congestion/obeying_nic.h"
#include "traffic/memory.h"

/* What a port has taken still goes after a pause, into the device's headroom. So it is given at
 * most this much ahead of its turn, or a few frames. */
#define LONGEST_LEAD_BYTES (32 * KIB)

enum {
    WARM_UP_ONE_IN = 4,
    LEAST_LEAD_SLOTS = 4,
    /* A device in software that is silent for so many slots has stalled. */
    STALL_SLOTS = 8
};

static bool can_obey(const struct run *run, struct result *result)
{
    const struct setup *setup = run->setup;
    size_t ports[MAX_PORTS];
    for (size_t i = 0, count = setup_cabled_ports(setup, ports); i < count; i++) {
        const size_t port = ports[i];
        const enum pause_view view = bench_abilities(&run->bench, port)->pause_view;
        if (view != PAUSES_AS_COUNTERS && view != PAUSES_HIDDEN)
            continue;
        result_tester_lacks(
            result, "pause-frames",
            "The NIC of port %s does not pass on the pause frames that it receives, so "
            "the tester can't obey them. Use a NIC that does.",
            setup->ports[port].name);
        return false;
    }
    return true;
}

static bool only_software_obeys(struct run *run, size_t senders, bool *untried,
                                struct result *result)
{
    for (size_t i = 0; i < senders; i++) {
        const size_t port = congestion_sender(run, i);
        const enum obedience obedience = nic_obedience(run, port);
        *untried |= obedience == NIC_UNTRIED;
        if (obedience != NIC_OBEYS_PAUSES)
            continue;
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "The NIC of port %s stops by itself when the device pauses it, so the wait in "
                     "its ring would be charged to the device. Turn PFC off on it.",
                     run->setup->ports[port].name);
        return false;
    }
    return true;
}

struct crowd *crowd_create(struct run *run, size_t senders, struct result *result)
{
    bool untried = false;
    if (!run_can_send(run, run->setup->traffic.frame_bytes, result) || !can_obey(run, result) ||
        !only_software_obeys(run, senders, &untried, result))
        return NULL;
    struct crowd *crowd = memory_zeroed(1, sizeof(*crowd));
    crowd->run = run;
    crowd->nic_may_obey = untried;
    crowd->receiver_slot =
        slot_time(run->setup->traffic.frame_bytes, bench_speed(&run->bench, run->setup->receiver));
    return crowd;
}

void crowd_destroy(struct crowd *crowd)
{
    for (size_t i = 0; crowd && i < crowd->count; i++)
        bench_close_flow(crowd->members[i].flow);
    free(crowd);
}

struct member *crowd_add(struct crowd *crowd, size_t from, size_t to, int priority)
{
    struct bench *bench = &crowd->run->bench;
    struct member *member = &crowd->members[crowd->count++];
    struct roce_spec spec = bench_flow_spec(bench, from, to, priority);
    spec.udp.ecn = ECN_ECT0;
    member->flow = bench_open_flow_as(bench, spec, priority, bench->setup->traffic.frame_bytes);
    member->flow->obeys_pauses = true;
    crowd->member_of[member->flow - bench->flows] = member;
    return member;
}

static picos slot_at(const struct crowd *crowd, size_t port)
{
    return slot_time(crowd->run->setup->traffic.frame_bytes, bench_speed(&crowd->run->bench, port));
}

void crowd_add_incast(struct crowd *crowd, const struct test_setup *test)
{
    const struct run *run = crowd->run;
    const struct traffic_setup *traffic = &run->setup->traffic;
    for (size_t i = 0; i < congestion_sender_count(run, test); i++) {
        const size_t port = congestion_sender(run, i);
        const picos interval =
            rate_interval(traffic->rate, traffic->frame_bytes, bench_speed(&run->bench, port));
        crowd_add(crowd, port, run->setup->receiver, (int)traffic->priority)->offer_ppm =
            max_i64(1, slot_at(crowd, port) * WHOLE_PPM / interval);
    }
}

int64_t crowd_offer_for(const struct crowd *crowd, const struct member *member, double share)
{
    const double speeds =
        (double)slot_at(crowd, member->flow->from) / (double)slot_at(crowd, member->flow->to);
    return llround(fmin(1, share * speeds) * WHOLE_PPM);
}

/* A frame is handed over ahead of its turn, and may leave at once or wait behind as much again. */
static struct span delay_of(const struct crowd *crowd, const struct arrival *arrival)
{
    const struct flow *flow = arrival->flow;
    const picos turn = flow_turn_of(flow, arrival->index);
    const picos outside = crowd->run->survey.loop.high + flow->pacer.lead;
    return span_between((struct span){turn - flow->pacer.lead, turn + outside}, arrival->seen);
}

/* A stall does no harm while every flow has a backlog, which its delay shows. Half of that is
 * counted on, since a queue swings between XOFF and XON. */
static void note_stall(struct crowd *crowd, picos stall)
{
    if (stall <= 0 || !crowd->watching)
        return;
    picos cover = NEVER;
    for (size_t i = 0; i < crowd->count; i++)
        if (crowd->members[i].received > 0)
            cover = min_i64(cover, max_i64(0, crowd->members[i].last_delay) / 2);
    crowd->stalled += max_i64(0, stall - cover);
}

/* A device on a wire keeps its own time, and its silence is its own doing. One in software has
 * stalled, and is given twice as long to catch up. */
static void note_silence(struct crowd *crowd, picos silence, picos now)
{
    const size_t receiver = crowd->run->setup->receiver;
    if (silence <= STALL_SLOTS * crowd->receiver_slot ||
        bench_abilities(&crowd->run->bench, receiver)->has_wire)
        return;
    crowd->device_has_stalled = true;
    crowd->device_caught_up = max_i64(crowd->device_caught_up, now) + 2 * silence;
    note_stall(crowd, silence);
}

static picos device_lag(const struct crowd *crowd, picos now)
{
    const picos silence = now - crowd->last_arrival;
    if (bench_abilities(&crowd->run->bench, crowd->run->setup->receiver)->has_wire)
        return 0;
    return max_i64(0, crowd->device_caught_up - now) / 2 +
           (silence > STALL_SLOTS * crowd->receiver_slot ? silence : 0);
}

static void note_frame(struct crowd *crowd, struct member *member, const struct arrival *arrival)
{
    const bool timed = member->flow->sent - arrival->index <= FLOW_MEMORY;
    const struct span delay = timed ? delay_of(crowd, arrival) : (struct span){0, 0};
    const picos looked =
        max_i64(arrival->seen.low, max_i64(crowd->last_arrival, crowd->began.high));
    member->received += crowd->watching;
    note_stall(crowd, arrival->seen.high - looked - member->flow->pacer.lead);
    if (crowd->watching && timed)
        latency_bounds_add(&member->delays, delay);
    note_silence(crowd, min_i64(arrival->seen.low - crowd->last_arrival, delay.high),
                 arrival->seen.high);
    crowd->last_arrival = arrival->seen.high;
    member->last_delay = delay.low;
}

static void see(void *context, const struct arrival *arrival)
{
    struct crowd *crowd = context;
    struct member *member =
        arrival->flow ? crowd->member_of[arrival->flow - crowd->run->bench.flows] : NULL;
    if (crowd->observer.see)
        crowd->observer.see(crowd->observer.context, arrival);
    if (arrival->pause && crowd->watching)
        activity_add(&crowd->pauses[arrival->port], arrival->pause, arrival->seen.high);
    if (member)
        note_frame(crowd, member, arrival);
}

void crowd_start(struct crowd *crowd, int64_t frames)
{
    struct run *run = crowd->run;
    run->bench.observer = (struct observer){see, crowd};
    crowd->device_has_stalled = false;
    crowd->device_caught_up = 0;
    crowd->last_arrival = bench_now(&run->bench);
    for (struct member *member = crowd->members; member < crowd->members + crowd->count; member++) {
        const picos slot = slot_at(crowd, member->flow->from);
        struct pacer pacer = run_pacer(run, slot);
        const picos longest =
            wire_time(LONGEST_LEAD_BYTES, bench_speed(&run->bench, member->flow->from));
        pacer.lead = min_i64(pacer.lead, max_i64(longest, LEAST_LEAD_SLOTS * slot));
        pacer.interval = slot * WHOLE_PPM / max_i64(1, member->offer_ppm);
        flow_restart(member->flow, pacer);
        member->flow->limit = member->offer_ppm > 0 ? frames : 0;
        member->flow->window = INT64_MAX / 2;
        member->last_delay = 0;
    }
}

void crowd_run(struct crowd *crowd, picos duration)
{
    const picos deadline = bench_now(&crowd->run->bench) + duration;
    while (bench_pass(&crowd->run->bench, deadline) && trial_alive(&crowd->run->trials))
        continue;
}

struct span crowd_counted_until(const struct crowd *crowd)
{
    const struct run *run = crowd->run;
    const picos now = bench_now(&run->bench);
    picos drained = now;
    for (size_t i = 0; i < crowd->count; i++)
        drained = min_i64(drained, run->bench.ports[crowd->members[i].flow->to].drained_at);
    return (struct span){drained - run->survey.loop.high, now};
}

void crowd_open_window(struct crowd *crowd)
{
    struct bench *bench = &crowd->run->bench;
    const int priority = (int)bench->setup->traffic.priority;
    for (struct member *member = crowd->members; member < crowd->members + crowd->count; member++) {
        member->sent = -member->flow->sent;
        member->refused = -flow_refused_time(member->flow, bench_now(bench));
        member->received = 0;
        memset(&member->delays, 0, sizeof(member->delays));
    }
    bench_pass(bench, bench_now(bench));
    crowd->began = crowd_counted_until(crowd);

    crowd->stalled = 0;
    crowd->device_stalled = device_lag(crowd, crowd->began.high);
    crowd->watching = true;
    for (size_t port = 0; port < bench->setup->port_count; port++) {
        struct activity *pauses = &crowd->pauses[port];
        activity_reset(pauses, bench_speed(bench, port));
        /* A pause that is already running counts for its time, and is no new cycle. */
        pauses->lanes[priority] = (struct lane_activity){
            .open = true,
            .since = crowd->began.high,
            .until = pause_timers_until(&bench->ports[port].timers, priority)};
    }
}

void crowd_close_window(struct crowd *crowd)
{
    struct run *run = crowd->run;
    const struct span ended = crowd_counted_until(crowd);
    picos refused = 0;
    crowd->device_stalled += device_lag(crowd, ended.high);
    crowd->watching = false;
    crowd->stalled += crowd->device_stalled;

    crowd->length = span_between(crowd->began, ended);
    for (size_t port = 0; port < run->setup->port_count; port++)
        activity_close(&crowd->pauses[port], ended.high);
    for (struct member *member = crowd->members; member < crowd->members + crowd->count; member++) {
        member->sent += member->flow->sent;
        member->refused += flow_refused_time(member->flow, ended.high);
        refused = max_i64(refused, member->refused);
    }
    if (refused > span_middle(crowd->length) / 2)
        trial_void(&run->trials, VOID_PORT_BLOCKED);
    crowd->stalled += refused;
    crowd->length.low = max_i64(1, crowd->length.low);
}

void crowd_limit_stalls(struct crowd *crowd, double share)
{
    if (crowd_stalled_share(crowd) > share)
        trial_void(&crowd->run->trials, VOID_HOST_STALL);
}

void crowd_watch(struct crowd *crowd, picos duration)
{
    crowd_run(crowd, duration / WARM_UP_ONE_IN);
    crowd_open_window(crowd);
    crowd_run(crowd, duration);
    crowd_close_window(crowd);
}

/* NEVER once there is nothing to wait for. */
static picos last_progress(void *context)
{
    const struct crowd *crowd = context;
    picos since = 0;
    bool complete = true;
    for (size_t i = 0; i < crowd->count; i++) {
        const struct flow *flow = crowd->members[i].flow;
        complete &= flow->sink.received >= flow->limit;
        since = max_i64(since, max_i64(flow->heard_at, flow->sent > 0 ? flow->sent_at : 0));
    }
    return complete ? NEVER : since;
}

void crowd_finish(struct crowd *crowd)
{
    struct run *run = crowd->run;
    const picos patience = run_patience(run) + run_transit(run, run->setup->traffic.frame_bytes);
    quiet_await(&run->bench, bench_now(&run->bench), patience, last_progress, crowd);
    for (size_t i = 0; i < crowd->count; i++) {
        struct flow *flow = crowd->members[i].flow;
        if (flow->sent < flow->limit)
            trial_void(&run->trials, VOID_NOTHING_ARRIVED);
        if (flow->sink.duplicates > 0 || flow->sink.strays > 0)
            trial_void(&run->trials, VOID_STRAY_FRAMES);
        flow->limit = flow->sent;
    }
    /* Without a wire, what we send while the device stalls reaches it all at once, unpaused. */
    if (crowd->device_has_stalled && crowd_lost(crowd) > 0)
        trial_void(&run->trials, VOID_UNSTEADY_OUTPUT);
}

void crowd_drain(struct crowd *crowd)
{
    for (size_t i = 0; i < crowd->count; i++)
        crowd->members[i].flow->limit = crowd->members[i].flow->sent;
    crowd_finish(crowd);
}
