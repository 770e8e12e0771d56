#include "pfc_engine/procedure/requirement.h"

#include <stdio.h>

#include "pfc_engine/formula/allowance.h"
#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/procedure/held_queue.h"

struct sourced_time {
    struct span bounds;
    char source[TEXT_BYTES + 64];
};

static struct sourced_time exactly(picos time, const char *source)
{
    struct sourced_time out = {.bounds = {time, time}};
    snprintf(out.source, sizeof(out.source), "%s", source);
    return out;
}

/* A figure in the profile is never lowered by a measurement. */
static struct sourced_time local_delay(const struct run *run, const struct thresholds *found)
{
    const picos given = run->setup->deployment.local_delay;
    if (found->has_pause_delay == FOUND && given < found->pause_delay.high)
        return (struct sourced_time){
            {max_i64(given, found->pause_delay.low), found->pause_delay.high},
            "measured, upper bound"};
    if (given != UNSET)
        return exactly(given, "deployment.local_delay");
    return exactly(ALLOWANCE_LOCAL_DELAY, "not measured: pfcbench's allowance");
}

static struct sourced_time peer_response(const struct run *run, int64_t speed_bps)
{
    const struct peer_response *peer = &run->setup->deployment.peer;
    struct sourced_time out = {peer->slowest, "deployment.peer_response"};
    if (peer->kind == PEER_STANDARD)
        out = exactly(allowance_for_peer(speed_bps), "the per-speed allowance");
    else if (peer->kind == PEER_MEASURED)
        out = (struct sourced_time){run->peer_slowest, "this device's slowest, upper bound"};
    else if (peer->kind == PEER_FROM_FILE)
        snprintf(out.source, sizeof(out.source), "%s in %s",
                 peer->file_is_modelled ? "MODELLED," : "upper bound", peer->file);
    return out;
}

static void add_terms(const struct headroom_link *link, const struct sourced_time *local,
                      const struct sourced_time *peer, struct result *result)
{
    const struct headroom_term_name *names = headroom_term_names;
    const struct headroom_need need = headroom_need(link);
    char *sources[HEADROOM_TERMS];
    const size_t size = sizeof(result->terms[0].source);
    for (size_t i = 0; i < HEADROOM_TERMS; i++)
        sources[i] = result_term(result, names[i].name, names[i].label, need.term_bytes[i])->source;
    text_append(sources[TERM_MAX_FRAME], size, "%ld B, deployment.max_frame",
                (long)link->max_frame_bytes);
    text_append(sources[TERM_PFC_FRAME], size, "%d B", MIN_FRAME_BYTES);
    text_append(sources[TERM_LOCAL_DELAY], size, "%s, %s", time_text(link->local_delay).text,
                local->source);
    text_append(sources[TERM_CABLE], size, "%s, deployment.cable",
                length_text(link->cable_mm).text);
    text_append(sources[TERM_EXTRA_DELAY], size, "%s, deployment.extra_delay",
                time_text(link->extra_delay).text);
    text_append(sources[TERM_PEER_RESPONSE], size, "%s, %s", time_text(link->peer_response).text,
                peer->source);
    text_append(sources[TERM_LOSSLESS_FRAME], size, "%ld B, deployment.lossless_frame",
                (long)link->lossless_frame_bytes);
    text_append(sources[TERM_MARGIN], size, "deployment.margin");
}

/* The value is the figure that a pass rests on. */
static struct estimate worst_case(struct count_range range, int64_t scale)
{
    struct estimate estimate = estimate_of_count(range, scale);
    estimate.value = estimate.high;
    return estimate;
}

static void work_out(const struct run *run, const struct thresholds *found,
                     struct requirement *requirement, struct result *result)
{
    const struct deployment *deployment = &run->setup->deployment;
    const int64_t speed = bench_speed(&run->bench, run->setup->sender);
    const struct sourced_time local = local_delay(run, found);
    const struct sourced_time peer = peer_response(run, speed);
    struct headroom_link *best = &requirement->best;
    struct headroom_link *worst = &requirement->worst;
    *worst = (struct headroom_link){
        .speed_bps = speed,
        .max_frame_bytes = deployment->max_frame_bytes,
        .local_delay = local.bounds.high,
        .cable_mm = deployment->cable_mm,
        .extra_delay = deployment->extra_delay,
        .peer_response = peer.bounds.high,
        .lossless_frame_bytes = deployment->lossless_frame_bytes,
        .margin = deployment->margin,
    };
    *best = *worst;
    best->local_delay = local.bounds.low;
    best->peer_response = peer.bounds.low;
    requirement->frames = (struct count_range){headroom_required_frames(best, found->frame_bytes),
                                               headroom_required_frames(worst, found->frame_bytes)};

    const struct count_range wire = {headroom_need(best).total_bytes,
                                     headroom_need(worst).total_bytes};
    result_metric(result, "required_frames", worst_case(requirement->frames, 1));
    result_metric(result, "required_bytes", worst_case(requirement->frames, found->frame_bytes));
    result_metric(result, "required_wire_bytes", worst_case(wire, 1));
    add_terms(worst, &local, &peer, result);
}

static bool has_peer_response(const struct run *run, struct result *result)
{
    if (run->setup->deployment.peer.kind != PEER_MEASURED || run->peer_finding == PEER_BOUNDED)
        return true;
    if (run->peer_finding == PEER_IGNORES_PAUSES)
        result_judge(result, VERDICT_FAIL,
                     "The peer is another unit of this device, which ignored a pause: no headroom "
                     "is enough for that.");
    else
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "deployment.peer_response is \"measured\", but pause-response gave no bound "
                     "on the slowest response. Cure that test first, or give a time.");
    return false;
}

