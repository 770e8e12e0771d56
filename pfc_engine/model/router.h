/* Makes a bridging device a routed one: it takes only what is sent to its own address, and finds
 * the next hop by ARP or neighbour discovery. Queues and pauses are still the device's. */
#pragma once

#include "pfc_engine/model/device.h"

bool router_is_wanted(const struct model_wiring *wiring);
struct model_device *router_create(struct world *world, const struct receiver *wires,
                                   struct device_hooks hooks, model_device_maker *make_bridge);
