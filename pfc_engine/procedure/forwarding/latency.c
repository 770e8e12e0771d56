/* RFC 2544, 26.2: how long a frame takes through the DUT at its throughput. */
#include <math.h>
#include <stdlib.h>

#include "pfc_engine/measure/distribution.h"
#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/procedure/forwarding/latency_probe.h"
#include "pfc_engine/procedure/forwarding/rate_search.h"
#include "pfc_engine/procedure/forwarding/rfc2544.h"
#include "pfc_engine/result/check.h"
#include "traffic/base/memory.h"

extern const struct procedure latency_procedure;

enum definition {
    STORE_AND_FORWARD,
    BIT_FORWARDING
};

struct params {
    struct rfc2544_params common;
    struct rate rate;
    int64_t trials;
    int64_t definition;
    picos max_latency;
};

/* clang-format off */
static const struct key keys[] = {
    {RFC2544_SIZES_KEY},
    {RFC2544_DURATION_KEY, .help = "The length of each trial. Frames are timed in its second half."},
    {TRIALS_KEY(trials, 100), .default_text = "1",
     .help = "The fewest trials. There are more if it takes that to time 20 frames."},
    {"rate", PARAM(rate), .type = KEY_RATE, .unless_set = "99.9% of the throughput",
     .help = "The load under which frames are timed."},
    {"definition", PARAM(definition), CHOICE("store-and-forward", "bit-forwarding"),
     .default_text = "store-and-forward",
     .help = "As in RFC 1242: from the last bit in, or from the first, to the first bit out."},
    {"max_latency", PARAM(max_latency), TIME(0, 10 * SECOND), .unless_set = "not judged",
     .limit = "max_latency_ns", .help = "A timed frame that takes longer fails."},
    {RFC2544_PRIORITY_KEY, .unless_set = "traffic.priority"},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"latency_ns", "latency, mean", .sense = HIGHER_IS_WORSE, .column = "latency", .leads = true},
    {"latency_max_ns", "latency, most", .sense = HIGHER_IS_WORSE, .column = "most", .varies = true},
    {"offered_percent", "load, of line rate", .sense = NEITHER_IS_WORSE, .column = "load"},
    {"timed_frames", "timed", .sense = NOT_COMPARED},
    {"tester_share_ns", "the tester's share of a frame's bounds is", .sense = NOT_COMPARED,
     .place = IN_DIAGNOSTICS},
    {0},
};

#define RFC_LATENCY_TIME (120 * SECOND)
enum {
    RFC_TRIALS = 20,
    PROBES_EACH_TRIAL = 100,
    PROBE_ONE_IN = 20, /* of the frames, at most */
    /* At the very throughput, the difference of two clocks would fill a queue. */
    BELOW_THROUGHPUT_ONE_IN = 1000,
    /* Bounds this many times wider than the median show that the tester stalled. */
    STALL_FACTOR = 4,
    /* A load that is within this part of the rate asked for counts as that rate. */
    SHORT_ONE_IN = 25
};

struct latencies {
    struct distribution kept;
    struct span mean;
    struct span slowest;
    int64_t probes_ppm;         /* the part of the rate that the timed frames take */
    struct load_count lightest; /* of the trials */
    int64_t needed_ppm;         /* the load under which a limit has to be met */
    bool fell_short;
    bool lost_load;        /* other than in the tester's own port */
    bool surely_lost_load; /* in the DUT */
};

struct latency_rates {
    int64_t offered_ppm; /* 0 if the DUT carries nothing without loss */
    int64_t needed_ppm;  /* more than that if the tester can't find the DUT's throughput */
};

static bool choose_rates(const struct offered_load *load, const struct params *params,
                         picos duration, struct latency_rates *rates)
{
    if (params->rate.kind != RATE_SHARE || params->rate.value > 0) {
        rates->offered_ppm = rates->needed_ppm = load_ppm_of(load, params->rate);
        return true;
    }
    struct throughput throughput = *rate_search_finding(load);
    if (throughput.proven_ppm == 0) {
        struct rate_search search =
            rate_search_make(load, rfc2544_top_rate(load), USUAL_RESOLUTION_PPM);
        if (!rate_search_run(&search, min_i64(duration, SEARCH_TRIAL_TIME)))
            return false;
        throughput = rate_search_throughput(&search);
    }
    rates->offered_ppm = throughput.proven_ppm - throughput.proven_ppm / BELOW_THROUGHPUT_ONE_IN;
    rates->needed_ppm = throughput.is_testers ? rfc2544_top_rate(load) : rates->offered_ppm;
    return true;
}

