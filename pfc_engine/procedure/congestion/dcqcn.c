/* The whole loop: the device marks, our receiver answers with CNPs through the device, and our
 * senders slow down by DCQCN. The same incast is first run with PFC alone, to compare. */
#include <math.h>

#include "pfc_engine/fixture/flow_group.h"
#include "pfc_engine/fixture/group_loss.h"
#include "pfc_engine/procedure/congestion/reaction_point.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure dcqcn_procedure;

#define STEP .quantity = QUANTITY_SPEED, .least = 1000, .most = 1600 * GIGABIT
#define TIMER TIME(MICROSECOND, 10 * SECOND)

struct params {
    int64_t senders;
    picos duration;
    int64_t cnp_priority;
    struct dcqcn_parameters dcqcn;
    int64_t tolerance_ppm;
    int64_t min_pause_cut;
};

static picos usual_duration(const struct setup *setup)
{
    return max_i64(800 * MILLISECOND, least_load_duration(setup));
}

/* clang-format off */
static const struct key keys[] = {
    {SENDERS_KEY(senders)},
    {"duration", PARAM(duration), TIME(MILLISECOND, 3600 * SECOND),
     .unless_set = "800ms, or up to 2s on a slow link", .usual = usual_duration,
     .help = "How long DCQCN runs. Shares are counted over the later half."},
    {CNP_PRIORITY_KEY(cnp_priority)},
    {"cnp_interval", PARAM(dcqcn.cnp_interval), TIME(0, 10 * SECOND), .default_text = "50us",
     .help = "The least time between the tester's CNPs to one sender."},
    {"alpha_timer", PARAM(dcqcn.alpha_timer), TIMER, .default_text = "55us",
     .help = "Alpha decays after this long without a CNP."},
    {"rate_timer", PARAM(dcqcn.rate_timer), TIMER, .default_text = "55us",
     .help = "A sender's rate rises after this long without a CNP."},
    {"byte_counter", PARAM(dcqcn.byte_counter), SIZE(KIB, 65536 * MIB), .default_text = "10MB",
     .help = "A sender's rate also rises after it has sent this many bytes without a CNP."},
    {"recovery_rounds", PARAM(dcqcn.recovery_rounds), COUNT(0, 1000), .default_text = "5",
     .help = "How many rises of the rate are fast recovery, before the additive increase (DCQCN's F)."},
    {"gain", PARAM(dcqcn.gain_one_in), COUNT(1, 1048576), .default_text = "256",
     .help = "The inverse of DCQCN's gain g, by which alpha follows the CNPs: 256 means 1/256."},
    {"step", PARAM(dcqcn.step_bps), STEP, .default_text = "40M",
     .help = "The step of a sender's additive increase."},
    {"hyper_step", PARAM(dcqcn.hyper_step_bps), STEP, .default_text = "200M",
     .help = "The step of a sender's hyper increase."},
    {"min_rate", PARAM(dcqcn.least_bps), STEP, .default_text = "100M",
     .help = "No CNP takes a sender below this."},
    {"tolerance", PARAM(tolerance_ppm), SHARE, .default_text = "10%",
     .limit = "tolerance_percent",
     .help = "How far from its fair share a sender may settle."},
    {"min_pause_cut", PARAM(min_pause_cut), COUNT(0, 1000000), .default_text = "10",
     .limit = "min_pause_cut",
     .help = "DCQCN must cut the rate of pause frames this many times."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"throughput_percent", "receiver's link used", .sense = LOWER_IS_WORSE, .column = "link used",
     .varies = true},
    {"convergence_ms", "converged after", .sense = NEITHER_IS_WORSE},
    {"share_error_percent", "furthest from fair", .sense = NEITHER_IS_WORSE},
    {"pauses_without_per_s", "pauses/s, PFC alone", .sense = NEITHER_IS_WORSE},
    {"pauses_with_per_s", "pauses/s, with DCQCN", .sense = NEITHER_IS_WORSE},
    {"pause_cut", "factor by which DCQCN cuts the pauses", .sense = NEITHER_IS_WORSE,
     .place = IN_DETAILS},
    {"cnp_frames", "CNPs", .sense = NEITHER_IS_WORSE},
    {"lost_cnp_frames", "CNPs lost", .sense = HIGHER_IS_WORSE, .place = IN_DETAILS, .varies = true},
    {"lost_frames", "lost", .sense = HIGHER_IS_WORSE, .column = "lost", .leads = true},
    {"ce_frames", "marked CE", .sense = NEITHER_IS_WORSE},
    {0},
};

