/* Judges a finished job. */
#include <stdlib.h>

#include "pfc_engine/generate/tally.h"

/* A stream this far short of its rate is not the one asked for. A smaller shortfall is only said.
 */
#define SHORTFALL_THAT_SPOILS 0.01
#define SHORTFALL_WORTH_SAYING 0.0001
/* On a real host, a short run can end this far behind for one stall. */
#define USUAL_STALL (100 * MICROSECOND)

/* What the ports say of themselves. */
struct port_faults {
    int64_t drops;
    const char *link_lost; /* a port's name, or NULL */
};

static struct port_faults read_faults(const struct generator *generator)
{
    const struct generator_request *request = generator->request;
    struct port_faults faults = {0};
    for (size_t port = 0; port < request->setup->port_count; port++) {
        for (size_t queue = 0; queue < request->queue_counts[port]; queue++) {
            const struct port_status *before = &generator->stations[port][queue].before;
            struct port_status after;
            port_status(request->queues[port][queue], &after);
            faults.drops += (int64_t)(after.drops - before->drops);
            if (!after.link_up || after.link_changes != before->link_changes)
                faults.link_lost = request->setup->ports[port].name;
        }
    }
    return faults;
}

static double shortfall(const struct tally *tally)
{
    return !tally->has_free_rate && tally->requested_pps > 0 && tally->behind > USUAL_STALL
               ? 1 - tally->tx_pps / tally->requested_pps
               : 0;
}

static void say_counts(const struct tally *tally, const struct job *job, struct result *result)
{
    char *reason = result->reason;
    const size_t size = sizeof(result->reason);
    if (tally->departures.frames > 0 || !tally->checked)
        text_append(reason, size, "Sent %ld frames at %.4g Mpps. ", (long)tally->departures.frames,
                    tally->tx_pps / 1e6);
    if (!tally->checked)
        text_append(reason, size, "None was expected back.");
    else if (tally->lost.high == 0)
        text_append(reason, size, "Received %ld, and lost none.", (long)tally->rx_frames);
    else
        text_append(reason, size, "Received %ld, and LOST %s%ld%s.", (long)tally->rx_frames,
                    tally->lost.low < tally->lost.high ? "up to " : "", (long)tally->lost.high,
                    job->max_loss_ppm == UNSET ? "; generate.max_loss would judge that" : "");
}

static void judge_stream(const struct tally *tally, const struct job *job,
                         const struct port_faults *faults, struct result *result)
{
    const double allowed =
        (double)tally->expected_frames * (double)job->max_loss_ppm / (double)WHOLE_PPM;
    const bool limited = job->max_loss_ppm != UNSET;
    const char *name = result->subject;
    if (tally->arrivals.icrc_bad > 0)
        result_judge(result, VERDICT_FAIL, "%ld frames of stream %s arrived with a wrong ICRC.",
                     (long)tally->arrivals.icrc_bad, name);
    else if (faults->link_lost)
        result_judge(
            result, VERDICT_INCONCLUSIVE,
            "The link of port %s went down during the run. Check its cable and its module.",
            faults->link_lost);
    else if (tally->lost.high > 0 && faults->drops > 0)
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "Stream %s is missing %ld frames, but the tester's own ports dropped some, or "
                     "may have. Lower the rate, or give it more `cores`.",
                     name, (long)tally->lost.high);
    else if (tally->checked && tally->rx_frames == 0 &&
             (tally->departures.frames > 0 || tally->remote))
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "No frame of stream %s arrived. Check the cables, the VLAN and the MTU, or "
                     "set its `to` to \"none\".",
                     name);
    else if (limited && (double)tally->lost.high > allowed)
        result_judge(result,
                     (double)tally->lost.low > allowed ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
                     "Stream %s lost %s%ld of %ld frames, which is over generate.max_loss.", name,
                     tally->lost.low < tally->lost.high ? "up to " : "", (long)tally->lost.high,
                     (long)tally->expected_frames);
    else if (shortfall(tally) > SHORTFALL_THAT_SPOILS)
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "The rate was not reached: stream %s sent %.4g of the %.4g Mpps asked for. "
                     "Lower the rate, use larger frames, or give it more `cores`.",
                     name, tally->tx_pps / 1e6, tally->requested_pps / 1e6);
    else
        result->verdict = VERDICT_PASS;
    if (result->verdict == VERDICT_PASS)
        say_counts(tally, job, result);
}

static struct result *add_stream_result(const struct live_stream *live, const char *name,
                                        struct results *results)
{
    const struct stream_setup *setup = live->setup;
    struct result *result = results_add(results, name);
    text_append(result->subject, sizeof(result->subject), "%s", setup->name);
    if (setup->copies > 1)
        text_append(result->subject, sizeof(result->subject), "/%ld", (long)live->copy + 1);
    if (!stream_is_data(setup)) {
        result_parameter(result, "quanta", (double)setup->quanta);
        return result;
    }
    result_parameter(result, "priority", (double)setup->priority);
    result_parameter(result, "frame_size", (double)live->pattern->largest_frame_bytes);
    result_parameter(result, "queue_pairs", live->queue_pairs);

    return result;
}

