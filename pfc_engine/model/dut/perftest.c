#include "pfc_engine/model/dut/perftest.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "pfc_engine/model/dut/queue_pair.h"
#include "traffic/base/error.h"
#include "traffic/base/memory.h"
#include "traffic/frame/cm.h"
#include "traffic/frame/neighbour.h"

#define ARP_INTERVAL SECOND
#define REQUEST_INTERVAL (4300 * MILLISECOND)
#define ACK_TIMEOUT_UNIT (4096 * NANOSECOND)
#define BUFFER_ADDRESS UINT64_C(0x7f2a40000000)
#define WITHOUT_END (INT64_C(1) << 36)

enum {
    ARP_TRIES = 3,
    REQUEST_TRIES = 16,
    /* Of the connection manager. Not every release of perftest passes -u on to it. */
    ACK_TIMEOUT_CODE = 16,
    HOST_BITS = 0x65, /* by which the last byte of its address differs from the server's */
    FIRST_QUEUE_PAIR = 0x8a0,
    SOURCE_PORT = 0xc000,
    HEADER_ALLOWANCE = 88, /* that Linux leaves between the path MTU and the link's */
    SMALLEST_PATH_MTU = 256,
    KEYS_BYTES = 56,
    QUEUE_PAIR_OFFSET = 8,
    KEY_OFFSET = 16,
    ADDRESS_OFFSET = 24,
    COMMAND_BYTES = 512,
};

enum {
    DIALOGUE,
    DATA,
    CONNECTIONS
};

/* What release 6.06 does with -R. It waits for the server's answer to each message. */
static const struct step {
    enum {
        RESOLVE,
        CONNECT,
        SAY,
        SAY_KEYS,
        TRANSFER,
        EXIT
    } action;
    uint32_t argument; /* the connection, or the message's bytes */
    char text[KEYS_BYTES];
} steps[] = {
    {RESOLVE, 0, ""},
    {CONNECT, DIALOGUE, ""},
    {SAY, 16, "6.06"},
    {SAY, 4, "\0\0\x10"},
    {SAY, 4, "\0\0\0\x40"},
    {SAY, 2, "5"},
    {SAY, KEYS_BYTES, ""},
    {CONNECT, DATA, ""},
    {SAY, KEYS_BYTES, ""},
    {SAY_KEYS, KEYS_BYTES, ""},
    {SAY_KEYS, KEYS_BYTES, ""},
    {SAY_KEYS, KEYS_BYTES, ""},
    {TRANSFER, 0, ""},
    {SAY_KEYS, KEYS_BYTES, ""},
    {SAY, 8, ""},
    {SAY, 8, ""},
    {SAY, 8, ""},
    {SAY, 8, ""},
    {SAY, 8, ""},
    {SAY_KEYS, KEYS_BYTES, ""},
    {EXIT, 0, ""},
};

struct command_line {
    enum operation operation;
    bool uses_cm;
    int64_t traffic_class;
    int64_t message_bytes;
    int64_t messages;
    bool ipv6;
    struct ip_address server;
};

struct perftest {
    struct sim *sim;
    struct perftest_nic nic;
    struct command_line given;
    const struct step *step; /* NULL while no client runs */
    int tries;
    struct timer retry;
    struct udp_spec path;
    uint32_t runs;
    int64_t said;
    uint8_t keys[KEYS_BYTES];
    struct model_queue_pair pairs[CONNECTIONS];
    uint32_t server_ids[CONNECTIONS]; /* while the connection manager has the connection */
    bool is_connected[CONNECTIONS];
};

static void send_bytes(const struct perftest *client, const struct udp_spec *path,
                       const uint8_t *bytes, size_t length)
{
    struct packet *packet = packet_of_bytes(&client->sim->pool, bytes, length);
    packet->priority = path->ethernet.priority;
    packet_deliver(client->nic.send, packet);
}

/* The queue pair's number, which also serves as the connection's ID. */
static uint32_t number_of(const struct perftest *client, size_t connection)
{
    return FIRST_QUEUE_PAIR + CONNECTIONS * client->runs + (uint32_t)connection;
}

/* Close to the end of the numbers, so that every long run wraps. */
static uint32_t first_expected(const struct perftest *client, size_t connection)
{
    return SEQUENCE_MASK - number_of(client, connection);
}

static uint32_t path_mtu(const struct perftest *client)
{
    uint32_t mtu = LARGEST_PATH_MTU;
    while (mtu > SMALLEST_PATH_MTU && mtu + HEADER_ALLOWANCE > client->sim->wiring.mtu)
        mtu /= 2;
    return mtu;
}

