/* Whether a cyclic stream's watchdog held, and the result that says so. */
#include <math.h>

#include "pfc_engine/analyze/cyclic_streams.h"
#include "pfc_engine/analyze/finding.h"
#include "pfc_engine/analyze/settings.h"
#include "pfc_engine/result/check.h"

enum {
    USUAL_WATCHDOG_FACTOR = 3
};

/* A stream's figures, with what its returns add to them. */
struct findings {
    picos cycle;
    picos resolution;
    picos longest_gap;
    picos last_silence; /* up to its release, or to the end of the capture */
    int64_t unreturned;
    int64_t missed;
    int64_t factor;
    const char *factor_from;
    double allowed; /* in picoseconds, which a large factor would overflow */
};

static void name_stream(const struct cyclic_stream *stream, struct result *result)
{
    const bool profinet = !stream->exchange;
    const struct mac_text source = mac_text(&stream->header.source);
    text_append(result->subject, sizeof(result->subject), "%s %s 0x%0*x",
                profinet ? "PROFINET" : "EtherCAT", source.text, profinet ? 4 : 8, stream->id);
    if (stream->has_namesake)
        text_append(result->subject, sizeof(result->subject), " to %s",
                    mac_text(&stream->header.destination).text);
    result_parameter(result, profinet ? "frame_id" : "logical_address", stream->id);
    result_parameter(result, "frame_size", (double)stream->frame_bytes);
    result_fact(result, "protocol", "%s", profinet ? "profinet" : "ethercat");
    result_fact(result, "source", "%s", source.text);
    result_fact(result, "destination", "%s", mac_text(&stream->header.destination).text);
    if (stream->has_counter)
        result_fact(result, "data_status", "0x%02x", stream->data_status);
    text_append(
        result->method, sizeof(result->method),
        "Gaps between timestamps, whose own jitter is included. Missed cycles are read from "
        "%s, and include any frame that the capture lost.",
        stream->has_counter ? "the cycle counter" : "the gaps");
}

/* A tap gives each direction a capture point, and one whose device has died has nothing else. */
static picos end_of_interface(const struct capture_point *points, const struct capture_point *own)
{
    picos end = own->timestamps.high;
    for (const struct capture_point *point = points; point < points + MOST_CAPTURE_POINTS; point++)
        if (point->frames > 0 && point->file == own->file && point->link == own->link)
            end = max_i64(end, point->timestamps.high);
    return end;
}

static bool has_both_legs(const struct cyclic_stream *stream)
{
    return stream->exchange && stream->exchange->legs[LEG_OUT].frames > 0 &&
           stream->exchange->legs[LEG_BACK].frames > 0;
}

/* A counter gives the cycle, however unevenly the frames came. A stall lengthens the mean, and must
 * not lengthen the watchdog with it. */
picos cyclic_stream_cycle(const struct cyclic_stream *stream)
{
    const struct cycles *cycles = &stream->cycles;
    if (stream->frames < FEWEST_CYCLIC_FRAMES || cycles->spanned == 0)
        return 0;
    if (stream->has_counter)
        return stream->own_cycle > 0 ? stream->own_cycle : cycles->cycle;
    return cycles_are_regular(cycles)
               ? (span_middle(cycles->last.at) - span_middle(cycles->first)) / cycles->spanned
               : 0;
}

static struct findings findings_of(const struct cyclic_stream *stream,
                                   const struct cyclic_context *context)
{
    const struct cycles *cycles = &stream->cycles;
    const struct capture_point *point = &context->points[stream->point];
    const picos end =
        stream->released ? stream->released_at : end_of_interface(context->points, point);
    struct findings found = {.cycle = cyclic_stream_cycle(stream),
                             .resolution = capture_point_resolution(point),
                             .longest_gap = cycles->longest_gap,
                             .last_silence = stream->steps == 0 ? end - stream->last_timestamp : 0,
                             .factor = context->watchdog_factor,
                             .factor_from = "as given"};
    if (stream->exchange)
        found.unreturned = ethercat_exchange_unreturned(stream->exchange);
    if (stream->exchange && stream->steps == 0)
        found.longest_gap = max_i64(
            found.longest_gap, ethercat_exchange_longest_wait(stream->exchange, context->points));
    found.missed = cycles->missed + found.unreturned;
    if (found.factor == USUAL_LIMIT) {
        found.factor = stream->own_factor > 0 ? stream->own_factor : USUAL_WATCHDOG_FACTOR;
        found.factor_from = stream->own_factor > 0 ? "as its connection set it up"
                                                   : "the usual factor, since the capture has none";
    }
    found.allowed = (double)found.factor * (double)found.cycle;
    return found;
}

