/* The fake cards' host: sysfs, the EAL, the clock, and a kill. */
#include "tests/unit/fakes/fake_cards.h"

#include <dlfcn.h>
#include <ftw.h>
#include <linux/ethtool.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "tests/support/check.h"
#include "traffic/port/dpdk/system_clock.h"
#include "traffic/port/host/journal.h"
#include "traffic/port/host/pci.h"

enum {
    JOURNAL_BYTES = 1024,
    SMALL_POOL = 1023
};

struct fake fake;
static char root[64];

bool fake_has_interfaces(void)
{
    return fake.make == MLX5 || fake.by_name;
}

const char *fake_address(size_t card)
{
    return card == 0 ? "0000:3b:00.0" : "0000:3b:00.1";
}

static const char *interface_name(size_t card)
{
    return card == 0 ? "nic0" : "nic1";
}

static void write_file(struct host_path path, const char *text)
{
    for (char *slash = strchr(path.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path.text, 0755);
        *slash = '/';
    }
    FILE *file = fopen(path.text, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *found, int type, struct FTW *place)
{
    (void)found;
    (void)type;
    (void)place;
    return remove(path);
}

void fake_remove_root(void)
{
    if (root[0] != '\0')
        nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Flow control is on and negotiated, as most cards start; ixgbe's pause time may be 0. */
void fake_plug_in(enum make make)
{
    if (root[0] == '\0')
        assert_int_equal(atexit(fake_remove_root), 0);
    fake_remove_root();
    snprintf(root, sizeof(root), "/tmp/fake-host-XXXXXX");
    assert_non_null(mkdtemp(root));
    setenv("PFCBENCH_ROOT", root, 1);
    mkdir(host_path("/run").text, 0755);
    fake = (struct fake){.make = make,
                         .release = 2211,
                         .point_release = 11,
                         .tick = make == IGC ? NANOSECOND : 6400,
                         .now = SECOND};
    for (size_t i = 0; i < FAKE_CARDS; i++)
        fake.cards[i] = (struct fake_card){
            .link_up = true,
            .settings = {.flow_control = {.mode = RTE_ETH_FC_FULL, .autoneg = make != MLX5},
                         .fec = make == MLX5 ? ETHTOOL_FEC_AUTO : RTE_ETH_FEC_MODE_CAPA_MASK(AUTO),
                         .mtu = 1500,
                         .enabled = true}};
}

static void write_sysfs(size_t card)
{
    const char *address = fake_address(card);
    write_file(pci_path(address, "class"), "0x020000\n");
    write_file(pci_path(address, "vendor"), fake.make == MLX5 ? "0x15b3\n" : "0x8086\n");
    write_file(pci_path(address, "device"), "0x1017\n");
    write_file(pci_path(address, "subsystem_vendor"), fake.emulated ? "0x1af4\n" : "0x8086\n");
    write_file(pci_path(address, "subsystem_device"), "0x1100\n");
    unlink(pci_path(address, "driver").text);
    assert_int_equal(symlink(fake_has_interfaces() ? "../kernels" : "../vfio-pci",
                             pci_path(address, "driver").text),
                     0);
    if (fake_has_interfaces())
        write_file(host_path_in(pci_path(address, "net"), interface_name(card)), "");
    if (fake.cards[card].roce_on)
        write_file(pci_path(address, "infiniband/mlx5_0/ports/1/gids/0"), "");
}

bool fake_counter_read_fails(void)
{
    fake.counter_reads++;
    return fake.counter_reads >= fake.failed_counter_reads.low &&
           fake.counter_reads <= fake.failed_counter_reads.high;
}

int fake_open(const struct dpdk_request *wishes, struct dpdk **dpdk, struct error *error)
{
    struct dpdk_request request =
        wishes ? *wishes : (struct dpdk_request){.wants_timestamps = true};
    request.port_count = FAKE_CARDS;
    request.core_count = request.core_count ? request.core_count : 1;
    request.mtu = request.mtu ? request.mtu : 1500;
    for (size_t i = 0; i < FAKE_CARDS; i++) {
        write_sysfs(i);
        request.ports[i] = (struct dpdk_port_request){
            i == 0 ? "a" : "b", fake.by_name ? interface_name(i) : fake_address(i), false,
            FAKE_SPEED};
    }
    return dpdk_open(&request, dpdk, error);
}

struct journals {
    size_t count;
    struct host_path paths[FAKE_CARDS];
    char texts[FAKE_CARDS][JOURNAL_BYTES];
};

static void copy_journal(void *context, const char *name)
{
    struct journals *journals = context;
    assert_true(journals->count < FAKE_CARDS);
    journals->paths[journals->count] = host_path("/run/pfcbench/%s", name);
    FILE *file = fopen(journals->paths[journals->count].text, "r");
    assert_non_null(file);
    assert_true(fread(journals->texts[journals->count++], 1, JOURNAL_BYTES - 1, file) > 0);
    fclose(file);
}

static struct journals read_journals(void)
{
    struct journals journals = {0};
    host_visit(host_path("/run/pfcbench"), copy_journal, &journals);
    return journals;
}

int fake_journal_count(void)
{
    return (int)read_journals().count;
}

void fake_require_journalled(size_t card, const char *setting)
{
    const struct journals journals = read_journals();
    char port[32] = "";
    char line[32] = "";
    text_append(port, sizeof(port), "port %s\n",
                fake_has_interfaces() ? interface_name(card) : fake_address(card));
    text_append(line, sizeof(line), "\n%s ", setting);
    for (size_t i = 0; i < journals.count; i++)
        if (strstr(journals.texts[i], port) && strstr(journals.texts[i], line))
            return;
    fail_msg("%s of card %zu changed, and is not in its journal", setting, card);
}

void fake_kill(struct dpdk *dpdk)
{
    const struct journals journals = read_journals();
    const struct fake_settings settings[] = {fake.cards[0].settings, fake.cards[1].settings};
    dpdk_close(dpdk);
    for (size_t i = 0; i < FAKE_CARDS; i++)
        fake.cards[i].settings = settings[i];
    for (size_t i = 0; i < journals.count; i++)
        write_file(journals.paths[i], journals.texts[i]);
}

/* The real EAL is started once, for its memory pools alone. */
int rte_eal_init(int argc, char **argv)
{
    static char words[][24] = {"fake",           "--no-huge", "--no-pci",         "--no-shconf",
                               "--no-telemetry", "-m128",     "--log-level=error"};
    static bool started;
    char *arguments[COUNT_OF(words)];
    int (*real)(int count, char **arguments) = NULL;
    const void *symbol = dlsym(RTLD_NEXT, "rte_eal_init");
    (void)argv;
    memcpy((void *)&real, (const void *)&symbol, sizeof(real));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        arguments[i] = words[i];
    if (!started)
        assert_true(real && real(COUNT_OF(words), arguments) >= 0);
    started = true;
    /* mlx5 does this as it is probed. */
    for (size_t i = 0; fake.make == MLX5 && !fake.by_name && i < FAKE_CARDS; i++) {
        if (!fake.cards[i].settings.enabled)
            fake_require_journalled(i, "up");
        fake.cards[i].settings.enabled = true;
    }
    return argc;
}

/* The test's own thread serves every queue, so the host need not have the cores. */
unsigned fake_core_count(void) __asm__("__wrap_rte_lcore_count");

unsigned fake_core_count(void)
{
    return FAKE_QUEUES;
}

int rte_eal_cleanup(void)
{
    return 0;
}

int rte_dev_probe(const char *devargs)
{
    return devargs ? 0 : -EINVAL;
}

struct rte_mempool *rte_pktmbuf_pool_create(const char *name, unsigned n, unsigned cache_size,
                                            uint16_t priv_size, uint16_t data_room_size,
                                            int socket_id)
{
    return rte_pktmbuf_pool_create_by_ops(name, (unsigned)min_i64(n, SMALL_POOL), cache_size,
                                          priv_size, data_room_size, socket_id, NULL);
}

void rte_delay_us_sleep(unsigned us)
{
    fake.now += us * MICROSECOND;
}

static picos read_host(struct clock *clock)
{
    (void)clock;
    return fake.now += 10 * NANOSECOND;
}

static picos skip_ahead(struct clock *clock, picos deadline)
{
    (void)clock;
    fake.now = max_i64(fake.now, min_i64(deadline, fake_next_arrival()));
    return 0;
}

void fake_clock_start(struct system_clock *clock) __asm__("__wrap_system_clock_start");

void fake_clock_start(struct system_clock *clock)
{
    clock->clock = (struct clock){read_host, skip_ahead};
}
