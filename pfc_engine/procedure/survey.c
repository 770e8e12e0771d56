#include "pfc_engine/procedure/survey.h"

#define SHORTEST_REACTION (5 * MICROSECOND)
#define LONGEST_REACTION (500 * MILLISECOND)
/* Our allowance for a host's send and receive paths together. The loop through the device bounds
 * them too, but is mostly the device's where that is slow. */
#define LONGEST_HOST_LATENCY (250 * MICROSECOND)

enum {
    STOPS_TO_BELIEVE = 3,
    MARK_TRIALS = 10,
    MARK_VOTES_NEEDED = 3,
    MARK_LARGE_BYTES = 1518
};

struct stop_probe {
    struct run *run;
    struct flow *data;
    struct flow *fence;
    picos wait;
    bool held;
    bool fence_passed;
    picos resume;
};

/* Pauses, waits, and sends one frame, which should come out only after the XON. */
static void try_to_stop(void *context)
{
    struct stop_probe *probe = context;
    struct run *run = probe->run;
    struct bench *bench = &run->bench;
    flow_restart(probe->data, probe->data->pacer);
    flow_restart(probe->fence, probe->fence->pacer);
    if (!bench_hold(bench, HOLD_PLAIN, false))
        trial_void(&run->trials, VOID_PORT_BLOCKED);
    bench_wait(bench, probe->wait);
    probe->data->limit = probe->fence->limit = 1;
    probe->held = !bench_await(bench, probe->data, 1, probe->wait);
    probe->fence_passed = probe->fence->sink.received == 1;
    bench_release(bench, false);
    if (!bench_await(bench, probe->data, 1, run_patience(run) + 2 * probe->wait))
        trial_void(&run->trials, VOID_NOTHING_ARRIVED);
    probe->resume = probe->data->heard_at - bench->hold.last_sent.low;
}

static void explain_never_stops(const struct run *run, picos waited, struct error *obstacle)
{
    const struct setup *setup = run->setup;
    const struct traffic_setup *traffic = &setup->traffic;
    const bool tagged = traffic->vlan != UNSET;
    error_set(
        obstacle, 0,
        "The device never stopped: it still forwarded %s into a pause. Check that PFC is on "
        "for priority %ld on the port cabled to %s, that it maps %s %ld to that priority, and "
        "that the cables go through it. The tester's NIC may also be dropping our pause "
        "frames, which looks the same, so this is not a failure",
        time_text(waited).text, (long)traffic->priority, setup->ports[setup->receiver].name,
        tagged ? "PCP" : "DSCP", (long)(tagged ? traffic->priority : traffic->dscp));
}

/* Doubles the wait until the device is seen to hold a frame several times running. */
static bool find_reaction(struct stop_probe *probe, struct error *obstacle)
{
    struct run *run = probe->run;
    struct survey *survey = &run->survey;
    const picos longest = min_i64(min_i64(LONGEST_REACTION, run->bench.hold_limit / 4),
                                  max_i64(run->bench.hold.pause_length, MILLISECOND));
    picos resume = NEVER;
    probe->wait = max_i64(SHORTEST_REACTION, run_transit(run, run_largest_frame(run)));
    for (int stops = 0; stops < STOPS_TO_BELIEVE;) {
        if (!trials_run(&run->trials, try_to_stop, probe)) {
            trials_explain(&run->trials, obstacle);
            return false;
        }
        if (probe->held) {
            stops++;
            survey->fence_passes |= probe->fence_passed;
            resume = min_i64(resume, probe->resume);
        } else if (probe->wait > longest) {
            explain_never_stops(run, probe->wait, obstacle);
            return false;
        } else {
            stops = 0;
            survey->fence_passes = false;
            resume = NEVER;
            probe->wait *= 2;
        }
    }
    survey->reaction = max_i64(probe->wait, resume) / 4 * 5;
    return true;
}

struct mark_probe {
    struct run *run;
    struct flow *large;
    struct flow *small;
    struct span stamps[3];
    size_t count;
    bool unstamped;
};

static void note_stamp(void *context, const struct arrival *arrival)
{
    struct mark_probe *probe = context;
    const struct run *run = probe->run;
    if (!arrival->flow || probe->count == COUNT_OF(probe->stamps))
        return;
    if (timing_stamp(&run->survey.timing, &run->bench, arrival, &probe->stamps[probe->count]))
        probe->count++;
    else
        probe->unstamped = true;
}

