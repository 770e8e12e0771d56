/* Judges a finished stream of pause frames. */
#include "pfc_engine/generate/generator_private.h"
#include "pfc_engine/measure/activity.h"

static const char *remedy_for_lapse(const struct generator *generator,
                                    const struct live_stream *live,
                                    const struct pause_stream_status *storm)
{
    if (storm->record.wire_paced_holds > 0 && live->choice == HOLD_CHOICE_WIRE)
        return "Give it an isolated core, or raise link.mtu";
    if (!storm->can_pace_by_wire)
        return "Give it an isolated core";
    if (live->choice != engine_config(generator->engine)->hold)
        return "Give it an isolated core, or send no data from its port, so that the NIC can keep "
               "the time";
    return "Give it an isolated core, or set hold to \"wire\"";
}

/* Of another tester's stream, the times are not known. */
static bool sent_during(const struct live_stream *live, struct span time)
{
    struct flow_counters flow;
    for (size_t i = 0; i < live->flow_count; i++) {
        flow_read(live->flows[i], &flow);
        if (flow.departures.frames > 0 && flow.began <= time.high &&
            flow.departures.last_at >= time.low)
            return true;
    }
    return live->setup->from == NO_PORT;
}

/* Whether a stream of ours could have leaked through it. */
static bool holds_back_a_stream(const struct generator *generator, const struct stream_setup *storm,
                                struct span time)
{
    for (size_t i = 0; i < generator->stream_count; i++) {
        const struct stream_setup *data = generator->streams[i].setup;
        if (stream_is_data(data) && stream_last_port(data) == storm->from &&
            (stream_paused_priorities(storm) >> data->priority & 1) &&
            sent_during(&generator->streams[i], time))
            return !generator->is_plan;
    }
    return false;
}

/* On a plain cable, it is the tester that the storm asks to stop. */
static bool came_back_to_us(const struct generator *generator, const struct stream_setup *storm)
{
    for (size_t port = 0; port < generator->setup->port_count; port++)
        if (generator->after[port].own_pauses_from >> storm->from & 1)
            return true;
    return false;
}

static void judge_leak(const struct generator *generator, const struct stream_setup *storm,
                       int64_t leaked, struct result *result)
{
    const bool is_ours = came_back_to_us(generator, storm);
    result_conclude(
        result, is_ours ? VERDICT_INCONCLUSIVE : VERDICT_FAIL, "leak",
        "%ld frames leaked through the storm of stream %s%s", (long)leaked, result->subject,
        is_ours ? ", but its pauses came back to the tester, so no switch took them. Check "
                  "the cables, or set generate.obey_pfc = true."
                : ", which is over generate.max_loss. Check that the device has PFC on for "
                  "those priorities.");
}

static void judge_storm(const struct generator *generator, const struct live_stream *live,
                        int64_t data_frames, struct result *result)
{
    const struct pause_stream_status storm = pause_stream_read(live->pauses);
    const struct hold_record *record = &storm.record;
    const struct span length = span_between(storm.began, storm.last_sent);
    const struct job *job = generator->job;
    const int64_t leaked = generator->after[live->setup->from].leaked_frames;
    text_append(result->method, sizeof(result->method), "A sustained XOFF, refreshed by the %s.",
                record->wire_paced_holds > 0 ? "NIC's ring" : "CPU");
    result_count(result, "tx_frames", record->frames);
    result_metric(result, "storm_ns", estimate_of_time(span_middle(length), length));
    hold_record_describe(record, result);
    result_count(result, "leaked_frames", leaked);
    if (storm.lapsed)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "hold-lapsed",
            "The storm of stream %s had a gap, and %ld frames leaked: the tester went %s "
            "without refreshing a pause of %s. %s.",
            result->subject, (long)leaked, time_text(record->worst_gap).text,
            time_text(storm.pause_length).text, remedy_for_lapse(generator, live, &storm));
    else if (!job_only_measures(job) && (double)leaked > job_allowed_frames(job, data_frames))
        judge_leak(generator, live->setup, leaked, result);
    else
        result_conclude(
            result, VERDICT_PASS, "within-limit",
            "The storm of stream %s lasted %s%s and never lapsed; %ld of our frames came "
            "out during it.",
            result->subject, time_text(span_middle(length)).text,
            storm.end < storm.next_due + live->setup->storm ? ", cut short by the end of the run,"
                                                            : "",
            (long)leaked);
    /* Leaks are watched for only after half a pause. */
    if (job_only_measures(job) ||
        !holds_back_a_stream(generator, live->setup, span_union(storm.began, storm.last_sent)) ||
        length.high <= storm.pause_length / 2)
        result_had_no_limit(result);
}

static void judge_timetabled(const struct generator *generator,
                             const struct pause_stream_status *stream, struct result *result)
{
    const struct departures *sent = &stream->departures;
    const picos behind = stream->end - stream->next_due;
    const bool kept_up =
        stream->left == 0 ||
        (double)behind <= (double)USUAL_STALL +
                              SHORTFALL_THAT_SPOILS * (double)(stream->end - generator->run.low);
    text_append(result->method, sizeof(result->method),
                "Pause frames handed to the port on a timetable.");
    result_count(result, "tx_frames", sent->frames);
    result_count(result, "late_frames", sent->late_frames);
    result_count(result, "late_max_ns", divide_up(sent->latest, NANOSECOND));
    result_conclude(result, kept_up ? VERDICT_PASS : VERDICT_INCONCLUSIVE, "rate-not-reached",
                    "%sSent %ld pause frames of stream %s.",
                    kept_up ? "" : "The rate was not reached. ", (long)sent->frames,
                    result->subject);
    result_had_no_limit(result);
}

void judge_pause_stream(const struct generator *generator, const struct live_stream *live,
                        int64_t data_frames, struct result *result)
{
    const struct pause_stream_status status = pause_stream_read(live->pauses);
    if (live->setup->storm != UNSET)
        judge_storm(generator, live, data_frames, result);
    else
        judge_timetabled(generator, &status, result);
    if (status.left_paused)
        result_conclude(result, VERDICT_INCONCLUSIVE, "port-blocked",
                        "The port would not take the XON that ends stream %s, so its peer stays "
                        "paused until its timer runs out, within %s. Check that port's link.",
                        result->subject, time_text(status.pause_length).text);
}
