/* ethdev's control calls, as each driver answers them. The linker prefers these to DPDK's. */
#include "tests/unit/fakes/fake_cards.h"

#include <rte_flow.h>
#include <rte_mbuf_dyn.h>
#include <rte_version.h>

#include "tests/support/check.h"

const char *rte_version(void)
{
    static char text[32];
    snprintf(text, sizeof(text), "DPDK %d.%02d.%d", fake.release / 100, fake.release % 100,
             fake.point_release);
    return text;
}

static bool advertises_launch_times(void)
{
    return fake.waits_on_time || (fake.make == IGC && fake.release >= 2303);
}

int rte_eth_dev_get_port_by_name(const char *name, uint16_t *port_id)
{
    *port_id = name[strlen(name) - 1] == '1';
    return 0;
}

int rte_eth_dev_info_get(uint16_t port_id, struct rte_eth_dev_info *dev_info)
{
    static const char *const names[MAKES] = {
        [MLX5] = "mlx5_pci", [ICE] = "net_ice",     [IXGBE] = "net_ixgbe",
        [I40E] = "net_i40e", [BNXT] = "net_bnxt",   [IGB] = "net_e1000_igb",
        [IGC] = "net_igc",   [EM] = "net_e1000_em", [HNS3] = "net_hns3"};
    static const uint32_t flags = RTE_ETH_DEV_INTR_LSC;
    const bool advertises_timestamps = fake.make == MLX5 || fake.make == ICE || fake.make == BNXT ||
                                       fake.make == HNS3 ||
                                       (fake.make == IGC && fake.release >= 2303);
    *dev_info = (struct rte_eth_dev_info){
        .driver_name = fake.by_name ? "net_af_packet" : names[fake.make],
        .dev_flags = &flags,
        .max_mtu = fake.max_mtu,
        .max_rx_queues = fake.make == EM ? 2 : FAKE_QUEUES,
        .max_tx_queues = fake.make == EM ? 2 : FAKE_QUEUES,
        .rx_offload_capa = advertises_timestamps ? RTE_ETH_RX_OFFLOAD_TIMESTAMP : 0,
        .tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE |
                           (advertises_launch_times() ? RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP : 0),
        .flow_type_rss_offloads = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP};
    return port_id < FAKE_CARDS ? 0 : -ENODEV;
}

int rte_eth_dev_socket_id(uint16_t port_id)
{
    return port_id < FAKE_CARDS ? 0 : -1;
}

int rte_eth_dev_configure(uint16_t port_id, uint16_t nb_rx_queue, uint16_t nb_tx_queue,
                          const struct rte_eth_conf *eth_conf)
{
    fake.cards[port_id].conf = *eth_conf;
    fake.cards[port_id].rx_queues = nb_rx_queue;
    fake.cards[port_id].tx_queues = nb_tx_queue;
    const bool fits = fake.max_mtu == 0 || eth_conf->rxmode.mtu <= fake.max_mtu;
    return nb_rx_queue <= FAKE_QUEUES && nb_tx_queue <= FAKE_QUEUES && fits ? 0 : -EINVAL;
}

int rte_eth_dev_adjust_nb_rx_tx_desc(uint16_t port_id, uint16_t *nb_rx_desc, uint16_t *nb_tx_desc)
{
    (void)port_id;
    *nb_rx_desc = *nb_tx_desc = FAKE_RING;
    return 0;
}

int rte_eth_rx_queue_setup(uint16_t port_id, uint16_t rx_queue_id, uint16_t nb_rx_desc,
                           unsigned socket_id, const struct rte_eth_rxconf *rx_conf,
                           struct rte_mempool *mb_pool)
{
    assert_true(rx_queue_id < fake.cards[port_id].rx_queues);
    fake.cards[port_id].pools[rx_queue_id] = mb_pool;
    return nb_rx_desc == FAKE_RING && socket_id == 0 && !rx_conf ? 0 : -EINVAL;
}

int rte_eth_tx_queue_setup(uint16_t port_id, uint16_t tx_queue_id, uint16_t nb_tx_desc,
                           unsigned socket_id, const struct rte_eth_txconf *tx_conf)
{
    const bool exists = tx_queue_id < fake.cards[port_id].tx_queues;
    return exists && nb_tx_desc == FAKE_RING && socket_id == 0 && !tx_conf ? 0 : -EINVAL;
}

