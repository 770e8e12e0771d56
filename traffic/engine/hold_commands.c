#include "traffic/engine/engine_private.h"

/* For the last frame to leave the NIC before the port is closed. */
#define LAST_FRAME_TIME MILLISECOND

void engine_aim_hold(struct engine *engine, const struct pause *xoff)
{
    const size_t port = engine->config.receiver;
    struct hold *hold = &engine->hold;
    struct pause pause =
        xoff ? *xoff : pause_for_class(engine_pause_class(engine), PAUSE_MAX_QUANTA);
    engine->pauses_sent += hold->frames_ever;
    hold_init(hold, engine_port(engine, port), engine->config.clock, &pause,
              engine_speed(engine, port), engine_largest_filler(engine, port));
    hold->longest_lead = min_i64(hold->longest_lead, engine->config.hold_limit / 8);
    for (int priority = 0; priority < PRIORITIES; priority++)
        pause.quanta[priority] = pause.quanta[priority] > 0 ? engine->release_quanta : 0;
    engine_substitute_pauses(engine, NULL, &pause);
    hold->usual = hold->frames;
}

void engine_substitute_pauses(struct engine *engine, const uint8_t *xoff, const struct pause *xon)
{
    hold_substitute(&engine->hold, xoff ? xoff : engine->hold.usual.xoff, xon);
}

void engine_release_by_one_quantum(struct engine *engine)
{
    engine->release_quanta = 1;
    engine_aim_hold(engine, NULL);
}

uint16_t engine_release_quanta(const struct engine *engine)
{
    return engine->release_quanta;
}

static picos must_end_at(const struct engine *engine)
{
    const struct hold *hold = &engine->hold;
    return hold->active ? hold->began + engine->hold_limit - hold_delay(hold) : NEVER;
}

picos xoff_deadline(const struct engine *engine)
{
    return min_i64(must_end_at(engine), hold_deadline(&engine->hold));
}

void xoff_keep_up(struct engine *engine, picos now)
{
    if (now >= must_end_at(engine)) {
        engine->hold_cut_short = true;
        hold_end(&engine->hold, false);
    } else {
        hold_keep_up(&engine->hold, now);
    }
}

static bool begin(struct engine *engine, enum hold_style style, bool timestamp)
{
    if (engine_halted(engine))
        return false;
    engine->owes_xon = true;
    return hold_begin(&engine->hold, style, timestamp);
}

bool engine_xoff(struct engine *engine, enum hold_style style)
{
    return begin(engine, style, false);
}

/* Receives, and sends nothing, so that room in the ring is left for the frame that wants it. */
static bool await_room(struct engine *engine, picos since)
{
    const picos deadline = engine_now(engine) + engine->hold.wire.longest_slot;
    return engine_listen_until(engine, deadline) < since + XON_TIMEOUT;
}

static bool end(struct engine *engine, bool timestamp)
{
    struct hold *hold = &engine->hold;
    const picos began = engine_now(engine);
    engine->owes_xon = true;
    while (!hold_end(hold, timestamp)) {
        if (!await_room(engine, began)) {
            hold->active = false;
            return false;
        }
    }
    while (engine_now(engine) < hold->last_sent.high)
        engine_listen_until(engine, hold->last_sent.high);
    return true;
}

bool engine_xon(struct engine *engine)
{
    return end(engine, false);
}

void engine_finish(struct engine *engine)
{
    if (!engine->owes_xon)
        return;
    engine_xon(engine);
    engine_spin(engine, LAST_FRAME_TIME);
}

bool engine_send_pause(struct engine *engine, size_t port, const struct pause *pause)
{
    uint8_t bytes[PAUSE_LENGTH];
    pause_write(bytes, &engine_abilities(engine, port)->mac, pause);
    engine->pauses_sent++;
    return engine_send(engine, port, bytes, sizeof(bytes), false);
}

bool engine_timed_pause(struct engine *engine, bool xoff, enum pause_timing timing)
{
    const bool timestamp = timing == PAUSE_TIMESTAMPED;
    engine->hold.markers = timing == PAUSE_MARKED ? &engine->markers : NULL;
    const bool sent = xoff ? begin(engine, HOLD_ONCE, timestamp) : end(engine, timestamp);
    engine->hold.markers = NULL;
    return sent;
}

void engine_set_markers(struct engine *engine, const struct roce_spec *spec, size_t port)
{
    roce_build(&engine->markers.frame, spec);
    engine->markers.port = port;
}

const struct markers *engine_markers(const struct engine *engine)
{
    return &engine->markers;
}

static bool can_pace_by_wire(const struct engine *engine)
{
    return hold_can_pace_by_wire(&engine->hold) && !engine->fillers_fail;
}

bool engine_lift(struct engine *engine, picos gap)
{
    struct hold *hold = &engine->hold;
    const enum hold_style style = hold->style;
    const picos began = engine_now(engine);
    if (style != HOLD_WIRE_PACED) {
        engine_xon(engine);
        if (gap > 0)
            engine_wait(engine, gap);
        return engine_xoff(engine, style);
    }
    while (!hold_lift(hold, gap))
        if (!await_room(engine, began))
            return false;
    engine_wait(engine, hold->last_sent.high + gap - engine_now(engine));
    return true;
}

bool engine_lift_briefly(struct engine *engine, picos gap)
{
    if (engine->hold.style == HOLD_WIRE_PACED || !can_pace_by_wire(engine))
        return engine_lift(engine, gap);
    return hold_lift_in_one_burst(&engine->hold, gap);
}

void engine_restyle_hold(struct engine *engine, enum hold_style style)
{
    struct hold *hold = &engine->hold;
    const picos drained = hold->style == HOLD_WIRE_PACED ? hold->wire.drained.high : 0;
    if (!hold->active || hold->style == style)
        return;
    hold_restyle(hold, style);
    if (drained > engine_now(engine))
        engine_wait(engine, drained - engine_now(engine));
}

const struct hold *engine_hold(const struct engine *engine)
{
    return &engine->hold;
}

picos engine_hold_limit(const struct engine *engine)
{
    return engine->hold_limit;
}

picos engine_pause_length(const struct engine *engine)
{
    return engine->hold.pause_length;
}

bool engine_hold_was_cut_short(const struct engine *engine)
{
    return engine->hold_cut_short;
}

void engine_clear_hold_record(struct engine *engine)
{
    engine->hold.record = (struct hold_record){0};
    engine->hold_cut_short = false;
}

int64_t engine_pauses_sent(const struct engine *engine)
{
    return engine->pauses_sent + engine->hold.frames_ever;
}

void engine_allow_hold(struct engine *engine, picos duration)
{
    engine->hold_limit = max_i64(engine->config.hold_limit, duration);
}

void engine_refresh_hold_every(struct engine *engine, picos interval)
{
    engine->hold.longest_refresh = interval;
}

void engine_fill_hold_until(struct engine *engine, picos time)
{
    engine->hold.fill_until = time;
}

void engine_restore_hold(struct engine *engine)
{
    engine->hold_limit = engine->config.hold_limit;
    engine->hold.longest_refresh = engine->hold.fill_until = NEVER;
}

enum hold_style engine_long_hold_style(const struct engine *engine)
{
    return engine->paces_by_wire && can_pace_by_wire(engine) ? HOLD_WIRE_PACED : HOLD_PLAIN;
}

void engine_expect_stalls(struct engine *engine)
{
    engine->paces_by_wire |= engine->config.hold == HOLD_CHOICE_AUTO;
}

void engine_distrust_fillers(struct engine *engine)
{
    engine->fillers_fail = true;
}
