/* Only the files of this folder include this. */
#pragma once

#include "pfc_engine/run/run.h"

/* What the ports had said when the trial in progress began, or when they were last asked. */
struct port_answers {
    uint64_t drops;
    uint64_t link_changes;
    uint64_t failed_counter_reads;
    int64_t late_reads;
    int64_t intruding_frames;
    struct links_state links;
    picos last_until;
};

struct finding_store {
    struct stored_finding {
        const char *name;
        void *value;
    } * items;
    size_t count;
};

struct run {
    struct setup setup;
    struct engine *engine;
    struct results *results;
    struct progress progress;
    struct device_host host;
    struct evidence *evidence;
    struct preflight preflight;
    struct finding_store *findings;

    struct trials trials;
    int64_t trials_begun; /* in the whole run */
    /* The time that this trial has waited for a slow counter, which is not charged to the budget.
     */
    picos excused;
    struct port_answers answers;
    struct error command_error; /* with VOID_COMMAND_FAILED */

    bool provokes_pauses;
    picos result_began;
    int64_t pauses_counted;               /* by port a's NIC, when the result began; or UNSET */
    char idle_warning[RESULT_TEXT_BYTES]; /* of pauses that came before anything was sent */
};
