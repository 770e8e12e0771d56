/* Is there headroom for every port at once? All priority groups are filled together, and each must
 * then hold what production can send after its XOFF. */
#include <math.h>

#include "pfc_engine/fixture/fill_to_xoff.h"
#include "pfc_engine/fixture/metrics.h"
#include "pfc_engine/fixture/requirement_verdict.h"
#include "pfc_engine/fixture/senders.h"
#include "pfc_engine/fixture/sweep_sizes.h"
#include "pfc_engine/fixture/xoff_point.h"
#include "pfc_engine/procedure/congestion/pool_fill.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure headroom_pool_procedure;

struct params {
    int64_t senders;
};

/* clang-format off */
static const struct key keys[] = {
    {SENDERS_KEY(senders)},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"all_headroom_frames", "all headroom at once", .sense = LOWER_IS_WORSE,
     .beside = "all_headroom_bytes"},
    {"all_headroom_bytes", "all headroom at once, in bytes", .sense = LOWER_IS_WORSE,
     .place = IN_DETAILS},
    {"shared_buffer_bytes", "shared buffer", .sense = NEITHER_IS_WORSE},
    {.include = xoff_metrics},
    {.include = capacity_metrics},
    {"headroom_frames", "headroom", .sense = LOWER_IS_WORSE, .column = "headroom",
     .beside = "headroom_bytes"},
    {"headroom_bytes", "headroom, in bytes", .sense = LOWER_IS_WORSE, .place = IN_DETAILS},
    {.include = required_metrics},
    {.include = pause_delay_metrics},
    {"alpha", "factor of the dynamic threshold", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {0},
};

enum {
    /* By which two equal thresholds may seem to differ, as cells fill unevenly. */
    SLACK_FRAMES = 2,
    /* Alpha is fitted to the groups that still got this part of the first one's threshold. */
    LEAST_PART_ONE_IN = 8
};

/* A threshold lies within the frame that crosses it. */
static struct estimate threshold_of(const struct priority_group *group)
{
    const double low = (double)group->xoff.low - 1;
    const double high = (double)group->xoff.high;
    return (struct estimate){(low + high) / 2, low, high};
}

static int64_t spare_of(const struct priority_group *group)
{
    return group->headroom.bounds.low - group->requirement.frames.high;
}

static bool is_short(const struct priority_group *group)
{
    return group->shortest_headroom < group->requirement.frames.low;
}

static void name_alpha(struct estimate alpha, struct result *result)
{
    const double power = exp2(round(log2(alpha.value)));
    const bool is_power = power >= alpha.low && power <= alpha.high && alpha.high < 2 * alpha.low;
    if (!is_power)
        result_fact(result, "thresholds", "dynamic, alpha %.3g to %.3g", alpha.low, alpha.high);
    else if (power < 1)
        result_fact(result, "thresholds", "dynamic, alpha 1/%.0f", 1 / power);
    else
        result_fact(result, "thresholds", "dynamic, alpha %.0f", power);
}

/* With a threshold of alpha times the free buffer, each group that fills leaves the next one
 * 1 / (1 + alpha) of its own. Ports are compared on one priority, as each may have its own pool. */
static void describe_thresholds(const struct pool *pool, struct result *result)
{
    const struct estimate first = threshold_of(&pool->groups[0]);
    size_t ports_before = 1;
    size_t last = pool->priorities;
    while (last + pool->priorities < pool->count &&
           threshold_of(&pool->groups[last + pool->priorities]).low * LEAST_PART_ONE_IN >
               first.high) {
        last += pool->priorities;
        ports_before++;
    }
    const struct estimate later = threshold_of(&pool->groups[last]);
    if (later.high + SLACK_FRAMES >= first.low) {
        result_fact(result, "thresholds", "fixed");
        return;
    }
    if (later.low < 1) {
        result_fact(result, "thresholds",
                    "dynamic: the first priority group left the next almost nothing");
        return;
    }
    /* If the second group's threshold did not fall, each priority has a pool of its own. */
    const bool one_pool =
        threshold_of(&pool->groups[1]).high + SLACK_FRAMES < first.low &&
        (pool->priorities == 1 ||
         threshold_of(&pool->groups[1]).low > threshold_of(&pool->groups[pool->priorities]).high);
    const double root = 1 / (double)(one_pool ? last : ports_before);
    const struct estimate fall = estimate_ratio(first, later);
    const struct estimate alpha = {pow(fall.value, root) - 1, pow(fall.low, root) - 1,
                                   pow(fall.high, root) - 1};
    const struct estimate buffer = {first.value * (1 + 1 / alpha.value),
                                    first.low * (1 + 1 / alpha.high),
                                    first.high * (1 + 1 / alpha.low)};
    result_metric(result, "alpha", estimate_rounded(alpha, 0.001));
    result_metric(result, "shared_buffer_bytes",
                  estimate_rounded(estimate_scaled(buffer, (double)pool->alone->frame_bytes), 1));
    name_alpha(alpha, result);
}

