#include "pfc_engine/model/dut/host_nic.h"

#include <stdlib.h>

#include "pfc_engine/model/dut/buffer.h"
#include "pfc_engine/model/dut/dcqcn.h"
#include "pfc_engine/model/dut/egress.h"
#include "pfc_engine/model/dut/lldp_agent.h"
#include "pfc_engine/model/dut/perftest.h"
#include "traffic/base/memory.h"
#include "traffic/frame/neighbour.h"
#include "traffic/frame/roce.h"

enum {
    QUEUED_FRAMES = 2,
    QUEUE_PAIR = 0x2a,
    SOURCE_PORT = 50000
};

#define RETRY_IN_STORM (20 * MICROSECOND)
#define MOST_QUEUED_BYTES (256 * MIB)

struct host_nic {
    struct model_dut base;
    struct sim *sim;
    struct egress egress;
    struct mac mac;
    struct shared_buffer memory;
    struct port_buffer buffer;
    struct pause_tx pause_tx;
    struct lldp_agent lldp;

    /* With neither of these, its host streams by itself. */
    struct packet_sink real_host;
    struct perftest *perftest;
    bool sending;
    struct roce_frame middle; /* of a message */
    struct roce_frame last;
    int64_t sent;
    int64_t queued;
    bool has_peer;
    struct host_dcqcn dcqcn; /* once it has a peer */
    struct timer pacer;      /* set while DCQCN or its watchdog holds the next frame back */

    bool stalled;
    int64_t in_host_ring;
    struct packet_queue held;
};

static const struct ip_address own_addresses[IP_FAMILIES] = {
    [FAMILY_IPV4] = {{192, 0, 2, 1}}, [FAMILY_IPV6] = {{0x20, 0x01, 0x0d, 0xb8, [15] = 1}}};

static struct packet *next_of_own_stream(struct host_nic *nic)
{
    const int64_t message = nic->sim->config.nic.message_frames;
    const bool ends_message = message > 0 && nic->sent % message == message - 1;
    const struct frame_run run = run_of(ends_message ? &nic->last.template : &nic->middle.template,
                                        (uint32_t)nic->sent++, 1);
    struct packet *packet = packet_make(&nic->sim->pool, &run, 0, 0);
    packet->priority = (uint8_t)nic->sim->wiring.lossless_priority;
    return packet;
}

/* Its watchdog may drop what is queued, which must not bring more at once. */
static void top_up(void *context)
{
    struct host_nic *nic = context;
    struct sim *sim = nic->sim;
    const int priority = nic->sim->wiring.lossless_priority;
    while (nic->sending && nic->queued < QUEUED_FRAMES && !timer_is_set(&nic->pacer) &&
           !egress_is_dropping(&nic->egress, priority) && !nic->egress.disabled) {
        struct packet *packet =
            nic->perftest ? perftest_next_frame(nic->perftest) : next_of_own_stream(nic);
        if (!packet)
            break;
        packet->charged = true;
        nic->queued++;
        const picos slot = slot_time(packet_frame_bytes(packet), nic->egress.speed_bps);
        const picos interval = host_dcqcn_interval(&nic->dcqcn, slot);
        if (interval > slot)
            timer_set(sim, &nic->pacer, sim->now + interval);
        egress_enqueue(&nic->egress, packet);
    }
    if (egress_is_dropping(&nic->egress, priority) && !timer_is_set(&nic->pacer))
        timer_set(sim, &nic->pacer, sim->now + RETRY_IN_STORM);
}

static void frame_left(void *context, struct buffer_charge charge)
{
    (void)charge;
    struct host_nic *nic = context;
    nic->queued--;
    top_up(nic);
}

static void build(struct roce_frame *frame, struct roce_spec spec, int64_t frame_bytes)
{
    roce_fit(&spec, (size_t)max_i64(max_i64(frame_bytes, MIN_FRAME_BYTES),
                                    (int64_t)roce_overhead_bytes(&spec)));
    roce_build(frame, &spec);
}

