#include "app/audit/groups.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "app/audit/port.h"
#include "app/calc/calculation.h"
#include "pfc_engine/formula/sonic.h"
#include "pfc_engine/formula/warning.h"
#include "traffic/base/memory.h"

/* The highest that the XOFF threshold can be, which is when no other group uses the pool. */
static int64_t highest_threshold(struct database *database, const struct lossless_groups *groups)
{
    const struct entry profile = groups->profile;
    const int64_t own = max_i64(0, bytes_in(database, profile, "size"));
    const int64_t fixed = bytes_in(database, profile, "static_th");
    const int64_t exponent = database_number(database, profile, "dynamic_th", audit_parse_exponent);
    const int64_t pool = bytes_in(database, port_pool(database, groups), "size");
    if (fixed != UNSET)
        return own + fixed;
    if (exponent == UNSET || pool == UNSET)
        return UNSET;
    /* The limit is alpha times what is free, and the queue itself takes the rest. */
    const double alpha = exp2((double)exponent);
    return own + (int64_t)((double)pool * alpha / (alpha + 1));
}

/* The latest start of marking among the lossless queues, or UNSET. */
static int64_t latest_marking(struct database *database, const struct lossless_groups *groups)
{
    const unsigned priorities = groups->priorities != 0 ? groups->priorities : groups->groups;
    int64_t latest = UNSET;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        const struct entry wred = port_wred(database, groups->port, priority);
        if ((priorities >> priority & 1) &&
            strcmp(database_text(wred.fields, "ecn"), "ecn_none") != 0)
            latest = max_i64(latest, bytes_in(database, wred, "green_min_threshold"));
    }
    return latest;
}

static void warn_of_ecn_and_watchdog(struct database *database,
                                     const struct lossless_groups *groups, int64_t speed_bps,
                                     int64_t headroom_bytes, struct result *result)
{
    const int64_t threshold = highest_threshold(database, groups);
    const struct entry watchdog = database_entry(database, "PFC_WD", groups->port);
    warning_check_ecn(result, latest_marking(database, groups), threshold);
    warning_check_watchdog(
        result, database_number(database, watchdog, "detection_time", audit_parse_milliseconds),
        max_i64(0, threshold) + headroom_bytes, speed_bps);
}

static size_t count_lanes(const char *lanes)
{
    size_t count = 1;
    for (; *lanes != '\0'; lanes++)
        count += *lanes == ',';
    return count;
}

static bool shares_headroom(struct database *database, const struct lossless_groups *groups)
{
    return port_shared_pool(database, groups) != UNSET || pools_oversubscription(database) > 0;
}

/* False if the chip is not one whose formula we know. */
static bool calculate_profile(struct group_reading *reading)
{
    struct database *database = reading->database;
    const struct lossless_groups *groups = &reading->groups;
    const struct port_link *link = &reading->link;
    const struct entry pattern = database_first(database, "LOSSLESS_TRAFFIC_PATTERN");
    const json_t *settings = database_entry(database, "PORT", groups->port).fields;
    const int64_t small =
        database_number(database, pattern, "small_packet_percentage", audit_parse_percent);
    const int64_t frame = database_number(database, pattern, "mtu", audit_parse_mtu);
    const struct sonic_port port = {
        .chip = reading->chip,
        .speed_bps = link->speed_bps,
        .cable_mm = link->cable_mm,
        .mtu = link->mtu,
        .lossless_mtu = frame != UNSET ? frame : SONIC_LOSSLESS_MTU,
        .small_packets_ppm = small != UNSET ? small * 10000 : SONIC_SMALL_PACKETS_PPM,
        .eight_lanes = count_lanes(database_text(settings, "lanes")) == 8,
        .shared_pool = reading->is_shared,
    };
    if (!port.chip || port.chip->spectrum == 0)
        return false;
    const struct sonic_headroom profile = sonic_headroom(&port);
    reading->xoff_bytes = profile.xoff_bytes;
    reading->xon_bytes = profile.xon_bytes;
    reading->size_bytes = profile.size_bytes;
    return true;
}

