#include "app/otg/engine_thread.h"

#include <time.h>
#include <unistd.h>

#include "pfc_engine/config/key.h"

#define TICK (100 * MILLISECOND)
#define MODEL_NAP (500 * MICROSECOND)
/* A model that can't keep up is waited for this long, and then its clock is left behind. */
#define LONGEST_CATCHING_UP (20 * SECOND)
/* Time that a client spends waiting for an answer is not owed to it, once it is more than this. */
#define SHORTEST_FORGIVEN (20 * MILLISECOND)

struct task {
    enum task_kind kind;
    void (*run)(void *argument);
    void *argument;
    picos asked_at; /* in real time */
};

static picos real_time(const struct engine_thread *thread)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec - thread->began.tv_sec) * SECOND +
           (now.tv_nsec - thread->began.tv_nsec) * NANOSECOND;
}

void engine_thread_open(struct engine_thread *thread)
{
    sem_init(&thread->done, 0, 0);
    clock_gettime(CLOCK_MONOTONIC, &thread->began);
    thread->next_tick = thread->horizon = thread->now = engine_now(thread->engine);
    thread->origin = -thread->now;
}

void engine_thread_close(struct engine_thread *thread)
{
    sem_destroy(&thread->done);
}

bool engine_thread_must_end(const struct engine_thread *thread)
{
    return engine_halted(thread->engine) == HALTED_BY_SIGNAL || thread->is_too_old;
}

/* NULL if there is none, or if the model has yet to reach its time. */
static struct task *due_task(const struct engine_thread *thread)
{
    struct task *task = atomic_load_explicit(&thread->pending, memory_order_acquire);
    if (!task || !thread->is_modelled || thread->now >= task->asked_at - thread->origin)
        return task;
    return engine_thread_must_end(thread) ||
                   real_time(thread) > task->asked_at + LONGEST_CATCHING_UP
               ? task
               : NULL;
}

static void do_task(struct engine_thread *thread, const struct task *task)
{
    task->run(task->argument);
    thread->horizon = thread->now = engine_now(thread->engine);
    const picos lag = real_time(thread) - thread->origin - thread->now;
    if (lag < 0 || lag > SHORTEST_FORGIVEN)
        thread->origin += lag;
    thread->pending = NULL;
    sem_post(&thread->done);
}

static picos model_horizon(struct engine_thread *thread)
{
    if (thread->now < thread->horizon)
        return thread->horizon;
    if (!thread->pending && real_time(thread) - thread->origin < thread->now + MODEL_NAP)
        usleep(MODEL_NAP / MICROSECOND);
    return thread->horizon = real_time(thread) - thread->origin;
}

/* Returns whether a tick was due. */
static bool make_pass(struct engine_thread *thread, bool at_rest)
{
    thread->now = live_job_step(thread->job, thread->is_modelled
                                                 ? min_i64(thread->next_tick, model_horizon(thread))
                                                 : NEVER);
    if (thread->now < thread->next_tick)
        return false;
    thread->next_tick = thread->now + TICK;
    thread->is_too_old = thread->now >= LONGEST_DURATION;
    thread->tick(thread->context, thread->now, at_rest);
    return true;
}

/* So a task that finds no stream running has the other cores at rest, whatever its kind. */
static void work_on_cores(void *context)
{
    struct engine_thread *thread = context;
    while (!(make_pass(thread, false) && engine_thread_must_end(thread)) &&
           live_job_is_running(thread->job)) {
        const struct task *task = due_task(thread);
        if (task && task->kind == TASK_AT_REST)
            return;
        if (task)
            do_task(thread, task);
    }
}

void engine_thread_work(struct engine_thread *thread)
{
    if (live_job_is_running(thread->job))
        engine_on_cores(thread->engine, work_on_cores, thread);
    else
        make_pass(thread, true);
    const struct task *task = due_task(thread);
    if (task)
        do_task(thread, task);
}

void engine_thread_wait(struct engine_thread *thread, picos duration)
{
    const picos end = engine_now(thread->engine) + duration;
    while (live_job_step(thread->job, end) < end)
        continue;
}

void engine_thread_call(struct engine_thread *thread, enum task_kind kind,
                        void (*run)(void *argument), void *argument)
{
    struct task task = {kind, run, argument, real_time(thread)};
    thread->pending = &task;
    while (sem_wait(&thread->done) != 0)
        continue;
}
