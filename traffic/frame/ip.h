/* UDP over IPv4 or IPv6 between tester ports. Port n is 198.18.0.(n + 1) and 2001:2::(n + 1), in
 * the ranges that are set aside for benchmarks. */
#pragma once

#include <netinet/in.h>

#include "traffic/frame/bytes.h"
#include "traffic/frame/ethernet.h"

enum {
    IPV4_BYTES = 20,
    IPV6_BYTES = 40,
    UDP_BYTES = 8,
    IPV4_NO_OPTIONS = 0x45
};
enum ecn {
    ECN_NONE,
    ECN_ECT1,
    ECN_ECT0,
    ECN_CE
};

#define TESTER_IPV4_PREFIX UINT32_C(0xc6120000)
#define TESTER_IPV6_PREFIX UINT32_C(0x20010002)

struct udp_spec {
    struct ethernet_header ethernet; /* its ethertype is ignored */
    bool ipv6;
    uint8_t source_host; /* a port's index */
    uint8_t destination_host;
    uint8_t dscp;
    enum ecn ecn;
    uint16_t source_port;
};

/* From the start of the frame to the end of the UDP header. */
size_t udp_headers_length(const struct udp_spec *spec);
/* Into zeroed bytes. The UDP checksum is left at zero. */
void udp_write_headers(uint8_t *bytes, const struct udp_spec *spec, uint16_t destination_port,
                       size_t payload_length);
/* For an IPv6 frame whose first `head_length` bytes are given, and whose others are zero. */
void udp_write_ipv6_checksum(uint8_t *bytes, const struct udp_spec *spec, size_t head_length);
/* Never 0, which to UDP means none. */
uint16_t ip_checksum_of_sum(uint64_t sum);

struct udp_view {
    const uint8_t *ip;
    const uint8_t *udp;
    enum ecn ecn;
};

/* False unless the frame is UDP from a tester port, with at most one tag, and has `least_payload`
 * bytes after the UDP header. This is the receiver's hot path. */
static inline bool udp_parse_ours(const uint8_t *bytes, size_t length, size_t least_payload,
                                  struct udp_view *view)
{
    if (length < ETHERNET_HEADER_BYTES + IPV4_BYTES + UDP_BYTES + least_payload)
        return false;
    const uint8_t *ip = bytes + ETHERNET_HEADER_BYTES;
    if (get_be16(ip - 2) == ETHERTYPE_VLAN)
        ip += VLAN_TAG_BYTES;
    if (get_be16(ip - 2) == ETHERTYPE_IPV4) {
        if (ip[0] != IPV4_NO_OPTIONS || ip[9] != IPPROTO_UDP ||
            (get_be32(ip + 12) & ~UINT32_C(0xff)) != TESTER_IPV4_PREFIX)
            return false;
        *view = (struct udp_view){ip, ip + IPV4_BYTES, (enum ecn)(ip[1] & 3)};
    } else {
        if (get_be16(ip - 2) != ETHERTYPE_IPV6 || ip[6] != IPPROTO_UDP ||
            get_be32(ip + 8) != TESTER_IPV6_PREFIX)
            return false;
        *view = (struct udp_view){ip, ip + IPV6_BYTES, (enum ecn)(ip[1] >> 4 & 3)};
    }
    return (size_t)(view->udp - bytes) + UDP_BYTES + least_payload <= length;
}
