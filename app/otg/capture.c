/* The requests about captures. */
#include "app/otg/otg_private.h"

/* A ring for each port, or NULL where none is to capture. */
struct capture_change {
    struct otg *otg;
    struct frame_ring *rings[MAX_PORTS];
};

static void apply_rings(void *argument)
{
    const struct capture_change *change = argument;
    for (size_t i = 0; i < change->otg->setup->port_count; i++)
        monitor_capture(change->otg->monitor, i, change->rings[i]);
}

void discard_captures(struct otg *otg)
{
    apply_rings(&(struct capture_change){.otg = otg});
    for (struct port_state *port = otg->ports; port < otg->ports + otg->setup->port_count; port++) {
        frame_ring_destroy(port->capture);
        port->capture = NULL;
        port->is_capturing = port->capture_has_gaps = false;
    }
}

/* Has each port capture or not, as its state says. */
static void follow_states(struct otg *otg)
{
    struct capture_change change = {.otg = otg};
    for (size_t i = 0; i < otg->setup->port_count; i++)
        change.rings[i] = otg->ports[i].is_capturing ? otg->ports[i].capture : NULL;
    engine_thread_call(&otg->thread, TASK_BETWEEN_PASSES, apply_rings, &change);
}

/* `chosen` is in the configuration's order. */
static void stop_captures(struct otg *otg, const bool *chosen)
{
    struct port_health health[MAX_PORTS];
    read_health(otg, health);
    for (size_t i = 0; i < otg->config->port_count; i++) {
        const size_t index = otg->config->ports[i].index;
        struct port_state *port = &otg->ports[index];
        if (chosen[i] && port->is_capturing) {
            port->is_capturing = false;
            port->capture_has_gaps = health[index].drops > port->drops_before_capture;
        }
    }
    follow_states(otg);
}

static void start_captures(struct otg *otg, const bool *chosen)
{
    struct port_health health[MAX_PORTS];
    read_health(otg, health);
    for (size_t i = 0; i < otg->config->port_count; i++) {
        const struct otg_port *wanted = &otg->config->ports[i];
        struct port_state *port = &otg->ports[wanted->index];
        if (!chosen[i] || wanted->capture.frames == 0)
            continue;
        frame_ring_destroy(port->capture);
        port->capture = frame_ring_create(wanted->capture);
        port->is_capturing = true;
        port->drops_before_capture = health[wanted->index].drops;
    }
    follow_states(otg);
}

/* A pcap file has no place to say this. */
static void warn_of_overflows(const struct otg *otg, const bool *chosen, struct node request)
{
    for (size_t i = 0; i < otg->config->port_count; i++) {
        const struct otg_port *port = &otg->config->ports[i];
        const struct frame_ring *capture = otg->ports[port->index].capture;
        if (chosen[i] && capture && frame_ring_overflow(capture) > 0)
            node_warn(request,
                      "the capture of port \"%.80s\" is full. It has the %s %d frames, and lacks "
                      "%ld more that arrived",
                      port->name, port->capture.overwrites ? "last" : "first", OTG_CAPTURE_FRAMES,
                      (long)frame_ring_overflow(capture));
    }
}

static bool has_captures(const struct otg_config *config)
{
    for (size_t i = 0; i < config->port_count; i++)
        if (config->ports[i].capture.frames > 0)
            return true;
    return false;
}

struct otg_answer otg_set_capture_state(struct otg *otg, struct node request)
{
    const struct otg_config *config = otg->config;
    const struct node names = node_member(request, "port_names");
    bool chosen[MAX_PORTS];
    node_expect(request, "state port_names");
    const bool starts = node_word(node_member(request, "state"), "start stop", NULL) == 0;
    names_choose(port_names(config), names, chosen);
    /* No names stands for the ports that have a capture, if any has. */
    const bool needs_captures =
        starts && (json_array_size(names.json) > 0 || !has_captures(config));
    for (size_t i = 0; needs_captures && i < config->port_count; i++)
        if (chosen[i] && config->ports[i].capture.frames == 0)
            node_refuse(names,
                        "port \"%.80s\" has no capture. Add it to the configuration's `captures`",
                        config->ports[i].name);
    if (node_failed(request))
        return REFUSED;
    stop_captures(otg, chosen);
    if (starts)
        start_captures(otg, chosen);
    else
        warn_of_overflows(otg, chosen, request);
    return answer_done(request);
}

struct otg_answer otg_get_capture(struct otg *otg, struct node request)
{
    const struct node name = node_member(request, "port_name");
    bool chosen[MAX_PORTS] = {false};
    node_expect(request, "port_name");
    const size_t place = names_find(port_names(otg->config), name);
    if (node_failed(request))
        return REFUSED;
    const struct otg_port *wanted = &otg->config->ports[place];
    const struct port_state *port = &otg->ports[wanted->index];
    if (!port->capture) {
        node_refuse(name, "this port has captured nothing. Add it to the configuration's "
                          "`captures`, and start the capture");
        return REFUSED;
    }
    chosen[place] = true;
    stop_captures(otg, chosen);
    if (port->capture_has_gaps)
        return otg_refusal(
            HTTP_TESTER_FAULT,
            "The tester's own port dropped frames during the capture, or may have, so "
            "the capture would show losses that are not the device's. Lower the rate, or give the "
            "profile more `cores`");
    const struct frame_ring_file file = {wanted->captures_pcapng,
                                         otg->setup->ports[wanted->index].name,
                                         engine_speed(otg->engine, wanted->index), otg->origin_ns};
    struct otg_answer answer = {HTTP_OK, .content_type = "application/octet-stream"};
    answer.body = frame_ring_write(port->capture, &file, &answer.length);
    return answer;
}
