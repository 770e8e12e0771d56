#include "pfc_engine/procedure/buffer/stop_trial.h"

enum {
    WARM_UP_FRAMES = 4,
    NIC_WARM_UP_FRAMES = 16,
    SPARE_WINDOW_FRAMES = 4,
    QUIET_SLOTS = 24,
    HORIZON_SLOTS = 64,
    STARVED_BEFORE_PRELOAD = 2,
};
#define LONGEST_SPIN (10 * MICROSECOND)

/* No longer than this can one pause be relied on. */
static picos longest_pause(const struct run *run)
{
    return min_i64(engine_pause_length(run_engine(run)), engine_hold_limit(run_engine(run)));
}

void stop_trial_open(struct stop_trial *trial, struct run *run, int64_t frame_bytes, picos limit)
{
    held_open(&trial->queue, run, frame_bytes);
    const picos wanted = max_i64(max_i64(2 * limit, 4 * run_preflight(run)->reaction),
                                 HORIZON_SLOTS * held_slot(&trial->queue));
    trial->horizon = min_i64(wanted, longest_pause(run) / 2);
    trial->preload = trial->free_window = 0;
    trial->starved_in_a_row = 0;
    trial->backlog = (struct rx_backlog){0};
    trial->empties_backlog = run_preflight(run)->timing.method == TIMING_SOFTWARE;
}

/* Whether a reading of the CPU's clock is much vaguer than the method is anyway. */
static bool is_stall(const struct stop_trial *trial, struct span reading)
{
    const struct timing *timing = &run_preflight(trial->queue.run)->timing;
    return !timing_is_per_trial(timing) &&
           span_width(reading) > max_i64(held_slot(&trial->queue) / 2, timing->host_latency / 2);
}

static void watch_frame(void *context, const struct arrival *arrival)
{
    struct stop_trial *trial = context;
    struct run *run = trial->queue.run;
    struct span start;
    rx_backlog_see(&trial->backlog, arrival);
    if (arrival->flow != trial->queue.data &&
        arrival->nic_priority != run_setup(run)->traffic.priority)
        return;
    trial->heard_at = arrival->seen.high;
    if (!timing_frame_start(&run_preflight(run)->timing, run_engine(run), arrival, &start)) {
        trial_void(run, VOID_NO_TIMESTAMP);
        return;
    }
    stop_watch_frame(&trial->watch, start, arrival_frame_bytes(arrival));
    if (arrival->flow) {
        trial->starved |= !run_next_was_waiting(run, arrival);
    } else if (engine_hold(run_engine(run))->active &&
               arrival->seen.low >= engine_hold(run_engine(run))->last_sent.high) {
        if (trial->heard_after_pause == 0)
            trial->backlog_at_pause = rx_backlog_most(&trial->backlog);
        trial->heard_after_pause += trial->watch.last_slot;
    }
    trial->stalled =
        run_preflight(run)->timing.method == TIMING_SOFTWARE && is_stall(trial, arrival->seen);
}

static void begin_watch(struct stop_trial *trial)
{
    struct run *run = trial->queue.run;
    const struct timing *timing = &run_preflight(run)->timing;
    stop_watch_reset(&trial->watch, engine_speed(run_engine(run), run_setup(run)->receiver),
                     timing->method == TIMING_SOFTWARE ? timing->host_latency : 0);
    engine_on_receive(run_engine(run), RECEIVE_ALL, watch_frame, trial);
}

static bool await_frames(struct stop_trial *trial, int64_t count, picos timeout)
{
    struct engine *engine = run_engine(trial->queue.run);
    const picos deadline = engine_now(engine) + timeout;
    const int64_t wanted = trial->watch.frames + count;
    while (trial->watch.frames < wanted && engine_pass(engine, deadline))
        continue;
    return trial->watch.frames >= wanted;
}

