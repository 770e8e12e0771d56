/* How a NIC recovers when one frame of its WRITEs is lost. */
#include "pfc_engine/fixture/nic_connection.h"
#include "pfc_engine/fixture/rx_backlog.h"
#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/measure/latency.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure loss_recovery_procedure;

struct params {
    int64_t trials;
    picos max_delay;
};

/* clang-format off */
static const struct key keys[] = {
    {"trials", PARAM(trials), COUNT(3, 10000), .default_text = "20",
     .help = "How many frames to withhold, one at a time."},
    {"max_delay", PARAM(max_delay), TIME(0, 10 * SECOND), .unless_set = "not judged",
     .limit = "max_delay_ns",
     .help = "The limit on the longest time from the tester's NAK until the NIC sends again."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"resend_delay_ns", "NAK to resend, typical", .sense = HIGHER_IS_WORSE,
     .column = "NAK to resend", .varies = true},
    {"resend_delay_max_ns", "NAK to resend, slowest", .sense = HIGHER_IS_WORSE, .varies = true},
    {"resent_frames", "resent for one loss", .sense = HIGHER_IS_WORSE, .column = "sent again",
     .varies = true},
    {"timeouts", "ACK timeouts", .sense = HIGHER_IS_WORSE},
    {0},
};

/* Stands for the NIC's ACK timeout if it has none, or a longer one. */
#define LONGEST_TIMEOUT (4 * SECOND)

enum {
    CALM_FRAMES = 64, /* with no repeat, before each loss; each trial adds one, to move the loss */
    CALM_PHASES = 61,
    CONTROL_LOSSES = 3,
    TIMEOUTS_TO_WAIT = 4,
    /* One may be the doing of a NAK that the cable lost. */
    TIMEOUTS_TO_FAIL = 2
};

/* What the NIC has sent since the frame that was withheld. */
struct loss {
    bool has_happened;
    struct span seen;
    int64_t later_frames; /* that were on their way before it sent anything again */
    picos nak_sent_by;
    bool was_blocked; /* our port refused a frame before the NAK had gone */
    struct span resend_seen;
    picos resend_waited; /* in our card, at most */
    int64_t resent_frames;
    int64_t resent_later_frames;
    bool is_over; /* it has gone on to a new frame */
};

struct recovery {
    struct run *run;
    const struct connection *connection;
    picos timeout;
    /* The soonest that it sent a lost frame again with no NAK, and at most the timeout. A NIC may
     * retry long before the timeout that it names. */
    picos unprompted;
    struct rx_backlog backlog;
    struct loss loss;

    int64_t trials;
    int64_t timeouts;
    int64_t unclear;   /* resends that may have been for the NAK or for its timer */
    int64_t selective; /* trials in which it did not send all the later frames again */
    struct latency_bounds delays;
    int64_t resent_total;
    struct span resent; /* the fewest and the most, in frames */
};

static void watch_calm(void *context, const struct arrival *arrival)
{
    rx_backlog_see(context, arrival);
}

static void watch_frame(void *context, const struct arrival *arrival)
{
    struct recovery *test = context;
    struct loss *loss = &test->loss;
    const struct withheld_frame *withheld = &test->connection->withheld;
    struct roce_packet packet;
    /* The NIC's silence before it sends again is no wait of ours. */
    const picos waited = rx_backlog_most(&test->backlog);
    rx_backlog_see(&test->backlog, arrival);
    if (arrival->nic_priority < 0 || withheld->at == NEVER || loss->is_over ||
        !roce_parse(arrival->ethernet, &packet) || packet.opcode == ROCE_CNP ||
        packet.queue_pair != test->connection->queue_pair)
        return;
    const int32_t lead = sequence_lead(packet.sequence, withheld->sequence);
    if (!loss->has_happened) {
        loss->has_happened = true;
        loss->seen = arrival->seen;
    } else if (lead <= loss->later_frames) {
        if (loss->resent_frames++ == 0) {
            loss->resend_seen = arrival->seen;
            loss->resend_waited = waited;
        }
        loss->resent_later_frames += lead > 0;
    } else if (loss->resent_frames == 0) {
        loss->later_frames = lead;
    } else {
        loss->is_over = true;
    }
}

/* The last loss, or frames that we dropped between trials, may still be under repair. */
static bool await_calm(struct recovery *test)
{
    struct engine *engine = run_engine(test->run);
    const struct connection_counters *counters = &test->connection->counters;
    const picos deadline = engine_now(engine) + TIMEOUTS_TO_WAIT * test->timeout;
    const int64_t frames = CALM_FRAMES + test->trials % CALM_PHASES;
    do {
        const struct connection_counters before = *counters;
        if (!run_await_nic_frames(test->run, frames, deadline - engine_now(engine)))
            return false;
        if (counters->repeated_frames == before.repeated_frames &&
            counters->naks_sent == before.naks_sent &&
            counters->payload_bytes - before.payload_bytes >=
                (counters->rx_frames - before.rx_frames) * test->connection->path_mtu)
            return true;
    } while (engine_now(engine) < deadline);
    return false;
}

