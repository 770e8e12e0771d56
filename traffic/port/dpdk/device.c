#include "traffic/port/dpdk/device.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_pci.h>

#include "traffic/port/kernel/xdp.h"

enum {
    PACKET_RING_FRAMES = 4096,
    PACKET_RING_LEAST_FRAMES = 256,
    PACKET_SLOT_LEAST_BYTES = 2048,
    PACKET_SLOT_OVERHEAD_BYTES = 128,
    MOST_SLOT_BYTES = 32768,
    LINK_POLL_US = 200000,
    LINK_POLLS = 300,
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The text after ",key=", or NULL. */
static const char *find_option(const struct device *device, const char *key)
{
    for (const char *at = strchr(device->argument, ','); at; at = strchr(at + 1, ','))
        if (starts_with(at + 1, key) && at[1 + strlen(key)] == '=')
            return at + strlen(key) + 2;
    return NULL;
}

static void copy_to_comma(char *to, size_t size, const char *from)
{
    snprintf(to, size, "%.*s", (int)strcspn(from, ","), from);
}

static int check_interface(const struct dpdk_port_request *port, const char *name,
                           struct device *device, struct error *error)
{
    if (interface_read(name, &device->interface) != 0)
        return error_set(error, -ENODEV, "there is no interface \"%.80s\"; `ip link` lists them",
                         name);
    const int status = port->forced ? 0 : interface_check_unused(name, error);
    if (status == -EBUSY)
        return error_set(error, status,
                         "%s, so it may carry real traffic, which pause frames would stop. Use a "
                         "spare interface, or pass --force %s",
                         error->text, port->name);
    return status;
}

static int check_named_interfaces(const struct dpdk_port_request *port, struct device *device,
                                  struct error *error)
{
    static const char *const keys[] = {"remote", "rx_iface", "rx_iface_in", "tx_iface", "iface"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *name = find_option(device, keys[i]);
        /* These two drivers create what `iface` names. */
        const bool created =
            strcmp(keys[i], "iface") == 0 &&
            (starts_with(device->name, "net_tap") || starts_with(device->name, "net_vhost"));
        if (!name || created)
            continue;
        char interface[DEVICE_TEXT_BYTES];
        copy_to_comma(interface, sizeof(interface), name);
        const int status = check_interface(port, interface, device, error);
        if (status != 0)
            return status;
    }
    return 0;
}

static bool can_lock(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    munmap(memory, bytes);
    return true;
}

/* af_packet's own ring is short and drops without counting, and its slots don't fit jumbo
 * frames. It locks a receive and a transmit ring in memory, within the user's limit. */
static void size_packet_ring(const struct dpdk_request *request, struct device *device)
{
    size_t slot_bytes = PACKET_SLOT_LEAST_BYTES;
    const int64_t page_bytes = sysconf(_SC_PAGESIZE);
    const int64_t needed = request->mtu + PACKET_SLOT_OVERHEAD_BYTES;
    while ((int64_t)slot_bytes < needed)
        slot_bytes += (size_t)min_i64((int64_t)slot_bytes, page_bytes);
    if (!find_option(device, "framesz") && !find_option(device, "blocksz"))
        text_append(device->argument, sizeof(device->argument), ",framesz=%zu,blocksz=%ld",
                    slot_bytes, (long)max_i64((int64_t)slot_bytes, page_bytes));

    size_t frames = PACKET_RING_FRAMES;
    while (frames > PACKET_RING_LEAST_FRAMES &&
           !can_lock(2 * frames * slot_bytes * request->port_count))
        frames /= 2;
    if (!find_option(device, "framecnt"))
        text_append(device->argument, sizeof(device->argument), ",framecnt=%zu", frames);
    const char *size = find_option(device, "framesz");
    device->slot_bytes = min_i64(size ? strtol(size, NULL, 10) : 0, MOST_SLOT_BYTES);
    const char *count = find_option(device, "framecnt");
    device->silent_ring_frames = count ? strtol(count, NULL, 10) : 0;
}

static int claim_interface(struct device *device, struct error *error)
{
    int status = journal_open_interface(&device->journal, &device->interface, error);
    if (status == 0)
        status = journal_restore(&device->journal, error);
    if (status == 0)
        interface_read_by_index(device->journal.interface_index, &device->interface);
    return status;
}

static int resolve_card(const struct dpdk_port_request *port, struct device *device,
                        struct error *error)
{
    device->is_pci = true;
    if (!pci_read(device->name, &device->card))
        return error_set(error, -ENODEV,
                         "there is no PCI device at %s; `pfcbench ports` lists the NICs",
                         device->name);
    if (device->card.interface[0] == '\0')
        return journal_open_card(&device->journal, device->name, error);
    const int status = check_interface(port, device->card.interface, device, error);
    return status == 0 ? claim_interface(device, error) : status;
}

/* Without copying, or with busy polling, an empty poll may sleep in the kernel. */
static void choose_driver(struct device *device, bool xdp)
{
    snprintf(device->name, sizeof(device->name), "net_af_%s_if%u", xdp ? "xdp" : "packet",
             device->interface.index);
    snprintf(device->argument, sizeof(device->argument), "%s,iface=%s%s", device->name,
             device->interface.name, xdp ? ",force_copy=1,busy_budget=0" : "");
    device->is_xdp = xdp;
}

static int resolve_virtual(const struct dpdk_request *request, const struct dpdk_port_request *port,
                           struct device *device, struct error *error)
{
    device->is_plain_name = !starts_with(port->device, "net_") && !strchr(port->device, ',');
    int status = device->is_plain_name ? check_interface(port, port->device, device, error)
                                       : check_named_interfaces(port, device, error);
    if (status == 0 && device_has_interface(device))
        status = claim_interface(device, error);
    if (status != 0)
        return status;
    if (device->is_plain_name)
        choose_driver(device, geteuid() == 0 && request->mtu <= XDP_LARGEST_MTU &&
                                  !xdp_obstacle(&device->interface, !request->untagged));
    device->is_xdp = starts_with(device->name, "net_af_xdp");
    if (starts_with(device->name, "net_af_packet"))
        size_packet_ring(request, device);
    if (device->is_xdp && device->interface.xdp_program != 0 && !port->forced)
        return error_set(error, -EBUSY,
                         "%s has an XDP program, which af_xdp would remove. Give the interface's "
                         "plain name as the device, or pass --force %s",
                         device->interface.name, port->name);
    return 0;
}

/* What DPDK's drivers change by themselves: mlx5 brings its interface up, af_xdp attaches a
 * program, and starting a port sets promiscuous mode either way. */
static int note_drivers_changes(struct device *device)
{
    const struct interface_state *interface = &device->interface;
    int status = 0;
    if (device->is_pci && !interface->enabled)
        status = journal_note(&device->journal, SETTING_ENABLED, false);
    if (status == 0 && device->is_xdp && interface->xdp_program == 0)
        status = journal_note(&device->journal, SETTING_XDP, 0);
    if (status == 0 && (interface->promiscuous || !interface->is_veth))
        status = journal_note(&device->journal, SETTING_PROMISCUOUS, interface->promiscuous);
    return status;
}

int device_resolve(const struct dpdk_request *request, size_t index, struct device *device,
                   struct error *error)
{
    const struct dpdk_port_request *port = &request->ports[index];
    *device = (struct device){0};
    text_append(device->argument, sizeof(device->argument), "%s", port->device);
    copy_to_comma(device->name, sizeof(device->name), port->device);

