#include <strings.h>

#include "app/calc/calculator.h"
#include "app/command/command.h"
#include "app/store/out_folder.h"
#include "app/text/spelling.h"

static const struct calculator *const calculators[] = {
    &headroom_calculator,   &basic_calculator, &annex_n_calculator,    &sonic_calculator,
    &mlx5_calculator,       &cells_calculator, &thresholds_calculator, &quanta_calculator,
    &watchdog_calculator,   &ets_calculator,   &dcqcn_calculator,      &industrial_calculator,
    &fc_credits_calculator,
};

static const char *name_of(const struct calculator *calculator)
{
    return calculator->usage.command + strlen("calc ");
}

static void write_overview(void)
{
    printf("Usage: pfcbench calc MODEL [OPTION...]\n%s\n\n", calc_command.summary);
    for (size_t i = 0; i < COUNT_OF(calculators); i++)
        printf("  %-11s %s\n", name_of(calculators[i]), calculators[i]->usage.summary);
    printf("\n`pfcbench calc MODEL --help` gives a model's options.\n\nExample: %s\n",
           calc_command.example);
}

static enum exit_status calculate(const struct calculator *calculator,
                                  const struct options *options)
{
    char title[96];
    struct error error;
    struct document document = {.name = title, .kind = TESTBED_FORMULA};
    struct result *result = results_add(&document.results, name_of(calculator));
    enum exit_status status = EXIT_BAD_INPUT;
    if (calculator->work(options, result, &error) == 0) {
        snprintf(title, sizeof(title), "%s%s", calculator->usage.command,
                 calculation_provenance(&document.results));
        text_append(result->method, sizeof(result->method), "%s", calculator->method);
        options_to_parameters(options, result);
        calculation_mention_warnings(result, warning_count(result));
        status = command_conclude(options, &document);
    } else {
        usage_add_example(&calculator->usage, &error);
        command_fail(status, &error);
    }
    results_release(&document.results);
    return status;
}

static enum exit_status run_calculator(const struct calculator *calculator, int count,
                                       char **arguments)
{
    struct options options;
    struct error error;
    enum exit_status status = EXIT_PASS;
    if (usage_parse(&calculator->usage, count, arguments, &options, &error) != 0) {
        usage_add_example(&calculator->usage, &error);
        status = command_fail(EXIT_BAD_INPUT, &error);
    } else if (options.help) {
        usage_write_help(&calculator->usage, stdout);
    } else if (options.out && out_folder_prepare(options.out, &error) != 0) {
        status = command_fail(EXIT_COULD_NOT_RUN, &error);
    } else {
        status = calculate(calculator, &options);
    }
    options_release(&options);
    return status;
}

static enum exit_status run(int count, char **arguments)
{
    const char *name = count > 1 ? arguments[1] : "";
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        write_overview();
        return EXIT_PASS;
    }
    struct spelling spelling = spelling_of(name);
    for (size_t i = 0; i < COUNT_OF(calculators); i++) {
        if (strcasecmp(name_of(calculators[i]), name) == 0)
            return run_calculator(calculators[i], count - 1, arguments + 1);
        spelling_consider(&spelling, name_of(calculators[i]));
    }
    struct error error;
    if (name[0] == '\0' || name[0] == '-') {
        error_set(&error, 0, "calc needs a model first, out of %s", spelling.all);
    } else {
        error_set(&error, 0, "there is no model \"%.80s\"", name);
        spelling_hint(&spelling, NULL, &error);
    }
    usage_add_example(&headroom_calculator.usage, &error);
    return command_fail(EXIT_BAD_INPUT, &error);
}

const struct command calc_command = {
    .name = "calc",
    .operands = "MODEL",
    .summary = "Work out a buffer formula, term by term.",
    .example = "pfcbench calc headroom --speed 100G --cable 50m --chip trident-3",
    .run_unparsed = run,
};
