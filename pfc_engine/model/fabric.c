#include "pfc_engine/model/fabric.h"

static size_t switch_count(const struct world *world)
{
    return (size_t)world->config.fabric.switches;
}

static size_t link_port(const struct world *world, size_t at_switch, bool to_next)
{
    return world->wiring.port_count + 2 * at_switch + !to_next;
}

size_t fabric_port_count(const struct world *world)
{
    return world->wiring.port_count + (switch_count(world) > 1 ? 2 * switch_count(world) : 0);
}

size_t fabric_switch_of(const struct world *world, size_t port)
{
    const size_t outside = world->wiring.port_count;
    return port < outside ? port % switch_count(world) : (port - outside) / 2;
}

size_t fabric_peer_of(const struct world *world, size_t port)
{
    const size_t count = switch_count(world);
    const size_t here = fabric_switch_of(world, port);
    const bool to_next = port == link_port(world, here, true);
    return link_port(world, (here + (to_next ? 1 : count - 1)) % count, !to_next);
}

size_t fabric_route(const struct world *world, size_t from, size_t outlet)
{
    const size_t here = fabric_switch_of(world, from);
    const size_t there = fabric_switch_of(world, outlet);
    if (here == there)
        return outlet;
    return link_port(world, here, world->config.fabric.shape == FABRIC_RING || there > here);
}
