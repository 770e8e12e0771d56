/* Does the DUT's port open and close its gates (IEEE 802.1Qbv) as declared, and do best-effort
 * frames stay out of the other priorities' windows? */
#include <math.h>
#include <stdlib.h>

#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/procedure/industrial/gate_probe.h"
#include "pfc_engine/procedure/industrial/guard_band.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure gate_schedule_procedure;

enum {
    /* Two crystals' errors, and that of fitting our NIC's rate against the host's. */
    CYCLE_TOLERANCE_ONE_IN = 2000,
    WINDOW_TOLERANCE_ONE_IN = 20,
    MOST_WINDOWS_IN_WORDS = 8
};

#define CHECK_THE_LIST                                                                             \
    "Check the port's gate control list, and its map from priorities to traffic classes against "  \
    "device.gate_map."

struct params {
    picos tolerance;
    picos max_overrun;
    int64_t best_effort;
    int64_t cycles;
    int64_t frame_bytes;
};

/* clang-format off */
static const struct key keys[] = {
    {"tolerance", PARAM(tolerance), TIME(NANOSECOND, SECOND),
     .unless_set = "5% of the gate's shortest open or closed time, and at least two smallest frames",
     .help = "How far an edge of a window may lie from where device.gates has it."},
    {"max_overrun", PARAM(max_overrun), TIME(NANOSECOND, SECOND), .unless_set = "two smallest frames",
     .help = "How far a best-effort frame of the largest size may run into another priority's window."},
    {"best_effort", PARAM(best_effort), COUNT(0, 7), .default_text = "0",
     .help = "The priority of best-effort frames."},
    {"cycles", PARAM(cycles), COUNT(8, 1000), .default_text = "32",
     .help = "For how many cycles each priority is watched."},
    {"frame_size", PARAM(frame_bytes), FRAME_SIZE, .unless_set = "the smallest that lasts 200 ns",
     .help = "The size of the frames that find the windows."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"cycle_ns", "cycle", .sense = NEITHER_IS_WORSE, .column = "cycle"},
    {"open_ns", "open in each cycle", .sense = NEITHER_IS_WORSE, .column = "open"},
    {"windows", "windows", .sense = NEITHER_IS_WORSE, .column = "windows"},
    {"window_error_ns", "furthest from the schedule", .sense = HIGHER_IS_WORSE, .column = "off by",
     .varies = true, .leads = true},
    {"overrun_ns", "longest overrun", .sense = HIGHER_IS_WORSE, .column = "overrun",
     .varies = true},
    {0},
};

struct judge {
    const struct params *params;
    const struct gate_list *schedule; /* NULL if none is declared */
    struct gate_findings *found;
    struct arcs declared[PRIORITIES];
    picos start_doubt; /* how far the declared cycle's start may lie from where it was put */
};

/* By the DUT's clock. */
static struct arcs as_declared(const struct judge *judge, int priority)
{
    return gate_declared(judge->schedule, priority, judge->schedule->entries.cycle);
}

/* The cycle begins where the declared one does, or else with the highest priority's window. */
static void find_start(struct judge *judge)
{
    struct gate_findings *found = judge->found;
    struct span start = {0, 0};
    for (int priority = 0; priority < PRIORITIES; priority++) {
        if (judge->schedule)
            judge->declared[priority] =
                gate_declared(judge->schedule, priority, found->gates[priority].outer.cycle);
        if (gate_has_edges(&found->gates[priority]))
            start = gate_longest_window(&found->gates[priority]).opens;
    }
    if (judge->schedule)
        start = gates_align(found->gates, judge->declared);
    judge->start_doubt = span_width(start) / 2;
    for (int priority = 0; priority < PRIORITIES; priority++)
        gate_shift(&found->gates[priority], -span_middle(start));
    gate_shift(&found->large, -span_middle(start));
}

/* One that opens about when the cycle begins is the first. A gate that is always open has one. */
static size_t list_windows(const struct gate *gate, struct gate_window windows[MOST_ARCS])
{
    const picos cycle = gate->outer.cycle;
    windows[0] = (struct gate_window){{0, 0}, {cycle, cycle}};
    if (!gate_has_edges(gate))
        return gate->outer.count;
    const size_t count = gate_windows(gate, windows);
    const struct gate_window last = windows[count - 1];
    if (last.opens.high >= cycle) {
        memmove(windows + 1, windows, (count - 1) * sizeof(*windows));
        windows[0] =
            (struct gate_window){span_shift(last.opens, -cycle), span_shift(last.closes, -cycle)};
    }
    return count;
}

