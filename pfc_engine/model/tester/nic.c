#include "pfc_engine/model/tester/nic.h"

#include <assert.h>

#include "traffic/base/error.h"
#include "traffic/base/memory.h"
#include "traffic/base/rate.h"
#include "traffic/frame/ip.h"
#include "traffic/frame/pause.h"

/* The card fetches this far ahead of the wire, so two ports don't wait for each other's frames. */
#define PREFETCH MICROSECOND

/* Of the queries that make up a status call, the drop counter is one. */
enum {
    QUERIES_PER_STATUS = 5
};

static const struct model_tester *settings(const struct nic *nic)
{
    return &nic->sim->config.tester;
}

static picos now(const struct nic *nic)
{
    return nic->sim->now;
}

static int64_t speed(const struct nic *nic)
{
    return nic->sim->wiring.speed_bps[nic->index];
}

static picos bus_delay(const struct nic *nic)
{
    return settings(nic)->bus_latency + random_below(&nic->sim->random, settings(nic)->bus_jitter);
}

static picos bus_time(const struct model_tester *tester, int64_t frame_bytes)
{
    return tester->bus_bps > 0 ? slot_time(frame_bytes, tester->bus_bps) : 0;
}

static picos period(int64_t pps)
{
    return pps > 0 ? SECOND / pps : 0;
}

/* A frame starts on the wire now. Returns the earliest start of its port's next. */
static picos card_send(struct card *card, const struct sim *sim, int64_t frame_bytes)
{
    const struct model_tester *tester = &sim->config.tester;
    const picos now = sim->now;
    card->fetched_at = max_i64(card->fetched_at, now) + bus_time(tester, frame_bytes);
    return max_i64(now + period(tester->port_send_pps), card->fetched_at - PREFETCH);
}

/* A frame has just arrived. Returns when it leaves the FIFO, or NEVER if that is full. */
static picos card_receive(struct card *card, const struct sim *sim, int64_t frame_bytes)
{
    const struct model_tester *tester = &sim->config.tester;
    const picos turn = max_i64(card->delivered_at, sim->now);
    const picos service = max_i64(period(tester->receive_pps), bus_time(tester, frame_bytes));
    if (service > 0 && turn - sim->now >= tester->fifo_frames * service)
        return NEVER;
    card->delivered_at = turn + service;
    return turn;
}

static struct nic *nic_of(struct port *port)
{
    return ((struct nic_queue *)port)->nic;
}

static const struct port_abilities *abilities_of(const struct nic *nic)
{
    return &nic->queues->port.abilities;
}

static void spend(struct nic *nic, picos time)
{
    tester_cpu_spend(nic->cpu, time);
}

static picos clock_reading(const struct nic *nic, picos time)
{
    const picos reading = nic->clock_offset + time + time / WHOLE_PPM * settings(nic)->clock_ppm;
    return reading - reading % settings(nic)->timestamp_step;
}

static bool is_mac_control(const struct packet *packet)
{
    return packet->length >= ETHERNET_HEADER_BYTES &&
           get_be16(packet->bytes + ETHERNET_HEADER_BYTES - 2) == ETHERTYPE_MAC_CONTROL;
}

/* A paused frame at the head of the queue holds up all that are behind it. */
static bool is_paused_traffic(const struct nic *nic, const struct packet *packet)
{
    struct ethernet_frame frame;
    if (nic->obeyed_priority < 0 || nic->obeyed_priority == WHOLE_LINK)
        return true;
    return ethernet_parse(packet->bytes, packet->length, &frame) &&
           sim_classify(nic->sim, &frame) == nic->obeyed_priority;
}

static picos next_control_start(const struct nic *nic)
{
    return max_i64(max_i64(queue_next_due(&nic->control_ring), nic->queues->free_at),
                   max_i64(nic->busy_until, now(nic)));
}

