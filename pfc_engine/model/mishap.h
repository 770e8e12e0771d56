/* Something that goes wrong with the bench in the middle of a run, and is no fault of the device's
 * flow control. */
#pragma once

#include "pfc_engine/model/cable.h"
#include "pfc_engine/model/host.h"

/* The arrays have an entry for each port of the wiring. */
struct mishap_site {
    struct world *world;
    struct host *host;
    struct nic *nics;
    struct cable *to_switch;
    struct cable *to_tester;
};

struct mishap {
    struct mishap_site site;
    size_t port;
    struct model_tester usual_tester;
    struct random random;
    struct timer begin;
    struct timer end;
    struct timer forwarding; /* a switch blocks a port for a while after its link is back */
    struct timer stranger;
};

/* Plans the one that the world's settings name. It must not be moved. */
void mishap_plant(struct mishap *mishap, struct mishap_site site);