    struct rte_pci_addr address;
    const bool is_pci = rte_pci_addr_parse(device->name, &address) == 0;
    if (is_pci)
        rte_pci_device_name(&address, device->name, sizeof(device->name));
    const int status =
        is_pci ? resolve_card(port, device, error) : resolve_virtual(request, port, device, error);
    if (status == 0 && device_has_interface(device) && note_drivers_changes(device) != 0)
        return error_set(error, -ENOSPC, "cannot write %s. Make room there",
                         device->journal.path.text);
    return status;
}

void device_fall_back(const struct dpdk_request *request, struct device *device)
{
    /* A program that was left attached would keep frames from af_packet. */
    if (journal_change(&device->journal, SETTING_XDP, 0) == 0)
        journal_forget(&device->journal, SETTING_XDP);
    choose_driver(device, false);
    size_packet_ring(request, device);
}

void device_await_link(const struct device *device)
{
    struct interface_state now = {0};
    if (device->is_pci || !device_is_kernels_nic(device) || !device->interface.link_up)
        return;
    for (int i = 0; i < LINK_POLLS && !now.link_up; i++) {
        rte_delay_us_sleep(LINK_POLL_US);
        interface_read_by_index(device->interface.index, &now);
    }
}

/* Neither af_xdp nor af_packet counts what the kernel or its NIC drops. A veth with an XDP program
 * has a ring of its own, and its peer counts what that has no room for. */
uint64_t device_kernel_drops(const struct device *device, const struct interface_state *now)
{
    struct interface_state peer = {0};
    if (device->is_pci || (now->is_virtual && !device->is_xdp))
        return 0;
    if (now->is_veth)
        interface_read_peer(now, &peer);
    return now->drops + peer.drops;
}

bool device_release(struct device *device)
{
    struct error unreported; /* it stays noted, and `restore` will say why */
    if (!device->journal.is_open)
        return true;
    journal_restore(&device->journal, &unreported);
    journal_close(&device->journal);
    return device->journal.noted == 0;
}
