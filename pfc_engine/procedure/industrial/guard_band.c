#include "pfc_engine/procedure/industrial/guard_band.h"

#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/result/check.h"

/* Best effort must keep to its gate as that was found, and as it is declared. */
static struct span overrun_into(const struct guard_band *band, const struct gate *other)
{
    const struct gate_findings *found = band->found;
    struct span overrun = gate_overrun(&found->gates[band->best_effort], &found->large, other);
    if (band->declared) {
        const struct gate declared = gate_exactly(band->declared);
        const struct span past = gate_overrun(&declared, &found->large, other);
        span_raise(&overrun, (struct span){past.low - band->start_doubt, past.high});
    } else {
        /* The gate was found with frames that may overrun it themselves. */
        overrun.high += max_i64(0, found->interval - found->finest_interval);
    }
    return overrun;
}

/* Into the gates that have edges, or else into those without. False if none of them is open while
 * that of best effort is closed. */
static bool find_overrun(const struct guard_band *band, bool with_edges, struct span *overrun)
{
    const struct gate_findings *found = band->found;
    const struct gate *own = &found->gates[band->best_effort];
    bool can_overrun = false;
    *overrun = (struct span){0, 0};
    for (const struct gate *other = found->gates; other < found->gates + PRIORITIES; other++) {
        const struct arcs unshared = arcs_without(&other->outer, &own->outer);
        if (!gate_has_edges(own) || gate_has_edges(other) != with_edges ||
            span_width(arcs_longest(&unshared)) <= found->interval)
            continue;
        can_overrun = true;
        span_raise(overrun, overrun_into(band, other));
    }
    /* A gate that lets the largest frames overrun does so for the test's own too, which hides that
     * much. */
    *overrun = gates_allow_for_timing(found, *overrun, 0);
    overrun->high += overrun->low > 0 ? found->interval : 0;
    return can_overrun;
}

static void explain_untried_overrun(const struct guard_band *band, struct result *result)
{
    const struct gate_findings *found = band->found;
    if (found->large_frames == LARGE_TOO_LONG)
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "window-too-short",
            "No window of best effort holds a frame of %ld B. None was sent, since it could block "
            "the queue for good. Set link.mtu to that of the network.",
            (long)found->large_bytes);
    else if (found->large_frames == LARGE_LOST)
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "large-frames-lost",
            "No best-effort frame of %ld B arrived, so overruns could not be judged. Set link.mtu "
            "to the largest that the device forwards.",
            (long)found->large_bytes);
    else if (result->verdict == VERDICT_PASS)
        result_tester_lacks(result, "wire",
                            "%sThe guard band can't be judged, since port b has no wire of its own "
                            "to show how long a frame lasts. Use a PCI port, or set "
                            "tests.gate-schedule.waive to accept the windows alone.",
                            band->declared ? "The windows of best effort are as declared. " : "");
}

void guard_band_check(const struct guard_band *band, struct result *result)
{
    const struct gate_findings *found = band->found;
    const picos asked = band->max_overrun;
    const bool is_judged = band->declared || asked != UNSET;
    struct span overrun;
    /* A gate that is always open, as for PTP, stays so in a guard band. It counts as the real-time
     * one only if there is no other. */
    if (!find_overrun(band, true, &overrun) && !find_overrun(band, false, &overrun))
        return;
    if (found->large_frames != LARGE_TRACED) {
        if (is_judged)
            explain_untried_overrun(band, result);
        return;
    }
    result_metric(result, "overrun_ns", estimate_of_span(overrun));
    char subject[RESULT_TEXT_BYTES / 2] = "";
    text_append(subject, sizeof(subject),
                "The longest that a best-effort frame of %ld B runs into another priority's window",
                (long)found->large_bytes);
    const picos limit =
        asked != UNSET ? asked : min_i64(gates_least_tolerance(found), found->large_length / 2);
    const struct check check = {
        .subject = subject,
        .bounds = bounds_between(overrun.low, overrun.high),
        .unit = CHECK_TIME,
        .limit = AT_MOST(limit),
        .key = "max_overrun",
        .code = "no-guard-band",
        .remedy = "Turn on the port's guard band, or close every gate for the length of such a "
                  "frame before the real-time window.",
        .to_settle = gates_to_settle(found)};
    if (is_judged) {
        result_parameter(result, "max_overrun_ns", in_nanoseconds(limit));
        result_check(result, &check);
    } else if (overrun.low > limit) {
        result_note(result, "%s is at least %s. %s", subject, time_text_down(overrun.low).text,
                    check.remedy);
    }
}
