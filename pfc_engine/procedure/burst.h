/* Frames back to back from port a. Fillers go first, to keep the wire busy while the CPU loads the
 * ring, so that only the NIC limits the rate. */
#pragma once

#include "pfc_engine/procedure/held_queue.h"

/* Inside a trial: sends on until `total` frames have been sent since the restart. Returns when the
 * first of them was due on the wire, by the host's clock. */
picos burst_send(struct held_queue *queue, int64_t total);
/* The most that the last burst's frames waited for the CPU, in all. */
picos burst_idle_time(const struct held_queue *queue);
/* Whether that was under 1% of the burst. */
bool burst_kept_up(const struct held_queue *queue);

/* Between trials. Sends trains of fillers between two timed frames, to port b. */
struct line_rate line_rate_measure(struct run *run);
/* From the calibration if that tells, and else measured once, through the device. */
struct line_rate line_rate_of(struct run *run);
