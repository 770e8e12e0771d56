#include "pfc_engine/procedure/buffer/burst_trial.h"

#include "pfc_engine/fixture/burst.h"
#include "pfc_engine/fixture/pause_delay.h"
#include "pfc_engine/fixture/xoff_count.h"

enum {
    SLOW_BURSTS_TO_BELIEVE = 8,
    MOST_EXTENSIONS = 4,
    CONFIRMING_BURSTS = 3
};

static void note_xoff(void *context, const struct arrival *arrival)
{
    struct burst_trial *burst = context;
    if (arrival->quanta > 0 && arrival->port == flow_from(burst->queue.data) &&
        burst->seen.low == NEVER)
        burst->seen = arrival->seen;
}

/* From the start of the burst's first frame at the device until its pause was ready. Without a
 * wire, frames arrive as early as they are handed over. */
static struct span time_to_pause(const struct burst_trial *burst, picos began)
{
    const struct run *run = burst->queue.run;
    const struct flow *data = burst->queue.data;

    struct span time = span_between(pause_delay_host_loop(run), span_shift(burst->seen, -began));
    time = span_between(timing_path(run_engine(run), flow_from(data)), time);
    time.low -= burst_idle_time(&burst->queue) + port_a_slot(run, run_smallest_frame(run)) +
                (run_is_on_nic(run) ? port_a_slot(run, run_largest_frame(run)) : 0);
    if (burst->queue.burst_queues > 1)
        time.low -= RAGGED_FRAMES * (int64_t)burst->queue.burst_queues * flow_pacer(data)->interval;
    time.high +=
        port_a_abilities(run)->has_wire ? 0 : flow_pacer(data)->lead + flow_pacer(data)->interval;
    return time;
}

/* No XOFF came in the slow part. The slow fills' point stands unless this one surely came later. */
static void place_xoff(struct burst_trial *burst, picos began)
{
    const struct requirement *requirement = burst->requirement;
    const struct span measured = requirement->measured.bounds;
    const picos slot = flow_pacer(burst->queue.data)->interval;
    const int64_t before = burst->slow_frames;
    burst->xoff = (struct count_range){before + 1, burst->found->xoff.bounds.high};
    if (burst->seen.low == NEVER || requirement->measured.finding != FOUND)
        return;
    const struct span time = time_to_pause(burst, began);
    const picos longest = min_i64(measured.high, requirement->worst.local_delay);
    const int64_t latest = before + 1 + max_i64(0, time.high - longest) / slot;
    const bool is_late =
        burst->at_line_rate && before + (time.low - measured.high) / slot > burst->xoff.high;
    burst->xoff.high = is_late ? latest : min_i64(latest, burst->xoff.high);
    if (burst->at_line_rate)
        burst->xoff.low = min_i64(burst->xoff.high,
                                  max_i64(before + 1, before + (time.low - measured.high) / slot));
}

static void check_rate(struct burst_trial *burst)
{
    const bool kept_up = burst_kept_up(&burst->queue);
    if (flaw_persists(&burst->slow_in_a_row, !kept_up, SLOW_BURSTS_TO_BELIEVE) &&
        burst->may_be_slow)
        burst->at_line_rate = false;
    if (!kept_up && burst->at_line_rate)
        trial_void(burst->queue.run, VOID_RATE_NOT_REACHED);
}

static void send_once(void *context)
{
    struct burst_trial *burst = context;
    struct held_queue *queue = &burst->queue;
    struct run *run = queue->run;
    const struct sink *sink = flow_sink(queue->data);
    burst->seen = (struct span){NEVER, NEVER};
    engine_wait(run_engine(run), thresholds_step_wait(run, INT32_MAX));
    held_begin(queue);
    engine_on_receive(run_engine(run), RECEIVE_FLOWS, note_xoff, burst);
    held_fill(queue, burst->slow_frames);
    held_settle(queue, thresholds_step_wait(run, INT32_MAX));
    if (burst->seen.low != NEVER)
        trial_void(run, VOID_NO_XOFF);
    const picos began = burst_send(queue, burst->frames);
    held_settle(queue, thresholds_step_wait(run, INT32_MAX));
    engine_stop_listening(run_engine(run), RECEIVE_FLOWS);
    held_drain(queue);
    place_xoff(burst, began);
    /* Loss is loss at any rate; only its absence needs the link to have been full. */
    if (sink->received == burst->frames)
        check_rate(burst);
}

/* A burst that overflows by far proves no more than one that just does. */
static int64_t frames_allowed(const struct burst_trial *burst, int64_t xoff)
{
    return min_i64(xoff + burst->requirement->frames.high,
                   2 * burst->found->capacity.bounds.high + 1);
}

bool burst_trial_send(struct burst_trial *burst)
{
    struct run *run = burst->queue.run;
    int64_t wanted = frames_allowed(burst, burst->found->xoff.bounds.high);
    for (int i = 0; i <= MOST_EXTENSIONS; i++) {
        burst->frames = wanted;
        evidence_begin_here(run_evidence(run));
        if (!trials_run(run, send_once, burst))
            return false;
        if (flow_received(burst->queue.data) < burst->frames ||
            burst->frames >= frames_allowed(burst, burst->xoff.high))
            break;
        /* A little beyond, since the next burst's pause will not be timed just the same. */
        wanted = frames_allowed(burst, burst->xoff.high + (burst->xoff.high - burst->xoff.low) / 2);
    }
    return true;
}

bool burst_trial_weigh(struct burst_trial *burst, enum burst_outcome *outcome)
{
    struct run *run = burst->queue.run;
    const struct thresholds *found = burst->found;
    const struct count_range needed = burst->requirement->frames;
    const int64_t kept = flow_sink(burst->queue.data)->unbroken;
    const int64_t slow_xoff = found->xoff.bounds.low;
    int heard = 0;
    *outcome = BURST_IN_DOUBT;
    if (kept == burst->frames) {
        if (kept >= frames_allowed(burst, burst->xoff.high))
            *outcome = BURST_WHOLE;
        return true;
    }
    if (found->source == XOFF_FROM_DEVICE_COUNTER)
        return true;
    if (kept >= burst->xoff.high + needed.high || kept < burst->xoff.low + needed.low) {
        *outcome = kept < burst->xoff.low + needed.low ? BURST_SHORT : BURST_EXCUSED;
        return true;
    }
    if (kept - needed.low < slow_xoff) {
        if (!xoff_try_bursts(run, found,
                             (struct count_range){burst->slow_frames, kept - needed.low},
                             burst->queue.burst_queues, CONFIRMING_BURSTS, &heard))
            return false;
        *outcome = heard == 0 ? BURST_SHORT : BURST_IN_DOUBT;
    }
    /* A pause that was seen has been timed, and a count could only be kinder to it. */
    if (*outcome == BURST_SHORT || found->source == XOFF_FROM_FRAMES ||
        kept - needed.high <= burst->slow_frames || kept - needed.high >= slow_xoff)
        return true;
    if (!xoff_try_bursts(run, found, (struct count_range){burst->slow_frames, kept - needed.high},
                         burst->queue.burst_queues, CONFIRMING_BURSTS, &heard))
        return false;
    *outcome = heard == CONFIRMING_BURSTS ? BURST_EXCUSED : BURST_IN_DOUBT;
    return true;
}
