#include "pfc_engine/model/stations.h"

#include "traffic/frame/bytes.h"

#define GOLDEN_RATIO UINT32_C(0x9e3779b1)

/* Where the address is, or the free place where it would go. */
static size_t place_of(const struct stations *stations, const struct mac *mac)
{
    size_t place = (get_be32(mac->bytes + 2) * GOLDEN_RATIO >> 24) % STATION_PLACES;
    while (stations->places[place].used && !mac_equal(&stations->places[place].mac, mac))
        place = (place + 1) % STATION_PLACES;
    return place;
}

void stations_learn(struct stations *stations, const struct mac *source, size_t port)
{
    struct station *station = &stations->places[place_of(stations, source)];
    if ((!station->used && stations->count == MOST_STATIONS) || (source->bytes[0] & 1) != 0)
        return;
    stations->count += !station->used;
    *station = (struct station){true, *source, port};
}

bool stations_find(const struct stations *stations, const struct mac *mac, size_t *port)
{
    const struct station *station = &stations->places[place_of(stations, mac)];
    if (station->used)
        *port = station->port;
    return station->used;
}
