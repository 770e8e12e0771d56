/* gate-schedule, against switches whose schedule is known. A tab stands for the space in an entry.
 */
#include <math.h>

#include "tests/support/fault_rows.h"
#include "tests/support/scenario.h"
#include "traffic/base/random.h"

#define PLAIN                                                                                      \
    "model.device=plain model.latency=1us model.tester.stamps=default "                            \
    "model.tester.pauses=default tests.gate-schedule.cycles=16 "
#define SLOW PLAIN "link.speed=100M "
#define TWO_WINDOWS "S\t40\t300us,S\tbf\t700us "
#define DECLARED SLOW "device.gates=" TWO_WINDOWS

enum {
    MOST_ENTRIES = 6
};

static const struct outcome *play_gates(const char *settings)
{
    return scenario_play((struct scenario){.only = "gate-schedule", .settings = settings});
}

static const struct result *of_priority(const struct outcome *played, int priority)
{
    if (played->results.count != PRIORITIES)
        fail_msg("%s",
                 played->results.count > 0 ? played->results.items[0]->reason : played->error.text);
    assert_true(*result_find_parameter(played->results.items[priority], "priority") == priority);
    return played->results.items[priority];
}

static const struct result *worst(const char *settings)
{
    return worst_of(play_gates(settings), "gate-schedule");
}

struct schedule {
    long megabits;
    double slot_ns;
    size_t count;
    unsigned masks[MOST_ENTRIES];
    long lengths_ns[MOST_ENTRIES];
    long cycle_ns;
    bool is_declared;
    char settings[1024];
};

/* Priority 6 has the first entry to itself, and best effort ends the cycle. The entries between
 * open anything. Every entry holds a few of the largest frames. */
static struct schedule draw_schedule(uint64_t seed, bool is_declared)
{
    static const char *const cards[] = {"ideal", "connectx-6", "connectx-7", "e810", "x520"};
    static const long speeds[] = {100, 1000, 100, 1000, 100, 2500, 1000};
    struct random random = random_seeded(seed, 0);
    struct schedule drawn = {.megabits = speeds[seed % COUNT_OF(speeds)],
                             .is_declared = is_declared};
    drawn.slot_ns = 84 * 8e3 / (double)drawn.megabits;
    drawn.count = 2 + (size_t)random_below(&random, MOST_ENTRIES - 1);
    /* The x520 has no timestamps, and the CPU's clock resolves less. */
    const long limit_ns = lround(2 * drawn.slot_ns) + (seed % COUNT_OF(cards) == 4 ? 4000 : 0);
    text_append(drawn.settings, sizeof(drawn.settings),
                PLAIN "link.speed=%ldM model.tester.nic=%s model.gate_clock_ppm=%ld "
                      "model.tester.clock_ppm=%ld model.plain.buffer=%ld model.tester.stamp_at=%s "
                      "model.plain.forwarding=%s tests.gate-schedule.tolerance=%ldns "
                      "tests.gate-schedule.max_overrun=%ldns %s.gates=",
                drawn.megabits, cards[seed % COUNT_OF(cards)],
                (long)random_below(&random, 201) - 100, (long)random_below(&random, 201) - 100,
                16384L << random_below(&random, 6), random_below(&random, 3) ? "start" : "end",
                random_below(&random, 3) ? "store-and-forward" : "cut-through", limit_ns, limit_ns,
                is_declared ? "device" : "model");
    for (size_t i = 0; i < drawn.count; i++) {
        drawn.masks[i] = i == 0                 ? 0x40
                         : i == drawn.count - 1 ? 0xbf
                                                : (unsigned)random_below(&random, 256);
        drawn.lengths_ns[i] =
            lround(drawn.slot_ns) * 45 + random_below(&random, lround(drawn.slot_ns * 100));
        drawn.cycle_ns += drawn.lengths_ns[i];
        text_append(drawn.settings, sizeof(drawn.settings), "%sS\t%x\t%ld", i > 0 ? "," : "",
                    drawn.masks[i], drawn.lengths_ns[i]);
    }
    return drawn;
}

static bool is_open(const struct schedule *drawn, size_t entry, int priority)
{
    return (drawn->masks[entry % drawn->count] >> priority & 1) != 0;
}

/* Each window's length is within a slot of the truth, and so is its place in a declared schedule.
 * Returns the worst error. */
