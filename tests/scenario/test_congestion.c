#include "tests/support/fault_rows.h"
#include "tests/support/scenario.h"

#define SHARES "device.ets=3:50%,0:30%,1:20%,6:strict "
#define SHORT_INCAST "tests.incast.senders=2 tests.incast.duration=1ms tests.incast.bursts=0 "
#define THREE_PORTS "ports.a.device=x ports.b.device=y ports.c.device=z "
#define WATCHDOG "device.watchdog=10ms model.watchdog.detect=10ms "

static void assert_good_device_passes(const struct fault_row *row)
{
    for (uint64_t seed = 1; seed <= number_from_environment("MATRIX_SEEDS", 1); seed++) {
        const struct outcome *played =
            scenario_play((struct scenario){row->test, row->settings, .seed = seed});
        assert_int_equal(played->status, 0);
        assert_int_equal(results_headline(&played->results)->verdict, VERDICT_PASS);
    }
}

TEST(each_fault_is_caught_where_the_good_device_passes)
{
    for (const struct fault_row *row = congestion_fault_rows; row->test; row++) {
        char settings[TEXT_BYTES] = "";
        text_append(settings, sizeof(settings), "%s model.faults=%s", row->settings, row->fault);
        if (row == congestion_fault_rows || strcmp(row[-1].test, row->test) != 0 ||
            strcmp(row[-1].settings, row->settings) != 0)
            assert_good_device_passes(row);
        assert_code(play(row->test, settings), VERDICT_FAIL, row->code);
    }
}

TEST(a_remedy_names_the_priority_or_the_buffer_at_fault)
{
    assert_contains(play("dcbx", SHARES "model.faults=dcbx-wrong-pfc")->reason,
                    "PFC on priorities 0,3");
    assert_contains(play("dcbx", SHARES "model.faults=dcbx-wrong-application")->reason,
                    "UDP port 4791 on priority 4");
    assert_contains(play("dcqcn", "link.speed=10G tests.dcqcn.senders=2 tests.dcqcn.duration=40ms "
                                  "model.faults=drops-cnps")
                        ->reason,
                    "Give priority 6");
    assert_contains(
        play("victim-flow",
             "tests.victim-flow.duration=1ms model.switches=3 model.faults=lossy-drops-when-paused")
            ->reason,
        "Priority 0 lost");
    assert_contains(
        play("headroom-pool", "model.headroom=128KiB model.faults=small-headroom-pool")->reason,
        "raise the shared headroom pool");
}

TEST(a_test_that_lacks_ports_says_how_many_it_needs)
{
    const struct result *result =
        play("incast", "ports.a.device=x ports.b.device=y tests.incast.senders=8");
    assert_code(result, VERDICT_UNSUPPORTED, "tester-lacks-ports");
    assert_contains(result->reason, "needs 9 tester ports");
    result = play("victim-flow", "ports.a.device=x ports.b.device=y");
    assert_code(result, VERDICT_UNSUPPORTED, "tester-lacks-ports");
    assert_contains(result->reason, "needs 3 tester ports");
}

TEST(incast_shares_the_link_and_shows_the_queue_as_latency)
{
    const struct result *result =
        play("incast", "tests.incast.senders=32 tests.incast.duration=4ms tests.incast.bursts=0");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_between(*result_find_parameter(result, "senders"), 32, 32);
    assert_near(result, "throughput_percent", 100, 0.5);
    /* Each sender keeps 180 to 296 KiB queued, and a byte takes 0.08 ns to leave. */
    assert_between(metric(result, "latency_ns").value, 32 * 180 * 1024 * 0.08,
                   32 * 296 * 1024 * 0.08);
}

TEST(a_share_that_one_pause_cycle_would_make_up_is_no_failure)
{
    const struct result *result =
        play("incast", "tests.incast.senders=12 tests.incast.duration=1ms "
                       "tests.incast.bursts=0 tests.incast.min_share=99%");
    assert_between(metric(result, "slowest_share_percent").high, 70, 98);
    assert_code(result, VERDICT_INCONCLUSIVE, "too-close");
}

