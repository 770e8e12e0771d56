#include "pfc_engine/model/dut/queue_pair.h"

/* For the first bytes of a READ to come over the bus. */
#define FETCH_TIME (1500 * NANOSECOND)

enum {
    MOST_RETRIES = 7,
    SEND_QUEUE_MESSAGES = 128,
    ACK_REQUEST_PACKETS = 256, /* in a long message it asks for an ACK this often */
    SYNDROME_ACCESS_ERROR = 0x62,
};

static void tell_ready(void *context)
{
    const struct model_queue_pair *pair = context;
    pair->hooks.ready(pair->hooks.context);
}

static struct packet *frame_of(const struct model_queue_pair *pair, struct transport_packet packet)
{
    uint8_t bytes[TRANSPORT_LONGEST_LENGTH];
    packet.queue_pair = pair->setup.peer_number;
    packet.sequence &= SEQUENCE_MASK;
    struct packet *frame = NULL;
    if (!packet.is_first && !packet.is_last && !packet.wants_ack) {
        const struct roce_frame *middle = packet.operation == OPERATION_WRITE
                                              ? &pair->middle_of_write
                                              : &pair->middle_of_response;
        const struct frame_run run = run_of(&middle->template, packet.sequence, 1);
        frame = packet_make(&pair->sim->pool, &run, 0, 0);
    } else {
        frame = packet_of_bytes(&pair->sim->pool, bytes,
                                transport_write(bytes, &pair->setup.path, &packet));
    }
    frame->priority = pair->setup.path.ethernet.priority;
    return frame;
}

/* The packet with this index in a message. */
static struct transport_packet part_of(const struct model_queue_pair *pair,
                                       enum operation operation, uint32_t bytes, uint32_t index)
{
    const uint32_t mtu = pair->setup.path_mtu;
    const bool is_last = index + 1 == transport_packets(bytes, mtu);
    return (struct transport_packet){.operation = operation,
                                     .is_first = index == 0,
                                     .is_last = is_last,
                                     .payload_bytes = is_last ? bytes - index * mtu : mtu};
}

/* The responder. */

static void answer(struct model_queue_pair *pair, uint8_t syndrome, uint32_t sequence)
{
    packet_deliver(pair->hooks.acks,
                   frame_of(pair, (struct transport_packet){.operation = OPERATION_ACK,
                                                            .is_first = true,
                                                            .is_last = true,
                                                            .sequence = sequence,
                                                            .syndrome = syndrome,
                                                            .message_number = pair->messages}));
}

static bool refuse(struct model_queue_pair *pair, uint8_t syndrome, uint32_t sequence)
{
    answer(pair, syndrome, sequence);
    queue_pair_close(pair);
    return false;
}

/* A request for no bytes needs no key. */
static bool may_access(const struct model_queue_pair *pair, const struct transport_packet *packet)
{
    const struct remote_buffer *own = &pair->setup.buffer;
    const struct remote_buffer *asked = &packet->buffer;
    return asked->bytes == 0 ||
           (packet->operation == pair->setup.access && asked->key == own->key &&
            asked->address >= own->address && asked->bytes <= own->bytes &&
            asked->address - own->address <= own->bytes - asked->bytes);
}

/* A repeated READ takes the place of those that reach as far as it. */
static bool accept_read(struct model_queue_pair *pair, const struct transport_packet *packet)
{
    while (pair->read_count > 0) {
        const struct pending_read *last = &pair->reads[pair->read_count - 1];
        if (sequence_lead(last->sequence + transport_packets(last->bytes, pair->setup.path_mtu),
                          packet->sequence) <= 0)
            break;
        pair->read_count--;
    }
    if (pair->read_count == MODEL_READS_AT_ONCE)
        return refuse(pair, SYNDROME_INVALID_REQUEST, packet->sequence);
    pair->reads[pair->read_count++] = (struct pending_read){packet->sequence, packet->buffer.bytes,
                                                            0, pair->sim->now + FETCH_TIME};
    return true;
}

static bool is_valid(struct model_queue_pair *pair, const struct transport_packet *packet)
{
    const uint32_t mtu = pair->setup.path_mtu;
    const bool is_whole_write =
        packet->operation == OPERATION_WRITE && packet->is_first && packet->is_last;
    if (packet->payload_bytes > mtu || (!packet->is_last && packet->payload_bytes != mtu) ||
        (is_whole_write && packet->payload_bytes != packet->buffer.bytes))
        return refuse(pair, SYNDROME_INVALID_REQUEST, packet->sequence);
    return may_access(pair, packet) || refuse(pair, SYNDROME_ACCESS_ERROR, packet->sequence);
}

