/* The responder of a reliable connection: it takes the host's requests in order, and answers. */
#include "traffic/rdma/endpoint_private.h"

#define LONGEST_MESSAGE_BYTES (UINT32_C(1) << 31)
/* Stands for the host's ACK timeout if it has none, or a longer one. */
#define LONGEST_TIMEOUT (4 * SECOND)

enum {
    SILENT_TIMEOUTS = 3
};

void responder_start(struct queue_pair *pair, uint32_t first_sequence)
{
    struct responder *responder = &pair->responder;
    const struct transport_packet ack = {.operation = OPERATION_ACK,
                                         .queue_pair = pair->connection.host_queue_pair};
    uint8_t frame[TRANSPORT_LONGEST_LENGTH];
    responder->expected = responder->order.next = responder->order.highest = first_sequence;
    responder->ack_length = transport_write(frame, &pair->connection.path, &ack);
    memcpy(responder->ack, frame, responder->ack_length);
}

static void owe(struct endpoint *endpoint, struct queue_pair *pair, uint8_t syndrome)
{
    /* A NAK acknowledges all before it too, so no ACK takes its place while the gap is open. */
    if (syndrome != SYNDROME_ACK || !pair->responder.has_gap || pair->responder.owed == 0)
        pair->responder.owed = syndrome;
    wake(endpoint, pair);
}

static struct host_read *read_at(struct responder *responder, size_t index)
{
    return &responder->reads[(responder->first_read + index) % MOST_HOST_READS];
}

static bool queue_read(struct endpoint *endpoint, struct queue_pair *pair,
                       const struct transport_packet *packet, uint32_t message_number)
{
    struct responder *responder = &pair->responder;
    if (responder->read_count == MOST_HOST_READS)
        return false;
    *read_at(responder, responder->read_count++) =
        (struct host_read){packet->sequence, packet->buffer.bytes, message_number, false};
    wake(endpoint, pair);
    return true;
}

/* The host has gone back, perhaps into the middle of a READ, and will ask for the rest again. */
static void repeat_read(struct endpoint *endpoint, struct queue_pair *pair,
                        const struct transport_packet *packet)
{
    struct responder *responder = &pair->responder;
    for (; responder->read_count > 0; responder->read_count--) {
        const struct host_read *last = read_at(responder, responder->read_count - 1);
        const uint32_t packets = transport_packets(last->bytes, pair->connection.path_mtu);
        if (sequence_lead(last->sequence + packets, packet->sequence) <= 0)
            break;
    }
    queue_read(endpoint, pair, packet, responder->message_number);
}

static bool is_valid(const struct queue_pair *pair, const struct transport_packet *packet,
                     uint32_t packets)
{
    const uint32_t mtu = pair->connection.path_mtu;
    if (packet->operation == OPERATION_OTHER || packet->buffer.bytes > LONGEST_MESSAGE_BYTES ||
        packets >= HALF_OF_SEQUENCES)
        return false;
    return pair->responder.in_message == (packet->is_first ? OPERATION_OTHER : packet->operation) &&
           (packet->is_last ? packet->payload_bytes <= mtu : packet->payload_bytes == mtu);
}

/* Returns false to treat the frame as lost. */
static bool admit(struct endpoint *endpoint, struct queue_pair *pair,
                  const struct transport_packet *packet, picos now)
{
    struct responder *responder = &pair->responder;
    if (packet->operation == OPERATION_READ) {
        if (responder->unsent_count == MOST_HOST_READS ||
            !queue_read(endpoint, pair, packet, responder->message_number + 1))
            return false;
        responder->unsent[responder->unsent_count++] =
            (struct unsent_responses){packet->sequence, packet->buffer.bytes};
        return true;
    }
    if (responder->withholds) {
        responder->withholds = false;
        pair->connection.withheld = (struct withheld_frame){packet->sequence, now, NEVER, NEVER};
        return false;
    }
    return packet->operation != OPERATION_SEND || dialogue_hear(endpoint, pair, packet, now);
}

static void take_in_order(struct endpoint *endpoint, struct queue_pair *pair,
                          const struct transport_packet *packet, uint32_t packets, picos now)
{
    struct responder *responder = &pair->responder;
    struct connection *connection = &pair->connection;
    const bool is_read = packet->operation == OPERATION_READ;
    if (!is_valid(pair, packet, packets)) {
        connection->fault = HOST_SENT_INVALID_REQUEST;
        owe(endpoint, pair, SYNDROME_INVALID_REQUEST);
        return;
    }
    if (connection->withheld.at != NEVER && connection->withheld.resent_at == NEVER)
        connection->withheld.resent_at = now;
    if (!admit(endpoint, pair, packet, now))
        return;
    responder->has_gap = false;
    if (responder->owed != 0)
        responder->owed = SYNDROME_ACK;
    responder->expected = (packet->sequence + packets) & SEQUENCE_MASK;
    responder->message_number += packet->is_last;
    responder->in_message = packet->is_last ? OPERATION_OTHER : packet->operation;
    connection->is_in_message = !packet->is_last;
    connection->operation = packet->operation;
    /* A READ counts as its responses leave. */
    if (is_read)
        return;
    count_payload(&connection->counters, packet->payload_bytes, packet->is_last, now);
    if (packet->wants_ack || packet->is_last)
        owe(endpoint, pair, SYNDROME_ACK);
}

