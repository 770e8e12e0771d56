/* Where pause frames are hidden, the delay is counted instead. The tester's NIC obeys, and sends a
 * burst across XOFF with a fence behind it in the same queue. The longest burst whose fence still
 * leaves has spanned the whole loop: the cable, the device's delay, the cable again, and the NIC's
 * own response. */
#include "pfc_engine/procedure/burst.h"
#include "pfc_engine/procedure/edge_search.h"
#include "pfc_engine/procedure/pause_delay.h"
#include "pfc_engine/procedure/xoff_count.h"

/* No published delay is longer, so the search begins here. */
#define USUAL_LOOP (4 * MICROSECOND)
enum {
    /* After so many bursts in a row with gaps, the gaps are the CPU's own pace and no stall. */
    SLOW_BURSTS_TO_BELIEVE = 3
};

struct loop_probe {
    struct held_queue queue;
    int64_t slow_frames;
    int64_t frames; /* in all */
    bool blocked;
    picos most_idle; /* that a burst may have had, and still count */
    picos least_refused_idle;
    int refused_in_a_row;
};

static void weigh_gaps(struct loop_probe *probe)
{
    const picos idle = burst_idle_time(&probe->queue);
    if (idle <= probe->most_idle) {
        probe->refused_in_a_row = 0;
        return;
    }
    trial_void(&probe->queue.run->trials, VOID_RATE_NOT_REACHED);
    probe->least_refused_idle =
        probe->refused_in_a_row == 0 ? idle : min_i64(idle, probe->least_refused_idle);
    if (++probe->refused_in_a_row < SLOW_BURSTS_TO_BELIEVE)
        return;
    probe->most_idle = probe->least_refused_idle / 4 * 5;
    probe->refused_in_a_row = 0;
}

static void burst_across_xoff(void *context)
{
    struct loop_probe *probe = context;
    struct held_queue *queue = &probe->queue;
    struct run *run = queue->run;
    struct bench *bench = &run->bench;
    const struct line_rate rate = run->survey.line_rate;
    held_begin(queue);
    held_fill(queue, probe->slow_frames);
    held_settle(queue, 0);
    burst_send(queue, probe->frames);
    weigh_gaps(probe);
    /* The first fence shows that fences get through, and when the burst began: a slow bus delays
     * it. The wait is twice what it can take, and still short of a pause that is never renewed. */
    if (!bench_await(bench, queue->fence, 1, run_patience(run)))
        trial_void(&run->trials, VOID_NO_XOFF);
    const picos wait =
        thresholds_settle_time(run) + 2 * (probe->frames - probe->slow_frames) * rate.spacing;
    if (!bench_await(bench, queue->fence, 2, wait))
        bench_drain(bench);
    probe->blocked = queue->fence->sink.received < 2;
    held_drain(queue);
}

static bool try_burst(void *context, int64_t frames, bool *blocked)
{
    struct loop_probe *probe = context;
    struct run *run = probe->queue.run;
    probe->frames = frames;
    run_progress(run, 0, 0, "%ld B: counting the device's delay in pausing",
                 (long)probe->queue.data->frame_bytes);
    const bool valid = trials_run(&run->trials, burst_across_xoff, probe);
    *blocked = probe->blocked;
    return valid;
}

/* The frame numbered `stop` is the first that could not start. XOFF moves as far one way as the
 * other in both searches, so their upper ends go together. */
static struct span loop_of(const struct loop_probe *probe, const struct bracket *stop,
                           const struct bracket *xoff)
{
    const struct run *run = probe->queue.run;
    const int64_t speed = bench_speed(&run->bench, run->setup->sender);
    const int64_t frame_bytes = probe->queue.data->frame_bytes;
    const struct span starts = {
        (stop->seen.high - 1 - xoff->bounds.high) * slot_time(frame_bytes, speed),
        (stop->bounds.high - xoff->seen.high) * run->survey.line_rate.spacing + probe->most_idle};
    return span_shift(starts, -wire_time(frame_bytes + MIN_FRAME_BYTES, speed));
}

/* Without a calibration, any part of the loop may be the NIC's. */
static struct span delay_in(const struct run *run, struct span loop)
{
    const struct calibration *calibration = run->survey.timing.calibration;
    const size_t port = run->setup->sender;
    const bool is_known = calibration && calibration->obeys &&
                          calibration->ports[0].speed_bps == bench_speed(&run->bench, port);
    const struct span delay =
        span_between(is_known ? calibration->obey_response : (struct span){0, NEVER},
                     span_between(timing_path(&run->bench, port), loop));
    return (struct span){max_i64(0, delay.low), max_i64(0, delay.high)};
}

static bool count_loop(struct run *run, const struct test_setup *test,
                       const struct thresholds *found, struct pause_delay *delay)
{
    const size_t port = run->setup->sender;
    const picos slot = slot_time(found->frame_bytes, bench_speed(&run->bench, port));
    struct loop_probe probe = {.slow_frames = max_i64(0, found->xoff.bounds.low - 2)};
    struct edge_search search = {.run = run,
                                 .test = test,
                                 .probe = try_burst,
                                 .context = &probe,
                                 .floor = probe.slow_frames + 1,
                                 .guess = found->xoff.bounds.high + divide_up(USUAL_LOOP, slot) + 2,
                                 .ceiling = found->xoff.bounds.high +
                                            divide_up(2 * thresholds_long_wait(run), slot)};
    held_open(&probe.queue, run, found->frame_bytes);
    probe.queue.sender_obeys = probe.queue.marks_bursts = true;
    const bool valid = xoff_obey(run, port, setup_lane(run->setup), true) && edge_find(&search);
    const struct span bounds = delay_in(run, loop_of(&probe, &search.edge, &found->xoff));
    /* A loop that is shorter than the tester's own part of it was not counted right. */
    if (valid && search.finding == FOUND && !search.is_spurious && bounds.high > 0)
        *delay = (struct pause_delay){FOUND, DELAY_BY_OBEYING_NIC, bounds};
    held_close(&probe.queue);
    return xoff_obey(run, port, setup_lane(run->setup), false) && valid;
}

bool pause_delay_by_obeying(struct run *run, const struct test_setup *test,
                            struct pause_delay *delay)
{
    const struct port_abilities *abilities = bench_abilities(&run->bench, run->setup->sender);
    *delay = (struct pause_delay){.finding = ABSENT};
    if (!abilities->can_obey || !abilities->has_wire || !run->survey.fence_passes ||
        run_is_on_nic(run) || line_rate_of(run).spacing == NEVER)
        return true;
    struct thresholds *found = thresholds_for(run, line_rate_of(run).frame_bytes);
    if (!capacity_find(run, test, found) ||
        (found->has_capacity == FOUND && !xoff_find(run, test, found)))
        return false;
    return found->has_xoff != FOUND || !found->xoff_confirmed ||
           count_loop(run, test, found, delay);
}
