/* An OTG flow's headers as a stream's fields. They are one pause header, or else Ethernet and an
 * optional tag, IP, and UDP or TCP, as far as they go; VXLAN may have a second such set inside. */
#include <linux/if_ether.h>

#include "app/otg/config.h"
#include "app/otg/header_field.h"
#include "traffic/frame/raw.h"
#include "traffic/frame/tcp.h"

#define MARKS_OUR_FRAMES "the tester marks its frames there"
#define FOLLOWS_FROM_SIZE "it follows from the frame's size"

enum header {
    ETHERNET,
    VLAN,
    IPV4,
    IPV6,
    UDP,
    TCP,
    VXLAN,
    PFC_PAUSE,
    ETHERNET_PAUSE,
    NO_HEADER
};

enum {
    MOST_HEADERS = 16,
    ETHERTYPE_UNSET = 0xffff,
    USUAL_HOP_LIMIT = 64
};

struct packet {
    const struct otg_config *config;
    struct otg_flow *flow;
    struct stream_setup *stream;
    struct node list;
    enum header kinds[MOST_HEADERS + 2];
    size_t next;
    struct field *fields; /* of the headers being read: VXLAN's outer ones, or the others */
    bool is_inner;
};

static enum header header_at(const struct packet *packet, size_t index, struct node *header)
{
    return (enum header)node_choose(node_item(packet->list, index),
                                    "ethernet vlan ipv4 ipv6 udp tcp vxlan pfcpause ethernetpause",
                                    "ethernet", header);
}

static bool take(struct packet *packet, enum header kind, struct node *header)
{
    if (packet->kinds[packet->next] != kind)
        return false;
    header_at(packet, packet->next++, header);
    return true;
}

static void require_good_checksum(struct node checksum)
{
    struct node generated;
    node_choose(checksum, "generated", "generated", &generated);
    node_word(generated, "good", "good");
}

static void read_pause(const struct packet *packet, struct node header, enum pause_kind kind)
{
    struct pause *pause = &packet->flow->pause;
    const bool is_pfc = kind == PAUSE_PER_PRIORITY;
    node_expect(header,
                is_pfc ? "dst src ether_type control_op_code class_enable_vector pause_class_0 "
                         "pause_class_1 pause_class_2 pause_class_3 pause_class_4 pause_class_5 "
                         "pause_class_6 pause_class_7"
                       : "dst src ether_type control_op_code time");
    field_require(node_member(header, "ether_type"), ETHERTYPE_MAC_CONTROL);
    field_require(node_member(header, "control_op_code"), is_pfc ? PFC_OPCODE : PAUSE_OPCODE);
    packet->fields[FIELD_DESTINATION_MAC] = field_read(node_member(header, "dst"), FORM_MAC);
    packet->fields[FIELD_SOURCE_MAC] = field_read_or_zero(node_member(header, "src"), FORM_MAC);
    if (fields_combinations(&packet->stream->fields, 1, 1) > 1)
        node_refuse(header, "several addresses are not supported here. Use a flow for each");
    pause->kind = kind;
    pause->enabled =
        (uint8_t)field_read_one(node_member(header, "class_enable_vector"), FORM_BITS(8), 0);
    for (int priority = 0; priority < (is_pfc ? PRIORITIES : 1); priority++) {
        char key[16] = "";
        text_append(key, sizeof(key), "pause_class_%d", priority);
        pause->quanta[priority] =
            (uint16_t)field_read_one(node_member(header, is_pfc ? key : "time"), FORM_BITS(16), 0);
    }
    packet->stream->kind = is_pfc ? KIND_PFC : KIND_PAUSE;
    packet->stream->pause = pause;
}

/* 0 if the next header is none of IP. */
static uint16_t next_ethertype(const struct packet *packet)
{
    const enum header next = packet->kinds[packet->next];
    return next == IPV4 ? ETHERTYPE_IPV4 : next == IPV6 ? ETHERTYPE_IPV6 : 0;
}

/* The device that the flow names, or else the first of its port with this IP version; or NULL. */
static const struct ip_interface *sending_device(const struct packet *packet, uint16_t ethertype)
{
    const struct otg_config *config = packet->config;
    const enum ip_family family = ethertype == ETHERTYPE_IPV6 ? FAMILY_IPV6 : FAMILY_IPV4;
    for (size_t i = 0; !packet->flow->sender && ethertype != 0 && i < config->address_count; i++)
        if (config->interfaces[i].port == packet->stream->from &&
            config->interfaces[i].family == family)
            return &config->interfaces[i];
    return packet->flow->sender;
}

