/* What was given is written as settings. Defaults are written as comments, since some keys mean
 * more when they are given. */
#include "app/profile/writer.h"

#include <jansson.h>
#include <libconfig.h>
#include <stdlib.h>
#include <strings.h>

#include "app/profile/value.h"
#include "app/render/secrets.h"
#include "app/text/text.h"

enum {
    MOST_INT_DIGITS = 9
};

#define DEVICE "device."
#define MODEL "model."
/* libconfig can't write an include, so this setting holds its place. */
#define INCLUDE_MARK "included-commands"

struct slot {
    char text[160];
};

/* By place, since tests are later put in order, and their places are what stays. */
static struct slot slot_of(const struct profile *profile, const struct key *key, const void *base)
{
    struct slot slot = {""};
    text_append(slot.text, sizeof(slot.text), "%td",
                (const char *)base + key->offset - (const char *)profile);
    return slot;
}

static json_t *clean_string(const char *raw)
{
    char *clean = text_clean(raw, false);
    json_t *string = json_string(clean);
    free(clean);
    return string;
}

void profile_note_value(struct profile *profile, const struct key *key, void *base,
                        const char *const *items, size_t count)
{
    json_t *texts = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(texts, clean_string(items[i]));
    json_object_set_new(profile->given, slot_of(profile, key, base).text,
                        json_pack("{so}", key->path, texts));
}

json_t *profile_given_items(const struct profile *profile, const struct key *key, const void *base)
{
    return json_object_get(json_object_get(profile->given, slot_of(profile, key, base).text),
                           key->path);
}

bool profile_gives(const struct profile *profile, const char *path)
{
    const json_t *items = profile_given_items(profile, key_named(path), profile);
    const char *first = json_string_value(json_array_get(items, 0));
    return items && !(first && strcasecmp(first, "default") == 0);
}

static void add_scalar(config_setting_t *parent, const char *name, const char *text, bool is_number)
{
    const size_t digits = strspn(text, "0123456789");
    if (is_number && digits > 0 && digits <= MOST_INT_DIGITS && text[digits] == '\0')
        config_setting_set_int(config_setting_add(parent, name, CONFIG_TYPE_INT),
                               (int)strtol(text, NULL, 10));
    else
        config_setting_set_string(config_setting_add(parent, name, CONFIG_TYPE_STRING), text);
}

/* Makes the groups on the way, and leaves `path` at the last name. */
static config_setting_t *group_for(config_setting_t *group, const char **path)
{
    for (const char *dot = strchr(*path, '.'); dot; dot = strchr(*path, '.')) {
        char name[NAME_BYTES] = "";
        text_append(name, sizeof(name), "%.*s", (int)(dot - *path), *path);
        config_setting_t *member = config_setting_get_member(group, name);
        group = member ? member : config_setting_add(group, name, CONFIG_TYPE_GROUP);
        *path = dot + 1;
    }
    return group;
}

static const char *file_of(const struct key *key, void *base)
{
    const struct peer_response *peer = value_field(key, base);
    if (key->type == KEY_PEER)
        return peer->kind == PEER_FROM_FILE ? peer->file : NULL;
    return key->is_path && *(const char *)value_field(key, base) != '\0' ? value_field(key, base)
                                                                         : NULL;
}

/* A file gets its whole path, since this profile will lie in another folder. */
static void add_file(config_setting_t *group, const char *name, const char *file)
{
    char *here = file[0] == '/' ? NULL : realpath(".", NULL);
    char path[2 * TEXT_BYTES] = "";
    text_append(path, sizeof(path), "%s%s%s", here ? here : "", here ? "/" : "", file);
    add_scalar(group, name, path, false);
    free(here);
}

static void add_setting(config_setting_t *group, const struct key *key, void *base,
                        const json_t *items)
{
    const char *name = key->path;
    const bool is_number = key->type == KEY_NUMBER || key->type == KEY_LIST;
    group = group_for(group, &name);
    if (file_of(key, base)) {
        add_file(group, name, file_of(key, base));
        return;
    }
    if (value_is_list(key)) {
        group = config_setting_add(group, name, CONFIG_TYPE_LIST);
        name = NULL;
    }
    for (size_t i = 0; i < json_array_size(items); i++)
        add_scalar(group, name, json_string_value(json_array_get(items, i)), is_number);
}

static void add_given(config_setting_t *group, const struct profile *profile, enum key_scope scope,
                      const struct procedure *procedure, void *base)
{
    for (const struct key *key = keys_all(); key->path; key++)
        if (key_applies(key, scope, procedure) && profile_given_items(profile, key, base) &&
            !secret_is_key(key->path))
            add_setting(group, key, base, profile_given_items(profile, key, base));
}

