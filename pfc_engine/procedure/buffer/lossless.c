/* Does the headroom hold at line rate? Some devices drop in a burst, and not in a slow fill. */
#include <math.h>

#include "pfc_engine/fixture/burst.h"
#include "pfc_engine/fixture/line_rate.h"
#include "pfc_engine/fixture/metrics.h"
#include "pfc_engine/fixture/requirement_verdict.h"
#include "pfc_engine/fixture/sweep_sizes.h"
#include "pfc_engine/fixture/xoff_point.h"
#include "pfc_engine/procedure/buffer/burst_trial.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure lossless_procedure;

struct params {
    struct number_list frame_sizes;
    struct search_effort effort;
};

/* clang-format off */
static const struct key keys[] = {
    {FRAME_SIZES_KEY(frame_sizes),
     .unless_set = "deployment.min_frame, traffic.frame_size and the worst size",
     .help = "One result for each of these sizes. The worst size is added if it is short of "
             "headroom, and a larger one if the tester is too slow for the smaller ones."},
    {REPEATS_KEY(effort.repeats), .default_text = "3",
     .help = "How often each burst is sent, and each point found: at least 3 times, and 30 if "
             "they differ."},
    {MAX_BUFFER_KEY(effort.max_buffer_bytes)},
    {PRIORITIES_KEY},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {.include = xoff_metrics},
    {.include = capacity_metrics},
    {.include = required_metrics},
    {"cell_bytes", "cell size", .sense = NEITHER_IS_WORSE},
    {"required_buffer_bytes", "required, in buffer bytes", .sense = HIGHER_IS_WORSE,
     .varies = true},
    {.include = pause_delay_metrics},
    {"burst_frames", "burst", .sense = NEITHER_IS_WORSE, .column = "burst"},
    {"burst_rate_percent", "share of line rate", .sense = NEITHER_IS_WORSE},
    {"line_rate_from_bytes", "at line rate from", .sense = HIGHER_IS_WORSE, .varies = true},
    {"lost_frames", "lost", .sense = HIGHER_IS_WORSE, .column = "lost", .leads = true},
    {0},
};

enum {
    JUMBO_BYTES = 9000
};

/* What the bursts of one size came to. */
struct series {
    struct burst_trial burst;
    enum burst_outcome outcome; /* the worst */
    bool was_not_repeated;      /* a loss, with a slower drain */
    int64_t bursts;
    int64_t frames; /* these three are of the worst burst */
    int64_t kept;
    int64_t lost;
    double least_rate;
};

/* Bursts begin at several distances below XOFF, since a FIFO ahead of the buffer may pause early
 * after a long run-up, and delay the pause after a short one. */
static int64_t run_up(const struct requirement *requirement, int64_t burst)
{
    static const int64_t one_in[] = {16, 4, 1};
    return 2 + requirement->frames.high / one_in[burst % (int64_t)COUNT_OF(one_in)];
}

static bool send_and_weigh(struct series *series, enum burst_outcome *outcome)
{
    struct burst_trial *burst = &series->burst;
    if (!burst_trial_send(burst))
        return false;
    const struct sink sink = *flow_sink(burst->queue.data);
    const double time = (double)burst->queue.burst_time;
    series->least_rate =
        fmin(series->least_rate, time / (time + (double)burst_idle_time(&burst->queue)));
    if (!burst_trial_weigh(burst, outcome))
        return false;
    if (*outcome >= series->outcome) {
        series->frames = burst->frames;
        series->kept = sink.unbroken;
        series->lost = burst->frames - sink.received;
    }
    return true;
}

/* The tester's NIC may drop without counting, so a loss has to come again with a slower drain. */
static bool confirm_loss(struct series *series)
{
    enum burst_outcome again = BURST_WHOLE;
    bool valid = true;
    series->burst.queue.drains_gently = true;
    for (int i = 0; valid && i < 2 && again != BURST_SHORT; i++)
        valid = send_and_weigh(series, &again);
    series->burst.queue.drains_gently = false;
    series->was_not_repeated = again != BURST_SHORT;
    series->outcome = series->was_not_repeated ? BURST_IN_DOUBT : BURST_SHORT;
    return valid;
}

