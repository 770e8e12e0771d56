#include "traffic/frame/numbered.h"

#include "traffic/frame/ip_parse.h"
#include "traffic/frame/raw.h"
#include "traffic/frame/tcp.h"
#include "traffic/frame/vxlan.h"

/* The IPv4 identification, or the low bits of the flow label. */
static uint16_t mark_of(const uint8_t *ip)
{
    return get_be16(ip + (ip[0] == IPV4_NO_OPTIONS ? 4 : 2));
}

static bool is_ours(const uint8_t *ip, const struct ip_packet *packet)
{
    const bool ipv6 = packet->address_bytes == IPV6_ADDRESS_BYTES;
    const uint32_t source = get_be32(packet->source);
    if (packet->payload - ip != (ipv6 ? IPV6_BYTES : IPV4_BYTES))
        return false;
    return mark_of(ip) == TESTER_MARK || mark_of(ip) == SIGNED_MARK ||
           (ipv6 ? source == TESTER_IPV6_PREFIX : (source & ~UINT32_C(0xff)) == TESTER_IPV4_PREFIX);
}

static bool read_signature(const uint8_t *at, struct numbered_frame *frame)
{
    const uint32_t word = get_be32(at);
    if ((word & ~(uint32_t)SEQUENCE_MASK) != STREAM_SIGNATURE)
        return false;
    frame->stream = word & SEQUENCE_MASK;
    return true;
}

static bool read_raw(const uint8_t *payload, size_t length, struct numbered_frame *frame)
{
    if (length < RAW_PAYLOAD_BYTES || get_be32(payload) != RAW_MARK ||
        !read_signature(payload + RAW_SIGNATURE_OFFSET, frame))
        return false;
    frame->has_sequence = true;
    frame->sequence = get_be32(payload + RAW_SEQUENCE_OFFSET) & SEQUENCE_MASK;
    frame->sent_ns = get_be32(payload + RAW_TIME_OFFSET);
    return true;
}

static bool read_tcp(const struct ip_packet *packet, struct numbered_frame *frame)
{
    const size_t time = TCP_BYTES + TCP_NUMBER_BYTES;
    if (packet->present < time || !read_signature(packet->payload + TCP_SEQUENCE_OFFSET, frame))
        return false;
    frame->has_sequence = true;
    frame->sequence = get_be32(packet->payload + TCP_BYTES) & SEQUENCE_MASK;
    if (packet->present >= time + SEND_TIME_BYTES)
        frame->sent_ns = get_be32(packet->payload + time);
    return true;
}

static bool read_udp(const uint8_t *ip, const struct ip_packet *packet,
                     struct numbered_frame *frame)
{
    const uint8_t *udp = packet->payload;
    if (packet->present < UDP_BYTES + BTH_BYTES)
        return false;
    const uint8_t *bth = udp + UDP_BYTES;
    frame->is_roce = bth[0] != ROCE_PLAIN_UDP;
    if (frame->is_roce ? get_be16(udp + 2) != UDP_PORT_ROCE
                       : get_be16(bth + 2) != DEFAULT_PARTITION)
        return false;
    frame->roce = (struct roce_view){.udp = {.ip = ip, .udp = udp}, .opcode = bth[0]};
    frame->stream = mark_of(ip) == SIGNED_MARK
                        ? NO_STREAM
                        : get_be32(bth + BTH_QUEUE_PAIR_OFFSET) & SEQUENCE_MASK;
    frame->has_sequence = bth[0] != ROCE_CNP;
    frame->sequence = get_be32(bth + BTH_SEQUENCE_OFFSET) & SEQUENCE_MASK;
    frame->sent_ns = roce_send_time(&frame->roce, udp + packet->present);
    const size_t payload = UDP_BYTES + BTH_BYTES + roce_extension_bytes(bth[0]);
    if (frame->is_roce && payload + SIGNED_PAYLOAD_BYTES + ICRC_BYTES <= packet->present)
        read_signature(udp + payload + SEND_TIME_BYTES, frame);
    return true;
}

static bool read_packet(const uint8_t *ip, const struct ip_packet *packet,
                        struct numbered_frame *frame)
{
    if (packet->protocol == IPPROTO_UDP)
        return read_udp(ip, packet, frame);
    return packet->protocol == IPPROTO_TCP ? read_tcp(packet, frame)
                                           : read_raw(packet->payload, packet->present, frame);
}

static bool take_vxlan(struct ip_packet *packet)
{
    uint16_t source = 0;
    uint16_t port = 0;
    return ip_take_udp(packet, &source, &port) &&
           (port == UDP_PORT_VXLAN || port == UDP_PORT_LINUX_VXLAN) &&
           packet->present >= VXLAN_BYTES && (packet->payload[0] & VXLAN_HAS_NETWORK);
}

bool numbered_parse(const uint8_t *bytes, size_t length, struct numbered_frame *frame)
{
    *frame = (struct numbered_frame){0};
    for (int depth = 0; depth < 2; depth++) {
        struct ethernet_frame ethernet;
        struct ip_packet packet;
        frame->is_roce = false;
        if (!ethernet_parse(bytes, length, &ethernet))
            return false;
        if (!ip_parse(&ethernet, &packet) || packet.more_fragments)
            return read_raw(ethernet.payload, ethernet.payload_length, frame);
        const uint8_t *ip = ethernet.payload;
        frame->congested |=
            (ip[1] >> (packet.address_bytes == IPV6_ADDRESS_BYTES ? 4 : 0) & 3) == ECN_CE;
        if (is_ours(ip, &packet) && read_packet(ip, &packet, frame))
            return true;
        if (!take_vxlan(&packet))
            return false;
        bytes = packet.payload + VXLAN_BYTES;
        length = packet.present - VXLAN_BYTES;
    }
    return false;
}
