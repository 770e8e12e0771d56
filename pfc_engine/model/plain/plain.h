/* A chain of plain switches, such as a factory has. Port b is on the last, and the others on the
 * first. The links between them run at port b's speed. */
#pragma once

#include "pfc_engine/model/device.h"

struct model_device *plain_create(struct world *world, const struct receiver *wires);
