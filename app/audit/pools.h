/* Judges what all the lossless groups of one chip take from its buffer. */
#pragma once

#include "app/audit/audit.h"

/* What the groups of one port that share a profile take, all together. */
struct pool_claim {
    const char *port;
    struct entry pool;
    int64_t groups;
    int64_t headroom_bytes;
    int64_t reserved_bytes;  /* which no other group can use */
    bool is_shared;          /* its headroom comes from a shared headroom pool */
    struct count_range need; /* of that headroom */
};

struct pool_claims {
    struct pool_claim *items;
    size_t count;
};

/* Adds to the audit's switches, unless there are no claims. Those of a port must be adjacent. */
void pools_judge(struct audit *audit, struct database *database, const struct pool_claims *claims);
/* What the neediest ports of a shared pool take when they pause at once. Lowers `ports` to as many
 * as there are. */
struct count_range pools_need_at_once(const struct pool_claims *claims, const json_t *pool,
                                      int64_t *ports);
/* By how much the dynamic buffer model shrinks the shared headroom pool; 0 if it makes none. */
int64_t pools_oversubscription(struct database *database);
