#include "app/import/sonic_qos.h"

#include <string.h>

#include "app/audit/port.h"
#include "app/calc/calculation.h"
#include "app/import/profile_text.h"
#include "app/text/text.h"

enum {
    INDENT = 4
};

/* The port's own map, or else the switch's. A class above the eight priorities is left out. */
static struct dscp_map read_dscp_map(const struct group_reading *reading)
{
    struct database *database = reading->database;
    json_t *maps = json_object_get(database->maps, reading->groups.port);
    struct dscp_map map = {0};
    if (!json_object_get(maps, "dscp_to_tc_map"))
        maps = json_object_get(database->maps, "global");
    const struct entry entry = database_follow(database, maps, "dscp_to_tc_map", "DSCP_TO_TC_MAP");
    for (int dscp = 0; dscp < DSCPS; dscp++) {
        const int64_t class =
            database_number(database, entry, grouped(dscp).text, audit_parse_index);
        if (class == UNSET || class >= PRIORITIES)
            continue;
        map.mapped |= UINT64_C(1) << dscp;
        map.priority[dscp] = (uint8_t) class;
    }
    return map;
}

/* A bit for each lossless priority of the kind that a test's frames would miss, if they carried the
 * DSCP that `written` has for it. */
static unsigned unreached(const struct link_kind *kind, const struct dscp_map *written)
{
    const struct dscp_map own = read_dscp_map(link_kind_first(kind));
    unsigned missed = kind->lossless;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        const int dscp = dscp_map_find(written, priority, -1);
        if (dscp >= 0 && (own.mapped >> dscp & 1) && own.priority[dscp] == priority)
            missed &= ~(1U << priority);
    }
    return missed;
}

/* The ports with most lossless priorities have the map that reaches most. Among those, a few odd
 * ones do not speak for the switch. */
static bool has_better_map(const struct link_kind *kind, const struct link_kind *other)
{
    const int more = __builtin_popcount(kind->lossless) - __builtin_popcount(other->lossless);
    return more != 0 ? more > 0 : kind->port_count > other->port_count;
}

struct dscp_list {
    char text[DSCPS * sizeof("\"63:7\", ")];
};

/* The DSCPs that lead to these priorities, with each run of them as a range. */
static struct dscp_list list_dscps(const struct dscp_map *map, unsigned priorities)
{
    struct dscp_list list = {""};
    for (int first = 0, last = 0; first < DSCPS; first = ++last) {
        const int priority = map->priority[first];
        if ((map->mapped >> first & 1) == 0 || (priorities >> priority & 1) == 0)
            continue;
        while (last + 1 < DSCPS && (map->mapped >> (last + 1) & 1) &&
               map->priority[last + 1] == priority)
            last++;
        text_append(list.text, sizeof(list.text), "%s\"%d", list.text[0] != '\0' ? ", " : "",
                    first);
        if (last > first)
            text_append(list.text, sizeof(list.text), "-%d", last);
        text_append(list.text, sizeof(list.text), ":%d\"", priority);
    }
    return list;
}

/* The lossy DSCPs stay, since `config` replaces a switch's whole map with this one. */
static void write_dscps(const struct dscp_map *map, unsigned lossless, FILE *profile)
{
    struct dscp_list first = list_dscps(map, lossless);
    const struct dscp_list lossy = list_dscps(map, ~lossless);
    if (first.text[0] != '\0' && lossy.text[0] != '\0')
        text_append(first.text, sizeof(first.text), ",");
    profile_comment(profile, INDENT, "DSCP:PRIORITY, with the lossless ones first.");
    fprintf(profile, "%*sdscp = [\n", INDENT, "");
    if (first.text[0] != '\0')
        text_write_paragraph(profile, 2 * INDENT, first.text);
    if (lossy.text[0] != '\0')
        text_write_paragraph(profile, 2 * INDENT, lossy.text);
    fprintf(profile, "%*s];\n", INDENT, "");
}

static void write_dscp_map(const struct link_kinds *kinds, FILE *profile)
{
    const struct link_kind *widest = kinds->items;
    unsigned lossless = 0;
    for (size_t i = 0; i < kinds->count; i++) {
        lossless |= kinds->items[i].lossless;
        if (has_better_map(&kinds->items[i], widest))
            widest = &kinds->items[i];
    }
    const struct dscp_map map = read_dscp_map(link_kind_first(widest));
    if (map.mapped == 0) {
        profile_caution(profile, INDENT,
                        "The file has no DSCP_TO_TC_MAP for the lossless ports. Give device.dscp "
                        "or, if the switch goes by the tag's priority, traffic.vlan.");
        return;
    }
    for (const struct link_kind *kind = kinds->items; kind < kinds->items + kinds->count; kind++) {
        const unsigned missed = unreached(kind, &map);
        if (missed != 0)
            profile_caution(profile, INDENT,
                            "On %s, no DSCP in device.dscp is known to lead to lossless priority "
                            "%s. Correct the map, or give traffic.vlan.",
                            kind->ports[0].name, priority_list(missed).text);
    }
    write_dscps(&map, lossless, profile);
}