struct pool_totals {
    const struct priority_group *poorest; /* beside what it needs */
    struct count_range total;
    bool ran_out; /* the groups together held less than as many would alone */
};

static struct pool_totals describe_headroom(const struct pool *pool, struct result *result)
{
    const int64_t size = pool->alone->frame_bytes;
    const int64_t alone = pool->alone->headroom.low;
    struct pool_totals totals = {.poorest = pool->groups};
    for (size_t i = 0; i < pool->count; i++) {
        const struct priority_group *group = &pool->groups[i];
        const struct count_range headroom = group->headroom.bounds;
        totals.total.low += headroom.low;
        /* The frame that brought the XOFF may itself lie in the headroom. */
        totals.total.high += headroom.high + 1;
        totals.ran_out |= group->shortest_headroom + SLACK_FRAMES < alone;
        if (is_short(group) != is_short(totals.poorest)
                ? is_short(group)
                : spare_of(group) < spare_of(totals.poorest))
            totals.poorest = group;
        result_series(result, "account", "xoff_bytes", (double)(i + 1),
                      estimate_of_count(group->xoff, size));
        result_series(result, "account", "headroom_bytes", (double)(i + 1),
                      estimate_of_count(headroom, size));
    }
    const struct count_range least = totals.poorest->headroom.bounds;
    result_parameter(result, "ports", (double)pool->ports);
    result_parameter(result, "priorities", (double)pool->priorities);
    result_metric(result, "headroom_frames", estimate_of_count(least, 1));
    result_metric(result, "headroom_bytes", estimate_of_count(least, size));
    result_metric(result, "all_headroom_frames", estimate_of_count(totals.total, 1));
    result_metric(result, "all_headroom_bytes", estimate_of_count(totals.total, size));
    result_fact(result, "headroom_pool", "%s",
                totals.ran_out ? "ran out: all the headroom above is its size"
                               : "did not run out: it is at least all the headroom above");
    return totals;
}

/* Production may have more groups than the lab could fill. */
static void judge_deployment(const struct pool *pool, const struct pool_totals *totals,
                             struct result *result)
{
    const struct deployment *deployment = &run_setup(pool->run)->deployment;
    const long groups = (long)(deployment->ports * deployment->priorities);
    const struct count_range each = pool->groups[0].requirement.frames;
    const struct count_range needed = {groups * each.low, groups * each.high};
    struct count_range required = {each.high, each.high};
    for (size_t i = 0; i < pool->count; i++) {
        const int64_t frames = pool->groups[i].requirement.frames.high;
        required =
            (struct count_range){min_i64(required.low, frames), max_i64(required.high, frames)};
    }
    result_conclude(
        result, VERDICT_PASS, "enough-headroom",
        "%zu ports on %zu %s each held the %s frames that can follow XOFF, all at once.",
        pool->ports, pool->priorities, pool->priorities > 1 ? "priorities" : "priority",
        count_range_text(required).text);
    if (groups <= (long)pool->count || totals->total.low >= needed.high)
        return;
    if (!totals->ran_out)
        result_conclude(result, VERDICT_INCONCLUSIVE, "pool-not-filled",
                        "The headroom pool held all that %zu priority groups could put in it, %ld "
                        "frames. But deployment.ports and deployment.priorities make %ld groups, "
                        "which need %ld. Add tester ports, or lower those two keys.",
                        pool->count, (long)totals->total.low, groups, (long)needed.high);
    else
        result_conclude(
            result, totals->total.high < needed.low ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
            totals->total.high < needed.low ? "short-headroom-pool" : "too-close",
            "The shared headroom pool ran out at %ld frames, and the %ld priority groups of "
            "deployment.ports and deployment.priorities need %ld. Raise the pool.",
            (long)totals->total.low, groups, (long)needed.high);
}

