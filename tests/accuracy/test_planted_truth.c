/* Planted truth: 200 seeded devices from 10G to 800G. The truth is worked out here from the planted
 * settings, with none of the product's formulas. */
#include <math.h>

#include "tests/support/scenario.h"
#include "traffic/random.h"

enum {
    DEVICES = 200
};

struct device {
    long gigabits, mtu, frame, cell, response_ns, pause_delay_ns, cable_m, peer_ns;
    long xoff, xon, headroom;
    char settings[1024];
};

struct tally {
    int response_held, delay_held, xon_held, passed, failed, would_drop, ample_not_passed;
    double worst_response_share, worst_xoff, worst_headroom;
};

static long pick(struct random *random, long least, long most)
{
    return least + random_below(random, most - least + 1);
}

static double slot_ns(const struct device *device, long frame)
{
    return (double)(frame + 20) * 8 / (double)device->gigabits;
}

static long room(const struct device *device)
{
    return (device->frame + device->cell - 1) / device->cell * device->cell;
}

/* Frames that start between the crossing frame's end and the moment that the peer stops. */
static long arriving_frames(const struct device *device)
{
    const double window =
        (double)(device->pause_delay_ns + 10 * device->cable_m + device->peer_ns) +
        slot_ns(device, device->mtu + 22) + slot_ns(device, 64);
    return (long)(window / slot_ns(device, device->frame)) + 1;
}

static void draw(struct device *device, uint64_t seed)
{
    static const long speeds[] = {10, 25, 40, 50, 100, 200, 400, 800};
    static const long cells[] = {1, 96, 144, 192, 208, 254, 256, 384};
    struct random random = random_seeded(seed, 0);
    *device = (struct device){.gigabits = speeds[seed % COUNT_OF(speeds)]};
    device->mtu = pick(&random, 0, 3) == 0 ? 9000 : 1500;
    device->frame = pick(&random, 64, pick(&random, 0, 1) ? device->mtu + 18 : 300);
    device->cell = cells[pick(&random, 0, COUNT_OF(cells) - 1)];
    device->response_ns = pick(&random, 100, 4000);
    device->pause_delay_ns = pick(&random, 50, 2500);
    device->cable_m = pick(&random, 1, 300);
    device->peer_ns = pick(&random, 300, 3000);
    device->xoff = pick(&random, 64, 600) * 1024 + device->gigabits * 256;
    device->xon = device->xoff / 100 * pick(&random, 30, 95);
    /* Around what is needed, so that the verdict is hard. */
    device->headroom = arriving_frames(device) * room(device) / 100 * pick(&random, 80, 140);

    char *text = device->settings;
    const size_t size = sizeof(device->settings);
    text_append(text, size,
                "link.speed=%ldG link.mtu=%ld traffic.frame_size=%ld deployment.min_frame=%ld "
                "tests.headroom.frame_sizes=%ld model.cell=%ld model.response=%ldns "
                "model.pause_delay=%ldns deployment.cable=%ldm deployment.peer_response=%ldns "
                "model.xoff=%ld model.xon=%ld model.headroom=%ld",
                device->gigabits, device->mtu, device->frame, device->frame, device->frame,
                device->cell, device->response_ns, device->pause_delay_ns, device->cable_m,
                device->peer_ns, device->xoff, device->xon, device->headroom);
    text_append(text, size,
                " tests.pause-response.max_response=5us tests.pause-response.trials=200");
    text_append(text, size, " link.cable=%ldm", pick(&random, 1, 30));
    text_append(text, size, " model.resume=%ldns", pick(&random, 100, 4000));
    text_append(text, size, " model.tester.clock_ppm=%ld", pick(&random, -100, 100));
    text_append(text, size, " model.timer=%s", pick(&random, 0, 1) ? "stop" : "receipt");
    text_append(text, size, " model.tester.stamp_at=%s", pick(&random, 0, 1) ? "end" : "start");
}

