/* How a full link is shared out. Two senders each offer every class its share, so that each class
 * asks for twice what it should get. */
#include <math.h>

#include "pfc_engine/formula/ets.h"
#include "pfc_engine/procedure/congestion/crowd.h"
#include "pfc_engine/warning.h"

#define USUAL_DURATION (5 * MILLISECOND)
/* Of a sender's link, so that its NIC never has a backlog to send after a pause. */
#define SENDER_LOAD 0.98
/* Of the receiver's link. */
#define STRICT_OFFER 0.6
/* Of a window. */
#define UNJUDGED_STALL_LIMIT 0.1

enum {
    SENDERS = 2,
    UNDECLARED_CLASSES = 3,
    NO_CLASS = -1
};

enum phase_kind {
    PHASE_FULL,
    PHASE_PAUSED,
    PHASE_RESUMED,
    PHASE_STRICT
};

struct sharing {
    struct crowd *crowd;
    const struct test_setup *test;
    struct result *result;
    picos duration;
    bool declared; /* else the weights only say what to offer */
    int64_t weights[PRIORITIES];
    int paused; /* the class that we pause, or NO_CLASS */

    /* Of the phase in hand. */
    enum phase_kind phase;
    int strict;
    double expected[PRIORITIES]; /* percent of the link */
    struct estimate got[PRIORITIES];
    double offered[PRIORITIES];
};

static double tolerance_points(const struct sharing *sharing)
{
    return (double)sharing->test->congestion.share_tolerance_ppm / 1e4;
}

static void plan_phase(struct sharing *sharing)
{
    const unsigned idle = sharing->phase == PHASE_PAUSED ? 1U << sharing->paused : 0;
    const struct ets_shares shares = ets_shares(sharing->weights, idle);
    const double strict = sharing->phase == PHASE_STRICT ? STRICT_OFFER : 0;
    struct crowd *crowd = sharing->crowd;
    for (struct member *each = crowd->members; each < crowd->members + crowd->count; each++) {
        const int priority = each->flow->priority;
        double part = shares.percent[priority] / 100 * (SENDER_LOAD - strict / SENDERS);
        /* The paused class keeps its queue full, as it would in service. */
        if (idle >> priority & 1)
            part = 1 - SENDER_LOAD;
        if (strict > 0 && priority == sharing->strict)
            part = strict / SENDERS;
        each->offer_ppm = min_i64(llround(part * WHOLE_PPM), crowd_offer_for(crowd, each, part));
        sharing->expected[priority] = shares.percent[priority] * (1 - strict);
    }
}

/* A strict class is judged by what it was seen to offer, which our own stalls lower too. */
static double stalled_share(const struct sharing *sharing)
{
    const struct crowd *crowd = sharing->crowd;
    return sharing->phase == PHASE_STRICT
               ? (double)crowd->device_stalled / (double)crowd->length.low
               : crowd_stalled_share(crowd);
}

/* Stalls widen the bounds, which matters less where nothing is judged by them. */
static double stall_limit(const struct sharing *sharing)
{
    return fmax(sharing->declared ? CROWD_LEAST_STALL_LIMIT : UNJUDGED_STALL_LIMIT,
                tolerance_points(sharing) / 100 / 2);
}

static void add_up(struct sharing *sharing)
{
    const struct crowd *crowd = sharing->crowd;
    memset(sharing->got, 0, sizeof(sharing->got));
    memset(sharing->offered, 0, sizeof(sharing->offered));
    for (const struct member *each = crowd->members; each < crowd->members + crowd->count; each++) {
        const struct member as_sent = {.flow = each->flow, .received = each->sent};
        struct estimate *got = &sharing->got[each->flow->priority];
        *got = estimate_sum(*got, crowd_percent(crowd, each));
        sharing->offered[each->flow->priority] += crowd_percent(crowd, &as_sent).value;
    }
    for (int priority = 0; priority < PRIORITIES; priority++)
        sharing->got[priority] = crowd_allow_for(sharing->got[priority], stalled_share(sharing));
}

/* A class that was neither paused nor offered more than its share can't show what that is. */
static void check_offers(struct sharing *sharing)
{
    const struct crowd *crowd = sharing->crowd;
    const struct declared *declared = &crowd->run->setup->declared;
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (sharing->weights[priority] > 0 && !number_list_has(&declared->lossless, priority) &&
            sharing->offered[priority] < 1.25 * sharing->expected[priority])
            trial_void(&crowd->run->trials, VOID_RATE_NOT_REACHED);
}

