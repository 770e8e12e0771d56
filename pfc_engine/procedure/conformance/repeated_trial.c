#include "pfc_engine/procedure/conformance/repeated_trial.h"

#include <stdarg.h>
#include <stdio.h>

#include "pfc_engine/fixture/nic_connection.h"

enum {
    WRONG_TO_FAIL = 3,
    TRIALS_AFTER_WRONG = 6
};

struct repeated_trial {
    bool (*behaves)(void *context);
    void *context;
    bool always_control;
    struct egress_stream control;
    bool right;
};

static void run_with_control(void *context)
{
    struct repeated_trial *trial = context;
    struct egress_stream *control = &trial->control;
    trial->right = trial->behaves(trial->context);
    if (engine_hold(control->engine)->active)
        engine_xon(control->engine);
    /* No pause of ours holds a stalled NIC's queue, and it has no stream to try one on. */
    if (nic_connection_only_receives(control->run))
        return;
    if ((!trial->right || trial->always_control) && trial_sound(control->run) &&
        !egress_obeys(control))
        trial_void(control->run, VOID_WATCHDOG);
}

bool repeats_prove_fault(struct repeats repeats)
{
    return repeats.wrong >= WRONG_TO_FAIL;
}

static struct repeats repeat_until_sure(struct run *run, struct repeated_trial trial, int wanted)
{
    struct repeats repeats = {.complete = true};
    egress_open(&trial.control, run, (int)run_setup(run)->traffic.priority);
    while (repeats.complete && !repeats_prove_fault(repeats) &&
           repeats.right + repeats.wrong <
               max_i64(wanted, repeats.wrong > 0 ? TRIALS_AFTER_WRONG : 0)) {
        repeats.complete = trials_run(run, run_with_control, &trial);
        repeats.right += repeats.complete && trial.right;
        repeats.wrong += repeats.complete && !trial.right;
    }
    egress_close(&trial.control);
    return repeats;
}

struct repeats repeat_trial(struct run *run, bool (*behaves)(void *context), void *context,
                            int wanted)
{
    return repeat_until_sure(run, (struct repeated_trial){behaves, .context = context}, wanted);
}

struct repeats repeat_trial_with_control(struct run *run, bool (*behaves)(void *context),
                                         void *context, int wanted)
{
    return repeat_until_sure(run, (struct repeated_trial){behaves, context, .always_control = true},
                             wanted);
}

bool repeats_judge(struct result *result, struct repeats repeats, const char *code,
                   const char *format, ...)
{
    char fault[RESULT_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof(fault), format, arguments);
    va_end(arguments);
    if (repeats_prove_fault(repeats))
        result_conclude_if_heavier(result, VERDICT_FAIL, code, "%s", fault);
    else if (repeats.wrong > 0)
        result_conclude_if_heavier(result, VERDICT_INCONCLUSIVE, "unconfirmed-fault",
                                   "In %d of %d trials, too few to be sure: %s", repeats.wrong,
                                   repeats.right + repeats.wrong, fault);
    return repeats.complete && repeats.wrong == 0;
}
