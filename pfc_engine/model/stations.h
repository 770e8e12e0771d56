/* What a learning switch knows of where each address is. All zeros is empty. */
#pragma once

#include "traffic/frame/ethernet.h"

enum {
    MOST_STATIONS = 128
};

struct stations {
    struct mac macs[MOST_STATIONS];
    size_t ports[MOST_STATIONS];
    size_t count;
};

/* Group addresses are not learnt, nor newcomers once it is full. */
void stations_learn(struct stations *stations, const struct mac *source, size_t port);
/* False if the address is not known, and its frames are to be flooded. */
bool stations_find(const struct stations *stations, const struct mac *mac, size_t *port);
