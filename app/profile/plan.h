/* --dry-run: what a run would do. */
#pragma once

#include <stdio.h>

#include "app/profile/profile.h"

enum plan_form {
    PLAN_AS_TEXT,
    PLAN_AS_JSON,
    PLAN_TO_STORE /* as text, without the shell commands */
};

void plan_write(const struct profile *profile, bool on_model, enum plan_form form, FILE *stream);
/* On standard error: which shell commands are about to be used, and where each was given. */
void plan_announce_commands(const struct profile *profile);
