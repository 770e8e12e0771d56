/* How a full link is shared out. Two senders each offer every class its share, so that each class
 * asks for twice what it should get. */
#include <math.h>

#include "pfc_engine/fixture/flow_group.h"
#include "pfc_engine/fixture/group_loss.h"
#include "pfc_engine/formula/ets.h"
#include "pfc_engine/formula/warning.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure ets_procedure;

struct params {
    picos duration;
    int64_t tolerance_ppm;
};

static picos usual_duration(const struct setup *setup)
{
    return max_i64(5 * MILLISECOND, least_load_duration(setup));
}

/* clang-format off */
static const struct key keys[] = {
    {DURATION_KEY(duration), .unless_set = "5ms, or up to 2s on a slow link", .usual = usual_duration,
     .help = "How long each load is watched."},
    {"tolerance", PARAM(tolerance_ppm), SHARE, .default_text = "2%",
     .limit = "tolerance_percent",
     .help = "By how many points of the link a share may be off."},
    {0},
};

#define SHARE_OF(prefix, priority, when) \
    {#prefix #priority "_percent", "share of priority " #priority when, \
     .sense = NEITHER_IS_WORSE, .place = IN_DETAILS}
#define SHARES(prefix, when) \
    SHARE_OF(prefix, 0, when), SHARE_OF(prefix, 1, when), SHARE_OF(prefix, 2, when), \
    SHARE_OF(prefix, 3, when), SHARE_OF(prefix, 4, when), SHARE_OF(prefix, 5, when), \
    SHARE_OF(prefix, 6, when), SHARE_OF(prefix, 7, when)
/* clang-format on */

static const struct metric_description metrics[] = {
    {"toggles_per_s", "XOFF/XON cycles a second", .sense = NEITHER_IS_WORSE},
    SHARES(share_, " on a full link"),
    SHARES(paused_share_, " while the lossless one is paused"),
    SHARES(resumed_share_, " after that pause"),
    SHARES(strict_share_, " when the strict one offers more"),
    {0},
};

/* The table has the shares of each phase in turn, after its first row. */
#define SHARES_OF(phase) (&metrics[1 + (phase)*PRIORITIES])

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

static const struct phase {
    const struct metric_description *metrics; /* one for each priority */
    const char *fact;
    const char *when;
    const char *code; /* of a wrong share */
    const char *remedy;
} phases[] = {
    [PHASE_FULL] =
        {SHARES_OF(PHASE_FULL), "shares", "On a full link", "wrong-share",
         "Check the scheduler's weights, and the map from priorities to traffic classes."},
    [PHASE_PAUSED] =
        {SHARES_OF(PHASE_PAUSED), "while_paused", "While the lossless class is paused",
         "share-not-passed-on",
         "The paused class's share should go to the others: remove any shaper or maximum rate."},
    [PHASE_RESUMED] = {SHARES_OF(PHASE_RESUMED), "once_resumed",
                       "After the lossless class was paused", "share-not-restored",
                       "The shares should return: check the scheduler's deficit limit."},
    [PHASE_STRICT] = {SHARES_OF(PHASE_STRICT), "strict_priority", "Against a full link",
                      "not-strict", "Set its class to strict priority."}};

struct sharing {
    struct flow_group *group;
    int64_t tolerance_ppm;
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
    unsigned held_back; /* a bit for each priority that the device paused */
};

static double tolerance_points(const struct sharing *sharing)
{
    return (double)sharing->tolerance_ppm / 1e4;
}

/* A strict class is judged by what it was seen to offer, which our own stalls lower too; but not if
 * the device's pauses lowered that. */
static bool is_judged_by_offer(const struct sharing *sharing)
{
    return sharing->phase == PHASE_STRICT && (sharing->held_back >> sharing->strict & 1) == 0;
}

