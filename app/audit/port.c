#include "app/audit/port.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "app/calc/sheet.h"
#include "app/profile/value.h"
#include "app/vendor/script.h"
#include "pfc_engine/formula/sonic.h"
#include "pfc_engine/warning.h"

static int parse_percent(const char *text, int64_t *percent, struct error *error)
{
    return value_parse_in_range(QUANTITY_COUNT, (struct count_range){0, 100}, text, percent, error);
}

static int64_t either(int64_t first, int64_t second)
{
    return first != UNSET ? first : second;
}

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

/* To SONiC "0m" is no length, but an order to leave the port's profile alone. */
static int64_t find_cable(struct database *database, const char *port)
{
    const char *name = NULL;
    json_t *lengths = NULL;
    int64_t longest = UNSET;
    json_object_foreach(json_object_get(database->root, "CABLE_LENGTH"), name, lengths)
    {
        const struct entry entry = {"CABLE_LENGTH", name, lengths};
        longest = max_i64(longest, database_number(database, entry, port, audit_parse_cable));
    }
    return longest > 0 ? longest : UNSET;
}

/* The file comes first, then the flags, and last what the profile's name says. */
static bool find_link(const struct audit *audit, struct database *database,
                      const struct lossless_groups *groups, struct sizing *sizing)
{
    const struct entry port = database_entry(database, "PORT", groups->port);
    const struct named_link named = link_in_name(groups->profile.key);
    const int64_t speed = either(database_number(database, port, "speed", audit_parse_speed),
                                 flags_or(audit->flags, FLAG_SPEED, named.speed_bps));
    const int64_t cable = either(find_cable(database, groups->port),
                                 flags_or(audit->flags, FLAG_CABLE, named.cable_mm));
    const int64_t mtu = either(database_number(database, port, "mtu", audit_parse_mtu),
                               flags_or(audit->flags, FLAG_MTU, SONIC_PORT_MTU));
    if (speed == UNSET || cable == UNSET)
        return false;
    *sizing = sizing_usual(speed, cable, mtu);
    const struct chip *chip = database_chip(database);
    if (chip) {
        sizing->storage.cell_bytes = chip->cell_bytes;
        sizing->cell_source = chip->name;
    }
    return true;
}

/* buffermgrd does so whenever it reads a port's speed, cable or PFC priorities. */
static void check_replacement(struct database *database, const struct lossless_groups *groups,
                              const struct sizing *sizing, struct result *result)
{
    const json_t *about = database_entry(database, "DEVICE_METADATA", "localhost").fields;
    const struct named_link named = link_in_name(groups->profile.key);
    if (strcmp(database_text(about, "buffer_model"), "traditional") == 0 &&
        groups->priorities != 0 && find_cable(database, groups->port) != UNSET &&
        (named.speed_bps != sizing->link.speed_bps || named.cable_mm != sizing->link.cable_mm))
        warning_add(result,
                    "SONiC will replace this profile if pg_profile_lookup.ini has a row for the "
                    "port's speed and cable. Call it " SONIC_PROFILE_NAME " to keep it.",
                    (long)(sizing->link.speed_bps / MEGABIT), (long)(sizing->link.cable_mm / 1000));
}

static size_t count_lanes(const char *lanes)
{
    size_t count = 1;
    for (; *lanes != '\0'; lanes++)
        count += *lanes == ',';
    return count;
}

