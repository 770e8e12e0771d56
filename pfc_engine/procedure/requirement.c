#include "pfc_engine/procedure/requirement.h"

#include <stdio.h>

#include "pfc_engine/formula/allowance.h"
#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/procedure/cells.h"
#include "pfc_engine/procedure/held_queue.h"
#include "pfc_engine/procedure/pause_delay.h"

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

/* A figure in the profile is never lowered by a measurement. Hardware stamps raise it to their
 * upper bound; the coarser methods do so only if they show it to be too low. */
static struct sourced_time local_delay(const struct run *run, const struct pause_delay *measured)
{
    const picos given = run->setup->deployment.local_delay;
    const struct span bounds = measured->bounds;
    if (measured->finding == FOUND &&
        given < (measured->method == DELAY_BY_STAMPS ? bounds.high : bounds.low))
        return (struct sourced_time){{max_i64(given, bounds.low), bounds.high},
                                     "measured, upper bound"};
    if (given != UNSET)
        return exactly(given, "deployment.local_delay");
    return (struct sourced_time){{0, ALLOWANCE_LOCAL_DELAY}, "unknown: only for sizing"};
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

static void name_frame(char *source, size_t size, int64_t least, int64_t most, const char *key)
{
    text_append(source, size, "%ld B, %s%s", (long)most, least < most ? "for want of " : "", key);
}

static void add_terms(const struct run *run, const struct requirement *requirement,
                      struct result *result)
{
    const struct headroom_link *link = &requirement->worst;
    const struct sourced_time local = local_delay(run, &requirement->measured);
    const struct sourced_time peer = peer_response(run, link->speed_bps);
    const struct headroom_term_name *names = headroom_term_names;
    const struct headroom_need need = headroom_need(link);
    char *sources[HEADROOM_TERMS];
    const size_t size = sizeof(result->terms[0].source);
    for (size_t i = 0; i < HEADROOM_TERMS; i++)
        sources[i] = result_term(result, names[i].name, names[i].label, need.term_bytes[i])->source;
    name_frame(sources[TERM_MAX_FRAME], size, requirement->best.max_frame_bytes,
               link->max_frame_bytes, "deployment.max_frame");
    text_append(sources[TERM_PFC_FRAME], size, "%d B", MIN_FRAME_BYTES);
    text_append(sources[TERM_LOCAL_DELAY], size, "%s, %s", time_text(link->local_delay).text,
                local.source);
    text_append(sources[TERM_CABLE], size, "%s, deployment.cable",
                length_text(link->cable_mm).text);
    text_append(sources[TERM_EXTRA_DELAY], size, "%s, deployment.extra_delay",
                time_text(link->extra_delay).text);
    text_append(sources[TERM_PEER_RESPONSE], size, "%s, %s", time_text(link->peer_response).text,
                peer.source);
    name_frame(sources[TERM_LOSSLESS_FRAME], size, requirement->best.lossless_frame_bytes,
               link->lossless_frame_bytes, "deployment.lossless_frame");
    text_append(sources[TERM_MARGIN], size, "deployment.margin");
}

/* The value is the figure that a pass rests on. */
static struct estimate worst_case(struct count_range range, int64_t scale)
{
    struct estimate estimate = estimate_of_count(range, scale);
    estimate.value = estimate.high;
    return estimate;
}

int64_t requirement_frames(const struct requirement *requirement, const struct headroom_link *link)
{
    return buffer_required_frames(link, requirement->storage, requirement->frame_bytes);
}

bool requirement_is_met(const struct requirement *requirement, int64_t held_frames)
{
    return requirement->delay_is_bounded && held_frames >= requirement->frames.high;
}

static void work_out(const struct run *run, size_t port, struct requirement *requirement)
{
    const struct deployment *deployment = &run->setup->deployment;
    const int64_t speed = bench_speed(&run->bench, port);
    const int64_t own_cable = port == run->setup->sender ? 0 : run->setup->ports[port].cable_mm;
    const bool takes_given = deployment->cable_is_given || port == run->setup->sender;
    const struct span local = local_delay(run, &requirement->measured).bounds;
    const struct span peer = peer_response(run, speed).bounds;
    struct headroom_link *worst = &requirement->worst;
    requirement->best = (struct headroom_link){
        .speed_bps = speed,
        .max_frame_bytes = deployment->max_frame_bytes,
        .local_delay = local.low,
        .cable_mm = max_i64(own_cable, takes_given ? deployment->cable_mm : 0),
        .extra_delay = deployment->extra_delay,
        .peer_response = peer.low,
        .lossless_frame_bytes = deployment->lossless_frame_bytes,
        .margin = deployment->margin,
        .last_frame_in_cells = true,
    };
    *worst = requirement->best;
    worst->max_frame_bytes = deployment->max_frame_most_bytes;
    worst->local_delay = local.high;
    worst->peer_response = peer.high;
    worst->lossless_frame_bytes = deployment->lossless_frame_most_bytes;
    requirement->delay_is_bounded =
        requirement->measured.finding == FOUND || deployment->local_delay != UNSET;
    requirement->frames = (struct count_range){requirement_frames(requirement, &requirement->best),
                                               requirement_frames(requirement, worst)};
}

struct requirement requirement_of_port(const struct run *run, const struct requirement *of_a,
                                       size_t port)
{
    struct requirement requirement = *of_a;
    work_out(run, port, &requirement);
    return requirement;
}

static void describe(const struct run *run, const struct requirement *requirement,
                     struct result *result)
{
    static const char *const methods[] = {
        [DELAY_BY_STAMPS] = "hardware transmit and receive stamps",
        [DELAY_BY_SEND_TIME] = "the NIC's clock and its receive stamps",
        [DELAY_BY_CPU] = "the CPU's clock",
        [DELAY_BY_OBEYING_NIC] = "the frames that left the tester's NIC while it obeyed PFC"};
    const struct count_range wire = {headroom_need(&requirement->best).total_bytes,
                                     headroom_need(&requirement->worst).total_bytes};
    if (requirement->measured.finding == FOUND) {
        result_metric(result, "local_delay_ns", estimate_of_span(requirement->measured.bounds));
        result_fact(result, "delay_bounded_by", "%s", methods[requirement->measured.method]);
    }
    add_terms(run, requirement, result);
    if (!requirement->delay_is_bounded)
        return;
    if (requirement->frames.high <
        headroom_required_frames(&requirement->worst, requirement->frame_bytes))
        result_note(result,
                    "The required frames are fewer than the total wire time would hold, since "
                    "%s wastes fewer cells.",
                    requirement->storage.large_ppm > 0 ? "a mix with large frames"
                                                       : "the peer's last, large frame");
    result_metric(result, "required_frames", worst_case(requirement->frames, 1));
    result_metric(result, "required_bytes",
                  worst_case(requirement->frames, requirement->frame_bytes));
    result_metric(result, "required_wire_bytes", worst_case(wire, 1));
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

static void judge_blindness(const struct run *run, struct result *result)
{
    result_tester_lacks(result, "pause-frames",
                        "The NIC of port %s shows neither the pause frames that it receives nor a "
                        "count of them, so the XOFF point can't be found. Send from a NIC that "
                        "does, or give device.counters and device.xoff_counter.",
                        run->setup->ports[run->setup->sender].name);
}

static bool can_see_xoff(const struct run *run, struct result *result)
{
    if (!xoff_can_be_seen(run))
        judge_blindness(run, result);
    return xoff_can_be_seen(run);
}

static void judge_random_loss(const struct run *run, const struct thresholds *found,
                              struct result *result)
{
    result_judge(
        result, VERDICT_FAIL,
        "The device loses frames of priority %d from the middle of a queue, however slowly "
        "that is filled and emptied, and so not for lack of room. %s Otherwise check the "
        "error counters of both links.",
        found->priority,
        run->setup->traffic.ecn == ECN_NONE
            ? "WRED does that to frames that it can't mark, and traffic.ecn is \"none\". "
              "RoCE NICs send \"ect0\"; if production's don't, take the WRED drop off "
              "the lossless queue."
            : "WRED does that if it is set to drop, and not to mark. Turn ECN on in its "
              "profile, or take the WRED drop off the lossless queue.");
    result_code(result, "random-loss");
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
                     (long)found->capacity.seen.low);
        return false;
    }
    if (found->has_capacity == ABSENT) {
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "None of %ld frames was lost behind the pause, so the drop point was not "
                     "found. Check that the tester's NIC does not obey PFC, or raise the test's "
                     "max_buffer.",
                     (long)found->capacity.seen.low);
        return false;
    }
    if (found->loses_at_random)
        judge_random_loss(run, found, result);
    return !found->loses_at_random;
}

