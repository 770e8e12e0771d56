/* Gives a schedule's frames launch times by their port's clock, for a NIC that holds each frame
 * back until then. The NIC keeps the time, as with wire pacing, and the wire stays free of fillers.
 */
#pragma once

#include "traffic/port/clock.h"
#include "traffic/port/port.h"

struct launch_clock {
    struct port *port;
    struct clock *host;
    picos start; /* of the schedule, by the port's clock */
    picos ahead; /* the most that the port's clock was ahead of the host's, when last read */
    picos read_at;
    picos wire_free; /* when the last frame ends, counted from the start */
};

/* `start` is by the host's clock. False if the port's can't be read. */
bool launch_clock_start(struct launch_clock *clock, struct port *port, struct clock *host,
                        picos start);
/* By when the port must have a frame that is to leave so long after the start, by the host's clock.
 * The two clocks drift apart, so this reads the port's now and then. */
picos launch_clock_deadline(struct launch_clock *clock, picos after_start, picos now);
