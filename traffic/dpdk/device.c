#include "traffic/dpdk/device.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_pci.h>

#include "traffic/kernel/interface.h"

enum {
    PACKET_RING_FRAMES = 4096,
    PACKET_RING_LEAST_FRAMES = 256,
    PACKET_SLOT_LEAST_BYTES = 2048,
    PACKET_SLOT_OVERHEAD_BYTES = 128,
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

/* A driver that shares the card with the kernel, as mlx5 does, leaves it an interface. */
static void find_pci_interface(struct device *device)
{
    char path[128];
    snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/net", device->name);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (entry->d_name[0] != '.')
            copy_to_comma(device->interface, sizeof(device->interface), entry->d_name);
    closedir(folder);
}

static int check_interface(const struct dpdk_port_request *port, struct device *device,
                           struct error *error)
{
    struct interface_state state;
    if (interface_read(device->interface, &state) != 0)
        return error_set(error, -ENODEV,
                         "port %s: there is no interface \"%s\"; `ip link` lists them", port->name,
                         device->interface);
    device->interface_mtu = state.mtu;
    device->is_veth = state.is_veth;
    const int status = port->forced ? 0 : interface_check_unused(device->interface, error);
    if (status == -EBUSY)
        return error_set(error, status,
                         "port %s: %s, so it may carry real traffic, which pause frames would "
                         "stop. Use a spare interface, or pass --force %s",
                         port->name, error->text, port->name);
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
        copy_to_comma(device->interface, sizeof(device->interface), name);
        const int status = check_interface(port, device, error);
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
    while (slot_bytes < (size_t)request->mtu + PACKET_SLOT_OVERHEAD_BYTES)
        slot_bytes *= 2;
    if (!find_option(device, "framesz") && !find_option(device, "blocksz"))
        text_append(device->argument, sizeof(device->argument), ",framesz=%zu,blocksz=%ld",
                    slot_bytes, (long)max_i64((int64_t)slot_bytes, sysconf(_SC_PAGESIZE)));

    size_t frames = PACKET_RING_FRAMES;
    while (frames > PACKET_RING_LEAST_FRAMES &&
           !can_lock(2 * frames * slot_bytes * request->port_count))
        frames /= 2;
    if (!find_option(device, "framecnt"))
        text_append(device->argument, sizeof(device->argument), ",framecnt=%zu", frames);
    const char *count = find_option(device, "framecnt");
    device->silent_ring_frames = count ? strtol(count, NULL, 10) : 0;
}

int device_resolve(const struct dpdk_request *request, size_t index, struct device *device,
                   struct error *error)
{
    const struct dpdk_port_request *port = &request->ports[index];
    *device = (struct device){0};
    text_append(device->argument, sizeof(device->argument), "%s", port->device);
    copy_to_comma(device->name, sizeof(device->name), port->device);

    struct rte_pci_addr address;
    if (rte_pci_addr_parse(device->name, &address) == 0) {
        device->is_pci = true;
        rte_pci_device_name(&address, device->name, sizeof(device->name));
        find_pci_interface(device);
        return device->interface[0] != '\0' ? check_interface(port, device, error) : 0;
    }
    if (!starts_with(port->device, "net_") && !strchr(port->device, ',')) {
        snprintf(device->name, sizeof(device->name), "net_af_packet_port%zu", index);
        snprintf(device->argument, sizeof(device->argument), "%s,iface=%s", device->name,
                 port->device);
    }
    if (starts_with(device->name, "net_af_packet"))
        size_packet_ring(request, device);
    return check_named_interfaces(port, device, error);
}
