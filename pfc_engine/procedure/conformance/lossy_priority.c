/* Is a lossy priority never paused, and does it never send pauses?
 *
 * Two ports of one speed can't fill a queue that is not paused. So the lossless queue is filled
 * behind a pause, and let go while the lossy priority comes in at line rate: the backlog can't
 * shrink, and moves over to the lossy queue. */
#include "pfc_engine/bench/quiet.h"
#include "pfc_engine/procedure/conformance/checks.h"
#include "pfc_engine/procedure/conformance/conformance.h"
#include "pfc_engine/procedure/held_queue.h"

enum {
    OFFER_IN_BACKLOGS = 3
};

struct probe {
    struct held_queue queue;
    struct flow *lossy;
    struct flow *extra; /* from a third port; may be NULL */
    const struct thresholds *found;
    int64_t deepest; /* the most lossy frames that were in the device at once */
    int64_t pauses;
    bool filled; /* as far as makes the lossless priority send XOFF */
};

static int64_t pauses_for(const struct run *run, int priority)
{
    return (int64_t)bench_lane_pauses_heard(&run->bench, run->setup->sender, priority).xoff;
}

/* By how long the frame stayed, in frames that went in behind it. */
static void note_depth(void *context, const struct arrival *arrival)
{
    struct probe *probe = context;
    const struct flow *lossy = probe->lossy;
    if (arrival->flow != lossy || lossy->sent - arrival->index >= FLOW_MEMORY)
        return;
    const picos left_by = arrival->seen.low - run_transit(probe->queue.run, lossy->frame_bytes);
    while (arrival->index + probe->deepest + 1 < lossy->sent &&
           flow_turn_of(lossy, arrival->index + probe->deepest + 1) < left_by)
        probe->deepest++;
}

static void start_at_line_rate(struct run *run, struct flow *flow, int64_t frames)
{
    flow_restart(
        flow, run_pacer(run, slot_time(flow->frame_bytes, bench_speed(&run->bench, flow->from))));
    flow->limit = frames;
}

static void congest(void *context)
{
    struct probe *probe = context;
    struct held_queue *queue = &probe->queue;
    struct run *run = queue->run;
    struct bench *bench = &run->bench;
    const int64_t frames = OFFER_IN_BACKLOGS * probe->found->capacity.low;
    const int64_t before = pauses_for(run, probe->lossy->priority);
    probe->deepest = 0;
    held_begin(queue);
    held_fill(queue, probe->found->capacity.low);
    held_settle(queue, 0);
    bench->observer = (struct observer){note_depth, probe};
    start_at_line_rate(run, probe->lossy, frames);
    if (probe->extra)
        start_at_line_rate(run, probe->extra, frames);
    bench_wait(bench, run_transit(run, probe->lossy->frame_bytes));
    bench_release(bench, false);
    while (probe->lossy->sent < frames && trial_alive(&run->trials))
        if (!bench_pass(bench, max_i64(probe->lossy->sent_at, bench->hold.last_sent.high) +
                                   run_patience(run)))
            trial_void(&run->trials, VOID_PORT_BLOCKED);
    if (probe->extra)
        probe->extra->limit = probe->extra->sent;
    quiet_await_flows(bench, bench_now(bench), thresholds_long_wait(run) + run_device_stall(run));
    probe->pauses = pauses_for(run, probe->lossy->priority) - before;
    const bool overflowed = probe->lossy->sink.received < probe->lossy->sent;
    probe->filled =
        overflowed || probe->deepest >= min_i64(probe->found->xoff.high, FLOW_MEMORY / 2);
    const int64_t slots_missed = probe->lossy->pacer.idle / probe->lossy->pacer.interval;
    if (probe->pauses == 0 && !probe->filled &&
        probe->deepest + slots_missed >= probe->found->xoff.high)
        trial_void(&run->trials, VOID_RATE_NOT_REACHED);
}

