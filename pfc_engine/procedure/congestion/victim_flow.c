/* Head-of-line blocking. Port a sends to a congested port, b, and to an idle one, c. The device's
 * pause can't tell the two flows apart, so the second suffers for the first. */
#include <math.h>

#include "pfc_engine/fixture/flow_group.h"
#include "pfc_engine/fixture/group_loss.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure victim_flow_procedure;

struct params {
    picos duration;
    int64_t aggressors;
    int64_t uninvolved;
    int64_t max_rate_loss_ppm;
    int64_t max_spread_ports;
};

static picos usual_duration(const struct setup *setup)
{
    return max_i64(5 * MILLISECOND, least_load_duration(setup));
}

/* clang-format off */
static const struct key keys[] = {
    {DURATION_KEY(duration), .unless_set = "5ms, or up to 2s on a slow link", .usual = usual_duration,
     .help = "How long each load is watched."},
    {"rivals", PARAM(aggressors), COUNT(1, MAX_PORTS - 2), .default_text = "1",
     .help = "Ports besides a that congest port b. The first is also the victim's receiver."},
    {"bystanders", PARAM(uninvolved), COUNT(0, MAX_PORTS - 3),
     .unless_set = "every port that is left",
     .help = "Ports besides b that send only to port a, and so should not be paused."},
    {"max_rate_loss", PARAM(max_rate_loss_ppm), SHARE, .unless_set = "not judged",
     .limit = "max_rate_loss_percent",
     .help = "The most of its rate that the victim may lose."},
    {"max_spread", PARAM(max_spread_ports), COUNT(0, MAX_PORTS), .default_text = "0",
     .limit = "max_spread",
     .help = "The most ports that may be paused although they send nothing to port b."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"victim_calm_percent", "victim's rate, alone", .sense = NEITHER_IS_WORSE},
    {"victim_percent", "victim's rate, congested", .sense = LOWER_IS_WORSE, .varies = true},
    {"victim_rate_loss_percent", "victim's loss of rate", .sense = NEITHER_IS_WORSE},
    {"victim_calm_latency_ns", "victim's latency, alone", .sense = NEITHER_IS_WORSE},
    {"victim_latency_ns", "victim's latency, congested", .sense = NEITHER_IS_WORSE},
    {"victim_wait_max_ns", "longest wait to send", .sense = NEITHER_IS_WORSE},
    {"lost_frames", "lost", .sense = HIGHER_IS_WORSE, .column = "lost", .leads = true},
    {"paused_ports", "ports that were paused", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"spread_ports", "uninvolved ports that were paused", .sense = HIGHER_IS_WORSE,
     .place = IN_DETAILS},
    {0},
};

#define MOST_STALLED 0.1
/* Of port a's link. At one speed, the first is more than its part of port b's link. */
#define AGGRESSOR_PPM 650000
#define VICTIM_PPM 250000
#define LOSSY_PPM 50000
/* Of port a's link, from all uninvolved ports together. */
#define UNINVOLVED_SHARE 0.5
/* For the DUT's buffer to fill: at most so long, and so many times the test's duration. */
#define LONGEST_FILL (4 * SECOND)

enum {
    MOST_FILL_DURATIONS = 16,
    CALM_TRIES = 3
};

struct victim_state {
    struct estimate percent; /* of its link */
    bool timed;
    struct estimate latency_ns;
    double stalled_share;
};

struct blocking {
    struct flow_group *group;
    const struct params *params;
    picos duration;
    struct group_flow *victim;
    struct group_flow *lossy; /* on the victim's path, at a lossy priority; may be NULL */
    size_t first_uninvolved;  /* from here on, flows whose ports send nothing to port b */
    size_t first_aggressor;   /* and from here on, those that congest it */
    struct victim_state before;
    struct victim_state during;
};

static size_t ports_asked(const struct params *params)
{
    return 2 + (size_t)params->aggressors + (size_t)max_i64(0, params->uninvolved);
}

