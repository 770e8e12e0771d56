#include "pfc_engine/model/dut/switch.h"

#include <stdlib.h>

#include "pfc_engine/model/dut/buffer.h"
#include "pfc_engine/model/dut/egress.h"
#include "pfc_engine/model/dut/lldp_agent.h"
#include "pfc_engine/model/dut/mac_table.h"
#include "traffic/base/memory.h"
#include "traffic/frame/roce.h"

enum {
    /* What a switch that cuts through reads of a frame before it forwards it. */
    LOOKUP_BYTES = 32,
    /* A faulty port is late once it has had so many frames, each within a few slots of the last. */
    BUSY_FRAMES = 1000,
    BUSY_SLOTS = 16
};

_Static_assert(MAX_PORTS + 2 * MAX_PLAIN_HOPS <= UINT8_MAX,
               "a packet holds a port number in a byte");

/* One of the switches. */
struct switch_node {
    struct shared_buffer buffer;
    struct mac_table mac_table;
};

/* Frames wait here if the port can't look them up at line rate. When it fills, it pauses the
 * lossless priorities by itself, however empty the buffer behind it is. */
struct lookup_fifo {
    struct delay_line waiting;
    picos next_lookup;
    int64_t bytes;
    bool pausing;
};

struct switch_port {
    struct model_switch *dut;
    size_t index;
    struct switch_node *node;
    /* The ports that share a table form one bridge. A port without one only passes on what a bridge
     * has already addressed. */
    struct mac_table *mac_table;
    struct lookup_fifo fifo;
    struct port_buffer buffer;
    struct pause_tx pause_tx;
    struct delay_line pipeline; /* towards this port's queues */
    struct egress egress;
    int64_t busy_frames;
    picos busy_until;
    struct lldp_agent lldp;  /* of a front port */
    struct delay_line trunk; /* to another switch, if it is not a front port */
};

struct model_switch {
    struct model_dut base;
    struct dut_hooks hooks;
    struct sim *sim;
    const struct admission_policy *admission;
    bool cuts_through;
    struct switch_node *nodes;
    size_t node_count;
    size_t port_count;
    /* First the front ports, which are the wiring's. If there are several switches, each then has
     * two trunk ports: one to the next switch, and one to the previous. */
    struct switch_port ports[];
};

static bool is_front_port(const struct switch_port *port)
{
    return port->index < port->dut->sim->wiring.port_count;
}

static struct switch_port *trunk_port(struct model_switch *dut, size_t node, bool to_next)
{
    return &dut->ports[dut->sim->wiring.port_count + 2 * node + !to_next];
}

/* The port by which a frame leaves the switch of `from`, on its way to `target`. */
static struct switch_port *route(const struct switch_port *from, struct switch_port *target)
{
    struct model_switch *dut = from->dut;
    if (target->node == from->node)
        return target;
    return trunk_port(dut, (size_t)(from->node - dut->nodes),
                      dut->sim->config.topology == FABRIC_RING || target->node > from->node);
}

static void drop(struct model_switch *dut, struct packet *packet)
{
    dut->base.dropped_frames++;
    packet_free(&dut->sim->pool, packet);
}

static bool admit(struct switch_port *to, struct packet *packet)
{
    struct model_switch *dut = to->dut;
    packet->charged = dut->admission->admit(&dut->ports[packet->ingress].buffer, &to->buffer,
                                            packet->priority, packet_frame_bytes(packet));
    return packet->charged;
}

static void release(void *context, struct buffer_charge charge)
{
    struct switch_port *to = context;
    to->dut->admission->release(&to->dut->ports[charge.ingress].buffer, &to->buffer,
                                charge.priority, charge.frame_bytes);
}

static bool is_deep(const struct switch_port *port, int priority)
{
    return port->egress.queued_bytes[priority] >= port->dut->sim->config.xoff_bytes;
}

