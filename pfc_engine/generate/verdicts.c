/* Judges a finished job. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pfc_engine/generate/loss_verdict.h"
#include "traffic/base/memory.h"
#include "traffic/engine/links.h"

/* What the ports say of themselves. */
struct port_faults {
    struct loss_context loss;
    int64_t drops;
    struct error spoiler; /* what leaves every stream without a verdict; or empty */
    const char *code;     /* of that */
};

static void read_link(const struct port_setup *port, const struct port_status *before,
                      const struct port_status *after, struct port_faults *faults)
{
    if (after->link_up && after->speed_bps != 0 && after->speed_bps != port->speed_bps) {
        faults->code = "link-speed";
        error_set(&faults->spoiler, 0,
                  "The link of port %s changed to %s during the run. Set its speed at both ends.",
                  port->name, speed_text(after->speed_bps).text);
    } else if (!before->link_up || !after->link_up || after->link_changes != before->link_changes) {
        faults->code = "link-flap";
        error_set(&faults->spoiler, 0,
                  "The link of port %s went down during the run. Check its cable and its module.",
                  port->name);
    }
}

static void say_stuck(const struct port_setup *port, struct port_faults *faults)
{
    if (faults->code)
        return;
    faults->code = "port-blocked";
    error_set(&faults->spoiler, 0,
              "Port %s could send no more: it is paused without end, or its NIC has stopped or has "
              "no buffers. Check the device's pause counters, and the NIC.",
              port->name);
}

static struct port_faults read_faults(const struct generator *generator,
                                      const struct calibration *calibration)
{
    const struct engine_config *config = engine_config(generator->engine);
    struct port_faults faults = {0};
    loss_context_read(generator, calibration, &faults.loss);
    for (size_t port = 0; port < config->port_count; port++) {
        faults.drops += generator->after[port].unreflected_frames;
        for (size_t queue = 0; queue < config->cores.queue_counts[port]; queue++) {
            const struct port_status *before = &generator->before[port][queue];
            struct port_status after;
            port_status(config->cores.queues[port][queue], &after);
            faults.drops += max_i64(0, (int64_t)(after.drops - before->drops));
            read_link(&config->ports[port], before, &after, &faults);
        }
        if (generator->after[port].stuck)
            say_stuck(&config->ports[port], &faults);
    }
    for (size_t i = 0; i < generator->stream_count; i++) {
        const struct live_stream *live = &generator->streams[i];
        if ((live->pauses && pause_stream_read(live->pauses).stuck) ||
            (live->replay && replay_status(live->replay)->stuck))
            say_stuck(&config->ports[live->setup->from], &faults);
    }
    return faults;
}

static double shortfall(const struct stream_counters *counters)
{
    return !counters->unpaced && counters->requested_pps > 0
               ? 1 - counters->unpaused_pps / counters->requested_pps
               : 0;
}

static void say_counts(const struct stream_counters *counters, struct result *result)
{
    char *reason = result->reason;
    const size_t size = sizeof(result->reason);
    if (counters->departures.frames > 0 || !counters->checked)
        text_append(reason, size, "Sent %ld frames at %.4g Mpps. ",
                    (long)counters->departures.frames, counters->tx_pps / 1e6);
    if (!counters->checked)
        text_append(reason, size, "None was expected back.");
    else if (counters->lost.high == 0)
        text_append(reason, size, "Received %ld, and lost none.", (long)counters->rx_frames);
    else
        text_append(reason, size, "Received %ld, and LOST %s%ld.", (long)counters->rx_frames,
                    counters->lost.low < counters->lost.high ? "up to " : "",
                    (long)counters->lost.high);
}

/* With no reason yet. */
static void conclude_well(bool is_judged, struct result *result)
{
    if (is_judged)
        result_conclude(result, VERDICT_PASS, "within-limit", "%s", "");
    else
        result_measured(result, "%s", "");
}

