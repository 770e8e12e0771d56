#include "app/calc/flags.h"

#include <errno.h>
#include <string.h>

#include "app/calc/flag_table.h"
#include "app/profile/value.h"
#include "app/text/text.h"

/* getopt_long's codes. */
enum {
    OPERAND = 1,
    FIRST_FLAG = 256
};

const char flag_required[] = "required";

static const char *name_of(enum flag_id id)
{
    return flag_table[id].name;
}

/* Zero needs none. */
static bool lacks_unit(const char *text)
{
    int64_t bytes = 0;
    struct error ignored;
    return !quantity_has_unit(QUANTITY_SIZE, text) &&
           quantity_parse(QUANTITY_SIZE, text, &bytes, &ignored) == 0 && bytes > 0;
}

static int store(enum flag_id id, const char *text, struct flags *flags, struct error *error)
{
    const struct flag *flag = &flag_table[id];
    int status = 0;
    if (flag->quantity == QUANTITY_SIZE && flag->needs_unit && lacks_unit(text))
        status = error_set(error, -EINVAL,
                           "\"%.40s\" has no unit. Give a size in B, KB, KiB, MB or MiB, such as "
                           "\"96KiB\"",
                           text);
    else if (flag->parameter)
        status = value_parse_in_range(flag->quantity, (struct count_range){flag->least, flag->most},
                                      text, &flags->value[id], error);
    else if (flag->argument && text[0] == '\0')
        status = error_set(error, -EINVAL, "it is empty. Give a value");
    return status == 0 ? 0 : error_set(error, status, "--%s: %s", flag->name, error->text);
}

static int take_operand(const struct usage *usage, const char *word, struct flags *flags,
                        struct error *error)
{
    if (!usage->operand || flags->operand)
        return error_set(error, -EINVAL,
                         "\"%.80s\" belongs to no flag. Put quotes round a value with a space",
                         word);
    flags->operand = word;
    return 0;
}

static int take_flag(enum flag_id id, const char *argument, struct flags *flags,
                     struct error *error)
{
    flags->text[id] = argument ? argument : "";
    return store(id, flags->text[id], flags, error);
}

static int read_words(const struct usage *usage, const struct option *table, int count,
                      char **arguments, struct flags *flags, struct error *error)
{
    int status = 0;
    for (optind = 0; status == 0;) {
        const char *word = arguments[optind > 0 ? optind : 1];
        const int code = getopt_long(count, arguments, "-:h", table, NULL);
        if (code == -1)
            break;
        if (code == OPERAND)
            status = take_operand(usage, optarg, flags, error);
        else if (code == ':')
            status = error_set(error, -EINVAL, "%s needs a value", word);
        else if (code == '?')
            status = options_reject(word, table, error);
        else
            status = take_flag(code == 'h' ? FLAG_HELP : (enum flag_id)(code - FIRST_FLAG), optarg,
                               flags, error);
    }
    for (; status == 0 && optind < count; optind++)
        status = take_operand(usage, arguments[optind], flags, error);
    return status;
}

static int fill_gaps(const struct usage *usage, struct flags *flags, struct error *error)
{
    if (usage->operand && !flags->operand)
        return error_set(error, -EINVAL, "%s is missing", usage->operand);
    int status = 0;
    for (const struct flag_use *use = usage->uses; status == 0 && use->id != FLAG_END; use++) {
        if (flags->text[use->id] || !use->preset)
            continue;
        status = use->preset == flag_required
                     ? error_set(error, -EINVAL, "--%s is missing: %s", name_of(use->id), use->help)
                     : store(use->id, use->preset, flags, error);
    }
    return status;
}

static struct option option_for(enum flag_id id)
{
    return (struct option){name_of(id), flag_table[id].argument ? required_argument : no_argument,
                           NULL, FIRST_FLAG + (int)id};
}

