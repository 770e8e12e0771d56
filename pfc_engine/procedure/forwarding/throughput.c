/* RFC 2544, 26.1: the highest rate at which no frame is lost. Also the highest with no pause. */
#include <math.h>

#include "pfc_engine/fixture/xoff_count.h"
#include "pfc_engine/procedure/forwarding/rate_search.h"
#include "pfc_engine/procedure/forwarding/rfc2544.h"
#include "pfc_engine/result/check.h"

extern const struct procedure throughput_procedure;

struct params {
    struct rfc2544_params common;
    picos search_duration;
    int64_t resolution_ppm;
    int64_t min_throughput_ppm;
    int64_t loopback;
};

/* clang-format off */
static const struct key keys[] = {
    {RFC2544_SIZES_KEY},
    {RFC2544_DURATION_KEY, .help = "The length of the trials that prove the rate."},
    {"search_duration", PARAM(search_duration), TRIAL_TIME, .default_text = "1s",
     .help = "The length of the trials that first search for the rate, if `duration` is longer."},
    {"resolution", PARAM(resolution_ppm), .quantity = QUANTITY_SHARE, .least = 100,
     .most = WHOLE_PPM / 10, .default_text = "0.2%",
     .help = "The search ends once a rate that lost frames is within this share of one that did "
             "not."},
    {"min_throughput", PARAM(min_throughput_ppm), SHARE, .least = 1, .unless_set = "not judged",
     .help = "A throughput under this share of the line rate fails."},
    {"loopback", PARAM(loopback), CHOICE("false", "true"), .default_text = "false",
     .help = "Whether ports a and b are cabled to each other, or a lone port to itself, to measure "
             "the tester."},
    {RFC2544_PRIORITY_KEY, .unless_set = "traffic.priority"},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"throughput_percent", "throughput, of line rate", .sense = LOWER_IS_WORSE,
     .column = "throughput", .leads = true},
    {"throughput_pps", "throughput", .sense = LOWER_IS_WORSE, .column = "rate"},
    {"theoretical_pps", "theoretical limit", .sense = NOT_COMPARED, .column = "limit"},
    {"no_pause_percent", "with no pause, of line rate", .sense = LOWER_IS_WORSE,
     .column = "no pause"},
    {0},
};

static bool search_and_prove(struct rate_search *search, const struct params *params,
                             picos duration)
{
    return (duration <= params->search_duration ||
            rate_search_run(search, params->search_duration)) &&
           rate_search_run(search, duration);
}

static struct estimate percent_found(const struct rate_search *search)
{
    const double low = percent_of(search->best.forwarded_ppm);
    return (struct estimate){low, low,
                             percent_of(min_i64(WHOLE_PPM, search->blamed.asked_ppm - 1))};
}

static bool counts_only_while_obeying(const struct offered_load *load)
{
    const struct preflight *preflight = run_preflight(load->run);
    return load_is_lossless(load) && (preflight->pauses_show || !preflight->a_is_calibrated) &&
           engine_abilities(run_engine(load->run), run_setup(load->run)->sender)->pause_counting ==
               COUNTS_WHILE_OBEYING;
}

static bool set_obeying(struct offered_load *load, bool obey)
{
    load->nic_obeys = obey;
    return xoff_obey(load->run, run_setup(load->run)->sender, load_pause_class(load), obey);
}

/* `search` has found the throughput, and goes on down from there. */
static void find_no_pause(struct offered_load *load, const struct params *params, picos duration,
                          struct rate_search search, struct result *result)
{
    const int64_t throughput_ppm = search.best.forwarded_ppm;
    const bool obeys = !load_sees_pauses(load);
    if (obeys && !counts_only_while_obeying(load)) {
        if (load_is_lossless(load))
            result_note(result, "The rate with no pause is not known, since the NIC of port a is "
                                "not known to show or count pauses.");
        return;
    }
    bool found = !obeys || set_obeying(load, true);
    search.stops_at_pause = true;
    if (found && (obeys || search.best.paused))
        found = search_and_prove(&search, params, duration);
    if (obeys)
        found &= set_obeying(load, false);
    search.best.forwarded_ppm = min_i64(search.best.forwarded_ppm, throughput_ppm);
    if (found) {
        result_metric(result, "no_pause_percent", percent_found(&search));
        return;
    }
    struct error cause;
    trials_explain(load->run, &cause);
    result_note(result, "The rate with no pause is not known. %s.", cause.text);
}

static void describe(const struct rate_search *search, struct result *result)
{
    const struct estimate percent = percent_found(search);
    const double line = load_line_pps(search->load);
    const double low = floor(line * percent.low / 100);
    result_metric(result, "throughput_percent", percent);
    result_metric(
        result, "throughput_pps",
        (struct estimate){low, low, percent.low == 100 ? low : ceil(line * percent.high / 100)});
    result_count(result, "theoretical_pps", (int64_t)line);
}

