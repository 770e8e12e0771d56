/* Where does the device mark? A queue that fills behind our pause passes through every depth once
 * on the way up and once on the way down, so each frame's number gives the depth that it met. */
#include <math.h>
#include <stdlib.h>

#include "pfc_engine/fixture/fill_to_xoff.h"
#include "pfc_engine/fixture/metrics.h"
#include "pfc_engine/fixture/senders.h"
#include "pfc_engine/fixture/xoff_point.h"
#include "pfc_engine/formula/warning.h"
#include "pfc_engine/procedure/congestion/marking_fit.h"
#include "pfc_engine/procedure/congestion/marking_trial.h"
#include "pfc_engine/run/test_keys.h"
#include "traffic/base/memory.h"

extern const struct procedure ecn_procedure;

struct params {
    picos duration;
};

/* clang-format off */
static const struct key keys[] = {
    {DURATION_KEY(duration), .default_text = "12s",
     .help = "The most time to spend on narrowing the bounds."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"kmin_bytes", "Kmin", .sense = NEITHER_IS_WORSE},
    {"kmax_bytes", "Kmax", .sense = NEITHER_IS_WORSE},
    {"pmax_percent", "Pmax", .sense = NEITHER_IS_WORSE},
    {"pmax", "Pmax, as a fraction", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"ect_frames", "ECN-capable", .sense = NOT_COMPARED},
    {.include = xoff_metrics},
    {"ce_frames", "marked CE", .sense = NEITHER_IS_WORSE},
    {"not_ect_frames", "not ECN-capable", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"not_ect_marked_frames", "marked although not ECN-capable", .sense = HIGHER_IS_WORSE,
     .place = IN_DETAILS},
    {0},
};

/* The half-widths at which sampling stops: as shares of Kmax, and of Pmax. */
#define DEPTH_PRECISION 0.025
#define PMAX_PRECISION 0.08
/* Standard deviations by which the marks must lean to one end of the queue. */
#define CLEAR_LEAN 4.5
/* By which a declared figure may differ, since devices round theirs to steps of their own. */
#define DECLARED_SLACK 0.1

enum {
    MOST_FRAMES = 4000000,
    DEEPEST_FRAMES = 1 << 20,
    /* With so many frames below Kmax and no mark, more would not bring one. */
    ENOUGH_UNMARKED = 200000,
    /* Frames that are not ECN-capable are sent until so many marks would be expected. */
    EXPECTED_MARKS = 20,
    /* Fewer marks on the ramp than this can't give narrow bounds. */
    FEWEST_MARKS = 1000,
    /* Past so many, the bounds are those of the frame's size. */
    ENOUGH_MARKS = 10000,
    SPARE_DEPTH = 8,
    CURVE_POINTS = 48,
    /* Fewer unmarked frames than this could be chance at the usual least Pmax, 1%. */
    SILENCE_EVIDENCE = 3000,
    SHALLOWEST_FRAMES = 4
};

enum marking_point {
    MARKS_AT_UNKNOWN,
    MARKS_AT_ENQUEUE,
    MARKS_AT_DEQUEUE
};

struct ecn_findings {
    struct marking_room room;
    enum marking_point point;
    struct marks_at_depth *depths; /* one for each frame of the room */
    struct marks_at_depth all;
    int64_t rounds;
    struct marking_fit fit; /* once the point is known */
    bool precise;           /* else the budget ended first */
    struct marks_at_depth incapable;
    int64_t incapable_lost;
};

/* How far the marks lean to the end of the queue that was sent last, in standard deviations. */
static double lean(const struct ecn_findings *found)
{
    const double count = (double)found->room.frames;
    const struct marks_at_depth all = marking_sum(found->depths, 1, found->room.frames);
    const double share = (double)all.marked / (double)all.frames;
    double moment = 0;
    for (int64_t i = 0; i < found->room.frames; i++)
        moment += (double)found->depths[i].marked * ((double)i - (count - 1) / 2);
    const double variance = share * (1 - share) * (double)all.frames * (count * count - 1) / 12;
    return variance > 0 ? moment / sqrt(variance) : 0;
}

