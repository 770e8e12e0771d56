#include "app/host/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "app/host/problems.h"
#include "app/render/document.h"
#include "app/text/text.h"
#include "build_facts.h"
#include "pfc_engine/procedure/registry.h"
#include "traffic/base/error.h"
#include "traffic/base/units.h"
#include "traffic/port/dpdk/dpdk.h"
#include "traffic/port/kernel/xdp.h"

/* Null for what is not known. */
static void set_text(json_t *object, const char *name, const char *text)
{
    char *clean = text_clean(text ? text : "", false);
    json_object_set_new(object, name, clean[0] != '\0' ? json_string(clean) : json_null());
    free(clean);
}

static void set_number(json_t *object, const char *name, int64_t number, bool known)
{
    json_object_set_new(object, name, known ? json_integer(number) : json_null());
}

/* Port a only sends data, so a NIC that drops our pauses can still be that. */
static void add_tests(json_t *port, const struct nic *nic)
{
    const bool drops = driver_has(nic->driver, nic->is_pci ? QUIRK_DROPS_OUR_PAUSES
                                                           : QUIRK_KERNEL_DROPS_OUR_PAUSES);
    json_t *anywhere = json_array();
    json_t *as_sender = json_array();
    for (size_t i = 0; nic->host_use[0] == '\0' && procedure_at(i); i++) {
        const struct procedure *procedure = procedure_at(i);
        if (!drops || procedure->needs.no_pauses)
            json_array_append_new(anywhere, json_string(procedure->name));
        else if (!procedure->needs.only_nic)
            json_array_append_new(as_sender, json_string(procedure->name));
    }
    json_object_set_new(port, "drops_our_pauses", json_boolean(drops));
    json_object_set_new(port, "tests", anywhere);
    json_object_set_new(port, "tests_only_as_a", as_sender);
}

static const char *pause_counters(const struct nic *nic)
{
    const bool from_kernel = !nic->is_pci || driver_has(nic->driver, QUIRK_SHARES_WITH_KERNEL);
    const struct counter_names *names =
        from_kernel ? &nic->driver->kernel_counters : &nic->driver->counters;
    if (names->xoff && (from_kernel || dpdk_release() >= nic->driver->counters_since))
        return "pfc";
    return names->link_xoff ? "802.3x" : "none";
}

static void add_abilities(json_t *port, const struct nic *nic)
{
    static const char *const timestamps[] = {[TIMESTAMPS_NONE] = "none",
                                             [TIMESTAMPS_DEVICE_TICKS] = "rx",
                                             [TIMESTAMPS_TIMESYNC] = "tx-rx",
                                             [TIMESTAMPS_IN_HEADROOM] = "rx"};
    static const char *const evidence[] = {[EVIDENCE_NONE] = "unknown",
                                           [EVIDENCE_SOURCE] = "read in the source",
                                           [EVIDENCE_EMULATED] = "run on an emulated card",
                                           [EVIDENCE_RUN] = "run"};
    const bool has_interface = nic->state.index != 0;
    const char *obstacle = has_interface ? xdp_obstacle(&nic->state, false) : NULL;
    const char *path = obstacle ? "net_af_packet" : "net_af_xdp";
    set_text(port, "driver", nic->is_pci ? nic->driver->name : path);
    set_text(port, "why_not_af_xdp", obstacle);
    set_text(port, "evidence", evidence[nic->state.is_veth ? EVIDENCE_RUN : nic->driver->evidence]);
    set_text(
        port, "stamps",
        timestamps[nic->is_pci ? driver_timestamps(nic->driver, dpdk_version()) : TIMESTAMPS_NONE]);
    set_text(port, "pause_counters", pause_counters(nic));
    set_text(port, "remark", nic->is_pci ? nic->driver->remark : NULL);
    add_tests(port, nic);
}

static void add_port(void *ports, const struct nic *nic)
{
    static const char *const links[] = {
        [LINK_UNKNOWN] = "unknown", [LINK_DOWN] = "down", [LINK_UP] = "up"};
    const struct pci_device *card = &nic->card;
    char id[16] = "";
    if (nic->is_pci)
        text_append(id, sizeof(id), "%04x:%04x", card->vendor, card->model);
    json_t *port = json_object();
    set_text(port, "device", nic_device(nic));
    set_text(port, "interface", nic->interface);
    set_text(port, "pci_id", id);
    set_text(port, "model", nic->model);
    set_text(port, "kernel_driver", nic->is_pci ? card->driver : nic->kernel_module);
    set_text(port, "link", links[nic->link]);
    set_number(port, "speed_bps", nic->speed_bps, nic->speed_bps > 0);
    set_number(port, "numa_node", card->numa_node, card->numa_node >= 0);
    set_text(port, "local_cpus",
             nic->is_pci ? host_first_line(pci_path(card->address, "local_cpulist")).text : NULL);
    set_number(port, "iommu_group", card->iommu_group, card->iommu_group >= 0);
    add_abilities(port, nic);
    json_object_set_new(port, "problems", problems_of_nic(nic));
    json_array_append_new(ports, port);
}

static json_t *describe_host(void)
{
    char release[16] = "";
    text_append(release, sizeof(release), "%d.%02d", dpdk_release() / 100, dpdk_release() % 100);
    json_t *host = json_object();
    set_text(host, "pfcbench", PFCBENCH_VERSION);
    set_text(host, "dpdk", release);
    set_text(host, "kernel", host_first_line(host_path("/proc/sys/kernel/osrelease")).text);
    set_number(host, "free_hugepage_bytes", problems_free_hugepage_bytes(-1), true);
    set_text(host, "isolated_cpus",
             host_first_line(host_path("/sys/devices/system/cpu/isolated")).text);
    return host;
}

