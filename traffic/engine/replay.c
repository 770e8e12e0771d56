#include "traffic/engine/replay.h"

#include <stdlib.h>

#include "traffic/engine/engine_private.h"

enum {
    RETRY_AFTER_BYTES = 16 * SMALLEST_SLOT_BYTES,
    FETCH_AHEAD_BYTES = 4096
};

/* In the ring, each frame's bytes follow one of these. */
struct entry {
    _Alignas(16) picos due;
    uint16_t given;
    uint16_t length;
    uint8_t priority;
    bool is_pause;
};

struct replay {
    /* The filling thread writes these. Places count bytes from the start, and never wrap. */
    _Alignas(CACHE_LINE_BYTES) _Atomic size_t filled;
    atomic_bool is_complete;

    _Alignas(CACHE_LINE_BYTES) _Atomic int64_t returned;

    _Alignas(CACHE_LINE_BYTES) _Atomic size_t emptied;
    _Atomic int64_t sent;
    _Atomic picos paused;
    struct replay_status status;
    picos last_due;
    picos empty_since; /* these three are NEVER while it is not so */
    picos paused_since;
    picos blocked_since;
    unsigned held_classes; /* a bit for each pause class whose last pause was an XOFF */
    enum {
        IDLE,
        SENDING,
        RELEASING
    } state;

    _Alignas(CACHE_LINE_BYTES) struct replay *next; /* of the engine's */
    struct queue *queue;
    struct replay_spec spec;
    uint8_t *ring; /* an entry that begins inside it may run on past its end */
};

/* A copy that the DUT flooded to another port is claimed, and is in no count. */
bool replays_claim(struct queue *queue, const struct arrival *arrival)
{
    bool claimed = false;
    for (struct replay *replay = queue->engine->replays; replay; replay = replay->next) {
        if (!address_set_has_frame(replay->spec.addresses, arrival->ethernet))
            continue;
        claimed = true;
        if (replay->spec.to != queue->index)
            continue;
        atomic_fetch_add_explicit(&replay->returned, 1, memory_order_relaxed);
        if (queue->receiver.frames++ == 0) {
            queue->receiver.heard.low = arrival->seen.high;
            queue->receiver.first_frames = 1;
        }
        queue->receiver.heard.high = arrival->seen.high;
        queue->receiver.wire_bytes += arrival_frame_bytes(arrival) + PREAMBLE_AND_GAP_BYTES;
        break;
    }
    return claimed;
}

static size_t entry_bytes(size_t given)
{
    return sizeof(struct entry) * (1 + (given + sizeof(struct entry) - 1) / sizeof(struct entry));
}

static struct entry *entry_at(const struct replay *replay, size_t place)
{
    return (struct entry *)(replay->ring + (place & (replay->spec.ring_bytes - 1)));
}

bool replay_put(struct replay *replay, const struct replay_frame *frame, picos due)
{
    const size_t place = atomic_load_explicit(&replay->filled, memory_order_relaxed);
    const size_t end = place + entry_bytes(frame->given);
    if (end - replay->emptied > replay->spec.ring_bytes)
        return false;
    struct entry *entry = entry_at(replay, place);
    struct ethernet_frame ethernet;
    *entry = (struct entry){due, (uint16_t)frame->given, .length = (uint16_t)frame->length};
    if (ethernet_parse(frame->bytes, frame->given, &ethernet)) {
        entry->priority =
            (uint8_t)frame_priority(&replay->queue->engine->config.traffic, &ethernet);
        entry->is_pause = ethernet.header.ethertype == ETHERTYPE_MAC_CONTROL;
    }
    memcpy(entry + 1, frame->bytes, frame->given);
    atomic_store_explicit(&replay->filled, end, memory_order_release);
    return true;
}

void replay_put_no_more(struct replay *replay)
{
    replay->is_complete = true;
}

/* With the zeros that it is padded with. */
static void note_pause(struct replay *replay, const struct entry *entry)
{
    uint8_t bytes[PAUSE_LENGTH] = {0};
    struct ethernet_frame frame;
    struct pause pause;
    memcpy(bytes, entry + 1, (size_t)min_i64(entry->given, PAUSE_LENGTH));
    if (!ethernet_parse(bytes, sizeof(bytes), &frame) || !pause_parse(&frame, &pause))
        return;
    for (int pause_class = 0; pause_class < PAUSE_CLASSES; pause_class++) {
        const int quanta = pause_quanta_of(&pause, pause_class);
        if (quanta >= 0)
            replay->held_classes &= ~(1U << pause_class);
        replay->held_classes |= (unsigned)(quanta > 0) << pause_class;
    }
}

