#include "pfc_engine/procedure/outflow.h"

#include "pfc_engine/procedure/declared_watchdog.h"

enum {
    WARM_UP_FRAMES = 8,
    SPARE_WINDOW_FRAMES = 4,
    WINDOW_FRAMES = 4
};

static picos slot_of(const struct outflow *outflow)
{
    const struct run *run = outflow->run;
    const int64_t frame_bytes =
        outflow->data ? outflow->data->frame_bytes : run->bench.nic.largest_frame_bytes;
    return slot_time(frame_bytes, bench_speed(&run->bench, run->setup->receiver));
}

static picos offered_interval(const struct outflow *outflow)
{
    const struct run *run = outflow->run;
    return rate_interval(run->setup->traffic.rate, outflow->data->frame_bytes,
                         bench_speed(&run->bench, outflow->data->from));
}

void outflow_open(struct outflow *outflow, struct run *run, int priority)
{
    const struct setup *setup = run->setup;
    *outflow = (struct outflow){.run = run, .priority = priority};
    if (!run_is_on_nic(run))
        outflow->data = bench_open_flow(&run->bench, setup->sender, setup->receiver, priority,
                                        run_usual_frame(run));
    if (outflow->data && run->survey.fence_passes) {
        const int other = priority == run_other_priority(run) ? (int)setup->traffic.priority
                                                              : run_other_priority(run);
        outflow->fence =
            bench_open_flow(&run->bench, setup->sender, setup->receiver, other, MIN_FRAME_BYTES);
    }
    outflow->spacing = max_i64(slot_of(outflow), outflow->data ? offered_interval(outflow) : 0);
}

void outflow_close(struct outflow *outflow)
{
    if (outflow->data)
        bench_close_flow(outflow->data);
    if (outflow->fence)
        bench_close_flow(outflow->fence);
}

/* Below line rate no frame ever waits, and it is enough that the next was sent in its turn. */
static bool next_is_on_time(const struct outflow *outflow, const struct arrival *arrival)
{
    const struct flow *data = outflow->data;
    if (data->pacer.interval <= slot_of(outflow))
        return run_next_was_waiting(outflow->run, arrival);
    return arrival->index + 1 < data->sent &&
           flow_turn_of(data, arrival->index + 1) - flow_turn_of(data, arrival->index) <=
               data->pacer.interval;
}

static void watch_frame(void *context, const struct arrival *arrival)
{
    struct outflow *outflow = context;
    struct run *run = outflow->run;
    struct span start;
    if (outflow->data ? arrival->flow != outflow->data : arrival->nic_priority != outflow->priority)
        return;
    if (!timing_frame_start(&run->survey.timing, &run->bench, arrival, &start)) {
        trial_void(&run->trials, VOID_NO_STAMP);
        return;
    }
    /* Which end of a frame is stamped makes no difference between two frames of one size. */
    const picos doubt =
        outflow->data && run->survey.timing.mark == MARK_UNKNOWN
            ? wire_time(outflow->data->frame_bytes, bench_speed(&run->bench, arrival->port))
            : 0;
    struct span gap = span_between(outflow->last_start, start);
    gap = (struct span){gap.low + doubt, gap.high - doubt};
    const bool after_loss = arrival->flow && arrival->index != outflow->next_index;
    if (outflow->frames > 0 && span_middle(gap) > span_middle(outflow->silence.gap))
        outflow->silence =
            (struct silence){.gap = gap,
                             .end = start,
                             .end_seen = arrival->seen,
                             .starved = !outflow->next_waits,
                             .lost_head = after_loss && gap.high >= SHORTEST_WATCHDOG,
                             .overran = after_loss && gap.high < SHORTEST_WATCHDOG};
    if (outflow->frames > 0)
        outflow->longest_gap = max_i64(outflow->longest_gap, gap.high);
    outflow->next_index = arrival->index + 1;
    outflow->frames++;
    outflow->last_start = start;
    outflow->heard_at = arrival->seen.high;
    outflow->next_waits = !outflow->data || next_is_on_time(outflow, arrival);
    outflow->blindness = max_i64(outflow->blindness, span_width(arrival->seen));
}

void outflow_mark(struct outflow *outflow)
{
    outflow->silence = (struct silence){0};
    outflow->longest_gap = outflow->blindness = 0;
}

bool outflow_await(struct outflow *outflow, int64_t count, picos deadline)
{
    const int64_t wanted = outflow->frames + count;
    while (outflow->frames < wanted && bench_pass(&outflow->run->bench, deadline))
        continue;
    return outflow->frames >= wanted;
}

/* The window lets the sender stop by itself soon after the device does. */
static void start_sending(struct outflow *outflow)
{
    struct run *run = outflow->run;
    struct flow *data = outflow->data;
    flow_restart(data, run_pacer(run, offered_interval(outflow)));
    data->window =
        min_i64(FLOW_MEMORY - 1,
                (run_transit(run, data->frame_bytes) + data->pacer.lead) / outflow->spacing +
                    SPARE_WINDOW_FRAMES);
    data->limit = INT32_MAX;
}

