#include <errno.h>

#include "app/command/benches.h"
#include "app/command/command.h"
#include "app/command/signals.h"
#include "app/report/out_folder.h"
#include "pfc_engine/model/emulator.h"

static int check_profile(const struct profile *profile, struct error *error)
{
    if (profile->port_count < 2)
        return error_set(error, -EINVAL,
                         "%s: ports: a switch needs two or more. Add them, as the veth-device "
                         "profile does",
                         profile->source);
    for (enum model_fault fault = 0; fault < MODEL_FAULTS; fault++)
        if (model_has_fault(&profile->model, fault) && !model_faults[fault].in_switch)
            return error_set(error, -EINVAL,
                             "%s: model.faults: %s is not a fault of the switch, which is all that "
                             "emulate plays. Remove it",
                             profile_origin(profile, &profile->model.faults),
                             model_faults[fault].name);
    return 0;
}

/* A shorter stall moves no figure by as much as a tester's own resolution. */
static picos stall_threshold(const struct setup *setup)
{
    return slot_time(setup->traffic.frame_bytes, setup->ports[setup->receiver].speed_bps) / 2;
}

static void describe(const struct emulator_report *report, picos threshold, struct result *result)
{
    const struct span worst = {report->worst_stall, report->worst_stall};
    text_append(result->method, sizeof(result->method),
                "The model's switch in real time. A stall is a pass of its loop that took over "
                "half a frame slot.");
    result_parameter(result, "stall_threshold_ns", in_nanoseconds(threshold));
    result_count(result, "duration_ms", report->duration / MILLISECOND);
    result_count(result, "rx_frames", report->rx_frames);
    result_count(result, "tx_frames", report->tx_frames);
    result_count(result, "buffer_drop_frames", report->buffer_drops);
    result_count(result, "host_drop_frames", report->host_drops);
    result_count(result, "stalls", report->stalls);
    result_metric(result, "worst_stall_ns", estimate_of_time(report->worst_stall, worst));
    if (report->host_drops > 0)
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "The emulator's ports dropped frames, or may have, so a tester may have seen "
                     "loss that the model does not have. Use a slower link.speed.");
    else if (report->stalls > 0)
        result_judge(result, VERDICT_PASS,
                     "The emulator stalled %ld times, for at most %s. A tester may have seen its "
                     "slowest response as up to that much longer than planted.",
                     (long)report->stalls, time_text(report->worst_stall).text);
    else
        result_judge(result, VERDICT_PASS, "The emulator kept time to within %s.",
                     time_text(report->worst_stall).text);
}

static enum exit_status emulate(const struct options *options, struct profile *profile)
{
    struct error error;
    struct open_bench bench;
    if (benches_load_profile(options, profile, &error) != 0 || check_profile(profile, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    const volatile sig_atomic_t *stop = signals_catch();
    if ((options->out && out_folder_prepare(options->out, &error) != 0) ||
        benches_open_dpdk(profile, options, USE_TO_EMULATE, &bench, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);

    const struct model_wiring wiring = benches_model_wiring(&profile->setup);
    const struct emulator_request request = {
        .config = &profile->model,
        .wiring = &wiring,
        .ports = bench.ports,
        .clock = bench.clock,
        .duration = options->duration,
        .stall_threshold = stall_threshold(&profile->setup),
        .stop = stop,
    };
    struct emulator_report report;
    struct document document = {0};
    fprintf(stderr, "pfcbench: ready: emulating a switch on %zu ports; Ctrl-C ends it\n",
            wiring.port_count);
    emulator_run(&request, &report);
    benches_describe(profile, &bench, &document);
    benches_close(&bench);
    describe(&report, request.stall_threshold, results_add(&document.results, "emulate"));
    const enum exit_status status = command_conclude(options, &document);
    results_release(&document.results);
    return status;
}

const struct command emulate_command = {
    .name = "emulate",
    .operands = "PROFILE",
    .summary = "Be the profile's model switch on its ports, in real time.",
    .example = "pfcbench emulate veth-device --set model.response=8ms",
    .options = BENCH_OPTIONS | OPTION_BIT(OPTION_DURATION),
    .least_operands = 1,
    .most_operands = 1,
    .run = emulate,
};