static void add_flows(struct blocking *blocking)
{
    struct flow_group *group = blocking->group;
    const struct setup *setup = group->setup;
    const int priority = (int)setup->traffic.priority;
    const int lossy = first_lossy_priority(group->run);
    const size_t aggressors = (size_t)blocking->params->aggressors;
    const int64_t asked = blocking->params->uninvolved;
    const size_t further = asked == UNSET ? setup->other_count - aggressors : (size_t)asked;
    blocking->victim = flow_group_add(group, setup->sender, setup->others[0], priority);
    blocking->victim->offer_ppm =
        min_i64(VICTIM_PPM, flow_group_offer_for(group, blocking->victim, 0.5));
    if (lossy >= 0) {
        blocking->lossy = flow_group_add(group, setup->sender, setup->others[0], lossy);
        blocking->lossy->offer_ppm =
            min_i64(LOSSY_PPM, flow_group_offer_for(group, blocking->lossy, 0.1));
    }
    blocking->first_uninvolved = group->count;
    for (size_t i = 0; i <= further; i++) {
        const size_t port = i == 0 ? setup->receiver : setup->others[aggressors + i - 1];
        struct group_flow *entry = flow_group_add(group, port, setup->sender, priority);
        entry->offer_ppm =
            flow_group_offer_for(group, entry, UNINVOLVED_SHARE / (double)(further + 1));
    }
    blocking->first_aggressor = group->count;
    for (size_t i = 0; i <= aggressors; i++)
        flow_group_add(group, sender_port(group->run, i), setup->receiver, priority);
}

static uint64_t xoffs_at_a(const struct flow_group *group)
{
    return engine_pauses_heard(group->engine, group->setup->sender).xoff;
}

/* The victim loses nothing while a deep buffer is still filling, so the window must not hold that
 * time. Once port a is paused, the queue gets as long again to settle. */
static void await_blocking(const struct blocking *blocking)
{
    struct flow_group *group = blocking->group;
    const picos step = blocking->duration / FLOW_GROUP_WARM_UP_ONE_IN;
    const picos patience = min_i64(LONGEST_FILL, MOST_FILL_DURATIONS * blocking->duration);
    const uint64_t before = xoffs_at_a(group);
    picos waited = 0;
    for (; xoffs_at_a(group) == before && waited < patience; waited += step)
        flow_group_run(group, step);
    if (xoffs_at_a(group) > before)
        flow_group_run(group, waited - step);
}

static void watch(struct blocking *blocking, bool congested, struct victim_state *state)
{
    struct flow_group *group = blocking->group;
    for (size_t i = blocking->first_aggressor; i < group->count; i++) {
        const int64_t offer = i == blocking->first_aggressor ? AGGRESSOR_PPM : WHOLE_PPM;
        group->flows[i].offer_ppm = congested ? offer : 0;
    }
    flow_group_start(group, INT64_MAX);
    if (congested)
        await_blocking(blocking);
    flow_group_watch(group, blocking->duration);
    flow_group_limit_stalls(group, MOST_STALLED);
    flow_group_drain(group);
    state->percent = flow_group_percent(group, blocking->victim->flow, blocking->victim->received);
    state->timed = !latency_bounds_are_empty(&blocking->victim->delays);
    if (state->timed)
        state->latency_ns = latency_bounds_percentile(&blocking->victim->delays, 50);
    state->stalled_share = flow_group_stalled_share(group);
}

static void watch_calm(void *context)
{
    struct blocking *blocking = context;
    watch(blocking, false, &blocking->before);
    if (blocking->victim->received <= 1)
        trial_void(blocking->group->run, VOID_NOTHING_ARRIVED);
    if (flow_group_lost(blocking->group) > 0 ||
        (blocking->lossy && group_flow_lost(blocking->lossy) > 0))
        trial_void(blocking->group->run, VOID_UNEXPECTED_LOSS);
}

