#include "pfc_engine/procedure/conformance/custom_pause.h"

enum {
    TRIALS = 3
};

struct custom_pause custom_pause_of(const struct run *run, struct pause pause)
{
    const struct engine *engine = run_engine(run);
    struct custom_pause frame = {.undo = {.kind = pause.kind, .enabled = pause.enabled}};
    for (int priority = 0; priority < PRIORITIES; priority++) {
        frame.undo.enabled |= (uint8_t)((pause.quanta[priority] > 0) << priority);
        frame.undo.quanta[priority] = engine_release_quanta(engine);
    }
    pause_write(frame.bytes, &engine_abilities(engine, run_setup(run)->receiver)->mac, &pause);
    return frame;
}

void custom_pause_hold(struct run *run, const struct custom_pause *frame)
{
    engine_substitute_pauses(run_engine(run), frame->bytes, &frame->undo);
    trial_hold(run, HOLD_PLAIN);
}

struct custom_trial {
    struct egress_stream egress;
    const struct custom_pause *frame;
    bool should_stop;
};

static bool stops_as_it_should(void *context)
{
    struct custom_trial *trial = context;
    egress_start(&trial->egress);
    custom_pause_hold(trial->egress.run, trial->frame);
    const bool silent = egress_is_silent(&trial->egress);
    egress_stop(&trial->egress);
    return silent == trial->should_stop;
}

struct repeats custom_pause_try(struct run *run, const struct custom_pause *frame, int priority,
                                bool should_stop)
{
    struct custom_trial trial = {.frame = frame, .should_stop = should_stop};
    egress_open(&trial.egress, run, priority);
    const struct repeats repeats =
        should_stop ? repeat_trial(run, stops_as_it_should, &trial, TRIALS)
                    : repeat_trial_with_control(run, stops_as_it_should, &trial, TRIALS);
    egress_close(&trial.egress);
    return repeats;
}
