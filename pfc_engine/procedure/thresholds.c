#include "pfc_engine/procedure/thresholds.h"

#include "pfc_engine/procedure/run.h"

enum {
    LONG_WAIT_FACTOR = 8
};

struct thresholds *thresholds_for(struct run *run, int64_t frame_bytes)
{
    struct threshold_store *store = &run->thresholds;
    for (size_t i = 0; i < COUNT_OF(store->sizes); i++)
        if (store->sizes[i].frame_bytes == frame_bytes)
            return &store->sizes[i];
    struct thresholds *blank = &store->sizes[store->count++ % COUNT_OF(store->sizes)];
    *blank = (struct thresholds){.frame_bytes = frame_bytes};
    return blank;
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
