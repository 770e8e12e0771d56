/* The NIC as the notification point: unmarked frames, then single marks, then a run of them. */
#include "pfc_engine/fixture/nic_connection.h"
#include "pfc_engine/fixture/rx_backlog.h"
#include "pfc_engine/formula/allowance.h"
#include "pfc_engine/formula/warning.h"
#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/measure/latency.h"
#include "pfc_engine/procedure/congestion/cnp.h"
#include "pfc_engine/result/check.h"
#include "traffic/frame/roce_parse.h"

/* Longer than any usual least interval or answer; a slow link gets so many of its frames' slots. */
#define LEAST_QUIET (500 * MICROSECOND)
/* By which the least interval may fall short of its limit. */
#define INTERVAL_SLACK 0.9

enum {
    PROBE_BYTES = 128,
    QUIET_SLOTS = 60,
    UNMARKED_FRAMES = 50,
    SINGLE_MARKS = 10,
    /* Marks in a run are this many to the quiet time, and the run lasts for so many of those. */
    MARKS_PER_QUIET = 500,
    RUN_QUIETS = 8
};

struct notification {
    const struct nic_peer *peer;
    struct engine *engine;
    struct timing timing;
    picos quiet;
    struct roce_frame unmarked;
    struct roce_frame marked;
    uint32_t sequence;
    struct rx_backlog backlog;

    /* Since the count was last cleared. */
    int64_t cnps;
    struct span first_start; /* by the timing's clock */
    bool first_is_timed;
    struct span first_seen;
    struct span last_seen;

    int64_t unasked_cnps;
    int64_t unanswered_marks;
    struct latency_bounds responses;
    int64_t run_marks;
    struct span interval; /* if the run brought two CNPs */
};

static void note_cnp(void *context, const struct arrival *arrival)
{
    struct notification *test = context;
    struct roce_packet packet;
    const picos waited =
        test->timing.method == TIMING_SOFTWARE ? rx_backlog_most(&test->backlog) : 0;
    rx_backlog_see(&test->backlog, arrival);
    if (arrival->nic_priority < 0 || !roce_parse(arrival->ethernet, &packet) ||
        packet.opcode != ROCE_CNP)
        return;
    if (test->cnps++ == 0) {
        test->first_seen = arrival->seen;
        test->first_is_timed =
            timing_frame_start(&test->timing, test->engine, arrival, &test->first_start);
        test->first_start.low -= waited;
    }
    test->last_seen = arrival->seen;
}

static void build_probe(struct roce_frame *frame, const struct nic_peer *peer, enum ecn ecn)
{
    const struct engine *engine = run_engine(peer->run);
    struct roce_spec spec = flow_usual_spec(engine, peer->port, peer->port,
                                            (int)engine_config(engine)->traffic.priority);
    spec.udp.ecn = ecn;
    spec.opcode = peer->send_opcode;
    spec.queue_pair = peer->queue_pair;
    roce_fit(&spec, PROBE_BYTES);
    roce_build(frame, &spec);
}

/* Returns the frame's size. On a connection it is a WRITE of no bytes, which any client allows. */
static int64_t send_probe(struct notification *test, const struct roce_frame *frame, bool timestamp)
{
    uint8_t bytes[PROBE_BYTES] = {0};
    struct buffer_label label = {0};
    if (nic_connection_is_used(test->peer->run))
        return nic_connection_write(test->peer->run, 0, frame == &test->marked ? ECN_CE : ECN_ECT0,
                                    timestamp);
    template_write(&frame->template, test->sequence++, 0, bytes, &label);
    if (!engine_send(test->engine, test->peer->port, bytes, frame->template.length, timestamp))
        trial_void(test->peer->run, VOID_PORT_BLOCKED);
    return PROBE_BYTES;
}

/* The CNPs of a NIC that streams by itself arrive among its other frames. */
static void listen_afresh(struct notification *test)
{
    struct run *run = test->peer->run;
    engine_wait(test->engine, test->quiet);
    if (!nic_connection_is_used(run))
        test->backlog = rx_backlog_empty(run);
    test->cnps = 0;
    engine_on_receive(test->engine, RECEIVE_OTHERS, note_cnp, test);
    if (test->backlog.speed_bps > 0)
        run_await_nic_frames(run, 1, run_patience(run));
}

/* After a count of CNPs, which that stream may have crowded out of our card. */
static void check_for_backlog(struct notification *test)
{
    struct run *run = test->peer->run;
    engine_stop_listening(test->engine, RECEIVE_OTHERS);
    if (!nic_connection_is_used(run) && rx_backlog_is_found(run))
        trial_void(run, VOID_TESTER_DROPS);
}