/* Until the marking point is known, the table is by the order of sending. */
static void settle_marking_point(struct ecn_findings *found)
{
    const double deviations = lean(found);
    if (fabs(deviations) < CLEAR_LEAN)
        return;
    found->point = deviations > 0 ? MARKS_AT_ENQUEUE : MARKS_AT_DEQUEUE;
    for (int64_t i = 0, j = found->room.frames - 1; deviations < 0 && i < j; i++, j--) {
        const struct marks_at_depth kept = found->depths[i];
        found->depths[i] = found->depths[j];
        found->depths[j] = kept;
    }
}

static void add_round(struct ecn_findings *found, const struct marking_trial *trial)
{
    for (int64_t i = 0; i < trial->frames; i++) {
        const int64_t place = found->point == MARKS_AT_DEQUEUE ? trial->frames - 1 - i : i;
        found->depths[place].frames++;
        found->depths[place].marked += trial->marked[i];
        found->all.marked += trial->marked[i];
    }
    found->all.frames += trial->frames;
    found->rounds++;
    if (found->point == MARKS_AT_UNKNOWN)
        settle_marking_point(found);
}

static double half_width(struct estimate estimate)
{
    return fmax(estimate.high - estimate.value, estimate.value - estimate.low);
}

static int64_t marks_on_the_ramp(const struct ecn_findings *found)
{
    return marking_sum(found->depths, 1,
                       marking_deepest_unmarked(found->depths, found->room.frames))
        .marked;
}

static bool is_worth_a_fit(const struct ecn_findings *found)
{
    return found->all.frames >= ENOUGH_UNMARKED || marks_on_the_ramp(found) >= FEWEST_MARKS;
}

static bool is_known_well(const struct ecn_findings *found)
{
    const struct marking_fit *fit = &found->fit;
    if (found->point == MARKS_AT_UNKNOWN || fit->shape == MARKING_STEP)
        return found->all.frames >= ENOUGH_UNMARKED;
    const double scale = fit->shape == MARKING_RAMP ? fit->kmax.value : (double)found->room.frames;
    const double precision = fmax(1, DEPTH_PRECISION * scale);
    /* More frames don't mend a curve of another form. */
    if (fit->misfit > 2 || marks_on_the_ramp(found) >= ENOUGH_MARKS)
        return true;
    return half_width(fit->kmin) <= precision &&
           (fit->shape == MARKING_PARTIAL ||
            (half_width(fit->kmax) <= precision &&
             half_width(fit->pmax) <= PMAX_PRECISION * fit->pmax.value));
}

/* Frames far above Kmax are all marked, and teach nothing. */
static int64_t useful_depth(const struct ecn_findings *found)
{
    const int64_t most = found->room.frames;
    if (found->point == MARKS_AT_UNKNOWN)
        return most;
    const int64_t unmarked = marking_deepest_unmarked(found->depths, most);
    return min_i64(most, unmarked + unmarked / 8 + SPARE_DEPTH);
}

static bool sample(struct marking_trial *trial, struct ecn_findings *found, picos budget)
{
    struct run *run = trial->queue.run;
    const picos began = engine_now(run_engine(run));
    for (int64_t next_look = 8;;) {
        trial->frames = useful_depth(found);
        run_progress(run, 0, 0, "ecn: %ld marks so far", (long)found->all.marked);
        if (!marking_release(trial, false))
            return false;
        add_round(found, trial);
        const bool spent =
            engine_now(run_engine(run)) - began >= budget || found->all.frames >= MOST_FRAMES;
        if (!spent && (found->rounds < next_look || !is_worth_a_fit(found)))
            continue;
        next_look = found->rounds + found->rounds / 2;
        if (found->point != MARKS_AT_UNKNOWN)
            found->fit = marking_fit(found->depths, found->room.frames);
        found->precise = is_known_well(found);
        if (found->precise || spent)
            return true;
    }
}

static bool try_incapable_frames(struct marking_trial *trial, struct ecn_findings *found)
{
    struct run *run = trial->queue.run;
    const int64_t rounds =
        found->all.marked == 0
            ? 1
            : min_i64(found->rounds, divide_up(EXPECTED_MARKS * found->rounds, found->all.marked));
    marking_close(trial);
    marking_open(trial, run, ECN_NONE);
    trial->frames = found->room.frames;
    for (int64_t round = 0; round < rounds; round++) {
        if (!marking_release(trial, true))
            return false;
        found->incapable.frames += flow_received(trial->queue.data);
        found->incapable_lost += trial->frames - flow_received(trial->queue.data);
        for (int64_t i = 0; i < trial->frames; i++)
            found->incapable.marked += trial->marked[i];
    }
    return true;
}