static double check_windows(const struct schedule *drawn, const struct result *result, int priority)
{
    const struct result_series *opens = result_find_series(result, "opens_ns");
    const struct result_series *closes = result_find_series(result, "closes_ns");
    const double cycle_ns = metric(result, "cycle_ns").value;
    const double stretch = cycle_ns / (double)drawn->cycle_ns;
    double open_ns = 0;
    double worst_error = 0;
    double end_ns = 0;
    size_t windows = 0;
    for (size_t i = 0; i < drawn->count; i++) {
        const double start_ns = end_ns;
        end_ns += (double)drawn->lengths_ns[i];
        open_ns += is_open(drawn, i, priority) ? (double)drawn->lengths_ns[i] : 0;
        if (!is_open(drawn, i, priority) || is_open(drawn, i + drawn->count - 1, priority))
            continue;
        double length = 0;
        for (size_t k = i; is_open(drawn, k, priority); k++)
            length += (double)drawn->lengths_ns[k % drawn->count];
        double error = INFINITY;
        for (size_t k = 0; k < opens->count; k++) {
            const double from = opens->points[k].y.value;
            const double misplaced = remainder(from - start_ns * stretch, cycle_ns);
            error = fmin(error, fmax(fabs(closes->points[k].y.value - from - length * stretch),
                                     drawn->is_declared ? fabs(misplaced) : 0));
        }
        assert_between(error, 0, drawn->slot_ns);
        worst_error = fmax(worst_error, error);
        windows++;
    }
    assert_exact(result, "windows", (double)windows);
    assert_near(result, "open_ns", open_ns, (double)windows * drawn->slot_ns);
    assert_near(result, "cycle_ns", (double)drawn->cycle_ns, (double)drawn->cycle_ns / 4000);
    return worst_error;
}

TEST(windows_are_recovered_within_a_frame_slot)
{
    double worst_slots = 0;
    const uint64_t first = number_from_environment("GATE_FIRST", 0);
    for (uint64_t seed = first; seed < first + number_from_environment("GATE_SCHEDULES", 10);
         seed++) {
        struct schedule drawn = draw_schedule(seed, seed % 4 != 3);
        text_append(drawn.settings, sizeof(drawn.settings), " tests.gate-schedule.cycles=default");
        print_message("# %ld: %s\n", (long)seed, drawn.settings);
        const struct outcome *played = scenario_play(
            (struct scenario){.only = "gate-schedule", .settings = drawn.settings, .seed = seed});
        for (int priority = 0; priority < PRIORITIES; priority++) {
            const struct result *result = of_priority(played, priority);
            const bool is_judged = drawn.is_declared || result_find_metric(result, "overrun_ns");
            assert_code(result, VERDICT_PASS, is_judged ? "within-limit" : "no-limit");
            worst_slots =
                fmax(worst_slots, check_windows(&drawn, result, priority) / drawn.slot_ns);
        }
    }
    print_message("# The worst window was off by %.2f slots.\n", worst_slots);
}

TEST(each_fault_fails_on_every_card)
{
    for (const struct fault_row *row = gate_fault_rows; row->test; row++)
        for (uint64_t seed = 0; seed < number_from_environment("GATE_SCHEDULES", 10) / 2; seed++) {
            struct schedule drawn = draw_schedule(seed, true);
            text_append(drawn.settings, sizeof(drawn.settings),
                        " model.faults=%s tests.gate-schedule.max_overrun=default", row->fault);
            assert_code(worst(drawn.settings), VERDICT_FAIL, row->code);
        }
}

TEST(the_defaults_pass_a_sound_switch_and_fail_each_fault)
{
    for (const struct fault_row *row = gate_fault_rows; row->test; row++) {
        char settings[512] = "";
        text_append(settings, sizeof(settings), "model.device=plain %s", row->settings);
        assert_every_verdict(play_gates(settings), VERDICT_PASS);
        text_append(settings, sizeof(settings), " model.faults=%s", row->fault);
        assert_code(worst(settings), VERDICT_FAIL, row->code);
    }
}

TEST(without_a_schedule_it_only_measures)
{
    const struct outcome *played =
        play_gates(SLOW "model.faults=no-guard-band model.gates=" TWO_WINDOWS);
    for (int priority = 0; priority < PRIORITIES; priority++)
        assert_true(result_is_measured(of_priority(played, priority)));
    assert_true(has_note(of_priority(played, 0), "guard band"));
    assert_bounds_hold(of_priority(played, 0), "overrun_ns", 121e3);
    assert_true(result_is_measured(worst(SLOW)));
    played = play_gates(PLAIN "link.speed=10M model.gates=S\t40\t20ms,S\tbf\t70ms");
    assert_near(of_priority(played, 6), "cycle_ns", 90e6, 20e3);
}

