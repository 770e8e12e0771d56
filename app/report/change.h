/* What it means for a metric to move. */
#pragma once

#include "pfc_engine/result.h"

enum change {
    CHANGE_NONE, /* within the bounds, or a figure of the tester's own */
    CHANGE_MOVED,
    CHANGE_BETTER,
    CHANGE_WORSE
};

enum change change_of(const char *test, const char *metric, struct estimate old,
                      struct estimate new);
/* By the verdict, and then by the value of the leading metric in which the two differ. */
bool change_is_worse(const struct result *old, const struct result *new);
