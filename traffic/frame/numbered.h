/* Reads any numbered frame of a tester's stream: RoCEv2 to any queue pair, UDP to any port, TCP or
 * raw, each bare or in VXLAN. roce_parse_ours() is quicker, and reads only the usual ones. */
#pragma once

#include "traffic/frame/roce.h"

enum {
    NO_STREAM = SEQUENCE_MASK + 1 /* of a frame that had no room for its signature */
};

struct numbered_frame {
    uint32_t stream;
    uint32_t sequence;
    uint32_t sent_ns; /* 0 for none */
    bool has_sequence;
    bool congested; /* CE, in the inner or the outer header */
    bool is_roce;
    struct roce_view roce; /* if it is */
};

/* False unless a tester port made the frame, or the one inside it. */
bool numbered_parse(const uint8_t *bytes, size_t length, struct numbered_frame *frame);
