#include "traffic/frame/cm.h"

/* The header of a management datagram (MAD): two values, and then offsets. */
enum {
    MAD_SEND_OF_CM = 0x01070203, /* its version, class, class version and method */
    MAD_CLASS_CM = 7,
    MAD_CLASS = 1,
    MAD_TRANSACTION = 8,
    MAD_ATTRIBUTE = 16,
    MAD_HEADER_BYTES = 24,
};

/* Offsets from the end of that header. */
enum {
    RECEIVER_ID = 4,
    REQUEST_SERVICE = 8,
    REQUEST_QUEUE_PAIR = 32,
    REQUEST_RESOURCES = 35,
    REQUEST_DEPTH = 39,
    REQUEST_TRANSPORT = 43,
    REQUEST_SEQUENCE = 44,
    REQUEST_PARTITION = 48,
    REQUEST_MTU = 50,
    REQUEST_SENDER_GID = 56,
    REQUEST_RECEIVER_GID = 72,
    REQUEST_FLOW_LABEL = 88,
    REQUEST_TRAFFIC_CLASS = 92,
    REQUEST_ACK_TIMEOUT = 95,
    REPLY_QUEUE_PAIR = 12,
    REPLY_SEQUENCE = 20,
    REPLY_RESOURCES = 24,
    REPLY_DEPTH = 25,
    REPLY_ACK_DELAY = 26,
    REPLY_NOT_READY_RETRIES = 27,
    REPLY_GUID = 28,
    REJECT_REASON = 10,
    DISCONNECT_QUEUE_PAIR = 8,
};

enum {
    TRANSPORT_TYPE_MASK = 0x06,
    MTU_OF_CODE_0 = 128,
    LARGEST_MTU_CODE = 5,
    MOST_RETRIES = 7,
    ACK_DELAY = 15, /* 134 ms, since the ACKs come from software */
};

static void parse_request(const uint8_t *body, struct cm_message *message)
{
    const int mtu_code = body[REQUEST_MTU] >> 4;
    message->receiver_id = 0;
    message->service = get_be64(body + REQUEST_SERVICE);
    message->queue_pair = get_be32(body + REQUEST_QUEUE_PAIR) >> 8;
    message->responder_resources = body[REQUEST_RESOURCES];
    message->initiator_depth = body[REQUEST_DEPTH];
    message->is_reliable = (body[REQUEST_TRANSPORT] & TRANSPORT_TYPE_MASK) == 0;
    message->first_sequence = get_be32(body + REQUEST_SEQUENCE) >> 8;
    if (mtu_code >= 1 && mtu_code <= LARGEST_MTU_CODE)
        message->path_mtu = (uint32_t)MTU_OF_CODE_0 << mtu_code;
    message->flow_label = get_be32(body + REQUEST_FLOW_LABEL) >> 12;
    message->traffic_class = body[REQUEST_TRAFFIC_CLASS];
    message->ack_timeout = body[REQUEST_ACK_TIMEOUT] >> 3;
}

bool cm_parse(const struct transport_packet *packet, struct cm_message *message)
{
    const uint8_t *mad = packet->payload;
    if (packet->operation != OPERATION_DATAGRAM || packet->queue_pair != CM_QUEUE_PAIR ||
        packet->payload_bytes < CM_MESSAGE_BYTES || get_be32(mad) != MAD_SEND_OF_CM)
        return false;
    const uint8_t *body = mad + MAD_HEADER_BYTES;
    const uint16_t kind = get_be16(mad + MAD_ATTRIBUTE);
    if (kind != CM_REQUEST && (kind < CM_REJECT || kind > CM_DISCONNECTED))
        return false;
    *message = (struct cm_message){kind, get_be64(mad + MAD_TRANSACTION), get_be32(body),
                                   .receiver_id = get_be32(body + RECEIVER_ID)};
    if (kind == CM_REQUEST) {
        parse_request(body, message);
    } else if (kind == CM_REPLY) {
        message->queue_pair = get_be32(body + REPLY_QUEUE_PAIR) >> 8;
        message->first_sequence = get_be32(body + REPLY_SEQUENCE) >> 8;
        message->responder_resources = body[REPLY_RESOURCES];
        message->initiator_depth = body[REPLY_DEPTH];
    } else if (kind == CM_REJECT) {
        message->reason = get_be16(body + REJECT_REASON);
    } else if (kind == CM_DISCONNECT) {
        message->queue_pair = get_be32(body + DISCONNECT_QUEUE_PAIR) >> 8;
    }
    return true;
}

