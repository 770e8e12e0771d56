/* An OTG flow as a stream: its ends, its size, its rate and its duration. */
#include <math.h>

#include "app/otg/config.h"
#include "traffic/engine/links.h"

#define LONGEST_TIME (86400 * SECOND)
#define FASTEST_BPS (10000 * GIGABIT)
enum {
    STANDARD_GAP_BYTES = 12
};

static struct node only_item(struct node list)
{
    node_count(list, 1);
    return node_item(list, 0);
}

/* With only two ports, a flow that names no receiver can mean only the other. */
static void read_ports(const struct otg_config *config, struct node node, struct otg_flow *flow)
{
    struct node receiver = only_item(node_member(node, "rx_names"));
    node_expect(node, "tx_name rx_name rx_names");
    const struct node old_form = node_member(node, "rx_name");
    if (receiver.json && old_form.json && !json_equal(receiver.json, old_form.json))
        node_refuse(old_form, "a second receiving port is not supported");
    receiver = receiver.json ? receiver : old_form;
    const size_t from = names_find(port_names(config), node_member(node, "tx_name"));
    const size_t to = receiver.json ? names_find(port_names(config), receiver) : 1 - from;
    if (node_failed(node))
        return;
    flow->from = &config->ports[from];
    flow->to = receiver.json || config->port_count == 2 ? &config->ports[to] : NULL;
    if (!flow->to)
        node_warn(node, "with no rx_names, the flow's frames are sent and not counted");
}

static void read_devices(const struct otg_config *config, struct node node, struct otg_flow *flow)
{
    node_expect(node, "mode tx_names rx_names bidirectional");
    node_word(node_member(node, "mode"), "mesh one_to_one", "mesh");
    if (node_flag(node_member(node, "bidirectional"), false))
        node_refuse(node_member(node, "bidirectional"),
                    "true is not supported. Use a flow for each way");
    const size_t from = names_find(address_names(config), only_item(node_member(node, "tx_names")));
    const size_t to = names_find(address_names(config), only_item(node_member(node, "rx_names")));
    if (node_failed(node))
        return;
    flow->sender = &config->interfaces[from];
    flow->receiver = &config->interfaces[to];
    flow->from = config->addresses[from].port;
    flow->to = config->addresses[to].port;
    if (flow->sender->family != flow->receiver->family)
        node_refuse(node, "one end is IPv4 and the other IPv6. Name two of one kind");
}

/* What a frame has beside its IP packet. */
static int64_t overhead_bytes(const struct stream_setup *stream)
{
    return stream->vlan == UNSET ? UNTAGGED_OVERHEAD_BYTES : TAGGED_OVERHEAD_BYTES;
}

static void read_size(const struct otg_config *config, struct node size,
                      struct stream_setup *stream)
{
    struct node fixed;
    const struct stream_spec spec = stream_setup_spec(stream);
    const bool is_data = stream_is_data(stream);
    const int64_t least = is_data ? stream_least_frame_bytes(&spec) : MIN_FRAME_BYTES;
    const int64_t most = config->setup->mtu + overhead_bytes(stream);
    node_choose(size, "fixed", "fixed", &fixed);
    const int64_t bytes = node_integer(
        fixed, MIN_FRAME_BYTES, is_data ? MAX_FRAME_BYTES : MIN_FRAME_BYTES, MIN_FRAME_BYTES);
    if (bytes < least)
        node_refuse(fixed,
                    "%ld B has no room for these headers and the frame's number. Use %ld or more",
                    (long)bytes, (long)least);
    if (bytes > most)
        node_refuse(fixed, "%ld B is over the link's largest, %ld. Raise link.mtu in the profile",
                    (long)bytes, (long)most);
    stream->mix = (struct size_mix){{bytes}, {1}, 1};
}

struct rate otg_rate_read(const struct otg_config *config, struct node rate,
                          const struct stream_setup *stream)
{
    enum {
        IN_FRAMES,
        IN_PERCENT
    };
    static const int64_t bits_per_unit[] = {[IN_PERCENT + 1] = 1, 1000, MEGABIT, GIGABIT};
    const int64_t speed = engine_speed(config->engine, stream->from);
    struct node value;
    const size_t unit = node_choose(rate, "pps percentage bps kbps mbps gbps", "pps", &value);
    if (unit == IN_FRAMES)
        return (struct rate){
            RATE_FRAMES,
            node_integer(value, 1,
                         divide_up(speed, 8 * (stream->mix.sizes[0] + PREAMBLE_AND_GAP_BYTES)),
                         1000)};
    const int64_t bits =
        unit == IN_PERCENT
            ? llround(node_real(value, 100, 100) / 100 * (double)speed)
            : bits_per_unit[unit] * node_integer(value, 1, FASTEST_BPS / bits_per_unit[unit],
                                                 GIGABIT / bits_per_unit[unit]);
    if (bits == 0 || bits > speed)
        node_refuse(value, "give a rate above 0, and no more than the link's %s",
                    speed_text(speed).text);
    return (struct rate){RATE_BITS, bits};
}

