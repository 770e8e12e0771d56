/* A card with a pair of queues for each of several cores: steering, and scheduled sending. */
#include "tests/unit/fakes/cards.h"
#include "traffic/frame/roce.h"

enum {
    QUEUES = FAKE_QUEUES - 1, /* the last is for control frames */
    TEST_FLOW_PORT = 49152
};

static struct dpdk *open_queues(bool steers)
{
    return open_with(&(struct dpdk_request){
        .core_count = FAKE_QUEUES, .steers = steers, .wants_timestamps = true});
}

static void send_from(struct port *port, struct udp_spec udp, picos launch_at)
{
    struct roce_spec spec = {.udp = udp, .opcode = ROCE_SEND_ONLY};
    struct roce_frame frame;
    spec.udp.ethernet.destination = (struct mac){{2, 0, 0, 0, 0, 1}};
    roce_fit(&spec, 128);
    roce_build(&frame, &spec);
    const struct frame_run run = run_of(&frame.template, 0, 1);
    assert_int_equal(
        port_send(port, QUEUE_DATA, &(struct port_burst){&run, 1, .launch_at = launch_at}), 1);
}

static size_t queue_reached(struct dpdk *dpdk, struct udp_spec udp)
{
    struct port_frame frames[PORT_BURST];
    size_t queue = 0;
    send_from(dpdk_port(dpdk, 0, udp.source_port % QUEUES), udp, 0);
    fake.now += MILLISECOND;
    while (queue < QUEUES && port_receive(dpdk_port(dpdk, 1, queue), frames) == 0)
        queue++;
    return queue;
}

TEST(a_card_steers_the_scheduled_flows_and_nothing_else)
{
    static const enum make makes[] = {MLX5, ICE};
    for (size_t i = 0; i < COUNT_OF(makes); i++) {
        fake_plug_in(makes[i]);
        struct dpdk *dpdk = open_queues(true);
        assert_int_equal(fake.cards[1].rx_queues, QUEUES);
        for (int kind = 0; kind < 4; kind++) {
            struct udp_spec udp = {.ethernet = {.tagged = kind & 1, .vlan = 5}, .ipv6 = kind & 2};
            for (unsigned n = 0; n <= STEERED_PORTS; n++) {
                udp.source_port = (uint16_t)(FIRST_STEERED_PORT + n);
                assert_int_equal(queue_reached(dpdk, udp), n < STEERED_PORTS ? n % QUEUES : 0);
            }
            udp.source_port = TEST_FLOW_PORT;
            assert_int_equal(queue_reached(dpdk, udp), 0);
        }
        dpdk_close(dpdk);
    }
}

TEST(a_card_that_takes_no_rule_gives_all_to_its_first_queue)
{
    fake_plug_in(BNXT);
    struct dpdk *dpdk = open_queues(true);
    for (uint16_t n = 0; n < (uint16_t)QUEUES; n++)
        assert_int_equal(
            queue_reached(dpdk, (struct udp_spec){.source_port = FIRST_STEERED_PORT + n}), 0);
    dpdk_close(dpdk);
}

TEST(a_card_that_need_not_steer_hashes)
{
    fake_plug_in(MLX5);
    struct dpdk *dpdk = open_queues(false);
    assert_int_equal(fake.cards[1].rule_count, 0);
    assert_int_not_equal(queue_reached(dpdk, (struct udp_spec){.source_port = TEST_FLOW_PORT}), 0);
    dpdk_close(dpdk);
}

TEST(each_queue_waits_for_its_launch_time_and_no_later_frame_does)
{
    const picos wait = 50 * MICROSECOND;
    fake_plug_in(MLX5);
    fake.waits_on_time = true;
    struct dpdk *dpdk = open_queues(true);
    assert_true(port_abilities(port_a(dpdk))->launches);
    for (size_t queue = 0; queue < QUEUES; queue++) {
        struct port *port = dpdk_port(dpdk, 0, queue);
        struct port_frame frames[PORT_BURST];
        picos reading = 0;
        assert_true(port_read_clock(port_a(dpdk), &reading));
        const picos due = fake.now + wait;
        send_from(port, (struct udp_spec){0}, reading + wait);
        assert_in_range(fake_next_arrival(), due - 50 * NANOSECOND, due + 50 * NANOSECOND);
        fake.now += MILLISECOND;
        assert_int_equal(port_receive(port_b(dpdk), frames), 1);
        /* This one takes the same buffer. */
        send_from(port, (struct udp_spec){0}, 0);
        assert_int_equal(port_receive(port_b(dpdk), frames), 1);
    }
    dpdk_close(dpdk);
}

