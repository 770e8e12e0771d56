/* All of a configuration but its flows. */
#include "app/otg/config.h"

#include <stdlib.h>
#include <strings.h>

#include "app/otg/header_field.h"
#include "traffic/base/memory.h"

/* Of `layer1`, `captures` and `devices`. */
enum {
    MOST_ENTRIES = 256
};
/* OTG's defaults for a device. */
enum {
    USUAL_MTU = 1500,
    USUAL_IPV4_PREFIX = 24,
    USUAL_IPV6_PREFIX = 64
};
#define LEAST_LATENESS (10 * MICROSECOND)

struct names port_names(const struct otg_config *config)
{
    return NAMES("port", config->ports, name, config->port_count);
}

struct names flow_names(const struct otg_config *config)
{
    return NAMES("flow", config->flows, name, config->job.stream_count);
}

struct names address_names(const struct otg_config *config)
{
    return NAMES("IP address", config->addresses, name, config->address_count);
}

struct names ethernet_names(const struct otg_config *config)
{
    return NAMES("Ethernet interface with an address", config->addresses, ethernet_name,
                 config->address_count);
}

/* A chassis has locations such as "10.0.0.1;2;3" and "10.0.0.1/3". Their last part may be a port's
 * name, or its place in the profile. */
static size_t locate(const struct setup *setup, struct node location)
{
    const char *text = node_text(location, NULL);
    const char *last = text + strlen(text);
    char names[512] = "";
    while (last > text && !strchr(";/", last[-1]))
        last--;
    for (size_t i = 0; i < setup->port_count; i++) {
        if (strcasecmp(last, setup->ports[i].name) == 0)
            return i;
        text_append(names, sizeof(names), "%s%s", i > 0 ? ", " : "", setup->ports[i].name);
    }
    char *end = NULL;
    const unsigned long place = strtoul(last, &end, 10);
    if (last > text && *end == '\0' && place >= 1 && place <= setup->port_count)
        return place - 1;
    node_refuse(location, "the profile has no port \"%.80s\". Use one of: %s", text, names);
    return 0;
}

static void read_port(struct otg_config *config, struct node node)
{
    const struct node location = node_member(node, "location");
    node_expect(node, "name location");
    const struct otg_port port = {names_read_new(port_names(config), node),
                                  node_text(location, NULL),
                                  .index = locate(config->setup, location)};
    if (config->setup->ports[port.index].role == ROLE_TAP)
        node_refuse(location, "this port is a tap, which is not supported. Use a cabled port");
    for (size_t i = 0; i < config->port_count; i++)
        if (config->ports[i].index == port.index)
            node_refuse(location, "port \"%.80s\" is there already", config->ports[i].name);
    config->ports[config->port_count++] = port;
}

static void read_speed(const struct otg_config *config, struct node speed,
                       const struct otg_port *port)
{
    static const int64_t megabits[] = {10,    100,    1000,   10000,  25000, 40000,
                                       50000, 100000, 200000, 400000, 800000};
    const struct port_setup *ours = &config->setup->ports[port->index];
    const size_t asked = node_word(
        speed,
        "speed_10_fd_mbps speed_100_fd_mbps speed_1_gbps speed_10_gbps speed_25_gbps speed_40_gbps "
        "speed_50_gbps speed_100_gbps speed_200_gbps speed_400_gbps speed_800_gbps",
        NULL);
    if (megabits[asked] * MEGABIT == ours->speed_bps)
        return;
    if (engine_abilities(config->engine, port->index)->has_wire)
        node_refuse(speed, "port %s runs at %s. Ask for that, or change link.speed in the profile",
                    ours->name, speed_text(ours->speed_bps).text);
    else
        node_warn(speed, "port %s keeps the profile's nominal %s, which a percentage is of",
                  ours->name, speed_text(ours->speed_bps).text);
}

static void read_flow_control(struct node node, struct otg_port *port)
{
    const struct node address = node_member(node, "directed_address");
    const struct node pfc = node_member(node, "ieee_802_1qbb");
    node_word(node_member(node, "choice"), "ieee_802_1qbb", "ieee_802_1qbb");
    node_expect(node, "choice directed_address ieee_802_1qbb");
    if (node_member(node, "ieee_802_3x").json)
        node_refuse(node_member(node, "ieee_802_3x"), "this is not supported. Use ieee_802_1qbb");
    if (address.json &&
        memcmp(value_read(address, FORM_MAC).bytes, &mac_control_address, MAC_BYTES) != 0)
        node_refuse(address, "only %s is supported", mac_text(&mac_control_address).text);
    node_expect(pfc, "pfc_delay pfc_class_0 pfc_class_1 pfc_class_2 pfc_class_3 pfc_class_4 "
                     "pfc_class_5 pfc_class_6 pfc_class_7");
    node_integer(node_member(pfc, "pfc_delay"), 0, 0, 0);
    for (int priority = 0; priority < PRIORITIES; priority++) {
        char key[16] = "";
        text_append(key, sizeof(key), "pfc_class_%d", priority);
        const int64_t queue =
            json_is_null(json_object_get(pfc.json, key))
                ? UNSET
                : node_integer(node_member(pfc, key), 0, PRIORITIES - 1, priority);
        if (port->obeys_pfc && port->queue_of_class[priority] != queue)
            node_refuse(node, "port \"%.80s\" has another in an earlier entry. Keep one",
                        port->name);
        port->queue_of_class[priority] = queue;
    }
    port->obeys_pfc = true;
}

