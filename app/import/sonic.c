#include "app/import/sonic.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "app/audit/port.h"
#include "app/calc/calculation.h"
#include "app/import/profile_text.h"
#include "app/import/sonic_qos.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

enum {
    INDENT = 4,
    ROCE_PRIORITY = 3
};

/* A field of DEVICE_METADATA, which a switch with several chips may have only for its host. */
static const char *metadata(const struct audit *audit, const char *field)
{
    const struct database host = {.root = json_object_get(audit->readings.root, "localhost")};
    const char *text = database_metadata(&host, field);
    return text[0] != '\0' ? text : database_metadata(audit->readings.databases[0], field);
}

static void write_text(int indent, const char *key, const char *text, FILE *profile)
{
    if (text[0] != '\0')
        fprintf(profile, "%*s%s = %s;\n", indent, "", key, quoted(text, TEXT_BYTES).text);
}

/* The tester's name for the mode that all the lossless ports have, or NULL. */
static const char *common_fec(const struct readings *readings)
{
    static const char *const modes[][2] = {{"rs", "rs"}, {"fc", "baser"}, {"none", "off"}};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        bool is_common = true;
        for (size_t i = 0; i < readings->group_count; i++) {
            const struct group_reading *each = &readings->groups[i];
            const json_t *port = database_entry(each->database, "PORT", each->groups.port).fields;
            is_common &= strcmp(database_text(port, "fec"), modes[mode][0]) == 0;
        }
        if (is_common)
            return modes[mode][1];
    }
    return NULL;
}

/* The first entry with the port as a part of its key, as in "Vlan10|Ethernet0". */
static struct entry entry_with(const struct database *database, const char *table, const char *port)
{
    struct entry entry = {.table = table};
    const size_t length = strlen(port);
    json_object_foreach(json_object_get(database->root, table), entry.key, entry.fields)
    {
        const char *last = strrchr(entry.key, '|');
        if ((strcspn(entry.key, "|") == length && strncmp(entry.key, port, length) == 0) ||
            (last && strcmp(last + 1, port) == 0))
            return entry;
    }
    return (struct entry){table, "", NULL};
}

/* The tester sends untagged frames within one VLAN unless it is told otherwise. */
static void explain_forwarding(const struct link_kind *kind, FILE *profile)
{
    const struct database *database = link_kind_first(kind)->database;
    const char *port = kind->ports[0].name;
    const struct entry vlan = entry_with(database, "VLAN_MEMBER", port);
    if (entry_with(database, "PORTCHANNEL_MEMBER", port).fields)
        profile_comment(profile, 0,
                        "%s is in a PortChannel, and the tester has no LACP. Take it out for the "
                        "run.",
                        port);
    else if (entry_with(database, "INTERFACE", port).fields)
        profile_comment(profile, 0, "%s is routed, so give both ports an address and a gateway.",
                        port);
    else if (strcmp(database_text(vlan.fields, "tagging_mode"), "tagged") == 0)
        profile_comment(profile, 0, "%s is tagged in %.*s, so give traffic.vlan.", port,
                        (int)strcspn(vlan.key, "|"), vlan.key);
}

static void write_tester(const struct audit *audit, const struct link_kinds *kinds,
                         unsigned lossless, FILE *profile)
{
    const char *fec = common_fec(&audit->readings);
    int64_t fastest = 0;
    for (size_t i = 0; i < kinds->count; i++)
        fastest = max_i64(fastest, kinds->items[i].link.speed_bps);
    fputs("\n# Fill in the tester's ports, from `pfcbench ports`, and their speed if it is lower.\n"
          "# Add link.cable, the length of the lab's cables; `cores`, an idle CPU to poll on; and\n"
          "# `calibration`, the file that `pfcbench calibrate` writes.\n",
          profile);
    for (size_t i = 0; i < kinds->count; i++)
        explain_forwarding(&kinds->items[i], profile);
    fputs("ports = (\n"
          "    { name = \"a\"; device = \"FILL-IN-A\"; }, # sends the data\n"
          "    { name = \"b\"; device = \"FILL-IN-B\"; }  # receives it, and sends the pauses\n"
          ");\n",
          profile);
    fprintf(profile, "link = { speed = \"%s\";", quantity_text(QUANTITY_SPEED, fastest).text);
    if (fec)
        fprintf(profile, " fec = \"%s\";", fec);
    fprintf(profile, " };\ntraffic = { priority = %d; };\n",
            lossless >> ROCE_PRIORITY & 1 ? ROCE_PRIORITY : __builtin_ctz(lossless));
}

