/* What the drivers' source says would go wrong on a ConnectX or an E810, from opening the ports to
 * a calibration. */
#include <linux/ethtool.h>

#include "app/profile/streams.h"
#include "pfc_engine/fixture/link_check.h"
#include "pfc_engine/generate/generator.h"
#include "pfc_engine/generate/loss_verdict.h"
#include "pfc_engine/runner/calibrate/calibrate.h"
#include "tests/support/scenario.h"
#include "tests/unit/fakes/cards.h"
#include "traffic/engine/links.h"

enum {
    DSCP = 26
};

static struct {
    struct profile *profile;
    struct dpdk *dpdk;
    struct port *ports[FAKE_CARDS];
    struct run *run;
    struct results results;
    struct calibration calibration;
    struct error obstacle;
} lab;

static void close_lab(void)
{
    if (lab.run)
        run_destroy(lab.run);
    dpdk_close(lab.dpdk);
    results_release(&lab.results);
    if (lab.profile)
        profile_destroy(lab.profile);
    memset(&lab, 0, sizeof(lab));
}

static void plug_in(enum make make)
{
    close_lab();
    fake_plug_in(make);
}

static struct run_request open_lab(const char *settings)
{
    static const volatile sig_atomic_t never;
    char all[512] = "link.speed=25G link.cable=0m link.mtu=1500 listen=0 ";
    text_append(all, sizeof(all), "%s", settings);
    close_lab();
    lab.profile = scenario_profile(
        (struct scenario){.only = fake.make == IGC ? "cyclic" : "pause-response", .settings = all});
    lab.dpdk = open_with(
        &(struct dpdk_request){.wants_timestamps = true,
                               .wants_launch_times = lab.profile->job.stream_count > 0,
                               .flow_control = (enum pause_kind)lab.profile->setup.flow_control,
                               .fec = (enum fec_mode)lab.profile->setup.fec,
                               .dscps = {[LOSSLESS] = DSCP, [4] = 32}});
    lab.ports[0] = port_a(lab.dpdk);
    lab.ports[1] = port_b(lab.dpdk);
    return (struct run_request){.setup = &lab.profile->setup,
                                .ports = lab.ports,
                                .clock = dpdk_clock(lab.dpdk),
                                .stop = &never};
}

static struct run *begin_run(const char *settings)
{
    const struct run_request request = open_lab(settings);
    lab.run = run_create(&request, &lab.results);
    return lab.run;
}

/* What a run does before its first test. */
static bool passes_preflight(const char *settings)
{
    struct run *run = begin_run(settings);
    return link_check_await_links(run, &lab.obstacle) && link_check(run, &lab.obstacle);
}

/* The calibration is the one that is read back from the results. */
static const struct result *calibrate(const char *settings)
{
    const struct run_request request = open_lab(settings);
    assert_int_equal(calibrate_run(&request, &lab.calibration, &lab.results, &lab.obstacle), 0);
    assert_every_result_has_a_code(&lab.results);
    calibration_read(&lab.results, &lab.calibration);
    return lab.results.items[0];
}

/* Without the long runs that find the rates. */
static void calibrate_for_a_run(const char *settings)
{
    const struct run_request request = open_lab(settings);
    calibrate_run(&request, &lab.calibration, NULL, &lab.obstacle);
    assert_int_equal(lab.calibration.port_count, FAKE_CARDS);
}

static const char *row(const char *test)
{
    const char *text = result_find_fact(lab.results.items[lab.results.count - 1], test);
    return text ? text : "";
}

TEST(a_card_that_keeps_roce_is_named_at_once_and_the_cables_are_not_blamed)
{
    static const char *const settings[] = {"", "traffic.vlan=7"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        plug_in(MLX5);
        fake.cards[1].roce_on = true;
        assert_false(passes_preflight(settings[i]));
        assert_contains(lab.obstacle.text, "port b has RoCE on");
        assert_true(fake.now < 5 * SECOND);
        assert_code(calibrate(settings[i]), VERDICT_INCONCLUSIVE, "tester-keeps-roce");
    }
    plug_in(MLX5);
    fake.cards[0].roce_on = true;
    assert_false(passes_preflight("device.kind=nic device.stream_wait=1s"));
    assert_string_equal(lab.obstacle.cause, "tester-keeps-roce");
    plug_in(HNS3);
    fake.cards[1].roce_on = true;
    assert_false(passes_preflight(""));
    assert_string_equal(lab.obstacle.cause, "roce-blocked");
    assert_contains(lab.obstacle.text, "Plain UDP gets from port a to port b");
    fake.unplugged = true;
    assert_false(passes_preflight(""));
    assert_string_equal(lab.obstacle.cause, "no-path");
}

