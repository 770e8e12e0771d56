/* The frame sizes that the buffer tests try. */
#pragma once

#include "pfc_engine/procedure/cells.h"
#include "pfc_engine/procedure/requirement.h"

/* The smallest, those just past the next cell edges, the usual and the largest. */
struct number_list sweep_usual_sizes(const struct run *run, const struct cells *cells);
/* Where few frames fit, rounding to whole frames can make any size the worst. This works out the
 * headroom of every size from that of the shortest frame, and adds the worst ones so that they
 * are measured. False if its trials were given up. */
bool sweep_add_predicted_worst(struct run *run, const struct test_setup *test,
                               const struct cells *cells, const struct requirement *requirement,
                               struct number_list *sizes);
/* The size that headroom found worst or, if it has not run, that wastes most of the device's cells.
 * False if its trials were given up. */
bool sweep_find_worst(struct run *run, const struct test_setup *test, int64_t *frame_bytes);
