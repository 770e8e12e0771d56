#include "pfc_engine/model/port/marker.h"

#include "traffic/frame/ip.h"
#include "traffic/rate.h"

enum {
    IPV4_CHECKSUM_OFFSET = 10,
    IPV6_ECN_SHIFT = 4
};

static bool is_chosen(struct world *world, int64_t depth_bytes)
{
    const struct ecn_config *ecn = &world->config.fabric.ecn;
    if (depth_bytes <= ecn->kmin_bytes)
        return false;
    if (depth_bytes > ecn->kmax_bytes)
        return true;
    return random_below(&world->marking_random, WHOLE_PPM) <
           ecn->pmax_ppm * (depth_bytes - ecn->kmin_bytes) / (ecn->kmax_bytes - ecn->kmin_bytes);
}

/* The checksum is mended as in RFC 1624. */
static void mark_ipv4(uint8_t *ip)
{
    const uint16_t before = get_be16(ip);
    ip[1] |= ECN_CE;
    uint32_t sum =
        (uint16_t)~get_be16(ip + IPV4_CHECKSUM_OFFSET) + (uint32_t)(get_be16(ip) - before);
    sum = (sum & 0xffff) + (sum >> 16);
    put_be16(ip + IPV4_CHECKSUM_OFFSET, (uint16_t)~sum);
}

bool marker_pass(struct world *world, struct packet *packet, int64_t depth_bytes)
{
    struct ethernet_frame frame;
    if (world_has_fault(world, FAULT_MARKS_LATE))
        depth_bytes -= world->config.xoff_bytes;
    if (world_has_fault(world, FAULT_NO_ECN) || !is_chosen(world, depth_bytes) ||
        !ethernet_parse(packet->bytes, packet->length, &frame) || ethernet_dscp(&frame) < 0 ||
        frame.payload_length < IPV4_BYTES)
        return true;
    uint8_t *ip = packet->bytes + (frame.payload - packet->bytes);
    const bool ipv6 = frame.header.ethertype == ETHERTYPE_IPV6;
    const bool capable = (ip[1] >> (ipv6 ? IPV6_ECN_SHIFT : 0) & ECN_CE) != ECN_NONE;
    if (!capable && !world_has_fault(world, FAULT_MARKS_NOT_ECT))
        return true;
    if (world_has_fault(world, FAULT_DROPS_FOR_MARKS))
        return false;
    /* The buffer no longer holds its template. */
    packet->label.template_id = 0;
    if (ipv6)
        ip[1] |= ECN_CE << IPV6_ECN_SHIFT;
    else
        mark_ipv4(ip);
    return true;
}
