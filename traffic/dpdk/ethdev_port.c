#include "traffic/dpdk/ethdev_port.h"

#include "traffic/kernel/interface.h"

static inline struct buffer_label *label_of(struct rte_mbuf *buffer, size_t label_offset)
{
    return RTE_MBUF_DYNFIELD(buffer, label_offset, struct buffer_label *);
}

/* The other fields of a transmit buffer never change, so it is not reset. */
static inline uint8_t *prepare(struct rte_mbuf *buffer, uint16_t length)
{
    buffer->data_off = RTE_PKTMBUF_HEADROOM;
    buffer->ol_flags = 0;
    buffer->pkt_len = length;
    buffer->data_len = length;
    return (uint8_t *)buffer->buf_addr + RTE_PKTMBUF_HEADROOM;
}

static void fill_run(struct rte_mbuf **buffers, const struct frame_run *run, uint32_t time,
                     size_t label_offset)
{
    /* A copy, which the compiler knows that no write to a frame can change. */
    const struct frame_template template = *run->template;
    const struct frame_run frames = *run;
    for (uint32_t i = 0; i < frames.count; i++)
        template_write(&template, frames.first_sequence + i, time,
                       prepare(buffers[i], frames.length), label_of(buffers[i], label_offset));
}

static size_t send_burst(struct port *base, enum port_queue which, const struct port_burst *burst)
{
    struct ethdev_queue *queue = (struct ethdev_queue *)base;
    const uint16_t count = (uint16_t)burst->count;
    struct rte_mbuf *buffers[PORT_BURST];
    if (count == 0 || rte_mempool_get_bulk(queue->tx_pool, (void **)buffers, count) != 0)
        return 0;
    const struct frame_run *run = burst->runs;
    for (size_t filled = 0; filled < count; filled += run++->count)
        fill_run(buffers + filled, run, burst->send_time, queue->label_offset);
    if (burst->stamp)
        stamps_ask(&queue->owner->stamps, buffers[0]);
    const uint16_t sent = rte_eth_tx_burst(queue->port_id, queue->tx_queue[which], buffers, count);
    if (sent < count)
        rte_mempool_put_bulk(queue->tx_pool, (void **)buffers + sent, (unsigned)(count - sent));
    return sent;
}

/* A ring that overflowed was full, and then yields a ring's worth before it next runs empty. */
static void watch_silent_ring(struct ethdev_queue *queue, unsigned received)
{
    queue->frames_since_empty += received;
    if (queue->frames_since_empty >= queue->owner->device.silent_ring_frames)
        queue->possible_overflows++;
    if (received < PORT_BURST)
        queue->frames_since_empty = 0;
}

static size_t receive_burst(struct port *base, struct port_frame *frames)
{
    struct ethdev_queue *queue = (struct ethdev_queue *)base;
    const struct stamps *stamps = &queue->owner->stamps;
    if (queue->lent_count > 0)
        rte_pktmbuf_free_bulk(queue->lent, queue->lent_count);
    unsigned count = rte_eth_rx_burst(queue->port_id, queue->index, queue->lent, PORT_BURST);
    /* Some vector paths stop at half our burst, which must not pass for an empty ring. */
    if (count == PORT_BURST / 2)
        count +=
            rte_eth_rx_burst(queue->port_id, queue->index, queue->lent + count, PORT_BURST / 2);
    queue->lent_count = count;
    if (queue->owner->device.silent_ring_frames > 0)
        watch_silent_ring(queue, count);

    for (unsigned i = 0; i < count; i++) {
        const struct rte_mbuf *buffer = queue->lent[i];
        frames[i].bytes = rte_pktmbuf_mtod(buffer, const uint8_t *);
        frames[i].length = buffer->data_len;
        frames[i].stamped =
            stamps->source != STAMPS_NONE && stamps_of_received(stamps, buffer, &frames[i].stamp);
        rte_prefetch0(frames[i].bytes);
    }
    return count;
}

static bool read_tx_stamp(struct port *base, picos *stamp)
{
    return stamps_of_sent(&((struct ethdev_queue *)base)->owner->stamps, stamp);
}

static bool read_clock(struct port *base, picos *time)
{
    return stamps_read_clock(&((struct ethdev_queue *)base)->owner->stamps, time);
}

static void read_link(const struct ethdev_port *port, struct port_status *status)
{
    struct rte_eth_link link = {0};
    status->link_up = rte_eth_link_get_nowait(port->id, &link) == 0 && link.link_status;
    if (port->device.is_pci && link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN)
        status->speed_bps = link.link_speed * MEGABIT;
    /* Virtual drivers call their link up whatever the interface beneath is doing. */
    if (port->device.interface[0] != '\0') {
        struct interface_state state;
        status->link_up &= interface_read(port->device.interface, &state) == 0 && state.link_up;
        status->link_changes = state.carrier_changes;
        if (!port->device.is_pci)
            status->speed_bps = state.physical_speed_mbps * MEGABIT;
    }
}

static void read_status(struct port *base, struct port_status *status)
{
    const struct ethdev_queue *queue = (struct ethdev_queue *)base;
    read_link(queue->owner, status);
    status->drops = queue->possible_overflows;
    struct rte_eth_stats stats;
    if (queue->index == 0 && rte_eth_stats_get(queue->port_id, &stats) == 0)
        status->drops += stats.imissed + stats.ierrors + stats.oerrors + stats.rx_nombuf;
}

const struct port_operations ethdev_port_operations = {
    .send = send_burst,
    .receive = receive_burst,
    .tx_stamp = read_tx_stamp,
    .read_clock = read_clock,
    .status = read_status,
};
