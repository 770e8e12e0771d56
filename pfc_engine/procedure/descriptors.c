#include "pfc_engine/procedure/descriptors.h"

#include "pfc_engine/procedure/cells.h"

/* A device that has less headroom for these frames than for the largest, in bytes of its buffer,
 * has run out of something other than cells, and more headroom would not help. */
bool descriptors_blame(struct run *run, const struct test_setup *test,
                       const struct thresholds *found, struct result *result)
{
    const struct cells *cells = &run->thresholds.cells;
    if (cells->bytes <= 1)
        return false;
    struct thresholds *large = thresholds_for(run, run_largest_frame(run));
    if (!capacity_find(run, test, large) || large->has_capacity != FOUND ||
        !xoff_find(run, test, large))
        return false;
    const int64_t room = cells_room(cells, found->frame_bytes);
    const int64_t large_room = cells_room(cells, large->frame_bytes);
    const int64_t large_bytes = large->capacity.bounds.low * large_room;
    /* The frames that cross XOFF and the drop point may each lie partly in the headroom. */
    const int64_t most_headroom = found->has_xoff == FOUND ? (found->headroom.high + 2) * room : 0;
    if (large->has_xoff != FOUND || most_headroom >= large->headroom.low * large_room ||
        found->capacity.seen.low * room >= large_bytes)
        return false;
    result_judge(
        result, VERDICT_FAIL,
        "The device runs out of packet descriptors before it runs out of buffer: it drops "
        "after %ld frames of %ld B, which take %ld B, %s, but holds %ld B in frames of %ld "
        "B. More headroom will not help. Lower the XOFF threshold of priority %d, or give "
        "it more descriptors.",
        (long)found->capacity.seen.low, (long)found->frame_bytes,
        (long)(found->capacity.seen.low * room),
        found->has_xoff == FOUND ? "too soon after its XOFF" : "with no XOFF", (long)large_bytes,
        (long)large->frame_bytes, found->priority);
    result_code(result, "out-of-descriptors");
    return true;
}
