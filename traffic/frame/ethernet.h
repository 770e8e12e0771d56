/* The Ethernet header and its VLAN tags. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAC_BYTES = 6,
    ETHERNET_HEADER_BYTES = 14,
    VLAN_TAG_BYTES = 4,
    ETHERTYPE_IPV4 = 0x0800,
    ETHERTYPE_ARP = 0x0806,
    ETHERTYPE_VLAN = 0x8100,
    ETHERTYPE_IPV6 = 0x86dd,
    ETHERTYPE_MAC_CONTROL = 0x8808,
    ETHERTYPE_SERVICE_VLAN = 0x88a8,
    ETHERTYPE_LLDP = 0x88cc,
};

struct mac {
    uint8_t bytes[MAC_BYTES];
};

struct ethernet_header {
    struct mac destination;
    struct mac source;
    bool tagged;
    uint8_t priority; /* of the outer tag */
    uint16_t vlan;
    uint16_t ethertype;
};

/* A frame's header, and the bytes that follow it. */
struct ethernet_frame {
    struct ethernet_header header;
    const uint8_t *payload;
    size_t payload_length;
};

/* Returns the header's length. */
size_t ethernet_write(uint8_t *bytes, const struct ethernet_header *header);
/* False if the bytes end inside the header. */
bool ethernet_parse(const uint8_t *bytes, size_t length, struct ethernet_frame *frame);
/* Its last step, for a header of another form: moves any tags from the payload to the header. */
bool ethernet_take_tags(struct ethernet_frame *frame);
/* The DSCP of an IPv4 or IPv6 packet, else -1. */
int ethernet_dscp(const struct ethernet_frame *frame);

bool mac_equal(const struct mac *a, const struct mac *b);
/* One of the addresses that a bridge never forwards, 01:80:c2:00:00:0x. */
bool mac_is_link_local(const struct mac *mac);

struct mac_text {
    char text[18];
};

struct mac_text mac_text(const struct mac *mac);
