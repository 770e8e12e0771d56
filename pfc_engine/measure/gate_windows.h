/* A gate's windows, from its trace folded into one cycle, and how they differ from a schedule. */
#pragma once

#include "pfc_engine/measure/arcs.h"
#include "pfc_engine/measure/gate_trace.h"
#include "traffic/base/gate_list.h"

/* Where `inner` ends and `outer` goes on, an edge lies unresolved or moves from cycle to cycle. */
struct gate {
    struct arcs inner; /* seen open, and never closed */
    struct arcs outer; /* all but what was seen closed, and never open */
    struct arcs open;  /* seen open in some cycle */
    struct arcs
        closed; /* seen closed in more than one, which no stray frame on the wire explains */
};

struct gate_window {
    struct span opens;
    struct span closes; /* beyond the cycle, if the window runs over its end */
};

/* If `outliers` is above 0, what only one cycle or no more than that share of them showed is left
 * out, and `open` and `closed` have only what all the rest agree on. False if the trace does not
 * fall into a few windows. */
bool gate_fold(const struct gate_trace *trace, double cycle, double outliers, struct gate *gate);
/* One whose edges are known without doubt. */
struct gate gate_exactly(const struct arcs *open);
void gate_shift(struct gate *gate, picos by);

/* Of the time for which the gates are closed, the share at which they are open `later`. There is
 * one for each priority. */
double gates_change_after(const struct gate *gates, picos later);

/* Whether it has been seen both to close and to open. */
bool gate_has_edges(const struct gate *gate);
/* These two are for a gate that has edges. The first returns how many windows it has. */
size_t gate_windows(const struct gate *gate, struct gate_window windows[MOST_ARCS]);
struct gate_window gate_longest_window(const struct gate *gate);

/* When the list opens a priority's gate, stretched to a cycle as our clock has it. */
struct arcs gate_declared(const struct gate_list *list, int priority, picos cycle);
/* A list may say much the same several times over, and its cycle is then that many of the one that
 * the gates seem to have. */
picos gate_cycle_as_declared(const struct gate_list *list, picos cycle);
/* Where in the gates' cycle the declared one begins, going by the opening with which all of them
 * fit best. Each array has one for each priority. */
struct span gates_align(const struct gate *gates, const struct arcs *declared);

/* Bounds on the longest stretch in which the gate is open and should be closed, or the reverse. */
struct span gate_error(const struct gate *gate, const struct arcs *declared);
/* The longest window, or closure, that is surely there and touches no declared one. */
picos gate_extra_window(const struct gate *gate, const struct arcs *declared);
picos gate_extra_closure(const struct gate *gate, const struct arcs *declared);
/* Bounds on the longest that a frame of the gate `own` runs on in a window of `other` that it does
 * not share. `large` is the gate as the largest frames show it. */
struct span gate_overrun(const struct gate *own, const struct gate *large,
                         const struct gate *other);
