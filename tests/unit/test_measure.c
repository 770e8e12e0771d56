#include "pfc_engine/config/calibration.h"
#include "pfc_engine/measure/response.h"
#include "tests/support/check.h"

/* At 8G a byte takes 1 ns, so a 980-byte frame has a slot of 1 us. */
#define SPEED (8 * GIGABIT)
enum {
    FRAME = 980
};

static struct stop_watch watch;
static struct distribution distribution;

static struct span at(int64_t nanoseconds)
{
    return (struct span){nanoseconds * NANOSECOND, nanoseconds * NANOSECOND};
}

static void frames_every(int64_t spacing, int64_t from, int64_t to)
{
    for (int64_t start = from; start <= to; start += spacing)
        stop_watch_frame(&watch, at(start), FRAME);
}

TEST(a_stop_is_bracketed_by_one_slot_whenever_the_pause_timestamp_comes)
{
    for (int64_t timestamp_after = 2000; timestamp_after <= 8000; timestamp_after += 3000) {
        struct stop stop;
        stop_watch_reset(&watch, SPEED, 0);
        frames_every(1000, 0, timestamp_after);
        stop_watch_pause(&watch, at(4500));
        frames_every(1000, timestamp_after + 1000, 8000);
        assert_true(stop_watch_read(&watch, &stop) && stop.steady);
        assert_between(stop.loop_delay.low, 3499 * NANOSECOND, 3500 * NANOSECOND);
        assert_between(stop.loop_delay.high, 4500 * NANOSECOND, 4501 * NANOSECOND);
        assert_true(stop.in_flight.frames.low == 5 && stop.in_flight.frames.high == 5);
    }
}

TEST(gaps_widen_the_bracket)
{
    struct stop stop;
    stop_watch_reset(&watch, SPEED, 0);
    stop_watch_pause(&watch, at(4500));
    frames_every(3000, 0, 6000);
    assert_true(stop_watch_read(&watch, &stop));
    assert_false(stop.steady);
    assert_true(stop.loop_delay.high >= 4500 * NANOSECOND);
}

TEST(a_pause_timestamp_that_comes_too_late_gives_nothing)
{
    struct stop stop;
    stop_watch_reset(&watch, SPEED, 0);
    frames_every(1000, 0, INT64_C(2000) * STOP_BACKLOG);
    assert_false(stop_watch_read(&watch, &stop));
    stop_watch_pause(&watch, at(0));
    assert_false(stop_watch_read(&watch, &stop));
}

TEST(the_typical_value_is_within_its_bounds_for_any_number_of_trials)
{
    const int64_t counts[] = {1, 2, 5, 40, 1000};
    struct random random = random_seeded(1, 0);
    for (int round = 0; round < 500; round++) {
        distribution_reset(&distribution);
        for (int64_t i = 0; i < counts[round % 5]; i++) {
            const int64_t low = 5000 - random_below(&random, 1000);
            distribution_add(&distribution, (struct span){low, low + 1000});
        }
        const struct span typical = distribution_typical(&distribution, 1000);
        assert_between(5000, typical.low, typical.high);
        assert_true(counts[round % 5] < 1000 || span_width(typical) < 90);
    }
}

TEST(outliers_move_the_extreme_and_not_the_typical)
{
    static struct result result;
    struct result_distribution *described = result_distribution(&result, "x");
    distribution_reset(&distribution);
    for (int64_t i = 0; i < 100000; i++)
        distribution_add(&distribution,
                         i % 50 == 7 ? (struct span){i, i + 10} : (struct span){20, 30});
    assert_int_equal(span_middle(distribution_typical(&distribution, 10)), 25);
    distribution_describe(&distribution, 1, described);
    assert_true(described->percentiles[1].estimate.low == 20);
    assert_true(described->percentiles[4].estimate.high == 99967);
}

TEST(uneven_phases_widen_the_bounds_and_do_not_move_them_off_the_truth)
{
    distribution_reset(&distribution);
    for (int64_t i = 0; i < 1000; i++)
        distribution_add(&distribution, (struct span){4990 - i % 100, 5990 - i % 100});
    const struct span typical = distribution_typical(&distribution, 1000);
    assert_between(5000, typical.low, typical.high);
}

TEST(a_calibration_holds_only_for_the_kinds_of_port_that_it_was_made_with)
{
    const struct calibrated_port fast = {.identity.nic = "fast", .speed_bps = 100 * GIGABIT};
    const struct calibrated_port slow = {.identity.nic = "slow", .speed_bps = 100 * GIGABIT};
    struct calibration made = {.ports = {fast, slow},
                               .port_count = 2,
                               .line_rate_from_bytes = 128,
                               .obeys = true,
                               .receive_pps = 1e7};
    const struct calibration same = calibration_for_ports(&made, &fast, &slow);
    assert_true(!same.a_is_unlike && same.obeys && same.receive_pps == 1e7);
    assert_int_equal(same.line_rate_from_bytes, 128);
    const struct calibration swapped = calibration_for_ports(&made, &slow, &fast);
    assert_true(!swapped.a_is_unlike && !swapped.obeys && swapped.receive_pps == 0);
    assert_int_equal(swapped.line_rate_from_bytes, 0);
    made.port_count = 1;
    assert_true(calibration_for_ports(&made, &slow, &fast).a_is_unlike);
    assert_false(calibration_for_ports(&made, &fast, &fast).a_is_unlike);
}

RUN_TESTS(CASE(a_calibration_holds_only_for_the_kinds_of_port_that_it_was_made_with),
          CASE(uneven_phases_widen_the_bounds_and_do_not_move_them_off_the_truth),
          CASE(a_stop_is_bracketed_by_one_slot_whenever_the_pause_timestamp_comes),
          CASE(gaps_widen_the_bracket), CASE(a_pause_timestamp_that_comes_too_late_gives_nothing),
          CASE(the_typical_value_is_within_its_bounds_for_any_number_of_trials),
          CASE(outliers_move_the_extreme_and_not_the_typical))
