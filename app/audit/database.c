#include "app/audit/database.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "traffic/base/memory.h"

#define APPL_DB_ENDING "_TABLE"
#define DUPLICATE_REMEDY "SONiC would take only the last. Keep one"
#define FORM_FAULT "it is not of SONiC's form. Write \"TABLE\": {\"KEY\": {\"FIELD\": \"VALUE\"}}"

enum {
    MOST_JSON_VALUES = 1000000 /* jansson takes up to 250 B for each */
};

/* `field` is empty for a fault of the whole entry, and its key too for one of the whole table. */
static void complain(struct database *database, struct entry entry, const char *field,
                     const char *fault)
{
    if (database->status == 0)
        database->status = error_set(
            &database->fault, -EINVAL, "%s: %.60s%s%.60s%s%.80s: %s%s%s", database->path,
            database->namespace, database->namespace[0] != '\0' ? ": " : "", entry.table,
            entry.key[0] != '\0' ? "|" : "", entry.key, field, field[0] != '\0' ? ": " : "", fault);
}

/* "3", "3-4" or "3,4". Any index past the eight priorities sets the bit after theirs. */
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
        if (last >= PRIORITIES)
            *bits |= 1U << PRIORITIES;
    }
    return true;
}

struct name {
    char text[TEXT_BYTES];
};

/* From "NAME" or "[TABLE|NAME]". */
static struct name referred_name(const json_t *fields, const char *field)
{
    const char *reference = database_text(fields, field);
    struct name name;
    if (reference[0] == '[' && strpbrk(reference, "|:"))
        reference = strpbrk(reference, "|:") + 1;
    snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(reference, "]"), reference);
    return name;
}

/* False if one of the indexes already has another buffer profile. */
static bool file_under(json_t *by_port, const char *port, size_t length, unsigned indexes,
                       json_t *fields)
{
    json_t *slots = json_object_getn(by_port, port, length);
    if (!slots) {
        slots = json_pack("[nnnnnnnn]");
        json_object_setn_new(by_port, port, length, slots);
    }
    for (size_t index = 0; index < PRIORITIES; index++) {
        const json_t *earlier = json_array_get(slots, index);
        if ((indexes >> index & 1) == 0)
            continue;
        if (json_is_object(earlier) && earlier != fields &&
            strcmp(referred_name(earlier, "profile").text, referred_name(fields, "profile").text) !=
                0)
            return false;
        json_array_set(slots, index, fields);
    }
    return true;
}

/* Keys are "PORT,PORT|INDEXES", or just the ports. Returns what is wrong, or NULL. */
static const char *sort_entry(json_t *by_port, struct entry entry, bool has_indexes)
{
    const char *end = has_indexes ? strrchr(entry.key, '|') : entry.key + strlen(entry.key);
    unsigned indexes = 0;
    if (has_indexes && (!end || !parse_indexes(end + 1, &indexes)))
        return "the key is not of SONiC's form. Give one such as \"Ethernet0|3-4\"";
    for (const char *port = entry.key; port < end; port += strcspn(port, ",") + 1) {
        const size_t length = (size_t)min_i64((int64_t)strcspn(port, ","), end - port);
        const json_t *earlier = json_object_getn(by_port, port, length);
        if (!has_indexes && earlier && !json_equal(earlier, entry.fields))
            return "an earlier entry gives one of these ports other settings. Keep one";
        if (!has_indexes)
            json_object_setn(by_port, port, length, entry.fields);
        else if (!file_under(by_port, port, length, indexes, entry.fields))
            return "an earlier entry gives one of these groups another profile. Keep one";
        if (json_object_size(by_port) > MOST_DATABASE_PORTS)
            return "the table has too many ports. Split the file";
    }
    return NULL;
}

static json_t *sort_by_port(struct database *database, const char *table, bool has_indexes)
{
    json_t *by_port = json_object();
    struct entry entry = {.table = table};
    json_object_foreach(json_object_get(database->root, table), entry.key, entry.fields)
    {
        const char *fault = database->status == 0 ? sort_entry(by_port, entry, has_indexes) : NULL;
        if (fault)
            complain(database, entry, "", fault);
    }
    return by_port;
}

/* A dump of the running database has keys such as "PORT|Ethernet0", and may wrap the fields. */
static void nest_dumped_keys(json_t *root)
{
    json_t *tables = json_object();
    const char *key = NULL;
    json_t *fields = NULL;
    void *next = NULL;
    json_object_foreach_safe(root, next, key, fields)
    {
        const size_t length = strcspn(key, "|");
        json_t *wrapped = json_object_get(fields, "value");
        if (key[length] == '\0')
            continue;
        if (!json_object_getn(tables, key, length))
            json_object_setn_new(tables, key, length, json_object());
        json_object_set(json_object_getn(tables, key, length), key + length + 1,
                        json_is_object(wrapped) ? wrapped : fields);
        json_object_del(root, key);
    }
    json_object_update_recursive(root, tables);
    json_decref(tables);
}

