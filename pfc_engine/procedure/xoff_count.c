/* The XOFF point where pause frames can't be seen. A counter may take longer to read than a pause
 * lasts, so each trial makes one fill, and the counter is read before the hold and after it. */
#include "pfc_engine/bench/links.h"
#include "pfc_engine/procedure/device_counters.h"
#include "pfc_engine/procedure/held_queue.h"
#include "pfc_engine/procedure/wiring.h"

enum {
    WIDENING = 4
};

struct count_search {
    struct held_queue queue;
    const struct thresholds *found;
    int64_t frames;
    bool heard;
    int64_t last_count; /* UNSET at first */
    bool stray;         /* the counter moved when nothing was sent */
};

static int64_t read_count(const struct count_search *search)
{
    struct run *run = search->queue.run;
    struct pause_counts counts;
    if (search->found->witness == WITNESS_DEVICE_COUNTER)
        return counters_read_one(run, run->host.xoff_counter);
    port_read_pause_counts(run->bench.ports[run->setup->sender].port, setup_lane(run->setup),
                           &counts);
    return (int64_t)counts.xoff;
}

static void fill_once(void *context)
{
    struct count_search *search = context;
    struct held_queue *queue = &search->queue;
    struct run *run = queue->run;
    const int64_t before = read_count(search);
    search->stray |= search->last_count != UNSET && before != search->last_count;
    held_begin(queue);
    held_fill(queue, search->frames);
    held_settle(queue, thresholds_long_wait(run));
    held_drain(queue);
    bench_wait(&run->bench, thresholds_long_wait(run));
    const int64_t after = read_count(search);
    search->heard = after != before;
    if (queue->data->sink.unbroken < min_i64(queue->data->sent, search->found->capacity.low))
        trial_void(&run->trials, VOID_UNEXPECTED_LOSS);
    search->last_count = trial_sound(&run->trials) ? after : UNSET;
}

static bool try_fill(struct count_search *search, int64_t frames)
{
    struct run *run = search->queue.run;
    search->frames = frames;
    run_progress(run, 0, 0, "%ld B: finding XOFF by a counter", (long)search->found->frame_bytes);
    return trials_run(&run->trials, fill_once, search);
}

/* Moves the ends out until the low one brings no XOFF and the high one does, as far as they can
 * go; then halves the range down to one frame. `range->high` becomes 0 if nothing brings one. */
static bool close_in(struct count_search *search, struct count_range *range, int64_t ceiling)
{
    for (int64_t reach = 1;; reach *= WIDENING) {
        if (!try_fill(search, range->low))
            return false;
        search->stray |= search->heard && range->low == 0;
        if (!search->heard || range->low == 0)
            break;
        range->low = max_i64(0, range->low - reach);
    }
    for (int64_t reach = 1;; reach *= WIDENING) {
        if (!try_fill(search, range->high))
            return false;
        if (search->heard)
            break;
        if (range->high == ceiling) {
            range->high = 0;
            return true;
        }
        range->high = min_i64(ceiling, range->high + reach);
    }
    while (range->high - range->low > 1) {
        if (!try_fill(search, range->low + (range->high - range->low) / 2))
            return false;
        *(search->heard ? &range->high : &range->low) = search->frames;
    }
    return true;
}

static bool search_for_xoff(struct count_search *search, int64_t repeats, struct thresholds *found)
{
    /* The frame that crosses the threshold may itself be dropped. */
    const int64_t ceiling = found->capacity.high + 1;
    struct count_range range = {0, ceiling};
    found->xoff = (struct count_range){INT64_MAX, 0};
    for (int64_t i = 0; i < repeats && range.high > 0; i++) {
        if (!close_in(search, &range, ceiling))
            return false;
        found->xoff = (struct count_range){min_i64(found->xoff.low, range.high),
                                           max_i64(found->xoff.high, range.high)};
    }
    found->has_xoff = found->xoff.high > 0 ? FOUND : ABSENT;
    found->xoff_confirmed = !search->stray && found->xoff.low > 0;
    return true;
}

/* The link may bounce, and the device then has to learn our addresses again. */
static bool set_obeying(struct run *run, bool obey)
{
    struct error *obstacle = &run->trials.command_error;
    if (links_obey_pfc(&run->bench, run->setup->sender, obey, obstacle) &&
        wiring_check(run, obstacle))
        return true;
    run->trials.gave_up_on = VOID_COMMAND_FAILED;
    return false;
}

bool xoff_find_by_counter(struct run *run, const struct test_setup *test, struct thresholds *found)
{
    struct count_search search = {.found = found, .last_count = UNSET};
    const bool obeys = found->witness == WITNESS_OBEYING_NIC;
    bool valid = !obeys || set_obeying(run, true);
    held_open(&search.queue, run, found->frame_bytes);
    search.queue.sender_obeys = obeys;
    valid = valid && search_for_xoff(&search, test->repeats, found);
    held_close(&search.queue);
    return (!obeys || set_obeying(run, false)) && valid;
}
