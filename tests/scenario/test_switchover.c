/* switchover, against a ring whose outage is known. */
#include "tests/support/fault_rows.h"
#include "tests/support/scenario.h"
#include "traffic/base/random.h"

#define RING                                                                                       \
    "model.device=plain link.speed=100M link.mtu=1500 tests.switchover.settle=200ms "              \
    "tests.switchover.wait=1s "
#define IO RING "streams.io.type=profinet streams.io.copies=3 streams.io.watchdog_factor=100 "
#define ASKS "device.link_state=true "
#define SEAMLESS IO "model.ring.outage=0 model.ring.mend_outage=0 "

static const struct result *switch_over(const char *settings)
{
    return play("switchover", settings);
}

TEST(an_outage_is_recovered_within_one_cycle)
{
    static const long cycles_us[] = {250, 1000, 4000, 32000};
    struct random random = random_seeded(23, 0);
    for (uint64_t seed = 0; seed < 24; seed++) {
        const long cycle = cycles_us[seed % COUNT_OF(cycles_us)];
        const long at_break = 2000 + (long)random_below(&random, 300000);
        const long at_mend = (long)random_below(&random, 100000);
        char settings[TEXT_BYTES] = "";
        text_append(settings, sizeof(settings),
                    IO ASKS
                    "streams.io.watchdog_factor=2000 streams.io.cycle=%ldus "
                    "streams.io.reflect=%s model.ring.outage=%ldus model.ring.mend_outage=%ldus",
                    cycle, seed % 3 == 0 ? "true" : "false", at_break, at_mend);
        const struct outcome *played = scenario_play(
            (struct scenario){.only = "switchover", .settings = settings, .seed = seed});
        assert_int_equal(played->results.count, 3);
        for (size_t i = 0; i < played->results.count; i++) {
            const struct result *result = played->results.items[i];
            const double longest = (double)max_i64(at_break, at_mend) / 1e3;
            assert_code(result, VERDICT_PASS, "within-limit");
            assert_near(result, "outage_ms", longest, (double)cycle / 1e3);
            assert_near(result, "break_outage_ms", (double)at_break / 1e3, (double)cycle / 1e3);
            assert_near(result, "mend_outage_ms", (double)at_mend / 1e3, (double)cycle / 1e3);
            assert_exact(result, "duplicate_frames", 0);
            assert_exact(result, "reordered_frames", 0);
            if (cycle > 1000)
                assert_near(result, "probe_outage_ms", longest, 1);
        }
    }
}

TEST(each_fault_is_caught_where_the_good_ring_passes)
{
    assert_code(switch_over(RING), VERDICT_PASS, "within-limit");
    for (const struct fault_row *row = ring_fault_rows; row->test; row++) {
        char settings[TEXT_BYTES] = "";
        text_append(settings, sizeof(settings), RING "model.faults=%s", row->fault);
        assert_code(switch_over(settings), VERDICT_FAIL, row->code);
    }
}

TEST(each_stream_is_judged_by_its_own_watchdog)
{
    const struct outcome *played = scenario_play((struct scenario){
        .only = "switchover", .settings = IO "streams.drive.type=ethercat streams.drive.from=b"});
    assert_code(played->results.items[0], VERDICT_PASS, "within-limit");
    assert_reason(played->results.items[3], VERDICT_FAIL, "watchdog-tripped", "at least 53 cycles");
    assert_code(switch_over(IO "streams.io.watchdog_factor=53"), VERDICT_PASS, "within-limit");
    assert_code(switch_over(IO "streams.io.watchdog_factor=51"), VERDICT_INCONCLUSIVE,
                "watchdog-at-limit");
    assert_code(switch_over(IO "streams.io.watchdog_factor=50"), VERDICT_FAIL, "watchdog-tripped");
    assert_reason(switch_over(IO "model.ring.mend_outage=150ms"), VERDICT_FAIL, "watchdog-tripped",
                  "was mended");
}

TEST(duplicates_and_late_frames_are_counted_and_may_be_allowed)
{
    const struct result *result =
        switch_over(IO "model.faults=ring-loops tests.switchover.max_duplicates=10");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_exact(result, "duplicate_frames", 10);
    assert_exact(result, "reordered_frames", 0);
    /* The oldest are too far behind for the count of recent numbers. */
    result = switch_over(IO "model.faults=ring-reorders model.ring.outage=80ms "
                            "tests.switchover.max_reordered=90");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_exact(result, "reordered_frames", 80 + 10);
    assert_exact(result, "duplicate_frames", 0);
    assert_exact(result, "lost_frames", 0);
    assert_near(result, "outage_ms", 80, 1);
}

TEST(a_pass_needs_a_sign_that_the_link_was_broken)
{
    assert_code(switch_over(IO "model.faults=link-not-broken"), VERDICT_INCONCLUSIVE,
                "break-not-seen");
    assert_code(switch_over(IO ASKS "model.faults=link-not-broken"), VERDICT_INCONCLUSIVE,
                "break-not-seen");
    assert_reason(switch_over(SEAMLESS), VERDICT_INCONCLUSIVE, "break-not-seen",
                  "device.link_state");
    /* To the streams, a link that stands by is like one of a seamless ring. */
    assert_reason(switch_over(SEAMLESS ASKS), VERDICT_INCONCLUSIVE, "break-not-seen",
                  "seamless = true");
    assert_code(switch_over(SEAMLESS "tests.switchover.seamless=true"), VERDICT_INCONCLUSIVE,
                "break-not-seen");
    const struct result *result =
        switch_over(SEAMLESS ASKS "tests.switchover.seamless=true streams.io.watchdog_factor=3");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_near(result, "outage_ms", 0, 0);
    /* The outage falls between two frames, and only the probe sees it. */
    result =
        switch_over(IO "streams.io.cycle=512ms model.ring.outage=3ms model.ring.mend_outage=3ms");
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_exact(result, "lost_frames", 0);
}

