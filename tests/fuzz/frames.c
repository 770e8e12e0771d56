/* The input is a burst of frames, each after its length in 16 bits. Each goes through every
 * decoder, and then all through the engine, with a test flow open and with scheduled flows. */
#include <stdlib.h>

#include "app/profile/profile.h"
#include "pfc_engine/analyze/decapsulate.h"
#include "pfc_engine/analyze/decoded_frame.h"
#include "tests/fuzz/fuzz.h"
#include "traffic/engine/links.h"
#include "traffic/engine/scheduled_flow.h"
#include "traffic/frame/ethercat.h"
#include "traffic/frame/filler.h"
#include "traffic/frame/housekeeping.h"
#include "traffic/frame/numbered.h"
#include "traffic/frame/profinet.h"
#include "traffic/frame/roce_parse.h"
#include "traffic/port/port_private.h"

enum {
    PORTS = 2,
    QUEUE_PAIRS = 4
};

/* A port that receives the input, and takes whatever is sent. */
struct fed_port {
    struct port port;
    struct port_frame frames[PORT_BURST];
    size_t count;
    bool has_given;
};

static void decode_roce(const struct ethernet_frame *frame)
{
    struct roce_packet packet;
    if (!roce_parse(frame, &packet))
        return;
    REQUIRE(packet.present <= packet.length && packet.present <= frame->payload_length);
    REQUIRE(packet.addresses + 2 * packet.address_bytes <= packet.bth);
    REQUIRE((roce_check_icrc(&packet) == ROCE_ICRC_CUT_OFF) == (packet.present < packet.length));
    REQUIRE(packet.is_v1 || packet.dscp == ethernet_dscp(frame));
    roce_is_mid_message(&packet);
    roce_answer(&packet);
    roce_read_of(&packet);
}

static void decode_pause(const struct ethernet_frame *frame)
{
    struct pause pause;
    struct pause again;
    struct ethernet_frame written;
    uint8_t bytes[PAUSE_LENGTH];
    if (!pause_parse(frame, &pause))
        return;
    pause_write(bytes, &frame->header.source, &pause);
    REQUIRE(ethernet_parse(bytes, sizeof(bytes), &written) && pause_parse(&written, &again));
    for (int pause_class = 0; pause_class < PAUSE_CLASSES; pause_class++) {
        REQUIRE(pause_quanta_of(&pause, pause_class) == pause_quanta_of(&again, pause_class));
        REQUIRE(pause_quanta_of(&pause, pause_class) <= pause_longest_quanta(&pause));
    }
}

static void decode_neighbour(const struct ethernet_frame *frame)
{
    struct neighbour_message message;
    struct neighbour_message again;
    struct ethernet_frame written;
    uint8_t bytes[NEIGHBOUR_LONGEST_LENGTH];
    if (!neighbour_parse(frame, &message))
        return;
    REQUIRE(ethernet_parse(bytes, neighbour_write(bytes, &frame->header, &message), &written));
    /* An IPv6 announcement is written as an answer to all nodes. */
    if (message.family == FAMILY_IPV6 && !message.is_answer &&
        ip_address_equal(&message.sender, &message.target)) {
        message.is_answer = true;
        message.target = (struct ip_address){{0xff, 0x02, [15] = 0x01}};
    }
    REQUIRE(neighbour_parse(&written, &again) && again.is_answer == message.is_answer);
    REQUIRE(ip_address_equal(&again.sender, &message.sender) &&
            ip_address_equal(&again.target, &message.target) &&
            mac_equal(&again.sender_mac, &message.sender_mac));
}

static void decode_cyclic(const struct ethernet_frame *frame)
{
    struct profinet_view view;
    struct ethercat_reader reader;
    struct ethercat_datagram datagram;
    size_t data_bytes = 0;
    profinet_parse_cyclic(frame, &view);
    if (ethercat_parse(frame, &reader))
        while (ethercat_next(&reader, &datagram))
            data_bytes += datagram.length;
    REQUIRE(data_bytes <= frame->payload_length);
}

/* The same bytes as a record of several link types, whole and cut. */
static void decode_as_captured(const uint8_t *bytes, size_t length)
{
    static const uint16_t types[] = {LINK_ETHERNET, LINK_RAW_IP, LINK_COOKED, LINK_COOKED_2,
                                     LINK_ETHERNET_WITH_PREAMBLE};
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        const struct capture_record record = {.link = &(struct capture_link){.type = types[i / 2]},
                                              .bytes = bytes,
                                              .captured = length,
                                              .length = length + i % 2 * (length % 8)};
        struct decoded_frame decoded;
        struct decapsulated inner;
        if (decapsulate(&record, &(struct decapsulation_history){0}, &inner) != LAYER_REMOVED)
            continue;
        decode_frame(&inner.captured, false, &(struct capture_point){0}, &decoded);
        tunnel_hides_frame(&decoded.frame);
        REQUIRE(decoded.frame.payload + decoded.frame.payload_length <= bytes + length);
    }
}

static void decode(const uint8_t *bytes, size_t length)
{
    struct roce_view view;
    struct cyclic_frame copy;
    struct ethernet_frame frame;
    if (roce_parse_ours(bytes, length, &view)) {
        roce_send_time(&view, bytes + length);
        roce_icrc_is_right(&view, bytes + length);
    }
    struct numbered_frame numbered;
    if (numbered_parse(bytes, length, &numbered) && numbered.is_roce)
        roce_icrc_is_right(&numbered.roce, bytes + length);
    if (cyclic_reflect(&copy, bytes, length, (struct ethernet_header){.tagged = true}))
        REQUIRE(copy.template.length <= sizeof(copy.bytes));
    if (!ethernet_parse(bytes, length, &frame))
        return;
    REQUIRE(frame.payload + frame.payload_length == bytes + length);
    frame_is_filler(&frame);
    frame_is_housekeeping(&frame);
    decode_roce(&frame);
    decode_pause(&frame);
    decode_neighbour(&frame);
    decode_cyclic(&frame);
}

