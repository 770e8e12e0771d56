/* One port of a config_db.json. */
#pragma once

#include "app/audit/audit.h"
#include "app/audit/database.h"

/* The priority groups of a port that share a buffer profile. */
struct lossless_groups {
    const char *port;
    unsigned groups;     /* a bit for each */
    unsigned priorities; /* a bit for each that has PFC on and leads to one of them */
    bool is_assigned;    /* in BUFFER_PG */
    bool is_dynamic;     /* SONiC works out the headroom when it runs */
    struct entry profile;
};

/* Adds one result. */
int port_judge(struct audit *audit, struct database *database, const struct lossless_groups *groups,
               struct error *error);
/* The warnings about ECN, the watchdog and the profile's size. */
void port_check(struct database *database, const struct lossless_groups *groups, int64_t speed_bps,
                int64_t headroom_bytes, struct result *result);
/* The shared headroom pool behind the groups, or UNSET. */
int64_t port_shared_pool(struct database *database, const struct lossless_groups *groups);
/* Through one of the port's maps; the priority itself if that does not say. */
int port_map(struct database *database, const char *port, const char *field, const char *table,
             int priority);
