/* Walks libconfig's tree into a profile. */
#include <errno.h>
#include <libconfig.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "app/profile/built_in_profiles.h"
#include "app/profile/preprocessor.h"
#include "app/profile/value.h"
#include "app/profile/writer.h"
#include "app/text/text_file.h"

enum {
    PATH_BYTES = 256
};

struct reader {
    struct profile *profile;
    const struct source *source;
    struct error *error;
};

/* What a group's keys are stored in. */
struct target {
    enum key_scope scope;
    void *base;
    const struct procedure *procedure;
};

static const struct place *place_of(const struct reader *reader, const config_setting_t *setting)
{
    return source_place(reader->source, config_setting_source_line(setting));
}

/* Puts the file and the line in front of the error, if there is one. */
static int locate(const struct reader *reader, const config_setting_t *setting, int status)
{
    const struct place *place = place_of(reader, setting);
    if (status == 0)
        return 0;
    return error_set(reader->error, status, "%s:%d: %s", place->file, place->line,
                     reader->error->text);
}

static void note_origin(const struct reader *reader, const void *field,
                        const config_setting_t *setting)
{
    const struct place *place = place_of(reader, setting);
    char where[sizeof(reader->error->text)];
    snprintf(where, sizeof(where), "%s:%d", place->file, place->line);
    profile_note_origin(reader->profile, field, where);
}

/* In a source, every plain value is a string. */
static int store(struct profile *profile, const struct key *key, void *base,
                 const config_setting_t *setting, struct error *error)
{
    const char *items[MOST_VALUE_ITEMS];
    const bool is_list = config_setting_is_array(setting) || config_setting_is_list(setting);
    const unsigned count = is_list ? (unsigned)config_setting_length(setting) : 1;
    if (count > MOST_VALUE_ITEMS)
        return value_refuse_long_list(MOST_VALUE_ITEMS, error);
    for (unsigned i = 0; i < count; i++) {
        items[i] =
            config_setting_get_string(is_list ? config_setting_get_elem(setting, i) : setting);
        if (!items[i])
            return error_set(error, -EINVAL,
                             "this key takes a plain value, not a group. Remove the brackets");
    }
    profile_note_value(profile, key, base, items, count);
    return value_store(key, base, items, count, error);
}

/* A file is named relative to the profile. */
static int anchor(const struct reader *reader, char file[TEXT_BYTES])
{
    if (file[0] == '\0')
        return 0;
    char *path = source_path_beside(reader->source->places[0].file, file);
    const bool fits = snprintf(file, TEXT_BYTES, "%s", path) < TEXT_BYTES;
    free(path);
    return fits
               ? 0
               : error_set(reader->error, -E2BIG,
                           "the file's whole path is too long. Keep it under %d bytes", TEXT_BYTES);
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
    note_origin(reader, field, setting);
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

static int begin_link(const struct reader *reader, const char *name, struct target *target)
{
    struct profile *profile = reader->profile;
    *target = (struct target){SCOPE_LINK, &profile->links[profile->link_count], NULL};
    return profile_add_link(profile, name, reader->error);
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
    {"deployment.links", "name", "( { name = \"uplink\"; interfaces = [ \"swp1\" ]; } )",
     begin_link},
    {"tests", "test", "( { test = \"headroom\"; } )", begin_test},
};

static int misshapen(const struct reader *reader, const struct entry_kind *kind,
                     const config_setting_t *setting)
{
    const char *dot = strrchr(kind->list, '.');
    return locate(reader, setting,
                  error_set(reader->error, -EINVAL,
                            "%s must be a list of groups, each with a \"%s\". Write %s = %s;",
                            kind->list, kind->naming_key, dot ? dot + 1 : kind->list,
                            kind->example));
}

static int read_setting(const struct reader *reader, const struct target *target, const char *path,
                        const config_setting_t *setting);

/* NOLINTNEXTLINE(misc-no-recursion): only a profile has entries */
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
        note_origin(reader, target.base, naming);
    for (int i = 0; status == 0 && i < config_setting_length(entry); i++) {
        const config_setting_t *member = config_setting_get_elem(entry, (unsigned)i);
        if (member != naming)
            status = read_setting(reader, &target, config_setting_name(member), member);
    }
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): only a profile has entries */
static int read_entries(const struct reader *reader, const struct entry_kind *kind,
                        const config_setting_t *list)
{
    int status = config_setting_is_list(list) ? 0 : misshapen(reader, kind, list);
    for (int i = 0; status == 0 && i < config_setting_length(list); i++)
        status = read_entry(reader, kind, config_setting_get_elem(list, (unsigned)i));
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the table's own groups */
static int read_setting(const struct reader *reader, const struct target *target, const char *path,
                        const config_setting_t *setting)
{
    for (size_t i = 0; target->scope == SCOPE_PROFILE && i < COUNT_OF(entry_kinds); i++)
        if (strcmp(path, entry_kinds[i].list) == 0)
            return read_entries(reader, &entry_kinds[i], setting);
    if (path[0] != '\0' && !key_is_group(target->scope, path))
        return read_key(reader, target, path, setting);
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
        status = read_setting(reader, target, member_path, member);
    }
    return status;
}