/* Where the port shows no XOFF by itself, its counter may while it obeys, or the device's may. */
static bool find_xoff_by_counter(struct run *run, struct marking_room *room)
{
    if (room->has_xoff || room->loses_midway || fill_would_hear_xoff(run, run_setup(run)->sender) ||
        !xoff_can_be_seen(run))
        return true;
    struct thresholds *found = thresholds_for(run, run_setup(run)->traffic.frame_bytes);
    if (!capacity_find(run, &single_search, found) ||
        (found->has_capacity == FOUND && !xoff_find(run, &single_search, found)))
        return false;
    room->has_xoff = found->has_xoff == FOUND;
    room->counted_none = found->has_xoff == ABSENT && run_preflight(run)->pauses_show_plainly;
    room->xoff = found->xoff.bounds;
    return true;
}

/* Returns true, having judged the result, if the queue leaves nothing to measure. */
static bool judge_room(const struct run *run, const struct marking_room *room,
                       struct result *result)
{
    const struct setup *setup = run_setup(run);
    const long priority = (long)setup->traffic.priority;
    if (room->loses_midway)
        result_conclude(
            result, VERDICT_FAIL, "drops-instead-of-marking",
            "The device dropped ECN-capable frames from a queue that still had room. Set the WRED "
            "profile of priority %ld on the port cabled to %s to mark, and not to drop.",
            priority, setup->ports[setup->receiver].name);
    else if (!room->has_xoff && (room->counted_none || fill_would_hear_xoff(run, setup->sender)))
        result_conclude(result, VERDICT_FAIL, "no-xoff",
                        "The device took %ld ECN-capable frames and sent no XOFF. Turn on the "
                        "sending of PFC for priority %ld on the port cabled to %s, and set its "
                        "WRED profile to mark, and not to drop.",
                        (long)room->frames, priority, setup->ports[setup->sender].name);
    else if (room->frames < SHALLOWEST_FRAMES)
        result_conclude(result, VERDICT_INCONCLUSIVE, "shallow-queue",
                        "The queue holds only %ld frames, which is too few for a marking curve. "
                        "Lower traffic.frame_size.",
                        (long)room->frames);
    return result->reason[0] != '\0';
}

/* Devices differ over whether a frame counts in the depth that it meets. */
static struct estimate in_bytes(const struct run *run, struct estimate depth)
{
    const struct estimate wider = {depth.value, fmax(0, depth.low - 1), depth.high + 1};
    return estimate_rounded(estimate_scaled(wider, (double)run_setup(run)->traffic.frame_bytes), 1);
}

static void describe_curve(const struct run *run, const struct ecn_findings *found,
                           struct result *result)
{
    const int64_t unmarked = marking_deepest_unmarked(found->depths, found->room.frames);
    const int64_t deepest = min_i64(found->room.frames, unmarked + unmarked / 8 + 2);
    const int64_t width = divide_up(deepest, CURVE_POINTS);
    for (int64_t first = 1; first <= deepest; first += width) {
        const int64_t last = min_i64(first + width - 1, deepest);
        const struct estimate share = marking_share(marking_sum(found->depths, first, last));
        result_series(result, "depth_bytes", "marked_percent",
                      (double)((first + last) * run_setup(run)->traffic.frame_bytes) / 2,
                      estimate_rounded(estimate_scaled(share, 100), 0.001));
    }
}

static void compare(struct result *result, const char *metric, const char *key, double declared,
                    double scale)
{
    const struct estimate *measured = result_find_metric(result, metric);
    if (measured && declared >= 0 &&
        estimate_within(estimate_scaled(*measured, scale), declared * (1 - DECLARED_SLACK),
                        declared * (1 + DECLARED_SLACK)) == VERDICT_FAIL)
        warning_add(result,
                    "%s is %.10g, but %.10g was measured. Check that the device has taken its "
                    "configuration, and that device.cell is right.",
                    key, declared, measured->value * scale);
}

