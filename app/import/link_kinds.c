#include "app/import/link_kinds.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "app/audit/port.h"
#include "app/calc/calculation.h"
#include "app/import/profile_text.h"
#include "app/profile/keys.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

enum {
    ENTRY_INDENT = 8,
    KEY_INDENT = 10,
    SHORTEST_RANGE = 3,
    MOST_PORT_DIGITS = 6
};

/* What one port has, before it joins a kind. */
struct lossless_port {
    struct port_link link;
    unsigned lossless;
    const struct group_reading *groups[PRIORITIES];
};

static bool is_like(const struct lossless_port *port, const struct link_kind *kind)
{
    bool alike = port->lossless == kind->lossless && port->link.speed_bps == kind->link.speed_bps &&
                 port->link.cable_mm == kind->link.cable_mm && port->link.mtu == kind->link.mtu;
    for (int priority = 0; alike && priority < PRIORITIES; priority++) {
        const struct group_reading *own = port->groups[priority];
        const struct group_reading *other = kind->groups[priority];
        alike = !own || (own->usable_bytes == other->usable_bytes &&
                         strcmp(own->groups.profile.key, other->groups.profile.key) == 0);
    }
    return alike;
}

static json_t *map_of(const struct group_reading *reading, const char *field, const char *table)
{
    json_t *maps = json_object_get(reading->database->maps, reading->groups.port);
    return database_follow(reading->database, maps, field, table).fields;
}

/* A port that classes its frames or obeys pauses by other maps may lose what its like keep. */
static bool has_same_maps(const struct group_reading *one, const struct group_reading *other)
{
    static const char *const maps[][2] = {{"dscp_to_tc_map", "DSCP_TO_TC_MAP"},
                                          {"dot1p_to_tc_map", "DOT1P_TO_TC_MAP"},
                                          {"tc_to_pg_map", "TC_TO_PRIORITY_GROUP_MAP"},
                                          {"tc_to_queue_map", "TC_TO_QUEUE_MAP"},
                                          {"pfc_to_queue_map", "MAP_PFC_PRIORITY_TO_QUEUE"}};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        const json_t *own = map_of(one, maps[i][0], maps[i][1]);
        const json_t *theirs = map_of(other, maps[i][0], maps[i][1]);
        if (own != theirs && !json_equal(own, theirs))
            return false;
    }
    return true;
}

static int check_port(const char *name, const struct port_link *link, struct error *error)
{
    if (keys_check_interface(name, error) != 0)
        return -EINVAL;
    if (link->speed_bps == UNSET)
        return error_set(error, -EINVAL,
                         "PORT has no speed for %s. Add it, or give --speed for all such ports",
                         name);
    if (link->cable_mm == UNSET)
        return error_set(error, -EINVAL,
                         "CABLE_LENGTH has no length over 0m for %s, and the headroom that a port "
                         "needs depends on it. Add it, or give --cable for all such ports",
                         name);
    return 0;
}

static int add_port(const struct lossless_port *port, struct link_kinds *kinds, struct error *error)
{
    const struct group_reading *first = port->groups[__builtin_ctz(port->lossless)];
    const char *name = first->groups.port;
    const char *like = NULL;
    struct link_kind *kind = kinds->items;
    if (check_port(name, &port->link, error) != 0)
        return -EINVAL;
    for (; kind < kinds->items + kinds->count; kind++) {
        if (!is_like(port, kind))
            continue;
        if (has_same_maps(first, link_kind_first(kind)))
            break;
        like = link_kind_first(kind)->groups.port;
    }
    if (kind == kinds->items + MOST_LINKS || kind->port_count == MOST_INTERFACES ||
        ++kinds->port_count > MOST_DEVICE_PORTS)
        return error_set(error, -E2BIG,
                         "a profile can have %d lossless ports, in %d kinds of up to %d ports. "
                         "Split the file",
                         MOST_DEVICE_PORTS, MOST_LINKS, MOST_INTERFACES);
    if (kind->port_count == 0) {
        kinds->count++;
        kind->link = port->link;
        kind->lossless = port->lossless;
        kind->like_but_for_maps = like;
        memcpy(kind->groups, port->groups, sizeof(kind->groups));
    }
    kind->link.may_be_faster |= port->link.may_be_faster;
    kind->ports[kind->port_count++] =
        (struct kind_port){name, database_port_is_down(first->database, name)};
    return 0;
}

