#include "pfc_engine/model/nic.h"

#include <assert.h>

#include "traffic/error.h"
#include "traffic/frame/pause.h"
#include "traffic/rate.h"

static const struct model_tester *settings(const struct nic *nic)
{
    return &nic->world->config.tester;
}

static picos now(const struct nic *nic)
{
    return nic->world->sim.now;
}

static int64_t speed(const struct nic *nic)
{
    return nic->world->wiring.speed_bps[nic->index];
}

static picos across_the_bus(const struct nic *nic)
{
    return now(nic) + settings(nic)->bus_latency +
           random_below(&nic->world->random, settings(nic)->bus_jitter);
}

static picos clock_reading(const struct nic *nic, picos time)
{
    const picos reading = nic->clock_offset + time + time / WHOLE_PPM * settings(nic)->clock_ppm;
    return reading - reading % settings(nic)->stamp_step;
}

static bool is_mac_control(const struct packet *packet)
{
    return packet->length >= ETHERNET_HEADER_BYTES &&
           get_be16(packet->bytes + ETHERNET_HEADER_BYTES - 2) == ETHERTYPE_MAC_CONTROL;
}

static picos next_data_due(const struct nic *nic)
{
    return max_i64(queue_next_due(&nic->tx_rings[QUEUE_DATA]), nic->paused_until);
}

static void schedule(struct nic *nic)
{
    const picos due = min_i64(queue_next_due(&nic->tx_rings[QUEUE_CONTROL]), next_data_due(nic));
    if (due == NEVER)
        timer_cancel(&nic->world->sim, &nic->transmitter);
    else
        timer_set(&nic->world->sim, &nic->transmitter, max_i64(due, nic->busy_until));
}

static void transmit(void *context)
{
    struct nic *nic = context;
    const bool control = queue_next_due(&nic->tx_rings[QUEUE_CONTROL]) <= now(nic);
    struct packet *packet = queue_pop(&nic->tx_rings[control ? QUEUE_CONTROL : QUEUE_DATA]);
    assert(packet);
    if (model_has_fault(&nic->world->config, FAULT_TESTER_SWALLOWS_PAUSES) &&
        is_mac_control(packet)) {
        packet_free(&nic->world->pool, packet);
        schedule(nic);
        return;
    }
    if (packet->wants_stamp) {
        nic->tx_stamp = clock_reading(nic, now(nic) - settings(nic)->phy_delay / 2);
        nic->tx_stamp_due = across_the_bus(nic);
    }
    nic->busy_until = now(nic) + slot_time(packet_frame_bytes(packet), speed(nic));
    schedule(nic);
    receiver_take(nic->wire, packet);
}

static size_t send_burst(struct port *port, enum port_queue queue, const struct port_burst *burst)
{
    struct nic *nic = (struct nic *)port;
    struct packet_queue *ring = &nic->tx_rings[queue];
    const int64_t room = nic->out_of_buffers ? 0 : settings(nic)->ring_frames - ring->count;
    const int64_t count = min_i64((int64_t)burst->count, room);
    const picos due = across_the_bus(nic);
    const struct frame_run *run = burst->runs;
    for (uint32_t i = 0, in_run = 0; i < count; i++, in_run++) {
        if (in_run == run->count) {
            run++;
            in_run = 0;
        }
        struct packet *packet = packet_make(&nic->world->pool, run, in_run, burst->send_time);
        packet->wants_stamp = burst->stamp && port->abilities.tx_stamps;
        queue_push_due(ring, packet, due);
    }
    if (burst->stamp)
        nic->tx_stamp_due = NEVER;
    nic->frames_handled += count;
    schedule(nic);
    return (size_t)count;
}

static void note_pause(struct nic *nic, const struct packet *packet)
{
    struct ethernet_frame frame;
    struct pause pause;
    if (!ethernet_parse(packet->bytes, packet->length, &frame) || !pause_parse(&frame, &pause))
        return;
    for (int lane = 0; lane < PAUSE_LANES; lane++) {
        const int quanta = pause_quanta_of(&pause, lane);
        if (quanta < 0)
            continue;
        if (nic->obeys || !settings(nic)->counts_only_obeying) {
            nic->pauses[lane].xoff += quanta > 0;
            nic->pauses[lane].xon += quanta == 0;
        }
        if (nic->obeys || model_has_fault(&nic->world->config, FAULT_TESTER_OBEYS_PAUSES)) {
            nic->paused_until = now(nic) + quanta_time(quanta, speed(nic));
            schedule(nic);
        }
    }
}

static void arrive(void *context, struct packet *packet)
{
    struct nic *nic = context;
    struct world *world = nic->world;
    if (is_mac_control(packet)) {
        note_pause(nic, packet);
        if (nic->port.abilities.pause_view != PAUSES_AS_FRAMES) {
            packet_free(&world->pool, packet);
            return;
        }
    }
    if (nic->out_of_buffers || nic->rx_ring.count >= settings(nic)->ring_frames ||
        (model_has_fault(&world->config, FAULT_TESTER_DROPS) &&
         lottery_draw(&nic->lottery, world))) {
        nic->status.drops++;
        packet_free(&world->pool, packet);
        return;
    }
    const picos marked = settings(nic)->stamp_at == MODEL_STAMP_AT_END ? now(nic) : packet->start;
    packet->stamp = clock_reading(nic, marked + settings(nic)->phy_delay / 2) + nic->stamp_offset;
    queue_push_due(&nic->rx_ring, packet, across_the_bus(nic));
}