static void count_loss(struct recovery *test)
{
    const struct loss *loss = &test->loss;
    struct engine *engine = run_engine(test->run);
    const picos slot = slot_time(engine_nic(engine)->largest_frame_bytes,
                                 engine_speed(engine, run_setup(test->run)->receiver));
    const picos seen_after =
        loss->resend_seen.low - loss->nak_sent_by - run_preflight(test->run)->loop.high - 2 * slot;
    const struct span delay = {max_i64(0, seen_after - loss->resend_waited),
                               loss->resend_seen.high - test->connection->withheld.nak_at};
    const struct span since_loss = span_between(loss->seen, loss->resend_seen);
    const bool missed = loss->resent_frames == 0 || delay.low >= test->timeout / 2 ||
                        since_loss.low - loss->resend_waited >= test->unprompted / 4 * 3;
    const bool answered = !missed && since_loss.high < test->unprompted / 2;
    /* A backlog may excuse a late answer, but to discard it for that would leave the quick ones. */
    if (!missed && !answered && seen_after < test->unprompted / 4) {
        trial_void(test->run, VOID_HOST_STALL);
        return;
    }
    test->trials++;
    test->timeouts += missed;
    test->unclear += !missed && !answered;
    if (!answered)
        return;
    latency_bounds_add(&test->delays, delay);
    test->selective += loss->resent_later_frames < loss->later_frames;
    test->resent_total += loss->resent_frames;
    test->resent.low = min_i64(test->resent.low, loss->resent_frames);
    test->resent.high = max_i64(test->resent.high, loss->resent_frames);
}

static bool begin_loss(struct recovery *test, bool holds_nak)
{
    trial_catch_up(test->run);
    test->backlog = rx_backlog_empty(test->run);
    engine_on_receive(run_engine(test->run), RECEIVE_OTHERS, watch_calm, &test->backlog);
    if (!await_calm(test)) {
        trial_void(test->run, endpoint_is_blocked(nic_connection_endpoint(test->run))
                                  ? VOID_PORT_BLOCKED
                                  : VOID_UNSTEADY_OUTPUT);
        return false;
    }
    test->loss = (struct loss){.nak_sent_by = NEVER};
    endpoint_withhold(nic_connection_endpoint(test->run), test->connection, holds_nak);
    engine_on_receive(run_engine(test->run), RECEIVE_OTHERS, watch_frame, test);
    return true;
}

/* The control. The NAK goes in the end, since a NIC with no timer would wait for ever. */
static void lose_one_silently(void *context)
{
    struct recovery *test = context;
    struct run *run = test->run;
    struct engine *engine = run_engine(run);
    struct loss *loss = &test->loss;
    if (!begin_loss(test, true))
        return;
    const picos began = engine_now(engine);
    while (loss->resent_frames == 0 &&
           engine_pass(engine, max_i64(began, loss->seen.high) + test->timeout))
        loss->was_blocked |= endpoint_is_blocked(nic_connection_endpoint(test->run));
    engine_drain(engine);
    engine_stop_listening(engine, RECEIVE_OTHERS);
    endpoint_release_nak(nic_connection_endpoint(test->run), test->connection);
    const struct span took = loss->resent_frames > 0 ? span_between(loss->seen, loss->resend_seen)
                                                     : (struct span){test->timeout, test->timeout};
    if (loss->was_blocked)
        trial_void(run, VOID_PORT_BLOCKED);
    else if (!loss->has_happened)
        trial_void(run, VOID_NOTHING_ARRIVED);
    else if (span_width(took) > took.low / 4)
        trial_void(run, VOID_HOST_STALL);
    if (trial_sound(run))
        test->unprompted = min_i64(test->unprompted, took.low);
}

static void lose_one(void *context)
{
    struct recovery *test = context;
    struct run *run = test->run;
    struct engine *engine = run_engine(run);
    const struct withheld_frame *withheld = &test->connection->withheld;
    struct loss *loss = &test->loss;
    if (!begin_loss(test, false))
        return;
    const picos deadline = engine_now(engine) + TIMEOUTS_TO_WAIT * test->timeout;
    /* What it sends again once its timer has run out is of no interest. */
    while (!loss->is_over &&
           !(loss->resent_frames > 0 && loss->resend_seen.low - loss->seen.high > test->timeout) &&
           engine_pass(engine, deadline)) {
        if (withheld->nak_at == NEVER)
            loss->was_blocked |= endpoint_is_blocked(nic_connection_endpoint(test->run));
        else if (loss->nak_sent_by == NEVER)
            loss->nak_sent_by = engine_now(engine);
    }
    engine_stop_listening(engine, RECEIVE_OTHERS);
    /* A NAK that was late may have been overtaken by the NIC's timer. */
    const picos leeway = test->unprompted / 4;
    if (loss->nak_sent_by == NEVER && loss->later_frames == 0 && !loss->was_blocked)
        trial_void(run, VOID_NOTHING_ARRIVED);
    else if (loss->nak_sent_by == NEVER || loss->nak_sent_by - loss->seen.low > leeway ||
             (loss->resent_frames > 0 && (loss->resend_seen.high <= withheld->nak_at ||
                                          span_width(loss->resend_seen) > leeway)))
        trial_void(run, loss->was_blocked ? VOID_PORT_BLOCKED : VOID_HOST_STALL);
    if (trial_sound(run))
        count_loss(test);
}

