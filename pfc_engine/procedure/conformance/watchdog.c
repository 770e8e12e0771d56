/* Does the device's watchdog break a pause storm, only a storm, and let go again afterwards? */
#include <math.h>

#include "pfc_engine/fixture/at_once.h"
#include "pfc_engine/fixture/declared_watchdog.h"
#include "pfc_engine/procedure/conformance/watchdog_pair.h"
#include "pfc_engine/procedure/conformance/watchdog_search.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure watchdog_procedure;

struct params {
    int64_t tolerance_ppm;
    picos max_storm;
    picos max_restore;
    int64_t at_once; /* enum at_once */
};

static picos patience_for(picos declared, const struct setup *setup, picos if_undeclared)
{
    return declared == UNSET ? if_undeclared
                             : 4 * (declared + max_i64(0, setup->declared.watchdog_poll));
}

static picos usual_max_storm(const struct setup *setup)
{
    return patience_for(setup->watchdog, setup, 4 * SECOND);
}

static picos usual_max_restore(const struct setup *setup)
{
    return patience_for(setup->declared.watchdog_restore, setup, 5 * SECOND);
}

/* clang-format off */
static const struct key keys[] = {
    {PRIORITIES_KEY},
    {TOLERANCE_KEY(tolerance_ppm), .help = "How far the watchdog's times may be off."},
    {"max_storm", PARAM(max_storm), TIME(MILLISECOND, 600 * SECOND),
     .unless_set = "4 x device.watchdog, or 4s", .usual = usual_max_storm,
     .limit = "max_storm_ns",
     .help = "The longest storm. A watchdog that has not fired by then fails."},
    {"max_restore", PARAM(max_restore), TIME(MILLISECOND, 600 * SECOND),
     .unless_set = "4 x device.watchdog_restore, or 5s", .usual = usual_max_restore,
     .limit = "max_restore_ns",
     .help = "A watchdog that has not restored by then fails."},
    {AT_ONCE_KEY(at_once),
     .help = "Also storm two lossless priorities, or two ports, at once. \"auto\" does what the "
             "profile has the priorities and the ports for."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"detect_ms", "fires after", .sense = NEITHER_IS_WORSE, .column = "fires"},
    {"restore_ms", "restores after", .sense = NEITHER_IS_WORSE, .column = "restores"},
    {"storms", "storms", .sense = NEITHER_IS_WORSE},
    {0},
};

/* Bounds that reach beyond the allowed times by more than this factor confirm nothing. */
#define WIDEST_BOUNDS 1.5
#define FIRST_STORM (25 * MILLISECOND)
enum {
    REPEATED_STORMS = 6,
    MOST_REPEATED_STORMS = 100,
    DUTY_BURSTS = 25,
    DUTY_PARTS = 9,
    RANDOM_FOR_STORMS = 0x73746f
};

static const char *const actions[] = {[WATCHDOG_ANY] = "none",
                                      [WATCHDOG_DROPS] = "drop",
                                      [WATCHDOG_FORWARDS] = "forward",
                                      [WATCHDOG_DISABLES] = "disable"};

struct watchdog_test {
    struct run *run;
    struct result *result;
    struct watchdog_search search;
    double tolerance;
};

/* Tries a shape of storm that must not set the watchdog off. It fails only if it does so twice. */
static bool try_harmless(struct watchdog_test *test, const char *name, struct storm_shape shape,
                         const char *code, const char *fault)
{
    bool fired = false;
    bool again = false;
    const bool valid = watchdog_try(&test->search, shape, &fired) &&
                       (!fired || watchdog_try(&test->search, shape, &again));
    if (again)
        result_conclude_if_heavier(test->result, VERDICT_FAIL, code, "%s", fault);
    else if (fired && valid)
        result_conclude_if_heavier(test->result, VERDICT_INCONCLUSIVE, "unconfirmed-fault",
                                   "In 1 of 2 trials, too few to be sure: %s", fault);
    if (valid)
        result_fact(test->result, name, fired ? "set it off" : "did not set it off");
    return valid;
}