json_t *inventory_create(const struct profile *job)
{
    json_t *ports = json_array();
    nics_visit(add_port, ports);
    json_t *problems = problems_of_host(ports, job);
    return json_pack("{si so so so}", "schema", 1, "host", describe_host(), "ports", ports,
                     "problems", problems);
}

enum {
    PARAGRAPH_BYTES = 2048
};

/* Adds the field between the two, if it has a value. */
static void append_field(char *text, const char *before, const json_t *object, const char *name,
                         const char *after)
{
    const json_t *value = json_object_get(object, name);
    if (json_is_string(value))
        text_append(text, PARAGRAPH_BYTES, "%s%s%s", before, json_string_value(value), after);
    if (json_is_integer(value))
        text_append(text, PARAGRAPH_BYTES, "%s%lld%s", before, json_integer_value(value), after);
}

static void write_problems(FILE *stream, const json_t *problems)
{
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const json_t *problem = json_array_get(problems, i);
        char text[PARAGRAPH_BYTES] = "";
        append_field(text,
                     json_is_true(json_object_get(problem, "blocks")) ? "PROBLEM: " : "Note: ",
                     problem, "problem", "");
        text_write_paragraph(stream, 2, text);
        text[0] = '\0';
        append_field(text, "Fix: ", problem, "fix", "");
        text_write_paragraph(stream, 4, text);
    }
}

static void write_heading(FILE *stream, const json_t *port)
{
    char text[PARAGRAPH_BYTES] = "";
    const json_int_t speed = json_integer_value(json_object_get(port, "speed_bps"));
    append_field(text, "", port, "device", "");
    if (strcmp(document_text_at(port, "device"), document_text_at(port, "interface")) != 0)
        append_field(text, " (", port, "interface", ")");
    append_field(text, ": ", port, "model", "");
    append_field(text, " [", port, "pci_id", "]");
    text_write_paragraph(stream, 0, text);
    text[0] = '\0';
    append_field(text, "Link ", port, "link", "");
    if (speed > 0)
        text_append(text, sizeof(text), " at %s", speed_text(speed).text);
    append_field(text, "; kernel driver ", port, "kernel_driver", "");
    append_field(text, "; NUMA node ", port, "numa_node", "");
    append_field(text, "; CPUs ", port, "local_cpus", "");
    text_append(text, sizeof(text), ".");
    text_write_paragraph(stream, 2, text);
}

static void write_driver(FILE *stream, const json_t *port)
{
    char text[PARAGRAPH_BYTES] = "";
    if (document_text_at(port, "driver")[0] == '\0') {
        text_append(text, sizeof(text), "Nothing is known of its DPDK driver, if it has one.");
    } else {
        append_field(text, "DPDK driver ", port, "driver", "");
        append_field(text, " (", port, "evidence", ").");
        append_field(text, " Hardware timestamps: ", port, "stamps", ".");
        append_field(text, " Pause counters: ", port, "pause_counters", ".");
        append_field(text, " ", port, "remark", "");
    }
    if (document_text_at(port, "pci_id")[0] != '\0')
        append_field(text, " At low rates, the name ", port, "interface", " works with no set-up.");
    append_field(text, " af_xdp can't be used, because ", port, "why_not_af_xdp", ".");
    text_write_paragraph(stream, 2, text);
}

static void write_tests(FILE *stream, const char *label, const json_t *names)
{
    char text[PARAGRAPH_BYTES] = "";
    for (size_t i = 0; i < json_array_size(names); i++)
        text_append(text, sizeof(text), "%s%s", i == 0 ? label : ", ",
                    json_string_value(json_array_get(names, i)));
    if (text[0] != '\0')
        text_write_paragraph(stream, 2, text);
}

/* Most ports run the same long list of tests, which is spelt out once. */
static void write_port(FILE *stream, const json_t *port, const json_t **last_listed)
{
    const json_t *tests = json_object_get(port, "tests");
    const json_t *as_sender = json_object_get(port, "tests_only_as_a");
    char same[PARAGRAPH_BYTES] = "";
    write_heading(stream, port);
    if (json_array_size(tests) + json_array_size(as_sender) > 0)
        write_driver(stream, port);
    if (json_array_size(tests) > 0 && json_equal(tests, json_object_get(*last_listed, "tests"))) {
        append_field(same, "Tests: the same as ", *last_listed, "device", "");
        text_write_paragraph(stream, 2, same);
    } else if (json_array_size(tests) > 0) {
        write_tests(stream, "Tests: ", tests);
        *last_listed = port;
    }
    write_tests(stream, "It drops our pause frames, so only as port a: ", as_sender);
    write_problems(stream, json_object_get(port, "problems"));
    fputc('\n', stream);
}

void inventory_write(const json_t *inventory, FILE *stream)
{
    const json_t *ports = json_object_get(inventory, "ports");
    const json_t *host = json_object_get(inventory, "host");
    const json_t *last_listed = NULL;
    char text[PARAGRAPH_BYTES] = "";
    if (json_array_size(ports) == 0)
        fputs("There is no NIC here. `pfcbench run` needs none: it tests the model.\n\n", stream);
    for (size_t i = 0; i < json_array_size(ports); i++)
        write_port(stream, json_array_get(ports, i), &last_listed);
    append_field(text, "Host: DPDK ", host, "dpdk", "");
    append_field(text, "; Linux ", host, "kernel", "");
    text_append(text, sizeof(text), "; %lld MiB of free hugepages",
                json_integer_value(json_object_get(host, "free_hugepage_bytes")) / MIB);
    append_field(text, "; isolated CPUs ", host, "isolated_cpus", "");
    text_append(text, sizeof(text), ".");
    text_write_paragraph(stream, 0, text);
    write_problems(stream, json_object_get(inventory, "problems"));
}