static void describe_storm(const struct generator *generator, const struct live_stream *live,
                           struct result *result)
{
    const struct hold_record *record = &live->pauser->hold.record;
    const size_t port = live->setup->from;
    int64_t leaked = 0;
    for (size_t queue = 0; queue < generator->request->queue_counts[port]; queue++)
        leaked += generator->stations[port][queue].receiver.leaked_frames;
    text_append(result->method, sizeof(result->method), "A hold, refreshed by the %s.",
                record->wire_paced_holds > 0 ? "NIC's ring" : "CPU");
    result_count(result, "tx_frames", record->frames);
    hold_record_describe(record, result);
    result_count(result, "leaked_frames", leaked);
    if (live->pauser->lapsed)
        result_judge(
            result, VERDICT_INCONCLUSIVE,
            "The storm of stream %s lapsed, and %ld frames leaked: the tester went %s without "
            "refreshing a pause of %s. Give it an isolated core, or set hold to \"wire\".",
            result->subject, (long)leaked, time_text(record->worst_gap).text,
            time_text(live->pauser->hold.pause_length).text);
    else
        result_judge(
            result, VERDICT_PASS,
            "The storm of stream %s never lapsed, and %ld of our frames came out during it.",
            result->subject, (long)leaked);
}

static void describe_pauses(const struct generator *generator, const struct live_stream *live,
                            struct result *result)
{
    const struct departures *sent = &live->pauser->departures;
    if (live->setup->storm != UNSET) {
        describe_storm(generator, live, result);
        return;
    }
    const picos behind = min_i64(generator->run.high, sent->last_at) - live->pauser->timetable.due;
    const bool kept_up =
        live->pauser->left == 0 ||
        (double)behind <= (double)USUAL_STALL +
                              SHORTFALL_THAT_SPOILS * (double)(sent->last_at - generator->run.low);
    text_append(result->method, sizeof(result->method),
                "Pause frames handed to the port on a timetable.");
    result_count(result, "tx_frames", sent->frames);
    result_count(result, "late_frames", sent->late_frames);
    result_count(result, "late_max_ns", divide_up(sent->latest, NANOSECOND));
    result_judge(result, kept_up ? VERDICT_PASS : VERDICT_INCONCLUSIVE,
                 "%sSent %ld pause frames of stream %s.",
                 kept_up ? "" : "The rate was not reached. ", (long)sent->frames, result->subject);
}

static void add_port_figures(const struct generator *generator, struct result *result,
                             struct bystanders *bystanders)
{
    const struct generator_request *request = generator->request;
    int64_t pauses = 0;
    struct span heard = {NEVER, 0};
    for (size_t port = 0; port < request->setup->port_count; port++) {
        bystanders[port] = generator->stations[port][0].receiver.bystanders;
        for (size_t queue = 0; queue < request->queue_counts[port]; queue++) {
            const struct receiver_queue *receiver = &generator->stations[port][queue].receiver;
            pauses += receiver->pause_frames;
            bystanders[port].foreign_frames += queue > 0 ? receiver->bystanders.foreign_frames : 0;
            if (receiver->frames > 0)
                heard = (struct span){min_i64(heard.low, receiver->first_heard_at),
                                      max_i64(heard.high, receiver->heard_at)};
        }
    }
    if (heard.high > heard.low)
        result_count(result, "rx_pps",
                     (int64_t)(result_find_metric(result, "rx_frames")->value * (double)SECOND /
                               (double)span_width(heard)));
    result_count(result, "rx_pause_frames", pauses);
    result_parameter(result, "cores", (double)request->core_count);
}

static void sum_up(const struct generator *generator, const struct tally *total,
                   double worst_shortfall, const struct result *worst, struct result *result)
{
    const struct generator_request *request = generator->request;
    text_append(
        result->method, sizeof(result->method), "%s",
        request->is_plan
            ? "Planned, not measured: each frame was written with the time at which it would start."
            : "Numbered frames, counted as the ports take and give them. Latency is from host to "
              "host by the CPU's clock, so it includes the tester's own.");
    result->decisive = true;
    tally_describe(total, request->job, result);
    if (worst && worst->verdict != VERDICT_PASS) {
        result_judge(result, worst->verdict, "%s", worst->reason);
        return;
    }
    result->verdict = VERDICT_PASS;
    if (generator->pause_stream_count == generator->stream_count && worst)
        result_judge(result, VERDICT_PASS, "%s", worst->reason);
    else
        say_counts(total, request->job, result);
    if (worst_shortfall > SHORTFALL_WORTH_SAYING)
        text_append(result->reason, sizeof(result->reason), " The rate fell up to %.2g%% short.",
                    100 * worst_shortfall);
}

void generator_describe(const struct generator *generator, struct results *results,
                        struct bystanders *bystanders)
{
    const struct job *job = generator->request->job;
    const struct port_faults faults = read_faults(generator);
    struct result *summary = results_add(results, "generate");
    struct tally total = {0};
    struct tally tally;
    double worst_shortfall = 0;
    for (size_t i = 0; i < generator->stream_count; i++) {
        if (!generator->streams[i].pattern)
            continue;
        struct result *result = add_stream_result(&generator->streams[i], "stream", results);
        text_append(result->method, sizeof(result->method), "As for generate.");
        tally_stream(generator, i, &tally);
        tally_describe(&tally, job, result);
        judge_stream(&tally, job, &faults, result);
        tally_merge(&total, &tally);
        worst_shortfall = shortfall(&tally) > worst_shortfall ? shortfall(&tally) : worst_shortfall;
    }
    for (size_t i = 0; i < generator->pause_stream_count; i++)
        describe_pauses(generator, generator->pause_streams[i],
                        add_stream_result(generator->pause_streams[i], "pause-stream", results));

    const struct results streams = {results->items + 1, results->count - 1};
    sum_up(generator, &total, worst_shortfall, results_headline(&streams), summary);
    add_port_figures(generator, summary, bystanders);
    result_count(summary, "tester_drops", faults.drops);
    if (generator->wire_pacing_refused)
        result_note(summary, "A port without a wire can't keep time, so the CPU paced its frames.");
}