static bool all_have_xoff(const struct pool *pool, struct result *result)
{
    const struct setup *setup = run_setup(pool->run);
    for (const struct priority_group *each = pool->groups; each < pool->groups + pool->count;
         each++) {
        if (each->has_xoff)
            continue;
        const bool proven = fill_would_hear_xoff(pool->run, each->port) ||
                            (each->port == setup->sender && run_preflight(pool->run)->pauses_show);
        result_conclude(result, proven ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
                        proven ? "no-xoff" : "xoff-unseen",
                        "Port %s got no XOFF for priority %d, and the device held %ld of its "
                        "frames. Turn on the sending of PFC there, or correct device.lossless.%s",
                        setup->ports[each->port].name, each->priority, (long)each->held,
                        proven ? "" : " The tester's NIC may also be hiding the pauses.");
        if (!proven && each->port == setup->sender)
            text_append(result->reason, sizeof(result->reason), " %s.",
                        xoff_sight_remedy(pool->run));
        return false;
    }
    return true;
}

static void judge(const struct pool *pool, struct result *result)
{
    if (!all_have_xoff(pool, result))
        return;
    describe_thresholds(pool, result);
    const struct pool_totals totals = describe_headroom(pool, result);
    const struct count_range least = totals.poorest->headroom.bounds;
    const struct requirement *requirement = &totals.poorest->requirement;
    const char *port = run_setup(pool->run)->ports[totals.poorest->port].name;
    if (requirement_is_met(requirement, least.low)) {
        judge_deployment(pool, &totals, result);
    } else if (is_short(totals.poorest)) {
        result_conclude(result, VERDICT_FAIL, "short-headroom",
                        "With %zu priority groups full, port %s held only %ld frames of %ld B "
                        "above XOFF on priority %d, and needs %ld at %s with %s of cable. %s",
                        pool->count, port, (long)totals.poorest->shortest_headroom,
                        (long)requirement->frame_bytes, totals.poorest->priority,
                        (long)requirement->frames.high,
                        speed_text(requirement->worst.speed_bps).text,
                        length_text(requirement->worst.cable_mm).text,
                        pool->alone->headroom.low < requirement->frames.high
                            ? "One port lacks that room even alone: raise its headroom."
                            : "One port alone has enough: raise the shared headroom pool.");
    } else {
        requirement_judge_doubt(pool->run, requirement, least, result);
        text_append(result->reason, sizeof(result->reason),
                    " This is port %s on priority %d, with %zu priority groups full.", port,
                    totals.poorest->priority, pool->count);
    }
}

/* Unless port a learns of XOFF `by_nic`, the other senders have no way to. */
static bool can_see_xoff(const struct run *run, const struct params *params, bool by_nic,
                         struct result *result)
{
    for (size_t i = 0; i < (size_t)params->senders; i++) {
        const size_t port = sender_port(run, i);
        if (by_nic && engine_abilities(run_engine(run), port)->pause_view != PAUSES_HIDDEN)
            continue;
        result_tester_lacks(result, "pause-frames",
                            "The NIC of port %s neither shows nor counts the pauses that it "
                            "receives, so its XOFF point can't be found. Use a NIC that does.",
                            run_setup(run)->ports[port].name);
        return false;
    }
    return true;
}

static void measure(struct run *run, const struct params *params, struct result *result)
{
    int64_t frame_bytes = run_setup(run)->deployment.min_frame_bytes;
    if (!can_see_xoff(run, params, true, result) ||
        !sweep_find_worst(run, &single_search, &frame_bytes))
        return;
    /* The result began with the smallest size as its frame_size. */
    result->parameters[0].value = (double)frame_bytes;
    struct thresholds *alone = thresholds_for(run, frame_bytes);
    struct requirement requirement;
    if (!requirement_measure(run, &single_search, alone, &requirement, result) ||
        !can_see_xoff(run, params, alone->source != XOFF_FROM_DEVICE_COUNTER, result))
        return;
    struct pool *pool = pool_open(run, params->senders, alone, &requirement);
    if (pool_fill(pool))
        judge(pool, result);
    pool_close(pool);
}

static void run_headroom_pool(struct run *run, const struct params *params)
{
    struct result *result = run_begin_result(run, headroom_pool_procedure.name,
                                             run_setup(run)->deployment.min_frame_bytes);
    text_append(result->method, sizeof(result->method),
                "One port's thresholds are found alone, at the worst frame size. Then, behind one "
                "pause, every port and lossless priority is filled to XOFF in turn and on into its "
                "headroom, and what comes out is counted. Bytes are frames times frame size.");
    measure(run, params, result);
    run_end_result(run, result);
}

static size_t ports_asked(const struct params *params)
{
    return senders_ports_asked(params->senders);
}

const struct procedure headroom_pool_procedure = {
    .name = "headroom-pool",
    .summary = "Fill the headroom of several ports and priorities at once, and find its pool.",
    .uses_peer_response = true,
    .needs = {.ports = 3, .ports_asked = ports_asked, .sight = SIGHT_AT_PORT},
    .keys = keys,
    .metrics = metrics,
    .run = run_headroom_pool,
};