/* Only a file that `config --against` could read again, under a name that a profile can hold. */
static void write_source(const struct audit *audit, FILE *profile)
{
    struct stat file;
    char *path = realpath(audit->path, NULL);
    char *clean = text_clean(path ? path : "", true);
    if (path && strlen(path) < TEXT_BYTES && strcmp(clean, path) == 0 && stat(path, &file) == 0 &&
        S_ISREG(file.st_mode) && !audit->readings.databases[0]->is_appl_db)
        write_text(INDENT, "config_db", path, profile);
    free(clean);
    free(path);
}

/* The most buffer that the headroom could have, or UNSET. Ports that share a headroom pool have
 * only their own chip's buffer, and those that don't are added up over all the chips. */
static int64_t buffer_bytes(const struct readings *readings)
{
    int64_t sum = 0;
    int64_t smallest_shared = NEVER;
    for (size_t i = 0; i < readings->pool_count; i++) {
        const struct pool_reading *pool = &readings->pools[i];
        const int64_t outside = pool->totals.reserved_bytes + pool->totals.shared_bytes;
        const int64_t bytes = pool->size_bytes + (reserves_outside_pool(pool->chip) ? outside : 0);
        if (pool->size_bytes == UNSET)
            return UNSET;
        sum += bytes;
        if (pool->totals.shared_bytes > 0)
            smallest_shared = min_i64(smallest_shared, bytes);
    }
    return sum > 0 ? max_i64(KIB, min_i64(sum, smallest_shared)) : UNSET;
}

static void write_device(const struct audit *audit, const struct link_kinds *kinds,
                         unsigned lossless, FILE *profile)
{
    const struct chip *chip = audit_chip(audit);
    const int64_t buffer = buffer_bytes(&audit->readings);
    fputs("\n# What the switch is set to.\ndevice = {\n", profile);
    write_text(INDENT, "product", metadata(audit, "hwsku"), profile);
    write_source(audit, profile);
    if (chip)
        write_text(INDENT, "cell", chip->name, profile);
    else
        profile_caution(profile, INDENT,
                        "DEVICE_METADATA names no platform whose chip is known, so --model has the "
                        "cells of a stock chip. Give --chip, or set device.cell to their size.");
    if (buffer != UNSET)
        fprintf(profile, "%*sbuffer = \"%ldB\";\n", INDENT, "", (long)buffer);
    else
        profile_comment(profile, INDENT,
                        "BUFFER_POOL gives no size. Set `buffer` to judge the total headroom.");
    for (size_t i = 0; i < audit->switches.count; i++)
        if (audit->switches.items[i]->verdict == VERDICT_FAIL)
            profile_caution(profile, INDENT, "`pfcbench audit` fails this buffer. %s",
                            audit->switches.items[i]->reason);
    fprintf(profile, "%*slossless = [ %s ];\n", INDENT, "", priority_list(lossless).text);
    sonic_write_qos(audit, kinds, profile);
    fputs("};\n", profile);
}

