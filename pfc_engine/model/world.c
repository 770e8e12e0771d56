#include "pfc_engine/model/world.h"

enum {
    RANDOM_FOR_MODEL = 0x6d6f64,
    RANDOM_FOR_MARKING = 0x65636e,
    RANDOM_FOR_JITTER = 0x6a6974,
    /* Where the search for an entry to get wrong starts: clear of those that tests send on. */
    STRAY_DSCP = 45,
    STRAY_PCP = 5
};

/* Gives the first lossy entry from `first` on the lossless priority. */
static void spoil_table(const struct world *world, uint8_t *table, size_t size, size_t first)
{
    for (size_t i = first; i < first + size; i++) {
        if (!world_is_lossless(world, table[i % size])) {
            table[i % size] = (uint8_t)world->wiring.lossless_priority;
            return;
        }
    }
}

static void fill_tables(struct world *world)
{
    const unsigned chosen = world->config.fabric.lossless;
    world->lossless = chosen != 0 ? chosen : world->wiring.lossless_set;
    if (world->wiring.link_pause)
        world->lossless = (1U << PRIORITIES) - 1;
    memcpy(world->priority_of_dscp, world->wiring.priority_of_dscp, DSCP_VALUES);
    for (int pcp = 0; pcp < PRIORITIES; pcp++)
        world->priority_of_pcp[pcp] = (uint8_t)pcp;
    if (world_has_fault(world, FAULT_WRONG_DSCP_MAP))
        spoil_table(world, world->priority_of_dscp, DSCP_VALUES, STRAY_DSCP);
    if (world_has_fault(world, FAULT_WRONG_PCP_MAP))
        spoil_table(world, world->priority_of_pcp, PRIORITIES, STRAY_PCP);
}

void world_init(struct world *world, const struct model_config *config,
                const struct model_wiring *wiring)
{
    *world = (struct world){.config = *config,
                            .wiring = *wiring,
                            .random = random_seeded(wiring->seed, RANDOM_FOR_MODEL),
                            .marking_random = random_seeded(wiring->seed, RANDOM_FOR_MARKING),
                            .jitter_random = random_seeded(wiring->seed, RANDOM_FOR_JITTER)};
    fill_tables(world);
}

int64_t world_speed(const struct world *world, size_t port)
{
    const struct model_wiring *wiring = &world->wiring;
    return wiring->speed_bps[port < wiring->port_count ? port : wiring->receiver];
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
