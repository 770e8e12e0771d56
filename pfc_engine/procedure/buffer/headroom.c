/* Is the room that the device was seen to have above XOFF enough for production? */
#include <math.h>

#include "pfc_engine/fixture/metrics.h"
#include "pfc_engine/fixture/nic_connection.h"
#include "pfc_engine/fixture/refresh.h"
#include "pfc_engine/fixture/requirement_verdict.h"
#include "pfc_engine/fixture/sweep_sizes.h"
#include "pfc_engine/fixture/xoff_count.h"
#include "pfc_engine/fixture/xoff_point.h"
#include "pfc_engine/procedure/buffer/xon_point.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure headroom_procedure;

struct params {
    struct number_list frame_sizes;
    struct search_effort effort;
};

/* clang-format off */
static const struct key keys[] = {
    {FRAME_SIZES_KEY(frame_sizes),
     .unless_set = "sizes just past two cell edges, traffic.frame_size and the largest lossless "
                   "frame",
     .help = "One result for each of these sizes. deployment.min_frame and the size that it finds "
             "worst are added."},
    {REPEATS_KEY(effort.repeats), .default_text = "3",
     .help = "How often each point is found: at least 3 times, and 30 if they differ."},
    {MAX_BUFFER_KEY(effort.max_buffer_bytes)},
    {PRIORITIES_KEY},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {.include = xoff_metrics},
    {"xon_frames", "XON at", .sense = NEITHER_IS_WORSE, .column = "XON", .beside = "xon_bytes"},
    {"xon_bytes", "XON point, in frame bytes", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {.include = capacity_metrics},
    {"headroom_frames", "headroom", .sense = LOWER_IS_WORSE, .column = "headroom",
     .beside = "headroom_bytes"},
    {"headroom_bytes", "headroom, in frame bytes", .sense = LOWER_IS_WORSE, .place = IN_DETAILS},
    {.include = required_metrics},
    {"margin_frames", "to spare", .sense = LOWER_IS_WORSE, .column = "spare", .leads = true},
    {"max_cable_m", "longest safe cable", .sense = LOWER_IS_WORSE, .column = "max cable"},
    {"cell_bytes", "cell size", .sense = NEITHER_IS_WORSE},
    {.include = pause_delay_metrics},
    {"pool_required_bytes", "pool required", .sense = NEITHER_IS_WORSE},
    {"required_buffer_bytes", "required, in buffer bytes", .sense = HIGHER_IS_WORSE,
     .varies = true},
    {"safe_frame_bytes", "safe if no frame is under", .sense = HIGHER_IS_WORSE, .varies = true},
    {"max_small_packets_percent", "safe share of small frames", .sense = LOWER_IS_WORSE,
     .varies = true},
    {"max_local_delay_ns", "longest safe delay in pausing", .sense = LOWER_IS_WORSE,
     .varies = true},
    {"basic_formula_bytes", "headroom by the basic formula", .sense = NEITHER_IS_WORSE,
     .place = IN_DETAILS},
    {"worst_frame_bytes", "worst frame size", .sense = NOT_COMPARED, .place = IN_DETAILS},
    {"configured_xoff_bytes", "declared XOFF point", .sense = NEITHER_IS_WORSE,
     .place = IN_DETAILS},
    {"configured_xon_bytes", "declared XON point", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"configured_headroom_bytes", "declared headroom", .sense = NEITHER_IS_WORSE,
     .place = IN_DETAILS},
    /* These three follow from the counts of frames, which are compared. */
    {"measured_headroom_bytes", "headroom, in buffer bytes", .sense = NOT_COMPARED,
     .place = IN_DETAILS},
    {"margin_bytes", "to spare, in buffer bytes", .sense = NOT_COMPARED, .place = IN_DETAILS},
    {"pool_share_bytes", "can arrive after XOFF, in buffer bytes", .sense = NOT_COMPARED,
     .place = IN_DETAILS},
    {0},
};

enum {
    CABLE_STEPS = 6,
    SHORTEST_CABLE_STEP_MM = 1000
};

struct sweep {
    struct run *run;
    const struct params *params;
    struct sweep_sizes sizes;
    struct cells cells;
};

/* What one frame size came to. */
struct point {
    const struct run *run;
    const struct thresholds *found;
    struct requirement requirement;
    enum refresh_finding refresh;
};

/* For frames of the point's size alone; -1 for none. */
static int64_t longest_cable_mm(const struct point *point, const struct headroom_link *link,
                                int64_t frames)
{
    return buffer_longest_cable_at(link, point->requirement.storage, point->found->frame_bytes,
                                   frames);
}

/* What the device is safe for as it stands, with one thing changed at a time. */
struct safety {
    int64_t cable_mm; /* -1 for none, as are the next two */
    picos delay;
    int64_t small_ppm;
    int64_t frame_bytes; /* 0 for none */
};

static struct safety safety_of(const struct point *point)
{
    const struct headroom_link *worst = &point->requirement.worst;
    const struct storage storage = requirement_storage(&point->requirement);
    const int64_t frames = point->found->headroom.low;
    const int64_t bytes =
        frames * buffer_waste_at(storage.cell_bytes, point->found->frame_bytes).room_bytes;
    const picos delay = buffer_longest_delay(worst, storage, bytes);
    /* With no bound on the delay, no cable or frame size is known to be safe. */
    if (!point->requirement.delay_is_bounded)
        return (struct safety){-1, delay, -1, 0};
    const int64_t frame_bytes = buffer_smallest_safe_frame(worst, storage, bytes);
    return (struct safety){longest_cable_mm(point, worst, frames), delay,
                           buffer_most_small_ppm(worst, storage, bytes),
                           frame_bytes <= worst->lossless_frame_bytes ? frame_bytes : 0};
}

/* From no cable to half as much again as production's, or as the longest that is safe. */
static void describe_cables(const struct point *point, struct result *result)
{
    const struct requirement *requirement = &point->requirement;
    const struct count_range held = point->found->headroom;
    struct headroom_link worst = requirement->worst;
    struct headroom_link best = requirement->best;
    const struct count_range safe_mm = {max_i64(0, longest_cable_mm(point, &worst, held.low)),
                                        max_i64(0, longest_cable_mm(point, &best, held.high))};
    const double safe_m = floor((double)safe_mm.low / 100) / 10;
    const int64_t step = max_i64(SHORTEST_CABLE_STEP_MM, max_i64(worst.cable_mm, safe_mm.low) / 4);
    result_metric(result, "max_cable_m",
                  (struct estimate){safe_m, safe_m, ceil((double)safe_mm.high / 100) / 10});
    for (int64_t i = 0; i <= CABLE_STEPS; i++) {
        worst.cable_mm = best.cable_mm = i * step;
        const int64_t low = held.low - requirement_frames(requirement, &worst);
        const int64_t high = held.high - requirement_frames(requirement, &best);
        result_series(result, "cable_m", "margin_frames", (double)worst.cable_mm / 1000,
                      (struct estimate){(double)low, (double)low, (double)high});
    }
}

/* What a switch is configured in is bytes of its buffer. */
static void describe_in_cells(const struct point *point, struct count_range spare,
                              struct result *result)
{
    const struct requirement *requirement = &point->requirement;
    if (requirement->cells.bytes == 0)
        return;
    const int64_t room = cells_room(&requirement->cells, requirement->frame_bytes);
    struct estimate margin = estimate_of_count(spare, room);
    struct estimate share = estimate_of_count(requirement->frames, room);
    margin.value = margin.low;
    share.value = share.high;
    result_metric(result, "measured_headroom_bytes",
                  estimate_of_count(point->found->headroom, room));
    if (!requirement->delay_is_bounded)
        return;
    result_metric(result, "margin_bytes", margin);
    result_metric(result, "pool_share_bytes", share);
}

static void describe(const struct point *point, struct result *result)
{
    const struct thresholds *found = point->found;
    const struct requirement *requirement = &point->requirement;
    const struct count_range spare = {found->headroom.low - requirement->frames.high,
                                      found->headroom.high - requirement->frames.low};
    const struct safety safety = safety_of(point);
    result_metric(result, "headroom_frames", estimate_of_count(found->headroom, 1));
    result_metric(result, "headroom_bytes", estimate_of_count(found->headroom, found->frame_bytes));
    result_count(result, "basic_formula_bytes",
                 headroom_basic_bytes(&requirement->worst, run_setup(point->run)->mtu));
    requirement_describe_setting(requirement, found, result);
    describe_in_cells(point, spare, result);
    if (safety.delay >= 0)
        result_count(result, "max_local_delay_ns", safety.delay / NANOSECOND);
    if (!requirement->delay_is_bounded)
        return;
    result_metric(result, "margin_frames",
                  (struct estimate){(double)spare.low, (double)spare.low, (double)spare.high});
    describe_cables(point, result);
    if (safety.frame_bytes > 0)
        result_count(result, "safe_frame_bytes", safety.frame_bytes);
    if (safety.small_ppm >= 0) {
        const double percent = floor((double)safety.small_ppm / 1000) / 10;
        result_metric(result, "max_small_packets_percent",
                      (struct estimate){percent, percent, percent});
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

static void append_safety(const struct point *point, struct result *result)
{
    const struct safety safety = safety_of(point);

    char ways[RESULT_TEXT_BYTES / 2] = "";
    if (safety.cable_mm >= 0)
        text_append(ways, sizeof(ways), "; or a cable of up to %s",
                    length_text(rounded_down_mm(safety.cable_mm)).text);
    if (safety.frame_bytes > 0)
        text_append(ways, sizeof(ways), "; or frames of %ld B or more", (long)safety.frame_bytes);
    if (safety.small_ppm >= 0)
        text_append(ways, sizeof(ways), "; or up to %ld%% small frames",
                    (long)(safety.small_ppm / (WHOLE_PPM / 100)));
    if (safety.delay >= 0)
        text_append(ways, sizeof(ways), "; or an XOFF that is sent within %s",
                    time_text_down(safety.delay).text);
    if (ways[0] != '\0')
        text_append(result->reason, sizeof(result->reason), " As it stands it is safe with %s.",
                    ways + strlen("; or "));
}

static void judge_port(const struct point *point, struct result *result)
{
    const struct requirement *requirement = &point->requirement;
    const enum verdict verdict = requirement_judge(point->run, requirement, point->found, result);
    if (verdict == VERDICT_FAIL || !requirement->delay_is_bounded)
        append_safety(point, result);

    result_explain_pass(result,
                        "The device holds %ld frames of %ld B above XOFF, and at most %ld can "
                        "arrive with %s. The longest safe cable is %s.",
                        (long)point->found->headroom.low, (long)requirement->frame_bytes,
                        (long)requirement->frames.high,
                        requirement_link_text(point->run, requirement).text,
                        length_text(rounded_down_mm(safety_of(point).cable_mm)).text);
}

static void judge_refresh(const struct point *point, struct result *result)
{
    static const char *const findings[] = {
        [REFRESH_IN_TIME] = "in time",
        [REFRESH_LATE] = "too late",
        [REFRESH_LATE_ONCE] = "too late, once",
        [REFRESH_LOSES] = "too late, unless the tester's NIC did not obey",
        [REFRESH_HIDDEN] = "unchecked: this tester can neither see pause frames nor obey them",
        [REFRESH_TOO_RARE] = "unchecked: device.watchdog allows no hold as long as one pause"};
    const enum refresh_finding refresh = point->refresh;
    result_fact(result, "xoff_refresh", "%s", findings[refresh]);
    if (refresh == REFRESH_LATE || refresh == REFRESH_LATE_ONCE)
        result_conclude_if_heavier(
            result, refresh == REFRESH_LATE ? VERDICT_FAIL : VERDICT_INCONCLUSIVE, "late-refresh",
            "The device let its XOFF for priority %d run out%s while its buffer was still full. "
            "Its peer then sends again, and no headroom is enough for that. Shorten its PFC "
            "refresh interval.",
            point->found->priority, refresh == REFRESH_LATE ? "" : ", in one of three tries,");
    else if (refresh == REFRESH_LOSES)
        result_conclude_if_heavier(result, VERDICT_INCONCLUSIVE, "late-refresh",
                                   "The device lost frames of priority %d from a NIC that was told "
                                   "to obey its pauses. If it lets its XOFF run out, shorten its "
                                   "PFC refresh interval. If the tester's NIC did not obey, %s.",
                                   point->found->priority, xoff_obey_remedy(point->run));
    else if (refresh != REFRESH_IN_TIME && result->verdict == VERDICT_PASS)
        text_append(result->reason, sizeof(result->reason), " Its refresh of the XOFF is %s.",
                    findings[refresh]);
}

/* One port is not the switch: all of its lossless queues may need their headroom at once. */
static void judge_pool(const struct point *point, struct result *result)
{
    const struct deployment *deployment = &run_setup(point->run)->deployment;
    const struct cells *cells = &point->requirement.cells;
    const int64_t queues = deployment->ports * deployment->priorities;
    const int64_t size = point->found->frame_bytes;
    const int64_t room = cells->bytes > 0 ? cells_room(cells, size) : size;
    const struct estimate needed = estimate_of_count(point->requirement.frames, queues * room);
    if (deployment->headroom_pool_bytes == UNSET) {
        if (queues > 1 && result->verdict == VERDICT_PASS)
            text_append(result->reason, sizeof(result->reason),
                        " This is for one port and one priority.");
        result_note(result,
                    "Scope: one port, one priority, an otherwise empty switch, and frames of %ld B "
                    "or more.%s",
                    (long)deployment->min_frame_bytes,
                    queues > 1 ? " Give deployment.headroom_pool to judge all of deployment.ports "
                                 "and .priorities at once."
                               : "");
        return;
    }
    if (point->requirement.delay_is_bounded)
        result_metric(result, "pool_required_bytes",
                      (struct estimate){needed.high, needed.low, needed.high});
    result_note(result,
                "Scope: %ld %s with %ld %s at once, frames of %ld B or more, and a headroom pool "
                "of %ld B that is declared, not measured.",
                (long)deployment->ports, deployment->ports == 1 ? "port" : "ports",
                (long)deployment->priorities,
                deployment->priorities == 1 ? "priority" : "priorities",
                (long)deployment->min_frame_bytes, (long)deployment->headroom_pool_bytes);
    const char *remedy = "Enlarge the headroom pool, or make fewer ports or priorities lossless.";
    const struct check pool = {
        .subject = "The headroom that all lossless ports and priorities need together",
        .bounds = needed,
        .unit = CHECK_BYTES,
        .limit = AT_MOST(deployment->headroom_pool_bytes),
        .key = "deployment.headroom_pool",
        .code = "short-pool",
        .remedy = remedy,
        .to_settle = remedy};
    result_check(result, &pool);
    if (cells->bytes == 0)
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "unknown-cell",
            "This port has enough headroom, but the pool can't be judged: even the largest frame "
            "fits in one cell, so the cell size was not found. Raise link.mtu, or leave "
            "deployment.headroom_pool out to judge one port alone.");
}

static void name_method(const struct sweep *sweep, const struct thresholds *found,
                        struct result *result)
{
    text_append(
        result->method, sizeof(result->method), "%s; each point from at least %ld fills%s.",
        nic_connection_is_used(sweep->run)
            ? "Frames counted into the NIC behind a WRITE that its stalled host does not take, "
              "less those that its NAK or, if they are too small for WRITEs, its counter says it "
              "dropped"
        : run_is_on_nic(sweep->run)
            ? "Frames counted into the NIC while its host is stalled, less those that its own "
              "counter says it dropped; XOFF and capacity include what its host's ring took"
            : "Numbered frames counted into a queue that the tester keeps paused",
        (long)thresholds_fills_wanted(sweep->run, &sweep->params->effort),
        found->source == XOFF_FROM_FRAMES ? "" : ", XOFF and the drop point from separate ones");
}

/* Returns the headroom as a multiple of what is required, or infinity if there is no figure. */
static double test_size(struct sweep *sweep, int64_t frame_bytes, struct result *result)
{
    struct run *run = sweep->run;
    struct thresholds *found = thresholds_for(run, frame_bytes);
    const struct setup *setup = run_setup(run);
    const struct search_effort *effort = &sweep->params->effort;
    struct point point = {.run = run, .found = found};
    const struct requirement *requirement = &point.requirement;
    const bool measured = requirement_measure(run, effort, found, &point.requirement, result) &&
                          refresh_check(run, found, &point.refresh);
    name_method(sweep, found, result);
    if (!measured) {
        if (found->has_xoff == ABSENT)
            cells_blame_descriptors(run, effort, found, result);
        return INFINITY;
    }
    xon_measure(run, found, result);
    describe(&point, result);
    judge_port(&point, result);
    judge_refresh(&point, result);
    judge_pool(&point, result);
    requirement_qualify(run, found, result);
    if (found->shortest_headroom < requirement->frames.low)
        cells_blame_descriptors(run, effort, found, result);
    if (setup->deployment.lossless_frame_bytes > setup->mtu + TAGGED_OVERHEAD_BYTES)
        result_note(result,
                    "Production's largest frames are over link.mtu, so they were not tried.");
    declared_compare(setup, frame_bytes,
                     sweep->cells.bytes > 0 ? cells_room(&sweep->cells, frame_bytes) : 0, result);
    /* No pass stands without the worst size. run_end_result() explains a result with no reason. */
    if (frame_bytes == setup->deployment.min_frame_bytes &&
        !sweep_add_predicted_worst(run, effort, &sweep->cells, requirement, &sweep->sizes.added) &&
        result->verdict == VERDICT_PASS)
        result->reason[0] = '\0';
    return (double)found->headroom.low / (double)requirement->frames.high;
}

/* The run's latest result has been begun for the first size. */
static void test_each_size(struct sweep *sweep)
{
    struct run *run = sweep->run;
    const struct results *results = run_results(run);
    const size_t first = results->count - 1;
    struct result *worst = NULL;
    int64_t worst_size = 0;
    double worst_ratio = INFINITY;
    for (int64_t size = 0; (size = sweep_next_size(&sweep->sizes, size)) != NEVER;) {
        struct result *result =
            worst ? run_begin_result(run, headroom_procedure.name, size) : results->items[first];
        const double ratio = test_size(sweep, size, result);
        run_end_result(run, result);
        if (!worst || result->verdict > worst->verdict ||
            (result->verdict == worst->verdict && ratio < worst_ratio)) {
            worst = result;
            worst_size = size;
            worst_ratio = ratio;
        }
    }
    *sweep_worst_frame_bytes(run) = worst_size;
    for (size_t i = first; i < results->count; i++) {
        results->items[i]->decisive = results->items[i] == worst;
        if (isfinite(worst_ratio))
            result_count(results->items[i], "worst_frame_bytes", worst_size);
    }
}

static void run_headroom(struct run *run, const struct params *params)
{
    struct sweep sweep = {.run = run, .params = params, .sizes.given = params->frame_sizes};
    number_list_insert(&sweep.sizes.added, run_setup(run)->deployment.min_frame_bytes);
    /* The trials that find the cells count towards the first size. */
    struct result *first =
        run_begin_result(run, headroom_procedure.name, sweep_next_size(&sweep.sizes, 0));
    if (!held_is_possible(run, first) ||
        (xoff_can_be_seen(run) && !cells_find(run, &params->effort, &sweep.cells))) {
        run_end_result(run, first);
        return;
    }
    if (params->frame_sizes.count == 0)
        sweep.sizes.added = sweep_usual_sizes(run, &sweep.cells);
    test_each_size(&sweep);
}

/* Reading counters takes the time on a fast link, and the fills do on a slow one. */
static picos usual_time(const struct setup *setup, const struct params *params)
{
    const size_t sizes = params->frame_sizes.count > 0 ? params->frame_sizes.count + 1 : 5;
    return (int64_t)sizes * (2 * SECOND + wire_time(24 * MIB, setup_speed_of_b(setup)));
}

const struct procedure headroom_procedure = {
    .name = "headroom",
    .summary = "Find the XOFF, XON and drop points, and judge the headroom for production's link.",
    .uses_peer_response = true,
    .judges_port_a = true,
    .bears_foreign_load = true,
    .needs = {.takes_nic = true, .nic = NIC_RECEIVES, .sight = SIGHT_ANY},
    .runs_by_default = true,
    .measures_headroom = true,
    .keys = keys,
    .metrics = metrics,
    .usual_time = usual_time,
    .run = run_headroom,
};