static void read_macs(const struct packet *packet, struct node ethernet)
{
    struct otg_flow *flow = packet->flow;
    struct field *source = &packet->fields[FIELD_SOURCE_MAC];
    struct field *destination = &packet->fields[FIELD_DESTINATION_MAC];
    static const struct mac none;
    *source = field_read(node_member(ethernet, "src"), FORM_MAC);
    *destination = field_read(node_member(ethernet, "dst"), FORM_MAC);
    if (!source->list)
        *source =
            field_of(flow->sender && !packet->is_inner ? &flow->sender->mac : &none, FORM_MAC);
    if (destination->list || packet->is_inner)
        return;
    flow->via = sending_device(packet, next_ethertype(packet));
    if (flow->via)
        *destination = field_of(&none, FORM_MAC);
    flow->next_hop = destination->list;
}

/* Clients differ on whether `tpid` is the tag's own type or the one after it. */
static void read_vlan(const struct packet *packet, struct node vlan)
{
    const struct node tpid = node_member(vlan, "tpid");
    const uint32_t type = field_read_one(tpid, FORM_BITS(16), ETHERTYPE_VLAN);
    node_expect(vlan, "priority cfi id tpid");
    field_require(node_member(vlan, "cfi"), 0);
    if (type != ETHERTYPE_UNSET && type != next_ethertype(packet))
        field_require(tpid, ETHERTYPE_VLAN);
    packet->stream->vlan = 0;
    packet->stream->fields.of[FIELD_VLAN_TAG] =
        field_join(vlan, field_read_or_zero(node_member(vlan, "priority"), FORM_BITS(3)),
                   field_read_or_zero(node_member(vlan, "id"), FORM_BITS(12)), TAG_PRIORITY_SHIFT);
}

static void read_last_ethertype(const struct packet *packet, struct node pattern)
{
    const uint16_t type = (uint16_t)field_read_one(pattern, FORM_BITS(16), ETHERTYPE_UNSET);
    if (type < ETH_P_802_3_MIN || type == ETHERTYPE_VLAN || type == ETHERTYPE_SERVICE_VLAN ||
        type == ETHERTYPE_MAC_CONTROL)
        node_refuse(pattern,
                    "this type is not supported without its header. Add that, or use another");
    packet->stream->ethertype = type;
}

/* Returns its pfc_queue. */
static uint32_t read_ethernet(struct packet *packet, struct node ethernet)
{
    const struct node type = node_member(ethernet, "ether_type");
    struct node vlan;
    const bool tagged = !packet->is_inner && take(packet, VLAN, &vlan);
    node_expect(ethernet, "dst src ether_type pfc_queue");
    read_macs(packet, ethernet);
    if (tagged)
        read_vlan(packet, vlan);
    if (tagged || next_ethertype(packet) != 0)
        field_require(type, tagged ? ETHERTYPE_VLAN : next_ethertype(packet));
    if (next_ethertype(packet) == 0 && tagged)
        packet->stream->ethertype = ETHERTYPE_UNSET;
    else if (next_ethertype(packet) == 0)
        read_last_ethertype(packet, type);
    return field_read_one(node_member(ethernet, "pfc_queue"), FORM_BITS(3), 0);
}

/* `device` may be NULL. */
static struct field read_ip_address(struct node pattern, enum ip_family family,
                                    const struct ip_interface *device)
{
    const struct field field = field_read(pattern, form_of_ip(family));
    if (field_has(&field, (struct field_value){{0}}.bytes))
        node_refuse(pattern, "the address of all zeros is not supported. Give another");
    if (device && device->family != family)
        node_refuse(pattern, "the flow's devices have the other IP version");
    if (!field.list && !device)
        node_warn(pattern, "with no address given, the frames have the port's own");
    return field.list || !device ? field : field_of(&device->address, form_of_ip(family));
}

static uint32_t next_protocol(const struct packet *packet, uint32_t otherwise)
{
    const enum header next = packet->kinds[packet->next];
    return next == UDP ? IPPROTO_UDP : next == TCP ? IPPROTO_TCP : otherwise;
}