static picos next_start(const struct nic *nic, const struct nic_queue *queue)
{
    const picos start = max_i64(max_i64(queue_next_due(&queue->tx_ring), queue->free_at),
                                max_i64(nic->busy_until, now(nic)));
    if (start >= nic->paused_from && start < nic->paused_until &&
        is_paused_traffic(nic, queue->tx_ring.head))
        return nic->paused_until;
    return start;
}

static void schedule(struct nic *nic)
{
    picos start = next_control_start(nic);
    for (size_t i = 0; i < nic->queue_count; i++)
        start = min_i64(start, next_start(nic, &nic->queues[i]));
    if (start == NEVER)
        timer_cancel(nic->sim, &nic->transmitter);
    else
        timer_set(nic->sim, &nic->transmitter, start);
}

/* The queues that are ready take turns, a frame at a time. NULL for the control ring. */
static struct nic_queue *queue_to_serve(struct nic *nic)
{
    const bool datas_turn = settings(nic)->queues_take_turns && nic->control_was_last;
    if (!datas_turn && next_control_start(nic) <= now(nic))
        return NULL;
    for (size_t i = 1; i <= nic->queue_count; i++) {
        const size_t next = (nic->last_served + i) % nic->queue_count;
        if (next_start(nic, &nic->queues[next]) <= now(nic)) {
            nic->last_served = next;
            return &nic->queues[next];
        }
    }
    return NULL;
}

static void transmit(void *context)
{
    struct nic *nic = context;
    struct nic_queue *queue = queue_to_serve(nic);
    struct packet *packet = queue_pop(queue ? &queue->tx_ring : &nic->control_ring);
    nic->control_was_last = !queue;
    assert(packet);
    if (model_has_fault(&nic->sim->config, FAULT_TESTER_SWALLOWS_PAUSES) &&
        is_mac_control(packet)) {
        packet_free(&nic->sim->pool, packet);
        schedule(nic);
        return;
    }
    if (packet->wants_timestamp) {
        nic->tx_timestamp = clock_reading(nic, now(nic) - settings(nic)->phy_delay / 2);
        nic->tx_timestamp_due = now(nic) + bus_delay(nic);
    }
    (queue ? queue : nic->queues)->free_at = now(nic) + period(settings(nic)->send_pps);
    nic->busy_until = max_i64(now(nic) + slot_time(packet_frame_bytes(packet), speed(nic)),
                              card_send(nic->card, nic->sim, packet_frame_bytes(packet)));
    schedule(nic);
    packet_deliver(nic->wire, packet);
}

/* When a frame leaves that is to do so at this reading of the NIC's clock. */
static picos launch_time(const struct nic *nic, picos reading)
{
    const picos wait = reading - clock_reading(nic, now(nic));
    const picos error = settings(nic)->launch_error;
    if (error == 0)
        return now(nic) + wait;
    const picos ticked = reading - nic->clock_offset;
    const double rate = 1 + (double)settings(nic)->clock_ppm / WHOLE_PPM;
    return (picos)((double)ticked / rate) - error + random_below(&nic->sim->random, 2 * error);
}

static size_t send_burst(struct port *port, enum port_queue queue, const struct port_burst *burst)
{
    struct nic *nic = nic_of(port);
    struct packet_queue *ring =
        queue == QUEUE_CONTROL ? &nic->control_ring : &((struct nic_queue *)port)->tx_ring;
    const int64_t room = nic->out_of_buffers ? 0 : settings(nic)->ring_frames - ring->count;
    const int64_t count = min_i64((int64_t)burst->count, room);
    spend(nic, count * settings(nic)->frame_cost);
    picos due = tester_cpu_now(nic->cpu) + bus_delay(nic);
    if (burst->launch_at != 0 && (port->abilities.launches || port->abilities.launch_error > 0))
        due = max_i64(due, launch_time(nic, burst->launch_at));
    const struct frame_run *run = burst->runs;
    for (uint32_t i = 0, in_run = 0; i < count; i++, in_run++) {
        if (in_run == run->count) {
            run++;
            in_run = 0;
        }
        struct packet *packet = packet_make(&nic->sim->pool, run, in_run, burst->send_time);
        packet->wants_timestamp = burst->timestamp && port->abilities.tx_timestamps;
        queue_push_due(ring, packet, due);
    }
    if (burst->timestamp)
        nic->tx_timestamp_due = NEVER;
    nic->cpu->moved_frames |= count > 0;
    schedule(nic);
    return (size_t)count;
}

