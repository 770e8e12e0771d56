#include "pfc_engine/measure/gate_trace.h"

void gate_trace_clear(struct gate_trace *trace)
{
    trace->open_count = trace->closed_count = 0;
    trace->has_last = false;
}

bool gate_trace_is_full(const struct gate_trace *trace)
{
    return trace->open_count == TRACE_SPANS || trace->closed_count == TRACE_SPANS;
}

picos gate_trace_closed_time(const struct gate_trace *trace)
{
    picos total = 0;
    for (size_t i = 0; i < trace->closed_count; i++)
        total += span_width(trace->closed[i]);
    return total;
}

void gate_trace_break(struct gate_trace *trace)
{
    const struct span run = {trace->run_began, trace->last.start.low + trace->last.length};
    if (trace->has_last && run.high > run.low && trace->open_count < TRACE_SPANS)
        trace->open[trace->open_count++] = run;
    trace->has_last = false;
}

/* A gate lets a frame start only if it stays open to the frame's end. So a frame that could have
 * started and did not shows only that the gate had closed by when it would have been over. */
static void note_wait(struct gate_trace *trace, const struct gated_frame *frame)
{
    const struct gated_frame *last = &trace->last;
    const picos could_start =
        max_i64(last->start.high + last->length + last->gap, frame->start.high - frame->waited);
    const struct span closed = {could_start + frame->length + frame->gap,
                                frame->start.low - frame->gap};
    if (span_width(closed) <= frame->least_closure)
        return;
    trace->closed[trace->closed_count] = closed;
    trace->openings[trace->closed_count++] = span_middle(frame->start);
}

void gate_trace_add(struct gate_trace *trace, const struct gated_frame *frame)
{
    if (gate_trace_is_full(trace))
        return;
    if (!trace->has_last || frame->start.high - trace->last.start.low > frame->spacing) {
        if (trace->has_last)
            note_wait(trace, frame);
        gate_trace_break(trace);
        trace->run_began = frame->start.high;
    }
    trace->last = *frame;
    trace->has_last = true;
}
