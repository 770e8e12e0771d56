#include "pfc_engine/measure/gate_windows.h"

#include <math.h>
#include <stdlib.h>

#include "traffic/base/memory.h"

/* Between two parts of a cycle that a search might take for cycles of their own. */
#define MOST_CHANGE 0.25

enum {
    /* Few enough that whatever is worked out from three sets of them has room. */
    MOST_FOLDED_ARCS = MOST_ARCS / 8
};

/* How many cycles show the gate open and closed, or by how much that changes at `phase`. */
struct votes {
    picos phase;
    int64_t open;
    int64_t closed;
};

struct ballot {
    double cycle;
    struct votes at_start;
    struct votes *changes;
    size_t count;
};

static void cast(struct ballot *ballot, struct span span, struct votes vote)
{
    const double first = floor((double)span.low / ballot->cycle);
    const double last = floor((double)span.high / ballot->cycle);
    ballot->at_start.open += (int64_t)(last - first) * vote.open;
    ballot->at_start.closed += (int64_t)(last - first) * vote.closed;
    ballot->changes[ballot->count++] =
        (struct votes){span.low - llround(first * ballot->cycle), vote.open, vote.closed};
    ballot->changes[ballot->count++] =
        (struct votes){span.high - llround(last * ballot->cycle), -vote.open, -vote.closed};
}

static int by_phase(const void *left, const void *right)
{
    const picos a = ((const struct votes *)left)->phase;
    const picos b = ((const struct votes *)right)->phase;
    return (a > b) - (a < b);
}

/* About how many cycles were watched. The changes must be sorted. */
static int64_t most_votes(const struct ballot *ballot)
{
    int64_t votes = ballot->at_start.open + ballot->at_start.closed;
    int64_t most = votes;
    for (size_t i = 0; i < ballot->count; i++) {
        votes += ballot->changes[i].open + ballot->changes[i].closed;
        most = max_i64(most, votes);
    }
    return most;
}

static bool count_votes(struct gate *gate, struct span span, struct votes votes, double outliers)
{
    const bool is_noisy = outliers > 0;
    const double ignored = is_noisy ? fmax(1, outliers * (double)(votes.open + votes.closed)) : 0;
    const bool opens = (double)votes.open > ignored;
    const bool closes = (double)votes.closed > ignored;
    struct arcs *const sets[] = {&gate->inner, &gate->outer, &gate->open, &gate->closed};
    const bool belongs[] = {opens && !closes, opens || !closes, opens && !(is_noisy && closes),
                            closes && votes.closed > 1 && !(is_noisy && opens)};
    bool has_room = true;
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        if (belongs[i])
            arcs_add(sets[i], span);
        has_room &= sets[i]->count <= MOST_FOLDED_ARCS;
    }
    return has_room;
}

/* Those parts, whole, that have some time in common with the others. */
static struct arcs parts_touching(const struct arcs *arcs, const struct arcs *others)
{
    struct arcs kept = *arcs;
    for (size_t i = 0; i < arcs_part_count(arcs); i++) {
        const struct span part = arcs_part(arcs, i);
        struct arcs one = {.cycle = arcs->cycle};
        arcs_add(&one, (struct span){0, span_width(part)});
        one = arcs_shifted(&one, part.low);
        if (arcs_within(&one, others).count == 0)
            kept = arcs_without(&kept, &one);
    }
    return kept;
}

/* Where the tester stalls in nearly every cycle, a few late openings have the only votes. So a
 * closure stands only if some of it is `firm`, which is to say seen in enough of all the cycles. */
static void drop_rare_closures(struct gate *gate, const struct arcs *firm)
{
    const struct arcs closures = arcs_complement(&gate->outer);
    const struct arcs kept = parts_touching(&closures, firm);
    gate->outer = arcs_complement(&kept);
    gate->closed = arcs_within(&gate->closed, &kept);
}

