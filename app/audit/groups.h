/* Judges the priority groups of a port that share a buffer profile. */
#pragma once

#include "app/audit/pools.h"

/* Adds one result and one reading, and a claim if the groups have a headroom. */
int groups_judge(struct audit *audit, struct database *database,
                 const struct lossless_groups *groups, struct pool_claims *claims,
                 struct error *error);
