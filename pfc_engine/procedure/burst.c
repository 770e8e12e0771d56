#include "pfc_engine/procedure/burst.h"

#include "pfc_engine/measure/distribution.h"

/* Twice what a core usually takes to hand a frame over. */
#define LOADING_TIME (50 * NANOSECOND)
enum {
    /* The share of a burst's time that may be gaps. */
    GAPS_ONE_IN = 100,
    LEAD_ONE_IN = 4, /* of the ring */
    TRAIN_FRAMES = 2048,
    TRAINS = 3,
    SIZE_STEP_BYTES = 32
};

/* `drained` is when all that was handed over will have left, by the host's clock. */
static void send_fillers(struct run *run, int64_t frame_bytes, int64_t count, picos *drained)
{
    struct bench *bench = &run->bench;
    const size_t from = run->setup->sender;
    const picos slot = slot_time(frame_bytes, bench_speed(bench, from));
    const picos deadline = bench_now(bench) + count * slot + run_patience(run);
    struct filler filler;
    filler_build(&filler, &bench_abilities(bench, from)->mac, frame_bytes);
    while (count > 0 && bench_now(bench) < deadline && !bench_halted(bench)) {
        const struct frame_run next = run_of(&filler.template, 0, min_i64(count, PORT_BURST));
        const int64_t taken =
            (int64_t)port_send_run(bench->ports[from].port, QUEUE_DATA, next, false);
        *drained = max_i64(*drained, bench_now(bench)) + taken * slot;
        count -= taken;
        if (taken < next.count || bench_now(bench) >= hold_deadline(&bench->hold))
            bench_pass(bench, bench_now(bench));
    }
}

/* Returns when the wire will be free for the frames. */
static picos send_lead(struct run *run, int64_t frames)
{
    const size_t from = run->setup->sender;
    const int64_t size = setup_largest_filler(run->setup, run->bench.ports[from].port);
    const picos slot = slot_time(size, bench_speed(&run->bench, from));
    const int64_t most = bench_abilities(&run->bench, from)->tx_ring_frames / LEAD_ONE_IN;
    picos drained = 0;
    send_fillers(run, size, min_i64(most, divide_up((frames + PORT_BURST) * LOADING_TIME, slot)),
                 &drained);
    return drained;
}

/* The fillers of a wire-paced hold would take the card's bus from the burst. On a busy bus they
 * last longer than their wire time, so a frame sent behind them shows when they have gone. */
static void stop_hold_fillers(struct run *run)
{
    struct bench *bench = &run->bench;
    if (!bench->hold.active || bench->hold.style != HOLD_WIRE_PACED)
        return;
    bench_restyle_hold(bench, HOLD_PLAIN);
    struct flow *marker = bench_open_flow(bench, run->setup->receiver, run->setup->sender,
                                          run_other_priority(run), MIN_FRAME_BYTES);
    const picos deadline = bench_now(bench) + run_patience(run);
    while (!bench_send_on_control(bench, marker, false) && bench_pass(bench, deadline))
        continue;
    if (!bench_await(bench, marker, 1, run_patience(run)))
        trial_void(&run->trials, VOID_NOTHING_ARRIVED);
    bench_close_flow(marker);
}

picos burst_send(struct held_queue *queue, int64_t total)
{
    struct run *run = queue->run;
    struct bench *bench = &run->bench;
    struct flow *data = queue->data;
    const int64_t before = data->sent;
    const picos slot = slot_time(data->frame_bytes, bench_speed(bench, data->from));
    const enum hold_style style = bench->hold.style;
    stop_hold_fillers(run);
    data->pacer = run_pacer(run, slot);
    if (bench_abilities(bench, data->from)->has_wire) {
        data->pacer.lead = SECOND;
        data->pacer.turn = send_lead(run, total - before);
    }
    if (queue->marks_bursts && !bench_send_one(bench, queue->fence))
        trial_void(&run->trials, VOID_PORT_BLOCKED);
    held_fill(queue, total);
    if (queue->marks_bursts && data->sent == total && !bench_send_one(bench, queue->fence))
        queue->fence->limit++;
    queue->burst_time = (data->sent - before) * slot;
    if (style != HOLD_PLAIN) {
        bench_wait(bench, data->pacer.turn - bench_now(bench));
        bench_restyle_hold(bench, style);
    }
    return data->pacer.turn - queue->burst_time - data->pacer.idle;
}

picos burst_idle_time(const struct held_queue *queue)
{
    return queue->data->pacer.idle;
}

bool burst_kept_up(const struct held_queue *queue)
{
    return burst_idle_time(queue) <= queue->burst_time / GAPS_ONE_IN;
}

struct train {
    struct run *run;
    struct flow *markers;
    struct span stamps[MARKERS];
    int stamped;
};