static void obey(struct nic *nic, int quanta)
{
    const picos acts_at = now(nic) + settings(nic)->response;
    if (nic->paused_until <= now(nic))
        nic->paused_from = acts_at;
    nic->paused_until = acts_at + quanta_time(quanta, speed(nic));
    schedule(nic);
}

static void note_pause(struct nic *nic, const struct packet *packet)
{
    struct ethernet_frame frame;
    struct pause pause;
    if (!ethernet_parse(packet->bytes, packet->length, &frame) || !pause_parse(&frame, &pause))
        return;
    nic->pfc_frames += pause.kind == PAUSE_PER_PRIORITY;
    for (int priority = 0; priority < PAUSE_CLASSES; priority++) {
        const int quanta = pause_quanta_of(&pause, priority);
        if (quanta < 0)
            continue;
        if (priority == nic->obeyed_priority || !settings(nic)->counts_only_obeying) {
            nic->pauses[priority].xoff += quanta > 0;
            nic->pauses[priority].xon += quanta == 0;
        }
        if (priority == nic->obeyed_priority || sim_has_fault(nic->sim, FAULT_TESTER_OBEYS_PAUSES))
            obey(nic, quanta);
    }
}

/* RS-FEC hands over a whole codeword at a time, once it has checked it. */
static picos decoded_at(const struct nic *nic, picos time)
{
    const picos batch = abilities_of(nic)->timestamp_lag;
    return batch > 0 ? divide_up(time, batch) * batch : time;
}

static struct nic_queue *steer(struct nic *nic, const struct packet *packet)
{
    struct udp_view view;
    if (nic->queue_count == 1 || !udp_parse_ours(packet->bytes, packet->length, 0, &view))
        return nic->queues;
    const unsigned place = get_be16(view.udp) - (unsigned)FIRST_STEERED_PORT;
    return &nic->queues[place < STEERED_PORTS ? place % nic->queue_count : 0];
}

static void arrive(void *context, struct packet *packet)
{
    struct nic *nic = context;
    struct sim *sim = nic->sim;
    if (is_mac_control(packet)) {
        note_pause(nic, packet);
        if (settings(nic)->pauses != PAUSES_AS_FRAMES) {
            packet_free(&sim->pool, packet);
            return;
        }
    }
    struct nic_queue *queue = steer(nic, packet);
    const bool missed = nic->out_of_buffers || queue->rx_ring.count >= settings(nic)->ring_frames ||
                        (sim_has_fault(sim, FAULT_TESTER_DROPS) &&
                         intermittent_fault_strikes(&nic->intermittent, sim));
    /* What the FIFO drops, no counter shows. */
    const picos turn = missed ? NEVER : card_receive(nic->card, sim, packet_frame_bytes(packet));
    if (turn == NEVER) {
        nic->status.drops += missed;
        packet_free(&sim->pool, packet);
        return;
    }
    const picos marked =
        settings(nic)->timestamp_at == MODEL_TIMESTAMP_AT_END ? now(nic) : packet->start;
    packet->timestamp = clock_reading(nic, decoded_at(nic, marked) + settings(nic)->phy_delay / 2) +
                        nic->timestamp_offset;
    queue_push_due(&queue->rx_ring, packet,
                   max_i64(turn, decoded_at(nic, now(nic))) + bus_delay(nic));
}

