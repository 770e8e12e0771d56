#include "pfc_engine/run/timing.h"

#include <stdlib.h>

/* Our allowance: this, and a part of the delay itself. */
#define LEAST_DRIFT (15 * NANOSECOND)
enum {
    DRIFT_ONE_IN = 50
};

const char *timing_name(enum timing_method method)
{
    static const char *const names[] = {[TIMING_AUTO] = "auto",
                                        [TIMING_HARDWARE] = "hardware",
                                        [TIMING_TAP] = "tap",
                                        [TIMING_MARKERS] = "markers",
                                        [TIMING_RX_TIMESTAMPS] = "send-time",
                                        [TIMING_SOFTWARE] = "software"};
    return names[method];
}

const char *timing_description(const struct timing *timing)
{
    const bool calibrated = timing_host_delay(timing) != NULL;
    switch (timing->method) {
    case TIMING_HARDWARE:
        return "hardware transmit and receive timestamps";
    case TIMING_TAP:
        return "hardware receive timestamps, and a tap on a third port";
    case TIMING_MARKERS:
        return "hardware receive timestamps, and markers through the device, whose forwarding "
               "latency was measured separately";
    case TIMING_RX_TIMESTAMPS:
        return calibrated
                   ? "hardware receive timestamps and a calibrated software send time (mean only)"
                   : "hardware receive timestamps and the NIC's clock, uncalibrated";
    default:
        return calibrated ? "the CPU's clock: calibrated software time (mean only)"
                          : "the CPU's clock, uncalibrated";
    }
}

bool timing_is_per_trial(const struct timing *timing)
{
    return timing->method < TIMING_RX_TIMESTAMPS;
}

const struct host_delay *timing_host_delay(const struct timing *timing)
{
    const struct calibration *calibration = timing->calibration;
    if (!calibration || timing->method == TIMING_TAP)
        return NULL;
    const struct host_delay *delay = &calibration->send;
    if (timing->method == TIMING_HARDWARE)
        delay = &calibration->timestamp_depth;
    else if (timing->method == TIMING_SOFTWARE)
        delay = &calibration->loop;
    return delay->known ? delay : NULL;
}

const struct calibration *timing_calibration_of(const struct timing *timing,
                                                const struct engine *engine, size_t port)
{
    const struct calibration *calibration = timing->calibration;
    /* Port b always has a calibration of its own. The further ports are taken to be like port a. */
    if (!calibration || (calibration->a_is_unlike && port != engine_config(engine)->receiver))
        return NULL;
    return calibration->ports[0].speed_bps == engine_speed(engine, port) ? calibration : NULL;
}

picos timing_drift_allowance(const struct host_delay *delay)
{
    return LEAST_DRIFT + max_i64(0, delay->mean.high) / DRIFT_ONE_IN;
}

bool timing_timestamp(const struct timing *timing, const struct engine *engine,
                      const struct arrival *arrival, struct span *timestamp)
{
    if (timing->method == TIMING_SOFTWARE)
        *timestamp = arrival->seen;
    else if (arrival->frame->timestamped)
        *timestamp = port_timestamp_bounds(engine_abilities(engine, arrival->port),
                                           arrival->frame->timestamp);
    else
        return false;
    return true;
}

bool timing_frame_start(const struct timing *timing, const struct engine *engine,
                        const struct arrival *arrival, struct span *start)
{
    if (!timing_timestamp(timing, engine, arrival, start))
        return false;
    if (timing->mark == MARK_START)
        return true;
    const picos length =
        wire_time((int64_t)arrival->frame->length + FCS_BYTES, engine_speed(engine, arrival->port));
    start->low -= length;
    if (timing->mark == MARK_END)
        start->high -= length;
    return true;
}

bool timing_timestamped_end(const struct engine *engine, size_t port, int64_t frame_bytes,
                            struct span *end)
{
    picos start = 0;
    if (!port_tx_timestamp(engine_port(engine, port), &start))
        return false;
    const picos error = engine_abilities(engine, port)->timestamp_error;
    *end = span_shift((struct span){start - error, start + error},
                      wire_time(frame_bytes, engine_speed(engine, port)));
    return true;
}

struct span timing_path(const struct engine *engine, size_t port)
{
    const struct span cable = cable_time_range(engine_config(engine)->ports[port].cable_mm);
    return (struct span){2 * cable.low, 2 * cable.high};
}

struct span timing_timestamp_depth(const struct timing *timing, const struct engine *engine,
                                   size_t port)
{
    const picos allowed = engine_abilities(engine, port)->timestamp_depth;
    const struct host_delay *measured = timing_host_delay(timing);
    if (allowed == 0 || !measured || !timing_calibration_of(timing, engine, port))
        return (struct span){0, allowed};
    const picos drift = timing_drift_allowance(measured);
    return (struct span){measured->least - drift, measured->usual_most + drift};
}

/* Its bounds must also rule out the other spacing. */
static bool is_near(struct span spacing, picos expected, picos other)
{
    return llabs(span_middle(spacing) - expected) <= llabs(other - expected) / 5 * 2 &&
           (other < spacing.low || other > spacing.high);
}

/* Between starts lies the earlier frame's slot, and between ends the later one's. */
enum timestamp_mark timing_read_mark(const struct span timestamps[3], picos large_slot,
                                     picos small_slot)
{
    const struct span first = span_between(timestamps[0], timestamps[1]);
    const struct span second = span_between(timestamps[1], timestamps[2]);
    if (is_near(first, large_slot, small_slot) && is_near(second, small_slot, large_slot))
        return MARK_START;
    if (is_near(first, small_slot, large_slot) && is_near(second, large_slot, small_slot))
        return MARK_END;
    return MARK_UNKNOWN;
}
