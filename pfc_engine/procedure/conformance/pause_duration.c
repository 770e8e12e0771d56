/* Does the device stay silent for as long as it is asked to? */
#include "pfc_engine/fixture/declared_watchdog.h"
#include "pfc_engine/procedure/conformance/repeated_trial.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure pause_duration_procedure;

struct params {
    int64_t tolerance_ppm;
    picos max_offset;
};

/* clang-format off */
static const struct key keys[] = {
    {PRIORITIES_KEY},
    {TOLERANCE_KEY(tolerance_ppm), .help = "How far the silence may differ from the pause time, apart from a fixed offset."},
    {"max_offset", PARAM(max_offset), TIME(0, 10 * SECOND), .unless_set = "not judged",
     .limit = "max_offset_ns",
     .help = "The limit on how much longer or shorter than asked every silence is."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"slope_ratio", "silence over pause time", .sense = NEITHER_IS_WORSE, .column = "slope"},
    {"offset_ns", "offset", .sense = NEITHER_IS_WORSE, .column = "offset"},
    {0},
};

enum {
    MOST_REPEATS = 5,
    CLEAR_SPACINGS = 2
};
/* For all the repeats of the longest pause. */
#define TIME_FOR_REPEATS (2 * SECOND)

static const uint16_t quanta_tried[] = {1,    4,    16,    64,    256,
                                        1024, 4096, 16384, 32768, PAUSE_MAX_QUANTA};

struct point {
    uint16_t quanta;
    picos asked;
    struct span silence; /* over all its trials; `high` is NEVER if one did not end */
};

struct sweep {
    struct egress_stream egress;
    double tolerance;
    struct point anchor; /* the first whose silence is clear of the stream's own gaps */
    struct point point;
    struct span last; /* the silence of the latest trial */
};

/* A silence may be off by this much and say nothing of the timer. */
static picos noise_of(const struct sweep *sweep)
{
    const struct run *run = sweep->egress.run;
    return run_preflight(run)->reaction + sweep->egress.spacing + run_device_stall(run);
}

static picos longest_wait(const struct sweep *sweep, picos asked)
{
    const struct run *run = sweep->egress.run;
    return asked + (picos)((double)asked * (0.25 + 2 * sweep->tolerance)) +
           2 * run_preflight(run)->reaction + (run_device_stall(run) > 0 ? run_patience(run) : 0);
}

static struct estimate slope_to(const struct sweep *sweep, picos asked, struct span silence)
{
    const struct span rise = span_between(sweep->anchor.silence, silence);
    const double along = (double)(asked - sweep->anchor.asked);
    const double clocks = 1.0 / CLOCK_TOLERANCE_ONE_IN;
    return (struct estimate){(double)span_middle(rise) / along, (double)rise.low / along - clocks,
                             (double)rise.high / along + clocks};
}

/* Before there is an anchor, only a long pause that leaves no silence is wrong. */
static bool is_credible(const struct sweep *sweep)
{
    const picos asked = sweep->point.asked;
    const picos noise = noise_of(sweep);
    if (sweep->anchor.quanta == 0)
        return sweep->last.high != NEVER && (asked < 4 * noise || sweep->last.high > asked / 4);
    const picos along = asked - sweep->anchor.asked;
    const picos leeway = (picos)((double)along * sweep->tolerance) + noise;
    const struct span rise = span_between(sweep->anchor.silence, sweep->last);
    return sweep->last.high != NEVER && rise.high >= along - leeway && rise.low <= along + leeway;
}

/* A watchdog that restores at once also cuts a long pause short. Unlike a short timer, it does so
 * however often the pause is refreshed, or it leaves the stream slow to start again. */
static bool bears_long_hold(struct sweep *sweep)
{
    struct egress_stream *egress = &sweep->egress;
    struct engine *engine = run_engine(egress->run);
    egress_start(egress);
    /* Out of step with the silence, or a refresh would hide its end. */
    engine_refresh_hold_every(engine, sweep->last.high / 15 * 2);
    trial_hold(egress->run, HOLD_PLAIN);
    egress_await_stop(egress);
    const bool silent = !egress_await(egress, 2, engine_hold(engine)->began + sweep->point.asked);
    engine_xon(engine);
    engine_refresh_hold_every(engine, NEVER);
    const bool resumed = egress_await(
        egress, 1, engine_now(engine) + egress_stopping_time(egress) + egress_window(egress));
    egress_stop(egress);
    return silent && resumed;
}