static size_t receive_burst(struct port *port, struct port_frame *frames)
{
    struct nic *nic = nic_of(port);
    struct nic_queue *queue = (struct nic_queue *)port;
    spend(nic, 0);
    while (queue->lent.head)
        packet_free(&nic->sim->pool, queue_pop(&queue->lent));
    size_t count = 0;
    while (count < PORT_BURST && queue_next_due(&queue->rx_ring) <= now(nic)) {
        struct packet *packet = queue_pop(&queue->rx_ring);
        queue_push(&queue->lent, packet);
        const bool timestamped = port->abilities.rx_timestamps;
        frames[count++] = (struct port_frame){packet->bytes, packet->length, timestamped,
                                              timestamped ? packet->timestamp : 0};
    }
    nic->cpu->moved_frames |= count > 0;
    nic->cpu->owed = (int64_t)count * settings(nic)->receive_cost;
    return count;
}

static bool read_tx_timestamp(struct port *port, picos *timestamp)
{
    struct nic *nic = nic_of(port);
    spend(nic, settings(nic)->timestamp_time);
    if (nic->tx_timestamp_due > now(nic))
        return false;
    nic->tx_timestamp_due = NEVER;
    *timestamp = nic->tx_timestamp;
    return true;
}

/* A slow read samples the clock near its middle. */
static bool read_clock(struct port *port, picos *time)
{
    struct nic *nic = nic_of(port);
    const picos length = settings(nic)->clock_time;
    if (!port->abilities.rx_timestamps)
        return false;
    for (int half = 0; half < 2; half++) {
        if (length > 0)
            spend(nic, length / 2 + random_below(&nic->sim->random, length / 32 + 1));
        if (half == 0)
            *time = clock_reading(nic, now(nic));
    }
    return true;
}

static void read_status(struct port *port, struct port_status *status)
{
    struct nic *nic = nic_of(port);
    const bool is_first = port == &nic->queues->port;
    spend(nic, is_first ? settings(nic)->status_time : 0);
    *status = nic->status;
    /* The first queue reports the whole port's drops. */
    status->drops = is_first ? status->drops : 0;
}

static uint64_t read_drops(struct port *port)
{
    struct nic *nic = nic_of(port);
    spend(nic, settings(nic)->status_time / QUERIES_PER_STATUS);
    return nic->status.drops;
}

static bool read_pause_counts(struct port *port, int priority, struct pause_counts *counts)
{
    struct nic *nic = nic_of(port);
    if (port->abilities.pause_counting == COUNTS_NEVER ||
        (priority == ANY_PRIORITY && settings(nic)->counts_only_obeying != MODEL_COUNTS_TOTAL))
        return false;
    spend(nic, settings(nic)->status_time);
    *counts = priority == ANY_PRIORITY ? (struct pause_counts){nic->pfc_frames, 0}
                                       : nic->pauses[priority];
    return true;
}

/* No modelled cable damages a frame. */
static bool read_crc_errors(struct port *port, uint64_t *count)
{
    (void)port;
    *count = 0;
    return true;
}

static bool obey_pfc(struct port *port, int priority, bool on)
{
    struct nic *nic = nic_of(port);
    if (!port->abilities.can_obey)
        return false;
    nic->obeyed_priority = on ? priority : -1;
    nic->paused_until = 0;
    nic->status.link_changes += 2;
    schedule(nic);
    return true;
}

static void identify(struct port *port, struct port_identity *identity)
{
    const struct model_tester *tester = settings(nic_of(port));
    text_append(identity->driver, sizeof(identity->driver), "model");
    text_append(identity->nic, sizeof(identity->nic),
                "type %ld.%ld.%ld, with a bus of %s + %s and a PHY of %s", (long)tester->timestamps,
                (long)tester->pauses, (long)tester->timestamp_at,
                time_text(tester->bus_latency).text, time_text(tester->bus_jitter).text,
                time_text(tester->phy_delay).text);
    text_append(identity->fec, sizeof(identity->fec), tester->fec ? "none" : "rs");
    text_append(identity->module, sizeof(identity->module), tester->module ? "optical" : "copper");
}

