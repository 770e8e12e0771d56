#include "pfc_engine/generate/stream_control.h"

#include <math.h>

/* A pause moves the timetable of every flow that the engine has, so a flow is handed over only just
 * before its time. */
#define LAUNCH_LEAD (500 * MICROSECOND)
#define CLOSE_LOOK (200 * MICROSECOND)
enum {
    VIRTUAL_BACKLOG_FRAMES = 4096,
    BACK_OFF_ONE_IN = 8
};

/* From one frame to the next, in picoseconds. */
static double interval_at(const struct stream_control *control, struct rate rate)
{
    const struct pattern *pattern = control->live->pattern;
    const struct fine_time interval =
        timetable_interval(rate, pattern ? pattern->largest_frame_bytes : MIN_FRAME_BYTES,
                           engine_speed(control->generator->engine, control->setup->from), 1);
    return (double)interval.whole + ldexp(interval.fraction, -32);
}

static double interval_of(const struct stream_control *control)
{
    return interval_at(control, control->setup->rate);
}

static picos time_after(picos start, int64_t frames, double interval)
{
    return min_i64(NEVER, (picos)fmin((double)NEVER, (double)start + (double)frames * interval));
}

static void read_pauses(const struct stream_control *control, struct reading *reading)
{
    const struct pause_stream_status status = pause_stream_read(control->live->pauses);
    const picos slack = status.pause_length - (picos)interval_of(control);
    reading->sent = status.departures.frames;
    reading->left = status.left;
    reading->next_due = status.next_due;
    reading->behind = status.left > 0 ? reading->at - status.next_due : status.departures.latest;
    reading->latest = status.departures.latest;
    reading->lapsed = slack > 0 && reading->sent > 1 && status.departures.latest > slack;
    reading->left_paused = status.left_paused;
    reading->pauses_are_over = status.is_over;
}

static void read_flows(const struct stream_control *control, struct reading *reading)
{
    struct span due = {NEVER, 0}; /* the first of the flows with frames left, and the last of all */
    picos last_at = 0;
    struct flow_counters flow;
    schedule_settle_pauses(control->generator->engine, control->setup->from);
    for (size_t i = 0; i < control->live->flow_count; i++) {
        flow_read(control->live->flows[i], &flow);
        reading->sent += flow.departures.frames;
        reading->late_frames += flow.departures.late_frames;
        reading->latest = max_i64(reading->latest, flow.departures.latest);
        reading->received += flow.received + flow.unplaced + flow.duplicates;
        reading->distinct += flow.received + flow.unplaced;
        reading->gaps += max_i64(0, flow.spanned - flow.received - flow.unplaced);
        reading->left += min_i64(flow.left, INT64_MAX - reading->left);
        reading->may_obey_late |= flow.departures.paused > 0 && flow.departures.late_frames > 0;
        due.low = min_i64(due.low, flow.left > 0 ? flow.next_due : NEVER);
        due.high = max_i64(due.high, flow.next_due);
        last_at = max_i64(last_at, flow.departures.last_at);
    }
    reading->next_due = reading->left > 0 ? due.low : due.high;
    reading->behind = (reading->sent < control->goal ? reading->at : last_at) - reading->next_due;
}

static struct reading read_stream(const struct stream_control *control)
{
    struct reading reading = {.at = engine_now(control->generator->engine)};
    if (control->live->pauses)
        read_pauses(control, &reading);
    else if (control->live->pattern)
        read_flows(control, &reading);
    return reading;
}

static bool has_wire(const struct stream_control *control)
{
    return engine_abilities(control->generator->engine, control->setup->from)->has_wire;
}

/* How far behind it may be by now, and still have kept its rate. The speed of a link with no wire
 * is nominal, and its host is seldom ours alone, so a stall with a short backlog is let pass. */
static picos tolerance_of(const struct stream_control *control, picos now)
{
    const picos until_backlog_is_long =
        control->goal <= VIRTUAL_BACKLOG_FRAMES
            ? NEVER
            : time_after(0, VIRTUAL_BACKLOG_FRAMES, interval_of(control));
    const picos stall = has_wire(control) ? 0 : min_i64(QUIET_TIME, until_backlog_is_long);
    return max_i64(max_i64(USUAL_STALL, stall),
                   (picos)(SHORTFALL_THAT_SPOILS * (double)(now - control->rate_since)));
}

/* How far behind it is, if that is more than a passing stall; else 0. On a wire, a stall that it
 * has made up counts too, since the DUT got a silence and then a burst. */
