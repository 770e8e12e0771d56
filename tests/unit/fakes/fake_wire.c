/* The fake cards' MACs and clocks, and the cable between them. */
#include "tests/unit/fakes/fake_cards.h"

#include <rte_mbuf_dyn.h>

#include "tests/support/check.h"
#include "traffic/frame/filler.h"
#include "traffic/frame/pause.h"
#include "traffic/frame/roce.h"

#define WALL_CLOCK_NS UINT64_C(1800000000000000000)
#define IGC_CYCLE_NS UINT64_C(1000000000)
#define CLOCK_READ_TIME (900 * NANOSECOND)
enum {
    LARGEST_FRAME_BYTES = 1518
};

struct queue {
    uint16_t card;
    uint16_t index;
};

uint64_t fake_ticks(size_t card, picos time)
{
    time += time / 1000000 * fake.cards[card].clock_ppm;
    if (fake.make != ICE)
        return (uint64_t)(time / fake.tick) + fake.cards[card].clock_offset;
    return fake.ice_timer_runs ? (uint64_t)(time / NANOSECOND) + fake.ice_timer_offset : 0;
}

/* From 24.11, each call also sets the shared timer, and the PHY's with it. */
int rte_eth_timesync_enable(uint16_t port_id)
{
    if (fake.make == IGC && fake.release >= 2303) {
        fake.cards[port_id].timesync_is_on = true;
        fake.cards[port_id].clock_offset = WALL_CLOCK_NS + port_id * UINT64_C(5000000);
        return 0;
    }
    if (fake.make != ICE ||
        !(fake.cards[port_id].conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP))
        return -ENOTSUP;
    fake.ice_timer_runs |= port_id == 1 && !fake.stuck;
    if (fake.ice_timer_runs && fake.ice_timer_stopped_at > 0) {
        fake.ice_phy_lead += fake.now - fake.ice_timer_stopped_at;
        fake.ice_timer_stopped_at = 0;
    }
    if (fake.release >= 2411) {
        fake.ice_timer_offset = WALL_CLOCK_NS + port_id * UINT64_C(5000000);
        fake.ice_phy_lead = 0;
    }
    return 0;
}

int rte_eth_timesync_disable(uint16_t port_id)
{
    (void)port_id;
    fake.ice_timer_runs = false;
    fake.ice_timer_stopped_at = fake.now;
    return 0;
}