/* What came before may have waited in the ring, or been lost from it. */
static void join_nic_stream(struct stop_trial *trial)
{
    struct run *run = trial->queue.run;
    trial_catch_up(run);
    if (trial->empties_backlog)
        trial->backlog = rx_backlog_empty(run);
    /* That was a long backlog, or else the NIC ignored a pause, which must not be forgotten. */
    if (run_preflight(run)->timing.method == TIMING_SOFTWARE &&
        trial->backlog.drained > trial->horizon) {
        trial->ignored = true;
        trial_void(run, VOID_TESTER_DROPS);
    }
    begin_watch(trial);
    if (!await_frames(trial, NIC_WARM_UP_FRAMES,
                      run_patience(run) + NIC_WARM_UP_FRAMES * held_slot(&trial->queue)))
        trial_void(run, VOID_NOTHING_ARRIVED);
}

static struct pacer stream_pacer(const struct stop_trial *trial)
{
    const struct run *run = trial->queue.run;
    const struct flow *data = trial->queue.data;
    return run_pacer(run, rate_interval(run_setup(run)->traffic.rate, flow_frame_bytes(data),
                                        port_a_speed(run)));
}

/* Just wide enough to keep the link full, so that the sender stops by itself soon after the device
 * does, and seldom overruns its buffer. */
static int64_t stream_window(const struct stop_trial *trial)
{
    const struct held_queue *queue = &trial->queue;
    const picos ahead =
        run_transit(queue->run, flow_frame_bytes(queue->data)) + stream_pacer(trial).lead;
    return min_i64(FLOW_MEMORY - 1,
                   trial->preload + ahead / held_slot(queue) + SPARE_WINDOW_FRAMES);
}

/* The frames on their way through the device may make it pause us before we pause it. A NIC that
 * obeys then starves the device, and neither need show it. */
static void check_sender(struct stop_trial *trial)
{
    const int64_t window = stream_window(trial);
    if (window <= trial->free_window)
        return;
    if (held_blocks_sender(&trial->queue, window))
        trial_void(trial->queue.run, VOID_PORT_BLOCKED);
    if (trial_alive(trial->queue.run))
        trial->free_window = window;
}

static void start_stream(struct stop_trial *trial)
{
    struct held_queue *queue = &trial->queue;
    struct run *run = queue->run;
    struct flow *data = queue->data;
    if (trial->preload > 0) {
        /* If one pause is long enough it is not refreshed: that would hide its being ignored. */
        const picos wait = max_i64(trial->horizon, run_preflight(run)->reaction);
        const picos needed = wait + trial->preload * flow_pacer(data)->interval * 2;
        held_begin_as(
            queue, needed < engine_pause_length(run_engine(run)) / 4 * 3 ? HOLD_ONCE : HOLD_PLAIN,
            wait);
        held_fill(queue, trial->preload);
        held_settle(queue, 0);
        /* A software device that stalls leaks a few frames too. */
        trial->ignored = run_trials(run)->cause == VOID_LEAK &&
                         (engine_abilities(run_engine(run), flow_to(data))->has_wire ||
                          queue->let_out == trial->preload);
        engine_xon(run_engine(run));
    } else {
        held_restart(queue);
    }
    flow_set_pacer(data, stream_pacer(trial));
    flow_set_window(data, stream_window(trial));
    flow_set_limit(data, INT32_MAX);
    begin_watch(trial);
    if (!flow_await(data, WARM_UP_FRAMES, run_patience(run)))
        trial_void(run, flow_status(data)->refused_since == NEVER ? VOID_NOTHING_ARRIVED
                                                                  : VOID_PORT_BLOCKED);
}

static picos quiet_time(const struct stop_trial *trial)
{
    const struct run *run = trial->queue.run;
    const struct flow *data = trial->queue.data;
    picos quiet = max_i64(QUIET_SLOTS * held_slot(&trial->queue),
                          2 * run_transit(run, flow_frame_bytes(data)));
    quiet = max_i64(quiet, run_device_stall(run) / 2);
    return min_i64(quiet, longest_pause(run) / 4);
}