static void compare_with_declared(const struct run *run, struct result *result)
{
    const struct declared *declared = &run_setup(run)->declared;
    const int64_t size = run_setup(run)->traffic.frame_bytes;
    const int64_t cell = max_i64(1, declared->cell_bytes);
    const double inflation = (double)(divide_up(size, cell) * cell) / (double)size;
    compare(result, "kmin_bytes", "device.ecn.kmin", (double)declared->ecn_kmin_bytes, inflation);
    compare(result, "kmax_bytes", "device.ecn.kmax", (double)declared->ecn_kmax_bytes, inflation);
    compare(result, "pmax", "device.ecn.pmax", (double)declared->ecn_pmax_ppm / WHOLE_PPM, 1);
}

static void describe_fit(const struct run *run, const struct ecn_findings *found,
                         struct result *result)
{
    const struct marking_fit *fit = &found->fit;
    result_fact(result, "marks_at", "%s", found->point == MARKS_AT_ENQUEUE ? "enqueue" : "dequeue");
    result_metric(result, "kmin_bytes", in_bytes(run, fit->kmin));
    if (fit->shape == MARKING_PARTIAL) {
        result_note(result,
                    "Kmax and Pmax were not found: the deepest queue that one port can build, %ld "
                    "B, was not yet marked throughout.",
                    (long)(found->room.frames * run_setup(run)->traffic.frame_bytes));
    } else {
        result_metric(result, "kmax_bytes", in_bytes(run, fit->kmax));
        result_metric(result, "pmax", estimate_rounded(fit->pmax, 0.00001));
        result_metric(result, "pmax_percent",
                      estimate_rounded(estimate_scaled(fit->pmax, 100), 0.001));
    }
    if (fit->shape == MARKING_STEP)
        result_note(result, "Marking goes from none to all in one step, so Pmax plays no part.");
    if (fit->misfit > 1)
        result_note(result, "The marks stray from a straight ramp by more than chance, and the "
                            "bounds are wider for that. The series shows the real curve.");
    else if (!found->precise)
        result_note(result, "Sampling ended before the bounds were narrow. On a slow link, a "
                            "longer `duration` narrows them.");
    describe_curve(run, found, result);
    compare_with_declared(run, result);
}

static void judge_without_curve(const struct run *run, const struct ecn_findings *found,
                                struct result *result)
{
    const struct setup *setup = run_setup(run);
    if (found->all.marked > 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "marks-ignore-depth",
                        "%ld of %ld frames were marked, but no more often in a deep queue than in "
                        "a short one. Raise `duration`, and check that Kmax is above 0 and that "
                        "the device marks on its present depth and not on an average.",
                        (long)found->all.marked, (long)found->all.frames);
    else if (found->all.frames < SILENCE_EVIDENCE)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "too-few-frames",
            "None of %ld frames was marked, but so few could be chance. Raise `duration`.",
            (long)found->all.frames);
    else
        result_conclude(result, VERDICT_FAIL, "no-marks",
                        "None of %ld ECN-capable frames was marked, in queues of up to %ld B, so "
                        "marking would begin only after XOFF, if at all. Turn on ECN for priority "
                        "%ld on the port cabled to %s, with Kmin well below XOFF.",
                        (long)found->all.frames,
                        (long)(found->room.frames * setup->traffic.frame_bytes),
                        (long)setup->traffic.priority, setup->ports[setup->receiver].name);
}

