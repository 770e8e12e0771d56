/* Cables the tester's NICs to the DUT, rightly or with a fault. */
#include "pfc_engine/model/model.h"

#include <stdlib.h>

#include "pfc_engine/model/dut/dut.h"
#include "pfc_engine/model/dut/ring.h"
#include "pfc_engine/model/sim/cable.h"
#include "pfc_engine/model/tester/cpu.h"
#include "pfc_engine/model/tester/disruption.h"
#include "traffic/base/memory.h"

#define FOREIGN_FRAME_INTERVAL (10 * MILLISECOND)
#define FLAP_INTERVAL_QUANTA 1000
enum {
    ETHERTYPE_EXPERIMENTAL = 0x88b5
};

struct model {
    struct sim sim;
    struct tester_cpu cpu;
    struct card cards[MAX_PORTS];
    struct nic nics[MAX_PORTS];
    struct model_dut *dut;
    struct cable to_dut[MAX_PORTS];
    struct cable to_tester[MAX_PORTS];
    struct cable to_tap;
    struct timer flap;
    struct timer foreign_frame;
    struct disruption disruption;
    struct model_counters counters; /* as they were last read */
    int64_t readings;
    struct ring ring; /* in front of port b, once a link of it has been broken */
};

static void flap_link(void *context)
{
    struct model *model = context;
    struct sim *sim = &model->sim;
    const size_t port = sim->wiring.receiver;
    model->nics[port].status.link_changes += 2;
    timer_set(sim, &model->flap,
              sim->now + quanta_time(FLAP_INTERVAL_QUANTA, sim->wiring.speed_bps[port]));
}

static void send_foreign_frame(void *context)
{
    static const struct ethernet_header header = {
        .destination = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}},
        .source = {{0x02, 0x00, 0x00, 0x00, 0xf0, 0x01}},
        .ethertype = ETHERTYPE_EXPERIMENTAL};
    struct model *model = context;
    struct sim *sim = &model->sim;
    uint8_t bytes[MIN_FRAME_BYTES - FCS_BYTES] = {0};
    ethernet_write(bytes, &header);
    cable_inject(&model->to_tester[sim->wiring.receiver], bytes, sizeof(bytes));
    timer_set(sim, &model->foreign_frame, sim->now + FOREIGN_FRAME_INTERVAL);
}

static void unplug(struct model *model, size_t port)
{
    model->to_dut[port].cuts++;
    model->to_tester[port].cuts++;
}

static void take_link_down(void *context, size_t port)
{
    struct model *model = context;
    model->nics[port].status.link_up = false;
    model->nics[port].status.link_changes++;
    unplug(model, port);
}

static void plant_cable_faults(struct model *model)
{
    const struct model_config *config = &model->sim.config;
    const size_t a = model->sim.wiring.sender;
    const size_t b = model->sim.wiring.receiver;
    if (model_has_fault(config, FAULT_DEAD_LINK))
        model->nics[b].status.link_up = false;
    if (model_has_fault(config, FAULT_DEAD_LINK) || model_has_fault(config, FAULT_WRONG_PORT))
        unplug(model, b);
    if (model->sim.wiring.has_tap) {
        const size_t tap = model->sim.wiring.tap;
        unplug(model, tap);
        cable_lay(&model->to_tap, &model->sim, tap, nic_input(&model->nics[tap]));
        model->to_dut[b].tap = &model->to_tap;
    }
    if (model->sim.wiring.loopback)
        model->to_tester[a].cuts = model->to_tester[b].cuts = 1;
    if (model_has_fault(config, FAULT_DIRECT_CABLE) || model->sim.wiring.loopback) {
        model->to_dut[a].line.sink = nic_input(&model->nics[b]);
        model->to_dut[b].line.sink = nic_input(&model->nics[a]);
    }
    model->flap = (struct timer){.fire = flap_link, .context = model};
    if (model_has_fault(config, FAULT_FLAPPING_LINK))
        timer_set(&model->sim, &model->flap, 0);
    model->foreign_frame = (struct timer){.fire = send_foreign_frame, .context = model};
    if (model_has_fault(config, FAULT_LIVE_NETWORK))
        timer_set(&model->sim, &model->foreign_frame, 0);
}

struct model *model_create(const struct model_config *config, const struct model_wiring *wiring)
{
    struct model *model = memory_zeroed(1, sizeof(*model));
    struct sim *sim = &model->sim;
    struct packet_sink dut_wires[MAX_PORTS];
    sim_init(sim, config, wiring);
    for (size_t i = 0; i < wiring->port_count; i++)
        dut_wires[i] = cable_lay(&model->to_tester[i], sim, i, nic_input(&model->nics[i]));
    model->dut = model_dut_create(sim, dut_wires, (struct dut_hooks){take_link_down, model});
    for (size_t i = 0; i < wiring->port_count; i++)
        nic_init(&model->nics[i], sim, i,
                 cable_lay(&model->to_dut[i], sim, i, model->dut->input(model->dut, i)),
                 &model->cards[i / (size_t)config->tester.card_ports], &model->cpu);
    tester_cpu_init(&model->cpu, sim, model->nics);
    plant_cable_faults(model);
    disruption_schedule(
        &model->disruption,
        (struct disruption_target){sim, &model->cpu, model->nics, model->to_dut, model->to_tester});
    return model;
}

struct port *model_port(struct model *model, size_t index)
{
    return &model->nics[index].queues->port;
}

void model_cores(struct model *model, struct cores *cores)
{
    const size_t count = sim_core_count(&model->sim);
    *cores = (struct cores){count, .take_turn = tester_cpu_take_turn, .context = &model->cpu};
    for (size_t port = 0; port < model->sim.wiring.port_count; port++) {
        cores->queue_counts[port] = count;
        for (size_t queue = 0; queue < count; queue++)
            cores->queues[port][queue] = &model->nics[port].queues[queue].port;
    }
}

struct clock *model_clock(struct model *model)
{
    return &model->cpu.clock;
}

struct model_counters model_read_counters(struct model *model)
{
    const struct sim *sim = &model->sim;
    if (!sim_has_fault(sim, FAULT_COUNTERS_FREEZE) || model->readings++ < sim->config.fault_period)
        model->counters = (struct model_counters){model->to_tester[sim->wiring.sender].xoff_frames,
                                                  model->dut->dropped_frames};
    return model->counters;
}

void model_stall(struct model *model, bool stalled)
{
    if (model->dut->stall)
        model->dut->stall(model->dut, stalled);
}

void model_start(struct model *model, const char *command)
{
    if (model->dut->start)
        model->dut->start(model->dut, command);
}

bool model_break_link(struct model *model)
{
    const size_t b = model->sim.wiring.receiver;
    if (sim_has_fault(&model->sim, FAULT_LINK_NOT_BROKEN))
        return false;
    if (!model->ring.sim)
        ring_insert(&model->ring, &model->sim, &model->to_dut[b].line.sink,
                    &model->to_tester[b].line.sink);
    ring_break(&model->ring);
    return true;
}

void model_mend_link(struct model *model)
{
    if (model->ring.sim)
        ring_mend(&model->ring);
}

void model_destroy(struct model *model)
{
    if (!model)
        return;
    model->dut->destroy(model->dut);
    for (size_t i = 0; i < model->sim.wiring.port_count; i++)
        free(model->nics[i].queues);
    sim_release(&model->sim);
    free(model);
}