/* UNSET if the chip is not one whose formula we know. */
static int64_t dynamic_headroom(const struct audit *audit, struct database *database,
                                const struct lossless_groups *groups, const struct sizing *sizing)
{
    const char *name = audit->flags->text[FLAG_CHIP];
    const struct entry pattern = database_first(database, "LOSSLESS_TRAFFIC_PATTERN");
    const struct entry usual = database_first(database, "DEFAULT_LOSSLESS_BUFFER_PARAMETER");
    const json_t *settings = database_entry(database, "PORT", groups->port).fields;
    const int64_t small =
        database_number(database, pattern, "small_packet_percentage", parse_percent);
    const struct sonic_port port = {
        .chip = name ? chip_find(name) : database_chip(database),
        .speed_bps = sizing->link.speed_bps,
        .cable_mm = sizing->link.cable_mm,
        .mtu = sizing->link.max_frame_bytes - TAGGED_OVERHEAD_BYTES,
        .lossless_mtu =
            either(database_number(database, pattern, "mtu", audit_parse_mtu), SONIC_LOSSLESS_MTU),
        .small_packets_ppm = small != UNSET ? small * 10000 : SONIC_SMALL_PACKETS_PPM,
        .eight_lanes = count_lanes(database_text(settings, "lanes")) == 8,
        .shared_pool =
            port_shared_pool(database, groups) != UNSET ||
            database_number(database, usual, "over_subscribe_ratio", audit_parse_bytes) > 0,
    };
    return port.chip && port.chip->spectrum > 0 ? sonic_headroom(&port).xoff_bytes : UNSET;
}

/* UNSET, with the result judged, if there is no figure to compare. */
static int64_t find_headroom(const struct audit *audit, struct database *database,
                             const struct lossless_groups *groups, struct sizing *sizing,
                             struct result *result)
{
    int64_t xoff = database_number(database, groups->profile, "xoff", audit_parse_bytes);
    if (!groups->is_assigned) {
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "PFC is on, but BUFFER_PG gives these groups no profile. If SONiC adds one "
                     "when it runs, audit pg_profile_lookup.ini or the running configuration.");
    } else if (!groups->is_dynamic && !groups->profile.fields) {
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "BUFFER_PG names a profile that BUFFER_PROFILE lacks. Add it.");
    } else if (!groups->is_dynamic && xoff <= 0) {
        result_judge(result, VERDICT_FAIL,
                     "PFC is on for priority %s, but its profile, %.80s, has no xoff and so no "
                     "headroom. Give the group a lossless profile.",
                     script_list(groups->priorities).text, groups->profile.key);
    } else if (!find_link(audit, database, groups, sizing)) {
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "The file lacks this port's speed or cable length. Give --speed and --cable.");
    } else if (!groups->is_dynamic) {
        return xoff;
    } else {
        xoff = dynamic_headroom(audit, database, groups, sizing);
        if (xoff != UNSET)
            result_note(result,
                        "The headroom is not in the file: it is what calc sonic gives, with "
                        "no gearbox. Another SONiC release may set another figure.");
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "SONiC works out this headroom when it runs. On a Spectrum, give --chip.");
        return xoff;
    }
    return UNSET;
}

int port_judge(struct audit *audit, struct database *database, const struct lossless_groups *groups,
               struct error *error)
{
    char subject[NAME_BYTES + 32];
    snprintf(subject, sizeof(subject), "%.60s|%s", groups->port, script_list(groups->groups).text);
    struct result *result = audit_add(audit, subject, error);
    if (!result)
        return -E2BIG;
    if (groups->profile.fields)
        result_fact(result, "profile", "%s", groups->profile.key);
    struct sizing sizing;
    const int64_t xoff = find_headroom(audit, database, groups, &sizing, result);
    if (xoff == UNSET)
        return 0;
    const int64_t pool = port_shared_pool(database, groups);
    const int64_t usable = pool != UNSET ? min_i64(xoff, pool) : xoff;
    if (usable < xoff)
        result_note(result, "The profile's xoff is %s B, but the shared pool behind it has less.",
                    grouped(xoff).text);
    audit->queues += __builtin_popcount(groups->groups);
    audit->total_bytes += xoff * __builtin_popcount(groups->groups);
    audit->pool_bytes = max_i64(audit->pool_bytes, pool);
    port_check(database, groups, sizing.link.speed_bps, usable, result);
    check_replacement(database, groups, &sizing, result);
    const int status = audit_judge(audit, &sizing, usable, result, error);
    if (groups->is_dynamic)
        text_append(result->reason, sizeof(result->reason),
                    " That headroom is calculated as SONiC would, not read from the file.");
    return status;
}