TEST(a_card_that_cannot_schedule_is_not_asked_to)
{
    fake_plug_in(MLX5);
    struct dpdk *dpdk = open_queues(true);
    assert_false(port_abilities(port_a(dpdk))->launches);
    dpdk_close(dpdk);
}

TEST(mlx5_does_not_schedule_where_it_may_wait_on_another_clock)
{
    for (int point_release = 1; point_release <= 2; point_release++) {
        fake_plug_in(MLX5);
        fake.waits_on_time = true;
        fake.point_release = point_release;
        struct dpdk *dpdk = open_queues(true);
        assert_int_equal(port_abilities(port_a(dpdk))->launches, point_release == 2);
        dpdk_close(dpdk);
    }
}

static struct dpdk *open_igc(int release, bool is_cyclic, int64_t mtu)
{
    fake_plug_in(IGC);
    fake.release = release;
    return open_with(&(struct dpdk_request){
        .wants_timestamps = true, .wants_launch_times = is_cyclic, .mtu = mtu});
}

TEST(igc_takes_launch_times_only_where_they_work_and_are_wanted)
{
    static const struct {
        int release;
        bool is_cyclic;
        int64_t mtu;
    } unfit[] = {{2211, true, 1500},
                 {2411, true, 1500},
                 {2603, true, 1500},
                 {2607, true, 9000},
                 {2607, false, 1500}};
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        struct dpdk *dpdk = open_igc(unfit[i].release, unfit[i].is_cyclic, unfit[i].mtu);
        assert_int_equal(port_abilities(port_a(dpdk))->launch_error, 0);
        assert_int_equal(port_abilities(port_a(dpdk))->rx_timestamps, unfit[i].release >= 2411);
        assert_false(fake.cards[0].conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP);
        dpdk_close(dpdk);
    }
}

TEST(an_igc_frame_leaves_at_its_time_and_holds_no_later_one_back)
{
    const picos wait = 50 * MICROSECOND;
    struct dpdk *dpdk = open_igc(2607, true, 1500);
    struct port_frame frames[PORT_BURST];
    picos at_a = 0;
    picos at_b = 0;
    assert_true(port_abilities(port_a(dpdk))->launch_error > 0);
    assert_true(port_read_clock(port_b(dpdk), &at_b));
    const picos read_at = fake.now;
    assert_true(port_read_clock(port_a(dpdk), &at_a));
    const picos due = fake.now + wait;
    send_from(port_a(dpdk), (struct udp_spec){0}, at_a + wait);
    fake.now += MILLISECOND;
    assert_int_equal(port_receive(port_b(dpdk), frames), 1);
    assert_true(frames[0].timestamped);
    assert_between(frames[0].timestamp - at_b - FAKE_CABLE_TIME, due - read_at - 2 * NANOSECOND,
                   due - read_at + 2 * NANOSECOND);
    /* Shortly before the same time in the card's next cycle. */
    fake.now = due + SECOND - wait;
    for (int i = 0; i < 2; i++) {
        send_from(port_a(dpdk), (struct udp_spec){0}, 0);
        assert_int_equal(port_receive(port_b(dpdk), frames), 1);
    }
    dpdk_close(dpdk);
}

RUN_TESTS(CASE(a_card_steers_the_scheduled_flows_and_nothing_else),
          CASE(a_card_that_takes_no_rule_gives_all_to_its_first_queue),
          CASE(a_card_that_need_not_steer_hashes),
          CASE(each_queue_waits_for_its_launch_time_and_no_later_frame_does),
          CASE(a_card_that_cannot_schedule_is_not_asked_to),
          CASE(mlx5_does_not_schedule_where_it_may_wait_on_another_clock),
          CASE(igc_takes_launch_times_only_where_they_work_and_are_wanted),
          CASE(an_igc_frame_leaves_at_its_time_and_holds_no_later_one_back))