static void plan_phase(struct sharing *sharing)
{
    const unsigned idle = sharing->phase == PHASE_PAUSED ? 1U << sharing->paused : 0;
    const struct ets_shares shares = ets_shares(sharing->weights, idle);
    const double strict = sharing->phase == PHASE_STRICT ? STRICT_OFFER : 0;
    struct flow_group *group = sharing->group;
    for (struct group_flow *each = group->flows; each < group->flows + group->count; each++) {
        const int priority = flow_priority(each->flow);
        double part = shares.percent[priority] / 100 * (SENDER_LOAD - strict / SENDERS);
        /* The paused class keeps its queue full, as it would in service. */
        if (idle >> priority & 1)
            part = 1 - SENDER_LOAD;
        if (strict > 0 && priority == sharing->strict)
            part = strict / SENDERS;
        each->offer_ppm =
            min_i64(llround(part * WHOLE_PPM), flow_group_offer_for(group, each, part));
        sharing->expected[priority] = shares.percent[priority] * (1 - strict);
    }
    if (strict > 0)
        sharing->expected[sharing->strict] = 100 * strict;
}

static double stalled_share(const struct sharing *sharing)
{
    const struct flow_group *group = sharing->group;
    return is_judged_by_offer(sharing) ? (double)group->device_stalled / (double)group->length.low
                                       : flow_group_stalled_share(group);
}

/* Stalls widen the bounds, which matters less where nothing is judged by them. */
static double stall_limit(const struct sharing *sharing)
{
    return fmax(sharing->declared ? FLOW_GROUP_LEAST_STALL_LIMIT : UNJUDGED_STALL_LIMIT,
                tolerance_points(sharing) / 100 / 2);
}

static void add_up(struct sharing *sharing)
{
    const struct flow_group *group = sharing->group;
    memset(sharing->got, 0, sizeof(sharing->got));
    memset(sharing->offered, 0, sizeof(sharing->offered));
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++) {
        struct estimate *got = &sharing->got[flow_priority(each->flow)];
        *got = estimate_sum(*got, flow_group_percent(group, each->flow, each->received));
        sharing->offered[flow_priority(each->flow)] +=
            flow_group_percent(group, each->flow, each->sent).value;
    }
    for (int priority = 0; priority < PRIORITIES; priority++)
        sharing->got[priority] =
            flow_group_allow_for(sharing->got[priority], stalled_share(sharing));
}

/* A class that was neither paused nor offered more than its share can't show what that is. */
static void check_offers(struct sharing *sharing)
{
    const struct flow_group *group = sharing->group;
    const struct declared *declared = &group->setup->declared;
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (sharing->weights[priority] > 0 && !number_list_has(&declared->lossless, priority) &&
            sharing->offered[priority] < 1.25 * sharing->expected[priority])
            trial_void(group->run, VOID_RATE_NOT_REACHED);
}

/* A class that comes out during our hold, or loses most of its queue, has met a watchdog. */
static void check_hold(struct sharing *sharing)
{
    const struct flow_group *group = sharing->group;
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++)
        if (flow_priority(each->flow) == sharing->paused &&
            (each->received > 0 || group_flow_lost(each) > flow_sent(each->flow) / 2))
            trial_void(group->run, VOID_WATCHDOG);
}

/* The hold is for one window and its warm-up, and must stay under the watchdog's limit. */
static picos held_window(const struct sharing *sharing)
{
    return min_i64(sharing->duration, engine_hold_limit(sharing->group->engine) / 2);
}

static uint64_t xoffs_for(const struct run *run, int priority)
{
    uint64_t xoffs = 0;
    for (size_t i = 0; i < SENDERS; i++)
        xoffs += engine_class_pauses_heard(run_engine(run), sender_port(run, i), priority).xoff;
    return xoffs;
}

static void watch(struct sharing *sharing)
{
    const struct run *run = sharing->group->run;
    uint64_t before[PRIORITIES];
    for (int priority = 0; priority < PRIORITIES; priority++)
        before[priority] = xoffs_for(run, priority);
    flow_group_watch(sharing->group,
                     sharing->phase == PHASE_PAUSED ? held_window(sharing) : sharing->duration);
    sharing->held_back = 0;
    for (int priority = 0; priority < PRIORITIES; priority++)
        sharing->held_back |= (unsigned)(xoffs_for(run, priority) > before[priority]) << priority;
}

