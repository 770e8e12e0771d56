#include "traffic/frame/roce.h"

#include <netinet/in.h>

#include "traffic/units.h"

enum {
    IPV4_BYTES = 20,
    UDP_BYTES = 8,
    BTH_BYTES = 12,
    HEADERS_BYTES = IPV4_BYTES + UDP_BYTES + BTH_BYTES,
    IPV4_NO_OPTIONS = 0x45,
    IPV4_DONT_FRAGMENT = 0x4000,
    TIME_TO_LIVE = 64,
    UDP_PORT_SOURCE = 49152,
    UDP_PORT_ROCE = 4791,
    UDP_PORT_PLAIN = 9,         /* discard */
    OPCODE_UC_SEND_ONLY = 0x24, /* unreliable: no receiver owes us an ACK */
    DEFAULT_PARTITION = 0xffff,
    BTH_QUEUE_PAIR_OFFSET = 4,
    BTH_SEQUENCE_OFFSET = 8,
};

static uint16_t ipv4_checksum(const uint8_t *header)
{
    uint32_t sum = 0;
    for (size_t at = 0; at < IPV4_BYTES; at += 2)
        sum += get_be16(header + at);
    while (sum > 0xffff)
        sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)~sum;
}

/* The ECN bits stay zero, so that no switch marks the frames or counts on a sender slowing. */
static void write_headers(uint8_t *ip, const struct roce_spec *spec, size_t ip_length,
                          uint16_t udp_port)
{
    ip[0] = IPV4_NO_OPTIONS;
    ip[1] = (uint8_t)(spec->dscp << 2);
    put_be16(ip + 2, (uint16_t)ip_length);
    put_be16(ip + 6, IPV4_DONT_FRAGMENT);
    ip[8] = TIME_TO_LIVE;
    ip[9] = IPPROTO_UDP;
    put_be32(ip + 12, spec->source_ip);
    put_be32(ip + 16, spec->destination_ip);
    put_be16(ip + 10, ipv4_checksum(ip));

    uint8_t *udp = ip + IPV4_BYTES;
    put_be16(udp, UDP_PORT_SOURCE);
    put_be16(udp + 2, udp_port);
    put_be16(udp + 4, (uint16_t)(ip_length - IPV4_BYTES));

    uint8_t *bth = udp + UDP_BYTES;
    bth[0] = OPCODE_UC_SEND_ONLY;
    put_be16(bth + 2, DEFAULT_PARTITION);
    put_be32(bth + BTH_QUEUE_PAIR_OFFSET, spec->queue_pair);
}

static void add_icrc(struct roce_frame *frame, size_t ip_offset, size_t payload_length)
{
    uint8_t packet[MAX_FRAME_BYTES] = {0};
    memcpy(packet, frame->head + ip_offset, HEADERS_BYTES);
    icrc_patch_init(&frame->icrc_patch, payload_length);
    frame->template.icrc = icrc_compute(packet, HEADERS_BYTES + payload_length);
    frame->template.icrc_offset = (uint16_t)(ip_offset + HEADERS_BYTES + payload_length);
    frame->template.icrc_patch = &frame->icrc_patch;
}

void roce_build(struct roce_frame *frame, const struct roce_spec *spec)
{
    struct ethernet_header ethernet = spec->ethernet;
    ethernet.ethertype = ETHERTYPE_IPV4;
    memset(frame->head, 0, sizeof(frame->head));
    const size_t ip_offset = ethernet_write(frame->head, &ethernet);
    const size_t length = spec->frame_bytes - FCS_BYTES;
    const size_t room = length - ip_offset - HEADERS_BYTES;
    frame->template = (struct frame_template){
        .id = template_new_id(),
        .head = frame->head,
        .head_length = (uint16_t)(ip_offset + HEADERS_BYTES),
        .length = (uint16_t)length,
        .sequence_offset = (uint16_t)(ip_offset + IPV4_BYTES + UDP_BYTES + BTH_SEQUENCE_OFFSET),
    };
    if (room < ICRC_BYTES) {
        write_headers(frame->head + ip_offset, spec, HEADERS_BYTES + room, UDP_PORT_PLAIN);
        return;
    }
    /* What four-byte alignment leaves over is Ethernet padding, after the ICRC. */
    const size_t payload_length = (room - ICRC_BYTES) & ~(size_t)3;
    write_headers(frame->head + ip_offset, spec, HEADERS_BYTES + payload_length + ICRC_BYTES,
                  UDP_PORT_ROCE);
    add_icrc(frame, ip_offset, payload_length);
}

bool roce_parse_number(const struct ethernet_frame *frame, struct roce_number *number)
{
    const uint8_t *ip = frame->payload;
    if (frame->header.ethertype != ETHERTYPE_IPV4 || frame->payload_length < HEADERS_BYTES ||
        ip[0] != IPV4_NO_OPTIONS || ip[9] != IPPROTO_UDP)
        return false;
    const uint8_t *udp = ip + IPV4_BYTES;
    const uint16_t port = get_be16(udp + 2);
    if (port != UDP_PORT_ROCE && port != UDP_PORT_PLAIN)
        return false;
    const uint8_t *bth = udp + UDP_BYTES;
    *number = (struct roce_number){
        .source_ip = get_be32(ip + 12),
        .queue_pair = get_be32(bth + BTH_QUEUE_PAIR_OFFSET) & SEQUENCE_MASK,
        .sequence = get_be32(bth + BTH_SEQUENCE_OFFSET) & SEQUENCE_MASK,
    };
    return true;
}
