/* Does the headroom hold at line rate? Software can't stop within a microsecond of a pause, so
 * this sends, in one burst, as many frames as a real peer would have sent by the time it stopped.
 */
#include <math.h>

#include "pfc_engine/procedure/held_queue.h"
#include "pfc_engine/procedure/requirement.h"

/* The share of a burst's time that may be gaps. */
enum {
    GAPS_ONE_IN = 100
};

struct burst {
    struct held_queue queue;
    int64_t frames;
    picos longest_time; /* that it can have taken */
};

static picos time_at_line_rate(const struct burst *burst)
{
    const struct flow *data = burst->queue.data;
    return burst->frames *
           slot_time(data->frame_bytes, bench_speed(&burst->queue.run->bench, data->from));
}

static void send_burst(void *context)
{
    struct burst *burst = context;
    struct held_queue *queue = &burst->queue;
    struct run *run = queue->run;
    struct flow *data = queue->data;
    const picos ideal = time_at_line_rate(burst);
    held_begin(queue);
    data->pacer = run_pacer(run, ideal / burst->frames);
    /* A wire paces whatever its ring is given. */
    if (bench_abilities(&run->bench, data->from)->has_wire)
        data->pacer.lead = ideal;
    held_fill(queue, burst->frames);
    held_settle(queue, thresholds_settle_time(run));

    /* The pacer sees a late host; only the fence sees a NIC that is slower than its link. */
    burst->longest_time = ideal + data->pacer.idle;
    if (run->survey.fence_passes) {
        const picos began = data->pacer.turn - burst->longest_time;
        const picos fence_time = queue->fence->sink.received > 0 ? queue->fence->heard_at : NEVER;
        burst->longest_time =
            max_i64(burst->longest_time, fence_time - began - run_transit(run, data->frame_bytes));
    }
    held_drain(queue);
    /* Loss is loss at any rate; only its absence needs the link to have been full. */
    if (data->sink.received == data->sent && burst->longest_time - ideal > ideal / GAPS_ONE_IN)
        trial_void(&run->trials, VOID_RATE_NOT_REACHED);
}

static void judge(const struct thresholds *found, const struct requirement *requirement,
                  const struct burst *burst, struct result *result)
{
    const struct sink *sink = &burst->queue.data->sink;
    const long lost = (long)(burst->frames - sink->received);
    const long size = (long)found->frame_bytes;
    char link[128];
    requirement_summarise(burst->queue.run, requirement, link, sizeof(link));
    if (lost == 0)
        result_judge(result, VERDICT_PASS,
                     "No loss in line-rate bursts of %ld frames of %ld B: %ld to reach XOFF, and "
                     "the %ld that can follow with %s.",
                     (long)burst->frames, size, (long)found->xoff.high,
                     (long)requirement->frames.high, link);
    else if (sink->unbroken >= found->xoff.low + requirement->frames.low)
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "Too close to call: the device lost only the last %ld of %ld frames of %ld B, "
                     "which is within the bounds of what can arrive. Raise its headroom.",
                     lost, (long)burst->frames, size);
    else
        result_judge(result, VERDICT_FAIL,
                     "The device lost %ld frames of a line-rate burst of %ld frames of %ld B, as "
                     "can arrive with %s. %s",
                     lost, (long)burst->frames, size, link,
                     sink->unbroken < found->capacity.low
                         ? "It holds more in a slow fill, so it can't take frames in at line rate."
                         : "Raise its headroom.");
}

/* Stops at the first burst that loses a frame. */
static void send_bursts(struct burst *burst, const struct test_setup *test,
                        const struct thresholds *found, const struct requirement *requirement,
                        struct result *result)
{
    struct run *run = burst->queue.run;
    const struct sink *sink = &burst->queue.data->sink;
    int64_t bursts = 0;
    picos longest_time = 0;
    do {
        run_progress(run, bursts, test->repeats, "%ld B: line-rate bursts",
                     (long)found->frame_bytes);
        evidence_begin_here(run->evidence);
        if (!trials_run(&run->trials, send_burst, burst))
            return;
        longest_time = max_i64(longest_time, burst->longest_time);
    } while (++bursts < test->repeats && sink->received == burst->frames);

    const double rate = floor(1000 * (double)time_at_line_rate(burst) / (double)longest_time) / 10;
    result_count(result, "burst_frames", burst->frames);
    result_count(result, "lost_frames", burst->frames - sink->received);
    result_metric(result, "burst_rate_percent", (struct estimate){rate, rate, 100});
    result_count(result, "trials", bursts);
    judge(found, requirement, burst, result);
}

static void test_size(struct run *run, const struct test_setup *test,
                      const struct number_list *sizes, int64_t frame_bytes)
{
    struct result *result = run_begin_result(run, lossless_procedure.name, frame_bytes);
    struct thresholds *found = thresholds_for(run, frame_bytes);
    struct requirement requirement;
    text_append(result->method, sizeof(result->method),
                "One back-to-back burst of numbered frames into a queue held by our pause, and an "
                "exact count of what comes out.");
    if (requirement_measure(run, test, found, &requirement, result)) {
        /* A burst that overflows by far proves no more than one that just does. */
        struct burst burst = {.frames = min_i64(found->xoff.high + requirement.frames.high,
                                                2 * found->capacity.high + 1)};
        held_open(&burst.queue, run, frame_bytes);
        send_bursts(&burst, test, found, &requirement, result);
        held_close(&burst.queue);
        requirement_qualify(run, sizes, found, result);
    }
    run_end_result(run, result);
}

static void run_lossless(struct run *run, const struct test_setup *test)
{
    const struct setup *setup = run->setup;
    struct number_list sizes = test->frame_sizes;
    if (sizes.count == 0) {
        number_list_insert(&sizes, setup->deployment.min_frame_bytes);
        number_list_insert(&sizes,
                           max_i64(setup->traffic.frame_bytes, setup->deployment.min_frame_bytes));
        number_list_insert(&sizes,
                           max_i64(run->worst_frame_bytes, setup->deployment.min_frame_bytes));
    }
    for (size_t i = 0; i < sizes.count; i++)
        test_size(run, test, &sizes, sizes.items[i]);
}

const struct procedure lossless_procedure = {
    .name = "lossless",
    .summary = "Confirm the headroom with one line-rate burst of all that production can send.",
    .uses_peer_response = true,
    .judges_port_a = true,
    .bears_foreign_load = true,
    .needs = {.takes_nic = true},
    .run = run_lossless,
};
