#include "pfc_engine/procedure/sweep_sizes.h"

#include <math.h>

enum {
    CELL_EDGES_TRIED = 2
};

static int64_t largest_size(const struct run *run)
{
    return min_i64(run->setup->deployment.lossless_frame_bytes, run_largest_frame(run));
}

struct number_list sweep_usual_sizes(const struct run *run, const struct cells *cells)
{
    const int64_t smallest = run->setup->deployment.min_frame_bytes;
    const int64_t usual = run->setup->traffic.frame_bytes;
    const int64_t largest = largest_size(run);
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
static int64_t worst_size(const struct run *run, const struct cells *cells,
                          const struct headroom_link *link, int64_t xoff_bytes,
                          int64_t capacity_bytes)
{
    int64_t worst = run->setup->deployment.min_frame_bytes;
    double least = INFINITY;
    for (int64_t size = worst; size <= largest_size(run); size++) {
        const int64_t room = cells_room(cells, size);
        const int64_t frames = capacity_bytes / room - divide_up(xoff_bytes, room);
        const double ratio = (double)frames / (double)headroom_required_frames(link, size);
        if (ratio < least) {
            least = ratio;
            worst = size;
        }
    }
    return worst;
}

bool sweep_add_predicted_worst(struct run *run, const struct test_setup *test,
                               const struct cells *cells, const struct headroom_link *link,
                               struct number_list *sizes)
{
    struct thresholds *finest = thresholds_for(run, MIN_FRAME_BYTES);
    if (cells->bytes == 0)
        return true;
    if (!capacity_find(run, test, finest) || !xoff_find(run, test, finest))
        return false;
    if (finest->has_xoff != FOUND)
        return true;
    /* Each point is known to within the room of one short frame, so both ends are tried. */
    const int64_t room = cells_room(cells, MIN_FRAME_BYTES);
    const int64_t doubt = room - cells->bytes;
    const int64_t xoff = finest->xoff.high * room;
    const int64_t capacity = finest->capacity.low * room;
    number_list_insert(sizes, worst_size(run, cells, link, xoff, capacity));
    number_list_insert(sizes, worst_size(run, cells, link, xoff - doubt, capacity + doubt));
    return true;
}
