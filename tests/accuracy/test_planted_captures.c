/* Captures with a planted response: the bounds must hold it, or there must be no figure. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pfc_engine/analyze/analysis.h"
#include "scripts/bench/analyze/plant.h"
#include "tests/support/scenario.h"
#include "traffic/base/random.h"
#include "traffic/frame/template.h"

#define SEEDS number_from_environment("PLANTED_SEEDS", 60)

static struct results results;
static struct planted planted;

static struct plant usual(void)
{
    return (struct plant){.speed_bps = 100 * GIGABIT,
                          .sizes = {1024},
                          .pauses = 60,
                          .frames_between = 30,
                          .quanta = 4000,
                          .response = 1200 * NANOSECOND,
                          .snap_bytes = 64};
}

static const struct result *named(const char *name)
{
    const struct result *found = NULL;
    for (size_t i = 0; i < results.count; i++) {
        if (strcmp(results.items[i]->name, name) == 0) {
            assert_null(found);
            found = results.items[i];
        }
    }
    assert_non_null(found);
    return found;
}

static const struct result *analyze_as(const struct plant *plant, struct capture_settings settings)
{
    static const volatile sig_atomic_t stop;
    struct capture_file file = {"planted", NULL};
    struct error error;
    FILE *stream = fdopen(memfd_create("planted", 0), "w");
    planted = plant_write(plant, stream);
    assert_int_equal(fflush(stream), 0);
    lseek(fileno(stream), 0, SEEK_SET);
    assert_int_equal(capture_reader_open(fileno(stream), &file.reader, &error), 0);
    results_release(&results);
    analysis_run(&(struct analysis_request){&file, 1, settings, .stop = &stop}, &results);
    capture_reader_close(file.reader);
    fclose(stream);
    return named("pause-response");
}

static const struct result *analyze(const struct plant *plant)
{
    return analyze_as(plant, (struct capture_settings){.speed_bps = plant->speed_bps,
                                                       .timestamps_end = plant->timestamps_end});
}

/* Returns whether it gave a figure. */
static bool assert_no_wrong_figure(const struct plant *plant, const struct result *result)
{
    const struct estimate *typical = result_find_metric(result, "response_ns");
    const struct estimate *slowest = result_find_metric(result, "response_bound_ns");
    const double truth = in_nanoseconds(plant->response + plant->response_spread / 2);
    if (result->verdict == VERDICT_FAIL)
        fail_msg("seed %ld: %s", (long)plant->seed, result->reason);
    if (typical && (typical->low > truth || typical->high < truth))
        fail_msg("seed %ld: the truth is %g ns. %s", (long)plant->seed, truth, result->reason);
    /* The pause that was slowest may be one of those that could not be timed. */
    const bool complete = metric(result, "trials").value == (double)plant->pauses;
    if (slowest && (slowest->low > in_nanoseconds(planted.slowest) ||
                    slowest->high < (complete ? in_nanoseconds(planted.slowest) : truth)))
        fail_msg("seed %ld: the slowest is %s. %s", (long)plant->seed,
                 time_text(planted.slowest).text, result->reason);
    return typical != NULL;
}

static const struct result *assert_measured(const struct plant *plant)
{
    const struct result *result = analyze(plant);
    if (!assert_no_wrong_figure(plant, result) || result->verdict != VERDICT_PASS)
        fail_msg("seed %ld: %s", (long)plant->seed, result->reason);
    assert_true(metric(result, "response_bound_ns").high >= in_nanoseconds(plant->response));
    return result;
}

/* One released code stands for several causes, so the remedy's words tell them apart. */
static void assert_inconclusive(const struct result *result, const char *code, const char *words)
{
    assert_string_equal(result->code, code);
    assert_contains(result->reason, words);
    assert_int_equal(result->verdict, VERDICT_INCONCLUSIVE);
    assert_null(result_find_metric(result, "response_ns"));
    assert_null(result_find_metric(result, "response_bound_ns"));
}

