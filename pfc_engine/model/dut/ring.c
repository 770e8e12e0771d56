#include "pfc_engine/model/dut/ring.h"

#define SHORTEST_DELAY MILLISECOND
#define DELAY_SPREAD (10 * MILLISECOND)
/* For which a faulty ring loops, or by which it delays old frames. */
#define DISORDER_TIME (10 * MILLISECOND)
enum {
    LATE_FACTOR = 10
};

static void carry(void *context, struct packet *packet)
{
    struct ring_direction *direction = context;
    const struct ring *ring = direction->ring;
    struct sim *sim = ring->sim;
    if (sim->now < ring->outage.low || sim->now >= ring->outage.high) {
        if (sim->now >= ring->outage.high && sim->now < ring->loops_until) {
            struct packet *copy = packet_of_bytes(&sim->pool, packet->bytes, packet->length);
            copy->start = packet->start;
            packet_deliver(direction->kept.sink, copy);
        }
        packet_deliver(direction->kept.sink, packet);
    } else if (sim_has_fault(sim, FAULT_RING_REORDERS) && ring->outage.high != NEVER) {
        const picos due = ring->outage.high + DISORDER_TIME;
        packet->start += due - sim->now;
        delay_line_push(&direction->kept, packet, due);
    } else {
        packet_free(&sim->pool, packet);
    }
}

void ring_insert(struct ring *ring, struct sim *sim, struct packet_sink *one,
                 struct packet_sink *other)
{
    struct packet_sink *sinks[] = {one, other};
    *ring = (struct ring){.sim = sim};
    for (size_t i = 0; i < COUNT_OF(sinks); i++) {
        ring->directions[i].ring = ring;
        delay_line_init(&ring->directions[i].kept, sim, *sinks[i]);
        *sinks[i] = (struct packet_sink){carry, &ring->directions[i]};
    }
}

/* An outage that is under way runs on into the new one. */
static void begin_outage(struct ring *ring, picos length)
{
    struct sim *sim = ring->sim;
    const picos begins = sim->now + SHORTEST_DELAY + random_below(&sim->random, DELAY_SPREAD);
    ring->outage = (struct span){ring->outage.high > sim->now ? ring->outage.low : begins,
                                 min_i64(NEVER, begins + length)};
}

void ring_break(struct ring *ring)
{
    const struct sim *sim = ring->sim;
    const int64_t factor = sim_has_fault(sim, FAULT_RING_RECOVERS_LATE) ? LATE_FACTOR : 1;
    begin_outage(ring, sim_has_fault(sim, FAULT_RING_NEVER_RECOVERS)
                           ? NEVER
                           : factor * sim->config.ring.outage);
}

void ring_mend(struct ring *ring)
{
    const struct sim *sim = ring->sim;
    begin_outage(ring, sim_has_fault(sim, FAULT_RING_SLOW_TO_MEND)
                           ? LATE_FACTOR * sim->config.ring.outage
                           : sim->config.ring.mend_outage);
    if (sim_has_fault(sim, FAULT_RING_LOOPS))
        ring->loops_until = ring->outage.high + DISORDER_TIME;
}
