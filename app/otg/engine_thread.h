/* The thread that controls the engine, and does the tasks of other threads between its passes.
 *
 * The model's clock is kept from running ahead of the real one. If it falls behind, a task waits
 * for it, so that a client that sleeps for a second finds that a second has passed. */
#pragma once

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#include "pfc_engine/generate/live_job.h"

enum task_kind {
    TASK_BETWEEN_PASSES,
    TASK_AT_REST /* of the other cores */
};

struct engine_thread {
    struct engine *engine;
    struct live_job *job;
    bool is_modelled;
    /* Is called about ten times a second. `at_rest` is whether the other cores are. */
    void (*tick)(void *context, picos now, bool at_rest);
    void *context;

    struct task *_Atomic pending;
    sem_t done;
    atomic_bool is_too_old;
    picos now;
    picos next_tick;
    picos origin;  /* the real time at which the model's clock would have read 0 */
    picos horizon; /* up to which the model may run */
    struct timespec began;
};

/* For a thread whose members above `pending` are set. */
void engine_thread_open(struct engine_thread *thread);
void engine_thread_close(struct engine_thread *thread);
/* For the thread itself: makes a pass or, while streams run, as many as it can on all cores. */
void engine_thread_work(struct engine_thread *thread);
/* The same thread, in a task: makes passes for this long. */
void engine_thread_wait(struct engine_thread *thread, picos duration);

/* Whether a signal has come, or the clock has run as long as it can. For any thread. */
bool engine_thread_must_end(const struct engine_thread *thread);
/* For one other thread at a time. Returns when it is done. */
void engine_thread_call(struct engine_thread *thread, enum task_kind kind,
                        void (*run)(void *argument), void *argument);
