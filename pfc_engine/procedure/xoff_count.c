#include "pfc_engine/procedure/xoff_count.h"

#include "pfc_engine/bench/links.h"
#include "pfc_engine/procedure/burst.h"
#include "pfc_engine/procedure/device_counters.h"
#include "pfc_engine/procedure/edge_search.h"
#include "pfc_engine/procedure/wiring.h"

struct counted_fill {
    struct held_queue queue;
    const struct thresholds *found;
    int counter; /* the lane, or ANY_PRIORITY */
    int64_t slow_frames;
    int64_t frames; /* in all; the rest go at line rate */
    bool heard;
    int64_t last_count; /* UNSET at first */
    bool stray;         /* the counter moved when nothing was sent */
};

/* The device then has to learn our addresses again. */
bool xoff_obey(struct run *run, size_t port, int lane, bool obey)
{
    struct error *obstacle = &run->trials.command_error;
    if (links_obey_pfc(&run->bench, port, lane, obey, obstacle) && wiring_check(run, obstacle))
        return true;
    run->trials.gave_up_on = bench_halted(&run->bench) ? VOID_HALTED : VOID_COMMAND_FAILED;
    return false;
}

int64_t xoff_count(struct run *run, enum xoff_witness witness, size_t port, int lane)
{
    struct pause_counts counts;
    if (witness == WITNESS_DEVICE_COUNTER)
        return counters_read_xoffs(run, lane);
    if (witness == WITNESS_FRAMES)
        return (int64_t)run->bench.ports[port].pauses[lane].xoff;
    trial_check_drops(&run->trials);
    port_read_pause_counts(run->bench.ports[port].port, lane, &counts);
    trial_catch_up(&run->trials);
    return (int64_t)counts.xoff;
}

static int64_t read_count(const struct counted_fill *fill)
{
    struct run *run = fill->queue.run;
    return xoff_count(run, fill->found->witness, run->setup->sender, fill->counter);
}

static void fill_once(void *context)
{
    struct counted_fill *fill = context;
    struct held_queue *queue = &fill->queue;
    struct run *run = queue->run;
    const bool is_burst = fill->frames > fill->slow_frames;
    const int64_t before = read_count(fill);
    fill->stray |= fill->last_count != UNSET && before != fill->last_count;
    held_begin(queue);
    held_fill(queue, fill->slow_frames);
    if (is_burst)
        burst_send(queue, fill->frames);
    held_settle(queue, thresholds_long_wait(run));
    if (is_burst)
        held_drain(queue);
    else
        held_count(queue);
    bench_wait(&run->bench, thresholds_long_wait(run));
    const int64_t after = read_count(fill);
    fill->heard = after != before;
    if (is_burst && !fill->heard && !burst_kept_up(queue))
        trial_void(&run->trials, VOID_RATE_NOT_REACHED);
    if (!is_burst &&
        queue->data->sink.unbroken < min_i64(queue->data->sent, fill->found->capacity.bounds.low))
        trial_void(&run->trials, VOID_UNEXPECTED_LOSS);
    fill->last_count = trial_sound(&run->trials) ? after : UNSET;
}

/* Obeying bounces the link. A count of all priorities needs none, but can stand in only once the
 * priority's own counter has shown that it is the one which the device pauses. */
static bool open_fill(struct counted_fill *fill, struct run *run, const struct thresholds *found)
{
    const int lane = setup_lane(run->setup);
    const bool by_total = found->witness == WITNESS_OBEYING_NIC && lane != WHOLE_LINK &&
                          run->survey.counts_any_priority && run->survey.counted_lanes >> lane & 1;
    *fill = (struct counted_fill){
        .found = found, .counter = by_total ? ANY_PRIORITY : lane, .last_count = UNSET};
    held_open(&fill->queue, run, found->frame_bytes);
    fill->queue.sender_obeys = found->witness == WITNESS_OBEYING_NIC && !by_total;
    return !fill->queue.sender_obeys ||
           xoff_obey(run, run->setup->sender, setup_lane(run->setup), true);
}

static bool close_fill(struct counted_fill *fill)
{
    struct run *run = fill->queue.run;
    held_close(&fill->queue);
    return !fill->queue.sender_obeys ||
           xoff_obey(run, run->setup->sender, setup_lane(run->setup), false);
}

static bool try_fill(void *context, int64_t frames, bool *heard)
{
    struct counted_fill *fill = context;
    struct run *run = fill->queue.run;
    fill->slow_frames = fill->frames = frames;
    run_progress(run, 0, 0, "%ld B: finding XOFF by a counter", (long)fill->found->frame_bytes);
    const bool valid = trials_run(&run->trials, fill_once, fill);
    *heard = fill->heard;
    return valid;
}

/* XOFF and the drop point are from separate fills, so any two of them may have gone together. */
static void take_headroom(struct thresholds *found)
{
    const struct bracket *capacity = &found->capacity;
    const struct bracket *xoff = &found->xoff;
    found->headroom = (struct count_range){max_i64(0, capacity->bounds.low - xoff->bounds.high),
                                           max_i64(0, capacity->bounds.high - xoff->bounds.low)};
    found->shortest_headroom = max_i64(
        0, min_i64(capacity->seen.low - xoff->bounds.low, capacity->bounds.high - xoff->seen.high));
}

bool xoff_find_by_counter(struct run *run, const struct test_setup *test, struct thresholds *found)
{
    struct counted_fill fill;
    struct edge_search search = {.run = run,
                                 .test = test,
                                 .probe = try_fill,
                                 .context = &fill,
                                 .ceiling = capacity_overfill(found),
                                 .guess = capacity_overfill(found)};
    const bool valid = open_fill(&fill, run, found) && edge_find(&search);
    found->has_xoff = search.finding;
    found->xoff = search.edge;
    found->xoff_confirmed = !fill.stray && !search.is_spurious;
    if (valid && found->has_xoff == FOUND && found->xoff_confirmed)
        run->survey.counted_lanes |= 1U << setup_lane(run->setup);
    take_headroom(found);
    return close_fill(&fill) && valid;
}

bool xoff_try_bursts(struct run *run, const struct thresholds *found, struct count_range burst,
                     int tries, int *heard)
{
    struct counted_fill fill;
    bool valid = open_fill(&fill, run, found);
    fill.slow_frames = min_i64(burst.low, burst.high);
    fill.frames = burst.high;
    *heard = 0;
    for (int i = 0; valid && i < tries; i++) {
        valid = trials_run(&run->trials, fill_once, &fill);
        *heard += fill.heard;
    }
    return close_fill(&fill) && valid;
}
