#include "traffic/wire_clock.h"

/* Drivers take descriptors back in batches, so a ring may refuse with this many already sent. */
enum {
    UNCOLLECTED_FRAMES = 64
};

struct wire_clock wire_clock_make(const struct port *port, int64_t speed_bps,
                                  int64_t largest_frame_bytes)
{
    return (struct wire_clock){.speed_bps = speed_bps,
                               .ring_frames = port_abilities(port)->tx_ring_frames,
                               .longest_slot = slot_time(largest_frame_bytes, speed_bps)};
}

struct span wire_clock_sent(struct wire_clock *clock, int64_t wire_bytes, picos now)
{
    const struct span start = {max_i64(clock->drained.low, now), max_i64(clock->drained.high, now)};
    if (clock->running)
        clock->idle += start.low - clock->drained.low;
    clock->running = true;
    clock->drained = span_shift(start, wire_time(wire_bytes, clock->speed_bps));
    return start;
}

void wire_clock_full(struct wire_clock *clock, picos mean_slot, picos now)
{
    clock->drained =
        (struct span){now + max_i64(0, clock->ring_frames - UNCOLLECTED_FRAMES) * mean_slot,
                      now + (clock->ring_frames + 1) * clock->longest_slot};
}
