#include "app/profile/profile.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "app/profile/value.h"
#include "app/text/spelling.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

static void set_defaults(enum key_scope scope, const struct procedure *procedure, void *base)
{
    for (const struct key *key = keys_all(); key->path; key++)
        if (key_applies(key, scope, procedure))
            value_reset(key, base);
}

struct profile *profile_create(void)
{
    struct profile *profile = memory_zeroed(1, sizeof(*profile));
    profile->stream_indexes = json_object();
    profile->given = json_object();
    set_defaults(SCOPE_PROFILE, NULL, profile);
    return profile;
}

struct profile *profile_copy(const struct profile *profile)
{
    struct profile *copy = memory_zeroed(1, sizeof(*copy));
    memcpy(copy, profile,
           offsetof(struct profile, streams) + profile->stream_count * sizeof(profile->streams[0]));
    copy->stream_indexes = json_deep_copy(profile->stream_indexes);
    copy->given = json_deep_copy(profile->given);
    copy->link_count = 0;
    copy->origins = NULL;
    copy->origin_count = 0;
    for (size_t i = 0; i < profile->origin_count; i++) {
        const struct origin *origin = &profile->origins[i];
        const size_t offset = (uintptr_t)origin->field - (uintptr_t)profile;
        if (offset < offsetof(struct profile, links))
            profile_note_origin(copy, (char *)copy + offset, origin->where);
    }
    return copy;
}

/* NOLINTNEXTLINE(misc-no-recursion): a link's profile has no links */
void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->link_count; i++)
        profile_destroy(profile->links[i].profile);
    for (size_t i = 0; i < profile->origin_count; i++)
        free(profile->origins[i].where);
    free(profile->origins);
    for (size_t i = 0; i < profile->stream_count; i++)
        free(profile->streams[i].setup.capture);
    json_decref(profile->stream_indexes);
    json_decref(profile->given);
    json_decref(profile->declared);
    free(profile->resolved);
    free(profile->resolved_commands);
    free(profile);
}

size_t profile_find_port(const struct profile *profile, const char *name)
{
    size_t i = 0;
    while (i < profile->port_count && strcasecmp(profile->ports[i].setup.name, name) != 0)
        i++;
    return i;
}

static int check_room(const char *name, const char *what, bool taken, size_t count, size_t most,
                      struct error *error)
{
    if (taken)
        return error_set(error, -EINVAL, "there are two %ss named \"%s\". Rename one", what, name);
    if (count == most)
        return error_set(error, -EINVAL, "a profile can list at most %zu %ss. Remove some", most,
                         what);
    return 0;
}

static int check_new_name(const char *name, const char *what, bool taken, size_t count, size_t most,
                          struct error *error)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-/";
    const size_t length = strlen(name);
    if (length == 0 || length >= NAME_BYTES || strspn(name, allowed) != length)
        return error_set(error, -EINVAL,
                         "\"%.80s\" can't name a %s. Use up to %d letters, digits, _, - and /",
                         name, what, NAME_BYTES - 1);
    return check_room(name, what, taken, count, most, error);
}

size_t profile_find_stream(const struct profile *profile, const char *name)
{
    const json_t *index = json_object_get(profile->stream_indexes, name);
    return index ? (size_t)json_integer_value(index) : profile->stream_count;
}

int profile_add_stream(struct profile *profile, const char *name, struct error *error)
{
    const int status =
        check_new_name(name, "stream", profile_find_stream(profile, name) < profile->stream_count,
                       profile->stream_count, MOST_STREAM_ENTRIES, error);
    if (status != 0)
        return status;
    json_object_set_new(profile->stream_indexes, name,
                        json_integer((json_int_t)profile->stream_count));
    struct profile_stream *stream = &profile->streams[profile->stream_count++];
    set_defaults(SCOPE_STREAM, NULL, stream);
    snprintf(stream->setup.name, sizeof(stream->setup.name), "%s", name);
    return 0;
}

int profile_add_port(struct profile *profile, const char *name, struct error *error)
{
    const int status =
        check_new_name(name, "port", profile_find_port(profile, name) < profile->port_count,
                       profile->port_count, MAX_PORTS, error);
    if (status != 0)
        return status;
    struct profile_port *port = &profile->ports[profile->port_count++];
    set_defaults(SCOPE_PORT, NULL, port);
    snprintf(port->setup.name, sizeof(port->setup.name), "%s", name);
    return 0;
}

