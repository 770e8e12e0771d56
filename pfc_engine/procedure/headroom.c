/* Is the room that the device was seen to have above XOFF enough for production? */
#include <math.h>
#include <stdio.h>

#include "pfc_engine/procedure/requirement.h"
#include "pfc_engine/procedure/sweep_sizes.h"

enum {
    CABLE_STEPS = 6,
    SHORTEST_CABLE_STEP_MM = 1000
};

struct sweep {
    struct run *run;
    const struct test_setup *test;
    struct number_list sizes;
    struct cells cells; /* `bytes` is 0 if they were not found */
};

struct point {
    struct thresholds *found;
    struct requirement requirement;
    struct count_range headroom;
    struct count_range cable_mm; /* the longest that is safe; -1 for none */
};

static bool has_pool(const struct setup *setup)
{
    return setup->deployment.headroom_pool_bytes != UNSET;
}

/* From no cable to half as much again as production's, or as the longest that is safe. */
static void describe_cables(const struct point *point, struct result *result)
{
    struct headroom_link worst = point->requirement.worst;
    struct headroom_link best = point->requirement.best;
    const int64_t size = point->found->frame_bytes;
    const int64_t step =
        max_i64(SHORTEST_CABLE_STEP_MM, max_i64(worst.cable_mm, point->cable_mm.low) / 4);
    for (int64_t i = 0; i <= CABLE_STEPS; i++) {
        worst.cable_mm = best.cable_mm = i * step;
        const int64_t low = point->headroom.low - headroom_required_frames(&worst, size);
        const int64_t high = point->headroom.high - headroom_required_frames(&best, size);
        result_series(result, "cable_m", "margin_frames", (double)worst.cable_mm / 1000,
                      (struct estimate){(double)low, (double)low, (double)high});
    }
}

static void describe(const struct sweep *sweep, const struct point *point, struct result *result)
{
    const struct thresholds *found = point->found;
    const struct requirement *requirement = &point->requirement;
    const struct count_range spare = {point->headroom.low - requirement->frames.high,
                                      point->headroom.high - requirement->frames.low};
    const double safe_m = floor((double)max_i64(0, point->cable_mm.low) / 100) / 10;
    result_metric(result, "headroom_frames", estimate_of_count(point->headroom, 1));
    result_metric(result, "headroom_bytes", estimate_of_count(point->headroom, found->frame_bytes));
    result_metric(result, "margin_frames",
                  (struct estimate){(double)spare.low, (double)spare.low, (double)spare.high});
    result_metric(result, "max_cable_m",
                  (struct estimate){safe_m, safe_m,
                                    ceil((double)max_i64(0, point->cable_mm.high) / 100) / 10});
    result_count(result, "basic_formula_bytes",
                 headroom_basic_bytes(&requirement->worst, sweep->run->setup->mtu));
    if (sweep->cells.bytes > 0)
        result_count(result, "cell_bytes", sweep->cells.bytes);
}

/* The verdict does not rest on XON, so a search that fails costs only the figure. */
static void add_xon(struct run *run, struct thresholds *found, struct result *result)
{
    if (found->xoff.high > found->capacity.low)
        return;
    if (run_is_on_nic(run) || found->witness > WITNESS_NIC_COUNTER ||
        (found->witness == WITNESS_NIC_COUNTER &&
         !bench_abilities(&run->bench, run->setup->sender)->counts_xon))
        return;
    if (!xon_find(run, found)) {
        struct error explanation;
        trials_explain(&run->trials, &explanation);
        result_note(result, "The XON point was not found. %s.", explanation.text);
    } else if (found->has_xon == ABSENT) {
        result_note(result, "The device sent no XON, even when empty: its senders stay paused "
                            "until their timers run out.");
    } else {
        result_metric(result, "xon_frames", estimate_of_count(found->xon, 1));
        result_metric(result, "xon_bytes", estimate_of_count(found->xon, found->frame_bytes));
    }
}

/* To whole metres, and to three figures. */
static int64_t rounded_down_mm(int64_t length_mm)
{
    int64_t step = 1000;
    while (length_mm / step >= 1000)
        step *= 10;
    return length_mm / step * step;
}

