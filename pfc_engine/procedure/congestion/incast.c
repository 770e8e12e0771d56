/* Many senders to one receiver, with only PFC to hold them back. */
#include <math.h>

#include "pfc_engine/fixture/at_once.h"
#include "pfc_engine/fixture/group_loss.h"
#include "pfc_engine/fixture/group_on_cores.h"
#include "pfc_engine/fixture/thresholds.h"
#include "pfc_engine/formula/warning.h"
#include "pfc_engine/measure/metrics.h"
#include "pfc_engine/result/check.h"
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

static picos usual_duration(const struct setup *setup)
{
    return max_i64(10 * MILLISECOND, least_load_duration(setup));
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
    {DURATION_KEY(duration), .unless_set = "10ms, or up to 2s on a slow link", .usual = usual_duration,
     .help = "How long the load is sustained."},
    {"burst", PARAM(burst_bytes), BUFFER_SIZE(1), .unless_set = "512KiB, or 128KiB below 1G",
     .usual = usual_burst_bytes, .help = "What each sender sends in a microburst."},
    {"bursts", PARAM(bursts), COUNT(0, 1000000), .unless_set = "10, or 2 below 1G",
     .usual = usual_bursts, .help = "Microbursts to send."},
    {"min_share", PARAM(min_share_ppm), SHARE, .default_text = "50%",
     .help = "The least that a paused sender may get of an equal share."},
    {AT_ONCE_KEY(at_once),
     .help = "Also load two lossless priorities, or two receiving ports, at once. \"auto\" does "
             "what the profile has the priorities and the ports for."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"throughput_percent", "of the receiver's link", .sense = LOWER_IS_WORSE, .column = "link used",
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

/* Of the receiver's link: a smaller offer proves nothing about congestion. */
#define LEAST_OVERLOAD 1.1
#define LEAST_USUAL_PERCENT 90
/* Of the frames that were due: with fewer, it is the tester that left the buffer unfilled. */
#define LEAST_SENT 0.8
/* Of a link: what is offered to see whether the tester can receive it, and what must arrive. */
#define NEARLY_FULL 0.99
#define PROVES_RECEIVER 0.94

enum {
    /* A window in which a sender's backlog is not served so many times says nothing of shares. */
    LEAST_TURNOVER = 2,
    LEAST_OFFERED_PERCENT = 90,
    /* Two for each receiver, and the one that becomes the second receiver. */
    SENDERS_FOR_TWO_PORTS = 5
};

enum incast_case {
    SUSTAINED,
    MICROBURSTS,
    TWO_PRIORITIES,
    TWO_PORTS
};

struct incast {
    struct flow_group *group;
    const struct params *params;
    bool on_cores;
    double kept_up; /* the part of traffic.rate that the senders offer */
    picos duration;
    int64_t burst_frames;
    int64_t bursts;

    /* The DUT's egress queues that are loaded. Any but the last two cases have only the first. */
    size_t queue_count;
    struct {
        size_t port;
        int priority;
    } queues[2];
};

static bool goes_to(const struct incast *incast, const struct group_flow *entry, size_t queue)
{
    return flow_to(entry->flow) == incast->queues[queue].port &&
           flow_priority(entry->flow) == incast->queues[queue].priority;
}

/* What the flows to one of those queues did in the window. */
struct queue_load {
    int64_t due;
    int64_t offered;
    int64_t carried;
    int64_t backlog;
    double offer; /* as a part of its link */
    struct class_activity pauses;
};

/* Of all the queues, if `queue` is their count. */
static struct queue_load load_of(const struct incast *incast, size_t queue)
{
    const struct flow_group *group = incast->group;
    struct queue_load load = {0};
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++) {
        const size_t from = flow_from(each->flow);
        const struct class_activity *pauses =
            &group->pauses[from].classes[flow_priority(each->flow)];
        if (queue < incast->queue_count && !goes_to(incast, each, queue))
            continue;
        load.due += group->length.low / flow_group_interval(group, each);
        load.offered += each->sent;
        load.carried += each->received;
        load.backlog += each->backlog;
        load.offer += (double)each->offer_ppm / WHOLE_PPM *
                      (double)engine_speed(group->engine, from) /
                      (double)engine_speed(group->engine, flow_to(each->flow));
        load.pauses.xoffs += pauses->xoffs;
        load.pauses.xons += pauses->xons;
        load.pauses.cycles += pauses->cycles;
        load.pauses.paused += pauses->paused;
    }
    return load;
}

static struct queue_load whole_load(const struct incast *incast)
{
    return load_of(incast, incast->queue_count);
}

static bool has_two_ports(const struct incast *incast)
{
    return incast->queues[incast->queue_count - 1].port != incast->queues[0].port;
}

/* The first queue that brought no pause; the count of them if all did. */
static size_t unpaused_queue(const struct incast *incast)
{
    size_t queue = 0;
    while (queue < incast->queue_count && load_of(incast, queue).pauses.paused > 0)
        queue++;
    return queue;
}

static void load_and_drain(void *context)
{
    const struct incast *incast = context;
    if (incast->on_cores) {
        group_on_cores_sustain(incast->group, incast->duration);
        return;
    }
    flow_group_start(incast->group, INT64_MAX);
    flow_group_watch(incast->group, incast->duration);
    flow_group_drain(incast->group);
}

static void sustain(void *context)
{
    const struct incast *incast = context;
    struct flow_group *group = incast->group;
    load_and_drain(context);
    for (size_t i = 0; i < incast->queue_count; i++) {
        const struct queue_load load = load_of(incast, i);
        if (flow_group_lost(group) == 0 && load.pauses.paused == 0 &&
            (double)load.offered <
                fmax(LEAST_OVERLOAD * (double)load.carried, LEAST_SENT * (double)load.due) &&
            (group->second_priority < 0 || (double)load.offered < LEAST_SENT * (double)load.due))
            trial_void(group->run, VOID_RATE_NOT_REACHED);
    }
    /* No check of the wiring has tried the paths to the second receiver. */
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++)
        if (flow_to(each->flow) != group->setup->receiver &&
            group_flow_lost(each) == group_flow_sent(each))
            trial_void(group->run, VOID_NOTHING_ARRIVED);
}

