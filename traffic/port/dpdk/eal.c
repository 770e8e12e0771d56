/* Starts DPDK with arguments derived from the ports asked for. */
#include <dlfcn.h>
#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_launch.h>
#include <rte_log.h>
#include <rte_version.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "traffic/base/memory.h"
#include "traffic/port/dpdk/af_packet.h"
#include "traffic/port/dpdk/dpdk.h"
#include "traffic/port/dpdk/ethdev_port.h"
#include "traffic/port/dpdk/system_clock.h"

static void silence(const char *library, const char *set_print_name)
{
    void *loaded = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (!loaded)
        return;
    void *(*set_print)(void *print) = NULL;
    const void *symbol = dlsym(loaded, set_print_name);
    memcpy((void *)&set_print, (const void *)&symbol, sizeof(set_print));
    if (set_print)
        set_print(NULL);
    dlclose(loaded);
}

/* Once the EAL has started. Keeps libxdp from pinning its programs in the BPF file system, where a
 * killed process would leave them, and unless `verbose` keeps both libraries off standard error. */
static void xdp_library_tame(bool verbose)
{
    setenv("LIBXDP_SKIP_DISPATCHER", "1", 0);
    if (verbose)
        return;
    silence("libxdp.so.1", "libxdp_set_print");
    silence("libbpf.so.1", "libbpf_set_print");
}

#ifdef __SANITIZE_ADDRESS__
/* af_xdp in 22.11 miscounts the users of a port's memory as it closes, and never has libxdp free
 * its record. LeakSanitizer calls these. */
const char *leak_suppressions(void) __asm__("__lsan_default_suppressions") __attribute__((weak));
const char *leak_options(void) __asm__("__lsan_default_options");

const char *leak_suppressions(void)
{
    return "leak:xsk_umem__create";
}

const char *leak_options(void)
{
    return "print_suppressions=0";
}
#endif

enum {
    MOST_USER_ARGUMENTS = 64,
    MOST_ARGUMENTS = 16 + MAX_PORTS + MOST_USER_ARGUMENTS,
    LOG_BYTES = 1024,
    BASE_MEMORY_MIB = 64,
};

struct dpdk {
    struct system_clock clock;
    struct ethdev_port ports[MAX_PORTS];
    size_t port_count;
    size_t core_count;
    bool eal_started;
    /* The EAL reorders the vector and may keep pointers into the words. */
    char words[MOST_ARGUMENTS][DEVICE_TEXT_BYTES + 16];
    char *arguments[MOST_ARGUMENTS + 1];
    int argument_count;
    FILE *log;
    char log_text[LOG_BYTES];
};

/* The text is like "DPDK 22.11.2", and the calls for its parts are experimental in 22.11. */
int dpdk_version(void)
{
    char *rest = strrchr(rte_version(), ' ');
    int version = 0;
    for (int part = 0; part < 3; part++)
        version = 100 * version + (int)strtol(rest + 1, &rest, 10);
    return version;
}

int dpdk_release(void)
{
    return dpdk_version() / 100;
}

bool dpdk_reads_xz(void)
{
#ifdef RTE_HAS_LIBARCHIVE
    return true;
#else
    return false;
#endif
}

static void add_argument(struct dpdk *dpdk, const char *option, const char *value)
{
    char *word = dpdk->words[dpdk->argument_count];
    text_append(word, sizeof(dpdk->words[0]), "%s%s", option, value);
    dpdk->arguments[dpdk->argument_count++] = word;
}

static bool user_gave(const struct dpdk_request *request, const char *option)
{
    for (size_t i = 0; i < request->eal_argument_count; i++)
        if (strncmp(request->eal_arguments[i], option, strlen(option)) == 0)
            return true;
    return false;
}

