#include "pfc_engine/generate/metrics.h"

#include "pfc_engine/formula/warning.h"
#include "pfc_engine/measure/metrics.h"

static const struct metric_description sending_metrics[] = {
    {"tx_frames", "sent", .sense = NEITHER_IS_WORSE, .column = "sent"},
    {"tx_pps", "rate", .sense = NEITHER_IS_WORSE, .column = "rate", .beside = "tx_wire_bps"},
    {"tx_wire_bps", "rate, with preambles and gaps", .sense = NEITHER_IS_WORSE,
     .place = IN_DETAILS},
    {"requested_pps", "asked for", .sense = NEITHER_IS_WORSE},
    {"late_frames", "late", .sense = NEITHER_IS_WORSE, .column = "late"},
    {"late_max_ns", "late by at most", .sense = NEITHER_IS_WORSE},
    {"paused_ns", "paused by the device", .sense = NEITHER_IS_WORSE},
    {"rx_frames", "received", .sense = NEITHER_IS_WORSE, .column = "received"},
    {0},
};

static const struct metric_description stream_metrics[] = {
    {.include = sending_metrics},
    {"lost_frames", "lost", .sense = HIGHER_IS_WORSE, .column = "lost", .leads = true},
    {"reordered_frames", "out of order", .sense = HIGHER_IS_WORSE},
    {"duplicate_frames", "duplicates", .sense = HIGHER_IS_WORSE},
    {"ce_frames", "marked CE", .sense = NEITHER_IS_WORSE},
    {"icrc_bad", "wrong ICRCs", .sense = HIGHER_IS_WORSE},
    {.include = latency_metrics},
    {0},
};

static const struct metric_description total_metrics[] = {
    {.include = stream_metrics},
    {"rx_pause_frames", "pauses received", .sense = NEITHER_IS_WORSE},
    {"rx_pps", "rate received", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"tester_drops", "dropped by the tester's own ports", .sense = NOT_COMPARED,
     .place = IN_DETAILS},
    {.include = warning_metrics},
    {0},
};

static const struct metric_description pause_stream_metrics[] = {
    {"tx_frames", "sent", .sense = NEITHER_IS_WORSE, .column = "sent"},
    {"late_frames", "late", .sense = NEITHER_IS_WORSE, .column = "late"},
    {"late_max_ns", "late by at most", .sense = NEITHER_IS_WORSE},
    {"storm_ns", "storm lasted", .sense = NEITHER_IS_WORSE},
    {.include = hold_metrics},
    {"leaked_frames", "sent through our XOFF", .sense = HIGHER_IS_WORSE, .varies = true},
    {0},
};

static const struct metric_description replay_metrics[] = {
    {.include = sending_metrics},
    {"capture_frames", "in the capture", .sense = NEITHER_IS_WORSE},
    {"left_out_frames", "left out of each loop", .sense = NEITHER_IS_WORSE, .column = "left out"},
    {"padded_frames", "padded in each loop", .sense = NEITHER_IS_WORSE},
    {0},
};

const struct result_kind generate_results[] = {
    {"generate", total_metrics},
    {"stream", stream_metrics},
    {"replay", replay_metrics},
    {"pause-stream", pause_stream_metrics},
    {0},
};
