/* A fault of the tester is never a verdict on the device: a trial that can't be trusted is
 * discarded (voided), counted and repeated, within a budget. */
#pragma once

#include "pfc_engine/result/result.h"
#include "traffic/engine/flow.h"
#include "traffic/engine/hold_commands.h"
#include "traffic/engine/links.h"

enum void_cause {
    VOID_NONE,
    /* What a procedure sees. */
    VOID_NOTHING_ARRIVED,
    VOID_LEAK,
    VOID_STALL_LAPSED,
    VOID_UNEXPECTED_LOSS,
    VOID_STRAY_FRAMES,
    VOID_UNSTEADY_OUTPUT,
    VOID_NO_XOFF,
    VOID_TOO_FAST,
    VOID_WATCHDOG,
    VOID_NO_TIMESTAMP,
    VOID_RATE_NOT_REACHED,
    VOID_HOST_STALL,
    VOID_PORT_BLOCKED,
    /* What the testbed sees, which explains any of the above and so takes their place. */
    VOID_HOLD_LAPSED,
    VOID_FOREIGN_FRAMES,
    VOID_COUNTER_CLEARED,
    VOID_COUNTER_UNREAD,
    VOID_CLOCK_STEP,
    VOID_LATE_READS,
    VOID_TESTER_DROPS,
    VOID_LINK_FLAP,
    VOID_LINK_SPEED,
    VOID_HOLD_TOO_LONG,
    VOID_COMMAND_FAILED,
    VOID_HALTED,
    VOID_CAUSES,
};

struct run;

/* The trials since trials_reset(). */
struct trials {
    enum void_cause cause; /* of the one in progress */
    int64_t valid;
    int64_t voided[VOID_CAUSES];
    int64_t voided_in_a_row;
    picos wasted;
    struct hold_record holds;
    int64_t leaked_frames; /* came out during a hold, in trials that were then voided */
    int64_t ignored_holds; /* that the device sent on through, although they had not lapsed */
    enum void_cause gave_up_on;
};

const struct trials *run_trials(const struct run *run);
/* Starts the counts and the budget for one result. */
void trials_reset(struct run *run);
/* Runs `body` until a run of it stands. Returns false if it had to give up. After each run any
 * hold is ended, its terms are the usual ones again, and no listener is left. */
bool trials_run(struct run *run, void (*body)(void *context), void *context);

/* The first cause sticks. */
void trial_void(struct run *run, enum void_cause cause);
/* For a command to the DUT's host or to our own NIC that has failed, which ends the series. */
void trial_command_failed(struct run *run, const struct error *error);
/* The same, between trials. */
void trials_give_up(struct run *run, const struct error *error);
/* Takes back a cause that the caller has found to be harmless, if it is the trial's. */
void trial_forgive(struct run *run, enum void_cause cause);
/* Frames came out during a hold. It was `ignored` if the DUT sent on although it had not lapsed. */
void trial_count_leak(struct run *run, int64_t frames, bool ignored);
/* Whether it is worth going on. Cheap enough for a hold. */
bool trial_alive(struct run *run);
void trial_check_drops(struct run *run);
/* Also asks the ports about drops, their links and their clocks. */
bool trial_sound(struct run *run);

/* After a wait in which the ports were not read, and nothing that counts was on its way: forgives
 * what they dropped meanwhile, and our late READs. Call trial_check_drops() before the wait. */
void trial_catch_up(struct run *run);

/* From port b. These void the trial if it would not take the frame. */
void trial_hold(struct run *run, enum hold_style style);
void trial_send_pause(struct run *run, struct pause pause);

/* Adds the counts of voided trials. */
void trials_describe(const struct run *run, struct result *result);
/* For a result's name of a cause: a clause that can follow "because", or NULL if it is unknown. */
const char *trial_cause_in_words(const char *name);
/* After trials_run() gave up: the cause and the remedy, for result_conclude_from(). */
void trials_explain(const struct run *run, struct error *explanation);
