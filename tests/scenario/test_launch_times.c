/* A jitter limit of 1 us, judged by wire pacing and by launch times. */
#include "tests/support/scenario.h"

#define AXES                                                                                       \
    "model.device=plain link.speed=100M model.latency=1us streams.axis.type=profinet "             \
    "streams.axis.copies=4 streams.axis.cycle=250us tests.cyclic.duration=100ms "                  \
    "model.tester.stamps=default tests.cyclic.burst=0 tests.cyclic.max_jitter=1us "
#define LAUNCHED AXES "model.tester.nic=e810 model.tester.launch_error=100ns "

static const struct outcome *play_cyclic(const char *settings)
{
    return scenario_play((struct scenario){.only = "cyclic", .settings = settings});
}

static const struct result *worst(const char *settings)
{
    return worst_of(play_cyclic(settings), "cyclic");
}

TEST(every_card_that_timestamps_judges_it_by_wire_pacing)
{
    assert_code(worst(AXES "model.tester.nic=connectx-6"), VERDICT_PASS, "on-time");
    assert_code(worst(AXES "model.tester.nic=connectx-7"), VERDICT_PASS, "on-time");
    assert_code(worst(AXES "model.tester.nic=e810"), VERDICT_PASS, "on-time");
    assert_code(worst(AXES "model.tester.nic=x520"), VERDICT_INCONCLUSIVE, "too-close");
}

TEST(launch_times_judge_it_without_fillers)
{
    /* Both trials' frames, and a few for the preflight. */
    const int64_t cyclic_frames = 2 * 4 * 400 + 100;
    assert_true(play_cyclic(AXES "model.tester.nic=e810")->sent.frames > cyclic_frames);
    const struct outcome *played = play_cyclic(LAUNCHED);
    assert_every_verdict(played, VERDICT_PASS);
    assert_contains(played->results.items[0]->method, "launch time");
    assert_bounds_hold(played->results.items[0], "jitter_ns", 0);
    assert_between(played->sent.frames, 0, cyclic_frames);
    assert_code(worst(LAUNCHED "tests.cyclic.burst=100KB tests.cyclic.search=false"), VERDICT_FAIL,
                "high-jitter");
}

TEST(the_nics_clock_may_drift_from_the_hosts)
{
#define LONG LAUNCHED "streams.axis.cycle=2ms tests.cyclic.duration=10s "
    assert_every_verdict(play_cyclic(LONG "model.tester.clock_ppm=150"), VERDICT_PASS);
    assert_every_verdict(play_cyclic(LONG "model.tester.clock_ppm=-150"), VERDICT_PASS);
}

TEST(the_testers_own_lateness_is_never_the_devices_jitter)
{
    assert_code(worst(LAUNCHED "model.tester.launch_error=2us"), VERDICT_INCONCLUSIVE, "too-close");
    const struct result *result =
        worst(LAUNCHED "model.tester.stall=9ms model.tester.shortest_stall=6ms "
                       "model.tester.stall_interval=90ms");
    assert_int_not_equal(result->verdict, VERDICT_FAIL);
    assert_true(voided(result, "host-stall") > 0);
}

RUN_TESTS(CASE(every_card_that_timestamps_judges_it_by_wire_pacing),
          CASE(launch_times_judge_it_without_fillers),
          CASE(the_nics_clock_may_drift_from_the_hosts),
          CASE(the_testers_own_lateness_is_never_the_devices_jitter))