static void play_phase(void *context)
{
    struct sharing *sharing = context;
    struct flow_group *group = sharing->group;
    struct engine *engine = group->engine;
    plan_phase(sharing);
    flow_group_start(group, INT64_MAX);
    if (sharing->phase == PHASE_PAUSED || sharing->phase == PHASE_RESUMED) {
        trial_hold(group->run, HOLD_PLAIN);
        flow_group_run(group, run_preflight(group->run)->reaction);
    }
    if (sharing->phase == PHASE_RESUMED) {
        flow_group_run(group, held_window(sharing) / 4);
        engine_xon(engine);
    }
    watch(sharing);
    if (engine_hold(engine)->active)
        engine_xon(engine);
    if (stalled_share(sharing) > stall_limit(sharing))
        trial_void(group->run, VOID_HOST_STALL);
    flow_group_drain(group);
    add_up(sharing);
    check_offers(sharing);
    if (sharing->phase == PHASE_PAUSED)
        check_hold(sharing);
}

static bool is_judged(const struct sharing *sharing, int priority)
{
    return sharing->phase == PHASE_STRICT ? priority == sharing->strict
                                          : sharing->weights[priority] > 0;
}

static void judge_class(struct sharing *sharing, int priority)
{
    const struct phase *phase = &phases[sharing->phase];
    const double tolerance = tolerance_points(sharing);
    const double expected = sharing->expected[priority];
    char subject[TEXT_BYTES] = "";
    text_append(subject, sizeof(subject), "%s, the share of priority %d", phase->when, priority);
    const struct check share = {.subject = subject,
                                .bounds = sharing->got[priority],
                                .unit = CHECK_PERCENT,
                                .limit =
                                    WITHIN(fmax(0, expected - tolerance), expected + tolerance),
                                .key = "device.ets and `tolerance`",
                                .code = phase->code,
                                .remedy = phase->remedy,
                                .to_settle = "Raise `duration`."};
    if (result_check(sharing->result, &share) == VERDICT_FAIL && sharing->group->nic_may_obey)
        result_conclude(sharing->result, VERDICT_INCONCLUSIVE, "tester-may-obey-pauses",
                        "%s is %.1f%%, and should be %.1f%%. But a tester NIC that obeys PFC by "
                        "itself would look the same, and that could not be ruled out. Check that "
                        "the device sends XOFF, and lengthen device.watchdog.",
                        subject, share.bounds.value, expected);
}

static void describe_phase(struct sharing *sharing)
{
    const struct phase *phase = &phases[sharing->phase];
    char text[RESULT_TEXT_BYTES] = "";
    if (is_judged_by_offer(sharing))
        sharing->expected[sharing->strict] = sharing->offered[sharing->strict];
    for (int priority = 0; priority < PRIORITIES; priority++) {
        if (!is_judged(sharing, priority))
            continue;
        const struct estimate got = estimate_rounded(sharing->got[priority], 0.1);
        result_metric(sharing->result, phase->metrics[priority].name, got);
        text_append(text, sizeof(text), "%s%d: %.1f%% (%.1f to %.1f)", text[0] ? "; " : "",
                    priority, got.value, got.low, got.high);
        if (sharing->declared)
            judge_class(sharing, priority);
    }
    char name[NAME_BYTES] = "";
    text_append(name, sizeof(name), "%s", phase->fact);
    if (sharing->phase == PHASE_STRICT)
        text_append(name, sizeof(name), "_%d", sharing->strict);
    result_fact(sharing->result, name, "%s", text);
}

static void describe_toggling(const struct sharing *sharing)
{
    const struct flow_group *group = sharing->group;
    int64_t cycles = 0;
    for (size_t i = 0; i < SENDERS; i++)
        cycles = max_i64(cycles,
                         group->pauses[sender_port(group->run, i)].classes[sharing->paused].cycles);
    const struct estimate rate = estimate_rounded(flow_group_rate(group, cycles), 0.1);
    result_metric(sharing->result, "toggles_per_s", rate);
    if (rate.low > ETS_MOST_TOGGLES_PER_SECOND)
        warning_add(
            sharing->result,
            "held to its share, priority %d toggles between XOFF and XON %.0f times a second on "
            "one port, which is over %d. A wider gap between the two, or ECN, makes it rarer.",
            sharing->paused, rate.value, ETS_MOST_TOGGLES_PER_SECOND);
}

