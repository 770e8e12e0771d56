/* Is a lossy priority never paused, and does it never send pauses?
 *
 * Two ports of one speed can't fill a queue that is not paused. So the lossless queue is filled
 * behind a pause, and let go while the lossy priority comes in at line rate: the backlog can't
 * shrink, and moves over to the lossy queue. */
#include <ctype.h>

#include "pfc_engine/fixture/xoff_count.h"
#include "pfc_engine/fixture/xoff_point.h"
#include "pfc_engine/procedure/conformance/custom_pause.h"
#include "pfc_engine/run/device_counters.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure lossy_priority_procedure;

struct params {
    struct search_effort effort;
};

/* clang-format off */
static const struct key keys[] = {
    {REPEATS_KEY(effort.repeats), .default_text = "1",
     .help = "How often the drop point and the XOFF point are found."},
    {MAX_BUFFER_KEY(effort.max_buffer_bytes)},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"lossy_queue_frames", "lossy queue reached", .sense = NEITHER_IS_WORSE},
    {"lossy_pause_frames", "pauses for it", .sense = HIGHER_IS_WORSE},
    {"lost_frames", "lost", .sense = HIGHER_IS_WORSE, .column = "lost", .leads = true},
    {0},
};

/* Handed to a NIC this far ahead, the lossy stream outlasts a stall of the host. */
#define STREAM_LEAD (100 * MICROSECOND)
enum {
    OFFER_IN_BACKLOGS = 3,
    /* By which the second stream is longer, where one counter takes in every priority. */
    MORE_PAUSE_LENGTHS = 8,
    MORE_STREAMS = 4
};

struct lossy_test {
    struct held_queue queue;
    struct flow *lossy;
    struct flow *extra; /* from a third port; may be NULL */
    const struct thresholds *found;
    int64_t frames;     /* of the lossy stream */
    int64_t watch_from; /* the first of them whose wait counts */
    int64_t deepest;    /* the most lossy frames that were in the device at once */
    int64_t pauses;
    bool filled; /* as far as makes the lossless priority send XOFF */
};

static int64_t count_pauses(const struct lossy_test *test)
{
    struct run *run = test->queue.run;
    return xoff_count(run, test->found->source, run_setup(run)->sender, flow_priority(test->lossy));
}

/* The queue's depth is the number of frames that went in while this one waited. */
static void note_depth(void *context, const struct arrival *arrival)
{
    struct lossy_test *test = context;
    const struct flow *lossy = test->lossy;
    if (arrival->flow != lossy || arrival->index < test->watch_from)
        return;
    const picos left_by = arrival->seen.low - run_transit(test->queue.run, flow_frame_bytes(lossy));
    const int64_t not_yet_in =
        divide_up(max_i64(0, flow_pacer(lossy)->turn - left_by), flow_pacer(lossy)->interval);
    test->deepest = max_i64(test->deepest, flow_sent(lossy) - not_yet_in - arrival->index - 1);
}

static void start_at_line_rate(struct run *run, struct flow *flow, int64_t frames)
{
    const int64_t speed = engine_speed(run_engine(run), flow_from(flow));
    flow_restart(flow, run_pacer(run, slot_time(flow_frame_bytes(flow), speed)));
    if (engine_abilities(run_engine(run), flow_from(flow))->has_wire)
        flow_set_lead(flow, max_i64(flow_pacer(flow)->lead, STREAM_LEAD));
    flow_set_limit(flow, frames);
}

static void congest(void *context)
{
    struct lossy_test *test = context;
    struct held_queue *queue = &test->queue;
    struct run *run = queue->run;
    struct engine *engine = run_engine(run);
    struct flow *lossy = test->lossy;
    const int64_t xoff = test->found->xoff.bounds.high;
    const int64_t before = count_pauses(test);
    test->deepest = 0;
    held_begin(queue);
    held_fill(queue, test->found->capacity.bounds.low);
    held_settle(queue, 0);
    engine_restyle_hold(engine, HOLD_PLAIN);
    engine_on_receive(engine, RECEIVE_FLOWS, note_depth, test);
    start_at_line_rate(run, lossy, test->frames);
    if (test->extra)
        start_at_line_rate(run, test->extra, test->frames);
    engine_wait(engine, run_transit(run, flow_frame_bytes(lossy)));
    engine_xon(engine);
    while (flow_sent(lossy) < test->frames && trial_alive(run))
        if (!engine_pass(engine,
                         max_i64(flow_status(lossy)->sent_at, engine_hold(engine)->last_sent.high) +
                             run_patience(run)))
            trial_void(run, VOID_PORT_BLOCKED);
    if (test->extra)
        flow_stop(test->extra);
    flows_await_quiet(engine, engine_now(engine),
                      thresholds_long_wait(run) + run_device_stall(run));
    test->pauses = count_pauses(test) - before;
    const bool overflowed = flow_received(lossy) < flow_sent(lossy);
    test->filled = (overflowed && test->deepest >= xoff / 2) || test->deepest >= xoff;
    const int64_t slots_missed = flow_pacer(lossy)->idle / flow_pacer(lossy)->interval;
    if (!test->filled && test->deepest + slots_missed >= xoff &&
        (test->pauses == 0 || test->found->source == XOFF_FROM_DEVICE_COUNTER))
        trial_void(run, VOID_RATE_NOT_REACHED);
}

