/* The testers and switches that the model can play by name. A preset is only values for `model`
 * keys, so any key that a profile gives overrides its part. */
#pragma once

#include "app/profile/profile.h"

/* By enum model_nic; ends with NULL. */
extern const char *const preset_nics[];

/* Once the ports are settled. A rehearsal that names no presets gets those of its links' speed. */
void presets_apply(struct profile *profile);
