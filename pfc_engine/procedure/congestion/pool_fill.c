#include "pfc_engine/procedure/congestion/pool_fill.h"

#include <stdlib.h>

#include "pfc_engine/fixture/edge_search.h"
#include "pfc_engine/fixture/fill_to_xoff.h"
#include "pfc_engine/fixture/senders.h"
#include "pfc_engine/fixture/xoff_count.h"
#include "traffic/base/memory.h"

enum {
    XOFF_STEPS = 256,
    MOST_ROUNDS = 6,
    FINE_ENOUGH_ONE_IN = 64, /* of the frames that a group needs */
    MARKERS_PER_PORT = 2,    /* a barrier frame and an end marker */
    SPARE_FLOWS = 4
};

static void open_groups(struct pool *pool, int64_t senders, const struct requirement *requirement)
{
    struct run *run = pool->run;
    const struct setup *setup = run_setup(run);
    struct engine *engine = run_engine(run);
    const struct number_list *lossless = &setup->declared.lossless;
    const bool whole_link = setup->flow_control == PAUSE_WHOLE_LINK;
    pool->priorities = whole_link ? 1 : lossless->count;
    pool->ports = (size_t)min_i64(senders, (MOST_TEST_FLOWS - SPARE_FLOWS) /
                                               (int64_t)(pool->priorities + MARKERS_PER_PORT));
    struct pause xoff = pause_for_class(setup_pause_class(setup), PAUSE_MAX_QUANTA);
    for (size_t i = 0; i < pool->ports; i++) {
        const size_t from = sender_port(run, i);
        const size_t to = setup->receiver;
        const int usual = (int)setup->traffic.priority;
        struct held_queue queue = fill_queue_from(run, from);
        for (size_t p = 0; p < pool->priorities; p++) {
            const int priority = whole_link ? usual : (int)lossless->items[p];
            queue.data = flow_open(engine, from, to, priority, pool->alone->frame_bytes);
            pool->groups[pool->count++] =
                (struct priority_group){.port = from,
                                        .priority = priority,
                                        .queue = queue,
                                        .requirement = requirement_of_port(run, requirement, from)};
            xoff.enabled |= (uint8_t)(1U << priority);
            xoff.quanta[priority] = PAUSE_MAX_QUANTA;
        }
    }
    engine_aim_hold(engine, &xoff);
}

static int64_t frames_come_out(const struct pool *pool)
{
    int64_t frames = 0;
    for (size_t i = 0; i < pool->count; i++)
        frames += flow_received(pool->groups[i].queue.data);
    return frames;
}

/* In parts that the tester's ring can take, until a part brings nothing. */
static void drain_all(struct pool *pool)
{
    struct run *run = pool->run;
    struct engine *engine = run_engine(run);
    struct held_queue *first = &pool->groups[0].queue;
    const picos part = min_i64(held_safe_release(first) * held_slot(first), run_patience(run) / 4);
    for (int64_t before = -1;
         engine_hold(engine)->active && before < frames_come_out(pool) && !engine_halted(engine);) {
        before = frames_come_out(pool);
        held_let_out(first, part);
        flows_await_quiet(engine, engine_now(engine),
                          run_preflight(run)->reaction +
                              run_transit(run, flow_frame_bytes(first->data)));
    }
    for (size_t i = 0; i < pool->count; i++)
        held_count(&pool->groups[i].queue);
}

static void begin_all(struct pool *pool)
{
    engine_wait(run_engine(pool->run), thresholds_long_wait(pool->run));
    for (size_t i = 1; i < pool->count; i++)
        held_restart(&pool->groups[i].queue);
    held_begin(&pool->groups[0].queue);
}

static void fill_to(struct held_queue *queue, int64_t frames)
{
    held_fill(queue, max_i64(frames, flow_sent(queue->data)));
    held_settle(queue, thresholds_settle_time(queue->run));
}

/* A group that reaches XOFF was held by our pause. If a long fill then sets the DUT's watchdog off,
 * later tests must not take its priority for one without PFC. */
static bool note_stop(struct pool *pool, const struct priority_group *group, bool heard_xoff)
{
    if (heard_xoff)
        run_note_stop(pool->run, group->priority);
    return heard_xoff;
}

static void fill_groups(void *context)
{
    struct pool *pool = context;
    struct priority_group *const end = pool->groups + pool->count;
    begin_all(pool);
    for (struct priority_group *group = pool->groups; group < end; group++) {
        const int64_t step = divide_up(group->window.high - group->window.low + 1, XOFF_STEPS);
        if (pool->by_counter)
            fill_to(&group->queue, group->xoff.high);
        else
            group->has_xoff = note_stop(
                pool, group, fill_to_xoff(&group->queue, group->window, step, &group->xoff));
    }
    for (struct priority_group *group = pool->groups; group < end; group++)
        fill_to(&group->queue, group->xoff.high + group->requirement.frames.high);
    for (struct priority_group *group = pool->groups; group < end; group++)
        fill_to(&group->queue,
                group->xoff.high + 1 +
                    max_i64(group->requirement.frames.high, pool->alone->headroom.high));
    drain_all(pool);
    for (struct priority_group *group = pool->groups; group < end; group++)
        group->held = flow_sink(group->queue.data)->unbroken;
}

static void count_fill(struct pool *pool, int64_t fills)
{
    for (struct priority_group *each = pool->groups; each < pool->groups + pool->count; each++) {
        const struct count_range headroom = {max_i64(0, each->held - each->xoff.high),
                                             max_i64(0, each->held - each->xoff.low)};
        bracket_add(&each->headroom, headroom, fills);
        each->shortest_headroom =
            fills == 1 ? headroom.high : min_i64(each->shortest_headroom, headroom.high);
    }
}

