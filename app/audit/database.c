#include "app/audit/database.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void complain(struct database *database, struct entry entry, const char *field,
                     const char *fault)
{
    if (database->status == 0)
        database->status = error_set(database->error, -EINVAL, "%s|%.80s: %s: %s", entry.table,
                                     entry.key, field, fault);
}

/* "3", "3-4" or "3,4". Queues past the eight priorities are left out. */
static bool parse_indexes(const char *text, unsigned *bits)
{
    *bits = 0;
    for (char *end = NULL; *text != '\0'; text = end + strspn(end, ", ")) {
        if (!isdigit((unsigned char)*text))
            return false;
        const long first = strtol(text, &end, 10);
        const bool is_range = end[0] == '-' && isdigit((unsigned char)end[1]);
        const long last = is_range ? strtol(end + 1, &end, 10) : first;
        if (last < first)
            return false;
        for (long index = first; index <= last && index < PRIORITIES; index++)
            *bits |= 1U << index;
    }
    return true;
}

static void file_under(json_t *by_port, const char *port, size_t length, unsigned indexes,
                       json_t *fields)
{
    json_t *slots = json_object_getn(by_port, port, length);
    if (!slots) {
        slots = json_pack("[nnnnnnnn]");
        json_object_setn_new(by_port, port, length, slots);
    }
    for (size_t index = 0; index < PRIORITIES; index++)
        if (indexes >> index & 1)
            json_array_set(slots, index, fields);
}

/* Keys are "PORT,PORT|INDEXES", or just the ports. */
static json_t *sort_by_port(struct database *database, const char *table, bool has_indexes)
{
    json_t *by_port = json_object();
    const char *key = NULL;
    json_t *fields = NULL;
    json_object_foreach(json_object_get(database->root, table), key, fields)
    {
        const char *end = has_indexes ? strrchr(key, '|') : key + strlen(key);
        unsigned indexes = 0;
        if (!json_is_object(fields) ||
            (has_indexes && (!end || !parse_indexes(end + 1, &indexes)))) {
            complain(database, (struct entry){table, key, fields}, "the entry",
                     "it is not of SONiC's form, such as \"Ethernet0|3-4\": {...}");
            continue;
        }
        for (const char *port = key; port < end; port += strcspn(port, ",") + 1) {
            const size_t length = (size_t)min_i64((int64_t)strcspn(port, ","), end - port);
            if (has_indexes)
                file_under(by_port, port, length, indexes, fields);
            else
                json_object_setn(by_port, port, length, fields);
        }
    }
    return by_port;
}

/* A dump of the running database has keys such as "PORT|Ethernet0", and may wrap the fields. */
static void nest_dumped_keys(json_t *root)
{
    json_t *tables = json_object();
    const char *key = NULL;
    json_t *fields = NULL;
    json_object_foreach(root, key, fields)
    {
        const size_t length = strcspn(key, "|");
        json_t *wrapped = json_object_get(fields, "value");
        if (key[length] == '\0')
            continue;
        if (!json_object_getn(tables, key, length))
            json_object_setn_new(tables, key, length, json_object());
        json_object_set(json_object_getn(tables, key, length), key + length + 1,
                        json_is_object(wrapped) ? wrapped : fields);
    }
    json_object_update_recursive(root, tables);
    json_decref(tables);
}

int database_open(struct database *database, const char *path, const char *text,
                  struct error *error)
{
    json_error_t fault;
    *database = (struct database){.root = json_loads(text, 0, &fault), .error = error};
    if (!database->root)
        return error_set(error, -EINVAL, "%s:%d: %s. Give the file as `config save` wrote it", path,
                         fault.line, fault.text);
    nest_dumped_keys(database->root);
    database->groups = sort_by_port(database, "BUFFER_PG", true);
    database->queues = sort_by_port(database, "QUEUE", true);
    database->maps = sort_by_port(database, "PORT_QOS_MAP", false);
    return 0;
}

void database_close(struct database *database)
{
    json_decref(database->root);
    json_decref(database->groups);
    json_decref(database->queues);
    json_decref(database->maps);
}

struct entry database_entry(const struct database *database, const char *table, const char *key)
{
    return (struct entry){table, key, json_object_get(json_object_get(database->root, table), key)};
}

static struct entry entry_at(const char *table, void *place)
{
    if (!place)
        return (struct entry){table, "", NULL};
    return (struct entry){table, json_object_iter_key(place), json_object_iter_value(place)};
}

struct entry database_follow(const struct database *database, json_t *fields, const char *field,
                             const char *table)
{
    const char *reference = database_text(fields, field);
    char name[TEXT_BYTES];
    if (reference[0] == '[' && strpbrk(reference, "|:"))
        reference = strpbrk(reference, "|:") + 1;
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(reference, "]"), reference);
    return entry_at(table, json_object_iter_at(json_object_get(database->root, table), name));
}

struct entry database_first(const struct database *database, const char *table)
{
    return entry_at(table, json_object_iter(json_object_get(database->root, table)));
}

const char *database_text(const json_t *fields, const char *field)
{
    const char *text = json_string_value(json_object_get(fields, field));
    return text ? text : "";
}

/* SONiC writes strings, and people also write numbers. False if the field is absent. */
static bool spell(struct entry entry, const char *field, char *text, size_t size)
{
    const json_t *value = json_object_get(entry.fields, field);
    if (json_is_number(value))
        snprintf(text, size, "%.15g", json_number_value(value));
    else
        snprintf(text, size, "%s", json_is_string(value) ? json_string_value(value) : "?");
    return value && !json_is_null(value) && strcmp(text, "None") != 0;
}

int64_t database_number(struct database *database, struct entry entry, const char *field,
                        value_parser *parse)
{
    char text[NAME_BYTES];
    struct error fault;
    int64_t number = UNSET;
    if (!spell(entry, field, text, sizeof(text)) || parse(text, &number, &fault) == 0)
        return number;
    complain(database, entry, field, fault.text);
    return UNSET;
}

unsigned database_indexes(struct database *database, struct entry entry, const char *field)
{
    char text[NAME_BYTES];
    unsigned bits = 0;
    if (spell(entry, field, text, sizeof(text)) && !parse_indexes(text, &bits))
        complain(database, entry, field, "it is no list of priorities. Give one such as \"3,4\"");
    return bits;
}

/* The SN2000 series has Spectrum-1, and so on; SN5640's Spectrum-5 has the figures of -4. */
const struct chip *database_chip(const struct database *database)
{
    static const char *const by_series[] = {"spectrum-1", "spectrum-2", "spectrum-3", "spectrum-4",
                                            "spectrum-6"};
    static const char *const prefixes[] = {"mlnx_msn", "nvidia_sn", "ACS-MSN", "ACS-SN",
                                           "Mellanox-SN"};
    const json_t *about = database_entry(database, "DEVICE_METADATA", "localhost").fields;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *at = strstr(database_text(about, "platform"), prefixes[i]);
        at = at ? at : strstr(database_text(about, "hwsku"), prefixes[i]);
        const int series = at ? at[strlen(prefixes[i])] : 0;
        if (series >= '2' && series <= '6')
            return chip_find(by_series[series - '2']);
    }
    return NULL;
}
