/* Lays a job's streams out as the engine's flows, over queue pairs, queues and cores. */
#include "pfc_engine/generate/generator_private.h"
#include "traffic/base/memory.h"
#include "traffic/engine/links.h"
#include "traffic/engine/timetable.h"

enum {
    GRACE_ONE_IN = 100,
    SMOOTH_RAMP_STEPS = 1000,
    FEWEST_IN_UNEVEN_PART = 20
};

static int64_t data_streams_from(const struct job *job, size_t port)
{
    int64_t count = 0;
    for (size_t i = 0; i < job->stream_count; i++)
        if (!stream_is_pauses(&job->streams[i]) && job->streams[i].from == port)
            count += job->streams[i].copies;
    return count;
}

static bool paces_by_wire(const struct generator *generator, size_t port)
{
    return generator->job->wire_paced &&
           wire_clock_is_possible(engine_port(generator->engine, port));
}

/* A port that must obey promptly sends from the core that reads its pauses. */
static size_t sending_queues(const struct generator *generator, size_t port)
{
    return paces_by_wire(generator, port) || (generator->job->obeying_ports >> port & 1)
               ? 1
               : engine_config(generator->engine)->cores.queue_counts[port];
}

/* With fewer streams than queues, a steady stream is split, each part with its own queue pairs.
 * It gets more of those if need be, unless its fields say which there are. */
static size_t flows_for(const struct generator *generator, const struct stream_setup *stream)
{
    if (!stream_is_data(stream))
        return 0;
    if (stream->from == NO_PORT || stream->burst > 1 || stream->cycle != UNSET)
        return 1;
    const size_t queues = sending_queues(generator, stream->from);
    if (queues <= 1 || data_streams_from(generator->job, stream->from) >= (int64_t)queues)
        return 1;
    const bool is_fixed = field_is_given(&stream->fields, FIELD_QUEUE_PAIR) ||
                          field_is_given(&stream->fields, FIELD_SOURCE_PORT) ||
                          fields_combinations(&stream->fields, 1, 1) > 1;
    if (!is_fixed)
        return queues;
    /* The parts have equal rates, so they need nearly equal numbers of combinations. */
    int64_t parts = (int64_t)queues;
    while (stream->queue_pairs % parts != 0 && stream->queue_pairs / parts < FEWEST_IN_UNEVEN_PART)
        parts--;
    return (size_t)parts;
}

static void list_streams(struct generator *generator)
{
    const struct job *job = generator->job;
    generator->stream_count = (size_t)job_copies(job);
    generator->patterns = memory_zeroed(job->stream_count, sizeof(struct pattern));
    generator->streams = memory_zeroed(generator->stream_count, sizeof(struct live_stream));

    struct live_stream *live = generator->streams;
    for (size_t i = 0; i < job->stream_count; i++) {
        const struct stream_setup *setup = &job->streams[i];
        struct live_stream first = {.setup = setup, .flow_count = flows_for(generator, setup)};
        generator->only_expects |= setup->from == NO_PORT;
        if (stream_is_data(setup)) {
            const bool is_routed = setup->from != NO_PORT && !stream_is_cyclic(setup);
            stream_build_pattern(setup, generator->engine,
                                 is_routed ? links_neighbours(generator->engine, setup->from)
                                           : NULL,
                                 &generator->patterns[i]);
            first.pattern = &generator->patterns[i];
            first.queue_pairs = (uint32_t)max_i64(setup->queue_pairs, (int64_t)first.flow_count);
            generator->data_stream_count += (size_t)setup->copies;
        }
        for (; first.copy < setup->copies; first.copy++)
            *live++ = first;
    }
}

static int64_t share_of(int64_t total, size_t part, size_t parts)
{
    return total / (int64_t)parts + ((int64_t)part < total % (int64_t)parts);
}

