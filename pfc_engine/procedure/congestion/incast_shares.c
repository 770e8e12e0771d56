#include "pfc_engine/procedure/congestion/incast_shares.h"

#include <math.h>

#include "pfc_engine/formula/warning.h"
#include "pfc_engine/result/check.h"

/* A receiving link that is less full earns a warning. */
#define LEAST_USUAL_PERCENT 90
/* Of a sender's offer: with less, it is the tester that kept its share low. */
#define LEAST_OFFERED 0.9

/* A sender's flows in the window, over its priorities. */
struct sender_load {
    const struct flow *flow; /* the first of them */
    int64_t sent;
    int64_t received;
    int64_t offer_ppm;
    bool was_paused;
    /* These two are in frames, and scaled to port b's where the sender has another receiver. */
    double share;
    double forgone; /* by which its cores fell behind */
};

struct shares {
    struct sender_load senders[MAX_PORTS];
    size_t count;
    double sum;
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
    struct sender_load sender = {.flow = group->flows[index].flow};
    const size_t port = flow_from(sender.flow);
    const double scale = mean_received_at(group, group->setup->receiver) /
                         mean_received_at(group, flow_to(sender.flow));
    for (size_t i = index; i < group->count; i += group->senders) {
        const struct group_flow *entry = &group->flows[i];
        sender.sent += entry->sent;
        sender.received += entry->received;
        sender.offer_ppm += entry->offer_ppm;
        sender.was_paused |= group->pauses[port].classes[flow_priority(entry->flow)].paused > 0;
        sender.share += scale * (double)entry->received;
        sender.forgone +=
            scale * (double)entry->slipped / (double)flow_group_interval(group, entry);
    }
    return sender;
}

static struct shares shares_of(const struct flow_group *group)
{
    struct shares shares = {.count = group->senders};
    for (size_t i = 0; i < shares.count; i++) {
        shares.senders[i] = sender_load_of(group, i);
        shares.sum += shares.senders[i].share;
    }
    return shares;
}

/* Of those that were paused, if `only_paused` and there are any. */
static const struct sender_load *slowest_of(const struct shares *shares, bool only_paused)
{
    const struct sender_load *slowest = shares->senders;
    for (const struct sender_load *each = slowest + 1; each < shares->senders + shares->count;
         each++)
        if (only_paused && each->was_paused != slowest->was_paused ? each->was_paused
                                                                   : each->share < slowest->share)
            slowest = each;
    return slowest;
}

/* In percent of an equal share. */
static struct estimate part_of_equal(const struct shares *shares, const struct sender_load *sender)
{
    const double frames = sender->share;
    return estimate_scaled(
        (struct estimate){frames, fmax(0, frames - 1), frames + 1 + sender->forgone},
        100 * (double)shares->count / fmax(1, shares->sum));
}

/* In percent. */
static struct estimate jains_index(const struct shares *shares)
{
    const double count = (double)shares->count;
    double squares = 0;
    for (size_t i = 0; i < shares->count; i++)
        squares += shares->senders[i].share * shares->senders[i].share;
    const double index = squares > 0 ? 100 * shares->sum * shares->sum / (count * squares) : 0;
    const double slack = 200 * count / fmax(1, shares->sum);
    return (struct estimate){index, fmax(0, index - slack), fmin(100, index + slack)};
}

void incast_describe_shares(const struct incast *incast, struct result *result)
{
    const struct flow_group *group = incast->group;
    const struct shares shares = shares_of(group);
    const double stalled = flow_group_stalled_share(group);
    const bool has_two_ports = incast_has_two_ports(incast);
    struct estimate total = {0, 0, 0};
    for (size_t i = 0; i < shares.count; i++) {
        const struct sender_load *sender = &shares.senders[i];
        const struct estimate percent = flow_group_percent(group, sender->flow, sender->received);
        total = estimate_sum(total, percent);
        result_series(
            result, "sender", "share_percent", (double)(i + 1),
            estimate_rounded(flow_group_allow_for(percent, stalled / (double)shares.count), 0.01));
    }
    total = flow_group_allow_for(estimate_scaled(total, has_two_ports ? 0.5 : 1), stalled);
    result_metric(result, "throughput_percent", estimate_rounded(total, 0.1));
    result_metric(result, "fairness_percent", estimate_rounded(jains_index(&shares), 0.1));
    result_metric(result, "slowest_share_percent",
                  estimate_rounded(part_of_equal(&shares, slowest_of(&shares, false)), 0.1));
    /* Several cores may send more than the tester's NIC can take in. */
    if (total.high < LEAST_USUAL_PERCENT && !(incast->on_cores && flow_group_lost(group) > 0))
        warning_add(result,
                    "%s only %.0f%% full. Check that the device sends XON, and well "
                    "before its queue is empty.",
                    has_two_ports ? "the receivers' links were" : "port b's link was", total.value);
}

static const char *port_of(const struct incast *incast, const struct sender_load *sender)
{
    return incast->group->setup->ports[flow_from(sender->flow)].name;
}

/* Senders are served in lumps, one for each XOFF/XON cycle, and the window may cut one off. */
static struct estimate allow_for_one_cycle(const struct incast *incast, struct estimate part)
{
    const double cycles = (double)incast_whole_load(incast).pauses.cycles;
    part.high += 100 * (double)incast->group->count / fmax(1, cycles);
    return part;
}

static bool sent_its_offer(const struct incast *incast, const struct sender_load *sender)
{
    const picos slot = flow_group_slot(incast->group, flow_from(sender->flow));
    return (double)(sender->sent * slot) / (double)incast->duration * WHOLE_PPM >=
           (double)sender->offer_ppm * LEAST_OFFERED;
}

void incast_judge_shares(const struct incast *incast, int64_t min_share_ppm, struct result *result)
{
    const struct shares shares = shares_of(incast->group);
    const struct sender_load *slowest = slowest_of(&shares, true);
    const struct estimate part = part_of_equal(&shares, slowest);
    const double limit = (double)min_share_ppm / 1e4;
    /* A sender that is never paused gets all that it offers, however little. */
    for (const struct sender_load *each = shares.senders; each < shares.senders + shares.count;
         each++)
        if (!each->was_paused && part_of_equal(&shares, each).low < limit &&
            !sent_its_offer(incast, each))
            result_conclude_if_heavier(
                result, VERDICT_INCONCLUSIVE, "rate-not-reached",
                "No frame was lost, but the tester sent too little from port %s to show whether it "
                "gets its share. Raise traffic.frame_size, or lower `senders`.",
                port_of(incast, each));
    char subject[TEXT_BYTES] = "";
    text_append(subject, sizeof(subject), "No frame was lost, but port %s's part of an equal share",
                port_of(incast, slowest));
    const struct check fairness = {
        .subject = subject,
        .bounds = allow_for_one_cycle(incast, part),
        .unit = CHECK_PERCENT,
        .limit = AT_LEAST(limit),
        .key = "min_share",
        .code = "unfair-share",
        .remedy = "Give every port the same XOFF threshold or alpha, and check for senders that "
                  "share a link on the way.",
        .to_settle = "Raise `duration`, so that there are more pause cycles."};
    result_check(result, &fairness);
    result_explain_pass(
        result, "No loss from %zu senders in %s, and the slowest%s got %.0f%% of an equal share.",
        shares.count, time_text(incast->duration).text,
        slowest == slowest_of(&shares, false) ? "" : " that was paused", part.value);
}