static bool send_bursts(struct series *series, const struct params *params)
{
    struct burst_trial *burst = &series->burst;
    while (series->bursts < params->effort.repeats && series->outcome != BURST_SHORT) {
        enum burst_outcome outcome = BURST_WHOLE;
        run_progress(burst->queue.run, series->bursts, params->effort.repeats,
                     "%ld B: line-rate bursts", (long)burst->found->frame_bytes);
        burst->slow_frames = max_i64(0, burst->found->xoff.bounds.low -
                                            run_up(burst->requirement, series->bursts++));
        if (!send_and_weigh(series, &outcome))
            return false;
        if (outcome > series->outcome)
            series->outcome = outcome;
        if (outcome == BURST_SHORT && !confirm_loss(series))
            return false;
    }
    return true;
}

static void judge_loss(const struct run *run, const struct series *series, struct result *result)
{
    const struct thresholds *found = series->burst.found;
    const struct requirement *requirement = series->burst.requirement;
    const char *remedy = "";
    if (series->kept < found->capacity.bounds.low)
        remedy = " It holds more in a slow fill, so it can't take frames in at line rate. Report "
                 "that to the vendor.";
    else if (requirement_is_met(requirement, found->headroom.low))
        remedy = " Its XOFF comes later in a burst than in a slow fill. Raise its headroom by more "
                 "than the frames that were lost.";
    result_conclude(
        result, VERDICT_FAIL, "burst-loss",
        "The device lost %ld of %ld frames of %ld B, in a burst that can arrive with %s.%s",
        (long)series->lost, (long)series->frames, (long)found->frame_bytes,
        requirement_link_text(run, requirement).text, remedy);
    if (remedy[0] == '\0')
        requirement_advise(run, requirement, found, result);
}

static void judge_doubt(const struct series *series, struct result *result)
{
    const struct thresholds *found = series->burst.found;
    if (series->lost == 0) {
        result_conclude(result, VERDICT_INCONCLUSIVE, "unsteady-xoff",
                        "No frame was lost, but the device's XOFF came later in each longer burst, "
                        "so none had all that can arrive after it. Check that no other traffic "
                        "uses its buffer.");
        return;
    }
    const char *doubt =
        "A peer that obeys its XOFF may or may not have sent them. Raise its headroom.";
    if (series->was_not_repeated)
        doubt = "With a slower drain it did not, so they may have been lost in the tester. Check "
                "the discard counters of both.";
    else if (found->source == XOFF_FROM_DEVICE_COUNTER)
        doubt = "It may have paused early enough to save them, which its counter can't tell. Send "
                "from a NIC that shows pause frames or obeys them.";
    result_conclude(result, VERDICT_INCONCLUSIVE, "unconfirmed-loss",
                    "Too close to call: the device lost %ld of %ld frames of %ld B in a burst. %s",
                    (long)series->lost, (long)series->frames, (long)found->frame_bytes, doubt);
}

/* Bursts that lose nothing pass only a DUT whose slow fills show enough headroom too. */
static void judge(const struct run *run, const struct series *series, struct result *result)
{
    const struct burst_trial *burst = &series->burst;
    if (series->outcome == BURST_SHORT)
        judge_loss(run, series, result);
    else if (requirement_judge(run, burst->requirement, burst->found, result) == VERDICT_PASS &&
             series->outcome == BURST_IN_DOUBT)
        judge_doubt(series, result);
    result_explain_pass(
        result, "No loss in %s of %ld B up to %ld frames past XOFF, as can arrive with %s.%s",
        burst->at_line_rate ? "line-rate bursts" : "the tester's fastest bursts",
        (long)burst->found->frame_bytes, (long)burst->requirement->frames.high,
        requirement_link_text(run, burst->requirement).text,
        series->outcome == BURST_EXCUSED
            ? " In a burst the device pauses early, and loses only what follows that."
            : "");
}

