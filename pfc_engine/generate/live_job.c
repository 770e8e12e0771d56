#include "pfc_engine/generate/live_job.h"

#include <errno.h>
#include <stdlib.h>

#include "pfc_engine/generate/stream_control.h"
#include "traffic/base/memory.h"

/* Leaves room for a storm beside streams that fill the link. */
#define FULL_LINK 1.001

struct live_job {
    struct job job;
    struct stream_setup *streams;
    struct generator *generator;
    struct engine *engine;
    struct stream_control *controls;
    struct stream_control *next; /* the first to be looked at; NULL if all are stopped */
};

struct live_job *live_job_create(const struct setup *setup, const struct job *job,
                                 struct engine *engine)
{
    struct live_job *live = memory_zeroed(1, sizeof(*live));
    live->job = *job;
    live->job.streams = live->streams = memory_zeroed(job->stream_count, sizeof(*live->streams));
    live->controls = memory_zeroed(job->stream_count, sizeof(*live->controls));
    live->engine = engine;
    for (size_t i = 0; i < job->stream_count; i++)
        live->streams[i] = job->streams[i];
    live->generator =
        generator_create((struct generator_request){setup, &live->job, .engine = engine});
    generator_teach_addresses(live->generator);
    generator_add_streams(live->generator);
    /* With an end, however far off, a port waits out any pause. */
    generator_schedule_ports(live->generator, (struct span){engine_now(engine), NEVER - 1}, NEVER);
    for (size_t i = 0; i < job->stream_count; i++)
        live->controls[i] = (struct stream_control){live->generator, &live->generator->streams[i],
                                                    &live->streams[i], .look_at = NEVER};
    return live;
}

void live_job_destroy(struct live_job *job)
{
    live_job_stop(job, NULL);
    generator_destroy(job->generator);
    free(job->controls);
    free(job->streams);
    free(job);
}

static void find_next(struct live_job *job)
{
    job->next = NULL;
    for (struct stream_control *control = job->controls;
         control != END_OF(job->controls, job->job.stream_count); control++)
        if (control->look_at < (job->next ? job->next->look_at : NEVER))
            job->next = control;
}

/* One stream at a time, so that the ports are not left for long. */
picos live_job_step(struct live_job *job, picos deadline)
{
    struct stream_control *next = job->next;
    const picos now = engine_step(job->engine, next ? min_i64(deadline, next->look_at) : deadline);
    if (!next || now < next->look_at)
        return now;
    control_look(next);
    for (size_t i = 0; next->stage == STOPPED && next->live->pauses && i < job->job.stream_count;
         i++)
        if (job->streams[i].to == next->setup->from)
            control_await_held_frames(&job->controls[i]);
    find_next(job);
    return now;
}

bool live_job_is_running(const struct live_job *job)
{
    return job->next != NULL;
}

static bool is_any_running(const struct live_job *job, const bool *chosen)
{
    for (size_t i = 0; i < job->job.stream_count; i++)
        if (job->controls[i].stage != STOPPED && (!chosen || chosen[i]))
            return true;
    return false;
}

void live_job_stop(struct live_job *job, const bool *chosen)
{
    for (size_t i = 0; i < job->job.stream_count; i++)
        if (!chosen || chosen[i])
            control_stop(&job->controls[i]);
    find_next(job);
    while (is_any_running(job, chosen))
        live_job_step(job, NEVER);
}

/* Either array may be NULL. A port's load is highest when one of its streams starts. */
static int check_load(const struct live_job *job, const bool *starting, const struct rate *rates,
                      struct error *error)
{
    const size_t count = job->job.stream_count;
    const picos now = engine_now(job->engine);
    struct demand *demands = memory_zeroed(count, sizeof(*demands));
    int status = 0;
    for (size_t i = 0; i < count; i++)
        demands[i] =
            control_demand(&job->controls[i], starting && starting[i],
                           rates && rate_is_given(rates[i]) ? rates[i] : job->streams[i].rate, now);
    for (size_t i = 0; i < count && status == 0; i++) {
        const picos start = demands[i].time.low;
        const struct port_setup *port = &job->generator->setup->ports[job->streams[i].from];
        double load = 0;
        for (size_t k = 0; k < count; k++)
            if (job->streams[k].from == job->streams[i].from && demands[k].time.low <= start &&
                start < demands[k].time.high)
                load += demands[k].share;
        if (load > FULL_LINK)
            status = error_set(error, -ERANGE,
                               "Once \"%s\" is sending, the flows of port %s come to %.4g%% of its "
                               "%s link. Lower their rates, or run them at different times",
                               job->streams[i].name, port->name, 100 * load,
                               speed_text(port->speed_bps).text);
    }
    free(demands);
    return status;
}

int live_job_start(struct live_job *job, const bool *chosen, struct error *error)
{
    const int status = check_load(job, chosen, NULL, error);
    if (status != 0)
        return status;
    for (size_t i = 0; i < job->job.stream_count; i++)
        if (chosen[i])
            control_reset(&job->controls[i]);
    const picos origin = engine_now(job->engine) + LIVE_START_DELAY;
    for (size_t i = 0; i < job->job.stream_count; i++)
        if (chosen[i])
            control_start(&job->controls[i], origin);
    find_next(job);
    return 0;
}

int live_job_set_rates(struct live_job *job, const struct rate *rates, struct error *error)
{
    const int status = check_load(job, NULL, rates, error);
    for (size_t i = 0; status == 0 && i < job->job.stream_count; i++)
        if (rate_is_given(rates[i]))
            control_set_rate(&job->controls[i], rates[i]);
    find_next(job);
    return status;
}

struct stream_progress live_job_read(struct live_job *job, size_t stream)
{
    return control_read(&job->controls[stream]);
}
