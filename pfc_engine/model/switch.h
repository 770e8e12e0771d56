/* A store-and-forward learning switch with PFC, or several of them that forward as one. */
#pragma once

#include "pfc_engine/model/device.h"

struct model_device *switch_create(struct world *world, const struct receiver *wires,
                                   struct device_hooks hooks);