static struct plant drawn(uint64_t seed)
{
    static const int64_t speeds[] = {100, 1000, 10000, 25000, 40000, 100000, 400000, 800000};
    static const int64_t sizes[] = {64, 128, 258, 512, 1086, 1518, 4170, 9018};
    struct random random = random_seeded(seed, 1);
    struct plant plant = usual();
    plant.seed = seed;
    plant.speed_bps = speeds[random_below(&random, COUNT_OF(speeds))] * MEGABIT;
    for (int64_t i = random_below(&random, 2) * (PLANT_SIZES - 1); i >= 0; i--)
        plant.sizes[i] = sizes[random_below(&random, COUNT_OF(sizes))];
    plant.frames_between = 10 * (int64_t)(plant.sizes[1] ? 9018 / plant.sizes[0] / 4 + 1 : 1);
    plant.pauses = 30 + random_below(&random, 30);
    plant.response = quanta_time(1 + random_below(&random, 300), plant.speed_bps);
    plant.response_spread = random_below(&random, 3) == 0 ? plant.response / 2 : 0;
    plant.quanta = (uint16_t)(2000 + random_below(&random, 60000));
    plant.xon_after = random_below(&random, 3) == 0 ? quanta_time(1500, plant.speed_bps) : 0;
    plant.timer_starts_late = random_below(&random, 2);
    plant.whole_link = random_below(&random, 4) == 0;
    plant.anonymous = random_below(&random, 2);
    plant.reverse_every = (int)random_below(&random, 2) * 8;
    plant.queue_pairs = 1 + (int)random_below(&random, 3);
    plant.timestamps_end = random_below(&random, 2);
    return plant;
}

TEST(any_full_link_gives_the_planted_response)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        const struct plant plant = drawn(seed);
        const struct result *result = assert_measured(&plant);
        const struct estimate in_flight = metric(result, "in_flight_bytes");
        if (metric(result, "trials").value == (double)plant.pauses)
            assert_between(planted.most_in_flight_bytes, in_flight.low, in_flight.high);
        assert_between(metric(result, "trials").value, 0.9 * (double)plant.pauses, plant.pauses);
        assert_between(metric(named("frames"), "total").value, planted.frames, planted.frames);
    }
}

static struct plant spoiled(uint64_t seed)
{
    static const picos resolutions[] = {0, 0, 8 * NANOSECOND, 100 * NANOSECOND, MICROSECOND};
    struct random random = random_seeded(seed, 2);
    struct plant plant = drawn(seed);
    plant.load = (enum plant_load)(random_below(&random, 6) % 5 % 4);
    plant.load_percent = 20 + (int)random_below(&random, 80);
    plant.resolution = resolutions[random_below(&random, COUNT_OF(resolutions))];
    plant.timestamp_jitter =
        random_below(&random, 4) == 0 ? random_below(&random, 80 * NANOSECOND) : 0;
    plant.lose_one_in = random_below(&random, 3) == 0 ? 10 + random_below(&random, 200) : 0;
    if (!plant.whole_link && random_below(&random, 4) == 0) {
        plant.other_percent = 10 + (int)random_below(&random, 50);
        plant.quanta = 3000;
    }
    return plant;
}

TEST(no_spoiled_capture_gives_a_wrong_figure)
{
    uint64_t measured = 0;
    for (uint64_t seed = 1; seed <= 2 * SEEDS; seed++) {
        const struct plant plant = spoiled(seed);
        measured += assert_no_wrong_figure(&plant, analyze(&plant));
    }
    print_message("# %ld of %ld gave a figure\n", (long)measured, (long)(2 * SEEDS));
    assert_between(measured, SEEDS, 2 * SEEDS - 1);
}

TEST(a_constant_response_is_found_to_a_small_part_of_a_slot)
{
    const struct plant plant = usual();
    const struct result *result = assert_measured(&plant);
    assert_between(metric(result, "response_ns").value, 1195, 1205);
    assert_between(metric(result, "response_ns").high, 1200, 1230);
    assert_between(metric(result, "response_bound_ns").value, 1200, 1290);
    assert_between(metric(result, "pause_asked_ns").value, 20480, 20480);
    assert_between(metric(result, "silence_ns").value, 19190, 19290);
}

TEST(microsecond_timestamps_widen_the_bounds_even_in_a_nanosecond_file)
{
    struct plant plant = usual();
    plant.resolution = MICROSECOND;
    const struct estimate typical = metric(assert_measured(&plant), "response_ns");
    assert_between(typical.high - typical.low, 1500, 5000);
}

TEST(timestamps_that_bunch_give_wide_bounds_only_in_a_file_that_declares_an_error)
{
    struct plant plant = usual();
    plant.timestamp_jitter = 400 * NANOSECOND;
    assert_inconclusive(analyze(&plant), "response-unknown", "closer than the link allows");
    const struct capture_settings settings = {100 * GIGABIT, .frame_error = NANOSECOND};
    assert_true(assert_no_wrong_figure(&plant, analyze_as(&plant, settings)));
}

TEST(a_link_that_is_not_full_is_inconclusive)
{
    struct plant plant = usual();
    plant.load = LOAD_PACED;
    plant.load_percent = 30;
    assert_inconclusive(analyze(&plant), "response-unknown", "not full");
}

