/* The RoCEv2 endpoint's state machines. */
#include "tests/support/check.h"
#include "tests/support/rdma_host.h"
#include "traffic/rdma/fill.h"

static struct host host;
static struct cm_message reply; /* to the latest request */
static const struct connection *connection;

#define HOSTS_FIRST (SEQUENCE_MASK - 1)

static struct cm_message hear_cm(enum cm_kind kind)
{
    struct cm_message message = {0};
    assert_true(host_hear(&host) && cm_parse(&host.heard, &message));
    assert_int_equal(message.kind, kind);
    return message;
}

static void connect_as(uint32_t id, uint16_t port)
{
    host_send_cm(&host, host_request(id, port));
    reply = hear_cm(CM_REPLY);
    host_send_cm(&host, (struct cm_message){CM_READY, id, id, .receiver_id = reply.sender_id});
    connection = endpoint_connection(host.endpoint, reply.queue_pair % MOST_CONNECTIONS);
    assert_int_equal(connection->state, CONNECTION_UP);
}

static void begin(bool ipv6, bool holds_clients)
{
    endpoint_destroy(host.endpoint);
    host = host_open(ipv6, holds_clients);
    connect_as(1, PERFTEST_PORT);
}

/* A whole message, `offset` after the first number. */
static struct transport_packet request(enum operation operation, uint32_t offset, uint32_t bytes)
{
    return (struct transport_packet){operation,
                                     true,
                                     true,
                                     true,
                                     reply.queue_pair,
                                     reply.first_sequence + offset,
                                     {0, 0, bytes},
                                     .payload_bytes = operation == OPERATION_READ ? 0 : bytes};
}

static void write_at(uint32_t offset)
{
    host_send(&host, request(OPERATION_WRITE, offset, 100));
}

static void hear(enum operation operation, uint32_t sequence)
{
    assert_true(host_hear(&host));
    assert_int_equal(host.heard.operation, operation);
    assert_int_equal(host.heard.sequence, sequence & SEQUENCE_MASK);
}

static void hear_ack(uint8_t syndrome, uint32_t offset)
{
    hear(OPERATION_ACK, reply.first_sequence + offset);
    assert_int_equal(host.heard.syndrome, syndrome);
}

static void answer(enum operation operation, uint32_t offset, uint8_t syndrome)
{
    host_send(&host,
              (struct transport_packet){operation, .queue_pair = reply.queue_pair,
                                        .sequence = HOSTS_FIRST + offset, .syndrome = syndrome,
                                        .payload_bytes = operation == OPERATION_ACK ? 0 : 1024});
}

TEST(frames_are_as_hardware_wants_them_in_both_families)
{
    for (int ipv6 = 0; ipv6 < 2; ipv6++) {
        begin(ipv6, false);
        assert_int_equal(reply.responder_resources, 16);
        assert_int_equal(reply.initiator_depth, 2);
        for (uint32_t i = 0; i < 3; i++)
            write_at(i);
        hear_ack(SYNDROME_ACK, 2);
        assert_int_equal(host.heard.message_number, 3);
        assert_int_equal(host.heard.queue_pair, 1);
        assert_int_equal(host.roce.dscp, 26);
        assert_int_equal(host.roce.address_bytes, ipv6 ? 16 : 4);
        assert_int_equal(get_be32(host.roce.bth), 0x1140ffff);
        assert_true(host.roce.source_port >= 0xc000);
        assert_false(host_hear(&host));

        struct transport_packet first = request(OPERATION_WRITE, 3, 1024);
        first.is_last = false;
        host_send(&host, first);
        hear_ack(SYNDROME_ACK, 3);
        assert_int_equal(host.heard.message_number, 3);
    }
}

TEST(a_gap_gets_one_nak_for_each_try_and_nothing_counts_twice)
{
    begin(false, false);
    write_at(0);
    for (int tries = 0; tries < 2; tries++) {
        write_at(2);
        hear_ack(SYNDROME_SEQUENCE_NAK, 1);
        write_at(3);
        assert_false(host_hear(&host));
    }
    for (uint32_t i = 1; i < 4; i++)
        write_at(i);
    hear_ack(SYNDROME_ACK, 3);
    write_at(3);
    hear_ack(SYNDROME_ACK, 3);
    assert_int_equal(connection->counters.payload_bytes, 400);
    assert_int_equal(connection->counters.naks_sent, 2);
    assert_int_equal(connection->counters.retries, 3);
    assert_int_equal(connection->counters.reordered_frames, 0);
}

