/* A profile from a capture of a running PROFINET or EtherCAT network. */
#pragma once

#include "app/cli/options.h"

/* Whether the path is a regular file that begins as a capture does. */
bool import_is_capture(const char *path);
/* The file is the first operand. After an error, what was written is no profile. */
int import_cell(const struct options *options, FILE *profile, struct error *error);