/* Returns whether the groups can't be lossless, whatever their link. */
static bool fails_outright(struct database *database, const struct lossless_groups *groups,
                           struct result *result)
{
    const bool is_dynamic_model = database_has_dynamic_buffers(database);
    const bool has_headroom = groups->is_dynamic || bytes_in(database, groups->profile, "xoff") > 0;
    if (groups->priorities == 0 && has_headroom && port_pfc_is_recorded(database)) {
        result_conclude(
            result, VERDICT_FAIL, "pfc-off",
            "PFC is off for lossless group %s, so the port never pauses its peer. Add the "
            "priority to pfc_enable in PORT_QOS_MAP, or give the group a lossy profile.",
            priority_list(groups->groups).text);
    } else if ((groups->is_dynamic || is_dynamic_model || !groups->is_assigned) &&
               port_has_zero_cable(database, groups->port)) {
        result_conclude(
            result, VERDICT_FAIL, "nothing-reserved",
            "The port's cable is 0m, at which SONiC makes no lossless group. Set the true "
            "length in CABLE_LENGTH.");
    } else if (!groups->is_assigned && is_dynamic_model) {
        result_conclude(
            result, VERDICT_FAIL, "nothing-reserved",
            "PFC is on for priority %s, but BUFFER_PG gives its group no profile, and the "
            "dynamic buffer model adds none. Add the group to BUFFER_PG.",
            priority_list(groups->priorities).text);
    } else if (groups->profile.fields && !has_headroom) {
        result_conclude(result, VERDICT_FAIL, "nothing-reserved",
                        "PFC is on for priority %s, but its profile, %.80s, has no xoff and so no "
                        "headroom. Give the group a lossless profile.",
                        priority_list(groups->priorities).text, groups->profile.key);
    } else {
        return false;
    }
    return true;
}

/* Leaves xoff UNSET, with the result judged, if there is no figure to compare. */
static void find_headroom(struct group_reading *reading, struct result *result)
{
    struct database *database = reading->database;
    const struct lossless_groups *groups = &reading->groups;
    const struct port_link *link = &reading->link;
    if (fails_outright(database, groups, result)) {
        reading->usable_bytes = 0;
        return;
    }
    if (!groups->is_assigned) {
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-profile",
                        "PFC is on, but BUFFER_PG gives these groups no profile. If SONiC adds one "
                        "when it runs, audit pg_profile_lookup.ini or the running configuration.");
    } else if (!groups->is_dynamic && !groups->profile.fields) {
        result_conclude(result, VERDICT_INCONCLUSIVE, "missing-profile",
                        "BUFFER_PG names a profile that BUFFER_PROFILE lacks. Add that profile, or "
                        "correct the name.");
    } else if (link->speed_bps == UNSET || link->cable_mm == UNSET) {
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "unknown-link",
            "The file lacks this port's speed or cable length. Give --speed and --cable.");
    } else if (!groups->is_dynamic) {
        reading->xoff_bytes = bytes_in(database, groups->profile, "xoff");
        reading->xon_bytes = bytes_in(database, groups->profile, "xon");
        reading->size_bytes = bytes_in(database, groups->profile, "size");
    } else if (calculate_profile(reading)) {
        result_note(result, "The headroom is not in the file: it is what calc sonic gives, with "
                            "no gearbox. A dump of APPL_DB has the figure in use.");
    } else {
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "dynamic-headroom",
            "SONiC works out this headroom when it runs. Audit a dump of APPL_DB or, on a "
            "Spectrum, give --chip.");
    }
}

static bool may_be_spectrum(const struct audit *audit)
{
    const struct chip *named = audit_chip(audit);
    const int64_t cell = audit->choices.cell_bytes;
    bool found = false;
    for (const struct chip *chip = chips; chip->name; chip++)
        found |=
            chip->spectrum > 0 && (named ? chip == named : cell == 0 || cell == chip->cell_bytes);
    return found;
}

/* Without a shared pool the headroom comes out of the profile's size, and on a Spectrum so does
 * xon. On any chip, a size of just xon is that of a profile which counts on a shared pool. Returns
 * `xoff` if the size is no limit. */
