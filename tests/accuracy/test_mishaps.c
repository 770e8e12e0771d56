/* Every test, on a sound device and on a faulty one, with something going wrong at a random moment.
 * It may then be inconclusive. It may not change its verdict, nor move a figure out of its bounds,
 * nor leave the device paused. MISHAP_ROUNDS sets how often each pairing is tried, MISHAP_SEED
 * where the seeds start, and MISHAP_ONLY keeps to one test. */
#include <errno.h>
#include <stdlib.h>

#include "tests/support/scenario.h"
#include "traffic/base/random.h"

#define WATCHDOG "model.watchdog.detect=4ms device.watchdog=4ms device.watchdog_restore=4ms "
#define TIMED "tests.pause-response.trials=60 tests.pause-response.max_response=2us "
#define NIC "device.kind=nic link.speed=10G "
#define SHARES "device.ets=3:50%,0:30%,1:20%,6:strict "
#define PLAIN "model.device=plain link.speed=100M link.cable=0m link.mtu=1500 "

static const struct pairing {
    const char *test;
    const char *settings;
    const char *fault; /* more settings, with which it fails */
} pairings[] = {
    {"pause-response", TIMED, "model.response=2.3us"},
    {"pause-response", TIMED "model.tester.stamps=rx", "model.faults=ignores-pauses"},
    {"pause-response",
     "tests.pause-response.trials=60 tests.pause-response.max_response=25us "
     "model.tester.stamps=none",
     "model.response=60us"},
    {"pause-response", NIC "tests.pause-response.trials=60 tests.pause-response.max_response=4us",
     "model.response=9us"},
    {"headroom", "tests.headroom.frame_sizes=1024", "model.headroom=16KiB"},
    {"headroom", "tests.headroom.frame_sizes=1024 model.tester.pauses=counters",
     "model.faults=no-xoff"},
    {"lossless", "tests.lossless.frame_sizes=1024", "model.faults=drops-at-line-rate"},
    {"pause-duration", "", "model.faults=short-pause"},
    {"pause-resume", "", "model.faults=ignores-xon"},
    {"pause-override", "", "model.faults=keeps-first-pause"},
    {"enable-vector", "", "model.faults=needs-source-address"},
    {"enable-vector", NIC, "model.faults=any-opcode"},
    {"priority-isolation", "", "model.faults=pauses-all-priorities"},
    {"lossy-priority", "", "model.faults=lossy-sends-pauses"},
    {"priority-map", "", "model.faults=wrong-dscp-map"},
    {"global-pause", "", "model.faults=obeys-global-pause"},
    {"pause-not-forwarded", "", "model.faults=forwards-pauses"},
    {"pfc-format", "", "model.faults=late-refresh"},
    {"watchdog", WATCHDOG "link.speed=25G", "model.faults=watchdog-never-fires"},
    {"incast", "tests.incast.senders=3 tests.incast.duration=500us tests.incast.bursts=1",
     "model.faults=egress-drops"},
    {"headroom-pool", "", "model.faults=small-headroom-pool"},
    {"victim-flow", "tests.victim-flow.duration=1ms", "model.faults=pauses-all-ports"},
    {"deadlock", WATCHDOG "link.speed=25G", "model.faults=watchdog-never-fires"},
    {"ecn", "tests.ecn.duration=3ms", "model.faults=no-ecn"},
    {"cnp", NIC "tests.cnp.min_interval=50us tests.cnp.duration=50ms", "model.faults=ignores-cnps"},
    {"dcqcn", "link.speed=10G traffic.frame_size=4096 link.mtu=4200 tests.dcqcn.senders=2",
     "model.faults=drops-cnps"},
    {"ets", SHARES "tests.ets.duration=2ms", "model.faults=ets-ignores-shares"},
    {"dcbx", SHARES "link.speed=1G", "model.faults=dcbx-wrong-pfc"},
    {"throughput",
     "link.speed=10G tests.throughput.frame_sizes=512 tests.throughput.min_throughput=99%",
     "model.faults=slow-forwarding"},
    {"latency", "link.speed=10G tests.latency.frame_sizes=512 tests.latency.max_latency=2us",
     "model.faults=late-under-load"},
    {"frame-loss", "link.speed=10G tests.frame-loss.frame_sizes=512 tests.frame-loss.max_loss=1%",
     "model.faults=slow-forwarding"},
    {"buffer-depth", PLAIN "tests.buffer-depth.frame_sizes=256 model.plain.buffer=32KiB", NULL},
    {"cyclic",
     PLAIN "streams.drive.type=profinet streams.drive.copies=4 tests.cyclic.duration=200ms "
           "tests.cyclic.search=false model.plain.reserved=12KiB",
     "model.plain.reserved=0"},
    {"gate-schedule", PLAIN "device.gates=40\t300us,bf\t700us tests.gate-schedule.cycles=8",
     "model.faults=wrong-window"},
};

static const char *const mishaps[] = {"link-down",   "link-slows",  "device-dies",
                                      "no-buffers",  "busy-core",   "foreign-frames",
                                      "clock-steps", "stamps-wrap", "none" /* a signal */};

/* Those that are the device's own, whatever the testbed does. */
static const char *const figures[] = {
    "response_ns", "response_max_ns", "xoff_frames", "headroom_frames", "xon_frames", "detect_ms",
    "restore_ms",  "kmin_bytes",      "kmax_bytes",  "buffer_bytes",    "slope"};

