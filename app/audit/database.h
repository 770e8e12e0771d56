/* One chip's tables, from a config_db.json or a dump of APPL_DB, in the spellings of old and new
 * SONiC releases. */
#pragma once

#include <jansson.h>

#include "pfc_engine/config/setup.h"
#include "traffic/base/error.h"

struct entry {
    const char *table;
    const char *key;
    json_t *fields; /* NULL if there is no such entry */
};

enum {
    MOST_DATABASE_PORTS = 8192,
    MOST_CABLE_TABLES = 64 /* each is searched for each port; SONiC has one */
};

struct database {
    const char *path;
    const char *namespace; /* such as "asic1"; "" in a file of one chip */
    bool is_appl_db;       /* which has the headroom in use, but neither PFC nor cables */
    bool has_port_up;
    json_t *root; /* borrowed */
    /* For each port, with lists and ranges spelt out: its fields, or an array of them by index. */
    json_t *groups; /* BUFFER_PG */
    json_t *queues; /* QUEUE */
    json_t *maps;   /* PORT_QOS_MAP */
    json_t *ports;  /* its keys are the ports that have groups or maps */
    /* The first value that could not be read, with its place. Reading goes on as if it were
     * absent. */
    int status;
    struct error fault;
};

typedef int value_parser(const char *text, int64_t *value, struct error *error);

/* The whole file, which the caller releases; or NULL. */
json_t *database_load(const char *path, const char *text, struct error *error);
/* All that is given must outlast the database. */
void database_open(struct database *database, const char *path, const char *namespace,
                   json_t *root);
/* Whether it has a table of ports or of priority groups. */
bool database_has_ports(const struct database *database);
void database_close(struct database *database);

struct entry database_entry(const struct database *database, const char *table, const char *key);
/* The entry of `table` that a field names, as "NAME" or "[TABLE|NAME]". */
struct entry database_follow(const struct database *database, json_t *fields, const char *field,
                             const char *table);
/* For a table that has only one. */
struct entry database_first(const struct database *database, const char *table);
/* "" if it is absent or no string, and "?" if it is longer than any name or number. */
const char *database_text(const json_t *fields, const char *field);
/* UNSET if it is absent. */
int64_t database_number(struct database *database, struct entry entry, const char *field,
                        value_parser *parse);
/* A bit for each priority in a field such as "3,4". */
unsigned database_priorities(struct database *database, struct entry entry, const char *field);
/* To SONiC a port with no status is down, but a file that gives none at all is only a part. */
bool database_port_is_down(const struct database *database, const char *port);
bool database_has_dynamic_buffers(const struct database *database);
/* A field of DEVICE_METADATA. */
const char *database_metadata(const struct database *database, const char *field);
