#include "pfc_engine/procedure/thresholds.h"

#include "pfc_engine/procedure/run.h"

enum {
    LONG_WAIT_FACTOR = 8,
    MOST_LONG_WAITS = 2,
    FEWEST_FILLS = 3,
    FILLS_IF_THEY_DIFFER = 30,
    /* Of n fills spread evenly, 19 times in 20 the last lies within 3 / n of the spread's end. */
    UNSEEN_FILLS = 3
};

struct thresholds *thresholds_for(struct run *run, int64_t frame_bytes)
{
    struct threshold_store *store = &run->thresholds;
    const int priority = (int)run->setup->traffic.priority;
    for (size_t i = 0; i < COUNT_OF(store->sizes); i++)
        if (store->sizes[i].frame_bytes == frame_bytes && store->sizes[i].priority == priority)
            return &store->sizes[i];
    struct thresholds *blank = &store->sizes[store->count++ % COUNT_OF(store->sizes)];
    *blank = (struct thresholds){.priority = priority, .frame_bytes = frame_bytes};
    return blank;
}

int64_t thresholds_fills_wanted(const struct run *run, const struct test_setup *test)
{
    return max_i64(test->repeats,
                   run->survey.thresholds_vary ? FILLS_IF_THEY_DIFFER : FEWEST_FILLS);
}

void bracket_add(struct bracket *bracket, struct count_range count, int64_t fills)
{
    struct count_range *seen = &bracket->seen;
    if (fills > 1)
        count =
            (struct count_range){min_i64(seen->low, count.low), max_i64(seen->high, count.high)};
    const int64_t unseen = (count.high - count.low) * UNSEEN_FILLS / max_i64(fills, UNSEEN_FILLS);
    *seen = count;
    bracket->bounds = (struct count_range){max_i64(0, count.low - unseen), count.high + unseen};
}

picos thresholds_settle_time(const struct run *run)
{
    return run_transit(run, run_largest_frame(run)) + 2 * MICROSECOND;
}

picos thresholds_long_wait(const struct run *run)
{
    const picos prompt = thresholds_settle_time(run);
    const picos wanted = max_i64(LONG_WAIT_FACTOR * prompt, MILLISECOND);
    return max_i64(prompt, min_i64(wanted, run->bench.hold_limit / 8)) +
           2 * max_i64(0, run->survey.xoff_lateness);
}

picos thresholds_step_wait(const struct run *run, int64_t steps)
{
    const picos longest = thresholds_long_wait(run);
    if (run->survey.xoff_wait == 0 || steps <= MOST_LONG_WAITS)
        return longest;
    return min_i64(longest, run->survey.xoff_wait);
}
