/* Many senders to one receiver, with only PFC to hold them back. */
#include "pfc_engine/fixture/at_once.h"
#include "pfc_engine/fixture/group_loss.h"
#include "pfc_engine/measure/metrics.h"
#include "pfc_engine/procedure/congestion/incast_shares.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure incast_procedure;

struct params {
    int64_t senders;
    picos duration;
    int64_t burst_bytes;
    int64_t bursts;
    int64_t min_share_ppm;
    int64_t at_once; /* enum at_once */
};

/* Unless `duration` is given, a load may be lengthened to this. */
#define LONGEST_USUAL_DURATION (2 * SECOND)

static picos first_duration(const struct setup *setup, const struct params *params)
{
    return params->duration != UNSET ? params->duration
                                     : max_i64(10 * MILLISECOND, least_load_duration(setup));
}

static int64_t usual_burst_bytes(const struct setup *setup)
{
    return setup_speed_of_b(setup) < GIGABIT ? 128 * KIB : 512 * KIB;
}

static int64_t usual_bursts(const struct setup *setup)
{
    return setup_speed_of_b(setup) < GIGABIT ? 2 : 10;
}

/* clang-format off */
static const struct key keys[] = {
    {SENDERS_KEY(senders)},
    {DURATION_KEY(duration), .unless_set = "10ms, or up to 2s on a slow link or for a deep buffer",
     .help = "How long the load is sustained."},
    {"burst", PARAM(burst_bytes), BUFFER_SIZE(1), .unless_set = "512KiB, or 128KiB below 1G",
     .usual = usual_burst_bytes, .help = "What each sender sends in a microburst."},
    {"bursts", PARAM(bursts), COUNT(0, 1000000), .unless_set = "10, or 2 below 1G",
     .usual = usual_bursts, .help = "Microbursts to send."},
    {"min_share", PARAM(min_share_ppm), SHARE, .default_text = "50%",
     .limit = "min_share_percent",
     .help = "The least that a paused sender may get of an equal share."},
    {AT_ONCE_KEY(at_once),
     .help = "Also load two lossless priorities, or two receiving ports, at once. \"auto\" does "
             "what the profile has the priorities and the ports for."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"throughput_percent", "receiver's link used", .sense = LOWER_IS_WORSE, .column = "link used",
     .varies = true},
    {"fairness_percent", "Jain's fairness", .sense = LOWER_IS_WORSE, .column = "fairness",
     .varies = true},
    {"slowest_share_percent", "slowest, of equal share", .sense = LOWER_IS_WORSE, .varies = true},
    {"sender_pauses_per_s", "pause frames a second", .sense = NEITHER_IS_WORSE,
     .column = "pauses/s"},
    {"burst_frames", "burst", .sense = NEITHER_IS_WORSE, .column = "burst"},
    {"tx_frames", "sent", .sense = NEITHER_IS_WORSE, .column = "sent"},
    {"lost_frames", "lost", .sense = HIGHER_IS_WORSE, .column = "lost", .leads = true},
    {.include = latency_metrics},
    {0},
};

enum {
    /* Two for each receiver, and the one that becomes the second receiver. */
    SENDERS_FOR_TWO_PORTS = 5
};

enum incast_case {
    SUSTAINED,
    MICROBURSTS,
    TWO_PRIORITIES,
    TWO_PORTS
};

static void describe(const struct incast *incast, struct result *result)
{
    const struct flow_group *group = incast->group;
    struct latency_bounds all = {0};
    const struct class_activity pauses = incast_whole_load(incast).pauses;
    int64_t sent = 0;
    for (size_t i = 0; i < group->count; i++) {
        sent += group_flow_sent(&group->flows[i]);
        const struct latency_bounds *delays = &group->flows[i].delays;
        latency_merge(&all.lows, &delays->lows);
        latency_merge(&all.middles, &delays->middles);
        latency_merge(&all.highs, &delays->highs);
    }
    result_parameter(result, "senders", (double)group->senders);
    result_count(result, "tx_frames", sent);
    result_count(result, "lost_frames", flow_group_lost(group));
    result_metric(result, "sender_pauses_per_s",
                  estimate_rounded(flow_group_rate(group, pauses.xoffs + pauses.xons), 1));
    if (latency_bounds_are_empty(&all))
        return;
    result_metric(result, "latency_ns", latency_bounds_percentile(&all, 50));
    result_metric(result, "latency_max_ns", latency_bounds_percentile(&all, 100));
    latency_bounds_describe(&all, result_distribution(result, "latency_ns"));
}

