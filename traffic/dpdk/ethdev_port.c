#include "traffic/dpdk/ethdev_port.h"

#include "traffic/kernel/interface.h"

static size_t send_burst(struct port *base, enum port_queue queue, const struct port_burst *burst)
{
    struct ethdev_port *port = (struct ethdev_port *)base;
    const struct frame_template template = *burst->template;
    const uint16_t count = (uint16_t)burst->count;
    struct rte_mbuf *buffers[PORT_BURST];
    if (count == 0 || rte_pktmbuf_alloc_bulk(port->tx_pool, buffers, count) != 0)
        return 0;
    for (uint16_t i = 0; i < count; i++) {
        struct rte_mbuf *buffer = buffers[i];
        template_write(&template, burst->first_sequence + i, rte_pktmbuf_mtod(buffer, uint8_t *),
                       RTE_MBUF_DYNFIELD(buffer, port->label_offset, struct buffer_label *));
        buffer->data_len = template.length;
        buffer->pkt_len = template.length;
    }
    if (burst->stamp)
        stamps_ask(&port->stamps, buffers[0]);
    const uint16_t sent = rte_eth_tx_burst(port->id, port->tx_queue[queue], buffers, count);
    if (sent < count)
        rte_pktmbuf_free_bulk(buffers + sent, (unsigned)(count - sent));
    return sent;
}

/* A ring that overflowed was full, and then yields a ring's worth before it next runs empty. */
static void watch_silent_ring(struct ethdev_port *port, unsigned received)
{
    port->frames_since_empty += received;
    if (port->frames_since_empty >= port->device.silent_ring_frames)
        port->possible_overflows++;
    if (received < PORT_BURST)
        port->frames_since_empty = 0;
}

static size_t receive_burst(struct port *base, struct port_frame *frames)
{
    struct ethdev_port *port = (struct ethdev_port *)base;
    rte_pktmbuf_free_bulk(port->lent, port->lent_count);
    port->lent_count = rte_eth_rx_burst(port->id, 0, port->lent, PORT_BURST);
    /* Some vector paths stop at half our burst, which must not pass for an empty ring. */
    if (port->lent_count == PORT_BURST / 2)
        port->lent_count +=
            rte_eth_rx_burst(port->id, 0, port->lent + PORT_BURST / 2, PORT_BURST / 2);
    if (port->device.silent_ring_frames > 0)
        watch_silent_ring(port, port->lent_count);

    for (unsigned i = 0; i < port->lent_count; i++) {
        const struct rte_mbuf *buffer = port->lent[i];
        frames[i].bytes = rte_pktmbuf_mtod(buffer, const uint8_t *);
        frames[i].length = buffer->data_len;
        frames[i].stamped = stamps_of_received(&port->stamps, buffer, &frames[i].stamp);
    }
    return port->lent_count;
}

static bool read_tx_stamp(struct port *base, picos *stamp)
{
    return stamps_of_sent(&((struct ethdev_port *)base)->stamps, stamp);
}

static bool read_clock(struct port *base, picos *time)
{
    return stamps_read_clock(&((struct ethdev_port *)base)->stamps, time);
}

static void read_link(const struct ethdev_port *port, struct port_status *status)
{
    struct rte_eth_link link = {0};
    status->link_up = rte_eth_link_get_nowait(port->id, &link) == 0 && link.link_status;
    if (port->port.abilities.has_wire && link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN)
        status->speed_bps = link.link_speed * MEGABIT;
    /* Virtual drivers call their link up whatever the interface beneath is doing. */
    if (port->device.interface[0] != '\0') {
        struct interface_state state;
        status->link_up &= interface_read(port->device.interface, &state) == 0 && state.link_up;
        status->link_changes = state.carrier_changes;
    }
}

static void read_status(struct port *base, struct port_status *status)
{
    const struct ethdev_port *port = (struct ethdev_port *)base;
    read_link(port, status);
    status->drops = port->possible_overflows;
    struct rte_eth_stats stats;
    if (rte_eth_stats_get(port->id, &stats) == 0)
        status->drops += stats.imissed + stats.ierrors + stats.oerrors + stats.rx_nombuf;
}

const struct port_operations ethdev_port_operations = {
    .send = send_burst,
    .receive = receive_burst,
    .tx_stamp = read_tx_stamp,
    .read_clock = read_clock,
    .status = read_status,
};
