/* What the two halves of `cnp` share. Each fills in a result of its own. */
#pragma once

#include "pfc_engine/run/run.h"

struct cnp_settings {
    picos duration;
    int64_t cnp_priority;
    int64_t cnps;
    int64_t queue_pair;
    picos max_cnp_response;
    picos min_cnp_interval;
};

/* The queue pair that streams to us. */
struct nic_peer {
    struct run *run;
    const struct cnp_settings *params;
    size_t port;
    uint32_t queue_pair; /* the NIC's own number for it */
    uint8_t send_opcode; /* of its transport */
    picos slot;          /* of one of its frames */
};

/* The remedy for a NIC that does nothing, as a sentence without its full stop. */
const char *cnp_host_setup(const struct run *run);
void cnp_try_marks(const struct nic_peer *peer, struct result *result);
void cnp_try_reaction(const struct nic_peer *peer, struct result *result);
