#include "traffic/frame/roce_parse.h"

#include "traffic/frame/ip_parse.h"

enum {
    IPV4_FRAGMENT_MASK = 0x3fff,
    EXTENDED_CONNECTION = 0xa0,
    XRC_HEADER_BYTES = 4,
    NEXT_HEADER_BTH = 0x1b,
};

/* These two return the header's length, or 0 if no whole packet of ours can follow. */
static size_t parse_ipv4(const uint8_t *ip, struct roce_packet *packet)
{
    const size_t length = (size_t)(ip[0] & 0x0f) * 4;
    if (ip[0] >> 4 != 4 || length < IPV4_BYTES || ip[9] != IPPROTO_UDP ||
        (get_be16(ip + 6) & IPV4_FRAGMENT_MASK) != 0)
        return 0;
    packet->addresses = ip + 12;
    packet->address_bytes = IPV4_ADDRESS_BYTES;
    packet->length = get_be16(ip + 2);
    packet->dscp = ip[1] >> 2;
    packet->ecn = (enum ecn)(ip[1] & 3);
    return length;
}

static size_t parse_ipv6(const uint8_t *ip, struct roce_packet *packet)
{
    if (ip[0] >> 4 != 6 || ip[6] != (packet->is_v1 ? NEXT_HEADER_BTH : IPPROTO_UDP))
        return 0;
    packet->addresses = ip + 8;
    packet->address_bytes = IPV6_ADDRESS_BYTES;
    packet->length = IPV6_BYTES + (size_t)get_be16(ip + 4);
    packet->dscp = get_be16(ip) >> 6 & 0x3f;
    packet->ecn = (enum ecn)(ip[1] >> 4 & 3);
    return IPV6_BYTES;
}

bool roce_parse(const struct ethernet_frame *frame, struct roce_packet *packet)
{
    const uint8_t *ip = frame->payload;
    size_t header = 0;
    if (frame->payload_length < IPV4_BYTES)
        return false;
    packet->is_v1 = frame->header.ethertype == ETHERTYPE_ROCE_V1;
    if (frame->header.ethertype == ETHERTYPE_IPV4)
        header = parse_ipv4(ip, packet);
    else if (frame->header.ethertype == ETHERTYPE_IPV6 || packet->is_v1)
        header = parse_ipv6(ip, packet);
    if (header == 0)
        return false;
    packet->present =
        packet->length < frame->payload_length ? packet->length : frame->payload_length;
    const size_t bth = header + (packet->is_v1 ? 0 : UDP_BYTES);
    if (packet->present < bth + BTH_BYTES ||
        (!packet->is_v1 && get_be16(ip + header + 2) != UDP_PORT_ROCE))
        return false;
    packet->source_port = packet->is_v1 ? 0 : get_be16(ip + header);
    packet->ip = ip;
    packet->bth = ip + bth;
    packet->opcode = packet->bth[0];
    packet->queue_pair = get_be32(packet->bth + BTH_QUEUE_PAIR_OFFSET) & SEQUENCE_MASK;
    packet->sequence = get_be32(packet->bth + BTH_SEQUENCE_OFFSET) & SEQUENCE_MASK;
    return true;
}

enum roce_icrc roce_check_icrc(const struct roce_packet *packet)
{
    if (packet->present < packet->length)
        return ROCE_ICRC_CUT_OFF;
    if (roce_bytes_after_bth(packet) < ICRC_BYTES)
        return ROCE_ICRC_WRONG;
    const size_t covered = packet->length - ICRC_BYTES;
    const uint32_t icrc = get_le32(packet->ip + covered);
    if ((packet->is_v1 ? icrc_compute_v1(packet->ip, covered)
                       : icrc_compute(packet->ip, covered)) == icrc)
        return ROCE_ICRC_RIGHT;
    return packet->is_v1 && icrc == 0 ? ROCE_ICRC_BLANK : ROCE_ICRC_WRONG;
}

bool roce_is_mid_message(const struct roce_packet *packet)
{
    const uint32_t operations = 1 << ROCE_SEND_FIRST | 1 << ROCE_SEND_MIDDLE |
                                1 << ROCE_WRITE_FIRST | 1 << ROCE_WRITE_MIDDLE |
                                1 << ROCE_READ_RESPONSE_FIRST | 1 << ROCE_READ_RESPONSE_MIDDLE;
    return packet->opcode != ROCE_CNP &&
           (operations >> (packet->opcode & ~ROCE_TRANSPORT_MASK) & 1);
}

enum roce_answer roce_answer(const struct roce_packet *packet)
{
    static const enum roce_answer kinds[] = {ROCE_ANSWER_ACK, ROCE_ANSWER_NOT_READY, ROCE_NO_ANSWER,
                                             ROCE_ANSWER_NAK};
    if (packet->opcode != ROCE_ACK && packet->opcode != (EXTENDED_CONNECTION | ROCE_ACK))
        return ROCE_NO_ANSWER;
    if (roce_bytes_after_bth(packet) == 0)
        return ROCE_ANSWER_CUT_OFF;
    return kinds[packet->bth[BTH_BYTES] >> 5 & 3];
}

struct roce_read roce_read_of(const struct roce_packet *packet)
{
    const bool extended = (packet->opcode & ROCE_TRANSPORT_MASK) == EXTENDED_CONNECTION;
    const size_t end = (extended ? XRC_HEADER_BYTES : 0) + RETH_BYTES;
    if (roce_bytes_after_bth(packet) < end)
        return (struct roce_read){0, -1};
    const uint8_t *reth = packet->bth + BTH_BYTES + end - RETH_BYTES;
    return (struct roce_read){get_be64(reth), get_be32(reth + 12)};
}
