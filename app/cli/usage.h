/* What the commands that work out formulas, calc and audit, add to a command line. */
#pragma once

#include "app/cli/options.h"
#include "pfc_engine/result/result.h"

/* Like OPTIONS(). */
/* clang-format off */
#define FORMULA_OPTIONS(...) OPTIONS(__VA_ARGS__, USE(JSON), USE(OUT), IGNORED_SEED)
/* clang-format on */

struct usage {
    const char *command; /* as typed, such as "calc basic" */
    const char *operand; /* the one that it takes, or NULL */
    const char *summary;
    const char *example; /* what follows the command */
    const struct option_use *uses;
};

/* As options_parse(), and then checks the operands and takes the defaults. With --help, nothing is
 * required. */
int usage_parse(const struct usage *usage, int count, char **arguments, struct options *options,
                struct error *error);
void usage_write_help(const struct usage *usage, FILE *stream);
/* Ends the error with the usage's example. */
void usage_add_example(const struct usage *usage, struct error *error);
/* Records each number that the flags hold, unless the result has that parameter already. */
void options_to_parameters(const struct options *options, struct result *result);

/* What --cell or --chip says, or NULL. Either takes a size or a chip's name. */
static inline const char *options_cell(const struct options *options)
{
    return options->given[options->given[OPTION_CELL] ? OPTION_CELL : OPTION_CHIP];
}

/* Each of these is an error if its condition is not met. */
int options_need_with(const struct options *options, enum option_id given, enum option_id needed,
                      struct error *error);
int options_need_either(const struct options *options, enum option_id one, enum option_id other,
                        struct error *error);
int options_not_both(const struct options *options, enum option_id one, enum option_id other,
                     struct error *error);
/* Calls `take` for each item between the commas of a flag's text, if it has any. */
int options_each_item(const struct options *options, enum option_id id,
                      int (*take)(const char *item, void *into, struct error *error), void *into,
                      struct error *error);