/* A tester that falls behind spreads a burst out, so one that brought no pause proves nothing. */
static void check_burst_rate(const struct incast *incast)
{
    const struct flow_group *group = incast->group;
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++) {
        const double planned = (double)(each->sent * flow_group_interval(group, each));
        if (flow_group_lost(group) == 0 && whole_load(incast).pauses.xoffs == 0 &&
            planned < LEAST_SENT * (planned + (double)each->slipped))
            trial_void(group->run, VOID_RATE_NOT_REACHED);
    }
}

static void send_bursts_on_cores(void *context)
{
    const struct incast *incast = context;
    group_on_cores_send_bursts(incast->group, incast->bursts, incast->burst_frames);
    check_burst_rate(incast);
}

/* Each burst begins on an empty device, with no pause left over. */
static void send_bursts(void *context)
{
    struct incast *incast = context;
    struct flow_group *group = incast->group;
    struct run *run = group->run;
    picos slipped[MOST_TEST_FLOWS] = {0};
    flow_group_start(group, 0);
    flow_group_open_window(group);
    for (int64_t burst = 0; burst < incast->bursts && trial_alive(run); burst++) {
        const picos began = engine_now(group->engine);
        for (size_t i = 0; i < group->count; i++)
            flow_set_limit(group->flows[i].flow,
                           flow_limit(group->flows[i].flow) + incast->burst_frames);
        flow_group_finish(group);
        for (size_t i = 0; i < group->count; i++) {
            const struct pacer *pacer = flow_pacer(group->flows[i].flow);
            slipped[i] += pacer->turn - began - incast->burst_frames * pacer->interval;
        }
        if (flow_group_lost(group) > 0)
            break;
        flow_group_run(group, thresholds_settle_time(run));
    }
    flow_group_close_window(group);
    for (size_t i = 0; i < group->count; i++)
        group->flows[i].slipped = slipped[i];
    check_burst_rate(incast);
}

static void describe(const struct incast *incast, struct result *result)
{
    const struct flow_group *group = incast->group;
    struct latency_bounds all = {0};
    const struct class_activity pauses = whole_load(incast).pauses;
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

/* A sender's flows in the window, over its priorities. */
struct sender_load {
    const struct group_flow *first;
    int64_t sent;
    int64_t received;
    int64_t offer_ppm;
    bool held_back;
    /* These two are scaled to port b's, where the sender has another receiver. */
    double share;
    double forgone; /* the frames by which its cores fell behind */
};

static double mean_received_at(const struct flow_group *group, size_t port)
{
    double frames = 0;
    double flows = 0;
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++) {
        frames += flow_to(each->flow) == port ? (double)each->received : 0;
        flows += flow_to(each->flow) == port;
    }
    return fmax(1, frames) / flows;
}

