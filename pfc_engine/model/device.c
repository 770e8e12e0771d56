#include "pfc_engine/model/device.h"

#include "pfc_engine/model/plain/plain.h"
#include "pfc_engine/model/switch.h"

struct model_device *model_device_create(struct world *world, const struct receiver *wires,
                                         struct device_hooks hooks)
{
    if (world->config.device == MODEL_PLAIN)
        return plain_create(world, wires);
    return switch_create(world, wires, hooks);
}
