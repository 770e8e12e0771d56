/* Seeded devices near their limits, through seeded testers with and without faults and mishaps. A
 * verdict may be inconclusive, and never wrong. BENCH_RUNS sets how many. */

#include "tests/accuracy/truth/planted.h"

enum {
    USUAL_RUNS = 108,
    MIXES = 9
};

static const char *const timestamps[] = {"tx-rx", "rx", "none"};
static const char *const views[] = {"frames", "counters", "none"};

struct testbed_case {
    struct device device;
    size_t mix;
    long slowest_ns;
    long limit_ns;
    bool ignores;
};

struct score {
    long figures[MIXES];
    long held[MIXES];
    long verdicts[VERDICT_FAIL + 1];
    long wrong;
};

#define ADD(...) text_append(test->device.settings, sizeof(test->device.settings), __VA_ARGS__)

static void draw_tester(struct testbed_case *test, struct random *random)
{
    static const char *const extras[] = {"",
                                         "",
                                         "",
                                         "",
                                         "device.kind=nic",
                                         "model.counters=true",
                                         "model.tester.calibrated=false",
                                         "model.tester.counts=obeying",
                                         "model.tester.frame_cost=15ns",
                                         "timing=tap",
                                         "model.tester.ring=512"};
    ADD(" model.tester.stamps=%s model.tester.pauses=%s", timestamps[test->mix / 3],
        views[test->mix % 3]);
    ADD(" model.tester.bus_latency=%ldns", pick(random, 200, 1200));
    ADD(" model.tester.bus_jitter=%ldns", pick(random, 0, 400));
    ADD(" model.tester.phy_delay=%ldns", pick(random, 0, 1) * 350);
    ADD(" model.tester.stamp_step=%ldns", pick(random, 1, 8));
    ADD(" model.tester.stall=%ldus", pick(random, 0, 3) == 0 ? pick(random, 50, 400) : 15);
    const char *extra = extras[pick(random, 0, COUNT_OF(extras) - 1)];
    /* A NIC never rests, and the model pays for each of its frames. */
    const bool too_busy = strstr(extra, "nic") && slot_ns(&test->device, test->device.frame) < 40;
    ADD(" model.latency=%ldns %s", pick(random, 100, 3000), too_busy ? "" : extra);
}

/* The tests begin after a second of listening, and take some tens of milliseconds. */
static void draw_mishap(struct testbed_case *test, struct random *random)
{
    static const char *const kinds[] = {"link-down",   "link-slows", "device-dies",
                                        "no-buffers",  "busy-core",  "foreign-frames",
                                        "clock-steps", "stamps-wrap"};
    const char *kind = kinds[pick(random, 0, COUNT_OF(kinds) - 1)];
    const bool lasts = strcmp(kind, "device-dies") == 0 || pick(random, 0, 1) == 0;
    ADD(" model.mishap.kind=%s model.mishap.port=%ld", kind, pick(random, 0, 1));
    ADD(" model.mishap.at=%ldus", 1000100 + pick(random, 0, 100000 >> pick(random, 0, 6)));
    ADD(" model.mishap.length=%ldus", lasts ? 0 : 1L << pick(random, 0, 14));
    ADD(" model.mishap.step=%ldus", (lasts ? 1L : SMALLEST_GLITCH_US) << pick(random, 0, 14));
}

static void draw_case(struct testbed_case *test, uint64_t seed)
{
    /* The last changes no figure here, and keeps the list from being empty. */
    static const char *const device_faults[] = {"sometimes-deaf", "sometimes-slow", "dcbx-silent"};
    static const char *const tester_faults[] = {"tester-swallows-pauses", "tester-obeys-pauses",
                                                "tester-drops", "flapping-link", "direct-cable"};
    struct random random = random_seeded(seed, 1);
    const struct device *device = &test->device;
    draw(&test->device, seed);
    test->mix = seed % MIXES;
    draw_tester(test, &random);
    const long device_fault = pick(&random, 0, 9);
    test->ignores = device_fault == 0;
    test->slowest_ns = device->response_ns * (device_fault == 1 ? 2 : 1);
    test->limit_ns = test->slowest_ns * pick(&random, 60, 200) / 100;
    ADD(" tests.pause-response.max_response=%ldns deployment.local_delay=%ldns retry_budget=100ms",
        test->limit_ns, device->pause_delay_ns);
    ADD(" model.slow_response=%ldns model.fault_period=%ld", test->slowest_ns,
        pick(&random, 10, 60));
    ADD(" model.faults=%s", device_faults[min_i64(device_fault, 2)]);
    if (pick(&random, 0, 7) == 0)
        ADD(",%s", tester_faults[pick(&random, 0, COUNT_OF(tester_faults) - 1)]);
    if (pick(&random, 0, 4) == 0)
        draw_mishap(test, &random);
}