TEST(generate_refuses_a_receiver_that_would_keep_its_frames)
{
    plug_in(MLX5);
    fake.cards[1].roce_on = true;
    const struct run_request opened = open_lab("");
    assert_int_equal(streams_resolve(lab.profile, UNSET, &lab.obstacle), 0);
    const struct engine_config config =
        setup_engine_config(opened.setup, lab.ports, opened.clock, opened.stop);
    struct engine *engine = engine_create(&config);
    struct generator *generator = generator_create(
        (struct generator_request){opened.setup, &lab.profile->job, .engine = engine});
    assert_int_equal(generator_prepare(generator, &lab.obstacle), -EBUSY);
    assert_contains(lab.obstacle.text, "port b has RoCE on");
    generator_destroy(generator);
    engine_destroy(engine);
}

static void lose_one(void *counter)
{
    *(uint64_t *)counter += run_trials(lab.run)->voided[VOID_TESTER_DROPS] == 0;
}

TEST(what_mlx5s_mac_loses_voids_the_trial)
{
    uint64_t *const counters[] = {&fake.cards[1].mac_discards, &fake.cards[0].crc_errors};
    for (size_t i = 0; i < 2 * COUNT_OF(counters); i++) {
        struct port_status status;
        plug_in(MLX5);
        fake.by_name = i >= COUNT_OF(counters);
        *counters[i % 2] = 70;
        struct run *run = begin_run("");
        trials_reset(run);
        assert_true(trials_run(run, lose_one, counters[i % 2]));
        assert_int_equal(run_trials(run)->voided[VOID_TESTER_DROPS], 1);
        port_status(lab.ports[1 - i % 2], &status);
        assert_int_equal(status.drops, 1);
    }
}

TEST(mlx5_is_asked_for_its_drops_and_its_link_without_the_slow_calls)
{
    struct port_status status;
    plug_in(MLX5);
    open_lab("");
    port_status(lab.ports[0], &status);
    fake.firmware_calls = 0;
    fake.cards[0].missed_frames = 3;
    assert_int_equal(port_drops(lab.ports[0]), 3);
    assert_int_equal(fake.firmware_calls, 0);
    port_status(lab.ports[0], &status);
    assert_true(status.link_up && status.speed_bps == FAKE_SPEED);
    assert_int_equal(fake.firmware_calls, 1);
    fake_announce_link(0, true);
    port_status(lab.ports[0], &status);
    assert_int_equal(fake.firmware_calls, 3);
}

TEST(an_obeying_mlx5_puts_the_tests_dscp_in_the_paused_priority)
{
    const uint8_t *entries = fake.cards[0].settings.dscp_entries;
    for (uint8_t before = 0; before <= 6; before += 6) {
        plug_in(MLX5);
        fake.cards[0].settings.dscp_entries[DSCP] = before;
        open_lab("");
        assert_true(port_obey_pfc(lab.ports[0], LOSSLESS, true));
        assert_int_equal(entries[DSCP], LOSSLESS + 1);
        assert_true(port_obey_pfc(lab.ports[0], 4, true));
        assert_true(entries[DSCP] == before && entries[32] == 4 + 1);
        assert_true(port_obey_pfc(lab.ports[0], 4, false));
        assert_int_equal(entries[32], 0);
    }
}

TEST(mlx5s_mac_control_counters_are_tried_and_not_assumed)
{
    for (int counts = 0; counts <= 1; counts++) {
        plug_in(MLX5);
        fake.counts_control = counts;
        fake.firmware_pfc = true;
        calibrate_for_a_run("");
        assert_int_equal(lab.calibration.ports[1].pauses_leave, counts);
        assert_int_equal(lab.calibration.ports[0].counts_any_priority, counts);
        assert_false(lab.calibration.ports[0].shows_frames);
    }
    plug_in(MLX5);
    calibrate_for_a_run("link.flow_control=pause");
    assert_true(lab.calibration.ports[0].shows_them_plainly);
}

