/* A device may run out of packet descriptors before it runs out of buffer. */
#pragma once

#include "pfc_engine/procedure/run.h"

/* For a size that is short of headroom, or has no XOFF. If that is why, it fails the result and
 * returns true. */
bool descriptors_blame(struct run *run, const struct test_setup *test,
                       const struct thresholds *found, struct result *result);
