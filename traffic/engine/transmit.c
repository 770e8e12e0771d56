/* One pass of a queue's sender. It follows the DUT's pauses, fills a batch with the frames that are
 * due, hands that to the port, and credits each flow with what the port took. Read it from
 * transmit_due(), at the end. These steps are in one file so that they compile into one loop. */
#include "traffic/engine/engine_private.h"

enum {
    RETRY_AFTER_FRAMES = 16,
    SHORTEST_TURN = 8,
    /* This many paced flows outgrow the cache, so one that is behind catches up in longer turns. */
    MANY_FLOWS = 256,
    TURN_AMONG_MANY = 16,
    TURNS_AHEAD = 4,        /* how long before its turn an unpaced flow is fetched into the cache */
    FEWEST_FOR_A_LINE = 32, /* a heap of fewer flows is quick enough */
    UNPACED_BURSTS_PER_PASS = 4
};

static inline struct frame_run take_frames(struct flow *flow, int64_t most)
{
    const struct frame_run run = stream_take(&flow->stream, most);
    flow->left -= run.count;
    atomic_store_explicit(&flow->taken,
                          atomic_load_explicit(&flow->taken, memory_order_relaxed) + run.count,
                          memory_order_release);
    return run;
}

/* Fetches the fields that a turn touches, for a flow whose turn is near. */
static inline void prefetch_flow(const struct flow *flow)
{
    for (size_t at = 0; at < offsetof(struct flow, intervals[1]); at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)flow + at, 1);
}

/* The same for its first template, once those fields have had time to come. */
static inline void prefetch_template(const struct flow *flow)
{
    for (size_t at = 0; at < (size_t)3 * CACHE_LINE_BYTES; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)flow->stream.frames + at);
}

/* A paused sender owes nothing for the pause, so its whole timetable moves. */
static void resume(struct sender *sender, int priority, picos now)
{
    const picos paused = now - sender->paused_since[priority];
    struct send_order *paced = &sender->paced[priority];
    send_order_empty_line(paced);
    for (size_t i = 0; i < paced->count; i++) {
        struct turn *turn = &paced->turns[i];
        turn->flow->departures.paused += paused;
        timetable_postpone(&turn->flow->timetable, paused);
        turn->due += paused;
    }
    for (size_t i = 0; i < sender->unpaced.count; i++)
        if (sender->unpaced.turns[i].flow->priority == priority)
            sender->unpaced.turns[i].flow->departures.paused += paused;
    sender->paused_priorities &= ~(1U << priority);
}

void transmit_settle_pauses(struct queue *queue, picos now)
{
    struct sender *sender = &queue->sender;
    const unsigned paused = sender->paused_priorities;
    for (unsigned left = paused; left != 0; left &= left - 1) {
        resume(sender, __builtin_ctz(left), now);
        sender->paused_since[__builtin_ctz(left)] = now;
    }
    sender->paused_priorities = paused;
}

/* Returns when the first running pause ends. */
static picos follow_pauses(struct sender *sender, picos now)
{
    picos first_end = NEVER;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        const picos until = pause_timers_until(sender->timers, priority);
        const bool was_paused = (sender->paused_priorities >> priority & 1) != 0;
        if (until > now) {
            first_end = min_i64(first_end, until);
            sender->paused_priorities |= 1U << priority;
            sender->paused_since[priority] = was_paused ? sender->paused_since[priority] : now;
        } else if (was_paused) {
            resume(sender, priority, now);
        }
    }
    return first_end;
}

/* Whether a flow that has more to send is obeying a pause. */
static bool is_paused(const struct sender *sender)
{
    unsigned priorities = sender->paced_priorities;
    for (size_t i = 0; sender->paused_priorities != 0 && i < sender->unpaced.count; i++)
        priorities |= 1U << sender->unpaced.turns[i].flow->priority;
    return (priorities & sender->paused_priorities) != 0;
}