TEST(a_slow_sender_does_not_hide_a_starved_one)
{
#define ONE_SLOW_SENDER                                                                            \
    THREE_PORTS "ports.d.device=w ports.e.device=v ports.e.speed=1G "                              \
                "tests.incast.duration=2ms tests.incast.bursts=0 "
    const struct result *result = play("incast", ONE_SLOW_SENDER);
    assert_reason(result, VERDICT_PASS, "within-limit", "the slowest that was paused");
    assert_near(result, "slowest_share_percent", 4, 0.2);
    assert_reason(play("incast", ONE_SLOW_SENDER "model.faults=starves-a-port"), VERDICT_FAIL,
                  "unfair-share", "port a's part");
}

TEST(a_loss_is_charged_to_the_device_only_where_it_is_at_fault)
{
    assert_code(play("incast", SHORT_INCAST "model.headroom=16KiB"), VERDICT_FAIL,
                "short-headroom");
    assert_code(play("incast", SHORT_INCAST "model.headroom=26KiB deployment.cable=1m "
                                            "deployment.peer_response=100ns"),
                VERDICT_INCONCLUSIVE, "tester-stops-late");
    assert_code(play("incast", SHORT_INCAST "model.faults=tester-drops retry_budget=3ms"),
                VERDICT_INCONCLUSIVE, "tester-drops");
}

TEST(a_tester_nic_that_obeys_pauses_is_found_out)
{
    static const char *const tests[] = {"incast", "victim-flow", "dcqcn", "ets"};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const struct result *result = play(tests[i], "model.faults=tester-obeys-pauses");
        assert_code(result, VERDICT_INCONCLUSIVE, "tester-obeys-pauses");
        assert_contains(result->reason, "port a ");
        assert_null(result_find_metric(result, "latency_ns"));
    }
    assert_code(play("incast", SHORT_INCAST "model.faults=pauses-all-priorities"), VERDICT_PASS,
                "within-limit");
}

TEST(a_slow_path_does_not_make_our_senders_overshoot)
{
    assert_code(play("incast", SHORT_INCAST "model.latency=50us"), VERDICT_PASS, "within-limit");
}

TEST(our_stalls_widen_the_bounds_of_what_was_carried)
{
    const struct result *result =
        play("incast", "tests.incast.senders=2 tests.incast.bursts=0 "
                       "model.tester.stall=300us model.tester.stall_interval=3ms");
    assert_between(metric(result, "throughput_percent").value, 50, 99.5);
    assert_bounds_hold(result, "throughput_percent", 100);
    result = play("victim-flow", "model.tester.stall=20us model.tester.stall_interval=200us");
    assert_bounds_hold(result, "victim_calm_percent", 25);
    /* Undeclared classes are strict on the model, so the first has no backlog to cover a stall. */
    result = play("ets", "model.tester.stall=20us model.tester.stall_interval=200us");
    assert_code(result, VERDICT_PASS, "no-limit");
    assert_bounds_hold(result, "share_3_percent", 2 * 98.0 / 3);
}

TEST(an_incast_that_congests_nothing_is_no_pass)
{
    assert_code(play("incast", "traffic.rate=10%"), VERDICT_UNSUPPORTED, "no-overload");
    assert_code(play("incast", SHORT_INCAST "model.xoff=100MiB"), VERDICT_INCONCLUSIVE,
                "short-duration");
    assert_code(play("incast", "model.tester.pauses=counters"), VERDICT_UNSUPPORTED,
                "tester-lacks-pause-frames");
}