/* A lossless class that fell short because its queue ran empty between an XOFF and our next frames,
 * which shows as a frame that did not wait. The scheduler is not to blame. */
static int starved_class(const struct sharing *sharing)
{
    const struct flow_group *group = sharing->group;
    const double tolerance = tolerance_points(sharing);
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++) {
        const int priority = flow_priority(each->flow);
        if (sharing->declared && is_judged(sharing, priority) &&
            (sharing->held_back >> priority & 1) != 0 &&
            sharing->got[priority].high < sharing->expected[priority] - tolerance &&
            !latency_bounds_are_empty(&each->delays) &&
            latency_bounds_percentile(&each->delays, 0).low == 0)
            return priority;
    }
    return NO_CLASS;
}

/* Takes back what the earlier phases gave, so that trials that are given up are explained. */
static void withdraw_verdict(struct result *result)
{
    result->verdict = VERDICT_INCONCLUSIVE;
    result->reason[0] = '\0';
}

static bool loads_a_lossy_class(const struct sharing *sharing)
{
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (sharing->weights[priority] > 0 &&
            !number_list_has(&sharing->group->setup->declared.lossless, priority))
            return true;
    return false;
}

/* A DUT may let its full lossy queues take the room that the lossless class needs. That class then
 * falls short of its share too, and the scheduler is not to blame. */
static void judge_loss(const struct sharing *sharing)
{
    struct result *result = sharing->result;
    struct result loss = {.name = result->name};
    if (result->verdict != VERDICT_FAIL)
        withdraw_verdict(result);
    flow_group_judge_loss(sharing->group, &loss);
    if (loss.verdict == VERDICT_FAIL && strcmp(loss.code, "loss-despite-headroom") == 0 &&
        loads_a_lossy_class(sharing))
        result_conclude(
            result, VERDICT_FAIL, loss.code,
            "The device lost %ld lossless frames while lossy classes overloaded the same port, "
            "although one port alone has enough headroom. Limit the lossy queues, so that they "
            "can't use up the buffer or the packet descriptors. Also check the shared headroom "
            "pool, and any egress limit or WRED drop on the lossless queue.",
            (long)flow_group_lost(sharing->group));
    else if (result->verdict != VERDICT_FAIL && loss.reason[0] != '\0')
        result_conclude(result, loss.verdict, loss.code, "%s", loss.reason);
}

/* Returns false if the later phases are not to be run. */
static bool judge_phase(struct sharing *sharing)
{
    const int starved = starved_class(sharing);
    const bool had_failed = sharing->result->verdict == VERDICT_FAIL;
    if (starved != NO_CLASS && !had_failed && flow_group_lost(sharing->group) == 0) {
        result_conclude(
            sharing->result, VERDICT_INCONCLUSIVE, "queue-ran-empty",
            "Priority %d gets %.1f%% of the link and should get %.1f%%. But its queue ran empty "
            "before the paused senders resumed, so the scheduler may not be at fault. Check that "
            "the device sends XON, and raise its XON threshold for this test.",
            starved, sharing->got[starved].value, sharing->expected[starved]);
        return false;
    }
    describe_phase(sharing);
    if (sharing->phase == PHASE_RESUMED)
        describe_toggling(sharing);
    if (flow_group_lost(sharing->group) == 0 || had_failed)
        return true;
    judge_loss(sharing);
    return false;
}

static bool run_phase(struct sharing *sharing, enum phase_kind phase)
{
    struct run *run = sharing->group->run;
    sharing->phase = phase;
    run_progress(run, phase, PHASE_STRICT + 1, "ets");
    const bool valid = trials_run(run, play_phase, sharing);
    if (!valid && sharing->result->verdict != VERDICT_FAIL)
        withdraw_verdict(sharing->result);
    return valid && judge_phase(sharing);
}

