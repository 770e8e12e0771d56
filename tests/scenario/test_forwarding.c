#include "tests/support/fault_rows.h"
#include "tests/support/scenario.h"

#define SIZE(bytes)                                                                                \
    "tests.throughput.frame_sizes=" #bytes " tests.latency.frame_sizes=" #bytes                    \
    " tests.frame-loss.frame_sizes=" #bytes " "
#define LARGE SIZE(1518)
#define SLOW "model.faults=slow-forwarding "
#define STRICT "tests.throughput.min_throughput=100% tests.frame-loss.max_loss=0% "
#define STALLS "model.tester.stall=300us model.tester.stall_interval=1ms "
#define EIGHT_CORES "cores=0,1,2,3,4,5,6,7 "
#define ALL "throughput,latency,frame-loss"

static const struct outcome *play_all(const char *settings)
{
    return scenario_play((struct scenario){ALL, settings, .seed = 1});
}

static void assert_tester_is_blamed(const struct outcome *played)
{
    assert_code(result_of(played, "throughput"), VERDICT_UNSUPPORTED, "tester-lacks-rate");
    assert_bounds_hold(result_of(played, "throughput"), "throughput_percent", 100);
    assert_non_null(strstr(result_of(played, "throughput")->reason, "is at least"));
    assert_code(result_of(played, "frame-loss"), VERDICT_UNSUPPORTED, "tester-lacks-rate");
    assert_true(metric(result_of(played, "frame-loss"), "loss_percent").value == 0);
}

TEST(each_fault_is_caught_where_the_good_device_passes)
{
    for (const struct fault_row *row = forwarding_fault_rows; row->test; row++) {
        char settings[TEXT_BYTES] = "";
        text_append(settings, sizeof(settings), LARGE "%s", row->settings);
        assert_code(play(row->test, settings), VERDICT_PASS, "within-limit");
        text_append(settings, sizeof(settings), " model.faults=%s", row->fault);
        assert_code(play(row->test, settings), VERDICT_FAIL, row->code);
    }
}

TEST(without_limits_the_seven_sizes_are_measured)
{
    const struct outcome *played = play_all("link.speed=1G");
    assert_int_equal(played->results.count, 21);
    for (size_t i = 0; i < played->results.count; i++) {
        assert_true(result_is_measured(played->results.items[i]));
        assert_true(has_note(played->results.items[i], "RFC 2544 asks for"));
    }
    assert_exact(result_at(played, 64), "throughput_pps", 1488095);
}

TEST(the_smallest_size_is_what_the_headers_allow)
{
    assert_exact(result_at(play_all("link.speed=100M traffic.ip=6"), 82), "throughput_percent",
                 100);
    assert_exact(result_at(play_all(SIZE(64) "link.speed=1G traffic.vlan=5"), 64),
                 "throughput_percent", 100);
}

TEST(a_planted_limit_is_found_within_half_a_percent)
{
    static const struct {
        const char *settings;
        double percent;
    } limits[] = {
        {LARGE SLOW "model.forwarding_limit=3.3%", 3.3},
        {LARGE SLOW "model.forwarding_limit=61.7% tests.throughput.priority=0", 61.7},
        {LARGE SLOW "model.forwarding_limit=99%", 99},
        {LARGE SLOW "model.forwarding_limit=25G cores=0,1,2,3", 25},
        {LARGE SLOW "model.chip=trident-3 model.tester.nic=connectx-6", 60},
        {LARGE SLOW "tests.throughput.search_duration=200us", 60},
        {SIZE(64) "link.speed=10G model.intake.rate=5Mpps", 33.6},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        assert_near(play("throughput", limits[i].settings), "throughput_percent", limits[i].percent,
                    limits[i].percent / 200);
}

TEST(a_trial_that_only_fills_a_queue_is_no_pass)
{
    const struct outcome *played =
        play_all(LARGE SLOW STRICT "model.xoff=64MiB tests.latency.rate=1%");
    assert_near(result_of(played, "throughput"), "throughput_percent", 60, 0.3);
    assert_int_not_equal(result_of(played, "throughput")->verdict, VERDICT_PASS);
    assert_int_not_equal(result_of(played, "frame-loss")->verdict, VERDICT_PASS);
}

TEST(a_stalling_tester_neither_overflows_the_device_nor_flatters_it)
{
    const struct outcome *played = play_all(
        LARGE SLOW STALLS "model.xoff=16KiB model.xon=8KiB model.headroom=8KiB traffic.rate=55% "
                          "tests.throughput.min_throughput=55% tests.frame-loss.max_loss=0%");
    assert_code(result_of(played, "throughput"), VERDICT_INCONCLUSIVE, "rate-not-reached");
    assert_code(result_of(played, "frame-loss"), VERDICT_INCONCLUSIVE, "rate-not-reached");
    played = play_all(LARGE SLOW STALLS);
    assert_bounds_hold(result_of(played, "throughput"), "throughput_percent", 60);
    assert_bounds_hold(result_of(played, "throughput"), "no_pause_percent", 60);
    assert_bounds_hold(result_of(played, "frame-loss"), "loss_percent", 39.5);
}

/* A core that is late for a trial has counted nothing in it, whatever it counted in the last. */
TEST(a_core_that_starts_late_neither_flatters_the_device_nor_hides_its_rate)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        const struct outcome *played = scenario_play((struct scenario){
            "throughput,latency",
            LARGE SLOW STALLS EIGHT_CORES
            "link.speed=10G model.xoff=2MiB tests.throughput.duration=10ms tests.latency.rate=50%",
            .seed = seed});
        assert_between(metric(result_of(played, "throughput"), "throughput_percent").low, 55, 60.2);
        assert_between(metric(result_of(played, "latency"), "offered_percent").value, 30, 50);
    }
}

