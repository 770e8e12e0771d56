/* What SONiC's dynamic buffer manager gives a lossless group on a Spectrum chip, as of sonic-swss
 * e6b0c5b. Its "xoff" is the headroom, and no threshold. */
#pragma once

#include <stdbool.h>

#include "pfc_engine/formula/chip.h"

/* The buffer profile that SONiC gives a port, by its Mb/s and metres. */
#define SONIC_PROFILE_NAME "pg_lossless_%ld_%ldm_profile"

/* SONiC's defaults. */
enum {
    SONIC_PORT_MTU = 9100,
    SONIC_LOSSLESS_MTU = 1024,
    SONIC_SMALL_PACKETS_PPM = 500000
};

struct sonic_port {
    const struct chip *chip; /* a Spectrum */
    int64_t speed_bps;
    int64_t cable_mm;
    int64_t mtu;
    int64_t lossless_mtu;
    int64_t small_packets_ppm;
    picos gearbox_delay;
    bool eight_lanes;
    bool shared_pool;
};

struct sonic_headroom {
    double cable_bytes;
    double gearbox_bytes; /* both ways */
    double mac_phy_bytes;
    double peer_bytes;
    double tile_bytes;
    double delay_bytes; /* those five, and the port's MTU */
    double worst_factor;
    double small_bytes_percent;
    double occupancy_factor;
    int64_t compensation_bytes;
    int64_t xoff_bytes;
    int64_t xon_bytes;
    int64_t size_bytes;
};

struct sonic_headroom sonic_headroom(const struct sonic_port *port);
