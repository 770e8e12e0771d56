/* How long does the device go on sending after a pause, and how much? */
#include <stdlib.h>

#include "pfc_engine/fixture/requirement.h"
#include "pfc_engine/formula/allowance.h"
#include "pfc_engine/formula/ratio.h"
#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/measure/metrics.h"
#include "pfc_engine/measure/response.h"
#include "pfc_engine/procedure/buffer/stop_trial.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/test_keys.h"
#include "traffic/base/memory.h"

extern const struct procedure pause_response_procedure;

struct params {
    struct number_list frame_sizes;
    int64_t trials;
    picos max_response;
};

static int64_t usual_trials(const struct setup *setup)
{
    return setup_speed_of_b(setup) < GIGABIT ? 200 : 1000;
}

static picos usual_limit(const struct setup *setup)
{
    return allowance_for_device(setup_speed_of_b(setup));
}

/* clang-format off */
static const struct key keys[] = {
    {FRAME_SIZES_KEY(frame_sizes),
     .unless_set = "traffic.frame_size and the largest lossless frame",
     .help = "One result for each of these sizes."},
    {TRIALS_KEY(trials, 100000000), .unless_set = "1000, or 200 below 1G", .usual = usual_trials,
     .help = "How many pauses to time."},
    {"max_response", PARAM(max_response), TIME(0, 10 * SECOND),
     .unless_set = "the standard allowance for the link's speed", .usual = usual_limit,
     .help = "The limit on the slowest response."},
    {PRIORITIES_KEY},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {.include = response_metrics},
    {"marker_latency_ns", "marker frames crossed the device in", .sense = NEITHER_IS_WORSE,
     .place = IN_DIAGNOSTICS},
    {"ignored_pauses", "pauses that were ignored", .sense = HIGHER_IS_WORSE, .place = IN_DETAILS,
     .leads = true},
    {"response_bound_ns", "what the slowest response can't have exceeded", .sense = HIGHER_IS_WORSE,
     .place = IN_DETAILS, .leads = true},
    {0},
};

enum {
    /* Each ignored pause costs a whole horizon, and the first has settled the verdict. */
    MOST_IGNORED = 20,
    /* Without hardware timestamps, one trial fails a device only if it is late by this many times
     * the host's usual latency. */
    HOST_LATENCY_SAFETY = 10,
    RANDOM_FOR_PHASE = 0x706861,
};
/* Steps of the golden ratio from a random start cover the slot evenly in any number of trials. */
#define GOLDEN_STEP UINT64_C(0x9e3779b97f4a7c15)

struct series {
    struct run *run;
    picos limit;
    int64_t frame_bytes;
    int64_t wanted;
    int64_t ignored;
    int64_t ignored_in_doubt; /* in trials that the tester may have spoiled */
    int64_t overrun_frames;
    picos foreign_time; /* that others' frames took on port b's wire during the last trial */
    struct span slowest_flawed; /* of the trials that bound nothing closely, at the connector */
    picos latest_start;         /* of a last frame, with any gap that its stream had */
    int64_t backlogged; /* trials in which our card's backlog may have been as long as the limit */
    bool smaller_size_passed;
    uint64_t phase;
    struct stop_trial trial;
    struct response response;
};

static bool is_timed_per_trial(const struct series *series)
{
    return timing_is_per_trial(&run_preflight(series->run)->timing);
}

/* The stop's bounds, with a lower one that holds even if the tester's own jitter struck, or
 * others' frames held ours up. */
static struct span certain_delay(const struct series *series)
{
    const struct stop_trial *trial = &series->trial;
    struct span delay = trial->stop.loop_delay;
    if (!is_timed_per_trial(series))
        delay.low = min_i64(delay.low, trial->counted_delay -
                                           HOST_LATENCY_SAFETY *
                                               run_preflight(series->run)->timing.host_latency);
    delay.low -= series->foreign_time;
    return delay;
}

static enum void_cause flaw_of(const struct stop_trial *trial)
{
    if (trial->starved)
        return VOID_RATE_NOT_REACHED;
    if (trial->stalled)
        return VOID_HOST_STALL;
    return trial->stop.steady ? VOID_NONE : VOID_UNSTEADY_OUTPUT;
}

/* What the trial adds to the bound on the slowest. */
static picos badness_of(const struct stop_trial *trial)
{
    if (trial->ignored)
        return NEVER;
    return trial->starved || trial->stalled ? trial->stop.loop_delay.low
                                            : trial->stop.loop_delay.high;
}

