#include "tests/support/scenario.h"

#define ONLY "headroom"
#define OWN_SIZES "tests.headroom.frame_sizes=default deployment.min_frame=64 "

static int64_t term(const struct result *result, const char *name)
{
    for (size_t i = 0; i < result->term_count; i++)
        if (strcmp(result->terms[i].name, name) == 0)
            return result->terms[i].bytes;
    return -1;
}

/* A 1,024-byte frame takes five cells of 208: 1,040 bytes. */
TEST(good_device_passes_with_exact_points)
{
    const struct result *result = play(ONLY, "");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_exact(result, "headroom_frames", 94);
    assert_exact(result, "xoff_frames", 197);
    assert_exact(result, "xoff_bytes", 197 * 1024);
    assert_exact(result, "xon_bytes", 177 * 1024);
    assert_exact(result, "headroom_frames", 94);
    assert_exact(result, "headroom_bytes", 94 * 1024);
    assert_exact(result, "basic_formula_bytes", 28000);
    assert_bounds_hold(result, "required_frames", 39);
    /* (94 x 1,044 - 34,418) bytes at 125 bytes a metre. */
    assert_bounds_hold(result, "max_cable_m", 509.7);
    assert_int_equal(term(result, "cable"), 6250);
    assert_int_equal(term(result, "peer_response"), 18750);
    assert_contains(result->notes[0], "one port, one priority");
}

TEST(small_headroom_and_long_cable_fail)
{
    const struct result *result = play(ONLY, "model.headroom=16KiB");
    assert_code(result, VERDICT_FAIL, "short-headroom");
    assert_exact(result, "headroom_frames", 15);
    result = play(ONLY, "model.headroom=0");
    assert_code(result, VERDICT_FAIL, "short-headroom");
    assert_exact(result, "headroom_frames", 0);
    result = play(ONLY, "deployment.cable=2km");
    assert_code(result, VERDICT_FAIL, "short-headroom");
    assert_int_equal((int)*result_find_parameter(result, "cable_m"), 2000);
    assert_code(play(ONLY, "deployment.margin=150%"), VERDICT_FAIL, "short-headroom");
    assert_code(play(ONLY, "deployment.extra_delay=5us"), VERDICT_FAIL, "short-headroom");
}

TEST(the_longest_safe_cable_passes_and_a_longer_one_does_not)
{
    char settings[64];
    const struct estimate cable = metric(
        worst_of(scenario_play((struct scenario){ONLY, "", .seed = 0}), ONLY), "max_cable_m");
    snprintf(settings, sizeof(settings), "deployment.cable=%.1fm", cable.value);
    assert_code(play(ONLY, settings), VERDICT_PASS, "within-limit");
    snprintf(settings, sizeof(settings), "deployment.cable=%.1fm", (cable.low + cable.high) / 2);
    assert_code(play(ONLY, settings), VERDICT_INCONCLUSIVE, "wide-delay");
    snprintf(settings, sizeof(settings), "deployment.cable=%.1fm", cable.high + 0.1);
    assert_code(play(ONLY, settings), VERDICT_FAIL, "short-headroom");
}

TEST(small_frames_are_the_worst_case)
{
    const struct outcome *outcome =
        scenario_play((struct scenario){ONLY, OWN_SIZES "model.headroom=48KiB", .seed = 1});
    assert_code(result_at(outcome, 1024), VERDICT_PASS, "within-limit");
    assert_code(result_at(outcome, 209), VERDICT_FAIL, "short-headroom");
    const struct result *result = results_headline(&outcome->results);
    assert_code(result, VERDICT_FAIL, "short-headroom");
    assert_int_equal((int)*result_find_parameter(result, "frame_size"), 64);
    assert_exact(result_at(outcome, 417), "worst_frame_bytes", 64);

    result = play(ONLY, "model.headroom=48KiB deployment.min_frame=64");
    assert_code(result, VERDICT_FAIL, "short-headroom");
    assert_int_equal((int)*result_find_parameter(result, "frame_size"), 64);
}

TEST(the_cell_size_is_found_and_the_size_past_its_edge_can_be_the_worst)
{
    const int cells[] = {1, 48, 64, 96, 144, 256, 420, 1000};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        char settings[256];
        snprintf(settings, sizeof(settings), OWN_SIZES "model.tester.stamps=rx model.cell=%d",
                 cells[i]);
        const struct result *worst = play(ONLY, settings);
        assert_exact(worst, "cell_bytes", cells[i]);
        if (cells[i] == 96)
            assert_exact(worst, "worst_frame_bytes", 97);
    }
}