/* Several cores, or two receivers on a card, may ask more of a NIC than it can take in, and some
 * NICs then drop frames without counting them. This leaves the group's figures spoiled. */
static bool judge_loss(struct incast *incast, struct result *result)
{
    const long lost = (long)flow_group_lost(incast->group);
    if (!flow_group_judge_loss(incast->group, result))
        return false;
    if ((incast->on_cores || incast_has_two_ports(incast)) &&
        strcmp(result->code, "loss-despite-headroom") == 0 && !incast_receivers_keep_up(incast))
        result_conclude(result, VERDICT_INCONCLUSIVE, "tester-may-drop",
                        "%ld frames were lost, but a full link does not arrive whole even with no "
                        "congestion, so the tester's NIC may have dropped them. Raise "
                        "traffic.frame_size.",
                        lost);
    return true;
}

static void judge_sustained(struct incast *incast, int64_t min_share_ppm, struct result *result)
{
    const struct flow_group *group = incast->group;
    const size_t unpaused = incast_unpaused_queue(incast);
    describe(incast, result);
    incast_describe_shares(incast, result);
    if (judge_loss(incast, result))
        return;
    if (incast_was_too_short(incast))
        result_conclude(result, VERDICT_INCONCLUSIVE, "short-duration",
                        "No frame was lost, but %s is too short for the device's buffer to fill "
                        "and turn over. Raise `duration`.",
                        time_text(incast->duration).text);
    else if (unpaused < incast->queue_count)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "one-queue-congested",
            "No frame was lost, but the senders of priority %d to port %s were never "
            "paused, so only one queue was full. Raise `duration`, traffic.rate or `senders`.",
            incast->queues[unpaused].priority,
            group->setup->ports[incast->queues[unpaused].port].name);
    else
        incast_judge_shares(incast, min_share_ppm, result);
}

static void judge_bursts(struct incast *incast, struct result *result)
{
    const struct flow_group *group = incast->group;
    describe(incast, result);
    result_count(result, "burst_frames", incast->burst_frames);
    if (judge_loss(incast, result))
        return;
    if (incast->kept_up < INCAST_LEAST_SENT && flow_group_pauses(group).xoffs == 0) {
        result_conclude(result, VERDICT_INCONCLUSIVE, "rate-not-reached",
                        "No frame was lost, but the tester's bursts were too slow, and brought no "
                        "pause. Raise traffic.frame_size or `burst`, or add `cores`.");
        return;
    }
    result_count(result, "trials", incast->bursts);
    result_conclude(result, VERDICT_PASS, "no-loss",
                    "No loss in %ld bursts of %ld frames from each of %zu senders at once.%s",
                    (long)incast->bursts, (long)incast->burst_frames, group->count,
                    flow_group_pauses(group).xoffs > 0 ? ""
                                                       : " The buffer took them without a pause.");
}

static void name_case(const struct run *run, const struct incast *incast, enum incast_case which,
                      struct result *result)
{
    const struct setup *setup = run_setup(run);
    if (which == TWO_PRIORITIES) {
        text_append(result->subject, sizeof(result->subject), "priorities %d and %d at once",
                    incast->queues[0].priority, incast->queues[1].priority);
        result_parameter(result, "second_priority", incast->queues[1].priority);
    } else if (which == TWO_PORTS) {
        text_append(result->subject, sizeof(result->subject), "ports %s and %s at once",
                    setup->ports[setup->receiver].name, setup->ports[incast->queues[1].port].name);
        result_parameter(result, "receivers", 2);
    } else {
        text_append(result->subject, sizeof(result->subject),
                    which == MICROBURSTS ? "microbursts" : "sustained");
    }
}

static void measure(struct incast *incast, const struct params *params, enum incast_case which,
                    struct result *result)
{
    incast_add_flows(incast);
    if (!incast_can_overload(incast, which != MICROBURSTS, result))
        return;
    if (which == MICROBURSTS) {
        if (incast_send_bursts(incast))
            judge_bursts(incast, result);
    } else if (incast_sustain(incast)) {
        judge_sustained(incast, params->min_share_ppm, result);
    }
}