/* Groups that look lossless but never pause are in no kind, so no run would speak of them. */
static void mention_left_out(const struct readings *readings, FILE *profile)
{
    const struct group_reading *first = NULL;
    size_t count = 0;
    for (size_t i = readings->group_count; i-- > 0;) {
        if (readings->groups[i].priorities != 0)
            continue;
        first = &readings->groups[i];
        count++;
    }
    if (first)
        profile_caution(profile, INDENT,
                        "Left out, since pfc_enable in PORT_QOS_MAP has no priority for them: %zu "
                        "of BUFFER_PG's lossless entries, such as %s. `pfcbench audit` lists them.",
                        count, first->result->subject);
    if (!port_pfc_is_recorded(readings->databases[0]))
        profile_caution(profile, INDENT,
                        "The file does not say where PFC is on, so each lossless group is taken "
                        "for the priority of its number.");
}

static void write_deployment(const struct readings *readings, const struct link_kinds *kinds,
                             unsigned lossless, FILE *profile)
{
    int64_t pool = NEVER;
    for (size_t i = 0; i < readings->pool_count; i++)
        if (readings->pools[i].totals.shared_bytes > 0)
            pool = min_i64(pool, readings->pools[i].totals.shared_bytes);
    fputs("\n# Production, with an entry for each kind of port. Every frame may be of the worst "
          "size, and every\n# peer as slow as the standard allows. If you know better, give "
          "small_packets and peer_response.\ndeployment = {\n",
          profile);
    if (pool != NEVER)
        fprintf(profile, "%*sheadroom_pool = \"%ldB\";%s\n", INDENT, "", (long)pool,
                readings->pool_count > 1 ? " # the smallest of several" : "");
    mention_left_out(readings, profile);
    link_kinds_write(kinds, lossless, profile);
    fputs("};\n", profile);
}

/* The priorities that most ports have. */
static unsigned usual_lossless(const struct link_kinds *kinds)
{
    size_t ports[1U << PRIORITIES] = {0};
    unsigned usual = kinds->items[0].lossless;
    for (const struct link_kind *kind = kinds->items; kind < kinds->items + kinds->count; kind++) {
        ports[kind->lossless] += kind->port_count;
        usual = ports[kind->lossless] > ports[usual] ? kind->lossless : usual;
    }
    return usual;
}

static int write_profile(const struct audit *audit, const struct link_kinds *kinds, FILE *profile,
                         struct error *error)
{
    const struct readings *readings = &audit->readings;
    const unsigned lossless = usual_lossless(kinds);
    profile_comment(profile, 0, "Imported from %s. `pfcbench run --model` rehearses it as it is.",
                    basename(audit->path));
    write_text(0, "name", metadata(audit, "hostname"), profile);
    write_tester(audit, kinds, lossless, profile);
    write_device(audit, kinds, lossless, profile);
    write_deployment(readings, kinds, lossless, profile);
    if (audit_chip(audit))
        fprintf(profile, "\n# Only for a rehearsal with --model.\nmodel = { chip = \"%s\"; };\n",
                audit_chip(audit)->name);
    for (size_t i = 0; i < readings->database_count; i++)
        if (readings->databases[i]->status != 0)
            return error_set(error, -EINVAL, "%s", readings->databases[i]->fault.text);
    return 0;
}

static int read_flags(struct audit *audit, struct error *error)
{
    const char *chip = audit->options->given[OPTION_CHIP];
    if (sizing_read_options(audit->options, UNSET, &audit->choices, error) != 0)
        return error_set(error, -EINVAL, "--chip: %s", error->text);
    if (!chip || chip_find(chip))
        return 0;
    return error_set(error, -EINVAL,
                     "--chip: give a name such as trident-3. For another chip, leave this out and "
                     "set device.cell in the profile");
}

int import_sonic(const struct options *options, FILE *profile, struct error *error)
{
    struct audit audit = {.path = options->operands.items[0], .options = options};
    struct link_kinds *kinds = memory_zeroed(1, sizeof(*kinds));
    int status = read_flags(&audit, error);
    if (status == 0)
        status = audit_database_file(&audit, error);
    if (status == 0)
        status = link_kinds_find(&audit, kinds, error);
    if (status == 0)
        status = write_profile(&audit, kinds, profile, error);
    free(kinds);
    audit_release(&audit);
    return status;
}
