#include "traffic/port/dpdk/status.h"

#include <ctype.h>

#include "traffic/port/kernel/ethtool.h"

struct drop_sum {
    const char *const *patterns;
    uint64_t total;
};

static bool matches(const char *pattern, const char *name)
{
    while (*name != '\0' && (*pattern == *name || (*pattern == '#' && isdigit((uint8_t)*name)))) {
        pattern++;
        name++;
    }
    return *pattern == '\0' && *name == '\0';
}

static void add_if_drop(void *context, const char *name, uint64_t value)
{
    struct drop_sum *sum = context;
    for (const char *const *pattern = sum->patterns; *pattern; pattern++)
        sum->total += matches(*pattern, name) ? value : 0;
}

/* Takes the outcome of a read, and returns a count that never falls for a failed one. */
static uint64_t note_drops(struct drop_counter *counter, bool was_read, uint64_t count)
{
    if (was_read)
        counter->last = count;
    else
        counter->failed_reads += counter->was_read;
    counter->was_read |= was_read;
    return counter->last + counter->failed_reads;
}

/* This has the firmware bring all its counters up to date. */
static uint64_t read_mac_drops(struct ethdev_port *port)
{
    struct drop_sum sum = {port->kernel_driver->mac_drops, 0};
    const bool was_read =
        sum.patterns && ethtool_visit_counters(port->device.interface.name, add_if_drop, &sum) == 0;
    return note_drops(&port->mac_drops, was_read, sum.total);
}

static uint64_t read_driver_drops(struct ethdev_port *port)
{
    struct rte_eth_stats stats = {0};
    const bool was_read = rte_eth_stats_get(port->id, &stats) == 0;
    /* af_xdp counts a full transmit ring as an error. */
    return note_drops(&port->driver_drops, was_read,
                      stats.imissed + stats.ierrors + stats.rx_nombuf +
                          (port->device.is_xdp ? 0 : stats.oerrors));
}

void status_start(struct ethdev_port *port)
{
    port->earlier_drops = device_kernel_drops(&port->device, &port->device.interface);
    port->earlier_mac_drops = read_mac_drops(port);
    read_driver_drops(port);
}

static uint64_t kernel_drops(const struct ethdev_port *port)
{
    struct interface_state now;
    if (port->device.is_pci || interface_read_by_index(port->device.interface.index, &now) != 0)
        return 0;
    const uint64_t drops = device_kernel_drops(&port->device, &now);
    return drops > port->earlier_drops ? drops - port->earlier_drops : 0;
}

uint64_t status_read_drops(struct port *base)
{
    const struct ethdev_queue *queue = (struct ethdev_queue *)base;
    return queue->possible_overflows + kernel_drops(queue->owner) +
           (queue->index == 0 ? read_driver_drops(queue->owner) : 0);
}

/* The kernel keeps the carrier itself. The speed costs mlx5 several calls to its firmware, and can
 * change only with the carrier. */
static void read_kernels_link(struct ethdev_port *port, struct port_status *status)
{
    struct interface_state now;
    status->link_up =
        interface_read_by_index(port->device.interface.index, &now) == 0 && now.link_up;
    status->link_changes = now.carrier_changes;
    if (!status->link_up || now.is_virtual)
        return;
    if (port->interface_speed_bps == 0 || port->speed_read_after != now.carrier_changes)
        port->interface_speed_bps = ethtool_speed_mbps(now.name) * MEGABIT;
    port->speed_read_after = now.carrier_changes;
    status->speed_bps = port->interface_speed_bps;
}

void status_read(struct port *base, struct port_status *status)
{
    const struct ethdev_queue *queue = (struct ethdev_queue *)base;
    struct ethdev_port *port = queue->owner;
    /* These come first, since the ring may overflow during the slower calls. */
    status->drops = status_read_drops(base);
    /* A virtual driver calls its link up whatever the interface beneath is doing. */
    if (device_has_interface(&port->device)) {
        read_kernels_link(port, status);
    } else {
        link_watch_read(&port->link, status);
        status->speed_bps = ethdev_port_has_wire(port) ? status->speed_bps : 0;
    }
    if (queue->index != 0)
        return;
    status->mac_drops = read_mac_drops(port) - port->earlier_mac_drops;
    status->drops += status->mac_drops;
}
