#include "app/host/capacity.h"

#include <ctype.h>
#include <string.h>

#include "app/host/problems.h"
#include "app/report/document.h"
#include "traffic/dpdk/dpdk.h"

enum {
    MOST_LOADS = 256,
    HUGEPAGE_STEP_MIB = 128
};

struct loads {
    struct {
        struct pci_device card;
        int64_t speed_bps;
    } of[MOST_LOADS];
    size_t count;
};

/* Takes a device string, whose address may lack its domain. Anything but a PCI NIC is left out. */
static void add_load(struct loads *loads, const char *device, int64_t speed_bps)
{
    char address[32] = "";
    const int length = (int)strcspn(device, ",");
    text_append(address, sizeof(address), "%s%.*s", length == (int)strlen("3b:00.0") ? "0000:" : "",
                length, device);
    for (char *at = address; *at != '\0'; at++)
        *at = (char)tolower((unsigned char)*at);
    if (loads->count < MOST_LOADS && pci_read(address, &loads->of[loads->count].card))
        loads->of[loads->count++].speed_bps = speed_bps;
}

static void check_slot(const struct loads *loads, size_t first, json_t *problems)
{
    const char *address = loads->of[first].card.address;
    const struct pci_link link = pci_link_of(address);
    int64_t total = 0;
    int ports = 0;
    for (size_t i = 0; i < loads->count; i++) {
        if (!pci_same_card(address, loads->of[i].card.address))
            continue;
        if (i < first)
            return;
        total += loads->of[i].speed_bps;
        ports += loads->of[i].speed_bps > 0;
    }
    if (link.usable_bps == 0 || total <= link.usable_bps)
        return;
    const bool one_fits = ports > 1 && total / ports <= link.usable_bps;
    problems_add(problems, "pcie", false,
                 one_fits ? "Put ports a and b on two cards, or the card in a faster slot."
                          : "Move the card to a slot with more lanes, or faster ones.",
                 "The card at %s has %d PCIe lanes at %g GT/s, which carry about %s. Its links "
                 "come to %s, so %s at line rate.",
                 address, link.lanes, link.gigatransfers, speed_text(link.usable_bps).text,
                 speed_text(total).text, one_fits ? "they can't all send" : "it can't send");
}

void capacity_check_links(const json_t *ports, json_t *problems)
{
    struct loads loads = {.count = 0};
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        add_load(&loads, document_text_at(port, "device"),
                 json_integer_value(json_object_get(port, "speed_bps")));
    }
    for (size_t i = 0; i < loads.count; i++)
        check_slot(&loads, i, problems);
}

/* Only `generate` uses more than one core, and it gives each a pair of queues on every port. */
static void check_node(const struct profile *profile, const struct loads *loads, size_t first,
                       json_t *problems)
{
    const int node = loads->of[first].card.numa_node;
    const size_t cores = (size_t)max_i64(1, min_i64((int64_t)profile->cores.count, MAX_CORES));
    const int64_t free_bytes = problems_free_hugepage_bytes(node);
    char addresses[MAX_PORTS * sizeof(loads->of[0].card.address)] = "";
    char fix[sizeof(addresses) + 256] = "";
    int64_t ports = 0;
    for (size_t i = 0; i < loads->count; i++) {
        if (loads->of[i].card.numa_node != node)
            continue;
        if (i < first)
            return;
        text_append(addresses, sizeof(addresses), " %s", loads->of[i].card.address);
        ports++;
    }
    const int64_t needed = ports * dpdk_port_memory(profile->setup.mtu, cores);
    const bool runs = free_bytes >= ports * dpdk_port_memory(profile->setup.mtu, 1);
    text_append(fix, sizeof(fix), "sudo %s --hugepages %ld%s", problems_setup_script(),
                (long)(divide_up(needed, HUGEPAGE_STEP_MIB * MIB) * HUGEPAGE_STEP_MIB), addresses);
    if (free_bytes < needed)
        problems_add(problems, "job-hugepages", !runs || profile->stream_count > 0, fix,
                     "With an MTU of %ld and %zu core%s, %s needs %ld MiB of hugepages for%s, and "
                     "%ld MiB are free there.",
                     (long)profile->setup.mtu, cores, cores == 1 ? "" : "s",
                     runs ? "`generate`" : "the job", (long)divide_up(needed, MIB), addresses,
                     (long)(free_bytes / MIB));
}

void capacity_check_job(const struct profile *profile, json_t *problems)
{
    struct loads loads = {.count = 0};
    for (size_t i = 0; i < profile->port_count; i++)
        add_load(&loads, profile->ports[i].device, profile->setup.ports[i].speed_bps);
    bool one_node = true;
    for (size_t i = 0; i < loads.count; i++) {
        check_slot(&loads, i, problems);
        check_node(profile, &loads, i, problems);
        one_node &= loads.of[i].card.numa_node == loads.of[0].card.numa_node;
    }
    if (!one_node)
        problems_add(problems, "numa", false, "Put the cards in slots of one CPU.",
                     "The profile's cards are on different NUMA nodes. One core polls them all, "
                     "and is slower and less steady on the far one.");
}
