/* Where pause frames can be seen, the delay is timed: frames go in one by one from just below XOFF,
 * each with a time, until one brings the pause. */
#include "pfc_engine/procedure/pause_delay.h"

#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/measure/stop.h"
#include "pfc_engine/procedure/held_queue.h"
#include "traffic/random.h"

enum {
    LOADED_TRIALS = 96,
    IDLE_TRIALS = 32,
    VIRTUAL_TRIALS = 8,
    REVERSE_WARM_UP_FRAMES = 4,
    STALLS_TO_BELIEVE = 2,
    RANDOM_FOR_PAUSE_DELAY = 0x64656c
};

struct delay_probe {
    struct held_queue queue;
    /* With transmit stamps, the other direction is kept full of the largest frames; else NULL. */
    struct flow *reverse;
    const struct thresholds *found;
    enum delay_method method;
    struct timing timing; /* of what port a receives */
    struct random random;

    struct span crossing_end; /* with the host's delays still in it, unless it is stamped */
    struct span frame_start;  /* of the last reverse frame before the pause */
    struct span pause_start;
    bool heard_pause;
    picos blindness; /* the longest that the host may have been away at a moment that is timed */
    picos most_blindness;
    int refused_in_a_row;
};

static void watch_reverse(void *context, const struct arrival *arrival)
{
    struct delay_probe *probe = context;
    struct run *run = probe->queue.run;
    const bool is_xoff = !arrival->flow && arrival->quanta > 0;
    if (arrival->port != run->setup->sender || probe->heard_pause || !(is_xoff || arrival->flow))
        return;
    probe->heard_pause = is_xoff;
    if (probe->method == DELAY_BY_CPU)
        probe->blindness = max_i64(probe->blindness, span_width(arrival->seen));
    if (!timing_frame_start(&probe->timing, &run->bench, arrival,
                            is_xoff ? &probe->pause_start : &probe->frame_start))
        trial_void(&run->trials, VOID_NO_STAMP);
}

static picos reverse_slot(const struct delay_probe *probe, size_t port)
{
    return slot_time(probe->reverse->frame_bytes, bench_speed(&probe->queue.run->bench, port));
}

/* Without a wire the device may take the frame as over the moment that it arrives. */
static void send_candidate(struct delay_probe *probe)
{
    struct run *run = probe->queue.run;
    struct bench *bench = &run->bench;
    struct flow *data = probe->queue.data;
    const struct port_abilities *abilities = bench_abilities(bench, data->from);
    const picos length = wire_time(data->frame_bytes, bench_speed(bench, data->from));
    const bool reads_nic = probe->method == DELAY_BY_SEND_TIME;
    picos reading = 0;
    if (reads_nic && !port_read_clock(bench->ports[data->from].port, &reading))
        trial_void(&run->trials, VOID_NO_STAMP);
    const picos called = bench_now(bench);
    data->stamp_next = probe->method == DELAY_BY_STAMPS;
    if (!bench_send_one(bench, data))
        trial_void(&run->trials, VOID_PORT_BLOCKED);
    probe->blindness = bench_now(bench) - called;
    const picos error = reads_nic ? abilities->stamp_error : 0;
    const picos start = reads_nic ? reading : called;
    probe->crossing_end = (struct span){start - error + (abilities->has_wire ? length : 0),
                                        start + error + probe->blindness + length};
}

static void await_pause(struct delay_probe *probe, picos wait)
{
    struct run *run = probe->queue.run;
    struct bench *bench = &run->bench;
    const picos deadline = bench_now(bench) + wait;
    while (!probe->heard_pause && bench_pass(bench, deadline))
        continue;
    /* A device in software may have stalled, and then has not seen the frame yet. */
    if (!probe->heard_pause && run_device_stall(run) > 0)
        held_settle(&probe->queue, 0);
    const picos stamp_deadline = bench_now(bench) + thresholds_settle_time(run);
    while (probe->method == DELAY_BY_STAMPS && trial_alive(&run->trials) &&
           !timing_stamped_end(bench, run->setup->sender, probe->found->frame_bytes,
                               &probe->crossing_end))
        if (!bench_pass(bench, min_i64(stamp_deadline, bench_now(bench) + MICROSECOND)) &&
            bench_now(bench) >= stamp_deadline)
            trial_void(&run->trials, VOID_NO_STAMP);
}