static struct sender_load sender_load_of(const struct flow_group *group, size_t index)
{
    struct sender_load sender = {.first = &group->flows[index]};
    const size_t port = flow_from(sender.first->flow);
    const double scale = mean_received_at(group, group->setup->receiver) /
                         mean_received_at(group, flow_to(sender.first->flow));
    for (size_t i = index; i < group->count; i += group->senders) {
        const struct group_flow *entry = &group->flows[i];
        sender.sent += entry->sent;
        sender.received += entry->received;
        sender.offer_ppm += entry->offer_ppm;
        sender.held_back |= group->pauses[port].classes[flow_priority(entry->flow)].paused > 0;
        sender.share += scale * (double)entry->received;
        sender.forgone +=
            scale * (double)entry->slipped / (double)flow_group_interval(group, entry);
    }
    return sender;
}

/* Jain's index, and the sender that got least. Returns that one's part of an equal share. */
static struct estimate describe_shares(const struct incast *incast, struct sender_load *slowest,
                                       struct result *result)
{
    const struct flow_group *group = incast->group;
    const double count = (double)group->senders;
    double sum = 0;
    double squares = 0;
    struct estimate total = {0, 0, 0};
    for (size_t i = 0; i < group->senders; i++) {
        const struct sender_load each = sender_load_of(group, i);
        const struct estimate percent = flow_group_percent(group, each.first->flow, each.received);
        sum += each.share;
        squares += each.share * each.share;
        total = estimate_sum(total, percent);
        *slowest = i == 0 || each.share < slowest->share ? each : *slowest;
        result_series(
            result, "sender", "share_percent", (double)(i + 1),
            estimate_rounded(flow_group_allow_for(percent, flow_group_stalled_share(group) / count),
                             0.01));
    }
    const double index = squares > 0 ? 100 * sum * sum / (count * squares) : 0;
    const double slack = 200 * count / fmax(1, sum);
    const double least = slowest->share;
    const struct estimate part =
        estimate_scaled((struct estimate){least, fmax(0, least - 1), least + 1 + slowest->forgone},
                        100 * count / fmax(1, sum));
    total = flow_group_allow_for(estimate_scaled(total, has_two_ports(incast) ? 0.5 : 1),
                                 flow_group_stalled_share(group));
    result_metric(result, "throughput_percent", estimate_rounded(total, 0.1));
    result_metric(
        result, "fairness_percent",
        estimate_rounded((struct estimate){index, fmax(0, index - slack), fmin(100, index + slack)},
                         0.1));
    result_metric(result, "slowest_share_percent", estimate_rounded(part, 0.1));
    /* Several cores may send more than the tester's NIC can take in. */
    if (total.high < LEAST_USUAL_PERCENT && !(incast->on_cores && flow_group_lost(group) > 0))
        warning_add(result,
                    "%s only %.0f%% full. Check that the device sends XON, and well "
                    "before its queue is empty.",
                    has_two_ports(incast) ? "the receivers' links were" : "port b's link was",
                    total.value);
    return part;
}

/* Senders are served in lumps, one for each XOFF/XON cycle, and the window may cut one off. */
static struct estimate allow_for_one_cycle(const struct incast *incast, struct estimate part)
{
    part.high +=
        100 * (double)incast->group->count / fmax(1, (double)whole_load(incast).pauses.cycles);
    return part;
}

static bool sent_its_offer(const struct incast *incast, const struct sender_load *sender)
{
    const picos slot = flow_group_slot(incast->group, flow_from(sender->first->flow));
    return (double)(sender->sent * slot) / (double)incast->duration * WHOLE_PPM >=
           (double)sender->offer_ppm * LEAST_OFFERED_PERCENT / 100;
}

/* Has the senders nearly fill the receiving links, with no congestion. */
static bool receivers_keep_up(struct incast *incast)
{
    struct flow_group *group = incast->group;
    const double offers[] = {load_of(incast, has_two_ports(incast) ? 0 : incast->queue_count).offer,
                             load_of(incast, 1).offer};
    double carried = 0;
    for (struct group_flow *each = group->flows; each < group->flows + group->count; each++)
        each->offer_ppm =
            max_i64(1, llround((double)each->offer_ppm * NEARLY_FULL /
                               offers[flow_to(each->flow) != group->setup->receiver]));
    if (!trials_run(group->run, load_and_drain, incast))
        return false;
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++)
        carried += flow_group_percent(group, each->flow, each->received).value / 100;
    return flow_group_lost(group) == 0 && carried >= PROVES_RECEIVER * (1 + has_two_ports(incast));
}

/* Several cores, or two receivers on a card, may ask more of a NIC than it can take in, and some
 * NICs then drop frames without counting them. This leaves the group's figures spoiled. */
