/* The requester of a reliable connection: our SENDs, WRITEs and READs, with go-back-N. */
#include "traffic/rdma/endpoint_private.h"

#define RETRY_TIME (200 * MILLISECOND)
#define NOT_READY_TIME (10 * MILLISECOND)
#define LONGEST_SILENCE (30 * SECOND)

enum {
    WINDOW_PACKETS = 512, /* of SENDs and WRITEs */
    PACKETS_PER_ACK = 32,
};

static struct message *message_at(struct requester *requester, size_t index)
{
    return &requester->messages[(requester->first_message + index) % MOST_OUTSTANDING_MESSAGES];
}

void requester_post(struct endpoint *endpoint, struct queue_pair *pair, struct message message,
                    picos now)
{
    struct requester *requester = &pair->requester;
    if (requester->message_count == 0)
        requester->waiting_since = requester->silent_since = now;
    message.first = requester->posted;
    message.end = requester->posted +=
        transport_packets(message.buffer.bytes, pair->connection.path_mtu);
    *message_at(requester, requester->message_count++) = message;
    wake(endpoint, pair);
}

static size_t bytes_before(const struct queue_pair *pair, const struct message *message,
                           int64_t position)
{
    return (size_t)min_i64((position - message->first) * pair->connection.path_mtu,
                           message->buffer.bytes);
}

/* Up to `position`, which is in the oldest message or at its end. */
static void advance(struct queue_pair *pair, int64_t position, picos now)
{
    struct requester *requester = &pair->requester;
    const struct message *oldest = message_at(requester, 0);
    const bool is_done = position == oldest->end;
    count_payload(&pair->connection.counters,
                  bytes_before(pair, oldest, position) -
                      bytes_before(pair, oldest, requester->acknowledged),
                  is_done, now);
    requester->acknowledged = position;
    requester->next = max_i64(requester->next, position);
    requester->waiting_since = requester->silent_since = now;
    requester->has_gap = false;
    requester->first_message += is_done;
    requester->message_count -= is_done;
}

/* Only its responses finish a READ. Returns whether all before `position` is now done. */
static bool acknowledge(struct queue_pair *pair, int64_t position, picos now)
{
    struct requester *requester = &pair->requester;
    while (requester->acknowledged < position &&
           message_at(requester, 0)->operation != OPERATION_READ)
        advance(pair, min_i64(position, message_at(requester, 0)->end), now);
    return requester->acknowledged == position;
}

static void go_back(struct queue_pair *pair, picos now)
{
    pair->connection.counters.own_retries++;
    pair->requester.next = pair->requester.acknowledged;
    pair->requester.waiting_since = now;
    pair->requester.has_gap = true;
}

static void take_response(struct queue_pair *pair, const struct transport_packet *packet,
                          int64_t position, picos now)
{
    struct requester *requester = &pair->requester;
    if (!acknowledge(pair, position, now)) {
        if (!requester->has_gap || requester->order.went_back)
            go_back(pair, now);
        return;
    }
    const struct message *read = message_at(requester, 0);
    const size_t offset = bytes_before(pair, read, position);
    if (read->operation != OPERATION_READ ||
        packet->payload_bytes != bytes_before(pair, read, position + 1) - offset)
        return;
    if (read->data)
        memcpy(read->data + offset, packet->payload, packet->payload_bytes);
    advance(pair, position + 1, now);
}

static void take_refusal(struct endpoint *endpoint, struct queue_pair *pair)
{
    pair->connection.fault = HOST_REFUSED_REQUEST;
    manager_disconnect(endpoint, pair);
}

static void take_ack(struct endpoint *endpoint, struct queue_pair *pair, uint8_t syndrome,
                     int64_t position, picos now)
{
    const int kind = syndrome & SYNDROME_KIND;
    if (kind == 0) {
        if (!acknowledge(pair, position + 1, now) && !pair->requester.has_gap)
            go_back(pair, now);
        return;
    }
    acknowledge(pair, position, now);
    if (kind == SYNDROME_NOT_READY) {
        pair->requester.next = pair->requester.acknowledged;
        pair->requester.silent_since = now;
        pair->requester.waiting_since = pair->requester.resume_at = now + NOT_READY_TIME;
        return;
    }
    pair->connection.counters.naks_received++;
    if (syndrome == SYNDROME_SEQUENCE_NAK)
        go_back(pair, now);
    else
        take_refusal(endpoint, pair);
}