static int64_t within_size(const struct audit *audit, const struct group_reading *reading)
{
    const int64_t xoff = reading->xoff_bytes;
    const int64_t size = reading->size_bytes;
    const int64_t xon = reading->xon_bytes;
    if (reading->groups.is_dynamic || size == UNSET || reading->is_shared)
        return xoff;
    const int64_t taken = may_be_spectrum(audit) || size == xon ? max_i64(0, xon) : 0;
    return min_i64(xoff, max_i64(0, size - taken));
}

/* Only a Spectrum is known to reserve nothing beyond the size, so only there does it fail. */
static void judge_size(const struct audit *audit, const struct group_reading *reading,
                       struct result *result)
{
    const int64_t xoff = reading->xoff_bytes;
    const int64_t left = reading->within_size_bytes;
    const struct estimate *need = result_find_metric(result, "required_bytes");
    if (left == xoff || (double)left >= need->high)
        return;
    if (!may_be_spectrum(audit)) {
        result_conclude_if_heavier(result, VERDICT_INCONCLUSIVE, "size-below-xoff",
                                   "The file has no shared headroom pool, and the profile's size "
                                   "covers only %s B of its xoff of %s B. Raise size to xon plus "
                                   "xoff, or give the pool an xoff in BUFFER_POOL.",
                                   grouped(left).text, grouped(xoff).text);
        return;
    }
    const bool has_pool = reading->pool.fields != NULL;
    if (audit_chip(audit) && has_pool && (double)left < need->low) {
        result_conclude(result, VERDICT_FAIL, "nothing-reserved",
                        "The profile reserves %s B of its xoff of %s B: its size is too small, and "
                        "there is no shared headroom pool. Raise size to xon plus xoff.",
                        grouped(left).text, grouped(xoff).text);
        return;
    }
    const char *remedy = audit_chip(audit) ? "give --local-delay" : "give --chip";
    result_conclude_if_heavier(
        result, VERDICT_INCONCLUSIVE, "size-below-xoff",
        "On a Spectrum with no shared headroom pool, the profile's size leaves "
        "only %s B of its xoff. Raise size to xon plus xoff, or %s.",
        grouped(left).text, has_pool ? remedy : "add the BUFFER_POOL table");
}

/* What keeps a headroom that is enough from passing. */
static void judge_doubts(const struct group_reading *reading, struct result *result)
{
    struct database *database = reading->database;
    const struct lossless_groups *groups = &reading->groups;
    const struct port_link *link = &reading->link;
    if (!reading->pool.fields &&
        json_object_size(json_object_get(database->root, "BUFFER_POOL")) > 0)
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "missing-pool",
            "The headroom is enough, but BUFFER_POOL lacks the profile's pool, "
            "without which SONiC can't apply it. Add that pool, or correct "
            "pool in BUFFER_PROFILE.");
    if (strcmp(database_text(reading->pool.fields, "type"), "egress") == 0)
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "egress-pool",
            "The headroom is enough, but the profile's pool is an egress pool, and a priority "
            "group takes its buffer at the ingress. Name an ingress pool in BUFFER_PROFILE.");
    const unsigned unmapped = port_unmapped_priorities(database, groups);
    if (unmapped != 0)
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "missing-map",
            "The headroom is enough, but the port's tc_to_pg_map gives priority %s no group, so "
            "its frames may not reach that headroom. Add it in TC_TO_PRIORITY_GROUP_MAP, or "
            "correct the map's name.",
            priority_list(unmapped).text);
    if (link->may_be_faster)
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "unknown-speed",
            "The headroom is enough at %s, but the port has autoneg on and no "
            "adv_speeds. Give --speed, the highest that it supports.",
            speed_text(link->speed_bps).text);
    if (link->is_renamed && groups->priorities != 0)
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "profile-replaced",
            "The headroom is enough, but SONiC replaces this profile if "
            "pg_profile_lookup.ini has a row for the port's speed and cable. "
            "Call it %s to keep it, or audit that table.",
            link->usual_profile);
    if (!database->is_appl_db && !port_pfc_is_recorded(database))
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "unknown-pfc",
            "The headroom is enough, but the file does not say whether PFC is "
            "on. Add its PORT_QOS_MAP table.");
    if (database->is_appl_db && result->verdict == VERDICT_PASS)
        calculation_say(result, "APPL_DB has only the headroom: audit config_db.json for PFC.");
}