/* From the middle of each edge's bounds. */
static picos open_time(const struct gate *gate)
{
    struct gate_window windows[MOST_ARCS];
    picos open = 0;
    if (gate->inner.count == 0)
        return arcs_total(&gate->outer) / 2;
    for (size_t i = 0, count = list_windows(gate, windows); i < count; i++)
        open += span_middle(windows[i].closes) - span_middle(windows[i].opens);
    return open;
}

static void add_window(struct result *result, const char *opens, const char *closes, size_t index,
                       struct gate_window window)
{
    result_series(result, "window", opens, (double)index + 1, estimate_of_span(window.opens));
    result_series(result, "window", closes, (double)index + 1, estimate_of_span(window.closes));
}

static void describe_windows(const struct gate *gate, struct result *result)
{
    struct gate_window windows[MOST_ARCS];
    char words[RESULT_TEXT_BYTES] = "";
    const size_t count = list_windows(gate, windows);
    for (size_t i = 0; i < count; i++) {
        add_window(result, "opens_ns", "closes_ns", i, windows[i]);
        if (i < MOST_WINDOWS_IN_WORDS)
            text_append(words, sizeof(words), "%s%s to %s", i > 0 ? ", " : "",
                        time_text(max_i64(0, span_middle(windows[i].opens))).text,
                        time_text(span_middle(windows[i].closes)).text);
    }
    result_count(result, "windows", (int64_t)count);
    if (gate_has_edges(gate))
        result_fact(result, "open", "%s%s", words, count > MOST_WINDOWS_IN_WORDS ? ", ..." : "");
}

/* With the bounds widened to hold the time as the DUT's clock counts it. */
static struct estimate by_either_clock(picos value, struct span time)
{
    const picos drift = time.high / CLOCK_TOLERANCE_ONE_IN;
    return estimate_of_time(value, (struct span){max_i64(0, time.low - drift), time.high + drift});
}

static void describe(const struct judge *judge, int priority, struct result *result)
{
    const struct gate *gate = &judge->found->gates[priority];
    const struct span open = {arcs_total(&gate->inner), arcs_total(&gate->outer)};
    const struct unit_text cycle = time_text(gate->outer.cycle);
    result_metric(result, "cycle_ns",
                  by_either_clock(gate->outer.cycle, judge->found->cycle.bounds));
    result_metric(result, "open_ns", by_either_clock(open_time(gate), open));
    describe_windows(gate, result);
    if (gate_has_edges(gate))
        result_measured(result, "Priority %d is open for %s of every %s.", priority,
                        time_text(open_time(gate)).text, cycle.text);
    else
        result_measured(result, "Priority %d is %s open in the cycle of %s.", priority,
                        open.high > 0 ? "always" : "never", cycle.text);
}

/* Says in the result why not. */
static bool has_declared_cycle(const struct judge *judge, struct result *result)
{
    const picos wanted = judge->schedule->entries.cycle;
    const picos slack = wanted / CYCLE_TOLERANCE_ONE_IN;
    const struct span cycle = judge->found->cycle.bounds;
    const struct check check = {
        .subject = "The cycle",
        .bounds = bounds_between(cycle.low, cycle.high),
        .unit = CHECK_TIME,
        .limit = WITHIN(wanted - slack, wanted + slack),
        .key = "device.gates",
        .code = "wrong-cycle",
        .remedy = "Check the port's cycle time, and that its new schedule has become operational.",
        .to_settle = "Raise `cycles`."};
    return estimate_within(check.bounds, check.limit.least, check.limit.most) == VERDICT_PASS ||
           result_check(result, &check) == VERDICT_PASS;
}

