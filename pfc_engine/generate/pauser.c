#include "pfc_engine/generate/pauser.h"

/* After this long without room for the XON, the port is taken to be dead. */
#define XON_TIMEOUT (100 * MILLISECOND)

static struct pause pause_of(const struct stream_setup *setup)
{
    struct pause pause = {.kind = PAUSE_WHOLE_LINK, .quanta = {(uint16_t)setup->quanta}};
    if (setup->kind == KIND_PAUSE)
        return pause;
    pause = (struct pause){.kind = PAUSE_PER_PRIORITY};
    for (size_t i = 0; i < setup->priorities.count; i++) {
        pause.enabled |= (uint8_t)(1U << setup->priorities.items[i]);
        pause.quanta[setup->priorities.items[i]] = (uint16_t)setup->quanta;
    }
    return pause;
}

void pauser_init(struct pauser *pauser, const struct pauser_request *request)
{
    const struct stream_setup *setup = request->setup;
    const struct pause pause = pause_of(setup);
    const picos start = request->run.low + setup->start;
    *pauser = (struct pauser){
        .setup = setup,
        .leak_watch = request->leak_watch,
        .choice = request->choice,
        .late = request->late,
        .end = min_i64(request->run.high, setup->storm == UNSET ? NEVER : start + setup->storm),
        .timetable = timetable_make(start, setup->burst, max_i64(0, setup->cycle)),
        .interval = timetable_interval(setup->rate, MIN_FRAME_BYTES, request->speed_bps, 1),
        .refused_since = NEVER,
        .left = setup->count == UNSET ? INT64_MAX : setup->count,
    };
    hold_init(&pauser->hold, request->port, request->clock, &pause, request->speed_bps,
              request->largest_filler_bytes);
    pauser->hold.fill_until = pauser->end;
    if (setup->storm != UNSET)
        pauser->leak_watch->priorities = stream_paused_priorities(setup);
}

static picos retry_time(const struct pauser *pauser, picos now)
{
    return now + pauser->hold.wire.longest_slot;
}

static picos after_refusal(struct pauser *pauser, picos now)
{
    pauser->refused_since = min_i64(pauser->refused_since, now);
    pauser->stuck = now - pauser->refused_since > LONGEST_BLOCK && pauser->end == NEVER;
    if (pauser->stuck)
        pauser_stop(pauser, now);
    return retry_time(pauser, now);
}

static picos send_timetabled(struct pauser *pauser, picos now)
{
    struct timetable *timetable = &pauser->timetable;
    if (pauser->left > 0 && timetable->due <= now) {
        const struct frame_template template =
            template_of_bytes(pauser->hold.usual.xoff, PAUSE_LENGTH);
        const int64_t due = timetable_count_due(timetable, pauser->interval, now,
                                                min_i64(PORT_BURST, pauser->left));
        const int64_t sent = (int64_t)port_send_run(pauser->hold.port, QUEUE_CONTROL,
                                                    run_of(&template, 0, due), false);
        if (sent == 0)
            return after_refusal(pauser, now);
        departures_add(&pauser->departures, sent, now - timetable->due, pauser->interval.whole,
                       pauser->late);
        timetable_advance(timetable, pauser->interval, sent);
        pauser->refused_since = NEVER;
        pauser->left -= sent;
        pauser->runs_out_at = now + pauser->hold.pause_length;
    }
    /* The last pause is left to run out, since an XON would undo it. */
    if (pauser->left == 0)
        pauser->end = min_i64(pauser->end, pauser->runs_out_at);
    return pauser->left > 0 ? timetable->due : pauser->end;
}

static picos keep_storm(struct pauser *pauser, picos now)
{
    struct hold *hold = &pauser->hold;
    if (now < pauser->timetable.due)
        return pauser->timetable.due;
    pauser->lapsed |= hold_lapsed(hold, now);
    const bool by_wire =
        hold_can_pace_by_wire(hold) && (pauser->choice == HOLD_CHOICE_WIRE ||
                                        (pauser->choice == HOLD_CHOICE_AUTO && pauser->lapsed));
    const enum hold_style style = by_wire ? HOLD_WIRE_PACED : HOLD_PLAIN;
    if (!hold->active || hold->style != style) {
        const bool first = !hold->active;
        if (!hold_begin(hold, style, false))
            return retry_time(pauser, now);
        /* Half a pause is far longer than any working device takes to stop. */
        if (first) {
            pauser->storm_began = hold->last_sent;
            atomic_store(&pauser->leak_watch->from, hold->last_sent.high + hold->pause_length / 2);
        }
        pauser->runs_out_at = NEVER;
    }
    hold_keep_up(hold, now);
    return hold_deadline(hold);
}

static picos release_peer(struct pauser *pauser, picos now)
{
    struct hold *hold = &pauser->hold;
    if (now < pauser->runs_out_at) {
        pauser->lapsed |= hold->active && hold_lapsed(hold, now);
        const bool was_storm = hold->active;
        pauser->left_paused = !hold_end(hold, false);
        if (pauser->left_paused && now < pauser->end + XON_TIMEOUT)
            return retry_time(pauser, now);
        if (was_storm)
            atomic_store(&pauser->leak_watch->until,
                         pauser->left_paused ? now : hold->last_sent.low);
        pauser->runs_out_at = 0;
    }
    pauser->finished = now >= hold->last_sent.high;
    return pauser->finished ? NEVER : hold->last_sent.high;
}

picos pauser_pass(struct pauser *pauser, picos now)
{
    if (pauser->finished)
        return NEVER;
    pauser->releasing |= now >= pauser->end || hold_is_filled(&pauser->hold, now);
    if (pauser->releasing)
        return release_peer(pauser, now);
    const picos next =
        pauser->setup->storm != UNSET ? keep_storm(pauser, now) : send_timetabled(pauser, now);
    return hold_is_filled(&pauser->hold, now) ? now : min_i64(next, pauser->end);
}

void pauser_stop(struct pauser *pauser, picos now)
{
    pauser->end = min_i64(pauser->end, now);
}
