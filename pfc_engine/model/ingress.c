#include "pfc_engine/model/ingress.h"

#include "traffic/frame/pause.h"

/* How long a back-to-back burst the faulty switch can take above XOFF. */
enum {
    FAULTY_BURST_FRAMES = 10
};

static int64_t in_cells(const struct ingress *ingress, int64_t frame_bytes)
{
    const int64_t cell = ingress->world->config.cell_bytes;
    return divide_up(frame_bytes, cell) * cell;
}

static void send_pause(struct ingress *ingress, uint16_t quanta)
{
    struct world *world = ingress->world;
    if (model_has_fault(&world->config, quanta > 0 ? FAULT_NO_XOFF : FAULT_NO_XON))
        return;
    uint8_t bytes[PAUSE_LENGTH];
    const struct pause pause = pause_for_priority(world->wiring.lossless_priority, quanta);
    pause_write(bytes, &ingress->mac, &pause);
    delay_line_push(&ingress->outgoing_pauses, packet_of_bytes(&world->pool, bytes, sizeof(bytes)),
                    world->sim.now + world->config.pause_delay);
}

static void pause_sender(void *context)
{
    struct ingress *ingress = context;
    struct sim *sim = &ingress->world->sim;
    ingress->pausing = true;
    send_pause(ingress, PAUSE_MAX_QUANTA);
    timer_set(sim, &ingress->refresh,
              sim->now + quanta_time(PAUSE_MAX_QUANTA / 2, ingress->speed_bps));
}

void ingress_release_sender(struct ingress *ingress)
{
    if (!ingress->pausing)
        return;
    ingress->pausing = false;
    timer_cancel(&ingress->world->sim, &ingress->refresh);
    send_pause(ingress, 0);
}

static bool burst_is_too_long(struct ingress *ingress, int64_t frame_bytes)
{
    const picos now = ingress->world->sim.now;
    const picos slot = slot_time(frame_bytes, ingress->speed_bps);
    const bool back_to_back = now - ingress->last_arrival <= slot + slot / 8;
    ingress->last_arrival = now;
    ingress->back_to_back_frames =
        ingress->pausing && back_to_back ? ingress->back_to_back_frames + 1 : 0;
    return ingress->back_to_back_frames > FAULTY_BURST_FRAMES;
}

bool ingress_charge(struct ingress *ingress, int priority, int64_t frame_bytes)
{
    const struct model_config *config = &ingress->world->config;
    const bool lossless = priority == ingress->world->wiring.lossless_priority;
    const int64_t used = ingress->used_bytes[priority] + in_cells(ingress, frame_bytes);
    if (lossless && model_has_fault(config, FAULT_DROPS_AT_LINE_RATE) &&
        burst_is_too_long(ingress, frame_bytes))
        return false;
    /* A frame that crosses the threshold asks for a pause even if it doesn't fit. */
    if (lossless && !ingress->pausing && used >= config->xoff_bytes)
        pause_sender(ingress);
    if (used > config->xoff_bytes + config->headroom_bytes)
        return false;
    ingress->used_bytes[priority] = used;
    return true;
}

void ingress_credit(struct ingress *ingress, int priority, int64_t frame_bytes)
{
    ingress->used_bytes[priority] -= in_cells(ingress, frame_bytes);
    if (priority == ingress->world->wiring.lossless_priority &&
        ingress->used_bytes[priority] <= ingress->world->config.xon_bytes)
        ingress_release_sender(ingress);
}

void ingress_init(struct ingress *ingress, struct world *world, size_t port,
                  struct receiver control_queue)
{
    *ingress = (struct ingress){
        .world = world,
        .speed_bps = world->wiring.speed_bps[port],
        .mac = {{0x02, 0x00, 0x00, 0x00, 0x5c, (uint8_t)port}},
        .refresh = {.fire = pause_sender, .context = ingress},
    };
    delay_line_init(&ingress->outgoing_pauses, &world->sim, control_queue);
}
