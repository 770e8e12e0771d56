/* What each driver can be trusted to do. Offload flags alone mislead: some drivers advertise
 * timestamps that they never write. This header needs no DPDK. */
#pragma once

#include "traffic/port/port.h"

enum timestamp_source {
    TIMESTAMPS_NONE,
    TIMESTAMPS_DEVICE_TICKS, /* on receive, in the units of rte_eth_read_clock() */
    TIMESTAMPS_TIMESYNC,     /* both ways, in nanoseconds of the IEEE 1588 clock */
    TIMESTAMPS_IN_HEADROOM,  /* on receive, by that clock, in the 16 bytes before the frame */
};

enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_SOURCE,   /* read in the driver's source, and not run */
    EVIDENCE_EMULATED, /* run on an emulated card */
    EVIDENCE_RUN,
};

enum quirk {
    /* The card stays on its kernel driver, which keeps its settings and its pause counters. */
    QUIRK_SHARES_WITH_KERNEL = 1 << 0,
    QUIRK_DROPS_OUR_PAUSES = 1 << 1,
    QUIRK_KERNEL_DROPS_OUR_PAUSES = 1 << 2,
    /* Flow control is off only if its negotiation is too. Others refuse a change to that. */
    QUIRK_MUST_NOT_NEGOTIATE_PAUSE = 1 << 3,
    QUIRK_COUNTS_WHILE_OBEYING = 1 << 4,
    QUIRK_ONE_TX_QUEUE = 1 << 5,       /* whatever it advertises */
    QUIRK_EMULATED_LINK_DOWN = 1 << 6, /* QEMU's card passes frames with its link down */
    QUIRK_OWN_QUEUES = 1 << 7,         /* more queues need no agreement with a peer */
    /* Every card has MSI-X. With link interrupts on and none coming, ethdev's link never changes.
     */
    QUIRK_ANNOUNCES_LINK = 1 << 8,
    QUIRK_KEEPS_ROCE = 1 << 9, /* while its RDMA engine is on */
    /* It gives an untagged frame priority 0, until a DCB APP entry maps the frame's DSCP. */
    QUIRK_TRUSTS_PCP = 1 << 10,
    QUIRK_NO_WIRE = 1 << 11, /* a hypervisor's own device, whose speed is nominal */
    /* Where it advertises scheduled sending, the time is in the ticks of its receive timestamps. */
    QUIRK_LAUNCHES = 1 << 12,
    /* The same, for each frame alone. The mode lasts from the port's start, limits its frames to
     * an MTU of 1500, and keeps the last time that it was given. */
    QUIRK_LAUNCHES_EACH_FRAME = 1 << 13,
};

/* Of pause frames received. A # stands for the priority, and NULL for no such counter. */
struct counter_names {
    const char *xoff;
    const char *xon;
    const char *link_xoff;
    const char *link_xon;
};

struct driver {
    const char *name;           /* as ethdev reports it */
    const char *kernel_modules; /* that drive the same cards, between spaces */
    enum evidence evidence;
    enum timestamp_source timestamps;
    /* The first versions of DPDK, as in 221102 for 22.11.2, in which these two work. */
    int timestamps_since;
    int launches_since;
    enum pause_view pause_view;
    unsigned quirks;
    struct counter_names counters; /* among ethdev's extended statistics */
    int counters_since; /* the DPDK release, as in 2511, that added those for a priority */
    struct counter_names kernel_counters; /* among ethtool's */
    const char *mac_control; /* ethtool's count of PFC and 802.3x frames together, or NULL */
    /* Frames that the MAC lost and ethdev's statistics lack, among ethtool's; ends with NULL. */
    const char *const *mac_drops;
    const char *remark; /* for the user, or NULL */
};

/* Never NULL: a driver without a row gets one that promises nothing. */
const struct driver *driver_find(const char *name);
const struct driver *driver_for_module(const char *kernel_module);

static inline enum timestamp_source driver_timestamps(const struct driver *driver, int version)
{
    return version >= driver->timestamps_since ? driver->timestamps : TIMESTAMPS_NONE;
}

static inline bool driver_has(const struct driver *driver, enum quirk quirk)
{
    return (driver->quirks & (unsigned)quirk) != 0;
}