TEST(the_peer_is_not_the_device_under_test)
{
    const char *fast_device = "model.response=200ns model.headroom=36KiB";
    char settings[256];
    snprintf(settings, sizeof(settings), "%s deployment.peer_response=default", fast_device);
    const struct result *result = play(NULL, settings);
    assert_code(result, VERDICT_FAIL, "short-headroom");
    assert_int_equal(term(result, "peer_response"), 394 * 64);

    snprintf(settings, sizeof(settings), "%s deployment.peer_response=measured", fast_device);
    result = result_of(scenario_play((struct scenario){ONLY, settings, .seed = 0}), ONLY);
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_between(term(result, "peer_response"), 2500, 2500 + 1538 + 200);
}

TEST(a_measured_peer_that_ignores_pauses_fails_the_headroom)
{
    const struct outcome *outcome = scenario_play((struct scenario){
        ONLY, "deployment.peer_response=measured model.faults=sometimes-deaf", .seed = 1});
    assert_code(result_of(outcome, ONLY), VERDICT_FAIL, "peer-ignores-pauses");
}

TEST(one_port_is_not_the_switch)
{
#define RACK                                                                                       \
    "deployment.ports=32 deployment.priorities=2 deployment.local_delay=1.1us "                    \
    "deployment.lossless_frame=1024 "
    assert_contains(play(ONLY, RACK)->notes[0], "Give deployment.headroom_pool");
    const struct result *result = play(ONLY, RACK "deployment.headroom_pool=2662400");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_exact(result, "pool_required_bytes", 64 * 40 * 1040);
    assert_code(play(ONLY, RACK "deployment.headroom_pool=2662399"), VERDICT_FAIL, "short-pool");
}

TEST(a_device_slow_to_send_its_pause_is_charged_for_it)
{
    const struct result *result = play(ONLY, "model.pause_delay=8us");
    assert_code(result, VERDICT_FAIL, "short-headroom");
    assert_bounds_hold(result, "local_delay_ns", 8000);
    assert_exact(result, "xoff_frames", 197);
    result = play(ONLY, "model.pause_delay=100us");
    assert_exact(result, "xoff_frames", 197);
    assert_exact(result, "xon_frames", 177);
    assert_int_equal(term(play(ONLY, "deployment.local_delay=3us"), "local_delay"), 37500);
}

TEST(counting_needs_no_timestamps_and_no_sight_of_the_frames)
{
    const struct result *result = play(
        ONLY, "model.tester.stamps=none model.tester.pauses=counters deployment.local_delay=1us");
    assert_exact(result, "xoff_frames", 197);
    assert_exact(result, "xon_frames", 177);
    assert_exact(result, "headroom_frames", 94);
    assert_exact(result, "required_wire_bytes", 40668);
    assert_code(play(ONLY, "model.tester.pauses=none"), VERDICT_UNSUPPORTED,
                "tester-lacks-pause-frames");
}

TEST(xon_is_found_however_the_device_resumes)
{
    assert_exact(play(ONLY, "model.resume=0"), "xon_frames", 177);
    assert_exact(play(ONLY, "model.resume=4us"), "xon_frames", 177);
    assert_exact(play(ONLY, "model.xon=0"), "xon_frames", 0);
    const struct result *result = play(ONLY, "model.faults=no-xon");
    assert_null(result_find_metric(result, "xon_bytes"));
    assert_contains(result->notes[0], "no XON");
}

TEST(the_advice_on_a_missing_xoff_is_to_calibrate_only_once)
{
    const struct result *result = play(
        ONLY, "model.faults=no-xoff model.tester.pauses=counters model.tester.calibrated=false");
    assert_code(result, VERDICT_INCONCLUSIVE, "no-xoff");
    assert_contains(result->reason, "pfcbench calibrate");
    result = play(ONLY, "model.faults=no-xoff model.tester.pauses=counters");
    assert_code(result, VERDICT_FAIL, "no-xoff");
    assert_null(strstr(result->reason, "calibrate"));
}

