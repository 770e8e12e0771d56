/* A profile from a capture of a running PROFINET or EtherCAT network. */
#pragma once

#include "app/cli/options.h"

/* Whether the path is "-", for standard input, or a regular file that begins as a capture does.
 * `why_not` gets words that follow the file's name. */
bool import_is_capture(const char *path, struct error *why_not);
/* The file is the first operand. After an error, what was written is no profile. */
int import_capture(const struct options *options, FILE *profile, struct error *error);