void responder_receive(struct endpoint *endpoint, struct queue_pair *pair,
                       const struct transport_packet *packet, picos now)
{
    struct responder *responder = &pair->responder;
    struct connection_counters *counters = &pair->connection.counters;
    const bool is_read = packet->operation == OPERATION_READ;
    const uint32_t packets =
        is_read ? transport_packets(packet->buffer.bytes, pair->connection.path_mtu) : 1;
    const int32_t lead = sequence_lead(packet->sequence, responder->expected);
    counters->retries += follow_order(&responder->order, packet->sequence, packets, counters);
    if (responder->refuses) {
        owe(endpoint, pair, SYNDROME_INVALID_REQUEST);
    } else if (lead == 0) {
        take_in_order(endpoint, pair, packet, packets, now);
    } else if (lead > 0) {
        /* One NAK for each gap, and another if the retry lacks the same frame. */
        if (!responder->holds_nak && (!responder->has_gap || responder->order.went_back))
            owe(endpoint, pair, SYNDROME_SEQUENCE_NAK);
        responder->has_gap = true;
    } else if (is_read) {
        if (packets <= (uint32_t)-lead)
            repeat_read(endpoint, pair, packet);
    } else if (packet->wants_ack || packet->is_last) {
        owe(endpoint, pair, SYNDROME_ACK);
    }
}

void responder_release_nak(struct endpoint *endpoint, struct queue_pair *pair)
{
    if (pair->responder.holds_nak && pair->responder.has_gap)
        owe(endpoint, pair, SYNDROME_SEQUENCE_NAK);
    pair->responder.holds_nak = false;
}

/* If all of the host's frames vanish, no later one shows a gap. */
void responder_check_time(const struct endpoint *endpoint, struct queue_pair *pair, picos now)
{
    struct connection *connection = &pair->connection;
    if (connection->is_in_message && connection->fault == NO_CONNECTION_FAULT &&
        now - max_i64(connection->counters.active.high, endpoint->excused_until) >
            SILENT_TIMEOUTS * min_i64(connection->ack_timeout, LONGEST_TIMEOUT))
        connection->fault = HOST_FELL_SILENT;
}

/* This is the hot path, so the ACK that was built once is only patched. */
size_t responder_write_ack(struct endpoint *endpoint, struct queue_pair *pair, uint8_t *frame)
{
    struct responder *responder = &pair->responder;
    struct withheld_frame *withheld = &pair->connection.withheld;
    const bool is_nak = responder->owed != SYNDROME_ACK;
    const uint32_t sequence = (responder->expected - !is_nak) & SEQUENCE_MASK;
    const uint32_t aeth =
        (uint32_t)responder->owed << 24 | (responder->message_number & SEQUENCE_MASK);
    const size_t icrc = responder->ack_length - ICRC_BYTES;
    memcpy(frame, responder->ack, sizeof(responder->ack));
    put_be32(frame + icrc - AETH_BYTES - sizeof(sequence), sequence);
    put_be32(frame + icrc - AETH_BYTES, aeth);
    put_le32(frame + icrc, get_le32(responder->ack + icrc) ^
                               icrc_patch_for(endpoint->sequence_patch, sequence) ^
                               icrc_patch_for(endpoint->aeth_patch, aeth));
    responder->owed = 0;
    pair->connection.counters.naks_sent += is_nak;
    if (is_nak && withheld->at != NEVER && withheld->nak_at == NEVER &&
        withheld->sequence == sequence && !endpoint->unsent_nak) {
        endpoint->unsent_nak = withheld;
        endpoint->unsent_nak_index = endpoint->output_count;
    }
    return responder->ack_length;
}

/* Once the host has gone back, a later READ may be answered before one whose repeated request was
 * lost, and a request may be for a part of a READ. So each READ keeps its own place. */
static void count_if_new(struct queue_pair *pair, uint32_t sequence, picos now)
{
    struct responder *responder = &pair->responder;
    for (size_t i = 0; i < responder->unsent_count; i++) {
        struct unsent_responses *unsent = &responder->unsent[i];
        if (sequence_lead(sequence, unsent->sequence) != 0)
            continue;
        const uint32_t bytes = (uint32_t)min_i64(unsent->bytes, pair->connection.path_mtu);
        unsent->sequence++;
        unsent->bytes -= bytes;
        count_payload(&pair->connection.counters, bytes, unsent->bytes == 0, now);
        if (unsent->bytes == 0)
            *unsent = responder->unsent[--responder->unsent_count];
        return;
    }
}

size_t responder_write_response(struct queue_pair *pair, uint8_t *frame, picos now)
{
    struct responder *responder = &pair->responder;
    struct host_read *read = read_at(responder, 0);
    const uint32_t mtu = pair->connection.path_mtu;
    const struct transport_packet packet = {
        .operation = OPERATION_READ_RESPONSE,
        .is_first = !read->begun,
        .is_last = read->bytes <= mtu,
        .queue_pair = pair->connection.host_queue_pair,
        .sequence = read->sequence,
        .syndrome = SYNDROME_ACK,
        .message_number = read->message_number,
        .payload_bytes = read->bytes < mtu ? read->bytes : mtu,
    };
    count_if_new(pair, read->sequence, now);
    read->begun = true;
    read->sequence++;
    read->bytes -= (uint32_t)packet.payload_bytes;
    responder->first_read += packet.is_last;
    responder->read_count -= packet.is_last;
    return transport_write(frame, &pair->connection.path, &packet);
}