enum {
    SLICES = 160,
    LEAST_SLICES = SLICES / 8,
    /* PFC alone is run for this part of the time. */
    BASELINE_ONE_IN = SLICES,
    /* A fair share must be at least so many of the sender's least rate and of its step. */
    LEAST_STEPS = 4
};

/* One sender, and the receiver's state for notifying it. */
struct dcqcn_pair {
    struct reaction_point sender;
    int64_t counted_frames; /* that the sender has been told of */
    struct roce_frame cnp;
    picos next_cnp; /* the earliest */
    bool cnp_owed;
};

struct control_loop {
    struct flow_group *group;
    const struct params *params;
    picos duration;
    struct estimate baseline_pauses; /* frames a second */
    int64_t baseline_frames;

    struct dcqcn_pair pairs[MAX_PORTS]; /* one for each flow */
    int64_t marks;
    int64_t cnps_sent;
    int64_t cnps_received;

    size_t slices; /* that were run */
    /* At the start of each slice, and at the end of the last. */
    picos times[SLICES + 1];
    picos doubts[SLICES + 1]; /* how much earlier the count may have been as it is */
    int64_t received[SLICES + 1][MAX_PORTS];
};

static struct dcqcn_pair *pair_of(struct control_loop *loop, size_t flow_place)
{
    const struct group_flow *entry =
        flow_place < MOST_TEST_FLOWS ? loop->group->by_index[flow_place] : NULL;
    return entry ? &loop->pairs[entry - loop->group->flows] : NULL;
}

static void see_data(void *context, const struct arrival *arrival)
{
    struct control_loop *loop = context;
    if (!arrival->flow || arrival->ecn != ECN_CE)
        return;
    struct dcqcn_pair *pair = pair_of(loop, flow_index(arrival->flow));
    loop->marks++;
    if (pair)
        pair->cnp_owed = true;
}

static void see_cnp(void *context, const struct arrival *arrival)
{
    struct control_loop *loop = context;
    struct roce_view view;
    if (!roce_parse_ours(arrival->frame->bytes, arrival->frame->length, &view) ||
        view.opcode != ROCE_CNP)
        return;
    struct dcqcn_pair *pair = pair_of(loop, view.queue_pair - FIRST_TEST_QUEUE_PAIR);
    if (!pair || flow_from(loop->group->flows[pair - loop->pairs].flow) != arrival->port)
        return;
    loop->cnps_received++;
    reaction_point_notify(&pair->sender, arrival->seen.high);
}

/* Rates are on the wire. */
static double slot_bits(const struct flow *flow)
{
    return 8 * (double)(flow_frame_bytes(flow) + PREAMBLE_AND_GAP_BYTES);
}

/* After flow_group_start(): every sender is at the rate that it offers, with nothing counted. */
static void start_senders(struct control_loop *loop)
{
    struct flow_group *group = loop->group;
    loop->marks = loop->cnps_sent = loop->cnps_received = 0;
    group->listener = (struct listener){see_data, loop};
    engine_on_receive(group->engine, RECEIVE_OTHERS, see_cnp, loop);
    for (size_t i = 0; i < group->count; i++) {
        const struct flow *flow = group->flows[i].flow;
        struct dcqcn_pair *pair = &loop->pairs[i];
        pair->sender =
            reaction_point_make(&loop->params->dcqcn, llround(slot_bits(flow) * SECOND /
                                                              (double)flow_pacer(flow)->interval));
        pair->counted_frames = pair->next_cnp = 0;
        pair->cnp_owed = false;
    }
}

