/* The XOFF point, where pause frames can be seen: fill a held queue in steps until one brings the
 * device's pause, and then on past the drop point, so that one fill gives both. Wide steps only
 * narrow the window; the answer comes from the finest that fit into one hold. */
#include "pfc_engine/procedure/held_queue.h"
#include "pfc_engine/procedure/xoff_count.h"

enum {
    WIDE_STEPS = 16,
    MOST_STEPS = 4096,
    SPARE_FILLS = 40,
    MOST_UNSOUND_FILLS = 6,
    WIDENING = 4
};

struct stepped_fill {
    struct held_queue queue;
    const struct thresholds *found;
    struct count_range window; /* the first step, and the last that should be needed */
    int64_t step;

    int64_t quiet_at; /* the last step that brought no XOFF, or -1 */
    int64_t heard_at; /* the first that did, or -1 */
    picos step_began;
    picos heard_after; /* that */
    bool was_lifted;   /* an XON came while the queue was held, so that XOFF was not the queue's */
    enum loss loss;
};

static void note_pause(void *context, const struct arrival *arrival)
{
    struct stepped_fill *fill = context;
    if (!arrival->pause || arrival->port != fill->queue.data->from)
        return;
    if (arrival->quanta == 0)
        fill->was_lifted |= fill->heard_after != NEVER;
    else if (fill->heard_after == NEVER)
        fill->heard_after = arrival->seen.high - fill->step_began;
}

static int64_t most_steps(const struct run *run)
{
    const picos each = thresholds_step_wait(run, MOST_STEPS) + thresholds_settle_time(run);
    return max_i64(2, min_i64(MOST_STEPS, run->bench.hold_limit / 4 / each));
}

/* Past the window the steps double, so that a fill always comes to an end. */
static void step_to_xoff(struct stepped_fill *fill)
{
    struct held_queue *queue = &fill->queue;
    struct run *run = queue->run;
    const int64_t width = fill->window.high - fill->window.low;
    const int64_t ceiling = capacity_overfill(fill->found);
    int64_t step = fill->step;
    for (int64_t frames = fill->window.low, steps = 1;
         fill->heard_at < 0 && fill->quiet_at < ceiling && trial_alive(&run->trials); steps++) {
        fill->step_began = bench_now(&run->bench);
        held_fill(queue, frames);
        held_settle(queue, thresholds_step_wait(run, max_i64(steps, divide_up(width, step) + 1)));
        *(fill->heard_after != NEVER ? &fill->heard_at : &fill->quiet_at) = frames;
        step *= frames >= fill->window.high + width ? 2 : 1;
        frames = min_i64(frames + step, ceiling);
    }
}

static void fill_in_steps(void *context)
{
    struct stepped_fill *fill = context;
    struct held_queue *queue = &fill->queue;
    struct run *run = queue->run;
    fill->quiet_at = fill->heard_at = -1;
    fill->heard_after = NEVER;
    fill->was_lifted = false;
    /* A pause that the last trial brought may still be on its way. */
    bench_wait(&run->bench, thresholds_long_wait(run));
    held_begin(queue);
    run->bench.observer = (struct observer){note_pause, fill};
    step_to_xoff(fill);
    held_settle(queue, thresholds_long_wait(run));
    held_fill(queue, max_i64(queue->data->sent, capacity_overfill(fill->found)));
    held_settle(queue, thresholds_settle_time(run));
    run->bench.observer = (struct observer){0};
    fill->loss = held_count(queue);
}

struct xoff_search {
    struct stepped_fill fill;
    struct thresholds *found;
    bool is_locating;
    struct count_range located;
    int64_t margin; /* by which the window begins below all that was seen */
    picos slowest;  /* XOFF, after a single step */
    int64_t fills;  /* that count */
    int64_t unsound_fills;
    struct bracket headroom;
};

/* The step before stayed quiet for long enough, so this one's start bounds the pause's delay. */
static void learn_wait(struct xoff_search *search)
{
    const struct stepped_fill *fill = &search->fill;
    struct run *run = fill->queue.run;
    if (fill->step == 1)
        search->slowest = max_i64(search->slowest, fill->heard_after);
    run->survey.xoff_wait = 2 * (search->slowest > 0 ? search->slowest : fill->heard_after) +
                            thresholds_settle_time(run);
}