static void judge_stream(const struct stream_counters *counters, const struct generator *generator,
                         const struct stream_setup *stream, const struct port_faults *faults,
                         struct result *result)
{
    const double allowed = job_allowed_frames(generator->job, counters->expected_frames);
    const bool limited = !job_only_measures(generator->job);
    const char *name = result->subject;
    if (counters->arrivals.icrc_bad > 0)
        result_conclude(result, VERDICT_FAIL, "bad-icrc",
                        "%ld frames of stream %s arrived with a wrong ICRC, so something changed "
                        "them on the way. Check whether the device rewrites headers.",
                        (long)counters->arrivals.icrc_bad, name);
    else if (counters->lost.high > 0 && faults->drops > 0)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "tester-drops",
            "Stream %s is missing %ld frames, but the tester's own ports dropped some, or "
            "may have. Lower the rate, or give it more `cores`.",
            name, (long)counters->lost.high);
    else if (counters->checked && counters->rx_frames == 0 &&
             (counters->departures.frames > 0 || counters->remote))
        result_conclude(result, VERDICT_INCONCLUSIVE, "nothing-arrived",
                        "No frame of stream %s arrived. Check the cables, the VLAN and the MTU, or "
                        "set its `to` to \"none\".",
                        name);
    else if (limited && (double)counters->lost.high > allowed)
        judge_loss(generator, &faults->loss, stream, counters, result);
    else if (counters->lost.low > 0 && counters->last_silence > QUIET_TIME)
        result_conclude(result, VERDICT_INCONCLUSIVE, "stopped-forwarding",
                        "Nothing arrived in the last %s of stream %s, which lost %ld frames. Check "
                        "that the device still forwards.",
                        time_text(counters->last_silence).text, name, (long)counters->lost.low);
    else if (limited && counters->jumped)
        result_conclude(result, VERDICT_INCONCLUSIVE, "numbers-jumped",
                        "The numbers of stream %s jumped, so its loss is not known. Its sender may "
                        "have started again; or send and receive it with one pfcbench.",
                        name);
    else if (shortfall(counters) > SHORTFALL_THAT_SPOILS && counters->behind > USUAL_STALL)
        result_conclude(result, VERDICT_INCONCLUSIVE, "rate-not-reached",
                        "The rate was not reached: stream %s sent %.4g of the %.4g Mpps asked for. "
                        "Lower the rate, use larger frames, or give it more `cores`.",
                        name, counters->unpaused_pps / 1e6, counters->requested_pps / 1e6);
    else if (counters->ramp_lag > 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "rate-not-reached",
                        "The top of the ramp was not reached: stream %s fell %s behind it. Lower "
                        "the rate, use larger frames, or give it more `cores`.",
                        name, time_text(counters->ramp_lag).text);
    else if (counters->ramp_cut_off > SHORTFALL_THAT_SPOILS && limited && counters->checked)
        result_conclude(result, VERDICT_INCONCLUSIVE, "ramp-unfinished",
                        "Stream %s ended when its ramp had reached only %.3g%% of ramp_to. Shorten "
                        "its ramp_time, or raise its count or --duration.",
                        name, 100 * (1 - counters->ramp_cut_off));
    else
        conclude_well(limited && counters->checked, result);
    if (result->verdict == VERDICT_PASS)
        say_counts(counters, result);
}

/* So that `compare` can tell a better DUT from a looser limit. */
static void describe_limit(const struct job *job, struct result *result)
{
    result_parameter(result, "max_loss_percent",
                     100 * (double)max_i64(0, job->max_loss_ppm) / (double)WHOLE_PPM);
}

static struct result *add_stream_result(const struct live_stream *live, const char *name,
                                        struct results *results)
{
    const struct stream_setup *setup = live->setup;
    struct result *result = results_add(results, name);
    stream_name_copy(setup, live->copy, result->subject, sizeof(result->subject));
    if (stream_is_pauses(setup))
        result_parameter(result, "quanta", (double)setup->quanta);
    if (!live->pattern)
        return result;
    result_parameter(result, "priority", (double)setup->priority);
    result_parameter(result, "frame_size", (double)live->pattern->largest_frame_bytes);
    result_parameter(result, "queue_pairs", live->queue_pairs);
    if (stream_is_ramp(setup))
        result_note(result, "Its rate was a ramp, so the rates given are means.");
    if (setup->reflect && setup->from != NO_PORT)
        result_note(result, "The far port sent each frame back, so latency is a round trip.");
    return result;
}

