/* One back-to-back burst into port b, from a faster port or from several at once. */
#pragma once

#include "pfc_engine/run/run.h"

struct microburst {
    struct run *run;
    struct engine *engine;
    struct flow *flows[MAX_PORTS];
    size_t flow_count;
    picos slot; /* of each flow's frames */

    /* The caller sets these before each burst. */
    int64_t frames;
    picos idle_allowed; /* more than this discards the trial; NEVER for any */

    int64_t received;
    int64_t before_loss; /* about how many had been sent when the first was lost */
    picos idle;          /* by how much the senders fell behind line rate, or behind each other */
    picos last_idle;     /* the same at the last frame */
    picos drain_time;    /* from the end of the burst to the last arrival */
    picos total_time;    /* from its start to the last arrival */
};

/* `asked_senders` may be UNSET. So may `vlan`, to mark the frames as the profile's `traffic` does.
 */
void microburst_open(struct microburst *burst, struct run *run, int64_t asked_senders, int priority,
                     int64_t vlan, int64_t frame_bytes);
/* As one trial. False if it had to be given up. */
bool microburst_send(struct microburst *burst);
void microburst_close(struct microburst *burst);
