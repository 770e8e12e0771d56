#include "pfc_engine/runner/calibrate/calibrate.h"

#include <errno.h>
#include <limits.h>

#include "app/cli/signals.h"
#include "app/command/command.h"
#include "app/render/progress.h"
#include "app/store/out_folder.h"
#include "app/testbed/calibration.h"

/* Only ports a and b are opened, since the others need not be cabled. */
static void keep_two_ports(struct profile *profile)
{
    struct setup *setup = &profile->setup;
    const struct profile_port ports[] = {profile->ports[setup->sender],
                                         profile->ports[setup->receiver]};
    const struct port_setup setups[] = {setup->ports[setup->sender], setup->ports[setup->receiver]};
    profile->port_count = setup->port_count = setup->sender == setup->receiver ? 1 : 2;
    memcpy(profile->ports, ports, sizeof(ports));
    memcpy(setup->ports, setups, sizeof(setups));
    setup->sender = 0;
    setup->receiver = setup->port_count - 1;
    setup->other_count = 0;
}

/* A rehearsal must not replace the calibration of the real ports. */
static void choose_file(const struct options *options, const struct profile *profile,
                        char path[PATH_MAX])
{
    const bool rehearses = options->model && profile->port_count > 0;
    path[0] = '\0';
    if (options->out) {
        const struct out_path in_folder = out_path_in(options->out, "calibration.json");
        if (!rehearses || !out_path_exists(in_folder.text))
            text_append(path, PATH_MAX, "%s", in_folder.text);
    } else if (!rehearses) {
        text_append(path, PATH_MAX, "%s",
                    profile->calibration[0] != '\0' ? profile->calibration : "calibration.json");
    }
}

static int open_loopback(const struct options *options, struct profile *profile,
                         struct testbed *testbed, struct error *error)
{
    profile->setup = calibration_setup(&profile->setup);
    if (testbed_on_model(options, profile)) {
        testbed_open_loopback_model(&profile->model, &profile->setup, testbed);
        return 0;
    }
    keep_two_ports(profile);
    return testbed_open_dpdk(profile, options, USE_TO_MEASURE, testbed, error);
}

static int measure(const struct profile *profile, const struct testbed *testbed, const char *path,
                   struct document *document, struct error *error)
{
    struct progress_line line;
    struct calibration calibration;
    const struct run_request request = {.setup = &profile->setup,
                                        .cores = &testbed->cores,
                                        .ports = testbed->ports,
                                        .clock = testbed->clock,
                                        .stop = signals_catch(),
                                        .progress = progress_line_start(&line)};
    int status = calibrate_run(&request, &calibration, &document->results, error);
    progress_line_clear(&line);
    testbed_describe(profile, testbed, document);
    document->interrupted = *request.stop != 0;
    if (status != 0 || calibration.port_count == 0)
        return status;
    if (path[0] == '\0') {
        result_note(document->results.items[0],
                    "No calibration file was written, since a rehearsal must not replace that of "
                    "the real ports.");
        return 0;
    }
    status = out_file_write(path, document, KEEP_EARLIER, error);
    if (status != 0)
        return status;
    if (strcmp(path, profile->calibration) == 0)
        result_note(document->results.items[0], "Written to %s, which runs of this profile use.",
                    path);
    else
        result_note(document->results.items[0],
                    "Written to %s. Name it in the profile as `calibration`, for runs to use it.",
                    path);
    return 0;
}

static enum exit_status calibrate(const struct options *options, struct profile *profile)
{
    const struct setup *setup = &profile->setup;
    struct error error;
    struct testbed testbed;
    char path[PATH_MAX];
    if (testbed_load_profile(options, profile, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    if (setup->ports[setup->sender].speed_bps != setup->ports[setup->receiver].speed_bps) {
        error_set(&error, 0,
                  "%s: ports: a and b have different speeds, and so can't be cabled to each other. "
                  "Calibrate port b alone, with a loopback module",
                  profile->source);
        return command_fail(EXIT_BAD_INPUT, &error);
    }
    choose_file(options, profile, path);
    signals_catch();
    if ((options->out && out_folder_begin(options->out, &error) != 0) ||
        (path[0] != '\0' && out_file_prepare(path, &error) != 0) ||
        open_loopback(options, profile, &testbed, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    struct document document = {0};
    const int status = measure(profile, &testbed, path, &document, &error);
    testbed_close(&testbed, &document.results);
    return command_finish(options, &document, status, &error);
}

const struct command calibrate_command = {
    .name = "calibrate",
    .operands = "PROFILE",
    .summary = "Qualify the tester over a loopback cable, and write a file that runs use.",
    .example = "pfcbench calibrate switch.cfg --set link.cable=1m",
    .options = OPTIONS(USE(SET), USE(MODEL), USE(JSON), USE(OUT), USE(SEED), USE(FORCE), USE(EAL)),
    .least_operands = 1,
    .most_operands = 1,
    .run = calibrate,
};
