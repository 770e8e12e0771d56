#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "pfc_engine/generate/generator_private.h"
#include "traffic/base/memory.h"
#include "traffic/engine/links.h"

/* For the other cores to start, and for the DUT to learn our addresses. */
#define START_DELAY (20 * MILLISECOND)
#define LONGEST_DRAIN (5 * SECOND)
#define LONGEST_NAP (50 * MILLISECOND)
#define FULL_RING_NAP (500 * MICROSECOND)

/* Work that no sending core may do in real time: reading a capture, or keeping the timeline. */
struct helper {
    const struct generator *generator;
    struct capture_feed *feed; /* NULL for the timeline */
    pthread_t thread;
    bool has_thread; /* else the controller does it between passes */
    atomic_bool is_dismissed;
};

struct work {
    const struct generator *generator;
    struct helper helpers[1 + MOST_REPLAYS];
    size_t helper_count;
    picos sent_by;
};

struct generator *generator_create(struct generator_request request)
{
    struct generator *generator = memory_zeroed(1, sizeof(*generator));
    generator->setup = request.setup;
    generator->job = request.job;
    generator->engine = request.engine;
    generator->is_plan = request.is_plan;
    generator->helper_cpus = request.helper_cpus;
    generator->watcher = request.watcher;
    return generator;
}

void generator_destroy(struct generator *generator)
{
    for (size_t i = 0; i < generator->stream_count; i++) {
        const struct live_stream *live = &generator->streams[i];
        if (live->pauses)
            pause_stream_close(live->pauses);
        if (live->replay) {
            capture_feed_close(live->feed);
            replay_close(live->replay);
        }
    }
    if (generator->timeline)
        timeline_destroy(generator->timeline);
    schedule_reserve(generator->engine, 0, 0);
    free(generator->streams);
    free(generator->patterns);
    free(generator);
}

/* A NIC that kept a stream's frames would make the DUT seem to lose them all. */
static int check_receivers(const struct generator *generator, struct error *error)
{
    for (size_t i = 0; i < generator->job->stream_count; i++) {
        const struct stream_setup *stream = &generator->job->streams[i];
        if (stream->kind < KIND_UDP && stream->to != NO_PORT &&
            engine_abilities(generator->engine, stream->to)->keeps_roce)
            return error_set(error, -EBUSY, "The NIC of port %s " LINKS_KEEPS_ROCE,
                             generator->setup->ports[stream->to].name);
    }
    return 0;
}

int generator_check_links(struct engine *engine, picos listen, struct error *error)
{
    if (!links_await(engine, error))
        return -ENOLINK;
    engine_wait(engine, listen);
    if (links_objection(engine, error))
        return -EBUSY;
    return links_find_gateways(engine, error) ? 0 : -ENOLINK;
}

void generator_teach_addresses(const struct generator *generator)
{
    struct engine *engine = generator->engine;
    bool receives[MAX_PORTS] = {false};
    bool sends[MAX_PORTS] = {false};
    for (size_t i = 0; i < generator->job->stream_count; i++) {
        const struct stream_setup *stream = &generator->job->streams[i];
        if (stream->from != NO_PORT)
            sends[stream->from] = true;
        if (stream_is_data(stream) && stream->to != NO_PORT && stream->to != stream->from)
            receives[stream->to] = true;
    }
    for (size_t i = 0; i < generator->setup->port_count && !engine_halted(engine); i++) {
        if (receives[i] || (sends[i] && engine_abilities(engine, i)->has_wire))
            links_teach_fillers(engine, i);
        if (receives[i])
            links_greet(engine, i);
    }
}

int generator_prepare(struct generator *generator, struct error *error)
{
    const struct engine_config *config = engine_config(generator->engine);
    if (!generator->is_plan) {
        int status = check_receivers(generator, error);
        if (status == 0)
            status = generator_check_links(generator->engine, generator->setup->listen, error);
        if (status != 0)
            return status;
        generator_teach_addresses(generator);
    }
    generator_add_streams(generator);
    generator->timeline = timeline_create(generator);
    for (size_t port = 0; port < config->port_count; port++)
        for (size_t queue = 0; queue < config->cores.queue_counts[port]; queue++)
            port_status(config->cores.queues[port][queue], &generator->before[port][queue]);
    for (size_t port = 0; port < config->port_count; port++)
        generator->xoffs_before[port] = generator_count_xoffs(generator, port);
    generator_start_streams(generator,
                            engine_now(generator->engine) + (generator->is_plan ? 0 : START_DELAY));
    return 0;
}