static int up_and_lowest_first(const void *a, const void *b)
{
    const struct kind_port *left = a;
    const struct kind_port *right = b;
    return left->is_down != right->is_down ? left->is_down - right->is_down
                                           : strverscmp(left->name, right->name);
}

static int by_first_port(const void *a, const void *b)
{
    return up_and_lowest_first(((const struct link_kind *)a)->ports,
                               ((const struct link_kind *)b)->ports);
}

int link_kinds_find(const struct audit *audit, struct link_kinds *kinds, struct error *error)
{
    const struct group_reading *end = END_OF(audit->readings.groups, audit->readings.group_count);
    for (const struct group_reading *each = audit->readings.groups; each != end;) {
        struct lossless_port port = {.link = each->link};
        for (const char *name = each->groups.port; each != end && each->groups.port == name;
             each++) {
            port.lossless |= each->priorities;
            port.link.cable_mm = max_i64(port.link.cable_mm, each->link.cable_mm);
            for (int priority = 0; priority < PRIORITIES; priority++)
                if (each->priorities >> priority & 1)
                    port.groups[priority] = each;
        }
        if (port.lossless != 0 && add_port(&port, kinds, error) != 0)
            return error_set(error, -EINVAL, "%s: %s", audit->path, error->text);
    }
    for (struct link_kind *kind = kinds->items; kind < kinds->items + kinds->count; kind++)
        qsort(kind->ports, kind->port_count, sizeof(*kind->ports), up_and_lowest_first);
    qsort(kinds->items, kinds->count, sizeof(*kinds->items), by_first_port);
    if (kinds->count > 0)
        return 0;
    return error_set(error, -EINVAL,
                     "%s: no port has pfc_enable in PORT_QOS_MAP, so nothing is lossless. Turn PFC "
                     "on, as `config qos reload` does, and save the configuration again",
                     audit->path);
}

/* "Ethernet" and 8. The stem is the whole name if that ends in no plain number. */
struct numbered_name {
    int stem_length;
    long number;
};

static struct numbered_name split_name(const char *name)
{
    const int length = (int)strlen(name);
    int stem = length;
    while (length - stem < MOST_PORT_DIGITS && isdigit((unsigned char)name[stem - 1]))
        stem--;
    while (stem < length - 1 && name[stem] == '0')
        stem++;
    return (struct numbered_name){stem, stem < length ? strtol(name + stem, NULL, 10) : UNSET};
}

/* How far the second port's number is above the first's; 0 or less if no range has both. */
static long step_between(const struct kind_port *ports)
{
    const struct numbered_name first = split_name(ports[0].name);
    const struct numbered_name second = split_name(ports[1].name);
    const bool is_series = first.number != UNSET && first.stem_length == second.stem_length &&
                           strncmp(ports[0].name, ports[1].name, (size_t)first.stem_length) == 0;
    return is_series ? second.number - first.number : 0;
}

/* Writes a range, or else the first name. Returns how many ports that covers. */
static size_t write_range(const struct kind_port *ports, size_t count, FILE *stream)
{
    const long step = count > 1 ? step_between(ports) : 0;
    size_t length = 1;
    while (step > 0 && length < count && step_between(&ports[length - 1]) == step)
        length++;
    if (length < SHORTEST_RANGE) {
        fprintf(stream, "\"%s\"", ports->name);
        return 1;
    }
    const struct numbered_name first = split_name(ports->name);
    fprintf(stream, "\"%.*s{%ld..%ld", first.stem_length, ports->name, first.number,
            split_name(ports[length - 1].name).number);
    if (step > 1)
        fprintf(stream, "..%ld", step);
    fputs("}\"", stream);
    return length;
}

/* The names are plain, so the list can be folded at any space. */
static void write_interfaces(const struct link_kind *kind, FILE *profile)
{
    struct text_buffer buffer;
    FILE *list = text_buffer_open(&buffer);
    for (size_t i = 0; i < kind->port_count;) {
        fputs(i == 0 ? "interfaces = [ " : ", ", list);
        i += write_range(&kind->ports[i], kind->port_count - i, list);
    }
    fputs(" ];", list);
    char *text = text_buffer_close(&buffer);
    text_write_paragraph(profile, KEY_INDENT, text);
    free(text);
}

