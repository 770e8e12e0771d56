/* Every test of a two-port bench against the good device and against every fault. */

#include "tests/congestion/fault_rows.h"
#include "tests/support/scenario.h"

#define ALL                                                                                        \
    "pause-response,headroom,lossless,pause-duration,pause-resume,pause-override,enable-vector,"   \
    "priority-isolation,lossy-priority,priority-map,global-pause,pause-not-forwarded,pfc-format,"  \
    "watchdog"
#define FOR_NIC                                                                                    \
    "pause-response,headroom,lossless,pause-duration,pause-resume,pause-override,enable-vector,"   \
    "global-pause,pfc-format"
#define BENCH                                                                                      \
    "model.watchdog.detect=10ms device.watchdog=10ms device.watchdog_restore=10ms "                \
    "tests.pause-response.trials=400 tests.lossless.frame_sizes=1024"

static const struct row {
    const char *fault;
    const char *test;
    const char *reason;
    const char *also; /* other tests that it really does break */
} rows[] = {
    {"ignores-pauses", "pause-response", "Check that PFC is on", "pause-duration"},
    {"sometimes-deaf", "pause-response", "ignored", ""},
    {"sometimes-slow", "pause-response", "too slow", ""},
    {"no-xoff", "headroom", "Turn on the sending of PFC", "lossless pfc-format"},
    {"drops-at-line-rate", "lossless", "can't take frames in at line rate", ""},
    {"short-pause", "pause-duration", "runs short", ""},
    {"long-pause", "pause-duration", "runs long", ""},
    {"ignores-xon", "pause-resume", "ignores XON", ""},
    {"keeps-longer-pause", "pause-override", "A shorter pause does not replace", ""},
    {"keeps-first-pause", "pause-override", "A longer pause does not replace", ""},
    {"adds-pauses", "pause-override", "adds the two", ""},
    {"ignores-enable-vector", "enable-vector", "whose bit in the enable vector is clear", ""},
    {"first-priority-only", "enable-vector", "names several", ""},
    {"needs-source-address", "enable-vector", "all zeros", ""},
    {"any-opcode", "enable-vector", "opcode", ""},
    {"any-destination", "enable-vector", "not sent to 01:80:c2:00:00:01", ""},
    {"obeys-global-pause", "global-pause", "Turn link-level flow control off", ""},
    {"forwards-pauses", "pause-not-forwarded", "came out of another port", ""},
    {"pauses-all-priorities", "priority-isolation", "also stops priority", "priority-map"},
    {"lossy-drops-when-paused", "priority-isolation", "other priorities lose frames", "watchdog"},
    {"lossy-obeys-pauses", "lossy-priority", "obeys pauses for priority 0", "priority-map"},
    {"lossy-sends-pauses", "lossy-priority", "sends pauses for lossy priority 0", ""},
    {"wrong-dscp-map", "priority-map", "Correct the device's DSCP map", ""},
    {"wrong-pcp-map", "priority-map", "Correct the device's 802.1p map", ""},
    {"malformed-pauses", "pfc-format", "reserved upper byte", ""},
    {"late-refresh", "pfc-format", "Shorten its PFC refresh interval", ""},
    {"watchdog-never-fires", "watchdog", "Turn the PFC watchdog on", ""},
    {"watchdog-fires-early", "watchdog", "half of its detection time, and so", ""},
    {"watchdog-accumulates", "watchdog", "adds them up", ""},
    {"watchdog-never-restores", "watchdog", "had not restored", ""},
    {"watchdog-xon-storm", "watchdog", "XON frames keep coming", ""},
};

/* Those that earn only a note. */
static const char *const only_noted[] = {"no-xon", "chatters"};

static const struct outcome *play_with(const char *only, const char *fault, const char *more,
                                       uint64_t seed)
{
    char settings[1024] = "";
    text_append(settings, sizeof(settings), BENCH " model.faults=%s %s", fault, more);
    return scenario_play((struct scenario){only, settings, .seed = seed});
}

static const struct row *row_for(const char *fault)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (strcmp(rows[i].fault, fault) == 0)
            return &rows[i];
    return NULL;
}

static bool is_claimed_elsewhere(const char *fault)
{
    bool claimed = false;
    for (const struct fault_row *row = congestion_fault_rows; row->test; row++)
        claimed |= strcmp(row->fault, fault) == 0;
    for (size_t i = 0; i < COUNT_OF(only_noted); i++)
        claimed |= strcmp(only_noted[i], fault) == 0;
    return claimed;
}

static void assert_all_pass(const struct outcome *outcome)
{
    assert_int_equal(outcome->status, 0);
    for (size_t i = 0; i < outcome->results.count; i++)
        assert_verdict(outcome->results.items[i], VERDICT_PASS, "");
    assert_int_equal(outcome->sent.last_quanta, 0);
}

TEST(the_good_device_passes)
{

    for (uint64_t seed = 1; seed <= number_from_environment("MATRIX_SEEDS", 3); seed++) {
        assert_all_pass(play_with(ALL, "default", "", seed));
        assert_all_pass(play_with(FOR_NIC, "default", "device.kind=nic", seed));
    }
}

static void check_column(const struct outcome *outcome, const char *fault, const struct row *row)
{
    bool caught = !row;
    for (size_t i = 0; i < outcome->results.count; i++) {
        const struct result *result = outcome->results.items[i];
        if (row && strcmp(result->name, row->test) == 0) {
            assert_verdict(result, VERDICT_FAIL, row->reason);
            caught = true;
        } else if (result->verdict == VERDICT_FAIL && !(row && strstr(row->also, result->name))) {
            fail_msg("%s failed a device with %s: %s", result->name, fault, result->reason);
        }
    }
    assert_true(caught);
}

/* A fault that only other benches show, or one of the cables or the tester, must fail nothing. */
TEST(each_fault_fails_the_test_meant_for_it_and_no_innocent_one)
{
    for (size_t fault = 0; fault < MODEL_FAULTS; fault++) {
        const char *name = model_faults[fault].name;
        const struct row *row = row_for(name);
        if (!row && model_faults[fault].in_switch && !is_claimed_elsewhere(name))
            fail_msg("no test claims to catch %s", name);
        check_column(play_with(ALL, name, "", 1), name, row);
    }
}

TEST(a_nic_with_a_fault_is_caught_too)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (strstr(FOR_NIC, rows[i].test))
            check_column(play_with(rows[i].test, rows[i].fault, "device.kind=nic", 2),
                         rows[i].fault, &rows[i]);
}

RUN_TESTS(CASE(the_good_device_passes),
          CASE(each_fault_fails_the_test_meant_for_it_and_no_innocent_one),
          CASE(a_nic_with_a_fault_is_caught_too))