static picos read_delay(struct node delay, int64_t speed_bps)
{
    const double picos_per_unit[] = {8 * (double)SECOND / (double)speed_bps, NANOSECOND,
                                     MICROSECOND};
    struct node value;
    const double unit =
        picos_per_unit[node_choose(delay, "bytes nanoseconds microseconds", "bytes", &value)];
    return llround(unit * node_real(value, fmin(1e14, (double)LONGEST_TIME / unit), 0));
}

static void read_duration(const struct otg_config *config, struct node duration,
                          struct stream_setup *stream)
{
    enum {
        CONTINUOUS,
        FIXED_PACKETS,
        FIXED_SECONDS
    };
    static const char *const keys[] = {"gap delay", "packets gap delay", "seconds gap delay"};
    struct node node;
    const size_t choice =
        node_choose(duration, "continuous fixed_packets fixed_seconds", "continuous", &node);
    node_expect(node, keys[choice]);
    node_integer(node_member(node, "gap"), STANDARD_GAP_BYTES, STANDARD_GAP_BYTES,
                 STANDARD_GAP_BYTES);
    stream->start =
        read_delay(node_member(node, "delay"), engine_speed(config->engine, stream->from));
    if (choice == FIXED_PACKETS)
        stream->count = node_integer(node_member(node, "packets"), 1, MOST_STREAM_FRAMES, 1);
    if (choice != FIXED_SECONDS)
        return;
    const struct node seconds = node_member(node, "seconds");
    stream->length =
        llround((double)SECOND * node_real(seconds, (double)LONGEST_TIME / (double)SECOND, 1));
    if (stream->length == 0)
        node_refuse(seconds, "give a time above 0");
}

/* Every flow is counted, and its loss given, whether or not it asks. */
static void read_metrics(struct node node)
{
    const struct node latency = node_member(node, "latency");
    node_expect(node, "enable loss timestamps latency");
    node_expect(latency, "enable mode");
    node_flag(node_member(node, "enable"), false);
    node_flag(node_member(node, "loss"), false);
    if (node_flag(node_member(node, "timestamps"), false))
        node_refuse(node_member(node, "timestamps"), "true is not supported");
    if (node_flag(node_member(latency, "enable"), false))
        node_refuse(node_member(latency, "enable"),
                    "true is not supported. The latency test of `pfcbench run` measures it");
}

/* Returns the priority whose pauses stop the flow. Only a port with no MAC before it is sure to
 * show every pause, and no real link can wait for software to read one. */
static int64_t priority_of_queue(const struct otg_config *config, struct node node,
                                 const struct otg_port *port, uint32_t queue)
{
    int64_t priority = 0;
    int classes = 0;
    if (!port->obeys_pfc)
        return queue;
    if (engine_abilities(config->engine, port->index)->pause_view != PAUSES_AS_FRAMES)
        node_refuse(node,
                    "port \"%.80s\" can't obey PFC for it. Software would stop too late, so a good "
                    "switch would drop frames, and the NIC has no queue for each priority. Remove "
                    "layer1.flow_control from that port, or judge the device with `pfcbench run`",
                    port->name);
    for (int i = 0; i < PRIORITIES; i++) {
        classes += port->queue_of_class[i] == queue;
        priority = port->queue_of_class[i] == queue ? i : priority;
    }
    if (classes != 1)
        node_refuse(node,
                    "its pfc_queue, %u, is paused by %d classes of layer1.flow_control, which is "
                    "not supported. Give each class a queue of its own",
                    queue, classes);
    return priority;
}

static void check_receiver(const struct otg_config *config, struct node node,
                           const struct stream_setup *stream)
{
    uint8_t roce_port[sizeof(uint32_t)];
    put_be32(roce_port, UDP_PORT_ROCE);
    if (stream->kind == KIND_UDP && stream->to != NO_PORT &&
        engine_abilities(config->engine, stream->to)->keeps_roce &&
        field_has(&stream->fields.of[FIELD_DESTINATION_PORT], roce_port))
        node_refuse(node, "The NIC of port %s " LINKS_KEEPS_ROCE,
                    config->setup->ports[stream->to].name);
}

