#include "traffic/engine/sample.h"

#include <stdlib.h>

#include "traffic/engine/engine_private.h"

enum {
    QUEUE_PAIRS_PER_PASS = 64
};

struct timed_sample {
    struct flow_sample sample;
    picos at;
};

/* A worker's. It is the worker's to write while it is wanted, and else the reader's. */
struct sampler {
    size_t next_flow;
    uint32_t next_queue_pair;
    int64_t xoffs[MAX_PORTS][PAUSE_CLASSES];
    struct timed_sample flows[];
};

void samples_open(struct engine *engine)
{
    for (size_t core = 0; core < engine->config.cores.count; core++)
        engine->workers[core].sampler = memory_on_own_lines(
            1, sizeof(struct sampler) + engine->scheduled_count * sizeof(struct timed_sample));
}

void samples_close(struct engine *engine)
{
    for (size_t core = 0; core < engine->config.cores.count; core++) {
        struct worker *worker = &engine->workers[core];
        worker->sample_is_wanted = false;
        free(worker->sampler);
        worker->sampler = NULL;
    }
}

/* The receive loop keeps one maximum, so it is put aside here, and begun again. */
static void sample_latency(struct arrivals *arrivals, struct flow_sample *sample)
{
    struct latency *latency = &arrivals->latency;
    sample->latency_max_ns = max_i64(sample->latency_max_ns, latency->most_ns);
    arrivals->earlier_most_ns = (uint32_t)max_i64(arrivals->earlier_most_ns, latency->most_ns);
    latency->most_ns = 0;
    sample->latency_sum_ns = latency_sum(latency, arrivals->earlier_most_ns, &sample->timed_frames);
}

/* Returns whether the flow is done. */
static bool sample_flow(struct worker *worker, const struct flow *flow, picos now)
{
    struct sampler *sampler = worker->sampler;
    struct flow_sample *sample = &sampler->flows[flow->index].sample;
    if (sampler->next_queue_pair == 0)
        sample->received = sample->missing = sample->spanned = 0;
    const int64_t end = min_i64(flow->queue_pairs, sampler->next_queue_pair + QUEUE_PAIRS_PER_PASS);
    for (; sampler->next_queue_pair < end; sampler->next_queue_pair++) {
        const struct sink *sink =
            &worker->counts.sinks[flow->first_queue_pair + sampler->next_queue_pair];
        const int64_t unplaced = sink->strays - sink->unsent;
        sample->received += sink->received + sink->duplicates + unplaced;
        sample->missing += max_i64(0, sink->next - sink->received - unplaced);
        sample->spanned += sink->next;
    }
    if (end < flow->queue_pairs)
        return false;
    sampler->next_queue_pair = 0;
    sampler->flows[flow->index].at = now;
    sample_latency(&worker->counts.arrivals[flow->index], sample);
    if (flow->queue && flow->queue->worker == worker) {
        const struct sender *sender = &flow->queue->sender;
        const bool is_paused = flow->left > 0 && flow->timetable.due < sender->schedule.due.high &&
                               (sender->paused_priorities >> flow->priority & 1) != 0;
        sample->sent = flow->departures.frames;
        sample->paused =
            flow->departures.paused + (is_paused ? now - sender->paused_since[flow->priority] : 0);
    }
    return true;
}

/* The reader's core last held the flow's sample, and the rest is seldom in any cache. */
static void prefetch_for_next_pass(const struct worker *worker, size_t index)
{
    const struct flow *flow = worker->engine->scheduled[index];
    const struct timed_sample *sample = &worker->sampler->flows[index];
    __builtin_prefetch(&flow->queue);
    __builtin_prefetch(&flow->queue_pairs);
    __builtin_prefetch(&worker->counts.arrivals[index].latency, 1);
    __builtin_prefetch(&sample->sample, 1);
    __builtin_prefetch(&sample->at, 1);
}

void samples_go_on(struct worker *worker, picos now)
{
    struct sampler *sampler = worker->sampler;
    const struct engine *engine = worker->engine;
    if (sampler->next_flow < engine->scheduled_count) {
        sampler->next_flow += sample_flow(worker, engine->scheduled[sampler->next_flow], now);
        if (sampler->next_flow < engine->scheduled_count)
            prefetch_for_next_pass(worker, sampler->next_flow);
        return;
    }
    for (size_t i = 0; i < worker->queue_count; i++)
        for (int pause_class = 0; pause_class < PAUSE_CLASSES; pause_class++)
            sampler->xoffs[worker->queues[i]->index][pause_class] =
                (int64_t)worker->queues[i]->traffic.pauses[pause_class].xoff;
    sampler->next_flow = 0;
    worker->sample_is_wanted = false;
}

static void take_all(struct worker *worker, void *now)
{
    worker->sampler->next_flow = worker->sampler->next_queue_pair = 0;
    for (worker->sample_is_wanted = true; worker->sample_is_wanted;)
        samples_go_on(worker, *(const picos *)now);
}

void samples_take(struct engine *engine, picos now)
{
    for (size_t core = 0; core < engine->config.cores.count; core++)
        worker_call(&engine->workers[core], take_all, &now);
}

/* A core that has no queue has no counts, and would never answer. */
void samples_ask(struct engine *engine)
{
    for (size_t core = 0; core < engine->config.cores.count; core++)
        engine->workers[core].sample_is_wanted = engine->workers[core].queue_count > 0;
}

bool samples_are_ready(const struct engine *engine)
{
    for (size_t core = 0; core < engine->config.cores.count; core++)
        if (engine->workers[core].sample_is_wanted)
            return false;
    return true;
}

picos samples_read_flow(const struct flow *flow, struct flow_sample *total)
{
    const struct engine *engine = flow->engine;
    const struct worker *timer = flow->queue ? flow->queue->worker : engine->workers;
    for (size_t core = 0; core < engine->config.cores.count; core++) {
        struct flow_sample *part = &engine->workers[core].sampler->flows[flow->index].sample;
        flow_sample_add(total, part);
        part->latency_max_ns = 0;
    }
    return timer->sampler->flows[flow->index].at;
}

void flow_sample_add(struct flow_sample *total, const struct flow_sample *part)
{
    total->sent += part->sent;
    total->received += part->received;
    total->missing += part->missing;
    total->spanned += part->spanned;
    total->paused = max_i64(total->paused, part->paused);
    total->timed_frames += part->timed_frames;
    total->latency_sum_ns += part->latency_sum_ns;
    total->latency_max_ns = max_i64(total->latency_max_ns, part->latency_max_ns);
}

int64_t samples_read_xoffs(const struct engine *engine, size_t port, int pause_class)
{
    int64_t xoffs = 0;
    for (size_t core = 0; core < engine->config.cores.count; core++)
        xoffs += engine->workers[core].sampler->xoffs[port][pause_class];
    return xoffs;
}
