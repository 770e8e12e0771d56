/* A store-and-forward learning switch with one lossless priority. */
#pragma once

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
    struct world *world;
    struct switch_port ports[MAX_PORTS];
    struct {
        struct mac mac;
        size_t port;
    } addresses[SWITCH_ADDRESSES];
    size_t address_count;
    int64_t dropped_frames;
};

/* wires[n] takes each frame of port n as it starts. The switch must not be moved. */
void switch_init(struct model_switch *device, struct world *world, const struct receiver *wires);
/* Takes each frame of a port as its last bit arrives. */
struct receiver switch_input(struct model_switch *device, size_t port);