/* NULL if no paced flow may send. */
static inline struct flow *earliest_flow(const struct sender *sender)
{
    struct flow *earliest = NULL;
    for (unsigned left = sender->paced_priorities & ~sender->paused_priorities; left != 0;
         left &= left - 1) {
        struct flow *flow = send_order_first(&sender->paced[__builtin_ctz(left)]);
        if (!earliest || flow->timetable.due <= earliest->timetable.due)
            earliest = flow;
    }
    return earliest;
}

static void add_run(struct batch *batch, struct frame_run run, struct batch_entry entry)
{
    batch->runs[batch->end] = run;
    batch->entries[batch->end++] = entry;
    batch->frames += run.count;
}

/* The flow must be the first due of its order. */
static void take_paced(struct sender *sender, struct flow *flow, picos horizon, int64_t most)
{
    struct send_order *order = &sender->paced[flow->priority];
    if (flow->next_in_line)
        prefetch_flow(flow->next_in_line);
    prefetch_template(flow);
    struct timetable *timetable = &flow->timetable;
    const struct fine_time interval = flow->intervals[stream_next_shape(&flow->stream)];
    const picos slip = horizon - timetable->due - sender->schedule.most_behind;
    if (sender->schedule.most_behind > 0 && slip > 0) {
        timetable_postpone(timetable, slip);
        flow->departures.slipped += slip;
    }
    const picos rate_changes_at = flow->rate_changes_at + flow->departures.paused;
    const int64_t due = timetable_count_due(
        timetable, interval, min_i64(horizon, rate_changes_at - 1), min_i64(most, flow->left));
    const struct frame_run run = take_frames(flow, due);
    struct batch_entry entry = {flow, timetable->due, interval.whole};
    /* The frames of a group can only follow each other at line rate. */
    if (RARELY(timetable->burst > 1)) {
        entry.spacing = wire_time(run_slot_bytes(&run), sender->speed_bps);
        entry.due += timetable->sent_in_group * entry.spacing;
    }
    add_run(&sender->batch, run, entry);
    timetable_advance(timetable, interval, run.count);
    if (RARELY(timetable->due >= rate_changes_at))
        schedule_follow_ramp(flow);
    if (RARELY(flow->left == 0 || timetable->due >= sender->schedule.due.high))
        sender_remove_first(sender, order, flow);
    else
        send_order_requeue(order, flow, sender->paced_count >= FEWEST_FOR_A_LINE);
}

static void tell_departure(const struct sender *sender, struct departure departure)
{
    if (sender->engine->on_departure)
        sender->engine->on_departure(sender->engine->departure_context, &departure);
}

static void skip_stale(struct sender *sender, picos now)
{
    for (struct flow *flow = earliest_flow(sender); flow && sender->batch.frames == 0;
         flow = earliest_flow(sender)) {
        if (flow->policy != FLOW_SKIPS || now - flow->timetable.due < flow->timetable.cycle)
            return;
        take_paced(sender, flow, now, 1);
        sender->batch.end = 0;
        sender->batch.frames = 0;
        tell_departure(sender, (struct departure){flow, .skipped = true, .count = 1});
    }
}

/* Each flow's turn is its share of a burst, so that none that is behind can starve the rest. */
static int64_t turn_frames(const struct sender *sender, size_t flows)
{
    return min_i64(PORT_BURST - sender->batch.frames, flows >= PORT_BURST / SHORTEST_TURN
                                                          ? SHORTEST_TURN
                                                          : PORT_BURST / (int64_t)flows);
}

__attribute__((flatten)) static void fill_paced(struct sender *sender, picos now)
{
    for (struct flow *flow = earliest_flow(sender);
         flow && flow->timetable.due <= now && sender->batch.frames < PORT_BURST;
         flow = earliest_flow(sender))
        take_paced(sender, flow, min_i64(now, sender->schedule.due.high - 1),
                   sender->paced_count < MANY_FLOWS
                       ? turn_frames(sender, sender->paced_count)
                       : min_i64(PORT_BURST - sender->batch.frames, TURN_AMONG_MANY));
}

