#include "pfc_engine/procedure/industrial/background_load.h"

#include "pfc_engine/measure/estimate.h"

/* A virtual DUT may be far slower than its nominal links, and stalls with its host. */
#define QUIET_WITHOUT_WIRE (50 * MILLISECOND)
enum {
    RANDOM_FOR_LOAD = 0x6c6f6164,
    QUEUE_FRAMES = 2, /* a wait of this many is a queue */
    QUIET_GAPS = 4,
    UNAIMED_ONE_IN = 4,
    AIM_ONE_IN = 16,     /* a cyclic frame is due in this last part of an aimed burst */
    OVERFLOW_ONE_IN = 4, /* the part of a burst that is expected to find the buffer full */
};

static picos slot_at(const struct background_load *load, size_t port)
{
    return slot_time(load->frame_bytes, engine_speed(load->engine, port));
}

void background_open(struct background_load *load, struct run *run,
                     const struct cyclic_params *params, uint64_t sources, size_t target)
{
    *load = (struct background_load){
        .run = run,
        .engine = run_engine(run),
        .params = params,
        .target = target,
        .frame_bytes =
            params->burst_frame_bytes == UNSET ? run_largest_frame(run) : params->burst_frame_bytes,
        .random = random_seeded(run_setup(run)->seed, RANDOM_FOR_LOAD)};
    for (; sources != 0 && load->flow_count < MOST_LOAD_PORTS; sources &= sources - 1) {
        const size_t port = (size_t)__builtin_ctzll(sources);
        load->flows[load->flow_count++] =
            flow_open(load->engine, port, target, (int)params->burst_priority, load->frame_bytes);
        load->slowest_slot = max_i64(load->slowest_slot, slot_at(load, port));
    }
}

void background_close(struct background_load *load)
{
    for (size_t i = 0; i < load->flow_count; i++)
        flow_close(load->flows[i]);
}

struct flow *background_flow_from(const struct background_load *load, size_t port)
{
    for (size_t i = 0; i < load->flow_count; i++)
        if (flow_from(load->flows[i]) == port)
            return load->flows[i];
    return NULL;
}

static picos pause_time(const struct background_load *load)
{
    const picos longest = quanta_time(PAUSE_MAX_QUANTA, engine_speed(load->engine, load->target));
    return min_i64(min_i64(load->params->pause_time, longest), engine_hold_limit(load->engine));
}

/* This much silence after a burst that lost frames means that the rest have drained. */
static picos quiet_time(const struct background_load *load, picos cycle)
{
    const bool has_wire = engine_abilities(load->engine, load->target)->has_wire;
    /* The preflight's frames were the shortest, and ours may be stored at as many hops. */
    const picos transit = run_preflight(load->run)->loop.high *
                          divide_up(load->frame_bytes, run_smallest_frame(load->run));
    return max_i64(has_wire ? transit : QUIET_WITHOUT_WIRE, 2 * cycle) + pause_time(load);
}

picos background_period(const struct background_load *load, int64_t burst_frames, picos cycle)
{
    const picos slot = max_i64(load->slowest_slot, slot_at(load, load->target));
    return 2 * burst_frames * slot + quiet_time(load, cycle) + 2 * cycle;
}

static picos burst_length(const struct background_load *load, int64_t frames_each)
{
    return frames_each * (load->slowest_slot + load->slowest_slot / CLOCK_TOLERANCE_ONE_IN);
}

int64_t background_telling_bursts(const struct background_load *load, int64_t burst_frames,
                                  picos cycle)
{
    const picos length = burst_length(load, divide_up(burst_frames, (int64_t)load->flow_count));
    return max_i64(2, INT64_C(2) * FEWEST_EXPOSED_FRAMES / (1 + length / OVERFLOW_ONE_IN / cycle));
}

static int64_t due_before(const struct due_times *due, picos time)
{
    return divide_up(max_i64(0, time - due->first_due), due->cycle);
}

