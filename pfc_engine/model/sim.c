#include "pfc_engine/model/sim.h"

#include <stdlib.h>

#include "traffic/memory.h"

void sim_release(struct sim *sim)
{
    free(sim->queue);
    *sim = (struct sim){0};
}

static void grow(struct sim *sim)
{
    sim->capacity = 2 * sim->capacity + 16;
    sim->queue = memory_resized(sim->queue, sim->capacity, sizeof(*sim->queue));
}

void timer_set(struct sim *sim, struct timer *timer, picos at)
{
    at = max_i64(at, sim->now);
    if (timer_is_set(timer) && timer->at == at)
        return;
    timer_cancel(sim, timer);
    if (sim->count == sim->capacity)
        grow(sim);
    struct appointment *place = &sim->queue[sim->count++];
    for (; place > sim->queue && place[-1].at <= at; place--)
        *place = place[-1];
    *place = (struct appointment){at, timer};
    timer->at = at;
    timer->is_set = true;
}

void timer_cancel(struct sim *sim, struct timer *timer)
{
    if (!timer_is_set(timer))
        return;
    struct appointment *place = &sim->queue[--sim->count];
    for (struct appointment carried = *place; carried.timer != timer;) {
        const struct appointment next = *--place;
        *place = carried;
        carried = next;
    }
    timer->is_set = false;
}

void sim_run_until(struct sim *sim, picos time)
{
    while (sim_next(sim) <= time)
        sim_step(sim);
    sim->now = max_i64(sim->now, time);
}