TEST(an_incast_lasts_until_a_deep_buffer_has_turned_over)
{
/* Two senders keep 20 MiB queued, which takes 6.8 ms to leave. Twice that is over 10 ms. */
#define SLOW_TO_FILL                                                                               \
    "link.speed=25G model.xoff=10MiB model.xon=10MB tests.incast.senders=2 "                       \
    "tests.incast.bursts=0 "
    const struct result *result = play("incast", SLOW_TO_FILL);
    assert_reason(result, VERDICT_PASS, "within-limit", "in 20 ms");
    assert_between(*result_find_parameter(result, "duration_ms"), 20, 20);
    assert_code(play("incast", SLOW_TO_FILL "tests.incast.duration=10ms"), VERDICT_INCONCLUSIVE,
                "short-duration");
}

TEST(a_lossless_class_that_lossy_ones_crowd_out_is_no_fault_of_the_scheduler)
{
#define FEW_DESCRIPTORS SHARES "model.buffer.descriptors=700 "
    assert_reason(play("ets", FEW_DESCRIPTORS), VERDICT_FAIL, "loss-despite-headroom",
                  "Limit the lossy queues");
    assert_code(play("incast", FEW_DESCRIPTORS SHORT_INCAST), VERDICT_PASS, "within-limit");
}

TEST(the_pool_and_its_alpha_are_measured)
{
    const struct result *result =
        play("headroom-pool", "model.cell=1 model.buffer.shared=4MiB model.buffer.alpha=1/4 "
                              "model.buffer.headroom_pool=300KiB device.lossless=3,4");
    assert_code(result, VERDICT_PASS, "enough-headroom");
    assert_between(*result_find_parameter(result, "ports"), 2, 2);
    assert_between(*result_find_parameter(result, "priorities"), 2, 2);
    assert_fact(result, "thresholds", "alpha 1/4");
    assert_fact(result, "headroom_pool", "ran out");
    assert_near(result, "alpha", 0.25, 0.01);
    assert_near(result, "shared_buffer_bytes", 4 * MIB, 0.03 * 4 * MIB);
    assert_near(result, "all_headroom_bytes", 300 * KIB, 12 * KIB);
    assert_fact(play("headroom-pool", ""), "thresholds", "fixed");
}

TEST(the_pool_is_judged_for_all_of_productions_ports)
{
    assert_code(play("headroom-pool", "deployment.ports=32 model.buffer.headroom_pool=150KiB"),
                VERDICT_FAIL, "short-headroom-pool");
    assert_code(play("headroom-pool", "deployment.ports=32"), VERDICT_INCONCLUSIVE,
                "pool-not-filled");
}

TEST(the_victim_slows_as_much_as_the_flow_that_it_shares_a_port_with)
{
    /* Port a offers b 65% and gets about half, and the same pauses hold the victim. */
    const struct result *result = play("victim-flow", "tests.victim-flow.max_rate_loss=10%");
    assert_code(result, VERDICT_FAIL, "victim-slowed");
    assert_between(metric(result, "victim_rate_loss_percent").value, 20, 30);
    assert_exact(result, "paused_ports", 2);
    assert_exact(result, "spread_ports", 0);
    /* What it holds while it forwards is over its XOFF threshold, so it pauses even a bystander. */
    assert_code(play("victim-flow", "model.latency=40us tests.victim-flow.duration=1ms"),
                VERDICT_INCONCLUSIVE, "pauses-without-congestion");
}

TEST(the_victim_is_watched_only_once_a_deep_buffer_is_full)
{
    const struct result *result =
        play("victim-flow", "model.xoff=4MiB model.xon=4000KiB "
                            "tests.victim-flow.duration=2ms tests.victim-flow.max_rate_loss=15%");
    assert_code(result, VERDICT_FAIL, "victim-slowed");
    /* Port a gets half of b's link for an offer of 65%. */
    assert_between(metric(result, "victim_rate_loss_percent").value, 20, 26);
}

TEST(a_victim_whose_port_is_never_paused_was_not_tried)
{
    assert_reason(play("victim-flow",
                       THREE_PORTS "ports.a.speed=10G tests.victim-flow.duration=2ms "
                                   "tests.victim-flow.max_rate_loss=10%"),
                  VERDICT_INCONCLUSIVE, "no-congestion", "not port a");
}

