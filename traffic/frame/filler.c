#include "traffic/frame/filler.h"

#include "traffic/units.h"

enum {
    ETHERTYPE_LOCAL_EXPERIMENT = 0x88b6,
};

void filler_build(struct filler *filler, const struct mac *sender, int64_t largest_frame_bytes)
{
    const struct ethernet_header header = {
        .destination = *sender, .source = *sender, .ethertype = ETHERTYPE_LOCAL_EXPERIMENT};
    ethernet_write(filler->head, &header);
    filler->template =
        (struct frame_template){.head = filler->head,
                                .id = template_new_id(),
                                .head_length = sizeof(filler->head),
                                .length = (uint16_t)(largest_frame_bytes - FCS_BYTES)};
}

struct frame_run filler_run(const struct filler *filler, int64_t gap_bytes, int64_t most_frames)
{
    struct frame_run run = run_of(&filler->template, 0, gap_bytes >= SMALLEST_SLOT_BYTES);
    const int64_t largest = run_slot_bytes(&run);
    /* Always leave either nothing or room for a frame. */
    if (gap_bytes > 0 && gap_bytes % largest == 0)
        run.count = (uint16_t)min_i64(gap_bytes / largest, most_frames);
    else if (gap_bytes >= largest + SMALLEST_SLOT_BYTES)
        run.count = (uint16_t)min_i64((gap_bytes - SMALLEST_SLOT_BYTES) / largest, most_frames);
    else if (run.count > 0)
        run.length = (uint16_t)(gap_bytes - (gap_bytes > largest ? SMALLEST_SLOT_BYTES : 0) -
                                FCS_BYTES - PREAMBLE_AND_GAP_BYTES);
    return run;
}

bool frame_is_filler(const struct ethernet_frame *frame)
{
    return frame->header.ethertype == ETHERTYPE_LOCAL_EXPERIMENT &&
           mac_equal(&frame->header.source, &frame->header.destination);
}