static picos tolerance_for(const struct judge *judge, int priority)
{
    if (judge->params->tolerance != UNSET)
        return judge->params->tolerance;
    const struct arcs open = as_declared(judge, priority);
    const struct arcs closed = arcs_complement(&open);
    if (open.count == 0 || closed.count == 0)
        return gates_least_tolerance(judge->found);
    picos shortest = NEVER;
    for (size_t i = 0; i < arcs_part_count(&open); i++)
        shortest = min_i64(
            shortest, min_i64(span_width(arcs_part(&open, i)), span_width(arcs_part(&closed, i))));
    /* No window or closure may be missing altogether, however short it is. */
    return min_i64(shortest / 2, max_i64(shortest / WINDOW_TOLERANCE_ONE_IN,
                                         gates_least_tolerance(judge->found)));
}

static void check_windows(const struct judge *judge, int priority, struct result *result)
{
    const struct gate *gate = &judge->found->gates[priority];
    const struct arcs *declared = &judge->declared[priority];
    struct span error =
        gates_allow_for_timing(judge->found, gate_error(gate, declared), judge->start_doubt);
    /* A window that is too short for the test's frames seems closed. */
    if (error.low <= judge->found->interval)
        error.low = 0;
    const picos tolerance = tolerance_for(judge, priority);
    const struct arcs wanted = as_declared(judge, priority);
    for (size_t i = 0; i < arcs_part_count(declared); i++) {
        const struct span part = arcs_part(declared, i);
        add_window(result, "declared_opens_ns", "declared_closes_ns", i,
                   (struct gate_window){{part.low, part.low}, {part.high, part.high}});
    }
    result_parameter(result, "tolerance_ns", in_nanoseconds(tolerance));
    result_metric(result, "window_error_ns", estimate_of_span(error));
    char subject[RESULT_TEXT_BYTES / 2] = "";
    text_append(subject, sizeof(subject),
                "Priority %d is open for %s of each cycle, and is declared open for %s. Its "
                "furthest departure from the schedule",
                priority, time_text(open_time(gate)).text, time_text(arcs_total(&wanted)).text);
    const struct check check = {
        .subject = subject,
        .bounds = bounds_between(error.low, error.high),
        .unit = CHECK_TIME,
        .limit = AT_MOST(tolerance),
        .key = "tolerance",
        .code = "wrong-window",
        .remedy = CHECK_THE_LIST
        " A switch with a fixed guard band closes every gate early by that much.",
        .to_settle = gates_to_settle(judge->found)};
    result_check(result, &check);
}

/* The tolerance lets an edge move, but adds no edge. A kernel's own breaks would look the same. */
static void check_extra_edges(const struct judge *judge, int priority, struct result *result)
{
    const struct gate *gate = &judge->found->gates[priority];
    const picos window = gate_extra_window(gate, &judge->declared[priority]);
    const picos closure = gate_extra_closure(gate, &judge->declared[priority]);
    const picos longest = max_i64(window, closure);
    if (judge->found->noise == 0 && longest > judge->found->resolution)
        result_conclude_if_heavier(
            result, VERDICT_FAIL, "wrong-window",
            "Priority %d %s for at least %s where device.gates has no such %s. " CHECK_THE_LIST,
            priority, window > closure ? "opens" : "closes", time_text_down(longest).text,
            window > closure ? "window" : "closure");
}

static void judge_priority(const struct judge *judge, int priority, struct result *result)
{
    describe(judge, priority, result);
    if (judge->schedule && !has_declared_cycle(judge, result))
        return;
    if (judge->schedule) {
        check_windows(judge, priority, result);
        check_extra_edges(judge, priority, result);
    }
    if (priority == judge->params->best_effort)
        guard_band_check(
            &(struct guard_band){.found = judge->found,
                                 .best_effort = priority,
                                 .declared = judge->schedule ? &judge->declared[priority] : NULL,
                                 .start_doubt = judge->start_doubt,
                                 .max_overrun = judge->params->max_overrun},
            result);
}

static bool is_too_brief(const struct gate_findings *found, const struct arcs *closed)
{
    return span_width(arcs_longest(closed)) <= 3 * found->resolution ||
           (double)arcs_total(closed) <= 2 * found->noise * (double)closed->cycle;
}

