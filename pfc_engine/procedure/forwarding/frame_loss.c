/* RFC 2544, 26.3: the share of frames that is lost, from the line rate down. */
#include <math.h>

#include "pfc_engine/procedure/forwarding/rfc2544.h"
#include "pfc_engine/result/check.h"

extern const struct procedure frame_loss_procedure;

struct params {
    struct rfc2544_params common;
    int64_t step_ppm;
    int64_t max_loss_ppm;
};

/* clang-format off */
static const struct key keys[] = {
    {RFC2544_SIZES_KEY},
    {RFC2544_DURATION_KEY, .help = "The length of each trial."},
    {"step", PARAM(step_ppm), .quantity = QUANTITY_SHARE, .least = WHOLE_PPM / 100,
     .most = WHOLE_PPM / 10, .default_text = "10%",
     .help = "The rate starts at traffic.rate, and falls by this share of that."},
    {"max_loss", PARAM(max_loss_ppm), SHARE, .unless_set = "not judged",
     .help = "A greater share of lost frames, at any of the rates, fails."},
    {RFC2544_PRIORITY_KEY, .unless_set = "the lowest that is not lossless"},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"loss_percent", "loss, most", .sense = HIGHER_IS_WORSE, .column = "loss", .leads = true},
    {"lost_frames", "lost in that trial", .sense = NEITHER_IS_WORSE, .column = "lost"},
    {"offered_percent", "offered in it, of line rate", .sense = NEITHER_IS_WORSE,
     .column = "offered"},
    {0},
};

enum {
    CLEAN_TRIALS = 2
};

struct loss_sweep {
    const struct offered_load *load;
    int64_t carried_ppm; /* the most that came out of a trial with no loss */
    struct estimate most;
    struct load_count worst;    /* in which the DUT lost the greatest share, or else the first */
    struct load_count doubtful; /* that leaves the greatest share possible */
};

/* A sender that had obeyed the pause would have lost nothing. */
static bool may_follow_pause(const struct offered_load *load, const struct load_count *count)
{
    return count->missing > 0 &&
           (count->paused || (load_is_lossless(load) && !load_sees_pauses(load)));
}

static int64_t surely_lost(const struct offered_load *load, const struct load_count *count)
{
    return count->doubt == LOSS_IS_SURE && !may_follow_pause(load, count) ? count->missing : 0;
}

/* What the tester did not offer, or the DUT only queued, might all have been lost. */
static void take_count(struct loss_sweep *sweep, const struct load_count *count,
                       struct result *result)
{
    const double sure = 100 * (double)surely_lost(sweep->load, count);
    const double sent = (double)max_i64(1, count->sent);
    const double missing = 100 * (double)count->missing / sent;
    const double carried = (double)max_i64(sweep->carried_ppm, count->forwarded_ppm);
    const struct estimate loss = {sure / sent, sure / (double)count->planned,
                                  fmax(missing, 100 - 100 * carried / (double)count->asked_ppm)};
    if (sweep->worst.planned == 0 || loss.value > sweep->most.value)
        sweep->worst = *count;
    if (loss.high > sweep->most.high)
        sweep->doubtful = *count;
    sweep->most =
        (struct estimate){fmax(sweep->most.value, loss.value), fmax(sweep->most.low, loss.low),
                          fmax(sweep->most.high, loss.high)};
    if (count->missing == 0)
        sweep->carried_ppm = (int64_t)carried;
    result_series(result, "offered_percent", "loss_percent", percent_of(load_rate_reached(count)),
                  (struct estimate){loss.value, loss.value, missing});
}

