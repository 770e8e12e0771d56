#include "pfc_engine/model/device.h"

#include "pfc_engine/model/host_nic.h"
#include "pfc_engine/model/plain/plain.h"
#include "pfc_engine/model/router.h"
#include "pfc_engine/model/switch.h"
#include "traffic/frame/pause.h"

static struct model_device *make_plain(struct world *world, const struct receiver *wires,
                                       struct device_hooks hooks)
{
    (void)hooks;
    return plain_create(world, wires);
}

struct model_device *model_device_create(struct world *world, const struct receiver *wires,
                                         struct device_hooks hooks)
{
    if (world->config.device == MODEL_NIC)
        return host_nic_create(world, wires[world->wiring.receiver]);
    model_device_maker *make = world->config.device == MODEL_PLAIN ? make_plain : switch_create;
    if (router_is_wanted(&world->wiring))
        return router_create(world, wires, hooks, make);
    return make(world, wires, hooks);
}

bool packet_is_xoff(const struct packet *packet)
{
    struct ethernet_frame frame;
    struct pause pause;
    return (packet->bytes[0] & 1) != 0 && ethernet_parse(packet->bytes, packet->length, &frame) &&
           pause_parse(&frame, &pause) && pause_longest_quanta(&pause) > 0;
}