static picos mark_spacing(const struct notification *test)
{
    return max_i64(test->quiet / MARKS_PER_QUIET,
                   2 * slot_time(PROBE_BYTES, engine_speed(test->engine, test->peer->port)));
}

static void send_unmarked(void *context)
{
    struct notification *test = context;
    listen_afresh(test);
    for (int i = 0; i < UNMARKED_FRAMES; i++) {
        send_probe(test, &test->unmarked, false);
        engine_wait(test->engine, mark_spacing(test));
    }
    engine_wait(test->engine, test->quiet);
    check_for_backlog(test);
    test->unasked_cnps = test->cnps;
}

/* From the mark's last bit to the CNP's first, at the NIC's connector. */
static void send_one_mark(void *context)
{
    struct notification *test = context;
    struct engine *engine = test->engine;
    const size_t port = test->peer->port;
    const bool timestamped = test->timing.method == TIMING_HARDWARE;
    listen_afresh(test);
    struct span end = {.low = engine_now(engine)};
    const int64_t probe_bytes = send_probe(test, &test->marked, timestamped);
    end.high = engine_now(engine) + slot_time(PROBE_BYTES, engine_speed(engine, port)) +
               ALLOWANCE_HOST_LATENCY;
    const picos limit = test->peer->params->max_cnp_response;
    const picos deadline = end.high + max_i64(RUN_QUIETS * test->quiet, 2 * max_i64(0, limit));
    while (test->cnps == 0 && engine_pass(engine, deadline))
        continue;
    if (timestamped && !timing_timestamped_end(engine, port, probe_bytes, &end))
        trial_void(test->peer->run, VOID_NO_TIMESTAMP);
    if (test->cnps > 0 && !test->first_is_timed)
        trial_void(test->peer->run, VOID_NO_TIMESTAMP);
    if (!trial_sound(test->peer->run))
        return;
    test->unanswered_marks += test->cnps == 0;
    if (test->cnps == 0)
        return;
    const struct span depth =
        timestamped ? timing_timestamp_depth(&test->timing, engine, port) : (struct span){0, 0};
    const struct span at_our_port = span_between(depth, span_between(end, test->first_start));
    latency_bounds_add(&test->responses, span_between(timing_path(engine, port), at_our_port));
}

/* No gap between CNPs is under the interval, and none is over it by more than the gap between two
 * marks; so the mean gap bounds it, with the time that we were late taken out. */
static void send_run_of_marks(void *context)
{
    struct notification *test = context;
    struct engine *engine = test->engine;
    const picos spacing = mark_spacing(test);
    const picos limit = test->peer->params->min_cnp_interval;
    listen_afresh(test);
    const picos end = engine_now(engine) + RUN_QUIETS * max_i64(test->quiet, limit);
    picos late = 0;
    test->run_marks = 0;
    for (picos due = engine_now(engine); due < end && trial_alive(test->peer->run);) {
        send_probe(test, &test->marked, false);
        test->run_marks++;
        const picos sent_at = engine_now(engine);
        late += max_i64(0, sent_at - due - spacing);
        due = sent_at + spacing;
        engine_wait(engine, spacing);
    }
    engine_wait(engine, test->quiet);
    check_for_backlog(test);
    if (test->cnps < 2)
        return;
    /* Each CNP may wait for a frame of the stream. */
    const struct span whole = span_between(test->first_seen, test->last_seen);
    const picos doubt = test->peer->slot + spacing;
    test->interval.low = max_i64(0, (whole.low - late - doubt) / (test->cnps - 1) - 2 * spacing);
    test->interval.high = divide_up(whole.high + doubt, test->cnps - 1);
}