static bool try_harmless_storms(struct watchdog_test *test, picos detect)
{
    const picos least_gap = 2 * run_preflight(test->run)->reaction;
    const picos duty_burst =
        min_i64(detect / 2, max_i64(detect / DUTY_PARTS, DUTY_PARTS * least_gap));
    const int duty_bursts = (int)min_i64(DUTY_BURSTS, 3 * detect / duty_burst);
    /* A watchdog that adds storms up may have fired early in the search. */
    const int repeats = (int)min_i64(
        MOST_REPEATED_STORMS, REPEATED_STORMS * max_i64(1, test->search.detect.not_yet / detect));
    const struct storm_shape single = {detect / 2, 0, 1};
    const struct storm_shape repeated = {detect / 2, max_i64(detect / 2, least_gap), repeats};
    const struct storm_shape duty = {duty_burst, max_i64(duty_burst / DUTY_PARTS, least_gap),
                                     duty_bursts};
    return try_harmless(test, "one_short_storm", single, "watchdog-fires-on-short-storm",
                        "The watchdog fires on a storm of only half of its detection time, so "
                        "ordinary congestion would set it off. Lengthen its detection time, or "
                        "correct device.watchdog.") &&
           try_harmless(test, "repeated_short_storms", repeated, "watchdog-accumulates",
                        "The watchdog adds up repeated short storms, each half of its detection "
                        "time, so bursts of ordinary congestion would set it off. Set it to count "
                        "only an unbroken pause, or report it to the vendor.") &&
           try_harmless(test, "high_duty_cycle", duty, "watchdog-fires-on-slow-drain",
                        "The watchdog fires when a queue is paused most of the time but still "
                        "drains. A slow receiver would make it drop lossless traffic. Set it to "
                        "count only an unbroken pause, or report it to the vendor.");
}

static bool try_xon_storm(struct watchdog_test *test)
{
    bool restored = false;
    if (!watchdog_try_xon_storm(&test->search, &restored) ||
        (!restored && !watchdog_try_xon_storm(&test->search, &restored)))
        return false;
    result_fact(test->result, "storm_of_xons",
                restored ? "let it restore" : "kept it from restoring");
    if (!restored)
        result_conclude_if_heavier(test->result, VERDICT_FAIL, "watchdog-counts-xons",
                                   "The watchdog does not restore while XON frames keep coming: it "
                                   "counts them as the storm. A peer that has recovered but sends "
                                   "many XONs would stay cut off; report it to the vendor.");
    return true;
}

/* It fails only on what was certainly seen. That is not a range for result_check(): a watchdog that
 * polls may be seen too early in one storm, and too late in another. */
static void judge_time(struct watchdog_test *test, bool restoring)
{
    const struct run *run = test->run;
    const struct setup *setup = run_setup(run);
    const struct observations *seen = restoring ? &test->search.restore : &test->search.detect;
    const picos declared = restoring ? setup->declared.watchdog_restore : setup->watchdog;
    const char *key = restoring ? "device.watchdog_restore" : "device.watchdog";
    const char *what = restoring ? "restores" : "fires";
    if (declared == UNSET || seen->already == NEVER)
        return;
    static const char *const codes[2][2] = {{"watchdog-fires-late", "watchdog-fires-early"},
                                            {"watchdog-restores-late", "watchdog-restores-early"}};
    const struct span allowed = watchdog_allowed(setup, declared, test->tolerance);
    const picos beyond = max_i64(allowed.low - seen->already, seen->not_yet - allowed.high);
    const bool early = seen->already < allowed.low;
    const bool certain = beyond > run_preflight(run)->reaction + run_device_stall(run);
    const bool may_poll = !early && setup->declared.watchdog_poll == UNSET;
    if (beyond > 0)
        result_conclude_if_heavier(
            test->result, certain ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
            certain ? codes[restoring][early] : "too-close",
            "The watchdog %s %s %s, and %s is %s. Correct the device's timer or the profile%s.",
            what, early ? "within" : "after more than",
            time_text(early ? seen->already : seen->not_yet).text, key, time_text(declared).text,
            may_poll ? "; if it polls, give device.watchdog_poll" : "");
    /* The bounds also cover storms that were not tried. */
    const struct estimate bounds = watchdog_estimate_ms(&test->search, seen);
    if (seen->already > allowed.high || seen->not_yet < allowed.low ||
        bounds.low * MILLISECOND < (double)allowed.low / WIDEST_BOUNDS ||
        bounds.high * MILLISECOND > (double)allowed.high * WIDEST_BOUNDS)
        result_conclude_if_heavier(
            test->result, VERDICT_INCONCLUSIVE, "too-close",
            "The watchdog %s after %.3g to %.3g ms, which is too wide a range to compare with the "
            "%s of %s. If it polls, give its true step in device.watchdog_poll; otherwise raise "
            "the test's tolerance.",
            what, bounds.low, bounds.high, time_text(declared).text, key);
}