TEST(a_calibration_names_the_kind_of_pause_that_it_tried)
{
    for (enum pause_kind kind = PAUSE_PER_PRIORITY; kind <= PAUSE_WHOLE_LINK; kind++) {
        struct calibration read;
        plug_in(MLX5);
        calibrate_for_a_run(kind == PAUSE_WHOLE_LINK ? "link.flow_control=pause" : "");
        calibration_describe(&lab.calibration, results_add(&lab.results, "calibrate"),
                             &lab.results);
        assert_true(calibration_read(&lab.results, &read));
        assert_int_equal(read.flow_control, kind);
    }
}

static void fail_counter_reads(int64_t first, int64_t last)
{
    fake.counter_reads = 0;
    fake.failed_counter_reads = (struct count_range){first, last};
}

/* The counters do not start from 0, and no pause leaves an i40e. */
TEST(one_failed_read_of_a_counter_changes_no_calibration)
{
    static const struct {
        const char *settings;
        enum make make;
        bool pauses_leave;
    } cases[] = {{"", BNXT, true},
                 {"", I40E, false},
                 {"link.flow_control=pause", ICE, true},
                 {"link.flow_control=pause", I40E, false},
                 {"link.flow_control=pause", MLX5, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (int64_t read = 1; read <= 12; read++) {
            plug_in(cases[i].make);
            for (size_t card = 0; card < FAKE_CARDS; card++)
                fake.cards[card].xoff[LOSSLESS] = fake.cards[card].xoff[WHOLE_LINK] = 1000;
            const struct run_request request = open_lab(cases[i].settings);
            fail_counter_reads(read, read);
            calibrate_run(&request, &lab.calibration, NULL, &lab.obstacle);
            assert_int_equal(lab.calibration.port_count, FAKE_CARDS);
            for (size_t port = 0; port < FAKE_CARDS; port++) {
                const struct calibrated_port *found = &lab.calibration.ports[port];
                assert_int_equal(found->pauses_leave, cases[i].pauses_leave);
                assert_int_equal(found->sourceless_pauses_leave, cases[i].pauses_leave);
                assert_int_equal(found->shows_them_plainly, cases[i].pauses_leave);
            }
        }
    }
}

TEST(a_counter_that_stays_unreadable_gives_no_calibration)
{
    static const enum make makes[] = {BNXT, ICE, MLX5};
    for (size_t i = 0; i < COUNT_OF(makes); i++) {
        plug_in(makes[i]);
        const struct run_request request = open_lab("link.flow_control=pause");
        fail_counter_reads(1, INT64_MAX);
        calibrate_run(&request, &lab.calibration, &lab.results, &lab.obstacle);
        assert_code(lab.results.items[0], VERDICT_INCONCLUSIVE, "counter-unread");
        assert_int_equal(lab.calibration.port_count, 0);
    }
}

TEST(generate_trusts_a_pause_counter_only_if_it_was_read_both_times)
{
    for (int read = 0; read <= 2 * FAKE_CARDS; read++) {
        struct loss_context context;
        plug_in(BNXT);
        const struct run_request opened = open_lab("link.flow_control=pause");
        assert_int_equal(streams_resolve(lab.profile, UNSET, &lab.obstacle), 0);
        const struct engine_config config =
            setup_engine_config(opened.setup, lab.ports, opened.clock, opened.stop);
        struct engine *engine = engine_create(&config);
        struct generator *generator = generator_create(
            (struct generator_request){opened.setup, &lab.profile->job, .engine = engine});
        fail_counter_reads(read, read);
        assert_int_equal(generator_prepare(generator, &lab.obstacle), 0);
        loss_context_read(generator, NULL, &context);
        assert_int_equal(context.pauses[0], read % 2 == 1 ? PAUSES_UNCOUNTED : PAUSES_OBEYED);
        generator_destroy(generator);
        engine_destroy(engine);
    }
}

TEST(an_e810s_timers_are_left_in_step_for_the_next_run)
{
    plug_in(ICE);
    assert_true(passes_preflight(""));
    close_lab();
    fake.now += SECOND;
    assert_true(passes_preflight(""));
    assert_int_equal(fake.ice_phy_lead, 0);
}

TEST(timers_that_another_program_left_apart_are_named)
{
    static const picos leads[] = {1500 * MILLISECOND, -20 * MILLISECOND};
    for (size_t i = 0; i < COUNT_OF(leads); i++) {
        plug_in(ICE);
        fake.ice_phy_lead = leads[i];
        assert_false(passes_preflight(""));
        assert_contains(lab.obstacle.text, leads[i] > 0 ? "s ahead of its" : "ms behind its");
        assert_code(calibrate(""), VERDICT_INCONCLUSIVE, "timestamps-offset");
        fake.release = 2411;
        assert_true(passes_preflight(""));
    }
}

TEST(a_short_burst_means_an_empty_ring_wherever_the_ring_ends)
{
    struct port_frame frames[PORT_BURST];
    struct filler filler;
    plug_in(ICE);
    open_lab("");
    filler_build(&filler, &port_abilities(lab.ports[0])->mac, MIN_FRAME_BYTES);
    fake.cards[1].ring_place = FAKE_RING - 3;
    for (int i = 0; i < 2; i++)
        port_send_run(lab.ports[0], QUEUE_DATA, run_of(&filler.template, 0, 50), false);
    fake.now += MILLISECOND;
    assert_int_equal(port_receive(lab.ports[1], frames), PORT_BURST);
    const picos last = frames[PORT_BURST - 1].timestamp;
    assert_int_equal(port_receive(lab.ports[1], frames), 100 - PORT_BURST);
    assert_between(frames[0].timestamp - last, 26 * NANOSECOND, 28 * NANOSECOND);
    assert_int_equal(port_receive(lab.ports[1], frames), 0);
}

TEST(fillers_leave_the_card_and_a_calibration_says_so_only_if_they_do)
{
    plug_in(ICE);
    calibrate("");
    assert_true(lab.calibration.ports[0].fillers_leave && lab.calibration.ports[1].fillers_leave);
    assert_string_equal(row("wire-paced_holds"), "yes");
    assert_contains(row("pause-response"), "each trial, by timestamps");
    assert_contains(row("headroom"), "only with the device's counters");
    fake.swallows_fillers = true;
    calibrate("");
    assert_true(lab.calibration.ports[1].fillers_fail);
    assert_contains(row("wire-paced_holds"), "no [");
    assert_contains(row("lossless"), "no [");
}

TEST(a_bus_that_two_ports_share_shows_when_both_send)
{
    plug_in(ICE);
    fake.bus_bps = 30 * GIGABIT;
    assert_bounds_hold(calibrate(""), "both_sending_percent", 60);
    assert_contains(row("wire-paced_holds"), "only 60%");
}

TEST(two_cards_clocks_are_related_whatever_their_origins_and_rates)
{
    plug_in(MLX5);
    calibrate_for_a_run("");
    const double alone = in_nanoseconds(span_middle(lab.calibration.send.mean));
    plug_in(MLX5);
    fake.tick = NANOSECOND;
    fake.cards[1].clock_offset = UINT64_C(1) << 60;
    fake.cards[1].clock_ppm = 80;
    const struct result *result = calibrate("");
    assert_int_equal(result->verdict, VERDICT_PASS);
    assert_bounds_hold(result, "clock_drift_ppm", 80);
    assert_bounds_hold(result, "send_delay_ns", alone);
}

static bool calibration_fits(enum make make, const char *part, bool optical)
{
    struct calibration calibration = {.port_count = 1};
    struct results results = {0};
    plug_in(make);
    fake.optical = part[0] == 'S';
    fake.part = "DAC-1M";
    open_lab("");
    calibration.ports[0] = calibration_port_of(&lab.profile->setup.ports[0], lab.ports[0]);
    calibration_describe(&calibration, results_add(&results, "calibrate"), &results);
    assert_true(calibration_read(&results, &calibration));
    results_release(&results);
    fake.part = part;
    fake.optical = optical;
    const struct calibrated_port now =
        calibration_port_of(&lab.profile->setup.ports[0], lab.ports[0]);
    return calibration_find(&calibration, &now, &lab.obstacle) != NULL;
}

TEST(a_calibration_holds_for_another_length_of_copper_and_not_for_other_optics)
{
    static const enum make makes[] = {MLX5, ICE};
    for (size_t i = 0; i < COUNT_OF(makes); i++) {
        assert_true(calibration_fits(makes[i], "DAC-3M", false));
        assert_false(calibration_fits(makes[i], "LR4", true));
        assert_false(calibration_fits(makes[i], "SR4", true));
    }
}

TEST(fec_is_set_where_the_driver_can_and_a_refusal_is_told)
{
    plug_in(MLX5);
    assert_true(passes_preflight("link.fec=off"));
    assert_int_equal(fake.cards[1].settings.fec, ETHTOOL_FEC_OFF);
    assert_int_equal(port_abilities(lab.ports[1])->timestamp_lag, 0);
    plug_in(ICE);
    assert_true(passes_preflight("link.fec=off"));
    assert_true(port_abilities(lab.ports[1])->timestamp_lag > 0);
    fake.links_up_at = NEVER;
    assert_false(passes_preflight("link.fec=rs"));
    assert_contains(lab.obstacle.text, "would not set link.fec");
    plug_in(ICE);
    fake.release = 2411;
    assert_false(passes_preflight("link.fec=off"));
    assert_contains(lab.obstacle.text, "has FEC mode baser");
    assert_true(passes_preflight("link.fec=rs"));
    assert_int_equal(fake.cards[0].settings.fec, RTE_ETH_FEC_MODE_CAPA_MASK(RS));
    close_lab();
    assert_int_equal(fake.cards[0].settings.fec, RTE_ETH_FEC_MODE_CAPA_MASK(AUTO));
    assert_int_equal(fake_journal_count(), 0);
}

TEST(slow_optics_are_waited_for)
{
    plug_in(MLX5);
    fake.links_up_at = 50 * SECOND;
    assert_true(passes_preflight(""));
}

TEST(an_unknown_driver_gets_one_queue_and_the_frames_that_its_card_takes)
{
    plug_in(HNS3);
    fake.max_mtu = 2000;
    lab.dpdk = open_with(&(struct dpdk_request){.mtu = 4200});
    assert_int_equal(port_abilities(port_a(lab.dpdk))->max_ip_bytes, 2000);
    assert_code(calibrate(""), VERDICT_INCONCLUSIVE, "pauses-not-seen");
    assert_true(lab.calibration.loop.known && !lab.calibration.send.known);
    assert_contains(row("pause-response"), "by the CPU's clock");
    close_lab();
}

TEST(igc_judges_a_jitter_of_one_microsecond_by_launch_times)
{
    static const int releases[] = {2211, 2607};
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        plug_in(IGC);
        fake.release = releases[i];
        assert_true(
            passes_preflight("streams.axis.type=profinet streams.axis.copies=3 "
                             "tests.cyclic.duration=20ms tests.cyclic.burst=0 "
                             "tests.cyclic.max_jitter=1us ports.a.device=one ports.b.device=two"));
        lab.profile->tests[0].procedure->run(lab.run, test_params(&lab.profile->tests[0]));
        if (releases[i] == 2211)
            assert_code(lab.results.items[0], VERDICT_INCONCLUSIVE, "too-close");
        else
            assert_code(lab.results.items[0], VERDICT_PASS, "on-time");
        assert_int_equal(fake.cards[0].launched_frames >= 60, releases[i] == 2607);
    }
}