static bool holds(struct estimate estimate, long truth)
{
    return estimate.low <= (double)truth && (double)truth <= estimate.high;
}

static void check_response(const struct device *device, const struct result *result,
                           struct tally *tally)
{
    const struct estimate response = metric(result, "response_ns");
    const double share = fabs(response.value - (double)device->response_ns) /
                         fmax(10, slot_ns(device, device->frame) / 10);
    if (share > 1)
        fail_msg("response %g ns with %s", response.value, device->settings);
    assert_bounds_hold(result, "response_max_ns", (double)device->response_ns);
    assert_int_not_equal(result->verdict, VERDICT_FAIL);
    tally->response_held += holds(response, device->response_ns);
    tally->worst_response_share = fmax(tally->worst_response_share, share);
}

static void check_headroom(const struct device *device, const struct result *result,
                           struct tally *tally)
{
    const long xoff = (device->xoff + room(device) - 1) / room(device);
    const long headroom = (device->xoff + device->headroom) / room(device) - xoff;
    const bool would_drop = arriving_frames(device) > headroom;
    const double xoff_error = fabs(metric(result, "xoff_frames").value - (double)xoff);
    const double headroom_error = fabs(metric(result, "headroom_frames").value - (double)headroom);
    if (xoff_error > 1 || headroom_error > 2 || (would_drop && result->verdict == VERDICT_PASS))
        fail_msg("%s with %s", result->reason, device->settings);
    assert_bounds_hold(result, "xoff_frames", (double)xoff);
    assert_bounds_hold(result, "headroom_frames", (double)headroom);
    tally->xon_held += holds(metric(result, "xon_frames"), device->xon / room(device));
    tally->delay_held += holds(metric(result, "local_delay_ns"), device->pause_delay_ns);
    tally->worst_xoff = fmax(tally->worst_xoff, xoff_error);
    tally->worst_headroom = fmax(tally->worst_headroom, headroom_error);
    tally->would_drop += would_drop;
    tally->passed += result->verdict == VERDICT_PASS;
    tally->failed += result->verdict == VERDICT_FAIL;
    /* The formula adds a largest frame, and a margin of its own for the measured delay. */
    const double spare_ns =
        (double)(headroom - arriving_frames(device) - 1) * slot_ns(device, device->frame);
    tally->ample_not_passed +=
        spare_ns > 1.2 * slot_ns(device, device->mtu + 22) + 80 && result->verdict != VERDICT_PASS;
}

TEST(the_planted_truth_is_recovered)
{
    struct tally tally = {0};
    for (uint64_t seed = 0; seed < DEVICES; seed++) {
        struct device device;
        draw(&device, seed);
        const struct outcome *outcome =
            scenario_play((struct scenario){NULL, device.settings, .seed = seed});
        check_response(&device, outcome->results.items[0], &tally);
        check_headroom(&device, outcome->results.items[1], &tally);
    }
    print_message("# of %d devices: worst error in XOFF %g frames, in headroom %g frames, in "
                  "response %.0f%% of its tolerance\n"
                  "# bounds hold the response in %d, the pause delay in %d, XON in %d\n"
                  "# %d would drop; %d passed, %d failed\n",
                  DEVICES, tally.worst_xoff, tally.worst_headroom, 100 * tally.worst_response_share,
                  tally.response_held, tally.delay_held, tally.xon_held, tally.would_drop,
                  tally.passed, tally.failed);
    assert_between(tally.response_held, DEVICES * 0.95, DEVICES);
    assert_between(tally.delay_held, DEVICES * 0.95, DEVICES);
    assert_between(tally.xon_held, DEVICES * 0.95, DEVICES);
    assert_true(tally.would_drop >= DEVICES / 5 && tally.passed >= DEVICES / 5);
    assert_int_equal(tally.ample_not_passed, 0);
}

RUN_TESTS(CASE(the_planted_truth_is_recovered))