static int64_t answers(const struct recovery *test)
{
    return test->trials - test->timeouts - test->unclear;
}

static const char *manner(const struct recovery *test)
{
    if (test->selective == 0)
        return "go-back-N";
    return test->selective == answers(test) ? "selective" : "mixed";
}

static void judge(const struct recovery *test, const struct params *params, struct result *result)
{
    const int64_t answered = answers(test);
    result_count(result, "trials", test->trials);
    result_count(result, "timeouts", test->timeouts);
    if (test->timeouts > 0)
        result_conclude(
            result, test->timeouts < TIMEOUTS_TO_FAIL ? VERDICT_INCONCLUSIVE : VERDICT_FAIL,
            "ignores-naks",
            "The NIC left %ld of %ld NAKs unanswered for over %s, so such a loss costs "
            "it a whole timeout. Check its counters of sequence errors and CRC "
            "errors, and its firmware's settings for retransmission.",
            (long)test->timeouts, (long)test->trials, time_text(test->unprompted / 2).text);
    else if (test->unclear > 0)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "early-retries",
            "With no NAK the NIC sent a lost frame again after %s, and after %ld of %ld "
            "NAKs it was not clearly sooner. Turn off its adaptive retransmission for "
            "this test.",
            time_text(test->unprompted).text, (long)test->unclear, (long)test->trials);
    if (answered == 0)
        return;
    const double mean = (double)test->resent_total / (double)answered;
    const struct estimate slowest = latency_bounds_percentile(&test->delays, 100);
    result_fact(result, "recovery", "%s", manner(test));
    result_metric(result, "resend_delay_ns", latency_bounds_percentile(&test->delays, 50));
    result_metric(result, "resend_delay_max_ns", slowest);
    result_metric(
        result, "resent_frames",
        estimate_rounded(
            (struct estimate){mean, (double)test->resent.low, (double)test->resent.high}, 1));
    if (answered == test->trials)
        result_conclude(
            result, VERDICT_PASS, "answers-naks",
            "The NIC's recovery is %s. It acted on each of %ld NAKs within %s, and sent "
            "at most %ld frame%s again for one loss.",
            manner(test), (long)answered, time_text_up((picos)(slowest.high * NANOSECOND)).text,
            (long)test->resent.high, test->resent.high == 1 ? "" : "s");
    result_check(result,
                 &(struct check){.subject = "The NIC's slowest answer to a NAK",
                                 .bounds = estimate_scaled(slowest, NANOSECOND),
                                 .unit = CHECK_TIME,
                                 .limit = AT_MOST(params->max_delay),
                                 .key = "max_delay",
                                 .code = "slow-resend",
                                 .remedy = "Check its firmware's settings for retransmission.",
                                 .to_settle = "A calibration narrows the bounds."});
}

static void measure(struct run *run, const struct params *params, struct result *result)
{
    struct recovery test = {
        .run = run, .connection = nic_connection(run), .resent = {INT64_MAX, 0}};
    test.timeout = test.unprompted = min_i64(test.connection->ack_timeout, LONGEST_TIMEOUT);
    text_append(result->method, sizeof(result->method),
                "One frame of the NIC's WRITEs at a time is treated as lost, and the next is "
                "answered with a NAK. Losses with no NAK come first, to find the NIC's own timer. "
                "Timed by the CPU's clock.");
    bool valid = true;
    for (int i = 0; valid && i < CONTROL_LOSSES; i++) {
        run_progress(run, i, CONTROL_LOSSES, "loss-recovery, with no NAK");
        valid = trials_run(run, lose_one_silently, &test);
    }
    while (valid && test.trials < params->trials && test.timeouts < TIMEOUTS_TO_FAIL) {
        run_progress(run, test.trials, params->trials, "loss-recovery");
        valid = trials_run(run, lose_one, &test);
    }
    if (valid)
        judge(&test, params, result);
}

static void run_loss_recovery(struct run *run, const struct params *params)
{
    struct result *result = run_begin_result(run, loss_recovery_procedure.name,
                                             engine_nic(run_engine(run))->largest_frame_bytes);
    if (nic_connection(run))
        measure(run, params, result);
    else
        result_conclude(
            result, VERDICT_UNSUPPORTED, "needs-connection",
            "This test needs a reliable connection, and the NIC streams by itself. Stop "
            "that stream, and run the perftest command that pfcbench then prints. On "
            "the model, set model.nic.host to \"perftest\".");
    run_end_result(run, result);
}

const struct procedure loss_recovery_procedure = {
    .name = "loss-recovery",
    .summary = "How a NIC recovers from one lost frame, how fast, and how much it sends again.",
    .fills_nothing = true,
    .needs = {.no_pauses = true, .only_nic = true, .nic = NIC_WRITES},
    .keys = keys,
    .metrics = metrics,
    .run = run_loss_recovery,
};