static void note_marker(void *context, const struct arrival *arrival)
{
    struct train *train = context;
    if (arrival->flow == train->markers && arrival->index < MARKERS)
        train->stamped += timing_stamp(&train->run->survey.timing, &train->run->bench, arrival,
                                       &train->stamps[arrival->index]);
}

/* The most that the frames were apart on average; NEVER if they were not seen to take the wire. */
static picos send_train(struct train *train, int64_t frame_bytes)
{
    struct run *run = train->run;
    struct bench *bench = &run->bench;
    const size_t from = run->setup->sender;
    const picos slot = slot_time(frame_bytes, bench_speed(bench, from));
    const int64_t frames = min_i64(TRAIN_FRAMES, bench_abilities(bench, from)->tx_ring_frames / 2);
    flow_restart(train->markers, train->markers->pacer);
    train->stamped = 0;
    picos drained = send_lead(run, frames);
    bench_send_one(bench, train->markers);
    send_fillers(run, frame_bytes, frames, &drained);
    bench_send_one(bench, train->markers);
    bench_await(bench, train->markers, MARKERS, frames * slot + run_patience(run));
    if (train->stamped < MARKERS)
        return NEVER;
    const picos spacing = (span_between(train->stamps[0], train->stamps[1]).high -
                           slot_time(MIN_FRAME_BYTES, bench_speed(bench, from))) /
                          frames;
    return spacing < slot - slot / GAPS_ONE_IN ? NEVER : max_i64(slot, spacing);
}

/* The middle of three, so that one stall of the host does not decide. */
static struct line_rate try_size(struct train *train, int64_t frame_bytes)
{
    const struct run *run = train->run;
    const picos slot = slot_time(frame_bytes, bench_speed(&run->bench, run->setup->sender));
    int64_t spacings[TRAINS];
    run_progress(run, 0, 0, "%ld B: trying the tester's rate", (long)frame_bytes);
    for (size_t i = 0; i < TRAINS; i++)
        spacings[i] = send_train(train, frame_bytes);
    const picos spacing = percentile_of(spacings, TRAINS, 50);
    return (struct line_rate){frame_bytes, spacing <= slot + slot / GAPS_ONE_IN, spacing};
}

static struct line_rate search_sizes(struct train *train)
{
    const int64_t largest =
        min_i64(run_largest_frame(train->run),
                setup_largest_filler(train->run->setup,
                                     train->run->bench.ports[train->run->setup->sender].port));
    int64_t too_small = MIN_FRAME_BYTES - SIZE_STEP_BYTES;
    struct line_rate found = try_size(train, MIN_FRAME_BYTES);
    while (!found.is_reached && found.frame_bytes < largest) {
        too_small = found.frame_bytes;
        found = try_size(train, min_i64(2 * too_small, largest));
    }
    while (found.is_reached && found.frame_bytes - too_small > SIZE_STEP_BYTES) {
        const int64_t steps = divide_up(found.frame_bytes - too_small, SIZE_STEP_BYTES);
        const struct line_rate middle = try_size(train, too_small + steps / 2 * SIZE_STEP_BYTES);
        if (middle.is_reached)
            found = middle;
        else
            too_small = middle.frame_bytes;
    }
    return found;
}

static struct line_rate taken_as(const struct run *run, int64_t frame_bytes)
{
    const picos slot = slot_time(frame_bytes, bench_speed(&run->bench, run->setup->sender));
    return (struct line_rate){frame_bytes, true, slot + slot / GAPS_ONE_IN};
}

/* Without a wire there is no NIC either, and each burst's own pacing tells. */
struct line_rate line_rate_measure(struct run *run)
{
    const struct setup *setup = run->setup;
    if (!bench_abilities(&run->bench, setup->sender)->has_wire)
        return taken_as(run, MIN_FRAME_BYTES);
    if (run_is_on_nic(run))
        return (struct line_rate){run_largest_frame(run), false, NEVER};
    struct train train = {.run = run};
    train.markers = bench_open_flow(&run->bench, setup->sender, setup->receiver,
                                    run_other_priority(run), MIN_FRAME_BYTES);
    run->bench.observer = (struct observer){note_marker, &train};
    const struct line_rate found = search_sizes(&train);
    run->bench.observer = (struct observer){0};
    bench_close_flow(train.markers);
    return found;
}

struct line_rate line_rate_of(struct run *run)
{
    const struct calibration *calibration = run->survey.timing.calibration;
    struct line_rate *known = &run->survey.line_rate;
    if (known->frame_bytes > 0)
        return *known;
    if (calibration && calibration->line_rate_from_bytes > 0 &&
        calibration->line_rate_from_bytes <= run_largest_frame(run) &&
        calibration->ports[0].speed_bps == bench_speed(&run->bench, run->setup->sender))
        *known = taken_as(run, calibration->line_rate_from_bytes);
    else
        *known = line_rate_measure(run);
    return *known;
}