/* A backlog may excuse a late stop, but is no reason to forget it. */
static void note_flawed(struct series *series)
{
    const struct stop_trial *trial = &series->trial;
    const picos excused = run_preflight(series->run)->timing.method == TIMING_SOFTWARE
                              ? rx_backlog_most(&trial->backlog)
                              : 0;
    const struct span delay = span_between(
        series->response.path,
        (struct span){min_i64(certain_delay(series).low + excused, trial->longest_delay),
                      trial->longest_delay});
    if (delay.low > series->slowest_flawed.low)
        series->slowest_flawed = delay;
}

/* One that was surely slower than all the others is the slowest, however wide its bounds. */
static void count_slowest_flawed(struct series *series)
{
    struct span *slowest = &series->response.slowest;
    if (series->slowest_flawed.low >= slowest->high)
        slowest->high = series->slowest_flawed.high;
}

/* One stop is known only to within a frame's slot, which for a large frame may be more than the
 * limit allows. What is slow at one size alone is so every time, and many phases pin that down; a
 * pause that is slow only now and then has had its chance to show with smaller frames. */
static void narrow_by_phases(struct series *series, struct result *result)
{
    struct span *slowest = &series->response.slowest;
    const int64_t trials = run_trials(series->run)->valid;
    if (!series->smaller_size_passed || slowest->high <= series->limit || trials < series->wanted)
        return;
    const picos bound = series->latest_start - series->response.path.low +
                        stop_unseen_phase(held_slot(&series->trial.queue), trials);
    slowest->high = max_i64(slowest->low, min_i64(slowest->high, bound));
    result_note(result,
                "At this size the slowest response is bounded by the latest frame seen over "
                "all phases. A rare slow pause is judged at the smaller size.");
}

/* A slow trial lasts longer, and so is likelier to be spoiled. It can't fail the device, but to
 * forget it would favour the quick ones. */
static void note_doubtful(struct series *series)
{
    const struct stop_trial *trial = &series->trial;
    const enum void_cause cause = run_trials(series->run)->cause;
    /* Frames that came once our pause had run out are no fault. */
    if (cause == VOID_LEAK || cause == VOID_HALTED ||
        hold_lapsed(engine_hold(run_engine(series->run)), engine_now(run_engine(series->run))))
        return;
    series->ignored_in_doubt += trial->ignored;
    if (trial->timed && !trial->ignored)
        note_flawed(series);
}

static void run_trial(void *context)
{
    struct series *series = context;
    struct stop_trial *trial = &series->trial;
    series->phase += GOLDEN_STEP;
    trial->phase = (picos)((double)series->phase / 0x1p64 * (double)held_slot(&trial->queue));
    const struct engine *engine = run_engine(series->run);
    const size_t port = engine_config(engine)->receiver;
    const int64_t foreign_before = engine_traffic(engine, port)->foreign_wire_bytes;
    stop_trial_run(trial);
    series->foreign_time =
        wire_time(engine_traffic(engine, port)->foreign_wire_bytes - foreign_before,
                  engine_speed(engine, port));
    const bool sound = trial_sound(series->run);
    /* The pause that it ignored was the one that held the preload. */
    series->ignored += trial->ignored && run_trials(series->run)->cause == VOID_LEAK;
    evidence_offer_pause(run_evidence(series->run), trial->pause.end,
                         sound ? badness_of(trial) : -1);
    if (!sound) {
        note_doubtful(series);
        return;
    }
    /* The slowest trials are the point: whatever else is wrong with one, its lateness counts. */
    const bool bounded = !trial->ignored && !trial->starved && !trial->stalled;
    response_add_to_slowest(&series->response, certain_delay(series), bounded);
    if (bounded)
        series->latest_start =
            max_i64(series->latest_start, trial->stop.loop_delay.high - trial->stop.slot);
    if (!bounded && !trial->ignored)
        note_flawed(series);
    if (!trial->ignored && flaw_of(trial) != VOID_NONE)
        trial_void(series->run, flaw_of(trial));
}

static void run_series(struct series *series)
{
    struct run *run = series->run;
    const struct stop_trial *trial = &series->trial;
    const struct flow *data = trial->queue.data;
    while (run_trials(run)->valid < series->wanted && series->ignored < MOST_IGNORED) {
        run_progress(run, run_trials(run)->valid, series->wanted, "%ld B: timing the response",
                     (long)series->frame_bytes);
        if (!trials_run(run, run_trial, series))
            return;
        series->backlogged += rx_backlog_most(&trial->backlog) >= series->limit;
        series->overrun_frames += flow_sent(data) - flow_received(data);
        struct stop typical = trial->stop;
        typical.loop_delay = trial->mean_delay;
        series->ignored += trial->ignored;
        if (trial->ignored)
            continue;
        response_add(&series->response, &typical);
        if (trial->timed)
            response_add_trace(&series->response, &trial->watch);
    }
}

static bool has_stops(const struct series *series)
{
    return series->response.delays.count > 0;
}

static bool cable_is_too_long(const struct series *series)
{
    return has_stops(series) && response_typical(&series->response).high < 0;
}

