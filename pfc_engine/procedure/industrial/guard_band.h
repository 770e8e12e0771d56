/* Do the largest best-effort frames stay out of the other priorities' windows? */
#pragma once

#include "pfc_engine/procedure/industrial/gate_probe.h"

struct guard_band {
    const struct gate_findings *found;
    int best_effort;
    const struct arcs *declared; /* the windows of that priority; NULL if there is no schedule */
    picos start_doubt;           /* how far those may lie from where they were put */
    picos max_overrun;           /* may be UNSET */
};

/* Adds the overrun to the result of the best-effort priority, and judges it if a schedule or a
 * limit is given. Does nothing if no other gate is open while that one is closed. */
void guard_band_check(const struct guard_band *band, struct result *result);
