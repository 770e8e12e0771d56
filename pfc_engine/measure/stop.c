#include "pfc_engine/measure/stop.h"

void stop_watch_reset(struct stop_watch *watch, int64_t speed_bps, int64_t frame_bytes,
                      picos jitter)
{
    watch->speed_bps = speed_bps;
    watch->jitter = jitter;
    stop_watch_resize(watch, frame_bytes);
    watch->frames = 0;
    watch->slots = watch->widest_idle = 0;
    watch->has_pause = false;
    watch->backlog_overrun = false;
    watch->in_flight = watch->in_flight_bytes = (struct count_range){0, 0};
}

void stop_watch_resize(struct stop_watch *watch, int64_t frame_bytes)
{
    watch->frame_bytes = frame_bytes;
    watch->frame_time = wire_time(frame_bytes, watch->speed_bps);
    watch->slot = slot_time(frame_bytes, watch->speed_bps);
}

/* Returns whether the frame may have been in flight. */
static bool count_in_flight(struct stop_watch *watch, struct span start)
{
    const struct span end = span_shift(start, watch->frame_time);
    const struct span after_pause = span_between(watch->pause_end, end);
    watch->in_flight.low += after_pause.low > 0;
    watch->in_flight.high += after_pause.high > 0;
    watch->in_flight_bytes.low += after_pause.low > 0 ? watch->frame_bytes : 0;
    watch->in_flight_bytes.high += after_pause.high > 0 ? watch->frame_bytes : 0;
    return after_pause.high > 0;
}

void stop_watch_frame(struct stop_watch *watch, struct span start)
{
    if (watch->frames == 0) {
        watch->first_start = start;
    } else {
        const picos spacing = span_between(watch->last_start, start).low - watch->jitter;
        watch->widest_idle = max_i64(watch->widest_idle, spacing - watch->last_slot);
        watch->slots += watch->last_slot;
    }
    watch->last_start = start;
    watch->last_slot = watch->slot;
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
    const picos slot = watch->last_slot;
    /* Coarse stamps can hide each gap, but not their sum. */
    const picos mean_idle =
        (span_between(watch->first_start, watch->last_start).low - watch->jitter - watch->slots) /
        (watch->frames - 1);
    const picos spacing = slot + max_i64(watch->widest_idle, mean_idle);

    struct span delay = span_between(watch->pause_end, watch->last_start);
    delay.high += spacing;
    const picos drift = max_i64(0, delay.high) / CLOCK_TOLERANCE_ONE_IN;
    *stop = (struct stop){
        .loop_delay = {delay.low - drift, delay.high + drift},
        .spacing = spacing,
        .steady = spacing <= slot + slot / 2 + LINE_CODING_GAP && delay.high >= 0,
        .in_flight = watch->in_flight,
        .in_flight_bytes = watch->in_flight_bytes,
    };
    return true;
}
