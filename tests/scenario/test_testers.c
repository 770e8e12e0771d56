/* The same device through poorer testers, a router, and as a NIC. */
#include "tests/support/scenario.h"

#define RESPONSE "pause-response"
#define PORTS "ports.a.device=x ports.b.device=y "
#define ROUTED                                                                                     \
    PORTS "ports.a.address=10.0.1.2 ports.a.gateway=10.0.1.1 ports.b.address=10.0.2.2 "            \
          "ports.b.gateway=10.0.2.1 "

static double width(const struct result *result, const char *name)
{
    return metric(result, name).high - metric(result, name).low;
}

TEST(the_best_method_is_taken_and_named)
{
    static const struct {
        const char *settings;
        const char *method;
        double widest_ns;
        bool tells_slowest;
    } testbeds[] = {
        {"model.tester.stamps=tx-rx", "hardware, calibrated", 100, true},
        {"model.tester.stamps=rx", "markers, calibrated", 200, true},
        {"model.tester.stamps=rx timing=tap", "tap", 50, true},
        {"model.tester.stamps=rx device.kind=nic", "send-time, calibrated", 200, false},
        {"model.tester.stamps=none", "software, calibrated", 700, false},
        {"model.tester.stamps=rx model.tester.calibrated=false", "send-time", 2500, false},
    };
    for (size_t i = 0; i < COUNT_OF(testbeds); i++) {
        char settings[256] = "model.tester.phy_delay=300ns model.tester.stamp_at=end ";
        text_append(settings, sizeof(settings), "%s", testbeds[i].settings);
        const struct result *result = play(RESPONSE, settings);
        assert_string_equal(result_find_fact(result, "timing"), testbeds[i].method);
        assert_bounds_hold(result, "response_ns", 1200);
        assert_bounds_hold(result, "response_bound_ns", 1200);
        assert_between(width(result, "response_ns"), 1, testbeds[i].widest_ns);
        assert_int_equal(result_find_metric(result, "response_max_ns") != NULL,
                         testbeds[i].tells_slowest);
    }
}

TEST(markers_take_out_the_hosts_jitter_and_the_devices_latency)
{
    const struct result *result =
        play(RESPONSE, "model.tester.stamps=rx model.tester.bus_jitter=1us model.latency=4us");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_bounds_hold(result, "response_max_ns", 1200);
    assert_between(width(result, "response_max_ns"), 1, 350);
    assert_code(
        play(RESPONSE,
             "model.tester.stamps=rx model.faults=sometimes-slow model.slow_response=2.3us"),
        VERDICT_FAIL, "slow-response");
}

TEST(the_time_to_hand_over_the_markers_is_not_blamed_on_the_device)
{
    const struct result *result =
        play(RESPONSE, "link.speed=1G model.tester.stamps=rx model.tester.frame_cost=2us "
                       "tests.pause-response.trials=2000");
    assert_fact(result, "timing", "markers");
    assert_bounds_hold(result, "response_ns", 1200);
    assert_int_not_equal(result->verdict, VERDICT_FAIL);
}

TEST(a_method_that_cannot_be_had_says_what_it_lacks)
{
    assert_code(play(RESPONSE, "timing=hardware model.tester.stamps=rx"), VERDICT_INCONCLUSIVE,
                "no-tx-timestamps");
    assert_code(play(RESPONSE, "timing=markers model.tester.calibrated=false"),
                VERDICT_INCONCLUSIVE, "needs-calibration");
    assert_code(play(RESPONSE, PORTS "timing=tap"), VERDICT_INCONCLUSIVE, "no-tap");
}

TEST(only_a_calibration_lets_a_device_that_never_stops_fail)
{
    const char *views[] = {"frames", "counters", "none"};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        char settings[256] = "";
        text_append(settings, sizeof(settings),
                    "model.tester.pauses=%s model.faults=ignores-pauses", views[i]);
        assert_code(play(RESPONSE, settings), i < 2 ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
                    "never-stops");
        text_append(settings, sizeof(settings), ",tester-swallows-pauses");
        const struct result *unproven = play(RESPONSE, settings);
        assert_code(unproven, VERDICT_INCONCLUSIVE, "never-stops");
        assert_contains(unproven->reason, "dropping our pause frames");
    }
    assert_code(play(RESPONSE, "model.tester.pauses=counters model.faults=direct-cable"),
                VERDICT_INCONCLUSIVE, "direct-cable");
}

TEST(any_counter_finds_the_same_thresholds)
{
    static const char *const testbeds[][2] = {
        {"model.tester.pauses=counters", "the tester NIC's counter"},
        {"model.tester.pauses=counters model.tester.counts=obeying model.tester.ring=64",
         "with its PFC on"},
        {"model.tester.pauses=none model.counters=true", "the device's own counter"},
    };
    for (size_t i = 0; i < COUNT_OF(testbeds); i++) {
        const struct result *result = result_of(
            scenario_play((struct scenario){"headroom", testbeds[i][0], .seed = 0}), "headroom");
        assert_exact(result, "xoff_frames", 197);
        assert_exact(result, "headroom_frames", 94);
        assert_contains(result_find_fact(result, "xoff_seen_by"), testbeds[i][1]);
    }
}

#define COUNTING                                                                                   \
    "model.tester.pauses=counters tests.headroom.frame_sizes=256,512,1024 model.tester.counts="

