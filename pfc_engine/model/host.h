/* The tester's CPU: it polls its NICs, pays for each frame, and now and then stalls. */
#pragma once

#include "pfc_engine/model/nic.h"

struct host {
    struct clock clock;
    struct world *world;
    struct nic *nics; /* one for each port of the wiring */
    struct cpu_work work;
    picos next_stall;
};

void host_init(struct host *host, struct world *world, struct nic *nics);
