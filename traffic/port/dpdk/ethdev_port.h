/* One started ethdev, and a seam port for each pair of its queues. */
#pragma once

#include <rte_ethdev.h>

#include "traffic/port/dpdk/device.h"
#include "traffic/port/dpdk/link_watch.h"
#include "traffic/port/dpdk/timestamps.h"
#include "traffic/port/port_private.h"

/* All that one thread touches. The first pair also has the port's control queue, and counts its
 * drops. */
struct ethdev_queue {
    _Alignas(RTE_CACHE_LINE_SIZE) struct port port;
    struct ethdev_port *owner;
    uint16_t port_id;
    uint16_t index;
    uint16_t tx_queue[PORT_QUEUES];    /* the same twice where there is no control queue */
    picos last_launch_at[PORT_QUEUES]; /* that the card still has; else 0 */
    struct rte_mempool *tx_pool;       /* never used to receive, so its buffers stay pre-filled */
    size_t label_offset;               /* of a struct buffer_label in each of its mbufs */
    struct rte_mempool *rx_pool;
    struct rte_mbuf *lent[2 * PORT_BURST]; /* the last burst received, and then the surplus */
    unsigned lent_count;
    unsigned surplus_count;        /* taken from the ring, and the first of the next burst */
    struct rte_mempool *lent_pool; /* if they can all be put straight back into one */
    int64_t frames_since_empty;
    uint64_t possible_overflows;
};

struct ethdev_port {
    struct ethdev_queue queues[MAX_CORES];
    struct device device;
    const char *driver_name;
    const struct driver *driver;
    const struct driver *kernel_driver; /* of a NIC behind an interface; else an empty row */
    uint16_t id;
    uint16_t queue_count;
    bool started;
    bool steers; /* as in struct dpdk_request */

    int64_t speed_bps; /* as it was requested */
    int64_t mtu;       /* the same, or the card's largest */
    uint8_t dscps[PRIORITIES];
    struct timestamps timestamps;
    struct link_watch link;
    uint64_t earlier_drops; /* that the kernel had counted before the port was opened */
    uint64_t earlier_mac_drops;
    /* A read that fails after one has worked may hide a drop, so it counts as one. */
    struct drop_counter {
        bool was_read;
        uint64_t last;
        uint64_t failed_reads;
    } driver_drops, mac_drops;
    int64_t interface_speed_bps; /* 0 until it is known */
    uint32_t speed_read_after;   /* so many changes of the interface's carrier */
    bool made_promiscuous;
};

extern const struct port_operations ethdev_port_operations;

/* `port->device` must be filled in and probed. After a failure, still call ethdev_port_stop(). */
int ethdev_port_start(struct ethdev_port *port, const struct dpdk_request *request,
                      struct clock *host, struct error *error);
/* For each port in turn, once all have been started. */
void ethdev_port_start_clock(struct ethdev_port *ports, size_t index, struct clock *host);
void ethdev_port_stop(struct ethdev_port *port);

static inline bool ethdev_port_has_wire(const struct ethdev_port *port)
{
    return port->device.is_pci && !port->device.card.is_emulated &&
           !driver_has(port->driver, QUIRK_NO_WIRE);
}

static inline struct ethdev_port *ethdev_port_of(struct port *port)
{
    return ((struct ethdev_queue *)port)->owner;
}
