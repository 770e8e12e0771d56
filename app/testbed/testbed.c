#include "app/testbed/testbed.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "app/cli/signals.h"
#include "app/profile/presets.h"
#include "app/profile/writer.h"
#include "app/render/invocation.h"
#include "app/text/text.h"
#include "pfc_engine/formula/chip.h"
#include "traffic/frame/pause.h"

/* By the port's name, its device, or the interface that a device string names. */
static bool is_named(const struct profile *profile, size_t index, const char *name)
{
    const char *device = profile->ports[index].device;
    const char *interface = strstr(device, "iface=");
    if (interface) {
        interface += strlen("iface=");
        if (strcspn(interface, ",") == strlen(name) && strncmp(interface, name, strlen(name)) == 0)
            return true;
    }
    return strcasecmp(profile->setup.ports[index].name, name) == 0 ||
           (device[0] != '\0' && strcmp(device, name) == 0);
}

static int force_port(struct profile *profile, const char *name, struct error *error)
{
    for (size_t i = 0; i < profile->setup.port_count; i++) {
        if (is_named(profile, i, name)) {
            profile->setup.ports[i].forced = true;
            return 0;
        }
    }
    return error_set(error, -EINVAL,
                     "--force: the profile has no port \"%.80s\". Give a name such as %s", name,
                     profile->setup.ports[0].name);
}

static int apply_options(const struct options *options, struct profile *profile,
                         struct error *error)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < options->forced.count; i++)
        status = force_port(profile, options->forced.items[i], error);
    for (size_t i = 0; options->model && i < profile->test_count; i++)
        profile->tests[i].unasked = false;
    profile->setup.seed = options->seed;
    return status;
}

static int check_model(const struct profile *profile, struct error *error)
{
    if (profile->model.device != MODEL_MAC)
        return 0;
    error_set(error, -EINVAL,
              "a MAC needs a real host, so only emulate can play it, between two ports. To "
              "rehearse a NIC, set it to \"nic\"");
    return profile_blame(profile, &profile->model.device, NULL, "model.device", error);
}

int testbed_load_profile(const struct options *options, struct profile *profile,
                         struct error *error)
{
    int status = profile_read(
        profile, options->operands.count > 0 ? options->operands.items[0] : NULL, error);
    for (size_t i = 0; status == 0 && i < options->settings.count; i++)
        status = profile_set(profile, options->settings.items[i], error);
    profile->is_rehearsal = options->model;
    if (status == 0)
        status = profile_resolve(profile, options->only, error);
    if (status == 0 && testbed_on_model(options, profile))
        status = check_model(profile, error);
    if (status == 0)
        status = apply_options(options, profile, error);
    for (size_t i = 0; status == 0 && i < profile->link_count; i++)
        status = apply_options(options, profile->links[i].profile, error);
    if (status == 0)
        profile_record(profile, testbed_on_model(options, profile));
    return status;
}

struct model_wiring testbed_model_wiring(const struct setup *setup)
{
    struct model_wiring wiring = {
        .port_count = setup->port_count,
        .sender = setup->sender,
        .receiver = setup->receiver,
        .mtu = setup->mtu,
        .lossless_priority = (int)setup->traffic.priority,
        .frame_bytes = setup->traffic.frame_bytes,
        .vlan = setup->traffic.vlan == UNSET ? -1 : (int)setup->traffic.vlan,
        .family = (enum ip_family)setup->traffic.family,
        .has_tap = setup->has_tap,
        .tap = setup->tap,
        .lossless_dscp = (int)setup->traffic.dscp,
        .link_pause = setup->flow_control == PAUSE_WHOLE_LINK,
        .seed = setup->seed,
    };
    for (size_t i = 0; i < setup->declared.lossless.count; i++)
        wiring.lossless_set |= (uint8_t)(1U << setup->declared.lossless.items[i]);
    for (int dscp = 0; dscp < DSCPS; dscp++)
        wiring.priority_of_dscp[dscp] = (uint8_t)traffic_priority_of(&setup->traffic, dscp);
    for (size_t i = 0; i < setup->port_count; i++) {
        wiring.speed_bps[i] = setup->ports[i].speed_bps;
        wiring.cable_mm[i] = setup->ports[i].cable_mm;
        memcpy(wiring.gateways[i], setup->ports[i].gateways, sizeof(wiring.gateways[i]));
    }
    return wiring;
}

bool testbed_on_model(const struct options *options, const struct profile *profile)
{
    return options->model || profile->port_count == 0;
}

