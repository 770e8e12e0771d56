/* Brings an ethdev up as a tester port, and puts it back. */
#include <linux/ethtool.h>
#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_mbuf_dyn.h>

#include "traffic/port/dpdk/ethdev_port.h"
#include "traffic/port/dpdk/flow_control.h"
#include "traffic/port/dpdk/pause_counters.h"
#include "traffic/port/dpdk/status.h"
#include "traffic/port/dpdk/steering.h"
#include "traffic/port/kernel/ethtool.h"

/* Each FEC mode, as ethtool and ethdev name it. */
static const struct {
    uint32_t of_kernel;
    uint32_t of_ethdev;
} fec_bits[] = {
    [FEC_AUTO] = {ETHTOOL_FEC_AUTO, RTE_ETH_FEC_MODE_CAPA_MASK(AUTO)},
    [FEC_OFF] = {ETHTOOL_FEC_OFF, RTE_ETH_FEC_MODE_CAPA_MASK(NOFEC)},
    [FEC_BASER] = {ETHTOOL_FEC_BASER, RTE_ETH_FEC_MODE_CAPA_MASK(BASER)},
    [FEC_RS] = {ETHTOOL_FEC_RS, RTE_ETH_FEC_MODE_CAPA_MASK(RS)},
};

/* ethdev tells the mode in use, and not what was set. So what goes back is "automatic". */
static bool change_card_fec(struct ethdev_port *port, uint32_t wanted)
{
    struct journal *journal = &port->device.journal;
    const bool noted_before = journal_has(journal, SETTING_CARD_FEC);
    uint32_t in_use = 0;
    if (rte_eth_fec_get(port->id, &in_use) != 0)
        return false;
    if (in_use == wanted)
        return true;
    if (journal_note(journal, SETTING_CARD_FEC, fec_bits[FEC_AUTO].of_ethdev) != 0)
        return false;
    const bool changed = rte_eth_fec_set(port->id, wanted) == 0;
    if (!changed && !noted_before)
        journal_forget(journal, SETTING_CARD_FEC);
    return changed;
}

/* For a started port. False if its driver would not; a port without a PHY has nothing to refuse. */
static bool fec_ask_for(struct ethdev_port *port, enum fec_mode mode)
{
    if (mode == FEC_AS_FOUND)
        return true;
    if (device_is_kernels_nic(&port->device))
        return journal_change(&port->device.journal, SETTING_FEC, fec_bits[mode].of_kernel) == 0;
    return !port->device.is_pci || change_card_fec(port, fec_bits[mode].of_ethdev);
}

/* Before the port is stopped. The kernel's setting goes back when the device is released. */
static void fec_restore_card(struct ethdev_port *port)
{
    struct journal *journal = &port->device.journal;
    if (journal_has(journal, SETTING_CARD_FEC) &&
        rte_eth_fec_set(port->id, journal->originals[SETTING_CARD_FEC]) == 0)
        journal_forget(journal, SETTING_CARD_FEC);
}

enum {
    RING_DESCRIPTORS = 4096,

    POOL_BUFFERS = 8191,
    POOL_CACHE = 256,
    RX_BUFFER_STEP = 1024,     /* some NICs take their buffer size in whole KiB */
    BUFFER_HEADER_BYTES = 192, /* the most that a pool adds, to spread them over the channels */

    XDP_FILL_FRAMES = 2048, /* the buffers that af_xdp gives the kernel, whatever the ring's size */
    XDP_BUFFER_BYTES = 4096,
    XDP_RELEASE_US = 250000,
};

/* Our allowances for a NIC that has not been calibrated: two steps of a slow timestamp counter, and
 * a round trip through its PHY with FEC. */
#define TIMESTAMP_ERROR (8 * NANOSECOND)
#define TIMESTAMP_DEPTH (600 * NANOSECOND)
/* Our allowance for a launch time: a byte at 100M, and the steps of the card's clock. */
#define LAUNCH_ERROR (100 * NANOSECOND)
/* Our allowances for the hugepages that a driver takes: for each pair of queues, and once. */
#define RING_MEMORY (4 * MIB)
#define DRIVER_MEMORY (16 * MIB)