static bool is_over_shared_limit(const struct switch_port *to, int priority)
{
    const struct model_switch *dut = to->dut;
    size_t deep = 0;
    if (!sim_has_fault(dut->sim, FAULT_PORTS_SHARE_EGRESS_LIMIT) ||
        !sim_is_lossless(dut->sim, priority))
        return false;
    for (size_t i = 0; i < dut->sim->wiring.port_count; i++)
        deep += is_deep(&dut->ports[i], priority);
    return deep > 1 && is_deep(to, priority);
}

static void enqueue(void *context, struct packet *packet)
{
    struct switch_port *to = context;
    struct model_switch *dut = to->dut;
    if (!dut->admission->at_ingress && !admit(to, packet))
        drop(dut, packet);
    else if (!sim_is_plain(dut->sim) || !egress_send_if_idle(&to->egress, packet))
        egress_enqueue(&to->egress, packet);
}

static picos latency_to(struct switch_port *to, int64_t frame_bytes)
{
    const struct sim *sim = to->dut->sim;
    if (!sim_has_fault(sim, FAULT_LATE_UNDER_LOAD))
        return sim->config.latency;
    to->busy_frames = sim->now <= to->busy_until ? to->busy_frames + 1 : to->busy_frames / 2;
    to->busy_until = sim->now + BUSY_SLOTS * slot_time(frame_bytes, to->egress.speed_bps);
    return sim->config.latency + (to->busy_frames > BUSY_FRAMES ? sim->config.slow_response : 0);
}

static void forward(const struct switch_port *from, struct switch_port *target,
                    struct packet *packet, uint8_t priority)
{
    struct model_switch *dut = from->dut;
    const struct sim *sim = dut->sim;
    struct switch_port *to = route(from, target);
    packet->priority = priority;
    packet->ingress = (uint8_t)from->index;
    packet->egress = (uint8_t)target->index;
    if (dut->admission->at_ingress && (egress_is_dropping(&to->egress, priority) ||
                                       is_over_shared_limit(to, priority) || !admit(to, packet))) {
        drop(dut, packet);
        return;
    }
    packet->start = sim->now + latency_to(to, packet_frame_bytes(packet));
    if (dut->cuts_through && to->egress.speed_bps == from->egress.speed_bps)
        packet->start -= wire_time(packet_frame_bytes(packet) - LOOKUP_BYTES, to->egress.speed_bps);
    delay_line_push(&to->pipeline, packet, max_i64(packet->start, sim->now));
}

static struct packet *copy_of(struct sim *sim, const struct packet *packet)
{
    return packet_of_bytes(&sim->pool, packet->bytes, packet->length);
}

static bool is_cnp(const struct packet *packet)
{
    struct roce_view view;
    return roce_parse_ours(packet->bytes, packet->length, &view) && view.opcode == ROCE_CNP;
}

/* Returns whether it has taken the packet over. */
static bool bridge(const struct switch_port *from, struct packet *packet,
                   const struct ethernet_frame *frame)
{
    struct model_switch *dut = from->dut;
    const bool from_group = (frame->header.source.bytes[0] & 1) != 0;
    if (from_group || (sim_has_fault(dut->sim, FAULT_DROPS_CNPS) && is_cnp(packet)))
        return false;
    mac_table_learn(from->mac_table, &frame->header.source, from->index);
    size_t known = 0;
    const uint8_t priority = sim_classify(dut->sim, frame);
    if (!mac_table_find(from->mac_table, &frame->header.destination, &known)) {
        for (size_t i = 0; i < dut->port_count; i++)
            if (i != from->index && dut->ports[i].mac_table == from->mac_table)
                forward(from, &dut->ports[i], copy_of(dut->sim, packet), priority);
        return false;
    }
    if (known == from->index)
        return false;
    forward(from, &dut->ports[known], packet, priority);
    return true;
}

static void fifo_set_pausing(struct switch_port *port, bool pausing)
{
    if (port->fifo.pausing == pausing)
        return;
    port->fifo.pausing = pausing;
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (sim_is_lossless(port->dut->sim, priority))
            pause_tx_hold(&port->pause_tx, priority, pausing);
}