bool cm_opens_queue_pair(const struct roce_packet *packet, uint32_t *queue_pair)
{
    if (packet->queue_pair != CM_QUEUE_PAIR || packet->opcode != (ROCE_DATAGRAM | ROCE_SEND_ONLY) ||
        roce_bytes_after_bth(packet) <
            DETH_BYTES + MAD_HEADER_BYTES + REQUEST_QUEUE_PAIR + sizeof(uint32_t))
        return false;
    const uint8_t *mad = packet->bth + BTH_BYTES + DETH_BYTES;
    const uint16_t kind = get_be16(mad + MAD_ATTRIBUTE);
    const size_t at = kind == CM_REQUEST ? REQUEST_QUEUE_PAIR : REPLY_QUEUE_PAIR;
    *queue_pair = get_be32(mad + MAD_HEADER_BYTES + at) >> 8;
    return mad[MAD_CLASS] == MAD_CLASS_CM && (kind == CM_REQUEST || kind == CM_REPLY);
}

/* An IPv4 address is mapped into IPv6. */
static void write_gid(uint8_t *gid, bool ipv6, const struct ip_address *address)
{
    if (ipv6) {
        memcpy(gid, address->bytes, IPV6_ADDRESS_BYTES);
        return;
    }
    put_be16(gid + 10, UINT16_MAX);
    memcpy(gid + 12, address->bytes, IPV4_ADDRESS_BYTES);
}

static void write_request(uint8_t *body, const struct udp_spec *path,
                          const struct cm_message *message)
{
    int mtu_code = 0;
    while ((uint32_t)MTU_OF_CODE_0 << mtu_code < message->path_mtu)
        mtu_code++;
    put_be64(body + REQUEST_SERVICE, message->service);
    put_be32(body + REQUEST_QUEUE_PAIR, message->queue_pair << 8 | message->responder_resources);
    body[REQUEST_DEPTH] = message->initiator_depth;
    body[REQUEST_TRANSPORT] = message->is_reliable ? 0 : 2;
    put_be32(body + REQUEST_SEQUENCE, message->first_sequence << 8 | MOST_RETRIES);
    put_be16(body + REQUEST_PARTITION, DEFAULT_PARTITION);
    body[REQUEST_MTU] = (uint8_t)(mtu_code << 4 | MOST_RETRIES);
    write_gid(body + REQUEST_SENDER_GID, path->ipv6, &path->source);
    write_gid(body + REQUEST_RECEIVER_GID, path->ipv6, &path->destination);
    put_be32(body + REQUEST_FLOW_LABEL, message->flow_label << 12);
    body[REQUEST_TRAFFIC_CLASS] = message->traffic_class;
    body[REQUEST_ACK_TIMEOUT] = (uint8_t)(message->ack_timeout << 3);
}

/* The zeros that are left decline any vendor's enhanced connection establishment. */
static void write_reply(uint8_t *body, const struct udp_spec *path,
                        const struct cm_message *message)
{
    put_be32(body + REPLY_QUEUE_PAIR, message->queue_pair << 8);
    put_be32(body + REPLY_SEQUENCE, message->first_sequence << 8);
    body[REPLY_RESOURCES] = message->responder_resources;
    body[REPLY_DEPTH] = message->initiator_depth;
    body[REPLY_ACK_DELAY] = ACK_DELAY << 3;
    body[REPLY_NOT_READY_RETRIES] = MOST_RETRIES << 5;
    memcpy(body + REPLY_GUID + 2, path->ethernet.source.bytes, MAC_BYTES);
}

size_t cm_write(uint8_t bytes[TRANSPORT_LONGEST_LENGTH], const struct udp_spec *path,
                const struct cm_message *message)
{
    uint8_t mad[CM_MESSAGE_BYTES] = {0};
    uint8_t *body = mad + MAD_HEADER_BYTES;
    put_be32(mad, MAD_SEND_OF_CM);
    put_be64(mad + MAD_TRANSACTION, message->transaction);
    put_be16(mad + MAD_ATTRIBUTE, (uint16_t)message->kind);
    put_be32(body, message->sender_id);
    put_be32(body + RECEIVER_ID, message->receiver_id);
    if (message->kind == CM_REQUEST)
        write_request(body, path, message);
    else if (message->kind == CM_REPLY)
        write_reply(body, path, message);
    else if (message->kind == CM_REJECT)
        put_be16(body + REJECT_REASON, message->reason);
    else if (message->kind == CM_DISCONNECT)
        put_be32(body + DISCONNECT_QUEUE_PAIR, message->queue_pair << 8);
    return transport_write(bytes, path,
                           &(struct transport_packet){.operation = OPERATION_DATAGRAM,
                                                      .queue_pair = CM_QUEUE_PAIR,
                                                      .payload = mad,
                                                      .payload_bytes = sizeof(mad)});
}
