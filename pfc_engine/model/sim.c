#include "pfc_engine/model/sim.h"

#include <stdlib.h>

void *sim_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        abort();
    return memory;
}

void sim_release(struct sim *sim)
{
    free((void *)sim->heap);
    *sim = (struct sim){0};
}

static void put(struct sim *sim, size_t place, struct timer *timer)
{
    sim->heap[place] = timer;
    timer->place = place;
}

/* Puts the timer where it belongs, starting from a vacant place. */
static void settle(struct sim *sim, size_t place, struct timer *timer)
{
    while (place > 1 && sim->heap[place / 2]->at > timer->at) {
        put(sim, place, sim->heap[place / 2]);
        place /= 2;
    }
    for (size_t child = 2 * place; child <= sim->count; child = 2 * place) {
        if (child < sim->count && sim->heap[child + 1]->at < sim->heap[child]->at)
            child++;
        if (sim->heap[child]->at >= timer->at)
            break;
        put(sim, place, sim->heap[child]);
        place = child;
    }
    put(sim, place, timer);
}

static void grow(struct sim *sim)
{
    sim->capacity = 2 * sim->capacity + 16;
    sim->heap = reallocarray((void *)sim->heap, sim->capacity + 1, sizeof(struct timer *));
    if (!sim->heap)
        abort();
}

void timer_set(struct sim *sim, struct timer *timer, picos at)
{
    timer->at = max_i64(at, sim->now);
    if (!timer_is_set(timer)) {
        if (sim->count == sim->capacity)
            grow(sim);
        timer->place = ++sim->count;
    }
    settle(sim, timer->place, timer);
}

void timer_cancel(struct sim *sim, struct timer *timer)
{
    if (!timer_is_set(timer))
        return;
    struct timer *last = sim->heap[sim->count--];
    if (last != timer)
        settle(sim, timer->place, last);
    timer->place = 0;
}

void sim_step(struct sim *sim)
{
    struct timer *timer = sim->heap[1];
    timer_cancel(sim, timer);
    sim->now = timer->at;
    timer->fire(timer->context);
}

void sim_run_until(struct sim *sim, picos time)
{
    while (sim_next(sim) <= time)
        sim_step(sim);
    sim->now = max_i64(sim->now, time);
}
