/* The pause-response result of one sender on one priority: its figures and its verdict. */
#include <math.h>
#include <string.h>

#include "pfc_engine/analyze/finding.h"
#include "pfc_engine/analyze/response_trust.h"
#include "pfc_engine/result/check.h"

static struct estimate spread_estimate(const struct spread *spread)
{
    return estimate_of_time((picos)(spread->sum / (double)spread->count), spread->all);
}

static void silences_describe(const struct silences *silences, struct result *result)
{
    if (silences->lengths.count == 0)
        return;
    result_metric(result, "silence_ns", spread_estimate(&silences->lengths));
    result_metric(result, "pause_asked_ns", spread_estimate(&silences->asked));
    result_metric(result, "silence_excess_ns", spread_estimate(&silences->excess));
    if (silences->quanta_count == 1 &&
        silences->by_quanta[0].lengths.count == silences->lengths.count)
        result_parameter(result, "quanta", silences->by_quanta[0].quanta);
    else
        for (size_t i = 0; i < silences->quanta_count; i++)
            result_series(result, "quanta", "silence_ns", silences->by_quanta[i].quanta,
                          spread_estimate(&silences->by_quanta[i].lengths));
}

void pause_class_describe(const struct mac *address, int pause_class, struct result *result)
{
    const bool whole_link = pause_class == WHOLE_LINK;
    text_append(result->subject, sizeof(result->subject), "%s %s", mac_text(address).text,
                whole_link ? "PAUSE" : "priority");
    if (!whole_link) {
        text_append(result->subject, sizeof(result->subject), " %d", pause_class);
        result_parameter(result, "priority", pause_class);
    }
    result_fact(result, "flow_control", "%s", whole_link ? "PAUSE" : "PFC");
}

static const struct {
    const char *cause;
    const char *words;
} voids[OUTCOMES] = {
    [OUTCOME_IDLE] = {"idle-link", "the sender was not sending. Capture it under full load; with "
                                   "two files, check --offset"},
    [OUTCOME_NOT_FULL] = {"link-not-full", "the link was not full, so the sender may simply have "
                                           "had nothing to send. Check --speed, or load it fully"},
    [OUTCOME_NOT_RESUMED] = {"not-resumed", "no frame followed the pause's end, so none is known "
                                            "to have been waiting. Keep the sender loaded"},
    [OUTCOME_LOST_FRAMES] = {"lost-frames", "frames are missing around the stop. Capture fewer "
                                            "bytes of each frame, or with faster hardware"},
    [OUTCOME_BUNCHED] = {"bunched-stamps", "the timestamps are closer than the link allows. Check "
                                           "--speed, and use hardware timestamps from a tap"},
    [OUTCOME_TOO_SHORT] = {"pause-too-short", "the pause was over before a stop could show. Use "
                                              "longer pauses, or finer timestamps"},
    [OUTCOME_CUT_OFF] =
        {"cut-off", "the capture ended before the pause did. Capture on until the sender resumes"},
};

const char *responses_cause_in_words(const char *name)
{
    for (enum outcome outcome = OUTCOME_IDLE; outcome < OUTCOMES; outcome++)
        if (strcmp(voids[outcome].cause, name) == 0)
            return voids[outcome].words;
    return NULL;
}

static struct estimate *metric_named(struct result *result, const char *name)
{
    size_t i = 0;
    while (strcmp(result->metrics[i].name, name) != 0)
        i++;
    return &result->metrics[i].estimate;
}

static double within(double value, const struct estimate *bounds)
{
    return value < bounds->low ? bounds->low : fmin(value, bounds->high);
}

/* A capture's phases are not spread evenly, as a live run's are, so their mean is rougher. Where
 * one response fits every pause, that is the better value. */
static void describe_response(const struct responses *responses, struct result *result)
{
    const struct span slowest = responses->response.slowest;
    const struct span common = responses_common(responses);
    response_describe(&responses->response, responses_are_bounded(responses), result);
    struct estimate *typical = metric_named(result, "response_ns");
    if (responses_trust(responses) == TRUST_LOOSE)
        typical->high = estimate_of_time(0, slowest).high;
    if (!responses_are_bounded(responses))
        return;
    result_metric(result, "response_bound_ns", estimate_of_time(slowest.high, slowest));
    struct estimate *most = metric_named(result, "response_max_ns");
    most->value = within(fmax(most->value, in_nanoseconds(responses_latest(responses))), most);
    if (span_width(common) < 0)
        return;
    const struct estimate constant = estimate_of_time(span_middle(common), common);
    typical->value = within(constant.value, typical);
    most->value = within(typical->value, most);
    result_metric(result, "response_if_constant_ns", constant);
}

