/* One started ethdev behind the port seam. */
#pragma once

#include <rte_ethdev.h>

#include "traffic/dpdk/device.h"
#include "traffic/dpdk/stamps.h"
#include "traffic/port_private.h"

struct ethdev_port {
    struct port port;
    struct device device;
    const char *driver_name;
    uint16_t id;
    bool started;

    uint16_t tx_queue[PORT_QUEUES]; /* the same twice on a port that has only one */
    struct rte_mempool *tx_pool;    /* never used to receive, so its buffers stay pre-filled */
    size_t label_offset;            /* of a struct buffer_label in each of its mbufs */
    struct rte_mempool *rx_pool;
    struct rte_mbuf *lent[PORT_BURST]; /* the last burst received */
    unsigned lent_count;
    int64_t frames_since_empty;
    uint64_t possible_overflows;

    struct stamps stamps;
    bool made_promiscuous;
    bool flow_control_changed;
    struct rte_eth_fc_conf original_flow_control;
};

extern const struct port_operations ethdev_port_operations;

/* `port->device` must be filled in and probed. After a failure, still call ethdev_port_stop(). */
int ethdev_port_start(struct ethdev_port *port, int64_t mtu, struct clock *host,
                      struct error *error);
void ethdev_port_stop(struct ethdev_port *port);
