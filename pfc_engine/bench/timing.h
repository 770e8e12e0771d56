/* Turns what a port can stamp into bounds on when a frame was on the wire. */
#pragma once

#include "pfc_engine/bench/bench.h"

enum timing_method {
    TIMING_HARDWARE,  /* the NIC stamps both ways */
    TIMING_RX_STAMPS, /* it stamps what arrives; its clock is read around a send */
    TIMING_SOFTWARE,  /* the CPU's clock is read around a send and a receive */
};

/* Which end of a frame a receive stamp marks. */
enum stamp_mark {
    MARK_UNKNOWN,
    MARK_START,
    MARK_END
};

struct timing {
    enum timing_method method;
    enum stamp_mark mark;
    /* The most that sending and receiving together usually take between the CPU and the wire. */
    picos host_latency;
};

const char *timing_description(const struct timing *timing);
/* The instant that the stamp marks. False if the frame lacks the stamp that the method needs. */
bool timing_stamp(const struct timing *timing, const struct bench *bench,
                  const struct arrival *arrival, struct span *stamp);
bool timing_frame_start(const struct timing *timing, const struct bench *bench,
                        const struct arrival *arrival, struct span *start);
/* The last bit of the frame that last asked the port for a transmit stamp, once it is known. */
bool timing_stamped_end(const struct bench *bench, size_t port, int64_t frame_bytes,
                        struct span *end);
/* Begins a hold of one XOFF. With TIMING_HARDWARE its end comes from timing_stamped_end();
 * otherwise it is given here. False if it could not be sent or timed. */
bool timing_send_xoff(const struct timing *timing, struct bench *bench, struct span *end);
/* Between a port's stamps and the device's connector, both ways. */
struct span timing_path(const struct timing *timing, const struct bench *bench, size_t port);
