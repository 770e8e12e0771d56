/* Judges the headroom in a SONiC file, with a result for each row or port. */
#pragma once

#include "app/audit/reading.h"
#include "app/calc/sizing.h"

enum {
    MOST_AUDIT_RESULTS = 8192
};

struct audit {
    const char *path;
    const struct options *options;
    struct sizing_choices choices;
    struct results results;
    size_t at_measured_speed; /* results that could use the response in --from */
    const struct chip *chip;  /* that the file names, for the rows at hand; or NULL */
    struct results switches;  /* one for each chip of a database, until they join the results */
    struct readings readings; /* of a database */
};

/* Reads and judges the file at `path`. An error is a fault in the file or the flags. */
int audit_file(struct audit *audit, struct error *error);
/* The same for a command that wants the readings: the file must be a database, and no result
 * speaks for the whole. */
int audit_database_file(struct audit *audit, struct error *error);
/* The same for tables in memory, which it takes over. */
int audit_tables(struct audit *audit, json_t *root, struct error *error);
/* After any of those, whether it succeeded or not. */
void audit_release(struct audit *audit);

/* For the two readers below. NULL, with an error, if there are too many. */
struct result *audit_add(struct audit *audit, const char *subject, struct error *error);
/* Lets the flags change the sizing, and then judges by it. */
int audit_judge(struct audit *audit, struct sizing *sizing, int64_t configured_bytes,
                struct result *result, struct error *error);
/* From a text that holds the name of a SONiC platform or hardware SKU. NULL if none is known. */
const struct chip *platform_chip(const char *text);
/* That of --chip, or else the file's unless --cell says otherwise. May be NULL. */
const struct chip *audit_chip(const struct audit *audit);
/* A bare number is in Mb/s. */
int audit_parse_speed(const char *text, int64_t *speed_bps, struct error *error);
int audit_parse_cable(const char *text, int64_t *cable_mm, struct error *error);
int audit_parse_bytes(const char *text, int64_t *bytes, struct error *error);
int audit_parse_mtu(const char *text, int64_t *mtu, struct error *error);
int audit_parse_index(const char *text, int64_t *index, struct error *error);
int audit_parse_percent(const char *text, int64_t *percent, struct error *error);
/* A bare number of milliseconds. */
int audit_parse_milliseconds(const char *text, picos *time, struct error *error);

int audit_lookup_table(struct audit *audit, char *text, struct error *error);