static void judge_port(const struct run *run, const struct point *point, struct result *result)
{
    const struct count_range needed = point->requirement.frames;
    const long size = (long)point->found->frame_bytes;
    char link[128];
    char cable[96] = "No cable is short enough for that peer.";
    requirement_summarise(run, &point->requirement, link, sizeof(link));
    if (point->cable_mm.low >= 0)
        snprintf(cable, sizeof(cable), "The longest safe cable is %s.",
                 length_text(rounded_down_mm(point->cable_mm.low)).text);

    if (point->headroom.low >= needed.high)
        result_judge(result, VERDICT_PASS,
                     "The device holds %ld frames of %ld B above XOFF, and at most %ld can arrive "
                     "with %s. %s",
                     (long)point->headroom.low, size, (long)needed.high, link, cable);
    else if (point->headroom.high < needed.low)
        result_judge(result, VERDICT_FAIL,
                     "Too little headroom: the device holds %ld frames of %ld B above XOFF, but "
                     "%ld can arrive with %s. Raise its headroom to that many frames, rounded up "
                     "to its cells. %s",
                     (long)point->headroom.high, size, (long)needed.high, link, cable);
    else
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "Too close to call: the device holds %ld to %ld frames of %ld B above XOFF, "
                     "and %ld to %ld can arrive with %s. Raise its headroom to %ld frames. %s",
                     (long)point->headroom.low, (long)point->headroom.high, size, (long)needed.low,
                     (long)needed.high, link, (long)needed.high, cable);
}

/* One port is not the switch. */
static void judge_pool(const struct sweep *sweep, const struct point *point, struct result *result)
{
    const struct deployment *deployment = &sweep->run->setup->deployment;
    const int64_t queues = deployment->ports * deployment->priorities;
    const int64_t size = point->found->frame_bytes;
    const int64_t room = sweep->cells.bytes > 0 ? cells_room(&sweep->cells, size) : size;
    const struct estimate needed = estimate_of_count(point->requirement.frames, queues * room);
    if (!has_pool(sweep->run->setup)) {
        if (queues > 1 && result->verdict == VERDICT_PASS)
            text_append(result->reason, sizeof(result->reason),
                        " This is for one port and one priority.");
        result_note(result, "Scope: one port, one priority, an otherwise empty switch.%s",
                    queues > 1 ? " Give deployment.headroom_pool to judge all of deployment.ports "
                                 "and .priorities at once."
                               : "");
        return;
    }
    const double pool = (double)deployment->headroom_pool_bytes;
    result_metric(result, "pool_required_bytes",
                  (struct estimate){needed.high, needed.low, needed.high});
    result_note(result,
                "Scope: ports x priorities = %ld x %ld, against a headroom pool of %.0f B that is "
                "declared, not measured.",
                (long)deployment->ports, (long)deployment->priorities, pool);
    const enum verdict verdict = needed.low > pool ? VERDICT_FAIL : VERDICT_INCONCLUSIVE;
    if (needed.high > pool && verdict > result->verdict)
        result_judge(result, verdict,
                     "The headroom pool %s too small: ports x priorities = %ld x %ld, each with "
                     "%ld frames of %ld B that take %ld B apiece, need %.0f B, and it has %.0f B. "
                     "Enlarge it, or make fewer ports or priorities lossless.",
                     verdict == VERDICT_FAIL ? "is" : "may be", (long)deployment->ports,
                     (long)deployment->priorities, (long)point->requirement.frames.high, (long)size,
                     (long)room, needed.high, pool);
    else if (sweep->cells.bytes == 0 && result->verdict == VERDICT_PASS)
        result_judge(
            result, VERDICT_INCONCLUSIVE,
            "This port has enough headroom, but the pool can't be judged: a cell is at least as "
            "large as the largest frame, so its size was not found. Raise link.mtu.");
}

