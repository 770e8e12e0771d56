#include "app/command/benches.h"
#include "app/command/command.h"
#include "app/command/signals.h"
#include "app/report/out_folder.h"
#include "app/report/plan.h"
#include "app/report/progress.h"

static int measure(const struct profile *profile, const struct open_bench *bench,
                   const volatile sig_atomic_t *stop, struct document *document,
                   struct error *error)
{
    struct progress_line line;
    struct bystanders bystanders[MAX_PORTS];
    const struct run_request request = {
        .setup = &profile->setup,
        .tests = profile->tests,
        .test_count = profile->test_count,
        .ports = bench->ports,
        .clock = bench->clock,
        .stop = stop,
        .progress = progress_line_start(&line),
    };
    const int status = procedures_run(&request, &document->results, bystanders, error);
    progress_line_clear(&line);
    benches_describe(profile, bench, document);
    document->interrupted = *stop != 0;
    for (size_t i = 0; status == 0 && i < document->port_count; i++)
        document->ports[i].bystanders = bystanders[i];
    return status;
}

static enum exit_status run(const struct options *options, struct profile *profile)
{
    struct error error;
    if (benches_load_profile(options, profile, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    if (profile->setup.port_count < 2) {
        error_set(&error, 0,
                  "%s: ports: the tests need two, a and b, and there is one. Add the other",
                  profile->source);
        return command_fail(EXIT_BAD_INPUT, &error);
    }
    const bool on_model = benches_on_model(options, profile);
    if (options->dry_run) {
        plan_write(profile, on_model, options->json, stdout);
        return EXIT_PASS;
    }
    if (options->out && out_folder_prepare(options->out, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);

    const volatile sig_atomic_t *stop = signals_catch();
    struct open_bench bench;
    if (on_model)
        benches_open_model(profile, &bench);
    else if (benches_open_dpdk(profile, options, USE_TO_MEASURE, &bench, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    struct document document = {0};
    const int status = measure(profile, &bench, stop, &document, &error);
    benches_close(&bench);
    const enum exit_status exit_status = status != 0 ? command_fail(EXIT_COULD_NOT_RUN, &error)
                                                     : command_conclude(options, &document);
    results_release(&document.results);
    return exit_status;
}

const struct command run_command = {
    .name = "run",
    .operands = "[PROFILE]",
    .summary = "Run a profile's tests; with no profile, a built-in one on the model.",
    .example = "pfcbench run switch.cfg --set deployment.cable=300m --out results",
    .options = BENCH_OPTIONS | OPTION_BIT(OPTION_ONLY) | OPTION_BIT(OPTION_MODEL) |
               OPTION_BIT(OPTION_DRY_RUN),
    .most_operands = 1,
    .run = run,
};