RUN_TESTS(CASE(igc_judges_a_jitter_of_one_microsecond_by_launch_times),
          CASE(a_card_that_keeps_roce_is_named_at_once_and_the_cables_are_not_blamed),
          CASE(generate_refuses_a_receiver_that_would_keep_its_frames),
          CASE(what_mlx5s_mac_loses_voids_the_trial),
          CASE(mlx5_is_asked_for_its_drops_and_its_link_without_the_slow_calls),
          CASE(an_obeying_mlx5_puts_the_tests_dscp_in_the_paused_priority),
          CASE(mlx5s_mac_control_counters_are_tried_and_not_assumed),
          CASE(a_calibration_names_the_kind_of_pause_that_it_tried),
          CASE(one_failed_read_of_a_counter_changes_no_calibration),
          CASE(a_counter_that_stays_unreadable_gives_no_calibration),
          CASE(generate_trusts_a_pause_counter_only_if_it_was_read_both_times),
          CASE(an_e810s_timers_are_left_in_step_for_the_next_run),
          CASE(timers_that_another_program_left_apart_are_named),
          CASE(a_short_burst_means_an_empty_ring_wherever_the_ring_ends),
          CASE(fillers_leave_the_card_and_a_calibration_says_so_only_if_they_do),
          CASE(a_bus_that_two_ports_share_shows_when_both_send),
          CASE(two_cards_clocks_are_related_whatever_their_origins_and_rates),
          CASE(a_calibration_holds_for_another_length_of_copper_and_not_for_other_optics),
          CASE(fec_is_set_where_the_driver_can_and_a_refusal_is_told),
          CASE(slow_optics_are_waited_for),
          CASE(an_unknown_driver_gets_one_queue_and_the_frames_that_its_card_takes))