static void read_layer1(struct otg_config *config, struct node node)
{
    static const char *const profiles_own[] = {"media", "ieee_media_defaults", "auto_negotiate",
                                               "auto_negotiation"};
    bool chosen[MAX_PORTS];
    node_expect(node, "name port_names speed media promiscuous mtu ieee_media_defaults "
                      "auto_negotiate auto_negotiation flow_control");
    names_choose(port_names(config), node_member(node, "port_names"), chosen);
    if (!node_flag(node_member(node, "promiscuous"), true))
        node_refuse(node_member(node, "promiscuous"),
                    "false is not supported: a port takes every frame");
    if (node_integer(node_member(node, "mtu"), 0, UINT16_MAX, config->setup->mtu) !=
        config->setup->mtu)
        node_warn(node_member(node, "mtu"), "the ports keep the profile's link.mtu of %ld",
                  (long)config->setup->mtu);
    for (size_t i = 0; i < COUNT_OF(profiles_own); i++)
        if (node_member(node, profiles_own[i]).json)
            node_warn(node_member(node, profiles_own[i]),
                      "this is not applied. The link stays as the host and the profile set it");
    for (size_t i = 0; i < config->port_count; i++) {
        if (chosen[i] && node_member(node, "speed").json)
            read_speed(config, node_member(node, "speed"), &config->ports[i]);
        if (chosen[i] && node_member(node, "flow_control").json)
            read_flow_control(node_member(node, "flow_control"), &config->ports[i]);
    }
}

/* sonic-mgmt repeats a port's entry for each round of a test. */
static void read_capture(struct otg_config *config, struct node node)
{
    const int64_t largest = min_i64(MAX_FRAME_BYTES, config->setup->mtu + TAGGED_OVERHEAD_BYTES);
    bool chosen[MAX_PORTS];
    node_expect(node, "name port_names overwrite packet_size format");
    names_choose(port_names(config), node_member(node, "port_names"), chosen);
    const struct frame_ring_spec capture = {
        OTG_CAPTURE_FRAMES,
        min_i64(largest, node_integer(node_member(node, "packet_size"), 1, UINT16_MAX, largest)),
        node_flag(node_member(node, "overwrite"), true)};
    const bool is_pcapng = node_word(node_member(node, "format"), "pcap pcapng", "pcap") == 1;
    for (size_t i = 0; i < config->port_count; i++) {
        struct otg_port *port = &config->ports[i];
        if (!chosen[i])
            continue;
        if (port->capture.frames > 0 &&
            (port->capture.kept_bytes != capture.kept_bytes ||
             port->capture.overwrites != capture.overwrites || port->captures_pcapng != is_pcapng))
            node_refuse(node, "port \"%.80s\" has another in an earlier entry. Keep one",
                        port->name);
        port->capture = capture;
        port->captures_pcapng = is_pcapng;
    }
}

/* It must be given. */
static void read_address(struct node node, struct value_form form, void *bytes)
{
    node_text(node, NULL);
    memcpy(bytes, value_read(node, form).bytes, form.bytes);
}

static void read_ip(struct otg_config *config, struct node node, struct ip_interface interface,
                    struct otg_address address)
{
    struct node given_mac;
    node_expect(node, "name address gateway gateway_mac prefix");
    address.name = names_read_new(address_names(config), node);
    read_address(node_member(node, "address"), form_of_ip(interface.family), &interface.address);
    read_address(node_member(node, "gateway"), form_of_ip(interface.family), &interface.gateway);
    address.prefix = node_integer(
        node_member(node, "prefix"), 1, 8 * (int64_t)form_of_ip(interface.family).bytes,
        interface.family == FAMILY_IPV6 ? USUAL_IPV6_PREFIX : USUAL_IPV4_PREFIX);
    interface.resolved =
        node_choose(node_member(node, "gateway_mac"), "auto value", "auto", &given_mac) == 1;
    if (interface.resolved)
        read_address(given_mac, FORM_MAC, &interface.gateway_mac);
    if (!ip_address_is_set(&interface.address) || !ip_address_is_set(&interface.gateway))
        node_refuse(node, "an address or a gateway of all zeros is not supported");
    if (config->address_count == OTG_MOST_ADDRESSES)
        node_refuse(node, "the devices have too many addresses. Keep to %d", OTG_MOST_ADDRESSES);
    if (node_failed(node))
        return;
    config->interfaces[config->address_count] = interface;
    config->addresses[config->address_count++] = address;
}

