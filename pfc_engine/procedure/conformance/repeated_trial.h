/* Trials in which the DUT does either the right thing or the wrong one. One wrong trial prevents a
 * pass, and only a repeated one fails. */
#pragma once

#include "pfc_engine/fixture/egress_stream.h"
#include "pfc_engine/measure/estimate.h"

struct repeats {
    int right;
    int wrong;
    bool complete; /* false if the trials were given up */
};

/* Runs `behaves` as a trial `wanted` times or, once it has returned false, until that is confirmed
 * or outvoted. A wrong trial counts only if the DUT then still obeys a plain pause, which rules out
 * a watchdog that has fired. */
struct repeats repeat_trial(struct run *run, bool (*behaves)(void *context), void *context,
                            int wanted);
/* The same, but a right trial needs that control too. It is for a pause that must be ignored, since
 * a DUT that ignores every pause would seem to behave. */
struct repeats repeat_trial_with_control(struct run *run, bool (*behaves)(void *context),
                                         void *context, int wanted);
bool repeats_prove_fault(struct repeats repeats);
/* If a trial was wrong, concludes so, unless the result has as heavy a verdict. The format says
 * what the DUT did, and the remedy. Returns whether the trials were complete, and all right. */
bool repeats_judge(struct result *result, struct repeats repeats, const char *code,
                   const char *format, ...) PRINTF_LIKE(4);