static picos due_of(const struct replay *replay, const struct entry *entry)
{
    return min_i64(NEVER, replay->status.began + replay->status.departures.paused + entry->due);
}

static picos paused_until(const struct replay *replay, const struct entry *entry)
{
    const struct pause_timers *timers = replay->queue->sender.timers;
    return timers && !entry->is_pause ? pause_timers_until(timers, entry->priority) : 0;
}

static void resume(struct replay *replay, picos now)
{
    replay->status.departures.paused += max_i64(0, now - replay->paused_since);
    replay->paused = replay->status.departures.paused;
    replay->paused_since = NEVER;
}

/* Returns the deadline of the next pass. */
static picos stop_sending(struct replay *replay, picos now)
{
    replay->state = RELEASING;
    replay->status.ended = now;
    return now;
}

/* For an end that came while frames that are due from `due` on were still unsent. */
static picos give_up(struct replay *replay, picos due, picos now)
{
    const picos end = min_i64(now, replay->queue->sender.schedule.due.high);
    struct replay_status *status = &replay->status;
    status->behind = max_i64(status->behind, min_i64(end, replay->paused_since) - due);
    status->starved += max_i64(0, end - max_i64(replay->empty_since, due));
    status->stuck |= replay->paused_since == NEVER && now - replay->blocked_since > QUIET_TIME;
    resume(replay, end);
    return stop_sending(replay, now);
}

/* Our own pauses may come back to the sender, so the time counts only once they are over. */
static picos wait_blocked(struct replay *replay, picos due, picos until, picos now)
{
    const struct queue *queue = replay->queue;
    replay->blocked_since =
        queue->engine->pause_streams_running > 0 ? NEVER : min_i64(replay->blocked_since, now);
    replay->status.stuck =
        now - replay->blocked_since > LONGEST_BLOCK && queue->sender.schedule.due.high == NEVER;
    return replay->status.stuck ? give_up(replay, due, now) : until;
}

static void credit(struct replay *replay, const struct frame_run *runs, size_t count, picos now)
{
    struct sender *sender = &replay->queue->sender;
    struct replay_status *status = &replay->status;
    size_t place = atomic_load_explicit(&replay->emptied, memory_order_relaxed);
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = entry_at(replay, place);
        replay->last_due = due_of(replay, entry);
        status->behind = replay->spec.unpaced ? 0 : now - replay->last_due;
        departures_add(&status->departures, 1, status->behind, 0, sender->schedule.late);
        status->wire_bytes += run_slot_bytes(&runs[i]);
        sender->wire_bytes += run_slot_bytes(&runs[i]);
        if (entry->is_pause)
            note_pause(replay, entry);
        place += entry_bytes(entry->given);
    }
    sender->frames += (int64_t)count;
    status->departures.last_at = now;
    replay->blocked_since = NEVER;
    atomic_store_explicit(&replay->sent, status->departures.frames, memory_order_relaxed);
    atomic_store_explicit(&replay->emptied, place, memory_order_release);
}

/* The first frame is due. Returns whether the port took all that were. */
static bool send_burst(struct replay *replay, size_t place, size_t filled, picos now)
{
    const picos horizon = min_i64(now, replay->queue->sender.schedule.due.high - 1);
    struct frame_template templates[PORT_BURST];
    struct frame_run runs[PORT_BURST];
    size_t count = 0;
    for (; count < PORT_BURST && place < filled; count++) {
        const struct entry *entry = entry_at(replay, place);
        if (due_of(replay, entry) > horizon || paused_until(replay, entry) > now)
            break;
        /* Another core wrote the ring, and each entry's place depends on the one before. */
        for (size_t i = 0; i < entry_bytes(entry->given); i += CACHE_LINE_BYTES)
            __builtin_prefetch(entry_at(replay, place + FETCH_AHEAD_BYTES + i));
        templates[count] = template_of_bytes((const uint8_t *)(entry + 1), entry->given);
        templates[count].length = entry->length;
        runs[count] = run_of(&templates[count], 0, 1);
        place += entry_bytes(entry->given);
    }
    const size_t taken =
        port_send(replay->queue->port, QUEUE_DATA, &(struct port_burst){runs, .count = count});
    if (taken > 0)
        credit(replay, runs, taken, now);
    return taken == count;
}

static picos retry_time(const struct replay *replay, picos now)
{
    return now + wire_time(RETRY_AFTER_BYTES, replay->queue->sender.speed_bps);
}

