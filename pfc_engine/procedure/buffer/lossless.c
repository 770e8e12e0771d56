/* Does the headroom hold at line rate? Some devices drop in a burst, and not in a slow fill.
 * Software can't stop within a microsecond of a pause, so each burst has as many frames as a real
 * peer would have sent by the time that it stopped. */
#include <math.h>

#include "pfc_engine/fixture/burst.h"
#include "pfc_engine/fixture/line_rate.h"
#include "pfc_engine/fixture/metrics.h"
#include "pfc_engine/fixture/pause_delay.h"
#include "pfc_engine/fixture/sweep_sizes.h"
#include "pfc_engine/fixture/xoff_count.h"
#include "pfc_engine/fixture/xoff_point.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure lossless_procedure;

struct params {
    struct number_list frame_sizes;
    struct search_effort effort;
};

/* clang-format off */
static const struct key keys[] = {
    {FRAME_SIZES_KEY(frame_sizes), .unless_set = "the test's own choice",
     .help = "One result for each of these sizes."},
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
    {"burst_rate_percent", "of line rate", .sense = NEITHER_IS_WORSE},
    {"line_rate_from_bytes", "at line rate from", .sense = HIGHER_IS_WORSE, .varies = true},
    {"lost_frames", "lost", .sense = HIGHER_IS_WORSE, .column = "lost", .leads = true},
    {0},
};

enum {
    SLOW_BURSTS_TO_BELIEVE = 8,
    MOST_EXTENSIONS = 4,
    CONFIRMING_BURSTS = 3,
    JUMBO_BYTES = 9000
};

enum burst_outcome {
    BURST_WHOLE,
    BURST_EXCUSED, /* it lost frames only where an earlier XOFF would have stopped the peer */
    BURST_IN_DOUBT,
    BURST_SHORT, /* it lost frames that an obedient peer would have sent */
};

struct burst {
    struct held_queue queue;
    const struct thresholds *found;
    const struct requirement *requirement;
    int64_t slow_frames; /* that go first */
    bool at_line_rate; /* the tester is taken to reach it at this size, until bursts show otherwise
                        */
    bool may_be_slow;  /* else a burst with gaps is voided for as long as the budget lasts */
    int slow_in_a_row;

    int64_t frames;   /* in all */
    struct span seen; /* its first XOFF; NEVER for none */
    /* The frame that would have crossed XOFF, had this burst's pause come with the usual delay. */
    struct count_range xoff;
};

static void note_xoff(void *context, const struct arrival *arrival)
{
    struct burst *burst = context;
    if (arrival->quanta > 0 && arrival->port == flow_from(burst->queue.data) &&
        burst->seen.low == NEVER)
        burst->seen = arrival->seen;
}

/* From the start of the burst's first frame at the device until its pause was ready. Without a
 * wire, frames arrive as early as they are handed over. */
static struct span time_to_pause(const struct burst *burst, picos began)
{
    const struct run *run = burst->queue.run;
    const struct flow *data = burst->queue.data;

    struct span time = span_between(pause_delay_host_loop(run), span_shift(burst->seen, -began));
    time = span_between(timing_path(run_engine(run), flow_from(data)), time);
    time.low -= burst_idle_time(&burst->queue) + port_a_slot(run, run_smallest_frame(run)) +
                (run_is_on_nic(run) ? port_a_slot(run, run_largest_frame(run)) : 0);
    if (burst->queue.burst_queues > 1)
        time.low -= RAGGED_FRAMES * (int64_t)burst->queue.burst_queues * flow_pacer(data)->interval;
    time.high +=
        port_a_abilities(run)->has_wire ? 0 : flow_pacer(data)->lead + flow_pacer(data)->interval;
    return time;
}

/* No XOFF came in the slow part. The slow fills' point stands unless this one surely came later. */
static void place_xoff(struct burst *burst, picos began)
{
    const struct requirement *requirement = burst->requirement;
    const struct span measured = requirement->measured.bounds;
    const picos slot = flow_pacer(burst->queue.data)->interval;
    const int64_t before = burst->slow_frames;
    burst->xoff = (struct count_range){before + 1, burst->found->xoff.bounds.high};
    if (burst->seen.low == NEVER || requirement->measured.finding != FOUND)
        return;
    const struct span time = time_to_pause(burst, began);
    const picos longest = min_i64(measured.high, requirement->worst.local_delay);
    const int64_t latest = before + 1 + max_i64(0, time.high - longest) / slot;
    const bool is_late =
        burst->at_line_rate && before + (time.low - measured.high) / slot > burst->xoff.high;
    burst->xoff.high = is_late ? latest : min_i64(latest, burst->xoff.high);
    if (burst->at_line_rate)
        burst->xoff.low = min_i64(burst->xoff.high,
                                  max_i64(before + 1, before + (time.low - measured.high) / slot));
}

