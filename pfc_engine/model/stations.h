/* What a learning switch knows of where each address is. All zeros is empty. */
#pragma once

#include "traffic/frame/ethernet.h"

enum {
    MOST_STATIONS = 128,
    STATION_PLACES = 2 * MOST_STATIONS
};

struct stations {
    struct station {
        bool used;
        struct mac mac;
        size_t port;
    } places[STATION_PLACES];
    size_t count;
};

/* Group addresses are not learnt, nor newcomers once it is full. */
void stations_learn(struct stations *stations, const struct mac *source, size_t port);
/* False if the address is not known, and its frames are to be flooded. */
bool stations_find(const struct stations *stations, const struct mac *mac, size_t *port);
