/* Each driver's quirks, through the port seam, against cards that behave as its source says. */
#include "tests/unit/fakes/cards.h"
#include "traffic/engine/port_clock.h"

/* From b to a. Returns whether a passed it up. */
static bool send_pause(struct dpdk *dpdk, int pause_class, uint16_t quanta)
{
    uint8_t bytes[PAUSE_LENGTH];
    struct port_frame frames[PORT_BURST];
    const struct pause pause = pause_class == WHOLE_LINK
                                   ? (struct pause){PAUSE_WHOLE_LINK, .quanta = {quanta}}
                                   : pause_for_priority(pause_class, quanta);
    const struct frame_template template = {
        .head = bytes, .head_length = sizeof(bytes), .length = sizeof(bytes)};
    pause_write(bytes, &port_abilities(port_b(dpdk))->mac, &pause);
    assert_int_equal(port_send_run(port_b(dpdk), QUEUE_CONTROL, run_of(&template, 0, 1), false), 1);
    return port_receive(port_a(dpdk), frames) == 1;
}

/* From a to b. */
static struct port_frame send_data(struct dpdk *dpdk, bool timestamp)
{
    static const uint8_t bytes[60] = {2, 0, 0, 0, 0, 1};
    const struct frame_template template = {
        .head = bytes, .head_length = sizeof(bytes), .length = sizeof(bytes)};
    struct port_frame frames[PORT_BURST];
    assert_int_equal(port_send_run(port_a(dpdk), QUEUE_DATA, run_of(&template, 0, 1), timestamp),
                     1);
    assert_int_equal(port_receive(port_b(dpdk), frames), 1);
    return frames[0];
}

static struct pause_counts counts_of(struct dpdk *dpdk, int pause_class)
{
    struct pause_counts counts;
    assert_true(port_read_pause_counts(port_a(dpdk), pause_class, &counts));
    return counts;
}

static struct port_status status_of(struct dpdk *dpdk)
{
    struct port_status status;
    port_status(port_a(dpdk), &status);
    return status;
}

TEST(each_card_is_set_to_pass_pauses_up_where_it_can)
{
    static const bool passes[MAKES] = {[IXGBE] = true, [IGB] = true, [IGC] = true, [EM] = true};
    for (enum make make = 0; make < MAKES; make++) {
        struct dpdk *dpdk = open_new(make);
        assert_int_equal(send_pause(dpdk, LOSSLESS, 100), passes[make]);
        assert_int_equal(fake.cards[0].settings.flow_control.mode,
                         make == ICE ? RTE_ETH_FC_FULL : RTE_ETH_FC_NONE);
        assert_int_equal(port_abilities(port_a(dpdk))->pause_view, PAUSES_UNPROVEN);
        dpdk_close(dpdk);
    }
}