int testbed_open_capture(const struct profile *profile, const char *path, struct testbed *testbed,
                         struct error *error)
{
    const struct model_wiring wiring = testbed_model_wiring(&profile->setup);
    *testbed = (struct testbed){.cores.count = 1};
    const int status = file_ports_open(path, wiring.speed_bps, wiring.port_count, wiring.mtu,
                                       &testbed->capture, error);
    if (status != 0)
        return status;
    testbed->clock = file_ports_clock(testbed->capture);
    for (size_t i = 0; i < wiring.port_count; i++) {
        testbed->ports[i] = testbed->cores.queues[i][0] = file_ports_get(testbed->capture, i);
        testbed->cores.queue_counts[i] = 1;
    }
    return 0;
}

static void open_model(const struct model_config *config, const struct setup *setup, bool loopback,
                       struct testbed *testbed)
{
    struct model_wiring wiring = testbed_model_wiring(setup);
    wiring.loopback = loopback;
    *testbed = (struct testbed){.model = model_create(config, &wiring)};
    testbed->clock = model_clock(testbed->model);
    model_cores(testbed->model, &testbed->cores);
    for (size_t i = 0; i < wiring.port_count; i++)
        testbed->ports[i] = model_port(testbed->model, i);
}

void testbed_open_model(const struct profile *profile, struct testbed *testbed)
{
    open_model(&profile->model, &profile->setup, false, testbed);
}

void testbed_open_loopback_model(const struct model_config *config, const struct setup *setup,
                                 struct testbed *testbed)
{
    open_model(config, setup, true, testbed);
}

/* Without `cores`, a tester and an emulator on one host take opposite ends, and so stay apart. */
static int choose_core(const struct profile *profile, enum testbed_use use)
{
    cpu_set_t allowed;
    int chosen = -1;
    if (profile->cores.count > 0)
        return (int)profile->cores.items[0];
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        return 0;
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && (chosen < 0 || use != USE_TO_EMULATE))
            chosen = (int)core;
    return chosen;
}

static bool has_vlan(const struct profile *profile)
{
    bool found = profile->setup.traffic.vlan != UNSET;
    for (size_t i = 0; i < profile->stream_count; i++)
        found |= profile->streams[i].setup.vlan != UNSET;
    return found;
}

void testbed_spare_polling_cores(const struct profile *profile, cpu_set_t *cpus)
{
    cpu_set_t polling;
    cpu_set_t spare = *cpus;
    sched_getaffinity(0, sizeof(polling), &polling);
    for (size_t i = 0; i < profile->cores.count; i++)
        CPU_SET((size_t)profile->cores.items[i], &polling);
    CPU_AND(&polling, &polling, cpus);
    CPU_XOR(&spare, cpus, &polling);
    if (CPU_COUNT(&spare) > 0)
        *cpus = spare;
}

/* A port is opened with one speed, from which it knows how late FEC can make a timestamp. Port b
 * is to meet every kind of link that it is fast enough for, so it is told the worst of them. */
static int64_t speed_to_open_with(const struct profile *profile, size_t port)
{
    const int64_t own = profile->setup.ports[port].speed_bps;
    int64_t worst = own;
    for (size_t i = 0; setup_is_on_link_of_b(&profile->setup, port) && i < profile->link_count;
         i++) {
        const int64_t speed = profile->links[i].speed_bps;
        if (speed < own && fec_codeword_time(speed) > fec_codeword_time(worst))
            worst = speed;
    }
    return worst;
}

int testbed_open_dpdk(const struct profile *profile, const struct options *options,
                      enum testbed_use use, struct testbed *testbed, struct error *error)
{
    const struct setup *setup = &profile->setup;
    struct dpdk_request request = {
        .port_count = setup->port_count,
        .cores = {choose_core(profile, use)},
        .core_count = 1,
        .steers = use == USE_TO_MEASURE,
        .wants_timestamps = use == USE_TO_MEASURE,
        .wants_launch_times = use == USE_TO_MEASURE && profile->job.stream_count > 0,
        .untagged = use != USE_TO_EMULATE && use != USE_TO_SERVE && !has_vlan(profile),
        .keeps_pfc = use == USE_TO_GENERATE || use == USE_TO_SERVE,
        .flow_control = (enum pause_kind)setup->flow_control,
        .mtu = setup->mtu,
        .fec = (enum fec_mode)setup->fec,
        .eal_arguments = options->eal_arguments,
        .eal_argument_count = options->eal_argument_count,
    };
    for (size_t i = 0; i < setup->port_count; i++)
        request.ports[i] =
            (struct dpdk_port_request){setup->ports[i].name, profile->ports[i].device,
                                       setup->ports[i].forced, speed_to_open_with(profile, i)};
    for (int priority = 0; priority < PRIORITIES; priority++)
        request.dscps[priority] = traffic_dscp(&setup->traffic, priority);
    for (size_t i = 1; use != USE_TO_EMULATE && i < profile->cores.count && i < MAX_CORES; i++)
        request.cores[request.core_count++] = (int)profile->cores.items[i];
    *testbed = (struct testbed){0};
    /* These two are often started by a script that reads only their first line. */
    if (use != USE_TO_EMULATE && use != USE_TO_SERVE)
        signals_watch_output();
    sched_getaffinity(0, sizeof(testbed->spare_cpus), &testbed->spare_cpus);
    const int status = dpdk_open(&request, &testbed->dpdk, error);
    if (status != 0)
        return status;
    testbed_spare_polling_cores(profile, &testbed->spare_cpus);
    testbed->clock = dpdk_clock(testbed->dpdk);
    dpdk_cores(testbed->dpdk, &testbed->cores);
    for (size_t i = 0; i < setup->port_count; i++)
        testbed->ports[i] = dpdk_port(testbed->dpdk, i, 0);
    return 0;
}

