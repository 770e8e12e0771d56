/* PROFINET's context management: the messages that open and close a cyclic connection. */
#pragma once

#include "traffic/frame/profinet.h"

enum {
    PROFINET_MOST_RELATIONS = 8,
    PROFINET_UUID_BYTES = 16,
};

enum profinet_event {
    PROFINET_CONNECT,          /* from the controller */
    PROFINET_CONNECTED,        /* the device's answer, which settles the frame IDs */
    PROFINET_RELEASE,          /* from either end */
    PROFINET_WATCHDOG_EXPIRED, /* an alarm from the consumer, which gives the connection up */
};

/* One direction of cyclic data: an IO communication relation. */
struct profinet_relation {
    uint16_t reference;
    uint16_t frame_id;
    bool from_device;
    /* Only a PROFINET_CONNECT has these. */
    uint16_t watchdog_factor; /* or the data hold factor, if that is less */
    picos cycle;
};

struct profinet_message {
    enum profinet_event event;
    bool has_uuid;
    uint8_t uuid[PROFINET_UUID_BYTES]; /* of the application relation */
    size_t relation_count;
    struct profinet_relation relations[PROFINET_MOST_RELATIONS];
};

/* False for any other frame. Of a message that is cut or in fragments, the first part is read. */
bool profinet_parse_message(const struct ethernet_frame *frame, struct profinet_message *message);
