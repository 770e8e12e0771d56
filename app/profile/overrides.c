/* --set KEY=VALUE */
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "app/profile/value.h"
#include "app/profile/writer.h"
#include "app/render/secrets.h"
#include "traffic/base/memory.h"

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct override {
    struct profile *profile;
    const char *where;
    const struct key *key;
    const char *items[MOST_VALUE_ITEMS + 1];
    size_t count;
    struct error *error;
};

/* Takes off the spaces, and any pair of `brackets`, around the text. */
static char *trim(char *text, const char *brackets)
{
    text += strspn(text, " ");
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        text[--length] = '\0';
    if (length < 2 || text[0] != brackets[0] || text[length - 1] != brackets[1])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* A value may be written as in a file, or without the quotes and brackets. */
static void split_value(struct override *override, char *value)
{
    if (!value_is_list(override->key)) {
        override->items[override->count++] = trim(value, "\"\"");
        return;
    }
    char *rest = trim(trim(value, "[]"), "()");
    if (*rest == '\0')
        return;
    while (rest && override->count < COUNT_OF(override->items))
        override->items[override->count++] = trim(strsep(&rest, ","), "\"\"");
}

static int find_key(struct override *override, enum key_scope scope,
                    const struct procedure *procedure, const char *path, char *value)
{
    const int status = key_find(scope, procedure, path, &override->key, override->error);
    if (status != 0)
        return status;
    split_value(override, value);
    if (override->count > MOST_VALUE_ITEMS)
        return value_refuse_long_list(MOST_VALUE_ITEMS, override->error);
    return 0;
}

static int store(const struct override *override, void *base)
{
    profile_note_origin(override->profile, value_field(override->key, base), override->where);
    profile_note_value(override->profile, override->key, base, override->items, override->count);
    return value_store(override->key, base, override->items, override->count, override->error);
}

static int set_in_port(struct override *override, const char *name, const char *path, char *value)
{
    struct profile *profile = override->profile;
    const size_t index = profile_find_port(profile, name);
    int status = find_key(override, SCOPE_PORT, NULL, path, value);
    if (status == 0 && index == profile->port_count) {
        status = profile_add_port(profile, name, override->error);
        profile_note_origin(profile, &profile->ports[index], override->where);
    }
    return status != 0 ? status : store(override, &profile->ports[index]);
}

static int set_in_stream(struct override *override, const char *name, const char *path, char *value)
{
    struct profile *profile = override->profile;
    const size_t index = profile_find_stream(profile, name);
    int status = find_key(override, SCOPE_STREAM, NULL, path, value);
    if (status == 0 && index == profile->stream_count) {
        status = profile_add_stream(profile, name, override->error);
        profile_note_origin(profile, &profile->streams[index], override->where);
    }
    return status != 0 ? status : store(override, &profile->streams[index]);
}

static int set_in_link(struct override *override, const char *name, const char *path, char *value)
{
    struct profile *profile = override->profile;
    const size_t index = profile_find_link(profile, name);
    int status = find_key(override, SCOPE_LINK, NULL, path, value);
    if (status == 0 && index == profile->link_count) {
        status = profile_add_link(profile, name, override->error);
        profile_note_origin(profile, &profile->links[index], override->where);
    }
    return status != 0 ? status : store(override, &profile->links[index]);
}

static int set_in_tests(struct override *override, const char *name, const char *path, char *value)
{
    struct profile *profile = override->profile;
    const struct procedure *procedure = NULL;
    int status = profile_find_procedure(name, &procedure, override->error);
    if (status == 0)
        status = find_key(override, SCOPE_TEST, procedure, path, value);
    if (status == 0 && !profile_has_test(profile, procedure))
        status = profile_add_test(profile, procedure, override->error);
    for (size_t i = 0; status == 0 && i < profile->test_count; i++)
        if (profile->tests[i].procedure == procedure)
            status = store(override, &profile->tests[i]);
    return status;
}

static const struct {
    const char *prefix;
    const char *example;
    int (*set)(struct override *override, const char *name, const char *path, char *value);
    bool names_have_dots; /* and then its keys have none */
} lists[] = {
    {"ports.", "a.device=eth1", set_in_port, false},
    {"streams.", "data.rate=50%", set_in_stream, false},
    {"deployment.links.", "uplink.cable=300m", set_in_link, true},
    {"tests.", "pause-response.trials=50", set_in_tests, false},
};

static int apply(struct override *override, char *assignment)
{
    char *value = assignment;
    char *path = trim(strsep(&value, "="), "\"\"");
    if (!value)
        return error_set(override->error, -EINVAL, "give KEY=VALUE, such as link.speed=100G");
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (strncasecmp(path, lists[i].prefix, strlen(lists[i].prefix)) != 0)
            continue;
        path += strlen(lists[i].prefix);
        char *dot = lists[i].names_have_dots ? strrchr(path, '.') : strchr(path, '.');
        if (!dot)
            return error_set(override->error, -EINVAL, "give a name and a key, such as %s%s",
                             lists[i].prefix, lists[i].example);
        *dot = '\0';
        return lists[i].set(override, path, dot + 1, value);
    }
    const int status = find_key(override, SCOPE_PROFILE, NULL, path, value);
    return status != 0 ? status : store(override, override->profile);
}

/* A value that no key took may be a shell command under a mistyped key, and so may whatever
 * follows the key in a word of another form. Neither is shown. */
static int blame(const struct override *override, const char *assignment, bool has_command,
                 int status)
{
    struct error *error = override->error;
    const bool has_key = override->key && override->key->path;
    if (has_key && !has_command)
        return error_set(error, status, "%s: %s", override->where, error->text);
    const char *key = assignment + strspn(assignment, " \"");
    const size_t length = strspn(key, KEY_CHARACTERS);
    const char after = key[length + strspn(key + length, " \"")];
    if (after != '=' || (has_key && !secret_is_key(override->key->path)))
        error_set(error, 0, "give one KEY=VALUE, such as link.speed=100G");
    return error_set(error, status, "--set %.*s: %s", (int)min_i64((int64_t)length, 200), key,
                     error->text);
}

int profile_set(struct profile *profile, const char *assignment, struct error *error)
{
    char where[TEXT_BYTES] = "";
    char *hidden = secret_hidden_in(assignment);
    text_append(where, sizeof(where), "--set %.*s", hidden ? (int)strcspn(hidden, "=") : 200,
                hidden ? hidden : assignment);
    const bool has_command = hidden != NULL;
    free(hidden);
    char *copy = memory_copy_of(assignment);
    struct override override = {.profile = profile, .where = where, .error = error};
    const int status = apply(&override, copy);
    free(copy);
    return status == 0 ? 0 : blame(&override, assignment, has_command, status);
}