static void add_claim(const struct group_reading *reading, const struct estimate *need,
                      struct pool_claims *claims)
{
    const struct lossless_groups *groups = &reading->groups;
    const int64_t count = __builtin_popcount(groups->groups);
    const int64_t xoff = reading->xoff_bytes;
    const int64_t size = bytes_in(reading->database, groups->profile, "size");
    const bool is_shared = reading->is_shared;
    claims->items = memory_for_one_more(claims->items, claims->count, sizeof(*claims->items));
    claims->items[claims->count++] = (struct pool_claim){
        .port = groups->port,
        .pool = reading->pool,
        .groups = count,
        .headroom_bytes = count * xoff,
        .reserved_bytes = count * max_i64(size, is_shared ? 0 : xoff),
        .is_shared = is_shared,
        .need = {count * min_i64(xoff, (int64_t)need->low),
                 count * min_i64(xoff, (int64_t)need->high)},
    };
}

static struct group_reading *add_reading(struct audit *audit, struct database *database,
                                         const struct lossless_groups *groups,
                                         const struct result *result)
{
    struct readings *all = &audit->readings;
    all->groups = memory_for_one_more(all->groups, all->group_count, sizeof(*all->groups));
    all->groups[all->group_count] = (struct group_reading){
        .database = database,
        .chip = audit_chip(audit),
        .groups = *groups,
        .link = port_link(audit->options, database, groups),
        .priorities = port_pfc_is_recorded(database) ? groups->priorities : groups->groups,
        .pool = port_pool(database, groups),
        .is_shared = shares_headroom(database, groups),
        .xoff_bytes = UNSET,
        .xon_bytes = UNSET,
        .size_bytes = UNSET,
        .usable_bytes = UNSET,
        .result = result,
    };
    return &all->groups[all->group_count++];
}

int groups_judge(struct audit *audit, struct database *database,
                 const struct lossless_groups *groups, struct pool_claims *claims,
                 struct error *error)
{
    char subject[2 * NAME_BYTES];
    snprintf(subject, sizeof(subject), "%.16s%s%.60s|%s", database->namespace,
             database->namespace[0] != '\0' ? " " : "", groups->port,
             priority_list(groups->groups).text);
    struct result *result = audit_add(audit, subject, error);
    if (!result)
        return -E2BIG;
    if (groups->profile.fields)
        result_fact(result, "profile", "%s", groups->profile.key);
    struct group_reading *reading = add_reading(audit, database, groups, result);
    find_headroom(reading, result);
    const struct port_link link = reading->link;
    const int64_t xoff = reading->xoff_bytes;
    if (xoff == UNSET)
        return 0;
    struct sizing sizing = sizing_usual(link.speed_bps, link.cable_mm, link.mtu);
    const int64_t pool = port_shared_pool(database, groups);
    const int64_t usable = pool != UNSET ? min_i64(xoff, pool) : xoff;
    reading->within_size_bytes = within_size(audit, reading);
    reading->usable_bytes = min_i64(usable, reading->within_size_bytes);
    warn_of_ecn_and_watchdog(database, groups, link.speed_bps, usable, result);
    const int status = audit_judge(audit, &sizing, usable, result, error);
    if (status != 0)
        return status;
    if (usable < xoff)
        calculation_say(result,
                        "That is all of the shared headroom pool; the profile's xoff is %s B.",
                        grouped(xoff).text);
    if (groups->is_dynamic)
        calculation_say(result,
                        "That headroom is calculated as SONiC would, not read from the file.");
    if (link.cable_is_from_name)
        calculation_say(result,
                        "The cable's length is from the profile's name; --cable gives another.");
    judge_size(audit, reading, result);
    judge_doubts(reading, result);
    add_claim(reading, result_find_metric(result, "required_bytes"), claims);
    return 0;
}
