#include "pfc_engine/procedure/cells.h"

/* Finer steps than this are the rounding of a byte count to whole frames. */
enum {
    SMALLEST_CELL_BYTES = 16,
    CAPACITY_NOISE_ONE_IN = 100
};

/* The sizes known to hold, and not to hold, as many frames as the size that a search began at. */
struct size_search {
    struct run *run;
    int64_t frames;
    int64_t holds;
    int64_t drops; /* one past the largest frame, until a size is seen to */
};

static bool try_size(struct size_search *search, int64_t frame_bytes)
{
    if (frame_bytes <= search->holds || frame_bytes >= search->drops)
        return true;
    int64_t kept = 0;
    run_progress(search->run, 0, 0, "%ld B: finding the cell size", (long)frame_bytes);
    if (!capacity_try(search->run, frame_bytes, search->frames, &kept))
        return false;
    if (kept == search->frames)
        search->holds = frame_bytes;
    else
        search->drops = frame_bytes;
    return true;
}

/* `edge` is the largest size that holds as many frames as `from`, or 0 if nothing was dropped. */
static bool find_edge(struct run *run, const struct test_setup *test, int64_t from, int64_t guess,
                      int64_t *edge)
{
    struct thresholds *found = thresholds_for(run, from);
    *edge = 0;
    if (!capacity_find(run, test, found))
        return false;
    if (found->has_capacity == ABSENT || found->loses_at_random)
        return true;
    const struct count_range held = found->capacity.bounds;
    struct size_search search = {
        .run = run,
        .frames =
            max_i64(1, held.low - held.low / CAPACITY_NOISE_ONE_IN - (held.high - held.low) / 4),
        .holds = from,
        .drops = run_largest_frame(run) + 1,
    };
    if (!try_size(&search, guess + 1) || !try_size(&search, guess))
        return false;
    /* Small sizes first: they are the likeliest, and the quickest to try. */
    while (search.drops - search.holds > 1)
        if (!try_size(&search, min_i64(2 * search.holds, (search.holds + search.drops) / 2)))
            return false;
    *edge = search.holds;
    return true;
}

/* The first cell may also hold a descriptor, so the size is the distance between two edges. */
static bool search_for_cells(struct run *run, const struct test_setup *test, struct cells *cells)
{
    const int64_t largest = run_largest_frame(run);
    int64_t first = 0;
    int64_t second = 0;
    if (!find_edge(run, test, MIN_FRAME_BYTES, MIN_FRAME_BYTES, &first))
        return false;
    if (first > 0 && first < largest && !find_edge(run, test, first + 1, 2 * first, &second))
        return false;
    *cells = (struct cells){.bytes = second > 0 && second < largest ? second - first : first,
                            .first_edge = first};
    if (first >= largest)
        cells->bytes = 0;
    if (cells->bytes > 0 && cells->bytes < SMALLEST_CELL_BYTES)
        cells->bytes = 1;
    return true;
}

bool cells_find(struct run *run, const struct test_setup *test, struct cells *cells)
{
    struct threshold_store *store = &run->thresholds;
    store->has_cells = store->has_cells || search_for_cells(run, test, &store->cells);
    *cells = store->has_cells ? store->cells : (struct cells){0};
    return store->has_cells;
}

int64_t cells_next_step(const struct cells *cells, int64_t frame_bytes)
{
    const int64_t beyond = max_i64(0, frame_bytes - cells->first_edge);
    return cells->first_edge + divide_up(beyond, cells->bytes) * cells->bytes + 1;
}

int64_t cells_room(const struct cells *cells, int64_t frame_bytes)
{
    const int64_t descriptor = (cells->bytes - cells->first_edge % cells->bytes) % cells->bytes;
    return divide_up(frame_bytes + descriptor, cells->bytes) * cells->bytes;
}
