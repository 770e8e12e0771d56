#include "pfc_engine/model/cable.h"

#include "pfc_engine/model/device.h"

/* NOLINTNEXTLINE(misc-no-recursion): a tap has no tap */
static void carry(void *context, struct packet *packet)
{
    struct cable *cable = context;
    struct world *world = cable->world;
    if (cable->cuts > 0) {
        packet_free(&world->pool, packet);
        return;
    }
    cable->xoff_frames += packet_is_xoff(packet);
    if (cable->tap)
        cable_inject(cable->tap, packet->bytes, packet->length);
    packet->start =
        world->sim.now - packet->head_start + cable_time(world->wiring.cable_mm[cable->port]);
    const picos length =
        wire_time(packet_frame_bytes(packet), world->wiring.speed_bps[cable->port]);
    delay_line_push(&cable->line, packet, packet->start + length);
}

struct receiver cable_lay(struct cable *cable, struct world *world, size_t port,
                          struct receiver far_end)
{
    *cable = (struct cable){.world = world, .port = port};
    delay_line_init(&cable->line, &world->sim, far_end);
    return (struct receiver){carry, cable};
}

/* NOLINTNEXTLINE(misc-no-recursion): a tap has no tap */
void cable_inject(struct cable *cable, const uint8_t *bytes, size_t length)
{
    carry(cable, packet_of_bytes(&cable->world->pool, bytes, length));
}