static int explain_refusal(const struct reader *reader, const config_t *config)
{
    if (strstr(config_error_text(config), "duplicate"))
        error_set(reader->error, 0, "this is a duplicate: the key is given twice. Keep one");
    else
        error_set(reader->error, 0, SYNTAX_ERROR);
    return place_blame(source_place(reader->source, (size_t)config_error_line(config)),
                       reader->error);
}

static int parse(const struct reader *reader)
{
    config_t config;
    int status = 0;
    config_init(&config);
    if (!config_read_string(&config, reader->source->text))
        status = explain_refusal(reader, &config);
    else if (config_setting_length(config_root_setting(&config)) == 0)
        status = error_set(reader->error, -EINVAL,
                           "%s: it has no settings. Start from a copy of one in profiles/",
                           reader->profile->source);
    else
        status = read_setting(reader, &(struct target){SCOPE_PROFILE, reader->profile, NULL}, "",
                              config_root_setting(&config));
    config_destroy(&config);
    return status;
}

static int read_text(struct profile *profile, const char *path, const char *text,
                     struct error *error)
{
    struct source source;
    snprintf(profile->source, sizeof(profile->source), "%s", path);
    int status = source_prepare(&source, path, text, error);
    if (status == 0)
        status = parse(&(struct reader){profile, &source, error});
    source_release(&source);
    /* A profile that names no tests does the main job. */
    const bool names_none = status == 0 && profile->test_count == 0;
    for (size_t i = 0; names_none && procedure_at(i); i++)
        if (procedure_at(i)->runs_by_default)
            profile_add_test(profile, procedure_at(i), error);
    return status;
}

const struct built_in_profile built_in_profiles[] = {BUILT_IN_PROFILES, {0}};

/* NULL if there is none of that name. */
static const struct built_in_profile *built_in_find(const char *name)
{
    for (const struct built_in_profile *profile = built_in_profiles; profile->name; profile++)
        if (strcmp(profile->name, name) == 0)
            return profile;
    return NULL;
}

int profile_read(struct profile *profile, const char *name, struct error *error)
{
    struct stat file;
    const struct built_in_profile *built_in = built_in_find(name ? name : "model");
    if (!name || (built_in && (stat(name, &file) != 0 || S_ISDIR(file.st_mode))))
        return read_text(profile, built_in->name, built_in->text, error);

    char *text = NULL;
    int status = text_file_read(name, LARGEST_PROFILE_MIB, "a profile", &text, error);
    if (status == 0)
        status = read_text(profile, name, text, error);
    else if (status != -EILSEQ)
        error_set(error, 0, "%s. Give a profile's path, or a name from `pfcbench list profiles`",
                  error->text);
    free(text);
    return status;
}
