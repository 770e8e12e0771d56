#include "pfc_engine/model/port/lldp_agent.h"

#include "traffic/frame/dcbx_write.h"
#include "traffic/frame/roce.h"

#define LLDP_INTERVAL SECOND

enum {
    LIFETIME_S = 4,
    STRAY_WEIGHT = 250000
};

static void fill_tables(const struct lldp_agent *agent, struct dcbx *dcbx)
{
    const struct world *world = agent->world;
    const int priority = world->wiring.lossless_priority;
    const unsigned lossless = world->wiring.link_pause ? 0 : world->lossless;
    /* The lowest priority that is lossy. */
    const unsigned stray =
        world_has_fault(world, FAULT_DCBX_WRONG_PFC) ? ~lossless & (lossless + 1) : 0;
    int64_t weights[PRIORITIES];
    memcpy(weights, world->config.fabric.share_ppm, sizeof(weights));
    weights[priority] += world_has_fault(world, FAULT_DCBX_WRONG_ETS) ? STRAY_WEIGHT : 0;
    const int shown =
        (priority + world_has_fault(world, FAULT_DCBX_WRONG_APPLICATION)) % PRIORITIES;

    dcbx->pfc = (struct dcbx_pfc){
        .feature.present = true, .enabled = (uint8_t)(lossless | stray), .capacity = PRIORITIES};
    dcbx->ets = dcbx_ets_of_weights(dcbx->dialect, weights);
    dcbx->applications = (struct dcbx_applications){
        .feature.present = true,
        .count = 2,
        .entries = {{UDP_PORT_ROCE, DCBX_UDP_PORT, (uint8_t)(1U << shown)},
                    {(uint16_t)world->wiring.lossless_dscp, DCBX_DSCP, (uint8_t)(1U << priority)}}};
}

static void advertise(void *context)
{
    struct lldp_agent *agent = context;
    struct world *world = agent->world;
    const struct mac_text port_name = mac_text(&agent->mac);
    const struct lldp_sender sender = {agent->mac, "pfcbench-model", port_name.text, LIFETIME_S};
    struct dcbx dcbx = {.dialect = (enum dcbx_dialect)world->config.fabric.dcbx_dialect,
                        .sequence = 1,
                        .acknowledged = agent->peer_sequence};
    uint8_t bytes[DCBX_FRAME_BYTES];
    fill_tables(agent, &dcbx);
    const size_t length =
        dcbx_write(bytes, &sender, world_has_fault(world, FAULT_DCBX_SILENT) ? NULL : &dcbx);
    receiver_take(agent->control_queue, packet_of_bytes(&world->pool, bytes, length));
    if (world->config.fabric.lldp == LLDP_ALWAYS)
        timer_set(&world->sim, &agent->timer, world->sim.now + LLDP_INTERVAL);
}

void lldp_agent_hear(struct lldp_agent *agent, const struct ethernet_frame *frame)
{
    struct world *world = agent->world;
    struct dcbx peer;
    if (world->config.fabric.lldp != LLDP_ANSWERS ||
        !dcbx_parse(frame, (enum dcbx_dialect)world->config.fabric.dcbx_dialect, &peer))
        return;
    agent->peer_sequence = peer.sequence;
    timer_set(&world->sim, &agent->timer, world->sim.now);
}

void lldp_agent_init(struct lldp_agent *agent, struct world *world, struct mac mac,
                     struct receiver control_queue)
{
    *agent = (struct lldp_agent){.world = world,
                                 .mac = mac,
                                 .control_queue = control_queue,
                                 .timer = {.fire = advertise, .context = agent}};
    if (world->config.fabric.lldp == LLDP_ALWAYS)
        timer_set(&world->sim, &agent->timer, 0);
}
