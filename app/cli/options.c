#include "app/cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "app/profile/value.h"
#include "app/render/secrets.h"
#include "app/text/spelling.h"
#include "traffic/base/memory.h"

/* getopt_long's codes: an operand, and our options, clear of any character. */
enum {
    OPERAND = 1,
    FIRST_OPTION = 256
};

const char option_required[] = "required";

static int add_word(struct words *words, const char *word, struct error *error)
{
    if (words->count == MOST_WORDS)
        return error_set(error, -E2BIG, "at most %d are allowed. Give fewer", MOST_WORDS);
    words->items[words->count++] = word;
    return 0;
}

int option_parse_value(enum option_id id, const char *text, int64_t *value, struct error *error)
{
    const struct option_spec *spec = &option_table[id];
    return value_parse_in_range(spec->quantity, (struct count_range){spec->least, spec->most}, text,
                                value, error);
}

static int store_number(enum option_id id, const char *text, int64_t *value, struct error *error)
{
    const struct option_spec *spec = &option_table[id];
    struct error ignored;
    int64_t number = 0;
    const bool is_number = quantity_parse(spec->quantity, text, &number, &ignored) == 0;
    if (is_number && number < 0 && !spec->parameter)
        return error_set(error, -ERANGE, "%.80s is negative. Give 0 or more", text);
    if (is_number && number > 0 && spec->quantity == QUANTITY_SIZE && spec->needs_unit &&
        !quantity_has_unit(QUANTITY_SIZE, text))
        return error_set(error, -EINVAL,
                         "\"%.40s\" has no unit. Give a size in B, KB, KiB, MB or MiB, such as "
                         "\"96KiB\"",
                         text);
    return option_parse_value(id, text, value, error);
}

static int store(enum option_id id, const char *text, struct options *options, struct error *error)
{
    if (option_table[id].most > 0)
        return store_number(id, text, &options->value[id], error);
    if (option_table[id].argument && text[0] == '\0')
        return error_set(error, -EINVAL, "it is empty. Give a %s",
                         id == OPTION_OUT ? "folder" : "value");
    if (id == OPTION_SET || id == OPTION_FORCE)
        return add_word(id == OPTION_SET ? &options->settings : &options->forced, text, error);
    if ((id == OPTION_PCAP || id == OPTION_STATS) && strcmp(text, "-") == 0)
        return error_set(error, -EINVAL, "standard output is for the result. Give a file");
    if (id == OPTION_ONLY && options->given[id])
        return error_set(error, -EINVAL, "give it once, as --only A,B");
    return 0;
}

static int take_option(enum option_id id, const char *text, struct options *options,
                       struct error *error)
{
    const int status = store(id, text, options, error);
    return status == 0 ? 0
                       : error_set(error, status, "--%s: %s", option_table[id].name, error->text);
}

static int reject(const char *word, const struct option *table, struct error *error)
{
    char typed[64];
    snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);
    struct spelling spelling = spelling_of(typed);
    for (; table->name; table++) {
        char name[32];
        snprintf(name, sizeof(name), "--%s", table->name);
        spelling_consider(&spelling, name);
    }
    error_set(error, 0, "\"%s\" is not an option of this command", typed);
    return spelling_hint(&spelling, NULL, error);
}

/* A shell command that lacks its --set would be shown as the name of a missing file. */
static int take_operand(const char *word, struct options *options, struct error *error)
{
    char *hidden = secret_hidden_in(word);
    if (!hidden) {
        options->operands.items[options->operands.count++] = word;
        return 0;
    }
    error_set(error, 0, "%.*s is a key. Put --set in front of it", (int)strcspn(hidden, "="),
              hidden);
    free(hidden);
    return -EINVAL;
}

static int take(int code, const char *word, const struct option *table, struct options *options,
                struct error *error)
{
    if (code == OPERAND)
        return take_operand(optarg, options, error);
    if (code == ':')
        return error_set(error, -EINVAL, "%s needs a value, as in %s %s", word, word,
                         option_table[optopt - FIRST_OPTION].argument);
    if (code == '?' && optopt >= FIRST_OPTION)
        return error_set(error, -EINVAL, "--%s takes no value. Give it alone, or leave it out",
                         option_table[optopt - FIRST_OPTION].name);
    const int id = code == 'h' ? OPTION_HELP : code - FIRST_OPTION;
    if (id < 0)
        return reject(word, table, error);
    const char *text = optarg ? optarg : "";
    const int status = take_option((enum option_id)id, text, options, error);
    options->given[id] = text;
    return status;
}

