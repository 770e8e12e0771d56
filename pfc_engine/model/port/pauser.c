#include "pfc_engine/model/port/pauser.h"

#include "pfc_engine/model/ingress.h"
#include "traffic/frame/pause.h"

/* On a fast link, chatter comes as often as a refresh does. */
#define LONGEST_CHATTER_CYCLE (2 * MILLISECOND)

enum {
    CHATTER_PAUSED_ONE_IN = 10,
    ENABLE_VECTOR_OFFSET = ETHERNET_HEADER_BYTES + 2,
    PADDING_OFFSET = ENABLE_VECTOR_OFFSET + 2 + 2 * PRIORITIES,
    STRAY_BITS = 0xa5
};

static void send_pause(const struct port_pauser *pauser, uint16_t quanta)
{
    struct ingress *ingress = pauser->ingress;
    struct world *world = ingress->world;
    const bool whole_link = world->wiring.link_pause;
    if (world_has_fault(world, quanta > 0 ? FAULT_NO_XOFF : FAULT_NO_XON))
        return;
    uint8_t bytes[PAUSE_LENGTH];
    const struct pause pause = pause_for_lane(whole_link ? WHOLE_LINK : pauser->priority, quanta);
    pause_write(bytes, &ingress->mac, &pause);
    if (world_has_fault(world, FAULT_MALFORMED_PAUSES)) {
        memset(bytes + PADDING_OFFSET, STRAY_BITS, PAUSE_LENGTH - PADDING_OFFSET);
        bytes[ENABLE_VECTOR_OFFSET] |= whole_link ? 0 : STRAY_BITS;
    }
    delay_line_push(&ingress->outgoing_pauses, packet_of_bytes(&world->pool, bytes, sizeof(bytes)),
                    world->sim.now + world->config.pause_delay);
}

static void send_xoff(void *context)
{
    struct port_pauser *pauser = context;
    struct world *world = pauser->ingress->world;
    const int64_t quanta = world_has_fault(world, FAULT_LATE_REFRESH) ? PAUSE_MAX_QUANTA * 5 / 4
                                                                      : PAUSE_MAX_QUANTA / 2;
    send_pause(pauser, PAUSE_MAX_QUANTA);
    timer_set(&world->sim, &pauser->refresh,
              world->sim.now + quanta_time(quanta, pauser->ingress->speed_bps));
}

void port_pauser_add_reason(struct port_pauser *pauser)
{
    if (pauser->reasons++ == 0)
        send_xoff(pauser);
}

void port_pauser_drop_reason(struct port_pauser *pauser)
{
    if (--pauser->reasons != 0)
        return;
    timer_cancel(&pauser->ingress->world->sim, &pauser->refresh);
    send_pause(pauser, 0);
}

void port_pauser_stop(struct port_pauser *pauser)
{
    struct sim *sim = &pauser->ingress->world->sim;
    if (timer_is_set(&pauser->refresh))
        send_pause(pauser, 0);
    timer_cancel(sim, &pauser->refresh);
    timer_cancel(sim, &pauser->chatter);
    /* A reason that never ends, so that the count passes through 0 no more. */
    pauser->reasons++;
}

static void chatter(void *context)
{
    struct port_pauser *pauser = context;
    struct sim *sim = &pauser->ingress->world->sim;
    const picos cycle = min_i64(LONGEST_CHATTER_CYCLE,
                                quanta_time(PAUSE_MAX_QUANTA / 2, pauser->ingress->speed_bps));
    const picos paused = cycle / CHATTER_PAUSED_ONE_IN;
    pauser->in_chatter = !pauser->in_chatter;
    if (pauser->in_chatter)
        port_pauser_add_reason(pauser);
    else
        port_pauser_drop_reason(pauser);
    timer_set(sim, &pauser->chatter, sim->now + (pauser->in_chatter ? paused : cycle - paused));
}

void port_pauser_init(struct port_pauser *pauser, struct ingress *ingress, int priority)
{
    struct world *world = ingress->world;
    *pauser = (struct port_pauser){.ingress = ingress,
                                   .priority = priority,
                                   .refresh = {.fire = send_xoff, .context = pauser},
                                   .chatter = {.fire = chatter, .context = pauser}};
    if (world_has_fault(world, FAULT_CHATTERS) && priority == world->wiring.lossless_priority)
        timer_set(&world->sim, &pauser->chatter, 0);
}
