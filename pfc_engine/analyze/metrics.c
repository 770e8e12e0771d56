#include "pfc_engine/analyze/metrics.h"

#include "pfc_engine/formula/warning.h"
#include "pfc_engine/measure/metrics.h"

static const struct metric_description capture_metrics[] = {
    {"ce_frames", "marked CE", .sense = NEITHER_IS_WORSE},
    {"icrc_bad", "wrong ICRCs", .sense = HIGHER_IS_WORSE},
    {"total", "frames", .sense = NEITHER_IS_WORSE, .beside = "total_bytes"},
    {"total_bytes", "all frames, in bytes", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"joined_files", "files joined", .sense = NEITHER_IS_WORSE},
    {"captured_ms", "length of the capture", .sense = NEITHER_IS_WORSE},
    {"pfc", "PFC", .sense = NEITHER_IS_WORSE},
    {"pause", "PAUSE", .sense = NEITHER_IS_WORSE},
    {"roce", "RoCE", .sense = NEITHER_IS_WORSE},
    {"naks", "NAKs", .sense = HIGHER_IS_WORSE, .column = "NAKs"},
    {"cnp", "CNPs", .sense = NEITHER_IS_WORSE, .column = "CNPs"},
    {"icrc_unchecked", "ICRCs not captured", .sense = NEITHER_IS_WORSE},
    {"lldp", "LLDP", .sense = NEITHER_IS_WORSE},
    {"profinet_cyclic", "PROFINET, cyclic", .sense = NEITHER_IS_WORSE},
    {"ethercat", "EtherCAT", .sense = NEITHER_IS_WORSE},
    {"cut_frames", "cut short", .sense = NEITHER_IS_WORSE},
    {"fcs_frames", "with an FCS", .sense = NEITHER_IS_WORSE},
    {"fcs_bad", "wrong FCSs", .sense = HIGHER_IS_WORSE},
    {"steps_back", "timestamps that go backwards", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"invalid_pauses", "malformed pause frames", .sense = HIGHER_IS_WORSE, .place = IN_DETAILS},
    {"undecoded_frames", "frames that could not be decoded", .sense = NEITHER_IS_WORSE,
     .place = IN_DETAILS},
    {"roce_unfollowed_frames", "RoCE frames whose queue pair was not followed",
     .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {.include = warning_metrics},
    {0},
};

static const struct metric_description pause_response_metrics[] = {
    {.include = response_metrics},
    {"trials", "trials", .sense = NOT_COMPARED},
    {"response_if_constant_ns", "response, if constant", .sense = NEITHER_IS_WORSE},
    {"silence_ns", "silence", .sense = NEITHER_IS_WORSE, .column = "silence"},
    {"pause_asked_ns", "the pauses asked for", .sense = NEITHER_IS_WORSE},
    {"ignored_pauses", "pauses that were ignored", .sense = HIGHER_IS_WORSE, .place = IN_DETAILS,
     .leads = true},
    {"response_bound_ns", "what the slowest response can't have exceeded", .sense = HIGHER_IS_WORSE,
     .place = IN_DETAILS, .leads = true},
    {"early_resumes", "pauses that ended early", .sense = HIGHER_IS_WORSE, .place = IN_DETAILS},
    {"silence_excess_ns", "silence beyond what was asked for", .sense = NEITHER_IS_WORSE,
     .place = IN_DETAILS},
    {"voided_trials", "discarded trials", .sense = NOT_COMPARED, .place = IN_DETAILS},
    {.include = warning_metrics},
    {0},
};

static const struct metric_description activity_metrics[] = {
    {.include = pause_activity_metrics},
    {.include = warning_metrics},
    {0},
};

static const struct metric_description queue_pair_metrics[] = {
    {"reordered_frames", "out of order", .sense = HIGHER_IS_WORSE},
    {"ce_frames", "marked CE", .sense = NEITHER_IS_WORSE},
    {"icrc_bad", "wrong ICRCs", .sense = HIGHER_IS_WORSE},
    {"roce_frames", "frames", .sense = NEITHER_IS_WORSE, .column = "frames",
     .beside = "roce_bytes"},
    {"roce_bytes", "frames, in bytes", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"rate_bps", "rate", .sense = NEITHER_IS_WORSE, .column = "rate"},
    {"rate_pps", "frame rate", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"sequence_gaps", "sequence gaps", .sense = HIGHER_IS_WORSE, .column = "gaps"},
    {"missing_frames", "missing in them", .sense = HIGHER_IS_WORSE},
    {"repeated_frames", "sent again", .sense = NEITHER_IS_WORSE},
    {"connections", "connections", .sense = NEITHER_IS_WORSE},
    {"naks", "NAKs", .sense = HIGHER_IS_WORSE, .column = "NAKs"},
    {"rnr_naks", "receiver not ready", .sense = NEITHER_IS_WORSE},
    {"cnp", "CNPs", .sense = NEITHER_IS_WORSE, .column = "CNPs"},
    {"icrc_unchecked", "ICRCs not captured", .sense = NEITHER_IS_WORSE},
    {0},
};

static const struct metric_description dcbx_metrics[] = {
    {"dcbx_frames", "LLDP frames with these tables", .sense = NEITHER_IS_WORSE, .column = "frames"},
    {.include = warning_metrics},
    {0},
};

static const struct metric_description cyclic_metrics[] = {
    {"cycle_ns", "cycle", .sense = NEITHER_IS_WORSE},
    {"missed_cycles", "missed cycles", .sense = HIGHER_IS_WORSE, .column = "missed", .leads = true},
    {"longest_missed_run_cycles", "most missed in a row", .sense = HIGHER_IS_WORSE,
     .column = "in a row"},
    {"longest_gap_ns", "longest silence", .sense = NEITHER_IS_WORSE},
    {"jitter_ns", "jitter, most", .sense = HIGHER_IS_WORSE, .column = "jitter", .varies = true},
    {"cyclic_frames", "frames", .sense = NEITHER_IS_WORSE, .column = "frames"},
    {"unreturned_frames", "never came back", .sense = HIGHER_IS_WORSE, .leads = true},
    {"low_working_counter_frames", "low working counter", .sense = HIGHER_IS_WORSE},
    {0},
};

const struct result_kind analyze_results[] = {
    {"frames", capture_metrics},
    {"pause-response", pause_response_metrics},
    {"pause-activity", activity_metrics},
    {"roce", queue_pair_metrics},
    {"dcbx", dcbx_metrics},
    {"cyclic", cyclic_metrics},
    {0},
};
