/* Turns the pauses of a whole capture into results: which senders' responses to show, and whether
 * any pause was a storm. */
#include "pfc_engine/analyze/finding.h"
#include "pfc_engine/analyze/pauses.h"
#include "pfc_engine/formula/allowance.h"

/* Paced frames pass for a slower link, but then the sender seems to cut its pauses short, or
 * catches up faster than that link could. */
static bool speed_is_believed(const struct pauses *pauses, size_t pauser)
{
    if (pauses->pausers[pauser].speed_source != SPEED_INFERRED)
        return pauses->pausers[pauser].speed_source != SPEED_UNKNOWN;
    int64_t for_it = 0;
    int64_t against = 0;
    for (size_t i = 0; i < pauses->paused_count; i++) {
        const int64_t *outcomes = pauses->paused[i]->responses.outcomes;
        if (pauses->paused[i]->pauser != pauser)
            continue;
        for_it += outcomes[OUTCOME_STOP] + pauses->paused[i]->responses.ignored_at_line_rate;
        against += outcomes[OUTCOME_EARLY] + outcomes[OUTCOME_BUNCHED];
    }
    return for_it > 4 * against;
}

static void note_speed(const struct pauser *pauser, struct result *result)
{
    static const char *const sources[] = {
        [SPEED_GIVEN] = "given", [SPEED_DECLARED] = "file", [SPEED_INFERRED] = "inferred"};
    result_fact(result, "speed_from", "%s", sources[pauser->speed_source]);
    if (pauser->speed_source != SPEED_GIVEN)
        result_note(result, "The speed, %s, %s. Give --speed if it is wrong.",
                    speed_text(pauser->speed_bps).text,
                    pauser->speed_source == SPEED_INFERRED
                        ? "was inferred from frames that ran back to back"
                        : "is what the file declares");
}

/* How well a sender fits being the one that was paused. */
static int64_t fit_of(const struct responses *responses)
{
    const int64_t silences = responses_count(responses) + responses->outcomes[OUTCOME_NOT_RESUMED] +
                             responses->outcomes[OUTCOME_LOST_FRAMES];
    return 4 * silences - responses->outcomes[OUTCOME_IGNORED] - responses->outcomes[OUTCOME_IDLE];
}

static bool is_shown(const struct pauses *pauses, size_t number)
{
    const struct paused_sender *paused = pauses->paused[number];
    const struct responses *responses = &paused->responses;
    /* Frames that were only guessed to have the priority must bear the guess out. */
    if (responses->rule > MARKING_USUAL &&
        responses_count(responses) <= responses->outcomes[OUTCOME_IGNORED])
        return false;
    for (size_t i = 0; i < pauses->paused_count && !responses->faces_pauser; i++) {
        const struct paused_sender *other = pauses->paused[i];
        if (other->pauser == paused->pauser &&
            other->responses.pause_class == responses->pause_class &&
            fit_of(&other->responses) + (i < number) > fit_of(responses))
            return false;
    }
    return true;
}

/* A frame that names every priority says nothing of those that had no load. */
static bool had_no_load(const struct pauses *pauses, const struct paused_sender *paused)
{
    const struct responses *responses = &paused->responses;
    int64_t busy = 0;
    for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++)
        busy += outcome == OUTCOME_IDLE ? 0 : responses->outcomes[outcome];
    if (responses_count(responses) + responses->outcomes[OUTCOME_IGNORED] > 0 ||
        4 * busy > responses->outcomes[OUTCOME_IDLE])
        return false;
    for (size_t i = 0; i < pauses->paused_count; i++)
        if (pauses->paused[i]->pauser == paused->pauser &&
            responses_count(&pauses->paused[i]->responses) > 0)
            return true;
    return false;
}

static void describe_unmeasured(const struct pauses *pauses, size_t number, struct result *result)
{
    const struct pauser *pauser = &pauses->pausers[number];
    const struct mac_text address = mac_text(&pauser->address);
    text_append(result->subject, sizeof(result->subject), "the peer of %s", address.text);
    result_fact(result, "paused_by", "%s", address.text);
    result_count(result, "trials", 0);
    if (speed_is_believed(pauses, number) || pauses->sides.path_table.count == 0)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "response-unknown",
            "The capture has pauses from %s, but none of the frames that they were for. "
            "Capture both directions, or give the DSCP of the paused priority with --set "
            "traffic.dscp and --set traffic.priority.",
            address.text);
    else
        result_conclude(result, VERDICT_INCONCLUSIVE, "response-unknown",
                        "The response to the pauses from %s needs the link's speed, and %s. Give "
                        "--speed.",
                        address.text,
                        pauser->speed_bps > 0
                            ? "the pauses don't bear out what the frames' spacing suggests"
                            : "no frames ran back to back for long enough to show it");
}

