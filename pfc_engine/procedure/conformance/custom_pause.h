/* A frame that a hold sends in place of the usual XOFF, and whether the DUT stops for it. */
#pragma once

#include "pfc_engine/procedure/conformance/repeated_trial.h"

struct custom_pause {
    uint8_t bytes[PAUSE_LENGTH];
    struct pause undo; /* a good frame that ends whatever it may have paused */
};

struct custom_pause custom_pause_of(const struct run *run, struct pause pause);
/* Begins a plain hold of it, inside a trial. */
void custom_pause_hold(struct run *run, const struct custom_pause *frame);
/* Repeats a trial of whether it stops a stream on that priority. */
struct repeats custom_pause_try(struct run *run, const struct custom_pause *frame, int priority,
                                bool should_stop);