static void fifo_pop(void *context, struct packet *packet)
{
    struct switch_port *port = context;
    struct ethernet_frame frame;
    port->fifo.bytes -= packet_frame_bytes(packet);
    if (!ethernet_parse(packet->bytes, packet->length, &frame) || !bridge(port, packet, &frame))
        packet_free(&port->dut->sim->pool, packet);
    if (port->fifo.bytes == 0)
        fifo_set_pausing(port, false);
}

static void fifo_push(struct switch_port *port, struct packet *packet)
{
    const struct intake_config *config = &port->dut->sim->config.intake;
    struct lookup_fifo *fifo = &port->fifo;
    const int64_t bytes = fifo->bytes + packet_frame_bytes(packet);
    if (bytes >= config->xoff_bytes && fifo->bytes > 0)
        fifo_set_pausing(port, true);
    if (bytes > config->xoff_bytes + config->headroom_bytes && fifo->bytes > 0) {
        drop(port->dut, packet);
        return;
    }
    fifo->bytes = bytes;
    delay_line_push(&fifo->waiting, packet, fifo->next_lookup);
    fifo->next_lookup += SECOND / config->pps;
}

/* Returns whether it has taken the packet over. */
static bool look_up(struct switch_port *port, struct packet *packet,
                    const struct ethernet_frame *frame)
{
    const struct sim *sim = port->dut->sim;
    if (port->fifo.next_lookup > sim->now) {
        fifo_push(port, packet);
        return true;
    }
    if (sim->config.intake.pps > 0)
        port->fifo.next_lookup = sim->now + SECOND / sim->config.intake.pps;
    return bridge(port, packet, frame);
}

static void flood_pause(const struct switch_port *from, const struct packet *packet)
{
    struct model_switch *dut = from->dut;
    for (size_t to = 0; to < dut->sim->wiring.port_count; to++)
        if (to != from->index)
            packet_deliver(egress_control_queue(&dut->ports[to].egress), copy_of(dut->sim, packet));
}

/* Returns whether it has taken the packet over. */
static bool take_frame(struct switch_port *port, struct packet *packet,
                       const struct ethernet_frame *frame)
{
    if (frame->header.ethertype == ETHERTYPE_MAC_CONTROL && pause_rx_take(&port->egress, frame)) {
        if (sim_has_fault(port->dut->sim, FAULT_FORWARDS_PAUSES))
            flood_pause(port, packet);
        return false;
    }
    if (!port->mac_table) {
        forward(port, &port->dut->ports[packet->egress], packet, packet->priority);
        return true;
    }
    if (!mac_is_link_local(&frame->header.destination))
        return look_up(port, packet, frame);
    if (is_front_port(port))
        lldp_agent_hear(&port->lldp, frame);
    return false;
}

static void receive(void *context, struct packet *packet)
{
    struct switch_port *port = context;
    struct sim *sim = port->dut->sim;
    struct ethernet_frame frame;
    const bool valid = !port->egress.disabled &&
                       packet_frame_bytes(packet) <= sim->wiring.mtu + TAGGED_OVERHEAD_BYTES &&
                       ethernet_parse(packet->bytes, packet->length, &frame);
    if (!valid || !take_frame(port, packet, &frame))
        packet_free(&sim->pool, packet);
}

static void send_on_trunk(void *context, struct packet *packet)
{
    struct switch_port *port = context;
    const picos start = port->dut->sim->now - packet->head_start;
    delay_line_push(&port->trunk, packet,
                    start + wire_time(packet_frame_bytes(packet), port->egress.speed_bps));
}

static void report_disabled(void *context)
{
    const struct switch_port *port = context;
    const struct dut_hooks *hooks = &port->dut->hooks;
    if (hooks->take_link_down && is_front_port(port))
        hooks->take_link_down(hooks->context, port->index);
}

