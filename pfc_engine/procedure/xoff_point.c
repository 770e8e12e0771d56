/* The XOFF point: fill a held queue in steps, and see which step brings the device's pause. Wide
 * steps only narrow the search. The answer comes from steps of one frame with a long wait on
 * either side, so that a slow pause can't move it. */
#include "pfc_engine/procedure/held_queue.h"

enum {
    STEPS = 16,
    SEARCH_TRIALS = 32,
    WIDENING = 4
};

struct xoff_search {
    struct held_queue queue;
    const struct thresholds *found;
    struct count_range steps; /* the first and last fill to try */
    picos wait;
    picos long_wait;
    int64_t reach; /* by which the search widens if the point is not where it was thought */

    int64_t quiet_at; /* the last fill that brought no XOFF, or -1 */
    int64_t heard_at; /* the first that did, or -1 */
};

static bool is_single_step(const struct xoff_search *search)
{
    return search->steps.high - search->steps.low == 1;
}

static void fill_in_steps(void *context)
{
    struct xoff_search *search = context;
    struct held_queue *queue = &search->queue;
    struct run *run = queue->run;
    const size_t port = run->setup->sender;
    const int64_t step = divide_up(search->steps.high - search->steps.low, STEPS);
    search->quiet_at = search->heard_at = -1;
    /* A pause that the last trial brought may still be on its way. */
    bench_wait(&run->bench, search->long_wait);
    held_begin(queue);
    const uint64_t before = bench_pauses_heard(&run->bench, port).xoff;
    for (int64_t fill = search->steps.low;
         search->heard_at < 0 && search->quiet_at < search->steps.high && trial_alive(&run->trials);
         fill = min_i64(fill + step, search->steps.high)) {
        held_fill(queue, fill);
        held_settle(queue, is_single_step(search) ? search->long_wait : search->wait);
        if (bench_pauses_heard(&run->bench, port).xoff > before)
            search->heard_at = fill;
        else
            search->quiet_at = fill;
    }
    held_drain(queue);
    if (queue->data->sink.unbroken < min_i64(queue->data->sent, search->found->capacity.low) ||
        search->heard_at == 0)
        trial_void(&run->trials, search->heard_at == 0 ? VOID_STRAY_FRAMES : VOID_UNEXPECTED_LOSS);
}

static void choose_next_steps(struct xoff_search *search, int64_t ceiling)
{
    const struct count_range last = search->steps;
    if (search->quiet_at >= 0 && search->heard_at >= 0) {
        search->steps = (struct count_range){search->quiet_at, search->heard_at};
        return;
    }
    if (search->heard_at >= 0) {
        /* Earlier than thought: the short wait may have missed a slow pause. */
        search->steps = (struct count_range){max_i64(0, last.low - search->reach), last.low};
        search->wait = min_i64(search->wait * WIDENING, search->long_wait);
    } else {
        search->steps = (struct count_range){min_i64(last.high, ceiling - 1),
                                             min_i64(last.high + search->reach, ceiling)};
    }
    search->reach = min_i64(search->reach * WIDENING, ceiling);
}

static bool search_for_xoff(struct xoff_search *search, int64_t repeats, struct thresholds *found)
{
    struct run *run = search->queue.run;
    /* The frame that crosses the threshold may itself be dropped. */
    const int64_t ceiling = found->capacity.high + 1;
    int64_t fewest_heard = INT64_MAX;
    int64_t most_quiet = -1;
    int64_t confirmed = 0;
    const int64_t strays = run->trials.voided[VOID_STRAY_FRAMES];
    search->steps = (struct count_range){0, ceiling};
    for (int64_t i = 0; confirmed < repeats && i < SEARCH_TRIALS + repeats; i++) {
        run_progress(run, confirmed, repeats, "%ld B: finding XOFF", (long)found->frame_bytes);
        if (!trials_run(&run->trials, fill_in_steps, search))
            return false;
        if (search->heard_at >= 0)
            fewest_heard = min_i64(fewest_heard, search->heard_at);
        if (is_single_step(search)) {
            most_quiet = max_i64(most_quiet, search->quiet_at);
            confirmed += search->quiet_at == search->steps.low || search->quiet_at == ceiling;
        }
        choose_next_steps(search, ceiling);
    }
    found->has_xoff = fewest_heard == INT64_MAX ? ABSENT : FOUND;
    found->xoff_confirmed = confirmed >= repeats && run->trials.voided[VOID_STRAY_FRAMES] == strays;
    /* A point that never held still is known no better than where it was seen. */
    found->xoff = (struct count_range){min_i64(fewest_heard, most_quiet + 1),
                                       max_i64(fewest_heard, most_quiet + 1)};
    return true;
}

static bool find_by_frames(struct run *run, const struct test_setup *test, struct thresholds *found)
{
    struct xoff_search search = {
        .found = found,
        .wait = thresholds_settle_time(run),
        .long_wait = thresholds_long_wait(run),
        .reach = 1,
    };
    held_open(&search.queue, run, found->frame_bytes);
    const bool valid = search_for_xoff(&search, test->repeats, found);
    held_close(&search.queue);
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