static bool judge_loss(struct incast *incast, struct result *result)
{
    const long lost = (long)flow_group_lost(incast->group);
    if (!flow_group_judge_loss(incast->group, result))
        return false;
    if ((incast->on_cores || has_two_ports(incast)) &&
        strcmp(result->code, "loss-despite-headroom") == 0 && !receivers_keep_up(incast))
        result_conclude(result, VERDICT_INCONCLUSIVE, "tester-may-drop",
                        "%ld frames were lost, but a full link does not arrive whole even with no "
                        "congestion, so the tester's NIC may have dropped them. Raise "
                        "traffic.frame_size.",
                        lost);
    return true;
}

/* A sender that is never paused gets all that it offers, however little. */
static void judge_sustained(struct incast *incast, struct result *result)
{
    const struct flow_group *group = incast->group;
    const struct queue_load load = whole_load(incast);
    const size_t unpaused = unpaused_queue(incast);
    struct sender_load slowest = {.first = group->flows};
    const struct estimate part = describe_shares(incast, &slowest, result);
    const char *port = group->setup->ports[flow_from(slowest.first->flow)].name;
    const double limit = (double)incast->params->min_share_ppm / 1e4;
    char subject[TEXT_BYTES] = "";
    text_append(subject, sizeof(subject), "No frame was lost, but port %s's part of an equal share",
                port);
    const struct check fairness = {.subject = subject,
                                   .bounds = allow_for_one_cycle(incast, part),
                                   .unit = CHECK_PERCENT,
                                   .limit = AT_LEAST(slowest.held_back ? limit : 0),
                                   .key = "min_share",
                                   .code = "unfair-share",
                                   .remedy = "Give every port the same XOFF threshold or alpha, "
                                             "and check for senders that share a link on the way.",
                                   .to_settle =
                                       "Raise `duration`, so that there are more pause cycles."};
    if (judge_loss(incast, result))
        return;
    if (load.pauses.paused == 0 || load.carried < LEAST_TURNOVER * load.backlog)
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
    else if (!slowest.held_back && part.low < limit && !sent_its_offer(incast, &slowest))
        result_conclude(result, VERDICT_INCONCLUSIVE, "rate-not-reached",
                        "No frame was lost, but the tester sent too little from port %s to show "
                        "whether it gets its share. Raise traffic.frame_size, or lower `senders`.",
                        port);
    else
        result_check(result, &fairness);
    result_explain_pass(
        result, "No loss from %zu senders in %s, and the slowest got %.0f%% of an equal share.",
        group->senders, time_text(incast->duration).text, part.value);
}