/* Every other time it is one of the slowest, so that many quick ones cannot crowd those out. */
static const struct due_times *choose_device(struct background_load *load)
{
    const size_t first = (size_t)random_below(&load->random, (int64_t)load->timetable_size);
    const struct due_times *chosen = &load->timetable[first];
    for (size_t i = 1; load->record.bursts % 2 == 0 && i < load->timetable_size; i++) {
        const struct due_times *due = &load->timetable[(first + i) % load->timetable_size];
        chosen = due->cycle > chosen->cycle ? due : chosen;
    }
    return chosen;
}

/* Left to chance, a burst that is short beside the cycle would seldom meet a cyclic frame. */
static picos choose_start(struct background_load *load, picos earliest)
{
    if (load->record.bursts % UNAIMED_ONE_IN == UNAIMED_ONE_IN - 1)
        return earliest + random_below(&load->random, load->cycle);
    const struct due_times *due = choose_device(load);
    const picos length = burst_length(load, load->frames_each);
    const picos lead = length - random_below(&load->random, length / AIM_ONE_IN + 1);
    return due->first_due + due_before(due, earliest + lead) * due->cycle - lead;
}

/* From the turn of the first frame that was lost to the end of the burst. */
static int64_t count_exposed(const struct background_load *load, const struct flow *flow)
{
    const picos ended = flow_pacer(flow)->turn;
    const picos began =
        ended - (flow_sent(flow) - flow_sink(flow)->unbroken) * slot_at(load, flow_from(flow));
    int64_t count = 0;
    for (size_t i = 0; flow_received(flow) < flow_sent(flow) && i < load->timetable_size; i++)
        count += due_before(&load->timetable[i], ended) - due_before(&load->timetable[i], began);
    return count;
}

void background_begin(struct background_load *load, int64_t burst_frames, picos cycle,
                      struct span times)
{
    load->record = (struct background_record){0};
    load->frames_each = burst_frames > 0 ? divide_up(burst_frames, (int64_t)load->flow_count) : 0;
    load->cycle = cycle;
    load->next_burst = burst_frames > 0 ? choose_start(load, times.low) : times.high;
    load->end = times.high;
    load->queued_until = 0;
    for (size_t i = 0; i < load->flow_count; i++) {
        flow_recount(load->flows[i]);
        load->quickest[i] = (struct span){NEVER, NEVER};
    }
}

static void send_pause(struct background_load *load)
{
    const struct cyclic_params *params = load->params;
    const picos quantum = quanta_time(1, engine_speed(load->engine, load->target));
    const int stopped =
        params->flow_control == CYCLIC_PFC ? (int)params->burst_priority : WHOLE_LINK;
    const struct pause pause =
        pause_for_class(stopped, (uint16_t)divide_up(pause_time(load), quantum));
    load->record.pauses_sent += engine_send_pause(load->engine, load->target, &pause);
}

static void begin_burst(struct background_load *load, picos now)
{
    load->next_burst = NEVER;
    load->active_at = load->heard_at = now;
    load->longest_gap = 0;
    for (size_t i = 0; i < load->flow_count; i++) {
        /* Just under line rate and only just ahead, so that no queue forms in our own ring. */
        const picos slot = slot_at(load, flow_from(load->flows[i]));
        flow_restart(load->flows[i],
                     pacer_make(slot + slot / CLOCK_TOLERANCE_ONE_IN,
                                max_i64(slot, run_preflight(load->run)->loop.high)));
        /* Ports that began together would keep step, and a cyclic frame could then always arrive
         * just as the full buffer has made room. */
        load->starts_at[i] = now + (load->flow_count > 1 ? random_below(&load->random, slot) : 0);
    }
    if (pause_time(load) > 0)
        send_pause(load);
}

