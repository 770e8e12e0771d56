/* The device's own delay in sending a pause: from the last bit of the frame that crosses XOFF
 * until the pause is ready to go, with the reverse direction full of the largest frames. The wait
 * for the frame in progress is left out, since the headroom formula has its own term for it. */
#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/measure/stop.h"
#include "pfc_engine/procedure/held_queue.h"
#include "traffic/random.h"

enum {
    TRIALS = 96,
    REVERSE_WARM_UP_FRAMES = 4
};
/* With phases at random, the chance that no trial falls in the last part p of a slot is
 * exp(-p x trials). This is p x trials for a chance of 1 in 10,000. */
#define PHASE_COVERAGE 9.21
enum {
    RANDOM_FOR_PAUSE_DELAY = 0x64656c
};

struct delay_probe {
    struct held_queue queue;
    struct flow *reverse;
    const struct thresholds *found;
    struct random random;

    struct span frame_start; /* of the last reverse frame before the pause */
    struct span pause_start;
    struct span crossing_end;
    bool heard_pause;
};

static void watch_reverse(void *context, const struct arrival *arrival)
{
    struct delay_probe *probe = context;
    struct run *run = probe->queue.run;
    const bool is_xoff = !arrival->flow && arrival->quanta > 0;
    if (arrival->port != run->setup->sender || probe->heard_pause || !(is_xoff || arrival->flow))
        return;
    probe->heard_pause = is_xoff;
    if (!timing_frame_start(&run->survey.timing, &run->bench, arrival,
                            is_xoff ? &probe->pause_start : &probe->frame_start))
        trial_void(&run->trials, VOID_NO_STAMP);
}

static picos reverse_slot(const struct delay_probe *probe, size_t port)
{
    return slot_time(probe->reverse->frame_bytes, bench_speed(&probe->queue.run->bench, port));
}

static void await_pause(struct delay_probe *probe)
{
    struct run *run = probe->queue.run;
    struct bench *bench = &run->bench;
    const picos deadline = bench_now(bench) + thresholds_long_wait(run) +
                           run_transit(run, probe->reverse->frame_bytes);
    bool stamped = false;
    while (!(stamped && probe->heard_pause) && trial_alive(&run->trials)) {
        if (!bench_pass(bench, deadline))
            trial_void(&run->trials, stamped ? VOID_NO_XOFF : VOID_NO_STAMP);
        stamped = stamped || (!probe->queue.data->stamp_next &&
                              timing_stamped_end(bench, run->setup->sender,
                                                 probe->found->frame_bytes, &probe->crossing_end));
    }
}

static void cross_under_load(void *context)
{
    struct delay_probe *probe = context;
    struct held_queue *queue = &probe->queue;
    struct run *run = queue->run;
    struct bench *bench = &run->bench;
    const picos slot = reverse_slot(probe, probe->reverse->to);
    probe->heard_pause = false;
    bench_wait(bench, thresholds_long_wait(run));
    held_begin_as(queue, HOLD_PLAIN, run->survey.reaction);
    bench->observer = (struct observer){watch_reverse, probe};
    held_fill(queue, probe->found->xoff.low - 1);
    held_settle(queue, 0);

    flow_restart(probe->reverse,
                 run_pacer(run, max_i64(slot, reverse_slot(probe, probe->reverse->from))));
    probe->reverse->limit = INT32_MAX;
    if (!bench_await(bench, probe->reverse, REVERSE_WARM_UP_FRAMES, run_patience(run)))
        trial_void(&run->trials, VOID_NOTHING_ARRIVED);
    bench_spin(bench, random_below(&probe->random, slot));
    if (probe->heard_pause)
        trial_void(&run->trials, VOID_NO_XOFF);
    queue->data->stamp_next = true;
    queue->data->limit++;
    await_pause(probe);

    probe->reverse->limit = probe->reverse->sent;
    held_settle(queue, 0);
    held_drain(queue);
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

static bool measure(struct delay_probe *probe, struct span *delay)
{
    struct run *run = probe->queue.run;
    struct span slowest = {-NEVER, -NEVER};
    picos latest_pause = -NEVER;
    for (int64_t i = 0; i < TRIALS; i++) {
        run_progress(run, i, TRIALS, "%ld B: timing the device's pause",
                     (long)probe->found->frame_bytes);
        if (!trials_run(&run->trials, cross_under_load, probe))
            return false;
        span_raise(&slowest, not_ready_until(probe));
        latest_pause =
            max_i64(latest_pause, span_between(probe->crossing_end, probe->pause_start).high);
    }
    const double slot = (double)reverse_slot(probe, probe->reverse->to);
    slowest.high = min_i64(latest_pause, slowest.high + (picos)(slot * PHASE_COVERAGE / TRIALS));
    slowest = span_between(timing_path(&run->bench, run->setup->sender), slowest);
    slowest = span_between(timing_stamp_depth(&run->survey.timing, &run->bench, run->setup->sender),
                           slowest);
    *delay = (struct span){max_i64(0, slowest.low), max_i64(0, slowest.high)};
    return true;
}

static bool can_measure(const struct run *run, const struct thresholds *found)
{
    const struct port_abilities *abilities = bench_abilities(&run->bench, run->setup->sender);
    return run->survey.timing.method == TIMING_HARDWARE && abilities->tx_stamps &&
           abilities->rx_stamps && found->witness == WITNESS_FRAMES && !run_is_on_nic(run) &&
           run->survey.fence_passes && found->xoff.low == found->xoff.high;
}

bool pause_delay_find(struct run *run, struct thresholds *found)
{
    const struct setup *setup = run->setup;
    if (found->has_pause_delay != NOT_SOUGHT)
        return true;
    if (!can_measure(run, found)) {
        found->has_pause_delay = ABSENT;
        return true;
    }
    struct delay_probe probe = {.found = found,
                                .random = random_seeded(setup->seed, RANDOM_FOR_PAUSE_DELAY)};
    held_open(&probe.queue, run, found->frame_bytes);
    probe.reverse = bench_open_flow(&run->bench, setup->receiver, setup->sender,
                                    run_other_priority(run), run_largest_frame(run));
    const bool valid = measure(&probe, &found->pause_delay);
    bench_close_flow(probe.reverse);
    held_close(&probe.queue);
    if (valid)
        found->has_pause_delay = FOUND;
    return valid;
}
