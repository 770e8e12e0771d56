/* What the kernel knows of a network interface. Nothing here changes one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "traffic/error.h"

struct interface_state {
    bool link_up;
    bool is_veth;
    uint32_t carrier_changes;
    uint32_t mtu;
    uint32_t physical_speed_mbps; /* 0 for a virtual interface, or if it is not known */
    uint32_t master_index;        /* 0 for none */
};

/* These return a negative errno, -ENODEV if there is no such interface. */
int interface_read(const char *name, struct interface_state *state);
/* -EBUSY, with what it found, if the host itself seems to use the interface: it has a master, or
 * an address or a route beyond the link-local ones. */
int interface_check_unused(const char *name, struct error *error);