static void describe(const struct series *series, struct result *result)
{
    const double rate = floor(1000 * series->least_rate) / 10;
    result_count(result, "burst_frames", series->frames);
    result_count(result, "lost_frames", series->outcome == BURST_EXCUSED ? 0 : series->lost);
    if (series->burst.at_line_rate)
        result_metric(result, "burst_rate_percent", (struct estimate){rate, rate, 100});
    result_count(result, "trials", series->bursts);
}

/* Returns whether the size was sent, but below line rate. */
static bool test_size(struct run *run, const struct params *params, int64_t frame_bytes,
                      struct result *result)
{
    struct thresholds *found = thresholds_for(run, frame_bytes);
    struct requirement requirement;
    text_append(result->method, sizeof(result->method),
                "%s is filled slowly to near XOFF, and then by one burst at line rate. %s.",
                run_is_on_nic(run) ? "The buffer of the stalled NIC"
                                   : "A queue that the tester keeps paused",
                run_is_on_nic(run) ? "Its NAK says how many WRITEs it kept, and its counter how "
                                     "many other frames it dropped"
                                   : "What comes out is counted exactly");
    if (!requirement_measure(run, &params->effort, found, &requirement, result)) {
        if (found->has_xoff == ABSENT)
            cells_blame_descriptors(run, &params->effort, found, result);
        return false;
    }
    if (found->shortest_headroom < requirement.frames.low &&
        cells_blame_descriptors(run, &params->effort, found, result))
        return false;
    const struct line_rate rate = line_rate_for(run, frame_bytes);
    struct series series = {
        .burst = {.found = found,
                  .requirement = &requirement,
                  .at_line_rate = rate.is_reached && frame_bytes >= rate.frame_bytes,
                  .may_be_slow = frame_bytes < run_largest_lossless_frame(run)},
        .least_rate = 1};
    held_open(&series.burst.queue, run, frame_bytes);
    series.burst.queue.burst_queues = rate.queues;
    const bool valid = send_bursts(&series, params);
    held_close(&series.burst.queue);
    if (!valid)
        return false;
    if (rate.queues > 1)
        text_append(result->method, sizeof(result->method),
                    " The burst comes from %zu queues at once.", rate.queues);
    describe(&series, result);
    judge(run, &series, result);
    requirement_qualify(run, found, result);
    return !series.burst.at_line_rate;
}

/* After a size that the tester could not send back to back: the next that it may. */
static void add_faster_size(struct run *run, int64_t frame_bytes, struct number_list *sizes)
{
    const struct line_rate rate = line_rate_for(run, frame_bytes);
    const int64_t next = frame_bytes < rate.frame_bytes ? rate.frame_bytes : frame_bytes * 3 / 2;
    const int64_t largest = run_largest_lossless_frame(run);
    if (rate.is_reached && frame_bytes < largest && rate.frame_bytes <= largest)
        number_list_insert(sizes, min_i64(next, largest));
}

/* `from_bytes` is the smallest size that was confirmed at line rate, or 0. */
static void qualify(const struct run *run, const struct sweep_sizes *sizes, int64_t from_bytes,
                    struct result *result)
{
    const int64_t smallest = run_setup(run)->deployment.min_frame_bytes;
    if (from_bytes > 0)
        result_count(result, "line_rate_from_bytes", from_bytes);
    if (result->verdict != VERDICT_PASS)
        return;
    if (!sweep_has_size(sizes, smallest))
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "smallest-frame-untried",
            "There is enough headroom at this size, but small frames are the worst case "
            "and %ld B was not tried. Add it to frame_sizes, or set deployment.min_frame "
            "to the smallest frame that production sends.",
            (long)smallest);
    else if (from_bytes > smallest)
        text_append(result->reason, sizeof(result->reason),
                    " Line rate is confirmed only for frames of %ld B or more, since the tester "
                    "can't send smaller ones that fast.%s",
                    (long)from_bytes,
                    engine_queue_count(run_engine(run), run_setup(run)->sender) == 1 &&
                            !run_is_on_nic(run)
                        ? " With more `cores` it may be able to."
                        : "");
}