/* With no shares declared: the lossless priority and the lowest others, equally. */
static void choose_undeclared_classes(struct sharing *sharing)
{
    sharing->weights[sharing->group->setup->traffic.priority] = 1;
    for (int priority = 0, classes = 1; classes < UNDECLARED_CLASSES; priority++) {
        classes += sharing->weights[priority] == 0;
        sharing->weights[priority] = 1;
    }
}

static void choose_classes(struct sharing *sharing)
{
    struct flow_group *group = sharing->group;
    const struct setup *setup = group->setup;
    const int lossless = (int)setup->traffic.priority;
    int declared_classes = 0;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        sharing->weights[priority] = setup->declared.ets.share_ppm[priority];
        declared_classes += sharing->weights[priority] > 0;
    }
    sharing->declared = declared_classes > 0;
    if (!sharing->declared)
        choose_undeclared_classes(sharing);
    /* A class that is alone has no other to pass its share to. */
    sharing->paused = sharing->weights[lossless] > 0 && declared_classes != 1 ? lossless : NO_CLASS;
    const unsigned strict = sharing->declared ? setup->declared.ets.strict : 0;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        if (sharing->weights[priority] == 0 && (strict >> priority & 1) == 0)
            continue;
        for (size_t i = 0; i < SENDERS; i++)
            flow_group_add(group, sender_port(group->run, i), setup->receiver, priority);
    }
}

static bool senders_can_fill(const struct run *run, struct result *result)
{
    struct engine *engine = run_engine(run);
    const struct setup *setup = run_setup(run);
    for (size_t i = 0; i < SENDERS; i++) {
        const size_t port = sender_port(run, i);
        if (engine_speed(engine, port) >= engine_speed(engine, setup->receiver))
            continue;
        result_conclude(result, VERDICT_UNSUPPORTED, "slow-sender",
                        "Port %s is slower than port b, so the senders can't overload b's link. "
                        "Make the slowest port b.",
                        setup->ports[port].name);
        return false;
    }
    return true;
}

static void run_phases(struct sharing *sharing)
{
    const unsigned strict = sharing->group->setup->declared.ets.strict;
    choose_classes(sharing);
    bool going = run_phase(sharing, PHASE_FULL);
    if (sharing->paused != NO_CLASS)
        going = going && run_phase(sharing, PHASE_PAUSED) && run_phase(sharing, PHASE_RESUMED);
    for (sharing->strict = 0; sharing->declared && sharing->strict < PRIORITIES; sharing->strict++)
        if (strict >> sharing->strict & 1)
            going = going && run_phase(sharing, PHASE_STRICT);
    if (!going)
        return;
    if (sharing->declared)
        result_explain_pass(
            sharing->result, "Every class gets its share of a full link, within %g points%s%s.",
            tolerance_points(sharing),
            sharing->paused != NO_CLASS ? "; a paused class's share goes to the others" : "",
            strict != 0 ? "; strict priority is served first" : "");
    else
        result_measured(sharing->result,
                        "The shares of three classes, each offered two thirds of the link, were "
                        "measured and not judged. Give the shares in device.ets to judge them.");
}

static void run_ets(struct run *run, const struct params *params)
{
    struct result *result =
        run_begin_result(run, ets_procedure.name, run_setup(run)->traffic.frame_bytes);
    struct sharing sharing = {.group = flow_group_create(run, SENDERS, result),
                              .tolerance_ppm = params->tolerance_ppm,
                              .result = result,
                              .duration = params->duration};
    text_append(result->method, sizeof(result->method),
                "Two senders offer each class twice its share, and the frames that arrive are "
                "counted: on a full link, while the tester pauses the lossless class, after that, "
                "and against each strict priority. Shares are of wire time.");
    result_parameter(result, "duration_ms", (double)sharing.duration / MILLISECOND);
    if (sharing.group && senders_can_fill(run, result))
        run_phases(&sharing);
    flow_group_destroy(sharing.group);
    run_end_result(run, result);
}

const struct procedure ets_procedure = {
    .name = "ets",
    .summary = "Shares of a full link, strict priority, and where a paused class's share goes.",
    .needs = {.ports = 3, .only_pfc = true, .sight = SIGHT_TO_OBEY},
    .keys = keys,
    .metrics = metrics,
    .run = run_ets,
};