static void send_to(struct host_nic *nic, const struct neighbour_message *peer)
{
    const struct model_wiring *wiring = &nic->sim->wiring;
    const struct roce_spec spec = {
        .udp = {.ethernet = {.destination = peer->sender_mac,
                             .source = nic->mac,
                             .tagged = wiring->vlan >= 0,
                             .priority = (uint8_t)wiring->lossless_priority,
                             .vlan = (uint16_t)wiring->vlan},
                .ipv6 = wiring->family == FAMILY_IPV6,
                .source = own_addresses[wiring->family],
                .destination = peer->sender,
                .dscp = (uint8_t)wiring->lossless_dscp,
                .ecn = ECN_ECT0,
                .source_port = SOURCE_PORT},
        .opcode = ROCE_SEND_ONLY | ROCE_UNRELIABLE,
        .queue_pair = QUEUE_PAIR,
    };
    build(&nic->middle, spec, wiring->frame_bytes);
    build(&nic->last, spec, wiring->frame_bytes / 3);
    if (!nic->has_peer)
        host_dcqcn_aim(&nic->dcqcn, &spec.udp, QUEUE_PAIR, QUEUE_PAIR);
    nic->has_peer = nic->sending = true;
}

/* The port buffer is a queue, so a frame that needs no host waits too if another is stuck ahead of
 * it. One that is of no use is discarded before it takes any room. */
static bool has_to_wait(struct host_nic *nic, const struct ethernet_frame *frame)
{
    if (!nic->stalled || (nic->perftest && perftest_discards(nic->perftest, frame)))
        return false;
    if (nic->perftest && nic->held.head)
        return sim_classify(nic->sim, frame) == nic->held.head->priority;
    return (!nic->perftest || perftest_needs_host(nic->perftest, frame)) &&
           nic->in_host_ring++ >= nic->sim->config.nic.ring_frames;
}

/* These two take the packet over. */
static void give_to_host(struct host_nic *nic, struct packet *packet)
{
    struct ethernet_frame frame;
    if (nic->real_host.take) {
        packet_deliver(nic->real_host, packet);
        return;
    }
    if (nic->perftest && ethernet_parse(packet->bytes, packet->length, &frame))
        perftest_receive(nic->perftest, &frame);
    packet_free(&nic->sim->pool, packet);
}

static void take_data(struct host_nic *nic, struct packet *packet,
                      const struct ethernet_frame *frame)
{
    if (nic->has_peer)
        host_dcqcn_hear(&nic->dcqcn, frame);
    if (!has_to_wait(nic, frame)) {
        give_to_host(nic, packet);
        return;
    }
    packet->priority = sim_classify(nic->sim, frame);
    if (lossless_admission.admit(&nic->buffer, NULL, packet->priority,
                                 packet_frame_bytes(packet))) {
        queue_push(&nic->held, packet);
        return;
    }
    nic->base.dropped_frames++;
    packet_free(&nic->sim->pool, packet);
}

/* Any kernel on the link sends IPv6 solicitations of its own accord. */
static bool names_peer(const struct host_nic *nic, const struct neighbour_message *message)
{
    return message->family == nic->sim->wiring.family &&
           (message->family == FAMILY_IPV4 || message->is_answer);
}

static void receive(void *context, struct packet *packet)
{
    struct host_nic *nic = context;
    struct ethernet_frame frame;
    struct neighbour_message message;
    const bool streams_by_itself = !nic->perftest && !nic->real_host.take;
    bool is_data = false;
    if (ethernet_parse(packet->bytes, packet->length, &frame)) {
        if (frame.header.ethertype == ETHERTYPE_MAC_CONTROL)
            pause_rx_take(&nic->egress, &frame);
        else if (streams_by_itself && neighbour_parse(&frame, &message) &&
                 names_peer(nic, &message))
            send_to(nic, &message);
        else if (nic->real_host.take || mac_equal(&frame.header.destination, &nic->mac))
            is_data = true;
        else
            lldp_agent_hear(&nic->lldp, &frame);
    }
    if (is_data)
        take_data(nic, packet, &frame);
    else
        packet_free(&nic->sim->pool, packet);
    top_up(nic);
}

