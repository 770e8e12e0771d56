#include "pfc_engine/procedure/forwarding/rfc2544.h"

#include <math.h>

#include "pfc_engine/formula/ratio.h"
#include "pfc_engine/run/pause_activity.h"

#define USUAL_DURATION (10 * SECOND)

static const int64_t usual_sizes[] = {64, 128, 256, 512, 1024, 1280, 1518};

picos rfc2544_usual_duration(const struct setup *setup)
{
    return setup->has_brief_trials ? UNSET : USUAL_DURATION;
}

picos rfc2544_usual_time(const struct rfc2544_params *common, int64_t trials)
{
    const size_t sizes =
        common->frame_sizes.count > 0 ? common->frame_sizes.count : COUNT_OF(usual_sizes);
    return ratio_up(common->duration != UNSET ? common->duration : USUAL_DURATION,
                    (int64_t)sizes * trials, 1);
}

static struct number_list sizes_for(const struct run *run, const struct rfc2544_params *common)
{
    struct number_list sizes = common->frame_sizes;
    for (size_t i = 0; common->frame_sizes.count == 0 && i < COUNT_OF(usual_sizes); i++)
        number_list_insert(&sizes, max_i64(run_smallest_frame(run),
                                           min_i64(usual_sizes[i], run_largest_frame(run))));
    return sizes;
}

void rfc2544_run(struct run *run, const struct params *params, const struct rfc2544_test *test)
{
    const struct rfc2544_params *common = test->common;
    const struct number_list sizes = sizes_for(run, common);
    const int priority = common->priority == UNSET ? test->usual_priority : (int)common->priority;
    struct result *worst = NULL;
    double worst_badness = -INFINITY;
    for (size_t i = 0; i < sizes.count; i++) {
        struct offered_load load = {run, priority, .frame_bytes = sizes.items[i]};
        const picos duration = common->duration != UNSET
                                   ? common->duration
                                   : load_usual_duration(&load, USUAL_DURATION);
        struct result *result = results_add(run_results(run), test->name);
        trials_reset(run);
        pause_activity_begin(run);
        result_parameter(result, "frame_size", (double)load.frame_bytes);
        result_parameter(result, "priority", priority);
        result_parameter(result, "duration_ns", in_nanoseconds(duration));
        if (run_can_send(run, load.frame_bytes, result)) {
            const double badness = test->measure(&load, params, duration, result);
            if (result->reason[0] != '\0' && badness > worst_badness) {
                worst = result;
                worst_badness = badness;
            }
            result_count(result, "trials", run_trials(run)->valid);
        }
        run_end_result(run, result);
    }
    if (worst)
        worst->decisive = true;
}

double rfc2544_limit(struct result *result, const char *name, int64_t ppm)
{
    if (ppm == UNSET)
        return (double)UNSET;
    result_parameter(result, name, percent_of(ppm));
    return percent_of(ppm);
}

int64_t rfc2544_top_rate(const struct offered_load *load)
{
    return load_ppm_of(load, run_setup(load->run)->traffic.rate);
}

void rfc2544_note_time(struct result *result, picos duration, picos asked)
{
    if (duration < asked)
        result_note(result, "Trials lasted %s (`duration`), where RFC 2544 asks for %s.",
                    time_text(duration).text, time_text(asked).text);
}

const char *rfc2544_shortfall(const struct offered_load *load, const struct load_count *count)
{
    if (count->missing == 0 && count->offered_ppm < count->asked_ppm)
        return "The tester could not offer more. Give it more isolated `cores`, or a faster NIC.";
    if (count->missing == 0)
        return "The tester stalled, its NIC sent no faster, or the DUT's queue was still filling. "
               "Give the tester isolated `cores`, and raise `duration`.";
    if (count->doubt == LOSS_MAY_BE_CLOCKS)
        return "At line rate under 0.02% of the frames were lost, as they are if the tester's "
               "clock is faster than the DUT's. Set traffic.rate to 99.98%, and any limit on the "
               "rate no higher.";
    if (count->doubt == LOSS_IN_TESTER)
        return "At a higher rate the tester's own port dropped frames. Give it more isolated "
               "`cores`, and check the cables.";
    if (count->doubt == LOSS_MAY_BE_REORDERING)
        return "At a higher rate frames came too far out of order to be counted.";
    return load_is_beyond_tester(load, count->asked_ppm)
               ? "At a higher rate frames were lost, but the tester's NIC received no faster when "
                 "it was calibrated, and may have dropped them. Calibrate with more `cores`, or "
                 "use a faster NIC."
               : "At a higher rate frames were lost, but the tester's NIC may have dropped them "
                 "without counting. Run `pfcbench calibrate`, which finds how fast it receives, "
                 "and set `calibration`.";
}

void rfc2544_conclude_short(const struct offered_load *load, int64_t rate_ppm, const char *finding,
                            struct result *result)
{
    if (load_is_beyond_tester(load, rate_ppm))
        result_tester_lacks(result, "rate", "%s", finding);
    else
        result_conclude(result, VERDICT_INCONCLUSIVE, "rate-not-reached", "%s", finding);
}
