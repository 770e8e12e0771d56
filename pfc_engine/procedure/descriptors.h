/* A device may run out of packet descriptors before it runs out of buffer. */
#pragma once

#include "pfc_engine/procedure/run.h"

/* For a size that is short of headroom, or has no XOFF. Judges the result anew if that is why. */
void descriptors_blame(struct run *run, const struct test_setup *test,
                       const struct thresholds *found, struct result *result);
