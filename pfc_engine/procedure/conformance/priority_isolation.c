/* While one priority is paused, do the others keep their rate and lose nothing? */
#include "pfc_engine/fixture/held_queue.h"
#include "pfc_engine/procedure/conformance/repeated_trial.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure priority_isolation_procedure;

struct params {
    int64_t tolerance_ppm;
};

/* clang-format off */
static const struct key keys[] = {
    {PRIORITIES_KEY},
    {TOLERANCE_KEY(tolerance_ppm), .help = "How far the rate of the other priorities may fall while one is paused."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"held_frames", "held by the pause", .sense = NEITHER_IS_WORSE, .column = "held"},
    {"kept_rate_percent", "rate kept", .sense = LOWER_IS_WORSE, .column = "rate kept",
     .varies = true},
    {"tx_frames", "sent", .sense = NEITHER_IS_WORSE, .column = "sent"},
    {"lost_frames", "lost", .sense = HIGHER_IS_WORSE, .column = "lost", .leads = true},
    {0},
};

enum {
    OTHERS = PRIORITIES - 1,
    HELD_FRAMES = 8,
    MOST_FRAMES_EACH = 1000,
    FEWEST_FRAMES_EACH = 4,
    TRIALS = 2
};
#define LONGEST_OFFER (600 * MILLISECOND)

/* What became of the other priorities in one trial. */
struct harm {
    int64_t lost;
    int64_t held;
    int hurt; /* the priority that fared worst */
    struct estimate rate_percent;
};

struct isolation_test {
    struct held_queue queue;
    struct flow *flows[OTHERS];
    double tolerance;
    picos interval; /* of each flow */
    int64_t frames_each;
    bool paused;
    struct span last_seen;
    struct harm latest;
    struct harm latest_wrong;
};

static void note_arrival(void *context, const struct arrival *arrival)
{
    struct isolation_test *test = context;
    if (arrival->flow && arrival->flow != test->queue.data &&
        arrival->flow != test->queue.end_marker)
        test->last_seen = arrival->seen;
}

static int64_t missing_of(const struct flow *flow)
{
    return flow_sent(flow) - flow_received(flow);
}

static int64_t count_missing(const struct isolation_test *test)
{
    int64_t missing = 0;
    for (size_t i = 0; i < OTHERS; i++)
        missing += missing_of(test->flows[i]);
    return missing;
}

static int priority_missing_most(const struct isolation_test *test)
{
    const struct flow *worst = test->flows[0];
    for (size_t i = 1; i < OTHERS; i++)
        worst = missing_of(test->flows[i]) > missing_of(worst) ? test->flows[i] : worst;
    return flow_priority(worst);
}

static picos last_of_others(void *context)
{
    struct isolation_test *test = context;
    return count_missing(test) > 0 ? test->last_seen.high : NEVER;
}

static void await_others(struct isolation_test *test, picos quiet)
{
    struct engine *engine = run_engine(test->queue.run);
    engine_await_quiet(engine, engine_now(engine), quiet, last_of_others, test);
}

/* Returns how long the offer took. */
static picos offer(struct isolation_test *test)
{
    struct run *run = test->queue.run;
    struct engine *engine = run_engine(run);
    const picos began = engine_now(engine);
    engine_on_receive(engine, RECEIVE_FLOWS, note_arrival, test);
    for (size_t i = 0; i < OTHERS; i++) {
        flow_restart(test->flows[i], pacer_make(test->interval, 0));
        flow_set_limit(test->flows[i], test->frames_each);
    }
    for (size_t i = 0; i < OTHERS; i++)
        while (flow_sent(test->flows[i]) < test->frames_each && trial_alive(run))
            if (!engine_pass(engine,
                             began + run_patience(run) + 2 * test->frames_each * test->interval))
                trial_void(run, VOID_PORT_BLOCKED);
    return engine_now(engine) - began;
}

/* The rate is the time that the frames took to go in, over the time that they took to come out. */
static bool offer_beside_pause(void *context)
{
    struct isolation_test *test = context;
    struct held_queue *queue = &test->queue;
    struct run *run = queue->run;
    struct engine *engine = run_engine(run);
    const picos transit = run_transit(run, flow_frame_bytes(test->flows[0])) + test->interval;
    if (test->paused) {
        held_begin(queue);
        held_fill(queue, HELD_FRAMES);
    }
    const double took = (double)offer(test);
    const picos offered_by = engine_now(engine);
    await_others(test, 2 * transit + (run_device_stall(run) > 0 ? run_patience(run)
                                                                : run_preflight(run)->reaction));
    const int64_t missing = count_missing(test);
    const struct span lag = span_shift(test->last_seen, -offered_by - transit);
    const double least = 100 * took / (took + (double)max_i64(0, lag.high));
    const double most = 100 * took / (took + (double)max_i64(0, lag.low));
    const int hurt = priority_missing_most(test);
    if (test->paused && flow_received(queue->data) > 0)
        trial_void(run, VOID_LEAK);
    if (test->paused)
        held_drain(queue);
    await_others(test, missing > 0 ? run_patience(run) : 0);
    const int64_t lost = count_missing(test);
    test->latest = (struct harm){lost, missing - lost, hurt, {least, least, most}};
    const double needed = 100 * (1 - test->tolerance);
    if (missing == 0 && least < needed && most >= needed)
        trial_void(run, VOID_HOST_STALL);
    const bool is_right = missing == 0 && least >= needed;
    if (!is_right && trial_sound(run))
        test->latest_wrong = test->latest;
    return is_right;
}