static void judge_order(const struct run *run, const struct ecn_findings *found,
                        struct result *result)
{
    const struct setup *setup = run_setup(run);
    const struct estimate kmin = in_bytes(run, found->fit.kmin);
    const struct estimate xoff = estimate_of_count(found->room.xoff, setup->traffic.frame_bytes);
    if (!found->room.has_xoff)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "xoff-unseen",
            "Marking begins at %.0f B, but the NIC of port %s showed no XOFF to compare that with. "
            "%s.",
            kmin.value, setup->ports[setup->sender].name, xoff_sight_remedy(run));
    else if (kmin.high < xoff.low)
        result_conclude(result, VERDICT_PASS, "marks-before-xoff",
                        "Marking begins at %.0f B, before XOFF at %.0f B, and spares frames that "
                        "are not ECN-capable.",
                        kmin.value, xoff.value);
    else if (kmin.low >= xoff.high)
        result_conclude(result, VERDICT_FAIL, "marks-after-xoff",
                        "Marking begins at %.0f B, only after XOFF at %.0f B, so PFC acts before "
                        "any sender is told to slow down. Lower Kmin, or raise the XOFF threshold.",
                        kmin.value, xoff.value);
    else
        result_conclude(result, VERDICT_INCONCLUSIVE, "too-close",
                        "Too close to call: marking begins at %.0f to %.0f B, and XOFF is at %.0f "
                        "to %.0f B. Lower Kmin.",
                        kmin.low, kmin.high, xoff.low, xoff.high);
}

static void judge(const struct run *run, const struct ecn_findings *found, struct result *result)
{
    if (found->room.has_xoff) {
        result_metric(result, "xoff_frames", estimate_of_count(found->room.xoff, 1));
        result_metric(result, "xoff_bytes",
                      estimate_of_count(found->room.xoff, run_setup(run)->traffic.frame_bytes));
    }
    result_count(result, "trials", found->rounds);
    result_count(result, "ect_frames", found->all.frames);
    result_count(result, "ce_frames", found->all.marked);
    result_count(result, "not_ect_frames", found->incapable.frames);
    result_count(result, "not_ect_marked_frames", found->incapable.marked);
    if (found->point != MARKS_AT_UNKNOWN)
        describe_fit(run, found, result);
    if (found->incapable_lost > 0)
        warning_add(result,
                    "The device dropped %ld frames that were not ECN-capable, where it had room. "
                    "Such senders are not lossless on this priority.",
                    (long)found->incapable_lost);
    if (found->incapable.marked > 0)
        result_conclude(result, VERDICT_FAIL, "marks-non-ect",
                        "The device marked %ld of %ld frames that were not ECN-capable, which RFC "
                        "3168 forbids. Turn off any option that marks non-ECT traffic.",
                        (long)found->incapable.marked, (long)found->incapable.frames);
    else if (found->point == MARKS_AT_UNKNOWN)
        judge_without_curve(run, found, result);
    else
        judge_order(run, found, result);
}

static void measure(struct marking_trial *trial, const struct params *params, struct result *result)
{
    struct run *run = trial->queue.run;
    const int64_t most_bytes = single_search.max_buffer_bytes;
    struct ecn_findings found = {.point = MARKS_AT_UNKNOWN};
    if (!marking_explore(trial,
                         min_i64(DEEPEST_FRAMES, most_bytes / flow_frame_bytes(trial->queue.data)),
                         &found.room) ||
        !find_xoff_by_counter(run, &found.room) || judge_room(run, &found.room, result))
        return;
    found.depths = memory_zeroed((size_t)found.room.frames, sizeof(*found.depths));
    trial->marked = memory_zeroed((size_t)found.room.frames, 1);
    if (sample(trial, &found, params->duration) && try_incapable_frames(trial, &found))
        judge(run, &found, result);
    free(trial->marked);
    free(found.depths);
}

static void run_ecn(struct run *run, const struct params *params)
{
    const int64_t frame_bytes = run_setup(run)->traffic.frame_bytes;
    struct result *result = run_begin_result(run, ecn_procedure.name, frame_bytes);
    text_append(result->method, sizeof(result->method),
                "Numbered ECT(0) frames are queued behind the tester's XOFF and released, round "
                "after round. The curve is the likeliest for the marks at each depth; its bounds "
                "are at 99.9%%, and a frame wider. Bytes are frames times frame size.");
    if (run_can_send(run, frame_bytes, result)) {
        struct marking_trial trial = {0};
        marking_open(&trial, run, ECN_ECT0);
        measure(&trial, params, result);
        marking_close(&trial);
    }
    run_end_result(run, result);
}

const struct procedure ecn_procedure = {
    .name = "ecn",
    .summary = "Fit Kmin, Kmax and Pmax, and check that marking begins before XOFF.",
    .keys = keys,
    .metrics = metrics,
    .run = run_ecn,
};