/* Returns the headroom as a multiple of what is required, or infinity if there is no figure. */
static double test_size(struct sweep *sweep, int64_t frame_bytes, struct result *result)
{
    struct point point = {.found = thresholds_for(sweep->run, frame_bytes)};
    const struct thresholds *found = point.found;
    const struct requirement *requirement = &point.requirement;
    text_append(
        result->method, sizeof(result->method), "%s; each point found %ld times.",
        run_is_on_nic(sweep->run)
            ? "Frames counted into the NIC while its host is stalled, less those that its own "
              "counter says it dropped; XOFF and capacity include what its host's ring took"
            : "Numbered frames counted into a queue held by our pause",
        (long)sweep->test->repeats);
    if (!requirement_measure(sweep->run, sweep->test, point.found, &point.requirement, result))
        return INFINITY;
    point.headroom = (struct count_range){max_i64(0, found->capacity.low - found->xoff.high),
                                          max_i64(0, found->capacity.high - found->xoff.low)};
    point.cable_mm = (struct count_range){
        headroom_longest_cable_mm(&requirement->worst, point.headroom.low, frame_bytes),
        headroom_longest_cable_mm(&requirement->best, point.headroom.high, frame_bytes)};
    add_xon(sweep->run, point.found, result);
    describe(sweep, &point, result);
    describe_cables(&point, result);
    judge_port(sweep->run, &point, result);
    judge_pool(sweep, &point, result);
    if (sweep->run->setup->deployment.lossless_frame_bytes >
        sweep->run->setup->mtu + TAGGED_OVERHEAD_BYTES)
        result_note(result,
                    "Production's largest frames are over link.mtu, so they were not tried.");
    declared_compare(sweep->run->setup, frame_bytes,
                     sweep->cells.bytes > 0 ? cells_room(&sweep->cells, frame_bytes) : 0, result);
    requirement_qualify(sweep->run, &sweep->sizes, found, result);
    if (sweep->test->frame_sizes.count == 0 && frame_bytes == sweep->sizes.items[0] &&
        !sweep_add_predicted_worst(sweep->run, sweep->test, &sweep->cells, &requirement->worst,
                                   &sweep->sizes) &&
        result->verdict == VERDICT_PASS)
        result->reason[0] = '\0';
    return (double)point.headroom.low / (double)requirement->frames.high;
}

static void test_each_size(struct sweep *sweep, struct result *first)
{
    struct run *run = sweep->run;
    struct result *results[MOST_LIST_ITEMS];
    size_t worst = 0;
    double worst_ratio = INFINITY;
    for (size_t i = 0; i < sweep->sizes.count; i++) {
        const int64_t size = sweep->sizes.items[i];
        results[i] = i == 0 ? first : run_begin_result(run, headroom_procedure.name, size);
        const double ratio = test_size(sweep, size, results[i]);
        run_end_result(run, results[i]);
        if (results[i]->verdict > results[worst]->verdict ||
            (results[i]->verdict == results[worst]->verdict && ratio < worst_ratio)) {
            worst = i;
            worst_ratio = ratio;
        }
    }
    run->worst_frame_bytes = sweep->sizes.items[worst];
    for (size_t i = 0; i < sweep->sizes.count; i++) {
        results[i]->decisive = i == worst;
        if (isfinite(worst_ratio))
            result_count(results[i], "worst_frame_bytes", sweep->sizes.items[worst]);
    }
}

static void run_headroom(struct run *run, const struct test_setup *test)
{
    struct sweep sweep = {.run = run, .test = test, .sizes = test->frame_sizes};
    const bool own_sizes = sweep.sizes.count == 0;
    /* The trials that find the cells count towards the first size. */
    struct result *first =
        run_begin_result(run, headroom_procedure.name,
                         own_sizes ? run->setup->deployment.min_frame_bytes : sweep.sizes.items[0]);
    if ((own_sizes || has_pool(run->setup) || declared_has_levels(&run->setup->declared)) &&
        !cells_find(run, test, &sweep.cells)) {
        run_end_result(run, first);
        return;
    }
    if (own_sizes)
        sweep.sizes = sweep_usual_sizes(run, &sweep.cells);
    test_each_size(&sweep, first);
}

const struct procedure headroom_procedure = {
    .name = "headroom",
    .summary = "Find the XOFF, XON and drop points, and judge the headroom for production's link.",
    .uses_peer_response = true,
    .judges_port_a = true,
    .bears_foreign_load = true,
    .needs = {.takes_nic = true},
    .run = run_headroom,
};
