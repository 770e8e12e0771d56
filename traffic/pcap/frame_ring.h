/* A capture in memory: whole frames, which any number of cores add without a lock. */
#pragma once

#include "traffic/port/port.h"

struct frame_ring;

struct frame_ring_spec {
    int64_t frames;
    int64_t kept_bytes; /* of each frame, with its FCS */
    bool overwrites;    /* once it is full, it keeps the latest frames instead of the first */
};

struct frame_ring *frame_ring_create(struct frame_ring_spec spec);
void frame_ring_destroy(struct frame_ring *ring);
void frame_ring_add(struct frame_ring *ring, const struct port_frame *frames, size_t count,
                    picos now);
/* How many frames it has had no room for. */
int64_t frame_ring_overflow(const struct frame_ring *ring);

struct frame_ring_file {
    bool is_pcapng; /* else pcap */
    const char *port_name;
    int64_t speed_bps;
    int64_t origin_ns; /* when the frames' clock read 0, since 1970 */
};

/* Once nothing is being added: the bytes of a capture file, for the caller to free. A NIC takes the
 * FCS off, and drops a frame whose FCS is wrong, so each frame's is worked out again. */
char *frame_ring_write(const struct frame_ring *ring, const struct frame_ring_file *file,
                       size_t *length);
