#include "app/audit/port.h"

#include <stdio.h>
#include <string.h>

#include "pfc_engine/formula/sonic.h"

struct named_link {
    int64_t speed_bps;
    int64_t cable_mm;
};

/* From a name of SONiC's, such as pg_lossless_100000_300m_profile; else both are UNSET. */
static struct named_link link_in_name(const char *name)
{
    char speed[16];
    char cable[16];
    struct error ignored;
    struct named_link link;
    if (sscanf(name, "pg_lossless_%15[0-9]_%15[0-9m]", speed, cable) == 2 &&
        audit_parse_speed(speed, &link.speed_bps, &ignored) == 0 &&
        audit_parse_cable(cable, &link.cable_mm, &ignored) == 0)
        return link;
    return (struct named_link){UNSET, UNSET};
}

static int64_t either(int64_t first, int64_t second)
{
    return first != UNSET ? first : second;
}

static int64_t find_cable(struct database *database, const char *port)
{
    struct entry entry = {.table = "CABLE_LENGTH"};
    int64_t longest = UNSET;
    json_object_foreach(json_object_get(database->root, entry.table), entry.key, entry.fields)
        longest = max_i64(longest, database_number(database, entry, port, audit_parse_cable));
    return longest;
}

bool port_has_zero_cable(struct database *database, const char *port)
{
    return find_cable(database, port) == 0;
}

/* Of a list such as "100000,400000". UNSET if it has "all", which is also what no list means. */
static int parse_highest_speed(const char *text, int64_t *highest, struct error *error)
{
    char list[TEXT_BYTES];
    char *rest = NULL;
    snprintf(list, sizeof(list), "%s", text);
    *highest = UNSET;
    for (char *word = strtok_r(list, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        int64_t speed = UNSET;
        if (strcmp(word, "all") == 0) {
            *highest = UNSET;
            break;
        }
        const int status = audit_parse_speed(word, &speed, error);
        if (status != 0)
            return status;
        *highest = max_i64(*highest, speed);
    }
    return 0;
}

static bool negotiates(const json_t *port)
{
    const char *mode = database_text(port, "autoneg");
    const json_t *value = json_object_get(port, "autoneg");
    return strcasecmp(mode, "on") == 0 || strcasecmp(mode, "true") == 0 || strcmp(mode, "1") == 0 ||
           json_is_true(value) || json_number_value(value) == 1;
}

struct port_link port_link(const struct options *options, struct database *database,
                           const struct lossless_groups *groups)
{
    const struct entry port = database_entry(database, "PORT", groups->port);
    const struct named_link named = link_in_name(groups->profile.key);
    const int64_t speed = database_number(database, port, "speed", audit_parse_speed);
    const int64_t cable = find_cable(database, groups->port);
    const int64_t given_speed = options_or(options, OPTION_SPEED, UNSET);
    /* A file that records cables, but not this one, says that nobody knows its length. */
    const int64_t named_cable =
        json_object_get(database->root, "CABLE_LENGTH") ? UNSET : named.cable_mm;
    const int64_t stated_cable = cable > 0 ? cable : options_or(options, OPTION_CABLE, UNSET);
    struct port_link link = {
        .speed_bps = either(speed, either(given_speed, named.speed_bps)),
        .cable_mm = either(stated_cable, named_cable),
        .cable_is_from_name = stated_cable == UNSET && named_cable != UNSET,
        .mtu = either(database_number(database, port, "mtu", audit_parse_mtu),
                      options_or(options, OPTION_MTU, SONIC_PORT_MTU)),
    };
    /* buffermgrd looks whenever it reads a port's speed, cable or PFC priorities. */
    link.is_renamed = strcmp(database_metadata(database, "buffer_model"), "traditional") == 0 &&
                      cable > 0 && (named.speed_bps != link.speed_bps || named.cable_mm != cable);
    snprintf(link.usual_profile, sizeof(link.usual_profile), SONIC_PROFILE_NAME,
             (long)(link.speed_bps / MEGABIT), (long)(cable / 1000));
    if (negotiates(port.fields)) {
        const int64_t highest = database_number(database, port, "adv_speeds", parse_highest_speed);
        link.speed_bps = either(highest, max_i64(link.speed_bps, given_speed));
        link.may_be_faster = highest == UNSET && given_speed == UNSET;
    }
    return link;
}

/* UNSET if the map does not lead the priority to one of the eight groups or queues. */
static int64_t look_up(struct database *database, struct entry map, int priority)
{
    const char from[] = {(char)('0' + priority), '\0'};
    const int64_t to = database_number(database, map, from, audit_parse_index);
    return to < PRIORITIES ? to : UNSET;
}

static struct entry group_map(const struct database *database, const char *port)
{
    return database_follow(database, json_object_get(database->maps, port), "tc_to_pg_map",
                           "TC_TO_PRIORITY_GROUP_MAP");
}

int port_group(struct database *database, const char *port, int priority)
{
    return (int)either(look_up(database, group_map(database, port), priority), priority);
}

unsigned port_unmapped_priorities(struct database *database, const struct lossless_groups *groups)
{
    const struct entry map = group_map(database, groups->port);
    unsigned unmapped = 0;
    if (!json_object_get(json_object_get(database->maps, groups->port), "tc_to_pg_map") ||
        !json_object_get(database->root, map.table))
        return 0;
    for (int priority = 0; priority < PRIORITIES; priority++)
        if ((groups->priorities >> priority & 1) && look_up(database, map, priority) == UNSET)
            unmapped |= 1U << priority;
    return unmapped;
}

struct entry port_pool(const struct database *database, const struct lossless_groups *groups)
{
    if (database_text(groups->profile.fields, "pool")[0] == '\0')
        return database_entry(database, "BUFFER_POOL", "ingress_lossless_pool");
    return database_follow(database, groups->profile.fields, "pool", "BUFFER_POOL");
}

int64_t port_shared_pool(struct database *database, const struct lossless_groups *groups)
{
    const int64_t bytes = bytes_in(database, port_pool(database, groups), "xoff");
    return bytes > 0 ? bytes : UNSET;
}

struct entry port_wred(struct database *database, const char *port, int priority)
{
    const struct entry map = database_follow(database, json_object_get(database->maps, port),
                                             "tc_to_queue_map", "TC_TO_QUEUE_MAP");
    const int64_t queue = either(look_up(database, map, priority), priority);
    json_t *fields = json_array_get(json_object_get(database->queues, port), (size_t)queue);
    return database_follow(database, fields, "wred_profile", "WRED_PROFILE");
}

bool port_pfc_is_recorded(const struct database *database)
{
    return !database->is_appl_db && (json_object_get(database->root, "PORT") ||
                                     json_object_get(database->root, "PORT_QOS_MAP"));
}
