/* Walks libconfig's tree into a profile. */
#include <errno.h>
#include <libconfig.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "app/profile/built_in.h"
#include "app/profile/source.h"
#include "app/profile/value.h"
#include "app/profile/writer.h"

enum {
    NUMBER_TEXT_BYTES = 32,
    PATH_BYTES = 256
};

struct reader {
    struct profile *profile;
    const char *folder;
    struct error *error;
};

/* What a group's keys are stored in. */
struct target {
    enum key_scope scope;
    void *base;
    const struct procedure *procedure;
};

struct place {
    char text[TEXT_BYTES + 16];
};

static struct place place_of(const struct reader *reader, const config_setting_t *setting)
{
    struct place place;
    const char *file = config_setting_source_file(setting);
    snprintf(place.text, sizeof(place.text), "%s:%u", file ? file : reader->profile->source,
             config_setting_source_line(setting));
    return place;
}

/* Puts the place in front of the error, if there is one. */
static int locate(const struct reader *reader, const config_setting_t *setting, int status)
{
    if (status == 0)
        return 0;
    return error_set(reader->error, status, "%s: %s", place_of(reader, setting).text,
                     reader->error->text);
}

/* NULL for a group or a list. */
static const char *scalar_text(const config_setting_t *setting, char buffer[NUMBER_TEXT_BYTES])
{
    switch (config_setting_type(setting)) {
    case CONFIG_TYPE_STRING:
        return config_setting_get_string(setting);
    case CONFIG_TYPE_BOOL:
        return config_setting_get_bool(setting) ? "true" : "false";
    case CONFIG_TYPE_INT:
    case CONFIG_TYPE_INT64:
        snprintf(buffer, NUMBER_TEXT_BYTES, "%lld", config_setting_get_int64(setting));
        return buffer;
    case CONFIG_TYPE_FLOAT:
        snprintf(buffer, NUMBER_TEXT_BYTES, "%.15g", config_setting_get_float(setting));
        return buffer;
    default:
        return NULL;
    }
}

static int store(struct profile *profile, const struct key *key, void *base,
                 const config_setting_t *setting, struct error *error)
{
    const char *items[MOST_LIST_ITEMS];
    char buffers[MOST_LIST_ITEMS][NUMBER_TEXT_BYTES];
    const bool is_list = config_setting_is_array(setting) || config_setting_is_list(setting);
    const unsigned count = is_list ? (unsigned)config_setting_length(setting) : 1;
    if (count > MOST_LIST_ITEMS)
        return error_set(error, -E2BIG, "a list can have at most %d items", MOST_LIST_ITEMS);
    for (unsigned i = 0; i < count; i++) {
        items[i] = scalar_text(is_list ? config_setting_get_elem(setting, i) : setting, buffers[i]);
        if (!items[i])
            return error_set(error, -EINVAL, "this key takes a plain value, not a group");
    }
    profile_note_value(profile, key, base, items, count);
    return value_store(key, base, items, count, error);
}

/* A file is named relative to the profile that names it. */
static int anchor(const struct reader *reader, char file[TEXT_BYTES])
{
    char path[PATH_MAX + TEXT_BYTES];
    if (file[0] == '\0' || file[0] == '/' || strcmp(reader->folder, ".") == 0)
        return 0;
    if (snprintf(path, sizeof(path), "%s/%s", reader->folder, file) >= TEXT_BYTES)
        return error_set(reader->error, -E2BIG, "the file's whole path is too long");
    memcpy(file, path, strlen(path) + 1);
    return 0;
}

static int read_key(const struct reader *reader, const struct target *target, const char *path,
                    const config_setting_t *setting)
{
    const struct key *key = NULL;
    int status = key_find(target->scope, target->procedure, path, &key, reader->error);
    if (status != 0)
        return locate(reader, setting, status);
    void *field = value_field(key, target->base);
    status = store(reader->profile, key, target->base, setting, reader->error);
    if (status == 0 && (key->type == KEY_PEER || key->is_path))
        status = anchor(reader, key->is_path ? field : ((struct peer_response *)field)->file);
    if (status != 0)
        return locate(reader, setting,
                      error_set(reader->error, status, "%s: %s", path, reader->error->text));
    profile_note_origin(reader->profile, field, place_of(reader, setting).text);
    return 0;
}

static int begin_port(const struct reader *reader, const char *name, struct target *target)
{
    struct profile *profile = reader->profile;
    *target = (struct target){SCOPE_PORT, &profile->ports[profile->port_count], NULL};
    return profile_add_port(profile, name, reader->error);
}

static int begin_stream(const struct reader *reader, const char *name, struct target *target)
{
    struct profile *profile = reader->profile;
    *target = (struct target){SCOPE_STREAM, &profile->streams[profile->stream_count], NULL};
    return profile_add_stream(profile, name, reader->error);
}

static int begin_test(const struct reader *reader, const char *name, struct target *target)
{
    struct profile *profile = reader->profile;
    *target = (struct target){SCOPE_TEST, &profile->tests[profile->test_count], NULL};
    const int status = profile_find_procedure(name, &target->procedure, reader->error);
    return status != 0 ? status : profile_add_test(profile, target->procedure, reader->error);
}

/* A list of groups, each of which one key names. */
struct entry_kind {
    const char *list;
    const char *naming_key;
    const char *example;
    int (*begin)(const struct reader *reader, const char *name, struct target *target);
};

