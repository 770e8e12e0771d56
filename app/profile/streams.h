/* A profile's streams, completed and checked for `generate`. */
#pragma once

#include "app/profile/profile.h"

/* Part of profile_resolve(). Completes and checks the PROFINET and EtherCAT streams, which the
 * tests use too, and makes them the job's. */
int streams_resolve_cyclic(struct profile *profile, struct error *error);
/* After profile_resolve(). A profile without streams gets one, from its `traffic`. `count`, unless
 * it is UNSET, replaces that of every stream that would not end by itself. Fills in the job's
 * streams. */
int streams_resolve(struct profile *profile, int64_t count, struct error *error);
/* Whether some stream would go on for ever. */
bool streams_are_endless(const struct job *job);
/* For streams that all end by their counts, which must be within LONGEST_DURATION. */
int streams_check_length(struct profile *profile, struct error *error);
/* For the default MTU: the largest frame that a stream asks for by its sizes or its path MTU. */
int64_t streams_largest_frame(const struct profile *profile);