bool gate_fold(const struct gate_trace *trace, double cycle, double outliers, struct gate *gate)
{
    const picos whole = llround(cycle);
    const size_t room = 2 * (trace->open_count + trace->closed_count) + 1;
    struct ballot ballot = {cycle, .changes = memory_zeroed(room, sizeof(struct votes))};
    for (size_t i = 0; i < trace->open_count; i++)
        cast(&ballot, trace->open[i], (struct votes){.open = 1});
    for (size_t i = 0; i < trace->closed_count; i++)
        cast(&ballot, trace->closed[i], (struct votes){.closed = 1});
    qsort(ballot.changes, ballot.count, sizeof(struct votes), by_phase);
    ballot.changes[ballot.count++].phase = whole;

    const struct arcs none = {.cycle = whole};
    const int64_t cycles = most_votes(&ballot);
    struct arcs firm = none;
    struct votes votes = ballot.at_start;
    bool has_room = true;
    *gate = (struct gate){none, none, none, none};
    for (size_t i = 0; i < ballot.count && has_room; i++) {
        const struct votes *change = &ballot.changes[i];
        const picos until = max_i64(0, min_i64(change->phase, whole));
        has_room = count_votes(gate, (struct span){votes.phase, until}, votes, outliers);
        if ((double)votes.closed > outliers * (double)cycles)
            arcs_add(&firm, (struct span){votes.phase, until});
        has_room &= firm.count < MOST_ARCS / 2;
        votes = (struct votes){until, votes.open + change->open, votes.closed + change->closed};
    }
    free(ballot.changes);
    if (has_room && outliers > 0)
        drop_rare_closures(gate, &firm);
    return has_room;
}

struct gate gate_exactly(const struct arcs *open)
{
    return (struct gate){*open, *open, *open, arcs_complement(open)};
}

void gate_shift(struct gate *gate, picos by)
{
    *gate = (struct gate){arcs_shifted(&gate->inner, by), arcs_shifted(&gate->outer, by),
                          arcs_shifted(&gate->open, by), arcs_shifted(&gate->closed, by)};
}

double gates_change_after(const struct gate *gates, picos later)
{
    picos closed = 1;
    picos changed = 0;
    for (const struct gate *gate = gates; gate < gates + PRIORITIES; gate++) {
        const struct arcs then = arcs_shifted(&gate->closed, later);
        const struct arcs opened = arcs_within(&gate->open, &then);
        closed += gate_has_edges(gate) ? arcs_total(&gate->closed) : 0;
        changed += arcs_total(&opened);
    }
    return (double)changed / (double)closed;
}

bool gate_has_edges(const struct gate *gate)
{
    return gate->outer.count > 0 && arcs_total(&gate->outer) < gate->outer.cycle;
}

static struct gate_window window_of(const struct gate *gate, struct span outer)
{
    struct span inner = {outer.high, outer.low};
    for (size_t i = 0; i < 2 * gate->inner.count; i++) {
        const struct span span =
            span_shift(gate->inner.spans[i / 2], (picos)(i % 2) * gate->inner.cycle);
        if (span.low >= outer.low && span.high <= outer.high)
            inner = span_union(inner, span);
    }
    return (struct gate_window){{outer.low, inner.low}, {inner.high, outer.high}};
}

/* Where an edge moves about, it leaves slivers in which the gate was never surely open. They count
 * as windows only if the gate has no others, as when its windows are too short to resolve. */
size_t gate_windows(const struct gate *gate, struct gate_window windows[MOST_ARCS])
{
    size_t count = 0;
    for (size_t i = 0; i < arcs_part_count(&gate->outer); i++) {
        windows[count] = window_of(gate, arcs_part(&gate->outer, i));
        count += windows[count].opens.high < windows[count].closes.low || gate->inner.count == 0;
    }
    return count;
}

struct gate_window gate_longest_window(const struct gate *gate)
{
    return window_of(gate, arcs_longest(&gate->outer));
}