static void judge(const struct loss_sweep *sweep, const struct params *params,
                  struct result *result)
{
    const struct offered_load *load = sweep->load;
    const struct load_count *doubtful = &sweep->doubtful;
    const double most = rfc2544_limit(result, "max_loss_percent", params->max_loss_ppm);
    const bool is_paused = may_follow_pause(load, doubtful);
    const bool is_short = !is_paused && sweep->most.high > 0 && surely_lost(load, doubtful) == 0;
    const char *doubt = "Raise `duration`, or give the tester isolated `cores`.";
    char subject[64] = "";
    if (is_paused)
        doubt = "The DUT may have lost those frames only because the tester ignores its pauses. "
                "Set `priority` to a lossy one.";
    else if (is_short)
        doubt = rfc2544_shortfall(load, doubtful);
    text_append(subject, sizeof(subject), "The greatest loss at %ld B, up to %g%% of line rate,",
                (long)load->frame_bytes, percent_of(rfc2544_top_rate(load)));
    const enum verdict verdict = result_check(
        result, &(struct check){subject, sweep->most, CHECK_PERCENT, AT_MOST(most), "max_loss",
                                "frame-loss",
                                "Look for a shaper or a policer on its ports, and check its error "
                                "counters. `throughput` finds the rate that it can carry.",
                                .to_settle = doubt});
    if (is_short && (verdict == VERDICT_INCONCLUSIVE || result_is_measured(result))) {
        char finding[RESULT_TEXT_BYTES] = "";
        text_append(finding, sizeof(finding),
                    "%s is not known: the DUT carries at least %g%% with no loss. %s", subject,
                    percent_of(sweep->carried_ppm), doubt);
        if (verdict == VERDICT_INCONCLUSIVE)
            rfc2544_conclude_short(load, doubtful->asked_ppm, finding, result);
        else if (sweep->most.low == 0)
            result_explain_pass(result, "%s", finding);
    } else if (is_paused && result_is_measured(result)) {
        text_append(result->reason, sizeof(result->reason), " %s", doubt);
    }
}

static double measure(struct offered_load *load, const struct params *params, picos duration,
                      struct result *result)
{
    const int64_t top = rfc2544_top_rate(load);
    const int64_t step = max_i64(1, top * params->step_ppm / WHOLE_PPM);
    struct loss_sweep sweep = {.load = load};
    text_append(result->method, sizeof(result->method),
                "Trials after RFC 2544, 26.3, at falling rates until two in a row lose nothing, "
                "with RoCEv2 or UDP frames one way, from port a to port b. Loss is an exact count. "
                "The upper bound also holds what the tester did not offer.");
    for (int64_t rate = top, clean = 0; rate > 0 && clean < CLEAN_TRIALS; rate -= step) {
        struct load_count count;
        if (!load_offer(load, rate, duration, &count) ||
            (sweep.carried_ppm < rate && !load_make_up(load, &count)))
            return 0;
        take_count(&sweep, &count, result);
        clean = count.missing == 0 ? clean + 1 : 0;
    }
    const double offered = percent_of(load_rate_reached(&sweep.worst));
    const int64_t lost = surely_lost(load, &sweep.worst);
    result_metric(result, "loss_percent", sweep.most);
    result_metric(result, "lost_frames",
                  (struct estimate){(double)lost, (double)lost, (double)sweep.worst.missing});
    result_metric(result, "offered_percent", (struct estimate){offered, offered, offered});
    judge(&sweep, params, result);
    rfc2544_note_time(result, duration, RFC_TRIAL_TIME);
    return sweep.most.value;
}

static void run_frame_loss(struct run *run, const struct params *params)
{
    rfc2544_run(run, params,
                &(struct rfc2544_test){frame_loss_procedure.name, &params->common,
                                       run_other_priority(run), measure});
}

static picos usual_time(const struct setup *setup, const struct params *params)
{
    (void)setup;
    return rfc2544_usual_time(&params->common, 2);
}

const struct procedure frame_loss_procedure = {
    .name = "frame-loss",
    .summary = "Count the frames lost at each rate from the line rate down, after RFC 2544.",
    .needs = {.no_pauses = true, .receive_rate = true},
    .keys = keys,
    .metrics = metrics,
    .usual_time = usual_time,
    .run = run_frame_loss,
};