static void describe_figures(const struct cyclic_stream *stream, const struct findings *found,
                             struct result *result)
{
    struct cycles cycles = stream->cycles;
    const picos gap = found->longest_gap;
    const int64_t cycles_in_gap = llround((double)gap / (double)max_i64(1, found->cycle));
    cycles.missed = found->missed;
    cycles.longest_run = max_i64(cycles.longest_run, min_i64(found->unreturned, cycles_in_gap - 1));
    cycles_describe(&cycles, &cycles, result);
    const struct span bounds = {max_i64(0, gap - found->resolution),
                                max_i64(gap, stream->longest_step) + found->resolution};
    result_metric(result, "longest_gap_ns", estimate_of_time(gap, bounds));
    if (has_both_legs(stream))
        result_count(result, "unreturned_frames", found->unreturned);
    if (stream->exchange && stream->exchange->legs[LEG_BACK].frames > 0)
        result_count(result, "low_working_counter_frames", stream->exchange->short_frames);
    if (stream->unhealthy_frames > 0)
        result_note(result,
                    "In %ld frames the provider said that it was stopped, or that its station had "
                    "a problem. That is the application's state, and no fault of the network.",
                    (long)stream->unhealthy_frames);
    if (stream->longest_step > 0)
        result_note(result,
                    "The cycle counter contradicts a gap of %s in which the capture has no other "
                    "frame. The capture's clock stepped, or the sender stalled or restarted.",
                    time_text(stream->longest_step).text);
    if (stream->steps > 0)
        result_note(result,
                    "Its timestamps step %ld times; those gaps are left out of the figures.",
                    (long)stream->steps);
}

static enum verdict check_longest_gap(const struct findings *found, int64_t dropped,
                                      struct result *result)
{
    char subject[RESULT_TEXT_BYTES / 2] = "";
    text_append(subject, sizeof(subject), "%s has a cycle of %s and missed %ld. ", result->subject,
                time_text(found->cycle).text, (long)found->missed);
    if (found->factor > 0)
        text_append(subject, sizeof(subject), "Its watchdog allows %ld cycle%s (%s). ",
                    (long)found->factor, found->factor == 1 ? "" : "s", found->factor_from);
    text_append(subject, sizeof(subject), "Its longest gap");
    const double seen = (double)(found->longest_gap - found->resolution);
    const bool tripped = seen > found->allowed;
    /* To fail, the gap must be too long even without the frames that the capture lost. */
    const double lost = (double)min_i64(dropped, found->missed) * (double)found->cycle;
    const struct check check = {
        .subject = subject,
        .bounds = {.low = fmax(0, seen - lost),
                   .high = (double)(found->longest_gap + found->resolution)},
        .unit = CHECK_TIME,
        .limit = AT_MOST(found->factor > 0 ? fmin(found->allowed, (double)NEVER) : (double)UNSET),
        .code = "watchdog-tripped",
        .remedy = "Find what held up or dropped its frames. If its watchdog is longer, give --set "
                  "tests.cyclic.watchdog_factor.",
        .to_settle = tripped ? "The frames that the capture lost could explain the gap. Capture "
                               "again, without loss."
                             : "Capture with finer timestamps.",
        .too_close_code = tripped ? "capture-loss" : "watchdog-at-limit",
    };
    return result_check(result, &check);
}

static void judge_gaps(const struct cyclic_stream *stream, const struct findings *found,
                       bool watchdog_held, struct result *result)
{
    /* An EtherCAT master that is late skips no frame, and the returns show that none was lost. */
    if (watchdog_held && (has_both_legs(stream) ? found->unreturned > 0 : found->missed > 0))
        add_finding(
            result, VERDICT_INCONCLUSIVE, "missed-cycles",
            "The wire or the capture lost the missed frames. Check the ports' drop counters.");
    if (stream->steps > 0)
        add_finding(result, VERDICT_INCONCLUSIVE, "clock-step",
                    "Not every gap could be timed. Capture without a break, on a steady clock.");
    if ((double)stream->longest_halt > found->allowed)
        add_finding(result, VERDICT_INCONCLUSIVE, "state-change",
                    "It halts for %s around a change of state, and devices may still have been "
                    "in OP. Capture while the master changes no state.",
                    time_text(stream->longest_halt).text);
    if (stream->split)
        add_split_finding(result);
}

