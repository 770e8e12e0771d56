/* What each DPDK driver can be trusted to do. Offload flags alone mislead: some drivers advertise
 * stamps that they never write. */
#pragma once

#include "traffic/port.h"

enum stamp_source {
    STAMPS_NONE,
    STAMPS_DEVICE_TICKS, /* on receive, in the units of rte_eth_read_clock() */
    STAMPS_TIMESYNC,     /* both ways, in nanoseconds of the IEEE 1588 clock */
};

struct driver {
    const char *name;
    enum stamp_source stamps;
    enum pause_view pause_view;
    /* Of a virtual device: more queues need no agreement with a peer. */
    bool has_own_queues;
};

/* Never NULL: a driver without a row gets one that promises nothing. */
const struct driver *driver_find(const char *name);