/* Returns when a flow that has yet to start does. */
static picos fill_unpaced(struct sender *sender, picos now)
{
    struct send_order *ring = &sender->unpaced;
    picos first_start = NEVER;
    if (now >= sender->schedule.due.high)
        ring->count = 0;
    for (size_t passed_over = 0; passed_over < ring->count && sender->batch.frames < PORT_BURST;) {
        if (++sender->next_unpaced >= ring->count)
            sender->next_unpaced = 0;
        struct flow *flow = ring->turns[sender->next_unpaced].flow;
        if (sender->next_unpaced + TURNS_AHEAD < ring->count) {
            prefetch_template(ring->turns[sender->next_unpaced + 1].flow);
            prefetch_flow(ring->turns[sender->next_unpaced + TURNS_AHEAD].flow);
        }
        if (flow->timetable.due > now || (sender->paused_priorities >> flow->priority & 1) != 0) {
            first_start =
                min_i64(first_start, flow->timetable.due > now ? flow->timetable.due : NEVER);
            passed_over++;
            continue;
        }
        const struct frame_run run =
            take_frames(flow, min_i64(turn_frames(sender, ring->count), flow->left));
        add_run(&sender->batch, run, (struct batch_entry){flow, NEVER, 0});
        passed_over = 0;
        if (flow->left == 0)
            ring->turns[sender->next_unpaced] = ring->turns[--ring->count];
    }
    return first_start;
}

/* A gap too short for a filler gets the shortest one, so that no frame is ever early. */
static void fill_by_wire(struct sender *sender)
{
    struct batch *batch = &sender->batch;
    sender->position_bytes += wire_bytes(sender->slip, sender->speed_bps);
    sender->slip = 0;
    for (struct flow *flow = earliest_flow(sender); flow && batch->frames < PORT_BURST;
         flow = earliest_flow(sender)) {
        const int64_t gap =
            wire_bytes(flow->timetable.due - sender->schedule.due.low, sender->speed_bps) -
            sender->position_bytes;
        if (gap > 0) {
            add_run(batch,
                    filler_run(&sender->filler, max_i64(gap, SMALLEST_SLOT_BYTES),
                               PORT_BURST - batch->frames),
                    (struct batch_entry){0});
        } else {
            take_paced(sender, flow, flow->timetable.due, 1);
            struct batch_entry *entry = &batch->entries[batch->end - 1];
            entry->due = sender->schedule.due.low +
                         wire_time(sender->position_bytes, sender->speed_bps) - entry->due;
        }
        const struct frame_run *run = &batch->runs[batch->end - 1];
        sender->position_bytes += run->count * run_slot_bytes(run);
    }
}

/* An unpaced flow keeps the ring full, so its rate is what the wire takes, not what the ring does.
 */
static picos leaves_at(struct sender *sender, int64_t bytes, picos now)
{
    if (!port_abilities(sender->port)->has_wire)
        return now;
    wire_clock_sent(&sender->wire, sender->wire_bytes + bytes - sender->position_bytes, now);
    sender->position_bytes = sender->wire_bytes + bytes;
    return span_middle(sender->wire.drained);
}

__attribute__((always_inline)) static inline void credit(struct sender *sender,
                                                         const struct batch_entry *entry,
                                                         int64_t count, int64_t bytes, picos now)
{
    const picos called_at = now;
    picos lateness = now - entry->due;
    if (RARELY(sender->schedule.by_wire)) {
        const picos idle_before = sender->wire.idle;
        now = wire_clock_sent(&sender->wire, bytes, now).low;
        sender->wire_frames += count;
        /* A ring that ran dry delays the rest of this batch; the next one makes up for it. */
        sender->slip += sender->wire.idle - idle_before;
        lateness = entry->due + sender->slip;
    }
    if (!entry->flow)
        return;
    if (RARELY(sender->engine->on_departure != NULL))
        tell_departure(sender, (struct departure){entry->flow, false, count, bytes / count,
                                                  called_at, lateness});
    departures_add(&entry->flow->departures, count, lateness, entry->spacing,
                   sender->schedule.late);
    entry->flow->departures.last_at = is_unpaced(entry->flow) ? leaves_at(sender, bytes, now) : now;
    sender->frames += count;
    sender->wire_bytes += bytes;
}