TEST(a_deadlock_lasts_until_the_watchdog_acts)
{
    assert_near(play("deadlock", WATCHDOG), "locked_ms", 10, 0.2);
    assert_near(play("deadlock", WATCHDOG "model.watchdog.action=forward"), "locked_ms", 10, 0.2);
    assert_code(play("deadlock", WATCHDOG "model.watchdog.action=disable"), VERDICT_FAIL,
                "watchdog-disables-port");
    assert_code(play("deadlock", WATCHDOG "model.switches=3 tests.deadlock.cycle=fabric "
                                          "traffic.frame_size=1518"),
                VERDICT_INCONCLUSIVE, "no-deadlock");
}

TEST(only_a_watchdog_passes_for_one)
{
    assert_code(play("deadlock", WATCHDOG "listen=0 device.watchdog_action=disable "
                                          "model.mishap.kind=link-down model.mishap.at=6ms"),
                VERDICT_INCONCLUSIVE, "link-down");
    for (uint64_t seed = 1; seed <= 4; seed++) {
        const struct outcome *played = scenario_play(
            (struct scenario){"deadlock",
                              WATCHDOG "model.faults=watchdog-never-fires model.tester.stall=2ms "
                                       "model.tester.stall_interval=4ms retry_budget=100ms",
                              .seed = seed});
        assert_int_not_equal(results_headline(&played->results)->verdict, VERDICT_PASS);
    }
    assert_code(play("deadlock", "link.speed=10G model.faults=keeps-first-pause"),
                VERDICT_INCONCLUSIVE, "pause-expired");
    assert_code(play("deadlock", "link.speed=10G model.faults=late-refresh"), VERDICT_INCONCLUSIVE,
                "pause-expired");
    assert_code(play("deadlock", WATCHDOG "model.watchdog.restore=400ms"), VERDICT_PASS,
                "deadlock-broken");
    assert_code(
        play("deadlock", WATCHDOG "model.watchdog.restore=400ms device.watchdog_restore=10ms"),
        VERDICT_FAIL, "watchdog-not-restored");
}

TEST(real_ports_are_deadlocked_only_if_the_profile_names_the_test)
{
#define REAL_PORTS WATCHDOG THREE_PORTS
    assert_code(play("deadlock", REAL_PORTS), VERDICT_UNSUPPORTED, "not-in-profile");
    assert_code(play("deadlock", REAL_PORTS "tests.deadlock.cycle=tester"), VERDICT_PASS,
                "deadlock-broken");
}

TEST(the_marking_curve_is_recovered_at_either_end_of_the_queue)
{
    static const char *const points[] = {"dequeue", "enqueue"};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        char settings[TEXT_BYTES] = "model.ecn.kmin=50KB model.ecn.kmax=150KB model.ecn.pmax=0.3 ";
        text_append(settings, sizeof(settings), "device.ecn.kmax=100KB model.ecn.mark=%s",
                    points[i]);
        const struct result *result = play("ecn", settings);
        assert_code(result, VERDICT_PASS, "marks-before-xoff");
        assert_fact(result, "marks_at", points[i]);
        assert_near(result, "kmin_bytes", 50000, 4500);
        assert_near(result, "kmax_bytes", 150000, 4500);
        assert_near(result, "pmax", 0.3, 0.03);
        assert_contains(result->notes[0], "device.ecn.kmax is 100000");
    }
}

TEST(ecn_claims_no_more_than_it_saw)
{
    const struct result *result =
        play("ecn", "model.ecn.kmin=100KB model.ecn.kmax=1MB tests.ecn.duration=3ms");
    assert_bounds_hold(result, "kmin_bytes", 100000);
    assert_null(result_find_metric(result, "kmax_bytes"));
    assert_null(result_find_metric(result, "pmax"));
    assert_code(play("ecn", "model.faults=no-ecn tests.ecn.duration=100us"), VERDICT_INCONCLUSIVE,
                "too-few-frames");
    assert_code(play("ecn", "model.tester.pauses=none tests.ecn.duration=1ms"),
                VERDICT_INCONCLUSIVE, "xoff-unseen");
    assert_bounds_hold(play("ecn", "model.pause_delay=100us tests.ecn.duration=1ms"), "xoff_frames",
                       197);
}

