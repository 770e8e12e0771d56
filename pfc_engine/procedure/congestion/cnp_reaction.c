/* The NIC as the reaction point: its stream is counted in slices, before and after a few CNPs. */
#include <math.h>

#include "pfc_engine/fixture/rx_backlog.h"
#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/procedure/congestion/cnp.h"
#include "pfc_engine/result/check.h"

/* DCQCN's usual time between CNPs. */
#define SHORTEST_SLICE (50 * MICROSECOND)
#define USUAL_PATIENCE (500 * MILLISECOND)
/* Of the rate before: under the first the NIC has slowed down, and over the second recovered. */
#define SLOWED 0.8
#define RECOVERED 0.9
/* Of line rate: a card that takes in this much hides neither of those. */
#define NEARLY_FULL 0.97

enum {
    SLICE_FRAMES = 100,
    CALM_SLICES = 8,
    PATIENCE_SLICES = 100,
    /* After the CNPs each slice is this part of the time since them, if that is longer. */
    GROWTH_ONE_IN = 8,
    MOST_POINTS = 1200
};

/* The stream's count at an instant. */
struct reading {
    struct span at;
    int64_t wire_bytes;
};

struct reaction {
    const struct nic_peer *peer;
    struct engine *engine;
    struct roce_frame cnp;
    picos slice;
    picos patience;
    int64_t wire_bytes;

    struct estimate calm_bps;
    struct reading readings[MOST_POINTS]; /* from the first CNP on */
    size_t count;
    picos last_cnp_at;
    struct estimate lowest; /* this and the next as parts of the calm rate */
    struct estimate latest;
    bool kept_its_rate; /* in a slice after two CNPs, beyond doubt */
};

static void count_frame(void *context, const struct arrival *arrival)
{
    struct reaction *test = context;
    if (arrival->nic_priority == engine_config(test->engine)->traffic.priority)
        test->wire_bytes += arrival_frame_bytes(arrival) + PREAMBLE_AND_GAP_BYTES;
}

static struct reading read_after(struct reaction *test, picos wait)
{
    engine_wait(test->engine, wait);
    const struct span at = {engine_traffic(test->engine, test->peer->port)->drained_at -
                                test->peer->slot,
                            engine_now(test->engine)};
    return (struct reading){at, test->wire_bytes};
}

static struct estimate rate_between(const struct reaction *test, struct reading from,
                                    struct reading to)
{
    const double bytes = (double)(to.wire_bytes - from.wire_bytes);
    const double frame = (double)engine_nic(test->engine)->largest_frame_bytes;
    const struct span time = span_between(from.at, to.at);
    return estimate_scaled(
        estimate_ratio((struct estimate){bytes, fmax(0, bytes - frame), bytes + frame},
                       (struct estimate){fmax(1, (double)span_middle(time)),
                                         fmax(1, (double)time.low), (double)time.high}),
        8.0 * SECOND);
}

/* A stream that dips by itself would seem to obey. */
static bool watch_calm(struct reaction *test)
{
    struct reading first = read_after(test, 0);
    /* Frames pile up while a slow card is asked about its link, which would blur the count. */
    if (span_width(first.at) > test->slice) {
        engine_drain(test->engine);
        first = read_after(test, 0);
    }
    struct reading last = first;
    double least = INFINITY;
    for (int i = 0; i < CALM_SLICES; i++) {
        const struct reading next = read_after(test, test->slice);
        least = fmin(least, rate_between(test, last, next).high);
        last = next;
    }
    test->calm_bps = rate_between(test, first, last);
    return test->calm_bps.low > 0 && least >= RECOVERED * test->calm_bps.low;
}

/* If it is our card that limits the rate that we see, the NIC can slow down unseen. */
static bool card_is_the_limit(struct reaction *test)
{
    struct run *run = test->peer->run;
    if (test->calm_bps.value >= NEARLY_FULL * (double)engine_speed(test->engine, test->peer->port))
        return false;
    const bool is_found = rx_backlog_is_found(run);
    run_await_nic_frames(run, 1, run_patience(run));
    return is_found;
}

static void watch_slice(struct reaction *test, picos length)
{
    const struct reading before = test->readings[test->count - 1];
    const struct reading after = test->readings[test->count++] = read_after(test, length);
    test->latest = estimate_ratio(rate_between(test, before, after), test->calm_bps);
    if (test->latest.high < test->lowest.high)
        test->lowest = test->latest;
}

static bool has_slowed(const struct reaction *test)
{
    return test->lowest.high < SLOWED;
}

static bool has_recovered(const struct reaction *test)
{
    return test->latest.low >= RECOVERED;
}