static bool judge_harm(const struct isolation_test *test, const struct harm *harm,
                       struct repeats repeats, struct result *result)
{
    const long paused = (long)run_setup(test->queue.run)->traffic.priority;
    if (harm->held > 0)
        return repeats_judge(
            result, repeats, "pauses-other-priorities",
            "A pause of priority %ld also stops priority %d. Give the two queues of their own, and "
            "check that the port is set to PFC and not to 802.3x.",
            paused, harm->hurt);
    if (harm->lost > 0)
        return repeats_judge(
            result, repeats, "other-priorities-lose",
            "While priority %ld is paused, other priorities lose %ld of %ld frames, most on "
            "priority %d. Check that they have buffer of their own.",
            paused, (long)harm->lost, (long)(OTHERS * test->frames_each), harm->hurt);
    return repeats_judge(
        result, repeats, "other-priorities-slowed",
        "While priority %ld is paused, the others get only %.0f%% of the rate offered. Check that "
        "the scheduler hands a paused queue's turns to the others.",
        paused, harm->rate_percent.high);
}

static void measure(struct isolation_test *test, struct result *result)
{
    struct run *run = test->queue.run;
    run_progress(run, 0, 0, "offering the other priorities");
    const struct repeats unpaused = repeat_trial(run, offer_beside_pause, test, 1);
    if (!unpaused.complete)
        return;
    if (repeats_prove_fault(unpaused)) {
        result_conclude(result, VERDICT_INCONCLUSIVE, "loss-without-pause",
                        "Even with nothing paused, the device loses or delays the other priorities "
                        "(priority %d most), so a pause's effect can't be told. Remove any policer "
                        "or shaper, or lower traffic.rate.",
                        test->latest_wrong.hurt);
        return;
    }
    test->paused = true;
    const struct repeats repeats = repeat_trial(run, offer_beside_pause, test, TRIALS);
    if (!repeats.complete)
        return;
    const struct harm *harm = repeats.wrong > 0 ? &test->latest_wrong : &test->latest;
    result_count(result, "tx_frames", OTHERS * test->frames_each);
    result_count(result, "lost_frames", harm->lost);
    result_count(result, "held_frames", harm->held);
    if (harm->lost + harm->held == 0)
        result_metric(result, "kept_rate_percent", harm->rate_percent);
    if (judge_harm(test, harm, repeats, result))
        result_conclude(result, VERDICT_PASS, "conforms",
                        "With priority %ld paused, the other seven lost none of %ld frames and "
                        "kept their rate.",
                        (long)run_setup(run)->traffic.priority, (long)(OTHERS * test->frames_each));
}

static void run_priority_isolation(struct run *run, const struct params *params)
{
    const struct setup *setup = run_setup(run);
    const int64_t frame_bytes = run_usual_frame(run);
    struct result *result = run_begin_result(run, priority_isolation_procedure.name, frame_bytes);
    const int64_t speed = min_i64(engine_speed(run_engine(run), setup->sender),
                                  engine_speed(run_engine(run), setup->receiver));
    struct isolation_test test = {.tolerance = (double)params->tolerance_ppm / (double)WHOLE_PPM};
    test.interval = OTHERS * max_i64(2 * slot_time(frame_bytes, speed),
                                     rate_interval(setup->traffic.rate, frame_bytes, speed));
    test.frames_each = max_i64(
        FEWEST_FRAMES_EACH,
        min_i64(MOST_FRAMES_EACH,
                min_i64(LONGEST_OFFER, engine_hold_limit(run_engine(run)) / 4) / test.interval));
    text_append(result->method, sizeof(result->method),
                "Numbered frames on the seven other priorities, at half of line rate together: "
                "first alone, then beside a paused queue with frames in it.");
    held_open(&test.queue, run, frame_bytes);
    for (int i = 0; i < OTHERS; i++)
        test.flows[i] = flow_open(run_engine(run), setup->sender, setup->receiver,
                                  i + (i >= setup->traffic.priority), frame_bytes);
    measure(&test, result);
    for (size_t i = 0; i < OTHERS; i++)
        flow_close(test.flows[i]);
    held_close(&test.queue);
    run_end_result(run, result);
}

const struct procedure priority_isolation_procedure = {
    .name = "priority-isolation",
    .summary = "Check that the other priorities keep their rate and lose nothing during a pause.",
    .fills_nothing = true,
    .needs = {.only_pfc = true},
    .keys = keys,
    .metrics = metrics,
    .run = run_priority_isolation,
};