static enum pause_counting counting_of(const struct model_tester *tester)
{
    if (tester->pauses != PAUSES_AS_COUNTERS)
        return COUNTS_NEVER;
    return tester->counts_only_obeying ? COUNTS_WHILE_OBEYING : COUNTS_ALWAYS;
}

/* A real card's driver can't tell whether pause frames will show. */
static enum pause_view view_of(const struct model_tester *tester)
{
    return tester->nic == MODEL_NIC_IDEAL ? (enum pause_view)tester->pauses : PAUSES_UNPROVEN;
}

void nic_init(struct nic *nic, struct sim *sim, size_t index, struct packet_sink wire,
              struct card *card, struct tester_cpu *cpu)
{
    static const struct port_operations operations = {.send = send_burst,
                                                      .receive = receive_burst,
                                                      .tx_timestamp = read_tx_timestamp,
                                                      .read_clock = read_clock,
                                                      .status = read_status,
                                                      .drops = read_drops,
                                                      .identify = identify,
                                                      .read_pause_counts = read_pause_counts,
                                                      .read_crc_errors = read_crc_errors,
                                                      .obey_pfc = obey_pfc};
    const struct model_tester *tester = &sim->config.tester;
    const struct port_abilities abilities = {
        .mac = {{0x02, 0x00, 0x00, 0x00, 0x7e, (uint8_t)index}},
        .has_wire = true,
        .rx_timestamps = tester->timestamps != MODEL_TIMESTAMPS_NONE,
        .tx_timestamps = tester->timestamps == MODEL_TIMESTAMPS_TX_RX,
        .timestamp_error = tester->timestamp_step,
        .timestamp_depth = 2 * tester->phy_delay,
        .timestamp_lag = tester->fec_batches && tester->fec == 0
                             ? fec_codeword_time(sim->wiring.speed_bps[index])
                             : 0,
        .pause_view = view_of(tester),
        .can_obey = tester->pauses == PAUSES_AS_COUNTERS,
        .pause_counting = counting_of(tester),
        .counts_xon = tester->nic == MODEL_NIC_IDEAL,
        .steers = true,
        .launches = tester->launches && tester->timestamps != MODEL_TIMESTAMPS_NONE,
        .launch_error = tester->timestamps != MODEL_TIMESTAMPS_NONE ? tester->launch_error : 0,
        .rx_ring_frames = tester->ring_frames,
        .tx_ring_frames = tester->ring_frames,
        .max_ip_bytes = sim->wiring.mtu + VLAN_TAG_BYTES,
    };
    *nic = (struct nic){
        .queues = memory_zeroed(sim_core_count(sim), sizeof(struct nic_queue)),
        .queue_count = sim_core_count(sim),
        .sim = sim,
        .card = card,
        .cpu = cpu,
        .index = index,
        .obeyed_priority = -1,
        .clock_offset = MILLISECOND + random_below(&sim->random, SECOND),
        .wire = wire,
        .transmitter = {.fire = transmit, .context = nic},
        .tx_timestamp_due = NEVER,
        .status = {.link_up = true, .speed_bps = sim->wiring.speed_bps[index]},
    };
    for (size_t i = 0; i < nic->queue_count; i++)
        nic->queues[i] = (struct nic_queue){{&operations, .abilities = abilities}, .nic = nic};
}

struct packet_sink nic_input(struct nic *nic)
{
    return (struct packet_sink){arrive, nic};
}

void nic_send_for_host(struct nic *nic, const uint8_t *bytes, size_t length)
{
    struct packet_queue *ring = &nic->queues->tx_ring;
    if (ring->count >= settings(nic)->ring_frames)
        return;
    queue_push_due(ring, packet_of_bytes(&nic->sim->pool, bytes, length), now(nic));
    schedule(nic);
}