static void watch_congested(void *context)
{
    struct blocking *blocking = context;
    watch(blocking, true, &blocking->during);
}

/* Names the paused ports of the flows from `first` up to `end`, and returns their count. */
static int64_t list_paused(const struct flow_group *group, size_t first, size_t end, char *text,
                           size_t size)
{
    int64_t count = 0;
    text[0] = '\0';
    for (size_t i = first; i < end; i++) {
        const size_t port = flow_from(group->flows[i].flow);
        const double paused = (double)flow_group_pauses_at(group, port)->paused;
        if (paused > 0)
            text_append(text, size, "%s%s (%.0f%% of the time)", count++ > 0 ? ", " : "",
                        group->setup->ports[port].name,
                        100 * paused / (double)span_middle(group->length));
    }
    return count;
}

/* The tester's own stalls cost the victim rate too, in either window. */
static struct estimate victim_percent(const struct victim_state *state)
{
    return estimate_rounded(
        flow_group_allow_for(state->percent, state->stalled_share * VICTIM_PPM / WHOLE_PPM), 0.1);
}

static struct estimate describe_victim(const struct blocking *blocking, struct result *result)
{
    const struct victim_state *before = &blocking->before;
    const struct victim_state *during = &blocking->during;
    const struct estimate kept = estimate_ratio(during->percent, before->percent);
    const struct estimate loss = {fmax(0, 100 * (1 - kept.value)),
                                  fmax(0, 100 * (1 - kept.high - during->stalled_share)),
                                  fmax(0, fmin(100, 100 * (1 - kept.low + before->stalled_share)))};
    result_metric(result, "victim_calm_percent", victim_percent(before));
    result_metric(result, "victim_percent", victim_percent(during));
    result_metric(result, "victim_rate_loss_percent", estimate_rounded(loss, 0.1));
    if (before->timed)
        result_metric(result, "victim_calm_latency_ns", before->latency_ns);
    if (during->timed)
        result_metric(result, "victim_latency_ns", during->latency_ns);

    const struct flow_group *group = blocking->group;
    const picos wait = flow_group_pauses_at(group, group->setup->sender)->longest;
    const picos doubt = run_preflight(group->run)->loop.high + group->stalled;
    result_metric(result, "victim_wait_max_ns",
                  estimate_of_time(wait, (struct span){max_i64(0, wait - doubt), wait + doubt}));
    return loss;
}

