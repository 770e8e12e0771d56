#include "pfc_engine/bench/intake.h"

#include "traffic/frame/cyclic.h"

static void tell(struct observer observer, const struct arrival *arrival)
{
    if (observer.see)
        observer.see(observer.context, arrival);
}

/* False if the frame is none of ours. A leftover of a closed flow is ours, and is ignored. */
static bool take_numbered(struct bench *bench, struct arrival *arrival)
{
    struct roce_view number;
    if (!roce_parse_ours(arrival->frame->bytes, arrival->frame->length, &number))
        return false;
    if (number.opcode == ROCE_CNP) {
        tell(bench->sniffer, arrival);
        return true;
    }
    if (number.queue_pair == MARKER_QUEUE_PAIR)
        markers_take(&bench->markers, arrival->port, number.sequence, arrival->frame);
    if (number.queue_pair - FIRST_FLOW_QUEUE_PAIR >= bench->flows_used)
        return true;
    struct flow *flow = &bench->flows[number.queue_pair - FIRST_FLOW_QUEUE_PAIR];
    if (!flow->open)
        return true;
    flow->seen_on |= UINT64_C(1) << arrival->port;
    bench->ports[arrival->port].stray_frames +=
        flow->to == bench->setup->receiver && flow->from != flow->to && arrival->port != flow->to;
    if (flow->to != arrival->port)
        return true;
    arrival->flow = flow;
    arrival->ecn = number.udp.ecn;
    const int64_t expected = flow->sink.next;
    arrival->index = sink_accept(&flow->sink, number.sequence, flow->sent);
    flow->gaps += arrival->index > expected;
    if (arrival->index >= 0) {
        flow->heard_at = arrival->seen.high;
        bench->ports[arrival->port].rx_frames++;
        tell(bench->observer, arrival);
    }
    return true;
}

static bool is_own_address(const struct bench *bench, const struct mac *mac)
{
    for (size_t i = 0; i < bench->setup->port_count; i++)
        if (mac_equal(mac, &bench_abilities(bench, i)->mac))
            return true;
    return false;
}

static void take_pause(struct bench *bench, struct arrival *arrival)
{
    struct bench_port *port = &bench->ports[arrival->port];
    if (is_own_address(bench, &arrival->ethernet->header.source)) {
        port->own_pauses++;
        return;
    }
    for (int lane = 0; lane < PAUSE_LANES; lane++) {
        const int quanta = pause_quanta_of(arrival->pause, lane);
        port->pauses[lane].xoff += quanta > 0;
        port->pauses[lane].xon += quanta == 0;
    }
    activity_add(&port->activity, arrival->pause, arrival->seen.high);
    pause_timers_apply(&port->timers, arrival->pause, arrival->seen.high,
                       bench_speed(bench, arrival->port));
    const int quanta = pause_quanta_of(arrival->pause, setup_lane(bench->setup));
    arrival->quanta = (uint16_t)max_i64(0, quanta);
    tell(bench->sniffer, arrival);
    if (quanta >= 0)
        tell(bench->observer, arrival);
}

/* RoCEv2, or the plain UDP that our own generator can send in its place. */
static bool is_stream(const struct arrival *arrival)
{
    const struct ethernet_frame *frame = arrival->ethernet;
    const uint8_t *ip = frame->payload;
    struct roce_view ours;
    if (ethernet_dscp(frame) < 0 || frame->payload_length < IPV4_BYTES)
        return false;
    const bool ipv6 = frame->header.ethertype == ETHERTYPE_IPV6;
    const size_t udp = ipv6 ? IPV6_BYTES : (size_t)(ip[0] & 0x0f) * 4;
    if (frame->payload_length < udp + UDP_BYTES || ip[ipv6 ? 6 : 9] != IPPROTO_UDP)
        return false;
    return get_be16(ip + udp + 2) == UDP_PORT_ROCE ||
           roce_parse_ours(arrival->frame->bytes, arrival->frame->length, &ours);
}

static int priority_of(const struct setup *setup, const struct ethernet_frame *frame)
{
    if (frame->header.tagged)
        return frame->header.priority;
    return ethernet_dscp(frame) < 0 ? 0 : setup_priority_of(&setup->traffic, ethernet_dscp(frame));
}