TEST(a_card_says_that_it_drops_our_pauses_just_when_it_does)
{
    static const struct {
        enum make make;
        bool by_name;
    } cases[] = {{I40E, false}, {ICE, false}, {IXGBE, false}, {EM, false},
                 {I40E, true},  {ICE, true},  {IGB, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fake_plug_in(cases[i].make);
        fake.by_name = cases[i].by_name;
        struct dpdk *dpdk = open_with(NULL);
        send_pause(dpdk, LOSSLESS, 100);
        assert_int_equal(port_abilities(port_b(dpdk))->drops_our_pauses,
                         fake.cards[0].xoff[LOSSLESS] == 0);
        dpdk_close(dpdk);
    }
}

TEST(counters_are_found_by_each_drivers_names)
{
    static const struct {
        enum make make;
        int release;
        bool by_name;
        uint64_t xoff, xon;
    } cases[] = {{IXGBE, 2211, false, 5, 2},
                 {I40E, 2211, false, 5, 2},
                 {BNXT, 2211, false, 7, 0},
                 {ICE, 2511, false, 5, 2},
                 {ICE, 2211, true, 5, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fake_plug_in(cases[i].make);
        fake.release = cases[i].release;
        fake.by_name = cases[i].by_name;
        struct dpdk *dpdk = open_with(NULL);
        fake.cards[0].xoff[LOSSLESS] = 5;
        fake.cards[0].xon[LOSSLESS] = 2;
        assert_int_equal(port_abilities(port_a(dpdk))->pause_counting, COUNTS_ALWAYS);
        assert_int_equal(port_abilities(port_a(dpdk))->counts_xon, cases[i].xon > 0);
        assert_int_equal(counts_of(dpdk, LOSSLESS).xoff, cases[i].xoff);
        assert_int_equal(counts_of(dpdk, LOSSLESS).xon, cases[i].xon);
        assert_int_equal(counts_of(dpdk, LOSSLESS + 1).xoff, 0);
        dpdk_close(dpdk);
    }
}

TEST(a_card_without_pfc_counters_says_so_and_may_still_count_link_pauses)
{
    static const enum make makes[] = {ICE, IGB, IGC, EM, HNS3};
    for (size_t i = 0; i < COUNT_OF(makes); i++) {
        struct dpdk *dpdk = open_new(makes[i]);
        struct pause_counts counts;
        send_pause(dpdk, WHOLE_LINK, 100);
        assert_int_equal(port_abilities(port_a(dpdk))->pause_counting, COUNTS_NEVER);
        assert_false(port_read_pause_counts(port_a(dpdk), LOSSLESS, &counts));
        assert_int_equal(port_read_pause_counts(port_a(dpdk), WHOLE_LINK, &counts), i < 3);
        assert_int_equal(counts.xoff, i < 3);
        assert_false(port_obey_pfc(port_a(dpdk), LOSSLESS, true));
        assert_int_equal(port_failed_counter_reads(port_a(dpdk)), 0);
        dpdk_close(dpdk);
        dpdk = open_with(&(struct dpdk_request){.flow_control = PAUSE_WHOLE_LINK});
        assert_int_equal(port_abilities(port_a(dpdk))->pause_counting,
                         i < 3 ? COUNTS_ALWAYS : COUNTS_NEVER);
        dpdk_close(dpdk);
    }
}

TEST(a_drop_counter_that_stops_answering_may_hide_a_drop)
{
    fake_plug_in(BNXT);
    fake.stats_fail = true;
    struct dpdk *dpdk = open_with(NULL);
    assert_int_equal(port_drops(port_a(dpdk)), 0);
    fake.stats_fail = false;
    fake.cards[0].missed_frames = 5;
    assert_int_equal(port_drops(port_a(dpdk)), 5);
    fake.stats_fail = true;
    assert_int_equal(port_drops(port_a(dpdk)), 6);
    dpdk_close(dpdk);
    dpdk = open_new(MLX5);
    assert_int_equal(status_of(dpdk).mac_drops, 0);
    fake.failed_counter_reads = (struct count_range){1, INT64_MAX};
    assert_int_equal(status_of(dpdk).mac_drops, 1);
    dpdk_close(dpdk);
}

TEST(mlx5_counts_through_the_kernel_and_only_while_it_obeys)
{
    struct dpdk *dpdk = open_new(MLX5);
    struct pause_counts counts;
    assert_int_equal(port_abilities(port_a(dpdk))->pause_counting, COUNTS_WHILE_OBEYING);
    assert_false(port_abilities(port_a(dpdk))->counts_xon);
    assert_false(port_read_pause_counts(port_a(dpdk), LOSSLESS, &counts));
    assert_true(port_obey_pfc(port_a(dpdk), LOSSLESS, true));
    assert_int_equal(fake.cards[0].settings.pfc, 1 << LOSSLESS);
    assert_int_equal(status_of(dpdk).link_changes, 2);
    send_pause(dpdk, LOSSLESS, 100);
    assert_int_equal(counts_of(dpdk, LOSSLESS).xoff, 1);
    assert_true(port_obey_pfc(port_a(dpdk), LOSSLESS, false));
    assert_false(port_read_pause_counts(port_a(dpdk), LOSSLESS, &counts));
    assert_int_equal(port_failed_counter_reads(port_a(dpdk)), 0);
    fake.firmware_pfc = true;
    assert_false(port_obey_pfc(port_a(dpdk), LOSSLESS, true));
    dpdk_close(dpdk);
}

TEST(a_card_can_obey_link_pauses_without_sending_any)
{
    struct dpdk *dpdk = open_new(IXGBE);
    assert_true(port_obey_pfc(port_a(dpdk), WHOLE_LINK, true));
    assert_int_equal(fake.cards[0].settings.flow_control.mode, RTE_ETH_FC_RX_PAUSE);
    assert_true(port_obey_pfc(port_a(dpdk), WHOLE_LINK, false));
    assert_true(send_pause(dpdk, WHOLE_LINK, 100));
    dpdk_close(dpdk);
}

/* The timer's owner is the second port, and in 24.11 starting that one also sets the timer. */
TEST(ice_timestamps_both_ways_by_one_clock)
{
    for (int release = 2211; release <= 2411; release += 200) {
        fake_plug_in(ICE);
        fake.release = release;
        struct dpdk *dpdk = open_with(NULL);
        picos sent = 0;
        picos after = 0;
        fake.now += 100 * SECOND;
        assert_true(port_abilities(port_a(dpdk))->tx_timestamps);
        const struct port_frame frame = send_data(dpdk, true);
        assert_true(frame.timestamped && port_tx_timestamp(port_a(dpdk), &sent));
        assert_int_equal(frame.timestamp - sent, FAKE_CABLE_TIME);
        assert_true(port_read_clock(port_b(dpdk), &after));
        assert_between(after - sent, 0, 5 * MICROSECOND);
        assert_false(port_tx_timestamp(port_a(dpdk), &sent));

        fake.slow_latch = true;
        send_data(dpdk, true);
        assert_false(port_tx_timestamp(port_a(dpdk), &sent));
        dpdk_close(dpdk);
    }
}

TEST(mlx5_ticks_become_time_in_either_clock_mode)
{
    static const picos ticks[] = {6400, 1000};
    for (size_t i = 0; i < COUNT_OF(ticks); i++) {
        fake_plug_in(MLX5);
        fake.tick = ticks[i];
        struct dpdk *dpdk = open_with(NULL);
        picos on_a = 0;
        const picos first = send_data(dpdk, false).timestamp;
        fake.now += MILLISECOND - MICROSECOND;
        const picos second = send_data(dpdk, false).timestamp;
        assert_between(second - first, MILLISECOND - 2 * ticks[i], MILLISECOND + 2 * ticks[i]);
        assert_true(port_read_clock(port_a(dpdk), &on_a));
        assert_between(on_a - second, 0, MICROSECOND);
        assert_false(port_abilities(port_a(dpdk))->tx_timestamps);
        dpdk_close(dpdk);
    }
}

TEST(two_cards_with_their_own_oscillators_keep_their_own_origins)
{
    fake_plug_in(MLX5);
    fake.cards[1].clock_offset = UINT64_C(1) << 60;
    struct dpdk *dpdk = open_with(NULL);
    const struct port_frame frame = send_data(dpdk, false);
    assert_true(frame.timestamped);
    assert_between(frame.timestamp, 0, SECOND);
    dpdk_close(dpdk);
}

TEST(a_counter_may_wrap_at_any_time_and_a_step_is_noticed)
{
    for (picos wraps_after = 50 * MILLISECOND; wraps_after < SECOND; wraps_after *= 10) {
        struct clock_watch watch;
        fake_plug_in(MLX5);
        fake.cards[1].clock_offset = -(uint64_t)((fake.now + wraps_after) / fake.tick);
        struct dpdk *dpdk = open_with(NULL);
        clock_watch_start(&watch, port_b(dpdk), dpdk_clock(dpdk));
        const picos first = send_data(dpdk, false).timestamp;
        fake.now += SECOND;
        assert_true(fake_ticks(1, fake.now) < UINT32_MAX);
        assert_between(send_data(dpdk, false).timestamp - first, SECOND - MILLISECOND,
                       SECOND + MILLISECOND);
        assert_true(clock_watch_kept_time(&watch, port_b(dpdk), dpdk_clock(dpdk)));

        clock_watch_start(&watch, port_b(dpdk), dpdk_clock(dpdk));
        fake.cards[1].clock_offset += (uint64_t)(20 * MICROSECOND / fake.tick);
        assert_false(clock_watch_kept_time(&watch, port_b(dpdk), dpdk_clock(dpdk)));
        dpdk_close(dpdk);
    }
}

TEST(timestamps_that_are_only_advertised_or_whose_clock_stands_are_not_offered)
{
    static const enum make makes[] = {BNXT, IGC, HNS3, ICE};
    for (size_t i = 0; i < COUNT_OF(makes); i++) {
        fake_plug_in(makes[i]);
        fake.release = makes[i] == IGC ? 2311 : 2411;
        fake.stuck = true;
        struct dpdk *dpdk = open_with(NULL);
        assert_false(port_abilities(port_b(dpdk))->rx_timestamps);
        assert_false(send_data(dpdk, false).timestamped);
        dpdk_close(dpdk);
    }
}

TEST(a_flap_between_two_looks_is_counted_and_coming_up_is_not)
{
    struct dpdk *dpdk = open_new(IXGBE);
    assert_true(status_of(dpdk).link_up);
    fake.now += SECOND;
    fake_announce_link(0, true);
    assert_int_equal(status_of(dpdk).link_changes, 0);
    fake_announce_link(0, false);
    fake_announce_link(0, true);
    assert_int_equal(status_of(dpdk).link_changes, 1);
    fake_announce_link(0, true);
    assert_int_equal(status_of(dpdk).link_changes, 2);
    assert_int_equal(status_of(dpdk).speed_bps, 25 * GIGABIT);
    dpdk_close(dpdk);
}

TEST(only_an_emulated_e1000_is_taken_to_have_a_link)
{
    struct dpdk *dpdk = open_new(EM);
    assert_true(status_of(dpdk).link_up);
    fake.now += 10 * SECOND;
    fake_announce_link(0, false);
    assert_false(status_of(dpdk).link_up);
    assert_int_equal(status_of(dpdk).link_changes, 1);
    dpdk_close(dpdk);

    fake_plug_in(EM);
    fake.emulated = true;
    dpdk = open_with(NULL);
    assert_false(status_of(dpdk).link_up);
    fake.now += 2 * SECOND;
    assert_true(status_of(dpdk).link_up);
    assert_int_equal(status_of(dpdk).speed_bps, 0);
    dpdk_close(dpdk);
}

TEST(what_a_kernel_driver_drops_below_af_packet_is_the_testers_drop)
{
    fake_plug_in(IGB);
    fake.by_name = true;
    fake.cards[0].missed_frames = 40;
    struct dpdk *dpdk = open_with(NULL);
    assert_int_equal(status_of(dpdk).drops, 0);
    fake.cards[0].missed_frames++;
    assert_int_equal(status_of(dpdk).drops, 1);
    dpdk_close(dpdk);
}

static void assert_identity(enum make make, int release, const char *expected)
{
    struct port_identity is;
    char text[8 * IDENTITY_BYTES] = "";
    fake_plug_in(make);
    fake.release = release;
    struct dpdk *dpdk = open_with(NULL);
    port_identify(port_a(dpdk), &is);
    dpdk_close(dpdk);
    text_append(text, sizeof(text), "%s|%s|%s|%s|%s", is.driver, is.nic, is.firmware, is.fec,
                is.module);
    assert_string_equal(text, expected);
}

TEST(a_port_tells_what_it_is_made_of_and_no_more)
{
    assert_identity(MLX5, 2211, "mlx5_pci|15b3:1017|16.35.3006|rs|ACME  CORP. DAC -3M");
    assert_identity(ICE, 2411, "net_ice|8086:1017|4.40 0x8001c967|baser|ACME  CORP. DAC -3M");
    assert_identity(ICE, 2211, "net_ice|8086:1017|4.40 0x8001c967||ACME  CORP. DAC -3M");
    assert_identity(EM, 2211, "net_e1000_em|8086:1017|||");
}

RUN_TESTS(CASE(each_card_is_set_to_pass_pauses_up_where_it_can),
          CASE(a_card_says_that_it_drops_our_pauses_just_when_it_does),
          CASE(counters_are_found_by_each_drivers_names),
          CASE(a_card_without_pfc_counters_says_so_and_may_still_count_link_pauses),
          CASE(a_drop_counter_that_stops_answering_may_hide_a_drop),
          CASE(mlx5_counts_through_the_kernel_and_only_while_it_obeys),
          CASE(a_card_can_obey_link_pauses_without_sending_any),
          CASE(ice_timestamps_both_ways_by_one_clock),
          CASE(mlx5_ticks_become_time_in_either_clock_mode),
          CASE(two_cards_with_their_own_oscillators_keep_their_own_origins),
          CASE(a_counter_may_wrap_at_any_time_and_a_step_is_noticed),
          CASE(timestamps_that_are_only_advertised_or_whose_clock_stands_are_not_offered),
          CASE(a_flap_between_two_looks_is_counted_and_coming_up_is_not),
          CASE(only_an_emulated_e1000_is_taken_to_have_a_link),
          CASE(what_a_kernel_driver_drops_below_af_packet_is_the_testers_drop),
          CASE(a_port_tells_what_it_is_made_of_and_no_more))