/* One value if all the priorities have it, and else a list of PRIORITY:VALUE. An empty value is
 * left out. */
static void write_by_priority(const char *key, char values[PRIORITIES][BUFFER_PROFILE_BYTES],
                              unsigned priorities, FILE *profile)
{
    const char *first = values[__builtin_ctz(priorities)];
    bool is_one = !strchr(first, ':') && strcasecmp(first, "default") != 0;
    for (int priority = 0; priority < PRIORITIES; priority++)
        is_one &= (priorities >> priority & 1) == 0 || strcmp(values[priority], first) == 0;
    if (is_one) {
        if (first[0] != '\0')
            fprintf(profile, "%*s%s = %s;\n", KEY_INDENT, "", key,
                    quoted(first, BUFFER_PROFILE_BYTES).text);
        return;
    }
    const char *separator = "[ ";
    fprintf(profile, "%*s%s = ", KEY_INDENT, "", key);
    for (int priority = 0; priority < PRIORITIES; priority++) {
        char item[TEXT_BYTES] = "";
        if (values[priority][0] == '\0')
            continue;
        text_append(item, sizeof(item), "%d:%s", priority, values[priority]);
        fprintf(profile, "%s%s", separator, quoted(item, BUFFER_PROFILE_BYTES).text);
        separator = ", ";
    }
    fputs(" ];\n", profile);
}

static void write_buffers(const struct link_kind *kind, FILE *profile)
{
    char headrooms[PRIORITIES][BUFFER_PROFILE_BYTES] = {""};
    char names[PRIORITIES][BUFFER_PROFILE_BYTES] = {""};
    for (int priority = 0; priority < PRIORITIES; priority++) {
        const struct group_reading *reading = kind->groups[priority];
        if (!reading)
            continue;
        text_append(names[priority], BUFFER_PROFILE_BYTES, "%s", reading->groups.profile.key);
        if (reading->usable_bytes != UNSET)
            text_append(headrooms[priority], BUFFER_PROFILE_BYTES, "%ldB",
                        (long)reading->usable_bytes);
    }
    write_by_priority("buffer_profile", names, kind->lossless, profile);
    write_by_priority("headroom", headrooms, kind->lossless, profile);
}

/* Says where the headroom is not simply the xoff of a profile that will stay. */
static void explain_headroom(const char *name, const struct group_reading *reading, FILE *profile)
{
    char subject[2 * NAME_BYTES] = "";
    text_append(subject, sizeof(subject), "%s, priority %s", name,
                priority_list(reading->priorities).text);
    if (reading->usable_bytes == UNSET)
        profile_caution(profile, ENTRY_INDENT,
                        "%s: the file lacks the headroom, so --model can't rehearse it. %s. Import "
                        "the running configuration, from `sonic-cfggen -d --print-data`%s.",
                        subject,
                        reading->groups.is_dynamic    ? "SONiC works it out when it runs"
                        : reading->groups.is_assigned ? "BUFFER_PROFILE lacks the group's profile"
                                                      : "BUFFER_PG gives the group no profile",
                        reading->groups.is_dynamic ? ", with --chip if it is a Spectrum; or import "
                                                     "a dump of APPL_DB"
                                                   : "");
    else if (reading->xoff_bytes == UNSET)
        profile_caution(profile, ENTRY_INDENT, "%s: %s", subject, reading->result->reason);
    else if (reading->usable_bytes < reading->xoff_bytes)
        profile_caution(profile, ENTRY_INDENT, "%s: xoff is %s B, but %s has room for only %s B.",
                        subject, grouped(reading->xoff_bytes).text,
                        reading->is_shared ? "the shared headroom pool" : "the profile's size",
                        grouped(reading->usable_bytes).text);
    else if (reading->groups.is_dynamic)
        profile_comment(profile, ENTRY_INDENT,
                        "The headroom of priority %s is what SONiC calculates, with no gearbox.",
                        priority_list(reading->priorities).text);
    if (reading->xoff_bytes != UNSET && !reading->pool.fields)
        profile_caution(profile, ENTRY_INDENT,
                        "%s: BUFFER_POOL lacks the profile's pool, which SONiC needs to apply it.",
                        subject);
    const unsigned unmapped = port_unmapped_priorities(reading->database, &reading->groups);
    if (unmapped != 0)
        profile_caution(profile, ENTRY_INDENT,
                        "%s: the ports' tc_to_pg_map gives priority %s no group, so it may be "
                        "lossy. Add it in TC_TO_PRIORITY_GROUP_MAP.",
                        subject, priority_list(unmapped).text);
    if (reading->xoff_bytes != UNSET && !reading->groups.is_dynamic && reading->link.is_renamed)
        profile_caution(profile, ENTRY_INDENT,
                        "%s: SONiC may replace the buffer profile, since it is not called %s.",
                        subject, reading->link.usual_profile);
}

