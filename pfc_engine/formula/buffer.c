#include "pfc_engine/formula/buffer.h"

#include "pfc_engine/formula/chip.h"
#include "pfc_engine/formula/ratio.h"

/* Of the sizes that fill equally many cells the smallest is the worst, so the searches below try
 * only the first of each run. */
static int64_t next_size(struct storage storage, int64_t frame_bytes)
{
    return round_up_to(frame_bytes, storage.cell_bytes) + 1;
}

struct cell_waste buffer_waste_at(int64_t cell_bytes, int64_t frame_bytes)
{
    const int64_t room = round_up_to(frame_bytes, cell_bytes);
    return (struct cell_waste){frame_bytes, room,
                               (double)room / (double)(frame_bytes + PREAMBLE_AND_GAP_BYTES)};
}

struct cell_waste buffer_worst_waste(struct storage storage, int64_t max_frame_bytes)
{
    struct cell_waste worst = {0};
    for (int64_t size = storage.min_frame_bytes; size <= max_frame_bytes;
         size = next_size(storage, size)) {
        const struct cell_waste waste = buffer_waste_at(storage.cell_bytes, size);
        worst = waste.factor > worst.factor ? waste : worst;
    }
    return worst;
}

struct buffer_need buffer_need(const struct headroom_link *link, struct storage storage)
{
    const struct headroom_need wire = headroom_need(link);
    struct buffer_need worst = {0};
    for (int64_t size = storage.min_frame_bytes; size <= link->lossless_frame_bytes;
         size = next_size(storage, size)) {
        const int64_t room = round_up_to(size, storage.cell_bytes);
        const int64_t frames = headroom_frames_in(&wire, size);
        if (frames * room > worst.bytes)
            worst = (struct buffer_need){size, room, frames, frames * room};
    }
    return worst;
}

int64_t buffer_longest_cable_mm(const struct headroom_link *link, struct storage storage,
                                int64_t headroom_bytes)
{
    struct buffer_need least = {.frame_bytes = storage.min_frame_bytes, .bytes = NEVER};
    for (int64_t size = storage.min_frame_bytes; size <= link->lossless_frame_bytes;
         size = next_size(storage, size)) {
        const int64_t room = round_up_to(size, storage.cell_bytes);
        const int64_t frames = headroom_bytes / room;
        const int64_t wire_covered = frames * (size + PREAMBLE_AND_GAP_BYTES);
        if (wire_covered < least.bytes)
            least = (struct buffer_need){size, room, frames, wire_covered};
    }
    return headroom_longest_cable_mm(link, least.frames, least.frame_bytes);
}

int64_t buffer_smallest_safe_frame(const struct headroom_link *link, struct storage storage,
                                   int64_t headroom_bytes)
{
    const int64_t arriving = headroom_need(link).total_bytes;
    int64_t safe = storage.min_frame_bytes;
    for (int64_t size = safe; size <= link->lossless_frame_bytes; size = next_size(storage, size)) {
        const int64_t frames = headroom_bytes / round_up_to(size, storage.cell_bytes);
        const int64_t enough =
            frames > 0 ? divide_up(arriving, frames) - PREAMBLE_AND_GAP_BYTES : NEVER;
        if (enough > size)
            safe = min_i64(enough, next_size(storage, size));
    }
    return safe;
}

int64_t buffer_assumed_cell(const struct headroom_link *link, int64_t min_frame_bytes)
{
    struct storage worst = {ASSUMED_CELL_BYTES, min_frame_bytes};
    for (const struct chip *chip = chips; chip->name; chip++) {
        const struct storage other = {chip->cell_bytes, min_frame_bytes};
        if (other.cell_bytes < ASSUMED_CELL_BYTES &&
            buffer_need(link, other).bytes > buffer_need(link, worst).bytes)
            worst = other;
    }
    return worst.cell_bytes;
}
