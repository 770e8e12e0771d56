#include "pfc_engine/procedure/held_queue.h"

#include "pfc_engine/bench/quiet.h"
#include "pfc_engine/procedure/device_counters.h"
#include "pfc_engine/procedure/thresholds.h"

/* About one pass of the loop, so that only the shortest frames go out several at a time. */
#define FILL_LEAD (100 * NANOSECOND)
/* Closer than this, jitter on the bus would bunch short frames into line-rate bursts. */
#define SHORTEST_FILL_INTERVAL (50 * NANOSECOND)
enum {
    TAIL_TRIES = 4,
    SLOWER_DRAIN_ONE_IN = 4,
    SMALLEST_PART_FRAMES = 32,
    MOST_FILL_HALVINGS = 3,
    /* A frame that leaves the device by another queue may make room for one past the drop point. */
    LATE_ADMISSIONS = 2,
    SCATTERED_GAPS = 3
};

bool held_is_possible(const struct run *run, struct result *result)
{
    if (!run_is_on_nic(run) || (run->host.stall && run->host.drop_counter))
        return true;
    result_judge(result, VERDICT_UNSUPPORTED,
                 "A NIC's receive buffer fills only while its host takes no frames, and only it "
                 "can count its drops. Give device.stall, .unstall, .counters and .drop_counter.");
    return false;
}

void held_open(struct held_queue *queue, struct run *run, int64_t frame_bytes)
{
    struct bench *bench = &run->bench;
    const size_t from = run->setup->sender;
    const size_t to = run->setup->receiver;
    const int priority = (int)run->setup->traffic.priority;
    *queue = (struct held_queue){.run = run};
    queue->data = bench_open_flow(bench, from, to, priority, frame_bytes);
    queue->fence = bench_open_flow(bench, from, to, run_other_priority(run), MIN_FRAME_BYTES);
    queue->tail = bench_open_flow(bench, from, to, priority, MIN_FRAME_BYTES);
}

void held_close(struct held_queue *queue)
{
    bench_close_flow(queue->data);
    bench_close_flow(queue->fence);
    bench_close_flow(queue->tail);
}

int64_t held_frames(const struct held_queue *queue)
{
    return queue->data->sent - queue->data->sink.next;
}

static bool drain_is_slowed(const struct held_queue *queue)
{
    return held_slot(queue) <= queue->run->survey.pace.longest_slot;
}

int64_t held_safe_release(const struct held_queue *queue)
{
    const int64_t usual =
        drain_is_slowed(queue)
            ? queue->run->survey.pace.part_frames
            : bench_abilities(&queue->run->bench, queue->data->to)->rx_ring_frames / 2;
    if (!queue->drains_gently)
        return usual;
    return divide_up(min_i64(usual, queue->data->sent), SLOWER_DRAIN_ONE_IN);
}

bool held_slow_drain(struct held_queue *queue)
{
    struct queue_pace *pace = &queue->run->survey.pace;
    if (drain_is_slowed(queue) && pace->part_frames <= SMALLEST_PART_FRAMES)
        return false;
    if (drain_is_slowed(queue) || pace->part_frames == 0)
        pace->part_frames = divide_up(held_safe_release(queue), SLOWER_DRAIN_ONE_IN);
    pace->longest_slot = max_i64(pace->longest_slot, held_slot(queue));
    return true;
}

bool held_slow_fill(struct held_queue *queue)
{
    struct queue_pace *pace = &queue->run->survey.pace;
    if (pace->fill_halvings == MOST_FILL_HALVINGS)
        return false;
    pace->fill_halvings++;
    return true;
}

picos held_slot(const struct held_queue *queue)
{
    return slot_time(queue->data->frame_bytes, bench_speed(&queue->run->bench, queue->data->to));
}

/* Three quarters of line rate, so that only the buffer is on trial and not the pipeline. */
void held_restart(struct held_queue *queue)
{
    const struct run *run = queue->run;
    const int64_t frame_bytes = queue->data->frame_bytes;
    const int64_t speed = bench_speed(&run->bench, queue->data->from);
    const picos interval =
        max_i64(rate_interval(run->setup->traffic.rate, frame_bytes, speed),
                max_i64(slot_time(frame_bytes, speed) / 3 * 4, SHORTEST_FILL_INTERVAL)
                    << run->survey.pace.fill_halvings);
    flow_restart(queue->data, pacer_make(interval, FILL_LEAD));
    flow_restart(queue->fence, queue->fence->pacer);
    flow_restart(queue->tail, queue->tail->pacer);
    queue->let_out = 0;
}