TEST(an_entry_that_closes_every_gate_is_a_guard_band)
{
#define UNAWARE SLOW "model.faults=no-guard-band device.gates=S\t40\t300us,S\tbf\t576us,"
    assert_every_verdict(play_gates(UNAWARE "S\t00\t124us"), VERDICT_PASS);
    const struct result *result = worst(UNAWARE "S\t00\t90us");
    assert_code(result, VERDICT_FAIL, "no-guard-band");
    assert_bounds_hold(result, "overrun_ns", 31.7e3);
}

TEST(another_schedule_than_the_declared_one_fails)
{
    assert_code(worst(DECLARED "model.gates=S\t40\t300us,S\tbf\t702us"), VERDICT_FAIL,
                "wrong-cycle");
    assert_code(worst(DECLARED "model.gates=S\t40\t150us,S\tbf\t350us"), VERDICT_FAIL,
                "wrong-cycle");
    assert_code(worst(DECLARED "model.gates=S\t40\t3ms,S\tbf\t7ms"), VERDICT_FAIL, "wrong-cycle");
    assert_code(worst(DECLARED "model.gates=S\tff\t1ms"), VERDICT_FAIL, "no-gates");
    assert_code(worst(DECLARED "model.gates=S\t20\t300us,S\tdf\t700us"), VERDICT_FAIL,
                "wrong-window");
    /* Every gate is open for as long as it should be, but two windows have changed places. */
    assert_code(worst(SLOW "device.gates=40\t200us,20\t200us,9f\t600us "
                           "model.gates=20\t200us,40\t200us,9f\t600us"),
                VERDICT_FAIL, "wrong-window");
    const struct outcome *played = play_gates(DECLARED "model.gates=S\t40\t300us,S\t9f\t700us");
    for (int priority = 0; priority < PRIORITIES; priority++)
        assert_int_equal(of_priority(played, priority)->verdict,
                         priority == 5 ? VERDICT_FAIL : VERDICT_PASS);
    assert_exact(of_priority(played, 5), "open_ns", 0);
}

TEST(the_tolerance_excuses_no_extra_window_and_no_overlap)
{
#define LONG SLOW "device.gates=40\t2ms,bf\t2ms model.gates="
    assert_every_verdict(play_gates(LONG "40\t2060us,bf\t1940us"), VERDICT_PASS);
    assert_reason(worst(LONG "40\t1ms,48\t60us,40\t940us,bf\t2ms"), VERDICT_FAIL, "wrong-window",
                  "3 opens");
    assert_reason(worst(LONG "40\t1ms,00\t60us,40\t940us,bf\t2ms"), VERDICT_FAIL, "wrong-window",
                  "6 closes");
    assert_code(worst(LONG "41\t60us,40\t1940us,bf\t2ms"), VERDICT_FAIL, "no-guard-band");
    assert_code(worst(SLOW "device.gates=40\t12us,bf\t988us model.gates=00\t12us,bf\t988us"),
                VERDICT_FAIL, "wrong-window");
}

TEST(a_real_time_gate_that_never_closes_needs_a_guard_band_too)
{
#define EVER_OPEN SLOW "device.gates=40\t300us,ff\t700us "
    assert_every_verdict(play_gates(EVER_OPEN), VERDICT_PASS);
    assert_code(worst(EVER_OPEN "model.faults=no-guard-band"), VERDICT_FAIL, "no-guard-band");
    assert_every_verdict(
        play_gates(SLOW "model.faults=no-guard-band device.gates=c0\t300us,bf\t576us,80\t124us"),
        VERDICT_PASS);
}

TEST(a_coarse_tester_gets_no_wider_limit)
{
#define COARSE DECLARED "tests.gate-schedule.frame_size=1500 "
    assert_int_not_equal(worst(COARSE "model.faults=no-guard-band")->verdict, VERDICT_PASS);
    assert_int_not_equal(worst(COARSE "model.gates=40\t400us,bf\t600us")->verdict, VERDICT_PASS);
    assert_int_not_equal(worst(COARSE)->verdict, VERDICT_FAIL);
    assert_int_not_equal(worst(COARSE "device.gates=40\t50us,bf\t950us")->verdict, VERDICT_FAIL);
    assert_int_not_equal(
        worst(DECLARED
              "ports.a.device=one ports.b.device=two ports.b.speed=1G model.faults=no-guard-band")
            ->verdict,
        VERDICT_PASS);
    assert_int_not_equal(
        worst(PLAIN "link.speed=100G device.gates=40\t10us,bf\t20us model.faults=no-guard-band")
            ->verdict,
        VERDICT_PASS);
}

