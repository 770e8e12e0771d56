#include "pfc_engine/generate/live_job.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "pfc_engine/generate/generator_private.h"
#include "traffic/base/memory.h"

/* A pause moves the timetable of every flow that the engine has, so a flow is handed over only just
 * before its time. */
#define LAUNCH_LEAD (500 * MICROSECOND)
#define CLOSE_LOOK (200 * MICROSECOND)
/* Leaves room for a storm beside streams that fill the link. */
#define FULL_LINK 1.001
enum {
    VIRTUAL_BACKLOG_FRAMES = 4096,
    BACK_OFF_ONE_IN = 8
};

enum stage {
    STOPPED,
    WAITING,
    SENDING,
    DRAINING
};

struct reading {
    picos at;
    int64_t sent;
    int64_t received;
    int64_t distinct;
    int64_t gaps; /* frames that are missing, with a later one behind them */
    int64_t late_frames;
    int64_t left;
    picos next_due;
    picos behind;
    bool may_obey_late;
    bool lapsed;
    bool left_paused;
    bool pauses_are_over;
};

struct stream_control {
    struct live_stream *live;
    struct stream_setup *setup;
    enum stage stage;
    struct span time; /* its start, and its end by the clock or NEVER */
    int64_t goal;     /* the frames that it is to send in all; may be INT64_MAX */
    picos look_at;    /* NEVER while it is stopped */
    picos missed_by;  /* at its end, or at a change of rate */
    struct reading older, newer;
};

struct live_job {
    struct job job;
    struct stream_setup *streams;
    struct generator *generator;
    struct engine *engine;
    struct stream_control *controls;
    struct stream_control *next; /* the first to be looked at; NULL if all are stopped */
};

struct live_job *live_job_create(const struct setup *setup, const struct job *job,
                                 struct engine *engine)
{
    struct live_job *live = memory_zeroed(1, sizeof(*live));
    live->job = *job;
    live->job.streams = live->streams = memory_zeroed(job->stream_count, sizeof(*live->streams));
    live->controls = memory_zeroed(job->stream_count, sizeof(*live->controls));
    live->engine = engine;
    for (size_t i = 0; i < job->stream_count; i++)
        live->streams[i] = job->streams[i];
    live->generator =
        generator_create((struct generator_request){setup, &live->job, .engine = engine});
    generator_teach_addresses(live->generator);
    generator_add_streams(live->generator);
    /* With an end, however far off, a port waits out any pause. */
    generator_schedule_ports(live->generator, (struct span){engine_now(engine), NEVER - 1}, NEVER);
    for (size_t i = 0; i < job->stream_count; i++)
        live->controls[i] = (struct stream_control){&live->generator->streams[i], &live->streams[i],
                                                    .look_at = NEVER};
    return live;
}

void live_job_destroy(struct live_job *job)
{
    live_job_stop(job, NULL);
    generator_destroy(job->generator);
    free(job->controls);
    free(job->streams);
    free(job);
}

/* From one frame to the next, in picoseconds. */
static double interval_at(const struct live_job *job, const struct stream_control *control,
                          struct rate rate)
{
    const struct pattern *pattern = control->live->pattern;
    const struct fine_time interval =
        timetable_interval(rate, pattern ? pattern->largest_frame_bytes : MIN_FRAME_BYTES,
                           engine_speed(job->engine, control->setup->from), 1);
    return (double)interval.whole + ldexp(interval.fraction, -32);
}

static double interval_of(const struct live_job *job, const struct stream_control *control)
{
    return interval_at(job, control, control->setup->rate);
}

static picos time_after(picos start, int64_t frames, double interval)
{
    return min_i64(NEVER, (picos)fmin((double)NEVER, (double)start + (double)frames * interval));
}

static void read_pauses(const struct live_job *job, const struct stream_control *control,
                        struct reading *reading)
{
    const struct pause_stream_status status = pause_stream_read(control->live->pauses);
    const picos slack = status.pause_length - (picos)interval_of(job, control);
    reading->sent = status.departures.frames;
    reading->left = status.left;
    reading->next_due = status.next_due;
    reading->behind = status.left > 0 ? reading->at - status.next_due : status.departures.latest;
    reading->lapsed = slack > 0 && reading->sent > 1 && status.departures.latest > slack;
    reading->left_paused = status.left_paused;
    reading->pauses_are_over = status.is_over;
}