static void collect_pause_time(struct stop_trial *trial, bool may_be_slow)
{
    if (!trial->watch.has_pause && timed_pause_collect(&trial->pause, may_be_slow))
        stop_watch_pause(&trial->watch, trial->pause.end);
}

/* Frames that were sent after the pause, and came out, took this long whatever any clock says.
 * The first of them may have had a head start. */
static picos count_delay(const struct stop_trial *trial, int64_t sent_before_pause)
{
    const struct flow *data = trial->queue.data;
    const picos slot = held_slot(&trial->queue);
    if (run_is_on_nic(trial->queue.run))
        return trial->heard_after_pause - trial->backlog_at_pause - 2 * slot -
               run_preflight(trial->queue.run)->loop.high;
    return (flow_received(data) - sent_before_pause - 1) * slot - flow_pacer(data)->lead;
}

static void await_silence(struct stop_trial *trial)
{
    struct run *run = trial->queue.run;
    struct engine *engine = run_engine(run);
    const picos quiet = quiet_time(trial);
    const int64_t sent_before_pause = flow_sent(trial->queue.data);
    const int64_t seen_before_pause = trial->watch.frames;
    for (bool flowing = true; flowing && !trial->ignored && trial_alive(run);) {
        const picos last = max_i64(engine_hold(engine)->last_sent.high, trial->heard_at);
        flowing = engine_pass(engine, last + quiet) || trial->heard_at > last;
        collect_pause_time(trial, trial->watch.frames - seen_before_pause > STOP_BACKLOG / 2);
        trial->counted_delay = count_delay(trial, sent_before_pause);
        trial->ignored = trial->counted_delay >= trial->horizon;
    }
}

/* By when the first frame that did not come out would have. */
static picos next_frame_due(const struct stop_trial *trial)
{
    const struct run *run = trial->queue.run;
    const struct flow *data = trial->queue.data;
    if (held_frames(&trial->queue) == 0)
        return engine_now(run_engine(run));
    return flow_turn_of(data, flow_sink(data)->next) + run_transit(run, flow_frame_bytes(data));
}

static void pause_and_watch(struct stop_trial *trial)
{
    struct run *run = trial->queue.run;
    struct engine *engine = run_engine(run);

    /* A device that is still acting on the last XON may take that much longer over this pause. */
    const picos settled = engine_hold(engine)->last_sent.high + run_preflight(run)->reaction;
    if (settled > engine_now(engine))
        engine_wait(engine, settled - engine_now(engine));
    /* Passes keep step with the frames, and would bias the phase unless a slot spans many. */
    const picos spin = min_i64(trial->phase, LONGEST_SPIN);
    if (trial->phase > spin)
        engine_wait(engine, trial->phase - spin);
    engine_spin(engine, spin);
    if (!timed_pause_send(&trial->pause, true)) {
        trial_void(run, VOID_PORT_BLOCKED);
        return;
    }

    const struct span sent = engine_hold(engine)->last_sent;
    await_silence(trial);
    trial->stalled |= is_stall(trial, sent);
    trial->starved_delay = trial->starved ? next_frame_due(trial) - sent.low : 0;
    trial->watched = true;
}

/* After the XON, since reading a NIC's clock or its transmit timestamp may take most of a pause. */
static void read_stop(struct stop_trial *trial)
{
    if (!trial->watched)
        return;
    collect_pause_time(trial, true);
    trial->timed = stop_watch_read(&trial->watch, &trial->stop);
    if (!trial->timed) {
        trial_void(trial->queue.run, VOID_NO_TIMESTAMP);
        return;
    }
    trial->longest_delay = max_i64(trial->stop.loop_delay.high, trial->starved_delay);
    const struct timed_pause *pause = &trial->pause;
    trial->mean_delay =
        (struct span){trial->stop.loop_delay.low + pause->end.high - pause->mean_end.high,
                      trial->stop.loop_delay.high + pause->end.low - pause->mean_end.low};
}

