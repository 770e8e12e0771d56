/* The `config` command with which a failed run ends. */
#pragma once

#include "app/cli/options.h"
#include "app/profile/profile.h"
#include "app/render/document.h"

/* One line for a shell, which the caller frees. NULL unless more headroom would mend a failure, and
 * the switch's buffer can hold it. */
char *remedy_command(const struct options *options, const struct profile *profile,
                     const struct document *document);
