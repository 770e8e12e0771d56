/* The steps of a calibration. Each adds its figures to `result` unless that is NULL. */
#pragma once

#include "pfc_engine/run/run.h"

/* The longest that a frame takes round a loopback, on a host that stalls. */
#define LOOPBACK_TIMEOUT (100 * MILLISECOND)

/* Notes whether pauses sent from one port show at the other, as frames or in a counter. False if
 * reads of that counter keep failing. */
bool loopback_prove_pauses(struct engine *engine, size_t from, size_t to,
                           struct calibrated_port *sender, struct calibrated_port *receiver);

/* Also finds the calibration's mark. False if too many frames were lost. */
bool loopback_time_delays(struct run *run, struct calibration *calibration, struct result *result);
/* Needs the preflight's `timing`. Times port a's NIC as it obeys the pauses of port b, if it can.
 */
void loopback_time_obeying(struct run *run, struct calibration *calibration, int64_t frame_bytes);
/* Needs the preflight's `timing`. Notes whether the fillers of one port take up its wire. */
void loopback_prove_fillers(struct run *run, size_t from, size_t to,
                            struct calibrated_port *sender);
/* The percentage of its link that the slower port fills while both send large fillers. */
double loopback_send_from_both(struct run *run);

picos loopback_watch_stalls(struct engine *engine);
void loopback_find_rates(struct run *run, struct result *result);
/* In a run of its own, since this step alone uses all of the request's cores. */
void loopback_find_receive_rate(const struct run_request *request, struct calibration *calibration);

/* Adds the table of the tests that this host can run, with the summary's verdict. */
void scope_describe(const struct run *run, int64_t smallest_frame,
                    const struct calibration *calibration, const struct result *summary,
                    struct results *results);
