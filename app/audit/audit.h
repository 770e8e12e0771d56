/* Judges the headroom in a SONiC file, with a result for each row or port. */
#pragma once

#include "app/audit/reading.h"
#include "app/audit/values.h"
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

/* Adds the result for a row or a port. NULL, with an error, if there are too many. */
struct result *audit_add(struct audit *audit, const char *subject, struct error *error);
/* Lets the flags change the sizing, and then judges by it. */
int audit_judge(struct audit *audit, struct sizing *sizing, int64_t configured_bytes,
                struct result *result, struct error *error);
/* From a text that holds the name of a SONiC platform or hardware SKU. NULL if none is known. */
const struct chip *platform_chip(const char *text);
/* That of --chip, or else the file's unless --cell says otherwise. May be NULL. */
const struct chip *audit_chip(const struct audit *audit);
/* Judges each row of a pg_profile_lookup.ini, whose text it cuts up. */
int audit_lookup_table(struct audit *audit, char *text, struct error *error);