static bool take_nic_stream(struct bench *bench, struct arrival *arrival)
{
    const struct setup *setup = bench->setup;
    const struct ethernet_frame *frame = arrival->ethernet;
    struct nic_stream *nic = &bench->nic;
    if (arrival->port != setup->receiver || !is_stream(arrival) ||
        is_own_address(bench, &frame->header.source))
        return false;
    if (!nic->heard) {
        *nic = (struct nic_stream){.heard = true, .mac = frame->header.source};
        if (frame->header.ethertype == ETHERTYPE_IPV4)
            memcpy(&nic->address, frame->payload + 12, IPV4_ADDRESS_BYTES);
    }
    if (!mac_equal(&frame->header.source, &nic->mac))
        return false;
    const int priority = priority_of(setup, frame);
    nic->frames[priority]++;
    nic->stamped = arrival->frame->stamped;
    nic->heard_at[priority] = arrival->seen.high;
    if (priority == setup->traffic.priority)
        nic->largest_frame_bytes = max_i64(nic->largest_frame_bytes, arrival_frame_bytes(arrival));
    bench->ports[arrival->port].rx_frames++;
    arrival->nic_priority = priority;
    tell(bench->sniffer, arrival);
    return true;
}

static bool is_paused_with_ours(const struct setup *setup, const struct ethernet_frame *frame)
{
    return setup->flow_control == PAUSE_WHOLE_LINK ||
           priority_of(setup, frame) == setup->traffic.priority;
}

static void take_bystander(struct bench *bench, const struct arrival *arrival)
{
    const struct port_setup *setup = &bench->setup->ports[arrival->port];
    struct bench_port *port = &bench->ports[arrival->port];
    if (arrival->ethernet && neighbours_take(&port->neighbours, port->port, arrival->ethernet))
        return;
    tell(bench->sniffer, arrival);
    /* Only a test that sends cyclic frames knows their numbers, and it counts them itself. */
    struct cyclic_mark mark;
    if (bench->sniffer.see &&
        cyclic_parse_ours(arrival->frame->bytes, arrival->frame->length, &mark))
        return;
    const int64_t foreign = port->bystanders.foreign_frames;
    bystanders_note(&port->bystanders, arrival->ethernet, setup->neighbour);
    if (port->bystanders.foreign_frames > foreign) {
        port->foreign_wire_bytes += arrival_frame_bytes(arrival) + PREAMBLE_AND_GAP_BYTES;
        port->intruding_frames +=
            arrival->ethernet && is_paused_with_ours(bench->setup, arrival->ethernet);
    }
    bench->wrong_neighbour |= port->bystanders.wrong_neighbour && !setup->forced;
}

void intake_frame(struct bench *bench, struct arrival *arrival)
{
    if (arrival->frame->stamped)
        clock_watch_stamp(&bench->ports[arrival->port].clock_watch, arrival->frame->stamp,
                          arrival->seen);
    /* A NIC's host may run our own generator, whose numbers are not this bench's. */
    const bool from_nic =
        bench->setup->device_kind == DEVICE_NIC && arrival->port == bench->setup->receiver;
    if (!from_nic && take_numbered(bench, arrival))
        return;
    /* A tap hears only what we send, or else what port b hears too. */
    if (bench->setup->ports[arrival->port].role == ROLE_TAP) {
        bench->ports[arrival->port].stray_frames +=
            bench->nic.heard && arrival->frame->length >= ETHERNET_HEADER_BYTES &&
            memcmp(arrival->frame->bytes + MAC_BYTES, &bench->nic.mac, MAC_BYTES) == 0;
        return;
    }
    struct ethernet_frame frame;
    struct pause pause;
    if (ethernet_parse(arrival->frame->bytes, arrival->frame->length, &frame))
        arrival->ethernet = &frame;
    if (arrival->ethernet && pause_parse(&frame, &pause)) {
        arrival->pause = &pause;
        take_pause(bench, arrival);
    } else if (!(from_nic && arrival->ethernet && take_nic_stream(bench, arrival))) {
        take_bystander(bench, arrival);
    }
    arrival->ethernet = NULL;
    arrival->pause = NULL;
}