TEST(a_loss_that_two_clocks_explain_is_no_failure)
{
#define SLOW_CLOCK                                                                                 \
    LARGE SLOW                                                                                     \
        "link.speed=10G model.forwarding_limit=99.985% model.xoff=4KiB "                           \
        "model.xon=2KiB model.headroom=2KiB tests.throughput.priority=0 model.tester.stall=0 "     \
        "tests.throughput.duration=100ms tests.frame-loss.duration=100ms "
    assert_code(play("throughput", SLOW_CLOCK STRICT), VERDICT_INCONCLUSIVE, "rate-not-reached");
    const struct result *result = play("frame-loss", SLOW_CLOCK STRICT);
    assert_code(result, VERDICT_INCONCLUSIVE, "rate-not-reached");
    assert_contains(result->reason, "traffic.rate to 99.98%");
    assert_code(play("frame-loss", SLOW_CLOCK STRICT "traffic.rate=99.98% model.xoff=16KiB"),
                VERDICT_PASS, "within-limit");
    assert_code(play("frame-loss", SLOW_CLOCK STRICT "model.forwarding_limit=99.95%"), VERDICT_FAIL,
                "frame-loss");
}

TEST(what_the_tester_drops_is_not_the_devices_loss)
{
    assert_tester_is_blamed(play_all(LARGE STRICT "model.tester.receive_rate=4Mpps"));
    assert_code(play("throughput",
                     LARGE STRICT "model.tester.receive_rate=4Mpps model.tester.calibrated=false"),
                VERDICT_INCONCLUSIVE, "rate-not-reached");
    const struct outcome *played = play_all(LARGE STRICT "model.faults=tester-drops");
    assert_code(result_of(played, "throughput"), VERDICT_UNSUPPORTED, "tester-lacks-rate");
    assert_code(result_of(played, "frame-loss"), VERDICT_INCONCLUSIVE, "rate-not-reached");
}

TEST(no_card_fails_a_good_device_and_more_cores_offer_more)
{
    static const char *const cards[] = {"connectx-6", "connectx-7", "e810", "x520"};
    for (size_t i = 0; i < COUNT_OF(cards); i++) {
        double reached[2];
        for (size_t many = 0; many < 2; many++) {
            char settings[TEXT_BYTES] = "";
            text_append(settings, sizeof(settings),
                        "%s tests.throughput.duration=500us "
                        "tests.frame-loss.duration=200us tests.latency.duration=500us "
                        "model.tester.stamps=default model.tester.pauses=default "
                        "model.tester.nic=%s cores=%s",
                        SIZE(64) STRICT, cards[i], many ? "0,1,2,3,4,5,6,7" : "0");
            const struct outcome *played = play_all(settings);
            assert_tester_is_blamed(played);
            assert_bounds_hold(result_of(played, "latency"), "latency_ns", 300);
            reached[many] = metric(result_of(played, "throughput"), "throughput_percent").low;
        }
        assert_true(strcmp(cards[i], "x520") == 0 || reached[1] > 2 * reached[0]);
    }
}

TEST(the_rate_with_no_pause_comes_from_frames_or_counters)
{
    static const char *const testers[] = {
        LARGE SLOW, LARGE SLOW "model.tester.pauses=counters",
        LARGE SLOW "model.tester.pauses=counters model.tester.counts=obeying"};
    for (size_t i = 0; i < COUNT_OF(testers); i++)
        assert_near(play("throughput", testers[i]), "no_pause_percent", 60, 0.3);
    assert_null(result_find_metric(play("throughput", LARGE SLOW "model.tester.pauses=none"),
                                   "no_pause_percent"));
    const struct result *result = play("throughput", LARGE "link.speed=10G model.faults=chatters");
    assert_exact(result, "throughput_percent", 100);
    assert_between(metric(result, "no_pause_percent").high, 0, 1);
}

TEST(a_loss_after_an_ignored_pause_is_not_the_devices)
{
    assert_code(play("frame-loss", LARGE SLOW STRICT "tests.frame-loss.priority=3"),
                VERDICT_INCONCLUSIVE, "too-close");
    assert_code(play("frame-loss",
                     LARGE SLOW STRICT "tests.frame-loss.priority=3 model.tester.pauses=none"),
                VERDICT_INCONCLUSIVE, "too-close");
}

