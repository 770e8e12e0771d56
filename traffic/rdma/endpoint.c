/* Sorts the frames that arrive to their queue pairs, and lets those take turns to send. */
#include <stdlib.h>

#include "traffic/base/memory.h"
#include "traffic/rdma/endpoint_private.h"

#define TIMER_INTERVAL (10 * MILLISECOND)
#define CNP_INTERVAL (50 * MICROSECOND)
/* How far payloads may run ahead of the link's speed, so that ACKs don't wait behind many. */
#define SEND_AHEAD (20 * MICROSECOND)
#define FULL_RING_WAIT MICROSECOND
/* More than a READ takes to reach a NIC, and its first response to come back. */
#define READ_ROUND_TRIP (50 * MICROSECOND)

enum {
    CNP_DSCP = 48,
    CNP_PRIORITY = 6,
    PARTITION_MASK = 0x7fff,
};

struct endpoint *endpoint_create(const struct endpoint_config *config)
{
    struct endpoint *endpoint = memory_on_own_lines(1, sizeof(*endpoint));
    endpoint->config = *config;
    endpoint->random = random_seeded(config->seed, UDP_PORT_ROCE);
    endpoint->sequence_patch = icrc_patch_at(AETH_BYTES);
    endpoint->aeth_patch = icrc_patch_at(0);
    endpoint->output_at = NEVER;
    for (size_t i = 0; i < ENDPOINT_BURST; i++)
        endpoint->templates[i] = template_of_bytes(endpoint->frames[i], 0);
    return endpoint;
}

void endpoint_destroy(struct endpoint *endpoint)
{
    free(endpoint);
}

static bool has_address(const uint8_t *bytes, size_t length, const struct ip_address *address)
{
    return length == IPV4_ADDRESS_BYTES ? memcmp(bytes, address, IPV4_ADDRESS_BYTES) == 0
                                        : memcmp(bytes, address, IPV6_ADDRESS_BYTES) == 0;
}

static bool is_for_us(const struct endpoint *endpoint, const struct ethernet_frame *frame,
                      const struct roce_packet *roce)
{
    const size_t length = roce->address_bytes;
    const enum ip_family family = length == IPV4_ADDRESS_BYTES ? FAMILY_IPV4 : FAMILY_IPV6;
    return !roce->is_v1 &&
           memcmp(&frame->header.destination, &endpoint->config.mac, MAC_BYTES) == 0 &&
           has_address(roce->addresses + length, length, &endpoint->config.addresses[family]) &&
           (get_be16(roce->bth + 2) & PARTITION_MASK) == PARTITION_MASK;
}

static bool is_from_host(const struct connection *connection, const struct ethernet_frame *frame,
                         const struct roce_packet *roce)
{
    const struct udp_spec *path = &connection->path;
    return path->ipv6 == (roce->address_bytes == IPV6_ADDRESS_BYTES) &&
           has_address(roce->addresses, roce->address_bytes, &path->destination) &&
           memcmp(&frame->header.source, &path->ethernet.destination, MAC_BYTES) == 0;
}

/* An answer to a group's address would reach stations that never asked. */
static bool is_from_one_station(const struct ethernet_frame *frame, const struct roce_packet *roce)
{
    const uint8_t first_multicast = roce->address_bytes == IPV4_ADDRESS_BYTES ? 224 : 255;
    return (frame->header.source.bytes[0] & 1) == 0 && roce->addresses[0] != 0 &&
           roce->addresses[0] < first_multicast;
}

static void take_datagram(struct endpoint *endpoint, const struct ethernet_frame *frame,
                          const struct roce_packet *roce)
{
    struct transport_packet packet;
    struct cm_message message;
    if (!transport_parse(roce, &packet) || roce_check_icrc(roce) != ROCE_ICRC_RIGHT ||
        !is_from_one_station(frame, roce)) {
        endpoint->counters.bad_frames++;
    } else if (cm_parse(&packet, &message)) {
        const struct udp_spec way_back = transport_way_back(frame, roce);
        manager_receive(endpoint, &way_back, &message);
    }
}

static void note_mark(struct endpoint *endpoint, struct queue_pair *pair, picos now)
{
    pair->connection.counters.ce_frames++;
    if (!endpoint->config.sends_cnps || now < pair->responder.next_cnp_at)
        return;
    pair->responder.owes_cnp = true;
    pair->responder.next_cnp_at = now + CNP_INTERVAL;
    wake(endpoint, pair);
}