TEST(a_late_frame_is_no_retry)
{
    begin(false, false);
    write_at(1);
    write_at(0);
    write_at(2);
    assert_int_equal(connection->counters.reordered_frames, 1);
    assert_int_equal(connection->counters.retries + connection->counters.repeated_frames, 0);
}

TEST(a_withheld_frame_is_timed)
{
    begin(false, false);
    const struct frame_run *runs = NULL;
    endpoint_withhold(host.endpoint, connection, false);
    host.now = 10;
    write_at(0);
    write_at(1);
    /* The port does not take the NAK at first. */
    assert_int_equal(endpoint_output(host.endpoint, 15, 0, &runs), 1);
    endpoint_sent(host.endpoint, 0);
    assert_true(endpoint_is_blocked(host.endpoint) && connection->withheld.nak_at == NEVER);
    host.now = 20;
    hear_ack(SYNDROME_SEQUENCE_NAK, 0);
    host.now = 30;
    write_at(0);
    hear_ack(SYNDROME_ACK, 0);
    assert_int_equal(connection->withheld.sequence, reply.first_sequence);
    assert_true(connection->withheld.at == 10 && connection->withheld.nak_at == 20 &&
                connection->withheld.resent_at == 30);
}

TEST(a_nak_can_be_held_back)
{
    begin(false, false);
    endpoint_withhold(host.endpoint, connection, true);
    write_at(0);
    write_at(1);
    assert_false(host_hear(&host));
    endpoint_release_nak(host.endpoint, connection);
    hear_ack(SYNDROME_SEQUENCE_NAK, 0);
}

TEST(a_host_that_leaves_a_message_unfinished_has_fallen_silent)
{
    begin(false, false);
    write_at(0);
    hear_ack(SYNDROME_ACK, 0);
    host.now += 60 * SECOND;
    struct transport_packet first = request(OPERATION_WRITE, 1, 1024);
    first.is_last = first.wants_ack = false;
    assert_false(host_hear(&host));
    host_send(&host, first);
    host.now += 20 * MILLISECOND;
    assert_false(host_hear(&host));
    assert_int_equal(connection->fault, NO_CONNECTION_FAULT);
    host.now += 13 * SECOND;
    assert_false(host_hear(&host));
    assert_int_equal(connection->fault, HOST_FELL_SILENT);
}

TEST(responses_obey_a_pause_go_before_later_acks_and_can_be_asked_for_again)
{
    begin(false, false);
    host_send(&host, request(OPERATION_READ, 0, 2500));
    write_at(3);
    host.paused_until = MILLISECOND;
    assert_false(host_hear(&host));
    assert_int_equal(endpoint_deadline(host.endpoint), MILLISECOND);
    host.paused_until = 0;
    for (uint32_t i = 0; i < 3; i++)
        hear(OPERATION_READ_RESPONSE, reply.first_sequence + i);
    assert_int_equal(host.heard.payload_bytes, 452);
    hear_ack(SYNDROME_ACK, 3);
    host_send(&host, request(OPERATION_READ, 2, 452));
    hear(OPERATION_READ_RESPONSE, reply.first_sequence + 2);
    assert_true(host.heard.is_first && host.heard.is_last);
    assert_int_equal(connection->counters.payload_bytes, 2600);
    assert_int_equal(connection->counters.messages, 2);
}

TEST(reads_count_once_when_a_repeated_request_is_lost)
{
    static const uint32_t asked_again[] = {0, 2, 1, 2};
    begin(false, false);
    for (uint32_t i = 0; i < 3; i++)
        host_send(&host, request(OPERATION_READ, i, 100));
    for (size_t i = 0; i < COUNT_OF(asked_again); i++) {
        host_send(&host, request(OPERATION_READ, asked_again[i], 100));
        hear(OPERATION_READ_RESPONSE, reply.first_sequence + asked_again[i]);
    }
    assert_int_equal(connection->counters.payload_bytes, 300);
    assert_int_equal(connection->counters.messages, 3);
}

TEST(a_read_that_is_asked_for_again_in_parts_is_one_message)
{
    begin(false, false);
    host_send(&host, request(OPERATION_READ, 0, 1500));
    for (uint32_t part = 0; part < 2; part++) {
        host_send(&host, request(OPERATION_READ, part, part == 0 ? 1024 : 476));
        hear(OPERATION_READ_RESPONSE, reply.first_sequence + part);
        assert_int_equal(connection->counters.messages, part);
    }
    assert_int_equal(connection->counters.payload_bytes, 1500);
}

