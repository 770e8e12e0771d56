/* The rules of measurement in docs/architecture.md, across all tests. */
#include <errno.h>

#include "pfc_engine/fixture/thresholds.h"
#include "tests/support/scenario.h"

#define ALL "pause-response,headroom,lossless"

static const struct outcome *play_all(const char *settings)
{
    return scenario_play((struct scenario){ALL, settings, .seed = 1});
}

/* Returns the first result. */
static const struct result *assert_all_inconclusive(const char *settings, const char *code)
{
    const struct outcome *outcome = play_all(settings);
    assert_true(outcome->results.count >= 3);
    for (size_t i = 0; i < outcome->results.count; i++)
        assert_code(outcome->results.items[i], VERDICT_INCONCLUSIVE, code);
    return outcome->results.items[0];
}

TEST(every_figure_has_bounds_and_a_method)
{
    const char *testbeds[] = {"", "model.tester.stamps=rx", "model.tester.stamps=none",
                              "model.response=0 link.cable=0", "tests.pause-response.trials=1"};
    for (size_t testbed = 0; testbed < COUNT_OF(testbeds); testbed++) {
        const struct results *results = &play_all(testbeds[testbed])->results;
        for (size_t i = 0; i < results->count; i++) {
            const struct result *result = results->items[i];
            assert_true(strlen(result->method) > 0 && result->metric_count > 5);
            for (size_t m = 0; m < result->metric_count; m++)
                assert_bounds_hold(result, result->metrics[m].name,
                                   result->metrics[m].estimate.value);
        }
    }
}

TEST(stalls_are_voided_counted_and_repeated)
{
    const struct outcome *outcome =
        play_all("model.tester.stall=500us model.tester.stall_interval=2ms");
    const struct result *response = outcome->results.items[0];
    const struct result *headroom = result_of(outcome, "headroom");
    assert_code(response, VERDICT_PASS, "within-limit");
    assert_exact(response, "trials", 1000);
    assert_bounds_hold(response, "response_ns", 1200);
    assert_code(headroom, VERDICT_PASS, "within-limit");
    assert_exact(headroom, "headroom_frames", 94);
    assert_true(voided(headroom, "hold-lapsed") > 0);
}

TEST(a_fault_of_the_tester_is_never_a_verdict)
{
    assert_all_inconclusive("model.faults=tester-drops model.fault_period=20", "tester-drops");
    assert_all_inconclusive("model.faults=flapping-link", "link-flap");
    assert_contains(
        assert_all_inconclusive("model.faults=tester-swallows-pauses", "never-stops")->reason,
        "dropping our pause frames");
    assert_code(
        play("headroom", "hold=plain model.tester.stall=900us model.tester.stall_interval=50us"),
        VERDICT_INCONCLUSIVE, "hold-lapsed");
}

TEST(a_slow_device_is_still_caught_on_a_stalling_tester)
{
    assert_code(play("pause-response", "model.faults=sometimes-slow model.tester.stall=20us "
                                       "model.tester.stall_interval=30us"),
                VERDICT_FAIL, "slow-response");
}

TEST(the_time_budget_ends_the_repeats)
{
    const struct result *result =
        play("pause-response", "model.faults=tester-drops model.fault_period=200 retry_budget=1ms");
    assert_code(result, VERDICT_INCONCLUSIVE, "tester-drops");
    assert_between(metric(result, "trials").value, 1, 999);
}

TEST(bounds_that_straddle_the_limit_are_inconclusive)
{
    assert_code(play("pause-response", "model.response=1.97us"), VERDICT_INCONCLUSIVE, "too-close");
}

TEST(fail_outranks_inconclusive)
{
    assert_code(play(NULL, "model.response=1.97us model.headroom=16KiB"), VERDICT_FAIL,
                "short-headroom");
}

TEST(a_device_or_testbed_that_cannot_be_tested_names_the_cause)
{
    assert_all_inconclusive("model.faults=ignores-pauses model.tester.calibrated=false",
                            "never-stops");
    assert_contains(assert_all_inconclusive("model.faults=dead-link", "link-down")->reason,
                    "port b");
    assert_all_inconclusive("model.faults=direct-cable", "direct-cable");
    assert_contains(assert_all_inconclusive("model.faults=wrong-port", "no-path")->reason,
                    "from port a reaches port b");
}

TEST(nothing_is_sent_into_a_live_network_unless_forced)
{
    const struct outcome *outcome = play_all("model.faults=live-network");
    assert_int_equal(outcome->status, -EBUSY);
    assert_contains(outcome->error.text, "--force b");
    assert_int_equal(outcome->sent.frames, 0);
    outcome = scenario_play((struct scenario){ALL, "model.faults=live-network", .force = "a"});
    assert_int_equal(outcome->status, -EBUSY);

    outcome =
        scenario_play((struct scenario){"headroom", "model.faults=live-network", .force = "b"});
    assert_exact(outcome->results.items[0], "headroom_frames", 94);
    assert_true(outcome->foreign[1].foreign_frames >= 100);
}