static struct field read_ipv4_priority(struct node priority)
{
    struct node member;
    if (node_choose(priority, "dscp raw", "dscp", &member) == 1)
        return field_read(member, FORM_BITS(8));
    node_expect(member, "phb ecn");
    return field_join(member, field_read_or_zero(node_member(member, "phb"), FORM_BITS(6)),
                      field_read_or_zero(node_member(member, "ecn"), FORM_BITS(ECN_BITS)),
                      ECN_BITS);
}

static void read_ipv4(const struct packet *packet, struct node ip)
{
    node_expect(
        ip, "src dst priority version header_length total_length identification reserved "
            "dont_fragment more_fragments fragment_offset time_to_live protocol header_checksum");
    field_require(node_member(ip, "version"), 4);
    field_require(node_member(ip, "header_length"), IPV4_BYTES / 4);
    field_require_auto(node_member(ip, "total_length"), FOLLOWS_FROM_SIZE);
    field_require_auto(node_member(ip, "identification"), MARKS_OUR_FRAMES);
    field_require(node_member(ip, "reserved"), 0);
    field_require(node_member(ip, "dont_fragment"), 1);
    field_require(node_member(ip, "more_fragments"), 0);
    field_require(node_member(ip, "fragment_offset"), 0);
    field_require(node_member(ip, "time_to_live"), USUAL_HOP_LIMIT);
    field_require(node_member(ip, "protocol"), next_protocol(packet, RAW_IPV4_PROTOCOL));
    require_good_checksum(node_member(ip, "header_checksum"));
    packet->fields[FIELD_TRAFFIC_CLASS] = read_ipv4_priority(node_member(ip, "priority"));
}

static void read_ipv6(const struct packet *packet, struct node ip)
{
    node_expect(ip,
                "src dst traffic_class version flow_label payload_length next_header hop_limit");
    field_require(node_member(ip, "version"), 6);
    field_require_auto(node_member(ip, "flow_label"), MARKS_OUR_FRAMES);
    field_require_auto(node_member(ip, "payload_length"), FOLLOWS_FROM_SIZE);
    field_require(node_member(ip, "next_header"), next_protocol(packet, IPPROTO_NONE));
    field_require(node_member(ip, "hop_limit"), USUAL_HOP_LIMIT);
    packet->fields[FIELD_TRAFFIC_CLASS] =
        field_read(node_member(ip, "traffic_class"), FORM_BITS(8));
}

/* False if the next header is none of IP. */
static bool take_ip(struct packet *packet, int64_t *ipv6)
{
    struct node ip;
    *ipv6 = take(packet, IPV6, &ip);
    if (!*ipv6 && !take(packet, IPV4, &ip))
        return false;
    const enum ip_family family = *ipv6 ? FAMILY_IPV6 : FAMILY_IPV4;
    (*ipv6 ? read_ipv6 : read_ipv4)(packet, ip);
    packet->fields[FIELD_SOURCE_IP] = read_ip_address(
        node_member(ip, "src"), family, packet->is_inner ? NULL : packet->flow->sender);
    packet->fields[FIELD_DESTINATION_IP] = read_ip_address(
        node_member(ip, "dst"), family, packet->is_inner ? NULL : packet->flow->receiver);
    return true;
}

static void read_udp(struct node udp)
{
    node_expect(udp, "src_port dst_port length checksum");
    field_require_auto(node_member(udp, "length"), FOLLOWS_FROM_SIZE);
    require_good_checksum(node_member(udp, "checksum"));
}

static void read_tcp(const struct packet *packet, struct node tcp)
{
    static const char *const flags[] = {"ctl_fin", "ctl_syn", "ctl_rst",  "ctl_psh",
                                        "ctl_ack", "ctl_urg", "ecn_echo", "ecn_cwr"};
    node_expect(
        tcp, "src_port dst_port ctl_fin ctl_syn ctl_rst ctl_psh ctl_ack ctl_urg ecn_echo ecn_cwr "
             "ecn_ns seq_num data_offset window checksum");
    field_require(node_member(tcp, "ecn_ns"), 0);
    field_require_auto(node_member(tcp, "seq_num"), MARKS_OUR_FRAMES);
    field_require(node_member(tcp, "data_offset"), TCP_BYTES / 4);
    field_require(node_member(tcp, "window"), UINT16_MAX);
    require_good_checksum(node_member(tcp, "checksum"));
    packet->stream->kind = KIND_TCP;
    packet->stream->tcp_flags = TCP_FLAGS_GIVEN;
    for (size_t bit = 0; bit < COUNT_OF(flags); bit++)
        packet->stream->tcp_flags |= field_read_one(node_member(tcp, flags[bit]), FORM_BITS(1), 0)
                                     << bit;
}