static void describe_figures(const struct responses *responses, struct result *result)
{
    const picos least = responses_latest(responses);
    const bool sound = !responses->wrong_timestamp &&
                       responses->outcomes[OUTCOME_BUNCHED] <= responses_count(responses);
    if (responses_trust(responses) != TRUST_NONE)
        describe_response(responses, result);
    else if (sound && responses->most_bytes.high > 0)
        result_metric(result, "in_flight_bytes", estimate_of_count(responses->most_bytes, 1));
    if (sound && !responses_are_bounded(responses) && least > 0)
        result_note(result,
                    "A frame started %s after a pause, so the slowest response is at least "
                    "that. The capture gives it no upper bound.",
                    time_text_down(least).text);
    if (sound)
        silences_describe(&responses->silences, result);
    result_count(result, "trials",
                 responses_count(responses) + responses->outcomes[OUTCOME_IGNORED]);
    result_count(result, "ignored_pauses", responses->outcomes[OUTCOME_IGNORED]);
    result_count(result, "early_resumes", responses->outcomes[OUTCOME_EARLY]);
    int64_t voided = 0;
    for (enum outcome outcome = OUTCOME_IDLE; outcome < OUTCOMES; outcome++) {
        voided += responses->outcomes[outcome];
        if (responses->outcomes[outcome] > 0)
            result->voided[result->voided_count++] =
                (struct voided_trials){voids[outcome].cause, responses->outcomes[outcome]};
    }
    result_count(result, "voided_trials", voided);
}

/* One that never stopped is failed only if there is no doubt that the pauses were for it. */
static void judge_ignored(const struct responses *responses, struct result *result)
{
    const int64_t ignored = responses->outcomes[OUTCOME_IGNORED];
    const bool meant = responses->faces_pauser && !responses->two_clocks &&
                       responses->rule == MARKING_USUAL && responses->ignored_at_line_rate > 0;
    const char *doubt = NULL;
    if (!responses->marking_is_sure || (responses_count(responses) < ignored && !meant))
        doubt = "The capture doesn't prove that they were meant for these frames: check that this "
                "flow control is on, the DSCP's priority, and any --offset.";
    else if (ignored == 1 && responses->ignored_at_line_rate == 0)
        doubt = "Those frames came after a gap, so one step of the capture's clock would look "
                "the same. Capture more pauses.";
    result_conclude(result, doubt ? VERDICT_INCONCLUSIVE : VERDICT_FAIL, "ignored-pauses",
                    "%s ignored %ld pauses: it was still sending %s later. It stopped for %ld. %s",
                    result->subject, (long)ignored, time_text(responses_latest(responses)).text,
                    (long)responses_count(responses),
                    doubt ? doubt : "Check that this flow control is on at its port.");
}

/* An XON that the capture lost looks the same, unless it is nearly every pause. */
static void judge_early(const struct responses *responses, struct result *result)
{
    const int64_t early = responses->outcomes[OUTCOME_EARLY];
    const bool sure = responses->marking_is_sure && !responses->two_clocks && early > 1 &&
                      early > 4 * responses->outcomes[OUTCOME_STOP];
    result_conclude(result, sure ? VERDICT_FAIL : VERDICT_INCONCLUSIVE, "early-resume",
                    "%s stopped, but sent again before the end of %ld of %ld pauses. Its timer is "
                    "short or it leaks, unless --speed is too low or the capture lacks XON frames.",
                    result->subject, (long)early, (long)responses_count(responses));
}

static void judge_untrusted(const struct responses *responses, struct result *result)
{
    enum outcome commonest = OUTCOME_IDLE;
    int64_t all = 0;
    for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++) {
        all += responses->outcomes[outcome];
        if (outcome > commonest && responses->outcomes[outcome] > responses->outcomes[commonest])
            commonest = outcome;
    }
    const char *why = responses_why_untrusted(responses);
    result_conclude(result, VERDICT_INCONCLUSIVE, "response-unknown",
                    "The response of %s can't be told: ", result->subject);
    if (!why && responses->outcomes[commonest] > 0)
        text_append(result->reason, sizeof(result->reason), "at %ld of %ld pauses %s.",
                    (long)responses->outcomes[commonest], (long)all, voids[commonest].words);
    else
        text_append(result->reason, sizeof(result->reason), "%s.",
                    why ? why
                        : "its stops disagree and the link was idle at times, so it may have run "
                          "out of frames. Keep it loaded, and capture more pauses");
}

