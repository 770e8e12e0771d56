/* From one port's clock to another's. Each has its own origin, and may have its own rate. */
#pragma once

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
