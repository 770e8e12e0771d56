#include "tests/support/scenario.h"

#define ONLY "lossless"

TEST(good_device_takes_the_burst)
{
    const struct result *result = play(ONLY, "");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_exact(result, "burst_frames", 197 + metric(result, "required_frames").high);
    assert_exact(result, "lost_frames", 0);
}

TEST(loss_is_an_exact_count)
{
    const struct result *result = play(ONLY, "model.headroom=16KiB deployment.local_delay=1.05us");
    assert_code(result, VERDICT_FAIL, "burst-loss");
    assert_contains(result->reason, "Set the headroom of priority 3");
    assert_exact(result, "lost_frames", 40 - 15);
}

TEST(it_catches_what_a_slow_fill_misses)
{
    assert_code(play("headroom", "model.faults=drops-at-line-rate model.headroom=128KiB "
                                 "tests.headroom.frame_sizes=default deployment.min_frame=64"),
                VERDICT_PASS, "within-limit");
    const struct result *result = play(ONLY, "model.faults=drops-at-line-rate");
    assert_code(result, VERDICT_FAIL, "burst-loss");
    assert_contains(result->reason, "can't take frames in at line rate");
}

TEST(it_tries_the_smallest_frame_by_default)
{
    const struct result *result = play(ONLY, "model.headroom=48KiB deployment.min_frame=64");
    assert_code(result, VERDICT_FAIL, "burst-loss");
    assert_int_equal((int)*result_find_parameter(result, "frame_size"), 64);
    result = play(ONLY, "tests.lossless.frame_sizes=1024 deployment.min_frame=64");
    assert_code(result, VERDICT_INCONCLUSIVE, "smallest-frame-untried");
    assert_contains(result->reason, "64 B was not tried");
}

TEST(the_devices_own_delay_is_measured_where_the_ports_can)
{
    const struct result *result = play(ONLY, "model.pause_delay=350ns");
    assert_bounds_hold(result, "local_delay_ns", 350);
    assert_between(metric(result, "local_delay_ns").high, 350, 380);
    assert_bounds_hold(
        play(ONLY, "model.pause_delay=350ns model.tester.stamp_at=end link.mtu=9000"),
        "local_delay_ns", 350);
    assert_bounds_hold(play(ONLY, "model.tester.stamps=rx"), "local_delay_ns", 1000);
}

TEST(a_burst_below_line_rate_proves_nothing)
{
    const struct result *result = play(ONLY, "model.tester.frame_cost=300ns model.tester.ring=64 "
                                             "model.tester.stamps=rx");
    assert_code(result, VERDICT_UNSUPPORTED, "tester-lacks-line-rate");
}

#define EIGHT_CORES " cores=0,1,2,3,4,5,6,7"

static const struct outcome *on_presets(const char *settings)
{
    return scenario_play((struct scenario){ONLY, settings, .seed = 1, .on_presets = true});
}

/* One queue sends 28 or 35 Mpps, and a port 99. The second card schedules its sending. */
TEST(more_queues_confirm_smaller_frames)
{
    assert_exact(worst_of(on_presets(""), ONLY), "line_rate_from_bytes", 448);
    const char *const testers[] = {EIGHT_CORES, EIGHT_CORES " model.tester.nic=connectx-7"};
    for (size_t i = 0; i < COUNT_OF(testers); i++) {
        const struct outcome *played = on_presets(testers[i]);
        assert_every_verdict(played, VERDICT_PASS);
        assert_exact(result_at(played, 128), "line_rate_from_bytes", 128);
    }
    assert_exact(worst_of(on_presets(EIGHT_CORES " model.tester.port_send_rate=28Mpps"), ONLY),
                 "line_rate_from_bytes", 448);
}

TEST(more_queues_find_a_loss_that_one_queue_is_too_slow_for)
{
#define SLOW_INTAKE "model.intake.rate=60Mpps model.intake.headroom=1KiB"
    assert_code(worst_of(on_presets(SLOW_INTAKE), ONLY), VERDICT_PASS, "within-limit");
    assert_code(worst_of(on_presets(SLOW_INTAKE EIGHT_CORES), ONLY), VERDICT_FAIL, "burst-loss");
}

TEST(a_stalling_host_with_many_queues_never_fails_a_good_device)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        const struct outcome *played = scenario_play((struct scenario){
            ONLY, "model.tester.stall=30us model.tester.stall_interval=300us" EIGHT_CORES, seed,
            .on_presets = true});
        assert_every_verdict(played, VERDICT_PASS);
    }
}

TEST(a_list_of_sizes_cannot_hide_the_worst)
{
#define SMALLEST_ONLY "tests.lossless.frame_sizes=1024 "
    const struct outcome *played =
        scenario_play((struct scenario){ONLY, SMALLEST_ONLY "model.headroom=48KiB", .seed = 1});
    assert_code(result_at(played, 1024), VERDICT_PASS, "within-limit");
    assert_int_equal(result_at(played, 1041)->verdict, VERDICT_FAIL);
    played = scenario_play((struct scenario){ONLY, SMALLEST_ONLY, .seed = 1});
    assert_every_verdict(played, VERDICT_PASS);
    assert_int_equal(played->results.count, 1);
}

RUN_TESTS(CASE(a_list_of_sizes_cannot_hide_the_worst), CASE(more_queues_confirm_smaller_frames),
          CASE(more_queues_find_a_loss_that_one_queue_is_too_slow_for),
          CASE(a_stalling_host_with_many_queues_never_fails_a_good_device),
          CASE(good_device_takes_the_burst), CASE(loss_is_an_exact_count),
          CASE(it_catches_what_a_slow_fill_misses), CASE(it_tries_the_smallest_frame_by_default),
          CASE(the_devices_own_delay_is_measured_where_the_ports_can),
          CASE(a_burst_below_line_rate_proves_nothing))
