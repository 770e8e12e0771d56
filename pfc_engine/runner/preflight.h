/* Learns how the device and the ports behave, so that no test has to assume it. */
#pragma once

#include "pfc_engine/run/run.h"

/* Fills in the rest of the preflight, after link_check(). False if the device is never seen to
 * stop, which leaves nothing to measure. */
bool preflight_dut(struct run *run, struct error *obstacle);
/* Whether an earlier test may have set the device's watchdog off on the present priority. */
bool preflight_suspects_storm(const struct run *run);
/* If so, waits for that to pass. False, with the cause and the remedy, if it does not. */
bool preflight_await_recovery(struct run *run, struct error *obstacle);