static bool find_xoff_point(struct run *run, const struct test_setup *test,
                            struct thresholds *found, struct result *result)
{
    const struct setup *setup = run->setup;
    if (!xoff_find(run, test, found))
        return false;
    result_metric(result, "capacity_frames", estimate_of_count(found->capacity.bounds, 1));
    result_metric(result, "capacity_bytes",
                  estimate_of_count(found->capacity.bounds, found->frame_bytes));
    if (found->has_xoff == ABSENT && found->witness == WITNESS_FRAMES && run_hides_pauses(run)) {
        judge_blindness(run, result);
        return false;
    }
    if (found->has_xoff == ABSENT && found->witness == WITNESS_DEVICE_COUNTER &&
        !run->survey.pauses_show) {
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "The device dropped after %ld frames, and its XOFF counter never moved. Check "
                     "that device.xoff_counter names the pauses that it sends to port %s. If it "
                     "does, turn on the sending of PFC for priority %ld there.",
                     (long)found->capacity.seen.low, setup->ports[setup->sender].name,
                     (long)setup->traffic.priority);
        result_code(result, "no-xoff");
        return false;
    }
    if (found->has_xoff == ABSENT) {
        const bool proven =
            bench_abilities(&run->bench, setup->sender)->pause_view == PAUSES_AS_FRAMES ||
            run->survey.pauses_show || bench_pauses_heard(&run->bench, setup->sender).xoff > 0;
        result_judge(result, proven ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
                     "The device dropped after %ld frames, and no XOFF came first. Turn on the "
                     "sending of PFC for priority %ld on the port cabled to %s.%s",
                     (long)found->capacity.seen.low, (long)setup->traffic.priority,
                     setup->ports[setup->sender].name,
                     proven ? ""
                            : " The tester's NIC may also be hiding pause frames, which looks the "
                              "same, so this is not a failure. Calibrate it, or give "
                              "device.counters and device.xoff_counter.");
        result_code(result, "no-xoff");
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
    result_metric(result, "xoff_frames", estimate_of_count(found->xoff.bounds, 1));
    result_metric(result, "xoff_bytes", estimate_of_count(found->xoff.bounds, found->frame_bytes));
    return true;
}