/* A mark within the interval is answered when that ends. Returns when there is next work to do. */
static picos serve(struct control_loop *loop, struct dcqcn_pair *pair, struct flow *flow, picos now)
{
    const struct frame_template *cnp = &pair->cnp.template;
    if (pair->cnp_owed && now >= pair->next_cnp &&
        engine_send(loop->group->engine, flow_to(flow), cnp->head, cnp->length, false)) {
        pair->cnp_owed = false;
        pair->next_cnp = now + loop->params->dcqcn.cnp_interval;
        loop->cnps_sent++;
    }
    reaction_point_sent(&pair->sender,
                        (flow_sent(flow) - pair->counted_frames) * flow_frame_bytes(flow));
    pair->counted_frames = flow_sent(flow);
    reaction_point_advance(&pair->sender, now);
    flow_set_interval(flow, (picos)(slot_bits(flow) * SECOND / pair->sender.current_bps + 0.5));
    return min_i64(pair->sender.increase_due, pair->cnp_owed ? pair->next_cnp : NEVER);
}

static void run_senders(struct control_loop *loop, picos deadline)
{
    struct flow_group *group = loop->group;
    for (picos now = engine_now(group->engine); now < deadline && trial_alive(group->run);
         now = engine_now(group->engine)) {
        picos next = deadline;
        for (size_t i = 0; i < group->count; i++)
            next = min_i64(next, serve(loop, &loop->pairs[i], group->flows[i].flow, now));
        engine_pass(group->engine, next);
    }
}

static int64_t pause_frames(const struct flow_group *group)
{
    const struct class_activity pauses = flow_group_pauses(group);
    return pauses.xoffs + pauses.xons;
}

static void run_without(void *context)
{
    struct control_loop *loop = context;
    struct flow_group *group = loop->group;
    group->listener = (struct listener){0};
    flow_group_start(group, INT64_MAX);
    flow_group_watch(group,
                     max_i64(loop->duration / BASELINE_ONE_IN,
                             min_i64(loop->duration, least_load_duration(run_setup(group->run)))));
    flow_group_drain(group);
    loop->baseline_frames = pause_frames(group);
    loop->baseline_pauses = flow_group_rate(group, loop->baseline_frames);
}

static void note_slice(struct control_loop *loop, size_t slice)
{
    const struct span counted = flow_group_counted_until(loop->group);
    loop->times[slice] = counted.high;
    loop->doubts[slice] = span_width(counted);
    for (size_t i = 0; i < loop->group->count; i++)
        loop->received[slice][i] = loop->group->flows[i].received;
}

/* What one sender got from the start of one slice to the start of another, in percent of its fair
 * share: an equal part of the receiver's link. */
static struct estimate part_of_fair(const struct control_loop *loop, size_t sender, size_t from,
                                    size_t to)
{
    const struct flow_group *group = loop->group;

    const double frames = (double)(loop->received[to][sender] - loop->received[from][sender]);
    const double time = (double)max_i64(1, loop->times[to] - loop->times[from]);
    const double doubt = fmin(time / 2, (double)(loop->doubts[from] + loop->doubts[to]));

    return estimate_scaled(
        estimate_ratio((struct estimate){frames, fmax(0, frames - 1), frames + 1},
                       (struct estimate){time, time - doubt, time + doubt}),
        100 * (double)group->receiver_slot * (double)group->count);
}