/* A real NIC leaves in its host's memory what it can't send yet. This one has to queue it. */
static void take_from_real_host(void *context, struct packet *packet)
{
    struct host_nic *nic = context;
    struct ethernet_frame frame;
    if (ethernet_parse(packet->bytes, packet->length, &frame)) {
        packet->priority = sim_classify(nic->sim, &frame);
        if (nic->egress.queued_bytes[packet->priority] < MOST_QUEUED_BYTES) {
            egress_enqueue(&nic->egress, packet);
            return;
        }
    }
    nic->base.dropped_frames++;
    packet_free(&nic->sim->pool, packet);
}

static void stall(struct model_dut *base, bool stalled)
{
    struct host_nic *nic = (struct host_nic *)base;
    nic->stalled = stalled;
    if (stalled)
        return;
    nic->in_host_ring = 0;
    for (struct packet *packet = queue_pop(&nic->held); packet; packet = queue_pop(&nic->held)) {
        lossless_admission.release(&nic->buffer, NULL, packet->priority,
                                   packet_frame_bytes(packet));
        give_to_host(nic, packet);
    }
}

static void start(struct model_dut *base, const char *command)
{
    struct host_nic *nic = (struct host_nic *)base;
    if (nic->perftest)
        perftest_start(nic->perftest, command);
}

static void enqueue(void *context, struct packet *packet)
{
    egress_enqueue(context, packet);
}

static struct packet_sink input(struct model_dut *base, size_t port)
{
    const struct host_nic *nic = (struct host_nic *)base;
    const bool is_hosts = nic->real_host.take && port != nic->sim->wiring.receiver;
    return (struct packet_sink){is_hosts ? take_from_real_host : receive, base};
}

static void release_senders(struct model_dut *base)
{
    ((struct host_nic *)base)->sending = false;
    pause_tx_stop(&((struct host_nic *)base)->pause_tx);
}

static void destroy(struct model_dut *base)
{
    free(((struct host_nic *)base)->perftest);
    free(base);
}

struct model_dut *host_nic_create(struct sim *sim, const struct packet_sink *wires)
{
    struct host_nic *nic = memory_zeroed(1, sizeof(*nic));
    const size_t port = sim->wiring.receiver;
    nic->base = (struct model_dut){.input = input,
                                   .release_senders = release_senders,
                                   .destroy = destroy,
                                   .stall = stall,
                                   .start = start};
    nic->sim = sim;
    nic->mac = dut_port_mac(port);
    egress_init(&nic->egress, sim, sim->wiring.speed_bps[port], wires[port],
                (struct egress_hooks){.release = frame_left, .context = nic});
    pause_tx_init(&nic->pause_tx, sim, port, egress_control_queue(&nic->egress));
    port_buffer_init(&nic->buffer, port, &nic->memory, &nic->pause_tx);
    lldp_agent_init(&nic->lldp, sim, nic->mac, egress_control_queue(&nic->egress));
    nic->pacer = (struct timer){.fire = top_up, .context = nic};
    host_dcqcn_init(&nic->dcqcn, sim, egress_control_queue(&nic->egress));
    if (sim->config.device == MODEL_MAC)
        nic->real_host = wires[sim->wiring.sender];
    else
        nic->sending = sim->config.nic.host == HOST_RUNS_PERFTEST;
    if (nic->sending)
        nic->perftest = perftest_create(
            sim,
            (struct perftest_nic){nic->mac, &nic->dcqcn, {enqueue, &nic->egress}, top_up, nic});
    return &nic->base;
}