static void explain_kind(const char *name, const struct link_kind *kind, FILE *profile)
{
    size_t down = 0;
    for (size_t i = 0; i < kind->port_count; i++)
        down += kind->ports[i].is_down;
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (kind->groups[priority] && __builtin_ctz(kind->groups[priority]->priorities) == priority)
            explain_headroom(name, kind->groups[priority], profile);
    if (kind->like_but_for_maps)
        profile_comment(profile, ENTRY_INDENT,
                        "These ports are like %s, but for their maps in PORT_QOS_MAP.",
                        kind->like_but_for_maps);
    if (kind->link.cable_is_from_name)
        profile_caution(profile, ENTRY_INDENT,
                        "%s: the file has no CABLE_LENGTH, so the cable is the one in the buffer "
                        "profile's name. If that is not its length, correct it here.",
                        name);
    if (kind->link.may_be_faster)
        profile_caution(profile, ENTRY_INDENT,
                        "%s: autoneg is on with no adv_speeds, so the link may come up faster. "
                        "Give --speed, the highest that the ports support.",
                        name);
    if (down == kind->port_count)
        profile_caution(profile, ENTRY_INDENT,
                        "%s: every port is shut down. Bring up %s, or remove this entry.", name,
                        kind->ports[0].name);
    else if (down > 0)
        profile_comment(profile, ENTRY_INDENT, "Shut down: %zu of these ports, listed last.", down);
}

/* "400G-300m", and "400G-300m-2" for the next kind with that speed and cable. */
static struct unit_text name_of(const struct link_kinds *kinds, const struct link_kind *kind)
{
    struct unit_text name = {""};
    int earlier = 0;
    for (const struct link_kind *other = kinds->items; other < kind; other++)
        earlier += other->link.speed_bps == kind->link.speed_bps &&
                   other->link.cable_mm == kind->link.cable_mm;
    text_append(name.text, sizeof(name.text), "%s-%s",
                quantity_text(QUANTITY_SPEED, kind->link.speed_bps).text,
                quantity_text(QUANTITY_LENGTH, kind->link.cable_mm).text);
    if (earlier > 0)
        text_append(name.text, sizeof(name.text), "-%d", earlier + 1);
    return name;
}

void link_kinds_write(const struct link_kinds *kinds, unsigned usual_lossless, FILE *profile)
{
    fputs("    links = (\n", profile);
    for (size_t i = 0; i < kinds->count; i++) {
        const struct link_kind *kind = &kinds->items[i];
        const struct unit_text name = name_of(kinds, kind);
        explain_kind(name.text, kind, profile);
        fprintf(profile, "%*s{ name = \"%s\"; # %zu port%s\n", ENTRY_INDENT, "", name.text,
                kind->port_count, kind->port_count == 1 ? "" : "s");
        write_interfaces(kind, profile);
        write_buffers(kind, profile);
        fprintf(profile, "%*sspeed = \"%s\"; cable = \"%s\"; mtu = %ld;", KEY_INDENT, "",
                quantity_text(QUANTITY_SPEED, kind->link.speed_bps).text,
                quantity_text(QUANTITY_LENGTH, kind->link.cable_mm).text, (long)kind->link.mtu);
        if (kind->lossless != usual_lossless)
            fprintf(profile, " lossless = [ %s ];", priority_list(kind->lossless).text);
        fputs(i + 1 < kinds->count ? " },\n" : " }\n", profile);
    }
    fputs("    );\n", profile);
}