static void start_reverse(struct delay_probe *probe)
{
    struct run *run = probe->queue.run;
    const picos slot = reverse_slot(probe, probe->reverse->to);
    flow_restart(probe->reverse,
                 run_pacer(run, max_i64(slot, reverse_slot(probe, probe->reverse->from))));
    probe->reverse->limit = INT32_MAX;
    if (!bench_await(&run->bench, probe->reverse, REVERSE_WARM_UP_FRAMES, run_patience(run)))
        trial_void(&run->trials, VOID_NOTHING_ARRIVED);
}

/* A stall only widens a trial's bounds. Wide ones are refused until they prove to be usual. */
static void weigh_blindness(struct delay_probe *probe)
{
    if (probe->blindness <= probe->most_blindness) {
        probe->refused_in_a_row = 0;
        return;
    }
    trial_void(&probe->queue.run->trials, VOID_HOST_STALL);
    if (++probe->refused_in_a_row >= STALLS_TO_BELIEVE)
        probe->most_blindness *= 2;
}

static void cross_xoff(void *context)
{
    struct delay_probe *probe = context;
    struct held_queue *queue = &probe->queue;
    struct run *run = queue->run;
    struct bench *bench = &run->bench;
    const struct count_range xoff = probe->found->xoff.bounds;
    const picos wait = thresholds_step_wait(run, xoff.high - xoff.low + 1);
    probe->heard_pause = false;
    bench_wait(bench, thresholds_long_wait(run));
    held_begin(queue);
    bench->observer = (struct observer){watch_reverse, probe};
    held_fill(queue, xoff.low - 1);
    held_settle(queue, thresholds_step_wait(run, INT32_MAX));
    if (probe->reverse) {
        bench_restyle_hold(bench, HOLD_PLAIN);
        start_reverse(probe);
    }
    bench_drain(bench);
    if (probe->heard_pause)
        trial_void(&run->trials, VOID_NO_XOFF);
    while (!probe->heard_pause && trial_alive(&run->trials)) {
        if (queue->data->sent > xoff.high)
            trial_void(&run->trials, VOID_NO_XOFF);
        if (probe->reverse)
            bench_spin(bench,
                       random_below(&probe->random, reverse_slot(probe, run->setup->sender)));
        send_candidate(probe);
        await_pause(probe, wait);
    }
    if (probe->method != DELAY_BY_STAMPS)
        weigh_blindness(probe);
    if (probe->reverse)
        probe->reverse->limit = probe->reverse->sent;
    held_settle(queue, 0);
    held_drain(queue);
    if (probe->reverse)
        bench_await(bench, probe->reverse, probe->reverse->sent, run_patience(run));
}

/* The pause was not ready when the frame before it started, or when it went out on an idle link. */
static struct span not_ready_until(const struct delay_probe *probe)
{
    const picos slot = reverse_slot(probe, probe->reverse->to);
    const bool link_was_idle = span_between(probe->frame_start, probe->pause_start).low >
                               slot + slot / 2 + LINE_CODING_GAP;
    return span_between(probe->crossing_end,
                        link_was_idle ? probe->pause_start : probe->frame_start);
}

static struct span range_of(const struct host_delay *delay)
{
    const picos drift = timing_drift_allowance(delay);
    return (struct span){max_i64(0, delay->least - drift), delay->usual_most + drift};
}

struct span pause_delay_host_loop(const struct run *run)
{
    const struct calibration *calibration = run->survey.timing.calibration;
    if (calibration && calibration->loop.known)
        return range_of(&calibration->loop);
    return (struct span){0, run->survey.timing.host_latency};
}

/* What the tester itself adds. A NIC under test may also have been in the middle of a frame. */
static struct span overhead(const struct delay_probe *probe)
{
    const struct run *run = probe->queue.run;
    const size_t port = run->setup->sender;
    const struct host_delay *calibrated = timing_host_delay(&probe->timing);
    struct span own =
        calibrated ? range_of(calibrated) : (struct span){0, probe->timing.host_latency};
    if (probe->method == DELAY_BY_STAMPS)
        own = timing_stamp_depth(&probe->timing, &run->bench, port);
    if (run_is_on_nic(run))
        own.high += slot_time(run_largest_frame(run), bench_speed(&run->bench, port));
    const struct span path = timing_path(&run->bench, port);
    return (struct span){own.low + path.low, own.high + path.high};
}

