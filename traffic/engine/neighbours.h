/* One tester port as an IP host: it answers for its addresses, and finds its gateway. */
#pragma once

#include "traffic/engine/config.h"
#include "traffic/frame/neighbour.h"

/* A further address that a port answers for, with a MAC address and a gateway of its own. */
struct ip_interface {
    size_t port;
    struct mac mac;
    enum ip_family family;
    struct ip_address address;
    struct ip_address gateway;
    struct mac gateway_mac;
    bool resolved;
};

struct neighbours {
    const struct engine_config *config;
    size_t index;
    bool may_answer; /* once listening has shown that the link is free */
    bool is_shared;  /* by several cores, so it answers and learns nothing */
    bool resolved[IP_FAMILIES];
    struct mac gateways[IP_FAMILIES];
    uint64_t asked_for; /* a bit for each other port whose address was asked for here */
    struct ip_interface *interfaces; /* of all ports */
    size_t interface_count;
};

/* False unless the frame is ARP or neighbour discovery that concerns a tester port. Any answer
 * goes out on `port`. */
bool neighbours_take(struct neighbours *neighbours, struct port *port,
                     const struct ethernet_frame *frame);
/* Asks for each gateway that is not yet known; returns whether there was none. */
bool neighbours_ask(const struct neighbours *neighbours, struct port *port);
/* The same for the gateways of its further interfaces. */
bool neighbours_ask_for_interfaces(const struct neighbours *neighbours, struct port *port);
/* Tells the link of the port's address, in the IP version of the tests. */
void neighbours_announce(const struct neighbours *neighbours, struct port *port);
/* Puts in the addresses that the profile gives this port and port `to`, and any gateway's MAC
 * address. The spec's `ipv6` must be set. */
void neighbours_route(const struct neighbours *neighbours, size_t to, struct udp_spec *spec);
