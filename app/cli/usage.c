#include "app/cli/usage.h"

#include <errno.h>
#include <string.h>

#include "app/text/text.h"

static const char *name_of(enum option_id id)
{
    return option_table[id].name;
}

int usage_parse(const struct usage *usage, int count, char **arguments, struct options *options,
                struct error *error)
{
    const int status = options_parse(count, arguments, usage->uses, options, error);
    if (status != 0)
        return status;
    const struct operands *operands = &options->operands;
    const size_t wanted = usage->operand ? 1 : 0;
    if (operands->count > wanted)
        return error_set(error, -EINVAL,
                         "\"%.80s\" belongs to no flag. Put quotes round a value with a space",
                         operands->items[wanted]);
    if (options->help)
        return 0;
    if (operands->count < wanted)
        return error_set(error, -EINVAL, "%s is missing", usage->operand);
    return options_take_defaults(usage->uses, options, error);
}

void usage_write_help(const struct usage *usage, FILE *stream)
{
    fprintf(stream, "Usage: pfcbench %s%s%s [OPTION...]\n", usage->command,
            usage->operand ? " " : "", usage->operand ? usage->operand : "");
    text_write_paragraph(stream, 0, usage->summary);
    fputc('\n', stream);
    options_write_help(usage->uses, stream);
    fprintf(stream, "\nExample: pfcbench %s %s\n", usage->command, usage->example);
}

void usage_add_example(const struct usage *usage, struct error *error)
{
    const size_t length = strlen(error->text);
    const bool has_stop = length > 0 && strchr(".?", error->text[length - 1]);
    text_append(error->text, sizeof(error->text), "%s Example: pfcbench %s %s", has_stop ? "" : ".",
                usage->command, usage->example);
}

void options_to_parameters(const struct options *options, struct result *result)
{
    static const double units[QUANTITIES] = {
        [QUANTITY_COUNT] = 1,   [QUANTITY_TIME] = 1e3,   [QUANTITY_SPEED] = 1,
        [QUANTITY_SIZE] = 1,    [QUANTITY_LENGTH] = 1e3, [QUANTITY_SHARE] = 1e4,
        [QUANTITY_FACTOR] = 1e6};
    for (size_t id = 0; id < OPTION_IDS; id++) {
        const struct option_spec *spec = &option_table[id];
        if (spec->parameter && options->value[id] != UNSET &&
            !result_find_parameter(result, spec->parameter))
            result_parameter(result, spec->parameter,
                             (double)options->value[id] / units[spec->quantity]);
    }
}

int options_need_with(const struct options *options, enum option_id given, enum option_id needed,
                      struct error *error)
{
    if (!options->given[given] || options->given[needed])
        return 0;
    return error_set(error, -EINVAL, "--%s is missing: --%s needs it", name_of(needed),
                     name_of(given));
}

int options_need_either(const struct options *options, enum option_id one, enum option_id other,
                        struct error *error)
{
    if (options->given[one] || options->given[other])
        return 0;
    return error_set(error, -EINVAL, "--%s or --%s is missing", name_of(one), name_of(other));
}

int options_not_both(const struct options *options, enum option_id one, enum option_id other,
                     struct error *error)
{
    if (!options->given[one] || !options->given[other])
        return 0;
    return error_set(error, -EINVAL, "--%s and --%s give the same figure. Leave one out",
                     name_of(one), name_of(other));
}

int options_each_item(const struct options *options, enum option_id id,
                      int (*take)(const char *item, void *into, struct error *error), void *into,
                      struct error *error)
{
    for (const char *at = options->given[id]; at;
         at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        char item[64];
        const size_t length = strcspn(at, ",");
        snprintf(item, sizeof(item), "%.*s", (int)length, at);
        const int status = length < sizeof(item)
                               ? take(item, into, error)
                               : error_set(error, -EINVAL, "\"%s...\" is too long", item);
        if (status != 0)
            return error_set(error, status, "--%s: %s", name_of(id), error->text);
    }
    return 0;
}
