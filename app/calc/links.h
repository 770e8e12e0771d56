/* What the formula says of a switch's kinds of link, beside what a run measures. */
#pragma once

#include "app/calc/sizing.h"
#include "app/profile/peer_file.h"

/* As `audit` sizes such a port, with the link's deployment keys in place of its flags, and with
 * what a run measured in place of what it would have to assume. */
struct sizing link_sizing(const struct profile_link *link, const struct measured *measured);

/* The `links` of a result document, as a new array; NULL if the profile has none. */
struct json_t *links_describe(const struct profile *profile);

/* Adds the result which says how many ports can pause at once, and whether the switch's buffer can
 * hold the worst case. It adds none without a headroom test, or with neither a pool nor a buffer.
 */
void links_judge_pool(const struct profile *profile, struct results *results);
