/* The ports' clocks. Each has its own origin, may have its own rate, and may be set by others. */
#pragma once

#include "traffic/clock.h"
#include "traffic/port.h"

/* Both clocks at one instant. */
struct clock_fix {
    picos from;
    picos to;
    picos noise; /* how far repeated fixes disagree */
    picos width; /* of the readings that it lies between; any bias is well under this */
};

/* Takes some tens of readings, each of which crosses the bus. False if a clock can't be read. */
bool clock_fix_take(struct port *from, struct port *to, struct clock_fix *fix);
/* For a reading of the first clock between two fixes. */
picos clock_convert(const struct clock_fix *before, const struct clock_fix *after, picos reading);

/* Whether one port's clock and stamps have kept time with the host. */
struct clock_watch {
    bool running;
    picos reading;
    struct span read_at; /* by the host's clock */
    picos oldest_stamp;  /* that a frame still to be received can have */
    struct span stamps;  /* the least and the greatest since */
};

/* `drained_at` is when the port last had no frame waiting. A port with no clock is not watched. */
void clock_watch_start(struct clock_watch *watch, struct port *port, struct clock *host,
                       picos drained_at);
/* False if the clock has stepped since by more than reading it can hide, or a stamp has wrapped. */
bool clock_watch_kept_time(const struct clock_watch *watch, struct port *port, struct clock *host);

static inline void clock_watch_stamp(struct clock_watch *watch, picos stamp)
{
    watch->stamps.low = min_i64(watch->stamps.low, stamp);
    watch->stamps.high = max_i64(watch->stamps.high, stamp);
}
