#include "pfc_engine/procedure/congestion/incast_load.h"

#include <math.h>

#include "pfc_engine/fixture/group_on_cores.h"
#include "pfc_engine/fixture/thresholds.h"

/* Of the receiver's link: a smaller offer proves nothing about congestion. */
#define LEAST_OVERLOAD 1.1
/* Of a link: what is offered to see whether the tester can receive it, and what must arrive. */
#define NEARLY_FULL 0.99
#define PROVES_RECEIVER 0.94

enum {
    /* A window in which a sender's backlog is not served so many times says nothing of shares. */
    LEAST_TURNOVER = 2
};

static bool goes_to(const struct incast *incast, const struct group_flow *entry, size_t queue)
{
    return flow_to(entry->flow) == incast->queues[queue].port &&
           flow_priority(entry->flow) == incast->queues[queue].priority;
}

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

struct queue_load incast_whole_load(const struct incast *incast)
{
    return load_of(incast, incast->queue_count);
}

bool incast_was_too_short(const struct incast *incast)
{
    const struct queue_load load = incast_whole_load(incast);
    return load.pauses.paused == 0 || load.carried < LEAST_TURNOVER * load.backlog;
}

bool incast_has_two_ports(const struct incast *incast)
{
    return incast->queues[incast->queue_count - 1].port != incast->queues[0].port;
}

size_t incast_unpaused_queue(const struct incast *incast)
{
    size_t queue = 0;
    while (queue < incast->queue_count && load_of(incast, queue).pauses.paused > 0)
        queue++;
    return queue;
}

void incast_add_flows(const struct incast *incast)
{
    struct flow_group *group = incast->group;
    const bool two_priorities = incast->queue_count > 1 && !incast_has_two_ports(incast);
    for (size_t i = 0; i < group->senders * (1 + two_priorities); i++) {
        const size_t queue = two_priorities ? i / group->senders : i % incast->queue_count;
        struct group_flow *entry =
            flow_group_add_at_rate(group, sender_port(group->run, i % group->senders),
                                   incast->queues[queue].port, incast->queues[queue].priority);
        entry->offer_ppm = max_i64(1, entry->offer_ppm / (1 + two_priorities));
    }
    group->second_priority = two_priorities ? incast->queues[1].priority : -1;
}

/* What is offered to the receiving link that gets least, as a part of it. */
static double least_offer(const struct incast *incast)
{
    return incast_has_two_ports(incast) ? fmin(load_of(incast, 0).offer, load_of(incast, 1).offer)
                                        : incast_whole_load(incast).offer;
}

bool incast_can_overload(struct incast *incast, bool rehearses, struct result *result)
{
    struct flow_group *group = incast->group;
    const char *link = incast_has_two_ports(incast) ? "a receiver's" : "port b's";
    if (least_offer(incast) <= LEAST_OVERLOAD) {
        result_conclude(result, VERDICT_UNSUPPORTED, "no-overload",
                        "The senders offer only %.0f%% of %s link, and an incast needs over "
                        "110%%. Raise traffic.rate or `senders`.",
                        100 * least_offer(incast), link);
        return false;
    }
    if (incast->on_cores && rehearses)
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
                fmax(LEAST_OVERLOAD * (double)load.carried, INCAST_LEAST_SENT * (double)load.due) &&
            (group->second_priority < 0 ||
             (double)load.offered < INCAST_LEAST_SENT * (double)load.due))
            trial_void(group->run, VOID_RATE_NOT_REACHED);
    }
    /* No check of the wiring has tried the paths to the second receiver. */
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++)
        if (flow_to(each->flow) != group->setup->receiver &&
            group_flow_lost(each) == group_flow_sent(each))
            trial_void(group->run, VOID_NOTHING_ARRIVED);
}

/* A trial that lost frames is never repeated. */
static bool sustain_long_enough(struct incast *incast)
{
    while (trials_run(incast->group->run, sustain, incast)) {
        if (flow_group_lost(incast->group) > 0 || !incast_was_too_short(incast) ||
            incast->duration >= incast->longest_duration)
            return true;
        incast->duration = min_i64(2 * incast->duration, incast->longest_duration);
    }
    return false;
}

/* A priority that the DUT serves first may get all that it offers. It is then given three quarters
 * of each sender's rate. */
bool incast_sustain(struct incast *incast)
{
    struct flow_group *group = incast->group;
    if (!sustain_long_enough(incast))
        return false;
    const size_t unpaused = incast_unpaused_queue(incast);
    if (group->second_priority < 0 || unpaused == incast->queue_count || flow_group_lost(group) > 0)
        return true;
    for (struct group_flow *each = group->flows; each < group->flows + group->count; each++)
        each->offer_ppm += each->offer_ppm / (goes_to(incast, each, unpaused) ? 2 : -2);
    return sustain_long_enough(incast);
}

/* A tester that falls behind spreads a burst out, so one that brought no pause proves nothing. */
static void check_burst_rate(const struct incast *incast)
{
    const struct flow_group *group = incast->group;
    for (const struct group_flow *each = group->flows; each < group->flows + group->count; each++) {
        const double planned = (double)(each->sent * flow_group_interval(group, each));
        if (flow_group_lost(group) == 0 && incast_whole_load(incast).pauses.xoffs == 0 &&
            planned < INCAST_LEAST_SENT * (planned + (double)each->slipped))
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

bool incast_send_bursts(struct incast *incast)
{
    return trials_run(incast->group->run, incast->on_cores ? send_bursts_on_cores : send_bursts,
                      incast);
}

bool incast_receivers_keep_up(struct incast *incast)
{
    struct flow_group *group = incast->group;
    const double offers[] = {
        load_of(incast, incast_has_two_ports(incast) ? 0 : incast->queue_count).offer,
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
    return flow_group_lost(group) == 0 &&
           carried >= PROVES_RECEIVER * (1 + incast_has_two_ports(incast));
}
