/* Does an XON end a pause, and how soon? */
#include <stdlib.h>

#include "pfc_engine/fixture/declared_watchdog.h"
#include "pfc_engine/measure/distribution.h"
#include "pfc_engine/procedure/conformance/repeated_trial.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/test_keys.h"
#include "pfc_engine/run/timed_pause.h"
#include "traffic/base/memory.h"

extern const struct procedure pause_resume_procedure;

struct params {
    int64_t trials;
    picos max_resume;
};

static int64_t usual_trials(const struct setup *setup)
{
    return setup_speed_of_b(setup) < GIGABIT ? 20 : 200;
}

/* clang-format off */
static const struct key keys[] = {
    {PRIORITIES_KEY},
    {TRIALS_KEY(trials, 1000000), .unless_set = "200, or 20 below 1G", .usual = usual_trials,
     .help = "XONs to time."},
    {"max_resume", PARAM(max_resume), TIME(0, 10 * SECOND), .unless_set = "not judged",
     .limit = "max_resume_ns",
     .help = "The limit on the slowest resume."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"resume_ns", "resume, typical", .sense = HIGHER_IS_WORSE, .column = "resume", .varies = true},
    {"resume_max_ns", "resume, slowest", .sense = HIGHER_IS_WORSE, .column = "slowest",
     .varies = true},
    {0},
};

struct resume_test {
    struct egress_stream egress;
    struct distribution usual;
    struct span slowest;
    picos longest_stop; /* from the first XOFF until a frame came again */
};

/* By then the pause still has a good part to run. */
static picos watch_time(const struct run *run)
{
    return min_i64(
        min_i64(engine_pause_length(run_engine(run)) / 3, engine_hold_limit(run_engine(run)) / 3),
        run_patience(run));
}

static void note_delay(struct resume_test *test, struct timed_pause *xon)
{
    struct run *run = test->egress.run;
    const struct span path = timing_path(run_engine(run), run_setup(run)->receiver);
    const struct span start = test->egress.silence.end;
    engine_wait(run_engine(run), run_transit(run, run_smallest_frame(run)));
    if (!timed_pause_collect(xon, true))
        trial_void(run, VOID_NO_TIMESTAMP);
    if (!trial_sound(run))
        return;
    const struct span delay = span_between(path, span_between(xon->end, start));
    distribution_add(&test->usual, span_between(path, span_between(xon->mean_end, start)));
    span_raise(&test->slowest, delay);
}

static bool resume_once(void *context)
{
    struct resume_test *test = context;
    struct egress_stream *egress = &test->egress;
    struct run *run = egress->run;
    struct engine *engine = run_engine(run);
    const struct pause true_xon = pause_for_class(setup_pause_class(run_setup(run)), 0);
    struct timed_pause xon;
    if (!timed_pause_prepare(&xon, &run_preflight(run)->timing, engine))
        trial_void(run, VOID_NO_TIMESTAMP);
    egress_start(egress);
    engine_substitute_pauses(engine, NULL, &true_xon);
    if (!engine_xoff(engine, HOLD_PLAIN) || !egress_is_silent(egress))
        trial_void(run, VOID_LEAK);
    /* The XON must come early in the pause that it ends, but not wait in the device behind it. */
    const picos refreshed = engine_hold(engine)->last_sent.low;
    engine_spin(engine, min_i64(refreshed + run_preflight(run)->reaction - engine_now(engine),
                                engine_pause_length(engine) / 4));
    egress_mark(egress);
    if (!timed_pause_send(&xon, false))
        trial_void(run, VOID_PORT_BLOCKED);
    const picos deadline = engine_now(engine) + watch_time(run);
    const bool resumed = egress_await(egress, 1, deadline);
    const picos blindness = span_width(egress->silence.end_seen);
    if (resumed && (egress->heard_at - refreshed > engine_pause_length(engine) / 8 * 5 ||
                    (run_preflight(run)->timing.method == TIMING_SOFTWARE &&
                     blindness > run_preflight(run)->reaction)))
        trial_void(run, VOID_HOST_STALL);
    if (resumed) {
        test->longest_stop =
            max_i64(test->longest_stop, egress->heard_at - engine_hold(engine)->began);
        note_delay(test, &xon);
    }
    egress_stop(egress);
    return resumed;
}

