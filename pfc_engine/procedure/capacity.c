/* The drop point: overfill a held queue, and count the survivors. */
#include "pfc_engine/procedure/held_queue.h"

#define FIRST_FILL_BYTES (128 * KIB)
/* Well inside half the range of the sequence number, so that no loss can pass for a reordering. */
#define MOST_FILL_FRAMES (INT64_C(1) << 22)
enum {
    MIDDLE_LOSSES_TO_BELIEVE = 3,
    OVERFILL_ONE_IN = 32
};

struct overfill {
    struct held_queue queue;
    int64_t frames;
    int64_t kept;
    enum loss loss;
};

/* Once a run: a slow XOFF must not be credited to a later trial. */
static void await_first_xoff(struct run *run, picos filled_at)
{
    struct bench *bench = &run->bench;
    const size_t port = run->setup->sender;
    const picos deadline = bench_now(bench) + run_patience(run);
    picos lateness = 0;
    while (bench_pauses_heard(bench, port).xoff == 0 && bench_now(bench) < deadline &&
           !bench_halted(bench)) {
        bench_wait(bench, thresholds_settle_time(run) + lateness / 4);
        lateness = bench_now(bench) - filled_at;
    }
    run->survey.xoff_lateness = bench_pauses_heard(bench, port).xoff > 0 ? lateness : 0;
}

static void overfill_once(void *context)
{
    struct overfill *overfill = context;
    const struct flow *data = overfill->queue.data;
    struct run *run = overfill->queue.run;
    held_begin(&overfill->queue);
    held_fill(&overfill->queue, overfill->frames);
    /* A frame still on its way in when the drain begins would be taken for one that was held. */
    held_settle(&overfill->queue, thresholds_settle_time(run));
    overfill->loss = held_count(&overfill->queue);
    overfill->kept = data->sink.unbroken;
    if (run->survey.xoff_lateness == UNSET && !run_is_on_nic(run) &&
        overfill->loss == LOSS_AT_THE_END && trial_sound(&run->trials))
        await_first_xoff(run, data->sent_at);
}

bool capacity_try(struct run *run, int64_t frame_bytes, int64_t frames, int64_t *kept)
{
    struct overfill overfill = {.frames = frames};
    held_open(&overfill.queue, run, frame_bytes);
    const bool valid = trials_run(&run->trials, overfill_once, &overfill);
    /* One frame lost on the way says nothing of how many fit. */
    *kept = overfill.loss == LOSS_STRAY ? overfill.queue.data->sink.next : overfill.kept;
    held_close(&overfill.queue);
    return valid;
}

int64_t capacity_overfill(const struct thresholds *found)
{
    const struct count_range seen = found->capacity.seen;
    return seen.high + max_i64(seen.high / OVERFILL_ONE_IN, seen.high - seen.low) + 4;
}

static bool count_fills(struct overfill *overfill, const struct test_setup *test,
                        struct thresholds *found)
{
    struct run *run = overfill->queue.run;
    const int64_t most = min_i64(MOST_FILL_FRAMES, test->max_buffer_bytes / found->frame_bytes + 1);
    int64_t fills = 0;
    found->stray_losses = 0;
    while (fills < thresholds_fills_wanted(run, test) && !found->loses_at_random) {
        overfill->frames = min_i64(overfill->frames, most);
        run_progress(run, fills, thresholds_fills_wanted(run, test),
                     "%ld B: finding the drop point", (long)found->frame_bytes);
        if (!trials_run(&run->trials, overfill_once, overfill))
            return false;
        const struct count_range kept = {overfill->kept, overfill->kept};
        if (overfill->loss == LOSS_AT_THE_END) {
            bracket_add(&found->capacity, kept, ++fills);
            run->survey.thresholds_vary |= found->capacity.seen.low < found->capacity.seen.high;
            overfill->frames = capacity_overfill(found);
        } else if (overfill->loss != LOSS_NONE) {
            found->loses_at_random = ++found->stray_losses >= MIDDLE_LOSSES_TO_BELIEVE;
        } else if (overfill->frames < most) {
            overfill->frames *= 2;
        } else {
            found->has_capacity = ABSENT;
            bracket_add(&found->capacity, kept, 1);
            return true;
        }
        if (found->loses_at_random)
            bracket_add(&found->capacity, kept, 1);
    }
    found->has_capacity = FOUND;
    return true;
}

/* The tester's NIC may lose the last frames of a drain, and not count them. Then a slower drain
 * brings more, and the count has to be made again. */
static bool confirm_by_slower_drain(struct overfill *overfill, struct thresholds *found)
{
    struct run *run = overfill->queue.run;
    struct queue_pace *pace = &run->survey.pace;
    if (found->has_capacity != FOUND || found->loses_at_random || run_is_on_nic(run) ||
        (pace->confirmed_bytes > 0 && pace->confirmed_bytes <= found->frame_bytes))
        return true;
    overfill->queue.drains_gently = true;
    const bool valid = trials_run(&run->trials, overfill_once, overfill);
    overfill->queue.drains_gently = false;
    if (!valid ||
        (overfill->kept > found->capacity.bounds.high && held_slow_drain(&overfill->queue)))
        found->has_capacity = NOT_SOUGHT;
    else
        pace->confirmed_bytes = found->frame_bytes;
    return valid;
}

bool capacity_find(struct run *run, const struct test_setup *test, struct thresholds *found)
{
    if (found->has_capacity == FOUND)
        return true;
    struct overfill overfill = {
        .frames = FIRST_FILL_BYTES / max_i64(found->frame_bytes, INT64_C(2) * MIN_FRAME_BYTES)};
    bool valid = true;
    found->has_capacity = NOT_SOUGHT;
    held_open(&overfill.queue, run, found->frame_bytes);
    while (valid && found->has_capacity == NOT_SOUGHT)
        valid = count_fills(&overfill, test, found) && confirm_by_slower_drain(&overfill, found);
    held_close(&overfill.queue);
    return valid;
}