void held_begin_as(struct held_queue *queue, enum hold_style style, picos wait)
{
    held_restart(queue);
    trial_hold(&queue->run->trials, style);
    bench_wait(&queue->run->bench, wait);
}

void held_begin(struct held_queue *queue)
{
    struct run *run = queue->run;
    if (!run_is_on_nic(run)) {
        held_begin_as(queue, bench_long_hold_style(&run->bench), run->survey.reaction);
        return;
    }
    queue->drops_before = counters_read_one(run, run->host.drop_counter);
    counters_stall_receiver(run, true);
    held_restart(queue);
}

void held_fill(struct held_queue *queue, int64_t total)
{
    struct run *run = queue->run;
    struct flow *data = queue->data;
    const picos patience = run_patience(run);
    data->limit = total;
    while (data->sent < total && trial_alive(&run->trials)) {
        const picos now = bench_now(&run->bench);
        if (queue->sender_obeys && now - data->refused_since > thresholds_long_wait(run))
            break;
        if (now - data->refused_since > patience)
            trial_void(&run->trials, VOID_PORT_BLOCKED);
        bench_pass(&run->bench, now + patience);
    }
    data->limit = data->sent;
}

/* Sends one more of `marker`, and waits for it as long as data keeps coming. */
static bool send_marker(struct held_queue *queue, struct flow *marker)
{
    struct bench *bench = &queue->run->bench;
    const picos patience = run_patience(queue->run);
    const picos began = max_i64(bench_now(bench), queue->data->pacer.turn);
    marker->limit = marker->sent + 1;
    while (marker->sink.next < marker->limit &&
           bench_pass(bench, max_i64(began, queue->data->heard_at) + patience))
        continue;
    return marker->sink.next >= marker->limit;
}

/* A short leak may only mean that we did not wait long enough. A device that then goes on for as
 * long again has ignored the pause, and so has hardware that leaks after the wait was doubled. */
static void check_for_leak(struct held_queue *queue)
{
    struct run *run = queue->run;
    const int64_t leaked = queue->data->sink.next - queue->let_out;
    if (leaked <= 0)
        return;
    run->trials.leaked_frames += leaked;
    queue->let_out += leaked;
    if (!trial_sound(&run->trials))
        return;
    trial_void(&run->trials, VOID_LEAK);
    const bool has_wire = bench_abilities(&run->bench, queue->data->to)->has_wire;
    run->trials.ignored_holds +=
        leaked * held_slot(queue) > run->survey.reaction || (has_wire && run->survey.has_leaked);
    run->survey.has_leaked = true;
    run->survey.reaction = min_i64(2 * run->survey.reaction,
                                   max_i64(run->survey.reaction, run->bench.hold.pause_length / 8));
}

void held_settle(struct held_queue *queue, picos extra)
{
    struct run *run = queue->run;
    struct bench *bench = &run->bench;
    if (!trial_alive(&run->trials))
        extra = 0;
    else if (run->survey.fence_passes && !queue->sender_obeys)
        send_marker(queue, queue->fence);
    else
        extra += max_i64(0, queue->data->pacer.turn - bench_now(bench)) +
                 2 * run_transit(run, queue->data->frame_bytes);
    bench_wait(bench, extra);
    check_for_leak(queue);
}

static picos latest_arrival(void *context)
{
    const struct held_queue *queue = context;
    return queue->data->heard_at;
}

static picos latest_until_empty(void *context)
{
    return held_frames(context) == 0 ? NEVER : latest_arrival(context);
}

/* Until nothing has come out for as long as the device takes to act. */
static void await_quiet(struct held_queue *queue, picos (*latest)(void *context))
{
    struct run *run = queue->run;
    quiet_await(&run->bench, bench_now(&run->bench),
                run->survey.reaction + run_transit(run, queue->data->frame_bytes), latest, queue);
}

static int64_t let_out(struct held_queue *queue, picos gap,
                       bool (*lift)(struct bench *bench, picos gap))
{
    struct run *run = queue->run;
    const int64_t before = queue->data->sink.next;
    if (!lift(&run->bench, gap))
        trial_void(&run->trials, VOID_PORT_BLOCKED);
    await_quiet(queue, latest_arrival);
    /* A device that stalled has now caught up, and may only just have seen the pause. */
    if (run->survey.fence_passes && !queue->sender_obeys) {
        const int64_t seen = queue->data->sink.next;
        send_marker(queue, queue->fence);
        if (queue->data->sink.next > seen)
            await_quiet(queue, latest_arrival);
    }
    queue->let_out = queue->data->sink.next;
    return queue->let_out - before;
}

