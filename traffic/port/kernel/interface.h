/* What the kernel knows of a network interface. Nothing here changes one. */
#pragma once

#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

#include "traffic/base/error.h"

struct interface_state {
    char name[IF_NAMESIZE];
    uint32_t index;
    bool enabled; /* by its administrator */
    bool link_up;
    bool promiscuous;
    bool is_ethernet;
    bool is_virtual;
    bool is_veth;
    uint32_t carrier_changes;
    uint32_t mtu;
    uint32_t physical_speed_mbps; /* 0 for a virtual interface, or if it is not known */
    uint32_t master_index;        /* 0 for none */
    uint32_t xdp_program;         /* its id; 0 for none */
    uint64_t drops; /* frames that it could not send, had no room for, or got damaged */
    uint64_t crc_errors;
    uint32_t peer_index;    /* of a veth */
    int32_t peer_namespace; /* negative for this one */
};

/* These return a negative errno, -ENODEV if there is no such interface. */
int interface_read(const char *name, struct interface_state *state);
int interface_read_by_index(uint32_t index, struct interface_state *state);
/* The other end of a veth, in whichever namespace it is. */
int interface_read_peer(const struct interface_state *veth, struct interface_state *peer);
/* -EBUSY, with what it found, if the host itself seems to use the interface: it has a master or an
 * interface on top of it, or an address or a route beyond the link-local ones. */
int interface_check_unused(const char *name, struct error *error);