static size_t take_sent(struct port *port, enum port_queue queue, const struct port_burst *burst)
{
    (void)port;
    (void)queue;
    REQUIRE(burst->runs[0].length <= CYCLIC_LONGEST_FRAME_BYTES);
    return burst->count;
}

static size_t give_frames(struct port *port, struct port_frame *frames)
{
    struct fed_port *fed = (struct fed_port *)port;
    if (fed->has_given)
        return 0;
    fed->has_given = true;
    memcpy(frames, fed->frames, fed->count * sizeof(*frames));
    return fed->count;
}

static picos one_second(struct clock *clock)
{
    (void)clock;
    return SECOND;
}

static picos no_wait(struct clock *clock, picos deadline)
{
    (void)clock;
    (void)deadline;
    return 0;
}

static struct clock stopped_clock = {one_second, no_wait};

static const struct setup *setup_for(enum device_kind kind)
{
    static struct profile *profile;
    struct error error;
    if (!profile) {
        profile = profile_create();
        REQUIRE(profile_read(profile, NULL, &error) == 0);
        REQUIRE(profile_resolve(profile, NULL, &error) == 0);
        REQUIRE(profile->setup.port_count == PORTS);
    }
    profile->setup.device_kind = kind;
    return &profile->setup;
}

/* The input arrives at port b, in the first pass. */
static struct engine *engine_fed_by(struct fed_port *fed, enum device_kind kind)
{
    static const volatile sig_atomic_t never;
    static struct fed_port silent;
    struct error error;
    silent = (struct fed_port){.port = fed->port};
    fed->has_given = false;
    const struct engine_config config = setup_engine_config(
        setup_for(kind), (struct port *[PORTS]){&silent.port, &fed->port}, &stopped_clock, &never);
    struct engine *engine = engine_create(&config);
    REQUIRE(links_find_gateways(engine, &error));
    return engine;
}

static void feed_test_flow(struct fed_port *fed, enum device_kind kind)
{
    struct engine *engine = engine_fed_by(fed, kind);
    struct flow *flow = flow_open(engine, 0, 1, 3, MIN_FRAME_BYTES);
    for (int i = 0; i < PORT_BURST / 2; i++)
        flow_send_on_control(flow, false);
    engine_step(engine, 0);
    REQUIRE(flow_sink(flow)->unbroken <= flow_received(flow) &&
            flow_received(flow) <= flow_sent(flow));
    REQUIRE(engine_traffic(engine, 1)->rx_frames <= (int64_t)fed->count);
    engine_destroy(engine);
}

static void feed_scheduled_flows(struct fed_port *fed)
{
    static const struct flow_spec specs[QUEUE_PAIRS] = {
        {.from = 0, .to = 1},
        {.from = NO_PORT, .to = 1, .reflected = true},
        {.from = 0, .to = 1, .priority = 3},
        {.from = 0, .to = 1, .reflected = true}};
    static struct pattern pattern;
    static struct flow_counters counters;
    struct engine *engine = engine_fed_by(fed, DEVICE_SWITCH);
    struct flow *flows[QUEUE_PAIRS];
    pattern_build(&pattern, &(struct stream_spec){.mix = {{MIN_FRAME_BYTES}, {1}, 1}});
    schedule_reserve(engine, QUEUE_PAIRS, QUEUE_PAIRS);
    schedule_port(engine, 1, &(struct port_schedule){.checks_icrc = true});
    for (size_t i = 0; i < QUEUE_PAIRS; i++) {
        struct flow_spec spec = specs[i];
        spec.pattern = &pattern;
        spec.queue_pairs = 1;
        spec.policy = FLOW_CATCHES_UP;
        spec.rate.kind = RATE_MAX;
        spec.shares = 1;
        flows[i] = schedule_add(engine, &spec);
    }
    engine_step(engine, 0);
    int64_t received = 0;
    for (size_t i = 0; i < QUEUE_PAIRS; i++) {
        flow_read(flows[i], &counters);
        received += counters.received;
    }
    const struct port_counters port = schedule_read_port(engine, 1);
    REQUIRE(received <= port.rx_frames);
    REQUIRE(port.rx_frames + port.pause_frames + port.foreign.foreign_frames +
                port.foreign.housekeeping_frames <=
            (int64_t)fed->count);
    engine_destroy(engine);
}

void fuzz_frames(const uint8_t *bytes, size_t length)
{
    static const struct port_operations operations = {.send = take_sent, .receive = give_frames};
    struct fed_port fed = {
        .port = {.operations = &operations,
                 .abilities = {.mac = {{2, 0, 0, 0, 0, 1}}, .max_ip_bytes = 1500}}};
    for (size_t at = 0; at + 2 <= length && fed.count < PORT_BURST;) {
        const size_t frame_length =
            (size_t)min_i64(get_be16(bytes + at), (int64_t)(length - at - 2));
        const uint8_t *frame = fuzz_copy(bytes + at + 2, frame_length);
        decode(frame, frame_length);
        decode_as_captured(frame, frame_length);
        fed.frames[fed.count++] = (struct port_frame){.bytes = frame, .length = frame_length};
        at += 2 + frame_length;
    }
    feed_test_flow(&fed, DEVICE_SWITCH);
    feed_test_flow(&fed, DEVICE_NIC);
    feed_scheduled_flows(&fed);
    for (size_t i = 0; i < fed.count; i++)
        free((void *)fed.frames[i].bytes);
}