static config_setting_t *add_entry(config_setting_t *root, enum key_scope scope, const char *name)
{
    const char *path = key_scope_list(scope);
    config_setting_t *group = group_for(root, &path);
    config_setting_t *list = config_setting_get_member(group, path);
    if (!list)
        list = config_setting_add(group, path, CONFIG_TYPE_LIST);
    config_setting_t *entry = config_setting_add(list, NULL, CONFIG_TYPE_GROUP);
    add_scalar(entry, scope == SCOPE_TEST ? "test" : "name", name, false);
    return entry;
}

/* A test that only --only may start on real ports must not become one that the profile starts. */
static bool is_chosen(const struct profile *profile, const struct procedure *procedure)
{
    for (size_t i = 0; i < profile->test_count; i++)
        if (profile->tests[i].procedure == procedure && !profile->tests[i].unasked)
            return true;
    return false;
}

static void add_lists(config_setting_t *root, struct profile *profile)
{
    for (size_t i = 0; i < profile->port_count; i++)
        add_given(add_entry(root, SCOPE_PORT, profile->ports[i].setup.name), profile, SCOPE_PORT,
                  NULL, &profile->ports[i]);
    for (size_t i = 0; i < profile->stream_count; i++)
        add_given(add_entry(root, SCOPE_STREAM, profile->streams[i].setup.name), profile,
                  SCOPE_STREAM, NULL, &profile->streams[i]);
    for (size_t i = 0; i < profile->link_count; i++)
        add_given(add_entry(root, SCOPE_LINK, profile->links[i].name), profile, SCOPE_LINK, NULL,
                  &profile->links[i]);
    for (size_t i = 0; i < MOST_TESTS && profile->listed[i]; i++)
        if (is_chosen(profile, profile->listed[i]))
            add_given(add_entry(root, SCOPE_TEST, profile->listed[i]->name), profile, SCOPE_TEST,
                      profile->listed[i], &profile->tests[i]);
}

