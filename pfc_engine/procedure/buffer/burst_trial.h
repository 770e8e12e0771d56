/* One trial of lossless: a slow fill to near XOFF, and then one burst at line rate. Software can't
 * stop within a microsecond of a pause, so the burst has as many frames as a real peer would have
 * sent by the time that it stopped. */
#pragma once

#include "pfc_engine/fixture/held_queue.h"
#include "pfc_engine/fixture/requirement.h"

/* In rising order of gravity. */
enum burst_outcome {
    BURST_WHOLE,   /* it lost nothing, and had all that can arrive after its XOFF */
    BURST_EXCUSED, /* it lost frames only where an earlier XOFF would have stopped the peer */
    BURST_IN_DOUBT,
    BURST_SHORT, /* it lost frames that an obedient peer would have sent */
};

struct burst_trial {
    struct held_queue queue;
    const struct thresholds *found;
    const struct requirement *requirement;
    int64_t slow_frames; /* that go first */
    /* The tester is taken to reach it at this size, until bursts show otherwise. */
    bool at_line_rate;
    bool may_be_slow; /* else a burst with gaps is voided for as long as the budget lasts */
    int slow_in_a_row;

    int64_t frames;   /* in all */
    struct span seen; /* its first XOFF; NEVER for none */
    /* The frame that would have crossed XOFF, had this burst's pause come with the usual delay. */
    struct count_range xoff;
};

/* Both are called between trials, and return false if their own were given up. */

/* Sends a longer burst instead if its XOFF came later than that of the slow fills. */
bool burst_trial_send(struct burst_trial *burst);
/* Works out what the last burst proves. That may take shorter bursts, to see whether they bring an
 * XOFF where a slow fill brings none. */
bool burst_trial_weigh(struct burst_trial *burst, enum burst_outcome *outcome);
