/* The device's own delay in sending a pause: from the last bit of the frame that crosses XOFF
 * until the pause is ready to go. The wait for a frame in progress is left out, since the headroom
 * formula has its own term for it. Each function returns false if its trials were given up. */
#pragma once

#include "pfc_engine/procedure/run.h"

/* Once for each priority, by the best method that the tester has. Needs the XOFF point. */
bool pause_delay_find(struct run *run, const struct test_setup *test,
                      const struct thresholds *found, struct pause_delay *delay);
/* For that, where pause frames are hidden and port a's NIC can obey them. */
bool pause_delay_by_obeying(struct run *run, const struct test_setup *test,
                            struct pause_delay *delay);
/* The least and the most that the host adds to a time from its send call to its seeing a frame. */
struct span pause_delay_host_loop(const struct run *run);