/* A verdict says nothing of the addresses that had no turn. */
static void note_unsent_combinations(const struct live_stream *live, int64_t frames,
                                     struct result *result)
{
    const int64_t sent = divide_up(frames, live->pattern->frames);
    if (frames > 0 && sent < live->queue_pairs &&
        fields_combinations(&live->setup->fields, 1, 1) > 1)
        result_note(result,
                    "Only %ld of its %ld combinations of fields were sent. Send more frames to "
                    "try them all.",
                    (long)sent, (long)live->queue_pairs);
}

/* What spoils a stream of any kind. A fault of a port also withdraws a failure. */
static void judge_circumstances(const struct live_stream *live, const struct port_faults *faults,
                                struct result *result)
{
    if (faults->code)
        result_conclude(result, VERDICT_INCONCLUSIVE, faults->code, "%s", faults->spoiler.text);
    else if (result->verdict != VERDICT_FAIL && live->setup->from != NO_PORT &&
             result_find_metric(result, "tx_frames")->value == 0)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "nothing-sent",
            "Stream %s sent nothing before the run ended. Check its start and its count, "
            "and --duration.",
            result->subject);
}

static void add_port_figures(const struct generator *generator, struct result *result,
                             struct foreign_traffic *foreign)
{
    int64_t pauses = 0;
    struct span heard = {NEVER, 0};
    int64_t first_frames = 0; /* which came before that span */
    for (size_t port = 0; port < generator->setup->port_count; port++) {
        const struct port_counters *counters = &generator->after[port];
        foreign[port] = counters->foreign;
        pauses += counters->pause_frames;
        if (counters->heard.low < heard.low)
            first_frames = counters->first_frames;
        heard = (struct span){min_i64(heard.low, counters->heard.low),
                              max_i64(heard.high, counters->heard.high)};
    }
    if (heard.high > heard.low)
        result_count(
            result, "rx_pps",
            llround((result_find_metric(result, "rx_frames")->value - (double)first_frames) *
                    (double)SECOND / (double)span_width(heard)));
    result_count(result, "rx_pause_frames", pauses);
    result_parameter(result, "cores", (double)engine_config(generator->engine)->cores.count);
}

/* `replayed` has the counts of the replays, which the loss leaves out. */
static void sum_up(const struct generator *generator, const struct stream_counters *total,
                   struct stream_counters *replayed, double worst_shortfall,
                   const struct result *worst, struct result *result)
{
    text_append(
        result->method, sizeof(result->method), "%s",
        generator->is_plan
            ? "Planned, not measured: each frame was written with the time at which it would start."
        : generator->data_stream_count == 0 && replayed->departures.frames > 0
            ? "Frames are counted as the ports take and give them."
            : "Numbered frames, counted as the ports take and give them. Latency is from host to "
              "host by the CPU's clock, so it includes the tester's own.");
    result->decisive = true;
    const int64_t replayed_frames = replayed->departures.frames;
    stream_counters_merge(replayed, total);
    stream_counters_describe(replayed, generator->job, result);
    if (replayed_frames > 0 && total->checked)
        result_note(result, "Replayed frames count as sent and received here, and never as lost.");
    if (worst && worst->verdict != VERDICT_PASS) {
        result_conclude(result, worst->verdict, worst->code, "%s", worst->reason);
        return;
    }
    conclude_well(worst && !result_is_measured(worst), result);
    if (generator->data_stream_count == 0 && worst)
        text_append(result->reason, sizeof(result->reason), "%s", worst->reason);
    else
        say_counts(total, result);
    if (replayed_frames > 0 && generator->data_stream_count > 0)
        text_append(result->reason, sizeof(result->reason),
                    " Also replayed %ld, whose loss is not known.", (long)replayed_frames);
    if (total->ramp_missed > SHORTFALL_THAT_SPOILS && !generator_was_interrupted(generator))
        text_append(result->reason, sizeof(result->reason),
                    " A ramp reached ONLY %.3g%% of its ramp_to%s.", 100 * (1 - total->ramp_missed),
                    total->departures.paused > 0 ? ", since pauses stop it" : "");
    if (worst_shortfall > SHORTFALL_WORTH_SAYING)
        text_append(result->reason, sizeof(result->reason), " The rate fell up to %.2g%% short.",
                    100 * worst_shortfall);
}