/* Moves each window to where its XOFF was found. Returns whether all were found finely enough. */
static bool narrow_windows(struct pool *pool, struct count_range widest, int64_t margin)
{
    bool is_fine = true;
    for (size_t i = 0; i < pool->count; i++) {
        struct priority_group *group = &pool->groups[i];
        const struct count_range xoff = group->xoff;
        struct count_range *window = &group->window;
        is_fine &= group->has_xoff
                       ? xoff.high - xoff.low <= group->requirement.frames.high / FINE_ENOUGH_ONE_IN
                       : window->high == widest.high && window->low == widest.low;
        *window = group->has_xoff
                      ? (struct count_range){max_i64(1, xoff.low - margin), xoff.high + margin}
                      : widest;
    }
    return is_fine;
}

/* One fill that counts is enough where one group's fills were all the same. */
static bool fill_in_rounds(struct pool *pool)
{
    struct run *run = pool->run;
    const struct count_range widest = {1, 2 * pool->alone->capacity.bounds.high};
    const int64_t wanted =
        xoff_habits(run)->thresholds_vary ? thresholds_fills_wanted(run, &single_search) : 1;
    int64_t margin = 1 + pool->alone->xoff.bounds.high - pool->alone->xoff.bounds.low;
    for (size_t i = 0; i < pool->count; i++)
        pool->groups[i].window = widest;
    for (int64_t fills = 0, coarse_rounds = 0; fills < wanted;) {
        run_progress(run, fills, wanted, "headroom-pool: filling %zu priority groups", pool->count);
        if (!trials_run(run, fill_groups, pool))
            return false;
        if (pool->by_counter || narrow_windows(pool, widest, margin) ||
            ++coarse_rounds >= MOST_ROUNDS)
            count_fill(pool, ++fills);
        else
            margin *= 2;
    }
    return true;
}

static int pause_class_of(const struct run *run, const struct priority_group *group)
{
    return run_setup(run)->flow_control == PAUSE_WHOLE_LINK ? WHOLE_LINK : group->priority;
}

/* The groups before it are full, as they will be when all are filled together. */
static void fill_to_probed_group(void *context)
{
    struct pool *pool = context;
    struct run *run = pool->run;
    struct engine *engine = run_engine(run);
    struct priority_group *group = &pool->groups[pool->probed];
    const enum xoff_source source = pool->alone->source;
    const int64_t before = xoff_count(run, source, group->port, pause_class_of(run, group));
    begin_all(pool);
    for (size_t i = 0; i < pool->probed; i++)
        fill_to(&pool->groups[i].queue, pool->groups[i].xoff.high);
    fill_to(&group->queue, pool->probe_frames);
    engine_wait(engine, thresholds_long_wait(run));
    drain_all(pool);
    engine_wait(engine, thresholds_long_wait(run));
    pool->heard = xoff_count(run, source, group->port, pause_class_of(run, group)) != before;
}

static bool probe_group(void *context, int64_t frames, bool *heard)
{
    struct pool *pool = context;
    pool->probe_frames = frames;
    run_progress(pool->run, (int64_t)pool->probed, (int64_t)pool->count,
                 "headroom-pool: finding each XOFF by a counter");
    const bool valid = trials_run(pool->run, fill_to_probed_group, pool);
    *heard = note_stop(pool, &pool->groups[pool->probed], valid && pool->heard);
    return valid;
}

static bool count_each_xoff(struct pool *pool)
{
    struct run *run = pool->run;
    const struct thresholds *alone = pool->alone;
    const bool obeys = alone->source == XOFF_FROM_OBEYING_NIC;
    bool valid = true;
    for (pool->probed = 0; valid && pool->probed < pool->count; pool->probed++) {
        struct priority_group *group = &pool->groups[pool->probed];
        struct edge_search search = {.run = run,
                                     .effort = &single_search,
                                     .probe = probe_group,
                                     .context = pool,
                                     .guess = alone->xoff.bounds.high,
                                     .ceiling = 2 * alone->capacity.bounds.high,
                                     .finding = FOUND,
                                     .edge = alone->xoff};
        if (pool->probed > 0 || group->priority != alone->priority) {
            const int pause_class = pause_class_of(run, group);
            group->queue.sender_obeys = obeys;
            valid =
                (!obeys || xoff_obey(run, group->port, pause_class, true)) && edge_find(&search);
            valid &= !obeys || xoff_obey(run, group->port, pause_class, false);
            group->queue.sender_obeys = false;
        }
        group->has_xoff = search.finding == FOUND && !search.is_spurious;
        group->xoff = search.edge.bounds;
    }
    return valid;
}

struct pool *pool_open(struct run *run, int64_t senders, const struct thresholds *alone,
                       const struct requirement *requirement)
{
    struct pool *pool = memory_zeroed(1, sizeof(*pool));
    pool->run = run;
    pool->alone = alone;
    pool->by_counter = alone->source != XOFF_FROM_FRAMES;
    pool->barrier_passed = run_preflight(run)->barrier_passes;
    /* With every priority paused, no barrier frame gets through. */
    run_set_barrier_passes(run, pool->barrier_passed && first_lossy_priority(run) >= 0);
    open_groups(pool, senders, requirement);
    return pool;
}

bool pool_fill(struct pool *pool)
{
    return (!pool->by_counter || count_each_xoff(pool)) && fill_in_rounds(pool);
}

void pool_close(struct pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        held_close(&pool->groups[i].queue);
    engine_aim_hold(run_engine(pool->run), NULL);
    run_set_barrier_passes(pool->run, pool->barrier_passed);
    free(pool);
}