/* Any answer to a frame of a fill acknowledges what came before the fill. */
static void take_ack_of_fill(struct endpoint *endpoint, struct queue_pair *pair, uint8_t syndrome,
                             int64_t position, picos now)
{
    const int kind = syndrome & SYNDROME_KIND;
    acknowledge(pair, pair->requester.fill.first, now);
    if (kind == SYNDROME_NOT_READY || syndrome == SYNDROME_SEQUENCE_NAK)
        fill_take_nak(endpoint, pair, position, now);
    else if (kind != 0)
        take_refusal(endpoint, pair);
}

void requester_receive(struct endpoint *endpoint, struct queue_pair *pair,
                       const struct transport_packet *packet, picos now)
{
    struct requester *requester = &pair->requester;
    const uint32_t oldest = requester->first_sequence + (uint32_t)requester->acknowledged;
    const int64_t position = requester->acknowledged + sequence_lead(packet->sequence, oldest);
    if (packet->operation == OPERATION_ACK && position >= requester->fill.first &&
        position < requester->fill.end) {
        take_ack_of_fill(endpoint, pair, packet->syndrome, position, now);
        return;
    }
    if (position >= requester->reached)
        return;
    if (packet->operation == OPERATION_READ_RESPONSE)
        follow_order(&requester->order, packet->sequence, 1, &pair->connection.counters);
    if (position < requester->acknowledged)
        return;
    if (packet->operation == OPERATION_ACK)
        take_ack(endpoint, pair, packet->syndrome, position, now);
    else
        take_response(pair, packet, position, now);
    if (pair->dialogue)
        dialogue_go_on(endpoint, pair->dialogue, now);
    wake(endpoint, pair);
}

/* One pause frame of ours can silence a stream for its whole time. */
void requester_check_time(struct endpoint *endpoint, struct queue_pair *pair, picos now)
{
    struct requester *requester = &pair->requester;
    const picos pause = pair->dialogue ? 0 : quanta_time(UINT16_MAX, endpoint->config.speed_bps);
    if (requester->message_count == 0)
        return;
    wake(endpoint, pair);
    if (now > max_i64(requester->silent_since, endpoint->excused_until) + pause + LONGEST_SILENCE) {
        pair->connection.fault = HOST_FELL_SILENT;
        manager_disconnect(endpoint, pair);
    } else if (requester->next > requester->acknowledged &&
               now > max_i64(requester->waiting_since, endpoint->excused_until) + pause +
                         RETRY_TIME) {
        go_back(pair, now);
    }
}

const struct message *requester_next(struct endpoint *endpoint, struct queue_pair *pair, picos now)
{
    struct requester *requester = &pair->requester;
    while (requester->message_count < requester->stream_depth)
        requester_post(endpoint, pair, requester->stream, now);
    if (pair->connection.state != CONNECTION_UP || now < requester->resume_at)
        return NULL;
    for (size_t i = 0; i < requester->message_count; i++) {
        const struct message *message = message_at(requester, i);
        if (requester->next >= message->end)
            continue;
        return message->operation == OPERATION_READ ||
                       requester->next < requester->acknowledged + WINDOW_PACKETS
                   ? message
                   : NULL;
    }
    return NULL;
}

size_t requester_write(struct queue_pair *pair, const struct message *message, uint8_t *frame)
{
    struct requester *requester = &pair->requester;
    const int64_t position = requester->next;
    const size_t offset = bytes_before(pair, message, position);
    const bool is_read = message->operation == OPERATION_READ;
    requester->next = is_read ? message->end : position + 1;
    requester->reached = max_i64(requester->reached, requester->next);
    const struct transport_packet packet = {
        .operation = message->operation,
        .is_first = position == message->first,
        .is_last = requester->next == message->end,
        .wants_ack = requester->next == message->end || requester->next % PACKETS_PER_ACK == 0,
        .queue_pair = pair->connection.host_queue_pair,
        .sequence = requester->first_sequence + (uint32_t)position,
        .buffer = {message->buffer.address + offset, message->buffer.key,
                   message->buffer.bytes - (uint32_t)offset},
        .payload = message->data ? message->data + offset : NULL,
        .payload_bytes = is_read ? 0 : bytes_before(pair, message, position + 1) - offset,
    };
    return transport_write(frame, &pair->connection.path, &packet);
}
