/* --soak: a profile again and again, each round in a process and a folder of its own. */
#pragma once

#include "app/cli/conclude.h"
#include "app/profile/profile.h"

/* Runs the profile once, and writes to the options' `out`. */
typedef enum exit_status soak_round(const struct options *options, struct profile *profile);

/* `profile` is resolved. */
enum exit_status soak_run(const struct options *options, struct profile *profile,
                          soak_round *round);