static uint8_t traffic_class(const struct perftest *client, size_t connection)
{
    return connection == DATA ? (uint8_t)client->given.traffic_class : 0;
}

static struct udp_spec path_of(const struct perftest *client, size_t connection)
{
    struct udp_spec path = client->path;
    path.dscp = traffic_class(client, connection) >> 2;
    path.ecn = ECN_ECT0;
    path.ethernet.priority = client->sim->wiring.priority_of_dscp[path.dscp];
    path.source_port = (uint16_t)(SOURCE_PORT | number_of(client, connection));
    return path;
}

static void tell_server(const struct perftest *client, size_t connection, struct cm_message message)
{
    uint8_t bytes[TRANSPORT_LONGEST_LENGTH];
    const struct udp_spec path = path_of(client, connection);
    message.sender_id = number_of(client, connection);
    message.receiver_id = client->server_ids[connection];
    if (message.transaction == 0)
        message.transaction = (uint64_t)message.kind << 32 | message.sender_id;
    send_bytes(client, &path, bytes, cm_write(bytes, &path, &message));
}

/* The kernel closes what a program leaves open. */
static void end_client(struct perftest *client)
{
    client->step = NULL;
    timer_cancel(client->sim, &client->retry);
    for (size_t i = CONNECTIONS; i-- > 0;) {
        if (client->is_connected[i])
            tell_server(client, i,
                        (struct cm_message){CM_DISCONNECT,
                                            .queue_pair = client->pairs[i].setup.peer_number});
        client->is_connected[i] = false;
        queue_pair_close(&client->pairs[i]);
    }
}

static void ask_for_server(const struct perftest *client)
{
    uint8_t bytes[NEIGHBOUR_LONGEST_LENGTH];
    const struct neighbour_message question = {.family =
                                                   client->path.ipv6 ? FAMILY_IPV6 : FAMILY_IPV4,
                                               .sender_mac = client->nic.mac,
                                               .sender = client->path.source,
                                               .target = client->path.destination};
    send_bytes(client, &client->path, bytes,
               neighbour_write(bytes, &client->path.ethernet, &question));
}

static void request_connection(const struct perftest *client, size_t connection)
{
    const bool reads = connection == DATA && client->given.operation == OPERATION_READ;
    tell_server(client, connection,
                (struct cm_message){CM_REQUEST, .queue_pair = number_of(client, connection),
                                    .first_sequence = first_expected(client, connection),
                                    .responder_resources = reads ? MODEL_READS_AT_ONCE : 0,
                                    .initiator_depth = reads ? MODEL_READS_AT_ONCE : 0,
                                    .service = CM_TCP_SERVICES + PERFTEST_PORT, .is_reliable = true,
                                    .path_mtu = path_mtu(client),
                                    .flow_label = number_of(client, connection),
                                    .traffic_class = traffic_class(client, connection),
                                    .ack_timeout = ACK_TIMEOUT_CODE});
}

static void try_step(void *context)
{
    struct perftest *client = context;
    const bool resolves = client->step->action == RESOLVE;
    if (client->tries++ == (resolves ? ARP_TRIES : REQUEST_TRIES)) {
        end_client(client);
        return;
    }
    timer_set(client->sim, &client->retry,
              client->sim->now + (resolves ? ARP_INTERVAL : REQUEST_INTERVAL));
    if (resolves)
        ask_for_server(client);
    else
        request_connection(client, client->step->argument);
}

static void begin_step(struct perftest *client, const struct step *step)
{
    client->step = step;
    client->tries = 0;
    timer_cancel(client->sim, &client->retry);
    if (step->action == EXIT) {
        end_client(client);
    } else if (step->action == RESOLVE || step->action == CONNECT) {
        try_step(client);
    } else if (step->action == TRANSFER) {
        queue_pair_post(&client->pairs[DATA],
                        (struct work_request){client->given.operation,
                                              client->pairs[DATA].setup.buffer, NULL,
                                              client->given.messages});
    } else {
        const uint8_t *message = step->action == SAY ? (const uint8_t *)step->text : client->keys;
        client->said++;
        queue_pair_post(
            &client->pairs[DIALOGUE],
            (struct work_request){OPERATION_SEND, {.bytes = step->argument}, message, 1});
    }
}