static void read_flows(const struct live_job *job, const struct stream_control *control,
                       struct reading *reading)
{
    struct span due = {NEVER, 0}; /* the first of the flows with frames left, and the last of all */
    picos last_at = 0;
    struct flow_counters flow;
    schedule_settle_pauses(job->engine, control->setup->from);
    for (size_t i = 0; i < control->live->flow_count; i++) {
        flow_read(control->live->flows[i], &flow);
        reading->sent += flow.departures.frames;
        reading->late_frames += flow.departures.late_frames;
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

static struct reading read_stream(const struct live_job *job, const struct stream_control *control)
{
    struct reading reading = {.at = engine_now(job->engine)};
    if (control->live->pauses)
        read_pauses(job, control, &reading);
    else if (control->live->pattern)
        read_flows(job, control, &reading);
    return reading;
}

/* How far behind it may be by now, and still have kept its rate. The speed of a link with no wire
 * is nominal, and its host is seldom ours alone, so a stall with a short backlog is let pass. */
static picos tolerance_of(const struct live_job *job, const struct stream_control *control,
                          picos now)
{
    const picos stall =
        engine_abilities(job->engine, control->setup->from)->has_wire
            ? 0
            : min_i64(QUIET_TIME, time_after(0, VIRTUAL_BACKLOG_FRAMES, interval_of(job, control)));
    return max_i64(max_i64(USUAL_STALL, stall),
                   (picos)(SHORTFALL_THAT_SPOILS * (double)(now - control->time.low)));
}

static void judge_rate(const struct live_job *job, struct stream_control *control,
                       const struct reading *reading)
{
    if (control->stage == SENDING && reading->behind > tolerance_of(job, control, reading->at))
        control->missed_by = max_i64(control->missed_by, reading->behind);
}

/* How many frames it has yet to send from this time on, if `left` of its count remain. */
static int64_t frames_from(const struct live_job *job, const struct stream_control *control,
                           picos start, int64_t left)
{
    if (control->time.high == NEVER)
        return control->setup->count == UNSET ? INT64_MAX : left;
    const double frames = (double)(control->time.high - start) / interval_of(job, control);
    /* The interval was rounded down, which must not make room for one more. */
    return max_i64(0, (int64_t)ceil(frames * (1 - 1e-12)));
}

static void launch(struct live_job *job, struct stream_control *control)
{
    control->goal = frames_from(job, control, control->time.low, control->setup->count);
    control->stage = SENDING;
    control->look_at = control->time.low;
    schedule_settle_pauses(job->engine, control->setup->from);
    generator_start_stream(job->generator, control->live,
                           &(struct flow_times){control->time.low, 1, .count = control->goal});
}

static void stop_flows(const struct stream_control *control)
{
    for (size_t i = 0; i < control->live->flow_count; i++)
        flow_stop(control->live->flows[i]);
}

/* The last pause of a stream that has sent all its frames is left to run out. */
static void end_sending(const struct live_job *job, struct stream_control *control,
                        const struct reading *reading)
{
    judge_rate(job, control, reading);
    stop_flows(control);
    if (control->live->pauses && reading->left > 0)
        pause_stream_stop(control->live->pauses);
    control->stage = DRAINING;
    control->newer = *reading;
    control->look_at = reading->at;
}

static void look_at_sending(const struct live_job *job, struct stream_control *control)
{
    const struct reading now = read_stream(job, control);
    const picos end = control->time.high;
    const picos give_up_at = end + tolerance_of(job, control, now.at);
    if (now.sent >= control->goal || now.at > give_up_at ||
        (now.at >= end && now.next_due >= end)) {
        end_sending(job, control, &now);
        return;
    }
    if (now.at >= control->newer.at + RATE_WINDOW) {
        control->older = control->newer;
        control->newer = now;
    }
    /* A reading costs as much as a hundred frames, so one that is far behind is read seldom. */
    const picos last_due = time_after(now.next_due, now.left - 1, interval_of(job, control));
    const picos may_be_done = max_i64(last_due, now.at + now.behind / BACK_OFF_ONE_IN);
    control->look_at =
        max_i64(now.at + CLOSE_LOOK, min_i64(min_i64(may_be_done, control->newer.at + RATE_WINDOW),
                                             now.at < end ? end : give_up_at));
}

/* The end of a storm frees frames that their streams had given up waiting for. */
static void await_held_frames(const struct live_job *job, size_t port)
{
    for (size_t i = 0; i < job->job.stream_count; i++) {
        struct stream_control *control = &job->controls[i];
        if (!control->live->pattern || control->setup->to != port || control->stage == WAITING ||
            control->stage == SENDING)
            continue;
        control->newer = read_stream(job, control);
        if (control->newer.distinct < control->newer.sent) {
            control->stage = DRAINING;
            control->look_at = control->newer.at;
        }
    }
}

static void look_at_draining(const struct live_job *job, struct stream_control *control)
{
    const struct reading now = read_stream(job, control);
    if (now.distinct > control->newer.distinct)
        control->newer = now;
    const picos silence = now.at - control->newer.at;
    const bool is_over =
        control->live->pauses
            ? now.pauses_are_over
            : now.distinct >= now.sent || silence >= QUIET_TIME || control->setup->to == NO_PORT;
    control->stage = is_over ? STOPPED : DRAINING;
    control->look_at =
        is_over ? NEVER : now.at + CLOSE_LOOK + min_i64(silence, QUIET_TIME) / BACK_OFF_ONE_IN;
    if (is_over && control->live->pauses)
        await_held_frames(job, control->setup->from);
}

static void find_next(struct live_job *job)
{
    job->next = NULL;
    for (struct stream_control *control = job->controls;
         control < job->controls + job->job.stream_count; control++)
        if (control->look_at < (job->next ? job->next->look_at : NEVER))
            job->next = control;
}

/* One stream at a time, so that the ports are not left for long. */
picos live_job_step(struct live_job *job, picos deadline)
{
    struct stream_control *next = job->next;
    const picos now = engine_step(job->engine, next ? min_i64(deadline, next->look_at) : deadline);
    if (!next || now < next->look_at)
        return now;
    if (next->stage == WAITING)
        launch(job, next);
    else if (next->stage == SENDING)
        look_at_sending(job, next);
    else
        look_at_draining(job, next);
    find_next(job);
    return now;
}

bool live_job_is_running(const struct live_job *job)
{
    return job->next != NULL;
}

static bool is_any_running(const struct live_job *job, const bool *chosen)
{
    for (size_t i = 0; i < job->job.stream_count; i++)
        if (job->controls[i].stage != STOPPED && (!chosen || chosen[i]))
            return true;
    return false;
}

void live_job_stop(struct live_job *job, const bool *chosen)
{
    for (size_t i = 0; i < job->job.stream_count; i++) {
        struct stream_control *control = &job->controls[i];
        if (control->stage == STOPPED || (chosen && !chosen[i]))
            continue;
        const struct reading now = read_stream(job, control);
        end_sending(job, control, &now);
        if (control->live->pauses)
            pause_stream_stop(control->live->pauses);
    }
    find_next(job);
    while (is_any_running(job, chosen))
        live_job_step(job, NEVER);
}

/* What a stream asks of its link. */
struct demand {
    struct span time; /* empty if it asks for nothing */
    double share;
};

static struct span time_from(const struct stream_setup *setup, picos origin)
{
    const picos start = origin + setup->start;
    return (struct span){start, setup->length > 0 ? start + setup->length : NEVER};
}

static struct demand demand_of(const struct live_job *job, const struct stream_control *control,
                               bool starts, struct rate rate, picos now)
{
    const struct stream_setup *setup = control->setup;
    const double interval = interval_at(job, control, rate);
    struct demand demand = {starts ? time_from(setup, now + LIVE_START_DELAY) : control->time,
                            interval_at(job, control, (struct rate){RATE_MAX, 0}) / interval};
    if (!starts && control->stage != WAITING && control->stage != SENDING)
        return (struct demand){0};
    demand.time.low = max_i64(demand.time.low, now);
    if (setup->count != UNSET)
        demand.time.high =
            time_after(demand.time.low,
                       setup->count - (starts ? 0 : read_stream(job, control).sent), interval);
    return demand;
}

/* Either array may be NULL. A port's load is highest when one of its streams starts. */
static int check_load(const struct live_job *job, const bool *starting, const struct rate *rates,
                      struct error *error)
{
    const size_t count = job->job.stream_count;
    const picos now = engine_now(job->engine);
    struct demand *demands = memory_zeroed(count, sizeof(*demands));
    int status = 0;
    for (size_t i = 0; i < count; i++)
        demands[i] =
            demand_of(job, &job->controls[i], starting && starting[i],
                      rates && rate_is_given(rates[i]) ? rates[i] : job->streams[i].rate, now);
    for (size_t i = 0; i < count && status == 0; i++) {
        const picos start = demands[i].time.low;
        const struct port_setup *port = &job->generator->setup->ports[job->streams[i].from];
        double load = 0;
        for (size_t k = 0; k < count; k++)
            if (job->streams[k].from == job->streams[i].from && demands[k].time.low <= start &&
                start < demands[k].time.high)
                load += demands[k].share;
        if (load > FULL_LINK)
            status = error_set(error, -ERANGE,
                               "Once \"%s\" is sending, the flows of port %s come to %.4g%% of its "
                               "%s link. Lower their rates, or run them at different times",
                               job->streams[i].name, port->name, 100 * load,
                               speed_text(port->speed_bps).text);
    }
    free(demands);
    return status;
}

static void reset(struct stream_control *control)
{
    struct live_stream *live = control->live;
    if (live->pauses)
        pause_stream_close(live->pauses);
    live->pauses = NULL;
    stop_flows(control);
    for (size_t i = 0; i < live->flow_count; i++)
        flow_reset(live->flows[i]);
    *control = (struct stream_control){live, control->setup, .stage = WAITING};
}

int live_job_start(struct live_job *job, const bool *chosen, struct error *error)
{
    const int status = check_load(job, chosen, NULL, error);
    if (status != 0)
        return status;
    for (size_t i = 0; i < job->job.stream_count; i++)
        if (chosen[i])
            reset(&job->controls[i]);
    const picos origin = engine_now(job->engine) + LIVE_START_DELAY;
    for (size_t i = 0; i < job->job.stream_count; i++) {
        struct stream_control *control = &job->controls[i];
        if (!chosen[i])
            continue;
        control->time = time_from(control->setup, origin);
        control->older.at = control->newer.at = control->time.low;
        control->look_at = control->time.low - LAUNCH_LEAD;
        if (stream_is_pauses(control->setup))
            launch(job, control);
    }
    find_next(job);
    return 0;
}

/* Its next frame is due when it was, unless the new rate wants it sooner. */
static void go_on_at_new_rate(struct live_job *job, struct stream_control *control,
                              const struct reading *now)
{
    const picos start =
        max_i64(control->time.low, min_i64(max_i64(now->at, now->next_due),
                                           time_after(now->at, 1, interval_of(job, control))));
    const struct flow_times times = {start, 1,
                                     .count = frames_from(job, control, start, now->left)};
    if (times.count != INT64_MAX)
        control->goal += times.count - now->left;
    control->older = control->newer = *now;
    control->look_at = now->at;
    if (control->live->pauses)
        pause_stream_retime(control->live->pauses, &times, control->setup->rate);
    else
        generator_start_stream(job->generator, control->live, &times);
}

static void set_rate(struct live_job *job, struct stream_control *control, struct rate rate)
{
    const struct live_stream *live = control->live;
    schedule_settle_pauses(job->engine, control->setup->from);
    stop_flows(control);
    const struct reading now = read_stream(job, control);
    judge_rate(job, control, &now);
    control->setup->rate = rate;
    for (size_t i = 0; i < live->flow_count; i++)
        flow_set_rate(live->flows[i], rate, (int64_t)live->flow_count);
    if (control->stage == SENDING && now.left > 0)
        go_on_at_new_rate(job, control, &now);
}

int live_job_set_rates(struct live_job *job, const struct rate *rates, struct error *error)
{
    const int status = check_load(job, NULL, rates, error);
    for (size_t i = 0; status == 0 && i < job->job.stream_count; i++)
        if (rate_is_given(rates[i]))
            set_rate(job, &job->controls[i], rates[i]);
    find_next(job);
    return status;
}

struct stream_progress live_job_read(struct live_job *job, size_t stream)
{
    const struct stream_control *control = &job->controls[stream];
    const struct stream_setup *setup = control->setup;
    const struct reading now = read_stream(job, control);
    const struct reading *older = &control->older;
    struct stream_progress progress = {.is_running = control->stage != STOPPED,
                                       .sent = now.sent,
                                       .received = now.received,
                                       .late_frames = now.late_frames,
                                       .behind = control->missed_by,
                                       .lapsed = now.lapsed,
                                       .left_paused = now.left_paused};
    if (control->live->pattern && setup->to != NO_PORT)
        progress.lost = max_i64(progress.is_running ? now.gaps : 0,
                                (progress.is_running ? older->sent : now.sent) - now.distinct);
    /* While the DUT pauses it, the frames that are missing may only be held. */
    progress.obeyed_late =
        now.may_obey_late && progress.lost > 0 &&
        engine_paused_until(job->engine, setup->from, (int)setup->priority) <= now.at;
    if (control->stage != SENDING || now.at <= older->at)
        return progress;
    const double seconds = (double)(now.at - older->at) / (double)SECOND;
    progress.tx_pps = (double)(now.sent - older->sent) / seconds;
    progress.rx_pps = (double)(now.received - older->received) / seconds;
    if (now.behind > max_i64(LONGEST_GRACE, tolerance_of(job, control, now.at)))
        progress.behind = max_i64(progress.behind, now.behind);
    return progress;
}
