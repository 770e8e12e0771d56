#include <jansson.h>

#include "app/command/command.h"
#include "app/profile/profile.h"
#include "app/profile/value.h"
#include "app/render/metrics.h"
#include "app/text/spelling.h"
#include "app/text/text.h"

/* Every list is first built as JSON: objects with a name and a description. */
static json_t *add_entry(json_t *entries, const char *name, const char *description)
{
    json_t *entry = json_pack("{ss ss}", "name", name, "description", description);
    json_array_append_new(entries, entry);
    return entry;
}

static void list_tests(json_t *entries)
{
    for (size_t i = 0; procedure_at(i); i++)
        add_entry(entries, procedure_at(i)->name, procedure_at(i)->summary);
}

static void list_faults(json_t *entries)
{
    for (size_t i = 0; i < MODEL_FAULTS; i++)
        add_entry(entries, model_faults[i].name, model_faults[i].description);
}

static void add_key(json_t *entries, const struct key *key, const char *group, const char *member)
{
    char path[128] = "";
    char accepts[256];
    if (group)
        text_append(path, sizeof(path), "%s.%s.", group, member);
    text_append(path, sizeof(path), "%s", key->path);
    value_describe(key, accepts, sizeof(accepts));
    json_t *entry = add_entry(entries, path, key->help);
    json_object_set_new(entry, "accepts", json_string(accepts));
    json_object_set_new(entry, "default",
                        json_string(key->default_text ? key->default_text : key->unless_set));
}

static void list_keys(json_t *entries)
{
    for (const struct key *key = keys_all(); key->path; key++)
        if (key->scope != SCOPE_TEST)
            add_key(entries, key, key_scope_list(key->scope), "NAME");
    for (size_t i = 0; procedure_at(i); i++)
        for (const struct key *key = keys_all(); key->path; key++)
            if (key_applies(key, SCOPE_TEST, procedure_at(i)))
                add_key(entries, key, "tests", procedure_at(i)->name);
}

static void list_metrics(json_t *entries)
{
    static const char *const senses[] = {[HIGHER_IS_WORSE] = "higher is worse",
                                         [LOWER_IS_WORSE] = "lower is worse",
                                         [NEITHER_IS_WORSE] = "neither way is worse",
                                         [NOT_COMPARED] = "not compared"};
    const struct declared_metric *each = NULL;
    for (size_t i = 0; (each = declared_metric_at(i)); i++) {
        json_t *entry = add_entry(entries, each->metric->name, each->metric->label);
        json_object_set_new(entry, "command", json_string(each->command));
        json_object_set_new(entry, "result",
                            each->result ? json_string(each->result) : json_null());
        json_object_set_new(entry, "compare", json_string(senses[each->metric->sense]));
    }
}

static void list_profiles(json_t *entries)
{
    for (const struct built_in_profile *profile = built_in_profiles; profile->name; profile++) {
        const char *comment = profile->text + strspn(profile->text, "# ");
        char purpose[TEXT_BYTES];
        snprintf(purpose, sizeof(purpose), "%.*s", (int)strcspn(comment, "\n"), comment);
        add_entry(entries, profile->name, purpose);
    }
}

static const char *field(const json_t *entry, const char *name)
{
    return json_string_value(json_object_get(entry, name));
}

/* `heading` is that of the metric before, and becomes this one's. */
static void write_metric(const json_t *entry, char heading[TEXT_BYTES])
{
    char own[TEXT_BYTES] = "";
    text_append(own, sizeof(own), "%s: %s", field(entry, "command"),
                field(entry, "result") ? field(entry, "result") : "any result");
    if (strcmp(own, heading) != 0)
        printf("%s%s\n", heading[0] != '\0' ? "\n" : "", own);
    memcpy(heading, own, sizeof(own));
    printf("    %-27s %s (%s)\n", field(entry, "name"), field(entry, "description"),
           field(entry, "compare"));
}

static void write_entries(const json_t *entries)
{
    char heading[TEXT_BYTES] = "";
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (field(entry, "compare")) {
            write_metric(entry, heading);
            continue;
        }
        if (!field(entry, "accepts")) {
            printf("%-23s %s\n", field(entry, "name"), field(entry, "description"));
            continue;
        }
        printf("%s\n", field(entry, "name"));
        text_write_paragraph(stdout, 4, field(entry, "description"));
        printf("    Takes %s. Default: %s.\n", field(entry, "accepts"), field(entry, "default"));
    }
}

static enum exit_status list(const struct options *options, struct profile *profile)
{
    static const struct {
        const char *name;
        void (*fill)(json_t *entries);
    } lists[] = {{"tests", list_tests},
                 {"faults", list_faults},
                 {"keys", list_keys},
                 {"metrics", list_metrics},
                 {"profiles", list_profiles}};
    (void)profile;
    const char *wanted = options->operands.items[0];
    struct spelling spelling = spelling_of(wanted);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        spelling_consider(&spelling, lists[i].name);
        if (strcmp(lists[i].name, wanted) != 0)
            continue;
        json_t *entries = json_array();
        lists[i].fill(entries);
        if (options->json) {
            json_dumpf(entries, stdout, JSON_INDENT(2));
            putchar('\n');
        } else {
            write_entries(entries);
        }
        json_decref(entries);
        return EXIT_PASS;
    }
    struct error error;
    error_set(&error, 0, "there is no list of \"%.80s\"", wanted);
    spelling_hint(&spelling, NULL, &error);
    return command_fail(EXIT_BAD_INPUT, &error);
}

const struct command list_command = {
    .name = "list",
    .operands = "tests|faults|keys|metrics|profiles",
    .summary =
        "List the tests, the model's faults, the keys, the metrics or the built-in profiles.",
    .example = "pfcbench list keys",
    .options = OPTIONS(USE(JSON)),
    .least_operands = 1,
    .most_operands = 1,
    .run = list,
};