/* Complete, and with an upper bound that can be believed. */
static bool is_bounded(const struct series *series)
{
    return run_trials(series->run)->valid == series->wanted &&
           series->ignored + series->ignored_in_doubt == 0 && !cable_is_too_long(series);
}

/* The slowest can't be faster than the typical. */
static struct span slowest_of(const struct series *series)
{
    struct span slowest = series->response.slowest;
    if (has_stops(series))
        slowest.low =
            max_i64(slowest.low, min_i64(response_typical(&series->response).low, slowest.high));
    return slowest;
}

/* Only what has not been done yet. */
static const char *how_to_narrow(const struct series *series)
{
    const struct run *run = series->run;
    if (run_preflight(run)->timing.method == TIMING_SOFTWARE &&
        2 * series->backlogged > run_trials(run)->valid)
        return "The stream arrived more slowly than the link can carry it, so it may have waited "
               "in the tester's NIC. Use a faster one, or a slower link.";
    if (!is_timed_per_trial(series))
        return run_preflight(run)->timing.calibration
                   ? "A tester NIC with transmit timestamps would narrow the bounds."
                   : "`pfcbench calibrate`, or a tester NIC with transmit timestamps, would narrow "
                     "the bounds.";
    if (!run_is_on_nic(run) && series->frame_bytes > run_smallest_frame(run))
        return "Smaller frames, in the test's frame_sizes, would narrow the bounds.";
    return NULL;
}

/* A series that is not complete bounds the slowest response from below only. */
static void judge_slowest(const struct series *series, struct result *result)
{
    const struct span slowest = slowest_of(series);
    const struct check check = {
        .subject = "The device's slowest response to a pause",
        .bounds =
            bounds_between(max_i64(0, slowest.low), is_bounded(series) ? slowest.high : NEVER),
        .unit = CHECK_TIME,
        .limit = AT_MOST(series->limit),
        .key = "max_response",
        .code = "slow-response",
        .remedy = "It is too slow to stop for peers whose headroom is sized for that limit. Size "
                  "theirs for this device, by giving its response as deployment.peer_response.",
        .to_settle = how_to_narrow(series)};
    if (result_check(result, &check) != VERDICT_PASS)
        return;
    const struct span typical = response_typical(&series->response);
    result_explain_pass(result,
                        "The device typically stops in %s to %s, and took at most %s in %ld "
                        "trials. The limit is %s.",
                        time_text_down(max_i64(0, typical.low)).text,
                        time_text_up(typical.high).text, time_text_up(slowest.high).text,
                        (long)series->wanted, time_text(series->limit).text);
}

static void judge(const struct series *series, struct result *result)
{
    const struct setup *setup = run_setup(series->run);
    const struct port_setup *port = &setup->ports[setup->receiver];
    const int64_t trials = run_trials(series->run)->valid;
    const picos horizon = series->trial.horizon;
    if (series->ignored > 0 && horizon < series->limit)
        result_conclude(result, VERDICT_INCONCLUSIVE, "limit-too-long",
                        "The device was still sending %s after %ld of the pauses. One pause can't "
                        "be watched for longer, so max_response, which is %s, can't be checked. "
                        "Lower it, or test at a slower link speed.",
                        time_text(horizon).text, (long)series->ignored,
                        time_text(series->limit).text);
    else if (series->ignored > 0)
        result_conclude(result, VERDICT_FAIL, "ignored-pauses",
                        "The device ignored %ld %s in %ld trials: it was still sending %s "
                        "later. It obeyed others, so they do reach it. Check the link's error "
                        "counters and the device's PFC watchdog, and else report it to the vendor.",
                        (long)series->ignored, series->ignored == 1 ? "pause" : "pauses",
                        (long)trials, time_text(horizon).text);
    else if (is_bounded(series) || slowest_of(series).low > series->limit)
        judge_slowest(series, result);
    else if (cable_is_too_long(series))
        result_conclude(result, VERDICT_INCONCLUSIVE, "wrong-cable-length",
                        "The device stopped sooner than a signal can go down %s of cable and back. "
                        "Set link.cable to the length on port %s.",
                        length_text(port->cable_mm).text, port->name);
    else if (series->ignored_in_doubt > 0 && trials == series->wanted)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "unconfirmed-ignored-pauses",
            "The device kept sending through %ld pauses, but only in discarded trials, so those "
            "may never have reached it. Remove the cause of the discarded trials, and run again.",
            (long)series->ignored_in_doubt);
}