/* A payload that is discarded is never read, not even for the ICRC: that would take most of the
 * time. A queue pair's first frames are checked, which shows a host that computes it wrongly. */
static bool has_wrong_icrc(const struct queue_pair *pair, const struct roce_packet *roce)
{
    return (pair->dialogue || pair->connection.counters.messages == 0) &&
           roce_check_icrc(roce) != ROCE_ICRC_RIGHT;
}

enum endpoint_frame endpoint_receive(struct endpoint *endpoint, const struct ethernet_frame *frame,
                                     picos now)
{
    struct roce_packet roce;
    struct transport_packet packet;
    if (!roce_parse(frame, &roce) || !is_for_us(endpoint, frame, &roce))
        return NOT_FOR_ENDPOINT;
    if (roce.queue_pair == CM_QUEUE_PAIR) {
        take_datagram(endpoint, frame, &roce);
        return ENDPOINT_CONTROL;
    }
    struct queue_pair *pair = &endpoint->pairs[roce.queue_pair % MOST_CONNECTIONS];
    struct connection *connection = &pair->connection;
    if (connection->state == CONNECTION_UNUSED || connection->queue_pair != roce.queue_pair ||
        !is_from_host(connection, frame, &roce))
        return NOT_FOR_ENDPOINT;
    if (roce.opcode == ROCE_CNP) {
        connection->counters.cnps_received++;
        return ENDPOINT_DATA;
    }
    if (connection->state == CONNECTION_CLOSED || (roce.opcode & ROCE_TRANSPORT_MASK) != 0)
        return ENDPOINT_CONTROL;
    if (!transport_parse(&roce, &packet) || has_wrong_icrc(pair, &roce)) {
        endpoint->counters.bad_frames++;
        return ENDPOINT_CONTROL;
    }
    /* The host's confirmation may have been lost. */
    if (connection->state == CONNECTION_ACCEPTED)
        connection->state = CONNECTION_UP;
    connection->counters.rx_frames++;
    if (roce.ecn == ECN_CE)
        note_mark(endpoint, pair, now);
    if (packet.operation == OPERATION_ACK || packet.operation == OPERATION_READ_RESPONSE)
        requester_receive(endpoint, pair, &packet, now);
    else
        responder_receive(endpoint, pair, &packet, now);
    return pair->dialogue || packet.operation == OPERATION_ACK ? ENDPOINT_CONTROL : ENDPOINT_DATA;
}

/* The responses that were still to come take at least their time on the link. */
void endpoint_check_reads(struct endpoint *endpoint, struct span seen)
{
    const struct queue_pair *pair = endpoint->reader;
    if (!pair || pair->requester.stream_depth == 0)
        return;
    if (seen.low > endpoint->asked_at)
        endpoint->surely_asked = endpoint->asked;
    const int64_t left = max_i64(0, endpoint->surely_asked - pair->requester.acknowledged);
    endpoint->counters.late_reads +=
        left * endpoint->response_time < span_width(seen) + READ_ROUND_TRIP;
}

uint8_t *output_room(struct endpoint *endpoint)
{
    return endpoint->output_count < ENDPOINT_BURST ? endpoint->frames[endpoint->output_count]
                                                   : NULL;
}

void output_add(struct endpoint *endpoint, size_t length)
{
    struct frame_template *template = &endpoint->templates[endpoint->output_count];
    template->head_length = template->length = (uint16_t)length;
    endpoint->runs[endpoint->output_count++] = run_of(template, 0, 1);
}

static size_t write_cnp(struct queue_pair *pair, uint8_t *frame)
{
    struct roce_spec spec = {.udp = pair->connection.path};
    struct roce_frame cnp;
    spec.udp.dscp = CNP_DSCP;
    spec.udp.ethernet.priority = CNP_PRIORITY;
    roce_build_cnp(&cnp, spec, pair->connection.host_queue_pair);
    memcpy(frame, cnp.head, cnp.template.length);
    pair->responder.owes_cnp = false;
    return cnp.template.length;
}

