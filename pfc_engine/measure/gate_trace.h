/* What a stream of one priority has shown of its gate. The gate was open while frames followed each
 * other, and closed while one waited beside an idle wire. Of all other times nothing is claimed, so
 * a stall of the tester only leaves a hole. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "traffic/base/units.h"

enum {
    TRACE_SPANS = 32768
};

/* A frame as it left the DUT, by the receiver's clock. */
struct gated_frame {
    struct span start;
    picos length; /* on the wire; 0 if there is no wire */
    picos gap;    /* the preamble and the gap between frames; likewise */
    picos waited; /* at least this long in the DUT, up to the latest that it can have started */
    /* The most from the start of the frame before it to its own, if the gate stayed open. */
    picos spacing;
    picos least_closure; /* a shorter wait shows nothing; NEVER if none of its waits is wanted */
};

/* Each list is in the order of time. */
struct gate_trace {
    struct span open[TRACE_SPANS];
    size_t open_count;
    struct span closed[TRACE_SPANS];
    picos openings[TRACE_SPANS]; /* about when the frame that ended each closure started */
    size_t closed_count;

    bool has_last;
    struct gated_frame last;
    picos run_began;
};

void gate_trace_clear(struct gate_trace *trace);
void gate_trace_add(struct gate_trace *trace, const struct gated_frame *frame);
/* The stream has ended, or another frame has taken the wire. The next frame begins afresh. */
void gate_trace_break(struct gate_trace *trace);
/* It then takes no more frames. */
bool gate_trace_is_full(const struct gate_trace *trace);
picos gate_trace_closed_time(const struct gate_trace *trace);