static void check_rate(struct burst *burst)
{
    const bool kept_up = burst_kept_up(&burst->queue);
    if (flaw_persists(&burst->slow_in_a_row, !kept_up, SLOW_BURSTS_TO_BELIEVE) &&
        burst->may_be_slow)
        burst->at_line_rate = false;
    if (!kept_up && burst->at_line_rate)
        trial_void(burst->queue.run, VOID_RATE_NOT_REACHED);
}

static void send_once(void *context)
{
    struct burst *burst = context;
    struct held_queue *queue = &burst->queue;
    struct run *run = queue->run;
    const struct sink *sink = flow_sink(queue->data);
    burst->seen = (struct span){NEVER, NEVER};
    engine_wait(run_engine(run), thresholds_step_wait(run, INT32_MAX));
    held_begin(queue);
    engine_on_receive(run_engine(run), RECEIVE_FLOWS, note_xoff, burst);
    held_fill(queue, burst->slow_frames);
    held_settle(queue, thresholds_step_wait(run, INT32_MAX));
    if (burst->seen.low != NEVER)
        trial_void(run, VOID_NO_XOFF);
    const picos began = burst_send(queue, burst->frames);
    held_settle(queue, thresholds_step_wait(run, INT32_MAX));
    engine_stop_listening(run_engine(run), RECEIVE_FLOWS);
    held_drain(queue);
    place_xoff(burst, began);
    /* Loss is loss at any rate; only its absence needs the link to have been full. */
    if (sink->received == burst->frames)
        check_rate(burst);
}

/* A burst that overflows by far proves no more than one that just does. */
static int64_t frames_allowed(const struct burst *burst, int64_t xoff)
{
    return min_i64(xoff + burst->requirement->frames.high,
                   2 * burst->found->capacity.bounds.high + 1);
}

/* Lengthens the burst if its XOFF came later than the slow fills' did. */
static bool send_burst(struct burst *burst)
{
    struct run *run = burst->queue.run;
    int64_t wanted = frames_allowed(burst, burst->found->xoff.bounds.high);
    for (int i = 0; i <= MOST_EXTENSIONS; i++) {
        burst->frames = wanted;
        evidence_begin_here(run_evidence(run));
        if (!trials_run(run, send_once, burst))
            return false;
        if (flow_received(burst->queue.data) < burst->frames ||
            burst->frames >= frames_allowed(burst, burst->xoff.high))
            break;
        /* A little beyond, since the next burst's pause will not be timed just the same. */
        wanted = frames_allowed(burst, burst->xoff.high + (burst->xoff.high - burst->xoff.low) / 2);
    }
    return true;
}

/* Works out what the last burst proves, which may take shorter bursts, to see whether they bring an
 * XOFF where a slow fill brings none. */
static bool weigh_burst(struct burst *burst, enum burst_outcome *outcome)
{
    struct run *run = burst->queue.run;
    const struct thresholds *found = burst->found;
    const struct count_range needed = burst->requirement->frames;
    const int64_t kept = flow_sink(burst->queue.data)->unbroken;
    const int64_t slow_xoff = found->xoff.bounds.low;
    int heard = 0;
    *outcome = BURST_IN_DOUBT;
    if (kept == burst->frames) {
        if (kept >= frames_allowed(burst, burst->xoff.high))
            *outcome = BURST_WHOLE;
        return true;
    }
    if (found->source == XOFF_FROM_DEVICE_COUNTER)
        return true;
    if (kept >= burst->xoff.high + needed.high || kept < burst->xoff.low + needed.low) {
        *outcome = kept < burst->xoff.low + needed.low ? BURST_SHORT : BURST_EXCUSED;
        return true;
    }
    if (kept - needed.low < slow_xoff) {
        if (!xoff_try_bursts(run, found,
                             (struct count_range){burst->slow_frames, kept - needed.low},
                             burst->queue.burst_queues, CONFIRMING_BURSTS, &heard))
            return false;
        *outcome = heard == 0 ? BURST_SHORT : BURST_IN_DOUBT;
    }
    /* A pause that was seen has been timed, and a count could only be kinder to it. */
    if (*outcome == BURST_SHORT || found->source == XOFF_FROM_FRAMES ||
        kept - needed.high <= burst->slow_frames || kept - needed.high >= slow_xoff)
        return true;
    if (!xoff_try_bursts(run, found, (struct count_range){burst->slow_frames, kept - needed.high},
                         burst->queue.burst_queues, CONFIRMING_BURSTS, &heard))
        return false;
    *outcome = heard == CONFIRMING_BURSTS ? BURST_EXCUSED : BURST_IN_DOUBT;
    return true;
}