/* Makes the queue pair's next frame, if it has one. Returns when it may have another. */
static picos take_turn(struct endpoint *endpoint, struct queue_pair *pair, picos now,
                       picos paused_until)
{
    const struct responder *responder = &pair->responder;
    const picos payload_at = max_i64(paused_until, endpoint->wire_free_at - SEND_AHEAD);
    uint8_t *frame = output_room(endpoint);
    const struct message *message = NULL;
    size_t length = 0;
    if (!is_open(pair))
        return NEVER;
    if (responder->owes_cnp) {
        length = write_cnp(pair, frame);
    } else if (responder->owed != 0 && responder->read_count == 0) {
        /* An ACK that overtook a READ's responses would say that they were lost. */
        length = responder_write_ack(endpoint, pair, frame);
    } else if (pair->owes_manager && pair->connection.state != CONNECTION_UP) {
        length = manager_write(pair, frame, now);
    } else if (responder->read_count > 0) {
        if (now < payload_at)
            return payload_at;
        length = responder_write_response(pair, frame, now);
    } else if ((message = requester_next(endpoint, pair, now))) {
        if (message->operation == OPERATION_WRITE && now < payload_at)
            return payload_at;
        length = requester_write(pair, message, frame);
    } else {
        return NEVER;
    }
    output_add(endpoint, length);
    if (length > LONGEST_ACK_LENGTH)
        endpoint->wire_free_at = max_i64(endpoint->wire_free_at, now - SEND_AHEAD) +
                                 slot_time((int64_t)length + FCS_BYTES, endpoint->config.speed_bps);
    return responder->owed != 0 || responder->read_count > 0 || pair->owes_manager ||
                   pair->requester.message_count > 0 || pair->requester.stream_depth > 0
               ? now
               : NEVER;
}

static void take_turns(struct endpoint *endpoint, picos now, picos paused_until)
{
    picos next = NEVER;
    for (size_t waiting = 0; waiting < endpoint->turn_count && output_room(endpoint);) {
        struct queue_pair *pair = endpoint->turns[endpoint->first_turn % MOST_CONNECTIONS];
        const picos again = take_turn(endpoint, pair, now, paused_until);
        endpoint->first_turn++;
        endpoint->turn_count--;
        pair->is_queued = false;
        if (again == NEVER)
            continue;
        wake(endpoint, pair);
        waiting = again > now ? waiting + 1 : 0;
        next = again > now ? min_i64(next, again) : next;
    }
    endpoint->output_at = output_room(endpoint) ? next : now;
}

static void check_timers(struct endpoint *endpoint, picos now)
{
    endpoint->timers_at = now + TIMER_INTERVAL;
    for (size_t i = 0; i < endpoint->places_used; i++) {
        struct queue_pair *pair = &endpoint->pairs[i];
        if (pair->connection.state == CONNECTION_UP) {
            responder_check_time(endpoint, pair, now);
            requester_check_time(endpoint, pair, now);
            dialogue_check_time(endpoint, pair, now);
        } else if (is_open(pair)) {
            manager_check_time(endpoint, pair, now);
        }
    }
}

size_t endpoint_output(struct endpoint *endpoint, picos now, picos paused_until,
                       const struct frame_run **runs)
{
    if (now >= endpoint->timers_at)
        check_timers(endpoint, now);
    take_turns(endpoint, now, paused_until);
    endpoint->offered_at = now;
    *runs = endpoint->runs + endpoint->first_unsent;
    return endpoint->output_count - endpoint->first_unsent;
}

void endpoint_sent(struct endpoint *endpoint, size_t count)
{
    endpoint->first_unsent += count;
    if (endpoint->unsent_nak && endpoint->first_unsent > endpoint->unsent_nak_index) {
        endpoint->unsent_nak->nak_at = endpoint->offered_at;
        endpoint->unsent_nak = NULL;
    }
    if (endpoint->first_unsent < endpoint->output_count)
        return;
    endpoint->first_unsent = endpoint->output_count = 0;
    if (endpoint->reader && endpoint->asked != endpoint->reader->requester.next) {
        endpoint->asked = endpoint->reader->requester.next;
        endpoint->asked_at = endpoint->offered_at;
    }
}

bool endpoint_is_blocked(const struct endpoint *endpoint)
{
    return endpoint->output_count > 0;
}

picos endpoint_deadline(const struct endpoint *endpoint)
{
    const struct endpoint_counters *counters = &endpoint->counters;
    if (endpoint_is_blocked(endpoint))
        return endpoint->offered_at + FULL_RING_WAIT;
    return min_i64(endpoint->output_at,
                   counters->accepted > counters->closed ? endpoint->timers_at : NEVER);
}

