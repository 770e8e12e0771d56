#include "pfc_engine/model/switch.h"

#include <stdlib.h>

/* The address count if it is not known. */
static size_t find_address(const struct model_switch *device, const struct mac *mac)
{
    size_t i = 0;
    while (i < device->address_count && !mac_equal(&device->addresses[i].mac, mac))
        i++;
    return i;
}

static void learn(struct model_switch *device, const struct mac *source, size_t port)
{
    const size_t i = find_address(device, source);
    if (i == SWITCH_ADDRESSES || (source->bytes[0] & 1) != 0)
        return;
    device->addresses[i].mac = *source;
    device->addresses[i].port = port;
    if (i == device->address_count)
        device->address_count++;
}

static uint8_t classify(const struct model_wiring *wiring, const struct ethernet_frame *frame)
{
    if (frame->header.tagged)
        return frame->header.priority;
    const int dscp = ethernet_dscp(frame);
    if (dscp == wiring->lossless_dscp)
        return (uint8_t)wiring->lossless_priority;
    return dscp < 0 ? 0 : (uint8_t)(dscp / 8);
}

static void forward(struct switch_port *from, size_t to, struct packet *packet, uint8_t priority)
{
    struct model_switch *device = from->owner;
    struct world *world = device->world;
    if (!ingress_charge(&from->ingress, priority, packet_frame_bytes(packet))) {
        device->base.dropped_frames++;
        packet_free(&world->pool, packet);
        return;
    }
    packet->priority = priority;
    packet->ingress = (uint8_t)from->index;
    packet->charged = true;
    delay_line_push(&device->ports[to].pipeline, packet, world->sim.now + world->config.latency);
}

static void flood(struct switch_port *from, const struct packet *packet, uint8_t priority)
{
    struct world *world = from->owner->world;
    for (size_t to = 0; to < world->wiring.port_count; to++)
        if (to != from->index)
            forward(from, to, packet_of_bytes(&world->pool, packet->bytes, packet->length),
                    priority);
}

static void receive(void *context, struct packet *packet)
{
    struct switch_port *port = context;
    struct model_switch *device = port->owner;
    struct world *world = device->world;
    struct ethernet_frame frame;
    struct pause pause;
    const bool valid = packet_frame_bytes(packet) <= world->wiring.mtu + TAGGED_OVERHEAD_BYTES &&
                       ethernet_parse(packet->bytes, packet->length, &frame);
    if (valid && pause_parse(&frame, &pause)) {
        egress_take_pause(&port->egress, packet, &pause);
        return;
    }
    if (valid && !mac_is_link_local(&frame.header.destination)) {
        learn(device, &frame.header.source, port->index);
        const size_t known = find_address(device, &frame.header.destination);
        const uint8_t priority = classify(&world->wiring, &frame);
        if (known == device->address_count) {
            flood(port, packet, priority);
        } else if (device->addresses[known].port != port->index) {
            forward(port, device->addresses[known].port, packet, priority);
            return;
        }
    }
    packet_free(&world->pool, packet);
}

static void enqueue(void *context, struct packet *packet)
{
    egress_enqueue(context, packet);
}

static void enqueue_control(void *context, struct packet *packet)
{
    egress_send_control(context, packet);
}

static void give_credit(void *context, size_t ingress, int priority, int64_t frame_bytes)
{
    struct model_switch *device = context;
    ingress_credit(&device->ports[ingress].ingress, priority, frame_bytes);
}

static struct receiver input(struct model_device *base, size_t port)
{
    return (struct receiver){receive, &((struct model_switch *)base)->ports[port]};
}

static void release_senders(struct model_device *base)
{
    struct model_switch *device = (struct model_switch *)base;
    for (size_t i = 0; i < device->world->wiring.port_count; i++)
        ingress_release_sender(&device->ports[i].ingress);
}

static void destroy(struct model_device *base)
{
    free(base);
}

struct model_device *switch_create(struct world *world, const struct receiver *wires,
                                   struct device_hooks hooks)
{
    struct model_switch *device = sim_allocate(sizeof(*device));
    device->base = (struct model_device){input, release_senders, destroy, 0};
    device->hooks = hooks;
    device->world = world;
    for (size_t i = 0; i < world->wiring.port_count; i++) {
        struct switch_port *port = &device->ports[i];
        port->owner = device;
        port->index = i;
        ingress_init(&port->ingress, world, i, (struct receiver){enqueue_control, &port->egress});
        delay_line_init(&port->pipeline, &world->sim, (struct receiver){enqueue, &port->egress});
        egress_init(&port->egress, world, world->wiring.speed_bps[i], wires[i],
                    (struct buffer_credit){give_credit, device});
    }
    return &device->base;
}
