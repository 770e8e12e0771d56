#include "traffic/frame/ethernet.h"

#include <stdio.h>

#include "traffic/frame/bytes.h"

enum {
    TYPE_OFFSET = 2 * MAC_BYTES,
    PRIORITY_SHIFT = 13,
    VLAN_MASK = 0x0fff
};

size_t ethernet_write(uint8_t *bytes, const struct ethernet_header *header)
{
    memcpy(bytes, &header->destination, MAC_BYTES);
    memcpy(bytes + MAC_BYTES, &header->source, MAC_BYTES);
    size_t at = TYPE_OFFSET;
    if (header->tagged) {
        put_be16(bytes + at, ETHERTYPE_VLAN);
        put_be16(bytes + at + 2, (uint16_t)(header->priority << PRIORITY_SHIFT | header->vlan));
        at += VLAN_TAG_BYTES;
    }
    put_be16(bytes + at, header->ethertype);
    return at + 2;
}

bool ethernet_take_tags(struct ethernet_frame *frame)
{
    struct ethernet_header *header = &frame->header;
    while (header->ethertype == ETHERTYPE_VLAN || header->ethertype == ETHERTYPE_SERVICE_VLAN) {
        if (frame->payload_length < VLAN_TAG_BYTES)
            return false;
        if (!header->tagged) {
            const uint16_t tag = get_be16(frame->payload);
            header->tagged = true;
            header->priority = (uint8_t)(tag >> PRIORITY_SHIFT);
            header->vlan = tag & VLAN_MASK;
        }
        header->ethertype = get_be16(frame->payload + 2);
        frame->payload += VLAN_TAG_BYTES;
        frame->payload_length -= VLAN_TAG_BYTES;
    }
    return true;
}

bool ethernet_parse(const uint8_t *bytes, size_t length, struct ethernet_frame *frame)
{
    if (length < ETHERNET_HEADER_BYTES)
        return false;
    *frame = (struct ethernet_frame){{.ethertype = get_be16(bytes + TYPE_OFFSET)},
                                     bytes + ETHERNET_HEADER_BYTES,
                                     length - ETHERNET_HEADER_BYTES};
    memcpy(&frame->header.destination, bytes, MAC_BYTES);
    memcpy(&frame->header.source, bytes + MAC_BYTES, MAC_BYTES);
    return ethernet_take_tags(frame);
}

int ethernet_dscp(const struct ethernet_frame *frame)
{
    if (frame->payload_length < 2)
        return -1;
    if (frame->header.ethertype == ETHERTYPE_IPV4)
        return frame->payload[1] >> 2;
    if (frame->header.ethertype == ETHERTYPE_IPV6)
        return get_be16(frame->payload) >> 6 & 0x3f;
    return -1;
}

bool mac_equal(const struct mac *a, const struct mac *b)
{
    return memcmp(a, b, MAC_BYTES) == 0;
}

bool mac_is_link_local(const struct mac *mac)
{
    static const uint8_t prefix[] = {0x01, 0x80, 0xc2, 0x00, 0x00};
    return memcmp(mac, prefix, sizeof(prefix)) == 0 && mac->bytes[5] <= 0x0f;
}

struct mac_text mac_text(const struct mac *mac)
{
    struct mac_text out;
    const uint8_t *b = mac->bytes;
    snprintf(out.text, sizeof(out.text), "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3],
             b[4], b[5]);
    return out;
}