static void end_burst(struct background_load *load, picos now)
{
    struct background_record *record = &load->record;
    const int64_t lost_before = record->sent - record->received;
    int64_t exposed = 0;
    for (size_t i = 0; i < load->flow_count; i++) {
        exposed = max_i64(exposed, count_exposed(load, load->flows[i]));
        record->sent += flow_sent(load->flows[i]);
        record->received += flow_received(load->flows[i]);
        flow_recount(load->flows[i]);
    }
    record->bursts++;
    record->exposed += exposed;
    record->overflows += record->sent - record->received > lost_before;
    load->next_burst = choose_start(load, now + load->cycle);
}

/* Returns when a flow may go on or the run ends, if there are frames left to send; else NEVER. */
static picos let_flows_send(struct background_load *load, const struct pause_timers *timers,
                            picos now)
{
    picos next = NEVER;
    for (size_t i = 0; i < load->flow_count; i++) {
        struct flow *flow = load->flows[i];
        const picos held_until =
            max_i64(load->starts_at[i], pause_timers_until(&timers[flow_from(flow)],
                                                           (int)load->params->burst_priority));
        flow_set_limit(flow,
                       held_until > now || now >= load->end ? flow_sent(flow) : load->frames_each);
        if (flow_sent(flow) < load->frames_each && now < load->end)
            next = min_i64(next, held_until > now ? min_i64(held_until, load->end) : load->end);
        load->active_at = max_i64(load->active_at, flow_status(flow)->sent_at);
    }
    return next;
}

picos background_keep_up(struct background_load *load, const struct pause_timers *timers, picos now)
{
    if (load->next_burst != NEVER) {
        if (load->next_burst >= load->end)
            return NEVER;
        if (now < load->next_burst)
            return load->next_burst;
        begin_burst(load, now);
    }
    const picos next = let_flows_send(load, timers, now);
    if (next != NEVER)
        return next;
    bool complete = true;
    for (size_t i = 0; i < load->flow_count; i++)
        complete &= flow_received(load->flows[i]) == flow_sent(load->flows[i]);
    const picos drained_at =
        load->active_at + max_i64(quiet_time(load, load->cycle), QUIET_GAPS * load->longest_gap);
    if (!complete && now < drained_at)
        return drained_at;
    end_burst(load, now);
    return load->next_burst < load->end ? load->next_burst : NEVER;
}

void background_see(struct background_load *load, const struct arrival *arrival)
{
    const struct flow *flow = arrival->flow;
    size_t place = 0;
    while (place < load->flow_count && load->flows[place] != flow)
        place++;
    if (place == load->flow_count)
        return;
    const picos gap = arrival->seen.high - load->heard_at;
    load->heard_at = arrival->seen.high;
    load->active_at = max_i64(load->active_at, load->heard_at);
    load->longest_gap = max_i64(load->longest_gap, min_i64(gap, QUIET_WITHOUT_WIRE));
    /* More frames in flight than a flow remembers can only be in a queue. */
    bool queued = flow_sent(flow) - arrival->index >= FLOW_MEMORY;
    picos backlog = 0;
    if (!queued) {
        /* Without a wire a frame leaves when it is handed over, ahead of its turn. */
        const picos turn = flow_turn_of(flow, arrival->index);
        const bool has_wire = engine_abilities(load->engine, flow_from(flow))->has_wire;
        const struct span transit = span_between(
            (struct span){turn - (has_wire ? 0 : flow_pacer(flow)->lead), turn}, arrival->seen);
        struct span *quickest = &load->quickest[place];
        *quickest = (struct span){min_i64(quickest->low, transit.low),
                                  min_i64(quickest->high, transit.high)};
        const struct span wait = span_between(*quickest, transit);
        span_raise(&load->record.queue_delay, wait);
        backlog =
            min_i64(wait.low, (flow_sent(flow) - 1 - arrival->index) * slot_at(load, load->target));
        queued = wait.low >=
                 QUEUE_FRAMES * slot_at(load, load->target) + run_preflight(load->run)->loop.high;
    }
    /* The queue still stands while a train of cyclic frames keeps its frames from arriving. */
    if (queued)
        load->queued_until =
            arrival->seen.high + max_i64(backlog, 2 * max_i64(gap, slot_at(load, load->target)));
    load->record.queued |= queued;
}
