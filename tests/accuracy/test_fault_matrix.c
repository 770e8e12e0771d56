/* Every test of a two-port testbed against the good device and against every fault. */

#include "tests/support/fault_rows.h"
#include "tests/support/scenario.h"

#define ALL                                                                                        \
    "pause-response,headroom,lossless,pause-duration,pause-resume,pause-override,enable-vector,"   \
    "priority-isolation,lossy-priority,priority-map,global-pause,pause-not-forwarded,pfc-format,"  \
    "watchdog"
#define FOR_NIC                                                                                    \
    "pause-response,headroom,lossless,pause-duration,pause-resume,pause-override,enable-vector,"   \
    "global-pause,pfc-format"
#define TESTBED                                                                                    \
    "model.watchdog.detect=10ms device.watchdog=10ms device.watchdog_restore=10ms "                \
    "tests.pause-response.trials=400 tests.lossless.frame_sizes=1024 model.headroom=128KiB"

/* A NIC that streams by itself, that is read from, and that writes. */
static const char *const nics[] = {"device.kind=nic", "device.kind=nic model.nic.host=perftest",
                                   "device.kind=nic model.nic.host=perftest device.stream=write"};

/* Those that earn only a note. */
static const char *const only_noted[] = {"no-xon", "chatters"};

static const struct outcome *play_with(const char *only, const char *fault, const char *more,
                                       uint64_t seed)
{
    char settings[1024] = "";
    text_append(settings, sizeof(settings), TESTBED " traffic.ip=%d model.faults=%s %s",
                (int)number_from_environment("MATRIX_IP", 4), fault, more);
    return scenario_play((struct scenario){only, settings, .seed = seed});
}

static const struct fault_row *row_for(const char *fault)
{
    for (const struct fault_row *row = link_fault_rows; row->test; row++)
        if (strcmp(row->fault, fault) == 0)
            return row;
    return NULL;
}

static bool is_claimed_elsewhere(const char *fault)
{
    bool claimed = false;
    for (const struct fault_row *row = congestion_fault_rows; row->test; row++)
        claimed |= strcmp(row->fault, fault) == 0;
    for (const struct fault_row *row = forwarding_fault_rows; row->test; row++)
        claimed |= strcmp(row->fault, fault) == 0;
    for (const struct fault_row *row = gate_fault_rows; row->test; row++)
        claimed |= strcmp(row->fault, fault) == 0;
    for (size_t i = 0; i < COUNT_OF(only_noted); i++)
        claimed |= strcmp(only_noted[i], fault) == 0;
    return claimed;
}

static void assert_all_pass(const struct outcome *outcome)
{
    assert_int_equal(outcome->status, 0);
    assert_every_verdict(outcome, VERDICT_PASS);
    assert_int_equal(outcome->sent.last_quanta, 0);
}

TEST(the_good_device_passes)
{
    for (uint64_t seed = 1; seed <= number_from_environment("MATRIX_SEEDS", 3); seed++) {
        assert_all_pass(play_with(ALL, "default", "", seed));
        assert_all_pass(play_with(FOR_NIC, "default", nics[0], seed));
        assert_all_pass(play_with(FOR_NIC, "default", nics[1 + seed % 2], seed));
    }
}

static void check_column(const struct outcome *outcome, const char *fault,
                         const struct fault_row *row)
{
    if (row)
        assert_code(worst_of(outcome, row->test), VERDICT_FAIL, row->code);
    for (size_t i = 0; i < outcome->results.count; i++) {
        const struct result *result = outcome->results.items[i];
        if (result->verdict == VERDICT_FAIL &&
            !(row && (strcmp(result->name, row->test) == 0 || strstr(row->also, result->name))))
            fail_msg("%s failed a device with %s: %s", result->name, fault, result->reason);
    }
}

/* A fault that only other testbeds show, or one of the cables or the tester, must fail nothing. */
TEST(each_fault_fails_the_test_meant_for_it_and_no_innocent_one)
{
    for (size_t fault = 0; fault < MODEL_FAULTS; fault++) {
        const char *name = model_faults[fault].name;
        const struct fault_row *row = row_for(name);
        if (!row && model_faults[fault].in_dut && !is_claimed_elsewhere(name))
            fail_msg("no test claims to catch %s", name);
        check_column(play_with(ALL, name, row ? row->settings : "", 1), name, row);
    }
}

TEST(a_nic_with_a_fault_is_caught_too)
{
    for (const struct fault_row *row = link_fault_rows; row->test; row++)
        for (size_t i = 0; i < COUNT_OF(nics); i++)
            if (strstr(FOR_NIC, row->test) && row->settings[0] == '\0')
                check_column(play_with(row->test, row->fault, nics[i], 2), row->fault, row);
}

/* One fault for each test. The long suite has the whole matrix over IPv6. */
TEST(each_test_passes_and_fails_over_ipv6)
{
    assert_all_pass(play_with(ALL, "default", "traffic.ip=6", 1));
    assert_all_pass(play_with(FOR_NIC, "default", "traffic.ip=6 device.kind=nic", 1));
    for (const struct fault_row *row = link_fault_rows; row->test; row++)
        if (row == link_fault_rows || strcmp(row[-1].test, row->test) != 0)
            check_column(play_with(row->test, row->fault, "traffic.ip=6", 1), row->fault, row);
}

RUN_TESTS(CASE(the_good_device_passes),
          CASE(each_fault_fails_the_test_meant_for_it_and_no_innocent_one),
          CASE(a_nic_with_a_fault_is_caught_too), CASE(each_test_passes_and_fails_over_ipv6))