/* The device's counter also takes in the lossless queue's pauses, which are as many however long
 * the lossy stream runs. A lossy queue that sends any goes on doing so. */
static bool congest_twice(struct lossy_test *test)
{
    struct run *run = test->queue.run;
    const int64_t speed = engine_speed(run_engine(run), flow_from(test->lossy));
    if (!trials_run(run, congest, test))
        return false;
    const int64_t at_first = test->pauses;
    const bool was_filled = test->filled;
    const int64_t more = max_i64(MORE_STREAMS * test->frames,
                                 MORE_PAUSE_LENGTHS * quanta_time(PAUSE_MAX_QUANTA, speed) /
                                     slot_time(flow_frame_bytes(test->lossy), speed));
    test->watch_from = more;
    test->frames += more;
    if (!trials_run(run, congest, test))
        return false;
    test->filled &= was_filled;
    test->pauses -= at_first;
    if (!test->filled || test->pauses < (MORE_PAUSE_LENGTHS + at_first) / 2)
        test->pauses = 0;
    return true;
}

static void judge_congestion(const struct lossy_test *test, struct result *result)
{
    const int priority = flow_priority(test->lossy);
    const int64_t lost = flow_sent(test->lossy) - flow_received(test->lossy);
    result_count(result, "lossy_queue_frames", test->deepest);
    result_count(result, "lossy_pause_frames", test->pauses);
    result_count(result, "lost_frames", lost);
    if (test->pauses > 0)
        result_conclude(result, VERDICT_FAIL, "lossy-sends-pauses",
                        "The device sends pauses for lossy priority %d when its queue fills. Turn "
                        "PFC off for that priority, or list it in device.lossless.",
                        priority);
    else if (!test->filled)
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-queue",
                        "No lossy priority obeys a pause. Whether one sends pauses is unknown, "
                        "because the queue of priority %d did not fill: the device serves it "
                        "first, or port a is slower than port b. %s",
                        priority, test->extra ? "Use faster sending ports." : "Add a third port.");
    else if (lost > 0)
        result_conclude(
            result, VERDICT_PASS, "conforms",
            "No lossy priority obeys a pause, and priority %d overflowed without sending one.",
            priority);
    else
        result_conclude(
            result, VERDICT_PASS, "conforms-at-xoff-depth",
            "No lossy priority obeys a pause, and priority %d sent none with %ld frames queued, "
            "where the lossless one does at %ld. A third port would take it on to overflow.",
            priority, (long)test->deepest, (long)test->found->xoff.bounds.high);
}

/* As in "PFC3", and not in "Ethernet32". */
static bool names_priority(const char *counter, int priority)
{
    for (const char *at = counter; *at != '\0'; at++)
        if (*at == '0' + priority && !isdigit((unsigned char)at[1]) &&
            (at == counter || !isdigit((unsigned char)at[-1])))
            return true;
    return false;
}

static bool counts_all_priorities(const struct run *run, const struct thresholds *found)
{
    return found->source == XOFF_FROM_DEVICE_COUNTER &&
           !strstr(run_host(run)->xoff_counter, PRIORITY_PLACEHOLDER);
}