static void init_port(struct model_switch *dut, struct switch_port *port, size_t node,
                      struct packet_sink wire)
{
    struct sim *sim = dut->sim;
    port->dut = dut;
    port->index = (size_t)(port - dut->ports);
    port->node = &dut->nodes[node];
    delay_line_init(&port->fifo.waiting, sim, (struct packet_sink){fifo_pop, port});
    pause_tx_init(&port->pause_tx, sim, port->index, egress_control_queue(&port->egress));
    port_buffer_init(&port->buffer, port->index, &port->node->buffer, &port->pause_tx);
    delay_line_init(&port->pipeline, sim, (struct packet_sink){enqueue, port});
    egress_init(&port->egress, sim, sim_port_speed(sim, port->index), wire,
                (struct egress_hooks){release, report_disabled, port});
}

static void init_front_port(struct model_switch *dut, size_t index, struct packet_sink wire)
{
    struct sim *sim = dut->sim;
    struct switch_port *port = &dut->ports[index];
    const size_t end_of_chain = index == sim->wiring.receiver ? dut->node_count - 1 : 0;
    init_port(dut, port, sim_is_plain(sim) ? end_of_chain : index % dut->node_count, wire);
    port->mac_table = &(sim_is_plain(sim) ? port->node : dut->nodes)->mac_table;
    if (index == sim->wiring.receiver)
        gates_init(&port->egress.gates, sim);
    lldp_agent_init(&port->lldp, sim, dut_port_mac(index), egress_control_queue(&port->egress));
}

/* The trunks always close a ring. In a chain, no frame is sent from the last switch to the first or
 * back. */
static void init_trunk_port(struct model_switch *dut, size_t node, bool to_next)
{
    struct switch_port *port = trunk_port(dut, node, to_next);
    const size_t last = dut->node_count - 1;
    const size_t peer = (node + (to_next ? 1 : last)) % dut->node_count;
    init_port(dut, port, node, (struct packet_sink){send_on_trunk, port});
    if (sim_is_plain(dut->sim) && node != (to_next ? last : 0))
        port->mac_table = &port->node->mac_table;
    delay_line_init(&port->trunk, dut->sim,
                    (struct packet_sink){receive, trunk_port(dut, peer, !to_next)});
}

static struct packet_sink input(struct model_dut *base, size_t port)
{
    return (struct packet_sink){receive, &((struct model_switch *)base)->ports[port]};
}

static void release_senders(struct model_dut *base)
{
    struct model_switch *dut = (struct model_switch *)base;
    for (size_t i = 0; i < dut->sim->wiring.port_count; i++)
        dut->admission->release_sender(&dut->ports[i].buffer);
}

static void destroy(struct model_dut *base)
{
    free(((struct model_switch *)base)->nodes);
    free(base);
}

struct model_dut *switch_create(struct sim *sim, const struct packet_sink *wires,
                                struct dut_hooks hooks)
{
    const bool plain = sim_is_plain(sim);
    const size_t nodes = (size_t)(plain ? sim->config.plain.hops : sim->config.switches);
    const size_t trunks = nodes > 1 ? 2 * nodes : 0;
    const size_t ports = sim->wiring.port_count + trunks;
    struct model_switch *dut = memory_zeroed(1, sizeof(*dut) + ports * sizeof(dut->ports[0]));
    *dut = (struct model_switch){
        .base = {.input = input, .release_senders = release_senders, .destroy = destroy},
        .hooks = hooks,
        .sim = sim,
        .admission = plain ? &tail_drop_admission : &lossless_admission,
        .cuts_through = plain && sim->config.plain.cuts_through,
        .nodes = memory_zeroed(nodes, sizeof(*dut->nodes)),
        .node_count = nodes,
        .port_count = ports,
    };
    for (size_t i = 0; i < sim->wiring.port_count; i++)
        init_front_port(dut, i, wires[i]);
    for (size_t i = 0; i < trunks; i++)
        init_trunk_port(dut, i / 2, i % 2 == 0);
    return &dut->base;
}
