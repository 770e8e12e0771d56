/* Storms and incast on two queues at once, and incast from several cores. */
#include "tests/support/scenario.h"

#define WATCHDOG "model.watchdog.detect=10ms model.watchdog.restore=15ms "
#define DECLARED WATCHDOG "device.watchdog=10ms device.watchdog_restore=15ms "
#define BOTH "device.lossless=3,4 tests.watchdog.priorities=3 tests.watchdog.at_once=both "
#define INCAST                                                                                     \
    "device.lossless=3,4 tests.incast.senders=5 tests.incast.duration=1ms tests.incast.bursts=1 "
#define ONE_CORE                                                                                   \
    "model.tester.nic=connectx-6 model.tester.pauses=frames model.tester.ring=512 "                \
    "model.headroom=256KiB traffic.frame_size=512 tests.incast.senders=3 "                         \
    "tests.incast.duration=1ms tests.incast.bursts=1 "
#define EIGHT_CORES ONE_CORE "cores=0,1,2,3,4,5,6,7 "

/* A letter for the verdict of each result. */
static const struct results *assert_verdicts(const char *test, const char *settings,
                                             const char *expected)
{
    const struct results *results =
        &scenario_play((struct scenario){test, settings, .seed = 1})->results;
    char seen[TEXT_BYTES] = "";
    for (size_t i = 0; i < results->count; i++)
        text_append(seen, sizeof(seen), "%c", verdict_name(results->items[i]->verdict)[0]);
    if (strcmp(seen, expected) != 0)
        fail_msg("%s gave %s, not %s: %s", settings, seen, expected,
                 results_headline(results)->reason);
    return results;
}

TEST(the_cases_run_where_the_profile_has_the_means)
{
    assert_verdicts("watchdog", DECLARED, "p");
    assert_verdicts("watchdog", DECLARED "device.lossless=3,4", "ppp");
    assert_verdicts("watchdog", DECLARED "device.lossless=3,4 tests.watchdog.at_once=none", "pp");
    const struct results *results = assert_verdicts(
        "watchdog", DECLARED "ports.a.device=x ports.b.device=y ports.c.device=z", "pp");
    assert_string_equal(results->items[1]->subject, "ports b and c at once");
    assert_code(play("watchdog", DECLARED "tests.watchdog.at_once=priorities"), VERDICT_UNSUPPORTED,
                "one-lossless-priority");
    assert_code(
        play("incast",
             "ports.a.device=x ports.b.device=y ports.c.device=z tests.incast.at_once=ports"),
        VERDICT_UNSUPPORTED, "tester-lacks-ports");
    assert_verdicts("incast", INCAST "tests.incast.at_once=none", "pp");
    results = assert_verdicts("incast", INCAST, "pppp");
    assert_between(*result_find_parameter(results->items[2], "second_priority"), 4, 4);
    assert_between(*result_find_parameter(results->items[3], "receivers"), 2, 2);
    assert_near(results->items[3], "throughput_percent", 100, 0.5);
}

TEST(a_good_watchdog_passes_two_storms)
{
    assert_verdicts("watchdog", DECLARED BOTH "model.watchdog.action=forward", "ppp");
    assert_verdicts("watchdog", DECLARED BOTH "hold=wire link.speed=10G", "ppp");
    assert_verdicts("watchdog", DECLARED BOTH "model.watchdog.poll=5ms device.watchdog_poll=5ms",
                    "ppp");
    assert_verdicts("watchdog", DECLARED BOTH "model.tester.nic=connectx-6", "ppp");
    assert_verdicts("watchdog", DECLARED "link.flow_control=pause tests.watchdog.at_once=ports",
                    "pp");
    assert_true(result_is_measured(assert_verdicts("watchdog", WATCHDOG BOTH, "ppp")->items[2]));
}

TEST(each_fault_shows_only_in_its_own_case)
{
    assert_verdicts("watchdog", DECLARED BOTH "model.faults=watchdog-one-priority", "pf");
    assert_verdicts("watchdog",
                    WATCHDOG BOTH "tests.watchdog.max_storm=50ms model.faults=watchdog-one-port",
                    "ppf");
    assert_verdicts(
        "watchdog",
        DECLARED BOTH "model.watchdog.action=forward model.faults=watchdog-restores-one", "pf");
    assert_verdicts("incast", INCAST "model.faults=priorities-share-headroom", "ppfp");
    assert_verdicts("incast", INCAST "model.faults=ports-share-egress-limit", "pppf");
    assert_code(play("incast", INCAST
                     "model.headroom=32KiB deployment.cable=1m model.faults=short-second-priority"),
                VERDICT_FAIL, "short-headroom");
}

