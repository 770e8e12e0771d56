#include "pfc_engine/model/egress.h"

static picos now(const struct egress *egress)
{
    return egress->world->sim.now;
}

static int lossless_priority(const struct egress *egress)
{
    return egress->world->wiring.lossless_priority;
}

static bool is_paused(const struct egress *egress)
{
    return now(egress) < egress->paused_until;
}

static void wake(struct egress *egress)
{
    const picos at = max_i64(now(egress), egress->busy_until);
    if (!timer_is_set(&egress->scheduler) || egress->scheduler.at > at)
        timer_set(&egress->world->sim, &egress->scheduler, at);
}

static struct packet *pick_next(struct egress *egress)
{
    struct packet *packet = queue_pop(&egress->control);
    for (int priority = PRIORITIES - 1; !packet && priority >= 0; priority--)
        if (priority != lossless_priority(egress) || !is_paused(egress))
            packet = queue_pop(&egress->queues[priority]);
    return packet;
}

static void send_next(void *context)
{
    struct egress *egress = context;
    if (egress->on_wire.frame_bytes != 0)
        egress->credit.give(egress->credit.context, egress->on_wire.ingress,
                            egress->on_wire.priority, egress->on_wire.frame_bytes);
    egress->on_wire.frame_bytes = 0;

    struct packet *packet = pick_next(egress);
    if (!packet) {
        if (is_paused(egress))
            timer_set(&egress->world->sim, &egress->scheduler, egress->paused_until);
        return;
    }
    if (packet->charged) {
        egress->on_wire.ingress = packet->ingress;
        egress->on_wire.priority = packet->priority;
        egress->on_wire.frame_bytes = packet_frame_bytes(packet);
    }
    egress->busy_until = now(egress) + slot_time(packet_frame_bytes(packet), egress->speed_bps);
    timer_set(&egress->world->sim, &egress->scheduler, egress->busy_until);
    receiver_take(egress->wire, packet);
}

static void discard(struct egress *egress, struct packet *packet)
{
    egress->credit.give(egress->credit.context, packet->ingress, packet->priority,
                        packet_frame_bytes(packet));
    packet_free(&egress->world->pool, packet);
}

/* Detects a queue that has stayed paused, or ends a storm once the pauses have stopped. */
static void watchdog_expired(void *context)
{
    struct egress *egress = context;
    egress->storm = !egress->storm && is_paused(egress);
    if (!egress->storm)
        return;
    egress->paused_until = 0;
    struct packet_queue *queue = &egress->queues[lossless_priority(egress)];
    for (struct packet *packet = queue_pop(queue); packet; packet = queue_pop(queue))
        discard(egress, packet);
    timer_set(&egress->world->sim, &egress->watchdog,
              now(egress) + egress->world->config.watchdog_restore);
}

static void apply_pause(void *context, struct packet *packet)
{
    struct egress *egress = context;
    const struct model_config *config = &egress->world->config;
    struct ethernet_frame frame;
    struct pause pause = {0};
    if (ethernet_parse(packet->bytes, packet->length, &frame))
        pause_parse(&frame, &pause);
    const picos received_at = packet->start;
    packet_free(&egress->world->pool, packet);

    const picos length = quanta_time(pause.quanta[lossless_priority(egress)], egress->speed_bps);
    if (egress->storm) {
        if (length > 0)
            timer_set(&egress->world->sim, &egress->watchdog,
                      now(egress) + config->watchdog_restore);
        return;
    }
    if (length > 0 && !is_paused(egress) && config->watchdog_detect > 0)
        timer_set(&egress->world->sim, &egress->watchdog, now(egress) + config->watchdog_detect);
    if (length == 0)
        egress->paused_until = 0;
    else if (config->timer == TIMER_FROM_STOP)
        egress->paused_until = max_i64(now(egress), egress->busy_until) + length;
    else
        egress->paused_until = received_at + length + config->resume;
    wake(egress);
}

/* NEVER for a pause that is ignored. */
static picos choose_response(struct egress *egress)
{
    struct world *world = egress->world;
    const struct model_config *config = &world->config;
    if (model_has_fault(config, FAULT_IGNORES_PAUSES))
        return NEVER;
    if (!is_paused(egress) && lottery_draw(&egress->lottery, world)) {
        if (model_has_fault(config, FAULT_SOMETIMES_DEAF))
            return NEVER;
        if (model_has_fault(config, FAULT_SOMETIMES_SLOW))
            return config->slow_response;
    }
    const picos jitter = random_below(&world->random, 2 * config->response_jitter + 1);
    return max_i64(0, config->response + jitter - config->response_jitter);
}

void egress_take_pause(struct egress *egress, struct packet *packet, const struct pause *pause)
{
    const int priority = lossless_priority(egress);
    picos delay = NEVER;
    if (pause_names_priority(pause, priority))
        delay =
            pause->quanta[priority] > 0 ? choose_response(egress) : egress->world->config.resume;
    if (delay == NEVER) {
        packet_free(&egress->world->pool, packet);
        return;
    }
    packet->start = now(egress);
    delay_line_push(&egress->pending_pauses, packet, now(egress) + delay);
}

void egress_enqueue(struct egress *egress, struct packet *packet)
{
    if (egress->storm && packet->priority == lossless_priority(egress)) {
        discard(egress, packet);
        return;
    }
    queue_push(&egress->queues[packet->priority], packet);
    wake(egress);
}

void egress_send_control(struct egress *egress, struct packet *packet)
{
    queue_push(&egress->control, packet);
    wake(egress);
}

void egress_init(struct egress *egress, struct world *world, int64_t speed_bps,
                 struct receiver wire, struct buffer_credit credit)
{
    *egress = (struct egress){
        .world = world,
        .speed_bps = speed_bps,
        .wire = wire,
        .credit = credit,
        .scheduler = {.fire = send_next, .context = egress},
        .watchdog = {.fire = watchdog_expired, .context = egress},
    };
    delay_line_init(&egress->pending_pauses, &world->sim, (struct receiver){apply_pause, egress});
}
