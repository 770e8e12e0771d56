#include "pfc_engine/analyze/captured_cell.h"

#include <stdlib.h>

#include "pfc_engine/measure/distribution.h"

enum {
    /* A cycle that is only timed is taken for a round one that is this near. */
    ROUND_WITHIN_ONE_IN = 500
};

static picos nearest_multiple(picos time, picos step)
{
    return (time + step / 2) / step * step;
}

static picos configured_cycle(const struct cyclic_stream *stream)
{
    static const picos steps[] = {MILLISECOND,   250 * MICROSECOND, 50 * MICROSECOND,
                                  PROFINET_TICK, 10 * MICROSECOND,  MICROSECOND};
    const picos cycle = cyclic_stream_cycle(stream);
    if (stream->has_counter)
        return cycle;
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if ((stream->exchange || steps[i] % PROFINET_TICK == 0) &&
            llabs(nearest_multiple(cycle, steps[i]) - cycle) <= cycle / ROUND_WITHIN_ONE_IN)
            return nearest_multiple(cycle, steps[i]);
    return nearest_multiple(cycle, stream->exchange ? 10 * NANOSECOND : PROFINET_TICK);
}

static picos within_cycle(picos time, picos cycle)
{
    return (time % cycle + cycle) % cycle;
}

/* When its last frame was due. Clocks drift apart, so only the end of the capture is used, and one
 * frame may be late, so it is the median of several. */
static picos last_due(const struct cyclic_stream *stream, picos cycle)
{
    const size_t count = (size_t)min_i64(stream->timed_frames, RECENT_TIMESTAMPS);
    const picos last = stream->recent[(stream->timed_frames - 1) % RECENT_TIMESTAMPS];
    picos offsets[RECENT_TIMESTAMPS];
    for (size_t i = 0; i < count; i++)
        offsets[i] = within_cycle(stream->recent[i] - last + cycle / 2, cycle) - cycle / 2;
    return last + percentile_of(offsets, count, 50);
}

/* A stream may be seen at several taps, or be connected again, perhaps with another frame ID. */
static bool stands_for(const struct cyclic_stream *other, const struct cyclic_stream *stream)
{
    if (!cyclic_stream_is_shown(other) || !other->exchange != !stream->exchange ||
        !mac_equal(&other->header.source, &stream->header.source) ||
        !mac_equal(&other->header.destination, &stream->header.destination))
        return false;
    if (stream->exchange ? other->exchange == stream->exchange : other->id == stream->id)
        return other->frames > stream->frames ||
               (other->frames == stream->frames && other < stream);
    return other->id != stream->id && other->point == stream->point &&
           other->first_timestamp > stream->last_timestamp + 2 * cyclic_stream_cycle(stream) &&
           cyclic_stream_cycle(other) > 0;
}

static bool is_superseded(const struct cyclic_streams *streams, const struct cyclic_stream *stream)
{
    for (size_t i = 0; i < streams->table.count; i++)
        if (stands_for(&streams->streams[i], stream))
            return true;
    return false;
}

void captured_cell_fill(struct captured_cell *cell, const struct cyclic_streams *streams)
{
    picos origin = NEVER;
    cell->count = 0;
    cell->has_more = streams->unfollowed_frames > 0;
    for (size_t i = 0; i < streams->table.count; i++) {
        const struct cyclic_stream *stream = &streams->streams[i];
        if (!cyclic_stream_is_shown(stream) || is_superseded(streams, stream))
            continue;
        const picos cycle = configured_cycle(stream);
        if (cycle > 0 && origin == NEVER)
            origin = last_due(stream, cycle) -
                     nearest_multiple(last_due(stream, cycle) - stream->first_timestamp, cycle);
        cell->streams[cell->count++] = (struct captured_stream){
            .header = stream->header,
            .is_ethercat = stream->exchange != NULL,
            .id = stream->id,
            .frame_bytes = stream->frame_bytes,
            .cycle = cycle,
            .phase = cycle > 0 ? within_cycle(last_due(stream, cycle) - origin, cycle) : 0,
            .watchdog_factor = stream->own_factor,
            .provider = stream->provider,
            .datagrams = stream->datagrams};
    }
}