static bool share_prefix(const void *one, const void *other, int64_t bits)
{
    const uint8_t *a = one;
    const uint8_t *b = other;
    const size_t whole = (size_t)bits / 8;
    return memcmp(a, b, whole) == 0 &&
           (bits % 8 == 0 || (a[whole] ^ b[whole]) >> (8 - bits % 8) == 0);
}

/* A flow is sent as it is described. Its client is told where a host with the sending device's
 * `mtu` and `prefix` would do otherwise. */
static void warn_if_unlike_a_host(const struct otg_config *config, struct node node,
                                  const struct otg_flow *flow, const struct stream_setup *stream)
{
    const struct ip_interface *sender = flow->sender;
    if (!sender || node_failed(node))
        return;
    const struct otg_address *device = &config->addresses[sender - config->interfaces];
    const struct ip_address *peer = &flow->receiver->address;
    if (stream->mix.sizes[0] > device->mtu + overhead_bytes(stream))
        node_warn(node_member(node, "size"),
                  "the packets are over the mtu of \"%.80s\", %ld, and are sent whole",
                  device->ethernet_name, (long)device->mtu);
    if (flow->via && share_prefix(&sender->address, peer, device->prefix) &&
        memcmp(&sender->gateway, peer, sizeof(*peer)) != 0)
        node_warn(node,
                  "its receiver is in the sender's /%ld subnet, but the frames go to the gateway, "
                  "%s. To send them straight, make the receiver the gateway, or give ethernet.dst",
                  (long)device->prefix, ip_address_text(sender->family, &sender->gateway).text);
}

static void await_pauses(struct otg_config *config, struct node node, struct otg_flow *flow,
                         const struct stream_setup *stream)
{
    if (engine_abilities(config->engine, stream->from)->drops_our_pauses)
        node_refuse(node,
                    "the driver of port \"%.80s\" drops the pause frames that it is given. Use "
                    "another NIC or driver; `pfcbench ports` says which",
                    flow->from->name);
    if (config->setup->watchdog != UNSET && pause_longest_quanta(&flow->pause) > 0)
        node_warn(node,
                  "its pauses are sent as asked, and may set off the profile's device.watchdog");
    if (!flow->to)
        return;
    if (engine_abilities(config->engine, stream->to)->pause_view != PAUSES_AS_FRAMES)
        node_warn(
            node,
            "port \"%.80s\" may hide pause frames, so frames_rx is given only once one is seen",
            flow->to->name);
    struct awaited_pause *awaited = &config->awaited[config->awaited_count++];
    awaited->port = stream->to;
    stream_write_pause(stream, config->engine, awaited->bytes);
    flow->awaited = awaited;
}

void otg_flow_read(struct otg_config *config, struct node node, struct otg_flow *flow,
                   struct stream_setup *stream)
{
    struct node ends;
    *stream = (struct stream_setup){.kind = KIND_UDP,
                                    .copies = 1,
                                    .vlan = UNSET,
                                    .message_bytes = UNSET,
                                    .shares = 1,
                                    .burst = 1,
                                    .cycle = UNSET,
                                    .count = UNSET,
                                    .storm = UNSET};
    node_expect(node, "name tx_rx packet size rate duration metrics");
    flow->name = names_read_new(flow_names(config), node);
    text_append(stream->name, sizeof(stream->name), "%s", flow->name);
    if (node_choose(node_member(node, "tx_rx"), "port device", "port", &ends) == 0)
        read_ports(config, ends, flow);
    else
        read_devices(config, ends, flow);
    if (!flow->from)
        return;
    stream->from = flow->from->index;
    stream->to = flow->to ? flow->to->index : NO_PORT;
    const uint32_t queue = otg_packet_read(config, node_member(node, "packet"), flow, stream);
    stream->queue_pairs = fields_combinations(&stream->fields, 1, OTG_MOST_COMBINATIONS);
    read_size(config, node_member(node, "size"), stream);
    stream->rate = otg_rate_read(config, node_member(node, "rate"), stream);
    read_duration(config, node_member(node, "duration"), stream);
    read_metrics(node_member(node, "metrics"));
    check_receiver(config, node, stream);
    warn_if_unlike_a_host(config, node, flow, stream);
    if (stream_is_pauses(stream))
        await_pauses(config, node, flow, stream);
    else
        stream->priority = priority_of_queue(config, node, flow->from, queue);
}