/* af_packet sets the interface's flag, which ethdev clears as it starts. */
static int set_promiscuous(uint16_t port_id, bool on)
{
    if (fake.by_name && fake.cards[port_id].settings.promiscuous != on)
        fake_require_journalled(port_id, "promiscuous");
    if (fake.by_name)
        fake.cards[port_id].settings.promiscuous = on;
    return 0;
}

/* mlx5_txq_dynf_timestamp_set() looks the flag and the field up once, as the port starts. */
static void look_for_launch_flag(struct fake_card *card)
{
    const int bit = rte_mbuf_dynflag_lookup(RTE_MBUF_DYNFLAG_TX_TIMESTAMP_NAME, NULL);
    const bool is_asked = card->conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP;
    assert_true(advertises_launch_times() || !is_asked);
    card->launch_offset = rte_mbuf_dynfield_lookup(RTE_MBUF_DYNFIELD_TIMESTAMP_NAME, NULL);
    card->launch_flag = is_asked && bit >= 0 && card->launch_offset >= 0 ? UINT64_C(1) << bit : 0;
}

/* What both mlx5 and ice take: an ingress rule of the first group, on a started port, that gives a
 * whole UDP port to one queue. The others here take none. */
struct rte_flow *rte_flow_create(uint16_t port_id, const struct rte_flow_attr *attr,
                                 const struct rte_flow_item pattern[],
                                 const struct rte_flow_action actions[],
                                 struct rte_flow_error *error)
{
    struct fake_card *card = &fake.cards[port_id];
    (void)error;
    if (fake.make != MLX5 && fake.make != ICE)
        return NULL;
    assert_true(card->started && card->rule_count < FAKE_RULES);
    assert_true(attr->ingress && !attr->egress && attr->group == 0 && attr->priority <= 1);
    assert_true(pattern[0].type == RTE_FLOW_ITEM_TYPE_ETH &&
                pattern[2].type == RTE_FLOW_ITEM_TYPE_UDP &&
                pattern[3].type == RTE_FLOW_ITEM_TYPE_END);
    assert_true(actions[0].type == RTE_FLOW_ACTION_TYPE_QUEUE &&
                actions[1].type == RTE_FLOW_ACTION_TYPE_END);
    const struct rte_flow_item_udp *udp = pattern[2].spec;
    const struct rte_flow_item_udp *mask = pattern[2].mask;
    const struct rte_flow_action_queue *queue = actions[0].conf;
    assert_true(mask->hdr.src_port == UINT16_MAX && mask->hdr.dst_port == 0 &&
                queue->index < card->rx_queues);
    card->rules[card->rule_count] =
        (struct fake_rule){pattern[1].type == RTE_FLOW_ITEM_TYPE_IPV6,
                           rte_be_to_cpu_16(udp->hdr.src_port), queue->index};
    return (struct rte_flow *)&card->rules[card->rule_count++];
}

int rte_eth_dev_start(uint16_t port_id)
{
    look_for_launch_flag(&fake.cards[port_id]);
    fake.cards[port_id].started = true;
    if (fake.make == IGC)
        fake.cards[port_id].settings.flow_control.mac_ctrl_frame_fwd = 0;
    fake_connect(port_id);
    return set_promiscuous(port_id, false);
}

int rte_eth_dev_stop(uint16_t port_id)
{
    struct fake_card *card = &fake.cards[port_id];
    rte_pktmbuf_free_bulk(card->inbox, card->inbox_count);
    card->inbox_count = 0;
    card->rule_count = 0;
    card->started = false;
    return 0;
}

int rte_eth_dev_close(uint16_t port_id)
{
    return fake.cards[port_id].started ? -EBUSY : 0;
}

int rte_eth_promiscuous_get(uint16_t port_id)
{
    return port_id < FAKE_CARDS ? 0 : -1;
}

int rte_eth_promiscuous_enable(uint16_t port_id)
{
    return set_promiscuous(port_id, true);
}

int rte_eth_promiscuous_disable(uint16_t port_id)
{
    return set_promiscuous(port_id, false);
}

int rte_eth_macaddr_get(uint16_t port_id, struct rte_ether_addr *mac_addr)
{
    *mac_addr = (struct rte_ether_addr){{2, 0, 0, 0, 0, (uint8_t)port_id}};
    return 0;
}

