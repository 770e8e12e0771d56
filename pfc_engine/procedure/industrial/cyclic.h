/* What the parts of the `cyclic` test share. */
#pragma once

#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/procedure/industrial/fieldbus.h"

/* The main trial. */
struct cyclic_findings {
    struct fieldbus *bus;
    picos duration;
    int64_t burst_frames; /* 0 if it ran without load */
    struct background_record load;
    picos outage; /* the longest that nothing arrived, if no queue explains it; else 0 */
    struct cycle_totals *totals;
    struct cycle_totals *by_wire; /* NULL unless it was also run by the NICs' clocks */
};

/* Whether the bursts put an IO device to the test, so that its keeping every cycle means something.
 */
bool cyclic_device_was_tried(const struct cyclic_findings *findings, size_t index);
/* Fills in one IO device's result. It is left unjudged unless the trial was `valid`. */
void cyclic_describe_device(const struct cyclic_findings *findings, size_t index, bool valid,
                            struct result *result);
/* Adds the result about the load, and searches for the largest burst if the test asks for that. */
void cyclic_add_load_result(const struct cyclic_findings *findings);
