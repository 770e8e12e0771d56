/* Finds the gates of the DUT's port towards b. One priority at a time is offered at line rate, so
 * that its frames come out whenever they may, and no other takes the wire or the buffer from it. */
#pragma once

#include "pfc_engine/measure/gate_cycle.h"
#include "pfc_engine/measure/gate_windows.h"
#include "pfc_engine/run/run.h"

struct gate_request {
    const struct gate_list *schedule; /* as declared; it may have no entries */
    int64_t cycles;                   /* for which each priority is watched */
    int64_t frame_bytes;              /* may be UNSET */
    int best_effort;                  /* the priority that is also tried with the largest frames */
};

enum gate_outcome {
    GATES_FOUND,
    GATES_NEVER_CLOSE, /* but for those that never open */
    GATES_HAVE_NO_CYCLE,
    GATES_PASS_NOTHING,
    GATES_GAVE_UP, /* trials_explain() says why */
};

/* What came of the largest frames. */
enum large_frames {
    LARGE_NOT_TRIED, /* there is no wire for them to take, or no gate for them to overrun */
    LARGE_TOO_LONG,  /* for any window, so that they might block their queue for good */
    LARGE_LOST,
    LARGE_TRACED,
};

struct gate_findings {
    enum gate_outcome outcome;
    unsigned passing; /* a bit for each priority whose frames came out */
    bool is_timestamped;
    int64_t frame_bytes;
    picos interval;        /* between those frames */
    picos finest_interval; /* what that is by default, if port a is as fast as b */
    picos large_length;    /* of the largest frame on b's wire */
    picos host_delay;      /* the most that one is seen late; 0 if the NIC timestamps them */
    picos resolution;      /* of one edge in one cycle */
    double outliers;     /* the share of the cycles that is left out, at each point of the cycle */
    double noise;        /* the share of the time for which a gate may seem closed by chance */
    picos longest_tried; /* of the cycles that were looked for */

    /* With GATES_FOUND. The cycle begins at no special point. */
    struct gate_cycle cycle;
    struct gate gates[PRIORITIES];
    int64_t large_bytes;
    enum large_frames large_frames;
    struct gate large;
};

/* The caller frees the findings. */
struct gate_findings *gates_probe(struct run *run, const struct gate_request *request);

/* The default for a limit on a time. It goes by the DUT's port alone, so that a coarser tester
 * never earns a wider one. */
picos gates_least_tolerance(const struct gate_findings *found);
/* Widens the bounds of an error by `doubt`, and for the host's delay: a closure that is shorter
 * than that may pass for open time. */
struct span gates_allow_for_timing(const struct gate_findings *found, struct span time,
                                   picos doubt);
/* What would narrow such bounds, in whole sentences. */
const char *gates_to_settle(const struct gate_findings *found);