TEST(bursts_that_end_before_the_response_are_not_taken_for_stops)
{
    struct plant plant = usual();
    plant.load = LOAD_BURSTS;
    plant.load_percent = 20;
    plant.frames_between = 10;
    plant.response = 5 * MICROSECOND;
    assert_inconclusive(analyze(&plant), "response-unknown", "where its bursts end");
}

TEST(one_slow_pause_in_fifty_is_the_slowest_and_fails_a_limit)
{
    struct plant plant = usual();
    plant.slow_every = 50;
    assert_between(metric(assert_measured(&plant), "response_max_ns").value, 3500, 3700);
    const struct capture_settings settings = {100 * GIGABIT, .max_response = 2 * MICROSECOND};
    assert_int_equal(analyze_as(&plant, settings)->verdict, VERDICT_FAIL);
    plant.slow_every = 0;
    assert_int_equal(analyze_as(&plant, settings)->verdict, VERDICT_PASS);
}

TEST(an_ignored_pause_fails_and_leaves_no_bound)
{
    struct plant plant = usual();
    plant.ignore_every = 50;
    const struct result *result = analyze(&plant);
    assert_int_equal(result->verdict, VERDICT_FAIL);
    assert_between(metric(result, "ignored_pauses").value, 1, 1);
    assert_null(result_find_metric(result, "response_bound_ns"));
    plant.ignore_every = 1;
    assert_int_equal(analyze(&plant)->verdict, VERDICT_FAIL);
    plant.anonymous = true;
    assert_inconclusive(analyze(&plant), "ignored-pauses", "doesn't prove");
}

TEST(a_wrong_timer_shows_in_the_silence_and_never_passes)
{
    struct plant plant = usual();
    plant.timer_percent = 50;
    plant.frames_between = 200;
    const struct result *result = analyze(&plant);
    assert_int_equal(result->verdict, VERDICT_FAIL);
    assert_between(metric(result, "silence_ns").value, 8900, 9100);
    plant.timer_percent = 200;
    result = analyze(&plant);
    assert_inconclusive(result, "response-unknown", "none is known to have been waiting");
    assert_between(metric(result, "silence_ns").value, 39600, 39800);
}

TEST(a_pause_shorter_than_the_response_is_still_timed)
{
    struct plant plant = usual();
    plant.quanta = 150;
    plant.timer_starts_late = true;
    assert_measured(&plant);
}

TEST(the_speed_is_inferred_only_where_it_is_safe)
{
    for (uint64_t seed = 1; seed <= SEEDS / 2; seed++) {
        struct plant plant = drawn(seed);
        plant.frames_between += wire_bytes(MICROSECOND, plant.speed_bps) / plant.sizes[0];
        const struct result *result =
            analyze_as(&plant, (struct capture_settings){.timestamps_end = plant.timestamps_end});
        assert_true(assert_no_wrong_figure(&plant, result));
        assert_between(*result_find_parameter(result, "speed_bps"), plant.speed_bps,
                       plant.speed_bps);
        assert_contains(result->notes[result->note_count - 1], "inferred");
    }
    struct plant paced = usual();
    paced.load = LOAD_PACED;
    paced.load_percent = 25;
    assert_inconclusive(analyze_as(&paced, (struct capture_settings){0}), "response-unknown",
                        "Give --speed");
    assert_null(result_find_metric(named("pause-activity"), "paused_percent"));
}

TEST(a_wrong_speed_or_timestamp_is_noticed)
{
    struct plant plant = usual();
    assert_inconclusive(analyze_as(&plant, (struct capture_settings){.speed_bps = 40 * GIGABIT}),
                        "response-unknown", "--speed");
    assert_inconclusive(analyze_as(&plant, (struct capture_settings){.speed_bps = 400 * GIGABIT}),
                        "response-unknown", "--speed");
    plant.sizes[1] = 512;
    plant.timestamps_end = true;
    assert_inconclusive(analyze_as(&plant, (struct capture_settings){.speed_bps = 100 * GIGABIT}),
                        "response-unknown", "--stamp");
}

TEST(unrelated_hosts_behind_one_port_are_one_sender)
{
    struct plant plant = usual();
    plant.queue_pairs = 5;
    plant.own_addresses = true;
    assert_between(metric(assert_measured(&plant), "trials").value, 60, 60);
}

TEST(every_pause_of_a_capture_longer_than_the_window_is_timed_once)
{
    struct plant plant = usual();
    plant.pauses = 70000;
    plant.frames_between = 5;
    plant.response = 100 * NANOSECOND;
    plant.xon_after = MICROSECOND;
    assert_between(metric(assert_measured(&plant), "trials").value, 70000, 70000);
    assert_between(metric(named("pause-activity"), "pause_cycles").value, 70000, 70000);
    plant.pauses = 2000;
    plant.frames_between = 200;
    assert_between(metric(assert_measured(&plant), "trials").value, 2000, 2000);
}