/* What follows the last Ethernet header. */
static void take_payload_headers(struct packet *packet)
{
    struct node header;
    const bool has_ip = take_ip(packet, &packet->stream->ipv6);
    if (has_ip && take(packet, UDP, &header)) {
        read_udp(header);
    } else if (has_ip && take(packet, TCP, &header)) {
        read_tcp(packet, header);
    } else {
        packet->stream->is_raw = true;
        return;
    }
    packet->fields[FIELD_SOURCE_PORT] =
        field_read_or_zero(node_member(header, "src_port"), FORM_BITS(16));
    packet->fields[FIELD_DESTINATION_PORT] =
        field_read_or_zero(node_member(header, "dst_port"), FORM_BITS(16));
}

/* From the outer IP header to the inner Ethernet one. False if a header is out of place. */
static bool take_tunnel(struct packet *packet)
{
    struct stream_setup *stream = packet->stream;
    struct node udp;
    struct node vxlan;
    struct node ethernet;
    if (!take_ip(packet, &stream->vxlan_ipv6) || !take(packet, UDP, &udp) ||
        !take(packet, VXLAN, &vxlan) || !take(packet, ETHERNET, &ethernet))
        return false;
    const struct node port = node_member(udp, "dst_port");
    read_udp(udp);
    packet->fields[FIELD_SOURCE_PORT] =
        field_read_or_zero(node_member(udp, "src_port"), FORM_BITS(16));
    stream->vxlan_linux_port = field_read_one(port, FORM_BITS(16), 0) == UDP_PORT_LINUX_VXLAN;
    if (!stream->vxlan_linux_port)
        field_require(port, UDP_PORT_VXLAN);
    node_expect(vxlan, "vni flags reserved0 reserved1");
    field_require(node_member(vxlan, "flags"), VXLAN_HAS_NETWORK);
    field_require(node_member(vxlan, "reserved0"), 0);
    field_require(node_member(vxlan, "reserved1"), 0);
    stream->fields.of[FIELD_VNI] = field_read_or_zero(node_member(vxlan, "vni"), FORM_BITS(24));
    stream->has_inner_fcs = true;
    packet->fields = stream->fields.of;
    packet->is_inner = true;
    read_ethernet(packet, ethernet);
    return true;
}

uint32_t otg_packet_read(const struct otg_config *config, struct node list, struct otg_flow *flow,
                         struct stream_setup *stream)
{
    struct packet packet = {config, flow, stream, list, .fields = stream->fields.of};
    /* A flow with no headers has an Ethernet header with nothing given. */
    const size_t count = (size_t)max_i64(1, (int64_t)node_count(list, MOST_HEADERS));
    struct node header;
    uint32_t queue = 0;
    bool is_whole = true;
    bool has_tunnel = false;
    for (size_t i = 0; i < COUNT_OF(packet.kinds); i++) {
        packet.kinds[i] = i < count ? header_at(&packet, i, &header) : NO_HEADER;
        has_tunnel |= packet.kinds[i] == VXLAN;
    }
    if (take(&packet, PFC_PAUSE, &header)) {
        read_pause(&packet, header, PAUSE_PER_PRIORITY);
    } else if (take(&packet, ETHERNET_PAUSE, &header)) {
        read_pause(&packet, header, PAUSE_WHOLE_LINK);
    } else if (take(&packet, ETHERNET, &header)) {
        packet.fields += has_tunnel ? FIELD_OUTER : 0;
        queue = read_ethernet(&packet, header);
        is_whole = !has_tunnel || take_tunnel(&packet);
        if (is_whole)
            take_payload_headers(&packet);
    }
    if (packet.next < count || !is_whole)
        node_refuse(
            node_item(list, packet.next),
            "this order of headers is not supported. Use pfcpause or ethernetpause alone; or "
            "ethernet, then any of vlan, ipv4 or ipv6, and udp or tcp; or that with vxlan "
            "and an untagged ethernet after udp");
    return queue;
}
