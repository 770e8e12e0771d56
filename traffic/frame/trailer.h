/* What a tap or a PRP node adds after a frame's payload. */
#pragma once

#include "traffic/frame/captured_frame.h"

/* What the frames of one interface have shown so far. All zeros at first. */
struct trailer_history {
    size_t bytes;   /* of the latest trailer, without the frame's own FCS */
    bool after_fcs; /* it followed that FCS */
    int64_t misses; /* searches in a row that found none */
};

/* Takes off a tap's trailer, if it has one. No type announces it, so it is known by the frame's
 * own FCS before it, by Ixia's signature, or by a date near `file_seconds`. The formats whose
 * timestamps are read are Metamako's, Ixia's, and eight bytes of time as VSS and ProfiShark add. */
void tap_trailer_unwrap(struct captured_frame *captured, int64_t file_seconds,
                        struct trailer_history *history, struct tap_report *report);

/* For a whole frame without its FCS. Does nothing unless it ends in a PRP trailer. */
void prp_trailer_remove(struct ethernet_frame *frame);