static void clear_buffer(struct rte_mempool *pool, void *context, void *object, unsigned index)
{
    (void)pool;
    (void)context;
    (void)index;
    struct rte_mbuf *buffer = object;
    memset(buffer->buf_addr, 0, buffer->buf_len);
}

static int64_t buffer_room(int64_t frame_bytes)
{
    const int64_t frame_room = divide_up(frame_bytes, RX_BUFFER_STEP) * RX_BUFFER_STEP;
    return max_i64(frame_room, RTE_MBUF_DEFAULT_DATAROOM) + RTE_PKTMBUF_HEADROOM;
}

static int64_t longest_frame(int64_t mtu)
{
    return mtu + TAGGED_OVERHEAD_BYTES + VLAN_TAG_BYTES;
}

int64_t dpdk_port_memory(int64_t mtu, size_t queues)
{
    const int64_t buffers = (int64_t)queues * 2 * POOL_BUFFERS + RING_DESCRIPTORS;
    const int64_t each =
        buffer_room(longest_frame(mtu)) + (int64_t)sizeof(struct rte_mbuf) + BUFFER_HEADER_BYTES;
    return buffers * each + (int64_t)queues * RING_MEMORY + DRIVER_MEMORY;
}

/* On the card's own NUMA node; for a virtual device, on the first core's. */
static struct rte_mempool *make_pool(const struct ethdev_queue *queue, const char *use,
                                     unsigned buffers, int64_t frame_bytes)
{
    char name[RTE_MEMPOOL_NAMESIZE];
    snprintf(name, sizeof(name), "%s%u_%u", use, queue->port_id, queue->index);
    const int64_t room = buffer_room(frame_bytes);
    const struct device *device = &queue->owner->device;
    const int socket = rte_eth_dev_socket_id(queue->port_id);
    if (device->is_pci || (device_has_interface(device) && !device->is_xdp))
        return rte_pktmbuf_pool_create(name, buffers, POOL_CACHE, 0, (uint16_t)room, socket);
    /* Without hugepages each buffer would get a page of its own, and all would fight over the same
     * few cache sets. Where there is no DMA they can be packed, as they are in a hugepage. */
    size_t bytes = sizeof(struct rte_mbuf) + (size_t)room;
    unsigned flags = RTE_MEMPOOL_F_NO_IOVA_CONTIG;
    /* af_xdp takes its pool to have no gaps, and the kernel drops a frame that lies beyond. */
    if (device->is_xdp) {
        bytes = XDP_BUFFER_BYTES - RTE_MEMPOOL_ALIGN;
        flags |= RTE_MEMPOOL_F_NO_SPREAD;
    }
    return rte_mempool_create(name, buffers, (unsigned)bytes, POOL_CACHE,
                              sizeof(struct rte_pktmbuf_pool_private), rte_pktmbuf_pool_init, NULL,
                              rte_pktmbuf_init, NULL, socket, flags);
}

static int make_queue(struct ethdev_port *port, uint16_t index, bool with_control, int64_t mtu)
{
    static const struct rte_mbuf_dynfield label = {.name = "pfcbench_label",
                                                   .size = sizeof(struct buffer_label),
                                                   .align = _Alignof(struct buffer_label)};
    const int label_offset = rte_mbuf_dynfield_register(&label);
    struct ethdev_queue *queue = &port->queues[index];
    *queue = (struct ethdev_queue){
        .port.operations = &ethdev_port_operations,
        .owner = port,
        .port_id = port->id,
        .index = index,
        .tx_queue = {index, with_control ? port->queue_count : index},
        .label_offset = (size_t)label_offset,
    };
    const int64_t frame_bytes = longest_frame(mtu);
    queue->rx_pool =
        make_pool(queue, "rx", POOL_BUFFERS, max_i64(frame_bytes, port->device.slot_bytes));
    queue->tx_pool =
        make_pool(queue, "tx", POOL_BUFFERS + (with_control ? RING_DESCRIPTORS : 0), frame_bytes);
    if (label_offset < 0 || !queue->rx_pool || !queue->tx_pool)
        return -ENOMEM;
    rte_mempool_obj_iter(queue->tx_pool, clear_buffer, NULL);
    return 0;
}

