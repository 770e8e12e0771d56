/* The cycle of a port's gates, from the traces of its priorities. */
#pragma once

#include "pfc_engine/measure/gate_trace.h"

/* Both are by the receiver's clock, whose rate is not quite the DUT's. */
struct gate_cycle {
    double length; /* in picoseconds, finely enough to count thousands of cycles by it */
    struct span bounds;
};

struct cycle_search {
    picos longest;    /* each trace must cover at least twice this */
    picos resolution; /* of the traces */
    double noise;     /* the share of the closed time that may fail to repeat, by chance */
};

/* Roughly, the shortest time after which every trace repeats itself. 0 if there is none. */
picos gate_cycle_find(const struct gate_trace *traces, size_t count, struct cycle_search search);
/* Whether the traces mostly repeat themselves after that time. */
bool gate_cycle_fits(const struct gate_trace *traces, size_t count, picos cycle, picos resolution);
/* Follows the openings over ever more cycles, up to the traces' whole length. `resolution` is by
 * how much an opening may be out of place. */
struct gate_cycle gate_cycle_refine(const struct gate_trace *traces, size_t count, picos rough,
                                    picos resolution);