static void send_batch(struct sender *sender, picos now)
{
    struct batch *batch = &sender->batch;
    /* The low bit tells a time from the zeros of a frame that carries none. A wire-paced frame is
     * handed over long before it leaves, so it carries none. */
    const uint32_t send_time = sender->schedule.by_wire ? 0 : (uint32_t)(now / NANOSECOND) | 1;
    const struct port_burst burst = {&batch->runs[batch->first], (size_t)batch->frames,
                                     .send_time = send_time};
    int64_t taken = (int64_t)port_send(sender->port, QUEUE_DATA, &burst);
    batch->frames -= taken;
    if (batch->frames == 0) {
        const size_t first = batch->first;
        const size_t end = batch->end;
        batch->first = batch->end = 0;
        for (size_t i = first; i < end; i++)
            credit(sender, &batch->entries[i], batch->runs[i].count,
                   batch->runs[i].count * run_slot_bytes(&batch->runs[i]), now);
        return;
    }
    while (taken > 0) {
        struct frame_run *run = &batch->runs[batch->first];
        struct batch_entry *entry = &batch->entries[batch->first];
        const int64_t count = min_i64(taken, run->count);
        credit(sender, entry, count, count * run_slot_bytes(run), now);
        taken -= count;
        run->count = (uint16_t)(run->count - count);
        run->first_sequence += (uint32_t)count;
        entry->due += count * entry->spacing;
        batch->first += run->count == 0;
    }
}

static picos after_refusal(struct sender *sender, picos now)
{
    const struct frame_run *run = &sender->batch.runs[sender->batch.first];
    if (sender->schedule.by_wire && sender->wire_frames > 0)
        wire_clock_full(&sender->wire,
                        wire_time(sender->position_bytes, sender->speed_bps) /
                            (sender->wire_frames + sender->batch.frames),
                        now);
    return now + wire_time(RETRY_AFTER_FRAMES * run_slot_bytes(run), sender->speed_bps);
}

/* Hands the next frame over ahead of its time. Its place on the wire is found as with fillers, and
 * one that the port may have got too late counts as a ring that ran dry. */
__attribute__((noinline)) static picos launch_one_frame(struct sender *sender, picos now)
{
    struct batch *batch = &sender->batch;
    struct flow *flow = earliest_flow(sender);
    const picos start = sender->schedule.due.low;
    if (batch->frames == 0 && !flow)
        return NEVER;
    const picos due = batch->frames > 0 ? batch->entries[0].due : flow->timetable.due;
    const picos place = max_i64(due - start, sender->launch.wire_free);
    const picos deadline = launch_clock_deadline(&sender->launch, place, now);
    if (now < deadline - WIRE_LEAD)
        return deadline - WIRE_LEAD;
    if (batch->frames == 0)
        take_paced(sender, flow, due, 1);
    const struct port_burst burst = {batch->runs, 1, .launch_at = sender->launch.start + place};
    const int64_t bytes = run_slot_bytes(batch->runs);
    if (port_send(sender->port, QUEUE_DATA, &burst) == 0)
        return now + wire_time(bytes, sender->speed_bps);
    batch->end = 0;
    batch->frames = 0;
    sender->launch.wire_free = place + wire_time(bytes, sender->speed_bps);
    wire_clock_wait(&sender->wire, deadline);
    credit(sender, &(struct batch_entry){batch->entries[0].flow, start + place - due, 0}, 1, bytes,
           engine_now(sender->engine));
    return now;
}

static picos send_one_burst(struct sender *sender, picos now)
{
    picos next = sender->timers ? follow_pauses(sender, now) : NEVER;
    if (sender->schedule.by_wire) {
        if (sender->schedule.by_launch_time)
            return launch_one_frame(sender, now);
        const picos room_at =
            sender->wire.running ? sender->wire.drained.low - WIRE_LEAD : sender->schedule.due.low;
        if (now < room_at)
            return room_at;
        if (sender->batch.frames == 0)
            fill_by_wire(sender);
    } else if (sender->batch.frames == 0) {
        fill_paced(sender, now);
        next = min_i64(next, fill_unpaced(sender, now));
    }
    const bool had_frames = sender->batch.frames > 0;
    if (had_frames)
        send_batch(sender, now);
    if (sender->batch.frames > 0)
        return after_refusal(sender, now);
    if (sender->paced_count + sender->unpaced.count == 0)
        return NEVER;
    if (had_frames && (sender->unpaced.count > 0 || sender->schedule.by_wire))
        return now;
    const struct flow *flow = earliest_flow(sender);
    return min_i64(flow ? flow->timetable.due : NEVER, next);
}

