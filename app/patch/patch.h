/* The least change to a SONiC switch's buffer tables that gives it enough headroom. */
#pragma once

#include "app/cli/options.h"
#include "app/vendor/vendor.h"

/* Writes an RFC 6902 patch of the file that --against names, and judges the script's result. That
 * fails if the buffer can't hold the change, and is inconclusive if a fault remains. */
int patch_write(const struct options *options, const struct designs *designs, struct script *script,
                struct error *error);
