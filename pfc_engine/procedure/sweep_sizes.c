#include "pfc_engine/procedure/sweep_sizes.h"

#include <math.h>

enum {
    CELL_EDGES_TRIED = 2
};

struct number_list sweep_usual_sizes(const struct run *run, const struct cells *cells)
{
    const int64_t smallest = run->setup->deployment.min_frame_bytes;
    const int64_t usual = run->setup->traffic.frame_bytes;
    const int64_t largest = run_largest_lossless_frame(run);
    struct number_list sizes = {0};
    number_list_insert(&sizes, smallest);
    int64_t step = smallest;
    for (int i = 0; i < CELL_EDGES_TRIED && cells->bytes > 1; i++) {
        step = cells_next_step(cells, step);
        if (step <= largest)
            number_list_insert(&sizes, step);
    }
    if (usual > smallest && usual < largest)
        number_list_insert(&sizes, usual);
    if (largest > smallest)
        number_list_insert(&sizes, largest);
    return sizes;
}

/* The size with the least headroom for its need, if the buffer has these two points, in bytes. */
static int64_t worst_size(const struct run *run, const struct cells *cells, struct requirement need,
                          int64_t xoff_bytes, int64_t capacity_bytes)
{
    int64_t worst = run->setup->deployment.min_frame_bytes;
    double least = INFINITY;
    for (int64_t size = worst; size <= run_largest_lossless_frame(run); size++) {
        const int64_t room = cells_room(cells, size);
        const int64_t frames = capacity_bytes / room - divide_up(xoff_bytes, room);
        need.frame_bytes = size;
        const double ratio = (double)frames / (double)requirement_frames(&need, &need.worst);
        if (ratio < least) {
            least = ratio;
            worst = size;
        }
    }
    return worst;
}

bool sweep_add_predicted_worst(struct run *run, const struct test_setup *test,
                               const struct cells *cells, const struct requirement *requirement,
                               struct number_list *sizes)
{
    if (cells->bytes == 0)
        return true;
    struct thresholds *finest = thresholds_for(run, MIN_FRAME_BYTES);
    if (!capacity_find(run, test, finest) || !xoff_find(run, test, finest))
        return false;
    if (finest->has_xoff != FOUND || !finest->xoff_confirmed)
        finest = thresholds_for(run, requirement->frame_bytes);
    /* Each point is known to within the room of one frame, so both ends are tried. */
    const int64_t room = cells_room(cells, finest->frame_bytes);
    const int64_t doubt = room - cells->bytes;
    const int64_t xoff = finest->xoff.bounds.high * room;
    const int64_t capacity = xoff + finest->headroom.low * room;
    number_list_insert(sizes, worst_size(run, cells, *requirement, xoff, capacity));
    number_list_insert(sizes, worst_size(run, cells, *requirement, xoff - doubt, capacity + doubt));
    return true;
}

bool sweep_find_worst(struct run *run, const struct test_setup *test, int64_t *frame_bytes)
{
    const int64_t smallest = run->setup->deployment.min_frame_bytes;
    struct cells cells;
    *frame_bytes = max_i64(smallest, run->worst_frame_bytes);
    if (run->worst_frame_bytes > 0)
        return true;
    if (!cells_find(run, test, &cells))
        return false;
    const int64_t next = cells.bytes > 1 ? cells_next_step(&cells, smallest) : NEVER;
    if (next <= run_largest_lossless_frame(run) &&
        cells_room(&cells, next) * (smallest + PREAMBLE_AND_GAP_BYTES) >
            cells_room(&cells, smallest) * (next + PREAMBLE_AND_GAP_BYTES))
        *frame_bytes = next;
    return true;
}
