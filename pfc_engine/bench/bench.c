#include "pfc_engine/bench/bench.h"

#include <assert.h>

#define HOLD_LIMIT_WITHOUT_WATCHDOG (30 * SECOND)
#define CONTROL_RING_TIMEOUT (100 * MILLISECOND)
/* For the last frame to leave the NIC before the port is closed. */
#define LAST_FRAME_TIME MILLISECOND

enum {
    FIRST_QUEUE_PAIR = 0x100,
    SOURCE_PORT = 49152,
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
    const struct pause xoff = pause_for_priority((int)setup->traffic.priority, PAUSE_MAX_QUANTA);
    hold_init(&bench->hold, ports[setup->receiver], clock, &xoff,
              bench_speed(bench, setup->receiver),
              setup_largest_filler(setup, ports[setup->receiver]));
    bench->paces_by_wire = setup->hold == HOLD_CHOICE_WIRE;
    /* Under half of the watchdog's time, with room for the XON to get there. */
    bench->hold_limit =
        setup->watchdog == UNSET ? HOLD_LIMIT_WITHOUT_WATCHDOG : setup->watchdog / 20 * 9;
    bench->hold.longest_lead = min_i64(bench->hold.longest_lead, bench->hold_limit / 8);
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
static bool take_numbered(struct bench *bench, struct arrival *arrival)
{
    struct roce_view number;
    if (!roce_parse_ours(arrival->frame->bytes, arrival->frame->length, &number))
        return false;
    if (number.queue_pair - FIRST_QUEUE_PAIR >= BENCH_FLOWS)
        return true;
    struct flow *flow = &bench->flows[number.queue_pair - FIRST_QUEUE_PAIR];
    if (!flow->open)
        return true;
    flow->seen_on |= UINT64_C(1) << arrival->port;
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
    if (take_numbered(bench, &arrival))
        return;
    struct ethernet_frame frame;
    const bool parsed = ethernet_parse(arrival.frame->bytes, arrival.frame->length, &frame);
    if (parsed && take_pause(bench, &frame, &arrival))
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

static picos hold_must_end(const struct bench *bench)
{
    return bench->hold.active ? bench->hold.began + bench->hold_limit - hold_delay(&bench->hold)
                              : NEVER;
}

static picos next_deadline(const struct bench *bench, picos deadline)
{
    deadline = min_i64(deadline, hold_must_end(bench));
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
    if (now >= hold_must_end(bench)) {
        bench->hold_cut_short = true;
        hold_end(hold, false);
    } else {
        hold_keep_up(hold, now);
    }
    for (size_t i = 0; i < BENCH_FLOWS; i++) {
        struct flow *flow = &bench->flows[i];
        if (flow->open && flow_deadline(flow) <= now)
            flow_send_due(flow, bench->ports[flow->from].port, bench->clock, now);
    }
}

/* Returns the time at which it looked at the ports. */
static picos make_pass(struct bench *bench, picos deadline, bool sending)
{
    const picos watched =
        clock_wait_until(bench->clock, sending ? next_deadline(bench, deadline) : deadline);
    const picos now = bench_now(bench);
    for (size_t i = 0; i < bench->setup->port_count; i++) {
        bench->ports[i].drained_at = max_i64(bench->ports[i].drained_at, watched);
        receive(bench, i, now);
    }
    if (sending)
        send_due(bench, now);
    return now;
}

bool bench_pass(struct bench *bench, picos deadline)
{
    return !bench_halted(bench) && make_pass(bench, deadline, true) < deadline;
}

void bench_wait(struct bench *bench, picos duration)
{
    const picos deadline = bench_now(bench) + duration;
    while (bench_pass(bench, deadline))
        continue;
}

void bench_spin(struct bench *bench, picos duration)
{
    /* The time is counted from the end of the last pass, which only a wait reaches. */
    clock_wait_until(bench->clock, bench_now(bench));
    const picos deadline = bench_now(bench) + duration;
    while (bench_now(bench) < deadline)
        clock_wait_until(bench->clock, deadline);
}

bool bench_await(struct bench *bench, const struct flow *flow, int64_t count, picos timeout)
{
    const picos deadline = bench_now(bench) + timeout;
    while (flow->sink.received < count && bench_pass(bench, deadline))
        continue;
    return flow->sink.received >= count;
}

struct flow *bench_open_flow(struct bench *bench, size_t from, size_t to, int priority,
                             int64_t frame_bytes)
{
    const struct traffic_setup *traffic = &bench->setup->traffic;
    uint32_t slot = 0;
    while (slot < BENCH_FLOWS && bench->flows[slot].open)
        slot++;
    assert(slot < BENCH_FLOWS);
    struct roce_spec spec = {
        .udp = {.ethernet = {.destination = bench_abilities(bench, to)->mac,
                             .source = bench_abilities(bench, from)->mac,
                             .tagged = traffic->vlan != UNSET,
                             .priority = (uint8_t)priority,
                             .vlan = (uint16_t)traffic->vlan},
                .source_host = (uint8_t)from,
                .destination_host = (uint8_t)to,
                .dscp = setup_dscp(traffic, priority),
                .source_port = SOURCE_PORT},
        .opcode = ROCE_SEND_ONLY | ROCE_UNRELIABLE,
        .queue_pair = FIRST_QUEUE_PAIR + slot,
    };
    /* A tagged frame of 64 or 65 bytes has no room for an ICRC. */
    if (roce_overhead_bytes(&spec) > (size_t)frame_bytes)
        spec.opcode = ROCE_PLAIN_UDP;
    roce_fit(&spec, (size_t)frame_bytes);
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

bool bench_hold(struct bench *bench, enum hold_style style, bool stamp)
{
    bench->has_sent |= !bench_halted(bench);
    return !bench_halted(bench) && hold_begin(&bench->hold, style, stamp);
}

enum hold_style bench_long_hold_style(const struct bench *bench)
{
    return bench->paces_by_wire && hold_can_pace_by_wire(&bench->hold) ? HOLD_WIRE_PACED
                                                                       : HOLD_PLAIN;
}

/* Receives, and sends nothing, so that room in the ring is left for the frame that wants it. */
static bool await_room(struct bench *bench, picos since)
{
    const picos now = bench_now(bench);
    return make_pass(bench, now + bench->hold.wire.longest_slot, false) <
           since + CONTROL_RING_TIMEOUT;
}

/* Goes on even when halted: this is what frees the device. */
bool bench_release(struct bench *bench, bool stamp)
{
    const picos began = bench_now(bench);
    bench->has_sent = true;
    while (!hold_end(&bench->hold, stamp)) {
        if (!await_room(bench, began)) {
            bench->hold.active = false;
            return false;
        }
    }
    while (bench_now(bench) < bench->hold.last_sent.high)
        make_pass(bench, bench->hold.last_sent.high, false);
    return true;
}

bool bench_lift(struct bench *bench, picos gap)
{
    struct hold *hold = &bench->hold;
    const enum hold_style style = hold->style;
    const picos began = bench_now(bench);
    if (style != HOLD_WIRE_PACED) {
        bench_release(bench, false);
        if (gap > 0)
            bench_wait(bench, gap);
        return bench_hold(bench, style, false);
    }
    while (!hold_lift(hold, gap))
        if (!await_room(bench, began))
            return false;
    bench_wait(bench, hold->last_sent.high + gap - bench_now(bench));
    return true;
}

void bench_finish(struct bench *bench)
{
    if (!bench->has_sent)
        return;
    bench_release(bench, false);
    bench_spin(bench, LAST_FRAME_TIME);
}

struct pause_counts bench_pauses_heard(const struct bench *bench, size_t port)
{
    if (bench_abilities(bench, port)->pause_view != PAUSES_AS_COUNTERS)
        return bench->ports[port].pauses;
    struct pause_counts counts;
    port_read_pause_counts(bench->ports[port].port, (int)bench->setup->traffic.priority, &counts);
    return counts;
}