/* A NIC under test sends nothing back, so there only a calibration can show the tester's rate. */
static void judge_too_slow(const struct run *run, struct result *result)
{
    const char *remedy = "Use a faster NIC.";
    if (run_is_on_nic(run) && !run_preflight(run)->timing.calibration)
        remedy = "`pfcbench calibrate` can show it.";
    else if (run_largest_lossless_frame(run) < JUMBO_BYTES)
        remedy = "Raise link.mtu and deployment.lossless_frame, or use a faster NIC.";
    result_tester_lacks(result, "line-rate",
                        "No frame was lost, but the tester was not shown to reach line rate with "
                        "frames of any size up to %ld B. %s",
                        (long)run_largest_lossless_frame(run), remedy);
}

/* By slow fills alone. If they tell nothing, the answer is no. */
static bool has_headroom_at(struct run *run, const struct params *params, int64_t frame_bytes)
{
    struct thresholds *found = thresholds_for(run, frame_bytes);
    struct requirement requirement;
    struct results aside = {0};
    const bool has_headroom = requirement_measure(run, &params->effort, found, &requirement,
                                                  results_add(&aside, lossless_procedure.name)) &&
                              requirement_is_met(&requirement, found->headroom.low);
    results_release(&aside);
    return has_headroom;
}

/* The run's latest result has been begun for the first size. A size just past a cell's edge may
 * need more headroom than the smallest does, so a list that leaves it out must not earn a pass. */
static void test_each_size(struct run *run, const struct params *params, struct sweep_sizes *sizes,
                           int64_t worst)
{
    const struct results *results = run_results(run);
    const size_t first = results->count - 1;
    const int64_t first_size = sweep_next_size(sizes, 0);
    int64_t from_bytes = 0;
    bool all_too_slow = true;
    for (int64_t size = first_size; size != NEVER; size = sweep_next_size(sizes, size)) {
        struct result *result = size == first_size
                                    ? results->items[first]
                                    : run_begin_result(run, lossless_procedure.name, size);
        const bool too_slow = test_size(run, params, size, result);
        const bool passes = result->verdict == VERDICT_PASS;
        if (too_slow && from_bytes == 0)
            add_faster_size(run, size, &sizes->added);
        else if (passes && from_bytes == 0)
            from_bytes = size;
        all_too_slow &= too_slow || result->verdict == VERDICT_UNSUPPORTED;
        if (passes && size == run_setup(run)->deployment.min_frame_bytes &&
            !sweep_has_size(sizes, worst) && !has_headroom_at(run, params, worst))
            number_list_insert(&sizes->added, worst);
        run_end_result(run, result);
    }
    for (size_t i = first; i < results->count; i++) {
        if (all_too_slow && results->items[i]->verdict == VERDICT_PASS)
            judge_too_slow(run, results->items[i]);
        qualify(run, sizes, from_bytes, results->items[i]);
    }
}

static void run_lossless(struct run *run, const struct params *params)
{
    const int64_t smallest = run_setup(run)->deployment.min_frame_bytes;
    struct sweep_sizes sizes = {.given = params->frame_sizes};
    const bool own_sizes = sizes.given.count == 0;
    int64_t worst = smallest;
    /* The trials that find the worst size count towards the first. */
    struct result *first =
        run_begin_result(run, lossless_procedure.name, own_sizes ? smallest : sizes.given.items[0]);
    if (!held_is_possible(run, first) ||
        (xoff_can_be_seen(run) && !sweep_find_worst(run, &params->effort, &worst))) {
        run_end_result(run, first);
        return;
    }
    if (own_sizes) {
        number_list_insert(&sizes.added, smallest);
        number_list_insert(&sizes.added, max_i64(run_setup(run)->traffic.frame_bytes, smallest));
        number_list_insert(&sizes.added, worst);
    }
    test_each_size(run, params, &sizes, worst);
}

const struct procedure lossless_procedure = {
    .name = "lossless",
    .summary = "Confirm the headroom with line-rate bursts of all that production can send.",
    .uses_peer_response = true,
    .judges_port_a = true,
    .bears_foreign_load = true,
    .needs = {.takes_nic = true, .nic = NIC_RECEIVES, .sight = SIGHT_ANY, .line_rate = true},
    .keys = keys,
    .metrics = metrics,
    .run = run_lossless,
};
