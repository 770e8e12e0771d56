#include "pfc_engine/model/stations.h"

/* The count if it is not known. */
static size_t place_of(const struct stations *stations, const struct mac *mac)
{
    size_t place = 0;
    while (place < stations->count && !mac_equal(&stations->macs[place], mac))
        place++;
    return place;
}

void stations_learn(struct stations *stations, const struct mac *source, size_t port)
{
    const size_t place = place_of(stations, source);
    if (place == MOST_STATIONS || (source->bytes[0] & 1) != 0)
        return;
    stations->macs[place] = *source;
    stations->ports[place] = port;
    stations->count += place == stations->count;
}

bool stations_find(const struct stations *stations, const struct mac *mac, size_t *port)
{
    const size_t place = place_of(stations, mac);
    if (place < stations->count)
        *port = stations->ports[place];
    return place < stations->count;
}
