/* A port's LLDP, which shows its PFC, ETS and application tables. It is never willing. */
#pragma once

#include "pfc_engine/model/world.h"

struct lldp_agent {
    struct world *world;
    struct mac mac;
    struct receiver control_queue;
    struct timer timer;
    uint32_t peer_sequence; /* for CEE's handshake */
};

/* The agent must not be moved. */
void lldp_agent_init(struct lldp_agent *agent, struct world *world, struct mac mac,
                     struct receiver control_queue);
/* Takes any frame, and ignores all but DCBX. */
void lldp_agent_hear(struct lldp_agent *agent, const struct ethernet_frame *frame);