TEST(a_ce_mark_gets_a_cnp_in_its_own_class)
{
    begin(false, false);
    host.path.ecn = ECN_CE;
    write_at(0);
    write_at(1);
    assert_true(host_hear(&host));
    assert_true(host.roce.opcode == ROCE_CNP && host.roce.dscp == 48 && host.roce.queue_pair == 1);
    hear_ack(SYNDROME_ACK, 1);
    assert_int_equal(connection->counters.ce_frames, 2);
}

static void assert_refused(struct cm_message message, uint16_t reason)
{
    host_send_cm(&host, message);
    assert_int_equal(hear_cm(CM_REJECT).reason, reason);
}

TEST(what_can_not_be_served_is_refused)
{
    begin(false, false);
    struct cm_message odd = host_request(2, PERFTEST_PORT);
    odd.path_mtu = 4096;
    assert_refused(odd, CM_INVALID_MTU);
    odd.is_reliable = false;
    assert_refused(odd, CM_INVALID_TRANSPORT);
    struct transport_packet middle = request(OPERATION_WRITE, 0, 1024);
    middle.is_first = middle.is_last = false;
    host_send(&host, middle);
    hear_ack(SYNDROME_INVALID_REQUEST, 0);

    for (uint32_t id = 2; id <= MOST_CONNECTIONS; id++)
        connect_as(id, PERFTEST_PORT);
    assert_refused(host_request(5000, PERFTEST_PORT), CM_NO_QUEUE_PAIR);
    host_send_cm(&host, (struct cm_message){CM_DISCONNECT, 7, MOST_CONNECTIONS,
                                            .receiver_id = reply.sender_id});
    assert_int_equal(hear_cm(CM_DISCONNECTED).transaction, 7);
    connect_as(5000, PERFTEST_PORT);
}

TEST(only_frames_between_us_and_the_host_are_taken)
{
    begin(false, false);
    const struct udp_spec right = host.path;
    for (int wrong = 0; wrong < 4; wrong++) {
        host.path = right;
        (*(uint8_t *[]){&host.path.source_host, &host.path.destination_host,
                        host.path.ethernet.source.bytes + 5,
                        host.path.ethernet.destination.bytes + 5}[wrong])++;
        assert_int_equal(host_send(&host, request(OPERATION_WRITE, 0, 8)), NOT_FOR_ENDPOINT);
        host_send_cm(&host, (struct cm_message){CM_REJECT, 1, 1, .receiver_id = reply.sender_id});
    }
    host.path = right;
    uint8_t bytes[TRANSPORT_LONGEST_LENGTH];
    const struct cm_message second = host_request(2, PERFTEST_PORT);
    const size_t length = cm_write(bytes, &host.path, &second);
    host_send_bytes(&host, bytes, length - 1);
    bytes[length - 1]++;
    host_send_bytes(&host, bytes, length);
    host.path.ethernet.source.bytes[0] |= 1;
    host_send_cm(&host, second);
    assert_false(host_hear(&host));
    assert_int_equal(endpoint_counters(host.endpoint)->bad_frames, 3);
    assert_int_equal(connection->state, CONNECTION_UP);
}

TEST(a_reply_is_repeated_until_the_host_is_given_up)
{
    begin(false, false);
    host_send_cm(&host, host_request(2, PERFTEST_PORT));
    const uint32_t queue_pair = hear_cm(CM_REPLY).queue_pair;
    host_send_cm(&host, host_request(2, PERFTEST_PORT));
    int replies = 0;
    for (; host.now < 20 * SECOND; host.now += 100 * MILLISECOND)
        replies += host_hear(&host) && get_be32(host.heard.payload + 36) >> 8 == queue_pair;
    assert_int_equal(replies, 15);
    assert_int_equal(endpoint_counters(host.endpoint)->closed, 1);
}

static struct cm_message dialogue;

static void say(uint32_t offset, const void *bytes, size_t length)
{
    host_send(&host,
              (struct transport_packet){OPERATION_SEND, true, true, true, dialogue.queue_pair,
                                        dialogue.first_sequence + offset, .payload = bytes,
                                        .payload_bytes = length});
    hear(OPERATION_ACK, dialogue.first_sequence + offset);
}

