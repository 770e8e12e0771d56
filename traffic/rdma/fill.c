#include "traffic/rdma/fill.h"

#include "traffic/rdma/endpoint_private.h"

enum {
    WORD_BYTES = 4 /* to which a payload is padded */
};

static int64_t write_overhead(const struct connection *connection)
{
    return (int64_t)roce_overhead_bytes(
        &(struct roce_spec){.udp = connection->path, .opcode = ROCE_WRITE_ONLY});
}

int64_t fill_shortest_write(const struct connection *connection)
{
    return write_overhead(connection) + WORD_BYTES;
}

int64_t fill_longest_write(const struct connection *connection)
{
    return write_overhead(connection) + connection->path_mtu;
}

/* roce_build() knows how to number a frame, and transport_write() what a real NIC needs in it. */
static void build(struct roce_frame *frame, const struct connection *connection,
                  struct roce_spec spec, enum operation operation)
{
    uint8_t whole[TRANSPORT_LONGEST_LENGTH];
    spec.payload_bytes = (size_t)min_i64((int64_t)spec.payload_bytes, connection->path_mtu);
    roce_build(frame, &spec);
    transport_write(
        whole, &connection->path,
        &(struct transport_packet){operation, .is_first = true, .is_last = true,
                                   .queue_pair = connection->host_queue_pair,
                                   .buffer = {connection->buffer.address, connection->buffer.key,
                                              (uint32_t)spec.payload_bytes},
                                   .payload_bytes = spec.payload_bytes});
    memcpy(frame->head, whole, frame->template.head_length);
    frame->template.icrc = get_le32(whole + frame->template.icrc_offset);
}

enum operation endpoint_begin_fill(struct endpoint *endpoint, const struct connection *connection,
                                   int64_t frame_bytes, struct roce_frame *frame,
                                   uint32_t *first_sequence)
{
    struct queue_pair *pair = pair_of(endpoint, connection);
    struct requester *requester = &pair->requester;
    struct roce_spec spec = {.udp = connection->path, .opcode = ROCE_WRITE_ONLY};
    if (frame_bytes < fill_shortest_write(connection))
        spec.opcode = ROCE_SEND_ONLY;
    if (roce_overhead_bytes(&spec) > (size_t)frame_bytes || !connection->is_held ||
        pair->dialogue || !requester_has_sent_all(requester))
        return OPERATION_OTHER;
    const enum operation operation =
        spec.opcode == ROCE_WRITE_ONLY ? OPERATION_WRITE : OPERATION_SEND;
    roce_fit(&spec, (size_t)frame_bytes);
    build(frame, connection, spec, operation);
    requester->fill = (struct fill){requester->posted, OPEN_FILL, OPEN_FILL};
    *first_sequence = requester->first_sequence + (uint32_t)requester->posted;
    return operation;
}

/* The fill ends at `position`, unless the host has a NAK for the WRITE that is sent there. */
static void go_on_from(struct endpoint *endpoint, struct queue_pair *pair, int64_t position,
                       picos now)
{
    struct requester *requester = &pair->requester;
    requester->fill.end = position;
    requester->acknowledged = requester->next = requester->reached = requester->posted = position;
    requester->message_count = 0;
    requester_post(endpoint, pair, (struct message){.operation = OPERATION_WRITE}, now);
}

void endpoint_end_fill(struct endpoint *endpoint, const struct connection *connection, int64_t sent,
                       picos now)
{
    struct queue_pair *pair = pair_of(endpoint, connection);
    struct fill *fill = &pair->requester.fill;
    if (fill->end != OPEN_FILL)
        return;
    /* A host that lacks an earlier request has taken none of the fill. */
    fill->end = fill->first;
    if (pair->requester.message_count == 0 && connection->state == CONNECTION_UP)
        go_on_from(endpoint, pair, min_i64(fill->first + sent, fill->gap), now);
}

struct fill_count endpoint_fill_count(struct endpoint *endpoint,
                                      const struct connection *connection)
{
    const struct fill *fill = &pair_of(endpoint, connection)->requester.fill;
    return (struct fill_count){fill->end - fill->first, fill->gap != OPEN_FILL};
}

void fill_take_nak(struct endpoint *endpoint, struct queue_pair *pair, int64_t position, picos now)
{
    struct fill *fill = &pair->requester.fill;
    if (fill->end == OPEN_FILL)
        fill->gap = position;
    else if (pair->requester.acknowledged == fill->end)
        go_on_from(endpoint, pair, position, now);
}
