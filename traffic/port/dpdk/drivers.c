/* Each row's comment is its evidence: functions of DPDK 22.11.11 unless it names another version.
 * The kernel's counter names are those of Linux 6.1. No row has been run on a physical card, so
 * none is trusted to show pause frames or to count them until it is seen to. */
#include "traffic/port/dpdk/drivers.h"

#include <string.h>

#include "traffic/base/error.h"

#define INTEL_LINK_COUNTERS "rx_xoff_packets", "rx_xon_packets"
#define INTEL_KERNEL_LINK_COUNTERS "rx_flow_control_xoff", "rx_flow_control_xon"
#define INTEL_PRIORITY_COUNTERS "rx_priority#_xoff_packets", "rx_priority#_xon_packets"

/* mlx5_stats_get() has only what found the ring full. The extended statistics have these too, but
 * mlx5_xstats_get() starts them afresh whenever the kernel's list changes, as it does with PFC. */
static const char *const mlx5_mac_drops[] = {"rx_discards_phy",
                                             "rx_prio#_buf_discard",
                                             "rx_prio#_cong_discard",
                                             "rx_crc_errors_phy",
                                             "tx_discards_phy",
                                             "tx_errors_phy",
                                             NULL};

static const struct driver drivers[] = {
    /* mlx5_dev_set_flow_ctrl() only relays to ethtool and ignores the forwarding flag. There is no
     * PFC operation and no pause statistic. The kernel lists rx_prioN_pause only while PFC is on
     * for N, and toggles the link to change that. mlx5_dev_spawn() brings the interface up.
     * Timestamps are raw ticks, or nanoseconds if the firmware's clock is in real-time mode. UDP
     * port 4791 is ordinary traffic only without enable_roce. mlx5e_dcbnl_ieee_setapp() changes its
     * trust to DSCP with the first entry, and the deletion of the last one changes it back.
     * In real-time mode a scheduled frame waits on the real-time counter, which
     * mlx5_txpp_read_clock() reads from 22.11.2 on. Before that it gave the free-running one. */
    {.name = "mlx5_pci",
     .kernel_modules = " mlx5_core ",
     .evidence = EVIDENCE_SOURCE,
     .timestamps = TIMESTAMPS_DEVICE_TICKS,
     .launches_since = 221102,
     .pause_view = PAUSES_UNPROVEN,
     .quirks = QUIRK_SHARES_WITH_KERNEL | QUIRK_COUNTS_WHILE_OBEYING | QUIRK_KEEPS_ROCE |
               QUIRK_TRUSTS_PCP | QUIRK_LAUNCHES,
     .kernel_counters = {"rx_prio#_pause", NULL, "rx_pause_ctrl_phy", NULL},
     .mac_control = "rx_mac_control_phy",
     .mac_drops = mlx5_mac_drops,
     .remark = "It counts a priority's PFC frames only while it obeys them, and its link bounces "
               "when that changes."},
    /* There is no flow-control operation, and no counter for a priority before 25.11. All ports of
     * a card share the timer that ice_timesync_enable() starts on its owner, and from 24.11 each
     * call sets it. ice_read_clock(), from 25.07, is the host's clock. The kernel's ice_vsi_setup()
     * adds a rule that drops flow-control frames on their way out. */
    {.name = "net_ice",
     .kernel_modules = " ice ",
     .evidence = EVIDENCE_SOURCE,
     .timestamps = TIMESTAMPS_TIMESYNC,
     .pause_view = PAUSES_UNPROVEN,
     .quirks = QUIRK_KERNEL_DROPS_OUR_PAUSES | QUIRK_ANNOUNCES_LINK,
     .counters = {"priority_xoff_rx_tc#", "priority_xon_rx_tc#", INTEL_LINK_COUNTERS},
     .counters_since = 2511,
     .kernel_counters = {"rx_priority_#_xoff.nic", "rx_priority_#_xon.nic", "link_xoff_rx.nic",
                         "link_xon_rx.nic"},
     .remark = "Before DPDK 25.11 it has no PFC counter, so thresholds may need the device's own."},
    /* ixgbe_flow_ctrl_set() passes control frames up, and fails for a pause time of 0.
     * ixgbe_dev_start() sets flow control again. Only PTP frames are timestamped. The kernel's
     * ixgbe_update_xoff_rx_lfc() counts no XOFF while flow control is off. */
    {.name = "net_ixgbe",
     .kernel_modules = " ixgbe ",
     .evidence = EVIDENCE_SOURCE,
     .pause_view = PAUSES_UNPROVEN,
     .quirks = QUIRK_MUST_NOT_NEGOTIATE_PAUSE | QUIRK_ANNOUNCES_LINK,
     .counters = {INTEL_PRIORITY_COUNTERS, INTEL_LINK_COUNTERS}},
    /* Nothing removes the rule of i40e_add_tx_flow_control_drop_filter(), and the kernel adds one
     * too. i40e_flow_ctrl_set() passes control frames up, and reprograms the PHY. */
    {.name = "net_i40e",
     .kernel_modules = " i40e ",
     .evidence = EVIDENCE_SOURCE,
     .pause_view = PAUSES_UNPROVEN,
     .quirks = QUIRK_DROPS_OUR_PAUSES | QUIRK_KERNEL_DROPS_OUR_PAUSES | QUIRK_ANNOUNCES_LINK,
     .counters = {INTEL_PRIORITY_COUNTERS, INTEL_LINK_COUNTERS},
     .kernel_counters = {"port.rx_priority_#_xoff_rx", "port.rx_priority_#_xon_rx",
                         "port.link_xoff_rx", "port.link_xon_rx"}},
    /* bnxt_flow_ctrl_set_op() ignores the forwarding flag, and refuses a shared port. Receive
     * timestamps are advertised and never written. A counter takes XON and XOFF alike. */
    {.name = "net_bnxt",
     .kernel_modules = " bnxt_en ",
     .evidence = EVIDENCE_SOURCE,
     .pause_view = PAUSES_UNPROVEN,
     .quirks = QUIRK_ANNOUNCES_LINK,
     .counters = {"rx_pfc_ena_frames_pri#", NULL, "rx_pause_frames", NULL},
     .remark = "It can't be told to pass pause frames up, and the timestamps that it advertises "
               "never come."},
    /* eth_igb_flow_ctrl_set() passes control frames up, and refuses a change to negotiation. */
    {.name = "net_e1000_igb",
     .kernel_modules = " igb ",
     .evidence = EVIDENCE_SOURCE,
     .pause_view = PAUSES_UNPROVEN,
     .quirks = QUIRK_ANNOUNCES_LINK,
     .counters = {NULL, NULL, INTEL_LINK_COUNTERS},
     .kernel_counters = {NULL, NULL, INTEL_KERNEL_LINK_COUNTERS}},
    /* As igb, but igc_rx_init() turns forwarding off at each start, and always discards 802.3x
     * frames. From 23.03, once timesync is on, igc_recv_pkts() finds a timestamp before each frame
     * and never puts it in the mbuf's field; before 24.11 it also counts it in the frame's length.
     * Until 26.03 eth_igc_read_clock() is the host's clock.
     * Launch times are advertised from 23.03. eth_igc_start() then sets up one Qbv cycle of 1 s
     * with every gate open, and frames of at most 1,600 B. But until 26.03 igc_xmit_pkts() gives a
     * frame without offloads no launch time, and until 26.07 it reads past its ring's end.
     * igc_tx_launchtime() sends at once what is past, or beyond the end of the next cycle. */
    {.name = "net_igc",
     .kernel_modules = " igc ",
     .evidence = EVIDENCE_SOURCE,
     .timestamps = TIMESTAMPS_IN_HEADROOM,
     .timestamps_since = 241100,
     .launches_since = 260700,
     .pause_view = PAUSES_UNPROVEN,
     .quirks = QUIRK_ANNOUNCES_LINK | QUIRK_LAUNCHES_EACH_FRAME,
     .counters = {NULL, NULL, INTEL_LINK_COUNTERS},
     .kernel_counters = {NULL, NULL, INTEL_KERNEL_LINK_COUNTERS},
     .remark = "It discards 802.3x frames, and only counts them."},
    /* As igb, without statistics. eth_em_infos_get() gives two queues for every chip, although most
     * have one, and a frame on the second would never leave. */
    {.name = "net_e1000_em",
     .kernel_modules = " e1000 e1000e ",
     .evidence = EVIDENCE_EMULATED,
     .pause_view = PAUSES_UNPROVEN,
     .quirks = QUIRK_ONE_TX_QUEUE | QUIRK_EMULATED_LINK_DOWN,
     .kernel_counters = {NULL, NULL, INTEL_KERNEL_LINK_COUNTERS}},
    /* Run in QEMU. Neither has flow control, pause counters or timestamps. */
    {.name = "net_virtio",
     .kernel_modules = " virtio-pci virtio_pci ",
     .evidence = EVIDENCE_EMULATED,
     .pause_view = PAUSES_UNPROVEN,
     .quirks = QUIRK_ONE_TX_QUEUE | QUIRK_NO_WIRE},
    {.name = "net_vmxnet3",
     .kernel_modules = " vmxnet3 ",
     .evidence = EVIDENCE_EMULATED,
     .pause_view = PAUSES_UNPROVEN,
     .quirks = QUIRK_ONE_TX_QUEUE | QUIRK_NO_WIRE},

    /* These may sit on a real NIC, whose kernel driver's row then applies. The timestamps of pcap,
     * and of af_packet from 24.11, are the host's and go unused. */
    {.name = "net_af_xdp", .evidence = EVIDENCE_RUN, .pause_view = PAUSES_UNPROVEN},
    {.name = "net_af_packet", .evidence = EVIDENCE_RUN, .pause_view = PAUSES_UNPROVEN},
    {.name = "net_pcap", .evidence = EVIDENCE_RUN, .pause_view = PAUSES_UNPROVEN},
    /* No MAC stands between these and their peer. */
    {.name = "net_memif", .evidence = EVIDENCE_SOURCE, .pause_view = PAUSES_AS_FRAMES},
    {.name = "net_tap", .evidence = EVIDENCE_SOURCE, .pause_view = PAUSES_AS_FRAMES},
    {.name = "net_ring",
     .evidence = EVIDENCE_RUN,
     .pause_view = PAUSES_AS_FRAMES,
     .quirks = QUIRK_OWN_QUEUES},
    {.name = "net_null",
     .evidence = EVIDENCE_RUN,
     .pause_view = PAUSES_HIDDEN,
     .quirks = QUIRK_OWN_QUEUES},
};

static const struct driver unknown = {.name = "", .pause_view = PAUSES_UNPROVEN};

const struct driver *driver_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (strcmp(drivers[i].name, name) == 0)
            return &drivers[i];
    return &unknown;
}

const struct driver *driver_for_module(const char *kernel_module)
{
    char word[64] = "";
    text_append(word, sizeof(word), " %s ", kernel_module);
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (drivers[i].kernel_modules && strstr(drivers[i].kernel_modules, word))
            return &drivers[i];
    return &unknown;
}
