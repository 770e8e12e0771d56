/* deployment.links: each kind of link becomes a profile of its own, so that all which can judge
 * or size one link can do so for a kind. */
#pragma once

#include "app/profile/profile.h"

/* A switch picks its buffer profile by speed, so a slower tester would judge another. */
static inline bool link_is_too_fast(const struct profile *whole, const struct profile_link *link)
{
    return link->speed_bps > setup_speed_of_b(&whole->setup);
}

/* Whether the profile has kinds of link, and a pool or a buffer to judge them against together. */
static inline bool links_share_a_buffer(const struct profile *whole)
{
    return whole->link_count > 0 && (whole->setup.deployment.headroom_pool_bytes != UNSET ||
                                     whole->setup.declared.buffer_bytes != UNSET);
}

bool device_ports_include(const struct device_ports *ports, const char *name);

/* The rest are steps of profile_resolve(). */

/* Before the profile is resolved: checks the kinds against each other, chooses the ports to visit,
 * and gives each kind a copy of the profile. */
int links_prepare(struct profile *profile, struct error *error);
/* Once the whole is resolved: lays a kind's own keys over its copy. */
void link_apply(const struct profile *whole, struct profile_link *link);
/* Once that copy is resolved too. */
int link_check_headroom(const struct profile *whole, const struct profile_link *link,
                        struct error *error);
