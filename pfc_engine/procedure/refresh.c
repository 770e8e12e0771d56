#include "pfc_engine/procedure/refresh.h"

#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/procedure/xoff_count.h"

#define USUAL_WATCH SECOND
enum {
    MOST_TRIES = 3,
    LAPSES_TO_FAIL = 2,
    /* For which an obeying NIC must stay stopped. */
    LONGEST_PAUSES = 2,
    /* In which even short lapses add up to the headroom. */
    OVERFILL_PAUSES = 32
};

void refresh_note(struct refresh_watch *watch, const struct run *run, const struct arrival *arrival)
{
    const struct span since = span_between(watch->last_xoff, arrival->seen);
    const bool was_paused = watch->paused;
    watch->paused = arrival->quanta > 0;
    if (!watch->paused)
        return;
    if (was_paused) {
        watch->refreshes += since.high <= watch->lasts;
        watch->lapsed |= since.low > watch->lasts;
        span_raise(&watch->slowest, since);
        watch->missed_one |= since.low <= watch->lasts && since.high > watch->lasts;
    }
    watch->last_xoff = arrival->seen;
    watch->quanta = arrival->quanta;
    watch->lasts = quanta_time(arrival->quanta, bench_speed(&run->bench, arrival->port));
}

static picos last_safe_moment(const struct bench *bench)
{
    return (bench->hold.active ? bench->hold.began : bench_now(bench)) +
           bench->hold_limit / 10 * 9 - hold_delay(&bench->hold);
}

void refresh_await(struct refresh_watch *watch, struct run *run, int64_t fewest, int64_t wanted)
{
    struct bench *bench = &run->bench;
    const picos began = bench_now(bench);
    const picos end = last_safe_moment(bench);
    while (watch->paused && !watch->lapsed && trial_alive(&run->trials) && bench_now(bench) < end &&
           watch->refreshes < (bench_now(bench) > began + USUAL_WATCH ? fewest : wanted)) {
        bench_pass(bench, min_i64(end, watch->last_xoff.high + watch->lasts + watch->lasts / 64));
        watch->lapsed |=
            watch->paused && bench->ports[run->setup->sender].drained_at >
                                 watch->last_xoff.high + watch->lasts + watch->lasts / 128;
    }
}

struct refresh_probe {
    struct held_queue queue;
    const struct thresholds *found;
    struct refresh_watch watch;
    enum refresh_finding finding; /* of one trial */
};

static void note_pause(void *context, const struct arrival *arrival)
{
    struct refresh_probe *probe = context;
    if (arrival->pause && arrival->port == probe->queue.data->from)
        refresh_note(&probe->watch, probe->queue.run, arrival);
}

static void watch_pauses(void *context)
{
    struct refresh_probe *probe = context;
    struct held_queue *queue = &probe->queue;
    struct run *run = queue->run;
    probe->watch = (struct refresh_watch){0};
    held_begin(queue);
    run->bench.observer = (struct observer){note_pause, probe};
    held_fill(queue, probe->found->xoff.bounds.high + 1);
    held_settle(queue, thresholds_long_wait(run));
    if (!probe->watch.paused)
        trial_void(&run->trials, VOID_NO_XOFF);
    refresh_await(&probe->watch, run, 1, 1);
    run->bench.observer = (struct observer){0};
    if (probe->watch.missed_one && probe->watch.refreshes == 0 && !probe->watch.lapsed)
        trial_void(&run->trials, VOID_HOST_STALL);
    probe->finding = probe->watch.refreshes > 0 ? REFRESH_IN_TIME : REFRESH_TOO_RARE;
    if (probe->watch.lapsed)
        probe->finding = REFRESH_LATE;
    held_drain(queue);
}

