/* A profile's streams, completed and checked for `generate`. */
#pragma once

#include "app/profile/profile.h"

/* After profile_resolve(). A profile without streams gets one, from its `traffic`. `count`, unless
 * it is UNSET, replaces that of every stream that would not end by itself. Fills in the job's
 * streams. */
int streams_resolve(struct profile *profile, int64_t count, struct error *error);
/* Whether some stream would go on for ever. */
bool streams_are_endless(const struct job *job);
/* For the default MTU: the largest frame that a stream asks for by its sizes or its path MTU. */
int64_t streams_largest_frame(const struct profile *profile);
