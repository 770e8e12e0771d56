/* The model's counters, as a device shows them that copies them only now and then. */
#include <stdlib.h>

#include "app/testbed/counter_output.h"
#include "pfc_engine/run/device_counters.h"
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
    bool is_ethtool;
    bool keeps_counting; /* other traffic, in a counter of its own */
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
    device.readings++;
    if (device.clear_every > 0 && device.readings % device.clear_every == 0) {
        memcpy(device.cleared_at, device.polled, sizeof(device.polled));
        device.clearings++;
    }
    counters_add(counters, "xoff_frames", device.polled[0] - device.cleared_at[0]);
    counters_add(counters, "dropped_frames", device.polled[1] - device.cleared_at[1]);
    if (device.keeps_counting)
        counters_add(counters, "other_frames", device.readings);
    counters->clearing = device.clearings;
    counters->poll_interval = device.is_ethtool ? POLLED_ON_REQUEST : 0;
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

TEST(a_live_counter_costs_only_its_lag)
{
    struct polled_device live = {MILLISECOND, 500 * MILLISECOND, .is_ethtool = true};
    assert_true_thresholds(headroom_on(NIC, live));
    assert_between(device.now, 0, device.readings * (SECOND + live.command_time));
    live.command_time = MILLISECOND;
    for (int i = 0; i < 2; i++, live.keeps_counting = true) {
        device = live;
        scenario_play(
            (struct scenario){"global-pause", "model.counters=true", .amend_host = poll_the_model});
        assert_between(device.now, 2 * SECOND, 2100 * MILLISECOND);
    }
}

static bool count_reading(void *context, struct counters *counters, struct error *error)
{
    device.readings++;
    return device.model.read_counters(context, counters, error);
}

static void count_readings(struct device_host *host)
{
    device = (struct polled_device){.model = *host};
    host->read_counters = count_reading;
}

/* Plays the test on sound counters, and gives the number of their readings. */
static int readings_for(const char *test, const char *settings, enum verdict truth)
{
    const struct outcome *sound =
        scenario_play((struct scenario){test, settings, .amend_host = count_readings});
    assert_int_equal(results_headline(&sound->results)->verdict, truth);
    return device.readings;
}

static const struct outcome *frozen_after(int readings, const char *test, const char *settings)
{
    char all[TEXT_BYTES] = "";
    text_append(all, sizeof(all), "%s model.fault_period=%d", settings, readings);
    return scenario_play((struct scenario){test, .settings = all});
}

#define FREEZES " model.faults=counters-freeze"
#define SMALL " tests.headroom.max_buffer=512KiB tests.headroom.repeats=1"

TEST(a_frozen_counter_passes_no_lossy_priority_that_sends_pauses)
{
    const int readings =
        readings_for("lossy-priority", BLIND " model.faults=lossy-sends-pauses", VERDICT_FAIL);
    for (int missed = 3; missed <= 9; missed += 3)
        assert_code(result_of(frozen_after(readings - missed, "lossy-priority",
                                           BLIND FREEZES ",lossy-sends-pauses"),
                              "lossy-priority"),
                    VERDICT_INCONCLUSIVE, "counter-stopped");
}

TEST(a_counter_that_freezes_at_any_time_gives_no_verdict_on_headroom)
{
    static const char *const devices[][2] = {
        {BLIND SMALL, BLIND SMALL FREEZES},
        {"device.kind=nic listen=0" SMALL, "device.kind=nic listen=0" SMALL FREEZES}};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        const int readings = readings_for("headroom", devices[i][0], VERDICT_PASS);
        for (int missed = 3; missed < readings; missed *= 3)
            assert_every_verdict(frozen_after(readings - missed, "headroom", devices[i][1]),
                                 VERDICT_INCONCLUSIVE);
    }
}

TEST(a_frozen_counter_does_not_fail_the_next_priority_for_sending_no_xoff)
{
    const int readings = readings_for("headroom", BLIND SMALL, VERDICT_PASS);
    const struct results *results =
        &frozen_after(readings, "headroom", BLIND SMALL " device.lossless=3,4" FREEZES)->results;
    assert_int_equal(results->items[0]->verdict, VERDICT_PASS);
    assert_code(results->items[results->count - 1], VERDICT_INCONCLUSIVE, "counter-stopped");
}

TEST(a_clearing_does_not_pass_for_a_sign_of_life)
{
    const struct polled_device cleared = {SECOND, 100 * MILLISECOND, .clear_every = 40};
    assert_code(headroom_on(BLIND SMALL FREEZES " model.fault_period=20", cleared),
                VERDICT_INCONCLUSIVE, "counter-stopped");
}

RUN_TESTS(CASE(a_live_counter_costs_only_its_lag),
          CASE(a_frozen_counter_passes_no_lossy_priority_that_sends_pauses),
          CASE(a_counter_that_freezes_at_any_time_gives_no_verdict_on_headroom),
          CASE(a_frozen_counter_does_not_fail_the_next_priority_for_sending_no_xoff),
          CASE(a_clearing_does_not_pass_for_a_sign_of_life),
          CASE(a_poll_that_is_slower_than_the_declared_lag_changes_no_figure),
          CASE(a_prompt_device_is_not_kept_waiting),
          CASE(counters_that_are_too_stale_give_no_verdict), CASE(a_clearing_costs_only_its_trial),
          CASE(a_command_that_always_clears_gives_no_verdict),
          CASE(the_counters_around_a_test_are_read_once_they_have_moved))