/* The name comes from the file's, and the MTU from tests that may not have been chosen. */
static void pin(struct profile *profile, const char *path, const char *text)
{
    profile_note_value(profile, key_named(path), profile, &text, 1);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void write_defaults(struct profile *profile, bool on_model, FILE *stream)
{
    fputs("\n# The other keys had these values:\n", stream);
    for (const struct key *key = keys_all(); key->path; key++) {
        if (key->scope != SCOPE_PROFILE || profile_given_items(profile, key, profile) ||
            (!on_model && starts_with(key->path, MODEL)))
            continue;
        const int64_t *number = key->type == KEY_NUMBER ? value_field(key, profile) : NULL;
        if (number && *number != UNSET)
            fprintf(stream, "#   %s = %s\n", key->path, quantity_text(key->quantity, *number).text);
        else if (key->type == KEY_CHOICE)
            fprintf(stream, "#   %s = %s\n", key->path,
                    key->choices[*(const int64_t *)value_field(key, profile)]);
        else if (key->default_text)
            fprintf(stream, "#   %s = %s\n", key->path, key->default_text);
    }
}

/* The shell commands, which may hold a password, and the keys that say how to use them. */
static bool is_about_commands(const struct key *key)
{
    return key->offset - offsetof(struct profile, commands) < sizeof(struct device_commands);
}

struct given_text {
    char text[2 * TEXT_BYTES];
};

/* Empty for a key that has its default. */
static struct given_text given_text(const struct profile *profile, const struct key *key,
                                    const void *base)
{
    const json_t *items = profile_given_items(profile, key, base);
    struct given_text given = {""};
    for (size_t i = 0; i < json_array_size(items); i++)
        text_append(given.text, sizeof(given.text), "%s%s", i > 0 ? ", " : "",
                    json_string_value(json_array_get(items, i)));
    return given;
}

static bool is_condition(const struct profile *profile, const struct key *key)
{
    static const char *const others[] = {"cores",        "calibration",   "hold",
                                         "timing",       "listen",        "retry_budget",
                                         "device.ports", "model.tester.", "model.mishap."};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (starts_with(key->path, others[i]))
            return false;
    /* Kinds of link have their own speeds, and these two are then only the tester's. */
    if (profile->link_count > 0 &&
        (strcmp(key->path, "link.speed") == 0 || strcmp(key->path, "link.fec") == 0))
        return false;
    return key->scope == SCOPE_PROFILE && !is_about_commands(key);
}

static void write_entry_conditions(const struct profile *profile, enum key_scope scope,
                                   const char *name, const void *entry, FILE *stream)
{
    for (const struct key *key = keys_all(); key->path; key++)
        if (key->scope == scope && profile_given_items(profile, key, entry))
            fprintf(stream, "%s.%s.%s = %s\n", key_scope_list(scope), name, key->path,
                    given_text(profile, key, entry).text);
}

void profile_write_conditions(const struct profile *profile, FILE *stream)
{
    for (const struct key *key = keys_all(); key->path; key++)
        if (is_condition(profile, key) && given_text(profile, key, profile).text[0] != '\0')
            fprintf(stream, "%s = %s\n", key->path, given_text(profile, key, profile).text);
    for (size_t i = 0; i < profile->link_count; i++)
        write_entry_conditions(profile, SCOPE_LINK, profile->links[i].name, &profile->links[i],
                               stream);
    /* The tests send no other kind of stream. */
    for (size_t i = 0; i < profile->stream_count; i++)
        if (stream_is_cyclic(&profile->streams[i].setup))
            write_entry_conditions(profile, SCOPE_STREAM, profile->streams[i].setup.name,
                                   &profile->streams[i], stream);
}

static json_t *declared_device(const struct profile *profile)
{
    json_t *declared = json_object();
    for (const struct key *key = keys_all(); key->path; key++) {
        if (key->scope != SCOPE_PROFILE || !starts_with(key->path, DEVICE) ||
            is_about_commands(key))
            continue;
        const struct given_text given = given_text(profile, key, profile);
        if (given.text[0] != '\0')
            json_object_set_new(declared, key->path + strlen(DEVICE), clean_string(given.text));
    }
    return declared;
}

/* The settings of the shell commands, for within the group `device`. NULL if there are none. */
static char *write_commands(struct profile *profile)
{
    config_t config;
    struct text_buffer buffer;
    config_init(&config);
    config_set_options(&config, CONFIG_OPTION_SEMICOLON_SEPARATORS);
    for (const struct key *key = keys_all(); key->path; key++)
        if (secret_is_key(key->path) && *(const char *)value_field(key, profile) != '\0')
            add_scalar(config_root_setting(&config), key->path + strlen(DEVICE),
                       value_field(key, profile), false);
    char *text = NULL;
    if (config_setting_length(config_root_setting(&config)) > 0) {
        FILE *stream = text_buffer_open(&buffer);
        fputs("# The run's shell commands. They may hold passwords: do not pass this file on.\n",
              stream);
        config_write(&config, stream);
        text = text_buffer_close(&buffer);
    }
    config_destroy(&config);
    return text;
}

static void write_with_include(config_t *config, FILE *stream)
{
    struct text_buffer buffer;
    const char *name = DEVICE INCLUDE_MARK;
    config_setting_t *device = group_for(config_root_setting(config), &name);
    config_setting_add(device, name, CONFIG_TYPE_BOOL);
    config_write(config, text_buffer_open(&buffer));
    char *text = text_buffer_close(&buffer);
    for (char *rest = text, *line = strsep(&rest, "\n"); rest; line = strsep(&rest, "\n"))
        fprintf(stream, "%s\n",
                starts_with(line + strspn(line, " \t"), INCLUDE_MARK) ? COMMANDS_INCLUDE : line);
    free(text);
}

void profile_record(struct profile *profile, bool on_model)
{
    config_t config;
    struct text_buffer buffer;
    FILE *stream = text_buffer_open(&buffer);
    pin(profile, "name", profile->name);
    pin(profile, "link.mtu", quantity_text(QUANTITY_COUNT, profile->setup.mtu).text);
    config_init(&config);
    config_set_options(&config, CONFIG_OPTION_SEMICOLON_SEPARATORS);
    add_given(config_root_setting(&config), profile, SCOPE_PROFILE, NULL, profile);
    add_lists(config_root_setting(&config), profile);
    fprintf(stream, "# The profile as it was resolved. Repeat it with --seed %llu%s",
            (unsigned long long)profile->setup.seed,
            on_model && profile->port_count > 0 ? " --model" : "");
    bool by_name = false;
    for (size_t i = 0; i < profile->test_count; i++)
        by_name |= profile->tests[i].unasked;
    for (size_t i = 0; by_name && i < profile->test_count; i++)
        fprintf(stream, "%s%s", i > 0 ? "," : " --only ", profile->tests[i].procedure->name);
    fputc('\n', stream);
    free(profile->resolved_commands);
    profile->resolved_commands = write_commands(profile);
    if (profile->resolved_commands)
        write_with_include(&config, stream);
    else
        config_write(&config, stream);
    config_destroy(&config);
    write_defaults(profile, on_model, stream);
    free(profile->resolved);
    json_decref(profile->declared);
    profile->resolved = text_buffer_close(&buffer);
    profile->declared = declared_device(profile);
}