struct undisturbed {
    enum verdict verdict;
    picos duration;
    struct estimate figures[COUNT_OF(figures)];
    bool has[COUNT_OF(figures)];
};

struct score {
    long runs;
    long inconclusive;
    long wrong;
};

static struct undisturbed play_undisturbed(struct scenario scenario)
{
    const struct outcome *outcome = scenario_play(scenario);
    struct undisturbed truth = {.verdict = results_headline(&outcome->results)->verdict,
                                .duration = outcome->duration};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const struct estimate *figure = result_find_metric(outcome->results.items[0], figures[i]);
        truth.has[i] = figure != NULL;
        truth.figures[i] = figure ? *figure : (struct estimate){0};
    }
    return truth;
}

/* NULL if nothing is. */
static const char *what_is_wrong(const struct outcome *outcome, const struct undisturbed *truth,
                                 bool can_send)
{
    const enum verdict verdict = results_headline(&outcome->results)->verdict;
    if (verdict != truth->verdict && verdict != VERDICT_INCONCLUSIVE)
        return verdict_name(verdict);
    if (can_send && outcome->sent.paused_until > outcome->duration)
        return "left paused";
    if (outcome->duration > truth->duration + 600 * SECOND)
        return "too long";
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const struct estimate *figure = result_find_metric(outcome->results.items[0], figures[i]);
        if (figure && truth->has[i] &&
            (figure->low > truth->figures[i].high || figure->high < truth->figures[i].low))
            return figures[i];
    }
    return NULL;
}

static void disturb(struct scenario scenario, const struct undisturbed *truth, const char *mishap,
                    struct random *random, struct score *score)
{
    const picos at = 1 + random_below(random, truth->duration);
    /* A device that drops everything for a while has earned its failure. */
    const bool lasts = strcmp(mishap, "device-dies") == 0 || random_below(random, 2) == 0;
    const picos length = lasts ? 0 : 1 + (truth->duration >> random_below(random, 10));
    char settings[TEXT_BYTES] = "";
    text_append(settings, sizeof(settings),
                "%s model.mishap.kind=%s model.mishap.at=%ldns model.mishap.length=%ldns "
                "model.mishap.port=%ld model.mishap.step=%ldus",
                scenario.settings, mishap, (long)(at / NANOSECOND),
                (long)divide_up(length, NANOSECOND), (long)random_below(random, 3),
                (lasts ? 1L : SMALLEST_GLITCH_US) << random_below(random, 14));
    scenario.settings = settings;
    scenario.interrupt_after = strcmp(mishap, "none") == 0 ? at : 0;
    const struct outcome *outcome = scenario_play(scenario);
    if (outcome->status == -EBUSY)
        return;
    const struct result *headline = results_headline(&outcome->results);
    const char *wrong = what_is_wrong(outcome, truth, strcmp(mishap, "no-buffers") != 0);
    score->runs++;
    score->inconclusive += headline->verdict == VERDICT_INCONCLUSIVE;
    score->wrong += wrong != NULL;
    if (wrong)
        print_message("# %s after %s, in %s with seed %lu: %s\n#   %s\n", wrong, mishap,
                      scenario.only, (unsigned long)scenario.seed, headline->reason, settings);
}

/* Without rounds, each device meets just a few of the mishaps. */
static void try_device(const struct pairing *pairing, bool faulty, uint64_t seed,
                       struct score *scores)
{
    const uint64_t rounds = number_from_environment("MISHAP_ROUNDS", 0);
    char settings[TEXT_BYTES] = "";
    text_append(settings, sizeof(settings), "listen=0 retry_budget=50ms %s %s", pairing->settings,
                faulty ? pairing->fault : "");
    const struct scenario scenario = {pairing->test, settings, .seed = seed};
    const struct undisturbed truth = play_undisturbed(scenario);
    struct random random = random_seeded(seed, 0);
    if (truth.verdict != (faulty ? VERDICT_FAIL : VERDICT_PASS))
        fail_msg("%s is %s with %s", pairing->test, verdict_name(truth.verdict), settings);
    for (uint64_t i = 0; i < (rounds > 0 ? rounds * COUNT_OF(mishaps) : 2); i++) {
        const size_t mishap = (2 * seed + i) % COUNT_OF(mishaps);
        disturb(scenario, &truth, mishaps[mishap], &random, &scores[mishap]);
    }
}

TEST(no_mishap_changes_a_verdict_or_moves_a_figure)
{
    const char *only = getenv("MISHAP_ONLY");
    const uint64_t first = number_from_environment("MISHAP_SEED", 0);
    struct score scores[COUNT_OF(mishaps)] = {0};
    long wrong = 0;
    for (size_t i = 0; i < 2 * COUNT_OF(pairings); i++) {
        const struct pairing *pairing = &pairings[i / 2];
        if ((!only || strcmp(only, pairing->test) == 0) && (i % 2 == 0 || pairing->fault))
            try_device(pairing, i % 2 == 1, first + i, scores);
    }
    for (size_t i = 0; i < COUNT_OF(mishaps); i++) {
        print_message("# %s: %ld runs, %ld inconclusive, %ld wrong\n", mishaps[i], scores[i].runs,
                      scores[i].inconclusive, scores[i].wrong);
        wrong += scores[i].wrong;
    }
    assert_int_equal(wrong, 0);
}

RUN_TESTS(CASE(no_mishap_changes_a_verdict_or_moves_a_figure))
