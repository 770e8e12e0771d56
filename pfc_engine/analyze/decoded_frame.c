#include "pfc_engine/analyze/decoded_frame.h"

#include "traffic/frame/trailer.h"

/* Counters step by powers of two or ten of a nanosecond, all of which divide this. */
#define COARSEST_GRID (64 * MICROSECOND)

enum {
    TIMESTAMPS_THAT_SHOW_A_GRID = 8
};

void decode_frame(const struct captured_frame *captured, bool marked, struct capture_point *point,
                  struct decoded_frame *decoded)
{
    struct ethernet_frame *frame = &decoded->frame;
    *frame = captured->frame;
    decoded->cut = captured->cut;
    const enum fcs_finding fcs = fcs_check(&point->fcs, captured, marked);
    decoded->corrupt = marked || fcs == FCS_FOUND_CORRUPT;
    decoded->had_fcs = fcs != FCS_FOUND_NONE;
    if (decoded->had_fcs && captured->missing <= FCS_BYTES) {
        frame->payload_length -=
            (size_t)min_i64((int64_t)frame->payload_length, FCS_BYTES - (int64_t)captured->missing);
        decoded->cut &= captured->missing == 0;
    }
    if (frame->header.ethertype != ETHERTYPE_IPV4 && !decoded->cut)
        prp_trailer_remove(frame);
    decoded->frame_bytes = max_i64(MIN_FRAME_BYTES, (int64_t)captured_length(captured) +
                                                        (decoded->had_fcs ? 0 : FCS_BYTES));
}

void capture_point_note_timestamp(struct capture_point *point, picos timestamp, picos fraction)
{
    if (point->frames++ == 0) {
        point->grid = COARSEST_GRID;
        point->timestamps = (struct span){timestamp, timestamp};
    } else if (point->last_timestamp - timestamp <= LONGEST_DISORDER) {
        point->disorder = max_i64(point->disorder, point->last_timestamp - timestamp);
    }
    point->last_timestamp = timestamp;
    point->timestamps = span_union(point->timestamps, (struct span){timestamp, timestamp});
    if (point->grid <= point->declared_resolution)
        return;
    for (picos rest = fraction % point->grid; rest != 0;) {
        const picos next = point->grid % rest;
        point->grid = rest;
        rest = next;
    }
}

picos capture_point_resolution(const struct capture_point *point)
{
    const bool shown =
        point->frames >= TIMESTAMPS_THAT_SHOW_A_GRID || point->grid % MICROSECOND == 0;
    return max_i64(point->declared_resolution, shown ? min_i64(point->grid, MICROSECOND) : 0);
}

bool capture_points_are_consecutive(const struct capture_point *a, const struct capture_point *b)
{
    return a->file != b->file &&
           (a->timestamps.high < b->timestamps.low || b->timestamps.high < a->timestamps.low);
}

void capture_point_describe(const struct capture_point *point, struct result *result)
{
    result_parameter(result, "file", (double)point->file);
    result_parameter(result, "interface", (double)point->link);
    if (point->tap_port > 0)
        result_parameter(result, "tap_port", point->tap_port - 1);
}