TEST(the_advice_on_a_wide_delay_leaves_out_what_has_been_done)
{
    static const struct {
        const char *settings;
        const char *advice;
        bool names_calibration;
    } cases[] = {{"model.tester.calibrated=false", "or give deployment.local_delay", true},
                 {"", "give it as deployment.local_delay", false},
                 {"deployment.local_delay=1ns", "more than deployment.local_delay", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char settings[256] = "model.tester.stamps=none model.pause_delay=3us ";
        text_append(settings, sizeof(settings), "%s", cases[i].settings);
        const struct estimate cable =
            metric(result_at(scenario_play((struct scenario){ONLY, settings, .seed = 0}), 1024),
                   "max_cable_m");
        text_append(settings, sizeof(settings), " deployment.cable=%.1fm",
                    (cable.low + cable.high) / 2);
        const struct result *result =
            result_at(scenario_play((struct scenario){ONLY, settings, .seed = 0}), 1024);
        assert_code(result, VERDICT_INCONCLUSIVE, "wide-delay");
        assert_contains(result->reason, cases[i].advice);
        assert_int_equal(strstr(result->reason, "calibrate") != NULL, cases[i].names_calibration);
    }
}

TEST(a_test_that_follows_headroom_does_not_ask_for_it)
{
    const struct outcome *outcome = scenario_play((struct scenario){
        "headroom,pause-not-forwarded",
        "model.faults=no-xoff model.tester.pauses=counters model.tester.calibrated=false",
        .seed = 0});
    const struct result *result = result_of(outcome, "pause-not-forwarded");
    assert_code(result, VERDICT_INCONCLUSIVE, "pauses-unseen");
    assert_contains(result->reason, "pfcbench calibrate");
    assert_null(strstr(result->reason, "headroom"));
}

TEST(a_failure_says_what_to_configure)
{
    const struct result *result = play(ONLY, "model.headroom=16KiB deployment.cable=2km");
    const long bytes = (long)metric(result, "required_buffer_bytes").value;
    char advice[128] = "";
    text_append(advice, sizeof(advice), "priority 3 to at least %ld,%03ld B", bytes / 1000,
                bytes % 1000);
    assert_contains(result->reason, advice);
    assert_contains(result->reason, "`pfcbench config`");
}

TEST(a_device_that_never_asks_for_a_pause_fails)
{
    assert_code(play(ONLY, "model.faults=no-xoff"), VERDICT_FAIL, "no-xoff");
}

TEST(a_deep_queue_is_let_out_at_a_pace_that_the_core_can_count)
{
    const struct result *result =
        play(ONLY, "tests.headroom.frame_sizes=64 deployment.min_frame=64 model.xoff=4MiB "
                   "model.xon=2MiB model.tester.frame_cost=40ns model.tester.stamps=rx");
    assert_exact(result, "xoff_frames", 20165);
    assert_exact(result, "headroom_frames", 472);
    assert_bounds_hold(result, "xon_frames", 10082);
}

TEST(a_buffer_that_is_never_filled_is_not_passed)
{
    const struct result *result = play(ONLY, "tests.headroom.max_buffer=250KiB");
    assert_code(result, VERDICT_INCONCLUSIVE, "no-drop-point");
    assert_contains(result->reason, "max_buffer");
    assert_code(play(ONLY, "model.faults=tester-obeys-pauses device.watchdog=20ms"),
                VERDICT_INCONCLUSIVE, "port-blocked");
}

TEST(rounding_to_whole_frames_can_make_a_jumbo_size_the_worst)
{
#define JUMBO                                                                                      \
    "tests.headroom.frame_sizes=default link.mtu=9000 deployment.peer_response=default "           \
    "deployment.max_frame=9022 deployment.lossless_frame=9022 "
    assert_code(play(ONLY, JUMBO "deployment.min_frame=4096 model.headroom=72KiB"), VERDICT_FAIL,
                "short-headroom");
    assert_code(play(ONLY, JUMBO "deployment.min_frame=64 model.cell=1 model.headroom=70KiB"),
                VERDICT_FAIL, "short-headroom");
}

TEST(a_very_late_xoff_is_not_credited_to_the_next_trial)
{
    const struct result *result = play(ONLY, "model.pause_delay=1.2ms");
    assert_code(result, VERDICT_FAIL, "short-headroom");
    assert_exact(result, "xoff_frames", 197);
}

TEST(clock_error_on_a_slow_link_does_not_lengthen_the_pause_delay)
{
    assert_bounds_hold(play(ONLY, "link.speed=100M"), "local_delay_ns", 1000);
    assert_bounds_hold(play(ONLY, "link.speed=1G link.mtu=9000 model.tester.clock_ppm=50"),
                       "local_delay_ns", 1000);
}

TEST(a_pool_is_not_passed_on_a_cell_size_that_was_not_found)
{
    const struct result *result = play(ONLY, "model.cell=2048 deployment.headroom_pool=4MB");
    assert_code(result, VERDICT_INCONCLUSIVE, "unknown-cell");
    assert_null(result_find_metric(result, "cell_bytes"));
}

TEST(an_ignored_hold_blocks_a_pass)
{
    const char *deaf = "model.faults=sometimes-deaf model.fault_period=5";
    const struct result *result = play(ONLY, deaf);
    assert_code(result, VERDICT_INCONCLUSIVE, "ignored-pauses");
    assert_contains(result->reason, "Run pause-response");
    result = result_of(scenario_play((struct scenario){"pause-response,headroom", deaf, .seed = 0}),
                       ONLY);
    assert_contains(result->reason, "See the result of pause-response");
}

TEST(the_largest_frame_is_never_smaller_than_the_largest_lossless_one)
{
    assert_int_equal(term(play(ONLY, "deployment.max_frame=default deployment.lossless_frame=9622"),
                          "max_frame"),
                     9642);
}

TEST(the_worst_size_is_added_to_a_full_list)
{
    char settings[1024] = "model.headroom=48KiB tests.headroom.frame_sizes=1200";
    for (int i = 1; i < MOST_LIST_ITEMS; i++)
        text_append(settings, sizeof(settings), ",%d", 1200 - i);
    const struct outcome *played = scenario_play((struct scenario){ONLY, settings, .seed = 1});
    assert_code(result_at(played, 1024), VERDICT_PASS, "within-limit");
    assert_code(result_at(played, 1041), VERDICT_FAIL, "short-headroom");
}

TEST(a_calibration_at_another_speed_is_not_taken_out_of_the_delay)
{
#define SLOWER_B "link.speed=25G model.tester.stamps=rx ports.a.device=a0 ports.b.device=b0 "
    const struct estimate same = metric(play(ONLY, SLOWER_B), "local_delay_ns");
    assert_between(same.low, 700, 1000);
    /* The 450 ns of the tester's bus may now be the device's. */
    const struct result *result = play(ONLY, SLOWER_B "ports.a.speed=100G");
    assert_bounds_hold(result, "local_delay_ns", 1000);
    assert_true(metric(result, "local_delay_ns").high >= 1450);
}

TEST(a_failure_quotes_the_headroom_that_was_measured)
{
    const struct result *result = play(ONLY, "model.headroom=16KiB model.drop_jitter=10");
    const struct estimate held = metric(result, "headroom_frames");
    char quoted[64] = "";
    assert_true(held.low < held.high);
    text_append(quoted, sizeof(quoted), "holds %.0f to %.0f frames", held.low, held.high);
    assert_reason(result, VERDICT_FAIL, "short-headroom", quoted);
}

RUN_TESTS(CASE(a_failure_quotes_the_headroom_that_was_measured),
          CASE(a_calibration_at_another_speed_is_not_taken_out_of_the_delay),
          CASE(the_worst_size_is_added_to_a_full_list),
          CASE(the_largest_frame_is_never_smaller_than_the_largest_lossless_one),
          CASE(an_ignored_hold_blocks_a_pass),
          CASE(a_pool_is_not_passed_on_a_cell_size_that_was_not_found),
          CASE(clock_error_on_a_slow_link_does_not_lengthen_the_pause_delay),
          CASE(a_very_late_xoff_is_not_credited_to_the_next_trial),
          CASE(rounding_to_whole_frames_can_make_a_jumbo_size_the_worst),
          CASE(good_device_passes_with_exact_points), CASE(small_headroom_and_long_cable_fail),
          CASE(the_longest_safe_cable_passes_and_a_longer_one_does_not),
          CASE(small_frames_are_the_worst_case),
          CASE(the_cell_size_is_found_and_the_size_past_its_edge_can_be_the_worst),
          CASE(the_peer_is_not_the_device_under_test),
          CASE(a_measured_peer_that_ignores_pauses_fails_the_headroom),
          CASE(one_port_is_not_the_switch), CASE(a_device_slow_to_send_its_pause_is_charged_for_it),
          CASE(counting_needs_no_timestamps_and_no_sight_of_the_frames),
          CASE(xon_is_found_however_the_device_resumes),
          CASE(the_advice_on_a_missing_xoff_is_to_calibrate_only_once),
          CASE(the_advice_on_a_wide_delay_leaves_out_what_has_been_done),
          CASE(a_test_that_follows_headroom_does_not_ask_for_it),
          CASE(a_failure_says_what_to_configure), CASE(a_device_that_never_asks_for_a_pause_fails),
          CASE(a_deep_queue_is_let_out_at_a_pace_that_the_core_can_count),
          CASE(a_buffer_that_is_never_filled_is_not_passed))
