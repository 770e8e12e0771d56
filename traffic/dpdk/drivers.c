#include "traffic/dpdk/drivers.h"

static const struct driver drivers[] = {
    /* Read in the drivers' source; not yet run on a card. */
    {"net_ice", STAMPS_TIMESYNC, PAUSES_UNPROVEN, false},
    {"mlx5_pci", STAMPS_DEVICE_TICKS, PAUSES_UNPROVEN, false},
    /* No MAC stands between these and their peer. af_packet, af_xdp and pcap have no row because
     * they may sit on a real NIC. */
    {"net_memif", STAMPS_NONE, PAUSES_AS_FRAMES, false},
    {"net_null", STAMPS_NONE, PAUSES_HIDDEN, true},
    {"net_ring", STAMPS_NONE, PAUSES_AS_FRAMES, true},
    {"net_tap", STAMPS_NONE, PAUSES_AS_FRAMES, false},
};

const struct driver *driver_find(const char *name)
{
    static const struct driver unknown = {"", STAMPS_NONE, PAUSES_UNPROVEN, false};
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (strcmp(drivers[i].name, name) == 0)
            return &drivers[i];
    return &unknown;
}