/* A capture that has a connection's set-up would have its release too, unless it lost frames or
 * was broken off. */
static void judge_end(const struct cyclic_stream *stream, const struct findings *found,
                      const struct cyclic_context *context, struct result *result)
{
    const bool sure = context->dropped == 0 && stream->epoch == context->last_epoch &&
                      (stream->own_factor > 0 || (stream->released && !stream->exchange));
    if ((double)(found->last_silence - found->resolution) > found->allowed)
        add_finding(result, sure ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
                    sure ? "watchdog-tripped" : "stream-stops", "It stops %s before %s. %s",
                    time_text(found->last_silence).text,
                    stream->released ? "its release" : "the capture does, with no release",
                    sure ? "That trips its watchdog: check its device."
                         : "It was closed, or its device died. Capture all of the link's frames.");
    else if (stream->released)
        add_finding(result, VERDICT_PASS, "", "It is judged up to its orderly release.");
}

static void judge_content(const struct cyclic_stream *stream, struct result *result)
{
    const struct ethercat_exchange *exchange = stream->exchange;
    if (stream->consumer_gave_up)
        add_finding(result, VERDICT_FAIL, "watchdog-tripped",
                    "Its consumer ended the connection with an alarm: the watchdog expired.");
    if (stream->invalid_frames > 0)
        add_finding(result, VERDICT_INCONCLUSIVE, "invalid-data",
                    "%ld frames mark their data as invalid, and may not feed the watchdog. Check "
                    "the provider's diagnostics.",
                    (long)stream->invalid_frames);
    if (!exchange)
        return;
    if (exchange->short_frames > 0)
        add_finding(result, VERDICT_FAIL, "working-counter-fell",
                    "Its working counter fell from %d to %d, and was low for %ld cycles. Find the "
                    "device that dropped out.",
                    exchange->fell_from, exchange->fell_to, (long)exchange->short_frames);
    if (exchange->unread_frames > 0)
        add_finding(result, VERDICT_INCONCLUSIVE, "cut-frames",
                    "The working counters of %ld frames are cut off. Capture whole frames.",
                    (long)exchange->unread_frames);
    if (exchange->legs[LEG_BACK].frames > 0 && !exchange->answered)
        add_finding(result, VERDICT_INCONCLUSIVE, "no-device-answers",
                    "No return shows a working counter above 0. Check the devices' state.");
    if (exchange->legs[LEG_BACK].frames == 0)
        add_finding(result, VERDICT_PASS, "",
                    "The capture has no returns, so this is of the master's timing alone.");
}

void cyclic_stream_describe(const struct cyclic_stream *stream,
                            const struct cyclic_context *context, struct result *result)
{
    const struct cycles *cycles = &stream->cycles;
    name_stream(stream, result);
    capture_point_describe(&context->points[stream->point], result);
    result_count(result, "cyclic_frames", stream->frames);
    if (cyclic_stream_cycle(stream) == 0) {
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-cycle", "%s %s", result->subject,
                        cycles->frames < FEWEST_CYCLIC_FRAMES
                            ? "has too few frames to show its cycle. Capture for longer."
                            : "has no steady cycle: over a quarter of its gaps are far from one. "
                              "Check its sender, and capture with hardware timestamps.");
        judge_content(stream, result);
        return;
    }
    const struct findings found = findings_of(stream, context);
    describe_figures(stream, &found, result);
    const enum verdict gap = check_longest_gap(&found, context->dropped, result);
    if (found.factor > 0) {
        result_parameter(result, "watchdog_factor", (double)found.factor);
        judge_gaps(stream, &found, gap == VERDICT_PASS, result);
        judge_end(stream, &found, context, result);
    }
    judge_content(stream, result);
    result->decisive = found.factor > 0 && result->verdict == VERDICT_PASS;
}
