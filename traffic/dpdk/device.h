/* From what a profile calls a device to what the EAL is told. */
#pragma once

#include <net/if.h>

#include "traffic/dpdk/dpdk.h"

enum {
    DEVICE_TEXT_BYTES = 1024
};

struct device {
    bool is_pci;
    char name[64];                    /* as ethdev knows it */
    char argument[DEVICE_TEXT_BYTES]; /* for --allow or --vdev */
    char interface[IF_NAMESIZE];      /* the kernel interface behind it, or empty */
    int64_t interface_mtu;            /* 0 without one */
    bool is_veth;
    int64_t silent_ring_frames; /* of a receive ring that overflows uncounted, or 0 */
};

int device_resolve(const struct dpdk_request *request, size_t index, struct device *device,
                   struct error *error);