static int make_queues(struct ethdev_port *port, const struct rte_eth_dev_info *info,
                       const struct dpdk_request *request)
{
    const int64_t tx_queues =
        driver_has(port->driver, QUIRK_ONE_TX_QUEUE) ? 1 : info->max_tx_queues;
    /* A driver may advertise a queue that its chip lacks, and pauses on that would never leave. */
    const bool with_control =
        port->device.is_pci && tx_queues > 1 && port->driver->evidence != EVIDENCE_NONE;
    int64_t count = min_i64(info->max_rx_queues, tx_queues - with_control);
    if (!port->device.is_pci && !driver_has(port->driver, QUIRK_OWN_QUEUES))
        count = 1;
    port->queue_count = (uint16_t)max_i64(1, min_i64(count, (int64_t)request->core_count));
    int status = 0;
    for (uint16_t i = 0; status == 0 && i < port->queue_count; i++)
        status = make_queue(port, i, with_control && i == 0, port->mtu);
    return status;
}

static uint16_t tx_queue_count(const struct ethdev_port *port)
{
    return (uint16_t)max_i64(port->queue_count, port->queues[0].tx_queue[QUEUE_CONTROL] + 1);
}

/* A burst from several queues is held back until all are loaded; a cyclic frame, until it is due.
 */
static bool is_to_launch(const struct ethdev_port *port, const struct dpdk_request *request)
{
    if (port->timestamps.source == TIMESTAMPS_NONE || dpdk_version() < port->driver->launches_since)
        return false;
    if (driver_has(port->driver, QUIRK_LAUNCHES_EACH_FRAME))
        return request->wants_launch_times && port->mtu <= RTE_ETHER_MTU;
    return driver_has(port->driver, QUIRK_LAUNCHES) && port->steers && port->queue_count > 1;
}

/* No offload is asked for that would take a driver off its vector path, unless timestamps need it.
 */
static int configure(struct ethdev_port *port, const struct rte_eth_dev_info *info,
                     const struct dpdk_request *request)
{
    const enum timestamp_source timestamps = port->timestamps.source;
    struct rte_eth_conf conf = {0};
    /* A virtual device's MTU is its interface's, which is not ours to change. */
    if (port->device.is_pci)
        conf.rxmode.mtu = (uint32_t)port->mtu;
    if (port->device.is_pci && port->queue_count > 1 && !port->steers) {
        conf.rx_adv_conf.rss_conf.rss_hf =
            info->flow_type_rss_offloads & (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP);
        conf.rxmode.mq_mode =
            conf.rx_adv_conf.rss_conf.rss_hf ? RTE_ETH_MQ_RX_RSS : RTE_ETH_MQ_RX_NONE;
    }
    /* Under UIO there may be no vector for it. */
    conf.intr_conf.lsc = driver_has(port->driver, QUIRK_ANNOUNCES_LINK) &&
                         strcmp(port->device.card.driver, "vfio-pci") == 0 && info->dev_flags &&
                         (*info->dev_flags & RTE_ETH_DEV_INTR_LSC) != 0;
    if (timestamps != TIMESTAMPS_NONE)
        conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_TIMESTAMP;
    /* Only ice's scalar path reads the request for a timestamp, and multi-segment selects it. Fast
     * free needs what is so here: one pool for each queue, and no shared buffers. */
    conf.txmode.offloads = info->tx_offload_capa &
                           (timestamps == TIMESTAMPS_TIMESYNC ? RTE_ETH_TX_OFFLOAD_MULTI_SEGS
                                                              : RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE);
    if (is_to_launch(port, request) &&
        (info->tx_offload_capa & RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP) != 0 &&
        timestamps_enable_launch(&port->timestamps))
        conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP;
    return rte_eth_dev_configure(port->id, port->queue_count, tx_queue_count(port), &conf);
}

