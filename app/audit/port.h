/* One port of a config_db.json. */
#pragma once

#include "app/audit/pools.h"

/* Adds one result and one reading, and a claim if the groups have a headroom. */
int port_judge(struct audit *audit, struct database *database, const struct lossless_groups *groups,
               struct pool_claims *claims, struct error *error);
/* Through one of the port's maps; the priority itself if that does not say. */
int port_map(struct database *database, const char *port, const char *field, const char *table,
             int priority);
/* The WRED profile of the queue to which a priority leads. It has no fields if there is none. */
struct entry port_wred(struct database *database, const char *port, int priority);
/* APPL_DB does not record PFC, nor does a file of only the buffer tables. */
bool port_pfc_is_recorded(const struct database *database);
/* To SONiC "0m" is no length, but an order to make the port no lossless group. */
bool port_has_zero_cable(struct database *database, const char *port);
