#include "traffic/port/dpdk/ethdev_port.h"

#include "traffic/port/dpdk/flow_control.h"
#include "traffic/port/dpdk/identity.h"
#include "traffic/port/dpdk/pause_counters.h"
#include "traffic/port/dpdk/send_buffers.h"
#include "traffic/port/dpdk/status.h"

/* A card that launches each frame keeps the last launch time, which comes round again every second.
 * So the first frame after one gets a time that is long past. */
static uint16_t send_launched(struct ethdev_queue *queue, enum port_queue which,
                              struct rte_mbuf **buffers, const struct port_burst *burst)
{
    const struct port_abilities *abilities = &queue->port.abilities;
    if (abilities->launches || abilities->launch_error > 0)
        timestamps_launch(&queue->owner->timestamps, buffers[0], burst->launch_at);
    const uint16_t sent =
        rte_eth_tx_burst(queue->port_id, queue->tx_queue[which], buffers, (uint16_t)burst->count);
    if (sent > 0 && abilities->launch_error > 0)
        queue->last_launch_at[which] = burst->launch_at;
    return sent;
}

static size_t send_burst(struct port *base, enum port_queue which, const struct port_burst *burst)
{
    struct ethdev_queue *queue = (struct ethdev_queue *)base;
    const uint16_t count = (uint16_t)burst->count;
    struct rte_mbuf *buffers[PORT_BURST];
    if (count == 0 || rte_mempool_get_bulk(queue->tx_pool, (void **)buffers, count) != 0)
        return 0;
    send_buffers_fill(buffers, burst, queue->label_offset);
    if (burst->timestamp)
        timestamps_ask(&queue->owner->timestamps, buffers[0]);
    const uint16_t sent =
        RARELY((burst->launch_at | queue->last_launch_at[which]) != 0)
            ? send_launched(queue, which, buffers, burst)
            : rte_eth_tx_burst(queue->port_id, queue->tx_queue[which], buffers, count);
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

/* Plain buffers of one pool, which is nearly always what they are, go back in one step. */
static void return_lent(struct ethdev_queue *queue)
{
    if (queue->lent_pool)
        rte_mempool_put_bulk(queue->lent_pool, (void **)queue->lent, queue->lent_count);
    else if (queue->lent_count > 0)
        rte_pktmbuf_free_bulk(queue->lent, queue->lent_count);
}

/* Returns the buffers' pool, if they can all be put straight back into it. */
static struct rte_mempool *lend(struct rte_mbuf *const *buffers, unsigned count,
                                struct port_frame *frames)
{
    struct rte_mempool *pool = count > 0 ? buffers[0]->pool : NULL;
#pragma GCC unroll 4
    for (size_t i = count; i-- > 0;) {
        const struct rte_mbuf *buffer = buffers[i];
        const uint8_t *bytes = rte_pktmbuf_mtod(buffer, const uint8_t *);
        uint32_t references_and_segments;
        memcpy(&references_and_segments, (const char *)buffer + offsetof(struct rte_mbuf, refcnt),
               sizeof(references_and_segments));
        if (RARELY(buffer->pool != pool) || RARELY(references_and_segments != 0x10001) ||
            RARELY(!RTE_MBUF_DIRECT(buffer)))
            pool = NULL;
        rte_prefetch0(bytes);
        frames[i].length = buffer->data_len;
        frames[i].bytes = bytes;
        frames[i].timestamped = false;
    }
    return pool;
}
_Static_assert(offsetof(struct rte_mbuf, nb_segs) == offsetof(struct rte_mbuf, refcnt) + 2,
               "the two counts are read as one word");

/* A short burst is no proof of an empty ring: ice's ends at the ring's last descriptor, and vector
 * paths stop at 32. Each call asks for a whole burst, since those paths round a small one to 0. */
static unsigned take_from_ring(struct ethdev_queue *queue)
{
    unsigned count = queue->surplus_count;
    for (unsigned i = 0; i < count; i++)
        queue->lent[i] = queue->lent[PORT_BURST + i];
    for (unsigned taken = 1; taken > 0 && count < PORT_BURST; count += taken)
        taken = rte_eth_rx_burst(queue->port_id, queue->index, queue->lent + count, PORT_BURST);
    queue->surplus_count = count > PORT_BURST ? count - PORT_BURST : 0;
    return count - queue->surplus_count;
}

static size_t receive_burst(struct port *base, struct port_frame *frames)
{
    struct ethdev_queue *queue = (struct ethdev_queue *)base;
    const struct timestamps *timestamps = &queue->owner->timestamps;
    return_lent(queue);
    const unsigned count = take_from_ring(queue);
    queue->lent_count = count;
    queue->lent_pool = lend(queue->lent, count, frames);
    if (queue->owner->device.silent_ring_frames > 0)
        watch_silent_ring(queue, count);
    for (unsigned i = 0; timestamps->source != TIMESTAMPS_NONE && i < count; i++)
        frames[i].timestamped =
            timestamps_of_received(timestamps, queue->lent[i], &frames[i].timestamp);
    return count;
}

static bool read_tx_timestamp(struct port *base, picos *timestamp)
{
    return timestamps_of_sent(&ethdev_port_of(base)->timestamps, timestamp);
}

static bool read_clock(struct port *base, picos *time)
{
    return timestamps_read_clock(&ethdev_port_of(base)->timestamps, time);
}

const struct port_operations ethdev_port_operations = {
    .send = send_burst,
    .receive = receive_burst,
    .tx_timestamp = read_tx_timestamp,
    .read_clock = read_clock,
    .status = status_read,
    .drops = status_read_drops,
    .identify = identity_read,
    .read_pause_counts = pause_counters_read,
    .read_crc_errors = crc_errors_read,
    .obey_pfc = flow_control_obey,
};