static bool measure(struct delay_probe *probe, struct span *delay)
{
    struct run *run = probe->queue.run;
    const int64_t idle_trials = run_device_stall(run) > 0 ? VIRTUAL_TRIALS : IDLE_TRIALS;
    const int64_t trials = probe->reverse ? LOADED_TRIALS : idle_trials;
    struct span not_ready = {-NEVER, -NEVER};
    struct span slowest = {-NEVER, -NEVER};
    picos quickest = NEVER;
    for (int64_t i = 0; i < trials; i++) {
        run_progress(run, i, trials, "%ld B: timing the device's pause",
                     (long)probe->found->frame_bytes);
        if (!trials_run(&run->trials, cross_xoff, probe))
            return false;
        const struct span took = span_between(probe->crossing_end, probe->pause_start);
        span_raise(&slowest, took);
        quickest = min_i64(quickest, took.low);
        if (probe->reverse)
            span_raise(&not_ready, not_ready_until(probe));
    }
    if (probe->reverse) {
        const picos unseen = stop_unseen_phase(reverse_slot(probe, probe->reverse->to), trials);
        slowest = (struct span){not_ready.low, min_i64(slowest.high, not_ready.high + unseen)};
    } else if (probe->method != DELAY_BY_STAMPS) {
        /* One slow trial may be the host's doing. It counts against a pass, and proves nothing. */
        slowest.low = quickest;
    }
    slowest = span_between(overhead(probe), slowest);
    *delay = (struct span){max_i64(0, slowest.low), max_i64(0, slowest.high)};
    return true;
}

static void choose_method(struct delay_probe *probe, const struct run *run)
{
    const struct port_abilities *abilities = bench_abilities(&run->bench, run->setup->sender);
    probe->timing = run->survey.timing;
    if (probe->timing.method == TIMING_HARDWARE && abilities->tx_stamps && abilities->rx_stamps) {
        probe->method = DELAY_BY_STAMPS;
    } else if (probe->timing.method != TIMING_SOFTWARE && abilities->rx_stamps) {
        probe->method = DELAY_BY_SEND_TIME;
        probe->timing.method = TIMING_RX_STAMPS;
    } else {
        probe->method = DELAY_BY_CPU;
        probe->timing.method = TIMING_SOFTWARE;
        probe->timing.mark = abilities->has_wire ? MARK_END : MARK_UNKNOWN;
    }
}

static bool time_pauses(struct run *run, const struct thresholds *found, struct pause_delay *delay)
{
    const struct setup *setup = run->setup;
    struct delay_probe probe = {.found = found,
                                .random = random_seeded(setup->seed, RANDOM_FOR_PAUSE_DELAY)};
    choose_method(&probe, run);
    held_open(&probe.queue, run, found->frame_bytes);
    probe.most_blindness = max_i64(probe.timing.host_latency, held_slot(&probe.queue));
    if (probe.method == DELAY_BY_STAMPS && run->survey.fence_passes && !run_is_on_nic(run))
        probe.reverse = bench_open_flow(&run->bench, setup->receiver, setup->sender,
                                        run_other_priority(run), run_largest_frame(run));
    const bool valid = measure(&probe, &delay->bounds);
    if (probe.reverse)
        bench_close_flow(probe.reverse);
    held_close(&probe.queue);
    delay->finding = FOUND;
    delay->method = probe.method;
    return valid;
}

bool pause_delay_find(struct run *run, const struct test_setup *test,
                      const struct thresholds *found, struct pause_delay *delay)
{
    struct pause_delay *known = &run->thresholds.delays[found->priority];
    *delay = *known;
    if (known->finding != NOT_SOUGHT)
        return true;
    if (!(found->witness == WITNESS_FRAMES ? time_pauses(run, found, delay)
                                           : pause_delay_by_obeying(run, test, delay)))
        return false;
    *known = *delay;
    return true;
}
