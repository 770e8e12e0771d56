/* Learning of the device's XOFF from a counter, where its pause frames can't be seen. A counter may
 * take longer to read than a pause lasts, so it is read before a hold and after it. */
#pragma once

#include "pfc_engine/procedure/held_queue.h"

/* Between trials: has a port's NIC obey a lane's pauses, or no longer. The link may bounce. If it
 * returns false, the run's trials have been given up. */
bool xoff_obey(struct run *run, size_t port, int lane, bool obey);
/* Inside a trial, with no hold: the XOFFs that the witness has counted for a port and a lane. */
int64_t xoff_count(struct run *run, enum xoff_witness witness, size_t port, int lane);

/* For xoff_find(), by the thresholds' `witness`. */
bool xoff_find_by_counter(struct run *run, const struct test_setup *test, struct thresholds *found);
/* Fills slowly to `burst.low`, and at line rate on to `burst.high`, `tries` times. `heard` is how
 * many of them brought an XOFF. */
bool xoff_try_bursts(struct run *run, const struct thresholds *found, struct count_range burst,
                     int tries, int *heard);
