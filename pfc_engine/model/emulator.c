#include "pfc_engine/model/emulator.h"

#include <stdlib.h>

#include "pfc_engine/model/dut/dut.h"
#include "traffic/base/memory.h"

#define ATTEND_INTERVAL (5 * MILLISECOND)

struct emulated_port {
    struct emulator *emulator;
    struct port *port;
};

struct emulator {
    struct sim sim;
    struct model_dut *dut;
    struct emulated_port ports[MAX_PORTS];
    struct emulator_report report;
    int64_t xoff_frames;
    picos attended_at;
    bool was_told_to_stall; /* then */
};

static void send_out(void *context, struct packet *packet)
{
    const struct emulated_port *egress = context;
    struct emulator *emulator = egress->emulator;
    const struct frame_template template = template_of_bytes(packet->bytes, packet->length);
    const struct model_wiring *wiring = &emulator->sim.wiring;
    const size_t filled =
        emulator->sim.config.device == MODEL_MAC ? wiring->receiver : wiring->sender;
    emulator->xoff_frames += egress == &emulator->ports[filled] && packet_is_xoff(packet);
    if (port_send_run(egress->port, QUEUE_DATA, run_of(&template, 0, 1), false) == 1)
        emulator->report.tx_frames++;
    else
        emulator->report.host_drops++;
    packet_free(&emulator->sim.pool, packet);
}

/* Returns whether more frames may be waiting. */
static bool take_in(struct emulator *emulator, size_t port)
{
    struct port_frame frames[PORT_BURST];
    const size_t count = port_receive(emulator->ports[port].port, frames);
    for (size_t i = 0; i < count; i++)
        packet_deliver(emulator->dut->input(emulator->dut, port),
                       packet_of_bytes(&emulator->sim.pool, frames[i].bytes, frames[i].length));
    emulator->report.rx_frames += (int64_t)count;
    return count == PORT_BURST;
}

static int64_t all_drops(const struct emulator *emulator)
{
    uint64_t drops = 0;
    for (size_t i = 0; i < emulator->sim.wiring.port_count; i++)
        drops += port_drops(emulator->ports[i].port);
    return (int64_t)drops;
}

static void release_senders(struct emulator *emulator)
{
    struct sim *sim = &emulator->sim;
    picos longest_frame = 0;
    emulator->dut->release_senders(emulator->dut);
    for (size_t i = 0; i < sim->wiring.port_count; i++)
        longest_frame =
            max_i64(longest_frame, slot_time(MAX_FRAME_BYTES, sim->wiring.speed_bps[i]));
    sim_run_until(sim, sim->now + sim->config.pause_delay + longest_frame);
}

/* A stall ends one turn late, so that what was sent during it is taken in and counted first,
 * however long this process was away. */
static void exchange_state(struct emulator *emulator, const struct emulator_request *request)
{
    struct model_dut *dut = emulator->dut;
    if (!request->attend || emulator->sim.now < emulator->attended_at + ATTEND_INTERVAL)
        return;
    emulator->attended_at = emulator->sim.now;
    const struct host_orders orders = request->attend(
        request->context, &(struct model_counters){emulator->xoff_frames, dut->dropped_frames});
    if (dut->stall)
        dut->stall(dut, orders.stalled || emulator->was_told_to_stall);
    emulator->was_told_to_stall = orders.stalled;
    if (dut->start && orders.command)
        dut->start(dut, orders.command);
}

static void forward_until_stopped(struct emulator *emulator, const struct emulator_request *request)
{
    struct sim *sim = &emulator->sim;
    struct emulator_report *report = &emulator->report;
    const picos origin = clock_now(request->clock);
    while (!*request->stop && sim->now < request->duration) {
        const picos now = clock_now(request->clock) - origin;
        report->stalls += now - sim->now > request->stall_threshold;
        report->worst_stall = max_i64(report->worst_stall, now - sim->now);
        sim_run_until(sim, now);
        bool is_behind = false;
        for (size_t i = 0; i < request->wiring->port_count; i++)
            is_behind |= take_in(emulator, i);
        if (!is_behind)
            exchange_state(emulator, request);
        clock_wait_until(request->clock, origin + min_i64(sim_next(sim), request->duration));
    }
    report->duration = sim->now;
}

void emulator_run(const struct emulator_request *request, struct emulator_report *report)
{
    struct emulator *emulator = memory_zeroed(1, sizeof(*emulator));
    struct packet_sink wires[MAX_PORTS];
    sim_init(&emulator->sim, request->config, request->wiring);
    for (size_t i = 0; i < request->wiring->port_count; i++) {
        emulator->ports[i] = (struct emulated_port){emulator, request->ports[i]};
        wires[i] = (struct packet_sink){send_out, &emulator->ports[i]};
    }
    emulator->dut = model_dut_create(&emulator->sim, wires, (struct dut_hooks){0});

    forward_until_stopped(emulator, request);
    release_senders(emulator);
    *report = emulator->report;
    report->buffer_drops = emulator->dut->dropped_frames;
    report->host_drops += all_drops(emulator);
    emulator->dut->destroy(emulator->dut);
    sim_release(&emulator->sim);
    free(emulator);
}