static void hold_without_xon(void *context)
{
    struct resume_test *test = context;
    struct egress_stream *egress = &test->egress;
    struct run *run = egress->run;
    egress_start(egress);
    trial_hold(run, HOLD_PLAIN);
    const picos end =
        engine_hold(run_engine(run))->began + test->longest_stop + test->longest_stop / 8;
    if (!egress_is_silent(egress) || egress_await(egress, 1, end))
        trial_void(run, VOID_WATCHDOG);
    egress_stop(egress);
}

/* An undeclared watchdog that forwards also ends a silence, but does so without an XON too. */
static bool rule_out_watchdog(struct resume_test *test)
{
    struct run *run = test->egress.run;
    return run_setup(run)->watchdog != UNSET || test->longest_stop < SHORTEST_WATCHDOG ||
           trials_run(run, hold_without_xon, test);
}

static void describe(const struct resume_test *test, struct result *result)
{
    const struct timing *timing = &run_preflight(test->egress.run)->timing;
    const struct span typical = distribution_typical(&test->usual, 0);
    const struct span slowest = test->slowest;
    result_metric(
        result, "resume_ns",
        estimate_of_time(max_i64(0, span_middle(typical)),
                         (struct span){max_i64(0, typical.low), max_i64(0, typical.high)}));
    if (timing_is_per_trial(timing))
        result_metric(result, "resume_max_ns", estimate_of_span(slowest));
    distribution_describe(&test->usual, in_nanoseconds(1),
                          result_distribution(result, "resume_ns"));
}

/* Where the host's jitter is in each trial, only the typical figure can fail a device. */
static void judge(const struct resume_test *test, picos limit, struct result *result)
{
    const struct span typical = distribution_typical(&test->usual, 0);
    const picos proven = timing_is_per_trial(&run_preflight(test->egress.run)->timing)
                             ? test->slowest.low
                             : typical.low;
    const struct check slowest = {
        .subject = "The slowest resume after an XON",
        .bounds = bounds_between(max_i64(0, proven), max_i64(0, test->slowest.high)),
        .unit = CHECK_TIME,
        .limit = AT_MOST(limit),
        .key = "max_resume",
        .code = "slow-resume",
        .remedy = "The device is slow to resume, and its link idles that long each time. Raise its "
                  "peer's XON threshold to match."};
    result_check(result, &slowest);
    result_explain_pass(
        result, "An XON ends the pause early: the device sends again after %s to %s.",
        time_text_down(max_i64(0, typical.low)).text, time_text(max_i64(0, typical.high)).text);
}

static void run_pause_resume(struct run *run, const struct params *params)
{
    struct result *result =
        run_begin_result(run, pause_resume_procedure.name, run_usual_frame(run));
    if (run_preflight(run)->reaction > watch_time(run)) {
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "slow-reaction",
            "The device and its cable take up to %s to act, which is too long to tell an "
            "XON's effect from the end of the pause. Use a shorter cable or a slower "
            "link, or lengthen the device's watchdog and device.watchdog.",
            time_text(run_preflight(run)->reaction).text);
        run_end_result(run, result);
        return;
    }
    struct resume_test *test = memory_zeroed(1, sizeof(*test));
    text_append(result->method, sizeof(result->method),
                "An XON early in the longest pause, timed by %s; from its last bit to the first "
                "frame, at the device's connector.",
                timing_description(&run_preflight(run)->timing));
    distribution_reset(&test->usual);
    egress_open(&test->egress, run, (int)run_setup(run)->traffic.priority);
    run_progress(run, 0, 0, "timing the resume");
    const int64_t trials = params->trials;
    struct repeats repeats = repeat_trial(run, resume_once, test, (int)trials);
    repeats.complete = repeats.complete && rule_out_watchdog(test);
    egress_close(&test->egress);
    if (test->usual.count > 0 && run_trials(run)->gave_up_on != VOID_WATCHDOG)
        describe(test, result);
    if (repeats_judge(
            result, repeats, "ignores-xon",
            "The device ignores XON: it was still silent %s after one. Each pause then costs its "
            "whole length, so have its peers send short pause times, and report it to the vendor.",
            time_text(watch_time(run)).text))
        judge(test, params->max_resume, result);
    result_count(result, "trials", run_trials(run)->valid);
    run_end_result(run, result);
    free(test);
}

const struct procedure pause_resume_procedure = {
    .name = "pause-resume",
    .summary = "Check that an XON ends a pause, and time how soon the device sends again.",
    .fills_nothing = true,
    .needs = {.takes_nic = true},
    .keys = keys,
    .metrics = metrics,
    .run = run_pause_resume,
};
