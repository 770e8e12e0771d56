#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

#include "app/calc/links.h"
#include "app/cli/remedy.h"
#include "app/cli/signals.h"
#include "app/command/command.h"
#include "app/profile/plan.h"
#include "app/render/link_matrix.h"
#include "app/render/omissions.h"
#include "app/render/progress.h"
#include "app/soak/soak.h"
#include "app/store/out_folder.h"
#include "app/testbed/calibration.h"
#include "app/testbed/dut_commands.h"
#include "app/testbed/port_sweep.h"
#include "app/testbed/testbed.h"
#include "pfc_engine/runner/runner.h"

struct run_job {
    const struct options *options;
    struct profile *profile;
    struct calibration calibration;
    struct port_sweep sweep;
    struct testbed testbed;
    struct document document;
    char *reason; /* the document borrows these two */
    char *remedy;
};

static int load(const struct options *options, struct profile *profile, struct error *error)
{
    const struct setup *setup = &profile->setup;
    const int status = testbed_load_profile(options, profile, error);
    if (status != 0 || setup->sender != setup->receiver || setup->device_kind == DEVICE_NIC ||
        (profile->test_count == 1 && test_is_loopback(profile->tests)))
        return status;
    return error_set(error, -EINVAL,
                     "%s: ports: the tests of a switch need two, a and b, and there is one. Add "
                     "the other or, for a NIC, set device.kind to \"nic\"",
                     profile->source);
}

/* A new array with the names of the profile's tests that --only did not choose. */
static json_t *list_left_out(const struct profile *profile)
{
    json_t *names = json_array();
    for (size_t i = 0; i < MOST_TESTS && profile->listed[i]; i++) {
        bool named = profile_has_test(profile, profile->listed[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            named |= profile->listed[earlier] == profile->listed[i];
        if (!named)
            json_array_append_new(names, json_string(profile->listed[i]->name));
    }
    return names;
}

static int measure(struct run_job *job, struct error *error)
{
    struct profile *profile = job->profile;
    struct document *document = &job->document;
    struct progress_line line;
    struct foreign_traffic foreign[MAX_PORTS];
    const struct run_request request = {
        .setup = &profile->setup,
        .tests = profile->tests,
        .test_count = profile->test_count,
        .ports = job->testbed.ports,
        .cores = &job->testbed.cores,
        .clock = job->testbed.clock,
        .stop = signals_catch(),
        .progress = progress_line_start(&line),
        .calibration = job->calibration.port_count > 0 ? &job->calibration : NULL,
        .host = device_host_for(profile, &job->testbed),
        .evidence_folder = job->options->out,
        .modelled = job->testbed.model != NULL,
    };
    if (request.host.context == &profile->commands)
        plan_announce_commands(profile);
    testbed_describe(profile, &job->testbed, document);
    document->left_out = list_left_out(profile);
    document->links = links_describe(profile);
    if (request.calibration)
        document->calibration =
            job->testbed.model && (profile->port_count > 0 || profile->calibration[0] == '\0')
                ? "a modelled loopback"
                : profile->calibration;
    int status = 0;
    if (profile->device_ports.count > 0) {
        status = port_sweep_run(&job->sweep, &request, document, error);
    } else {
        status = procedures_run(&request, &document->results, foreign, error);
        omissions_mark_if_all_waived(&document->results);
        for (size_t i = 0; status == 0 && i < document->port_count; i++)
            document->ports[i].foreign = foreign[i];
    }
    progress_line_clear(&line);
    document->interrupted = *request.stop != 0;
    return status;
}

/* What can be said only once every port has its results. */
static void sum_up(struct run_job *job)
{
    struct document *document = &job->document;
    if (document->links) {
        links_judge_pool(job->profile, &document->results);
        document->reason = job->reason = link_matrix_reason(document);
    }
    document->remedy = job->remedy = remedy_command(job->options, job->profile, document);
}

static enum exit_status open_and_run(struct run_job *job)
{
    const struct options *options = job->options;
    const bool on_model = testbed_on_model(options, job->profile);
    struct error error;
    if ((on_model && testbed_check_model_size(job->profile, &error) != 0) ||
        port_sweep_begin(&job->sweep, options, job->profile, &error) != 0 ||
        calibration_rehearse(job->profile, &error) != 0 ||
        calibration_for_run(job->profile, on_model, &job->calibration, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    if (options->out &&
        (options->given[OPTION_RESUME] ? out_folder_check_space(options->out, &error)
                                       : out_folder_begin(options->out, &error)) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    signals_catch();
    if (on_model)
        testbed_open_model(job->profile, &job->testbed);
    else if (testbed_open_dpdk(job->profile, options, USE_TO_MEASURE, &job->testbed, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    const int status = measure(job, &error);
    testbed_close(&job->testbed, &job->document.results);
    if (status == 0)
        sum_up(job);
    if (status != -ESTALE)
        return command_finish(options, &job->document, status, &error);
    results_release(&job->document.results);
    calibration_refuse(job->profile, &error);
    return command_fail(EXIT_BAD_INPUT, &error);
}

static enum exit_status run_once(const struct options *options, struct profile *profile)
{
    struct run_job job = {.options = options, .profile = profile};
    const enum exit_status status = open_and_run(&job);
    port_sweep_end(&job.sweep);
    json_decref(job.document.left_out);
    json_decref(job.document.links);
    free(job.reason);
    free(job.remedy);
    return status;
}

static enum exit_status run(const struct options *options, struct profile *profile)
{
    struct error error;
    if (load(options, profile, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    if (options->dry_run) {
        plan_write(profile, testbed_on_model(options, profile),
                   options->json ? PLAN_AS_JSON : PLAN_AS_TEXT, stdout);
        return EXIT_PASS;
    }
    return options->given[OPTION_SOAK] ? soak_run(options, profile, run_once)
                                       : run_once(options, profile);
}

const struct command run_command = {
    .name = "run",
    .operands = "[PROFILE]",
    .summary = "Run a profile's tests; with no profile, a built-in one on the model.",
    .example = "pfcbench run switch.cfg --set deployment.cable=300m --out results",
    .options = OPTIONS(USE(SET), USE(ONLY), USE(MODEL), USE(DRY_RUN), USE(RESUME), USE(SOAK),
                       USE(JSON), USE(OUT), USE(SEED), USE(FORCE), USE(EAL)),
    .most_operands = 1,
    .run = run,
};