static void hear_echo(uint32_t offset)
{
    hear(OPERATION_SEND, HOSTS_FIRST + offset);
    host_send(&host, (struct transport_packet){OPERATION_ACK, .queue_pair = dialogue.queue_pair,
                                               .sequence = HOSTS_FIRST + offset});
}

/* Queue pair 2, key 7 and address 0x1000. */
static const uint8_t keys[56] = {[11] = 2, [19] = 7, [30] = 0x10};

static void begin_perftest(bool holds_clients)
{
    begin(false, holds_clients);
    dialogue = reply;
    say(0, (char[16]){"6.06"}, 16);
    hear_echo(0);
    connect_as(2, PERFTEST_PORT);
    assert_null(endpoint_data_connection(host.endpoint));
    say(1, keys, sizeof(keys));
}

/* The host serves two READs at once, of 1,000 frames each. */
TEST(reads_that_may_have_run_out_are_counted)
{
    begin_perftest(true);
    endpoint_start_stream(host.endpoint, connection, OPERATION_READ, 1024000, 8);
    while (host_hear(&host))
        continue;
    answer(OPERATION_READ_RESPONSE, 0, 0);
    endpoint_check_reads(host.endpoint, (struct span){host.now + 1, host.now + MICROSECOND});
    assert_int_equal(endpoint_counters(host.endpoint)->late_reads, 0);
    endpoint_check_reads(host.endpoint, (struct span){host.now + 1, host.now + SECOND});
    assert_int_equal(endpoint_counters(host.endpoint)->late_reads, 1);
}

TEST(a_held_client_is_read_from_through_loss_and_pauses)
{
    begin_perftest(true);
    assert_false(host_hear(&host));
    assert_ptr_equal(endpoint_data_connection(host.endpoint), connection);
    endpoint_start_stream(host.endpoint, connection, OPERATION_READ, 3072, 8);
    hear(OPERATION_READ, HOSTS_FIRST);
    hear(OPERATION_READ, HOSTS_FIRST + 3);
    assert_false(host_hear(&host));

    answer(OPERATION_READ_RESPONSE, 0, 0);
    answer(OPERATION_READ_RESPONSE, 2, 0);
    answer(OPERATION_READ_RESPONSE, 3, 0);
    hear(OPERATION_READ, HOSTS_FIRST + 1);
    assert_true(host.heard.buffer.address == 0x1400 && host.heard.buffer.key == 7 &&
                host.heard.buffer.bytes == 2048);
    hear(OPERATION_READ, HOSTS_FIRST + 3);
    host.now += 60 * SECOND;
    endpoint_excuse_silence(host.endpoint, host.now);
    assert_false(host_hear(&host));

    endpoint_stop_stream(host.endpoint, connection);
    for (uint32_t i = 1; i < 5; i++)
        answer(OPERATION_READ_RESPONSE, i, 0);
    host.now += SECOND;
    hear(OPERATION_READ, HOSTS_FIRST + 5);
    answer(OPERATION_READ_RESPONSE, 5, 0);
    assert_int_equal(endpoint_outstanding(host.endpoint, connection), 0);
    assert_int_equal(connection->counters.payload_bytes, 2 * 3072);
    endpoint_release_clients(host.endpoint);
    hear_echo(1);
}

static enum operation begin_fill(int64_t frame_bytes, uint32_t offset)
{
    struct roce_frame fill;
    uint32_t first = 0;
    struct buffer_label label = {0};
    const enum operation operation =
        endpoint_begin_fill(host.endpoint, connection, frame_bytes, &fill, &first);
    memset(host.frame, 0, sizeof(host.frame));
    template_write(&fill.template, first + 5, 77, host.frame, &label);
    assert_true(ethernet_parse(host.frame, fill.template.length, &host.ethernet) &&
                roce_parse(&host.ethernet, &host.roce) && transport_parse(&host.roce, &host.heard));
    assert_int_equal(fill.template.length + FCS_BYTES, frame_bytes);
    assert_int_equal(roce_check_icrc(&host.roce), ROCE_ICRC_RIGHT);
    assert_int_equal(host.heard.sequence, (HOSTS_FIRST + offset + 5) & SEQUENCE_MASK);
    assert_true(host.heard.operation == operation && host.heard.queue_pair == 2);
    return operation;
}

/* Sends ten frames, and hears the WRITE that follows them. */
static void end_fill(uint32_t offset)
{
    endpoint_end_fill(host.endpoint, connection, 10, host.now);
    hear(OPERATION_WRITE, HOSTS_FIRST + offset);
}