void outflow_start(struct outflow *outflow)
{
    struct run *run = outflow->run;
    struct bench *bench = &run->bench;
    if (outflow->data)
        start_sending(outflow);
    else
        trial_catch_up(&run->trials);
    outflow->frames = 0;
    outflow_mark(outflow);
    bench->observer = bench->sniffer = (struct observer){watch_frame, outflow};
    if (!outflow_await(outflow, WARM_UP_FRAMES,
                       bench_now(bench) + run_patience(run) + WARM_UP_FRAMES * outflow->spacing))
        trial_void(&run->trials, VOID_NOTHING_ARRIVED);
    if (!outflow->data)
        outflow->spacing = max_i64(slot_of(outflow), outflow->silence.gap.low);
    outflow_mark(outflow);
}

/* A NIC's frames have no numbers to show that its watchdog dropped some. Only a late start does. */
static picos longest_restart(const struct outflow *outflow)
{
    const struct run *run = outflow->run;
    const picos patience = run_patience(run) + outflow->spacing;
    if (outflow->data || run_device_stall(run) > 0)
        return patience;
    return min_i64(patience, outflow_stopping_time(outflow) + outflow_window(outflow) +
                                 SHORTEST_WATCHDOG / 2);
}

/* Returns whether the stream went on from where it had stopped. The window may overrun a small
 * buffer, but that loses the last frames; it is a watchdog that drops the first. */
static bool release_and_collect(struct outflow *outflow)
{
    struct run *run = outflow->run;
    struct bench *bench = &run->bench;
    struct flow *data = outflow->data;
    const bool waiting = !data || data->sent > data->sink.next;
    if (data)
        data->limit = data->sent;
    bench_release(bench, false);
    if (waiting && !outflow_await(outflow, 1, bench_now(bench) + longest_restart(outflow)))
        return false;
    while (data && data->sink.next < data->sent &&
           outflow_await(outflow, 1, bench_now(bench) + outflow_window(outflow)))
        continue;
    return !outflow->silence.lost_head;
}

void outflow_stop(struct outflow *outflow)
{
    if (!release_and_collect(outflow))
        trial_void(&outflow->run->trials, VOID_WATCHDOG);
}

picos outflow_stopping_time(const struct outflow *outflow)
{
    const struct survey *survey = &outflow->run->survey;
    return survey->reaction + survey->loop.high + outflow->spacing;
}

picos outflow_window(const struct outflow *outflow)
{
    const struct run *run = outflow->run;
    const picos transit =
        run_transit(run, outflow->data ? outflow->data->frame_bytes : MIN_FRAME_BYTES);
    return min_i64(run->bench.hold_limit / 2,
                   max_i64(2 * transit + WINDOW_FRAMES * outflow->spacing, run_device_stall(run)));
}

/* A software device may have stalled instead. A fence that comes through shows that it has not, and
 * otherwise it is given far longer than a stall lasts. */
static bool stays_silent(struct outflow *outflow)
{
    struct run *run = outflow->run;
    struct bench *bench = &run->bench;
    struct flow *fence = outflow->fence;
    const int64_t before = outflow->frames;
    if (run_device_stall(run) == 0)
        return !outflow_await(outflow, 1, bench_now(bench) + outflow_window(outflow));
    const picos deadline = min_i64(bench_now(bench) + (fence ? 4 : 1) * run_patience(run),
                                   bench->hold.began + bench->hold_limit / 4 * 3);
    if (fence) {
        flow_restart(fence, fence->pacer);
        fence->limit = 1;
    }
    while (outflow->frames == before && !(fence && fence->sink.received > 0) &&
           bench_pass(bench, deadline))
        continue;
    return outflow->frames == before &&
           !outflow_await(outflow, 1, bench_now(bench) + outflow_window(outflow) / 4);
}

/* A device that stalled may yet let out what it held back, so a few frames are not a stream. */
bool outflow_is_silent(struct outflow *outflow)
{
    struct run *run = outflow->run;
    bench_wait(&run->bench, outflow_stopping_time(outflow));
    bench_drain(&run->bench);
    int64_t backlog = 0;
    if (run_device_stall(run) > 0)
        backlog = (run->survey.reaction + run_device_stall(run)) / outflow->spacing;
    for (const int64_t before = outflow->frames; outflow->frames - before <= backlog;)
        if (stays_silent(outflow) || bench_halted(&run->bench))
            return true;
    return false;
}

bool outflow_obeys(struct outflow *outflow)
{
    struct run *run = outflow->run;
    outflow_start(outflow);
    trial_hold(&run->trials, HOLD_PLAIN);
    const bool silent = outflow_is_silent(outflow);
    return release_and_collect(outflow) && silent;
}