static void judge_congestion(const struct probe *probe, struct result *result)
{
    const int priority = probe->lossy->priority;
    const int64_t lost = probe->lossy->sent - probe->lossy->sink.received;
    result_count(result, "lossy_queue_frames", probe->deepest);
    result_count(result, "lossy_pause_frames", probe->pauses);
    result_count(result, "lost_frames", lost);
    if (probe->pauses > 0)
        result_judge(result, VERDICT_FAIL,
                     "The device sends pauses for lossy priority %d when its queue fills. Turn PFC "
                     "off for that priority, or list it in device.lossless.",
                     priority);
    else if (!probe->filled)
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "No lossy priority obeys a pause. Whether one sends pauses can't be told: the "
                     "device serves priority %d ahead of the lossless one or port a is the slower, "
                     "so two ports can't fill its queue. Add a third port.",
                     priority);
    else if (lost > 0)
        result_judge(
            result, VERDICT_PASS,
            "No lossy priority obeys a pause, and priority %d overflowed without sending one.",
            priority);
    else
        result_judge(
            result, VERDICT_PASS,
            "No lossy priority obeys a pause, and priority %d sent none with %ld frames queued, "
            "where the lossless one does at %ld. A third port would take it on to overflow.",
            priority, (long)probe->deepest, (long)probe->found->xoff.high);
}

static void check_it_sends_none(struct run *run, const struct test_setup *test,
                                struct result *result)
{
    const struct setup *setup = run->setup;
    struct thresholds *found = thresholds_for(run, run_usual_frame(run));
    const bool can_see = xoff_can_be_seen(run);
    if (can_see && (!capacity_find(run, test, found) ||
                    (found->has_capacity == FOUND && !xoff_find(run, test, found))))
        return;
    if (!can_see || found->has_xoff != FOUND || found->witness > WITNESS_NIC_COUNTER) {
        result_judge(result,
                     can_see && found->has_xoff != FOUND ? VERDICT_INCONCLUSIVE
                                                         : VERDICT_UNSUPPORTED,
                     "No lossy priority obeys a pause. Whether one sends pauses can't be told, "
                     "since port %s was not seen to receive even the lossless priority's.",
                     setup->ports[setup->sender].name);
        return;
    }
    struct probe probe = {.found = found};
    held_open(&probe.queue, run, found->frame_bytes);
    probe.lossy = bench_open_flow(&run->bench, setup->sender, setup->receiver,
                                  run_other_priority(run), found->frame_bytes);
    if (setup->other_count > 0)
        probe.extra = bench_open_flow(&run->bench, setup->others[0], setup->receiver,
                                      run_other_priority(run), found->frame_bytes);
    run_progress(run, 0, 0, "filling a lossy queue");
    if (trials_run(&run->trials, congest, &probe))
        judge_congestion(&probe, result);
    if (probe.extra)
        bench_close_flow(probe.extra);
    bench_close_flow(probe.lossy);
    held_close(&probe.queue);
}

static bool check_it_obeys_none(struct run *run, struct result *result)
{
    for (int priority = 0; priority < PRIORITIES && result->reason[0] == '\0'; priority++) {
        const struct probe_frame frame =
            probe_frame_of(run, pause_for_priority(priority, PAUSE_MAX_QUANTA));
        struct answers answers = {0, 0};
        char wrongdoing[RESULT_TEXT_BYTES] = "";
        run_progress(run, priority, PRIORITIES, "pausing the lossy priorities");
        if (!number_list_has(&run->setup->declared.lossless, priority) &&
            !check_stops(run, &frame, priority, false, &answers))
            return false;
        text_append(
            wrongdoing, sizeof(wrongdoing),
            "The device obeys pauses for priority %d, which the profile calls lossy, so a peer can "
            "stall it. Turn PFC off for that priority, or list it in device.lossless.",
            priority);
        check_judge(result, answers, wrongdoing);
    }
    return result->reason[0] == '\0';
}

static void run_lossy_priority(struct run *run, const struct test_setup *test)
{
    struct result *result =
        run_begin_result(run, lossy_priority_procedure.name, run_usual_frame(run));
    text_append(result->method, sizeof(result->method),
                "Each lossy priority is paused while it runs. Then the lossless queue's backlog is "
                "moved over to the first of them, by releasing it into line-rate lossy traffic.");
    if (run->setup->declared.lossless.count == PRIORITIES)
        result_judge(result, VERDICT_UNSUPPORTED,
                     "device.lossless lists every priority, so there is no lossy one.");
    else if (check_it_obeys_none(run, result))
        check_it_sends_none(run, test, result);
    run_end_result(run, result);
}

const struct procedure lossy_priority_procedure = {
    .name = "lossy-priority",
    .summary = "Check that a lossy priority is neither paused nor sends pauses.",
    .judges_both_ports = true,
    .needs = {.only_pfc = true, .spare_ports = 1},
    .run = run_lossy_priority,
};
