#include "traffic/engine/links.h"

#include "traffic/engine/engine_private.h"

/* A real link retrains after its port is started, and 400G optics first boot their firmware. */
#define WIRE_LINK_TIMEOUT (60 * SECOND)
#define VIRTUAL_LINK_TIMEOUT (2 * SECOND)
#define LINK_POLL_TIME (20 * MILLISECOND)
/* For a link that is going to bounce to have gone down. */
#define BOUNCE_TIME (200 * MILLISECOND)
#define GATEWAY_RETRY_TIME (200 * MILLISECOND)
#define VIRTUAL_GATEWAY_TIMEOUT (3 * SECOND)
#define WIRE_GATEWAY_TIMEOUT (40 * SECOND)

static bool has_right_speed(const struct port_setup *port, const struct port_status *status)
{
    return !status->link_up || status->speed_bps == 0 || status->speed_bps == port->speed_bps;
}

struct links_state links_read(const struct engine *engine)
{
    struct links_state links = {.up = true, .right_speed = true};
    for (size_t i = 0; i < engine->config.port_count; i++) {
        struct port_status status;
        port_status(engine_port(engine, i), &status);
        links.up &= status.link_up;
        links.right_speed &= has_right_speed(&engine->config.ports[i], &status);
        links.changes += status.link_changes;
        links.mac_drops += status.mac_drops;
    }
    return links;
}

uint64_t links_drops(const struct engine *engine)
{
    uint64_t drops = 0;
    for (size_t i = 0; i < engine->config.port_count; i++)
        drops += port_drops(engine_port(engine, i));
    return drops;
}

uint64_t links_failed_counter_reads(const struct engine *engine)
{
    uint64_t reads = 0;
    for (size_t i = 0; i < engine->config.port_count; i++)
        reads += port_failed_counter_reads(engine_port(engine, i));
    return reads;
}

bool links_have_bounced(struct engine *engine)
{
    const uint64_t known = engine->link_changes;
    engine->link_changes = links_read(engine).changes;
    return engine->link_changes != known;
}

/* A driver that would not set the mode may be using it all the same, or may be unable to tell. */
static bool has_right_fec(const struct engine *engine, size_t index, struct error *obstacle)
{
    const char *wanted = fec_name(engine->config.fec);
    struct port_identity identity;
    if (!engine_abilities(engine, index)->refused_fec || engine->config.fec == FEC_AUTO)
        return true;
    port_identify(engine_port(engine, index), &identity);
    if (identity.fec[0] == '\0' || strcmp(identity.fec, wanted) == 0)
        return true;
    return error_set_cause(
        obstacle, "wrong-fec",
        "The link of port %s has FEC mode %s, and its driver would not set %s. Change the "
        "mode on the device, or set link.fec to the mode in use",
        engine->config.ports[index].name, identity.fec, wanted);
}

static bool await_link(struct engine *engine, size_t index, struct error *obstacle)
{
    const struct port_setup *port = &engine->config.ports[index];
    const picos timeout =
        engine_abilities(engine, index)->has_wire ? WIRE_LINK_TIMEOUT : VIRTUAL_LINK_TIMEOUT;
    const picos deadline = engine_now(engine) + timeout;
    struct port_status status;
    port_status(engine_port(engine, index), &status);
    while (!status.link_up && engine_now(engine) < deadline && !engine_halted(engine)) {
        engine_wait(engine, LINK_POLL_TIME);
        port_status(engine_port(engine, index), &status);
    }
    if (!status.link_up)
        return error_set_cause(
            obstacle, "link-down",
            "The link of port %s is down. Check its cable, that the device's port is enabled, "
            "and that both ends have the same speed and FEC mode. %s",
            port->name,
            engine_abilities(engine, index)->refused_fec
                ? "The tester's driver would not set link.fec, so change the mode on the device"
                : "link.fec sets the tester's mode");
    if (!has_right_speed(port, &status))
        return error_set_cause(
            obstacle, "wrong-speed",
            "The link of port %s runs at %s, but the profile says %s. Correct the profile's "
            "speed (link.speed, or the port's own), or the speed of the device's port",
            port->name, speed_text(status.speed_bps).text, speed_text(port->speed_bps).text);
    return has_right_fec(engine, index, obstacle);
}

bool links_await(struct engine *engine, struct error *obstacle)
{
    for (size_t i = 0; i < engine->config.port_count; i++)
        if (!await_link(engine, i, obstacle))
            return false;
    return true;
}

