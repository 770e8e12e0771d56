/* The tables of a config_db.json, in the spellings of old and new SONiC releases. */
#pragma once

#include <jansson.h>

#include "pfc_engine/formula/chip.h"
#include "pfc_engine/setup.h"
#include "traffic/error.h"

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
    const char *text;
    json_t *root;
    /* For each port, with lists and ranges spelt out: its fields, or an array of them by index. */
    json_t *groups; /* BUFFER_PG */
    json_t *queues; /* QUEUE */
    json_t *maps;   /* PORT_QOS_MAP */
    /* The first value that could not be read, with its place. Reading goes on as if it were
     * absent. */
    int status;
    struct error fault;
};

typedef int value_parser(const char *text, int64_t *value, struct error *error);

/* The path and the text must outlast the database. After an error there is nothing to close. */
int database_open(struct database *database, const char *path, const char *text,
                  struct error *error);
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
/* A bit for each index in a field such as "3,4". */
unsigned database_indexes(struct database *database, struct entry entry, const char *field);
/* From the platform's name, which tells the chip only on NVIDIA's switches. May be NULL. */
const struct chip *database_chip(const struct database *database);