static size_t receive_burst(struct port *port, struct port_frame *frames)
{
    struct nic *nic = (struct nic *)port;
    while (nic->lent.head)
        packet_free(&nic->world->pool, queue_pop(&nic->lent));
    size_t count = 0;
    while (count < PORT_BURST && queue_next_due(&nic->rx_ring) <= now(nic)) {
        struct packet *packet = queue_pop(&nic->rx_ring);
        queue_push(&nic->lent, packet);
        const bool stamped = port->abilities.rx_stamps;
        frames[count++] = (struct port_frame){packet->bytes, packet->length, stamped,
                                              stamped ? packet->stamp : 0};
    }
    nic->frames_handled += (int64_t)count;
    return count;
}

static bool read_tx_stamp(struct port *port, picos *stamp)
{
    struct nic *nic = (struct nic *)port;
    if (nic->tx_stamp_due > now(nic))
        return false;
    nic->tx_stamp_due = NEVER;
    *stamp = nic->tx_stamp;
    return true;
}

static bool read_clock(struct port *port, picos *time)
{
    const struct nic *nic = (struct nic *)port;
    if (port->abilities.rx_stamps)
        *time = clock_reading(nic, now(nic));
    return port->abilities.rx_stamps;
}

static void read_status(struct port *port, struct port_status *status)
{
    *status = ((struct nic *)port)->status;
}

static bool read_pause_counts(struct port *port, int priority, struct pause_counts *counts)
{
    if (port->abilities.pause_counting != COUNTS_NEVER)
        *counts = ((struct nic *)port)->pauses[priority];
    return port->abilities.pause_counting != COUNTS_NEVER;
}

static bool obey_pfc(struct port *port, int priority, bool obey)
{
    (void)priority;
    struct nic *nic = (struct nic *)port;
    nic->obeys = obey;
    nic->status.link_changes += 2;
    return true;
}

static void identify(struct port *port, struct port_identity *identity)
{
    const struct model_tester *tester = settings((struct nic *)port);
    text_append(identity->driver, sizeof(identity->driver), "model");
    text_append(identity->nic, sizeof(identity->nic),
                "type %ld.%ld.%ld, with a bus of %s + %s and a PHY of %s", (long)tester->stamps,
                (long)tester->pauses, (long)tester->stamp_at, time_text(tester->bus_latency).text,
                time_text(tester->bus_jitter).text, time_text(tester->phy_delay).text);
    text_append(identity->fec, sizeof(identity->fec), tester->fec ? "none" : "rs");
    text_append(identity->module, sizeof(identity->module), tester->module ? "optical" : "copper");
}

static enum pause_counting counting_of(const struct model_tester *tester)
{
    if (tester->pauses != PAUSES_AS_COUNTERS)
        return COUNTS_NEVER;
    return tester->counts_only_obeying ? COUNTS_WHILE_OBEYING : COUNTS_ALWAYS;
}

void nic_init(struct nic *nic, struct world *world, size_t index, struct receiver wire)
{
    static const struct port_operations operations = {
        send_burst,  receive_burst, read_tx_stamp,     read_clock,
        read_status, identify,      read_pause_counts, obey_pfc};
    const struct model_tester *tester = &world->config.tester;
    const struct port_abilities abilities = {
        .mac = {{0x02, 0x00, 0x00, 0x00, 0x7e, (uint8_t)index}},
        .has_wire = true,
        .rx_stamps = tester->stamps != MODEL_STAMPS_NONE,
        .tx_stamps = tester->stamps == MODEL_STAMPS_TX_RX,
        .stamp_error = tester->stamp_step,
        .stamp_depth = 2 * tester->phy_delay,
        .pause_view = (enum pause_view)tester->pauses,
        .pause_counting = counting_of(tester),
        .counts_xon = true,
        .rx_ring_frames = tester->ring_frames,
        .tx_ring_frames = tester->ring_frames,
        .max_ip_bytes = world->wiring.mtu + VLAN_TAG_BYTES,
    };
    *nic = (struct nic){
        .port = {&operations, .abilities = abilities},
        .world = world,
        .index = index,
        .clock_offset = MILLISECOND + random_below(&world->random, SECOND),
        .wire = wire,
        .transmitter = {.fire = transmit, .context = nic},
        .tx_stamp_due = NEVER,
        .status = {.link_up = true, .speed_bps = world->wiring.speed_bps[index]},
    };
}

struct receiver nic_input(struct nic *nic)
{
    return (struct receiver){arrive, nic};
}

void nic_send_for_host(struct nic *nic, const uint8_t *bytes, size_t length)
{
    struct packet_queue *ring = &nic->tx_rings[QUEUE_DATA];
    if (ring->count >= settings(nic)->ring_frames)
        return;
    queue_push_due(ring, packet_of_bytes(&nic->world->pool, bytes, length), now(nic));
    schedule(nic);
}
