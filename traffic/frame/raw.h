/* Numbered frames with no transport header: their last header is IP's, or Ethernet's. The payload
 * begins with a mark, the stream's signature, the frame's number and its send time. */
#pragma once

#include "traffic/frame/roce.h"

#define RAW_MARK UINT32_C(0x70666362)

enum {
    RAW_SIGNATURE_OFFSET = 4,
    RAW_SEQUENCE_OFFSET = 8,
    RAW_TIME_OFFSET = 12,
    RAW_PAYLOAD_BYTES = 16,
    RAW_IPV4_PROTOCOL = 61 /* "any host internal protocol"; IPv6 has no next header */
};

struct raw_spec {
    struct udp_spec ends;
    uint16_t ethertype; /* 0 for a frame with an IP header */
    uint32_t stream;
    size_t frame_bytes; /* with room for the payload */
};

void raw_build(struct roce_frame *frame, const struct raw_spec *spec);
