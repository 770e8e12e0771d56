#include "app/host/problems.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/profile/profile.h"
#include "app/render/document.h"
#include "app/text/text.h"
#include "build_facts.h"
#include "traffic/port/dpdk/dpdk.h"
#include "traffic/port/host/journal.h"

/* Two ports on one core, with jumbo frames. */
#define LEAST_HUGEPAGE_BYTES (512 * MIB)

PRINTF_LIKE(5)
static void add_problem(json_t *problems, const char *kind, bool blocks, const char *fix,
                        const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    char *clean_text = text_clean(text, false);
    char *clean_fix = text_clean(fix, false);
    json_array_append_new(problems, json_pack("{ss sb ss ss}", "kind", kind, "blocks", blocks,
                                              "problem", clean_text, "fix", clean_fix));
    free(clean_text);
    free(clean_fix);
}

struct fix {
    char text[PATH_MAX];
};

PRINTF_LIKE(1) static struct fix fix_text(const char *format, ...)
{
    struct fix fix;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fix.text, sizeof(fix.text), format, arguments);
    va_end(arguments);
    return fix;
}

/* The installed one if there is one, and else a checkout's. */
static const char *setup_script(void)
{
    static const char installed[] = PFCBENCH_DATA "/scripts/setup-host.sh";
    return host_exists(host_path("%s", installed)) ? installed : "scripts/setup-host.sh";
}

struct hugepage_count {
    struct host_path folder;
    int64_t bytes;
};

/* The folders have names such as hugepages-2048kB. */
static void add_page_size(void *context, const char *name)
{
    struct hugepage_count *count = context;
    const int64_t page_bytes = strtol(name + strcspn(name, "0123456789"), NULL, 10) * KIB;
    count->bytes +=
        page_bytes *
        host_number(host_path_in(host_path_in(count->folder, name), "free_hugepages"), 0);
}

int64_t problems_free_hugepage_bytes(int node)
{
    struct hugepage_count count = {
        .folder = node < 0 ? host_path("/sys/kernel/mm/hugepages")
                           : host_path("/sys/devices/system/node/node%d/hugepages", node)};
    host_visit(count.folder, add_page_size, &count);
    return count.bytes;
}

static void check_hugepages(json_t *problems)
{
    const int64_t free_bytes = problems_free_hugepage_bytes(-1);
    const struct fix fix = fix_text("sudo %s --hugepages 1024", setup_script());
    if (free_bytes < LEAST_HUGEPAGE_BYTES)
        add_problem(problems, "hugepages", free_bytes == 0, fix.text,
                    "%ld MiB of hugepages are free. Two PCI ports need up to %ld MiB for each "
                    "core; kernel interfaces need none.",
                    (long)(free_bytes / MIB), (long)(LEAST_HUGEPAGE_BYTES / MIB));
}

static void check_isolation(json_t *problems)
{
    if (host_first_line(host_path("/sys/devices/system/cpu/isolated")).text[0] == '\0')
        add_problem(problems, "core-isolation", false,
                    "Choose a CPU N on the NIC's NUMA node. Add isolcpus=N nohz_full=N "
                    "rcu_nocbs=N to the kernel's command line, reboot, and name N in `cores`.",
                    "No CPU is isolated, so other work can stall the tester and cost it trials.");
}

static void check_process(void *problems, const char *id)
{
    static const char *const agents[] = {"lldpd", "lldpad", "ladvd"};
    if (id[0] < '0' || id[0] > '9')
        return;
    const struct host_text command = host_first_line(host_path("/proc/%s/comm", id));
    const struct fix fix = fix_text("sudo systemctl stop %s", command.text);
    /* lldpd runs as two processes. */
    for (size_t i = 0; i < json_array_size(problems); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(problems, i), "fix")),
                   fix.text) == 0)
            return;
    for (size_t i = 0; i < COUNT_OF(agents); i++)
        if (strcmp(command.text, agents[i]) == 0)
            add_problem(problems, "lldp-agent", false, fix.text,
                        "%s is running. On a port that the kernel drives, it can negotiate PFC "
                        "with the device in mid-run. Stop it, or have it leave those ports out.",
                        agents[i]);
}

struct leftovers {
    struct journal first;
    size_t count;
};

static void count_leftover(void *context, const char *name)
{
    struct leftovers *leftovers = context;
    struct journal journal;
    if (!journal_peek(name, &journal) && journal.noted != 0 && leftovers->count++ == 0)
        leftovers->first = journal;
}