/* Adds their counts to `replayed`. */
static void describe_replays(const struct generator *generator, const struct port_faults *faults,
                             struct stream_counters *replayed, struct results *results)
{
    struct stream_counters counters;
    for (size_t i = 0; i < generator->stream_count; i++) {
        const struct live_stream *live = &generator->streams[i];
        if (!live->replay)
            continue;
        struct result *result = add_stream_result(live, "replay", results);
        judge_replay(generator, live, &counters, result);
        judge_circumstances(live, faults, result);
        timeline_describe(generator->timeline, i, result);
        stream_counters_merge(replayed, &counters);
    }
}

/* Returns the frames that leaked through the storms. */
static double describe_pause_streams(const struct generator *generator,
                                     const struct port_faults *faults, int64_t data_frames,
                                     struct results *results)
{
    double leaked = 0;
    for (size_t i = 0; i < generator->stream_count; i++) {
        const struct live_stream *live = &generator->streams[i];
        if (!live->pauses)
            continue;
        struct result *result = add_stream_result(live, "pause-stream", results);
        judge_pause_stream(generator, live, data_frames, result);
        judge_circumstances(live, faults, result);
        const struct estimate *leaks = result_find_metric(result, "leaked_frames");
        if (leaks) {
            leaked += leaks->value;
            describe_limit(generator->job, result);
        }
    }
    return leaked;
}

void generator_describe(const struct generator *generator, const struct calibration *calibration,
                        struct results *results, struct foreign_traffic *foreign)
{
    const struct job *job = generator->job;
    const struct port_faults faults = read_faults(generator, calibration);
    struct result *summary = results_add(results, "generate");
    struct result **of_streams = memory_zeroed(generator->stream_count, sizeof(struct result *));
    struct stream_counters total = {0};
    struct stream_counters replayed = {0};
    struct stream_counters counters;
    double worst_shortfall = 0;
    for (size_t i = 0; i < generator->stream_count; i++) {
        if (!generator->streams[i].pattern)
            continue;
        struct result *result = of_streams[i] =
            add_stream_result(&generator->streams[i], "stream", results);
        text_append(result->method, sizeof(result->method), "As for generate.");
        stream_counters_read(generator, i, &counters);
        stream_counters_describe(&counters, job, result);
        describe_limit(job, result);
        judge_stream(&counters, generator, generator->streams[i].setup, &faults, result);
        judge_circumstances(&generator->streams[i], &faults, result);
        note_unsent_combinations(&generator->streams[i], counters.departures.frames, result);
        stream_counters_merge(&total, &counters);
        worst_shortfall = fmax(worst_shortfall, shortfall(&counters));
    }
    timeline_describe_worst(generator->timeline, of_streams);
    free((void *)of_streams);
    describe_replays(generator, &faults, &replayed, results);
    const double leaked =
        describe_pause_streams(generator, &faults, total.departures.frames, results);

    const struct results streams = {results->items + 1, results->count - 1};
    sum_up(generator, &total, &replayed, worst_shortfall, results_headline(&streams), summary);
    if (leaked > 0 && summary->verdict == VERDICT_PASS)
        text_append(summary->reason, sizeof(summary->reason),
                    " %.0f frames LEAKED through a storm.", leaked);
    struct error objection;
    if (engine_halted(generator->engine) == HALTED_BY_WRONG_NEIGHBOUR &&
        summary->verdict != VERDICT_FAIL && links_objection(generator->engine, &objection))
        result_conclude_from(summary, VERDICT_INCONCLUSIVE, &objection);
    if (generator_was_interrupted(generator) && summary->verdict == VERDICT_PASS) {
        char so_far[RESULT_TEXT_BYTES];
        memcpy(so_far, summary->reason, sizeof(so_far));
        result_conclude(summary, VERDICT_INCONCLUSIVE, "interrupted",
                        "The run was interrupted; give --duration or --count for a verdict. %s",
                        so_far);
    }
    describe_limit(job, summary);
    add_port_figures(generator, summary, foreign);
    result_count(summary, "tester_drops", faults.drops);
    timeline_describe(generator->timeline, generator->stream_count, summary);
    if (generator->wire_pacing_refused)
        result_note(summary, "A port without a wire can't keep time, so the CPU paced its frames.");
}