/* For a port whose gates were never seen to move. */
static void judge_steady_gate(const struct judge *judge, int priority, struct result *result)
{
    const bool is_open = (judge->found->passing >> priority & 1) != 0;
    const char *state = is_open ? "open" : "closed";
    result_measured(result, "Priority %d is always %s, and no gate of the port was seen to move.",
                    priority, state);
    if (!judge->schedule)
        return;
    const struct arcs open = as_declared(judge, priority);
    const struct arcs closed = arcs_complement(&open);
    if ((is_open ? closed.count : open.count) == 0)
        result_conclude(result, VERDICT_PASS, "as-declared",
                        "Priority %d is always %s, as declared.", priority, state);
    else if (is_open && is_too_brief(judge->found, &closed))
        result_conclude(result, VERDICT_INCONCLUSIVE, "too-close",
                        "Priority %d was never seen to close, but it is declared to close too "
                        "briefly for the tester to see. %s",
                        priority, gates_to_settle(judge->found));
    else if (!is_open && span_width(arcs_longest(&open)) <= judge->found->interval)
        result_conclude(result, VERDICT_INCONCLUSIVE, "window-too-short",
                        "No declared window of priority %d holds a frame of %ld B. Lower "
                        "frame_size, or lengthen the window.",
                        priority, (long)judge->found->frame_bytes);
    else
        result_conclude(result, VERDICT_FAIL, "no-gates",
                        "Priority %d is always %s, and is declared open for %s of every %s. Turn "
                        "the schedule on for the port that b is cabled to, and check that its base "
                        "time has passed and that the tag's priority is trusted.",
                        priority, state, time_text(arcs_total(&open)).text,
                        time_text(open.cycle).text);
}

static struct result *add_result(struct run *run, const struct gate_findings *found, int priority)
{
    struct result *result = results_add(run_results(run), gate_schedule_procedure.name);
    if (priority >= 0) {
        text_append(result->subject, sizeof(result->subject), "gate of priority %d", priority);
        result_parameter(result, "priority", priority);
    }
    result_parameter(result, "frame_size", (double)found->frame_bytes);
    text_append(result->method, sizeof(result->method),
                "Each priority in turn sends a tagged frame every %s, and %s times them at port b. "
                "A gate is open while frames come out, and closed while one waits.",
                time_text(found->interval).text,
                found->is_timestamped ? "the NIC" : "the CPU's clock");
    if (found->outliers > 0)
        text_append(
            result->method, sizeof(result->method),
            " The port has no wire, so what no more than %.0f%% of the cycles show is left out.",
            100 * found->outliers);
    trials_describe(run, result);
    return result;
}

static void explain_failure(struct run *run, const struct gate_findings *found)
{
    struct result *result = add_result(run, found, -1);
    struct error cause;
    if (found->outcome == GATES_GAVE_UP)
        trials_explain(run, &cause);
    else if (found->outcome == GATES_PASS_NOTHING)
        error_set_cause(&cause, "nothing-arrived",
                        "No tagged frame of any priority arrived. If the device drops VLAN 0, set "
                        "traffic.vlan");
    else
        error_set_cause(&cause, "no-cycle",
                        "The device holds frames back, but in no pattern that repeats within %s. "
                        "Remove any shaper and other traffic from its port, let its PTP clock "
                        "settle, and give the tester an idle, isolated core with `cores`",
                        time_text(found->longest_tried).text);
    result_conclude_from(result, VERDICT_INCONCLUSIVE, &cause);
}

static void run_gate_schedule(struct run *run, const struct params *params)
{
    const struct gate_list *schedule = &run_setup(run)->declared.gates;
    const struct gate_request request = {schedule, params->cycles, params->frame_bytes,
                                         (int)params->best_effort};
    trials_reset(run);
    struct gate_findings *found = gates_probe(run, &request);
    struct judge judge = {params, schedule->entries.count > 0 ? schedule : NULL, .found = found};
    if (found->outcome == GATES_FOUND) {
        find_start(&judge);
        for (int priority = 0; priority < PRIORITIES; priority++)
            judge_priority(&judge, priority, add_result(run, found, priority));
    } else if (found->outcome == GATES_NEVER_CLOSE) {
        for (int priority = 0; priority < PRIORITIES; priority++)
            judge_steady_gate(&judge, priority, add_result(run, found, priority));
    } else {
        explain_failure(run, found);
    }
    free(found);
}

const struct procedure gate_schedule_procedure = {
    .name = "gate-schedule",
    .summary = "Find the cycle and the windows of an 802.1Qbv port, and check its guard band.",
    .needs = {.no_pauses = true},
    .suits_plain_switch = true,
    .keys = keys,
    .metrics = metrics,
    .run = run_gate_schedule,
};