static void judge_limits(const struct notification *test, struct result *result)
{
    const struct cnp_settings *limits = test->peer->params;
    const picos least_interval = limits->min_cnp_interval;
    const struct estimate slowest =
        estimate_scaled(latency_bounds_percentile(&test->responses, 100), NANOSECOND);
    const struct check prompt = {.subject = "The NIC's slowest answer to a CE mark",
                                 .bounds = slowest,
                                 .unit = CHECK_TIME,
                                 .limit = AT_MOST(limits->max_cnp_response),
                                 .key = "max_response",
                                 .code = "slow-cnp",
                                 .remedy = "Give its CNPs a strict priority of their own."};
    const struct check spaced = {
        .subject = "The time between the NIC's CNPs",
        .bounds = estimate_scaled(estimate_of_span(test->interval), NANOSECOND),
        .unit = CHECK_TIME,
        .limit =
            AT_LEAST(least_interval == UNSET ? UNSET : INTERVAL_SLACK * (double)least_interval),
        .key = "90% of min_interval",
        .code = "cnp-flood",
        .remedy = "Raise its minimum time between CNPs."};
    result_conclude(result, VERDICT_PASS, "answers-marks",
                    "The NIC answered each of %d CE marks within %s, and no unmarked frame.",
                    SINGLE_MARKS, time_text_up((picos)slowest.high).text);
    result_check(result, &prompt);
    result_check(result, &spaced);
    if (test->cnps == test->run_marks && least_interval == UNSET)
        warning_add(result,
                    "the NIC answered every one of %ld marks in a row, so heavy marking brings as "
                    "many CNPs. Give it a minimum time between them.",
                    (long)test->run_marks);
}

static void judge_notification(const struct notification *test, struct result *result)
{
    result_count(result, "trials", SINGLE_MARKS);
    result_count(result, "ce_frames", test->run_marks);
    result_count(result, "cnp_frames", test->cnps);
    if (!latency_bounds_are_empty(&test->responses)) {
        result_metric(result, "cnp_response_ns", latency_bounds_percentile(&test->responses, 50));
        result_metric(result, "cnp_response_max_ns",
                      latency_bounds_percentile(&test->responses, 100));
    }
    if (test->cnps >= 2)
        result_metric(result, "cnp_interval_ns", estimate_of_span(test->interval));
    if (test->unasked_cnps > 0)
        result_conclude(
            result, VERDICT_FAIL, "cnps-without-marks",
            "The NIC sent %ld CNPs for %d frames that were not marked. Check that nothing on the "
            "way marks, and that its receive buffer is not set to mark when full.",
            (long)test->unasked_cnps, UNMARKED_FRAMES);
    else if (test->unanswered_marks == SINGLE_MARKS && test->cnps == 0)
        result_conclude(result, VERDICT_FAIL, "no-cnp",
                        "The NIC answered none of %ld CE marks with a CNP. %s.",
                        (long)(SINGLE_MARKS + test->run_marks), cnp_host_setup(test->peer->run));
    else if (test->unanswered_marks > 0 || test->cnps < 2)
        result_conclude(result, VERDICT_FAIL, "unanswered-marks",
                        "The NIC left %ld of %d single marks unanswered, and sent %ld CNPs for %ld "
                        "marks in a row. Bring its minimum time between CNPs under %s.",
                        (long)test->unanswered_marks, SINGLE_MARKS, (long)test->cnps,
                        (long)test->run_marks, time_text(test->quiet).text);
    else
        judge_limits(test, result);
}

static bool send_marks(struct notification *test)
{
    bool valid = true;
    test->unanswered_marks = 0;
    memset(&test->responses, 0, sizeof(test->responses));
    for (int i = 0; valid && i < SINGLE_MARKS; i++)
        valid = trials_run(test->peer->run, send_one_mark, test);
    return valid && trials_run(test->peer->run, send_run_of_marks, test);
}

void cnp_try_marks(const struct nic_peer *peer, struct result *result)
{
    struct run *run = peer->run;
    const struct port_abilities *abilities = engine_abilities(run_engine(run), peer->port);
    const bool timestamps = abilities->tx_timestamps && abilities->rx_timestamps;
    struct notification test = {
        .peer = peer,
        .engine = run_engine(run),
        .timing = {.method = timestamps ? TIMING_HARDWARE : TIMING_SOFTWARE},
        .quiet = max_i64(max_i64(LEAST_QUIET, QUIET_SLOTS * peer->slot),
                         2 * max_i64(0, peer->params->min_cnp_interval))};
    text_append(result->method, sizeof(result->method),
                "Frames to the NIC's queue pair: unmarked, marked one at a time, and marked in a "
                "row. Timed by %s.",
                timing_description(&test.timing));
    build_probe(&test.unmarked, peer, ECN_ECT0);
    build_probe(&test.marked, peer, ECN_CE);
    bool valid = trials_run(run, send_unmarked, &test) && send_marks(&test);
    /* A NIC need not answer a mark that comes within its least interval. */
    if (valid && test.unanswered_marks > 0 && test.cnps > 0 &&
        (test.cnps < 2 || test.interval.high > test.quiet)) {
        test.quiet = 2 * (test.cnps < 2 ? RUN_QUIETS * test.quiet : test.interval.high);
        valid = send_marks(&test);
    }
    if (valid)
        judge_notification(&test, result);
}