static bool sees_pauses(const struct run *run, const struct thresholds *found,
                        struct result *result)
{
    const char *known = "No lossy priority obeys a pause. Whether one sends pauses is unknown";
    const char *a = run_setup(run)->ports[run_setup(run)->sender].name;
    if (found->has_xoff != FOUND && xoff_frames_are_hidden(run) &&
        found->source == XOFF_FROM_FRAMES)
        result_tester_lacks(result, "pause-frames",
                            "%s, since the NIC of port %s neither shows nor counts them. Give "
                            "device.counters and device.xoff_counter.",
                            known, a);
    else if (found->has_xoff != FOUND)
        result_conclude(result, VERDICT_INCONCLUSIVE, "pauses-unseen",
                        "%s, since port %s received none even for the lossless priority. Run "
                        "headroom, which names the cause.",
                        known, a);
    else if (counts_all_priorities(run, found) &&
             names_priority(run_host(run)->xoff_counter, found->priority))
        result_tester_lacks(result, "pause-frames",
                            "%s, since device.xoff_counter seems to count priority %d alone. "
                            "Write " PRIORITY_PLACEHOLDER " for that number in its name.",
                            known, found->priority);
    else
        return true;
    return false;
}

static bool fill_lossy_queue(struct lossy_test *test)
{
    struct run *run = test->queue.run;
    const size_t port = run_setup(run)->sender;
    const bool obeys = test->found->source == XOFF_FROM_OBEYING_NIC;
    const bool valid = (!obeys || xoff_obey(run, port, flow_priority(test->lossy), true)) &&
                       (counts_all_priorities(run, test->found) ? congest_twice(test)
                                                                : trials_run(run, congest, test));
    return (!obeys || xoff_obey(run, port, flow_priority(test->lossy), false)) && valid;
}

/* It uses the largest frames, which a core can best send and count at line rate. */
static void test_sending(struct run *run, const struct params *params, struct result *result)
{
    const struct setup *setup = run_setup(run);
    struct engine *engine = run_engine(run);
    const int lossy = run_other_priority(run);
    struct thresholds *found = thresholds_for(run, run_largest_frame(run));
    if (xoff_can_be_seen(run) && (!capacity_find(run, &params->effort, found) ||
                                  (found->has_capacity == FOUND && !found->loses_at_random &&
                                   !xoff_find(run, &params->effort, found))))
        return;
    if (!sees_pauses(run, found, result))
        return;
    struct lossy_test test = {.found = found,
                              .frames = OFFER_IN_BACKLOGS * found->capacity.seen.low};
    held_open(&test.queue, run, found->frame_bytes);
    test.lossy = flow_open(engine, setup->sender, setup->receiver, lossy, found->frame_bytes);
    if (setup->other_count > 0)
        test.extra =
            flow_open(engine, setup->others[0], setup->receiver, lossy, found->frame_bytes);
    run_progress(run, 0, 0, "filling a lossy queue");
    if (fill_lossy_queue(&test))
        judge_congestion(&test, result);
    if (test.extra)
        flow_close(test.extra);
    flow_close(test.lossy);
    held_close(&test.queue);
}

static bool obeys_no_pause(struct run *run, struct result *result)
{
    for (int priority = 0; priority < PRIORITIES; priority++) {
        if (number_list_has(&run_setup(run)->declared.lossless, priority))
            continue;
        const struct custom_pause frame =
            custom_pause_of(run, pause_for_priority(priority, PAUSE_MAX_QUANTA));
        run_progress(run, priority, PRIORITIES, "pausing the lossy priorities");
        const struct repeats repeats = custom_pause_try(run, &frame, priority, false);
        if (!repeats.complete ||
            !repeats_judge(result, repeats, "lossy-obeys-pauses",
                           "The device obeys pauses for lossy priority %d, so a peer can stall it. "
                           "Turn PFC off for that priority, or list it in device.lossless.",
                           priority))
            return false;
    }
    return true;
}

static void run_lossy_priority(struct run *run, const struct params *params)
{
    struct result *result =
        run_begin_result(run, lossy_priority_procedure.name, run_largest_frame(run));
    text_append(result->method, sizeof(result->method),
                "Each lossy priority is paused while it runs. Then the lossless queue's backlog is "
                "moved over to the first of them, by releasing it into line-rate lossy traffic.");
    if (run_setup(run)->declared.lossless.count == PRIORITIES)
        result_conclude(result, VERDICT_UNSUPPORTED, "no-lossy-priority",
                        "device.lossless lists every priority, so there is no lossy one.");
    else if (obeys_no_pause(run, result))
        test_sending(run, params, result);
    run_end_result(run, result);
}

const struct procedure lossy_priority_procedure = {
    .name = "lossy-priority",
    .summary = "Check that a lossy priority is neither paused nor sends pauses.",
    .judges_both_ports = true,
    .needs = {.only_pfc = true, .spare_ports = 1, .sight = SIGHT_ANY},
    .keys = keys,
    .metrics = metrics,
    .run = run_lossy_priority,
};
