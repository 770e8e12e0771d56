#include "pfc_engine/model/world.h"

enum {
    RANDOM_FOR_MODEL = 0x6d6f64
};

void world_init(struct world *world, const struct model_config *config,
                const struct model_wiring *wiring)
{
    *world = (struct world){.config = *config,
                            .wiring = *wiring,
                            .random = random_seeded(wiring->seed, RANDOM_FOR_MODEL)};
}

void world_release(struct world *world)
{
    packet_pool_release(&world->pool);
    sim_release(&world->sim);
}

static void deliver_next(void *context)
{
    struct delay_line *line = context;
    struct packet *packet = queue_pop(&line->queue);
    if (line->queue.head)
        timer_set(line->sim, &line->timer, queue_next_due(&line->queue));
    receiver_take(line->receiver, packet);
}

void delay_line_init(struct delay_line *line, struct sim *sim, struct receiver receiver)
{
    *line = (struct delay_line){
        .sim = sim, .receiver = receiver, .timer = {.fire = deliver_next, .context = line}};
}

void delay_line_push(struct delay_line *line, struct packet *packet, picos due)
{
    queue_push_due(&line->queue, packet, due);
    if (!timer_is_set(&line->timer))
        timer_set(line->sim, &line->timer, queue_next_due(&line->queue));
}

bool lottery_draw(struct lottery *lottery, struct world *world)
{
    const int64_t place = lottery->seen++ % world->config.fault_period;
    if (place == 0)
        lottery->winner = random_below(&world->random, world->config.fault_period);
    return place == lottery->winner;
}
