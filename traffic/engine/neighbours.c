#include "traffic/engine/neighbours.h"

static struct ip_address address_of(const struct engine_config *config, size_t port,
                                    enum ip_family family)
{
    return ip_address_of_port(family, &config->ports[port].addresses[family], port);
}

static void send_message(struct port *port, const struct ethernet_header *tag,
                         const struct neighbour_message *message)
{
    uint8_t bytes[NEIGHBOUR_LONGEST_LENGTH];
    const struct frame_template template =
        template_of_bytes(bytes, neighbour_write(bytes, tag, message));
    port_send_run(port, QUEUE_DATA, run_of(&template, 0, 1), false);
}

static void ask_for(const struct neighbours *neighbours, struct port *port, enum ip_family family,
                    struct ip_address target)
{
    const int64_t vlan = neighbours->config->traffic.vlan;
    send_message(port, &(struct ethernet_header){.tagged = vlan != UNSET, .vlan = (uint16_t)vlan},
                 &(struct neighbour_message){
                     .family = family,
                     .sender_mac = port_abilities(port)->mac,
                     .sender = address_of(neighbours->config, neighbours->index, family),
                     .target = target});
}

/* The port count if the address is no tester port's. */
static size_t owner_of(const struct engine_config *config, enum ip_family family,
                       const struct ip_address *address)
{
    size_t port = 0;
    for (; port < config->port_count; port++) {
        const struct ip_address own = address_of(config, port, family);
        if (ip_address_equal(&own, address))
            break;
    }
    return port;
}

/* An interface that has found its gateway answers it unasked. A router that had to ask would drop
 * the first frames meanwhile. */
static void tell_interface(struct ip_interface *interface, bool may_learn, struct port *port,
                           const struct neighbour_message *message)
{
    const bool learns = may_learn && !interface->resolved &&
                        ip_address_equal(&message->sender, &interface->gateway);
    const bool is_asked = !message->is_answer && ip_address_is_set(&message->sender) &&
                          ip_address_equal(&message->target, &interface->address);
    struct neighbour_message answer = neighbour_answer(message, &interface->mac);
    answer.sender = interface->address;
    if (learns) {
        interface->gateway_mac = message->sender_mac;
        interface->resolved = true;
    }
    if (learns || is_asked)
        send_message(port, &(struct ethernet_header){0}, &answer);
}

/* Returns whether the message is from or for an interface of any port. */
static bool tell_interfaces(const struct neighbours *neighbours, struct port *port,
                            const struct neighbour_message *message)
{
    bool is_ours = false;
    for (size_t i = 0; i < neighbours->interface_count; i++) {
        struct ip_interface *interface = &neighbours->interfaces[i];
        if (interface->family != message->family)
            continue;
        is_ours |= ip_address_equal(&message->sender, &interface->address) ||
                   ip_address_equal(&message->target, &interface->address);
        if (interface->port == neighbours->index)
            tell_interface(interface, !neighbours->is_shared, port, message);
    }
    return is_ours;
}

bool neighbours_take(struct neighbours *neighbours, struct port *port,
                     const struct ethernet_frame *frame)
{
    const struct engine_config *config = neighbours->config;
    struct neighbour_message message;
    if (!neighbours->may_answer || !neighbour_parse(frame, &message))
        return false;
    if (!frame->header.tagged && tell_interfaces(neighbours, port, &message))
        return true;
    const enum ip_family family = message.family;
    const size_t wanted = owner_of(config, family, &message.target);
    const bool has_sender = ip_address_is_set(&message.sender);
    if (has_sender && !neighbours->is_shared &&
        ip_address_equal(&message.sender, &config->ports[neighbours->index].gateways[family])) {
        neighbours->gateways[family] = message.sender_mac;
        neighbours->resolved[family] = true;
    }
    if (owner_of(config, family, &message.sender) < config->port_count)
        return true;
    if (!message.is_answer && has_sender && wanted == neighbours->index) {
        const struct neighbour_message answer =
            neighbour_answer(&message, &port_abilities(port)->mac);
        send_message(port, &frame->header, &answer);
    } else if (!message.is_answer && wanted < config->port_count && !neighbours->is_shared) {
        neighbours->asked_for |= UINT64_C(1) << wanted;
    }
    return wanted < config->port_count;
}

bool neighbours_ask(const struct neighbours *neighbours, struct port *port)
{
    bool complete = true;
    for (enum ip_family family = FAMILY_IPV4; family < IP_FAMILIES; family++) {
        const struct ip_address *gateway =
            &neighbours->config->ports[neighbours->index].gateways[family];
        if (neighbours->resolved[family] || !ip_address_is_set(gateway))
            continue;
        ask_for(neighbours, port, family, *gateway);
        complete = false;
    }
    return complete;
}

bool neighbours_ask_for_interfaces(const struct neighbours *neighbours, struct port *port)
{
    bool complete = true;
    for (size_t i = 0; i < neighbours->interface_count; i++) {
        const struct ip_interface *interface = &neighbours->interfaces[i];
        if (interface->port != neighbours->index || interface->resolved)
            continue;
        send_message(port, &(struct ethernet_header){0},
                     &(struct neighbour_message){.family = interface->family,
                                                 .sender_mac = interface->mac,
                                                 .sender = interface->address,
                                                 .target = interface->gateway});
        complete = false;
    }
    return complete;
}

void neighbours_announce(const struct neighbours *neighbours, struct port *port)
{
    const enum ip_family family = (enum ip_family)neighbours->config->traffic.family;
    ask_for(neighbours, port, family, address_of(neighbours->config, neighbours->index, family));
}

void neighbours_route(const struct neighbours *neighbours, size_t to, struct udp_spec *spec)
{
    const struct engine_config *config = neighbours->config;
    const enum ip_family family = spec->ipv6 ? FAMILY_IPV6 : FAMILY_IPV4;
    spec->source = config->ports[neighbours->index].addresses[family];
    if (to < config->port_count)
        spec->destination = config->ports[to].addresses[family];
    if (neighbours->resolved[family])
        spec->ethernet.destination = neighbours->gateways[family];
}