/* What the bursts of one size came to. */
struct series {
    struct burst burst;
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
    struct burst *burst = &series->burst;
    if (!send_burst(burst))
        return false;
    const struct sink sink = *flow_sink(burst->queue.data);
    const double time = (double)burst->queue.burst_time;
    series->least_rate =
        fmin(series->least_rate, time / (time + (double)burst_idle_time(&burst->queue)));
    if (!weigh_burst(burst, outcome))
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
    struct burst *burst = &series->burst;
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

static void judge_unconfirmed_loss(const struct series *series, struct result *result)
{
    const struct thresholds *found = series->burst.found;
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
    const struct burst *burst = &series->burst;
    if (series->outcome == BURST_SHORT)
        judge_loss(run, series, result);
    else if (requirement_judge(run, burst->requirement, burst->found, result) == VERDICT_PASS &&
             series->outcome == BURST_IN_DOUBT)
        judge_unconfirmed_loss(series, result);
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
static void qualify(const struct run *run, const struct number_list *sizes, int64_t from_bytes,
                    struct result *result)
{
    const int64_t smallest = run_setup(run)->deployment.min_frame_bytes;
    if (from_bytes > 0)
        result_count(result, "line_rate_from_bytes", from_bytes);
    if (result->verdict != VERDICT_PASS)
        return;
    if (!number_list_has(sizes, smallest))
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
                        ? " More `cores` give it more queues, which may."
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

static void test_each_size(struct run *run, const struct params *params, struct number_list *sizes,
                           struct result *first)
{
    struct result *results[MOST_LIST_ITEMS];
    int64_t from_bytes = 0;
    bool all_too_slow = true;
    for (size_t i = 0; i < sizes->count; i++) {
        const int64_t size = sizes->items[i];
        results[i] = i == 0 ? first : run_begin_result(run, lossless_procedure.name, size);
        const bool too_slow = test_size(run, params, size, results[i]);
        if (too_slow && from_bytes == 0)
            add_faster_size(run, size, sizes);
        else if (!too_slow && from_bytes == 0 && results[i]->verdict == VERDICT_PASS)
            from_bytes = size;
        all_too_slow &= too_slow;
        run_end_result(run, results[i]);
    }
    for (size_t i = 0; i < sizes->count; i++) {
        if (all_too_slow && results[i]->verdict == VERDICT_PASS)
            judge_too_slow(run, results[i]);
        qualify(run, sizes, from_bytes, results[i]);
    }
}

static void run_lossless(struct run *run, const struct params *params)
{
    const int64_t smallest = run_setup(run)->deployment.min_frame_bytes;
    struct number_list sizes = params->frame_sizes;
    const bool own_sizes = sizes.count == 0;
    int64_t worst = smallest;
    /* The trials that find the worst size count towards the first. */
    struct result *first =
        run_begin_result(run, lossless_procedure.name, own_sizes ? smallest : sizes.items[0]);
    if (!held_is_possible(run, first) ||
        (xoff_can_be_seen(run) && !sweep_find_worst(run, &params->effort, &worst))) {
        run_end_result(run, first);
        return;
    }
    if (own_sizes) {
        number_list_insert(&sizes, smallest);
        number_list_insert(&sizes, max_i64(run_setup(run)->traffic.frame_bytes, smallest));
        number_list_insert(&sizes, worst);
    }
    test_each_size(run, params, &sizes, first);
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