static void send_cnps(void *context)
{
    struct reaction *test = context;
    const struct frame_template *cnp = &test->cnp.template;
    /* A backlog in our card would keep up the rate that we see. */
    rx_backlog_empty(test->peer->run);
    run_await_nic_frames(test->peer->run, 1, run_patience(test->peer->run));
    engine_on_receive(test->engine, RECEIVE_OTHERS, count_frame, test);
    if (!watch_calm(test)) {
        trial_void(test->peer->run, VOID_UNSTEADY_OUTPUT);
        return;
    }
    if (card_is_the_limit(test)) {
        trial_void(test->peer->run, VOID_TESTER_DROPS);
        return;
    }
    test->readings[0] = read_after(test, 0);
    test->count = 1;
    test->lowest.high = INFINITY;
    test->kept_its_rate = false;
    for (int64_t i = 0; i < test->peer->params->cnps; i++) {
        if (!engine_send(test->engine, test->peer->port, cnp->head, cnp->length, false))
            trial_void(test->peer->run, VOID_PORT_BLOCKED);
        test->last_cnp_at = engine_now(test->engine);
        watch_slice(test, test->slice);
        test->kept_its_rate |= i >= 2 && test->latest.low >= SLOWED;
    }
    for (picos waited = 0; has_slowed(test) && !has_recovered(test) && waited < test->patience &&
                           test->count < MOST_POINTS && trial_alive(test->peer->run);
         waited = engine_now(test->engine) - test->last_cnp_at)
        watch_slice(test, max_i64(test->slice, waited / GROWTH_ONE_IN));
    if (!has_slowed(test) && !test->kept_its_rate)
        trial_void(test->peer->run, VOID_HOST_STALL);
}

/* It got there after the start of the last slice in which it was surely below. */
static struct estimate recovery_ms(const struct reaction *test)
{
    size_t below = test->count - 1;
    while (below > 1 && rate_between(test, test->readings[below - 1], test->readings[below]).high >=
                            RECOVERED * test->calm_bps.low)
        below--;
    const struct span time = {max_i64(0, test->readings[below - 1].at.low - test->last_cnp_at),
                              test->readings[test->count - 1].at.high - test->last_cnp_at};
    return estimate_of_span_ms(time);
}

static void judge_reaction(const struct reaction *test, struct result *result)
{
    const long cnps = (long)test->peer->params->cnps;
    for (size_t i = 1; i < test->count; i++)
        result_series(
            result, "time_ms", "rate_bps",
            (double)(test->readings[i].at.high - test->readings[0].at.high) / MILLISECOND,
            estimate_rounded(rate_between(test, test->readings[i - 1], test->readings[i]), 1));
    result_metric(result, "nic_rate_bps", estimate_rounded(test->calm_bps, 1));
    result_metric(result, "lowest_rate_percent",
                  estimate_rounded(estimate_scaled(test->lowest, 100), 0.1));
    result_count(result, "cnp_frames", cnps);
    if (!has_slowed(test)) {
        result_conclude(result, VERDICT_FAIL, "ignores-cnps",
                        "The NIC kept its rate through %ld CNPs. %s.", cnps,
                        cnp_host_setup(test->peer->run));
        return;
    }
    char subject[TEXT_BYTES] = "";
    text_append(subject, sizeof(subject),
                "The part of its rate that the NIC has back %s after the last CNP",
                time_text(test->patience).text);
    const struct check recovered = {
        .subject = subject,
        .bounds = estimate_scaled(test->latest, 100),
        .unit = CHECK_PERCENT,
        .limit = AT_LEAST(100 * RECOVERED),
        .code = "slow-recovery",
        .remedy = "Shorten its rate increase timer or raise its steps, or raise `duration`.",
        .to_settle = "Raise `duration`."};
    if (result_check(result, &recovered) != VERDICT_PASS)
        return;
    const struct estimate recovery = recovery_ms(test);
    result_metric(result, "recovery_ms", recovery);
    result_explain_pass(result,
                        "%ld CNPs took the NIC down to %.0f%% of its rate, and it was back to 90%% "
                        "within %.3g ms of the last.",
                        cnps, 100 * test->lowest.value, recovery.high);
}

void cnp_try_reaction(const struct nic_peer *peer, struct result *result)
{
    struct run *run = peer->run;
    const struct cnp_settings *given = peer->params;
    struct reaction test = {.peer = peer,
                            .engine = run_engine(run),
                            .slice = max_i64(SHORTEST_SLICE, SLICE_FRAMES * peer->slot)};
    test.patience = given->duration != UNSET
                        ? given->duration
                        : max_i64(USUAL_PATIENCE, PATIENCE_SLICES * test.slice);
    text_append(result->method, sizeof(result->method),
                "The NIC's stream is counted in slices of %s by the CPU's clock, with one CNP "
                "before each of the first. The lowest rate is that of the slowest slice.",
                time_text(test.slice).text);
    roce_build_cnp(
        &test.cnp,
        flow_usual_spec(run_engine(run), peer->port, peer->port, (int)given->cnp_priority),
        peer->queue_pair);
    if (trials_run(run, send_cnps, &test))
        judge_reaction(&test, result);
}