/* What kept the search from going higher, in whole sentences. */
static const char *ceiling_of(const struct rate_search *search)
{
    if (search->blamed.asked_ppm != NO_RATE && search->blamed.paused)
        return "At a higher rate the DUT paused the sender, and so would hold an obedient one "
               "back.";
    if (search->blamed.asked_ppm != NO_RATE)
        return load_is_lossless(search->load) && !load_sees_pauses(search->load)
                   ? "At a higher rate the DUT lost frames, perhaps only after a pause that the "
                     "tester ignored."
                   : "At a higher rate the DUT lost frames.";
    if (search->stopped.asked_ppm != NO_RATE)
        return rfc2544_shortfall(search->load, &search->stopped);
    if (search->best.forwarded_ppm < search->top_ppm)
        return rfc2544_shortfall(search->load, &search->best);
    return search->top_ppm < WHOLE_PPM ? "No higher rate was tried: raise traffic.rate." : "";
}

static void judge(const struct rate_search *search, const struct params *params,
                  struct result *result)
{
    const struct estimate percent = percent_found(search);
    const bool is_bounded = search->blamed.asked_ppm != NO_RATE;
    const bool is_open = !is_bounded && percent.low < 100;
    const double least =
        rfc2544_limit(result, "min_throughput_percent", params->min_throughput_ppm);
    char subject[64] = "";
    text_append(subject, sizeof(subject), "The throughput at %ld B",
                (long)search->load->frame_bytes);
    const char *ceiling = ceiling_of(search);
    if (is_open && percent.low < least) {
        char finding[RESULT_TEXT_BYTES] = "";
        text_append(finding, sizeof(finding),
                    "%s is at least %g%%, and %g%% (min_throughput) could not be shown. %s",
                    subject, percent.low, least, ceiling);
        if (search->best.forwarded_ppm == search->top_ppm)
            result_conclude(result, VERDICT_INCONCLUSIVE, "rate-capped", "%s", finding);
        else
            rfc2544_conclude_short(search->load, params->min_throughput_ppm, finding, result);
        return;
    }
    char remedy[RESULT_TEXT_BYTES] = "";
    text_append(
        remedy, sizeof(remedy),
        "%s Look for a shaper or a policer on its ports, and compare its rated packet rate.",
        ceiling);
    const struct check check = {
        .subject = subject,
        .bounds = {percent.low, percent.low, is_open ? INFINITY : percent.high},
        .unit = CHECK_PERCENT,
        .limit = AT_LEAST(least),
        .key = "min_throughput",
        .code = search->blamed.paused ? "paused-below-limit" : "low-throughput",
        .remedy = remedy,
        .to_settle = "Raise `duration`, lower `resolution`, or give the tester isolated `cores`."};
    if (result_check(result, &check) == VERDICT_PASS && ceiling[0] != '\0')
        text_append(result->reason, sizeof(result->reason), " %s", ceiling);
}

static double measure(struct offered_load *load, const struct params *params, picos duration,
                      struct result *result)
{
    struct rate_search search =
        rate_search_make(load, rfc2544_top_rate(load), params->resolution_ppm);
    text_append(result->method, sizeof(result->method),
                "A search after RFC 2544, 26.1, with RoCEv2 or UDP frames one way, from port a to "
                "port b. The figure is the rate at which frames came out in a full-length trial "
                "that lost none, and its upper bound is the lowest rate that lost some.");
    if (!search_and_prove(&search, params, duration))
        return 0;
    *rate_search_finding(load) = rate_search_throughput(&search);
    describe(&search, result);
    find_no_pause(load, params, duration, search, result);
    if (engine_halted(run_engine(load->run)))
        return 0;
    judge(&search, params, result);
    if (params->loopback)
        result_note(result, "`loopback` is set, so this is the tester's own figure, and no DUT's.");
    rfc2544_note_time(result, duration, RFC_TRIAL_TIME);
    return -percent_found(&search).low;
}

static void run_throughput(struct run *run, const struct params *params)
{
    rfc2544_run(run, params,
                &(struct rfc2544_test){throughput_procedure.name, &params->common,
                                       (int)run_setup(run)->traffic.priority, measure});
}

static bool is_loopback(const struct params *params)
{
    return params->loopback != 0;
}

static bool resolve(struct params *params, const struct job *cyclic, struct objection *objection)
{
    (void)cyclic;
    if (!params->loopback || params->min_throughput_ppm == UNSET)
        return true;
    objection->key = "min_throughput";
    error_set(&objection->error, 0,
              "with `loopback` there is no DUT to judge. Remove one of the two");
    return false;
}

static picos usual_time(const struct setup *setup, const struct params *params)
{
    (void)setup;
    return rfc2544_usual_time(&params->common, 2);
}

const struct procedure throughput_procedure = {
    .name = "throughput",
    .summary = "Find the highest rate with no loss, after RFC 2544, and that with no pause.",
    .needs = {.is_loopback = is_loopback, .no_pauses = true, .receive_rate = true},
    .keys = keys,
    .resolve = resolve,
    .metrics = metrics,
    .usual_time = usual_time,
    .run = run_throughput,
};