/* How far the sender that is furthest from its fair share is from it, in percent. */
static struct estimate worst_error(const struct control_loop *loop, size_t from, size_t to)
{
    struct estimate worst = {0, 0, 0};
    for (size_t i = 0; i < loop->group->count; i++) {
        const struct estimate part = part_of_fair(loop, i, from, to);
        worst.value = fmax(worst.value, fabs(part.value - 100));
        worst.low = fmax(worst.low, fmax(part.low - 100, 100 - part.high));
        worst.high = fmax(worst.high, fmax(part.high - 100, 100 - part.low));
    }
    return worst;
}

static double tolerance(const struct control_loop *loop)
{
    return (double)loop->params->tolerance_ppm / 1e4;
}

/* Over the later half of the first so many slices. */
static struct estimate error_at(const struct control_loop *loop, size_t slices)
{
    return worst_error(loop, slices / 2, slices);
}

/* Marks are random, so shares wander, and a run that ended when they looked fair would flatter the
 * device. Only one in which DCQCN never acts is cut short. */
static bool is_pointless(const struct control_loop *loop)
{
    return loop->slices >= LEAST_SLICES && loop->cnps_received == 0;
}

/* The window opens before the first frame, so the pauses of the opening rush count. */
static void run_with(void *context)
{
    struct control_loop *loop = context;
    struct flow_group *group = loop->group;
    flow_group_start(group, INT64_MAX);
    start_senders(loop);
    flow_group_open_window(group);
    note_slice(loop, 0);
    for (loop->slices = 0; loop->slices < SLICES && !is_pointless(loop);) {
        loop->slices++;
        run_senders(loop, loop->times[0] + loop->duration / SLICES * (picos)loop->slices);
        note_slice(loop, loop->slices);
    }
    flow_group_close_window(group);
    flow_group_limit_stalls(group, fmax(FLOW_GROUP_LEAST_STALL_LIMIT, tolerance(loop) / 200));
    flow_group_drain(group);
    const picos deadline = engine_now(group->engine) + run_patience(group->run);
    while (loop->cnps_received < loop->cnps_sent && engine_pass(group->engine, deadline))
        continue;
}

static double milliseconds_at(const struct control_loop *loop, size_t slice)
{
    return (double)(loop->times[slice] - loop->times[0]) / MILLISECOND;
}

/* The senders had converged by the first time over whose later half all were near their shares,
 * and after which they stayed so. */
static void describe_convergence(const struct control_loop *loop, struct result *result)
{
    size_t settled = 1;
    for (size_t slices = 1; slices <= loop->slices; slices++) {
        const struct estimate error = error_at(loop, slices);
        result_series(result, "time_ms", "share_error_percent", milliseconds_at(loop, slices),
                      estimate_rounded(error, 0.1));
        if (error.high > tolerance(loop))
            settled = slices + 1;
    }
    if (settled <= loop->slices) {
        const double from = milliseconds_at(loop, settled / 2);
        const double to = milliseconds_at(loop, settled);
        result_metric(result, "convergence_ms",
                      estimate_rounded((struct estimate){(from + to) / 2, from, to}, 0.01));
    }
    result_parameter(result, "duration_ms", round(milliseconds_at(loop, loop->slices) * 100) / 100);
}

/* With no pause at all the cut has no upper bound, and is given as if there had been one. */
static struct estimate describe_pauses(const struct control_loop *loop, struct result *result)
{
    const int64_t frames = pause_frames(loop->group);
    const struct estimate with = flow_group_rate(loop->group, frames);
    const struct estimate least = flow_group_rate(loop->group, 1);
    const struct estimate divisor = {fmax(with.value, least.value), fmax(with.low, least.value),
                                     with.high};
    const struct estimate cut = estimate_ratio(loop->baseline_pauses, divisor);
    result_metric(result, "pauses_without_per_s", estimate_rounded(loop->baseline_pauses, 1));
    result_metric(result, "pauses_with_per_s", estimate_rounded(with, 1));
    if (frames > 0)
        result_metric(result, "pause_cut", estimate_rounded(cut, 0.1));
    return cut;
}