/* Each change of the NIC's PFC costs 200 ms, and there are two for a search. */
TEST(a_count_of_all_priorities_saves_the_bounces_after_the_first_size)
{
    const struct outcome *played =
        scenario_play((struct scenario){.only = "headroom", .settings = COUNTING "obeying"});
    const picos with_bounces = played->duration;
    const double xoff = metric(result_at(played, 1024), "xoff_frames").value;
    played = scenario_play((struct scenario){.only = "headroom", .settings = COUNTING "total"});
    assert_exact(result_at(played, 1024), "xoff_frames", xoff);
    assert_between(with_bounces - played->duration, 700 * MILLISECOND, 2 * SECOND);
}

TEST(a_cards_slow_calls_void_no_trial)
{
    const struct result *result =
        play(RESPONSE, "model.tester.nic=e810 model.tester.stamp_time=400us");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_string_equal(result_find_fact(result, "timing"), "hardware, calibrated");
    assert_int_equal(voided(result, "hold-lapsed"), 0);
    result = play(RESPONSE, "model.tester.nic=connectx-6 device.kind=nic "
                            "tests.pause-response.trials=50");
    assert_int_equal(voided(result, "tester-drops"), 0);
    assert_bounds_hold(result, "response_ns", 1200);
}

TEST(a_counter_that_misleads_gives_no_verdict)
{
    assert_code(play("headroom", "model.tester.pauses=counters model.faults=chatters"),
                VERDICT_INCONCLUSIVE, "unsteady-xoff");
    const struct result *result =
        play("headroom", "model.tester.pauses=none model.counters=true model.faults=no-xoff");
    assert_code(result, VERDICT_INCONCLUSIVE, "no-xoff");
    assert_contains(result->reason, "device.xoff_counter counts");
    assert_code(play("headroom", "model.tester.pauses=counters model.faults=no-xoff"), VERDICT_FAIL,
                "no-xoff");
}

TEST(the_devices_counters_stand_beside_ours)
{
    const struct result *result = play("headroom", "model.counters=true");
    double changes[6];
    assert_int_equal(result->counter_count, COUNT_OF(changes));
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        changes[i] = result->counters[i].after - result->counters[i].before;
    assert_string_equal(result->counters[5].name, "device.dropped_frames");
    assert_true(changes[5] > 0 && changes[0] - changes[1] == changes[5]);
    assert_true(changes[3] > 0 && changes[3] == changes[4]);
}

TEST(a_nic_is_measured_from_frames_of_its_own_sizes)
{
    const struct result *result = play(RESPONSE, "device.kind=nic model.nic.message=3");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_bounds_hold(result, "response_ns", 1200);
    assert_between(width(result, "response_ns"), 1, 30);
    /* 1,230 ns of loop, and at most a frame at either end. */
    assert_between(metric(result, "in_flight_wire_bytes").value, 15375, 15375 + 2 * 1044);
    assert_code(play(RESPONSE, "device.kind=nic model.response=2.5us"), VERDICT_FAIL,
                "slow-response");
}

TEST(a_nics_own_headroom_is_judged_where_its_host_can_stall)
{
    const struct result *result = play("headroom", "device.kind=nic model.nic.ring=100");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_exact(result, "xoff_frames", 297);
    assert_exact(result, "headroom_frames", 94);
    assert_code(play("headroom", "device.kind=nic model.headroom=16KiB"), VERDICT_FAIL,
                "short-headroom");
    result = play("headroom", "device.kind=nic ports.b.device=x");
    assert_code(result, VERDICT_UNSUPPORTED, "no-stall-command");
    assert_contains(result->reason, "device.stall");
    assert_code(play("priority-map", "device.kind=nic"), VERDICT_UNSUPPORTED, "needs-switch");
}

TEST(a_routed_device_is_tested_like_a_bridged_one)
{
    assert_exact(play("headroom", ROUTED), "headroom_frames", 94);
    assert_bounds_hold(play(RESPONSE, ROUTED "model.tester.stamps=rx traffic.vlan=4"),
                       "response_max_ns", 1200);
    const struct result *miscabled = play(RESPONSE, ROUTED "model.faults=wrong-port");
    assert_code(miscabled, VERDICT_INCONCLUSIVE, "no-gateway");
    assert_contains(miscabled->reason, "gateway of port b, 10.0.2.1");
}

RUN_TESTS(CASE(the_best_method_is_taken_and_named),
          CASE(markers_take_out_the_hosts_jitter_and_the_devices_latency),
          CASE(the_time_to_hand_over_the_markers_is_not_blamed_on_the_device),
          CASE(a_method_that_cannot_be_had_says_what_it_lacks),
          CASE(only_a_calibration_lets_a_device_that_never_stops_fail),
          CASE(any_counter_finds_the_same_thresholds),
          CASE(a_count_of_all_priorities_saves_the_bounces_after_the_first_size),
          CASE(a_cards_slow_calls_void_no_trial), CASE(a_counter_that_misleads_gives_no_verdict),
          CASE(the_devices_counters_stand_beside_ours),
          CASE(a_nic_is_measured_from_frames_of_its_own_sizes),
          CASE(a_nics_own_headroom_is_judged_where_its_host_can_stall),
          CASE(a_routed_device_is_tested_like_a_bridged_one))