static void derive_arguments(struct dpdk *dpdk, const struct dpdk_request *request)
{
    char number[32];
    bool any_pci = false;
    add_argument(dpdk, "pfcbench", "");
    add_argument(dpdk, "--no-telemetry", "");
    add_argument(dpdk, "--log-level=", "warning");
    char cores[MAX_CORES * 12] = "";
    for (size_t i = 0; i < request->core_count; i++)
        text_append(cores, sizeof(cores), "%s%zu@%d", i > 0 ? "," : "", i, request->cores[i]);
    if (!user_gave(request, "-l") && !user_gave(request, "-c") && !user_gave(request, "--lcores"))
        add_argument(dpdk, "--lcores=", cores);
    for (size_t i = 0; i < dpdk->port_count; i++) {
        const struct device *device = &dpdk->ports[i].device;
        if (!device->is_plain_name)
            add_argument(dpdk, device->is_pci ? "--allow=" : "--vdev=", device->argument);
        any_pci |= device->is_pci;
    }
    if (any_pci) {
        add_argument(dpdk, "--in-memory", "");
    } else {
        /* Two pools a queue, of 8,191 buffers each, with room to spare. */
        const int64_t port_mib =
            24 * (int64_t)request->core_count * divide_up(request->mtu + KIB, KIB);
        snprintf(number, sizeof(number), "%ld",
                 (long)(BASE_MEMORY_MIB + (int64_t)dpdk->port_count * port_mib));
        add_argument(dpdk, "-m", number);
        add_argument(dpdk, "--no-huge", "");
        add_argument(dpdk, "--no-pci", "");
        add_argument(dpdk, "--no-shconf", "");
    }
    for (size_t i = 0; i < request->eal_argument_count; i++)
        add_argument(dpdk, request->eal_arguments[i], "");
}

/* DPDK's messages are kept to explain a failure, unless the user asked to see them. */
static void capture_log(struct dpdk *dpdk, const struct dpdk_request *request)
{
    if (!user_gave(request, "--log-level"))
        dpdk->log = fmemopen(dpdk->log_text, sizeof(dpdk->log_text) - 1, "w");
    rte_openlog_stream(dpdk->log ? dpdk->log : stderr);
}

