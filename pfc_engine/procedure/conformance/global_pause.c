/* Does the device obey only the kind of pause that its link is set up for? */
#include "pfc_engine/procedure/conformance/custom_pause.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure global_pause_procedure;

static const struct key keys[] = {{PRIORITIES_KEY}, {0}};

static void run_global_pause(struct run *run, const struct params *params)
{
    (void)params;
    struct result *result =
        run_begin_result(run, global_pause_procedure.name, run_usual_frame(run));
    const int priority = (int)run_setup(run)->traffic.priority;
    const bool under_pfc = run_setup(run)->flow_control == PAUSE_PER_PRIORITY;
    const struct custom_pause frame =
        custom_pause_of(run, pause_for_class(under_pfc ? WHOLE_LINK : priority, PAUSE_MAX_QUANTA));
    text_append(result->method, sizeof(result->method),
                "%s frames are repeated into a running stream, which must go on.",
                under_pfc ? "802.3x PAUSE" : "PFC");
    const struct repeats repeats = custom_pause_try(run, &frame, priority, false);
    if (repeats_judge(
            result, repeats, under_pfc ? "obeys-global-pause" : "obeys-pfc",
            under_pfc ? "The device obeys 802.3x PAUSE although PFC is on, so one such frame stops "
                        "every priority. Turn link-level flow control off on its port."
                      : "The device obeys PFC as well as 802.3x PAUSE. Turn PFC off on its port."))
        result_conclude(result, VERDICT_PASS, "conforms",
                        under_pfc ? "The device obeys PFC, and ignores 802.3x PAUSE."
                                  : "The device obeys 802.3x PAUSE, and ignores PFC.");
    result_count(result, "trials", run_trials(run)->valid);
    run_end_result(run, result);
}

const struct procedure global_pause_procedure = {
    .name = "global-pause",
    .summary = "Check that 802.3x PAUSE is ignored under PFC, and PFC under 802.3x.",
    .fills_nothing = true,
    .needs = {.takes_nic = true},
    .keys = keys,
    .run = run_global_pause,
};
