/* What the parts of the `cyclic` test share. */
#pragma once

#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/procedure/industrial/cell.h"

/* The main play of a cell. */
struct cyclic_findings {
    struct cell *cell;
    picos duration;
    int64_t burst_frames; /* 0 if it played alone */
    struct load_record load;
    struct track_record *records;
    struct track_record *by_wire; /* NULL unless it was also played by the NICs' time */
};

/* Whether the bursts put a device to the test, so that its keeping every cycle means something. */
bool cyclic_device_was_tried(const struct cyclic_findings *findings, size_t index);
/* Fills in one device's result. It is left unjudged unless the play was `valid`. */
void cyclic_describe_device(const struct cyclic_findings *findings, size_t index, bool valid,
                            struct result *result);
/* Adds the result about the load, and searches for the largest burst if the test asks for that. */
void cyclic_add_load_result(const struct cyclic_findings *findings);