bool requirement_measure(struct run *run, const struct test_setup *test, struct thresholds *found,
                         struct requirement *requirement, struct result *result)
{
    const struct deployment *deployment = &run->setup->deployment;
    struct cells cells = run->thresholds.cells;
    *requirement = (struct requirement){.frame_bytes = found->frame_bytes};
    result_parameter(result, "speed_bps", (double)bench_speed(&run->bench, run->setup->sender));
    result_parameter(result, "cable_m", (double)deployment->cable_mm / 1000);
    if (!run_can_send(run, found->frame_bytes, result) || !held_is_possible(run, result) ||
        !can_see_xoff(run, result) || !has_peer_response(run, result) ||
        !find_drop_point(run, test, found, result) || !find_xoff_point(run, test, found, result) ||
        !pause_delay_find(run, test, found, &requirement->measured) ||
        (deployment->small_packets_ppm < WHOLE_PPM && !cells_find(run, test, &cells)))
        return false;
    requirement->storage = (struct storage){cells.bytes, deployment->min_frame_bytes,
                                            WHOLE_PPM - deployment->small_packets_ppm};
    work_out(run, run->setup->sender, requirement);
    describe(run, requirement, result);
    return true;
}

void requirement_summarise(const struct run *run, const struct requirement *requirement, char *text,
                           size_t size)
{
    snprintf(text, size, "%s of cable, a %speer that takes %s and ",
             length_text(requirement->worst.cable_mm).text,
             run->setup->deployment.peer.file_is_modelled ? "MODELLED " : "",
             time_text(requirement->worst.peer_response).text);
    if (requirement->storage.large_ppm == 0 || requirement->storage.cell_bytes == 0)
        text_append(text, size, "all frames of this size");
    else
        text_append(text, size, "%g%% of the frames of this size",
                    (double)(WHOLE_PPM - requirement->storage.large_ppm) / 1e4);
}

