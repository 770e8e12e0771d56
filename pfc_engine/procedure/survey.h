/* Learns how the device and the ports behave, so that no test has to assume it. */
#pragma once

#include "pfc_engine/procedure/run.h"

/* Fills in the rest of the survey, after wiring_check(). False if the device is never seen to
 * stop, which leaves nothing to measure. */
bool survey_device(struct run *run, struct error *obstacle);
