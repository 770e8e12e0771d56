#include "pfc_engine/formula/metrics.h"

#include <stddef.h>

#include "pfc_engine/formula/warning.h"

static const struct metric_description formula_metrics[] = {
    {"required_frames", "required", .sense = NEITHER_IS_WORSE, .column = "required",
     .beside = "required_bytes"},
    {"required_bytes", "required, in bytes", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"max_cable_m", "longest safe cable", .sense = LOWER_IS_WORSE, .column = "max cable"},
    {"configured_bytes", "configured", .sense = LOWER_IS_WORSE, .column = "configured"},
    {"least_buffer_bytes", "required at best", .sense = NEITHER_IS_WORSE, .column = "best case"},
    {"required_buffer_bytes", "required headroom", .sense = HIGHER_IS_WORSE, .column = "required",
     .varies = true},
    {"max_cell_bytes", "enough in cells of up to", .sense = NEITHER_IS_WORSE, .column = "max cell"},
    {"safe_frame_bytes", "safe if no frame is under", .sense = HIGHER_IS_WORSE,
     .column = "min frame", .varies = true},
    {"max_small_packets_percent", "safe share of small frames", .sense = LOWER_IS_WORSE,
     .column = "max small", .varies = true},
    {"max_local_delay_ns", "longest safe delay in pausing", .sense = LOWER_IS_WORSE,
     .varies = true},
    {"headroom_bytes", "headroom, in bytes", .sense = LOWER_IS_WORSE, .place = IN_DETAILS},
    {"xoff_bytes", "XOFF point, in bytes", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"xon_bytes", "XON point, in bytes", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"cable_bytes", "in flight on the cable", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"worst_frame_bytes", "worst frame size", .sense = NOT_COMPARED, .place = IN_DETAILS},
    {"worst_factor", "buffer taken for each byte of the worst frame size", .sense = NOT_COMPARED,
     .place = IN_DETAILS},
    {.include = warning_metrics},
    {0},
};

const struct result_kind formula_results[] = {
    {NULL, formula_metrics},
    {0},
};
