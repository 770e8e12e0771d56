/* What the options of `analyze` say about its captures. It reads no profile, so its --set has a few
 * keys of its own. */
#pragma once

#include "app/cli/options.h"
#include "pfc_engine/analyze/settings.h"

/* `settings` comes with what the capture's own comment says, and the options take precedence. */
int analyze_settings_read(const struct options *options, struct capture_settings *settings,
                          struct error *error);
void analyze_settings_write_keys(FILE *stream);
