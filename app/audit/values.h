/* The values in SONiC's files. Each of these is a value_parser. */
#pragma once

#include "app/audit/database.h"

/* A bare number is in Mb/s. */
int audit_parse_speed(const char *text, int64_t *speed_bps, struct error *error);
int audit_parse_cable(const char *text, int64_t *cable_mm, struct error *error);
int audit_parse_bytes(const char *text, int64_t *bytes, struct error *error);
int audit_parse_mtu(const char *text, int64_t *mtu, struct error *error);
int audit_parse_index(const char *text, int64_t *index, struct error *error);
int audit_parse_percent(const char *text, int64_t *percent, struct error *error);
/* A bare number of milliseconds. */
int audit_parse_milliseconds(const char *text, picos *time, struct error *error);
/* The power of two in a profile's dynamic_th. */
int audit_parse_exponent(const char *text, int64_t *exponent, struct error *error);

/* A field that is a size; UNSET if it is absent. */
static inline int64_t bytes_in(struct database *database, struct entry entry, const char *field)
{
    return database_number(database, entry, field, audit_parse_bytes);
}
