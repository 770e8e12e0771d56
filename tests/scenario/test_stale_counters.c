/* The model's counters, as a device shows them that copies them only now and then. */
#include <stdlib.h>

#include "app/testbed/counter_output.h"
#include "tests/support/scenario.h"

#define BLIND                                                                                      \
    "model.tester.pauses=none model.counters=true "                                                \
    "deployment.local_delay=1us"
#define NIC "device.kind=nic model.nic.host=perftest listen=0"

/* Its clock moves only while the tester waits for it, or runs the command. */
static struct polled_device {
    picos poll;
    picos command_time;
    picos now;
    int clear_every; /* readings; 0 for never */
    int readings;
    struct device_host model;
    double polled[2];
    double cleared_at[2];
    uint64_t clearings;
} device;

static int64_t pass_time(void *context, picos time)
{
    struct counters live = {0};
    if ((device.now + time) / device.poll > device.now / device.poll)
        device.model.read_counters(context, &live, NULL);
    for (size_t i = 0; i < live.count; i++)
        device.polled[i] = live.items[i].value;
    free(live.items);
    device.now += time;
    return device.now / MILLISECOND;
}

static bool read_polled(void *context, struct counters *counters, struct error *error)
{
    (void)error;
    pass_time(context, device.command_time);
    if (device.clear_every > 0 && ++device.readings % device.clear_every == 0) {
        memcpy(device.cleared_at, device.polled, sizeof(device.polled));
        device.clearings++;
    }
    counters_add(counters, "xoff_frames", device.polled[0] - device.cleared_at[0]);
    counters_add(counters, "dropped_frames", device.polled[1] - device.cleared_at[1]);
    counters->clearing = device.clearings;
    return true;
}

static void poll_the_model(struct device_host *host)
{
    device.model = *host;
    host->read_counters = read_polled;
    host->wait = pass_time;
    host->counter_lag = SECOND;
}

static const struct result *headroom_on(const char *settings, struct polled_device polled)
{
    device = polled;
    return result_of(
        scenario_play((struct scenario){"headroom", settings, .amend_host = poll_the_model}),
        "headroom");
}

static void assert_true_thresholds(const struct result *result)
{
    assert_code(result, VERDICT_PASS, "within-limit");
    assert_exact(result, "xoff_frames", 197);
    assert_exact(result, "headroom_frames", 94);
}

TEST(a_poll_that_is_slower_than_the_declared_lag_changes_no_figure)
{
    static const struct polled_device devices[] = {
        {.poll = 10 * SECOND, .command_time = 1500 * MILLISECOND, .now = 9 * SECOND},
        {.poll = 4 * SECOND, .command_time = MILLISECOND, .now = 3 * SECOND},
    };
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        assert_true_thresholds(headroom_on(BLIND, devices[i]));
        assert_true_thresholds(headroom_on(NIC, devices[i]));
    }
}

TEST(a_prompt_device_is_not_kept_waiting)
{
    headroom_on(BLIND, (struct polled_device){.poll = 10 * SECOND, .command_time = MILLISECOND});
    const picos slow = device.now;
    headroom_on(BLIND, (struct polled_device){.poll = MILLISECOND, .command_time = MILLISECOND});
    assert_between(5 * device.now, 0, slow);
}

TEST(counters_that_are_too_stale_give_no_verdict)
{
    for (picos poll = 25 * SECOND; poll <= 60 * SECOND; poll += 35 * SECOND) {
        const struct polled_device slow = {.poll = poll, .command_time = SECOND};
        assert_int_equal(headroom_on(BLIND, slow)->verdict, VERDICT_INCONCLUSIVE);
        assert_int_equal(headroom_on(NIC, slow)->verdict, VERDICT_INCONCLUSIVE);
    }
}

TEST(a_clearing_costs_only_its_trial)
{
    const struct polled_device cleared = {SECOND, 100 * MILLISECOND, .clear_every = 7};
    assert_true_thresholds(headroom_on(NIC, cleared));
    const struct result *result = headroom_on(BLIND, cleared);
    assert_true_thresholds(result);
    assert_string_equal(result->voided[0].cause, "counter-cleared");
    assert_contains(result->notes[result->note_count - 1], "were cleared during the test");
}

TEST(a_command_that_always_clears_gives_no_verdict)
{
    assert_int_equal(
        headroom_on(BLIND, (struct polled_device){SECOND, SECOND, .clear_every = 1})->verdict,
        VERDICT_INCONCLUSIVE);
}

TEST(the_counters_around_a_test_are_read_once_they_have_moved)
{
    const struct result *result =
        headroom_on("model.counters=true",
                    (struct polled_device){.poll = 10 * SECOND, .command_time = MILLISECOND});
    assert_string_equal(result->counters[4].name, "device.xoff_frames");
    assert_true(result->counters[4].after > 0);
    assert_true(result->counters[4].after == result->counters[3].after);
}

RUN_TESTS(CASE(a_poll_that_is_slower_than_the_declared_lag_changes_no_figure),
          CASE(a_prompt_device_is_not_kept_waiting),
          CASE(counters_that_are_too_stale_give_no_verdict), CASE(a_clearing_costs_only_its_trial),
          CASE(a_command_that_always_clears_gives_no_verdict),
          CASE(the_counters_around_a_test_are_read_once_they_have_moved))