static void describe_senders(const struct control_loop *loop, struct result *result)
{
    const struct flow_group *group = loop->group;
    struct estimate total = {0, 0, 0};
    for (size_t i = 0; i < group->count; i++) {
        const struct estimate share = estimate_scaled(
            part_of_fair(loop, i, loop->slices / 2, loop->slices), 1 / (double)group->count);
        total = estimate_sum(total, share);
        result_series(result, "sender", "share_percent", (double)(i + 1),
                      estimate_rounded(share, 0.01));
    }
    result_metric(result, "throughput_percent", estimate_rounded(total, 0.1));
    result_count(result, "lost_frames", flow_group_lost(group));
    result_count(result, "ce_frames", loop->marks);
    result_count(result, "cnp_frames", loop->cnps_sent);
    result_count(result, "lost_cnp_frames", loop->cnps_sent - loop->cnps_received);
}

/* The port of a sender that can't get an equal share from any device; NULL if there is none. */
static const struct port_setup *slow_sender(const struct flow_group *group)
{
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++)
        if (flow_group_interval(group, each) > group->receiver_slot * (picos)group->count)
            return &group->setup->ports[flow_from(each->flow)];
    return NULL;
}

static void judge_control(const struct control_loop *loop, struct estimate error,
                          struct estimate cut, struct result *result)
{
    /* The tester's stalls take from every sender's share. */
    error.low = fmax(0, error.low - 100 * flow_group_stalled_share(loop->group));
    const struct check quiet = {
        .subject = "The factor by which DCQCN cuts the pause frames",
        .bounds = cut,
        .unit = CHECK_NUMBER,
        .limit = AT_LEAST(loop->params->min_pause_cut),
        .key = "min_pause_cut",
        .code = "pauses-not-cut",
        .remedy = "Lower Kmin and Kmax, or raise the XOFF threshold, so that marks come first.",
        .to_settle = "Raise `duration`."};
    const struct check fair = {
        .subject = "The largest gap between a sender's rate and its fair share",
        .bounds = error,
        .unit = CHECK_PERCENT,
        .limit = AT_MOST(tolerance(loop)),
        .key = "tolerance",
        .code = "unfair-share",
        .remedy = "Widen the ramp from Kmin to Kmax and lower Pmax, or raise `duration` if the "
                  "series shows the shares still closing.",
        .to_settle = "Raise `duration`."};
    const struct port_setup *slow = slow_sender(loop->group);
    if (result_check(result, &quiet) == VERDICT_FAIL && pause_frames(loop->group) == 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "too-few-pauses",
                        "With DCQCN the device sent no pause at all, but %s is too short to prove "
                        "a cut of %ld-fold (min_pause_cut). Raise `duration`.",
                        time_text(loop->duration).text, (long)loop->params->min_pause_cut);
    else if (slow && error.high > tolerance(loop))
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "slow-sender",
            "Port %s offers less than an equal share of port b's link, so fairness can't be "
            "judged. "
            "Make the slowest port b, or list that port last and lower `senders`.",
            slow->name);
    else
        result_check(result, &fair);
    result_explain_pass(result,
                        "With DCQCN, %zu senders settle within %.1f%% of fair shares, and pause "
                        "frames fall at least %.0f-fold.",
                        loop->group->count, error.high, floor(cut.low));
}

