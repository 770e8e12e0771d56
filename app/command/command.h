/* The commands. */
#pragma once

#include "app/cli/conclude.h"
#include "app/profile/profile.h"

struct command {
    const char *name;
    const char *operands;
    const char *summary;
    const char *example;
    const struct option_use *options;
    /* For the help of a command whose --set has keys of its own. May be NULL. */
    void (*write_keys)(FILE *stream);
    size_t least_operands;
    size_t most_operands;
    /* The profile is blank, for a command that wants one. */
    enum exit_status (*run)(const struct options *options, struct profile *profile);
    /* Instead of `run`, for a command with flags of its own. arguments[0] is its name. */
    enum exit_status (*run_unparsed)(int count, char **arguments);
};

extern const struct command run_command;
extern const struct command generate_command;
extern const struct command respond_command;
extern const struct command serve_command;
extern const struct command emulate_command;
extern const struct command import_command;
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