static void put_as_dumped(json_t *entries, const char *table, const char *key, json_t *fields)
{
    char dumped[TEXT_BYTES];
    snprintf(dumped, sizeof(dumped), "%s|%s", table, key);
    if (strchr(dumped, ':'))
        *strchr(dumped, ':') = '|';
    json_object_set_nocheck(entries, dumped, fields);
}

/* APPL_DB has keys such as "BUFFER_PG_TABLE:Ethernet0:3-4", or those in two levels. Returns whether
 * there were any. */
static bool rename_appl_db_keys(json_t *root)
{
    static const char *const tables[] = {"PORT", "BUFFER_PG", "BUFFER_PROFILE", "BUFFER_POOL"};
    json_t *renamed = json_object();
    const char *key = NULL;
    json_t *fields = NULL;
    json_object_foreach(root, key, fields)
    {
        for (size_t i = 0; i < COUNT_OF(tables); i++) {
            char start[NAME_BYTES];
            const size_t length =
                (size_t)snprintf(start, sizeof(start), "%s" APPL_DB_ENDING, tables[i]);
            if (strncmp(key, start, length) != 0)
                continue;
            const char *inner = NULL;
            json_t *inner_fields = NULL;
            if (key[length] == ':')
                put_as_dumped(renamed, tables[i], key + length + 1, fields);
            json_object_foreach(key[length] == '\0' ? fields : NULL, inner, inner_fields)
                put_as_dumped(renamed, tables[i], inner, inner_fields);
        }
    }
    const bool found = json_object_size(renamed) > 0;
    json_object_update_new(root, renamed);
    return found;
}

