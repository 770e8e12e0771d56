/* config_db.json: finds every priority group that is, or ought to be, lossless. */
#include <errno.h>
#include <string.h>

#include "app/audit/port.h"

static struct lossless_groups read_group(struct database *database, const char *port, size_t group)
{
    json_t *assignment = json_array_get(json_object_get(database->groups, port), group);
    const char *name = database_text(assignment, "profile");
    struct lossless_groups out = {
        .port = port,
        .groups = 1U << group,
        .is_assigned = json_is_object(assignment),
        .profile = database_follow(database, assignment, "profile", "BUFFER_PROFILE"),
    };
    out.is_dynamic = (out.is_assigned && (name[0] == '\0' || strcmp(name, "NULL") == 0)) ||
                     strcmp(database_text(out.profile.fields, "headroom_type"), "dynamic") == 0;
    return out;
}

/* A profile that is named but missing may have been a lossless one. */
static bool needs_judging(struct database *database, const struct lossless_groups *groups)
{
    return groups->priorities != 0 || groups->is_dynamic ||
           (groups->is_assigned && !groups->profile.fields) ||
           database_number(database, groups->profile, "xoff", audit_parse_bytes) > 0;
}

static int judge_port(struct audit *audit, struct database *database, const char *port,
                      struct error *error)
{
    const struct entry maps = {"PORT_QOS_MAP", port, json_object_get(database->maps, port)};
    const unsigned enabled = database_indexes(database, maps, "pfc_enable");
    struct lossless_groups all[PRIORITIES];
    for (size_t group = 0; group < PRIORITIES; group++)
        all[group] = read_group(database, port, group);
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (enabled >> priority & 1)
            all[port_map(database, port, "tc_to_pg_map", "TC_TO_PRIORITY_GROUP_MAP", priority)]
                .priorities |= 1U << priority;

    int status = 0;
    for (size_t i = 0; status == 0 && i < PRIORITIES; i++) {
        if (all[i].groups == 0 || !needs_judging(database, &all[i]))
            continue;
        for (struct lossless_groups *later = &all[i + 1]; later < all + PRIORITIES; later++) {
            if (later->profile.fields != all[i].profile.fields ||
                later->is_assigned != all[i].is_assigned ||
                later->is_dynamic != all[i].is_dynamic || !needs_judging(database, later))
                continue;
            all[i].groups |= later->groups;
            all[i].priorities |= later->priorities;
            later->groups = 0;
        }
        status = port_judge(audit, database, &all[i], error);
    }
    return status;
}

static void find_buffer(struct audit *audit, struct database *database)
{
    const char *name = NULL;
    json_t *fields = NULL;
    json_object_foreach(json_object_get(database->root, "BUFFER_POOL"), name, fields)
    {
        const struct entry pool = {"BUFFER_POOL", name, fields};
        const int64_t size = database_number(database, pool, "size", audit_parse_bytes);
        if (size > 0)
            audit->buffer_bytes = max_i64(audit->buffer_bytes, size);
    }
}

/* A port that is shut down has its buffers taken away, unless the file gives it some. */
static int judge_ports(struct audit *audit, struct database *database, struct error *error)
{
    const char *port = NULL;
    json_t *fields = NULL;
    int status = 0;
    json_t *ports = json_copy(database->groups);
    json_object_update_missing(ports, database->maps);
    json_object_del(ports, "global");
    json_object_foreach(ports, port, fields)
    {
        const json_t *settings = database_entry(database, "PORT", port).fields;
        const bool is_down = strcmp(database_text(settings, "admin_status"), "down") == 0;
        if (status == 0 && database->status == 0 &&
            (!is_down || json_object_get(database->groups, port)))
            status = judge_port(audit, database, port, error);
    }
    json_decref(ports);
    find_buffer(audit, database);
    return status;
}

static int explain_nothing(struct audit *audit, const struct database *database,
                           struct error *error)
{
    if (!json_object_get(database->root, "PORT") && !json_object_get(database->root, "BUFFER_PG"))
        return error_set(error, -EINVAL,
                         "has no PORT or BUFFER_PG table. Give a SONiC config_db.json; on a switch "
                         "with several chips, that of one chip");
    struct result *result = audit_add(audit, "", error);
    result_judge(result, VERDICT_INCONCLUSIVE,
                 "No port has PFC on or a lossless priority group, so there is nothing to judge.");
    return 0;
}

int audit_config_db(struct audit *audit, const char *text, struct error *error)
{
    struct database database;
    if (database_open(&database, audit->path, text, error) != 0)
        return -EINVAL;
    int status = judge_ports(audit, &database, error);
    if (status == 0 && audit->results.count == 0)
        status = explain_nothing(audit, &database, error);
    database_close(&database);
    if (database.status != 0)
        return error_set(error, database.status, "%s", database.fault.text);
    return status == 0 ? 0 : error_set(error, status, "%s: %s", audit->path, error->text);
}
