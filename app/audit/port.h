/* What a switch's tables say of one port: its link, its maps and its pool. */
#pragma once

#include "app/audit/audit.h"

/* The file comes first, then the flags, and last what the buffer profile's name says. */
struct port_link port_link(const struct options *options, struct database *database,
                           const struct lossless_groups *groups);
/* The entry of BUFFER_POOL on which the groups draw. It has no fields if there is none. */
struct entry port_pool(const struct database *database, const struct lossless_groups *groups);
/* The bytes of that pool's shared headroom, or UNSET. */
int64_t port_shared_pool(struct database *database, const struct lossless_groups *groups);
/* The priority group to which a priority leads; that of its own number if no map says. */
int port_group(struct database *database, const char *port, int priority);
/* A bit for each of the groups' priorities for which the port's tc_to_pg_map gives no group. It is
 * 0 if the port names no map, or if the file is only a part that has no such maps. */
unsigned port_unmapped_priorities(struct database *database, const struct lossless_groups *groups);
/* The WRED profile of the queue to which a priority leads. It has no fields if there is none. */
struct entry port_wred(struct database *database, const char *port, int priority);
/* APPL_DB does not record PFC, nor does a file of only the buffer tables. */
bool port_pfc_is_recorded(const struct database *database);
/* To SONiC "0m" is no length, but an order to make the port no lossless group. */
bool port_has_zero_cable(struct database *database, const char *port);