static bool time_frames(struct latency_probe *probe, const struct params *params, int64_t rate_ppm,
                        picos duration, struct latencies *found)
{
    for (int64_t trial = 0;
         trial < params->trials || (probe->count < RFC_TRIALS && trial < RFC_TRIALS); trial++) {
        struct load_count count;
        if (!latency_probe_run(probe, rate_ppm, duration, &count))
            return false;
        const double reading = (double)probe->reading_time / (double)duration;
        if (trial == 0 || count.forwarded_ppm < found->lightest.forwarded_ppm)
            found->lightest = count;
        found->fell_short |=
            (double)count.forwarded_ppm <
            (double)(found->needed_ppm - found->probes_ppm) * (1 - reading - 1.0 / SHORT_ONE_IN);
        found->lost_load |= count.missing > 0 && count.doubt != LOSS_IN_TESTER;
        found->surely_lost_load |= count.missing > 0 && count.doubt == LOSS_IS_SURE;
    }
    return true;
}

/* A frame that the tester timed badly is left out, but what it surely took still counts. */
static void summarise(const struct latency_probe *probe, picos shift, struct latencies *found)
{
    int64_t widths[MOST_PROBES];
    struct span sum = {0, 0};
    picos surely = shift;
    for (size_t i = 0; i < probe->count; i++)
        widths[i] = span_width(probe->times[i]);
    const picos widest = STALL_FACTOR * percentile_of(widths, probe->count, 50);
    distribution_reset(&found->kept);
    for (size_t i = 0; i < probe->count; i++) {
        const struct span time = span_shift(probe->times[i], shift);
        surely = max_i64(surely, time.low);
        if (span_width(time) > widest)
            continue;
        distribution_add(&found->kept, time);
        sum = (struct span){sum.low + time.low, sum.high + time.high};
    }
    found->mean = (struct span){sum.low / found->kept.count, sum.high / found->kept.count};
    found->slowest = (struct span){surely, max_i64(surely, found->kept.greatest.high)};
}

static void describe(const struct latencies *found, struct result *result)
{
    const double load = percent_of(load_rate_reached(&found->lightest) + found->probes_ppm);
    result_metric(result, "latency_ns", estimate_of_span(found->mean));
    result_metric(result, "latency_max_ns", estimate_of_span(found->slowest));
    result_metric(result, "offered_percent", (struct estimate){load, load, load});
    result_count(result, "timed_frames", found->kept.count);
    result_count(result, "tester_share_ns", divide_up(span_width(found->mean), NANOSECOND));
    distribution_describe(&found->kept, 1.0 / NANOSECOND,
                          result_distribution(result, "latency_ns"));
}

static const char *definition_name(const struct params *params)
{
    return params->definition == BIT_FORWARDING ? "bit-forwarding" : "store-and-forward";
}

static void judge(const struct latency_probe *probe, const struct params *params,
                  const struct latencies *found, struct result *result)
{
    const bool is_judged = params->max_latency != UNSET;
    char subject[128] = "";
    text_append(subject, sizeof(subject), "The %s %s latency at %ld B and %.4g%% of line rate",
                is_judged ? "greatest" : "mean", definition_name(params),
                (long)probe->load->frame_bytes,
                result_find_metric(result, "offered_percent")->value);
    const struct span time = is_judged ? found->slowest : found->mean;
    const enum verdict verdict = result_check(
        result,
        &(struct check){
            subject, bounds_between(time.low, time.high), CHECK_TIME, AT_MOST(params->max_latency),
            "max_latency", "high-latency",
            "If it is less at a lower `rate`, frames are queueing: look for a shaper.",
            .to_settle = probe->timing.method == TIMING_HARDWARE && probe->timing.calibration
                             ? NULL
                             : "A `calibration` narrows the bounds, and so do NICs that timestamp "
                               "both what they send and what they receive."});
    if (found->surely_lost_load)
        result_note(result, "Frames of the load were lost, so it was above the throughput.");
    if (!is_judged || verdict != VERDICT_PASS)
        return;
    char shortfall[RESULT_TEXT_BYTES] = "";
    text_append(shortfall, sizeof(shortfall),
                "The frames met max_latency, but under a load of only %.4g%%, and not %.4g%%. "
                "Give the tester more isolated `cores` or a faster NIC, and calibrate it; or set "
                "`rate` to a load that it can offer.",
                result_find_metric(result, "offered_percent")->value,
                percent_of(found->needed_ppm));
    if (probe->lost > 0 || found->lost_load)
        result_conclude(result, VERDICT_INCONCLUSIVE, "frames-lost",
                        "The frames that were timed met max_latency, but others were lost at that "
                        "load. Set `rate` lower.");
    else if (found->fell_short)
        rfc2544_conclude_short(probe->load, found->needed_ppm, shortfall, result);
    else if (found->kept.count < RFC_TRIALS / 2)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "too-few-frames",
            "Only %ld frames were timed, which is too few to be sure. Raise `duration`.",
            (long)found->kept.count);
}

