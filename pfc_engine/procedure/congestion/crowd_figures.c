/* What a crowd's window comes to. */
#include <math.h>

#include "pfc_engine/procedure/burst.h"
#include "pfc_engine/procedure/congestion/crowd.h"
#include "pfc_engine/procedure/requirement.h"

int64_t member_lost(const struct member *member)
{
    return member->flow->sent - member->flow->sink.received;
}

int64_t crowd_lost(const struct crowd *crowd)
{
    int64_t lost = 0;
    for (size_t i = 0; i < crowd->count; i++)
        if (number_list_has(&crowd->run->setup->declared.lossless,
                            crowd->members[i].flow->priority))
            lost += member_lost(&crowd->members[i]);
    return lost;
}

struct estimate crowd_rate(const struct crowd *crowd, int64_t events)
{
    const struct estimate count = {(double)events, fmax(0, (double)events - 1), (double)events + 1};
    const struct estimate length = {(double)span_middle(crowd->length), (double)crowd->length.low,
                                    (double)crowd->length.high};
    return estimate_scaled(estimate_ratio(count, length), (double)SECOND);
}

struct estimate crowd_percent(const struct crowd *crowd, const struct member *member)
{
    const struct flow *flow = member->flow;
    const picos slot = slot_time(flow->frame_bytes, bench_speed(&crowd->run->bench, flow->to));
    return estimate_scaled(crowd_rate(crowd, member->received), 100 * (double)slot / SECOND);
}

double crowd_stalled_share(const struct crowd *crowd)
{
    return fmin(1, (double)crowd->stalled / (double)crowd->length.low);
}

struct estimate crowd_allow_for(struct estimate percent, double stalled_share)
{
    const double doubt = 100 * stalled_share;
    return (struct estimate){percent.value, fmax(0, percent.low - doubt), percent.high + doubt};
}

struct lane_activity crowd_pauses(const struct crowd *crowd)
{
    const struct setup *setup = crowd->run->setup;
    struct lane_activity all = {0};
    for (size_t port = 0; port < setup->port_count; port++) {
        const struct lane_activity *lane = &crowd->pauses[port].lanes[setup->traffic.priority];
        all.xoffs += lane->xoffs;
        all.xons += lane->xons;
        all.cycles += lane->cycles;
        all.paused += lane->paused;
    }
    return all;
}

/* The most frames that a sender of ours puts on the wire after the device's pause has left it. */
static int64_t overshoot_frames(const struct crowd *crowd)
{
    const struct run *run = crowd->run;
    int64_t most = 0;
    for (size_t i = 0; i < crowd->count; i++) {
        const struct flow *flow = crowd->members[i].flow;
        const picos slot = slot_time(flow->frame_bytes, bench_speed(&run->bench, flow->from));
        most = max_i64(most, divide_up(run->survey.loop.high + flow->pacer.lead, slot) + 2);
    }
    return most;
}

static void judge_by_headroom(const struct crowd *crowd, const struct thresholds *found,
                              const struct requirement *requirement, struct result *result)
{
    struct run *run = crowd->run;
    const struct line_rate rate = line_rate_of(run);
    const long lost = (long)crowd_lost(crowd);
    const picos slot = slot_time(found->frame_bytes, requirement->worst.speed_bps);
    const long overshoot =
        (long)(overshoot_frames(crowd) + divide_up(requirement->worst.local_delay, slot));
    const long most_room = (long)found->shortest_headroom;
    const long least_room = (long)found->headroom.low;
    char link[160];
    requirement_summarise(run, requirement, link, sizeof(link));
    if (found->witness != WITNESS_FRAMES)
        result_tester_lacks(
            result, "pause-frames",
            "%ld frames were lost, but the tester's NIC hides the device's pauses, so "
            "its senders could not obey them. Use a NIC that shows pause frames.",
            lost);
    else if (most_room < requirement->frames.low)
        result_judge(result, VERDICT_FAIL,
                     "The device lost %ld lossless frames. A port holds %ld frames above XOFF, and "
                     "needs %ld with %s. Raise its headroom.",
                     lost, most_room, (long)requirement->frames.high, link);
    else if (!rate.is_reached || rate.frame_bytes > found->frame_bytes)
        result_tester_lacks(
            result, "line-rate",
            "%ld frames were lost, but the tester's NIC is slower than its link with "
            "frames of %ld B, so they queue in it and it stops late. Raise "
            "traffic.frame_size.",
            lost, (long)found->frame_bytes);
    else if (least_room >= overshoot)
        result_judge(result, VERDICT_FAIL,
                     "The device lost %ld lossless frames, although one port alone has room for "
                     "all that we send after its pause. Raise the shared headroom pool, and take "
                     "any egress limit or WRED drop off the lossless queue.",
                     lost);
    else
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "%ld frames were lost, but the tester stops more slowly than production's "
                     "peer: it may send %ld frames after XOFF, and a port holds %ld. Raise the "
                     "headroom for this test, or lower traffic.rate.",
                     lost, overshoot, least_room);
}

void crowd_judge_loss(const struct crowd *crowd, const struct test_setup *test,
                      struct result *result)
{
    struct run *run = crowd->run;
    const struct test_setup search = congestion_threshold_search(test);
    struct thresholds *found = thresholds_for(run, run->setup->traffic.frame_bytes);
    struct requirement requirement;
    struct results aside = {0};
    struct result *one_port = results_add(&aside, result->name);
    if (requirement_measure(run, &search, found, &requirement, one_port))
        judge_by_headroom(crowd, found, &requirement, result);
    else if (one_port->reason[0] != '\0')
        result_judge(result, one_port->verdict, "%ld lossless frames were lost. %s",
                     (long)crowd_lost(crowd), one_port->reason);
    results_release(&aside);
}
