/* LLDP's list of type-length-value items, and who a frame says it is from. */
#pragma once

#include "traffic/frame/ethernet.h"

enum {
    LLDP_NAME_BYTES = 256,
    LLDP_ITEM_HEADER_BYTES = 2,
};

enum {
    LLDP_ITEM_END = 0,
    LLDP_ITEM_CHASSIS = 1,
    LLDP_ITEM_PORT = 2,
    LLDP_ITEM_LIFETIME = 3,
    LLDP_ITEM_SYSTEM_NAME = 5,
    LLDP_ITEM_ORGANISATION = 127, /* its value begins with an OUI and a subtype */
};

struct lldp_item {
    int type;
    const uint8_t *value;
    size_t length;
};

/* What is left of a list. */
struct lldp_items {
    const uint8_t *at;
    size_t left;
    bool overrun; /* an item was longer than the list */
};

/* False at the list's end. */
bool lldp_next(struct lldp_items *items, struct lldp_item *item);
/* The system name as sent, which may be any bytes; empty if the frame gives none. Returns false
 * if the frame is not LLDP. */
bool lldp_system_name(const struct ethernet_frame *frame, char name[LLDP_NAME_BYTES]);
/* Of an LLDP frame. An agent that stops sends one last frame, with a lifetime of 0. */
bool lldp_is_shutdown(const struct ethernet_frame *frame);