static void judge_conduct(const struct watchdog_test *test, bool complete)
{
    const struct setup *setup = run_setup(test->run);
    const struct watchdog_search *search = &test->search;
    const enum watchdog_action declared = (enum watchdog_action)setup->declared.watchdog_action;
    struct result *result = test->result;
    if (search->stuck)
        result_conclude_if_heavier(
            result, VERDICT_FAIL, "watchdog-never-restores",
            "The watchdog fired, and had not restored the priority %s after the storm. Turn on its "
            "automatic recovery, or raise the test's max_restore. To recover now, clear the "
            "watchdog or bounce the port.",
            time_text(search->longest_restore).text);
    else if (complete && search->action == WATCHDOG_ANY)
        result_conclude_if_heavier(result, VERDICT_FAIL, "no-watchdog",
                                   "No watchdog broke a pause storm of %s, so one stuck peer can "
                                   "stall this port and those that feed it for good. Turn the PFC "
                                   "watchdog on for priority %ld, or raise the test's max_storm.",
                                   time_text(search->longest_storm).text,
                                   (long)setup->traffic.priority);
    else if (search->action != WATCHDOG_ANY && declared != WATCHDOG_ANY &&
             search->action != declared)
        result_conclude_if_heavier(result, VERDICT_FAIL, "wrong-watchdog-action",
                                   "The watchdog's action is to %s, and device.watchdog_action is "
                                   "\"%s\". Correct the device or the profile.",
                                   actions[search->action], actions[declared]);
    else if (search->action == WATCHDOG_DISABLES && declared == WATCHDOG_ANY &&
             setup->declared.watchdog_restore != UNSET)
        result_conclude_if_heavier(
            result, VERDICT_FAIL, "watchdog-disables-port",
            "The watchdog disables the port, and device.watchdog_restore says that it restores by "
            "itself. Correct the device or the profile.");
    else if (search->keepalives_lost > 0)
        result_conclude_if_heavier(
            result, VERDICT_FAIL, "other-priorities-lose",
            "During the storms another priority lost %ld frames. Check that the watchdog acts on "
            "the stormed queue alone, and run priority-isolation.",
            (long)search->keepalives_lost);
    else if (complete && search->action == WATCHDOG_DROPS && search->restore.not_yet == 0)
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "may-be-age-limit",
            "A frame that waits %s behind a storm is dropped, but the very next gets through. That "
            "may be a limit on a frame's age, and no watchdog. Turn that limit off, or lengthen "
            "the watchdog's restoration time.",
            time_text(watchdog_likeliest(&search->detect)).text);
}

static void judge_dead_port(struct watchdog_test *test)
{
    const struct setup *setup = run_setup(test->run);
    struct watchdog_search *search = &test->search;
    const struct span died = search->storm.acted_after;
    struct result *result = test->result;
    if (search->action == WATCHDOG_DISABLES && watchdog_was_due(setup, died, test->tolerance)) {
        judge_time(test, false);
        if (result->reason[0] == '\0')
            judge_conduct(test, false);
        result_conclude_if_heavier(
            result, VERDICT_PASS, "port-disabled-on-time",
            "The port went dead about %s into a storm, as it does when a watchdog disables it.",
            time_text(span_middle(died)).text);
    } else {
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE,
            setup->watchdog == UNSET ? "port-died" : "port-died-off-time",
            "The port went dead %s to %s into a storm. A watchdog may have disabled it, but a "
            "cable or a device that failed would look the same, %s.",
            time_text_down(died.low).text, time_text_up(died.high).text,
            setup->watchdog == UNSET ? "so declare device.watchdog"
                                     : "and that is not the time in device.watchdog");
        /* Its figures would contradict the profile on no evidence. */
        if (search->action == WATCHDOG_DISABLES && setup->watchdog != UNSET) {
            search->action = WATCHDOG_ANY;
            search->detect.already = NEVER;
        }
    }
    if (search->action == WATCHDOG_DISABLES)
        result_note(
            result,
            "Its time is from one storm. A watchdog that polls is later in some than in others.");
    text_append(result->reason, sizeof(result->reason),
                " The run has stopped. To recover, shut the device's port that is cabled to %s and "
                "enable it again, or clear its error-disabled state.",
                setup->ports[setup->receiver].name);
}

