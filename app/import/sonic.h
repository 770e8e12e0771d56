/* A profile from a SONiC switch's configuration. */
#pragma once

#include "app/cli/options.h"

/* The file is the first operand. After an error, what was written is no profile. */
int import_sonic(const struct options *options, FILE *profile, struct error *error);