static void judge(const struct blocking *blocking, struct result *result)
{
    const struct flow_group *group = blocking->group;
    const struct params *limits = blocking->params;
    const struct estimate loss = describe_victim(blocking, result);
    const struct check rate_loss = {
        .subject = "The victim flow's loss of rate",
        .bounds = loss,
        .unit = CHECK_PERCENT,
        .limit = AT_MOST(
            limits->max_rate_loss_ppm == UNSET ? UNSET : (double)limits->max_rate_loss_ppm / 1e4),
        .key = "max_rate_loss",
        .code = "victim-slowed",
        .remedy = "Move it to another priority, or have ECN slow the senders before PFC does.",
        .to_settle = "Raise `duration`."};
    const int64_t lossy_lost = blocking->lossy ? group_flow_lost(blocking->lossy) : 0;
    char senders[RESULT_TEXT_BYTES];
    char uninvolved[RESULT_TEXT_BYTES / 2];
    const int64_t paused =
        list_paused(group, blocking->first_aggressor, group->count, senders, sizeof(senders));
    const int64_t spread = list_paused(group, blocking->first_uninvolved, blocking->first_aggressor,
                                       uninvolved, sizeof(uninvolved));
    result_count(result, "lost_frames", flow_group_lost(group) + lossy_lost);
    result_count(result, "paused_ports", paused + spread);
    result_count(result, "spread_ports", spread);
    result_fact(result, "paused_senders", "%s", paused > 0 ? senders : "none");
    result_fact(result, "paused_bystanders", "%s", spread > 0 ? uninvolved : "none");

    if (flow_group_judge_loss(group, result))
        return;
    if (lossy_lost > 0)
        result_conclude(result, VERDICT_FAIL, "lossy-priority-drops",
                        "Priority %d lost %ld frames on the victim's path, which is not congested. "
                        "Give the lossy priorities buffer of their own.",
                        flow_priority(blocking->lossy->flow), (long)lossy_lost);
    else if (spread > limits->max_spread_ports)
        result_conclude(result, VERDICT_FAIL, "pause-spread",
                        "The pauses spread to ports that send nothing to the congested port: %s. "
                        "Have the device pause by each port's own buffer and not by the pool's, or "
                        "raise max_spread where they share a link between switches.",
                        uninvolved);
    else if (paused == 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-congestion",
                        "No XOFF was seen in %s, so the victim flow was never blocked. Raise "
                        "`duration` or `rivals`, or traffic.frame_size if the tester is too slow "
                        "to fill port b's link.",
                        time_text(blocking->duration).text);
    else if (flow_group_pauses_at(group, group->setup->sender)->paused == 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-congestion",
                        "The device paused only the other senders and not port %s, so the victim "
                        "flow was never blocked. Make port a at least as fast as port b, or raise "
                        "`duration` or `rivals`.",
                        group->setup->ports[group->setup->sender].name);
    else
        result_check(result, &rate_loss);
    result_explain_pass(
        result,
        "A flow that only shares its port and priority with an aggressor loses %.0f%% of its rate. "
        "The pauses reach %ld ports, of which %ld send nothing to the congested port.",
        loss.value, (long)(paused + spread), (long)spread);
}

/* A port that is paused with nothing congested would seem to be paused by the congestion. */
static bool find_calm(struct blocking *blocking, struct result *result)
{
    for (int i = 0; i < CALM_TRIES; i++) {
        if (!trials_run(blocking->group->run, watch_calm, blocking))
            return false;
        if (flow_group_pauses(blocking->group).paused == 0)
            return true;
    }
    result_conclude(
        result, VERDICT_INCONCLUSIVE, "pauses-without-congestion",
        "The device sends pauses even with no port congested, so the effect of congestion can't be "
        "measured. Raise its XOFF threshold above what it holds while it forwards at half of line "
        "rate, and check that nothing else loads it.");
    return false;
}

static void run_victim_flow(struct run *run, const struct params *params)
{
    struct result *result =
        run_begin_result(run, victim_flow_procedure.name, run_setup(run)->traffic.frame_bytes);
    struct blocking blocking = {.group =
                                    flow_group_create(run, 1 + (size_t)params->aggressors, result),
                                .params = params,
                                .duration = params->duration};
    text_append(result->method, sizeof(result->method),
                "A paced flow to an idle port is counted twice: alone, and while its port also "
                "sends to a congested one. Every flow obeys the device's pauses in software.");
    result_parameter(result, "rivals", (double)params->aggressors);
    result_parameter(result, "duration_ms", (double)blocking.duration / MILLISECOND);
    run_progress(run, 0, 0, "victim-flow");
    if (blocking.group) {
        add_flows(&blocking);
        if (find_calm(&blocking, result) && trials_run(run, watch_congested, &blocking))
            judge(&blocking, result);
    }
    flow_group_destroy(blocking.group);
    run_end_result(run, result);
}

const struct procedure victim_flow_procedure = {
    .name = "victim-flow",
    .summary = "Head-of-line blocking: what an innocent flow loses, and how far the pauses spread.",
    .needs = {.ports = 3, .ports_asked = ports_asked, .only_pfc = true, .sight = SIGHT_TO_OBEY},
    .keys = keys,
    .metrics = metrics,
    .run = run_victim_flow,
};