static const char *what_would_settle(const struct responses *responses, picos limit)
{
    if (responses_latest(responses) > limit)
        return "One pause was slower, but a step of the capture's clock would look the same. "
               "Capture more pauses.";
    return responses_are_bounded(responses)
               ? "Smaller frames or finer timestamps narrow the bounds."
               : "Keep the sender loaded, so that the slowest response has an upper bound.";
}

static enum verdict check_slowest(const struct responses *responses, picos limit,
                                  struct result *result)
{
    const struct estimate *typical = metric_named(result, "response_ns");
    const struct span slowest = responses->response.slowest;
    char subject[RESULT_TEXT_BYTES / 2] = "";
    text_append(subject, sizeof(subject),
                "%s typically stops in %s to %s. Its slowest response in %ld pause%s",
                result->subject, time_text_down((picos)(typical->low * NANOSECOND)).text,
                time_text_up((picos)(typical->high * NANOSECOND)).text,
                (long)responses_count(responses), responses_count(responses) == 1 ? "" : "s");
    const struct check check = {
        .subject = subject,
        .bounds =
            bounds_between(slowest.low, responses_are_bounded(responses) ? slowest.high : NEVER),
        .unit = CHECK_TIME,
        .limit = AT_MOST(limit > 0 ? limit : UNSET),
        .key = "tests.pause-response.max_response",
        .code = "slow-response",
        .remedy =
            responses->response.path.high > 0
                ? "Size the peer's headroom for this response, or use a sender that stops sooner."
                : "If a cable lay between the capture and the sender, give --set link.cable. If "
                  "not, size the peer's headroom for this response.",
        .to_settle = what_would_settle(responses, limit),
        .too_close_code = "response-at-limit",
    };
    return result_check(result, &check);
}

static void judge(const struct responses *responses, picos limit, struct result *result)
{
    if (responses->outcomes[OUTCOME_IGNORED] > 0 && !responses->wrong_timestamp)
        judge_ignored(responses, result);
    else if (responses_trust(responses) == TRUST_NONE)
        judge_untrusted(responses, result);
    else if (check_slowest(responses, limit, result) != VERDICT_FAIL &&
             responses->outcomes[OUTCOME_EARLY] > 0)
        judge_early(responses, result);
    else if (limit > 0 && result->verdict == VERDICT_PASS && responses_may_have_run_dry(responses))
        add_finding(result, VERDICT_INCONCLUSIVE, "idle-link",
                    "But the link was idle at times, so it may have run out of frames. Keep it "
                    "loaded, or use messages of several frames.");
}

static void explain(const struct responses *responses, struct result *result)
{
    const struct pause_class_scan *scan = &responses->scan;
    text_append(
        result->method, sizeof(result->method),
        "Each pause that met a full link, timed by the capture's timestamps, which step by %s; "
        "%s.",
        time_text(scan->resolution).text,
        responses->response.path.high > 0
            ? "at the sender's connector"
            : "where it was captured, so with the cable from there to the sender and back");
    if (responses->rule == MARKING_DSCP || responses->rule == MARKING_SAME)
        result_note(result,
                    "No frame has this priority by its tag or the usual map, so those with "
                    "a DSCP of %s were taken.",
                    responses->rule == MARKING_DSCP ? "8 times it, or up to 7 more,"
                                                    : "the same number");
    if (responses->two_clocks)
        result_note(result, "The pauses and the frames are from two files. Any error in --offset "
                            "is in the response, and is not in its bounds.");
    if (responses_trust(responses) == TRUST_LOOSE)
        result_note(result,
                    "The stops differ, and some may be the sender running out of frames. The "
                    "typical figure's bounds allow for it.");
    if (responses_trust(responses) != TRUST_NONE && responses_may_have_run_dry(responses))
        result_note(
            result,
            "The link was idle at times. Bursts that always end the same time after "
            "the pause would look like these stops. Keep the sender loaded to rule that out.");
}

void responses_describe(const struct responses *responses, picos limit, struct result *result)
{
    result_fact(result, "sender", "%s", mac_text(&responses->sender).text);
    result_fact(result, "paused_by", "%s", mac_text(&responses->pauser).text);
    pause_class_describe(&responses->sender, responses->pause_class, result);
    if (responses->frame_bytes > 0)
        result_parameter(result, "frame_size", (double)responses->frame_bytes);
    result_parameter(result, "speed_bps", (double)responses->scan.speed_bps);
    if (limit > 0)
        result_parameter(result, "max_response_ns", in_nanoseconds(limit));
    describe_figures(responses, result);
    explain(responses, result);
    judge(responses, limit, result);
}
