#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "app/command/command.h"
#include "app/command/refusal.h"
#include "app/render/invocation.h"
#include "app/render/standard_output.h"
#include "app/text/spelling.h"
#include "build_facts.h"
#include "traffic/base/memory.h"

static const struct command *const commands[] = {
    &run_command,     &generate_command, &respond_command,   &serve_command,
    &emulate_command, &ports_command,    &calibrate_command, &restore_command,
    &import_command,  &calc_command,     &config_command,    &audit_command,
    &analyze_command, &report_command,   &compare_command,   &list_command};

static void write_overview(FILE *stream)
{
    fputs("pfcbench tests whether a lossless Ethernet link will drop a frame in production.\n\n"
          "Usage: pfcbench COMMAND [OPTION...]\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`pfcbench COMMAND --help` gives a command's options, and `pfcbench --version` the "
          "version.\n"
          "Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 could not run,\n"
          "4 inconclusive or unsupported.\n",
          stream);
}

static void write_help(const struct command *command)
{
    printf("Usage: pfcbench %s %s%s[OPTION...]\n%s\n\n", command->name, command->operands,
           command->operands[0] != '\0' ? " " : "", command->summary);
    options_write_help(command->options, stdout);
    if (command->write_keys)
        command->write_keys(stdout);
    printf("\nExample: %s\n", command->example);
}

/* A word too many is not shown, since it may be part of a shell command with a password. */
static int check_operands(const struct command *command, size_t count, struct error *error)
{
    if (count < command->least_operands)
        return error_set(error, -EINVAL, "%s needs %s. Example: %s", command->name,
                         command->operands, command->example);
    if (count <= command->most_operands)
        return 0;
    return error_set(
        error, -EINVAL,
        "too many arguments: besides its options, %s takes at most %zu and was given %zu. Put "
        "%squotes round a value with a space. Example: %s",
        command->name, command->most_operands, count,
        options_include(command->options, OPTION_SET) ? "--set before each KEY=VALUE, and " : "",
        command->example);
}

static enum exit_status run_parsed(const struct command *command, const struct options *options)
{
    struct error error;
    if (options->help) {
        write_help(command);
        return EXIT_PASS;
    }
    if (check_operands(command, options->operands.count, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    struct profile *profile = profile_create();
    const enum exit_status status = command->run(options, profile);
    profile_destroy(profile);
    return status;
}

static enum exit_status parse_and_run(const struct command *command, int count, char **arguments)
{
    struct options options;
    struct error error;
    if (command->run_unparsed)
        return command->run_unparsed(count, arguments);
    const enum exit_status status =
        options_parse(count, arguments, command->options, &options, &error) == 0
            ? run_parsed(command, &options)
            : command_fail(EXIT_BAD_INPUT, &error);
    options_release(&options);
    return status;
}

static enum exit_status dispatch(const struct command *command, int count, char **arguments)
{
    const enum exit_status status = parse_and_run(command, count, arguments);
    if (status == EXIT_BAD_INPUT || status == EXIT_COULD_NOT_RUN)
        refusal_mark_folder(command, count, arguments);
    return status;
}

static enum exit_status choose_command(int count, char **arguments)
{
    if (count < 2) {
        write_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    const char *name = arguments[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        write_overview(stdout);
        return EXIT_PASS;
    }
    if (strcmp(name, "--version") == 0) {
        puts("pfcbench " PFCBENCH_VERSION);
        return EXIT_PASS;
    }
    invocation_remember(count, arguments);
    struct spelling spelling = spelling_of(name);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return dispatch(commands[i], count - 1, arguments + 1);
        spelling_consider(&spelling, commands[i]->name);
    }
    struct error error;
    error_set(&error, 0, "there is no command \"%.80s\"", name);
    spelling_hint(&spelling, NULL, &error);
    return command_fail(EXIT_BAD_INPUT, &error);
}

/* Pauses that were sent run out by themselves, and the journal keeps what was changed. */
static void end_for_want_of_memory(void)
{
    fputs("pfcbench: out of memory. If a NIC was in use, run `pfcbench restore`\n", stderr);
    _Exit(EXIT_COULD_NOT_RUN);
}

int main(int count, char **arguments)
{
    struct error error;
    standard_output_guard();
    memory_on_exhaustion(end_for_want_of_memory);
    const enum exit_status status = choose_command(count, arguments);
    return (int)(standard_output_flush(&error) == 0 ? status
                                                    : command_fail(EXIT_COULD_NOT_RUN, &error));
}