TEST(numbers_that_wrap_are_no_loss_and_hide_none)
{
    struct plant plant = usual();
    for (plant.lose_one_in = 0; plant.lose_one_in <= 7; plant.lose_one_in += 7) {
        plant.first_sequence = 0;
        const double trials = metric(analyze(&plant), "trials").value;
        const double missing = metric(named("roce"), "missing_frames").value;
        assert_int_equal(missing > 0, plant.lose_one_in > 0);
        /* The wrap moves through the first stop. */
        for (uint32_t frames = 40; frames <= 80; frames += 2) {
            plant.first_sequence = SEQUENCE_MASK - frames;
            assert_between(metric(analyze(&plant), "trials").value, trials, trials);
            assert_between(metric(named("roce"), "missing_frames").value, missing, missing);
            assert_between(metric(named("roce"), "repeated_frames").value, 0, 0);
        }
    }
}

/* A step back of just the pause's length is not among them: that is what a slow sender shows. */
static picos drawn_step(const struct plant *plant)
{
    const picos hold =
        plant->xon_after > 0 ? plant->xon_after : quanta_time(plant->quanta, plant->speed_bps);
    const picos slot = slot_time(plant->sizes[0], plant->speed_bps);
    const picos sizes[] = {12 * slot,
                           hold * 3 / 10,
                           hold * 7 / 10,
                           3 * hold,
                           SECOND,
                           37 * SECOND,
                           (INT64_C(1) << 32) * NANOSECOND};
    const picos size = sizes[plant->seed % COUNT_OF(sizes)];
    return plant->seed % 2 == 0 ? size : -size;
}

/* Returns whether it gave a figure. */
static bool assert_step_earns_nothing(uint64_t seed)
{
    struct plant plant = drawn(seed);
    plant.pauses = 40;
    plant.step_every = 25;
    plant.clock_step = drawn_step(&plant);
    struct capture_settings settings = {plant.speed_bps, plant.timestamps_end,
                                        .max_response = 2 * plant.response};
    const bool measured = assert_no_wrong_figure(&plant, analyze_as(&plant, settings));
    settings.max_response = plant.response - NANOSECOND;
    assert_int_not_equal(analyze_as(&plant, settings)->verdict, VERDICT_PASS);
    return measured;
}

TEST(a_clock_that_steps_in_a_pause_gives_no_wrong_figure_or_verdict)
{
    uint64_t measured = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        measured += assert_step_earns_nothing(seed);
    print_message("# %ld of %ld gave a figure\n", (long)measured, (long)SEEDS);
    assert_true(3 * measured >= 2 * SEEDS);
}

TEST(a_step_that_passes_for_a_gap_or_for_disorder_makes_no_pause_slow)
{
    static const uint64_t seeds[] = {
        210,  /* forward, by less than line coding may leave */
        549,  /* back, just after a record that is out of order */
        973,  /* back, and only the pause lies behind */
        4053, /* back, and nine frames lie in the silence of the pause before */
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        assert_true(assert_step_earns_nothing(seeds[i]));
}

RUN_TESTS(CASE(numbers_that_wrap_are_no_loss_and_hide_none),
          CASE(a_clock_that_steps_in_a_pause_gives_no_wrong_figure_or_verdict),
          CASE(a_step_that_passes_for_a_gap_or_for_disorder_makes_no_pause_slow),
          CASE(any_full_link_gives_the_planted_response),
          CASE(no_spoiled_capture_gives_a_wrong_figure),
          CASE(a_constant_response_is_found_to_a_small_part_of_a_slot),
          CASE(microsecond_timestamps_widen_the_bounds_even_in_a_nanosecond_file),
          CASE(timestamps_that_bunch_give_wide_bounds_only_in_a_file_that_declares_an_error),
          CASE(a_link_that_is_not_full_is_inconclusive),
          CASE(bursts_that_end_before_the_response_are_not_taken_for_stops),
          CASE(one_slow_pause_in_fifty_is_the_slowest_and_fails_a_limit),
          CASE(an_ignored_pause_fails_and_leaves_no_bound),
          CASE(a_wrong_timer_shows_in_the_silence_and_never_passes),
          CASE(a_pause_shorter_than_the_response_is_still_timed),
          CASE(the_speed_is_inferred_only_where_it_is_safe),
          CASE(a_wrong_speed_or_timestamp_is_noticed),
          CASE(unrelated_hosts_behind_one_port_are_one_sender),
          CASE(every_pause_of_a_capture_longer_than_the_window_is_timed_once))