TEST(a_schedule_is_written_as_for_taprio)
{
    const struct outcome *played = play_gates(
        SLOW "device.gate_map=0\t0\t0\t0\t0\t1\t1\t2\t0\t0\t0\t0\t0\t0\t0\t0 "
             "device.gates=sched-entry\tS\t06\t200000,S\t0x05\t300000,S\t6\t200us,5\t300us");
    assert_every_verdict(played, VERDICT_PASS);
    assert_near(of_priority(played, 5), "cycle_ns", 1e6, 200);
    assert_near(of_priority(played, 5), "open_ns", 400e3, 14e3);
    assert_near(of_priority(played, 7), "open_ns", 1e6, 200);
    /* The halves of this one differ by less than can be seen. */
    assert_every_verdict(play_gates(SLOW "device.gates=40\t200us,bf\t300us,40\t201us,bf\t299us"),
                         VERDICT_PASS);
    static const char *const wrong[] = {"device.gates=S\t100\t1ms", "device.gates=H\t01\t1ms",
                                        "device.gates=S\t01",       "device.gates=S\t01\t0",
                                        "device.gates=S\t-1\t1ms",  "device.gates=1\t1s,2\t1ns",
                                        "device.gate_map=0\t8",     "device.gate_map=01"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        struct profile *profile = scenario_profile((struct scenario){.settings = ""});
        struct error error;
        assert_true(profile_set(profile, wrong[i], &error) < 0);
        profile_destroy(profile);
    }
}

TEST(what_the_tester_cannot_resolve_is_inconclusive)
{
#define FAST PLAIN "link.speed=1G device.gates=S\t40\t20us,S\tbf\t80us "
    assert_every_verdict(play_gates(FAST), VERDICT_PASS);
    assert_reason(worst(FAST "model.tester.nic=x520"), VERDICT_INCONCLUSIVE, "too-close", "CPU");
    assert_code(worst(FAST "model.tester.stamp_step=1us"), VERDICT_INCONCLUSIVE, "too-close");
    assert_code(worst(DECLARED "tests.gate-schedule.tolerance=100ns"), VERDICT_INCONCLUSIVE,
                "too-close");
    assert_code(worst(SLOW "device.gates=S\t40\t900us,S\tbf\t100us"), VERDICT_INCONCLUSIVE,
                "window-too-short");
}

TEST(the_testers_stalls_never_fail_a_switch)
{
    static const char *const cards[] = {"e810", "x520"};
    for (size_t i = 0; i < 2 * COUNT_OF(cards); i++) {
        char settings[512] = "";
        text_append(settings, sizeof(settings),
                    DECLARED
                    "model.tester.nic=%s model.tester.stall=%dus model.tester.stall_interval=3ms",
                    cards[i % 2], i < 2 ? 400 : 2500);
        const struct outcome *played = play_gates(settings);
        assert_int_not_equal(worst_of(played, "gate-schedule")->verdict, VERDICT_FAIL);
        assert_bounds_hold(of_priority(played, 6), "open_ns", 300e3);
    }
}

TEST(ports_of_two_speeds_and_several_switches_will_do)
{
#define PORTS "ports.a.device=one ports.b.device=two "
    assert_every_verdict(play_gates(DECLARED PORTS "ports.a.speed=1G"), VERDICT_PASS);
    assert_every_verdict(play_gates(DECLARED "model.plain.hops=4 traffic.ip=6"), VERDICT_PASS);
    assert_int_not_equal(worst(DECLARED PORTS "ports.b.speed=1G")->verdict, VERDICT_FAIL);
    assert_every_verdict(play_gates(PLAIN "link.speed=10G device.gates=40\t10us,bf\t21.25us"),
                         VERDICT_PASS);
}

RUN_TESTS(CASE(windows_are_recovered_within_a_frame_slot), CASE(each_fault_fails_on_every_card),
          CASE(the_defaults_pass_a_sound_switch_and_fail_each_fault),
          CASE(without_a_schedule_it_only_measures),
          CASE(an_entry_that_closes_every_gate_is_a_guard_band),
          CASE(another_schedule_than_the_declared_one_fails),
          CASE(the_tolerance_excuses_no_extra_window_and_no_overlap),
          CASE(a_real_time_gate_that_never_closes_needs_a_guard_band_too),
          CASE(a_coarse_tester_gets_no_wider_limit), CASE(a_schedule_is_written_as_for_taprio),
          CASE(what_the_tester_cannot_resolve_is_inconclusive),
          CASE(the_testers_stalls_never_fail_a_switch),
          CASE(ports_of_two_speeds_and_several_switches_will_do))
