/* Serves the ports that are RoCEv2 endpoints. */
#include "traffic/engine/endpoints.h"

#include "traffic/engine/engine_private.h"

#define DISCONNECT_TIME (1100 * MILLISECOND)

enum {
    BURSTS_PER_PASS = 8
};

struct endpoint *engine_open_endpoint(struct engine *engine, size_t port,
                                      struct endpoint_config config)
{
    const struct port_abilities *abilities = engine_abilities(engine, port);
    config.mac = abilities->mac;
    config.speed_bps = engine_speed(engine, port);
    config.max_ip_bytes = min_i64(engine->config.mtu, abilities->max_ip_bytes);
    for (enum ip_family family = FAMILY_IPV4; family < IP_FAMILIES; family++)
        config.addresses[family] =
            ip_address_of_port(family, &engine->config.ports[port].addresses[family], port);
    endpoint_destroy(engine->ports[port].endpoint);
    engine->has_endpoints = true;
    return engine->ports[port].endpoint = endpoint_create(&config);
}

struct endpoint *engine_endpoint(const struct engine *engine, size_t port)
{
    return engine->ports[port].endpoint;
}

void engine_disconnect_endpoints(struct engine *engine)
{
    const picos deadline = engine_now(engine) + DISCONNECT_TIME;
    for (size_t i = 0; i < engine->config.port_count; i++)
        if (engine->ports[i].endpoint)
            endpoint_disconnect(engine->ports[i].endpoint);
    for (size_t i = 0; i < engine->config.port_count; i++) {
        const struct endpoint *endpoint = engine->ports[i].endpoint;
        while (endpoint &&
               endpoint_counters(endpoint)->closed < endpoint_counters(endpoint)->accepted &&
               engine_step(engine, deadline) < deadline)
            continue;
    }
}

enum operation flow_fill_connection(struct flow *flow, const struct connection *connection)
{
    return endpoint_begin_fill(engine_endpoint(flow->engine, flow->from), connection,
                               flow->frame_bytes, &flow->test->frame,
                               &flow->test->sink.first_sequence);
}

void flow_set_unbroken(struct flow *flow, int64_t frames)
{
    flow->test->sink.unbroken = frames;
    flow->test->sink.next = flow->test->sink.received;
}

picos endpoints_deadline(const struct engine *engine)
{
    picos deadline = NEVER;
    for (size_t i = 0; i < engine->config.port_count; i++)
        if (engine->ports[i].endpoint)
            deadline = min_i64(deadline, endpoint_deadline(engine->ports[i].endpoint));
    return deadline;
}

enum endpoint_frame endpoints_receive(const struct queue *queue, const struct port_frame *frame,
                                      struct span seen)
{
    struct engine_port *port = &queue->engine->ports[queue->index];
    struct ethernet_frame ethernet;
    if (!port->endpoint || !ethernet_parse(frame->bytes, frame->length, &ethernet))
        return NOT_FOR_ENDPOINT;
    port->endpoint_totals.rx_frames++;
    port->endpoint_totals.rx_wire_bytes +=
        (int64_t)frame->length + FCS_BYTES + PREAMBLE_AND_GAP_BYTES;
    const enum endpoint_frame kind = endpoint_receive(port->endpoint, &ethernet, seen.high);
    if (kind == ENDPOINT_DATA)
        endpoint_check_reads(port->endpoint, seen);
    return kind;
}

/* For schedule_totals(), unless scheduled flows have their own there. */
static void publish(struct queue *queue, const struct port_totals *totals, picos now)
{
    if (queue->worker->has_schedule)
        return;
    PUBLISH(queue->published.tx_frames, totals->tx_frames);
    PUBLISH(queue->published.tx_wire_bytes, totals->tx_wire_bytes);
    PUBLISH(queue->published.rx_frames, totals->rx_frames);
    PUBLISH(queue->published.rx_wire_bytes, totals->rx_wire_bytes);
    PUBLISH(queue->published.at, now);
}

static void serve(struct engine *engine, size_t port, picos now)
{
    struct endpoint *endpoint = engine->ports[port].endpoint;
    struct port_totals *totals = &engine->ports[port].endpoint_totals;
    const picos paused_until =
        engine_paused_until(engine, port, (int)engine->config.traffic.priority);
    if (engine->hold.active || engine->pause_streams_running > 0)
        endpoint_excuse_silence(endpoint, now);
    size_t sent = ENDPOINT_BURST;
    for (int bursts = 0; bursts < BURSTS_PER_PASS && sent == ENDPOINT_BURST; bursts++) {
        struct port_burst burst = {0};
        burst.count = endpoint_output(endpoint, now, paused_until, &burst.runs);
        sent = burst.count > 0 ? port_send(engine_port(engine, port), QUEUE_DATA, &burst) : 0;
        totals->tx_frames += (int64_t)sent;
        for (size_t i = 0; i < sent; i++)
            totals->tx_wire_bytes += run_slot_bytes(&burst.runs[i]);
        endpoint_sent(endpoint, sent);
    }
    publish(first_queue(engine, port), totals, now);
}

void endpoints_send(struct engine *engine, picos now)
{
    for (size_t i = 0; i < engine->config.port_count; i++)
        if (engine->ports[i].endpoint)
            serve(engine, i, now);
}