static void note(const struct testbed_case *test, const struct result *result, const char *name,
                 long truth, struct score *score)
{
    const struct estimate *estimate = result_find_metric(result, name);
    score->figures[test->mix] += estimate != NULL;
    score->held[test->mix] += estimate && holds(*estimate, truth);
    if (estimate && !holds(*estimate, truth))
        print_message("# %s is %g to %g, and the truth is %ld: %s\n", name, estimate->low,
                      estimate->high, truth, test->device.settings);
}

static void count(const struct testbed_case *test, const struct result *result, bool may_pass,
                  bool may_fail, struct score *score)
{
    score->verdicts[result->verdict]++;
    assert_true(result->reason[0] != '\0');
    if ((result->verdict != VERDICT_PASS || may_pass) &&
        (result->verdict != VERDICT_FAIL || may_fail))
        return;
    score->wrong++;
    print_message("# wrong: %s with %s\n", result->reason, test->device.settings);
}

static void check(const struct testbed_case *test, const struct outcome *outcome,
                  struct score *score)
{
    const struct device *device = &test->device;
    const bool too_slow = test->ignores || test->slowest_ns > test->limit_ns;
    const long spare = headroom_frames(device) - arriving_frames(device);
    /* The formula adds a largest frame, and the measured delay's own lower bound is exact. */
    const bool ample =
        (double)(spare - 1) * slot_ns(device, device->frame) > slot_ns(device, device->mtu + 22);
    count(test, result_of(outcome, "pause-response"), !too_slow, too_slow, score);
    count(test, result_of(outcome, "headroom"), spare >= 0, !ample, score);
    note(test, result_of(outcome, "pause-response"), "response_bound_ns", test->slowest_ns, score);
    if (test->slowest_ns == device->response_ns)
        note(test, result_of(outcome, "pause-response"), "response_ns", device->response_ns, score);
    note(test, result_of(outcome, "headroom"), "headroom_frames", headroom_frames(device), score);
}

TEST(no_verdict_is_wrong_and_the_bounds_hold_for_every_tester)
{
    const uint64_t first = number_from_environment("BENCH_FIRST", 0);
    const uint64_t runs = number_from_environment("BENCH_RUNS", USUAL_RUNS);
    struct score score = {0};
    for (uint64_t seed = first; seed < first + runs; seed++) {
        struct testbed_case test;
        draw_case(&test, seed);
        text_append(test.device.settings, sizeof(test.device.settings), " name=seed-%lu",
                    (unsigned long)seed);
        const struct outcome *outcome =
            scenario_play((struct scenario){NULL, test.device.settings, .seed = seed});
        check(&test, outcome, &score);
    }
    print_message("# of %lu runs' verdicts: %ld pass, %ld fail, %ld inconclusive, %ld unsupported; "
                  "%ld wrong\n",
                  (unsigned long)runs, score.verdicts[VERDICT_PASS], score.verdicts[VERDICT_FAIL],
                  score.verdicts[VERDICT_INCONCLUSIVE], score.verdicts[VERDICT_UNSUPPORTED],
                  score.wrong);
    for (size_t mix = 0; mix < MIXES; mix++)
        print_message("# stamps %s, pauses %s: the bounds held in %ld of %ld figures\n",
                      timestamps[mix / 3], views[mix % 3], score.held[mix], score.figures[mix]);
    assert_int_equal(score.wrong, 0);
    for (size_t mix = 0; mix < MIXES; mix++) {
        assert_true(score.figures[mix] > (long)runs / MIXES / 2);
        assert_between(score.held[mix], 0.95 * (double)score.figures[mix], score.figures[mix]);
    }
    assert_true(score.verdicts[VERDICT_PASS] > (long)runs / 4 &&
                score.verdicts[VERDICT_FAIL] > (long)runs / 8);
}

/* With this seed the queue is still full when the usual wait after the tester's XON is over. */
TEST(an_end_marker_does_not_bring_the_xoff_a_frame_early)
{
    const uint64_t seed = 7975;
    struct testbed_case test;
    draw_case(&test, seed);
    const struct outcome *outcome =
        scenario_play((struct scenario){NULL, test.device.settings, .seed = seed});
    assert_int_equal(headroom_frames(&test.device), 1023);
    assert_exact(result_of(outcome, "headroom"), "headroom_frames", 1023);
}

RUN_TESTS(CASE(an_end_marker_does_not_bring_the_xoff_a_frame_early),
          CASE(no_verdict_is_wrong_and_the_bounds_hold_for_every_tester))
