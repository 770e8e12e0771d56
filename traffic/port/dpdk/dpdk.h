/* Ports on DPDK's ethdev. No header that leaves this folder includes DPDK's. */
#pragma once

#include "traffic/base/error.h"
#include "traffic/port/clock.h"
#include "traffic/port/cores.h"

struct dpdk_port_request {
    const char *name;
    const char *device; /* a PCI address, a kernel interface or a virtual device string */
    bool forced;        /* open it even if the host seems to use its interface */
    int64_t speed_bps;  /* that its link is to have; 0 if that is not known */
};

struct dpdk_request {
    struct dpdk_port_request ports[MAX_PORTS];
    size_t port_count;
    /* Each port gets a pair of queues for each core, if it can. The calling thread is pinned to the
     * first. */
    int cores[MAX_CORES];
    size_t core_count;
    /* For tests, whose flows must all reach the first queue. A port then steers, and launches if
     * its driver can. Without this, a NIC spreads all that it receives over its queues. */
    bool steers;
    bool wants_timestamps;   /* which cost some drivers their vector paths */
    bool wants_launch_times; /* for cyclic frames; a card then runs in another mode */
    bool untagged;           /* no frame that matters has a VLAN tag, which af_xdp might not see */
    /* Leaves a kernel driver's PFC as the host has set it, so that the NIC can be tested. */
    bool keeps_pfc;
    enum pause_kind flow_control; /* the kind of pause that a port's `pause_counting` is about */
    int64_t mtu;
    enum fec_mode fec;
    uint8_t dscps[PRIORITIES];  /* that each priority's frames carry, for a NIC that is to obey */
    char *const *eal_arguments; /* passed on after the derived ones */
    size_t eal_argument_count;
};

struct dpdk;

/* Of the library that is loaded: 221102 for 22.11.2, and 2211 for any 22.11. */
int dpdk_version(void);
int dpdk_release(void);
/* Whether it can load firmware from a file that is compressed with xz. It knows no other kind. */
bool dpdk_reads_xz(void);
/* The hugepages that one PCI port takes on its NUMA node, with so many pairs of queues. */
int64_t dpdk_port_memory(int64_t mtu, size_t queues);

/* Once per process. Sends nothing. Returns a negative errno: -EBUSY for a port in use. */
int dpdk_open(const struct dpdk_request *request, struct dpdk **opened, struct error *error);
struct port *dpdk_port(struct dpdk *dpdk, size_t port, size_t queue);
/* Whether the card is on another NUMA node than one of the cores. */
bool dpdk_is_remote(const struct dpdk *dpdk, size_t port);
void dpdk_cores(struct dpdk *dpdk, struct cores *cores);
const char *dpdk_driver_name(const struct dpdk *dpdk, size_t index);
struct clock *dpdk_clock(struct dpdk *dpdk);
/* Puts back the settings that it changed, and those that a killed process left. False if one
 * could not be, and is still in its journal. */
bool dpdk_close(struct dpdk *dpdk);