static void assert_fill(uint32_t last_offset, int64_t taken, bool had_gap)
{
    answer(OPERATION_ACK, last_offset, SYNDROME_ACK);
    assert_int_equal(endpoint_outstanding(host.endpoint, connection), 0);
    assert_int_equal(endpoint_fill_count(host.endpoint, connection).taken, taken);
    assert_int_equal(endpoint_fill_count(host.endpoint, connection).had_gap, had_gap);
}

TEST(a_connection_goes_on_from_where_the_host_lost_a_fill)
{
    begin_perftest(true);
    assert_int_equal(begin_fill(2000, 0), OPERATION_WRITE);
    assert_true(host.heard.payload_bytes == 1024 && host.heard.buffer.bytes == 1024 &&
                host.heard.buffer.key == 7);
    end_fill(10);
    assert_fill(10, 10, false);

    assert_int_equal(begin_fill(82, 11), OPERATION_WRITE);
    end_fill(21);
    answer(OPERATION_ACK, 18, SYNDROME_SEQUENCE_NAK);
    hear(OPERATION_WRITE, HOSTS_FIRST + 18);
    assert_fill(18, 7, false);

    assert_int_equal(begin_fill(81, 19), OPERATION_SEND);
    answer(OPERATION_ACK, 19, SYNDROME_NOT_READY);
    end_fill(19);
    assert_fill(19, 0, true);
}

TEST(our_writes_go_back_at_a_nak_and_end_at_a_refusal)
{
    begin_perftest(true);
    endpoint_start_stream(host.endpoint, connection, OPERATION_WRITE, 2048, 1);
    hear(OPERATION_WRITE, HOSTS_FIRST);
    hear(OPERATION_WRITE, HOSTS_FIRST + 1);
    answer(OPERATION_ACK, 1, SYNDROME_SEQUENCE_NAK);
    hear(OPERATION_WRITE, HOSTS_FIRST + 1);
    answer(OPERATION_ACK, 1, SYNDROME_NOT_READY);
    assert_false(host_hear(&host));
    host.now += 20 * MILLISECOND;
    hear(OPERATION_WRITE, HOSTS_FIRST + 1);
    answer(OPERATION_ACK, 1, SYNDROME_ACK);
    hear(OPERATION_WRITE, HOSTS_FIRST + 2);
    hear(OPERATION_WRITE, HOSTS_FIRST + 3);
    answer(OPERATION_ACK, 2, SYNDROME_INVALID_REQUEST);
    assert_int_equal(hear_cm(CM_DISCONNECT).queue_pair, 2);
    assert_int_equal(connection->fault, HOST_REFUSED_REQUEST);
}

TEST(a_finished_client_has_its_data_connection_closed)
{
    begin_perftest(false);
    hear_echo(1);
    host.now += SECOND;
    write_at(0);
    hear_ack(SYNDROME_ACK, 0);
    host.now += 10 * SECOND;
    assert_false(host_hear(&host));
    say(2, keys, sizeof(keys));
    hear_echo(2);
    host.now += 10 * SECOND;
    assert_int_equal(hear_cm(CM_DISCONNECT).queue_pair, 2);
}

RUN_TESTS(CASE(a_connection_goes_on_from_where_the_host_lost_a_fill),
          CASE(frames_are_as_hardware_wants_them_in_both_families),
          CASE(a_gap_gets_one_nak_for_each_try_and_nothing_counts_twice),
          CASE(a_late_frame_is_no_retry), CASE(a_withheld_frame_is_timed),
          CASE(a_nak_can_be_held_back), CASE(reads_that_may_have_run_out_are_counted),
          CASE(a_host_that_leaves_a_message_unfinished_has_fallen_silent),
          CASE(responses_obey_a_pause_go_before_later_acks_and_can_be_asked_for_again),
          CASE(reads_count_once_when_a_repeated_request_is_lost),
          CASE(a_read_that_is_asked_for_again_in_parts_is_one_message),
          CASE(a_ce_mark_gets_a_cnp_in_its_own_class), CASE(what_can_not_be_served_is_refused),
          CASE(only_frames_between_us_and_the_host_are_taken),
          CASE(a_reply_is_repeated_until_the_host_is_given_up),
          CASE(a_held_client_is_read_from_through_loss_and_pauses),
          CASE(our_writes_go_back_at_a_nak_and_end_at_a_refusal),
          CASE(a_finished_client_has_its_data_connection_closed))