static void describe_responses(const struct pauses *pauses, size_t pauser, struct results *results)
{
    const size_t before = results->count;
    for (size_t i = 0; i < pauses->paused_count && speed_is_believed(pauses, pauser); i++) {
        const struct paused_sender *paused = pauses->paused[i];
        if (paused->pauser != pauser || !is_shown(pauses, i) || had_no_load(pauses, paused))
            continue;
        struct result *result = results_add(results, RESPONSE_RESULT);
        const picos limit = pauses->settings->max_response;
        responses_describe(
            &paused->responses,
            limit == USUAL_LIMIT ? allowance_for_device(paused->responses.scan.speed_bps) : limit,
            result);
        capture_point_describe(&pauses->points[paused->point], result);
        note_speed(&pauses->pausers[pauser], result);
        result->decisive = result->verdict == VERDICT_PASS;
    }
    int64_t xoffs = 0;
    for (int pause_class = 0; pause_class < PAUSE_CLASSES; pause_class++)
        xoffs += pauses->pausers[pauser].untimed.classes[pause_class].xoffs;
    if (results->count == before && xoffs > 0)
        describe_unmeasured(pauses, pauser, results_add(results, RESPONSE_RESULT));
}

/* A file with data frames of its own may be of another time than the rest. One with only pauses is
 * taken to have run for as long as they. */
static picos time_watched(const struct pauses *pauses, const struct pauser *pauser)
{
    const struct capture_point *points = pauses->points;
    const size_t file = points[pauser->point].file;
    struct span timestamps = points[pauser->point].timestamps;
    bool has_data = false;
    for (size_t i = 0; i < pauses->sides.path_table.count; i++)
        has_data |= points[pauses->sides.paths[i].point].file == file;
    for (const struct capture_point *point = points; point < points + MOST_CAPTURE_POINTS; point++)
        if (point->frames > 0 && point->file == file)
            timestamps = span_union(timestamps, point->timestamps);
    return has_data && pauses->breaks == 1 ? span_width(timestamps) : pauses->watched;
}

/* Without the speed only an XON ends a pause, so the longest is an upper bound. */
static void judge_storms(const struct class_activity *pause_class, bool timed,
                         struct result *result)
{
    result->decisive = pause_class->storms > 0;
    if (pause_class->storms == 0)
        add_finding(result, VERDICT_PASS, "", "No pause lasted the %s that make a storm.",
                    time_text(ACTIVITY_STORM).text);
    else if (timed)
        add_finding(result, VERDICT_FAIL, "pause-storm",
                    "That is a pause storm: %s without a break, and the limit is %s. Find what "
                    "stalled its receiver, and turn on the peer's PFC watchdog.",
                    time_text(pause_class->longest).text, time_text(ACTIVITY_STORM).text);
    else
        add_finding(result, VERDICT_INCONCLUSIVE, "unknown-speed",
                    "It went %s without an XON, which may be a storm. Give --speed.",
                    time_text(pause_class->longest).text);
}

static void describe_activity(const struct pauses *pauses, size_t number, int pause_class,
                              struct result *result)
{
    const struct pauser *pauser = &pauses->pausers[number];
    const bool timed = speed_is_believed(pauses, number) && pauser->timed.speed_bps > 0;
    const picos watched = time_watched(pauses, pauser);
    const struct activity *activity = timed ? &pauser->timed : &pauser->untimed;
    const struct class_activity *seen = &activity->classes[pause_class];
    result_fact(result, "paused_by", "%s", mac_text(&pauser->address).text);
    pause_class_describe(&pauser->address, pause_class, result);
    capture_point_describe(&pauses->points[pauser->point], result);
    activity_describe(activity, pause_class, watched, false, result);
    text_append(result->method, sizeof(result->method),
                "The peer's timer, followed through each XOFF, refresh and XON, over the capture's "
                "%s.",
                time_text(watched).text);
    result_conclude(result, VERDICT_PASS, "no-storm", "%s: it sent %ld XOFF and %ld XON frames.",
                    result->subject, (long)seen->xoffs, (long)seen->xons);
    if (pauses->settings->provoked)
        result_had_no_limit(result);
    else
        judge_storms(seen, timed, result);
    if (timed) {
        result_parameter(result, "speed_bps", (double)pauser->speed_bps);
        note_speed(pauser, result);
    } else {
        result_note(result, "The time paused needs the link's speed. Give --speed.");
    }
}

/* Some switches name every priority in every frame, so a pause class that is never paused is left
 * out, unless none is. */
static void describe_activities(const struct pauses *pauses, size_t number, struct results *results)
{
    const struct class_activity *classes = pauses->pausers[number].untimed.classes;
    bool any_paused = false;
    for (int pause_class = 0; pause_class < PAUSE_CLASSES; pause_class++)
        any_paused |= classes[pause_class].xoffs > 0;
    for (int pause_class = 0; pause_class < PAUSE_CLASSES; pause_class++)
        if (any_paused ? classes[pause_class].xoffs > 0 : classes[pause_class].xons > 0)
            describe_activity(pauses, number, pause_class, results_add(results, "pause-activity"));
}

void pauses_describe(const struct pauses *pauses, struct results *results)
{
    for (size_t i = 0; i < pauses->pauser_table.count; i++)
        describe_responses(pauses, i, results);
    for (size_t i = 0; i < pauses->pauser_table.count; i++)
        describe_activities(pauses, i, results);
}
