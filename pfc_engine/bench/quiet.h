/* Waiting for frames of which some may never come. */
#pragma once

#include "pfc_engine/bench/bench.h"

/* Makes passes until nothing has happened for `quiet`, counted from `since` at the earliest.
 * `latest` gives when something last did, or NEVER once there is nothing to wait for. A pass that
 * ends late may still have brought frames, so a stall of ours does not end the wait. */
void quiet_await(struct bench *bench, picos since, picos quiet, picos (*latest)(void *context),
                 void *context);
/* Until no frame of any flow has arrived for `quiet`. */
void quiet_await_flows(struct bench *bench, picos since, picos quiet);
