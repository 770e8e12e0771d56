#include "traffic/frame/housekeeping.h"

#include "traffic/frame/ip.h"

enum {
    ICMPV6_FIRST_LISTENER_TYPE = 130,
    ICMPV6_LAST_NEIGHBOUR_TYPE = 137,
    ICMPV6_LISTENER_REPORT_V2 = 143,
};

static bool is_cisco_link_protocol(const struct mac *destination)
{
    static const uint8_t prefix[] = {0x01, 0x00, 0x0c, 0xcc, 0xcc};
    return memcmp(destination, prefix, sizeof(prefix)) == 0;
}

static bool is_ipv6_housekeeping(const uint8_t *packet, size_t length)
{
    if (length < IPV6_BYTES + 2)
        return false;
    uint8_t protocol = packet[6];
    size_t at = IPV6_BYTES;
    if (protocol == IPPROTO_HOPOPTS) {
        protocol = packet[at];
        at += 8 * ((size_t)packet[at + 1] + 1);
    }
    if (protocol != IPPROTO_ICMPV6 || at >= length)
        return false;
    const uint8_t type = packet[at];
    return (type >= ICMPV6_FIRST_LISTENER_TYPE && type <= ICMPV6_LAST_NEIGHBOUR_TYPE) ||
           type == ICMPV6_LISTENER_REPORT_V2;
}

bool frame_is_housekeeping(const struct ethernet_frame *frame)
{
    const struct ethernet_header *header = &frame->header;
    if (mac_is_link_local(&header->destination) || is_cisco_link_protocol(&header->destination))
        return true;
    if (header->ethertype == ETHERTYPE_IPV4)
        return frame->payload_length >= IPV4_BYTES && frame->payload[9] == IPPROTO_IGMP;
    return header->ethertype == ETHERTYPE_IPV6 &&
           is_ipv6_housekeeping(frame->payload, frame->payload_length);
}
