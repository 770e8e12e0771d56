/* The trials of the ECN test: a queue of known depth behind our pause, let out all at once. */
#pragma once

#include "pfc_engine/fixture/held_queue.h"

struct marking_trial {
    struct held_queue queue;
    int64_t frames;  /* to queue */
    uint8_t *marked; /* afterwards, for each of them in the order sent */
};

/* What one port can queue of ECN-capable frames. */
struct marking_room {
    int64_t frames;    /* that it held with no loss */
    bool loses_midway; /* later frames came out than the first one lost, so it was not full */
    bool has_xoff;
    bool counted_none;       /* a counter that is known to count XOFFs stood still */
    struct count_range xoff; /* the fewest frames that bring an XOFF */
};

void marking_open(struct marking_trial *trial, struct run *run, enum ecn ecn);
void marking_close(struct marking_trial *trial);
/* These return false if their trials were given up. */
bool marking_explore(struct marking_trial *trial, int64_t most_frames, struct marking_room *room);
/* `marked` must have room. A loss voids the trial, unless it is allowed. */
bool marking_release(struct marking_trial *trial, bool allow_loss);
