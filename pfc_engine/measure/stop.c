#include "pfc_engine/measure/stop.h"

void stop_watch_reset(struct stop_watch *watch, int64_t speed_bps, int64_t frame_bytes,
                      picos jitter)
{
    watch->speed_bps = speed_bps;
    watch->jitter = jitter;
    watch->frame_bytes = frame_bytes;
    watch->frames = 0;
    watch->widest_spacing = 0;
    watch->has_pause = false;
    watch->backlog_overrun = false;
    watch->in_flight = (struct count_range){0, 0};
}

/* Returns whether the frame may have been in flight. */
static bool count_in_flight(struct stop_watch *watch, struct span start)
{
    const struct span end = span_shift(start, wire_time(watch->frame_bytes, watch->speed_bps));
    const struct span after_pause = span_between(watch->pause_end, end);
    watch->in_flight.low += after_pause.low > 0;
    watch->in_flight.high += after_pause.high > 0;
    return after_pause.high > 0;
}

void stop_watch_frame(struct stop_watch *watch, struct span start)
{
    if (watch->frames == 0)
        watch->first_start = start;
    else
        watch->widest_spacing = max_i64(watch->widest_spacing,
                                        span_between(watch->last_start, start).low - watch->jitter);
    watch->last_start = start;
    if (watch->has_pause)
        count_in_flight(watch, start);
    else
        watch->backlog[watch->frames % STOP_BACKLOG] = start;
    watch->frames++;
}

void stop_watch_pause(struct stop_watch *watch, struct span end)
{
    watch->has_pause = true;
    watch->pause_end = end;
    const int64_t oldest = max_i64(0, watch->frames - STOP_BACKLOG);
    int64_t frame = watch->frames - 1;
    while (frame >= oldest && count_in_flight(watch, watch->backlog[frame % STOP_BACKLOG]))
        frame--;
    watch->backlog_overrun = frame >= 0 && frame < oldest;
}

bool stop_watch_read(const struct stop_watch *watch, struct stop *stop)
{
    if (!watch->has_pause || watch->backlog_overrun || watch->frames < 2)
        return false;
    const picos slot = slot_time(watch->frame_bytes, watch->speed_bps);
    /* Coarse stamps can hide each gap, but not their sum. */
    const picos mean_spacing =
        (span_between(watch->first_start, watch->last_start).low - watch->jitter) /
        (watch->frames - 1);
    const picos spacing = max_i64(slot, max_i64(watch->widest_spacing, mean_spacing));

    struct span delay = span_between(watch->pause_end, watch->last_start);
    delay.high += spacing;
    const picos drift = max_i64(0, delay.high) / CLOCK_TOLERANCE_ONE_IN;
    *stop = (struct stop){
        .loop_delay = {delay.low - drift, delay.high + drift},
        .spacing = spacing,
        .steady = spacing <= slot + slot / 2 + LINE_CODING_GAP && delay.high >= 0,
        .in_flight = watch->in_flight,
    };
    return true;
}
