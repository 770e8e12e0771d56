#include "traffic/engine/pause_stream.h"

#include <stdlib.h>

#include "traffic/engine/engine_private.h"

struct pause_stream {
    struct pause_stream *next; /* of its worker's */
    struct engine *engine;
    struct pause_stream_spec spec;
    struct hold hold;
    struct leak_watch *leak_watch; /* of its port */
    picos end;

    struct timetable timetable;
    struct fine_time interval;
    int64_t left;
    struct departures departures;
    _Atomic int64_t sent;
    picos refused_since;
    picos runs_out_at; /* the pause that the peer was last given */
    struct span storm_began;
    bool lapsed;
    bool releasing;
    bool stuck;
    bool left_paused;
    bool finished;
};

static void stop_by(struct pause_stream *stream, picos time)
{
    stream->end = min_i64(stream->end, time);
}

static picos retry_time(const struct pause_stream *stream, picos now)
{
    return now + stream->hold.wire.longest_slot;
}

static picos after_refusal(struct pause_stream *stream, picos now)
{
    stream->refused_since = min_i64(stream->refused_since, now);
    stream->stuck = now - stream->refused_since > LONGEST_BLOCK && stream->end == NEVER;
    if (stream->stuck)
        stop_by(stream, now);
    return retry_time(stream, now);
}

static picos send_timetabled(struct pause_stream *stream, picos now)
{
    struct timetable *timetable = &stream->timetable;
    if (stream->left > 0 && timetable->due <= now) {
        const struct frame_template template =
            template_of_bytes(stream->hold.usual.xoff, PAUSE_LENGTH);
        const int64_t due = timetable_count_due(timetable, stream->interval, now,
                                                min_i64(PORT_BURST, stream->left));
        const int64_t sent = (int64_t)port_send_run(stream->hold.port, QUEUE_CONTROL,
                                                    run_of(&template, 0, due), false);
        if (sent == 0)
            return after_refusal(stream, now);
        departures_add(&stream->departures, sent, now - timetable->due, stream->interval.whole,
                       stream->spec.late);
        timetable_advance(timetable, stream->interval, sent);
        stream->refused_since = NEVER;
        stream->left -= sent;
        stream->runs_out_at = now + stream->hold.pause_length;
    }
    /* The last pause is left to run out, since an XON would undo it. */
    if (stream->left == 0)
        stream->end = min_i64(stream->end, stream->runs_out_at);
    return stream->left > 0 ? timetable->due : stream->end;
}

static picos keep_storm(struct pause_stream *stream, picos now)
{
    struct hold *hold = &stream->hold;
    if (now < stream->timetable.due)
        return stream->timetable.due;
    stream->lapsed |= hold_lapsed(hold, now);
    const bool by_wire = hold_can_pace_by_wire(hold) &&
                         (stream->spec.choice == HOLD_CHOICE_WIRE ||
                          (stream->spec.choice == HOLD_CHOICE_AUTO && stream->lapsed));
    const enum hold_style style = by_wire ? HOLD_WIRE_PACED : HOLD_PLAIN;
    if (!hold->active || hold->style != style) {
        const bool first = !hold->active;
        if (!hold_begin(hold, style, false))
            return retry_time(stream, now);
        /* Half a pause is far longer than any working device takes to stop. */
        if (first) {
            stream->storm_began = hold->last_sent;
            atomic_store(&stream->leak_watch->from, hold->last_sent.high + hold->pause_length / 2);
        }
        stream->runs_out_at = NEVER;
    }
    hold_keep_up(hold, now);
    return hold_deadline(hold);
}

static picos release_peer(struct pause_stream *stream, picos now)
{
    struct hold *hold = &stream->hold;
    if (now < stream->runs_out_at) {
        stream->lapsed |= hold->active && hold_lapsed(hold, now);
        const bool was_storm = hold->active;
        stream->left_paused = !hold_end(hold, false);
        if (stream->left_paused && now < stream->end + XON_TIMEOUT)
            return retry_time(stream, now);
        if (was_storm)
            atomic_store(&stream->leak_watch->until,
                         stream->left_paused ? now : hold->last_sent.low);
        stream->runs_out_at = 0;
    }
    if (now < hold->last_sent.high)
        return hold->last_sent.high;
    stream->finished = true;
    stream->engine->pause_streams_running--;
    return NEVER;
}

static picos send_due(struct pause_stream *stream, picos now)
{
    if (stream->finished)
        return NEVER;
    stream->releasing |= now >= stream->end || hold_is_filled(&stream->hold, now);
    if (stream->releasing)
        return release_peer(stream, now);
    const picos next =
        stream->spec.is_storm ? keep_storm(stream, now) : send_timetabled(stream, now);
    return hold_is_filled(&stream->hold, now) ? now : min_i64(next, stream->end);
}

picos pause_streams_send(struct worker *worker, picos now)
{
    picos next = NEVER;
    for (struct pause_stream *stream = worker->pause_streams; stream; stream = stream->next) {
        if (must_stop_sending(worker->engine))
            stop_by(stream, now);
        next = min_i64(next, send_due(stream, now));
        atomic_store_explicit(&stream->sent,
                              stream->spec.is_storm ? stream->hold.record.frames
                                                    : stream->departures.frames,
                              memory_order_relaxed);
    }
    return next;
}

