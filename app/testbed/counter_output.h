/* The counts in what a device's commands print, each under a name. */
#pragma once

#include "pfc_engine/run/device_host.h"

/* Reads any mixture of JSON, SONiC's tables and lines like those of `ethtool -S`, and passes over
 * all other text. The text is overwritten. The error can follow "The command". */
int counter_output_parse(char *text, struct counters *counters, struct error *error);

/* The name is cut to fit. */
void counters_add(struct counters *counters, const char *name, double value);
