/* Two cards, cabled to each other, that stand in for ethdev and for the kernel behind it. Each does
 * what its driver's source says, and fails the test if a setting changes before it is journalled.
 * The names and numbers here are taken from those sources, never from the tester's own table. */
#pragma once

#include <rte_ethdev.h>

#include "traffic/dpdk/dpdk.h"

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
    FAKE_INBOX = 16,
    FIRST_FAKE_INDEX = 100, /* of the interfaces */
};

#define FAKE_CABLE_TIME (700 * NANOSECOND)

/* What outlives a process. */
struct fake_settings {
    struct rte_eth_fc_conf flow_control;
    uint32_t mtu;
    uint8_t pfc;
    bool enabled;
    bool promiscuous;
};

struct fake_card {
    struct fake_settings settings;
    struct rte_eth_conf conf;
    struct rte_mempool *pool;
    uint16_t tx_queues;
    bool started;
    bool link_up;
    uint32_t carrier_changes;
    uint64_t missed_frames;
    uint64_t xoff[PRIORITIES + 1]; /* the last is for 802.3x */
    uint64_t xon[PRIORITIES + 1];
    uint64_t tx_latch;
    uint64_t clock_offset; /* in ticks, for a card with an oscillator of its own */
    rte_eth_dev_cb_fn link_callback;
    void *link_context;
    struct rte_mbuf *inbox[FAKE_INBOX];
    uint16_t inbox_count;
};

struct fake {
    enum make make;
    int release;       /* of DPDK, as in 2211 */
    bool by_name;      /* the cards stay on their kernel driver, and are opened as interfaces */
    bool emulated;     /* by QEMU */
    bool firmware_pfc; /* the kernel accepts a PFC setting, and nothing changes */
    bool stuck;        /* no flow-control setting is accepted */
    bool slow_latch;   /* the next transmit stamp does not come */
    picos tick;        /* of mlx5's counter */
    picos now;
    bool ice_timer_runs; /* its owner is the second card */
    uint64_t ice_timer_offset;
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
void fake_connect(uint16_t card);
void fake_read_module(uint8_t *bytes, size_t size);