TEST(one_stray_loss_is_no_sign_of_a_break)
{
    const struct result *result = switch_over(IO "model.ring.outage=1ms model.ring.mend_outage=0");
    assert_exact(result, "lost_frames", 1);
    assert_code(result, VERDICT_INCONCLUSIVE, "break-not-seen");
    assert_code(switch_over(IO ASKS "model.ring.outage=1ms"), VERDICT_PASS, "within-limit");
    assert_code(switch_over(IO "model.ring.outage=2ms"), VERDICT_PASS, "within-limit");
}

TEST(a_pass_needs_a_sign_that_the_link_was_mended)
{
    const struct result *result = switch_over(IO "model.ring.mend_outage=0");
    assert_reason(result, VERDICT_INCONCLUSIVE, "mend-not-seen", "device.link_state");
    assert_near(result, "break_outage_ms", 50, 1);
    assert_code(switch_over(IO ASKS "model.ring.mend_outage=0"), VERDICT_PASS, "within-limit");
    assert_code(switch_over(IO "model.ring.mend_outage=0 model.ring.outage=150ms"), VERDICT_FAIL,
                "watchdog-tripped");
}

TEST(a_ring_that_stays_dead_fails_unless_the_tester_is_in_doubt)
{
#define STAYS_DEAD IO "listen=0 model.ring.mend_outage=600s "
#define NEVER_SWITCHES STAYS_DEAD "model.faults=ring-never-recovers "
    assert_reason(switch_over(NEVER_SWITCHES), VERDICT_FAIL, "no-recovery", "not even after");
    const struct outcome *played =
        scenario_play((struct scenario){.only = "switchover,cyclic", .settings = STAYS_DEAD});
    assert_reason(worst_of(played, "switchover"), VERDICT_FAIL, "watchdog-tripped", "stayed down");
    assert_code(worst_of(played, "cyclic"), VERDICT_INCONCLUSIVE, "path-lost");
    assert_int_equal(
        switch_over(NEVER_SWITCHES "model.mishap.kind=link-down model.mishap.at=1s")->verdict,
        VERDICT_INCONCLUSIVE);
    assert_int_equal(
        switch_over(IO "listen=0 model.mishap.kind=no-buffers model.mishap.at=600ms")->verdict,
        VERDICT_INCONCLUSIVE);
    assert_code(switch_over(IO "listen=0 model.mishap.kind=device-dies model.mishap.at=200ms"),
                VERDICT_INCONCLUSIVE, "path-lost");
}

TEST(loss_before_the_break_is_no_sign_of_one)
{
#define DIES                                                                                       \
    "listen=0 model.faults=link-not-broken model.mishap.kind=device-dies model.mishap.at=200ms "
    assert_code(switch_over(IO DIES "model.mishap.length=20ms"), VERDICT_INCONCLUSIVE,
                "loss-before-break");
    assert_code(switch_over(IO DIES "model.mishap.length=400ms"), VERDICT_INCONCLUSIVE,
                "loss-before-break");
}

TEST(an_outage_of_the_testers_is_no_verdict)
{
#define STALLS                                                                                     \
    "model.tester.stall=150ms model.tester.shortest_stall=120ms "                                  \
    "model.tester.stall_interval=100ms retry_budget=3s "
    assert_code(switch_over(IO STALLS), VERDICT_INCONCLUSIVE, "host-stall");
    /* Nor does it pass for a broken link. */
    assert_code(
        switch_over(IO STALLS "streams.io.watchdog_factor=7000 model.faults=link-not-broken"),
        VERDICT_INCONCLUSIVE, "break-not-seen");
    assert_code(switch_over(IO "model.faults=tester-drops retry_budget=1s"), VERDICT_INCONCLUSIVE,
                "tester-drops");
#define BRIEF "model.tester.stall=5ms model.tester.stall_interval=20ms "
    const struct result *result = switch_over(IO BRIEF);
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_bounds_hold(result, "outage_ms", 50);
    assert_code(switch_over(IO BRIEF "streams.io.watchdog_factor=3"), VERDICT_FAIL,
                "watchdog-tripped");
    /* Every frame follows a late one closely, which can't explain the loss of them all. */
    assert_code(switch_over(IO "streams.io.copies=8 streams.io.phase=120us model.ring.outage=500ms "
                               "model.tester.stall=600us model.tester.shortest_stall=550us "
                               "model.tester.stall_interval=20us retry_budget=1s"),
                VERDICT_FAIL, "watchdog-tripped");
}

RUN_TESTS(CASE(an_outage_is_recovered_within_one_cycle),
          CASE(each_fault_is_caught_where_the_good_ring_passes),
          CASE(each_stream_is_judged_by_its_own_watchdog),
          CASE(duplicates_and_late_frames_are_counted_and_may_be_allowed),
          CASE(a_pass_needs_a_sign_that_the_link_was_broken),
          CASE(one_stray_loss_is_no_sign_of_a_break),
          CASE(a_pass_needs_a_sign_that_the_link_was_mended),
          CASE(a_ring_that_stays_dead_fails_unless_the_tester_is_in_doubt),
          CASE(loss_before_the_break_is_no_sign_of_one),
          CASE(an_outage_of_the_testers_is_no_verdict))