size_t profile_find_link(const struct profile *profile, const char *name)
{
    size_t i = 0;
    while (i < profile->link_count && strcmp(profile->links[i].name, name) != 0)
        i++;
    return i;
}

int profile_add_link(struct profile *profile, const char *name, struct error *error)
{
    char *clean = text_clean(name, true);
    const bool is_fit = name[0] != '\0' && strlen(name) < NAME_BYTES && strcmp(clean, name) == 0;
    free(clean);
    if (!is_fit)
        return error_set(error, -EINVAL,
                         "\"%.80s\" can't name a link. Use 1 to %d bytes of printable text", name,
                         NAME_BYTES - 1);
    const int status =
        check_room(name, "link", profile_find_link(profile, name) < profile->link_count,
                   profile->link_count, MOST_LINKS, error);
    if (status != 0)
        return status;
    struct profile_link *link = &profile->links[profile->link_count++];
    set_defaults(SCOPE_LINK, NULL, link);
    snprintf(link->name, sizeof(link->name), "%s", name);
    return 0;
}

const struct profile_link *profile_link_of(const struct profile *profile, const char *port)
{
    for (const struct profile_link *link = profile->links;
         link < profile->links + profile->link_count; link++)
        for (size_t i = 0; i < link->interfaces.count; i++)
            if (strcmp(link->interfaces.names[i], port) == 0)
                return link;
    return NULL;
}

int profile_find_procedure(const char *name, const struct procedure **procedure,
                           struct error *error)
{
    struct spelling spelling = spelling_of(name);
    for (size_t i = 0; procedure_at(i); i++) {
        *procedure = procedure_at(i);
        if (strcasecmp(procedure_at(i)->name, name) == 0)
            return 0;
        spelling_consider(&spelling, procedure_at(i)->name);
    }
    error_set(error, 0, "there is no test \"%.80s\"", name);
    return spelling_hint(&spelling, NULL, error);
}

int profile_add_test(struct profile *profile, const struct procedure *procedure,
                     struct error *error)
{
    if (profile->test_count == MOST_TESTS)
        return error_set(error, -EINVAL, "a profile can have at most %d tests. Split it",
                         MOST_TESTS);
    profile->listed[profile->test_count] = procedure;
    struct test_setup *test = &profile->tests[profile->test_count++];
    *test = (struct test_setup){.procedure = procedure};
    set_defaults(SCOPE_TEST, procedure, test);
    return 0;
}

bool profile_has_test(const struct profile *profile, const struct procedure *procedure)
{
    for (size_t i = 0; i < profile->test_count; i++)
        if (profile->tests[i].procedure == procedure)
            return true;
    return false;
}

/* NULL for a field of a test that is not kept. */
static const void *moved_field(const struct profile *profile, const void *field,
                               const size_t *order, size_t count)
{
    const size_t offset = (uintptr_t)field - (uintptr_t)profile->tests;
    if (offset >= sizeof(profile->tests))
        return field;
    for (size_t i = 0; i < count; i++)
        if (order[i] == offset / sizeof(struct test_setup))
            return (const char *)&profile->tests[i] + offset % sizeof(struct test_setup);
    return NULL;
}

void profile_keep_tests(struct profile *profile, const size_t *order, size_t count)
{
    struct test_setup kept[MOST_TESTS];
    for (size_t i = 0; i < count; i++)
        kept[i] = profile->tests[order[i]];
    memcpy(profile->tests, kept, count * sizeof(kept[0]));
    profile->test_count = count;
    for (size_t i = 0; i < profile->origin_count; i++)
        profile->origins[i].field = moved_field(profile, profile->origins[i].field, order, count);
}

void profile_note_origin(struct profile *profile, const void *field, const char *where)
{
    profile->origins =
        memory_for_one_more(profile->origins, profile->origin_count, sizeof(*profile->origins));
    char *copy = memory_copy_of(where);
    profile->origins[profile->origin_count++] = (struct origin){field, copy};
}

const char *profile_origin(const struct profile *profile, const void *field)
{
    for (size_t i = profile->origin_count; field && i > 0; i--)
        if (profile->origins[i - 1].field == field)
            return profile->origins[i - 1].where;
    return NULL;
}

int profile_blame(const struct profile *profile, const void *field, const void *other,
                  const char *key, struct error *error)
{
    const char *where = profile_origin(profile, field);
    if (!where)
        where = profile_origin(profile, other);
    return error_set(error, -EINVAL, "%s: %s: %s", where ? where : profile->source, key,
                     error->text);
}