/* Only ixgbe reads the forwarding flag back. */
int rte_eth_dev_flow_ctrl_get(uint16_t port_id, struct rte_eth_fc_conf *fc_conf)
{
    *fc_conf = fake.cards[port_id].settings.flow_control;
    fc_conf->mac_ctrl_frame_fwd &= fake.make == IXGBE;
    return fake.make == ICE || fake.by_name ? -ENOTSUP : 0;
}

int rte_eth_dev_flow_ctrl_set(uint16_t port_id, struct rte_eth_fc_conf *fc_conf)
{
    struct rte_eth_fc_conf *kept = &fake.cards[port_id].settings.flow_control;
    const bool is_e1000 = fake.make == IGB || fake.make == IGC || fake.make == EM;
    if (fake.make == ICE || fake.stuck || (is_e1000 && fc_conf->autoneg != kept->autoneg))
        return -ENOTSUP;
    if (fake.make == IXGBE && fc_conf->pause_time == 0)
        return -EIO;
    if (fake.make == HNS3 && fc_conf->mac_ctrl_frame_fwd)
        return -EINVAL;
    fake_require_journalled(port_id, "card-flow-control");
    *kept = *fc_conf;
    kept->mac_ctrl_frame_fwd &= fake.make != BNXT && fake.make != MLX5;
    return 0;
}

bool fake_link_is_up(size_t card)
{
    return fake.cards[card].link_up && fake.now >= fake.links_up_at;
}

/* With interrupts asked for, ethdev answers from what the last one left, and em gets none. */
int rte_eth_link_get_nowait(uint16_t port_id, struct rte_eth_link *link)
{
    const struct fake_card *card = &fake.cards[port_id];
    fake.firmware_calls += fake.make == MLX5;
    const bool up = fake_link_is_up(port_id) && !fake.emulated &&
                    !(fake.make == EM && card->conf.intr_conf.lsc);
    *link = (struct rte_eth_link){.link_status = up ? RTE_ETH_LINK_UP : RTE_ETH_LINK_DOWN,
                                  .link_speed = up ? 25000 : 0};
    return 0;
}

int rte_eth_dev_callback_register(uint16_t port_id, enum rte_eth_event_type event,
                                  rte_eth_dev_cb_fn cb_fn, void *cb_arg)
{
    assert_int_equal(event, RTE_ETH_EVENT_INTR_LSC);
    fake.cards[port_id].link_callback = cb_fn;
    fake.cards[port_id].link_context = cb_arg;
    return 0;
}

int rte_eth_dev_callback_unregister(uint16_t port_id, enum rte_eth_event_type event,
                                    rte_eth_dev_cb_fn cb_fn, void *cb_arg)
{
    assert_true(cb_fn == fake.cards[port_id].link_callback &&
                cb_arg == fake.cards[port_id].link_context);
    return rte_eth_dev_callback_register(port_id, event, NULL, NULL);
}

void fake_announce_link(size_t card, bool up)
{
    struct fake_card *changed = &fake.cards[card];
    changed->link_up = up;
    changed->carrier_changes++;
    if (changed->conf.intr_conf.lsc && changed->link_callback)
        changed->link_callback((uint16_t)card, RTE_ETH_EVENT_INTR_LSC, changed->link_context, NULL);
}

int rte_eth_stats_get(uint16_t port_id, struct rte_eth_stats *stats)
{
    *stats =
        (struct rte_eth_stats){.imissed = fake.by_name ? 0 : fake.cards[port_id].missed_frames};
    return fake.stats_fail ? -EIO : 0;
}

/* Counter 0 is a decoy, then come XOFF and XON for each priority and for the link. */
static bool name_counter(unsigned id, char *name)
{
    const unsigned pause_class = (id - 1) / 2;
    const char *kind = id % 2 == 1 ? "xoff" : "xon";
    const size_t size = RTE_ETH_XSTATS_NAME_SIZE;
    if (id == 0 || fake.by_name || fake.make == MLX5 || fake.make == EM || fake.make == HNS3)
        return false;
    if (fake.make == BNXT && pause_class < PRIORITIES)
        return id % 2 == 1 && snprintf(name, size, "rx_pfc_ena_frames_pri%u", pause_class) > 0;
    if (fake.make == BNXT)
        return id % 2 == 1 && snprintf(name, size, "rx_pause_frames") > 0;
    if (pause_class == PRIORITIES)
        return snprintf(name, size, "rx_%s_packets", kind) > 0;
    if (fake.make == ICE)
        return fake.release >= 2511 &&
               snprintf(name, size, "priority_%s_rx_tc%u", kind, pause_class) > 0;
    return (fake.make == IXGBE || fake.make == I40E) &&
           snprintf(name, size, "rx_priority%u_%s_packets", pause_class, kind) > 0;
}