TEST(a_nic_that_counts_pauses_only_while_it_obeys_them_fails_no_device)
{
#define SHY_NIC "model.tester.pauses=counters model.tester.counts=obeying "
    const struct result *result = play("ecn", SHY_NIC "tests.ecn.duration=1ms");
    assert_code(result, VERDICT_PASS, "marks-before-xoff");
    assert_bounds_hold(result, "xoff_frames", 197);
    assert_code(play("ecn", SHY_NIC "tests.ecn.duration=3ms model.faults=marks-late"), VERDICT_FAIL,
                "marks-after-xoff");
    assert_code(play("headroom-pool", SHY_NIC), VERDICT_PASS, "enough-headroom");
    result = play("headroom-pool", SHY_NIC "model.buffer.headroom_pool=64KiB");
    assert_code(result, VERDICT_FAIL, "short-headroom");
    assert_contains(result->reason, "raise the shared headroom pool");
}

TEST(a_long_interval_between_cnps_is_measured_and_is_no_fault)
{
    const struct result *result =
        play("cnp", "device.kind=nic link.speed=10G listen=0 model.dcqcn.cnp_interval=2ms");
    assert_code(result, VERDICT_PASS, "answers-marks");
    assert_near(result, "cnp_interval_ns", 2e6, 4e4);
}

TEST(a_nics_answers_and_its_rate_are_timed)
{
    const struct outcome *played = scenario_play((struct scenario){
        .only = "cnp",
        .settings = "device.kind=nic model.dcqcn.cnp_delay=3us model.dcqcn.cnp_interval=80us"});
    const struct result *answers = played->results.items[0];
    const struct result *rate = played->results.items[1];
    assert_code(answers, VERDICT_PASS, "answers-marks");
    /* The CNP may also wait for a frame of the stream, which takes 84 ns. */
    assert_between(metric(answers, "cnp_response_ns").value, 2950, 3150);
    assert_near(answers, "cnp_interval_ns", 80000, 4000);
    assert_code(rate, VERDICT_PASS, "within-limit");
    /* Four CNPs halve the rate four times, and it begins to rise within the last slice. */
    assert_between(metric(rate, "lowest_rate_percent").value, 5, 10);
    const struct result *result = play("cnp", "device.kind=nic tests.cnp.queue_pair=7");
    assert_code(result, VERDICT_FAIL, "no-cnp");
    assert_contains(result->reason, "`queue_pair` must be its number");
    assert_code(play("cnp", ""), VERDICT_UNSUPPORTED, "needs-nic");
}

TEST(dcqcn_shares_an_incast_of_eight_fairly_with_a_tenth_of_the_pauses)
{
    const struct result *result =
        play("dcqcn", "link.speed=40G tests.dcqcn.senders=8 model.ecn.kmin=5KB "
                      "model.ecn.kmax=200KB model.ecn.pmax=0.01 traffic.frame_size=1518 "
                      "tests.dcqcn.duration=400ms");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_between(*result_find_parameter(result, "senders"), 8, 8);
    assert_between(metric(result, "share_error_percent").high, 0, 10);
    assert_between(10 * metric(result, "pauses_with_per_s").high, 0,
                   metric(result, "pauses_without_per_s").low);
}

TEST(dcqcn_runs_for_as_long_whatever_its_tolerance)
{
#define SHORT_DCQCN "link.speed=10G tests.dcqcn.senders=2 tests.dcqcn.duration=40ms "
    const double error =
        metric(play("dcqcn", SHORT_DCQCN "tests.dcqcn.tolerance=90%"), "share_error_percent").value;
    const struct result *result = play("dcqcn", SHORT_DCQCN "tests.dcqcn.tolerance=0.01%");
    assert_code(result, VERDICT_FAIL, "unfair-share");
    assert_between(metric(result, "share_error_percent").value, error, error);
    assert_null(result_find_metric(result, "convergence_ms"));
}