/* Appends the key that would settle it, and returns its code; or NULL if none would. */
static const char *name_unknown(const struct run *run, const struct requirement *requirement,
                                int64_t held_frames, char *text, size_t size)
{
    const struct pause_delay *measured = &requirement->measured;
    struct headroom_link lab_frames = requirement->worst;
    struct headroom_link prompt = requirement->worst;
    lab_frames.max_frame_bytes = requirement->best.max_frame_bytes;
    lab_frames.lossless_frame_bytes = requirement->best.lossless_frame_bytes;
    prompt.local_delay = requirement->best.local_delay;
    if (!requirement->delay_is_bounded) {
        text_append(text, size,
                    "This tester can't bound the device's delay in sending its pause. Give it as "
                    "deployment.local_delay.%s",
                    bench_abilities(&run->bench, run->setup->sender)->can_obey &&
                            run->survey.fence_passes && !run_is_on_nic(run)
                        ? " Its NIC could, but did not stop when told to obey: have the NIC trust "
                          "DSCP, or set traffic.vlan."
                        : "");
        return "unknown-delay";
    }
    if (held_frames >= requirement_frames(requirement, &lab_frames)) {
        text_append(
            text, size,
            "It is enough with the lab's largest frames, and not with frames of %ld B. Give "
            "production's largest as deployment.%s.",
            (long)requirement->worst.max_frame_bytes,
            lab_frames.max_frame_bytes < requirement->worst.max_frame_bytes ? "max_frame"
                                                                            : "lossless_frame");
        return "unknown-frames";
    }
    if (held_frames < requirement_frames(requirement, &prompt))
        return NULL;
    text_append(text, size, "The device takes %s to %s to send its pause. %s",
                time_text_down(measured->bounds.low).text, time_text_up(measured->bounds.high).text,
                measured->method == DELAY_BY_STAMPS ? "Raise its headroom."
                : run->survey.timing.calibration
                    ? "Give its delay as deployment.local_delay, or raise its headroom."
                    : "Narrow that with `pfcbench calibrate`, or give deployment.local_delay.");
    return "wide-delay";
}

void requirement_judge_doubt(const struct run *run, const struct requirement *requirement,
                             struct count_range held, struct result *result)
{
    char link[160];
    char remedy[RESULT_TEXT_BYTES / 2] = "";
    const char *code = name_unknown(run, requirement, held.low, remedy, sizeof(remedy));
    requirement_summarise(run, requirement, link, sizeof(link));
    if (requirement->delay_is_bounded)
        result_judge(
            result, VERDICT_INCONCLUSIVE,
            "Too close to call: the device holds %s frames of %ld B above XOFF, and %s can "
            "arrive with %s. %s",
            count_range_text(held).text, (long)requirement->frame_bytes,
            count_range_text(requirement->frames).text, link,
            code ? remedy : "Raise its headroom.");
    else
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "The device holds %s frames of %ld B above XOFF, and at least %ld can arrive "
                     "with %s. %s",
                     count_range_text(held).text, (long)requirement->frame_bytes,
                     (long)requirement->frames.low, link, remedy);
    result_code(result, code ? code : "too-close");
}

void requirement_qualify(const struct run *run, const struct thresholds *found,
                         struct result *result)
{
    if (result->verdict != VERDICT_PASS)
        return;
    if (run->trials.ignored_holds > 0)
        result_judge(
            result, VERDICT_INCONCLUSIVE,
            "There is enough headroom at this size, but the device sent on through %ld of the "
            "pauses that held its queue. Run pause-response, and check its PFC watchdog.",
            (long)run->trials.ignored_holds);
    else if (found->stray_losses > 0)
        result_judge(
            result, VERDICT_INCONCLUSIVE,
            "There is enough headroom at this size, but %ld slow fills lost frames from the "
            "middle of the queue. Check the error counters of both links, and WRED.",
            (long)found->stray_losses);
}