/* Whether the timer starts on receipt or at the end of the last frame, the silence is the gap
 * between two starts less up to one spacing. */
static bool pause_once(void *context)
{
    struct sweep *sweep = context;
    struct egress_stream *egress = &sweep->egress;
    struct run *run = egress->run;
    struct engine *engine = run_engine(run);
    const picos asked = sweep->point.asked;
    egress_start(egress);
    trial_send_pause(run, pause_for_class(setup_pause_class(run_setup(run)), sweep->point.quanta));
    const picos deadline =
        engine_now(engine) +
        min_i64(engine_hold_limit(engine), longest_wait(sweep, asked) + egress_window(egress));
    egress_await_stop(egress);
    const bool ended = egress_await(egress, 2, deadline);
    const struct silence silence = egress->silence;
    sweep->last = (struct span){max_i64(0, silence.gap.low - egress->spacing), egress->longest_gap};
    const bool is_brief = asked < noise_of(sweep);
    if (is_brief && (silence.starved || silence.overran))
        sweep->last.low = 0;
    if (!ended)
        sweep->last = (struct span){engine_traffic(engine, run_setup(run)->receiver)->drained_at -
                                        egress->heard_at - egress->spacing,
                                    NEVER};
    if (ended ? silence.starved && !is_brief : !egress->next_waits || sweep->last.low < asked)
        trial_void(run, VOID_RATE_NOT_REACHED);
    if (ended && silence.overran && !is_brief)
        trial_void(run, VOID_UNEXPECTED_LOSS);
    if (run_preflight(run)->timing.method == TIMING_SOFTWARE &&
        egress->blindness > max_i64(asked / 16, noise_of(sweep)))
        trial_void(run, VOID_HOST_STALL);
    egress_stop(egress);
    const bool may_be_watchdog =
        !is_credible(sweep) && sweep->last.high < asked && sweep->last.high >= SHORTEST_WATCHDOG;
    if (may_be_watchdog && trial_sound(run) && !bears_long_hold(sweep))
        trial_void(run, VOID_WATCHDOG);
    if (trial_sound(run))
        sweep->point.silence = (struct span){min_i64(sweep->point.silence.low, sweep->last.low),
                                             max_i64(sweep->point.silence.high, sweep->last.high)};
    return is_credible(sweep);
}

static void judge_wrong_point(const struct sweep *sweep, struct repeats repeats,
                              struct result *result)
{
    const struct point *point = &sweep->point;
    const bool endless = point->silence.high == NEVER;
    const bool too_long = endless || span_middle(point->silence) > point->asked;
    repeats_judge(
        result, repeats, too_long ? "long-pause" : "short-pause",
        "The device's pause timer runs %s: asked for %u quanta, which is %s, it was silent "
        "for %s%s. Check that its port's speed is set as the link's is, since a quantum is "
        "512 bit times; else report it to the vendor.",
        too_long ? "long" : "short", point->quanta, time_text(point->asked).text,
        endless ? "over " : "",
        time_text(endless ? point->silence.low : span_middle(point->silence)).text);
}

/* Only a wrong point fails the timer: noise that each point is allowed can still tilt the slope. */
static void judge_line(const struct sweep *sweep, picos max_offset, struct result *result)
{
    const struct point *point = &sweep->point;
    const struct span offset = span_shift(sweep->anchor.silence, -sweep->anchor.asked);
    const bool has_slope = sweep->anchor.quanta > 0 && point->quanta > sweep->anchor.quanta &&
                           point->silence.high != NEVER && point->silence.low != NEVER;
    if (has_slope)
        result_metric(result, "slope_ratio", slope_to(sweep, point->asked, point->silence));
    else
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "slow-reaction",
            "Fewer than two pause times left a clear silence. The pauses are too short beside the "
            "device's response and the time between frames. Use smaller frames at line rate, or "
            "lengthen the device's watchdog and device.watchdog.");
    if (sweep->anchor.quanta > 0)
        result_metric(result, "offset_ns", estimate_of_span(offset));
    if (result->reason[0] != '\0')
        return;
    const struct estimate slope = *result_find_metric(result, "slope_ratio");
    const struct check fixed_offset = {
        .subject = "The silence less the pause time",
        .bounds = bounds_between(offset.low, offset.high),
        .unit = CHECK_TIME,
        .limit = WITHIN(-(double)max_offset, max_offset),
        .key = "max_offset",
        .code = "pause-offset",
        .remedy = "Every pause is off by that much. Report it to the vendor.",
        .to_settle = "A smaller traffic.frame_size narrows the bounds."};
    if (max_offset != UNSET)
        result_check(result, &fixed_offset);
    if (estimate_within(slope, 1 - sweep->tolerance, 1 + sweep->tolerance) != VERDICT_PASS)
        result_conclude_if_heavier(result, VERDICT_INCONCLUSIVE, "too-close",
                                   "The silence is %.3f to %.3f times the pause time, and must be "
                                   "within %g%% of it (tolerance). Too close to call. %s",
                                   slope.low, slope.high, 100 * sweep->tolerance,
                                   fixed_offset.to_settle);
    else if (result->reason[0] == '\0' || result->verdict == VERDICT_PASS)
        result_conclude(result, VERDICT_PASS, "within-limit",
                        "The device is silent for as long as it is asked, up to %u quanta: %.3f "
                        "times the pause time, which is within %g%%.",
                        point->quanta, slope.value, 100 * sweep->tolerance);
}