/* After anything that may have moved a queue pair on. */
static void go_on(void *context)
{
    struct perftest *client = context;
    struct model_queue_pair *dialogue = &client->pairs[DIALOGUE];
    const struct model_queue_pair *data = &client->pairs[DATA];
    if (!client->step)
        return;
    if (client->step->action == TRANSFER) {
        if (!data->is_open)
            end_client(client);
        else if (queue_pair_is_idle(data))
            begin_step(client, client->step + 1);
    } else if (client->step->action >= SAY) {
        if (!dialogue->is_open)
            end_client(client);
        else if (queue_pair_is_idle(dialogue) && dialogue->sends_received >= client->said)
            begin_step(client, client->step + 1);
    }
    for (struct packet *packet; (packet = queue_pair_next_frame(dialogue));)
        packet_deliver(client->nic.send, packet);
    client->nic.ready(client->nic.context);
}

static void open_connection(struct perftest *client, size_t connection,
                            const struct cm_message *reply)
{
    const struct queue_pair_setup setup = {.path = path_of(client, connection),
                                           .number = number_of(client, connection),
                                           .peer_number = reply->queue_pair,
                                           .path_mtu = path_mtu(client),
                                           .first_expected = first_expected(client, connection),
                                           .first_sent = reply->first_sequence,
                                           .ack_timeout = ACK_TIMEOUT_UNIT << ACK_TIMEOUT_CODE,
                                           .buffer = {BUFFER_ADDRESS, number_of(client, DATA) << 8,
                                                      (uint32_t)client->given.message_bytes},
                                           .access = connection == DATA ? client->given.operation
                                                                        : OPERATION_OTHER,
                                           .has_receives = connection == DIALOGUE};
    queue_pair_open(&client->pairs[connection], &setup);
    client->is_connected[connection] = true;
    client->server_ids[connection] = reply->sender_id;
    put_be32(client->keys + QUEUE_PAIR_OFFSET, setup.number);
    put_be32(client->keys + KEY_OFFSET, setup.buffer.key);
    put_be64(client->keys + ADDRESS_OFFSET, setup.buffer.address);
    if (connection == DATA)
        host_dcqcn_aim(client->nic.dcqcn, &setup.path, setup.peer_number, setup.number);
}

/* A disconnected queue pair sends on, because perftest does not watch for that event. */
static void take_cm(struct perftest *client, const struct cm_message *message)
{
    const size_t connection = message->receiver_id - number_of(client, 0);
    if (connection >= CONNECTIONS)
        return;
    const bool awaited = client->step->action == CONNECT && client->step->argument == connection;
    if (message->kind == CM_REPLY && awaited)
        open_connection(client, connection, message);
    if (message->kind == CM_REPLY && client->is_connected[connection])
        tell_server(client, connection,
                    (struct cm_message){CM_READY, .transaction = message->transaction});
    if (message->kind == CM_REPLY && awaited)
        begin_step(client, client->step + 1);
    else if (message->kind == CM_REJECT && awaited)
        end_client(client);
}

static void take_neighbour(struct perftest *client, const struct neighbour_message *message)
{
    if (client->step->action != RESOLVE || !message->is_answer ||
        !ip_address_equal(&message->sender, &client->path.destination))
        return;
    client->path.ethernet.destination = message->sender_mac;
    begin_step(client, client->step + 1);
}

static bool parse_own(const struct perftest *client, const struct ethernet_frame *frame,
                      struct roce_packet *roce)
{
    return client->step && mac_equal(&frame->header.destination, &client->nic.mac) &&
           roce_parse(frame, roce) &&
           memcmp(roce->addresses + roce->address_bytes, &client->path.source,
                  roce->address_bytes) == 0;
}

static bool is_for(const struct model_queue_pair *pair, const struct roce_packet *roce)
{
    return pair->is_open && roce->queue_pair == pair->setup.number;
}

void perftest_receive(struct perftest *client, const struct ethernet_frame *frame)
{
    struct neighbour_message neighbour;
    struct roce_packet roce;
    struct transport_packet packet;
    struct cm_message message;
    if (client->step && neighbour_parse(frame, &neighbour))
        take_neighbour(client, &neighbour);
    if (!parse_own(client, frame, &roce) || !transport_parse(&roce, &packet))
        return;
    struct model_queue_pair *pair = &client->pairs[is_for(&client->pairs[DATA], &roce)];
    if ((!is_for(pair, &roce) && roce.queue_pair != CM_QUEUE_PAIR) ||
        roce_check_icrc(&roce) != ROCE_ICRC_RIGHT)
        return;
    if (pair == &client->pairs[DATA] &&
        (roce.opcode == ROCE_CNP || (packet.operation != OPERATION_OTHER &&
                                     sequence_lead(packet.sequence, pair->expected) == 0)))
        host_dcqcn_hear(client->nic.dcqcn, frame);
    if (is_for(pair, &roce))
        queue_pair_receive(pair, &packet);
    else if (cm_parse(&packet, &message))
        take_cm(client, &message);
    go_on(client);
}

