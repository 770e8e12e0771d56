/* Two cards, cabled to each other, that stand in for ethdev and for the kernel behind it. Each does
 * what its driver's source says, and fails the test if a setting changes before it is journalled.
 * The names and numbers here are taken from those sources, never from the tester's own table. */
#pragma once

#include <rte_ethdev.h>

#include "pfc_engine/result/result.h"
#include "traffic/port/dpdk/dpdk.h"

enum make {
    MLX5,
    ICE,
    IXGBE,
    I40E,
    BNXT,
    IGB,
    IGC,
    EM,
    HNS3, /* which the tester has no row for */
    MAKES
};

enum {
    FAKE_CARDS = 2,
    FAKE_QUEUES = 4,
    FAKE_RING = 256, /* descriptors, each way */
    FAKE_DSCPS = 64,
    FAKE_RULES = 128,
    FIRST_FAKE_INDEX = 100, /* of the interfaces */
};

#define FAKE_SPEED (25 * GIGABIT)
#define FAKE_CABLE_TIME (700 * NANOSECOND)

/* What outlives a process. */
struct fake_settings {
    struct rte_eth_fc_conf flow_control;
    uint32_t mtu;
    uint8_t pfc;
    uint8_t dscp_entries[FAKE_DSCPS]; /* each one more than its priority; 0 for none */
    uint32_t fec;                     /* as the kernel or ethdev has it set */
    bool enabled;
    bool promiscuous;
};

struct fake_rule {
    bool ipv6;
    uint16_t source_port;
    uint16_t queue;
};

struct fake_card {
    struct fake_settings settings;
    struct rte_eth_conf conf;
    struct rte_mempool *pools[FAKE_QUEUES];
    struct fake_rule rules[FAKE_RULES];
    size_t rule_count;
    uint64_t launch_flag; /* as mlx5 found it when it started; 0 if it does not schedule */
    int launch_offset;
    uint64_t launch_ns; /* igc's last launch time, within its cycle of one second */
    int64_t launched_frames;
    bool timesync_is_on; /* igc's */
    uint16_t rx_queues;
    uint16_t tx_queues;
    bool started;
    bool link_up;
    uint32_t carrier_changes;
    uint64_t missed_frames;
    uint64_t mac_discards; /* which mlx5 has only among the kernel's counters, as it has the next */
    uint64_t crc_errors;
    uint64_t pfc_frames; /* of any priority */
    bool roce_on;
    int64_t clock_ppm;
    picos wire_free_at;
    unsigned ring_place;           /* of the next frame to be received */
    uint64_t xoff[PRIORITIES + 1]; /* the last is for 802.3x */
    uint64_t xon[PRIORITIES + 1];
    uint64_t tx_latch;
    uint64_t clock_offset; /* in ticks, for a card with an oscillator of its own */
    rte_eth_dev_cb_fn link_callback;
    void *link_context;
    struct rte_mbuf *inbox[FAKE_RING];
    picos inbox_times[FAKE_RING]; /* at which each began to leave the other card */
    uint16_t inbox_queues[FAKE_RING];
    uint16_t inbox_count;
};

struct fake {
    enum make make;
    int release;        /* of DPDK, as in 2211 */
    int point_release;  /* the 11 of 22.11.11 */
    bool by_name;       /* the cards stay on their kernel driver, and are opened as interfaces */
    bool emulated;      /* by QEMU */
    bool firmware_pfc;  /* the kernel accepts a PFC setting, and nothing changes */
    bool stuck;         /* no flow-control setting is accepted */
    bool waits_on_time; /* mlx5 can schedule its sending, as a ConnectX-7 can */
    bool slow_latch;    /* the next transmit timestamp does not come */
    picos tick;         /* of mlx5's counter */
    picos now;
    bool ice_timer_runs; /* its owner is the second card */
    uint64_t ice_timer_offset;
    picos ice_timer_stopped_at; /* by timesync's being disabled, while the PHY's runs on; or 0 */
    picos ice_phy_lead;    /* of the PHY's timer, which timestamps, over the one that is read */
    bool counts_control;   /* mlx5's MAC counts PFC frames that it does not obey */
    bool swallows_fillers; /* wherever they are addressed to */
    bool stats_fail;
    bool unplugged; /* both links are up, and no frame crosses */
    picos links_up_at;
    int64_t bus_bps;       /* that the two ports share; 0 for no limit */
    uint16_t max_mtu;      /* 0 if the driver does not say */
    const char *part;      /* the module's number */
    bool optical;          /* it is a transceiver, and not passive copper */
    int firmware_calls;    /* that mlx5 has made for its link or for its MAC's counters */
    int64_t counter_reads; /* of a card's whole list, through ethdev or the kernel */
    struct count_range failed_counter_reads; /* counted from 1 */
    struct fake_card cards[FAKE_CARDS];
};

extern struct fake fake;

/* New cards, in a new folder that stands for the host's root. */
void fake_plug_in(enum make make);
/* Port i is card i. The request may be NULL. */
int fake_open(const struct dpdk_request *wishes, struct dpdk **dpdk, struct error *error);
/* Ends the ports, and leaves the cards' settings and the journals as a SIGKILL would. */
void fake_kill(struct dpdk *dpdk);
void fake_announce_link(size_t card, bool up);
int fake_journal_count(void);
void fake_remove_root(void);

/* For the fakes themselves. */
bool fake_has_interfaces(void);
const char *fake_address(size_t card);
void fake_require_journalled(size_t card, const char *setting);
uint64_t fake_ticks(size_t card, picos time);
bool fake_link_is_up(size_t card);
bool fake_counter_read_fails(void);
/* When the next frame can be received; NEVER if there is none. */
picos fake_next_arrival(void);
void fake_connect(uint16_t card);
void fake_read_module(uint8_t *bytes, size_t size);
