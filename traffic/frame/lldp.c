#include "traffic/frame/lldp.h"

#include "traffic/frame/bytes.h"

bool lldp_next(struct lldp_items *items, struct lldp_item *item)
{
    if (items->left < LLDP_ITEM_HEADER_BYTES)
        return false;
    const uint16_t header = get_be16(items->at);
    *item = (struct lldp_item){header >> 9, items->at + LLDP_ITEM_HEADER_BYTES, header & 0x1ffU};
    if (item->type == LLDP_ITEM_END)
        return false;
    const size_t whole = LLDP_ITEM_HEADER_BYTES + item->length;
    items->overrun = whole > items->left;
    if (items->overrun)
        return false;
    items->at += whole;
    items->left -= whole;
    return true;
}

bool lldp_is_shutdown(const struct ethernet_frame *frame)
{
    struct lldp_items items = {.at = frame->payload, .left = frame->payload_length};
    struct lldp_item item;
    while (lldp_next(&items, &item))
        if (item.type == LLDP_ITEM_LIFETIME)
            return item.length >= 2 && get_be16(item.value) == 0;
    return false;
}

bool lldp_system_name(const struct ethernet_frame *frame, char name[LLDP_NAME_BYTES])
{
    if (frame->header.ethertype != ETHERTYPE_LLDP)
        return false;
    struct lldp_items items = {.at = frame->payload, .left = frame->payload_length};
    struct lldp_item item;
    name[0] = '\0';
    while (lldp_next(&items, &item)) {
        if (item.type == LLDP_ITEM_SYSTEM_NAME) {
            const size_t kept = item.length < LLDP_NAME_BYTES ? item.length : LLDP_NAME_BYTES - 1;
            memcpy(name, item.value, kept);
            name[kept] = '\0';
            break;
        }
    }
    return true;
}
