/* The size of a device's buffer cells, from the frame sizes at which its capacity steps down. */
#pragma once

#include "pfc_engine/procedure/run.h"

/* Once a run. False if its trials were given up. `bytes` is 0 if the device never dropped, or if
 * the largest frame fits its first cell. */
bool cells_find(struct run *run, const struct test_setup *test, struct cells *cells);
/* The smallest size above `frame_bytes` that takes one cell more than the size before it. */
int64_t cells_next_step(const struct cells *cells, int64_t frame_bytes);
/* The buffer that one frame takes. */
int64_t cells_room(const struct cells *cells, int64_t frame_bytes);
