/* What a capture shows of the set-up and the end of each PROFINET connection. */
#pragma once

#include "pfc_engine/analyze/key_table.h"
#include "traffic/frame/profinet.h"

enum {
    MOST_PROFINET_CONNECTIONS = 1024
};

/* Between a controller and a device. */
struct profinet_connection {
    struct mac controller;
    struct profinet_message set_up; /* it has no relations if that was not captured */
    bool released;
    picos released_at;
    uint32_t generation; /* counts the times that it was opened again after a release */
};

struct profinet_connections {
    struct key_table table;
    struct profinet_connection *items;
};

void profinet_connections_init(struct profinet_connections *connections);
void profinet_connections_release(struct profinet_connections *connections);
/* False if it changes nothing, as the release of another application relation doesn't. */
bool profinet_connections_add(struct profinet_connections *connections,
                              const struct ethernet_header *header,
                              const struct profinet_message *message, picos timestamp);
/* For a cyclic frame; NULL if nothing is known. One long after a release opens it again. */
const struct profinet_connection *profinet_connection_of(struct profinet_connections *connections,
                                                         const struct ethernet_header *header,
                                                         picos timestamp);
/* NULL unless the set-up has one for that provider and frame ID. */
const struct profinet_relation *profinet_relation_of(const struct profinet_connection *connection,
                                                     const struct mac *provider, uint16_t frame_id);
