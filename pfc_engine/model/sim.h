/* Virtual time: timers that fire in order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "traffic/units.h"

struct timer {
    void (*fire)(void *context);
    void *context;
    picos at;
    size_t place; /* in the heap, from 1; 0 while not set */
};

struct sim {
    picos now;
    struct timer **heap;
    size_t count;
    size_t capacity;
};

/* Zeroed memory; aborts if there is none. */
void *sim_allocate(size_t bytes);
void sim_release(struct sim *sim);

/* Replaces any earlier setting. A time in the past means now. */
void timer_set(struct sim *sim, struct timer *timer, picos at);
void timer_cancel(struct sim *sim, struct timer *timer);

static inline bool timer_is_set(const struct timer *timer)
{
    return timer->place != 0;
}

static inline picos sim_next(const struct sim *sim)
{
    return sim->count > 0 ? sim->heap[1]->at : NEVER;
}

/* Fires the earliest timer; one must be set. */
void sim_step(struct sim *sim);
void sim_run_until(struct sim *sim, picos time);