enum {
    COUNTERS = 1 + 2 * (PRIORITIES + 1)
};

int rte_eth_xstats_get_names(uint16_t port_id, struct rte_eth_xstat_name *xstats_names,
                             unsigned size)
{
    (void)port_id;
    for (unsigned id = 0; size >= COUNTERS && id < COUNTERS; id++)
        if (!name_counter(id, xstats_names[id].name))
            snprintf(xstats_names[id].name, RTE_ETH_XSTATS_NAME_SIZE, "tx_priority3_xoff_packets");
    return COUNTERS;
}

/* bnxt counts every pause frame as one kind. */
int rte_eth_xstats_get(uint16_t port_id, struct rte_eth_xstat *xstats, unsigned n)
{
    const struct fake_card *card = &fake.cards[port_id];
    if (fake_counter_read_fails())
        return -EIO;
    for (unsigned pause_class = 0; n >= COUNTERS && pause_class <= PRIORITIES; pause_class++) {
        const unsigned id = 1 + 2 * pause_class;
        xstats[0] = (struct rte_eth_xstat){0, 999};
        xstats[id] = (struct rte_eth_xstat){id, card->xoff[pause_class]};
        xstats[id].value += fake.make == BNXT ? card->xon[pause_class] : 0;
        xstats[id + 1] = (struct rte_eth_xstat){id + 1, card->xon[pause_class]};
    }
    return COUNTERS;
}

int rte_eth_dev_fw_version_get(uint16_t port_id, char *fw_version, size_t fw_size)
{
    (void)port_id;
    return fake.make == EM ? -ENOTSUP : snprintf(fw_version, fw_size, "4.40 0x8001c967") < 0;
}

int rte_eth_fec_get(uint16_t port_id, uint32_t *fec_capa)
{
    const uint32_t set = fake.cards[port_id].settings.fec;
    *fec_capa = set == RTE_ETH_FEC_MODE_CAPA_MASK(RS) ? set : RTE_ETH_FEC_MODE_CAPA_MASK(BASER);
    return fake.make == ICE && fake.release >= 2411 ? 0 : -ENOTSUP;
}

/* ice can't be told to go without. */
int rte_eth_fec_set(uint16_t port_id, uint32_t fec_capa)
{
    if (fake.make != ICE || fake.release < 2411)
        return -ENOTSUP;
    if (fec_capa & RTE_ETH_FEC_MODE_CAPA_MASK(NOFEC))
        return -EINVAL;
    fake_require_journalled(port_id, "card-fec");
    fake.cards[port_id].settings.fec = fec_capa;
    return 0;
}

/* mlx5 has a QSFP28 module, and the others an SFP. */
void fake_read_module(uint8_t *bytes, size_t size)
{
    static const char vendor[] = "ACME  CORP.     ";
    char part[17];
    snprintf(part, sizeof(part), "%-16s", fake.part ? fake.part : "DAC\033-3M");
    assert_true(size >= 256);
    memset(bytes, 'x', size);
    bytes[0] = fake.make == MLX5 ? 0x11 : 0x03;
    bytes[8] = fake.optical ? 0x00 : 0x04;
    bytes[147] = fake.optical ? 0x00 : 0xa0;
    memcpy(bytes + (fake.make == MLX5 ? 148 : 20), vendor, sizeof(vendor) - 1);
    memcpy(bytes + (fake.make == MLX5 ? 168 : 40), part, sizeof(part) - 1);
}

int rte_eth_dev_get_module_eeprom(uint16_t port_id, struct rte_dev_eeprom_info *info)
{
    (void)port_id;
    fake_read_module(info->data, info->length);
    return fake.make == EM ? -ENOTSUP : 0;
}