/* The kernel frees the queue of an AF_XDP socket some time after its process has ended. */
static int set_up_rx_ring(struct ethdev_port *port, uint16_t index, uint16_t descriptors,
                          unsigned socket)
{
    struct rte_mempool *pool = port->queues[index].rx_pool;
    const int status = rte_eth_rx_queue_setup(port->id, index, descriptors, socket, NULL, pool);
    if (status == 0 || !port->device.is_xdp)
        return status;
    rte_delay_us_sleep(XDP_RELEASE_US);
    return rte_eth_rx_queue_setup(port->id, index, descriptors, socket, NULL, pool);
}

static int set_up_rings(struct ethdev_port *port, struct port_abilities *abilities)
{
    const unsigned socket = (unsigned)rte_eth_dev_socket_id(port->id);
    uint16_t rx_descriptors = RING_DESCRIPTORS;
    uint16_t tx_descriptors = RING_DESCRIPTORS;
    int status = rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &rx_descriptors, &tx_descriptors);
    for (uint16_t i = 0; status == 0 && i < port->queue_count; i++)
        status = set_up_rx_ring(port, i, rx_descriptors, socket);
    for (uint16_t i = 0; status == 0 && i < tx_queue_count(port); i++)
        status = rte_eth_tx_queue_setup(port->id, i, tx_descriptors, socket, NULL);
    abilities->rx_ring_frames =
        port->device.silent_ring_frames > 0 ? port->device.silent_ring_frames : rx_descriptors;
    if (port->device.is_xdp)
        abilities->rx_ring_frames = XDP_FILL_FRAMES;
    abilities->tx_ring_frames = tx_descriptors;
    return status;
}

/* af_packet's ring takes frames from every interface until its socket is bound to one. */
static void discard_early_frames(struct ethdev_port *port)
{
    struct port_frame frames[PORT_BURST];
    for (int64_t left = port->device.silent_ring_frames; left > 0; left -= PORT_BURST)
        if (port_receive(&port->queues[0].port, frames) < PORT_BURST)
            break;
    port->queues[0].possible_overflows = 0;
}

static bool keeps_roce(const struct ethdev_port *port)
{
    struct ethtool_identity kernel;
    return driver_has(port->kernel_driver, QUIRK_KEEPS_ROCE) &&
           ethtool_identify(port->device.interface.name, &kernel) == 0 &&
           pci_has_roce_on(kernel.bus_address);
}

static void describe_abilities(struct ethdev_port *port, const struct dpdk_request *request,
                               struct port_abilities *abilities)
{
    const struct device *device = &port->device;
    struct rte_ether_addr address = {0};
    if (rte_eth_macaddr_get(port->id, &address) == 0)
        memcpy(&abilities->mac, &address, MAC_BYTES);
    abilities->has_wire = ethdev_port_has_wire(port);
    abilities->timestamp_error = TIMESTAMP_ERROR;
    abilities->timestamp_lag =
        request->fec == FEC_OFF && !abilities->refused_fec ? 0 : fec_codeword_time(port->speed_bps);
    abilities->timestamps_may_be_offset = port->timestamps.source == TIMESTAMPS_TIMESYNC;
    abilities->keeps_roce = keeps_roce(port);
    abilities->timestamp_depth = TIMESTAMP_DEPTH;
    abilities->can_obey = flow_control_can_obey(port);
    abilities->pause_view = device->interface.is_veth ? PAUSES_AS_FRAMES : port->driver->pause_view;
    abilities->drops_our_pauses = driver_has(port->driver, QUIRK_DROPS_OUR_PAUSES) ||
                                  driver_has(port->kernel_driver, QUIRK_KERNEL_DROPS_OUR_PAUSES);
    pause_counters_describe(port, request->flow_control, abilities);
    abilities->max_ip_bytes = !device->is_pci && device_has_interface(device)
                                  ? device->interface.mtu
                                  : port->mtu + (device->is_pci ? 0 : VLAN_TAG_BYTES);
    for (size_t i = 0; i < port->queue_count; i++)
        port->queues[i].port.abilities = *abilities;
}

