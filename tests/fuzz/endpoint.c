/* The input is a host's steps against the RoCEv2 endpoint, each a kind, a length and its bytes.
 * Most kinds begin from a frame that is right, and have their ICRC mended, so as to get past the
 * first checks. Whatever the endpoint sends must be well formed. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/rdma_host.h"
#include "traffic/rdma/fill.h"

enum {
    MOST_PEERS = 4,
    MOST_FRAMES_HEARD = 80,
    FIELD_BYTES = 8,
};

enum step_kind {
    RAW_FRAME,
    MANAGER_MESSAGE,
    PACKET,
    CHANGED_PACKET,
    WAIT,
    STREAM,
    STEPS
};

/* An endpoint takes long to make, so one serves every input, and each leaves it with no connection.
 */
static struct host host;

static struct peer {
    struct cm_message reply;
    uint32_t sequences[2]; /* of its next request, and of its next answer */
} peers[MOST_PEERS];

static void hear_all(void)
{
    struct cm_message message;
    for (int i = 0; i < MOST_FRAMES_HEARD && host_hear(&host); i++) {
        REQUIRE((host.ethernet.header.destination.bytes[0] & 1) == 0);
        if (cm_parse(&host.heard, &message) && message.kind == CM_REPLY)
            peers[message.receiver_id % MOST_PEERS] =
                (struct peer){message, {message.first_sequence, host_request(0, 0).first_sequence}};
    }
}

/* Each three bytes are a place in the frame, and the bits to flip there. */
static void send_changed(uint8_t *frame, size_t length, const uint8_t *changes, size_t count)
{
    for (size_t at = 0; at + 3 <= count; at += 3)
        frame[get_be16(changes + at) % length] ^= changes[at + 2];
    mend_icrc(frame, length);
    host_send_bytes(&host, frame, length);
}

static size_t write_packet(uint8_t *frame, struct peer *peer, const uint8_t *fields,
                           const uint8_t *payload)
{
    const enum operation operation = OPERATION_SEND + fields[0] % OPERATION_ACK;
    uint32_t *sequence = &peer->sequences[operation >= OPERATION_READ_RESPONSE];
    *sequence += fields[2] < 128 ? fields[2] : fields[2] - 256U;
    return transport_write(
        frame, &host.path,
        &(struct transport_packet){operation,
                                   fields[1] & 1,
                                   fields[1] & 2,
                                   fields[1] & 4,
                                   peer->reply.queue_pair,
                                   (*sequence)++,
                                   {0, 0, (uint32_t)fields[3] << fields[4] % 25},
                                   fields[5],
                                   .payload = payload,
                                   .payload_bytes = get_be16(fields + 6) % (LARGEST_PATH_MTU + 1)});
}

static void take_step(uint8_t kind, const uint8_t *bytes, size_t length)
{
    const uint32_t id = kind / STEPS % MOST_PEERS;
    struct peer *peer = &peers[id];
    const struct connection *connection =
        endpoint_connection(host.endpoint, peer->reply.queue_pair % MOST_CONNECTIONS);
    uint8_t frame[TRANSPORT_LONGEST_LENGTH];
    uint8_t fields[FIELD_BYTES + LARGEST_PATH_MTU] = {0};
    const size_t rest = length > FIELD_BYTES ? length - FIELD_BYTES : 0;
    memcpy(fields, bytes, length);
    struct cm_message message = host_request(id, fields[1] & 1 ? RPING_PORT : PERFTEST_PORT);
    message.kind = CM_REQUEST + fields[0] % 8;
    message.receiver_id = peer->reply.sender_id;
    switch (kind % STEPS) {
    case RAW_FRAME:
        host_send_bytes(&host, bytes, length);
        break;
    case MANAGER_MESSAGE:
        send_changed(frame, cm_write(frame, &host.path, &message), fields + FIELD_BYTES, rest);
        break;
    case PACKET:
        host_send_bytes(&host, frame, write_packet(frame, peer, fields, fields + FIELD_BYTES));
        break;
    case CHANGED_PACKET:
        send_changed(frame, write_packet(frame, peer, fields, NULL), fields + FIELD_BYTES, rest);
        break;
    case WAIT:
        host.now += MICROSECOND << fields[0] % 26;
        break;
    default:
        if (fields[0] & 8)
            endpoint_begin_fill(host.endpoint, connection,
                                MIN_FRAME_BYTES + get_be16(fields + 4) % LARGEST_PATH_MTU,
                                &(struct roce_frame){0}, &(uint32_t){0});
        if (fields[0] & 16)
            endpoint_end_fill(host.endpoint, connection, fields[6], host.now);
        if (fields[0] & 2)
            endpoint_withhold(host.endpoint, connection, (fields[0] & 4) != 0);
        endpoint_start_stream(host.endpoint, connection,
                              fields[0] & 1 ? OPERATION_WRITE : OPERATION_READ,
                              get_be16(fields + 2), fields[1]);
    }
    hear_all();
}

static void close_all(int64_t accepted_before)
{
    const struct endpoint_counters *counters = endpoint_counters(host.endpoint);
    for (int64_t i = accepted_before; i < counters->accepted; i++) {
        const struct connection *connection =
            endpoint_connection(host.endpoint, (size_t)i % MOST_CONNECTIONS);
        for (const struct peer *peer = peers; peer < peers + MOST_PEERS; peer++)
            if (peer->reply.queue_pair == connection->queue_pair)
                host_send_cm(&host, (struct cm_message){CM_REJECT, 0, peer->reply.receiver_id,
                                                        .receiver_id = peer->reply.sender_id});
    }
    hear_all();
    if (counters->closed == counters->accepted && host.now < 100000 * SECOND && !host_hear(&host))
        return;
    endpoint_destroy(host.endpoint);
    host.endpoint = NULL;
}

void fuzz_endpoint(const uint8_t *bytes, size_t length)
{
    if (length == 0)
        return;
    if (!host.endpoint)
        host = host_open(false, true);
    host.path.ipv6 = bytes[0] & 1;
    host.path.ethernet.tagged = bytes[0] & 2;
    host.path.ecn = bytes[0] >> 2 & 3;
    memset(peers, 0, sizeof(peers));
    const int64_t accepted = endpoint_counters(host.endpoint)->accepted;
    for (size_t at = 1; at + 2 <= length && at + 2 + bytes[at + 1] <= length;
         at += 2 + (size_t)bytes[at + 1])
        take_step(bytes[at], bytes + at + 2, bytes[at + 1]);
    close_all(accepted);
}
