/* The settings that SONiC has for each port, and a profile has once for the device. */
#pragma once

#include "app/import/link_kinds.h"

/* The DSCP map, the watchdog and ECN, as keys for within the group `device`. A value that can't be
 * read is left in its database as a fault. */
void sonic_write_qos(const struct audit *audit, const struct link_kinds *kinds, FILE *profile);