static void count_fill(struct xoff_search *search, struct count_range xoff)
{
    struct thresholds *found = search->found;
    struct run *run = search->fill.queue.run;
    const int64_t kept = search->fill.queue.data->sink.unbroken;
    const struct count_range headroom = {max_i64(0, kept - xoff.high), max_i64(0, kept - xoff.low)};
    search->fills++;
    bracket_add(&found->xoff, xoff, search->fills);
    bracket_add(&search->headroom, headroom, search->fills);
    found->shortest_headroom =
        search->fills == 1 ? headroom.high : min_i64(found->shortest_headroom, headroom.high);
    found->headroom = search->headroom.bounds;
    search->located = found->xoff.seen;
    const struct count_range *drops = &found->capacity.seen;
    run->survey.thresholds_vary |= kept < drops->low || kept > drops->high ||
                                   search->located.high - search->located.low >= search->fill.step;
    bracket_add(&found->capacity, (struct count_range){kept, kept}, max_i64(2, search->fills));
}

static void take_fill(struct xoff_search *search)
{
    const struct stepped_fill *fill = &search->fill;
    const struct count_range xoff = {fill->quiet_at + 1, fill->heard_at};
    if (fill->heard_at <= 0 || fill->was_lifted || fill->loss >= LOSS_STRAY) {
        /* A device that can't take the fill in as fast as it comes pauses for that. */
        if (fill->was_lifted)
            held_slow_fill(&search->fill.queue);
        search->found->stray_losses += fill->loss >= LOSS_STRAY;
        search->unsound_fills++;
        return;
    }
    if (fill->quiet_at < 0) {
        search->margin = WIDENING * search->margin + 1 + fill->window.high - fill->window.low;
        search->is_locating = false;
        return;
    }
    learn_wait(search);
    const bool is_finest = fill->step == 1 || !search->is_locating;
    if (is_finest && xoff.high - xoff.low < fill->step && fill->loss == LOSS_AT_THE_END)
        count_fill(search, xoff);
    else if (search->is_locating && xoff.high <= fill->window.high)
        search->located = xoff;
    else
        search->located.high = max_i64(search->located.high, xoff.high);
    search->is_locating &= search->fills == 0 && xoff.high <= fill->window.high;
    if (fill->loss == LOSS_NONE)
        search->found->capacity.seen.high = search->found->capacity.bounds.high =
            fill->queue.data->sent;
}

static void fill_and_await_xoff(void *context)
{
    struct stepped_fill *fill = context;
    struct held_queue *queue = &fill->queue;
    struct run *run = queue->run;
    struct bench *bench = &run->bench;
    const picos patience = max_i64(run_patience(run), thresholds_long_wait(run));
    fill->heard_after = NEVER;
    /* Late pauses of the last fill must not pass for this one's. */
    bench_wait(bench, patience);
    held_begin(queue);
    bench->observer = (struct observer){note_pause, fill};
    fill->step_began = bench_now(bench);
    held_fill(queue, fill->found->xoff.seen.high);
    const picos filling = bench_now(bench) - fill->step_began;
    const picos deadline = bench_now(bench) + patience;
    while (fill->heard_after == NEVER && bench_pass(bench, deadline))
        continue;
    bench->observer = (struct observer){0};
    if (fill->heard_after != NEVER)
        fill->heard_after -= filling;
    held_drain(queue);
}

/* An XOFF that takes longer than a step's wait is credited to a later step, and then looks prompt.
 * A fill that goes to that step in one piece shows how late it is. */
static bool rule_out_late_xoff(struct xoff_search *search)
{
    struct stepped_fill *fill = &search->fill;
    struct run *run = fill->queue.run;
    if (!trials_run(&run->trials, fill_and_await_xoff, fill))
        return false;
    if (fill->heard_after == NEVER)
        return true;
    run->survey.xoff_is_timely = 2 * fill->heard_after <= thresholds_step_wait(run, MOST_STEPS);
    if (run->survey.xoff_is_timely)
        return true;
    run->survey.xoff_lateness = max_i64(run->survey.xoff_lateness, fill->heard_after);
    search->slowest = max_i64(search->slowest, fill->heard_after);
    run->survey.xoff_wait = 2 * search->slowest + thresholds_settle_time(run);
    search->fills = search->margin = 0;
    search->located.low = 1;
    search->is_locating = true;
    return true;
}