/* A file that was put together by hand may repeat keys elsewhere, which changes no verdict. */
static bool is_read_table(const char *key)
{
    static const char *const beginnings[] = {
        "PORT|",   "PORT_QOS_MAP|", "CABLE_LENGTH|",    "BUFFER_P",         "QUEUE|",
        "TC_TO_",  "WRED_PROFILE|", "DEVICE_METADATA|", "DEFAULT_LOSSLESS", "LOSSLESS_",
        "PFC_WD|", "PORT_TABLE",    "DSCP_TO_TC_MAP|",  "localhost|",       "asic"};
    char table[NAME_BYTES];
    snprintf(table, sizeof(table), "%.60s|", key);
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (strncmp(table, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return false;
}

static int line_of(const char *text, const char *place)
{
    int line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

/* jansson can reject duplicates only in all that it reads, so it is given one table at a time. The
 * text is a valid object. */
static int check_duplicates(const char *path, const char *text, struct error *error)
{
    const size_t flags = JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL;
    const char *end = text + strlen(text);
    json_t *seen = json_object();
    json_error_t fault;
    int status = 0;
    for (const char *at = strchr(text, '"'); status == 0 && at; at = strchr(at, '"')) {
        json_t *key = memory_checked(json_loadb(at, (size_t)(end - at), flags, &fault));
        const char *name = json_string_value(key);
        const bool is_read = is_read_table(name);
        const char *table_start = at;
        at = strchr(at + fault.position, ':') + 1;
        json_t *table = json_loadb(at, (size_t)(end - at),
                                   flags | (is_read ? JSON_REJECT_DUPLICATES : 0), &fault);
        at += fault.position;
        if (!table || (is_read && json_object_get(seen, name)))
            status = error_set(error, -EINVAL, "%s:%d: %.80s: %s. " DUPLICATE_REMEDY, path,
                               line_of(text, table ? table_start : at), name,
                               table ? "duplicate table" : fault.text);
        json_object_set_new(seen, name, json_true());
        json_decref(table);
        json_decref(key);
    }
    json_decref(seen);
    return status;
}

/* No fewer than there are. */
static size_t count_values(const char *text)
{
    size_t count = 0;
    for (; *text != '\0'; text++)
        count += *text == '{' || *text == '[' || *text == ',';
    return count;
}

json_t *database_load(const char *path, const char *text, struct error *error)
{
    json_error_t fault;
    if (count_values(text) > MOST_JSON_VALUES) {
        error_set(error, 0,
                  "%s: it can have at most %d values. Leave out the tables that are not about "
                  "ports, buffers or QoS",
                  path, MOST_JSON_VALUES);
        return NULL;
    }
    json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, &fault);
    if (!root)
        error_set(error, 0, "%s:%d: %s. Give the file as `config save` wrote it", path, fault.line,
                  fault.text);
    else if (!json_is_object(root) || check_duplicates(path, text, error) == 0)
        return root;
    json_decref(root);
    return NULL;
}

/* A table of another form would be read as if it were empty, and defaults would be judged in place
 * of what it says. */
static void check_forms(struct database *database)
{
    static const char *const tables[] = {"DEVICE_METADATA",
                                         "PORT",
                                         "PORT_QOS_MAP",
                                         "CABLE_LENGTH",
                                         "BUFFER_POOL",
                                         "BUFFER_PROFILE",
                                         "BUFFER_PG",
                                         "QUEUE",
                                         "TC_TO_PRIORITY_GROUP_MAP",
                                         "LOSSLESS_TRAFFIC_PATTERN",
                                         "DEFAULT_LOSSLESS_BUFFER_PARAMETER"};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct entry entry = {tables[i], "", NULL};
        json_t *table = json_object_get(database->root, entry.table);
        if (table && !json_is_object(table))
            complain(database, entry, "", FORM_FAULT);
        json_object_foreach(table, entry.key, entry.fields) if (!json_is_object(entry.fields))
            complain(database, entry, "", FORM_FAULT);
    }
}

bool database_has_ports(const struct database *database)
{
    return json_object_get(database->root, "PORT") || json_object_get(database->root, "BUFFER_PG");
}

void database_open(struct database *database, const char *path, const char *namespace, json_t *root)
{
    *database = (struct database){.path = path, .namespace = namespace, .root = root};
    nest_dumped_keys(root);
    database->is_appl_db = !database_has_ports(database) && rename_appl_db_keys(root);
    if (database->is_appl_db)
        nest_dumped_keys(root);
    check_forms(database);
    struct entry port = {.table = "PORT"};
    json_object_foreach(json_object_get(root, port.table), port.key, port.fields)
        database->has_port_up |= strcmp(database_text(port.fields, "admin_status"), "up") == 0;
    database->groups = sort_by_port(database, "BUFFER_PG", true);
    database->queues = sort_by_port(database, "QUEUE", true);
    database->maps = sort_by_port(database, "PORT_QOS_MAP", false);
    database->ports = json_copy(database->groups);
    json_object_update_missing(database->ports, database->maps);
    json_object_del(database->ports, "global");
    if (json_object_size(json_object_get(database->root, "CABLE_LENGTH")) > MOST_CABLE_TABLES)
        complain(database, database_first(database, "CABLE_LENGTH"), "",
                 "there are too many such entries. Put all the ports in one");
}

void database_close(struct database *database)
{
    json_decref(database->groups);
    json_decref(database->queues);
    json_decref(database->maps);
    json_decref(database->ports);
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
    return entry_at(table, json_object_iter_at(json_object_get(database->root, table),
                                               referred_name(fields, field).text));
}

struct entry database_first(const struct database *database, const char *table)
{
    return entry_at(table, json_object_iter(json_object_get(database->root, table)));
}

const char *database_text(const json_t *fields, const char *field)
{
    const json_t *value = json_object_get(fields, field);
    if (!json_is_string(value))
        return "";
    return json_string_length(value) < TEXT_BYTES ? json_string_value(value) : "?";
}

/* SONiC writes strings, and people also write numbers. False if the field is absent. */
static bool spell(struct database *database, struct entry entry, const char *field,
                  char text[TEXT_BYTES])
{
    const json_t *value = json_object_get(entry.fields, field);
    if (json_is_number(value)) {
        snprintf(text, TEXT_BYTES, "%.15g", json_number_value(value));
        return true;
    }
    if (json_is_string(value)) {
        snprintf(text, TEXT_BYTES, "%s", database_text(entry.fields, field));
        return strcmp(text, "None") != 0;
    }
    if (value && !json_is_null(value))
        complain(database, entry, field,
                 "it is no string or number. Give one string, with commas between any items");
    return false;
}

int64_t database_number(struct database *database, struct entry entry, const char *field,
                        value_parser *parse)
{
    char text[TEXT_BYTES];
    struct error fault;
    int64_t number = UNSET;
    if (!spell(database, entry, field, text) || parse(text, &number, &fault) == 0)
        return number;
    complain(database, entry, field, fault.text);
    return UNSET;
}

unsigned database_priorities(struct database *database, struct entry entry, const char *field)
{
    char text[TEXT_BYTES];
    unsigned bits = 0;
    if (!spell(database, entry, field, text) ||
        (parse_indexes(text, &bits) && bits >> PRIORITIES == 0))
        return bits;
    complain(database, entry, field,
             "it is no list of priorities from 0 to 7. Give one such as \"3,4\"");
    return 0;
}

bool database_port_is_down(const struct database *database, const char *port)
{
    const char *own = database_text(database_entry(database, "PORT", port).fields, "admin_status");
    return strcmp(own, "down") == 0 || (own[0] == '\0' && database->has_port_up);
}

bool database_has_dynamic_buffers(const struct database *database)
{
    return strcmp(database_metadata(database, "buffer_model"), "dynamic") == 0;
}

const char *database_metadata(const struct database *database, const char *field)
{
    return database_text(database_entry(database, "DEVICE_METADATA", "localhost").fields, field);
}
