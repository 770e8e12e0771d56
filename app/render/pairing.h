/* Which result of a new run is the same measurement as one of an old run. */
#pragma once

#include "app/render/document.h"

struct result_pair {
    const struct result *old; /* one of these two is NULL if only the other run has it */
    const struct result *new;
    const struct result *change; /* what `compare` says of it; NULL if nothing moved */
};

/* Whether both are of one test, on one port of the DUT. `by_source` is for two overviews, whose
 * runs have names that last; a soak's rounds do not. */
bool pairing_is_same_test(const struct result *a, const struct result *b, bool by_source);

/* A pair for each old result, and then one for each new result that is left. The caller frees
 * them. */
struct result_pair *pairing_of(const struct results *old, const struct results *new, bool by_source,
                               size_t *count);