/* Judges the point if it is wrong. */
static struct repeats measure_point(struct sweep *sweep, uint16_t quanta, struct result *result)
{
    struct run *run = sweep->egress.run;
    const picos asked = quanta_time(quanta, engine_hold(run_engine(run))->speed_bps);
    const int64_t affordable = max_i64(1, TIME_FOR_REPEATS / engine_pause_length(run_engine(run)));
    run_progress(run, 0, 0, "pausing for %u quanta", quanta);
    sweep->point = (struct point){quanta, asked, {NEVER, 0}};
    const struct repeats repeats =
        repeat_trial(run, pause_once, sweep, (int)min_i64(MOST_REPEATS, affordable));
    const struct span silence = sweep->point.silence;
    if (repeats.complete && silence.high != NEVER)
        result_series(result, "quanta", "silence_ns", quanta, estimate_of_span(silence));
    if (repeats.wrong > 0)
        judge_wrong_point(sweep, repeats, result);
    else if (sweep->anchor.quanta == 0 && asked >= run_preflight(run)->reaction &&
             silence.low > CLEAR_SPACINGS * sweep->egress.spacing)
        sweep->anchor = sweep->point;
    return repeats;
}

/* The longest pause must leave time to see its silence end, or fail to, within the hold limit. */
static int64_t most_quanta(const struct run *run)
{
    const picos longest =
        (engine_hold_limit(run_engine(run)) - 2 * run_preflight(run)->reaction) / 5 * 4;
    return min_i64(PAUSE_MAX_QUANTA,
                   max_i64(0, longest) / quanta_time(1, engine_hold(run_engine(run))->speed_bps));
}

static void run_pause_duration(struct run *run, const struct params *params)
{
    struct result *result =
        run_begin_result(run, pause_duration_procedure.name, run_usual_frame(run));
    struct sweep sweep = {.tolerance = (double)params->tolerance_ppm / (double)WHOLE_PPM};
    struct repeats last = {.complete = true};
    text_append(result->method, sizeof(result->method),
                "Single pauses of 1 to 65,535 quanta into a running stream, and the gap that each "
                "leaves. The slope runs from the first clear silence to the longest.");
    egress_open(&sweep.egress, run, (int)run_setup(run)->traffic.priority);
    const int64_t most = most_quanta(run);
    for (size_t i = 0; sweep.point.quanta < most && last.complete && !repeats_prove_fault(last);
         i++)
        last = measure_point(&sweep, (uint16_t)min_i64(quanta_tried[i], most), result);
    if (most < PAUSE_MAX_QUANTA)
        result_note(
            result,
            "Pauses of over %ld quanta were not sent: they are too long for device.watchdog.",
            (long)most);
    egress_close(&sweep.egress);
    if (last.complete)
        judge_line(&sweep, params->max_offset, result);
    result_count(result, "trials", run_trials(run)->valid);
    run_end_result(run, result);
}

const struct procedure pause_duration_procedure = {
    .name = "pause-duration",
    .summary = "Measure the silence against the pause time, from 1 to 65,535 quanta.",
    .fills_nothing = true,
    .judges_stopping = true,
    .needs = {.takes_nic = true},
    .keys = keys,
    .metrics = metrics,
    .run = run_pause_duration,
};