static double conclude(const struct latency_probe *probe, const struct params *params,
                       struct latencies *found, struct result *result)
{
    const struct offered_load *load = probe->load;
    const size_t sender = run_setup(load->run)->sender;
    const bool from_last_bit = params->definition == STORE_AND_FORWARD &&
                               engine_abilities(run_engine(load->run), sender)->has_wire;
    text_append(result->method, sizeof(result->method),
                "Single frames are timed among the load, after RFC 2544, 26.2, by %s. The latency "
                "is RFC 1242's for %s devices: from the %s bit in to the first bit out.",
                timing_description(&probe->timing), definition_name(params),
                params->definition == BIT_FORWARDING ? "first" : "last");
    if (probe->count == 0) {
        result_conclude(result, VERDICT_INCONCLUSIVE, "too-few-frames",
                        "No frame of %ld B could be timed. Set `rate` lower, or raise `duration`.",
                        (long)load->frame_bytes);
        return 0;
    }
    summarise(probe,
              from_last_bit
                  ? -wire_time(load->frame_bytes, engine_speed(run_engine(load->run), sender))
                  : 0,
              found);
    describe(found, result);
    judge(probe, params, found, result);
    if (found->mean.high < 0)
        result_note(result, "It is negative because the DUT cuts through. Set `definition` to "
                            "\"bit-forwarding\".");
    return (double)found->slowest.high;
}

static double measure(struct offered_load *load, const struct params *params, picos duration,
                      struct result *result)
{
    struct latency_rates rates;
    if (!choose_rates(load, params, duration, &rates))
        return 0;
    const int64_t rate_ppm = rates.offered_ppm;
    if (rate_ppm == 0) {
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-throughput",
                        "Frames of %ld B were lost at every rate, so there is no throughput at "
                        "which to time them. Run `throughput` for the cause, or set `rate`.",
                        (long)load->frame_bytes);
        return 0;
    }
    struct latencies *found = memory_zeroed(1, sizeof(*found));
    found->needed_ppm = rates.needed_ppm;
    /* The timed frames are part of the load, or they would take it over the throughput. */
    const double frames =
        load_line_pps(load) * percent_of(rate_ppm) / 100 * (double)duration / 2 / (double)SECOND;
    const int64_t probes =
        max_i64(1, min_i64((int64_t)frames / PROBE_ONE_IN,
                           min_i64(PROBES_EACH_TRIAL, MOST_PROBES / params->trials)));
    found->probes_ppm = (int64_t)((double)(rate_ppm * probes) / fmax(2, frames));
    struct latency_probe *probe = latency_probe_open(load, probes);
    const double slowest = time_frames(probe, params, rate_ppm - found->probes_ppm, duration, found)
                               ? conclude(probe, params, found, result)
                               : 0;
    latency_probe_close(probe);
    free(found);
    rfc2544_note_time(result, duration, RFC_LATENCY_TIME);
    if (params->trials < RFC_TRIALS)
        result_note(result,
                    "RFC 2544 times one frame in each of %d `trials`, and this run timed "
                    "several in a trial.",
                    RFC_TRIALS);
    return slowest;
}

static void run_latency(struct run *run, const struct params *params)
{
    rfc2544_run(run, params,
                &(struct rfc2544_test){latency_procedure.name, &params->common,
                                       (int)run_setup(run)->traffic.priority, measure});
}

static picos usual_time(const struct setup *setup, const struct params *params)
{
    (void)setup;
    return rfc2544_usual_time(&params->common, params->trials + 1);
}

const struct procedure latency_procedure = {
    .name = "latency",
    .summary = "Time frames through the DUT at its throughput, after RFC 2544.",
    .needs = {.no_pauses = true, .receive_rate = true},
    .keys = keys,
    .metrics = metrics,
    .usual_time = usual_time,
    .run = run_latency,
};