static void add_log_to(struct error *error, struct dpdk *dpdk)
{
    if (dpdk->log)
        fflush(dpdk->log);
    if (dpdk->log_text[0] != '\0')
        text_append(error->text, sizeof(error->text), ". DPDK said:");
    char *rest = dpdk->log_text;
    for (const char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n"))
        if (line[0] != '\0')
            text_append(error->text, sizeof(error->text), " [%s]", line);
}

/* An af_xdp port that failed is left unused, since closing it would write to freed memory. */
static int start_port(struct dpdk *dpdk, struct ethdev_port *port,
                      const struct dpdk_request *request, struct error *error)
{
    struct device *device = &port->device;
    if (device->is_plain_name)
        rte_dev_probe(device->argument);
    const int status = ethdev_port_start(port, request, &dpdk->clock.clock, error);
    if (status == 0 || port->started || !device->is_plain_name || !device->is_xdp)
        return status;
    ethdev_port_stop(port);
    device_fall_back(request, device);
    rte_dev_probe(device->argument);
    return ethdev_port_start(port, request, &dpdk->clock.clock, error);
}

static int start_ports(struct dpdk *dpdk, const struct dpdk_request *request, struct error *error)
{
    for (size_t i = 0; i < dpdk->port_count; i++) {
        dpdk->ports[i].speed_bps = request->ports[i].speed_bps;
        const int status = start_port(dpdk, &dpdk->ports[i], request, error);
        if (status != 0)
            return error_set(error, status, "port %s: %s", request->ports[i].name, error->text);
    }
    /* Starting one port of a card may start, or set, the clock of them all. */
    for (size_t i = 0; i < dpdk->port_count; i++)
        ethdev_port_start_clock(dpdk->ports, i, &dpdk->clock.clock);
    return 0;
}

static int start(struct dpdk *dpdk, const struct dpdk_request *request, struct error *error)
{
    for (size_t i = 0; i < dpdk->port_count; i++) {
        const int status = device_resolve(request, i, &dpdk->ports[i].device, error);
        if (status != 0)
            return error_set(error, status, "port %s: %s", request->ports[i].name, error->text);
    }
    derive_arguments(dpdk, request);
    capture_log(dpdk, request);
    packet_socket_mend();
    if (rte_eal_init(dpdk->argument_count, dpdk->arguments) < 0)
        return error_set(error, -EIO,
                         "DPDK would not start. Check each port's device and `cores`. Kernel "
                         "interfaces need root; PCI cards also need hugepages and vfio-pci. "
                         "`pfcbench ports` says what this host lacks");
    dpdk->eal_started = true;
    if (rte_lcore_count() < request->core_count)
        return error_set(error, -EINVAL,
                         "the EAL arguments give fewer cores than `cores` does. Leave out "
                         "their -l, -c or --lcores");
    dpdk->core_count = request->core_count;
    system_clock_start(&dpdk->clock);
    xdp_library_tame(user_gave(request, "--log-level"));
    return start_ports(dpdk, request, error);
}

int dpdk_open(const struct dpdk_request *request, struct dpdk **opened, struct error *error)
{
    if (request->eal_argument_count > MOST_USER_ARGUMENTS)
        return error_set(error, -E2BIG, "DPDK can be given at most %d EAL arguments",
                         MOST_USER_ARGUMENTS);
    struct dpdk *dpdk = memory_checked(aligned_alloc(_Alignof(struct dpdk), sizeof(*dpdk)));
    memset(dpdk, 0, sizeof(*dpdk));
    dpdk->port_count = request->port_count;
    const int status = start(dpdk, request, error);
    if (status != 0) {
        add_log_to(error, dpdk);
        dpdk_close(dpdk);
        return status;
    }
    *opened = dpdk;
    return 0;
}

struct port *dpdk_port(struct dpdk *dpdk, size_t port, size_t queue)
{
    return &dpdk->ports[port].queues[queue].port;
}

bool dpdk_is_remote(const struct dpdk *dpdk, size_t port)
{
    const int node = rte_eth_dev_socket_id(dpdk->ports[port].id);
    if (!dpdk->ports[port].device.is_pci || node < 0)
        return false;
    for (unsigned core = rte_get_next_lcore(UINT_MAX, 0, 0); core < RTE_MAX_LCORE;
         core = rte_get_next_lcore(core, 0, 0))
        if (rte_lcore_to_socket_id(core) != (unsigned)node)
            return true;
    return false;
}

struct job {
    void (*work)(void *context, size_t core);
    void *context;
    size_t core;
};

static int do_job(void *argument)
{
    const struct job *job = argument;
    job->work(job->context, job->core);
    return 0;
}

static void run_on_cores(void *opened, void (*work)(void *context, size_t core), void *context)
{
    const struct dpdk *dpdk = opened;
    struct job jobs[MAX_CORES];
    unsigned lcore = UINT_MAX;
    for (size_t i = 1; i < dpdk->core_count; i++) {
        lcore = rte_get_next_lcore(lcore, 1, 0);
        jobs[i] = (struct job){work, context, i};
        rte_eal_remote_launch(do_job, &jobs[i], lcore);
    }
    work(context, 0);
    rte_eal_mp_wait_lcore();
}

void dpdk_cores(struct dpdk *dpdk, struct cores *cores)
{
    *cores = (struct cores){dpdk->core_count, .run = run_on_cores, .context = dpdk};
    for (size_t port = 0; port < dpdk->port_count; port++)
        for (; cores->queue_counts[port] < dpdk->ports[port].queue_count;
             cores->queue_counts[port]++)
            cores->queues[port][cores->queue_counts[port]] =
                dpdk_port(dpdk, port, cores->queue_counts[port]);
}

const char *dpdk_driver_name(const struct dpdk *dpdk, size_t index)
{
    return dpdk->ports[index].driver_name;
}

struct clock *dpdk_clock(struct dpdk *dpdk)
{
    return &dpdk->clock.clock;
}

bool dpdk_close(struct dpdk *dpdk)
{
    bool restored = true;
    if (!dpdk)
        return true;
    for (size_t i = 0; i < dpdk->port_count; i++)
        ethdev_port_stop(&dpdk->ports[i]);
    if (dpdk->eal_started)
        rte_eal_cleanup();
    for (size_t i = 0; i < dpdk->port_count; i++)
        restored &= device_release(&dpdk->ports[i].device);
    rte_openlog_stream(stderr);
    if (dpdk->log)
        fclose(dpdk->log);
    free(dpdk);
    return restored;
}