TEST(loss_is_counted_down_to_two_clean_trials)
{
    const struct result *result = play("frame-loss", LARGE SLOW "model.forwarding_limit=75%");
    assert_between(metric(result, "loss_percent").value, 24, 25);
    assert_int_equal(result->series->count, 5);
}

TEST(latency_holds_the_truth_by_every_method_and_definition)
{
    assert_near(play("latency", LARGE "model.latency=2us"), "latency_ns", 2000, 15);
    assert_near(play("latency", LARGE "model.latency=2us model.tester.stamps=rx"), "latency_ns",
                2000, 500);
    assert_near(play("latency", LARGE "model.latency=2us model.tester.stamps=none"), "latency_ns",
                2000, 800);
    assert_bounds_hold(
        play("latency", LARGE "model.tester.stamps=none model.tester.calibrated=false"),
        "latency_ns", 300);
    assert_near(play("latency", LARGE "tests.latency.definition=bit-forwarding"), "latency_ns",
                300 + 1518 * 0.08, 15);
    assert_true(has_note(play("latency", LARGE "link.speed=1G model.plain.forwarding=cut-through"),
                         "cuts through"));
}

TEST(a_calibration_at_another_speed_does_not_time_port_a)
{
#define SLOWER_A                                                                                   \
    LARGE "ports.a.device=x ports.b.device=y ports.a.speed=25G "                                   \
          "tests.latency.rate=10% model.tester.stamps=rx "
    const double uncalibrated =
        metric(play("latency", SLOWER_A "model.tester.calibrated=false"), "latency_ns").high;
    const struct result *result = play("latency", SLOWER_A "model.tester.calibrated=true");
    assert_bounds_hold(result, "latency_ns", 300);
    assert_between(metric(result, "latency_ns").high, 0.9 * uncalibrated, 1.1 * uncalibrated);
}

TEST(the_testers_bursts_are_not_taken_for_latency)
{
    const struct result *result = play("latency", SIZE(64) SLOW "link.speed=10G");
    assert_between(metric(result, "latency_max_ns").high, 300, 1000);
}

TEST(latency_passes_only_under_the_load_that_was_asked_for)
{
    assert_code(
        play("latency", LARGE
             "tests.latency.max_latency=1s tests.latency.rate=90% model.tester.frame_cost=100ns"),
        VERDICT_UNSUPPORTED, "tester-lacks-rate");
    assert_code(play("latency", LARGE SLOW "tests.latency.max_latency=1s tests.latency.rate=90%"),
                VERDICT_INCONCLUSIVE, "frames-lost");
    /* With no `rate`, what was asked for is the DUT's throughput, and not the tester's. */
    assert_code(play("latency", LARGE "tests.latency.max_latency=1s model.tester.frame_cost=100ns"),
                VERDICT_UNSUPPORTED, "tester-lacks-rate");
    assert_code(play("latency", LARGE STALLS "tests.latency.max_latency=1s"), VERDICT_INCONCLUSIVE,
                "rate-not-reached");
    assert_code(play("latency", LARGE SLOW "tests.latency.max_latency=1s"), VERDICT_PASS,
                "within-limit");
    /* The load loses a few frames, and no timed one is among them. */
    assert_code(play("latency", LARGE SLOW
                     "tests.latency.max_latency=1s tests.latency.rate=60.3% "
                     "model.xoff=16KiB model.xon=8KiB model.headroom=8KiB model.tester.stall=0 "
                     "model.tester.calibrated=false"),
                VERDICT_INCONCLUSIVE, "frames-lost");
}

TEST(a_plain_cable_is_measured_only_on_request)
{
    assert_int_equal(play("throughput", LARGE "model.faults=direct-cable")->verdict,
                     VERDICT_INCONCLUSIVE);
    assert_true(has_note(
        play("throughput", LARGE "model.faults=direct-cable tests.throughput.loopback=true"),
        "tester's own"));
}

RUN_TESTS(CASE(each_fault_is_caught_where_the_good_device_passes),
          CASE(without_limits_the_seven_sizes_are_measured),
          CASE(the_smallest_size_is_what_the_headers_allow),
          CASE(a_planted_limit_is_found_within_half_a_percent),
          CASE(a_trial_that_only_fills_a_queue_is_no_pass),
          CASE(a_stalling_tester_neither_overflows_the_device_nor_flatters_it),
          CASE(a_core_that_starts_late_neither_flatters_the_device_nor_hides_its_rate),
          CASE(a_loss_that_two_clocks_explain_is_no_failure),
          CASE(what_the_tester_drops_is_not_the_devices_loss),
          CASE(no_card_fails_a_good_device_and_more_cores_offer_more),
          CASE(the_rate_with_no_pause_comes_from_frames_or_counters),
          CASE(a_loss_after_an_ignored_pause_is_not_the_devices),
          CASE(loss_is_counted_down_to_two_clean_trials),
          CASE(latency_holds_the_truth_by_every_method_and_definition),
          CASE(a_calibration_at_another_speed_does_not_time_port_a),
          CASE(the_testers_bursts_are_not_taken_for_latency),
          CASE(latency_passes_only_under_the_load_that_was_asked_for),
          CASE(a_plain_cable_is_measured_only_on_request))