static picos time_in(struct database *database, struct entry entry, const char *field)
{
    return database_number(database, entry, field, audit_parse_milliseconds);
}

static void write_time(const char *key, picos time, FILE *profile)
{
    if (time > 0)
        fprintf(profile, " %s = \"%s\";", key, quantity_text(QUANTITY_TIME, time).text);
}

static struct entry watchdog_of(const struct group_reading *reading)
{
    return database_entry(reading->database, "PFC_WD", reading->groups.port);
}

/* A profile declares one watchdog, so no run would speak of a port that it does not visit. */
static void mention_other_watchdog(const struct readings *readings, struct entry declared,
                                   FILE *profile)
{
    for (size_t i = 0; i < readings->group_count; i++) {
        const struct group_reading *each = &readings->groups[i];
        const json_t *own = watchdog_of(each).fields;
        if (each->priorities == 0 || json_equal(own, declared.fields) ||
            database_port_is_down(each->database, each->groups.port))
            continue;
        profile_caution(profile, INDENT,
                        "The watchdog is that of %s, and not every lossless port has it: PFC_WD "
                        "gives %s %s.",
                        declared.key, each->groups.port, own ? "another" : "none");
        return;
    }
}

/* The tests must stay under the detection time of whichever port they are on. */
static void write_watchdog(const struct readings *readings, FILE *profile)
{
    struct database *database = NULL;
    struct entry quickest = {0};
    picos detect = NEVER;
    for (size_t i = 0; i < readings->group_count; i++) {
        const struct group_reading *each = &readings->groups[i];
        const struct entry entry = watchdog_of(each);
        const picos time = time_in(each->database, entry, "detection_time");
        if (time <= 0 || time >= detect)
            continue;
        database = each->database;
        quickest = entry;
        detect = time;
    }
    if (!database) {
        profile_comment(profile, INDENT, "PFC_WD sets no watchdog.");
        return;
    }
    mention_other_watchdog(readings, quickest, profile);
    const char *action = database_text(quickest.fields, "action");
    fprintf(profile, "%*s", INDENT - 1, "");
    write_time("watchdog", detect, profile);
    write_time("watchdog_restore", time_in(database, quickest, "restoration_time"), profile);
    write_time("watchdog_poll",
               time_in(database, database_entry(database, "PFC_WD", "GLOBAL"), "POLL_INTERVAL"),
               profile);
    fputc('\n', profile);
    if (strcmp(action, "drop") == 0 || strcmp(action, "forward") == 0)
        fprintf(profile, "%*swatchdog_action = \"%s\";\n", INDENT, "", action);
}

/* RoCE frames are green unless a policer colours them. */
static void write_ecn(const struct group_reading *reading, FILE *profile)
{
    struct database *database = reading->database;
    const struct entry wred =
        port_wred(database, reading->groups.port, __builtin_ctz(reading->priorities));
    const char *mode = database_text(wred.fields, "ecn");
    const int64_t kmin = bytes_in(database, wred, "green_min_threshold");
    const int64_t kmax = bytes_in(database, wred, "green_max_threshold");
    const int64_t pmax =
        database_number(database, wred, "green_drop_probability", audit_parse_percent);
    if ((strcmp(mode, "ecn_all") != 0 && !strstr(mode, "green")) || kmin == UNSET || kmax < kmin) {
        profile_comment(profile, INDENT, "QUEUE and WRED_PROFILE set no ECN thresholds.");
        return;
    }
    fprintf(profile, "%*secn = { kmin = \"%ldB\"; kmax = \"%ldB\"; pmax = \"%ld%%\"; };\n", INDENT,
            "", (long)kmin, (long)kmax, (long)(pmax != UNSET ? pmax : 100));
}

void sonic_write_qos(const struct audit *audit, const struct link_kinds *kinds, FILE *profile)
{
    write_dscp_map(kinds, profile);
    write_watchdog(&audit->readings, profile);
    write_ecn(link_kind_first(kinds->items), profile);
}