static const struct entry_kind entry_kinds[] = {
    {"ports", "name", "( { name = \"a\"; device = \"0000:3b:00.0\"; } )", begin_port},
    {"streams", "name", "( { name = \"data\"; rate = \"50%\"; } )", begin_stream},
    {"tests", "test", "( { test = \"headroom\"; } )", begin_test},
};

static int misshapen(const struct reader *reader, const struct entry_kind *kind,
                     const config_setting_t *setting)
{
    return locate(reader, setting,
                  error_set(reader->error, -EINVAL,
                            "%s must be a list of groups, each with a \"%s\". Write %s = %s;",
                            kind->list, kind->naming_key, kind->list, kind->example));
}

static int read_entry(const struct reader *reader, const struct entry_kind *kind,
                      const config_setting_t *entry)
{
    const char *name = NULL;
    struct target target;
    if (!config_setting_is_group(entry) ||
        !config_setting_lookup_string(entry, kind->naming_key, &name))
        return misshapen(reader, kind, entry);
    const config_setting_t *naming = config_setting_get_member(entry, kind->naming_key);
    int status = locate(reader, naming, kind->begin(reader, name, &target));
    if (status == 0)
        profile_note_origin(reader->profile, target.base, place_of(reader, naming).text);
    for (int i = 0; status == 0 && i < config_setting_length(entry); i++) {
        const config_setting_t *member = config_setting_get_elem(entry, (unsigned)i);
        if (member != naming)
            status = read_key(reader, &target, config_setting_name(member), member);
    }
    return status;
}

static int read_entries(const struct reader *reader, const struct entry_kind *kind,
                        const config_setting_t *list)
{
    int status = config_setting_is_list(list) ? 0 : misshapen(reader, kind, list);
    for (int i = 0; status == 0 && i < config_setting_length(list); i++)
        status = read_entry(reader, kind, config_setting_get_elem(list, (unsigned)i));
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the table's own groups */
static int read_setting(const struct reader *reader, const char *path,
                        const config_setting_t *setting)
{
    for (size_t i = 0; i < COUNT_OF(entry_kinds); i++)
        if (strcmp(path, entry_kinds[i].list) == 0)
            return read_entries(reader, &entry_kinds[i], setting);
    if (path[0] != '\0' && !key_is_group(path))
        return read_key(reader, &(struct target){SCOPE_PROFILE, reader->profile, NULL}, path,
                        setting);
    if (!config_setting_is_group(setting))
        return locate(reader, setting,
                      error_set(reader->error, -EINVAL,
                                "%s is a group. Write %s = { KEY = VALUE; };", path,
                                config_setting_name(setting)));
    int status = 0;
    for (int i = 0; status == 0 && i < config_setting_length(setting); i++) {
        const config_setting_t *member = config_setting_get_elem(setting, (unsigned)i);
        char member_path[PATH_BYTES] = "";
        text_append(member_path, sizeof(member_path), "%s%s%s", path, path[0] ? "." : "",
                    config_setting_name(member));
        status = read_setting(reader, member_path, member);
    }
    return status;
}

static int parse(const struct reader *reader, const char *text)
{
    config_t config;
    int status = 0;
    config_init(&config);
    config_set_include_dir(&config, reader->folder);
    if (config_read_string(&config, text)) {
        const config_setting_t *root = config_root_setting(&config);
        status = config_setting_length(root) > 0
                     ? read_setting(reader, "", root)
                     : error_set(reader->error, -EINVAL,
                                 "%s: it has no settings. Start from a copy of one in profiles/",
                                 reader->profile->source);
    } else {
        const char *file = config_error_file(&config);
        const bool syntax = strcmp(config_error_text(&config), "syntax error") == 0;
        status =
            error_set(reader->error, -EINVAL, "%s:%d: %s%s", file ? file : reader->profile->source,
                      config_error_line(&config), config_error_text(&config),
                      syntax ? ". Write KEY = VALUE; with plain quotes around any value that "
                               "has a unit, { } around a group, and commas in a list"
                             : "");
    }
    config_destroy(&config);
    /* A profile that names no tests does the main job. */
    if (status == 0 && reader->profile->test_count == 0) {
        profile_add_test(reader->profile, &pause_response_procedure, reader->error);
        profile_add_test(reader->profile, &headroom_procedure, reader->error);
    }
    return status;
}

int profile_read(struct profile *profile, const char *name, struct error *error)
{
    struct stat file;
    const struct built_in_profile *built_in = built_in_find(name ? name : DEFAULT_PROFILE);
    snprintf(profile->source, sizeof(profile->source), "%s", name ? name : DEFAULT_PROFILE);
    if (!name || (built_in && (stat(name, &file) != 0 || S_ISDIR(file.st_mode))))
        return parse(&(struct reader){profile, ".", error}, built_in->text);

    char path[PATH_MAX];
    char *text = NULL;
    snprintf(path, sizeof(path), "%s", name);
    const struct reader reader = {profile, dirname(path), error};
    int status = source_read(name, reader.folder, &text, error);
    if (status == 0)
        status = parse(&reader, text);
    else if (!text)
        error_set(error, 0, "%s. Give a profile's path, or a name from `pfcbench list profiles`",
                  error->text);
    free(text);
    return status;
}
