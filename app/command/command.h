/* The commands, and what they share. */
#pragma once

#include "app/command/options.h"
#include "app/profile/profile.h"
#include "app/report/document.h"

enum exit_status {
    EXIT_PASS = 0,
    EXIT_FAIL = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_COULD_NOT_RUN = 3,
    EXIT_INCONCLUSIVE = 4,
};

struct command {
    const char *name;
    const char *operands;
    const char *summary;
    const char *example;
    unsigned options; /* a bit for each enum option_id that it takes */
    size_t least_operands;
    size_t most_operands;
    /* The profile is blank, for a command that wants one. */
    enum exit_status (*run)(const struct options *options, struct profile *profile);
    /* Instead of `run`, for a command with flags of its own. arguments[0] is its name. */
    enum exit_status (*run_unparsed)(int count, char **arguments);
};

extern const struct command run_command;
extern const struct command generate_command;
extern const struct command emulate_command;
extern const struct command calc_command;
extern const struct command config_command;
extern const struct command audit_command;
extern const struct command analyze_command;
extern const struct command calibrate_command;
extern const struct command report_command;
extern const struct command compare_command;
extern const struct command list_command;
extern const struct command ports_command;
extern const struct command restore_command;

/* Says what went wrong on standard error, and returns `status`. */
enum exit_status command_fail(enum exit_status status, const struct error *error);
/* Writes the document wherever the options ask, and turns its verdict into an exit status. */
enum exit_status command_conclude(const struct options *options, const struct document *document);
/* The second half of that, once the files are written. `status` and `error` are of the writing. */
enum exit_status command_show(const struct options *options, const struct document *document,
                              int status, const struct error *error);
/* Concludes, or else fails with "could not run" if `status` is an error; and releases the results.
 * Results that were measured but NOT_WRITTEN are still shown. */
enum exit_status command_finish(const struct options *options, struct document *document,
                                int status, const struct error *error);