/* Once the NIC has stopped, a frame and a fence behind it must stay in its ring. */
static void watch_obeying_nic(void *context)
{
    struct refresh_probe *probe = context;
    struct held_queue *queue = &probe->queue;
    struct run *run = queue->run;
    struct bench *bench = &run->bench;
    const struct count_range xoff = probe->found->xoff.bounds;
    const picos watch_time =
        LONGEST_PAUSES * quanta_time(PAUSE_MAX_QUANTA, bench_speed(bench, queue->data->from));
    held_begin(queue);
    held_fill(queue, xoff.high + (xoff.high - xoff.low) + 2);
    held_settle(queue, thresholds_long_wait(run));
    held_fill(queue, queue->data->sent + 1);
    queue->fence->limit = 1;
    if (bench_now(bench) + watch_time > last_safe_moment(bench))
        probe->finding = REFRESH_TOO_RARE;
    else
        probe->finding =
            bench_await(bench, queue->fence, 1, watch_time) ? REFRESH_LATE : REFRESH_IN_TIME;
    held_drain_to_fence(queue);
}

/* Where no fence shows what has left: the NIC is given more than the device can hold, and must keep
 * the rest in its ring. */
static void overfill_obeying_nic(void *context)
{
    struct refresh_probe *probe = context;
    struct held_queue *queue = &probe->queue;
    struct run *run = queue->run;
    struct bench *bench = &run->bench;
    const picos watch_time =
        OVERFILL_PAUSES * quanta_time(PAUSE_MAX_QUANTA, bench_speed(bench, queue->data->from));
    held_begin(queue);
    held_fill(queue, capacity_overfill(probe->found));
    const bool has_time = bench_now(bench) + watch_time <= last_safe_moment(bench);
    bench_wait(bench, has_time ? watch_time : 0);
    probe->finding = has_time ? REFRESH_IN_TIME : REFRESH_TOO_RARE;
    if (held_count(queue) != LOSS_NONE)
        probe->finding = REFRESH_LOSES;
}

static bool try_until_sure(struct refresh_probe *probe, void (*watch)(void *context))
{
    int lapses = 0;
    for (int i = 0; i < (lapses > 0 ? MOST_TRIES : 1) && lapses < LAPSES_TO_FAIL; i++) {
        if (!trials_run(&probe->queue.run->trials, watch, probe))
            return false;
        lapses += probe->finding == REFRESH_LATE;
    }
    if (lapses > 0)
        probe->finding = lapses >= LAPSES_TO_FAIL ? REFRESH_LATE : REFRESH_LATE_ONCE;
    return true;
}

/* That the delay was found by the obeying NIC proves that a pause holds its fence up. */
bool refresh_check(struct run *run, const struct thresholds *found, enum refresh_finding *finding)
{
    enum refresh_finding *known = &run->thresholds.refreshes[found->priority];
    const size_t port = run->setup->sender;
    const int lane = setup_lane(run->setup);
    const bool by_frames = found->witness == WITNESS_FRAMES;
    const bool fence_tells = run->thresholds.delays[found->priority].finding == FOUND;
    void (*const by_nic)(void *) = fence_tells ? watch_obeying_nic : overfill_obeying_nic;
    if (!by_frames && !fence_tells &&
        (found->witness == WITNESS_DEVICE_COUNTER || !bench_abilities(&run->bench, port)->can_obey))
        *known = REFRESH_HIDDEN;
    *finding = *known;
    if (*known != REFRESH_NOT_SOUGHT)
        return true;
    struct refresh_probe probe = {.found = found};
    run_progress(run, 0, 0, "watching the device renew its pause");
    held_open(&probe.queue, run, found->frame_bytes);
    probe.queue.sender_obeys = !by_frames;
    bool valid = (by_frames || xoff_obey(run, port, lane, true)) &&
                 try_until_sure(&probe, by_frames ? watch_pauses : by_nic);
    held_close(&probe.queue);
    valid = (by_frames || xoff_obey(run, port, lane, false)) && valid;
    if (valid)
        *finding = *known = probe.finding;
    return valid;
}