static void take_request(struct model_queue_pair *pair, const struct transport_packet *packet)
{
    const int32_t lead = sequence_lead(packet->sequence, pair->expected);
    const bool is_read = packet->operation == OPERATION_READ;
    if (lead > 0) {
        if (!pair->sent_nak)
            answer(pair, SYNDROME_SEQUENCE_NAK, pair->expected);
        pair->sent_nak = true;
        return;
    }
    if (!is_valid(pair, packet) || (is_read && !accept_read(pair, packet)))
        return;
    if (lead == 0 && packet->operation == OPERATION_SEND && !pair->setup.has_receives) {
        answer(pair, SYNDROME_NOT_READY, pair->expected);
        pair->sent_nak = true;
        return;
    }
    if (lead == 0) {
        pair->sent_nak = false;
        pair->expected +=
            is_read ? transport_packets(packet->buffer.bytes, pair->setup.path_mtu) : 1;
        pair->messages += packet->is_last;
        pair->sends_received += packet->operation == OPERATION_SEND && packet->is_last;
    }
    if (packet->wants_ack && !is_read)
        answer(pair, SYNDROME_ACK, pair->expected - 1);
}

static struct packet *next_response(struct model_queue_pair *pair)
{
    struct pending_read *read = pair->reads;
    if (read->fetched_at > pair->sim->now) {
        timer_set(pair->sim, &pair->wake, read->fetched_at);
        return NULL;
    }
    struct transport_packet packet =
        part_of(pair, OPERATION_READ_RESPONSE, read->bytes, read->packets_sent);
    packet.sequence = read->sequence + read->packets_sent++;
    packet.syndrome = SYNDROME_ACK;
    packet.message_number = pair->messages;
    if (packet.is_last)
        memmove(read, read + 1, --pair->read_count * sizeof(*read));
    return frame_of(pair, packet);
}

/* The requester. */

static int64_t message_packets(const struct model_queue_pair *pair)
{
    return transport_packets(pair->work.target.bytes, pair->setup.path_mtu);
}

static void restart_ack_timer(struct model_queue_pair *pair)
{
    const picos early = pair->sim->config.nic.early_retry;
    const bool is_early =
        early > 0 && pair->retries == 0 && pair->work.operation == OPERATION_WRITE;
    if (pair->acknowledged < pair->highest)
        timer_set(pair->sim, &pair->ack_timer,
                  pair->sim->now + (is_early ? early : pair->setup.ack_timeout));
    else
        timer_cancel(pair->sim, &pair->ack_timer);
}

/* The timer runs on through a pause, so a long one ends the connection. */
static void time_out(void *context)
{
    struct model_queue_pair *pair = context;
    pair->next = pair->acknowledged;
    pair->retries++;
    restart_ack_timer(pair);
    if (pair->retries > MOST_RETRIES)
        queue_pair_close(pair);
    tell_ready(pair);
}

static void acknowledge(struct model_queue_pair *pair, int64_t packets)
{
    if (packets <= pair->acknowledged)
        return;
    pair->acknowledged = packets;
    pair->next = max_i64(pair->next, packets);
    pair->retries = 0;
    restart_ack_timer(pair);
}

static void take_answer(struct model_queue_pair *pair, const struct transport_packet *packet)
{
    const int64_t index =
        pair->acknowledged +
        sequence_lead(packet->sequence, pair->setup.first_sent + (uint32_t)pair->acknowledged);
    if (index < pair->acknowledged || index >= pair->highest)
        return;
    if (packet->operation == OPERATION_READ_RESPONSE) {
        if (index == pair->acknowledged)
            acknowledge(pair, index + 1);
    } else if ((packet->syndrome & SYNDROME_KIND) == 0) {
        acknowledge(pair, index + 1);
    } else if (packet->syndrome > SYNDROME_SEQUENCE_NAK) {
        queue_pair_close(pair);
    } else if (packet->syndrome == SYNDROME_SEQUENCE_NAK &&
               !sim_has_fault(pair->sim, FAULT_IGNORES_NAKS)) {
        acknowledge(pair, index);
        pair->nak_for = index;
        pair->nak_acts_at = pair->sim->now + pair->sim->config.nic.nak_delay;
        timer_set(pair->sim, &pair->wake, pair->nak_acts_at);
    }
}

