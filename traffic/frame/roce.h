/* Numbered RoCEv2 frames over IPv4.
 *
 * A 64-byte frame has no room for a payload, so the number is the packet sequence number and the
 * stream is the destination queue pair. A tagged frame of 64 or 65 bytes has no room for the ICRC
 * either: it goes as plain UDP, with the same marking and the number in the same place. */
#pragma once

#include "traffic/frame/ethernet.h"
#include "traffic/frame/template.h"

enum {
    ROCE_LONGEST_HEAD_BYTES = 58
};

struct roce_spec {
    struct ethernet_header ethernet; /* its ethertype is ignored */
    uint32_t source_ip;
    uint32_t destination_ip;
    uint8_t dscp;
    uint32_t queue_pair;
    size_t frame_bytes; /* MIN_FRAME_BYTES to MAX_FRAME_BYTES */
};

/* The template points into the rest, so a built frame must not be moved. */
struct roce_frame {
    struct frame_template template;
    uint8_t head[ROCE_LONGEST_HEAD_BYTES];
    struct icrc_patch icrc_patch;
};

void roce_build(struct roce_frame *frame, const struct roce_spec *spec);

struct roce_number {
    uint32_t source_ip;
    uint32_t queue_pair;
    uint32_t sequence;
};

/* False unless the frame has the shape that roce_build() gives. */
bool roce_parse_number(const struct ethernet_frame *frame, struct roce_number *number);
