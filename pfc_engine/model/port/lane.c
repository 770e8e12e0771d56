#include "pfc_engine/model/port/lane.h"

#include "pfc_engine/model/egress.h"
#include "pfc_engine/model/port/watchdog.h"

static picos pause_length(const struct lane *lane, uint16_t quanta)
{
    const picos length = quanta_time(quanta, lane->egress->speed_bps);
    if (world_has_fault(lane->world, FAULT_SHORT_PAUSE))
        return length / 2;
    return world_has_fault(lane->world, FAULT_LONG_PAUSE) ? 2 * length : length;
}

static picos end_of_pause(const struct lane *lane, picos received_at, picos length)
{
    const struct world *world = lane->world;
    const picos end = world->config.timer == TIMER_FROM_STOP
                          ? max_i64(world->sim.now, lane->egress->busy_until) + length
                          : received_at + length + world->config.resume;
    if (!lane_is_paused(lane))
        return end;
    if (world_has_fault(world, FAULT_KEEPS_FIRST_PAUSE))
        return lane->paused_until;
    if (world_has_fault(world, FAULT_KEEPS_LONGER_PAUSE))
        return max_i64(end, lane->paused_until);
    return world_has_fault(world, FAULT_ADDS_PAUSES) ? min_i64(lane->paused_until + length, NEVER)
                                                     : end;
}

/* A port that is not sending has nothing past its scheduler. */
static void begin_pause(struct lane *lane)
{
    const struct world *world = lane->world;
    const bool is_sending = world->sim.now <= lane->egress->busy_until;
    lane->leak_frames = is_sending ? world->config.leak_out_frames : 0;
    lane->leak_bytes = world->config.leak_out_bytes;
    watchdog_begin_pause(lane);
}

/* The packet holds nothing but the pause time. */
static void apply_pause(void *context, struct packet *packet)
{
    struct lane *lane = context;
    struct world *world = lane->world;
    const uint16_t quanta = get_be16(packet->bytes);
    const picos received_at = packet->start;
    packet_free(&world->pool, packet);
    if (lane->storm) {
        watchdog_hear_in_storm(lane, quanta > 0);
        return;
    }
    if (quanta > 0) {
        const picos end = end_of_pause(lane, received_at, pause_length(lane, quanta));
        if (!lane_is_paused(lane))
            begin_pause(lane);
        lane->paused_until = end;
    } else if (!world_has_fault(world, FAULT_IGNORES_XON)) {
        lane->paused_until = min_i64(lane->paused_until, world->sim.now);
    }
    egress_wake(lane->egress);
}

/* NEVER for a pause that is ignored. */
static picos choose_response(struct lane *lane)
{
    struct world *world = lane->world;
    if (world_has_fault(world, FAULT_IGNORES_PAUSES))
        return NEVER;
    if (!lane_is_paused(lane) && lottery_draw(&lane->lottery, world)) {
        if (world_has_fault(world, FAULT_SOMETIMES_DEAF))
            return NEVER;
        if (world_has_fault(world, FAULT_SOMETIMES_SLOW))
            return world->config.slow_response;
    }
    const picos jitter = world->config.response_jitter;
    return max_i64(0,
                   world->config.response + random_below(&world->random, 2 * jitter + 1) - jitter);
}

void lane_hear(struct lane *lane, uint16_t quanta)
{
    struct world *world = lane->world;
    const picos delay = quanta > 0 ? choose_response(lane) : world->config.resume;
    if (delay == NEVER)
        return;
    uint8_t time[sizeof(quanta)];
    put_be16(time, quanta);
    struct packet *packet = packet_of_bytes(&world->pool, time, sizeof(time));
    packet->start = world->sim.now;
    delay_line_push(&lane->pending_pauses, packet, world->sim.now + delay);
}

void lane_init(struct lane *lane, struct egress *egress)
{
    *lane = (struct lane){.egress = egress, .world = egress->world};
    delay_line_init(&lane->pending_pauses, &lane->world->sim, (struct receiver){apply_pause, lane});
    watchdog_init(lane);
}