TEST(a_sender_that_is_slower_than_an_equal_share_is_no_unfair_device)
{
    assert_reason(play("dcqcn", THREE_PORTS "ports.d.device=w ports.d.speed=1G link.speed=10G "
                                            "tests.dcqcn.duration=100ms"),
                  VERDICT_INCONCLUSIVE, "slow-sender", "Port d");
}

TEST(dcqcn_fails_where_the_marks_come_after_the_pauses)
{
    assert_code(play("dcqcn",
                     "link.speed=10G model.ecn.kmin=300KB model.ecn.kmax=10MB "
                     "model.ecn.pmax=0.02 tests.dcqcn.senders=2 tests.dcqcn.duration=100ms"),
                VERDICT_FAIL, "pauses-not-cut");
    assert_code(play("dcqcn", "link.speed=10M"), VERDICT_UNSUPPORTED, "link-too-slow");
}

TEST(a_paused_classs_share_goes_to_the_others_in_proportion)
{
    const struct result *result = play("ets", SHARES);
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_near(result, "share_3_percent", 50, 1);
    assert_near(result, "share_0_percent", 30, 1);
    assert_near(result, "share_1_percent", 20, 1);
    assert_near(result, "paused_share_0_percent", 60, 1);
    assert_near(result, "paused_share_1_percent", 40, 1);
    assert_near(result, "resumed_share_3_percent", 50, 1);
    assert_between(metric(result, "strict_share_6_percent").value, 58, 62);
    assert_between(metric(result, "toggles_per_s").low, 100, 1e6);
    assert_code(play("ets", "tests.ets.duration=1ms"), VERDICT_PASS, "no-limit");
}

TEST(the_scheduler_is_not_blamed_for_a_watchdog_or_an_empty_queue)
{
    assert_code(play("ets", SHARES "link.speed=1G model.watchdog.detect=100ms"),
                VERDICT_INCONCLUSIVE, "watchdog");
    assert_code(play("ets", SHARES "link.speed=1G model.watchdog.detect=100ms "
                                   "model.watchdog.action=forward"),
                VERDICT_INCONCLUSIVE, "watchdog");
    assert_code(play("ets", SHARES "model.faults=no-xon"), VERDICT_INCONCLUSIVE, "queue-ran-empty");
}

TEST(a_strict_class_is_not_judged_by_an_offer_that_pauses_have_lowered)
{
#define STRICT_AND_LOSSLESS SHARES "device.lossless=3,6 tests.ets.duration=2ms "
    const struct result *result = play("ets", STRICT_AND_LOSSLESS);
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_non_null(result_find_metric(result, "strict_share_6_percent"));
    assert_code(play("ets", STRICT_AND_LOSSLESS "model.faults=ets-no-strict-priority"),
                VERDICT_FAIL, "not-strict");
}

TEST(dcbx_speaks_only_to_a_device_that_waits)
{
    assert_fact(play("dcbx", SHARES), "spoke", "after our DCBX");
    assert_fact(play("dcbx", SHARES "model.dcbx.sends=always"), "spoke", "unasked");
    const struct result *result = play("dcbx", SHARES "model.dcbx.dialect=cee");
    assert_code(result, VERDICT_PASS, "dcbx-agrees");
    assert_contains(result->reason, "CEE");
    assert_code(play("dcbx", "tests.dcbx.advertise=never"), VERDICT_INCONCLUSIVE, "no-lldp");
}

TEST(a_sender_that_runs_out_of_buffers_is_no_unfair_device)
{
    assert_code(play("dcqcn",
                     "listen=0 retry_budget=50ms link.speed=10G traffic.frame_size=4096 "
                     "link.mtu=4200 tests.dcqcn.senders=2 model.mishap.kind=no-buffers "
                     "model.mishap.at=700ms model.mishap.length=900ms model.mishap.port=0"),
                VERDICT_INCONCLUSIVE, "tester-drops");
}

