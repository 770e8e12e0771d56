/* The NIC's own counts of the pause frames that it receives, by the names in its driver's row. */
#pragma once

#include "traffic/port/dpdk/ethdev_port.h"

/* From the counters that are really there, since they come and go with the driver's version. */
void pause_counters_describe(const struct ethdev_port *port, enum pause_kind kind,
                             struct port_abilities *abilities);
/* As port_read_pause_counts(). */
bool pause_counters_read(struct port *base, int priority, struct pause_counts *counts);
/* As port_read_crc_errors(). */
bool crc_errors_read(struct port *base, uint64_t *count);
