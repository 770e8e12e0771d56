#include "app/patch/edit.h"

#include <string.h>

#include "app/audit/values.h"
#include "pfc_engine/formula/sonic.h"

/* In the dynamic model, SONIC_PROFILE_NAME is for the profiles that the switch makes itself. */
#define OVERRIDE_PROFILE_NAME "pfcbench_lossless_%ld_%ldm_profile"

void edit_number(json_t *fields, const char *field, int64_t number)
{
    json_object_set_new(fields, field, json_sprintf("%ld", (long)number));
}

static bool serves_another_link(const struct readings *readings,
                                const struct group_reading *reading)
{
    for (size_t i = 0; i < readings->group_count; i++) {
        const struct group_reading *other = &readings->groups[i];
        if (other->groups.profile.fields == reading->groups.profile.fields &&
            (other->link.speed_bps != reading->link.speed_bps ||
             other->link.cable_mm != reading->link.cable_mm))
            return true;
    }
    return false;
}

/* The traditional model moves a port to the profile that is named for its speed and cable, so a
 * change lasts only under that name. The dynamic model takes any name, and from SONiC 202511
 * apply-patch takes a new profile where it would refuse a new size. */
struct profile_name edit_target(const struct readings *readings,
                                const struct group_reading *reading)
{
    const struct port_link *link = &reading->link;
    const char *own = reading->groups.profile.key;
    const long megabits = (long)(link->speed_bps / MEGABIT);
    const long metres = (long)divide_up(link->cable_mm, 1000);
    const bool is_common = serves_another_link(readings, reading);
    struct profile_name name = {""};
    if (reading->groups.is_dynamic ||
        (database_has_dynamic_buffers(reading->database) && (is_common || !reading->is_shared)))
        text_append(name.text, sizeof(name.text), OVERRIDE_PROFILE_NAME, megabits, metres);
    else if (link->is_renamed)
        text_append(name.text, sizeof(name.text), "%s", link->usual_profile);
    else if (is_common && strcmp(own, link->usual_profile) != 0)
        text_append(name.text, sizeof(name.text), SONIC_PROFILE_NAME, megabits, metres);
    else
        text_append(name.text, sizeof(name.text), "%s", own);
    return name;
}

/* A static profile with the figures that the group has now. */
static json_t *copy_profile(const struct group_reading *reading)
{
    json_t *copy = json_object();
    const char *field = NULL;
    json_t *value = NULL;
    json_object_foreach(reading->groups.profile.fields, field, value)
    {
        if (json_is_number(value))
            json_object_set_new(copy, field, json_sprintf("%.15g", json_number_value(value)));
        else
            json_object_set(copy, field, value);
    }
    if (!reading->groups.is_dynamic)
        return copy;
    const struct entry usual =
        database_first(reading->database, "DEFAULT_LOSSLESS_BUFFER_PARAMETER");
    const char *threshold = database_text(usual.fields, "default_dynamic_th");
    json_object_del(copy, "headroom_type");
    json_object_update_missing_new(copy,
                                   json_pack("{ss ss}", "pool", reading->pool.key, "dynamic_th",
                                             threshold[0] != '\0' ? threshold : "0"));
    edit_number(copy, "xon", reading->xon_bytes);
    edit_number(copy, "xoff", reading->xoff_bytes);
    edit_number(copy, "size", reading->size_bytes);
    return copy;
}

/* Old releases have keys such as "Ethernet0,Ethernet4|3-4". Gives each port its own entry. */
static void spell_out(json_t *assignments, const char *key)
{
    const char *indexes = strrchr(key, '|');
    json_t *fields = json_object_get(assignments, key);
    if (!fields || !memchr(key, ',', (size_t)(indexes - key)))
        return;
    for (const char *port = key; port < indexes; port += strcspn(port, ",") + 1) {
        json_t *own_key = json_sprintf(
            "%.*s%s", (int)min_i64((int64_t)strcspn(port, ","), indexes - port), port, indexes);
        json_object_set_new(assignments, json_string_value(own_key), json_deep_copy(fields));
        json_decref(own_key);
    }
    json_object_del(assignments, key);
}

static bool is_entry_of(const struct group_reading *reading, const json_t *fields)
{
    const json_t *slots = json_object_get(reading->database->groups, reading->groups.port);
    for (size_t group = 0; group < PRIORITIES; group++)
        if ((reading->groups.groups >> group & 1) && json_array_get(slots, group) == fields)
            return true;
    return false;
}

/* The reference keeps its form, which in old releases is "[BUFFER_PROFILE|NAME]". */
static void assign(json_t *assignments, const struct group_reading *reading, const char *name)
{
    const char *key = NULL;
    json_t *fields = NULL;
    json_object_foreach(json_object_get(reading->database->root, "BUFFER_PG"), key, fields)
    {
        if (!is_entry_of(reading, fields))
            continue;
        spell_out(assignments, key);
        json_t *own_key = json_sprintf("%s%s", reading->groups.port, strrchr(key, '|'));
        json_object_set_new(json_object_get(assignments, json_string_value(own_key)), "profile",
                            database_text(fields, "profile")[0] == '['
                                ? json_sprintf("[BUFFER_PROFILE|%s]", name)
                                : json_string(name));
        json_decref(own_key);
    }
}

static void raise_to(struct database *database, struct entry profile, const char *field,
                     int64_t bytes)
{
    if (bytes_in(database, profile, field) < bytes)
        edit_number(profile.fields, field, bytes);
}

void edit_headroom(json_t *root, const struct readings *readings,
                   const struct group_reading *reading, int64_t bytes)
{
    struct database *database = reading->database;
    const struct profile_name name = edit_target(readings, reading);
    json_t *tables =
        database->namespace[0] != '\0' ? json_object_get(root, database->namespace) : root;
    if (!json_is_object(json_object_get(tables, "BUFFER_PROFILE")))
        json_object_set_new(tables, "BUFFER_PROFILE", json_object());
    json_t *profiles = json_object_get(tables, "BUFFER_PROFILE");
    if (!json_is_object(json_object_get(profiles, name.text)))
        json_object_set_new(profiles, name.text, copy_profile(reading));
    if (strcmp(name.text, reading->groups.profile.key) != 0)
        assign(json_object_get(tables, "BUFFER_PG"), reading, name.text);

    const struct entry profile = {"BUFFER_PROFILE", name.text,
                                  json_object_get(profiles, name.text)};
    const int64_t xoff = max_i64(reading->xoff_bytes, bytes);
    /* A size with no room for any headroom may not even hold xon. */
    const int64_t size =
        max_i64(reading->size_bytes, reading->within_size_bytes == 0 ? reading->xon_bytes : 0);
    raise_to(database, profile, "xoff", xoff);
    /* Ports of one speed and cable share an override, and those with eight lanes need more xon. */
    if (reading->groups.is_dynamic)
        raise_to(database, profile, "xon", reading->xon_bytes);
    if (!reading->is_shared && reading->size_bytes != UNSET)
        raise_to(database, profile, "size", size + xoff - reading->within_size_bytes);
}