/* Returns how long its next turn can wait. */
static picos help(const struct helper *helper, picos now)
{
    const struct generator *generator = helper->generator;
    if (!helper->feed)
        return timeline_keep(generator->timeline, now, !helper->has_thread);
    return capture_feed_fill(helper->feed, generator_ring_bytes(generator)) ? 0 : FULL_RING_NAP;
}

static void *keep_helping(void *context)
{
    struct helper *helper = context;
    while (!helper->is_dismissed)
        usleep((useconds_t)divide_up(
            min_i64(LONGEST_NAP, help(helper, engine_now(helper->generator->engine))),
            MICROSECOND));
    return NULL;
}

static void add_helper(struct work *work, struct capture_feed *feed)
{
    const cpu_set_t *cpus = work->generator->helper_cpus;
    struct helper *helper = &work->helpers[work->helper_count++];
    pthread_attr_t attributes;
    *helper = (struct helper){work->generator, .feed = feed};
    if (!cpus || pthread_attr_init(&attributes) != 0)
        return;
    pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
    helper->has_thread = true;
    if (pthread_create(&helper->thread, &attributes, keep_helping, helper) != 0)
        helper->has_thread = false;
    pthread_attr_destroy(&attributes);
}

static void step(const struct work *work, picos deadline)
{
    const picos now = engine_step(work->generator->engine, deadline);
    for (size_t i = 0; i < work->helper_count; i++)
        if (!work->helpers[i].has_thread)
            help(&work->helpers[i], now);
}

/* The engine itself stops the streams at their end, or at a signal. */
static void send_streams(const struct work *work)
{
    const struct generator *generator = work->generator;
    struct engine *engine = generator->engine;
    while (!schedule_is_over(engine))
        step(work, NEVER);
    while (generator->only_expects && !generator_was_interrupted(generator) &&
           engine_now(engine) < generator->run.high)
        step(work, generator->run.high);
}

static void await_last_frames(const struct generator *generator, picos all_sent_at)
{
    struct engine *engine = generator->engine;
    for (picos now = all_sent_at;;) {
        /* Another tester's stream has no end to wait for. */
        const picos longest = generator->only_expects || generator_was_interrupted(generator)
                                  ? QUIET_TIME
                                  : LONGEST_DRAIN;
        const picos end = min_i64(max_i64(all_sent_at, schedule_last_activity(engine)) + QUIET_TIME,
                                  all_sent_at + longest);
        if (now >= end)
            break;
        now = engine_step(engine, end);
    }
    /* After a stall of the host, the time may be up while frames still wait in a ring. */
    engine_empty_rings(engine);
}

static void control(void *context)
{
    struct work *work = context;
    send_streams(work);
    work->sent_by = engine_now(work->generator->engine);
    for (size_t i = 0; i < work->helper_count; i++)
        work->helpers[i].is_dismissed = true;
    if (!work->generator->is_plan)
        await_last_frames(work->generator, work->sent_by);
}

void generator_work(struct generator *generator)
{
    struct work work = {.generator = generator};
    add_helper(&work, NULL);
    for (size_t i = 0; i < generator->stream_count; i++)
        if (generator->streams[i].feed)
            add_helper(&work, generator->streams[i].feed);
    engine_on_cores(generator->engine, control, &work);
    for (size_t i = 0; i < work.helper_count; i++)
        if (work.helpers[i].has_thread)
            pthread_join(work.helpers[i].thread, NULL);
    for (size_t port = 0; port < generator->setup->port_count; port++)
        generator->after[port] = schedule_read_port(generator->engine, port);
    timeline_end(generator->timeline, work.sent_by);
}