struct arcs gate_declared(const struct gate_list *list, int priority, picos cycle)
{
    const double stretch = (double)cycle / (double)list->entries.cycle;
    struct arcs open = {.cycle = cycle};
    picos end = 0;
    for (size_t i = 0; i < list->entries.count; i++) {
        const picos start = end;
        end += list->entries.items[i].duration;
        if (gate_list_opens(list, i, priority))
            arcs_add(&open, (struct span){llround((double)start * stretch),
                                          llround((double)end * stretch)});
    }
    return open;
}

static picos longest_without(const struct arcs *arcs, const struct arcs *others)
{
    const struct arcs rest = arcs_without(arcs, others);
    return span_width(arcs_longest(&rest));
}

picos gate_cycle_as_declared(const struct gate_list *list, picos cycle)
{
    const int64_t times = (list->entries.cycle + cycle / 2) / cycle;
    if (times < 2)
        return cycle;
    struct gate *gates = memory_zeroed(PRIORITIES, sizeof(*gates));
    for (int priority = 0; priority < PRIORITIES; priority++) {
        const struct arcs open = gate_declared(list, priority, list->entries.cycle);
        gates[priority] = gate_exactly(&open);
    }
    const bool repeats = gates_change_after(gates, list->entries.cycle / times) <= MOST_CHANGE;
    free(gates);
    return repeats ? times * cycle : cycle;
}

/* The time in which the gates surely differ from what is declared, if that begins at `start`. */
static picos disagreement(const struct gate *gates, const struct arcs *declared, picos start)
{
    picos total = 0;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        const struct arcs wanted = arcs_shifted(&declared[priority], start);
        const struct arcs extra = arcs_without(&gates[priority].inner, &wanted);
        const struct arcs missing = arcs_without(&wanted, &gates[priority].outer);
        total += arcs_total(&extra) + arcs_total(&missing);
    }
    return total;
}

/* An opening is known far better than a closing, since a frame was waiting for it. */
struct span gates_align(const struct gate *gates, const struct arcs *declared)
{
    struct span best = {0, 0};
    picos least = NEVER;
    for (int priority = PRIORITIES - 1; priority >= 0; priority--) {
        if (!gate_has_edges(&gates[priority]))
            continue;
        const struct span opens = gate_longest_window(&gates[priority]).opens;
        for (size_t i = 0; i < arcs_part_count(&declared[priority]); i++) {
            const struct span start = span_shift(opens, -arcs_part(&declared[priority], i).low);
            const picos misfit =
                disagreement(gates, declared, span_middle(start)) + span_width(start);
            if (misfit < least) {
                least = misfit;
                best = start;
            }
        }
    }
    return best;
}

struct span gate_error(const struct gate *gate, const struct arcs *declared)
{
    const struct arcs to_be_closed = arcs_complement(declared);
    return (struct span){
        max_i64(longest_without(&gate->open, declared),
                longest_without(&gate->closed, &to_be_closed)),
        max_i64(longest_without(&gate->outer, declared), longest_without(declared, &gate->inner))};
}

picos gate_extra_window(const struct gate *gate, const struct arcs *declared)
{
    const struct arcs explained = parts_touching(&gate->outer, declared);
    return longest_without(&gate->inner, &explained);
}

picos gate_extra_closure(const struct gate *gate, const struct arcs *declared)
{
    const struct arcs to_be_closed = arcs_complement(declared);
    const struct arcs maybe = arcs_complement(&gate->inner);
    const struct arcs surely = arcs_without(&gate->closed, &gate->open);
    const struct arcs explained = parts_touching(&maybe, &to_be_closed);
    return longest_without(&surely, &explained);
}

struct span gate_overrun(const struct gate *own, const struct gate *large, const struct gate *other)
{
    const struct arcs surely = arcs_within(&large->open, &other->inner);
    const struct arcs maybe = arcs_within(&large->outer, &other->outer);
    return (struct span){longest_without(&surely, &own->outer),
                         longest_without(&maybe, &own->inner)};
}
