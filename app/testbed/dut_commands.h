/* The device's counters and its host: through the profile's commands, or on the model. */
#pragma once

#include "app/testbed/testbed.h"
#include "pfc_engine/run/device_host.h"

/* A rehearsal never runs the commands, which would reach the real device. The result borrows the
 * profile or the testbed. */
struct device_host device_host_for(struct profile *profile, const struct testbed *testbed);