/* Selective recovery repairs one loss at a time, and goes back if the peer asks for more. */
static void act_on_nak(struct model_queue_pair *pair)
{
    const int64_t lost = max_i64(pair->nak_for, pair->acknowledged);
    pair->nak_for = -1;
    if (pair->sim->config.nic.recovery == RECOVERS_SELECTIVELY &&
        pair->work.operation == OPERATION_WRITE && lost >= pair->repaired_for &&
        lost < pair->highest) {
        pair->repair = lost;
        pair->repaired_for = pair->highest;
    } else {
        pair->next = lost;
    }
}

static struct packet *next_request(struct model_queue_pair *pair)
{
    const struct work_request *work = &pair->work;
    const int64_t length = message_packets(pair);
    if (pair->nak_for >= 0 && pair->sim->now >= pair->nak_acts_at)
        act_on_nak(pair);
    const bool is_read = work->operation == OPERATION_READ;
    const int64_t window = length * (is_read ? MODEL_READS_AT_ONCE : SEND_QUEUE_MESSAGES);
    if (pair->repair < 0 && pair->next >= min_i64(pair->work_ends, pair->acknowledged + window))
        return NULL;
    const int64_t index = pair->repair >= 0 ? pair->repair : pair->next;
    const uint32_t place = (uint32_t)((index - pair->work_begins) % length);
    struct transport_packet packet = part_of(pair, work->operation, work->target.bytes, place);
    packet.sequence = pair->setup.first_sent + (uint32_t)index;
    packet.buffer = work->target;
    packet.payload = work->payload;
    packet.wants_ack = packet.is_last || (place + 1) % ACK_REQUEST_PACKETS == 0;
    if (is_read) {
        packet.is_first = packet.is_last = true;
        packet.payload_bytes = 0;
        packet.buffer.address += (uint64_t)place * pair->setup.path_mtu;
        packet.buffer.bytes -= place * pair->setup.path_mtu;
    }
    if (pair->repair < 0)
        pair->next += is_read ? length - place : 1;
    pair->repair = -1;
    pair->highest = max_i64(pair->highest, pair->next);
    if (!timer_is_set(&pair->ack_timer))
        restart_ack_timer(pair);
    return frame_of(pair, packet);
}

void queue_pair_init(struct model_queue_pair *pair, struct sim *sim, struct queue_pair_hooks hooks)
{
    *pair = (struct model_queue_pair){.sim = sim,
                                      .hooks = hooks,
                                      .wake = {.fire = tell_ready, .context = pair},
                                      .repair = -1,
                                      .nak_for = -1,
                                      .ack_timer = {.fire = time_out, .context = pair}};
}

void queue_pair_open(struct model_queue_pair *pair, const struct queue_pair_setup *setup)
{
    struct roce_spec middle = {.udp = setup->path,
                               .opcode = ROCE_WRITE_MIDDLE,
                               .queue_pair = setup->peer_number,
                               .payload_bytes = setup->path_mtu};
    queue_pair_close(pair);
    queue_pair_init(pair, pair->sim, pair->hooks);
    pair->setup = *setup;
    pair->is_open = true;
    pair->expected = setup->first_expected;
    roce_build(&pair->middle_of_write, &middle);
    middle.opcode = ROCE_READ_RESPONSE_MIDDLE;
    roce_build(&pair->middle_of_response, &middle);
}

void queue_pair_close(struct model_queue_pair *pair)
{
    pair->is_open = false;
    timer_cancel(pair->sim, &pair->wake);
    timer_cancel(pair->sim, &pair->ack_timer);
}

void queue_pair_post(struct model_queue_pair *pair, struct work_request work)
{
    pair->work = work;
    pair->work_begins = pair->work_ends;
    pair->work_ends += work.count * message_packets(pair);
}

bool queue_pair_is_idle(const struct model_queue_pair *pair)
{
    return pair->acknowledged == pair->work_ends;
}

void queue_pair_receive(struct model_queue_pair *pair, const struct transport_packet *packet)
{
    if (packet->operation == OPERATION_ACK || packet->operation == OPERATION_READ_RESPONSE)
        take_answer(pair, packet);
    else if (packet->operation != OPERATION_OTHER && packet->operation != OPERATION_DATAGRAM)
        take_request(pair, packet);
}

struct packet *queue_pair_next_frame(struct model_queue_pair *pair)
{
    if (!pair->is_open)
        return NULL;
    return pair->read_count > 0 ? next_response(pair) : next_request(pair);
}