TEST(holds_stay_under_half_the_watchdog)
{
#define WATCHDOG "model.watchdog.detect=1ms "
    const struct outcome *outcome = play_all(WATCHDOG "device.watchdog=1ms model.tester.stall=0");
    const struct result *result = results_headline(&outcome->results);
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_string_equal(result->name, "headroom");
    assert_between(outcome->sent.longest_hold, 1, 500 * MICROSECOND);

    outcome = play_all(WATCHDOG "device.watchdog=1ms model.tester.stall=0 model.xoff=20MiB");
    assert_code(result_of(outcome, "headroom"), VERDICT_INCONCLUSIVE, "hold-too-long");
    assert_between(outcome->sent.longest_hold, 1, 500 * MICROSECOND);
    const struct result *undeclared = play("headroom", WATCHDOG);
    assert_code(undeclared, VERDICT_INCONCLUSIVE, "nothing-arrived");
    assert_contains(undeclared->reason, "device.watchdog");
}

TEST(an_interrupted_run_ends_with_xon_and_keeps_its_results)
{
    const struct outcome *outcome =
        scenario_play((struct scenario){ALL, "", .interrupt_at = "timing the response"});
    assert_code(outcome->results.items[0], VERDICT_INCONCLUSIVE, "halted");
    assert_exact(outcome->results.items[0], "trials", 500);
    assert_bounds_hold(outcome->results.items[0], "response_ns", 1200);
    assert_int_equal(outcome->sent.last_quanta, 0);

    outcome = scenario_play((struct scenario){ALL, "", .interrupt_at = "finding XOFF"});
    assert_code(outcome->results.items[0], VERDICT_PASS, "within-limit");
    assert_code(result_of(outcome, "headroom"), VERDICT_INCONCLUSIVE, "halted");
    assert_code(result_of(outcome, "lossless"), VERDICT_INCONCLUSIVE, "interrupted");
    assert_int_equal(outcome->sent.last_quanta, 0);
}

TEST(a_watchdog_that_holds_one_of_two_priorities_fails_no_later_test)
{
    const struct outcome *played = scenario_play(
        (struct scenario){"headroom,global-pause,pause-resume",
                          "device.lossless=3,4 link.speed=10M model.watchdog.detect=200ms "
                          "model.watchdog.action=forward model.faults=watchdog-never-restores",
                          .seed = 1});
    assert_every_verdict(played, VERDICT_INCONCLUSIVE);
    assert_code(result_of(played, "pause-resume"), VERDICT_INCONCLUSIVE, "watchdog-not-restored");
}

TEST(a_failure_that_was_invalidated_fails_no_later_test)
{
    const struct outcome *played = scenario_play((struct scenario){
        "pause-response,headroom",
        "deployment.peer_response=measured model.faults=sometimes-deaf model.fault_period=1500 "
        "model.mishap.kind=link-down model.mishap.at=1010ms model.mishap.length=1ms",
        .seed = 2});
    /* It is not the first size that failed. */
    assert_code(result_of(played, "pause-response"), VERDICT_PASS, "within-limit");
    assert_code(worst_of(played, "pause-response"), VERDICT_INCONCLUSIVE, "link-flap");
    assert_code(worst_of(played, "headroom"), VERDICT_INCONCLUSIVE, "unknown-peer-response");
}

TEST(thresholds_in_use_outlast_the_next_size_of_a_long_sweep)
{
    static const volatile sig_atomic_t never;
    struct profile *profile = scenario_profile((struct scenario){0});
    struct testbed testbed;
    testbed_open_model(profile, &testbed);
    struct run *run = run_create(&(struct run_request){.setup = &profile->setup,
                                                       .ports = testbed.ports,
                                                       .clock = testbed.clock,
                                                       .stop = &never},
                                 NULL);
    for (size_t i = 0; i < COUNT_OF(thresholds_store(run)->sizes); i++)
        thresholds_for(run, MIN_FRAME_BYTES + (int64_t)i);
    const struct thresholds *oldest = thresholds_for(run, MIN_FRAME_BYTES);
    thresholds_for(run, 1518);
    assert_int_equal(oldest->frame_bytes, MIN_FRAME_BYTES);
    run_destroy(run);
    testbed_close(&testbed, NULL);
    profile_destroy(profile);
}

RUN_TESTS(CASE(thresholds_in_use_outlast_the_next_size_of_a_long_sweep),
          CASE(a_failure_that_was_invalidated_fails_no_later_test),
          CASE(a_watchdog_that_holds_one_of_two_priorities_fails_no_later_test),
          CASE(every_figure_has_bounds_and_a_method), CASE(stalls_are_voided_counted_and_repeated),
          CASE(a_fault_of_the_tester_is_never_a_verdict),
          CASE(a_slow_device_is_still_caught_on_a_stalling_tester),
          CASE(the_time_budget_ends_the_repeats),
          CASE(bounds_that_straddle_the_limit_are_inconclusive), CASE(fail_outranks_inconclusive),
          CASE(a_device_or_testbed_that_cannot_be_tested_names_the_cause),
          CASE(nothing_is_sent_into_a_live_network_unless_forced),
          CASE(holds_stay_under_half_the_watchdog),
          CASE(an_interrupted_run_ends_with_xon_and_keeps_its_results))