/* Queues a large, a small and a large frame, and lets them out back to back. */
static void send_mixed_sizes(struct mark_probe *probe)
{
    struct run *run = probe->run;
    struct bench *bench = &run->bench;
    struct flow *order[] = {probe->large, probe->small, probe->large};
    flow_restart(probe->large, probe->large->pacer);
    flow_restart(probe->small, probe->small->pacer);
    probe->count = 0;
    bench->observer = (struct observer){note_stamp, probe};
    if (!bench_hold(bench, HOLD_PLAIN, false))
        return;
    bench_wait(bench, run->survey.reaction);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        order[i]->limit++;
        bench_wait(bench, run_transit(run, order[i]->frame_bytes));
    }
    bench_release(bench, false);
    bench_await(bench, probe->large, 2, run_patience(run));
}

static bool is_near(struct span spacing, picos expected, picos tolerance)
{
    return spacing.low >= expected - tolerance && spacing.high <= expected + tolerance;
}

/* Between starts lies the earlier frame's slot, and between ends the later one's. */
static enum stamp_mark read_mark(const struct mark_probe *probe)
{
    if (probe->count != COUNT_OF(probe->stamps))
        return MARK_UNKNOWN;
    const int64_t speed = bench_speed(&probe->run->bench, probe->large->to);
    const picos large = slot_time(probe->large->frame_bytes, speed);
    const picos small = slot_time(probe->small->frame_bytes, speed);
    const picos tolerance = (large - small) / 5 * 2;
    const struct span first = span_between(probe->stamps[0], probe->stamps[1]);
    const struct span second = span_between(probe->stamps[1], probe->stamps[2]);
    if (is_near(first, large, tolerance) && is_near(second, small, tolerance))
        return MARK_START;
    if (is_near(first, small, tolerance) && is_near(second, large, tolerance))
        return MARK_END;
    return MARK_UNKNOWN;
}

static void find_mark(struct mark_probe *probe)
{
    struct timing *timing = &probe->run->survey.timing;
    int votes[] = {[MARK_UNKNOWN] = 0, [MARK_START] = 0, [MARK_END] = 0};
    for (int i = 0; i < MARK_TRIALS && timing->mark == MARK_UNKNOWN; i++) {
        send_mixed_sizes(probe);
        if (probe->unstamped)
            timing->method = TIMING_SOFTWARE;
        const enum stamp_mark mark = read_mark(probe);
        if (++votes[mark] >= MARK_VOTES_NEEDED)
            timing->mark = mark;
    }
    probe->run->bench.observer = (struct observer){0};
}

static bool tx_stamps_work(struct run *run)
{
    struct bench *bench = &run->bench;
    const picos deadline = bench_now(bench) + run_patience(run);
    struct span end;
    bench_release(bench, true);
    while (!timing_stamped_end(bench, run->setup->receiver, MIN_FRAME_BYTES, &end)) {
        if (bench_now(bench) > deadline || bench_halted(bench))
            return false;
        bench_wait(bench, run->survey.loop.high);
    }
    return true;
}

/* Takes the best method that the port offers and is then seen to deliver. */
static void choose_timing(struct run *run, struct flow *small)
{
    const struct setup *setup = run->setup;
    const struct port_abilities *abilities = bench_abilities(&run->bench, setup->receiver);
    struct timing *timing = &run->survey.timing;
    *timing = (struct timing){.method = TIMING_SOFTWARE,
                              .host_latency = min_i64(run->survey.loop.high, LONGEST_HOST_LATENCY)};
    if (abilities->rx_stamps)
        timing->method =
            abilities->tx_stamps && tx_stamps_work(run) ? TIMING_HARDWARE : TIMING_RX_STAMPS;

    struct mark_probe probe = {.run = run, .small = small};
    probe.large =
        bench_open_flow(&run->bench, setup->sender, setup->receiver, (int)setup->traffic.priority,
                        min_i64(MARK_LARGE_BYTES, run_largest_frame(run)));
    find_mark(&probe);
    bench_close_flow(probe.large);
    /* A NIC hands the host nothing but whole frames. */
    if (timing->method == TIMING_SOFTWARE && abilities->has_wire)
        timing->mark = MARK_END;
}

bool survey_device(struct run *run, struct error *obstacle)
{
    struct bench *bench = &run->bench;
    const struct setup *setup = run->setup;
    run_progress(run, 0, 0, "checking that the device stops");
    trials_reset(&run->trials, bench);
    struct stop_probe probe = {.run = run};
    probe.data = bench_open_flow(bench, setup->sender, setup->receiver,
                                 (int)setup->traffic.priority, MIN_FRAME_BYTES);
    probe.fence = bench_open_flow(bench, setup->sender, setup->receiver, run_other_priority(run),
                                  MIN_FRAME_BYTES);
    const bool stops = find_reaction(&probe, obstacle);
    if (stops)
        choose_timing(run, probe.data);
    bench_close_flow(probe.data);
    bench_close_flow(probe.fence);
    return stops;
}