void testbed_describe(const struct profile *profile, const struct testbed *testbed,
                      struct document *document)
{
    const struct setup *setup = &profile->setup;
    document->name = profile->name;
    document->kind = testbed->dpdk ? TESTBED_DPDK : TESTBED_MODEL;
    document->seed = setup->seed;
    document->profile = profile->resolved;
    document->commands = profile->resolved_commands;
    document->device = profile->declared;
    /* A modelled run has no time or host, so that its seed gives the same document again. */
    document->tester = testbed->dpdk ? invocation_tester() : NULL;
    if (testbed->model) {
        document->model_tester = profile->models_calibration
                                     ? profile->calibration
                                     : preset_nics[profile->model.tester.nic];
        document->model_chip = profile->model_chip && profile->model.device != MODEL_PLAIN
                                   ? profile->model_chip->name
                                   : NULL;
    }
    document->port_count = setup->port_count;
    for (size_t i = 0; i < setup->port_count; i++) {
        struct document_port *port = &document->ports[i];
        *port =
            (struct document_port){.speed_bps = setup->ports[i].speed_bps,
                                   .nominal_speed = !port_abilities(testbed->ports[i])->has_wire,
                                   .is_tap = setup->ports[i].role == ROLE_TAP,
                                   .cable_mm = setup->ports[i].cable_mm};
        text_append(port->name, sizeof(port->name), "%s", setup->ports[i].name);
        if (testbed->dpdk) {
            text_append(port->device, sizeof(port->device), "%s", profile->ports[i].device);
            text_append(port->driver, sizeof(port->driver), "%s",
                        dpdk_driver_name(testbed->dpdk, i));
        }
    }
}

int testbed_close(struct testbed *testbed, struct results *results)
{
    const int status = testbed->capture ? file_ports_close(testbed->capture) : 0;
    model_destroy(testbed->model);
    if (!dpdk_close(testbed->dpdk)) {
        const char *remedy =
            "A tester NIC's settings could not all be put back. Run `pfcbench restore`.";
        text_complain(remedy);
        if (results)
            result_conclude(results_add(results, "restore"), VERDICT_INCONCLUSIVE, NIC_LEFT_CHANGED,
                            "%s", remedy);
    }
    *testbed = (struct testbed){0};
    return status;
}

/* The model keeps each frame that is on a cable, in a block of up to twice its size. */
#define MEMORY_PER_WIRE_BYTE 2.0

static double available_bytes(void)
{
    struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
    struct rlimit data = addresses;
    getrlimit(RLIMIT_AS, &addresses);
    getrlimit(RLIMIT_DATA, &data);
    return fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                fmin((double)addresses.rlim_cur, (double)data.rlim_cur));
}

static double bytes_on_cable(const struct port_setup *port)
{
    return (double)cable_time(port->cable_mm) / (double)SECOND * (double)port->speed_bps / 8;
}

int testbed_check_model_size(const struct profile *profile, struct error *error)
{
    const struct setup *setup = &profile->setup;
    size_t longest = 0;
    double bytes = 0;
    for (size_t i = 0; i < setup->port_count; i++) {
        bytes += MEMORY_PER_WIRE_BYTE * bytes_on_cable(&setup->ports[i]);
        longest =
            bytes_on_cable(&setup->ports[i]) > bytes_on_cable(&setup->ports[longest]) ? i : longest;
    }
    if (bytes <= available_bytes())
        return 0;
    const struct port_setup *port = &setup->ports[longest];
    error_set(
        error, 0,
        "%s at %s is too long for the model: the frames on its cables take %.0f MB of memory, "
        "and there are %.0f MB. Shorten it; deployment.cable judges a long link from a short one",
        length_text(port->cable_mm).text, speed_text(port->speed_bps).text, bytes / 1e6,
        available_bytes() / 1e6);
    return profile_blame(profile, &profile->ports[longest].setup.cable_mm, &profile->cable_mm,
                         "cable", error);
}