void endpoint_excuse_silence(struct endpoint *endpoint, picos now)
{
    endpoint->excused_until = now;
}

const struct endpoint_counters *endpoint_counters(const struct endpoint *endpoint)
{
    return &endpoint->counters;
}

const struct connection *endpoint_connection(const struct endpoint *endpoint, size_t index)
{
    return &endpoint->pairs[index].connection;
}

const struct connection *endpoint_data_connection(const struct endpoint *endpoint)
{
    for (size_t i = 0; i < endpoint->places_used; i++) {
        const struct connection *connection = &endpoint->pairs[i].connection;
        if (connection->state == CONNECTION_UP && connection->use == CARRIES_DATA &&
            (connection->is_held || connection->counters.payload_bytes > 0))
            return connection;
    }
    return NULL;
}

void endpoint_start_stream(struct endpoint *endpoint, const struct connection *connection,
                           enum operation operation, uint32_t message_bytes, size_t depth)
{
    struct queue_pair *pair = pair_of(endpoint, connection);
    const int64_t allowed = operation == OPERATION_READ ? max_i64(1, connection->most_reads)
                                                        : MOST_OUTSTANDING_MESSAGES;
    if (!connection->is_held || connection->state != CONNECTION_UP || pair->dialogue ||
        pair->requester.fill.end == OPEN_FILL)
        return;
    pair->requester.stream = (struct message){
        operation, .buffer = {connection->buffer.address, connection->buffer.key, message_bytes}};
    pair->requester.stream_depth =
        (size_t)min_i64((int64_t)depth, min_i64(allowed, MOST_OUTSTANDING_MESSAGES));
    endpoint->reader = operation == OPERATION_READ ? pair : NULL;
    endpoint->response_time = slot_time(connection->path_mtu, endpoint->config.speed_bps);
    endpoint->asked = endpoint->surely_asked = 0;
    wake(endpoint, pair);
}

void endpoint_stop_stream(struct endpoint *endpoint, const struct connection *connection)
{
    pair_of(endpoint, connection)->requester.stream_depth = 0;
}

size_t endpoint_outstanding(const struct endpoint *endpoint, const struct connection *connection)
{
    return endpoint->pairs[connection->queue_pair % MOST_CONNECTIONS].requester.message_count;
}

size_t endpoint_write_now(struct endpoint *endpoint, const struct connection *connection,
                          uint32_t bytes, enum ecn ecn, picos now,
                          uint8_t frame[TRANSPORT_LONGEST_LENGTH])
{
    struct queue_pair *pair = pair_of(endpoint, connection);
    const struct requester *requester = &pair->requester;
    const enum ecn usual = connection->path.ecn;
    if (!requester_has_sent_all(requester) ||
        requester->message_count == MOST_OUTSTANDING_MESSAGES || bytes > connection->path_mtu)
        return 0;
    requester_post(endpoint, pair,
                   (struct message){OPERATION_WRITE, .buffer = {connection->buffer.address,
                                                                connection->buffer.key, bytes}},
                   now);
    const struct message *message = requester_next(endpoint, pair, now);
    pair->connection.path.ecn = ecn;
    const size_t length = message ? requester_write(pair, message, frame) : 0;
    pair->connection.path.ecn = usual;
    return length;
}

void endpoint_withhold(struct endpoint *endpoint, const struct connection *connection,
                       bool holds_nak)
{
    struct queue_pair *pair = pair_of(endpoint, connection);
    pair->responder.withholds = true;
    pair->responder.holds_nak = holds_nak;
    pair->connection.withheld = (struct withheld_frame){0, NEVER, NEVER, NEVER};
    endpoint->unsent_nak = NULL;
}

void endpoint_release_nak(struct endpoint *endpoint, const struct connection *connection)
{
    responder_release_nak(endpoint, pair_of(endpoint, connection));
}

void endpoint_refuse_requests(struct endpoint *endpoint, const struct connection *connection)
{
    pair_of(endpoint, connection)->responder.refuses = true;
}

void endpoint_disconnect(struct endpoint *endpoint)
{
    endpoint->is_closing = true;
    for (size_t i = 0; i < endpoint->places_used; i++)
        manager_disconnect(endpoint, &endpoint->pairs[i]);
}