static void describe(const struct series *series, struct result *result)
{
    const struct run *run = series->run;
    text_append(result->method, sizeof(result->method),
                "One pause at a random phase of a full link, timed by %s; at the device's "
                "connector.",
                timing_description(&run_preflight(run)->timing));
    result_fact(result, "timing", "%s%s", timing_name(run_preflight(run)->timing.method),
                timing_host_delay(&run_preflight(run)->timing) ? ", calibrated" : "");
    if (run_preflight(run)->timing.method == TIMING_MARKERS)
        result_metric(result, "marker_latency_ns",
                      estimate_of_span(run_preflight(run)->timing.forwarding));
    if (has_stops(series) && !cable_is_too_long(series))
        response_describe(
            &series->response,
            is_timed_per_trial(series) && series->ignored + series->ignored_in_doubt == 0, result);
    if (is_bounded(series)) {
        const struct span slowest = slowest_of(series);
        result_metric(result, "response_bound_ns", estimate_of_time(slowest.high, slowest));
    }
    result_count(result, "trials", run_trials(run)->valid);
    result_count(result, "ignored_pauses", series->ignored);
    if (!is_timed_per_trial(series))
        result_note(result, "The spread of these trials includes the tester's own jitter, all of "
                            "which the bound on the slowest charges to the device.");
    if (series->overrun_frames > 0)
        result_note(result,
                    "The tester does not obey pauses, and overran the stopped device by %ld "
                    "frames. Its drop counters will show them; they are no fault.",
                    (long)series->overrun_frames);
}

static void record_as_peer(const struct series *series)
{
    struct run *run = series->run;
    const struct span slowest = slowest_of(series);
    enum peer_finding finding = is_bounded(series) ? PEER_BOUNDED : PEER_INCOMPLETE;
    if (series->ignored > 0 && series->trial.horizon >= series->limit)
        finding = PEER_IGNORES_PAUSES;
    if (finding > measured_peer(run)->finding)
        measured_peer(run)->finding = finding;
    span_raise(&measured_peer(run)->slowest, slowest);
}

static void test_size(struct series *series, int64_t frame_bytes)
{
    struct run *run = series->run;
    const size_t port = run_setup(run)->receiver;
    const int64_t speed = engine_speed(run_engine(run), port);
    struct result *result = run_begin_result(run, pause_response_procedure.name, frame_bytes);
    result_parameter(result, "speed_bps", (double)speed);
    result_parameter(result, "max_response_ns", in_nanoseconds(series->limit));
    series->ignored = series->ignored_in_doubt = series->overrun_frames = series->backlogged = 0;
    series->slowest_flawed = (struct span){0, 0};
    series->latest_start = 0;
    series->frame_bytes = frame_bytes;
    response_reset(&series->response, timing_path(run_engine(run), port));
    if (run_is_on_nic(run) || run_can_send(run, frame_bytes, result)) {
        stop_trial_open(&series->trial, run, frame_bytes, series->limit);
        run_series(series);
        held_close(&series->trial.queue);
        narrow_by_phases(series, result);
        count_slowest_flawed(series);
        describe(series, result);
        judge(series, result);
    }
    record_as_peer(series);
    series->smaller_size_passed |= result->verdict == VERDICT_PASS;
    run_end_result(run, result);
}

static void run_pause_response(struct run *run, const struct params *params)
{
    struct random random = random_seeded(run_setup(run)->seed, RANDOM_FOR_PHASE);
    struct series *series = memory_zeroed(1, sizeof(*series));
    series->run = run;
    series->limit = params->max_response;
    series->wanted = params->trials;
    series->phase = random_next(&random);

    struct number_list sizes = params->frame_sizes;
    /* A NIC chooses its own. */
    if (run_is_on_nic(run))
        sizes = (struct number_list){{engine_nic(run_engine(run))->largest_frame_bytes}, 1};
    if (sizes.count == 0) {
        const int64_t usual = run_setup(run)->traffic.frame_bytes;
        number_list_insert(&sizes, usual);
        number_list_insert(&sizes, max_i64(usual, run_largest_lossless_frame(run)));
    }
    for (size_t i = 0; i < sizes.count; i++)
        test_size(series, sizes.items[i]);
    free(series);
}

static picos usual_time(const struct setup *setup, const struct params *params)
{
    const size_t sizes = params->frame_sizes.count > 0 ? params->frame_sizes.count : 2;
    const picos trial =
        2500 * MICROSECOND + 50 * slot_time(setup->traffic.frame_bytes, setup_speed_of_b(setup));
    return ratio_up(trial, (int64_t)sizes * params->trials, 1);
}

const struct procedure pause_response_procedure = {
    .name = "pause-response",
    .summary = "Pause a full link at random phases; time the stop and count what was in flight.",
    .judges_stopping = true,
    .bears_foreign_load = true,
    .needs = {.takes_nic = true},
    .runs_by_default = true,
    .one_priority_unless_set = true,
    .measures_response = true,
    .keys = keys,
    .metrics = metrics,
    .usual_time = usual_time,
    .run = run_pause_response,
};