TEST(bursts_that_the_tester_spreads_out_and_that_bring_no_pause_do_not_pass)
{
#define DEEP_BUFFER                                                                                \
    "tests.incast.senders=4 tests.incast.duration=100us tests.incast.bursts=2 "                    \
    "tests.incast.burst=64KiB model.xoff=12MiB model.xon=11MiB retry_budget=2ms"
    const struct outcome *played =
        scenario_play((struct scenario){"incast", DEEP_BUFFER, .seed = 1});
    assert_code(played->results.items[1], VERDICT_PASS, "no-loss");
    played = scenario_play(
        (struct scenario){"incast", DEEP_BUFFER " model.tester.frame_cost=60ns", .seed = 1});
    assert_code(played->results.items[1], VERDICT_INCONCLUSIVE, "rate-not-reached");
}

RUN_TESTS(CASE(bursts_that_the_tester_spreads_out_and_that_bring_no_pause_do_not_pass),
          CASE(a_sender_that_runs_out_of_buffers_is_no_unfair_device),
          CASE(each_fault_is_caught_where_the_good_device_passes),
          CASE(a_remedy_names_the_priority_or_the_buffer_at_fault),
          CASE(a_test_that_lacks_ports_says_how_many_it_needs),
          CASE(incast_shares_the_link_and_shows_the_queue_as_latency),
          CASE(a_share_that_one_pause_cycle_would_make_up_is_no_failure),
          CASE(a_slow_sender_does_not_hide_a_starved_one),
          CASE(an_incast_lasts_until_a_deep_buffer_has_turned_over),
          CASE(a_lossless_class_that_lossy_ones_crowd_out_is_no_fault_of_the_scheduler),
          CASE(a_loss_is_charged_to_the_device_only_where_it_is_at_fault),
          CASE(a_tester_nic_that_obeys_pauses_is_found_out),
          CASE(a_slow_path_does_not_make_our_senders_overshoot),
          CASE(our_stalls_widen_the_bounds_of_what_was_carried),
          CASE(an_incast_that_congests_nothing_is_no_pass),
          CASE(the_pool_and_its_alpha_are_measured),
          CASE(the_pool_is_judged_for_all_of_productions_ports),
          CASE(the_victim_slows_as_much_as_the_flow_that_it_shares_a_port_with),
          CASE(the_victim_is_watched_only_once_a_deep_buffer_is_full),
          CASE(a_victim_whose_port_is_never_paused_was_not_tried),
          CASE(a_deadlock_lasts_until_the_watchdog_acts), CASE(only_a_watchdog_passes_for_one),
          CASE(real_ports_are_deadlocked_only_if_the_profile_names_the_test),
          CASE(the_marking_curve_is_recovered_at_either_end_of_the_queue),
          CASE(ecn_claims_no_more_than_it_saw),
          CASE(a_nic_that_counts_pauses_only_while_it_obeys_them_fails_no_device),
          CASE(a_long_interval_between_cnps_is_measured_and_is_no_fault),
          CASE(a_nics_answers_and_its_rate_are_timed),
          CASE(dcqcn_shares_an_incast_of_eight_fairly_with_a_tenth_of_the_pauses),
          CASE(dcqcn_runs_for_as_long_whatever_its_tolerance),
          CASE(a_sender_that_is_slower_than_an_equal_share_is_no_unfair_device),
          CASE(dcqcn_fails_where_the_marks_come_after_the_pauses),
          CASE(a_paused_classs_share_goes_to_the_others_in_proportion),
          CASE(the_scheduler_is_not_blamed_for_a_watchdog_or_an_empty_queue),
          CASE(a_strict_class_is_not_judged_by_an_offer_that_pauses_have_lowered),
          CASE(dcbx_speaks_only_to_a_device_that_waits))
