/* From a record of a capture to the frame that was on the wire: past the link type's header, and
 * past what taps, mirrors and tunnels put around it. */
#pragma once

#include "traffic/frame/tap.h"
#include "traffic/frame/trailer.h"
#include "traffic/frame/tunnel.h"
#include "traffic/pcap/reader.h"

/* What the frames of one interface have shown so far. All zeros at first. */
struct decapsulation_history {
    struct trailer_history outer_trailers;
    struct trailer_history inner_trailers;
    /* Of the latest mirrored frame that had a sequence number. */
    uint32_t device;
    uint32_t session;
    uint32_t sequence;
};

struct decapsulated {
    struct captured_frame captured;
    struct tap_report tap;
    enum capture_direction direction;
    int64_t lost; /* by the tap or the mirror; negative if a frame that seemed lost came late */
    uint32_t network;
    bool in_overlay;
    struct captured_frame carrier; /* if it is: the frame that had the tunnel in it */
};

/* Never LAYER_ABSENT. The frame is set only for LAYER_REMOVED. */
enum layer decapsulate(const struct capture_record *record, struct decapsulation_history *history,
                       struct decapsulated *inner);