static void judge_bursts(struct incast *incast, struct result *result)
{
    const struct flow_group *group = incast->group;
    result_count(result, "burst_frames", incast->burst_frames);
    if (judge_loss(incast, result))
        return;
    if (incast->kept_up < LEAST_SENT && flow_group_pauses(group).xoffs == 0) {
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

/* What is offered to the receiving link that gets least, as a part of it. */
static double least_offer(const struct incast *incast)
{
    return has_two_ports(incast) ? fmin(load_of(incast, 0).offer, load_of(incast, 1).offer)
                                 : whole_load(incast).offer;
}

static bool is_overloaded(struct incast *incast, enum incast_case which, struct result *result)
{
    struct flow_group *group = incast->group;
    const char *link = has_two_ports(incast) ? "a receiver's" : "port b's";
    if (least_offer(incast) <= LEAST_OVERLOAD) {
        result_conclude(result, VERDICT_UNSUPPORTED, "no-overload",
                        "The senders offer only %.0f%% of %s link, and an incast needs over "
                        "110%%. Raise traffic.rate or `senders`.",
                        100 * least_offer(incast), link);
        return false;
    }
    if (incast->on_cores && which != MICROBURSTS)
        incast->kept_up = group_on_cores_rehearse(group);
    for (struct group_flow *each = group->flows; each < group->flows + group->count; each++)
        each->offer_ppm = max_i64(1, llround(incast->kept_up * (double)each->offer_ppm));
    if (least_offer(incast) <= LEAST_OVERLOAD)
        result_conclude(result, VERDICT_INCONCLUSIVE, "rate-not-reached",
                        "The tester's cores and NICs can offer only %.0f%% of %s link, and an "
                        "incast needs over 110%%. Raise traffic.frame_size, or add `cores`.",
                        100 * least_offer(incast), link);
    else if (incast->kept_up < 1)
        result_note(result,
                    "Each sender offered %.0f%% of traffic.rate, which is what the tester can keep "
                    "up from all at once. That is %.0f%% of %s link.",
                    100 * incast->kept_up, 100 * least_offer(incast), link);
    return least_offer(incast) > LEAST_OVERLOAD;
}

/* Flow i is from sender i, modulo their number. Two priorities halve each sender's rate, and two
 * ports have half of the senders each. */
static void add_flows(const struct incast *incast)
{
    struct flow_group *group = incast->group;
    const bool two_priorities = incast->queue_count > 1 && !has_two_ports(incast);
    for (size_t i = 0; i < group->senders * (1 + two_priorities); i++) {
        const size_t queue = two_priorities ? i / group->senders : i % incast->queue_count;
        struct group_flow *entry =
            flow_group_add_at_rate(group, sender_port(group->run, i % group->senders),
                                   incast->queues[queue].port, incast->queues[queue].priority);
        entry->offer_ppm = max_i64(1, entry->offer_ppm / (1 + two_priorities));
    }
    group->second_priority = two_priorities ? incast->queues[1].priority : -1;
}

/* A priority that the DUT serves first may get all that it offers. It is then given three quarters
 * of each sender's rate. */
static bool run_sustained(struct incast *incast)
{
    struct flow_group *group = incast->group;
    if (!trials_run(group->run, sustain, incast))
        return false;
    const size_t unpaused = unpaused_queue(incast);
    if (group->second_priority < 0 || unpaused == incast->queue_count || flow_group_lost(group) > 0)
        return true;
    for (struct group_flow *each = group->flows; each < group->flows + group->count; each++)
        each->offer_ppm += each->offer_ppm / (goes_to(incast, each, unpaused) ? 2 : -2);
    return trials_run(group->run, sustain, incast);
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

static void run_case(struct run *run, struct incast *incast, enum incast_case which)
{
    const size_t senders = (size_t)incast->params->senders - (which == TWO_PORTS);
    struct result *result =
        run_begin_result(run, incast_procedure.name, run_setup(run)->traffic.frame_bytes);
    incast->queue_count = which >= TWO_PRIORITIES ? 2 : 1;
    name_case(run, incast, which, result);
    text_append(result->method, sizeof(result->method),
                "Numbered frames from every sender at once, which obey the device's pauses in "
                "software. Loss is an exact count; latency is by the CPU's clock.");
    result_parameter(result, "duration_ms", (double)incast->duration / MILLISECOND);
    if (incast->on_cores)
        result_parameter(result, "cores", (double)engine_config(run_engine(run))->cores.count);
    run_progress(run, 0, 0, "incast: %s", result->subject);
    incast->group = flow_group_create(run, senders, result);
    if (incast->group)
        add_flows(incast);
    if (incast->group && is_overloaded(incast, which, result) &&
        (which == MICROBURSTS
             ? trials_run(run, incast->on_cores ? send_bursts_on_cores : send_bursts, incast)
             : run_sustained(incast))) {
        describe(incast, result);
        (which == MICROBURSTS ? judge_bursts : judge_sustained)(incast, result);
    }
    flow_group_destroy(incast->group);
    run_end_result(run, result);
}

static void run_two_at_once(struct run *run, struct incast *incast)
{
    const struct number_list *lossless = &run_setup(run)->declared.lossless;
    const size_t senders = (size_t)incast->params->senders;
    const int64_t at_once = incast->params->at_once;
    const bool on_priorities = at_once_on_priorities(run, at_once, incast_procedure.name);
    for (size_t i = 0; on_priorities && i < lossless->count; i++) {
        incast->queues[1] = incast->queues[0];
        incast->queues[1].priority = (int)lossless->items[i];
        if (incast->queues[1].priority != incast->queues[0].priority)
            run_case(run, incast, TWO_PRIORITIES);
    }
    incast->queues[1] = incast->queues[0];
    incast->queues[1].port = sender_port(run, senders - 1);
    if (at_once_runs(at_once, AT_ONCE_PORTS, senders >= SENDERS_FOR_TWO_PORTS))
        run_case(run, incast, TWO_PORTS);
}

static void run_incast(struct run *run, const struct params *params)
{
    struct incast incast = {
        .params = params,
        .kept_up = 1,
        .on_cores = engine_config(run_engine(run))->cores.count > 1,
        .queues = {{run_setup(run)->receiver, (int)run_setup(run)->traffic.priority}},
        .duration = params->duration,
        .burst_frames = divide_up(params->burst_bytes, run_setup(run)->traffic.frame_bytes),
        .bursts = params->bursts,
    };
    run_case(run, &incast, SUSTAINED);
    if (incast.bursts > 0)
        run_case(run, &incast, MICROBURSTS);
    run_two_at_once(run, &incast);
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