/* `next_queue` counts each port's flows, which take its queues in turn. */
static void add_flows(const struct generator *generator, struct live_stream *live,
                      size_t next_queue[MAX_PORTS])
{
    const struct stream_setup *setup = live->setup;
    uint32_t combination = 0;
    for (size_t i = 0; i < live->flow_count; i++) {
        struct flow_spec spec = {
            .pattern = live->pattern,
            .from = setup->from,
            .to = setup->to,
            .priority = (int)setup->priority,
            .queue_pairs = (uint32_t)share_of(live->queue_pairs, i, live->flow_count),
            .first_combination = combination,
            .device = live->copy,
            .policy = stream_is_unpaced(setup) ? FLOW_UNPACED : FLOW_CATCHES_UP,
            .rate = setup->rate,
            .shares = setup->shares * (int64_t)live->flow_count,
            .reflected = setup->reflect != 0};
        if (setup->from != NO_PORT)
            spec.queue = next_queue[setup->from]++ % sending_queues(generator, setup->from);
        live->flows[i] = schedule_add(generator->engine, &spec);
        combination += spec.queue_pairs;
    }
}

static void add_replay(const struct generator *generator, struct live_stream *live)
{
    const struct stream_setup *setup = live->setup;
    const size_t ring_bytes = generator_ring_bytes(generator);
    live->replay = replay_open(
        generator->engine, &(struct replay_spec){setup->from, setup->to, stream_is_unpaced(setup),
                                                 ring_bytes, &setup->capture->addresses});
    live->feed =
        capture_feed_open(setup, live->replay, engine_speed(generator->engine, setup->from));
    capture_feed_fill(live->feed, ring_bytes);
}

/* A capture may hold frames that an earlier run numbered, so no flow gets their queue pairs. */
static uint32_t queue_pairs_of_captures(const struct job *job)
{
    int64_t count = 0;
    for (size_t i = 0; i < job->stream_count; i++)
        if (job->streams[i].capture)
            count = max_i64(count, (int64_t)job->streams[i].capture->queue_pairs -
                                       FIRST_SCHEDULED_QUEUE_PAIR);
    return (uint32_t)count;
}

void generator_add_streams(struct generator *generator)
{
    size_t next_queue[MAX_PORTS] = {0};
    size_t flows = 0;
    uint32_t queue_pairs = 0;
    list_streams(generator);
    for (size_t i = 0; i < generator->stream_count; i++) {
        flows += generator->streams[i].flow_count;
        queue_pairs += generator->streams[i].queue_pairs;
        if (generator->streams[i].setup->capture)
            add_replay(generator, &generator->streams[i]);
    }
    const uint32_t skipped = flows > 0 ? queue_pairs_of_captures(generator->job) : 0;
    schedule_reserve(generator->engine, flows, skipped + queue_pairs);
    schedule_skip_queue_pairs(generator->engine, skipped);
    for (size_t i = 0; i < generator->stream_count; i++)
        add_flows(generator, &generator->streams[i], next_queue);
    for (size_t i = 0; i < generator->job->stream_count; i++) {
        const struct field *given = &generator->job->streams[i].fields.of[FIELD_QUEUE_PAIR];
        for (uint32_t n = 0; n < given->value_count; n++)
            schedule_share_queue_pair(generator->engine, get_be32(field_value_at(given, n).bytes));
    }
}

static struct flow_times times_of(const struct generator *generator, const struct live_stream *live)
{
    const struct stream_setup *setup = live->setup;
    return (struct flow_times){.start = generator->run.low + stream_phase(setup, live->copy),
                               .burst = setup->burst,
                               .cycle = max_i64(0, setup->cycle),
                               .count = setup->count == UNSET ? INT64_MAX : setup->count};
}

static struct ramp ramp_of(const struct generator *generator, const struct live_stream *live)
{
    const struct stream_setup *setup = live->setup;
    const int64_t speed = engine_speed(generator->engine, setup->from);
    const int64_t steps = setup->ramp_steps == UNSET ? SMOOTH_RAMP_STEPS : setup->ramp_steps;
    const picos length =
        setup->ramp_time == UNSET ? generator->job->duration - setup->start : setup->ramp_time;
    return (struct ramp){generator->run.low + setup->start, max_i64(1, length / steps), steps,
                         stream_last_frames_per_second(setup, live->pattern, speed) /
                             stream_frames_per_second(setup, live->pattern, speed)};
}