static picos worst_lag(const struct stream_control *control, const struct reading *reading)
{
    const bool has_stalled = has_wire(control) && reading->latest > control->latest_before;
    const picos lag = max_i64(reading->behind, has_stalled ? reading->latest : 0);
    return lag > max_i64(LONGEST_GRACE, tolerance_of(control, reading->at)) ? lag : 0;
}

static void judge_rate(struct stream_control *control, const struct reading *reading)
{
    if (control->stage != SENDING)
        return;
    control->missed_by = max_i64(control->missed_by, worst_lag(control, reading));
    if (reading->behind > tolerance_of(control, reading->at))
        control->missed_by = max_i64(control->missed_by, reading->behind);
}

/* How many frames it has yet to send from this time on, if `left` of its count remain. */
static int64_t frames_from(const struct stream_control *control, picos start, int64_t left)
{
    if (control->time.high == NEVER)
        return control->setup->count == UNSET ? INT64_MAX : left;
    const double frames = (double)(control->time.high - start) / interval_of(control);
    /* The interval was rounded down, which must not make room for one more. */
    return max_i64(0, (int64_t)ceil(frames * (1 - 1e-12)));
}

static void launch(struct stream_control *control)
{
    control->goal = frames_from(control, control->time.low, control->setup->count);
    control->stage = SENDING;
    control->lowest_pps = control->peak_pps = (double)SECOND / interval_of(control);
    control->look_at = control->time.low;
    schedule_settle_pauses(control->generator->engine, control->setup->from);
    generator_start_stream(control->generator, control->live,
                           &(struct flow_times){control->time.low, 1, .count = control->goal});
}

static void stop_flows(const struct stream_control *control)
{
    for (size_t i = 0; i < control->live->flow_count; i++)
        flow_stop(control->live->flows[i]);
}

/* The last pause of a stream that has sent all its frames is left to run out. */
static void end_sending(struct stream_control *control, const struct reading *reading)
{
    judge_rate(control, reading);
    stop_flows(control);
    if (control->live->pauses && reading->left > 0)
        pause_stream_stop(control->live->pauses);
    control->stage = DRAINING;
    control->newer = *reading;
    control->look_at = reading->at;
}

static void look_at_sending(struct stream_control *control)
{
    const struct reading now = read_stream(control);
    const picos end = control->time.high;
    const picos give_up_at = end + tolerance_of(control, now.at);
    if (now.sent >= control->goal || now.at > give_up_at ||
        (now.at >= end && now.next_due >= end)) {
        end_sending(control, &now);
        return;
    }
    if (now.at >= control->newer.at + RATE_WINDOW) {
        control->overdue = control->newer.sent;
        control->older = control->newer;
        control->newer = now;
    }
    /* A reading costs as much as a hundred frames, so one that is far behind is read seldom. */
    const picos last_due = time_after(now.next_due, now.left - 1, interval_of(control));
    const picos may_be_done = max_i64(last_due, now.at + now.behind / BACK_OFF_ONE_IN);
    control->look_at =
        max_i64(now.at + CLOSE_LOOK, min_i64(min_i64(may_be_done, control->newer.at + RATE_WINDOW),
                                             now.at < end ? end : give_up_at));
}

static void look_at_draining(struct stream_control *control)
{
    const struct reading now = read_stream(control);
    if (now.distinct > control->newer.distinct)
        control->newer = now;
    const picos silence = now.at - control->newer.at;
    const bool is_over =
        control->live->pauses
            ? now.pauses_are_over
            : now.distinct >= now.sent || silence >= QUIET_TIME || control->setup->to == NO_PORT;
    control->stage = is_over ? STOPPED : DRAINING;
    control->stopped_at = now.at;
    control->look_at =
        is_over ? NEVER : now.at + CLOSE_LOOK + min_i64(silence, QUIET_TIME) / BACK_OFF_ONE_IN;
}

void control_look(struct stream_control *control)
{
    if (control->stage == WAITING)
        launch(control);
    else if (control->stage == SENDING)
        look_at_sending(control);
    else
        look_at_draining(control);
}

void control_await_held_frames(struct stream_control *control)
{
    if (!control->live->pattern || control->stage == WAITING || control->stage == SENDING)
        return;
    control->newer = read_stream(control);
    if (control->newer.distinct < control->newer.sent) {
        control->stage = DRAINING;
        control->look_at = control->newer.at;
    }
}

void control_stop(struct stream_control *control)
{
    if (control->stage == STOPPED)
        return;
    const struct reading now = read_stream(control);
    end_sending(control, &now);
    if (control->live->pauses)
        pause_stream_stop(control->live->pauses);
}

