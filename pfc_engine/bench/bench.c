#include "pfc_engine/bench/bench.h"

#include <assert.h>

/* 198.18.0.0/15 is set aside for benchmarks. Port n is 198.18.0.(n + 1). */
#define FIRST_PORT_IP UINT32_C(0xc6120001)
#define HOLD_LIMIT_WITHOUT_WATCHDOG (30 * SECOND)
#define CONTROL_RING_TIMEOUT (100 * MILLISECOND)
/* For the last frame to leave the NIC before the port is closed. */
#define LAST_FRAME_TIME MILLISECOND

enum {
    FIRST_QUEUE_PAIR = 0x100,
    RECEIVE_BURSTS_PER_PASS = 8
};

void bench_init(struct bench *bench, const struct setup *setup, struct port *const *ports,
                struct clock *clock, const volatile sig_atomic_t *stop)
{
    memset(bench, 0, sizeof(*bench));
    bench->setup = setup;
    bench->clock = clock;
    bench->stop = stop;
    for (size_t i = 0; i < setup->port_count; i++)
        bench->ports[i].port = ports[i];
    hold_init(&bench->hold, ports[setup->receiver], clock, (int)setup->traffic.priority,
              bench_speed(bench, setup->receiver));
    /* Under half of the watchdog's time, with room for the XON to get there. */
    bench->hold_limit =
        setup->watchdog == UNSET ? HOLD_LIMIT_WITHOUT_WATCHDOG : setup->watchdog / 20 * 9;
}

picos bench_now(const struct bench *bench)
{
    return clock_now(bench->clock);
}

bool bench_halted(const struct bench *bench)
{
    return *bench->stop || bench->wrong_neighbour;
}

const struct port_abilities *bench_abilities(const struct bench *bench, size_t port)
{
    return port_abilities(bench->ports[port].port);
}

int64_t bench_speed(const struct bench *bench, size_t port)
{
    return bench->setup->ports[port].speed_bps;
}

static void tell_observer(const struct bench *bench, const struct arrival *arrival)
{
    if (bench->observer.see)
        bench->observer.see(bench->observer.context, arrival);
}

/* False if the frame is none of ours. A leftover of a closed flow is ours, and is ignored. */
static bool take_numbered(struct bench *bench, const struct ethernet_frame *frame,
                          struct arrival *arrival)
{
    struct roce_number number;
    if (!roce_parse_number(frame, &number) || number.source_ip - FIRST_PORT_IP >= MAX_PORTS ||
        number.queue_pair - FIRST_QUEUE_PAIR >= BENCH_FLOWS)
        return false;
    struct flow *flow = &bench->flows[number.queue_pair - FIRST_QUEUE_PAIR];
    if (!flow->open)
        return true;
    flow->seen_on |= UINT32_C(1) << arrival->port;
    if (flow->to != arrival->port)
        return true;
    arrival->flow = flow;
    arrival->index = sink_accept(&flow->sink, number.sequence, flow->sent);
    if (arrival->index >= 0) {
        flow->heard_at = arrival->seen.high;
        tell_observer(bench, arrival);
    }
    return true;
}

static bool take_pause(struct bench *bench, const struct ethernet_frame *frame,
                       struct arrival *arrival)
{
    struct bench_port *port = &bench->ports[arrival->port];
    const int priority = (int)bench->setup->traffic.priority;
    struct pause pause;
    if (!pause_parse(frame, &pause) || !pause_names_priority(&pause, priority))
        return false;
    if (mac_equal(&frame->header.source, &port_abilities(bench->hold.port)->mac)) {
        port->own_pauses++;
        return true;
    }
    arrival->quanta = pause.quanta[priority];
    if (arrival->quanta > 0)
        port->pauses.xoff++;
    else
        port->pauses.xon++;
    tell_observer(bench, arrival);
    return true;
}

static void take_frame(struct bench *bench, struct arrival arrival)
{
    struct ethernet_frame frame;
    const bool parsed = ethernet_parse(arrival.frame->bytes, arrival.frame->length, &frame);
    if (parsed && (take_numbered(bench, &frame, &arrival) || take_pause(bench, &frame, &arrival)))
        return;
    const struct port_setup *setup = &bench->setup->ports[arrival.port];
    struct bystanders *bystanders = &bench->ports[arrival.port].bystanders;
    bystanders_note(bystanders, parsed ? &frame : NULL, setup->neighbour);
    bench->wrong_neighbour |= bystanders->wrong_neighbour && !setup->forced;
}

static void receive(struct bench *bench, size_t index, picos now)
{
    struct bench_port *port = &bench->ports[index];
    struct port_frame frames[PORT_BURST];
    size_t count = PORT_BURST;
    for (int bursts = 0; count == PORT_BURST && bursts < RECEIVE_BURSTS_PER_PASS; bursts++) {
        count = port_receive(port->port, frames);
        const struct span seen = {port->drained_at, count > 0 ? bench_now(bench) : now};
        for (size_t i = 0; i < count; i++)
            take_frame(bench, (struct arrival){.port = index, .seen = seen, .frame = &frames[i]});
    }
    if (count < PORT_BURST)
        port->drained_at = now;
}