static bool can_see_xoff(const struct run *run, struct result *result)
{
    if (xoff_can_be_seen(run))
        return true;
    result_judge(result, VERDICT_UNSUPPORTED,
                 "The NIC of port %s shows neither the pause frames that it receives nor a count "
                 "of them, so the XOFF point can't be found. Send from a NIC that does, or give "
                 "device.counters and device.xoff_counter.",
                 run->setup->ports[run->setup->sender].name);
    return false;
}

static bool find_drop_point(struct run *run, const struct test_setup *test,
                            struct thresholds *found, struct result *result)
{
    if (!capacity_find(run, test, found))
        return false;
    if (found->has_capacity == ABSENT && run_is_on_nic(run)) {
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "The NIC counted no drop in %ld frames, so the drop point was not found. "
                     "Check that device.stall does stall its receiver, and device.drop_counter.",
                     (long)found->capacity.low);
        return false;
    }
    if (found->has_capacity == ABSENT) {
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "None of %ld frames was lost behind the pause, so the drop point was not "
                     "found. Check that the tester's NIC does not obey PFC, or raise the test's "
                     "max_buffer.",
                     (long)found->capacity.low);
        return false;
    }
    result_metric(result, "capacity_frames", estimate_of_count(found->capacity, 1));
    result_metric(result, "capacity_bytes", estimate_of_count(found->capacity, found->frame_bytes));
    return true;
}

static bool find_xoff_point(struct run *run, const struct test_setup *test,
                            struct thresholds *found, struct result *result)
{
    const struct setup *setup = run->setup;
    if (!xoff_find(run, test, found))
        return false;
    if (found->has_xoff == ABSENT) {
        const bool proven =
            bench_abilities(&run->bench, setup->sender)->pause_view == PAUSES_AS_FRAMES ||
            run->survey.pauses_show || bench_pauses_heard(&run->bench, setup->sender).xoff > 0;
        result_judge(result, proven ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
                     "The device dropped after %ld frames, and no XOFF came first. Turn on the "
                     "sending of PFC for priority %ld on the port cabled to %s.%s",
                     (long)found->capacity.low, (long)setup->traffic.priority,
                     setup->ports[setup->sender].name,
                     proven ? ""
                            : " The tester's NIC may also be hiding pause frames, which looks the "
                              "same, so this is not a failure. Calibrate it, or give "
                              "device.counters and device.xoff_counter.");
        return false;
    }
    if (!found->xoff_confirmed) {
        result_judge(
            result, VERDICT_INCONCLUSIVE,
            "The XOFF point would not hold still: the device's pauses come very late, or for some "
            "other reason than our frames. Check that nothing else uses its buffer.");
        return false;
    }
    static const char *const witnesses[] = {[WITNESS_FRAMES] = "its pause frames",
                                            [WITNESS_NIC_COUNTER] = "the tester NIC's counter",
                                            [WITNESS_OBEYING_NIC] =
                                                "the tester NIC's counter, with its PFC on",
                                            [WITNESS_DEVICE_COUNTER] = "the device's own counter"};
    if (found->witness != WITNESS_FRAMES)
        result_fact(result, "xoff_seen_by", "%s", witnesses[found->witness]);
    result_metric(result, "xoff_frames", estimate_of_count(found->xoff, 1));
    result_metric(result, "xoff_bytes", estimate_of_count(found->xoff, found->frame_bytes));
    return true;
}

bool requirement_measure(struct run *run, const struct test_setup *test, struct thresholds *found,
                         struct requirement *requirement, struct result *result)
{
    result_parameter(result, "speed_bps", (double)bench_speed(&run->bench, run->setup->sender));
    result_parameter(result, "cable_m", (double)run->setup->deployment.cable_mm / 1000);
    if (!run_can_send(run, found->frame_bytes, result) || !held_is_possible(run, result) ||
        !can_see_xoff(run, result) || !has_peer_response(run, result) ||
        !find_drop_point(run, test, found, result) || !find_xoff_point(run, test, found, result) ||
        !pause_delay_find(run, found))
        return false;
    if (found->has_pause_delay == FOUND)
        result_metric(result, "local_delay_ns", estimate_of_span(found->pause_delay));
    work_out(run, found, requirement, result);
    return true;
}

void requirement_summarise(const struct run *run, const struct requirement *requirement, char *text,
                           size_t size)
{
    snprintf(text, size, "%s of cable and a %speer that takes %s",
             length_text(requirement->worst.cable_mm).text,
             run->setup->deployment.peer.file_is_modelled ? "MODELLED " : "",
             time_text(requirement->worst.peer_response).text);
}

void requirement_qualify(const struct run *run, const struct number_list *sizes,
                         const struct thresholds *found, struct result *result)
{
    const struct deployment *deployment = &run->setup->deployment;
    if (result->verdict != VERDICT_PASS)
        return;
    if (!number_list_has(sizes, deployment->min_frame_bytes))
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "There is enough headroom at this size, but small frames are the worst case "
                     "and %ld B was not tried. Add it to frame_sizes, or set deployment.min_frame "
                     "to the smallest frame that production sends.",
                     (long)deployment->min_frame_bytes);
    else if (run->trials.ignored_holds > 0)
        result_judge(
            result, VERDICT_INCONCLUSIVE,
            "There is enough headroom at this size, but the device sent on through %ld of the "
            "pauses that held its queue. Run pause-response, and check its PFC watchdog.",
            (long)run->trials.ignored_holds);
    else if (found->has_pause_delay != FOUND && deployment->local_delay == UNSET)
        text_append(result->reason, sizeof(result->reason),
                    " This assumes that the device sends its pause within %s.",
                    time_text(ALLOWANCE_LOCAL_DELAY).text);
}