static bool port_objection(const struct port_setup *port, const struct foreign_traffic *heard,
                           struct error *objection)
{
    if (heard->wrong_neighbour && port->neighbour[0] != '\0')
        error_set_cause(
            objection, "wrong-neighbour",
            "Port %s is cabled to LLDP neighbour \"%s\", not to \"%s\". Move the cable, or "
            "pass --force %s",
            port->name, heard->neighbour, port->neighbour, port->name);
    else if (heard->wrong_neighbour)
        error_set_cause(
            objection, "shared-link",
            "Port %s has a second LLDP neighbour, \"%s\", so its link is shared. Cable it to "
            "the device alone, or pass --force %s",
            port->name, heard->neighbour, port->name);
    else if (heard->foreign_frames > 0)
        error_set_cause(
            objection, "foreign-traffic",
            "Port %s hears foreign traffic (%ld frames, the first from %s with EtherType "
            "0x%04x), which pause frames could stop. Isolate the device, or pass --force %s",
            port->name, (long)heard->foreign_frames, mac_text(&heard->first_foreign.source).text,
            heard->first_foreign.ethertype, port->name);
    else
        return false;
    return true;
}

bool links_objection(const struct engine *engine, struct error *objection)
{
    for (size_t i = 0; i < engine->config.port_count; i++) {
        const struct port_setup *port = &engine->config.ports[i];
        /* A NIC spreads foreign traffic over all its queues. */
        for (size_t queue = 0; queue < engine->config.cores.queue_counts[i] && !port->forced;
             queue++)
            if (port_objection(port, &engine->ports[i].queues[queue].traffic.foreign, objection))
                return true;
    }
    return false;
}

static bool find_gateways_of(struct engine *engine, size_t index, struct error *obstacle)
{
    struct engine_port *port = &engine->ports[index];
    const struct port_setup *setup = &engine->config.ports[index];
    const picos deadline =
        engine_now(engine) + (engine_abilities(engine, index)->has_wire ? WIRE_GATEWAY_TIMEOUT
                                                                        : VIRTUAL_GATEWAY_TIMEOUT);
    for (picos wait = MILLISECOND; engine_now(engine) < deadline && !engine_halted(engine);
         wait = min_i64(4 * wait, GATEWAY_RETRY_TIME)) {
        if (neighbours_ask(&port->neighbours, engine_port(engine, index)))
            return true;
        engine_wait(engine, wait);
    }
    const bool ipv4 =
        ip_address_is_set(&setup->gateways[FAMILY_IPV4]) && !port->neighbours.resolved[FAMILY_IPV4];
    const enum ip_family family = ipv4 ? FAMILY_IPV4 : FAMILY_IPV6;
    return error_set_cause(
        obstacle, "no-gateway",
        "The gateway of port %s, %s, does not answer. Check that the cable goes to the device's "
        "port with that address, that ports.%s.address%s is in its subnet, and that "
        "traffic.vlan matches that port",
        setup->name, ip_address_text(family, &setup->gateways[family]).text, setup->name,
        ipv4 ? "" : "6");
}

bool links_find_gateways(struct engine *engine, struct error *obstacle)
{
    const struct engine_config *setup = &engine->config;
    for (size_t i = 0; i < setup->port_count; i++)
        engine->ports[i].neighbours.may_answer = setup->ports[i].role == ROLE_CABLED;
    for (size_t i = 0; i < setup->port_count; i++)
        if (setup->ports[i].role == ROLE_CABLED && !find_gateways_of(engine, i, obstacle))
            return false;
    return true;
}

void links_set_interfaces(struct engine *engine, struct ip_interface *interfaces, size_t count)
{
    for (size_t i = 0; i < engine->config.port_count; i++) {
        engine->ports[i].neighbours.interfaces = interfaces;
        engine->ports[i].neighbours.interface_count = count;
    }
}

bool links_ask_for_interfaces(struct engine *engine)
{
    bool complete = true;
    for (size_t i = 0; i < engine->config.port_count; i++)
        complete &=
            neighbours_ask_for_interfaces(&engine->ports[i].neighbours, engine_port(engine, i));
    return complete;
}

bool links_obey_pfc(struct engine *engine, size_t index, int pause_class, bool obey,
                    struct error *obstacle)
{
    const uint64_t changes = links_read(engine).changes;
    if (!port_obey_pfc(engine_port(engine, index), pause_class, obey))
        return error_set_cause(
            obstacle, "tester-pfc-locked",
            "PFC could not be turned %s on the NIC of port %s. Stop any DCB agent on the "
            "host and in the NIC's firmware",
            obey ? "on" : "off", engine->config.ports[index].name);
    engine_wait(engine, BOUNCE_TIME);
    const bool back = links_await(engine, obstacle);
    engine->link_changes += links_read(engine).changes - changes;
    return back;
}

void links_teach_fillers(struct engine *engine, size_t port)
{
    struct filler filler;
    filler_build(&filler, &engine_abilities(engine, port)->mac, MIN_FRAME_BYTES);
    engine_send_run(engine, port, run_of(&filler.template, 0, 1));
}

void links_greet(struct engine *engine, size_t port)
{
    struct filler greeting;
    filler_build_greeting(&greeting, &engine_abilities(engine, port)->mac);
    engine_send_run(engine, port, run_of(&greeting.template, 0, 1));
}

void links_announce(struct engine *engine, size_t port)
{
    neighbours_announce(&engine->ports[port].neighbours, engine_port(engine, port));
}

const struct neighbours *links_neighbours(const struct engine *engine, size_t port)
{
    return &engine->ports[port].neighbours;
}