static void run_case(struct run *run, const struct params *params, struct incast *incast,
                     enum incast_case which)
{
    const size_t senders = (size_t)params->senders - (which == TWO_PORTS);
    struct result *result =
        run_begin_result(run, incast_procedure.name, run_setup(run)->traffic.frame_bytes);
    incast->queue_count = which >= TWO_PRIORITIES ? 2 : 1;
    incast->duration = first_duration(run_setup(run), params);
    name_case(run, incast, which, result);
    text_append(result->method, sizeof(result->method),
                "Numbered frames from every sender at once, which obey the device's pauses in "
                "software. Loss is an exact count; latency is by the CPU's clock.");
    if (incast->on_cores)
        result_parameter(result, "cores", (double)engine_config(run_engine(run))->cores.count);
    run_progress(run, 0, 0, "incast: %s", result->subject);
    incast->group = flow_group_create(run, senders, result);
    if (incast->group)
        measure(incast, params, which, result);
    result_parameter(result, "duration_ms", (double)incast->duration / MILLISECOND);
    flow_group_destroy(incast->group);
    run_end_result(run, result);
}

static void run_two_at_once(struct run *run, const struct params *params, struct incast *incast)
{
    const struct number_list *lossless = &run_setup(run)->declared.lossless;
    const size_t senders = (size_t)params->senders;
    const int64_t at_once = params->at_once;
    const bool on_priorities = at_once_on_priorities(run, at_once, incast_procedure.name);
    for (size_t i = 0; on_priorities && i < lossless->count; i++) {
        incast->queues[1] = incast->queues[0];
        incast->queues[1].priority = (int)lossless->items[i];
        if (incast->queues[1].priority != incast->queues[0].priority)
            run_case(run, params, incast, TWO_PRIORITIES);
    }
    incast->queues[1] = incast->queues[0];
    incast->queues[1].port = sender_port(run, senders - 1);
    if (at_once_runs(at_once, AT_ONCE_PORTS, senders >= SENDERS_FOR_TWO_PORTS))
        run_case(run, params, incast, TWO_PORTS);
}

static void run_incast(struct run *run, const struct params *params)
{
    struct incast incast = {
        .kept_up = 1,
        .on_cores = engine_config(run_engine(run))->cores.count > 1,
        .queues = {{run_setup(run)->receiver, (int)run_setup(run)->traffic.priority}},
        .longest_duration = params->duration != UNSET ? params->duration : LONGEST_USUAL_DURATION,
        .burst_frames = divide_up(params->burst_bytes, run_setup(run)->traffic.frame_bytes),
        .bursts = params->bursts,
    };
    run_case(run, params, &incast, SUSTAINED);
    if (incast.bursts > 0)
        run_case(run, params, &incast, MICROBURSTS);
    run_two_at_once(run, params, &incast);
}

static bool resolve(struct params *params, const struct job *cyclic, struct objection *objection)
{
    (void)cyclic;
    if (!at_once_names(params->at_once, AT_ONCE_PORTS) || params->senders == UNSET ||
        params->senders >= SENDERS_FOR_TWO_PORTS)
        return true;
    objection->key = "senders";
    error_set(&objection->error, 0,
              "at_once asks for two receiving ports, which takes %d besides port b. Raise "
              "`senders`, or leave it out",
              SENDERS_FOR_TWO_PORTS);
    return false;
}

static size_t ports_asked(const struct params *params)
{
    const int64_t least = at_once_names(params->at_once, AT_ONCE_PORTS) ? SENDERS_FOR_TWO_PORTS : 0;
    return senders_ports_asked(max_i64(least, params->senders));
}

const struct procedure incast_procedure = {
    .name = "incast",
    .summary = "Many senders to one receiver, sustained and in bursts: loss, pauses and fairness.",
    .needs = {.ports = 3,
              .ports_asked = ports_asked,
              .spare_ports = INCAST_SPARE_PORTS,
              .only_pfc = true,
              .sight = SIGHT_TO_OBEY},
    .keys = keys,
    .metrics = metrics,
    .resolve = resolve,
    .run = run_incast,
};