static int give_time(uint64_t nanoseconds, struct timespec *time)
{
    *time = (struct timespec){(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
    return fake.make == ICE || (fake.make == IGC && fake.release >= 2303) ? 0 : -ENOTSUP;
}

int rte_eth_timesync_read_time(uint16_t port_id, struct timespec *time)
{
    return give_time(fake_ticks(port_id, fake.now += CLOCK_READ_TIME), time);
}

/* Before 24.11 it succeeds whether or not the latch is fresh. */
int rte_eth_timesync_read_tx_timestamp(uint16_t port_id, struct timespec *timestamp)
{
    return fake.slow_latch && fake.release >= 2411
               ? -1
               : give_time(fake.cards[port_id].tx_latch, timestamp);
}

/* ice's and igc's are the host's clock, which has nothing to do with any timestamp. */
int rte_eth_read_clock(uint16_t port_id, uint64_t *clock)
{
    fake.now += CLOCK_READ_TIME;
    *clock = fake.make == MLX5 ? fake_ticks(port_id, fake.now) : 77 + (uint64_t)fake.now / 1000;
    return fake.make == MLX5 || fake.make == ICE || fake.make == IGC ? 0 : -ENOTSUP;
}

static bool parse_pause(const struct rte_mbuf *frame, struct pause *pause)
{
    struct ethernet_frame ethernet;
    return ethernet_parse(rte_pktmbuf_mtod(frame, const uint8_t *), frame->data_len, &ethernet) &&
           pause_parse(&ethernet, pause);
}

/* Returns whether the MAC passes the frame up. A MAC that obeys pauses, or may yet negotiate to,
 * keeps them. */
static bool count_pause(struct fake_card *card, const struct pause *pause)
{
    const struct rte_eth_fc_conf *flow_control = &card->settings.flow_control;
    const bool whole_link = pause->kind == PAUSE_WHOLE_LINK;
    card->pfc_frames += !whole_link && (fake.counts_control || card->settings.pfc != 0);
    for (int pause_class = 0; pause_class < (whole_link ? 1 : PRIORITIES); pause_class++) {
        const bool counted =
            fake.make != MLX5 || whole_link || card->settings.pfc >> pause_class & 1;
        uint64_t *counts = pause->quanta[pause_class] > 0 ? card->xoff : card->xon;
        if (counted && (whole_link || pause_names_priority(pause, pause_class)))
            counts[whole_link ? PRIORITIES : pause_class]++;
    }
    return flow_control->mac_ctrl_frame_fwd && flow_control->mode == RTE_ETH_FC_NONE &&
           !(fake.make == IXGBE && flow_control->autoneg) && !(fake.make == IGC && whole_link);
}

/* The others never write the timestamp that they advertise. */
/* The card writes 16 bytes before the frame. Before 24.11 they count in its length too. */
static void timestamp_in_headroom(uint16_t card, struct rte_mbuf *frame, uint64_t ticks)
{
    const uint32_t words[] = {0, 0, (uint32_t)(ticks % IGC_CYCLE_NS),
                              (uint32_t)(ticks / IGC_CYCLE_NS)};
    assert_true(fake.cards[card].timesync_is_on);
    memcpy(rte_pktmbuf_mtod(frame, uint8_t *) - sizeof(words), words, sizeof(words));
    if (fake.release < 2411)
        rte_pktmbuf_append(frame, sizeof(words));
}

static void timestamp(uint16_t card, struct rte_mbuf *frame, picos start)
{
    int offset = 0;
    uint64_t flag = 0;
    const uint64_t ticks = fake_ticks(card, start + FAKE_CABLE_TIME + fake.ice_phy_lead);
    if (!(fake.cards[card].conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP))
        return;
    if (fake.make == IGC)
        timestamp_in_headroom(card, frame, ticks);
    if (fake.make != MLX5 && fake.make != ICE)
        return;
    assert_int_equal(rte_mbuf_dyn_rx_timestamp_register(&offset, &flag), 0);
    memcpy((uint8_t *)frame + offset, &ticks, sizeof(ticks));
    frame->ol_flags |= flag;
}

static bool is_roce(const struct ethernet_frame *frame)
{
    return frame->header.ethertype == ETHERTYPE_IPV4 &&
           get_be16(frame->payload + IPV4_BYTES + 2) == UDP_PORT_ROCE;
}

static struct ethernet_frame parsed(const struct rte_mbuf *frame)
{
    struct ethernet_frame ethernet;
    assert_true(
        ethernet_parse(rte_pktmbuf_mtod(frame, const uint8_t *), frame->data_len, &ethernet));
    return ethernet;
}

/* A rule comes first, then the hash. Where nothing is hashed, a frame gets the first queue. */
static uint16_t queue_for(const struct fake_card *card, const struct rte_mbuf *frame)
{
    struct udp_view view;
    if (!udp_parse_ours(rte_pktmbuf_mtod(frame, const uint8_t *), frame->data_len, 0, &view))
        return 0;
    const uint16_t source_port = get_be16(view.udp);
    const bool ipv6 = parsed(frame).header.ethertype == ETHERTYPE_IPV6;
    for (size_t i = 0; i < card->rule_count; i++)
        if (card->rules[i].ipv6 == ipv6 && card->rules[i].source_port == source_port)
            return card->rules[i].queue;
    if (!card->conf.rx_adv_conf.rss_conf.rss_hf)
        return 0;
    return (uint16_t)((source_port + 1) % card->rx_queues);
}

static void deliver(uint16_t to, const struct rte_mbuf *frame, picos start)
{
    struct fake_card *card = &fake.cards[to];
    const struct ethernet_frame ethernet = parsed(frame);
    struct pause pause;
    if ((parse_pause(frame, &pause) && !count_pause(card, &pause)) ||
        (card->roce_on && is_roce(&ethernet)))
        return;
    if (card->inbox_count == FAKE_RING) {
        card->missed_frames++;
        return;
    }
    const uint16_t queue = queue_for(card, frame);
    struct rte_mbuf *copy = rte_pktmbuf_copy(frame, card->pools[queue], 0, UINT32_MAX);
    assert_non_null(copy);
    timestamp(to, copy, start);
    card->inbox_times[card->inbox_count] = start;
    card->inbox_queues[card->inbox_count] = queue;
    card->inbox[card->inbox_count++] = copy;
}

/* ice's switch turns a frame for the port's own address round, and mlx5's may. */
static bool stays_in_card(uint16_t card, const struct rte_mbuf *frame)
{
    const struct ethernet_frame ethernet = parsed(frame);
    const struct mac own = {{2, 0, 0, 0, 0, (uint8_t)card}};
    return (fake.swallows_fillers && frame_is_filler(&ethernet)) ||
           ((fake.make == ICE || fake.make == MLX5) &&
            mac_equal(&ethernet.header.destination, &own));
}

/* While the other port sends too, each has half of their bus. */
static picos time_to_send(uint16_t card, const struct rte_mbuf *frame)
{
    const bool shares = fake.bus_bps > 0 && fake.cards[!card].wire_free_at > fake.now;
    return slot_time(frame->data_len + FCS_BYTES,
                     shares ? min_i64(FAKE_SPEED, fake.bus_bps / 2) : FAKE_SPEED);
}

/* igc_tx_launchtime() keeps only the time within the second, or 0 for one that is past, and the
 * card keeps that for the frames that follow. Before 26.03 it is never called for a plain frame. */
static uint64_t igc_launch_ticks(struct fake_card *card, const uint64_t *asked, uint64_t now)
{
    if (asked && fake.release >= 2603)
        card->launch_ns = *asked > now ? *asked % IGC_CYCLE_NS : 0;
    return asked && card->launch_ns > 0 ? *asked : now - now % IGC_CYCLE_NS + card->launch_ns;
}

/* mlx5_tx_schedule_send() takes the time in ticks of the card's clock. */
static picos launch_time(uint16_t index, const struct rte_mbuf *frame)
{
    struct fake_card *card = &fake.cards[index];
    const uint64_t now = fake_ticks(index, fake.now);
    const bool is_asked = (frame->ol_flags & card->launch_flag) != 0;
    uint64_t ticks = now;
    if (is_asked)
        memcpy(&ticks, (const uint8_t *)frame + card->launch_offset, sizeof(ticks));
    if (fake.make == IGC)
        ticks = igc_launch_ticks(card, is_asked ? &ticks : NULL, now);
    else
        assert_true(!is_asked || ticks > now);
    return fake.now + (ticks > now ? (picos)(ticks - now) * fake.tick : 0);
}

/* False if the ring is full. em has only its first queue, and so may any unknown chip. */
static bool transmit(const struct queue *queue, const struct rte_mbuf *frame)
{
    struct fake_card *card = &fake.cards[queue->card];
    struct pause pause;
    const bool filters = fake.make == I40E || (fake.make == ICE && fake.by_name);
    const picos start = max_i64(launch_time(queue->card, frame), card->wire_free_at);
    if (start - fake.now > FAKE_RING * slot_time(LARGEST_FRAME_BYTES, FAKE_SPEED))
        return false;
    if (((fake.make == EM || fake.make == HNS3) && queue->index > 0) ||
        (filters && parse_pause(frame, &pause)) || stays_in_card(queue->card, frame))
        return true;
    card->launched_frames += (frame->ol_flags & card->launch_flag) != 0;
    card->wire_free_at = start + time_to_send(queue->card, frame);
    /* ice's vector and simple paths never look at the flag. */
    if ((frame->ol_flags & RTE_MBUF_F_TX_IEEE1588_TMST) && !fake.slow_latch &&
        (card->conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS))
        card->tx_latch = fake_ticks(queue->card, start + fake.ice_phy_lead);
    if (!fake.unplugged)
        deliver(!queue->card, frame, start);
    return true;
}

static uint16_t send_burst(void *queue, struct rte_mbuf **frames, uint16_t count)
{
    uint16_t taken = 0;
    fake.now += MICROSECOND;
    while (taken < count && transmit(queue, frames[taken]))
        taken++;
    rte_pktmbuf_free_bulk(frames, taken);
    return taken;
}

picos fake_next_arrival(void)
{
    picos next = NEVER;
    for (size_t i = 0; i < FAKE_CARDS; i++)
        if (fake.cards[i].inbox_count > 0)
            next = min_i64(next, fake.cards[i].inbox_times[0]);
    return next;
}

/* ice's burst ends at the ring's last descriptor. A vector path takes frames four at a time. */
static uint16_t receive_burst(void *queue, struct rte_mbuf **frames, uint16_t room)
{
    struct fake_card *card = &fake.cards[((const struct queue *)queue)->card];
    const int64_t most =
        fake.make == ICE ? min_i64(room, FAKE_RING - card->ring_place) : room - room % 4;
    uint16_t count = 0;
    uint16_t kept = 0;
    for (size_t i = 0; i < card->inbox_count; i++) {
        if (count < most && card->inbox_times[i] <= fake.now &&
            card->inbox_queues[i] == ((const struct queue *)queue)->index) {
            frames[count++] = card->inbox[i];
            continue;
        }
        card->inbox[kept] = card->inbox[i];
        card->inbox_times[kept] = card->inbox_times[i];
        card->inbox_queues[kept++] = card->inbox_queues[i];
    }
    card->inbox_count = kept;
    card->ring_place = (card->ring_place + count) % FAKE_RING;
    return count;
}

void fake_connect(uint16_t card)
{
    static struct queue queues[FAKE_CARDS][FAKE_QUEUES];
    static void *handles[FAKE_CARDS][FAKE_QUEUES];
    static void *no_callbacks[FAKE_QUEUES];
    for (uint16_t i = 0; i < (uint16_t)FAKE_QUEUES; i++) {
        queues[card][i] = (struct queue){card, i};
        handles[card][i] = &queues[card][i];
    }
    struct rte_eth_fp_ops *operations = &rte_eth_fp_ops[card];
    operations->rx_pkt_burst = receive_burst;
    operations->tx_pkt_burst = send_burst;
    operations->rxq.data = operations->txq.data = handles[card];
    operations->rxq.clbk = operations->txq.clbk = no_callbacks;
}