/* A class that comes out during our hold, or loses most of its queue, has met a watchdog. */
static void check_hold(struct sharing *sharing)
{
    const struct crowd *crowd = sharing->crowd;
    for (const struct member *each = crowd->members; each < crowd->members + crowd->count; each++)
        if (each->flow->priority == sharing->paused &&
            (each->received > 0 || member_lost(each) > each->flow->sent / 2))
            trial_void(&crowd->run->trials, VOID_WATCHDOG);
}

/* The hold is for one window and its warm-up, and must stay under the watchdog's limit. */
static picos held_window(const struct sharing *sharing)
{
    return min_i64(sharing->duration, sharing->crowd->run->bench.hold_limit / 2);
}

static void hold_class(struct sharing *sharing)
{
    struct run *run = sharing->crowd->run;
    trial_hold(&run->trials, HOLD_PLAIN);
    crowd_run(sharing->crowd, run->survey.reaction);
}

static void play_phase(void *context)
{
    struct sharing *sharing = context;
    struct crowd *crowd = sharing->crowd;
    struct bench *bench = &crowd->run->bench;
    plan_phase(sharing);
    crowd_start(crowd, INT64_MAX);
    if (sharing->phase == PHASE_PAUSED || sharing->phase == PHASE_RESUMED)
        hold_class(sharing);
    if (sharing->phase == PHASE_RESUMED) {
        crowd_run(crowd, held_window(sharing) / 4);
        bench_release(bench, false);
    }
    crowd_watch(crowd, sharing->phase == PHASE_PAUSED ? held_window(sharing) : sharing->duration);
    if (bench->hold.active)
        bench_release(bench, false);
    if (stalled_share(sharing) > stall_limit(sharing))
        trial_void(&crowd->run->trials, VOID_HOST_STALL);
    crowd_drain(crowd);
    add_up(sharing);
    check_offers(sharing);
    if (sharing->phase == PHASE_PAUSED)
        check_hold(sharing);
}

static void judge_class(struct sharing *sharing, int priority)
{
    static const char *const findings[][2] = {
        [PHASE_FULL] = {"On a full link", "Check the scheduler's weights, and the map from "
                                          "priorities to traffic classes"},
        [PHASE_PAUSED] = {"While the lossless class is paused",
                          "Its share should go to the others: remove any shaper or maximum rate"},
        [PHASE_RESUMED] = {"After the lossless class was paused",
                           "The shares should return: check the scheduler's deficit limit"},
        [PHASE_STRICT] = {"Against a full link, strict", "Set its class to strict priority"}};
    const double tolerance = tolerance_points(sharing);
    const double expected = sharing->expected[priority];
    const struct estimate got = sharing->got[priority];
    const enum verdict verdict = estimate_within(got, expected - tolerance, expected + tolerance);
    if (!sharing->declared || verdict == VERDICT_PASS)
        return;
    result_judge_if_heavier(
        sharing->result, verdict,
        "%s%s priority %d gets %.1f%% of the link (%.1f to %.1f), and should get %.1f%%, "
        "within %g points. %s.",
        findings[sharing->phase][0], sharing->phase == PHASE_STRICT ? "" : ",", priority, got.value,
        got.low, got.high, expected, tolerance,
        verdict == VERDICT_FAIL ? findings[sharing->phase][1]
                                : "That is too close to call: raise `duration`");
}

#define FOR_EACH_PRIORITY(prefix)                                                                  \
    {                                                                                              \
        prefix "0_percent", prefix "1_percent", prefix "2_percent", prefix "3_percent",            \
            prefix "4_percent", prefix "5_percent", prefix "6_percent", prefix "7_percent"         \
    }