/* The copies and flows of a steady stream start spread over one interval, not all at once. */
static void start_flows(const struct generator *generator, struct live_stream *live,
                        const struct flow_times *whole)
{
    const struct stream_setup *setup = live->setup;
    const int64_t flows = (int64_t)live->flow_count;
    picos step = 0;
    if (setup->from != NO_PORT && setup->cycle == UNSET && setup->burst == 1 &&
        !stream_is_unpaced(setup))
        step =
            timetable_interval(setup->rate, live->pattern->shape_frame_bytes[0],
                               engine_speed(generator->engine, setup->from), setup->shares * flows)
                .whole /
            (setup->copies * flows);
    if (stream_is_ramp(setup) && setup->from != NO_PORT)
        live->ramp = ramp_of(generator, live);
    for (size_t i = 0; i < live->flow_count; i++) {
        struct flow_times times = *whole;
        flow_set_ramp(live->flows[i], &live->ramp);
        times.start += step * (live->copy * flows + (int64_t)i);
        if (whole->count != INT64_MAX)
            times.count = share_of(whole->count, i, live->flow_count);
        flow_start(live->flows[i], &times);
    }
}

/* A wire-paced storm fills its port's wire, so that port must have no data to send. */
static void start_pauses(const struct generator *generator, struct live_stream *live,
                         const struct flow_times *times)
{
    const struct stream_setup *setup = live->setup;
    uint8_t frame[PAUSE_LENGTH];
    stream_write_pause(setup, generator->engine, frame);
    live->choice = data_streams_from(generator->job, setup->from) == 0
                       ? engine_config(generator->engine)->hold
                       : HOLD_CHOICE_PLAIN;
    live->pauses = pause_stream_start(
        generator->engine,
        &(struct pause_stream_spec){
            .port = setup->from,
            .pause = stream_pause(setup),
            .frame = frame,
            .end = min_i64(generator->run.high,
                           setup->storm == UNSET ? NEVER : times->start + setup->storm),
            .is_storm = setup->storm != UNSET,
            .choice = live->choice,
            .times = *times,
            .rate = setup->rate,
            .late = generator->job->late});
}

void generator_start_stream(const struct generator *generator, struct live_stream *live,
                            const struct flow_times *times)
{
    if (live->pattern)
        start_flows(generator, live, times);
    else if (live->replay)
        replay_start(live->replay, times->start);
    else
        start_pauses(generator, live, times);
}

void generator_schedule_ports(struct generator *generator, struct span run, picos give_up_at)
{
    const struct job *job = generator->job;
    generator->run = run;
    for (size_t port = 0; port < generator->setup->port_count; port++) {
        const bool by_wire = paces_by_wire(generator, port);
        generator->wire_pacing_refused |= job->wire_paced && !by_wire && !generator->is_plan;
        schedule_port(
            generator->engine, port,
            &(struct port_schedule){.due = run,
                                    .give_up_at = give_up_at,
                                    .late = job->late,
                                    .obeys_pfc = job->obey_pfc || (job->obeying_ports >> port & 1),
                                    .by_wire = by_wire,
                                    .checks_icrc = job->check_icrc != 0});
    }
}

void generator_start_streams(struct generator *generator, picos start)
{
    const picos duration = generator->job->duration;
    const picos end = min_i64(NEVER, start + duration);
    const picos grace = min_i64(LONGEST_GRACE, duration / GRACE_ONE_IN);
    generator_schedule_ports(generator, (struct span){start, end}, min_i64(NEVER, end + grace));
    for (size_t i = 0; i < generator->stream_count; i++) {
        const struct flow_times times = times_of(generator, &generator->streams[i]);
        generator_start_stream(generator, &generator->streams[i], &times);
    }
}
