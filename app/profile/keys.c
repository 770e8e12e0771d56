#include "app/profile/keys.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "app/profile/key_table.h"
#include "app/text/spelling.h"

enum {
    MOST_KEYS = 512
};

static const struct key_table *const tables[] = {
    &link_keys,         &lab_keys,          &stream_keys,
    &device_keys,       &deployment_keys,   &deployment_link_keys,
    &model_switch_keys, &model_tester_keys, &model_plain_keys,
    &gate_keys,         &test_keys};

static struct key all[MOST_KEYS + 1];

static size_t add_keys(size_t count, const struct key *rows, const struct procedure *procedure)
{
    for (const struct key *key = rows; key && key->path; key++) {
        assert(count < MOST_KEYS);
        all[count] = *key;
        all[count++].procedure = procedure;
    }
    return count;
}

/* A kind of link may have its own value of each deployment key. */
static size_t add_deployment_keys_of_link(size_t count)
{
    const size_t end = add_keys(count, deployment_keys.rows, NULL);
    for (struct key *key = &all[count]; key < &all[end]; key++) {
        key->unless_set = key->path;
        key->default_text = NULL;
        key->help = "The same as the deployment key, for this kind of link alone.";
        key->path += strlen(DEPLOYMENT_PREFIX);
        key->scope = SCOPE_LINK;
        key->offset = key->offset - offsetof(struct profile, setup.deployment) +
                      offsetof(struct profile_link, deployment);
    }
    return end;
}

/* A test's own keys come before the one that all tests have. */
const struct key *keys_all(void)
{
    if (all[0].path)
        return all;
    size_t count = 0;
    for (size_t i = 0; procedure_at(i); i++)
        count = add_keys(count, procedure_at(i)->keys, procedure_at(i));
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        count = add_keys(count, tables[i]->rows, NULL);
        if (tables[i] == &deployment_link_keys)
            count = add_deployment_keys_of_link(count);
    }
    return all;
}

int keys_resolve(struct profile *profile, struct error *error)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT_OF(tables); i++)
        status = tables[i]->resolve ? tables[i]->resolve(profile, error) : 0;
    return status;
}

int keys_check_order(const struct profile *profile, const int64_t *bytes, const char *key,
                     int64_t most_bytes, const char *most_key, struct error *error)
{
    if (most_bytes == UNSET || *bytes <= most_bytes)
        return 0;
    error_set(error, 0, "%s is above %s, %s. Lower it", quantity_text(QUANTITY_SIZE, *bytes).text,
              most_key, quantity_text(QUANTITY_SIZE, most_bytes).text);
    return profile_blame(profile, bytes, NULL, key, error);
}

int keys_check_frame(const struct profile *profile, int64_t frame_bytes, const void *field,
                     const char *key, struct error *error)
{
    const int64_t largest = profile->setup.mtu + TAGGED_OVERHEAD_BYTES;
    const struct traffic_setup *traffic = &profile->setup.traffic;
    if (frame_bytes != UNSET && frame_bytes < traffic_smallest_frame(traffic)) {
        error_set(error, 0,
                  "%ld is under the smallest %sRoCEv2 frame over IPv6, %ld. Raise it, or set "
                  "traffic.ip to 4",
                  (long)frame_bytes, traffic->vlan == UNSET ? "" : "tagged ",
                  (long)traffic_smallest_frame(traffic));
        return profile_blame(profile, field, &traffic->family, key, error);
    }
    if (frame_bytes <= largest)
        return 0;
    error_set(error, 0, "%ld is over the link's largest frame, %ld. Lower it, or raise link.mtu",
              (long)frame_bytes, (long)largest);
    return profile_blame(profile, field, &profile->setup.mtu, key, error);
}

const char *key_scope_list(enum key_scope scope)
{
    static const char *const lists[] = {[SCOPE_PORT] = "ports",
                                        [SCOPE_STREAM] = "streams",
                                        [SCOPE_LINK] = "deployment.links",
                                        [SCOPE_TEST] = "tests"};
    return lists[scope];
}

bool key_applies(const struct key *key, enum key_scope scope, const struct procedure *procedure)
{
    return key->scope == scope && (!key->procedure || key->procedure == procedure);
}

/* A mistyped group is answered with the group, not with one of its keys. */
static void consider_groups(struct spelling *spelling, const char *path)
{
    char group[NAME_BYTES] = "";
    for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.')) {
        group[0] = '\0';
        text_append(group, sizeof(group), "%.*s", (int)(dot - path), path);
        spelling_consider(spelling, group);
    }
}

static int refuse_key(enum key_scope scope, const struct procedure *procedure, const char *path,
                      struct error *error)
{
    struct spelling spelling = spelling_of(path);
    for (const struct key *key = keys_all(); key->path; key++) {
        if (!key_applies(key, scope, procedure))
            continue;
        spelling_consider(&spelling, key->path);
        consider_groups(&spelling, key->path);
    }
    if (scope != SCOPE_PROFILE && !key_is_group(scope, path)) {
        error_set(error, 0, "unknown key \"%.80s\" for %s", path,
                  scope == SCOPE_TEST ? procedure->name : key_scope_list(scope));
        return spelling_hint(&spelling, NULL, error);
    }
    for (enum key_scope list = SCOPE_PORT; list <= SCOPE_TEST; list++)
        spelling_consider(&spelling, key_scope_list(list));
    if (strcasecmp(spelling.nearest, path) == 0)
        return error_set(error, -EINVAL,
                         "%s is a group. Give one of its keys, which `pfcbench list keys` shows",
                         spelling.nearest);
    error_set(error, 0, "unknown key \"%.80s\"", path);
    return spelling_hint(&spelling, "`pfcbench list keys` shows them all", error);
}

int key_find(enum key_scope scope, const struct procedure *procedure, const char *path,
             const struct key **key, struct error *error)
{
    for (*key = keys_all(); (*key)->path; (*key)++)
        if (key_applies(*key, scope, procedure) && strcasecmp((*key)->path, path) == 0)
            return 0;
    return refuse_key(scope, procedure, path, error);
}

const struct key *key_named(const char *path)
{
    const struct key *key = NULL;
    struct error error;
    if (key_find(SCOPE_PROFILE, NULL, path, &key, &error) != 0)
        abort();
    return key;
}

bool key_is_group(enum key_scope scope, const char *path)
{
    const size_t length = strlen(path);
    for (const struct key *key = keys_all(); key->path; key++)
        if (key->scope == scope && strncmp(key->path, path, length) == 0 &&
            key->path[length] == '.')
            return true;
    return false;
}
