/* config_db.json: finds every priority group that is, or ought to be, lossless. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "app/audit/groups.h"
#include "app/audit/port.h"
#include "traffic/base/memory.h"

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
    out.is_dynamic &= !database->is_appl_db;
    return out;
}

/* A profile that is named but missing may have been a lossless one. */
static bool needs_judging(struct database *database, const struct lossless_groups *groups)
{
    return groups->priorities != 0 || groups->is_dynamic ||
           (groups->is_assigned && !groups->profile.fields) ||
           bytes_in(database, groups->profile, "xoff") > 0;
}

/* A port without PFC is lossy on purpose if it is shut down, or if SONiC makes it no group. */
static bool is_left_lossy(struct database *database, const struct lossless_groups *groups)
{
    return groups->priorities == 0 &&
           (database_port_is_down(database, groups->port) ||
            (groups->is_dynamic && port_has_zero_cable(database, groups->port)));
}

static int judge_port(struct audit *audit, struct database *database, const char *port,
                      struct pool_claims *claims, struct error *error)
{
    const struct entry maps = {"PORT_QOS_MAP", port, json_object_get(database->maps, port)};
    const unsigned enabled = database_priorities(database, maps, "pfc_enable");
    struct lossless_groups all[PRIORITIES];
    for (size_t group = 0; group < PRIORITIES; group++)
        all[group] = read_group(database, port, group);
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (enabled >> priority & 1)
            all[port_group(database, port, priority)].priorities |= 1U << priority;

    int status = 0;
    for (size_t i = 0; status == 0 && i < PRIORITIES; i++) {
        if (all[i].groups == 0 || !needs_judging(database, &all[i]) ||
            is_left_lossy(database, &all[i]))
            continue;
        for (struct lossless_groups *later = &all[i + 1]; later < all + PRIORITIES; later++) {
            if (later->profile.fields != all[i].profile.fields ||
                later->is_assigned != all[i].is_assigned ||
                later->is_dynamic != all[i].is_dynamic ||
                (later->priorities == 0) != (all[i].priorities == 0) ||
                !needs_judging(database, later))
                continue;
            all[i].groups |= later->groups;
            all[i].priorities |= later->priorities;
            later->groups = 0;
        }
        status = groups_judge(audit, database, &all[i], claims, error);
    }
    return status;
}

/* A port that is shut down has its buffers taken away, unless the file gives it some. */
static int judge_ports(struct audit *audit, struct database *database, struct error *error)
{
    const char *port = NULL;
    json_t *fields = NULL;
    int status = 0;
    struct pool_claims claims = {0};
    json_object_foreach(database->ports, port, fields)
    {
        const json_t *settings = database_entry(database, "PORT", port).fields;
        const bool is_shut_down = strcmp(database_text(settings, "admin_status"), "down") == 0;
        if (status == 0 && database->status == 0 &&
            (!is_shut_down || json_object_get(database->groups, port)))
            status = judge_port(audit, database, port, &claims, error);
    }
    if (status == 0)
        pools_judge(audit, database, &claims);
    free(claims.items);
    return status;
}

/* The database is kept only if a reading points into it. */
static void keep_or_close(struct readings *readings, struct database *database)
{
    if (readings->group_count > 0 &&
        readings->groups[readings->group_count - 1].database == database) {
        readings->databases = memory_for_one_more(readings->databases, readings->database_count,
                                                  sizeof(struct database *));
        readings->databases[readings->database_count++] = database;
        return;
    }
    database_close(database);
    free(database);
}

static int judge_chip(struct audit *audit, bool *has_ports, const char *namespace, json_t *tables,
                      struct error *error)
{
    struct database *database = memory_zeroed(1, sizeof(*database));
    int status = 0;
    database_open(database, audit->path, namespace, tables);
    /* A chip whose own tables name no platform keeps that of the host. */
    const struct chip *chip = platform_chip(database_metadata(database, "platform"));
    chip = chip ? chip : platform_chip(database_metadata(database, "hwsku"));
    audit->chip = chip ? chip : audit->chip;
    if (database_has_ports(database)) {
        *has_ports = true;
        status = judge_ports(audit, database, error);
    }
    if (database->status != 0)
        status = error_set(error, database->status, "%s", database->fault.text);
    else if (status != 0)
        error_set(error, status, "%s: %s", audit->path, error->text);
    keep_or_close(&audit->readings, database);
    return status;
}

/* A switch with several chips has the tables of each under its namespace, after the host's. */
static int judge_chips(struct audit *audit, bool *has_ports, json_t *root, struct error *error)
{
    int status = judge_chip(audit, has_ports, "", root, error);
    const char *name = NULL;
    json_t *tables = json_object_get(root, "localhost");
    if (status == 0 && json_is_object(tables))
        status = judge_chip(audit, has_ports, "localhost", tables, error);
    json_object_foreach(root, name, tables)
    {
        if (status == 0 && json_is_object(tables) &&
            strncasecmp(name, "asic", strlen("asic")) == 0 &&
            isdigit((unsigned char)name[strlen("asic")]))
            status = judge_chip(audit, has_ports, name, tables, error);
    }
    return status;
}

int audit_tables(struct audit *audit, json_t *root, struct error *error)
{
    bool has_ports = false;
    audit->readings.root = root;
    const int status = judge_chips(audit, &has_ports, root, error);
    if (status != 0 || audit->results.count > 0)
        return status;
    if (!has_ports)
        return error_set(error, -EINVAL,
                         "%s: has no PORT or BUFFER_PG table. Give a SONiC config_db.json, or a "
                         "dump of CONFIG_DB or APPL_DB",
                         audit->path);
    result_conclude(
        audit_add(audit, "", error), VERDICT_INCONCLUSIVE, "nothing-judged",
        "No port has PFC on or a lossless priority group, so there is nothing to judge.");
    return 0;
}
