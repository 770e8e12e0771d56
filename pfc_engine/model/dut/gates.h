/* The transmission gates of an egress port (IEEE 802.1Qbv), which run by the switch's own clock. */
#pragma once

#include "pfc_engine/model/sim/sim.h"

/* All zeros for a port whose gates are always open. */
struct gates {
    struct gate_list list; /* with its durations in the model's time */
    picos phase;           /* how far into a cycle the model's time begins */
    bool has_guard_band;   /* a frame starts only if it will be over before its gate closes */
};

void gates_init(struct gates *gates, const struct sim *sim);
/* The first time from `from` on at which a frame may start that takes the wire for `slot`. NEVER if
 * no window will do. */
picos gates_next_start(const struct gates *gates, int priority, picos from, picos slot);

static inline bool gates_are_scheduled(const struct gates *gates)
{
    return gates->list.entries.count > 0;
}
