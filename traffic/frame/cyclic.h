/* What our PROFINET and EtherCAT frames share. Neither protocol has a number long enough to count
 * loss by, so their process data begins with a mark: our name, the stream, the frame's number and
 * its send time. */
#pragma once

#include "traffic/frame/ethernet.h"
#include "traffic/frame/template.h"

enum {
    CYCLIC_LONGEST_FRAME_BYTES = 1518,
    CYCLIC_MARK_BYTES = 16
};

/* The template points into the bytes, so a built frame must not be moved. */
struct cyclic_frame {
    struct frame_template template;
    uint8_t bytes[CYCLIC_LONGEST_FRAME_BYTES - FCS_BYTES];
};

struct cyclic_mark {
    uint32_t stream;
    uint32_t sequence;
    uint32_t sent_ns; /* 0 for none */
};

/* Of one of the devices that a port stands for. It is locally administered, so no product has it,
 * and it holds the end of the port's address, so that two ports' devices differ. */
struct mac cyclic_device_address(const struct mac *port, uint16_t device);

/* For a protocol's writer: an empty frame of this size. Returns where its payload begins. */
size_t cyclic_begin(struct cyclic_frame *frame, struct ethernet_header header, uint16_t ethertype,
                    size_t frame_bytes);
void cyclic_put_mark(struct cyclic_frame *frame, size_t offset, uint32_t stream);

/* False unless a tester port made the frame. A tag may have been added or removed since. */
bool cyclic_parse_ours(const uint8_t *bytes, size_t length, struct cyclic_mark *mark);
/* Makes a one-off copy of one of our frames that goes back to its sender. It gets the source and
 * the tag of `header`, since a switch may have taken its own tag off. False if it came from that
 * source, as it would then go round for ever. */
bool cyclic_reflect(struct cyclic_frame *copy, const uint8_t *bytes, size_t length,
                    struct ethernet_header header);
