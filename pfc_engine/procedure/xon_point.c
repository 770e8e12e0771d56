/* The XON point: let a counted few frames out of a queue that is above XOFF, and see whether the
 * device lets its sender go. A device that is slow to stop lets several out however brief the gap,
 * so the queue is first topped up to make the release end where it is wanted. */
#include "pfc_engine/procedure/held_queue.h"

enum {
    MOST_PROBES = 96,
    PROBES_PER_TRIAL = 12
};

struct xon_search {
    struct held_queue queue;
    const struct thresholds *found;
    int64_t least_release; /* frames that the briefest gap lets out */
    picos least_gap;       /* that lets any out */
    struct xon_bracket {
        int64_t heard_at; /* the most frames left with an XON, or -1 */
        int64_t quiet_at; /* the fewest left without one */
        int probes;
    } settled, tentative;
};

static bool is_finished(const struct xon_bracket *bracket)
{
    return bracket->quiet_at - bracket->heard_at <= 1 || bracket->probes >= MOST_PROBES;
}

static struct pause_counts pauses_heard(const struct xon_search *search)
{
    const struct run *run = search->queue.run;
    return bench_pauses_heard(&run->bench, run->setup->sender);
}

static void top_up(struct held_queue *queue, int64_t frames)
{
    if (held_frames(queue) >= frames)
        return;
    held_fill(queue, queue->let_out + frames);
    held_settle(queue, thresholds_settle_time(queue->run));
}

static void cross_xoff(struct xon_search *search)
{
    struct run *run = search->queue.run;
    const uint64_t before = pauses_heard(search).xoff;
    const picos deadline = bench_now(&run->bench) + run_patience(run);
    top_up(&search->queue, search->found->xoff.bounds.high);
    while (pauses_heard(search).xoff == before && trial_alive(&run->trials)) {
        if (bench_now(&run->bench) >
            max_i64(deadline, search->queue.data->sent_at + run_patience(run)))
            trial_void(&run->trials, VOID_NO_XOFF);
        bench_wait(&run->bench, thresholds_settle_time(run));
    }
}

/* Returns whether the XON came. */
static bool release_towards(struct xon_search *search, int64_t target)
{
    struct held_queue *queue = &search->queue;
    top_up(queue, min_i64(target + search->least_release, search->found->capacity.bounds.low));
    const int64_t wanted = min_i64(held_frames(queue) - target, held_safe_release(queue));
    const int64_t timed = max_i64(0, wanted - search->least_release);
    const uint64_t before = pauses_heard(search).xon;
    const int64_t released = held_let_out(queue, search->least_gap + timed * held_slot(queue));
    held_settle(queue, thresholds_long_wait(queue->run));
    if (released == 0)
        search->least_gap =
            min_i64(2 * search->least_gap + held_slot(queue), queue->run->survey.reaction);
    else
        search->least_release = max_i64(1, released - timed);
    /* A release cut short for the tester's sake is only a step on the way. */
    search->tentative.probes += released == 0 || wanted < held_safe_release(queue);
    return pauses_heard(search).xon > before;
}

static void probe_for_xon(void *context)
{
    struct xon_search *search = context;
    struct held_queue *queue = &search->queue;
    struct xon_bracket *bracket = &search->tentative;
    struct trials *trials = &queue->run->trials;
    bool sender_is_free = true;
    *bracket = search->settled;
    bench_wait(&queue->run->bench, thresholds_long_wait(queue->run));
    held_begin(queue);
    while (!is_finished(bracket) && bracket->probes < search->settled.probes + PROBES_PER_TRIAL &&
           trial_alive(trials)) {
        if (sender_is_free)
            cross_xoff(search);
        sender_is_free = release_towards(search, bracket->heard_at +
                                                     (bracket->quiet_at - bracket->heard_at) / 2);
        if (sender_is_free)
            bracket->heard_at = max_i64(bracket->heard_at, held_frames(queue));
        else
            bracket->quiet_at = min_i64(bracket->quiet_at, held_frames(queue));
    }
    held_drain(queue);
    if (queue->data->sink.received < queue->data->sent)
        trial_void(trials, VOID_UNEXPECTED_LOSS);
}

bool xon_find(struct run *run, struct thresholds *found)
{
    if (found->has_xon != NOT_SOUGHT)
        return true;
    struct xon_search search = {
        .found = found, .least_release = 1, .settled = {-1, found->xoff.bounds.high, 0}};
    bool valid = true;
    held_open(&search.queue, run, found->frame_bytes);
    while (valid && !is_finished(&search.settled)) {
        run_progress(run, 0, 0, "%ld B: finding XON", (long)found->frame_bytes);
        valid = trials_run(&run->trials, probe_for_xon, &search);
        search.settled = search.tentative;
    }
    held_close(&search.queue);
    if (!valid)
        return false;
    const int64_t heard = search.settled.heard_at;
    const int64_t below_quiet = search.settled.quiet_at - 1;
    found->has_xon = heard < 0 ? ABSENT : FOUND;
    found->xon =
        (struct count_range){max_i64(0, min_i64(heard, below_quiet)), max_i64(heard, below_quiet)};
    return true;
}