static void check_journals(json_t *problems)
{
    struct leftovers leftovers = {.count = 0};
    journal_visit(count_leftover, &leftovers);
    if (leftovers.count == 1)
        add_problem(problems, "journal", false, "sudo pfcbench restore",
                    "An earlier run did not put back the settings of %s.", leftovers.first.port);
    else if (leftovers.count > 1)
        add_problem(problems, "journal", false, "sudo pfcbench restore",
                    "Earlier runs did not put back the settings of %zu ports, such as %s.",
                    leftovers.count, leftovers.first.port);
}

static struct fix setup_fix(const struct nic *nic, const char *more_addresses)
{
    return fix_text("sudo %s %s%s", setup_script(), nic->card.address, more_addresses);
}

struct group {
    const struct nic *nic;
    char other_nics[256];    /* each after a space */
    char other_devices[256]; /* likewise */
};

/* VFIO takes a whole group or nothing. Bridges, and devices with no driver, don't count. */
static void note_group_member(void *context, const char *address)
{
    struct group *group = context;
    struct pci_device other;
    if (strcmp(address, group->nic->card.address) == 0 || !pci_read(address, &other) ||
        other.is_bridge || other.driver[0] == '\0' || strcmp(other.driver, "vfio-pci") == 0 ||
        strcmp(other.driver, "pci-stub") == 0)
        return;
    if (other.is_network)
        text_append(group->other_nics, sizeof(group->other_nics), " %s", address);
    else
        text_append(group->other_devices, sizeof(group->other_devices), " %s (%s)", address,
                    other.driver);
}

static void check_binding(json_t *problems, const struct nic *nic)
{
    const struct pci_device *card = &nic->card;
    struct group group = {.nic = nic};
    const bool bound = pci_is_for_dpdk(card);
    if (bound && strcmp(card->driver, "vfio-pci") != 0)
        return;
    if (card->iommu_group < 0)
        add_problem(problems, "iommu", true,
                    "Turn on VT-d or AMD-Vi in the firmware, add intel_iommu=on iommu=pt to the "
                    "kernel's command line, and reboot.",
                    "It has no IOMMU, which vfio-pci needs.");
    host_visit(pci_path(card->address, "iommu_group/devices"), note_group_member, &group);
    if (group.other_devices[0] != '\0')
        add_problem(problems, "iommu-group", true,
                    "Move the card to a slot on the CPU's own lanes, or turn on ACS in the "
                    "firmware.",
                    "Its IOMMU group, which vfio-pci takes whole, also has%s.",
                    group.other_devices);
    else if (group.other_nics[0] != '\0')
        add_problem(problems, "iommu-group", true, setup_fix(nic, group.other_nics).text,
                    "Its IOMMU group, which vfio-pci takes whole, also has%s.", group.other_nics);
    if (!bound)
        add_problem(problems, "binding", true, setup_fix(nic, group.other_nics).text,
                    "It is bound to %s, and DPDK needs vfio-pci.",
                    card->driver[0] != '\0' ? card->driver : "no driver");
}

static void check_sharing(json_t *problems, const struct nic *nic)
{
    if (strcmp(nic->card.driver, nic->kernel_module) != 0)
        add_problem(problems, "binding", true,
                    "Bind it to its kernel driver again; after setup-host.sh, with --undo.",
                    "DPDK shares this card with %s, which does not have it.", nic->kernel_module);
    else if (!host_exists(pci_path(nic->card.address, "infiniband_verbs")))
        add_problem(problems, "verbs", true, "sudo modprobe -a ib_uverbs mlx5_ib",
                    "It has no verbs device, through which DPDK reaches it.");
    else if (pci_is_infiniband(nic->card.address) ||
             (nic->state.index != 0 && !nic->state.is_ethernet))
        add_problem(problems, "link-type", true,
                    "Set the port's LINK_TYPE to ETH with mstconfig, and reboot.",
                    "The port is in InfiniBand mode.");
    else if (driver_has(nic->driver, QUIRK_KEEPS_ROCE) && pci_has_roce_on(nic->card.address))
        add_problem(problems, "roce", true, setup_fix(nic, "").text,
                    "RoCE is on, so its RDMA engine would take the test's RoCEv2 frames.");
}