static picos next_deadline(const struct bench *bench, picos deadline)
{
    if (bench->hold.active)
        deadline = min_i64(deadline, bench->hold.began + bench->hold_limit);
    deadline = min_i64(deadline, hold_deadline(&bench->hold));
    for (size_t i = 0; i < BENCH_FLOWS; i++) {
        const struct flow *flow = &bench->flows[i];
        if (!flow->open)
            continue;
        /* A full ring is normal, and is tried again once a frame has had time to leave it. */
        const picos retry =
            flow->refused_since == NEVER ? 0 : bench_now(bench) + flow->pacer.interval;
        deadline = min_i64(deadline, max_i64(flow_deadline(flow), retry));
    }
    return deadline;
}

static void send_due(struct bench *bench, picos now)
{
    struct hold *hold = &bench->hold;
    if (hold->active && now >= hold->began + bench->hold_limit) {
        bench->hold_cut_short = true;
        hold_end(hold, false);
    }
    hold_refresh_if_due(hold, now);
    for (size_t i = 0; i < BENCH_FLOWS; i++) {
        struct flow *flow = &bench->flows[i];
        if (flow->open && flow_deadline(flow) <= now)
            flow_send_due(flow, bench->ports[flow->from].port, bench->clock, now);
    }
}

bool bench_pass(struct bench *bench, picos deadline)
{
    if (bench_halted(bench))
        return false;
    const picos watched = clock_wait_until(bench->clock, next_deadline(bench, deadline));
    const picos now = bench_now(bench);
    for (size_t i = 0; i < bench->setup->port_count; i++) {
        bench->ports[i].drained_at = max_i64(bench->ports[i].drained_at, watched);
        receive(bench, i, now);
    }
    send_due(bench, now);
    return now < deadline;
}

void bench_wait(struct bench *bench, picos duration)
{
    const picos deadline = bench_now(bench) + duration;
    while (bench_pass(bench, deadline))
        continue;
}

bool bench_await(struct bench *bench, const struct flow *flow, int64_t count, picos timeout)
{
    const picos deadline = bench_now(bench) + timeout;
    while (flow->sink.received < count && bench_pass(bench, deadline))
        continue;
    return flow->sink.received >= count;
}

/* Other priorities are marked 8 x priority, or one more where that is the lossless DSCP. */
static uint8_t dscp_of(const struct traffic_setup *traffic, int priority)
{
    if (priority == traffic->priority)
        return (uint8_t)traffic->dscp;
    const int dscp = 8 * priority;
    return (uint8_t)(dscp + (dscp == traffic->dscp));
}

struct flow *bench_open_flow(struct bench *bench, size_t from, size_t to, int priority,
                             int64_t frame_bytes)
{
    const struct traffic_setup *traffic = &bench->setup->traffic;
    uint32_t slot = 0;
    while (slot < BENCH_FLOWS && bench->flows[slot].open)
        slot++;
    assert(slot < BENCH_FLOWS);
    const struct roce_spec spec = {
        .ethernet = {.destination = bench_abilities(bench, to)->mac,
                     .source = bench_abilities(bench, from)->mac,
                     .tagged = traffic->vlan != UNSET,
                     .priority = (uint8_t)priority,
                     .vlan = (uint16_t)traffic->vlan},
        .source_ip = FIRST_PORT_IP + (uint32_t)from,
        .destination_ip = FIRST_PORT_IP + (uint32_t)to,
        .dscp = dscp_of(traffic, priority),
        .queue_pair = FIRST_QUEUE_PAIR + slot,
        .frame_bytes = (size_t)frame_bytes,
    };
    struct flow *flow = &bench->flows[slot];
    roce_build(&flow->frame, &spec);
    flow->open = true;
    flow->from = from;
    flow->to = to;
    flow->frame_bytes = frame_bytes;
    flow_restart(flow, pacer_make(slot_time(frame_bytes, bench_speed(bench, from)), 0));
    return flow;
}

void bench_close_flow(struct flow *flow)
{
    flow->open = false;
}

bool bench_hold(struct bench *bench, bool refreshed, bool stamp)
{
    bench->has_sent |= !bench_halted(bench);
    return !bench_halted(bench) && hold_begin(&bench->hold, refreshed, stamp);
}

/* Tries on even when halted: this is what frees the device. */
bool bench_release(struct bench *bench, bool stamp)
{
    const picos deadline = bench_now(bench) + CONTROL_RING_TIMEOUT;
    bench->has_sent = true;
    while (!hold_end(&bench->hold, stamp)) {
        if (bench_now(bench) >= deadline) {
            bench->hold.active = false;
            return false;
        }
        clock_wait_until(bench->clock, bench_now(bench) + 10 * MICROSECOND);
    }
    return true;
}

void bench_finish(struct bench *bench)
{
    if (!bench->has_sent)
        return;
    bench_release(bench, false);
    const picos deadline = bench_now(bench) + LAST_FRAME_TIME;
    while (bench_now(bench) < deadline)
        clock_wait_until(bench->clock, deadline);
}

struct pause_counts bench_pauses_heard(const struct bench *bench, size_t port)
{
    if (bench_abilities(bench, port)->pause_view != PAUSES_AS_COUNTERS)
        return bench->ports[port].pauses;
    struct port_status status;
    port_status(bench->ports[port].port, &status);
    const int64_t priority = bench->setup->traffic.priority;
    return (struct pause_counts){status.xoff_frames[priority], status.xon_frames[priority]};
}