static struct span time_from(const struct stream_setup *setup, picos origin)
{
    const picos start = origin + setup->start;
    return (struct span){start, setup->length > 0 ? start + setup->length : NEVER};
}

struct demand control_demand(const struct stream_control *control, bool starts, struct rate rate,
                             picos now)
{
    const struct stream_setup *setup = control->setup;
    const double interval = interval_at(control, rate);
    struct demand demand = {starts ? time_from(setup, now + LIVE_START_DELAY) : control->time,
                            interval_at(control, (struct rate){RATE_MAX, 0}) / interval};
    if (!starts && control->stage != WAITING && control->stage != SENDING)
        return (struct demand){0};
    demand.time.low = max_i64(demand.time.low, now);
    if (setup->count != UNSET)
        demand.time.high = time_after(
            demand.time.low, setup->count - (starts ? 0 : read_stream(control).sent), interval);
    return demand;
}

void control_reset(struct stream_control *control)
{
    struct live_stream *live = control->live;
    if (live->pauses)
        pause_stream_close(live->pauses);
    live->pauses = NULL;
    stop_flows(control);
    for (size_t i = 0; i < live->flow_count; i++)
        flow_reset(live->flows[i]);
    *control = (struct stream_control){control->generator, live, control->setup, .stage = WAITING};
}

void control_start(struct stream_control *control, picos origin)
{
    control->time = time_from(control->setup, origin);
    control->older.at = control->newer.at = control->rate_since = control->time.low;
    control->look_at = control->time.low - LAUNCH_LEAD;
    if (stream_is_pauses(control->setup))
        launch(control);
}

/* Its next frame is due when it was, unless the new rate wants it sooner. */
static void go_on_at_new_rate(struct stream_control *control, const struct reading *now)
{
    const picos start =
        max_i64(control->time.low, min_i64(max_i64(now->at, now->next_due),
                                           time_after(now->at, 1, interval_of(control))));
    const struct flow_times times = {start, 1, .count = frames_from(control, start, now->left)};
    if (times.count != INT64_MAX)
        control->goal += times.count - now->left;
    control->rate_since = start;
    control->peak_pps = fmax(control->peak_pps, (double)SECOND / interval_of(control));
    control->lowest_pps = fmin(control->lowest_pps, (double)SECOND / interval_of(control));
    control->latest_before = now->latest;
    control->older = control->newer = *now;
    control->look_at = now->at;
    if (control->live->pauses)
        pause_stream_retime(control->live->pauses, &times, control->setup->rate);
    else
        generator_start_stream(control->generator, control->live, &times);
}

void control_set_rate(struct stream_control *control, struct rate rate)
{
    const struct live_stream *live = control->live;
    schedule_settle_pauses(control->generator->engine, control->setup->from);
    stop_flows(control);
    const struct reading now = read_stream(control);
    judge_rate(control, &now);
    control->setup->rate = rate;
    for (size_t i = 0; i < live->flow_count; i++)
        flow_set_rate(live->flows[i], rate, (int64_t)live->flow_count);
    if (control->stage == SENDING && now.left > 0)
        go_on_at_new_rate(control, &now);
}

struct stream_progress control_read(const struct stream_control *control)
{
    const struct stream_setup *setup = control->setup;
    const struct reading now = read_stream(control);
    const struct reading *older = &control->older;
    struct stream_progress progress = {.is_running = control->stage != STOPPED,
                                       .stopped_at =
                                           control->stage == STOPPED ? control->stopped_at : NEVER,
                                       .sent = now.sent,
                                       .received = now.received,
                                       .lowest_pps = control->lowest_pps,
                                       .peak_pps = control->peak_pps,
                                       .late_frames = now.late_frames,
                                       .behind = control->missed_by,
                                       .lapsed = now.lapsed,
                                       .left_paused = now.left_paused};
    if (control->live->pattern && setup->to != NO_PORT)
        progress.lost = max_i64(progress.is_running ? now.gaps : 0,
                                (progress.is_running ? control->overdue : now.sent) - now.distinct);
    /* While the DUT pauses it, the frames that are missing may only be held. */
    progress.obeyed_late = now.may_obey_late && progress.lost > 0 &&
                           engine_paused_until(control->generator->engine, setup->from,
                                               (int)setup->priority) <= now.at;
    if (control->stage != SENDING || now.at <= older->at)
        return progress;
    const double seconds = (double)(now.at - older->at) / (double)SECOND;
    progress.tx_pps = (double)(now.sent - older->sent) / seconds;
    progress.rx_pps = (double)(now.received - older->received) / seconds;
    progress.behind = max_i64(progress.behind, worst_lag(control, &now));
    return progress;
}
