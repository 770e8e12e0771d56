/* When the frames in a transmit ring will have left, for a sender that keeps the ring from running
 * dry and so lets the NIC keep the time. */
#pragma once

#include "traffic/port/port.h"

struct wire_clock {
    int64_t speed_bps;
    int64_t ring_frames;
    picos longest_slot;
    struct span drained; /* when the last frame handed over ends */
    picos idle;          /* the most that the wire may have stood idle, in all */
    bool running;
};

/* Whether the port has a wire, and a ring to feed it from. */
bool wire_clock_is_possible(const struct port *port);
struct wire_clock wire_clock_make(const struct port *port, int64_t speed_bps,
                                  int64_t largest_frame_bytes);
/* The port had taken so many bytes of wire time by `now`. Returns when the first of them starts. */
struct span wire_clock_sent(struct wire_clock *clock, int64_t wire_bytes, picos now);
/* The NIC holds the next frame back, so the ring has not run dry if it has that by `until`. */
void wire_clock_wait(struct wire_clock *clock, picos until);
/* The ring was full at `now`, of frames that take at least `mean_slot` on average. The NIC's clock
 * is not the host's, and this keeps the two together. */
void wire_clock_full(struct wire_clock *clock, picos mean_slot, picos now);
