#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "app/cli/signals.h"
#include "app/command/command.h"
#include "app/store/out_folder.h"
#include "app/testbed/testbed.h"
#include "pfc_engine/model/emulator.h"

static int check_profile(const struct profile *profile, struct error *error)
{
    if (profile->port_count < (profile->model.device == MODEL_NIC ? 1 : 2))
        return error_set(error, -EINVAL,
                         "%s: ports: a switch needs two or more, a MAC two, and a NIC one. Add "
                         "them, as the veth-device profile does",
                         profile->source);
    if (profile->model.disruption.kind != DISRUPTION_NONE)
        return error_set(error, -EINVAL,
                         "%s: model.mishap.kind: emulate plays only the device, and a mishap "
                         "happens to the links or the tester. Remove it",
                         profile_origin(profile, &profile->model.disruption.kind));
    for (enum model_fault fault = 0; fault < MODEL_FAULTS; fault++)
        if (model_has_fault(&profile->model, fault) && !model_faults[fault].in_dut)
            return error_set(error, -EINVAL,
                             "%s: model.faults: %s is not a fault of the device, which is all that "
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
                "The model's device in real time. A stall is a pass of its loop that took over "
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
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "emulator-drops",
            "The emulator's ports dropped frames, or may have, so a tester may have seen "
            "loss that the model does not have. Use a slower link.speed.");
    else if (report->stalls > 0)
        result_conclude(
            result, VERDICT_PASS, "emulator-stalled",
            "The emulator stalled %ld times, for at most %s. A tester may have seen its "
            "slowest response as up to that much longer than configured.",
            (long)report->stalls, time_text(report->worst_stall).text);
    else
        result_conclude(result, VERDICT_PASS, "kept-time", "The emulator kept time to within %s.",
                        time_text(report->worst_stall).text);
}

/* The folder that model.control names. */
struct control {
    char counters[PATH_MAX];
    char draft[PATH_MAX];
    char stall[PATH_MAX];
    char start[PATH_MAX];
    char command[TEXT_BYTES];
    struct model_counters shown;
};

/* A line counts once it is whole, and only once. */
static const char *take_command(struct control *control)
{
    FILE *file = fopen(control->start, "r");
    if (!file)
        return NULL;
    const bool is_whole =
        fgets(control->command, sizeof(control->command), file) && strchr(control->command, '\n');
    fclose(file);
    return is_whole && unlink(control->start) == 0 ? control->command : NULL;
}

static struct host_orders attend(void *context, const struct model_counters *counters)
{
    struct control *control = context;
    FILE *file = memcmp(counters, &control->shown, sizeof(*counters)) != 0
                     ? fopen(control->draft, "w")
                     : NULL;
    if (file) {
        fprintf(file, "{\"xoff_frames\": %ld, \"dropped_frames\": %ld}\n",
                (long)counters->xoff_frames, (long)counters->dropped_frames);
        if (fclose(file) == 0 && rename(control->draft, control->counters) == 0)
            control->shown = *counters;
    }
    return (struct host_orders){access(control->stall, F_OK) == 0, take_command(control)};
}

static int open_control(const char *folder, struct control *control, struct error *error)
{
    *control = (struct control){.shown = {-1, -1}};
    if (folder[0] == '\0')
        return 0;
    text_append(control->counters, PATH_MAX, "%s/counters.json", folder);
    text_append(control->draft, PATH_MAX, "%s/counters.tmp", folder);
    text_append(control->stall, PATH_MAX, "%s/stall", folder);
    text_append(control->start, PATH_MAX, "%s/start", folder);
    const int status = out_folder_prepare(folder, error);
    attend(control, &(struct model_counters){0, 0});
    return status;
}

static const char *device_name(const struct model_config *model)
{
    if (model->device == MODEL_MAC)
        return "MAC";
    return model->device == MODEL_NIC ? "NIC" : "switch";
}

static enum exit_status emulate(const struct options *options, struct profile *profile)
{
    struct error error;
    struct testbed testbed;
    struct control control;
    if (testbed_load_profile(options, profile, &error) != 0 || check_profile(profile, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    const volatile sig_atomic_t *stop = signals_catch();
    if ((options->out && out_folder_begin(options->out, &error) != 0) ||
        open_control(profile->model_control, &control, &error) != 0 ||
        testbed_open_dpdk(profile, options, USE_TO_EMULATE, &testbed, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);

    const struct model_wiring wiring = testbed_model_wiring(&profile->setup);
    const struct emulator_request request = {
        .config = &profile->model,
        .wiring = &wiring,
        .ports = testbed.ports,
        .clock = testbed.clock,
        .duration = options->duration,
        .stall_threshold = stall_threshold(&profile->setup),
        .stop = stop,
        .attend = profile->model_control[0] != '\0' ? attend : NULL,
        .context = &control,
    };
    struct emulator_report report;
    struct document document = {0};
    fprintf(stderr, "pfcbench: ready: emulating a %s on %zu port%s; Ctrl-C ends it\n",
            device_name(&profile->model), wiring.port_count, wiring.port_count > 1 ? "s" : "");
    emulator_run(&request, &report);
    testbed_describe(profile, &testbed, &document);
    describe(&report, request.stall_threshold, results_add(&document.results, "emulate"));
    testbed_close(&testbed, &document.results);
    return command_finish(options, &document, 0, &error);
}

const struct command emulate_command = {
    .name = "emulate",
    .operands = "PROFILE",
    .summary = "Be the profile's model switch or NIC on its ports, in real time.",
    .example = "pfcbench emulate veth-device --set model.response=8ms",
    .options =
        OPTIONS(USE(SET), USE(DURATION), USE(JSON), USE(OUT), USE(SEED), USE(FORCE), USE(EAL)),
    .least_operands = 1,
    .most_operands = 1,
    .run = emulate,
};
