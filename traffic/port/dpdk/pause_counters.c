#include "traffic/port/dpdk/pause_counters.h"

#include "traffic/base/memory.h"
#include "traffic/port/kernel/ethtool.h"

struct counter {
    char name[RTE_ETH_XSTATS_NAME_SIZE]; /* empty if the driver has none */
    bool found;
    uint64_t value;
};

/* Two counters are looked for in one reading of the driver's list, which is slow. */
enum {
    XOFF,
    XON,
    PAIR
};

static struct counter counter_named(const char *pattern, int priority)
{
    struct counter counter = {.found = false};
    text_append(counter.name, sizeof(counter.name), "%s", pattern ? pattern : "");
    char *place = strchr(counter.name, '#');
    if (place)
        *place = (char)('0' + priority);
    return counter;
}

static void take_if_wanted(void *context, const char *name, uint64_t value)
{
    struct counter *pair = context;
    for (size_t i = 0; i < PAIR; i++) {
        if (name[0] != '\0' && strcmp(name, pair[i].name) == 0) {
            pair[i].found = true;
            pair[i].value = value;
        }
    }
}

static void read_from_ethdev(uint16_t port_id, struct counter pair[PAIR])
{
    const int count = rte_eth_xstats_get_names(port_id, NULL, 0);
    if (count <= 0)
        return;
    struct rte_eth_xstat_name *names = memory_zeroed((size_t)count, sizeof(*names));
    struct rte_eth_xstat *values = memory_zeroed((size_t)count, sizeof(*values));
    if (rte_eth_xstats_get_names(port_id, names, (unsigned)count) == count) {
        const int read = rte_eth_xstats_get(port_id, values, (unsigned)count);
        for (int i = 0; read <= count && i < read; i++)
            if (values[i].id < (uint64_t)count)
                take_if_wanted(pair, names[values[i].id].name, values[i].value);
    }
    free(names);
    free(values);
}

static void read_xoff_and_xon(const struct ethdev_port *port, int priority,
                              struct counter pair[PAIR])
{
    const bool from_kernel = device_is_kernels_nic(&port->device);
    const struct counter_names *names =
        from_kernel ? &port->kernel_driver->kernel_counters : &port->driver->counters;
    const bool whole_link = priority == WHOLE_LINK;
    pair[XOFF] = counter_named(whole_link ? names->link_xoff : names->xoff, priority);
    pair[XON] = counter_named(whole_link ? names->link_xon : names->xon, priority);
    if (pair[XOFF].name[0] == '\0')
        return;
    if (from_kernel)
        ethtool_visit_counters(port->device.interface.name, take_if_wanted, pair);
    else
        read_from_ethdev(port->id, pair);
}

void pause_counters_describe(const struct ethdev_port *port, enum pause_kind kind,
                             struct port_abilities *abilities)
{
    uint32_t priorities = 0;
    if (driver_has(port->kernel_driver, QUIRK_COUNTS_WHILE_OBEYING)) {
        if (kind == PAUSE_WHOLE_LINK ||
            setting_read(port->device.interface.name, SETTING_PFC, &priorities) == 0)
            abilities->pause_counting = COUNTS_WHILE_OBEYING;
        return;
    }
    struct counter pair[PAIR];
    read_xoff_and_xon(port, kind == PAUSE_WHOLE_LINK ? WHOLE_LINK : 0, pair);
    abilities->pause_counting = pair[XOFF].found ? COUNTS_ALWAYS : COUNTS_NEVER;
    abilities->counts_xon = pair[XON].found;
}

/* What the MAC took for control frames, less those of 802.3x. */
static bool read_any_priority(const struct ethdev_port *port, struct pause_counts *counts)
{
    const struct driver *driver = port->kernel_driver;
    struct counter pair[PAIR] = {counter_named(driver->mac_control, 0),
                                 counter_named(driver->kernel_counters.link_xoff, 0)};
    if (driver->mac_control)
        ethtool_visit_counters(port->device.interface.name, take_if_wanted, pair);
    const uint64_t control_frames = pair[0].value;
    const uint64_t link_pauses = pair[1].value;
    counts->xoff = control_frames > link_pauses ? control_frames - link_pauses : 0;
    return pair[0].found && pair[1].found;
}

bool pause_counters_read(struct port *base, int priority, struct pause_counts *counts)
{
    if (priority == ANY_PRIORITY)
        return read_any_priority(ethdev_port_of(base), counts);
    struct counter pair[PAIR];
    read_xoff_and_xon(ethdev_port_of(base), priority, pair);
    *counts = (struct pause_counts){.xoff = pair[XOFF].value, .xon = pair[XON].value};
    return pair[XOFF].found;
}

/* The first name is that of Intel's drivers, and the second is bnxt's. */
bool crc_errors_read(struct port *base, uint64_t *count)
{
    const struct ethdev_port *port = ethdev_port_of(base);
    if (device_has_interface(&port->device)) {
        struct interface_state now = {0};
        const int status = interface_read_by_index(port->device.interface.index, &now);
        *count = now.crc_errors;
        return status == 0;
    }
    struct counter either[PAIR] = {counter_named("rx_crc_errors", 0),
                                   counter_named("rx_fcs_err_frames", 0)};
    read_from_ethdev(port->id, either);
    *count = either[0].value + either[1].value;
    return either[0].found || either[1].found;
}
