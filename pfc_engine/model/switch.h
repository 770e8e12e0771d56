/* A store-and-forward learning switch with one lossless priority. */
#pragma once

#include "pfc_engine/model/device.h"
#include "pfc_engine/model/egress.h"
#include "pfc_engine/model/ingress.h"

enum {
    SWITCH_ADDRESSES = 64
};

struct switch_port {
    struct model_switch *owner;
    size_t index;
    struct ingress ingress;
    struct delay_line pipeline; /* towards this port's egress */
    struct egress egress;
};

struct model_switch {
    struct model_device base;
    struct device_hooks hooks;
    struct world *world;
    struct switch_port ports[MAX_PORTS];
    struct {
        struct mac mac;
        size_t port;
    } addresses[SWITCH_ADDRESSES];
    size_t address_count;
};

struct model_device *switch_create(struct world *world, const struct receiver *wires,
                                   struct device_hooks hooks);
