/* Turns what a port can timestamp into bounds on when a frame was on the wire. */
#pragma once

#include "pfc_engine/config/calibration.h"
#include "pfc_engine/config/setup.h"
#include "traffic/engine/engine.h"

struct timing {
    enum timing_method method; /* never TIMING_AUTO */
    enum timestamp_mark mark;
    /* The most that sending and receiving together usually take between the CPU and the wire. */
    picos host_latency;
    const struct calibration *calibration; /* may be NULL */
    /* For TIMING_MARKERS: from a marker's leaving port b until port a timestamps it. */
    struct span forwarding;
    picos forwarding_jitter; /* with TIMING_TAP, by how much the two NICs may differ */
};

const char *timing_name(enum timing_method method);
const char *timing_description(const struct timing *timing);
/* Whether each trial is timed free of the host's jitter, so that their spread is the device's. */
bool timing_is_per_trial(const struct timing *timing);
/* The calibrated delay that the method takes out, or NULL. */
const struct host_delay *timing_host_delay(const struct timing *timing);
/* The calibration if it was made with that kind of port, at its speed; or else NULL. */
const struct calibration *timing_calibration_of(const struct timing *timing,
                                                const struct engine *engine, size_t port);
/* By how much a calibrated delay may have moved since it was calibrated. */
picos timing_drift_allowance(const struct host_delay *delay);

/* The instant that the timestamp marks. False if the frame lacks the timestamp that the method
 * needs. */
bool timing_timestamp(const struct timing *timing, const struct engine *engine,
                      const struct arrival *arrival, struct span *timestamp);
bool timing_frame_start(const struct timing *timing, const struct engine *engine,
                        const struct arrival *arrival, struct span *start);
/* The last bit of the frame that last asked the port for a transmit timestamp, once it is known. */
bool timing_timestamped_end(const struct engine *engine, size_t port, int64_t frame_bytes,
                            struct span *end);
/* The port's cable, both ways. */
struct span timing_path(const struct engine *engine, size_t port);
/* With TIMING_HARDWARE: how far its two timestamps together lie inside its connector. */
struct span timing_timestamp_depth(const struct timing *timing, const struct engine *engine,
                                   size_t port);

/* From the timestamps of a large, a small and a large frame that came back to back. */
enum timestamp_mark timing_read_mark(const struct span timestamps[3], picos large_slot,
                                     picos small_slot);
