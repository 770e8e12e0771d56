/* The device under test, whichever it is, as the model's cables and the emulator see it. */
#pragma once

#include "pfc_engine/model/world.h"

/* What a device can do to the bench besides sending frames. */
struct device_hooks {
    void (*take_link_down)(void *context, size_t port); /* for good; may be NULL */
    void *context;
};

/* A device's own structure begins with this. */
struct model_device {
    /* Takes each frame of a port as its last bit arrives. */
    struct receiver (*input)(struct model_device *device, size_t port);
    /* Sends XON to every sender that it has paused. May be NULL. */
    void (*release_senders)(struct model_device *device);
    void (*destroy)(struct model_device *device);
    int64_t dropped_frames;
    /* Of a device with a host. May be NULL. */
    void (*stall)(struct model_device *device, bool stalled);
};

typedef struct model_device *model_device_maker(struct world *world, const struct receiver *wires,
                                                struct device_hooks hooks);

/* The one that the world's `device` names. wires[n] takes each frame of port n as it starts. */
struct model_device *model_device_create(struct world *world, const struct receiver *wires,
                                         struct device_hooks hooks);

/* Whether a frame is a pause with any time in it. */
bool packet_is_xoff(const struct packet *packet);