static bool search_for_xoff(struct xoff_search *search, const struct test_setup *test)
{
    struct stepped_fill *fill = &search->fill;
    struct run *run = fill->queue.run;
    for (int64_t i = 0; search->fills < thresholds_fills_wanted(run, test) &&
                        i < thresholds_fills_wanted(run, test) + SPARE_FILLS &&
                        search->unsound_fills < MOST_UNSOUND_FILLS;
         i++) {
        fill->window = (struct count_range){max_i64(0, search->located.low - 1 - search->margin),
                                            search->located.high};
        fill->step =
            divide_up(fill->window.high - fill->window.low,
                      min_i64(most_steps(run), search->is_locating ? WIDE_STEPS : MOST_STEPS));
        run_progress(run, search->fills, thresholds_fills_wanted(run, test), "%ld B: finding XOFF",
                     (long)fill->found->frame_bytes);
        if (!trials_run(&run->trials, fill_in_steps, fill))
            return false;
        take_fill(search);
        if (fill->heard_at >= 0)
            search->found->has_xoff = FOUND;
        else if (search->found->has_xoff != FOUND)
            break;
        if (search->fills > 0 && !run->survey.xoff_is_timely && !rule_out_late_xoff(search))
            return false;
    }
    search->found->xoff_confirmed =
        run->survey.xoff_is_timely && search->fills >= thresholds_fills_wanted(run, test);
    return true;
}

static bool find_by_frames(struct run *run, const struct test_setup *test, struct thresholds *found)
{
    struct xoff_search search = {.fill.found = found,
                                 .found = found,
                                 .is_locating = true,
                                 .located = {1, capacity_overfill(found)}};
    found->has_xoff = ABSENT;
    held_open(&search.fill.queue, run, found->frame_bytes);
    const bool valid = search_for_xoff(&search, test);
    held_close(&search.fill.queue);
    return valid;
}

static bool has_witness(const struct run *run, enum xoff_witness witness)
{
    const struct port_abilities *abilities = bench_abilities(&run->bench, run->setup->sender);
    switch (witness) {
    case WITNESS_FRAMES:
        return abilities->pause_view == PAUSES_AS_FRAMES ||
               abilities->pause_view == PAUSES_UNPROVEN;
    case WITNESS_NIC_COUNTER:
        return abilities->pause_counting == COUNTS_ALWAYS;
    case WITNESS_OBEYING_NIC:
        return abilities->pause_counting == COUNTS_WHILE_OBEYING;
    default:
        return run->host.xoff_counter != NULL;
    }
}

bool xoff_can_be_seen(const struct run *run)
{
    for (enum xoff_witness witness = WITNESS_FRAMES; witness <= WITNESS_DEVICE_COUNTER; witness++)
        if (has_witness(run, witness))
            return true;
    return false;
}

/* Each witness is tried in turn until one has seen an XOFF; after that only that one is. */
bool xoff_find(struct run *run, const struct test_setup *test, struct thresholds *found)
{
    const bool shows_frames =
        bench_abilities(&run->bench, run->setup->sender)->pause_view == PAUSES_AS_FRAMES;
    if (found->has_xoff != NOT_SOUGHT)
        return true;
    for (enum xoff_witness witness = run->survey.witness; witness <= WITNESS_DEVICE_COUNTER;
         witness++) {
        if (!has_witness(run, witness))
            continue;
        found->witness = witness;
        if (!(witness == WITNESS_FRAMES ? find_by_frames : xoff_find_by_counter)(run, test,
                                                                                 found)) {
            found->has_xoff = NOT_SOUGHT;
            return false;
        }
        if (found->has_xoff == FOUND || shows_frames) {
            run->survey.witness = witness;
            run->survey.pauses_show |= found->has_xoff == FOUND;
            run->survey.pauses_show_plainly |=
                found->has_xoff == FOUND && witness <= WITNESS_NIC_COUNTER;
            run->bench.ports[run->setup->sender].by_counter = witness == WITNESS_NIC_COUNTER;
            break;
        }
    }
    return true;
}