int flags_parse(const struct usage *usage, int count, char **arguments, struct flags *flags,
                struct error *error)
{
    struct option table[FLAG_IDS] = {0};
    size_t rows = 0;
    for (const struct flag_use *use = usage->uses; use->id != FLAG_END; use++)
        table[rows++] = option_for(use->id);
    for (enum flag_id id = FLAG_JSON; id < FLAG_IDS; id++)
        table[rows++] = option_for(id);
    *flags = (struct flags){0};
    for (size_t id = 0; id < FLAG_IDS; id++)
        flags->value[id] = UNSET;

    const int status = read_words(usage, table, count, arguments, flags, error);
    flags->options.json = flags->text[FLAG_JSON] != NULL;
    flags->options.help = flags->text[FLAG_HELP] != NULL;
    flags->options.out = flags->text[FLAG_OUT];
    return status != 0 || flags->options.help ? status : fill_gaps(usage, flags, error);
}

void flags_write_help(const struct usage *usage, FILE *stream)
{
    fprintf(stream, "Usage: pfcbench %s%s%s [FLAG...]\n", usage->command, usage->operand ? " " : "",
            usage->operand ? usage->operand : "");
    text_write_paragraph(stream, 0, usage->summary);
    fputc('\n', stream);
    for (const struct flag_use *use = usage->uses; use->id != FLAG_END; use++) {
        const struct flag *flag = &flag_table[use->id];
        char typed[48];
        snprintf(typed, sizeof(typed), "--%s %s", flag->name, flag->argument ? flag->argument : "");
        fprintf(stream, "  %-25s %s", typed, use->help);
        if (use->preset)
            fprintf(stream, " (%s%s)", use->preset == flag_required ? "" : "default ", use->preset);
        fputc('\n', stream);
    }
    fputc('\n', stream);
    options_write_help(OPTION_BIT(OPTION_JSON) | OPTION_BIT(OPTION_OUT), stream);
    fprintf(stream, "\nExample: pfcbench %s %s\n", usage->command, usage->example);
}

void flags_add_example(const struct usage *usage, struct error *error)
{
    const size_t length = strlen(error->text);
    const bool has_stop = length > 0 && strchr(".?", error->text[length - 1]);
    text_append(error->text, sizeof(error->text), "%s Example: pfcbench %s %s", has_stop ? "" : ".",
                usage->command, usage->example);
}

void flags_to_parameters(const struct flags *flags, struct result *result)
{
    static const double units[QUANTITIES] = {
        [QUANTITY_COUNT] = 1,   [QUANTITY_TIME] = 1e3,   [QUANTITY_SPEED] = 1,
        [QUANTITY_SIZE] = 1,    [QUANTITY_LENGTH] = 1e3, [QUANTITY_SHARE] = 1e4,
        [QUANTITY_FACTOR] = 1e6};
    for (size_t id = 0; id < FLAG_IDS; id++) {
        const struct flag *flag = &flag_table[id];
        if (flags->value[id] != UNSET && !result_find_parameter(result, flag->parameter))
            result_parameter(result, flag->parameter,
                             (double)flags->value[id] / units[flag->quantity]);
    }
}

int flags_need_with(const struct flags *flags, enum flag_id given, enum flag_id needed,
                    struct error *error)
{
    if (!flags->text[given] || flags->text[needed])
        return 0;
    return error_set(error, -EINVAL, "--%s is missing: --%s needs it", name_of(needed),
                     name_of(given));
}

int flags_need_either(const struct flags *flags, enum flag_id one, enum flag_id other,
                      struct error *error)
{
    if (flags->text[one] || flags->text[other])
        return 0;
    return error_set(error, -EINVAL, "--%s or --%s is missing", name_of(one), name_of(other));
}

int flags_not_both(const struct flags *flags, enum flag_id one, enum flag_id other,
                   struct error *error)
{
    if (!flags->text[one] || !flags->text[other])
        return 0;
    return error_set(error, -EINVAL, "--%s and --%s give the same figure. Leave one out",
                     name_of(one), name_of(other));
}

int flags_each_item(const struct flags *flags, enum flag_id id,
                    int (*take)(const char *item, void *into, struct error *error), void *into,
                    struct error *error)
{
    for (const char *at = flags->text[id]; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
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
