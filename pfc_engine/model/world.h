/* What every part of one model shares. */
#pragma once

#include "pfc_engine/model/model.h"
#include "pfc_engine/model/packet.h"
#include "pfc_engine/model/sim.h"
#include "traffic/random.h"

struct world {
    struct model_config config;
    struct model_wiring wiring;
    struct sim sim;
    struct packet_pool pool;
    struct random random;
};

void world_init(struct world *world, const struct model_config *config,
                const struct model_wiring *wiring);
void world_release(struct world *world);

/* Takes a packet over, at the present virtual time. */
struct receiver {
    void (*take)(void *context, struct packet *packet);
    void *context;
};

static inline void receiver_take(struct receiver receiver, struct packet *packet)
{
    receiver.take(receiver.context, packet);
}

/* Delivers packets in order, each at its own time. */
struct delay_line {
    struct sim *sim;
    struct receiver receiver;
    struct packet_queue queue;
    struct timer timer;
};

void delay_line_init(struct delay_line *line, struct sim *sim, struct receiver receiver);
void delay_line_push(struct delay_line *line, struct packet *packet, picos due);

/* Picks one event at random out of every `fault_period`. */
struct lottery {
    int64_t seen;
    int64_t winner;
};

bool lottery_draw(struct lottery *lottery, struct world *world);