/* The words after "--". A profile among the EAL's would be passed over, and the built-in one run.
 */
static int take_rest(char **words, const struct option_use *uses, struct options *options,
                     struct error *error)
{
    const bool are_for_eal = options_include(uses, OPTION_EAL);
    if (are_for_eal && words[0] && words[0][0] != '-')
        return error_set(error, -EINVAL,
                         "what follows -- is for DPDK's EAL, and must begin with one of its "
                         "options. Put pfcbench's own arguments before the --");
    options->eal_arguments = words;
    int status = 0;
    for (; status == 0 && *words; words++)
        if (are_for_eal)
            options->eal_argument_count++;
        else
            status = take_operand(*words, options, error);
    return status;
}

static int read_words(int count, char **arguments, const struct option_use *uses,
                      struct options *options, struct error *error)
{
    struct option table[OPTION_IDS] = {0};
    struct option *row = table;
    for (const struct option_use *use = uses; use->id != OPTION_END; use++) {
        const struct option_spec *spec = &option_table[use->id];
        if (use->id != OPTION_EAL)
            *row++ = (struct option){spec->name, spec->argument ? required_argument : no_argument,
                                     NULL, FIRST_OPTION + (int)use->id};
    }
    int status = 0;
    for (optind = 0; status == 0;) {
        const char *word = arguments[optind > 0 ? optind : 1];
        /* The leading dash keeps operands in order, so that only the words after "--" are left. */
        const int code = getopt_long(count, arguments, "-:h", table, NULL);
        if (code == -1)
            break;
        status = take(code, word, table, options, error);
    }
    return status != 0 ? status : take_rest(arguments + optind, uses, options, error);
}

int options_take_defaults(const struct option_use *use, struct options *options,
                          struct error *error)
{
    int status = 0;
    for (; status == 0 && use->id != OPTION_END; use++)
        if (!options->given[use->id] && use->default_text)
            status = use->default_text == option_required
                         ? error_set(error, -EINVAL, "--%s is missing: %s",
                                     option_table[use->id].name, use->help)
                         : take_option(use->id, use->default_text, options, error);
    return status;
}

int options_parse(int count, char **arguments, const struct option_use *uses,
                  struct options *options, struct error *error)
{
    *options = (struct options){0};
    options->operands.items = (const char **)memory_zeroed((size_t)count + 1, sizeof(char *));
    for (size_t id = 0; id < OPTION_IDS; id++)
        options->value[id] = UNSET;
    const int status = read_words(count, arguments, uses, options, error);
    options->only = options->given[OPTION_ONLY];
    options->out = options->given[OPTION_OUT];
    options->pcap = options->given[OPTION_PCAP];
    options->model = options->given[OPTION_MODEL] != NULL;
    options->dry_run = options->given[OPTION_DRY_RUN] != NULL;
    options->json = options->given[OPTION_JSON] != NULL;
    options->help = options->given[OPTION_HELP] != NULL;
    options->count = options_or(options, OPTION_COUNT, -1);
    options->duration =
        options_or(options, OPTION_DURATION, options_or(options, OPTION_SOAK, NEVER));
    options->seed = (uint64_t)options_or(options, OPTION_SEED, 1);
    return status;
}

void options_release(struct options *options)
{
    free((void *)options->operands.items);
}

bool options_include(const struct option_use *uses, enum option_id id)
{
    while (uses->id != id && uses->id != OPTION_END)
        uses++;
    return uses->id == id;
}

struct typed_option {
    char text[48];
};

static struct typed_option as_typed(const struct option_use *use)
{
    const struct option_spec *spec = &option_table[use->id];
    struct typed_option typed = {""};
    text_append(typed.text, sizeof(typed.text), "--%s %s", spec->name,
                spec->argument ? spec->argument : "");
    return typed;
}

void options_write_help(const struct option_use *uses, FILE *stream)
{
    int64_t width = 0;
    for (const struct option_use *use = uses; use->id != OPTION_END; use++)
        width = max_i64(width, (int64_t)strlen(as_typed(use).text));
    for (const struct option_use *use = uses; use->id != OPTION_END; use++) {
        const char *help = use->help ? use->help : option_table[use->id].help;
        if (help[0] == '\0')
            continue;
        fprintf(stream, "  %-*s  %s", (int)width, as_typed(use).text, help);
        if (use->default_text)
            fprintf(stream, " (%s%s)", use->default_text == option_required ? "" : "default ",
                    use->default_text);
        fputc('\n', stream);
    }
}