static void judge(struct watchdog_test *test, bool complete)
{
    const struct setup *setup = run_setup(test->run);
    const struct watchdog_search *search = &test->search;
    if (search->storm.action == WATCHDOG_DISABLES) {
        judge_dead_port(test);
        return;
    }
    judge_conduct(test, complete);
    if (!complete)
        return;
    judge_time(test, false);
    judge_time(test, true);
    result_conclude_if_heavier(
        test->result, VERDICT_PASS, "within-limit",
        "The watchdog breaks a storm after about %s, %ss the priority's frames, and restores about "
        "%s after it ends. Short storms and a high duty cycle don't set it off.",
        time_text(watchdog_likeliest(&search->detect)).text, actions[search->action],
        time_text(watchdog_likeliest(&search->restore)).text);
    if (setup->watchdog == UNSET && setup->declared.watchdog_restore == UNSET)
        result_had_no_limit(test->result);
}

/* Where its time is declared, the storms that must do nothing come first: the first that does
 * something may disable the port. */
static bool send_storms(struct watchdog_test *test)
{
    const picos declared = run_setup(test->run)->watchdog;
    const picos reaction = run_preflight(test->run)->reaction;
    struct watchdog_search *search = &test->search;
    if (declared != UNSET && !try_harmless_storms(test, declared))
        return false;
    const picos first =
        declared != UNSET ? declared + declared / 4 : max_i64(FIRST_STORM, 16 * reaction);
    if (!watchdog_find_times(search, first))
        return false;
    if (search->action == WATCHDOG_ANY)
        return true;
    const picos found = max_i64(reaction, min_i64(search->detect.not_yet, search->detect.already));
    return (declared != UNSET || try_harmless_storms(test, found)) && try_xon_storm(test);
}

/* The single storms' own bounds count too, since they allow for polling that is not declared. */
static picos expected_time(const struct watchdog_test *test, const struct observations *seen,
                           picos declared)
{
    const double high = watchdog_estimate_ms(&test->search, seen).high * MILLISECOND;
    if (declared == UNSET)
        return llround(high * (1 + test->tolerance));
    return max_i64(llround(high),
                   watchdog_allowed(run_setup(test->run), declared, test->tolerance).high);
}

/* Returns whether it passed. */
static bool storm_pair(const struct watchdog_test *test, struct egress_queue second)
{
    struct run *run = test->run;
    const struct setup *setup = run_setup(run);
    const struct watchdog_search *search = &test->search;
    const picos restore = setup->declared.watchdog_restore;
    struct pair_terms terms = {
        .soonest = min_i64(search->detect.not_yet, search->detect.already),
        .expected = {min_i64(search->longest_storm,
                             expected_time(test, &search->detect, setup->watchdog)),
                     expected_time(test, &search->restore, restore)},
        .longest_restore = search->longest_restore};
    terms.longest = (struct watchdog_times){
        setup->watchdog == UNSET ? search->longest_storm : terms.expected.detect,
        restore == UNSET ? search->longest_restore : terms.expected.restore};
    struct result *result = run_begin_result(run, watchdog_procedure.name, MIN_FRAME_BYTES);
    if (second.port == setup->receiver) {
        text_append(result->subject, sizeof(result->subject), "two priorities at once");
        result_parameter(result, "second_priority", second.pause_class);
    } else {
        text_append(result->subject, sizeof(result->subject), "ports %s and %s at once",
                    setup->ports[setup->receiver].name, setup->ports[second.port].name);
        result_parameter(result, "receivers", 2);
    }
    text_append(
        result->method, sizeof(result->method),
        "A storm on the second queue alone, and then on both at once, with one frame queued "
        "behind each. A short pause afterwards shows whether each queue is restored.");
    watchdog_judge_pair(run, second, &terms, result);
    if (setup->watchdog == UNSET && restore == UNSET)
        result_had_no_limit(result);
    result_count(result, "storms", run_trials(run)->valid);
    run_end_result(run, result);
    return result->verdict == VERDICT_PASS;
}