bool perftest_needs_host(const struct perftest *client, const struct ethernet_frame *frame)
{
    const struct model_queue_pair *data = &client->pairs[DATA];
    struct roce_packet roce;
    struct transport_packet packet;
    return parse_own(client, frame, &roce) && is_for(data, &roce) &&
           transport_parse(&roce, &packet) && packet.operation == OPERATION_WRITE &&
           packet.payload_bytes > 0 && sequence_lead(packet.sequence, data->expected) == 0;
}

bool perftest_discards(const struct perftest *client, const struct ethernet_frame *frame)
{
    const struct model_queue_pair *data = &client->pairs[DATA];
    struct roce_packet roce;
    if (!roce_parse(frame, &roce) || roce.queue_pair == CM_QUEUE_PAIR ||
        is_for(&client->pairs[DIALOGUE], &roce))
        return false;
    return !parse_own(client, frame, &roce) || !is_for(data, &roce) ||
           sequence_lead(roce.sequence, data->expected) < 0;
}

struct packet *perftest_next_frame(struct perftest *client)
{
    return queue_pair_next_frame(&client->pairs[DATA]);
}

static void read_word(struct command_line *given, const char *previous, const char *word)
{
    const int64_t number = strtol(word, NULL, 10);
    if (strcmp(word, "ib_read_bw") == 0)
        given->operation = OPERATION_READ;
    else if (strcmp(word, "ib_write_bw") == 0)
        given->operation = OPERATION_WRITE;
    else if (strcmp(word, "-R") == 0)
        given->uses_cm = true;
    else if (strcmp(word, "--run_infinitely") == 0)
        given->messages = WITHOUT_END;
    else if (strcmp(previous, "-T") == 0)
        given->traffic_class = number;
    else if (strcmp(previous, "-s") == 0 && number > 0 && number <= INT32_MAX)
        given->message_bytes = number;
    else if (strcmp(previous, "-n") == 0 && number > 0 && given->messages != WITHOUT_END)
        given->messages = min_i64(number, WITHOUT_END);
    else if (inet_pton(AF_INET6, word, given->server.bytes) == 1)
        given->ipv6 = true;
    else
        inet_pton(AF_INET, word, given->server.bytes);
}

void perftest_start(struct perftest *client, const char *command)
{
    const int vlan = client->sim->wiring.vlan;
    struct command_line given = {.message_bytes = 64 * KIB, .messages = 1000};
    char line[COMMAND_BYTES] = "";
    char *rest = NULL;
    const char *previous = "";
    end_client(client);
    text_append(line, sizeof(line), "%s", command);
    for (const char *word = strtok_r(line, " \t\r\n", &rest); word;
         previous = word, word = strtok_r(NULL, " \t\r\n", &rest))
        read_word(&given, previous, word);
    if (given.operation == OPERATION_OTHER || !given.uses_cm || !ip_address_is_set(&given.server))
        return;
    client->given = given;
    client->runs++;
    client->said = 0;
    client->path = (struct udp_spec){
        .ethernet = {.source = client->nic.mac, .tagged = vlan >= 0, .vlan = (uint16_t)vlan},
        .ipv6 = given.ipv6,
        .source = given.server,
        .destination = given.server,
        .source_port = SOURCE_PORT};
    client->path.source.bytes[(given.ipv6 ? IPV6_ADDRESS_BYTES : IPV4_ADDRESS_BYTES) - 1] ^=
        HOST_BITS;
    begin_step(client, steps);
}

struct perftest *perftest_create(struct sim *sim, struct perftest_nic nic)
{
    struct perftest *client = memory_zeroed(1, sizeof(*client));
    client->sim = sim;
    client->nic = nic;
    client->retry = (struct timer){.fire = try_step, .context = client};
    for (size_t i = 0; i < CONNECTIONS; i++)
        queue_pair_init(&client->pairs[i], sim, (struct queue_pair_hooks){nic.send, go_on, client});
    return client;
}
