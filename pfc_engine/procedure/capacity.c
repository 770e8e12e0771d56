/* The drop point: overfill a held queue, and count the survivors. */
#include "pfc_engine/procedure/held_queue.h"

#define FIRST_FILL_BYTES (128 * KIB)
/* Well inside half the range of the sequence number, so that no loss can pass for a reordering. */
#define MOST_FILL_FRAMES (INT64_C(1) << 22)

struct overfill {
    struct held_queue queue;
    int64_t frames;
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
    held_begin(&overfill->queue);
    held_fill(&overfill->queue, overfill->frames);
    /* A frame still on its way in when the drain begins would be taken for one that was held. */
    held_settle(&overfill->queue, thresholds_settle_time(overfill->queue.run));
    held_drain(&overfill->queue);
    const struct flow *data = overfill->queue.data;
    struct run *run = overfill->queue.run;
    if (run->survey.xoff_lateness == UNSET && !run_is_on_nic(run) &&
        data->sink.received < data->sent && trial_sound(&run->trials))
        await_first_xoff(run, data->sent_at);
}

bool capacity_try(struct run *run, int64_t frame_bytes, int64_t frames, int64_t *kept)
{
    struct overfill overfill = {.frames = frames};
    held_open(&overfill.queue, run, frame_bytes);
    const bool valid = trials_run(&run->trials, overfill_once, &overfill);
    *kept = overfill.queue.data->sink.unbroken;
    held_close(&overfill.queue);
    return valid;
}

bool capacity_find(struct run *run, const struct test_setup *test, struct thresholds *found)
{
    if (found->has_capacity == FOUND)
        return true;
    const int64_t frame_bytes = found->frame_bytes;
    const int64_t most = min_i64(MOST_FILL_FRAMES, test->max_buffer_bytes / frame_bytes + 1);
    struct count_range range = {INT64_MAX, 0};
    int64_t frames = FIRST_FILL_BYTES / max_i64(frame_bytes, INT64_C(2) * MIN_FRAME_BYTES);
    for (int64_t losses = 0; losses < test->repeats;) {
        int64_t kept = 0;
        frames = min_i64(frames, most);
        run_progress(run, losses, test->repeats, "%ld B: finding the drop point",
                     (long)frame_bytes);
        if (!capacity_try(run, frame_bytes, frames, &kept))
            return false;
        range.high = max_i64(range.high, kept);
        if (kept < frames) {
            losses++;
            range.low = min_i64(range.low, kept);
            frames = range.high + range.high / 16 + 4;
        } else if (frames < most) {
            frames *= 2;
        } else {
            found->has_capacity = ABSENT;
            found->capacity = (struct count_range){kept, kept};
            return true;
        }
    }
    found->has_capacity = FOUND;
    found->capacity = range;
    return true;
}