/* The next lossless priority, going round; -1 if the two were stormed when it was under test. */
static int second_priority(const struct run *run)
{
    static const struct finding_kind kind = {"priorities stormed at once", sizeof(unsigned), NULL};
    const struct setup *setup = run_setup(run);
    unsigned *stormed = run_finding(run, &kind);
    int second = (int)setup->traffic.priority;
    do
        second = (second + 1) % PRIORITIES;
    while (!number_list_has(&setup->declared.lossless, second));
    const bool is_done = setup->declared.lossless.count == 2 && (*stormed >> second & 1) != 0;
    *stormed = is_done ? 0 : 1U << setup->traffic.priority;
    return is_done ? -1 : second;
}

/* A case runs only if those before it have passed and left the port up, since a queue that is stuck
 * would be blamed on it. */
static void storm_pairs(const struct watchdog_test *test, int64_t at_once)
{
    struct run *run = test->run;
    const struct setup *setup = run_setup(run);
    if (test->result->verdict != VERDICT_PASS || test->search.action == WATCHDOG_DISABLES)
        return;
    const int second =
        at_once_on_priorities(run, at_once, watchdog_procedure.name) ? second_priority(run) : -1;
    if (second >= 0 && !storm_pair(test, (struct egress_queue){setup->receiver, second}))
        return;
    if (at_once_runs(at_once, AT_ONCE_PORTS, setup->other_count > 0))
        storm_pair(test, (struct egress_queue){setup->others[0], setup_pause_class(setup)});
}

static void run_watchdog(struct run *run, const struct params *params)
{
    struct result *result = run_begin_result(run, watchdog_procedure.name, run_smallest_frame(run));
    struct watchdog_test test = {.run = run,
                                 .result = result,
                                 .tolerance = (double)params->tolerance_ppm / (double)WHOLE_PPM};
    struct watchdog_search *search = &test.search;
    *search = (struct watchdog_search){
        .longest_storm = params->max_storm,
        .longest_restore = params->max_restore,
        .random = random_seeded(run_setup(run)->seed, RANDOM_FOR_STORMS),
        .detect = {.already = NEVER},
        .restore = {.already = NEVER},
    };
    text_append(result->method, sizeof(result->method),
                "Storms of searched lengths with one frame queued behind each, which is dropped or "
                "let out when the watchdog fires. Restoration counts from the last XOFF. Timed by "
                "the CPU's clock.");
    storm_open(&search->storm, run);
    const bool complete = send_storms(&test);
    storm_close(&search->storm);
    judge(&test, complete);
    if (search->action != WATCHDOG_ANY)
        result_fact(result, "action", "%s", actions[search->action]);
    if (search->detect.already != NEVER)
        result_metric(result, "detect_ms", watchdog_estimate_ms(search, &search->detect));
    if (search->restore.already != NEVER)
        result_metric(result, "restore_ms", watchdog_estimate_ms(search, &search->restore));
    result_count(result, "storms", run_trials(run)->valid);
    if (!complete)
        run_suspect_storm(run);
    run_end_result(run, result);
    storm_pairs(&test, params->at_once);
}

static size_t ports_asked(const struct params *params)
{
    return at_once_names(params->at_once, AT_ONCE_PORTS) ? 3 : 2;
}

static picos usual_time(const struct setup *setup, const struct params *params)
{
    (void)setup;
    return 5 * (params->max_storm + params->max_restore);
}

const struct procedure watchdog_procedure = {
    .name = "watchdog",
    .summary =
        "Storm the device: when its watchdog fires and restores, and what does not set it off.",
    .needs = {.ports_asked = ports_asked},
    .fills_nothing = true,
    .keys = keys,
    .metrics = metrics,
    .usual_time = usual_time,
    .run = run_watchdog,
};