int64_t held_let_out(struct held_queue *queue, picos gap)
{
    return let_out(queue, gap, drain_is_slowed(queue) ? bench_lift_briefly : bench_lift);
}

/* A long queue of short frames leaves faster than a NIC and a core can take it, so it is let out in
 * parts. A device that is slower to resume than to stop needs a longer gap for each. */
static void meter_release(struct held_queue *queue)
{
    struct run *run = queue->run;
    const int64_t part = held_safe_release(queue);
    const picos part_time = part * held_slot(queue);
    picos slack = 0;
    bool flowed = false;
    for (int dry_lifts = 0; run->bench.hold.active && held_frames(queue) > part &&
                            !bench_halted(&run->bench) && slack <= run->survey.reaction &&
                            !(flowed && dry_lifts > 1);) {
        const bool briefly = slack == 0 && (drain_is_slowed(queue) || queue->drains_gently);
        if (let_out(queue, part_time + slack, briefly ? bench_lift_briefly : bench_lift) > 0) {
            flowed = true;
            dry_lifts = 0;
        } else {
            dry_lifts++;
            slack = 2 * slack + part_time;
        }
    }
}

static void drain_nic(struct held_queue *queue)
{
    struct run *run = queue->run;
    struct flow *data = queue->data;
    counters_stall_receiver(run, false);
    const int64_t kept =
        data->sent - (counters_read_one(run, run->host.drop_counter) - queue->drops_before);
    if (kept > data->sent || (kept <= 0 && data->sent > 0))
        trial_void(&run->trials, VOID_UNEXPECTED_LOSS);
    data->sink.received = data->sink.unbroken = max_i64(0, kept);
}

void held_drain(struct held_queue *queue)
{
    struct run *run = queue->run;
    const struct flow *data = queue->data;
    queue->data->limit = data->sent;
    if (run_is_on_nic(run)) {
        drain_nic(queue);
        return;
    }
    meter_release(queue);
    bench_release(&run->bench, false);
    await_quiet(queue, latest_until_empty);
    bool complete = data->sink.received == data->sent;
    for (int i = 0; !complete && i < TAIL_TRIES && !bench_halted(&run->bench); i++) {
        if (i > 0)
            bench_release(&run->bench, false);
        complete = send_marker(queue, queue->tail);
    }
    /* A watchdog drops the head of a queue in one piece. */
    if (!complete || (data->sent > 0 && data->sink.unbroken == 0 && data->gaps < SCATTERED_GAPS))
        trial_void(&run->trials, VOID_NOTHING_ARRIVED);
    if (data->sink.strays > 0 || data->sink.duplicates > 0)
        trial_void(&run->trials, VOID_STRAY_FRAMES);
}

void held_drain_to_fence(struct held_queue *queue)
{
    struct run *run = queue->run;
    held_drain(queue);
    if (!bench_await(&run->bench, queue->fence, queue->fence->limit, run_patience(run)))
        trial_void(&run->trials, held_slow_drain(queue) ? VOID_TOO_FAST : VOID_UNEXPECTED_LOSS);
}

static enum loss loss_of(const struct flow *data)
{
    if (data->sink.received == data->sent)
        return LOSS_NONE;
    if (data->sink.received - data->sink.unbroken <= LATE_ADMISSIONS)
        return LOSS_AT_THE_END;
    return data->gaps < SCATTERED_GAPS ? LOSS_STRAY : LOSS_SCATTERED;
}

enum loss held_count(struct held_queue *queue)
{
    struct trials *trials = &queue->run->trials;
    held_drain(queue);
    const enum loss loss = loss_of(queue->data);
    if (loss >= LOSS_STRAY && trial_alive(trials) && !queue->drains_gently &&
        (held_slow_drain(queue) || held_slow_fill(queue)))
        trial_void(trials, VOID_TOO_FAST);
    return loss;
}

bool held_blocks_sender(struct held_queue *queue, int64_t frames)
{
    struct run *run = queue->run;
    if (!run->survey.fence_passes || !bench_abilities(&run->bench, queue->data->from)->has_wire)
        return false;
    held_begin(queue);
    held_fill(queue, frames);
    bench_wait(&run->bench, thresholds_settle_time(run) + run->survey.reaction);
    held_fill(queue, frames + 1);
    const bool waited = trial_alive(&run->trials) && !send_marker(queue, queue->fence);
    held_drain(queue);
    /* A fence that was lost proves nothing. */
    return waited && bench_await(&run->bench, queue->fence, 1, thresholds_settle_time(run));
}
