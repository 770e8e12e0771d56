/* Planted truth: 200 seeded devices, and a good tester. */
#include <math.h>

#include "tests/accuracy/truth/planted.h"

enum {
    DEVICES = 200
};

struct score {
    int response_held, delay_held, xon_held, passed, failed, would_drop, ample_not_passed;
    double worst_response_share, worst_xoff, worst_headroom;
};

static void check_response(const struct device *device, const struct result *result,
                           struct score *score)
{
    const struct estimate response = metric(result, "response_ns");
    const double share = fabs(response.value - (double)device->response_ns) /
                         fmax(10, slot_ns(device, device->frame) / 10);
    if (share > 1)
        fail_msg("response %g ns with %s", response.value, device->settings);
    assert_bounds_hold(result, "response_max_ns", (double)device->response_ns);
    assert_int_not_equal(result->verdict, VERDICT_FAIL);
    score->response_held += holds(response, device->response_ns);
    score->worst_response_share = fmax(score->worst_response_share, share);
}

static void check_headroom(const struct device *device, const struct result *result,
                           struct score *score)
{
    const long xoff = xoff_frames(device);
    const long headroom = headroom_frames(device);
    const bool would_drop = arriving_frames(device) > headroom;
    const double xoff_error = fabs(metric(result, "xoff_frames").value - (double)xoff);
    const double headroom_error = fabs(metric(result, "headroom_frames").value - (double)headroom);
    if (xoff_error > 1 || headroom_error > 2 || (would_drop && result->verdict == VERDICT_PASS))
        fail_msg("%s with %s", result->reason, device->settings);
    assert_bounds_hold(result, "xoff_frames", (double)xoff);
    assert_bounds_hold(result, "headroom_frames", (double)headroom);
    score->xon_held += holds(metric(result, "xon_frames"), device->xon / room(device));
    score->delay_held += holds(metric(result, "local_delay_ns"), device->pause_delay_ns);
    score->worst_xoff = fmax(score->worst_xoff, xoff_error);
    score->worst_headroom = fmax(score->worst_headroom, headroom_error);
    score->would_drop += would_drop;
    score->passed += result->verdict == VERDICT_PASS;
    score->failed += result->verdict == VERDICT_FAIL;
    /* The formula adds a largest frame, and a margin of its own for the measured delay. */
    const double spare_ns =
        (double)(headroom - arriving_frames(device) - 1) * slot_ns(device, device->frame);
    score->ample_not_passed +=
        spare_ns > 1.2 * slot_ns(device, device->mtu + 22) + 80 && result->verdict != VERDICT_PASS;
}

TEST(the_planted_truth_is_recovered)
{
    struct score score = {0};
    for (uint64_t seed = 0; seed < DEVICES; seed++) {
        struct device device;
        draw(&device, seed);
        const struct outcome *outcome =
            scenario_play((struct scenario){NULL, device.settings, .seed = seed});
        check_response(&device, outcome->results.items[0], &score);
        check_headroom(&device, outcome->results.items[1], &score);
    }
    print_message("# of %d devices: worst error in XOFF %g frames, in headroom %g frames, in "
                  "response %.0f%% of its tolerance\n"
                  "# bounds hold the response in %d, the pause delay in %d, XON in %d\n"
                  "# %d would drop; %d passed, %d failed\n",
                  DEVICES, score.worst_xoff, score.worst_headroom, 100 * score.worst_response_share,
                  score.response_held, score.delay_held, score.xon_held, score.would_drop,
                  score.passed, score.failed);
    assert_between(score.response_held, DEVICES * 0.95, DEVICES);
    assert_between(score.delay_held, DEVICES * 0.95, DEVICES);
    assert_between(score.xon_held, DEVICES * 0.95, DEVICES);
    assert_true(score.would_drop >= DEVICES / 5 && score.passed >= DEVICES / 5);
    assert_int_equal(score.ample_not_passed, 0);
}

RUN_TESTS(CASE(the_planted_truth_is_recovered))
