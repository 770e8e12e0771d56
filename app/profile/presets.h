/* The testers and switches that the model can play by name. A preset is only values for `model`
 * keys, so any key that a profile gives overrides its part. */
#pragma once

#include "app/profile/profile.h"

/* By enum model_nic; ends with NULL. */
extern const char *const preset_nics[];

/* Once the ports are settled. A rehearsal that names no presets gets those of its links' speed. */
void presets_apply(struct profile *profile);
/* Afterwards: replaces a preset's value of a key that is one number, within the key's range. It too
 * leaves alone a key that the profile gives. */
void presets_replace(struct profile *profile, const char *path, int64_t value);