static int find_port(struct ethdev_port *port, struct rte_eth_dev_info *info, struct error *error)
{
    const struct device *device = &port->device;
    struct ethtool_identity kernel = {0};
    if (rte_eth_dev_get_port_by_name(device->name, &port->id) != 0 ||
        rte_eth_dev_info_get(port->id, info) != 0)
        return error_set(error, -ENODEV, "DPDK found no port at %s. %s", device->name,
                         device->is_pci          ? "`pfcbench ports` says what the card needs"
                         : device->is_plain_name ? "A kernel interface needs root"
                                                 : "Check the device string");
    if (device_is_kernels_nic(device))
        ethtool_identify(device->interface.name, &kernel);
    port->driver_name = info->driver_name;
    port->driver = driver_find(info->driver_name);
    port->kernel_driver = driver_for_module(kernel.driver);
    return 0;
}

/* A card that the kernel shares takes no frame beyond its interface's MTU, whatever ethdev has. */
static int fit_shared_mtu(struct device *device, int64_t mtu, struct error *error)
{
    if (!device->is_pci || !device_has_interface(device) || device->interface.mtu >= mtu)
        return 0;
    const int status = journal_change(&device->journal, SETTING_MTU, (uint32_t)mtu);
    if (status != 0)
        return error_set(error, status, "cannot raise the MTU of %s to %ld: %s. Lower link.mtu",
                         device->interface.name, (long)mtu, strerror(-status));
    return 0;
}

static int bring_up(struct ethdev_port *port, const struct rte_eth_dev_info *info,
                    const struct dpdk_request *request, struct port_abilities *abilities,
                    struct error *error)
{
    if (make_queues(port, info, request) != 0)
        return error_set(error, -ENOMEM,
                         "no memory for the buffers of %s, which need %ld MiB of hugepages on its "
                         "NUMA node. `pfcbench ports PROFILE` gives the command that reserves them",
                         port->device.name,
                         (long)divide_up(dpdk_port_memory(port->mtu, port->queue_count), MIB));
    int status = configure(port, info, request);
    if (status == 0)
        status = set_up_rings(port, abilities);
    if (status == 0)
        status = rte_eth_dev_start(port->id);
    if (status != 0)
        return error_set(error, status,
                         "%s would not start: %s. Check link.mtu and `cores`, and see what "
                         "`pfcbench ports` says of it",
                         port->device.name, rte_strerror(-status));
    port->started = true;
    /* Until its timestamps are on, such a card puts every frame 16 bytes out of place. */
    if (port->timestamps.source == TIMESTAMPS_IN_HEADROOM)
        timestamps_enable(&port->timestamps);
    return 0;
}

static void take_all_frames(struct ethdev_port *port)
{
    struct device *device = &port->device;
    struct interface_state now;
    /* A veth passes up every frame as it is, and its flags are better left alone. */
    if (!device->interface.is_veth && rte_eth_promiscuous_get(port->id) == 0)
        port->made_promiscuous = rte_eth_promiscuous_enable(port->id) == 0;
    if (device->is_xdp && interface_read_by_index(device->interface.index, &now) == 0)
        journal_note_own_xdp_program(&device->journal, now.xdp_program);
    discard_early_frames(port);
}

