/* Wraps one of our frames in VXLAN, as RFC 7348 has it. */
#pragma once

#include "traffic/frame/roce.h"

enum {
    UDP_PORT_VXLAN = 4789,
    UDP_PORT_LINUX_VXLAN = 8472,
    VXLAN_BYTES = 8, /* also Geneve's, without its options */
    VXLAN_HAS_NETWORK = 0x08
};

struct vxlan_spec {
    struct udp_spec udp; /* the outer headers */
    uint16_t destination_port;
    uint32_t vni;
    bool has_inner_fcs; /* four zeros stand for it, although the RFC leaves it out */
};

/* By how much the frame grows. */
static inline size_t vxlan_overhead_bytes(const struct vxlan_spec *spec)
{
    return udp_headers_length(&spec->udp) + VXLAN_BYTES + (spec->has_inner_fcs ? FCS_BYTES : 0);
}

/* The frame must be untagged. Over IPv4 the outer UDP checksum is zero. */
void vxlan_wrap(struct roce_frame *frame, const struct vxlan_spec *spec);