static void adapt_preload(struct stop_trial *trial, bool overran)
{
    const bool starves =
        flaw_persists(&trial->starved_in_a_row, trial->starved, STARVED_BEFORE_PRELOAD);
    if (overran)
        trial->preload = trial->preload / 4 * 3;
    else if (starves)
        trial->preload =
            min_i64(flow_status(trial->queue.data)->window + trial->preload / 2, FLOW_MEMORY / 2);
}

static void discount_in_flight(struct stop *stop, picos backlog)
{
    struct in_flight *in_flight = &stop->in_flight;
    const int64_t frames = max_i64(0, in_flight->frames.low - divide_up(backlog, stop->slot));
    in_flight->bytes.low = in_flight->bytes.low / max_i64(1, in_flight->frames.low) * frames;
    in_flight->frames.low = frames;
}

/* Frames that the CPU got long after the pause may have left the NIC soon after it. Timestamps show
 * that, and without them the backlog is taken off the lower bounds. */
static void discount_backlog(struct stop_trial *trial)
{
    struct run *run = trial->queue.run;
    if (!trial->timed)
        return;
    if (run_preflight(run)->timing.method == TIMING_SOFTWARE) {
        trial->stop.loop_delay.low -= rx_backlog_most(&trial->backlog);
        trial->mean_delay.low -= rx_backlog_most(&trial->backlog);
        discount_in_flight(&trial->stop, rx_backlog_most(&trial->backlog));
    } else if (trial->ignored && trial->stop.loop_delay.high < trial->horizon / 2) {
        trial->ignored = false;
        trial->empties_backlog = true;
        trial_void(run, VOID_TESTER_DROPS);
    }
}

/* It was the pause that stopped the NIC only if the XON starts it again. */
static void run_on_nic(struct stop_trial *trial)
{
    struct run *run = trial->queue.run;
    join_nic_stream(trial);
    if (trial_alive(run))
        pause_and_watch(trial);
    engine_stop_listening(run_engine(run), RECEIVE_ALL);
    engine_xon(run_engine(run));
    if (!run_await_nic_frames(run, 1, run_patience(run) + engine_pause_length(run_engine(run))))
        trial_void(run, VOID_NOTHING_ARRIVED);
    trial_check_drops(run);
    read_stop(trial);
    discount_backlog(trial);
    trial_catch_up(run);
    if (trial->ignored)
        engine_wait(run_engine(run), 2 * run_preflight(run)->reaction);
}

void stop_trial_run(struct stop_trial *trial)
{
    struct held_queue *queue = &trial->queue;
    struct run *run = queue->run;
    const struct sink *sink = flow_sink(queue->data);
    trial->watched = trial->ignored = trial->timed = trial->starved = trial->stalled = false;
    trial->counted_delay = trial->heard_after_pause = trial->backlog_at_pause = trial->heard_at = 0;
    if (!timed_pause_prepare(&trial->pause, &run_preflight(run)->timing, run_engine(run)))
        trial_void(run, VOID_NO_TIMESTAMP);
    if (run_is_on_nic(run)) {
        run_on_nic(trial);
        return;
    }
    check_sender(trial);
    if (!trial_alive(run))
        return;
    start_stream(trial);
    if (trial_alive(run))
        pause_and_watch(trial);
    engine_stop_listening(run_engine(run), RECEIVE_ALL);

    const int64_t came_out = sink->next;
    const bool had_more = held_frames(queue) > 0;

    held_drain(queue);
    read_stop(trial);
    /* It was the pause that stopped the stream only if the very next frame was held, not lost. */
    const bool overran = sink->unbroken < came_out + had_more;
    if (overran && !trial->ignored)
        trial_void(run, trial->preload > 0 ? VOID_RATE_NOT_REACHED : VOID_UNEXPECTED_LOSS);
    adapt_preload(trial, overran);
    /* A very slow device may yet act on this pause. */
    if (trial->ignored)
        engine_wait(run_engine(run), 2 * run_preflight(run)->reaction);
}