int ethdev_port_start(struct ethdev_port *port, const struct dpdk_request *request,
                      struct clock *host, struct error *error)
{
    struct rte_eth_dev_info info = {0};
    struct port_abilities abilities = {0};
    int status = find_port(port, &info, error);
    if (status != 0)
        return status;
    const bool timestamped =
        request->wants_timestamps && (info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_TIMESTAMP) != 0;
    port->timestamps = (struct timestamps){
        .source = timestamped ? driver_timestamps(port->driver, dpdk_version()) : TIMESTAMPS_NONE,
        .port_id = port->id};
    /* The tests that need larger frames than the card takes then say so, and the rest run. */
    port->mtu = port->device.is_pci && info.max_mtu >= RTE_ETHER_MTU
                    ? min_i64(request->mtu, info.max_mtu)
                    : request->mtu;
    port->steers = abilities.steers = request->steers;
    memcpy(port->dscps, request->dscps, sizeof(port->dscps));
    status = fit_shared_mtu(&port->device, port->mtu, error);
    if (status == 0)
        status = bring_up(port, &info, request, &abilities, error);
    /* Only now, because ixgbe and igc set flow control afresh as they start. */
    if (status == 0)
        status = flow_control_turn_off(port, request->keeps_pfc, error);
    if (status != 0)
        return status;
    abilities.refused_fec = !fec_ask_for(port, request->fec);
    device_await_link(&port->device);
    take_all_frames(port);
    if (port->steers && port->device.is_pci)
        steering_add_rules(port->id, port->queue_count);
    link_watch_start(&port->link, port->id, host,
                     port->device.card.is_emulated &&
                         driver_has(port->driver, QUIRK_EMULATED_LINK_DOWN));
    status_start(port);
    if (port->timestamps.source != TIMESTAMPS_IN_HEADROOM)
        timestamps_enable(&port->timestamps);
    describe_abilities(port, request, &abilities);
    return 0;
}

void ethdev_port_start_clock(struct ethdev_port *ports, size_t index, struct clock *host)
{
    struct ethdev_port *port = &ports[index];
    bool shared = false;
    for (size_t earlier = 0; !shared && earlier < index; earlier++)
        shared = timestamps_share_clock(&port->timestamps, &ports[earlier].timestamps);
    if (!shared)
        timestamps_fit_clock(&port->timestamps, host);
    const bool has_clock = port->timestamps.source != TIMESTAMPS_NONE;
    const bool launches = has_clock && port->timestamps.launch_flag != 0;
    for (size_t i = 0; i < port->queue_count; i++) {
        struct port_abilities *abilities = &port->queues[i].port.abilities;
        abilities->rx_timestamps = has_clock;
        abilities->tx_timestamps = port->timestamps.source == TIMESTAMPS_TIMESYNC;
        abilities->launches = launches && driver_has(port->driver, QUIRK_LAUNCHES);
        if (launches && driver_has(port->driver, QUIRK_LAUNCHES_EACH_FRAME))
            abilities->launch_error = LAUNCH_ERROR;
    }
}

static void bring_down(struct ethdev_port *port)
{
    for (size_t i = 0; i < port->queue_count; i++)
        rte_pktmbuf_free_bulk(port->queues[i].lent,
                              port->queues[i].lent_count + port->queues[i].surplus_count);
    link_watch_stop(&port->link);
    fec_restore_card(port);
    flow_control_restore_card(port);
    if (port->made_promiscuous)
        rte_eth_promiscuous_disable(port->id);
    rte_eth_dev_stop(port->id);
    rte_eth_dev_close(port->id);
}

void ethdev_port_stop(struct ethdev_port *port)
{
    /* A driver that is not closed until the EAL ends may then still hand buffers back. */
    const bool pools_unused = port->started || port->device.is_xdp;
    if (port->started)
        bring_down(port);
    for (size_t i = 0; pools_unused && i < port->queue_count; i++) {
        rte_mempool_free(port->queues[i].rx_pool);
        rte_mempool_free(port->queues[i].tx_pool);
    }
    port->queue_count = 0;
    port->started = false;
}