static void read_ethernet(struct otg_config *config, struct node node)
{
    struct node port_name;
    struct ip_interface interface = {0};
    node_expect(node, "name connection mac mtu ipv4_addresses ipv6_addresses");
    const char *name = names_read_new(ethernet_names(config), node);
    node_choose(node_member(node, "connection"), "port_name", NULL, &port_name);
    const size_t port = names_find(port_names(config), port_name);
    read_address(node_member(node, "mac"), FORM_MAC, &interface.mac);
    const int64_t mtu = node_integer(node_member(node, "mtu"), 0, UINT16_MAX, USUAL_MTU);
    if (node_failed(node))
        return;
    interface.port = config->ports[port].index;
    for (interface.family = FAMILY_IPV4; interface.family < IP_FAMILIES; interface.family++) {
        const struct node list = node_member(
            node, interface.family == FAMILY_IPV6 ? "ipv6_addresses" : "ipv4_addresses");
        for (size_t i = 0; i < node_count(list, OTG_MOST_ADDRESSES); i++)
            read_ip(config, node_item(list, i), interface,
                    (struct otg_address){NULL, name, &config->ports[port], .mtu = mtu});
    }
}

static void read_each(struct otg_config *config, struct node list, size_t most,
                      void (*read)(struct otg_config *config, struct node node))
{
    for (size_t i = 0; i < node_count(list, most); i++)
        read(config, node_item(list, i));
}

static void read_device(struct otg_config *config, struct node node)
{
    node_expect(node, "name ethernets");
    read_each(config, node_member(node, "ethernets"), MOST_ENTRIES, read_ethernet);
}

/* The profile's ports are ours alone, so there is nobody to preempt. */
static void read_options(struct node node)
{
    const struct node ports = node_member(node, "port_options");
    node_expect(node, "port_options");
    node_expect(ports, "location_preemption data_integrity");
    node_flag(node_member(ports, "location_preemption"), false);
    if (node_flag(node_member(ports, "data_integrity"), false))
        node_refuse(node_member(ports, "data_integrity"), "true is not supported");
}

static void read_flows(struct otg_config *config, struct node list)
{
    int64_t combinations = 0;
    config->job.streams = config->streams =
        memory_zeroed(node_count(list, OTG_MOST_FLOWS), sizeof(*config->streams));
    for (size_t i = 0; i < node_count(list, OTG_MOST_FLOWS); i++) {
        otg_flow_read(config, node_item(list, i), &config->flows[i], &config->streams[i]);
        config->job.stream_count++;
        combinations += config->streams[i].queue_pairs;
        if (combinations > OTG_MOST_COMBINATIONS)
            node_refuse(node_member(node_item(list, i), "packet"),
                        "with this, the flows have over %d combinations of header values. Use "
                        "fewer values, or give a flow's fields the same number of them",
                        OTG_MOST_COMBINATIONS);
    }
}

/* A sender that is late by less than two frames adds no more to what follows a pause than the
 * frames that any NIC has begun. */
static void set_pfc_terms(struct otg_config *config)
{
    int64_t fastest = 1;
    for (size_t i = 0; i < config->port_count; i++) {
        config->job.obeying_ports |= (uint64_t)config->ports[i].obeys_pfc << config->ports[i].index;
        fastest = max_i64(fastest, engine_speed(config->engine, config->ports[i].index));
    }
    config->job.late = max_i64(LEAST_LATENESS, wire_time(2 * config->setup->mtu, fastest));
}

struct otg_config *otg_config_read(struct node root, const struct setup *setup,
                                   const struct engine *engine)
{
    struct otg_config *config = memory_zeroed(1, sizeof(*config));
    config->document = json_incref(root.json);
    config->setup = setup;
    config->engine = engine;
    config->job = (struct job){.max_loss_ppm = UNSET, .duration = NEVER};
    node_expect(root, "ports layer1 captures devices flows options");
    read_options(node_member(root, "options"));
    read_each(config, node_member(root, "ports"), MAX_PORTS, read_port);
    read_each(config, node_member(root, "layer1"), MOST_ENTRIES, read_layer1);
    read_each(config, node_member(root, "captures"), MOST_ENTRIES, read_capture);
    read_each(config, node_member(root, "devices"), MOST_ENTRIES, read_device);
    read_flows(config, node_member(root, "flows"));
    set_pfc_terms(config);
    if (!node_failed(root))
        return config;
    otg_config_destroy(config);
    return NULL;
}

void otg_config_destroy(struct otg_config *config)
{
    for (size_t i = 0; i < config->job.stream_count; i++)
        for (size_t name = 0; name < FIELDS; name++)
            free(config->streams[i].fields.of[name].list);
    free(config->streams);
    json_decref(config->document);
    free(config);
}