static struct worker *worker_of(const struct pause_stream *stream)
{
    return first_queue(stream->engine, stream->spec.port)->worker;
}

/* `stream` may be NULL, for the end of the list. */
static struct pause_stream **link_to(struct worker *worker, const struct pause_stream *stream)
{
    struct pause_stream **link = &worker->pause_streams;
    while (*link != stream)
        link = &(*link)->next;
    return link;
}

static void start(struct worker *worker, void *argument)
{
    struct pause_stream *stream = argument;
    const struct pause *pause = &stream->spec.pause;
    if (stream->spec.is_storm)
        stream->leak_watch->priorities = pause->kind == PAUSE_WHOLE_LINK ? 0xff : pause->enabled;
    *link_to(worker, NULL) = stream;
    worker->engine->pause_streams_running++;
    worker_wake_by(worker, must_stop_sending(worker->engine)
                               ? 0
                               : send_due(stream, engine_now(worker->engine)));
}

static void take_times(struct pause_stream *stream)
{
    const struct pause_stream_spec *spec = &stream->spec;
    stream->timetable = timetable_make(spec->times.start, spec->times.burst, spec->times.cycle);
    stream->left = spec->times.count;
    if (!spec->is_storm)
        stream->interval = timetable_interval(spec->rate, MIN_FRAME_BYTES,
                                              engine_speed(stream->engine, spec->port), 1);
}

struct pause_stream *pause_stream_start(struct engine *engine, const struct pause_stream_spec *spec)
{
    const int64_t speed = engine_speed(engine, spec->port);
    struct pause_stream *stream = memory_on_own_lines(1, sizeof(*stream));
    *stream = (struct pause_stream){
        .engine = engine,
        .spec = *spec,
        .leak_watch = &engine->ports[spec->port].leak_watch,
        .end = spec->end,
        .refused_since = NEVER,
    };
    take_times(stream);
    hold_init(&stream->hold, engine_port(engine, spec->port), engine->config.clock, &spec->pause,
              speed, engine_largest_filler(engine, spec->port));
    if (spec->frame) {
        memcpy(stream->hold.usual.xoff, spec->frame, PAUSE_LENGTH);
        stream->hold.frames = stream->hold.usual;
    }
    stream->hold.fill_until = stream->end;
    stream->hold.longest_refresh = spec->refresh > 0 ? spec->refresh : NEVER;
    worker_call(worker_of(stream), start, stream);
    return stream;
}

struct reading {
    const struct pause_stream *stream;
    struct pause_stream_status status;
};

static void read_status(struct worker *worker, void *argument)
{
    struct reading *reading = argument;
    const struct pause_stream *stream = reading->stream;
    const struct hold *hold = &stream->hold;
    reading->status = (struct pause_stream_status){
        .departures = stream->departures,
        .left = stream->left,
        .next_due = stream->timetable.due,
        .end = stream->end,
        .pause_length = hold->pause_length,
        .can_pace_by_wire = hold_can_pace_by_wire(hold),
        .record = hold->record,
        .began = stream->storm_began,
        .last_sent = hold->last_sent,
        .lapsed = stream->lapsed || (hold->active && hold_lapsed(hold, engine_now(worker->engine))),
        .stuck = stream->stuck,
        .left_paused = stream->left_paused,
        .is_over = stream->finished};
}

struct pause_stream_status pause_stream_read(struct pause_stream *stream)
{
    struct reading reading = {.stream = stream};
    worker_call(worker_of(stream), read_status, &reading);
    return reading.status;
}

struct retiming {
    struct pause_stream *stream;
    struct flow_times times;
    struct rate rate;
};

static void retime(struct worker *worker, void *argument)
{
    const struct retiming *retiming = argument;
    retiming->stream->spec.times = retiming->times;
    retiming->stream->spec.rate = retiming->rate;
    take_times(retiming->stream);
    worker_wake_by(worker, 0);
}

void pause_stream_retime(struct pause_stream *stream, const struct flow_times *times,
                         struct rate rate)
{
    worker_call(worker_of(stream), retime, &(struct retiming){stream, *times, rate});
}

static void stop(struct worker *worker, void *stream)
{
    stop_by(stream, engine_now(worker->engine));
    worker_wake_by(worker, 0);
}

void pause_stream_stop(struct pause_stream *stream)
{
    worker_call(worker_of(stream), stop, stream);
}

int64_t pause_stream_sent(const struct pause_stream *stream)
{
    return stream->sent;
}

static void finish(struct worker *worker, void *argument)
{
    struct pause_stream *stream = argument;
    if (!stream->finished) {
        const picos now = engine_now(worker->engine);
        stop_by(stream, now);
        send_due(stream, now);
    }
    worker->engine->pause_streams_running -= !stream->finished;
    *link_to(worker, stream) = stream->next;
}

bool pause_stream_close(struct pause_stream *stream)
{
    worker_call(worker_of(stream), finish, stream);
    const bool released = !stream->left_paused;
    free(stream);
    return released;
}
