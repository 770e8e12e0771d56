/* Breaks and mends a link of a ring: by the profile's commands, by asking the user, or on the
 * model. */
#pragma once

#include "app/testbed/testbed.h"
#include "pfc_engine/run/device_host.h"

/* A process has one at a time, which borrows the profile and the testbed. The model never runs the
 * commands. */
struct ring_link ring_link_for(const struct profile *profile, const struct testbed *testbed);