static void describe_phase(struct sharing *sharing)
{
    static const char *const metrics[][PRIORITIES] = {
        [PHASE_FULL] = FOR_EACH_PRIORITY("share_"),
        [PHASE_PAUSED] = FOR_EACH_PRIORITY("paused_share_"),
        [PHASE_RESUMED] = FOR_EACH_PRIORITY("resumed_share_"),
        [PHASE_STRICT] = FOR_EACH_PRIORITY("strict_share_")};
    static const char *const facts[] = {"shares", "while_paused", "once_resumed",
                                        "strict_priority"};
    char text[RESULT_TEXT_BYTES] = "";
    if (sharing->phase == PHASE_STRICT)
        sharing->expected[sharing->strict] = sharing->offered[sharing->strict];
    for (int priority = 0; priority < PRIORITIES; priority++) {
        if (sharing->phase == PHASE_STRICT ? priority != sharing->strict
                                           : sharing->weights[priority] == 0)
            continue;
        const struct estimate got = estimate_rounded(sharing->got[priority], 0.1);
        result_metric(sharing->result, metrics[sharing->phase][priority], got);
        text_append(text, sizeof(text), "%s%d: %.1f%% (%.1f to %.1f)", text[0] ? "; " : "",
                    priority, got.value, got.low, got.high);
        judge_class(sharing, priority);
    }
    char name[NAME_BYTES] = "";
    text_append(name, sizeof(name), "%s", facts[sharing->phase]);
    if (sharing->phase == PHASE_STRICT)
        text_append(name, sizeof(name), "_%d", sharing->strict);
    result_fact(sharing->result, name, "%s", text);
}

static void describe_toggling(const struct sharing *sharing)
{
    const struct crowd *crowd = sharing->crowd;
    int64_t cycles = 0;
    for (size_t i = 0; i < SENDERS; i++)
        cycles = max_i64(
            cycles, crowd->pauses[congestion_sender(crowd->run, i)].lanes[sharing->paused].cycles);
    const struct estimate rate = estimate_rounded(crowd_rate(crowd, cycles), 0.1);
    result_metric(sharing->result, "toggles_per_s", rate);
    if (rate.low > ETS_MOST_TOGGLES_PER_SECOND)
        warning_add(sharing->result,
                    "held to its share, priority %d toggles between XOFF and XON %.0f times a "
                    "second on one port, which is over %d. A wider gap between the two, or ECN, "
                    "makes it rarer.",
                    sharing->paused, rate.value, ETS_MOST_TOGGLES_PER_SECOND);
}

/* A lossless class that fell short because its queue ran empty between an XOFF and our next frames,
 * which shows as a frame that did not wait. The scheduler is not to blame. */
static int starved_class(const struct sharing *sharing)
{
    const struct crowd *crowd = sharing->crowd;
    const double tolerance = tolerance_points(sharing);
    for (const struct member *each = crowd->members; each < crowd->members + crowd->count; each++) {
        const int priority = each->flow->priority;
        if (sharing->declared && crowd->pauses[each->flow->from].lanes[priority].paused > 0 &&
            sharing->got[priority].high < sharing->expected[priority] - tolerance &&
            !latency_bounds_are_empty(&each->delays) &&
            latency_bounds_percentile(&each->delays, 0).low == 0)
            return priority;
    }
    return NO_CLASS;
}

static void judge_starved(struct sharing *sharing, int priority)
{
    result_judge(sharing->result, VERDICT_INCONCLUSIVE,
                 "Priority %d gets %.1f%% of the link and should get %.1f%%, but its queue ran "
                 "empty before our paused senders went on, so that says nothing of the scheduler. "
                 "Check that the device sends XON, and raise its XON threshold for this test.",
                 priority, sharing->got[priority].value, sharing->expected[priority]);
}

/* False if there is no going on. */
static bool run_phase(struct sharing *sharing, enum phase_kind phase)
{
    struct run *run = sharing->crowd->run;
    sharing->phase = phase;
    run_progress(run, phase, PHASE_STRICT + 1, "ets");
    const bool valid = trials_run(&run->trials, play_phase, sharing);
    if (!valid && sharing->result->verdict != VERDICT_FAIL)
        sharing->result->reason[0] = '\0';
    if (!valid)
        return false;
    const int starved = phase == PHASE_STRICT ? NO_CLASS : starved_class(sharing);
    if (starved != NO_CLASS && sharing->result->verdict != VERDICT_FAIL &&
        crowd_lost(sharing->crowd) == 0) {
        judge_starved(sharing, starved);
        return false;
    }
    describe_phase(sharing);
    if (phase == PHASE_RESUMED)
        describe_toggling(sharing);
    if (crowd_lost(sharing->crowd) == 0 || sharing->result->verdict == VERDICT_FAIL)
        return true;
    sharing->result->reason[0] = '\0';
    crowd_judge_loss(sharing->crowd, sharing->test, sharing->result);
    return false;
}