TEST(a_second_queue_that_does_not_stop_earns_no_verdict)
{
    assert_code(play("watchdog", DECLARED BOTH "model.faults=first-priority-only"),
                VERDICT_INCONCLUSIVE, "never-stops");
}

TEST(a_second_priority_that_is_left_stuck_is_not_said_to_lack_pfc)
{
#define ON_EACH DECLARED "device.lossless=3,4 model.watchdog.action=forward link.speed=1G "
    const struct results *results =
        assert_verdicts("watchdog", ON_EACH "model.faults=watchdog-restores-one", "pfi");
    assert_code(results->items[2], VERDICT_INCONCLUSIVE, "watchdog-not-restored");
    results = assert_verdicts("watchdog", ON_EACH "model.lossless=3", "pif");
    assert_code(results->items[2], VERDICT_FAIL, "never-stops");
}

TEST(a_signal_ends_both_storms)
{
    /* At this speed, a pause that no XON ended would outlast the run. */
    const char *settings[] = {DECLARED "tests.watchdog.at_once=ports link.speed=1G",
                              DECLARED "tests.watchdog.at_once=ports link.speed=1G hold=wire"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct scenario scenario = {"watchdog", settings[i], .seed = 1};
        /* The last storm is followed by the 15 ms of its restoration. */
        scenario.interrupt_after = scenario_play(scenario)->duration - 26 * MILLISECOND;
        const struct outcome *outcome = scenario_play(scenario);
        assert_code(outcome->results.items[1], VERDICT_INCONCLUSIVE, "halted");
        assert_true(outcome->sent.paused_until >= scenario.interrupt_after);
        assert_true(outcome->sent.paused_until <= outcome->duration);
        assert_true(outcome->duration <= scenario.interrupt_after + 7 * MILLISECOND);
    }
}

TEST(a_priority_that_is_served_first_is_congested_too)
{
    assert_verdicts("incast", INCAST "tests.incast.senders=2", "ppp");
    assert_code(
        play("incast", INCAST "tests.incast.senders=2 traffic.rate=60% tests.incast.duration=2ms"),
        VERDICT_INCONCLUSIVE, "one-queue-congested");
}

TEST(eight_cores_judge_frames_that_one_cannot)
{
    assert_code(play("incast", ONE_CORE "retry_budget=5ms"), VERDICT_INCONCLUSIVE,
                "rate-not-reached");
    const struct result *result =
        assert_verdicts("incast", EIGHT_CORES "device.lossless=3,4", "ppp")->items[0];
    assert_bounds_hold(result, "throughput_percent", 100);
    /* Each sender keeps at least 180 KiB queued, of which a frame takes three cells of 208 B. */
    assert_between(metric(result, "latency_ns").value, 3 * 180 * 1024 / 624.0 * 42.56, 60000);
    assert_code(play("incast", EIGHT_CORES "model.faults=egress-drops"), VERDICT_FAIL,
                "loss-despite-headroom");
    assert_code(play("incast", EIGHT_CORES "model.faults=starves-a-port"), VERDICT_FAIL,
                "unfair-share");
    assert_code(play("incast", EIGHT_CORES "model.headroom=16KiB"), VERDICT_FAIL, "short-headroom");
}

TEST(what_the_cores_or_the_nics_fail_at_is_no_verdict)
{
    assert_verdicts(
        "incast",
        EIGHT_CORES
        "model.tester.ring=2048 model.tester.stall=50us model.tester.stall_interval=300us",
        "pp");
    /* The card takes in 40 million frames a second, and counts none that it drops. */
    assert_code(play("incast", EIGHT_CORES "traffic.frame_size=200"), VERDICT_INCONCLUSIVE,
                "tester-may-drop");
    assert_true(has_note(
        assert_verdicts("incast", EIGHT_CORES "model.tester.port_send_rate=15Mpps", "pp")->items[0],
        "Each sender offered 6"));
    assert_verdicts("incast", EIGHT_CORES "model.tester.port_send_rate=5Mpps", "ii");
    assert_verdicts("incast", EIGHT_CORES "model.tester.port_send_rate=10Mpps model.xoff=100MiB",
                    "ii");
}

RUN_TESTS(CASE(the_cases_run_where_the_profile_has_the_means),
          CASE(a_good_watchdog_passes_two_storms), CASE(each_fault_shows_only_in_its_own_case),
          CASE(a_second_queue_that_does_not_stop_earns_no_verdict), CASE(a_signal_ends_both_storms),
          CASE(a_second_priority_that_is_left_stuck_is_not_said_to_lack_pfc),
          CASE(a_priority_that_is_served_first_is_congested_too),
          CASE(eight_cores_judge_frames_that_one_cannot),
          CASE(what_the_cores_or_the_nics_fail_at_is_no_verdict))
