/* A redundant ring, as the stations on either side of it see it: when a link is broken or mended,
 * it carries nothing for a while. It runs no protocol. */
#pragma once

#include "pfc_engine/model/sim/delay_line.h"

struct ring {
    struct sim *sim;
    struct span outage;
    picos loops_until;
    struct ring_direction {
        struct ring *ring;
        struct delay_line kept; /* its sink is the far side */
    } directions[2];
};

/* Puts the ring in front of the two sinks, one for each direction. It must not be moved. */
void ring_insert(struct ring *ring, struct sim *sim, struct packet_sink *one,
                 struct packet_sink *other);
/* These take effect a few milliseconds later, at no fixed point of a cycle. */
void ring_break(struct ring *ring);
void ring_mend(struct ring *ring);