static void choose_classes(struct sharing *sharing)
{
    struct crowd *crowd = sharing->crowd;
    const struct setup *setup = crowd->run->setup;
    const int lossless = (int)setup->traffic.priority;
    int classes = 0;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        sharing->weights[priority] = setup->declared.ets.share_ppm[priority];
        classes += sharing->weights[priority] > 0;
    }
    sharing->declared = classes > 0;
    for (int i = -1; !sharing->declared && classes < UNDECLARED_CLASSES; i++) {
        classes += sharing->weights[i < 0 ? lossless : i] == 0;
        sharing->weights[i < 0 ? lossless : i] = 1;
    }
    sharing->paused = sharing->weights[lossless] > 0 && classes > 1 ? lossless : NO_CLASS;
    const unsigned strict = sharing->declared ? setup->declared.ets.strict : 0;
    for (int priority = 0; priority < PRIORITIES; priority++)
        for (size_t i = 0;
             i < SENDERS && (sharing->weights[priority] > 0 || strict >> priority & 1); i++)
            crowd_add(crowd, congestion_sender(crowd->run, i), setup->receiver, priority);
}

static bool senders_can_fill(const struct run *run, struct result *result)
{
    for (size_t i = 0; i < SENDERS; i++) {
        const size_t port = congestion_sender(run, i);
        if (bench_speed(&run->bench, port) >= bench_speed(&run->bench, run->setup->receiver))
            continue;
        result_judge(result, VERDICT_UNSUPPORTED,
                     "Port %s is slower than the receiver, so the link can't be overfilled. Make "
                     "the slowest port b.",
                     run->setup->ports[port].name);
        return false;
    }
    return true;
}

static void run_phases(struct sharing *sharing)
{
    const unsigned strict = sharing->crowd->run->setup->declared.ets.strict;
    choose_classes(sharing);
    bool going = run_phase(sharing, PHASE_FULL);
    if (sharing->paused != NO_CLASS)
        going = going && run_phase(sharing, PHASE_PAUSED) && run_phase(sharing, PHASE_RESUMED);
    for (sharing->strict = 0; sharing->declared && sharing->strict < PRIORITIES; sharing->strict++)
        if (strict >> sharing->strict & 1)
            going = going && run_phase(sharing, PHASE_STRICT);
    if (!going || sharing->result->reason[0] != '\0')
        return;
    if (sharing->declared)
        result_judge(sharing->result, VERDICT_PASS,
                     "Every class gets its share of a full link, within %g points%s%s.",
                     tolerance_points(sharing),
                     sharing->paused != NO_CLASS ? "; a paused class's share goes to the others"
                                                 : "",
                     strict != 0 ? "; strict priority is served first" : "");
    else
        result_judge(sharing->result, VERDICT_PASS,
                     "The shares of three classes, each offered two thirds of the link, were "
                     "measured and not judged. Give the shares in device.ets to judge them.");
}

static void run_ets(struct run *run, const struct test_setup *test)
{
    struct result *result =
        run_begin_result(run, ets_procedure.name, run->setup->traffic.frame_bytes);
    struct sharing sharing = {.crowd = crowd_create(run, SENDERS, result),
                              .test = test,
                              .result = result,
                              .duration = congestion_duration(run, test, USUAL_DURATION)};
    text_append(result->method, sizeof(result->method),
                "Two senders offer each class twice its share, and the frames that arrive are "
                "counted: on a full link, while we pause the lossless class, after that, and "
                "against each strict priority. Shares are of wire time.");
    result_parameter(result, "duration_ms", (double)sharing.duration / MILLISECOND);
    if (sharing.crowd && senders_can_fill(run, result))
        run_phases(&sharing);
    crowd_destroy(sharing.crowd);
    run_end_result(run, result);
}

const struct procedure ets_procedure = {
    .name = "ets",
    .summary = "Shares of a full link, strict priority, and where a paused class's share goes.",
    .needs = {.ports = congestion_ports_needed, .only_pfc = true},
    .run = run_ets,
};
