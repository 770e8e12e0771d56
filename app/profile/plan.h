/* --dry-run: what a run would do. */
#pragma once

#include <stdio.h>

#include "app/profile/profile.h"

void plan_write(const struct profile *profile, bool on_model, bool as_json, FILE *stream);