/* Reading the clock costs as much as several frames, and unpaced flows have no time to keep. */
static picos send_bursts(struct sender *sender, picos now)
{
    picos next = send_one_burst(sender, now);
    for (int bursts = 1;
         bursts < UNPACED_BURSTS_PER_PASS && next == now && sender->paced_count == 0; bursts++)
        next = send_one_burst(sender, now);
    return next;
}

/* The core that reads the port's pauses may have stalled while this one runs on. A stall in the
 * send call adds at most one batch to what follows a pause, and a batch spans at most
 * `most_behind`. */
static picos send_if_pauses_are_read(struct queue *queue)
{
    struct sender *sender = &queue->sender;
    const struct queue *first = first_queue(queue->engine, queue->index);
    const picos slack = sender->schedule.most_behind;
    const picos read_at =
        first->worker == queue->worker ? first->traffic.drained_at : first->published.at;
    const picos now = engine_now(queue->engine);
    const int64_t before = sender->frames;
    if (now - read_at > slack)
        return now;
    const picos next = send_one_burst(sender, now);
    if (sender->frames > before)
        sender->stop_lag = max_i64(sender->stop_lag,
                                   now - read_at + min_i64(slack, engine_now(queue->engine) - now));
    sender->was_refused |= sender->batch.frames > 0;
    return next;
}

/* Our own pauses may come back to the sender, so the time counts only once they are over. */
static picos time_blocked(struct sender *sender, picos now)
{
    if (sender->frames != sender->blocked_at_frames || sender->engine->pause_streams_running > 0 ||
        (sender->batch.frames == 0 && !is_paused(sender)))
        sender->blocked_since = NEVER;
    else
        sender->blocked_since = min_i64(sender->blocked_since, now);
    sender->blocked_at_frames = sender->frames;
    return now - sender->blocked_since;
}

/* A sender that is held back wakes at the end of its schedule, to skip what has fallen stale. */
static picos send_unless_held(struct queue *queue, picos now)
{
    struct sender *sender = &queue->sender;
    const picos end = sender->schedule.due.high;
    if (sender->held_until <= now)
        return min_i64(NEVER, sender->schedule.stops_promptly ? send_if_pauses_are_read(queue)
                                                              : send_bursts(sender, now));
    return now < end ? min_i64(sender->held_until, end) : sender->held_until;
}

picos transmit_due(struct queue *queue, picos now)
{
    struct sender *sender = &queue->sender;
    if (sender->next_send == NEVER)
        return NEVER;
    const struct port_schedule *schedule = &sender->schedule;
    const bool stopping = now >= schedule->give_up_at || must_stop_sending(queue->engine);
    /* An XON, or room in a full ring, may come at any time, so those are looked for in every pass.
     */
    if (now < sender->next_send && !stopping && !sender->timers && sender->batch.frames == 0)
        return min_i64(sender->next_send, schedule->give_up_at);
    /* A wire-paced frame has its place on the wire, however late it is handed over. */
    if (sender->skips && !schedule->by_wire)
        skip_stale(sender, now);
    sender->next_send = stopping ? NEVER : send_unless_held(queue, now);
    const picos blocked = time_blocked(sender, now);
    const bool gives_up = blocked > LONGEST_BLOCK && schedule->due.high == NEVER;
    if (sender->next_send != NEVER && !gives_up)
        return min_i64(sender->next_send, schedule->give_up_at);
    sender->next_send = NEVER;
    sender->stuck = gives_up || (blocked > QUIET_TIME && sender->batch.frames > 0);
    while (sender->paused_priorities != 0)
        resume(sender, __builtin_ctz(sender->paused_priorities), min_i64(now, schedule->due.high));
    return NEVER;
}