/* The folder under /lib/firmware that has the package with that ending, or NULL. */
static const char *find_ice_package(const char *ending)
{
    static const char *const folders[] = {"updates/intel/ice/ddp", "intel/ice/ddp"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (host_exists(host_path("/lib/firmware/%s/ice.pkg%s", folders[i], ending)))
            return folders[i];
    return NULL;
}

/* The kernel reads it however it is compressed, so the card may work until DPDK has it. */
static void check_ice_package(json_t *problems)
{
    const char *as_xz = find_ice_package(".xz");
    const char *folder = as_xz ? as_xz : find_ice_package(".zst");
    if (find_ice_package("") || (as_xz && dpdk_reads_xz()))
        return;
    if (!folder) {
        add_problem(problems, "firmware", true,
                    "Install the package that has intel/ice/ddp/ice.pkg; on Debian 12, "
                    "firmware-misc-nonfree.",
                    "Its packet-processing package is missing, and DPDK won't start it without.");
        return;
    }
    const struct fix fix = fix_text("cd /lib/firmware/%s && %s | sudo dd of=ice.pkg", folder,
                                    as_xz ? "xzcat ice.pkg.xz" : "zstdcat -f ice.pkg.zst");
    add_problem(problems, "firmware", true, fix.text,
                "Its packet-processing package is compressed, and this DPDK can't read it so.");
}

static void check_card(json_t *problems, const struct nic *nic)
{
    const int node = nic->card.numa_node;
    if (driver_has(nic->driver, QUIRK_SHARES_WITH_KERNEL))
        check_sharing(problems, nic);
    else
        check_binding(problems, nic);
    if (node >= 0 && problems_free_hugepage_bytes(-1) > 0 &&
        problems_free_hugepage_bytes(node) == 0)
        add_problem(problems, "hugepages", true, setup_fix(nic, "").text,
                    "No hugepage is free on its NUMA node, %d.", node);
    if (strcmp(nic->driver->name, "net_ice") == 0)
        check_ice_package(problems);
    if (nic->card.is_virtual_function)
        add_problem(problems, "virtual-function", false, "Use the card's physical function.",
                    "It is a virtual function, whose pause frames a card normally drops.");
}

json_t *problems_of_nic(const struct nic *nic)
{
    json_t *problems = json_array();
    /* Nothing is suggested that would cut the host off. */
    if (nic->host_use[0] != '\0') {
        add_problem(problems, "in-use", true, "Use another port.", "The host uses it: %s.",
                    nic->host_use);
        return problems;
    }
    if (nic->tester_process != 0)
        add_problem(problems, "busy", true, "Wait for it to end.",
                    "Another pfcbench has it open (process %u).", nic->tester_process);
    if (nic->is_pci)
        check_card(problems, nic);
    const struct fix fix = fix_text("sudo ip link set %s up", nic->interface);
    if (!nic->is_pci && !nic->state.enabled)
        add_problem(problems, "link", true, fix.text, "The interface is turned off.");
    else if (nic->link == LINK_DOWN && nic->state.enabled)
        add_problem(problems, "link", false,
                    "Check the cable, and that both ends have the same speed and FEC mode.",
                    "It has no link.");
    return problems;
}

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

struct address {
    char text[32];
};

/* A device string's PCI address as sysfs spells it; empty if it names something else. */
static struct address address_in(const char *device)
{
    struct address address = {""};
    unsigned long parts[4] = {0};
    char separators[COUNT_OF(parts) + 1] = "";
    size_t count = 0;
    for (const char *at = device; count < COUNT_OF(parts) && isxdigit((unsigned char)*at);) {
        char *end;
        parts[count] = strtoul(at, &end, 16);
        if (*end != ':' && *end != '.') {
            if (*end == '\0' || *end == ',')
                separators[count] = '$';
            break;
        }
        separators[count++] = *end;
        at = end + 1;
    }
    if (strcmp(separators, "::.$") == 0 || strcmp(separators, ":.$") == 0)
        text_append(address.text, sizeof(address.text), "%04lx:%02lx:%02lx.%lx",
                    count == 3 ? parts[0] : 0, parts[count - 2], parts[count - 1], parts[count]);
    return address;
}

/* Anything but a PCI NIC is left out. False for a PCI address at which there is none. */
static bool add_load(struct loads *loads, const char *device, int64_t speed_bps)
{
    const struct address address = address_in(device);
    if (address.text[0] == '\0' || loads->count == MOST_LOADS)
        return true;
    struct pci_device *card = &loads->of[loads->count].card;
    if (!pci_read(address.text, card) || !card->is_network)
        return false;
    loads->of[loads->count++].speed_bps = speed_bps;
    return true;
}

static void report_missing(const char *port, const char *device, json_t *problems)
{
    const struct fix fix =
        fix_text("Set ports.%s.device to a NIC that `pfcbench ports` lists.", port);
    add_problem(problems, "no-device", true, fix.text,
                "The profile's port %s is %s, and this host has no NIC at that address.", port,
                address_in(device).text);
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
    add_problem(problems, "pcie", false,
                one_fits ? "Put ports a and b on two cards, or the card in a faster slot."
                         : "Move the card to a slot with more lanes, or faster ones.",
                "The card at %s has %d PCIe lanes at %g GT/s, which carry about %s. Its links "
                "come to %s, so %s at line rate.",
                address, link.lanes, link.gigatransfers, speed_text(link.usable_bps).text,
                speed_text(total).text, one_fits ? "they can't all send" : "it can't send");
}

static void check_links(const json_t *ports, json_t *problems)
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

/* Each core has a pair of queues on every port. */
static void check_node(const struct profile *profile, const struct loads *loads, size_t first,
                       json_t *problems)
{
    const int node = loads->of[first].card.numa_node;
    const size_t cores = (size_t)max_i64(1, min_i64((int64_t)profile->cores.count, MAX_CORES));
    const int64_t free_bytes = problems_free_hugepage_bytes(node);
    char addresses[MAX_PORTS * sizeof(loads->of[0].card.address)] = "";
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
    const struct fix fix =
        fix_text("sudo %s --hugepages %ld%s", setup_script(),
                 (long)(divide_up(needed, HUGEPAGE_STEP_MIB * MIB) * HUGEPAGE_STEP_MIB), addresses);
    if (free_bytes < needed)
        add_problem(
            problems, "job-hugepages", true, fix.text,
            "With an MTU of %ld and %zu core%s, the job needs %ld MiB of hugepages for%s, and "
            "%ld MiB are free there.",
            (long)profile->setup.mtu, cores, cores == 1 ? "" : "s", (long)divide_up(needed, MIB),
            addresses, (long)(free_bytes / MIB));
}

/* A CPU that can't be turned off has no `online`. */
static bool cpu_is_online(int64_t cpu)
{
    const struct host_path folder = host_path("/sys/devices/system/cpu/cpu%ld", (long)cpu);
    return host_exists(folder) && host_number(host_path_in(folder, "online"), 1) == 1;
}

/* Where /sys shows no CPU at all, nothing can be said. */
static void check_cores(const struct number_list *cores, json_t *problems)
{
    for (size_t i = 0; i < cores->count && host_exists(host_path("/sys/devices/system/cpu/cpu0"));
         i++)
        if (!cpu_is_online(cores->items[i]))
            add_problem(
                problems, "no-cpu", true, "Set `cores` to CPUs that `lscpu` lists as on-line.",
                "The profile's `cores` has CPU %ld, which this host lacks or has turned off.",
                (long)cores->items[i]);
}

static void check_job(const struct profile *profile, json_t *problems)
{
    check_cores(&profile->cores, problems);
    struct loads loads = {.count = 0};
    for (size_t i = 0; i < profile->port_count; i++)
        if (!add_load(&loads, profile->ports[i].device, profile->setup.ports[i].speed_bps))
            report_missing(profile->setup.ports[i].name, profile->ports[i].device, problems);
    bool one_node = true;
    for (size_t i = 0; i < loads.count; i++) {
        check_slot(&loads, i, problems);
        check_node(profile, &loads, i, problems);
        one_node &= loads.of[i].card.numa_node == loads.of[0].card.numa_node;
    }
    if (!one_node)
        add_problem(problems, "numa", false, "Put the cards in slots of one CPU.",
                    "The profile's cards are on different NUMA nodes. One core polls them all, "
                    "and is slower and less steady on the far one.");
}

json_t *problems_of_host(const json_t *ports, const struct profile *job)
{
    json_t *problems = json_array();
    if (geteuid() != 0)
        add_problem(problems, "permissions", true, "Run the commands that open ports with sudo.",
                    "This user is not root, and so may not open a NIC.");
    /* PCI cards come first, and without one hugepages don't matter. */
    if (json_is_string(json_object_get(json_array_get(ports, 0), "pci_id")))
        check_hugepages(problems);
    check_isolation(problems);
    host_visit(host_path("/proc"), check_process, problems);
    check_journals(problems);
    if (job)
        check_job(job, problems);
    else
        check_links(ports, problems);
    return problems;
}