static void judge(const struct control_loop *loop, struct result *result)
{
    const struct setup *setup = loop->group->setup;
    const struct estimate error = error_at(loop, loop->slices);
    describe_convergence(loop, result);
    result_metric(result, "share_error_percent", estimate_rounded(error, 0.1));
    describe_senders(loop, result);
    const struct estimate cut = describe_pauses(loop, result);
    if (flow_group_judge_loss(loop->group, result))
        return;
    if (loop->baseline_frames == 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-congestion",
                        "The incast brought no pause even without DCQCN, so there is nothing to "
                        "compare. Raise `duration`, `senders` or traffic.rate.");
    else if (loop->marks == 0)
        result_conclude(result, VERDICT_FAIL, "no-marks",
                        "The device paused the senders and marked no frame, so DCQCN had nothing "
                        "to act on. Turn on ECN for priority %ld on the port cabled to %s.",
                        (long)setup->traffic.priority, setup->ports[setup->receiver].name);
    else if (loop->cnps_received < loop->cnps_sent)
        result_conclude(result, VERDICT_FAIL, "lost-cnps",
                        "The device lost %ld of %ld CNPs. Give priority %ld a strict queue, and "
                        "check that no filter or policer takes them.",
                        (long)(loop->cnps_sent - loop->cnps_received), (long)loop->cnps_sent,
                        (long)loop->params->cnp_priority);
    else
        judge_control(loop, error, cut, result);
}

static bool parameters_suit_the_link(const struct control_loop *loop, struct result *result)
{
    const struct flow_group *group = loop->group;
    const struct dcqcn_parameters *given = &loop->params->dcqcn;
    const int64_t fair_bps =
        engine_speed(group->engine, group->setup->receiver) / (int64_t)group->senders;
    const bool suit = fair_bps >= LEAST_STEPS * max_i64(given->least_bps, given->step_bps);
    if (!suit)
        result_conclude(result, VERDICT_UNSUPPORTED, "link-too-slow",
                        "A fair share of this link is %s, which is under four times min_rate or "
                        "step. Lower min_rate, step and hyper_step, and lengthen the timers.",
                        speed_text(fair_bps).text);
    return suit;
}

static void compare(struct control_loop *loop, struct result *result)
{
    struct flow_group *group = loop->group;
    struct run *run = group->run;
    flow_group_add_incast(group);
    for (size_t i = 0; i < group->count; i++) {
        const struct flow *flow = group->flows[i].flow;
        const struct roce_spec back = flow_usual_spec(group->engine, flow_to(flow), flow_from(flow),
                                                      (int)loop->params->cnp_priority);
        roce_build_cnp(&loop->pairs[i].cnp, back,
                       FIRST_TEST_QUEUE_PAIR + (uint32_t)flow_index(flow));
    }
    result_parameter(result, "senders", (double)group->count);
    run_progress(run, 0, 2, "dcqcn: with PFC alone");
    if (!parameters_suit_the_link(loop, result) || !trials_run(run, run_without, loop) ||
        flow_group_judge_loss(group, result))
        return;
    run_progress(run, 1, 2, "dcqcn: with DCQCN");
    if (trials_run(run, run_with, loop))
        judge(loop, result);
}

static void run_dcqcn(struct run *run, const struct params *params)
{
    struct result *result =
        run_begin_result(run, dcqcn_procedure.name, run_setup(run)->traffic.frame_bytes);
    struct control_loop loop = {.group = flow_group_create(run, (size_t)params->senders, result),
                                .params = params,
                                .duration = params->duration};
    text_append(
        result->method, sizeof(result->method),
        "An incast with PFC alone, and then with the tester's own DCQCN in software, whose CNPs "
        "cross the device, for a fixed time. Shares are counted over the second half, and pauses "
        "over the whole. This tests the device's marking, and not a NIC's DCQCN.");
    if (loop.group)
        compare(&loop, result);

    flow_group_destroy(loop.group);
    run_end_result(run, result);
}

static size_t ports_asked(const struct params *params)
{
    return senders_ports_asked(params->senders);
}

const struct procedure dcqcn_procedure = {
    .name = "dcqcn",
    .summary = "An incast with and without DCQCN: convergence, fairness and the pause rate.",
    .needs = {.ports = 3,
              .ports_asked = ports_asked,
              .spare_ports = INCAST_SPARE_PORTS,
              .only_pfc = true,
              .sight = SIGHT_TO_OBEY},
    .keys = keys,
    .metrics = metrics,
    .run = run_dcqcn,
};
