#include "pfc_engine/model/dut/dut.h"

#include "pfc_engine/model/dut/host_nic.h"
#include "pfc_engine/model/dut/router.h"
#include "pfc_engine/model/dut/switch.h"

struct model_dut *model_dut_create(struct sim *sim, const struct packet_sink *wires,
                                   struct dut_hooks hooks)
{
    if (sim->config.device == MODEL_NIC || sim->config.device == MODEL_MAC)
        return host_nic_create(sim, wires);
    return (router_is_wanted(&sim->wiring) ? router_create : switch_create)(sim, wires, hooks);
}
