#include "traffic/frame/profinet.h"

#define COUNTER_PERIOD (65536 * PROFINET_TICK)

void profinet_build(struct cyclic_frame *frame, const struct profinet_spec *spec)
{
    const size_t id = cyclic_begin(frame, spec->ethernet, ETHERTYPE_PROFINET, spec->frame_bytes);
    const size_t trailer = spec->frame_bytes - FCS_BYTES - PROFINET_TRAILER_BYTES;
    put_be16(frame->bytes + id, spec->frame_id);
    cyclic_put_mark(frame, id + PROFINET_ID_BYTES, spec->stream);
    frame->bytes[trailer + 2] = PROFINET_PRIMARY | PROFINET_DATA_VALID | PROFINET_STATION_HEALTHY |
                                (spec->running ? PROFINET_PROVIDER_RUNNING : 0);
    frame->template.counter_offset = (uint16_t)trailer;
    frame->template.counter_step = (uint16_t)(spec->cycle / PROFINET_TICK);
}

bool profinet_id_is_cyclic(uint16_t frame_id)
{
    /* Class 3 and the time-aware streams; more of those; class 1 and its legacy range. */
    return (frame_id >= 0x0100 && frame_id <= 0x2fff) ||
           (frame_id >= 0x3800 && frame_id <= 0x3fff) ||
           (frame_id >= PROFINET_FIRST_RT_ID && frame_id <= 0xfbff);
}

bool profinet_parse_cyclic(const struct ethernet_frame *frame, struct profinet_view *view)
{
    if (frame->header.ethertype != ETHERTYPE_PROFINET ||
        frame->payload_length < PROFINET_ID_BYTES + PROFINET_TRAILER_BYTES)
        return false;
    const uint8_t *trailer = frame->payload + frame->payload_length - PROFINET_TRAILER_BYTES;
    *view = (struct profinet_view){get_be16(frame->payload), get_be16(trailer), trailer[2]};
    return profinet_id_is_cyclic(view->frame_id);
}

picos profinet_counted_time(uint16_t earlier, uint16_t later, picos gap)
{
    /* A receiver takes any longer step for a step back. */
    const picos longest_step = 61440 * PROFINET_TICK;
    const picos step = (uint16_t)(later - earlier) * PROFINET_TICK;
    if (step > longest_step && gap < COUNTER_PERIOD / 2)
        return 0;
    return step + max_i64(0, gap - step + COUNTER_PERIOD / 2) / COUNTER_PERIOD * COUNTER_PERIOD;
}
