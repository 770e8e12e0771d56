#include "traffic/engine/wire_clock.h"

/* Drivers take descriptors back in batches, so a ring may refuse with this many already sent. */
enum {
    UNCOLLECTED_FRAMES = 64
};

bool wire_clock_is_possible(const struct port *port)
{
    return port_abilities(port)->has_wire && port_abilities(port)->tx_ring_frames > 0;
}

struct wire_clock wire_clock_make(const struct port *port, int64_t speed_bps,
                                  int64_t largest_frame_bytes)
{
    return (struct wire_clock){.speed_bps = speed_bps,
                               .ring_frames = port_abilities(port)->tx_ring_frames,
                               .longest_slot = slot_time(largest_frame_bytes, speed_bps)};
}

static picos latest_drain(const struct wire_clock *clock, picos now)
{
    return now + (clock->ring_frames + 1) * clock->longest_slot;
}

struct span wire_clock_sent(struct wire_clock *clock, int64_t wire_bytes, picos now)
{
    const struct span start = {max_i64(clock->drained.low, now), max_i64(clock->drained.high, now)};
    if (clock->running)
        clock->idle += start.low - clock->drained.low;
    clock->running = true;
    const picos time = wire_time(wire_bytes, clock->speed_bps);
    const picos drift = time / CLOCK_TOLERANCE_ONE_IN;
    clock->drained = (struct span){start.low + time - drift, start.high + time + drift};
    if (clock->ring_frames > 0)
        clock->drained.high = min_i64(clock->drained.high, latest_drain(clock, now));
    clock->drained.low = min_i64(clock->drained.low, clock->drained.high);
    return start;
}

void wire_clock_wait(struct wire_clock *clock, picos until)
{
    clock->drained = (struct span){until, until};
    clock->running = true;
}

void wire_clock_full(struct wire_clock *clock, picos mean_slot, picos now)
{
    clock->drained =
        (struct span){now + max_i64(0, clock->ring_frames - UNCOLLECTED_FRAMES) * mean_slot,
                      latest_drain(clock, now)};
}