static picos send_due(struct replay *replay, picos now)
{
    const struct port_schedule *schedule = &replay->queue->sender.schedule;
    const bool is_complete = replay->is_complete;
    const size_t filled = replay->filled;
    const size_t place = atomic_load_explicit(&replay->emptied, memory_order_relaxed);
    const bool is_over = must_stop_sending(replay->queue->engine) ||
                         now >= (replay->spec.unpaced ? schedule->due.high : schedule->give_up_at);
    if (place == filled) {
        replay->status.ran_out = is_complete;
        if (is_complete)
            return stop_sending(replay, now);
        replay->empty_since = min_i64(replay->empty_since, now);
        return is_over ? give_up(replay, replay->last_due, now) : now;
    }
    const struct entry *first = entry_at(replay, place);
    const picos until = paused_until(replay, first);
    if (replay->paused_since != NEVER && until <= now)
        resume(replay, now);
    const picos due = due_of(replay, first);
    replay->status.starved += max_i64(0, now - max_i64(replay->empty_since, due));
    replay->empty_since = NEVER;
    if (due >= schedule->due.high)
        return stop_sending(replay, now);
    if (is_over)
        return give_up(replay, due, now);
    if (due > now)
        return due;
    if (until > now) {
        replay->paused_since = min_i64(replay->paused_since, now);
        return wait_blocked(replay, due, until, now);
    }
    if (!send_burst(replay, place, filled, now))
        return wait_blocked(replay, due, retry_time(replay, now), now);
    return replay->emptied < filled
               ? max_i64(now, due_of(replay, entry_at(replay, replay->emptied)))
               : now;
}

/* The XON takes the same queue as the replayed pauses, so that it can't overtake one. */
static picos release_peer(struct replay *replay, picos now)
{
    struct port *port = replay->queue->port;
    while (replay->held_classes != 0) {
        const uint8_t priorities = (uint8_t)replay->held_classes;
        uint8_t bytes[PAUSE_LENGTH];
        pause_write(bytes, &port_abilities(port)->mac,
                    &(struct pause){priorities != 0 ? PAUSE_PER_PRIORITY : PAUSE_WHOLE_LINK,
                                    .enabled = priorities});
        const struct frame_template template = template_of_bytes(bytes, sizeof(bytes));
        replay->status.left_paused =
            port_send_run(port, QUEUE_DATA, run_of(&template, 0, 1), false) == 0;
        if (replay->status.left_paused && now < replay->status.ended + XON_TIMEOUT)
            return retry_time(replay, now);
        replay->held_classes = priorities != 0 ? replay->held_classes ^ priorities : 0;
    }
    replay->state = IDLE;
    return NEVER;
}

picos replays_send(struct worker *worker, picos now)
{
    picos next = NEVER;
    for (struct replay *replay = worker->engine->replays; replay; replay = replay->next) {
        if (replay->queue->worker != worker)
            continue;
        if (replay->state == SENDING)
            next = min_i64(next, min_i64(send_due(replay, now), NEVER - 1));
        if (replay->state == SENDING)
            next = min_i64(next, replay->queue->sender.schedule.give_up_at);
        else if (replay->state == RELEASING)
            next = min_i64(next, release_peer(replay, now));
    }
    return next;
}

static struct replay **link_to(struct engine *engine, const struct replay *replay)
{
    struct replay **link = &engine->replays;
    while (*link != replay)
        link = &(*link)->next;
    return link;
}

struct replay *replay_open(struct engine *engine, const struct replay_spec *spec)
{
    struct replay *replay = memory_on_own_lines(1, sizeof(*replay));
    replay->queue = first_queue(engine, spec->from);
    replay->spec = *spec;
    replay->ring = memory_on_own_lines(1, spec->ring_bytes + entry_bytes(MAX_FRAME_BYTES));
    replay->empty_since = replay->paused_since = replay->blocked_since = NEVER;
    *link_to(engine, NULL) = replay;
    return replay;
}

void replay_start(struct replay *replay, picos start)
{
    replay->status.began = replay->last_due = start;
    replay->state = SENDING;
    worker_wake_by(replay->queue->worker, min_i64(start, replay->queue->sender.schedule.due.low));
}

void replay_close(struct replay *replay)
{
    release_peer(replay, NEVER);
    *link_to(replay->queue->engine, replay) = replay->next;
    free(replay->ring);
    free(replay);
}

struct replay_progress replay_progress(const struct replay *replay)
{
    return (struct replay_progress){replay->sent, replay->returned, replay->paused};
}

const struct replay_status *replay_status(const struct replay *replay)
{
    return &replay->status;
}
