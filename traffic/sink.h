/* Counts one stream's numbered frames exactly. Frames are indexed from 0, the stream's first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "traffic/frame/template.h"

struct sink {
    uint32_t first_sequence;
    int64_t next;     /* one past the highest index seen */
    int64_t received; /* distinct frames */
    int64_t unbroken; /* frames 0 to unbroken - 1 have all arrived */
    int64_t reordered;
    int64_t duplicates;
    /* Never sent in this stream, or too far out of order to tell from a duplicate. */
    int64_t strays;
    uint64_t recent; /* bit n: frame next - 1 - n has arrived */
};

struct sink sink_starting_at(uint32_t first_sequence);
/* `sequence` is the 24 bits from the wire, and `sent` is how many frames have gone out. Returns
 * the frame's index, or -1 for a duplicate or a stray. */
int64_t sink_accept(struct sink *sink, uint32_t sequence, int64_t sent);

/* The same for 1 to 64 consecutive frames, of a stream whose count of sent frames is not known. */
static inline void sink_accept_run(struct sink *sink, uint32_t first_sequence, uint32_t count)
{
    if (((sink->first_sequence + (uint32_t)sink->next) & SEQUENCE_MASK) != first_sequence) {
        for (uint32_t i = 0; i < count; i++)
            sink_accept(sink, first_sequence + i, INT64_MAX);
        return;
    }
    if (sink->unbroken == sink->next)
        sink->unbroken += count;
    sink->recent = ~(~sink->recent << 1 << (count - 1));
    sink->received += count;
    sink->next += count;
}
