#include "pfc_engine/measure/arcs.h"

#include <assert.h>

void arcs_add(struct arcs *arcs, struct span span)
{
    if (span.high <= span.low)
        return;
    if (arcs->count > 0 && arcs->spans[arcs->count - 1].high == span.low) {
        arcs->spans[arcs->count - 1].high = span.high;
        return;
    }
    assert(arcs->count < MOST_ARCS);
    arcs->spans[arcs->count++] = span;
}

struct arcs arcs_complement(const struct arcs *arcs)
{
    struct arcs rest = {.cycle = arcs->cycle};
    picos from = 0;
    for (size_t i = 0; i < arcs->count; from = arcs->spans[i++].high)
        arcs_add(&rest, (struct span){from, arcs->spans[i].low});
    arcs_add(&rest, (struct span){from, arcs->cycle});
    return rest;
}

struct arcs arcs_within(const struct arcs *arcs, const struct arcs *others)
{
    struct arcs both = {.cycle = arcs->cycle};
    for (size_t i = 0, k = 0; i < arcs->count && k < others->count;) {
        const struct span one = arcs->spans[i];
        const struct span other = others->spans[k];
        arcs_add(&both, (struct span){max_i64(one.low, other.low), min_i64(one.high, other.high)});
        i += one.high <= other.high;
        k += other.high <= one.high;
    }
    return both;
}

struct arcs arcs_without(const struct arcs *arcs, const struct arcs *others)
{
    const struct arcs rest = arcs_complement(others);
    return arcs_within(arcs, &rest);
}

/* What passes the cycle's end comes first, so the spans are gone through twice. */
struct arcs arcs_shifted(const struct arcs *arcs, picos by)
{
    const picos cycle = arcs->cycle;
    struct arcs shifted = {.cycle = cycle};
    for (picos shift = (by % cycle + cycle) % cycle - cycle; shift < cycle; shift += cycle)
        for (size_t i = 0; i < arcs->count; i++) {
            const struct span span = span_shift(arcs->spans[i], shift);
            arcs_add(&shifted, (struct span){max_i64(0, span.low), min_i64(cycle, span.high)});
        }
    return shifted;
}

picos arcs_total(const struct arcs *arcs)
{
    picos total = 0;
    for (size_t i = 0; i < arcs->count; i++)
        total += span_width(arcs->spans[i]);
    return total;
}

static bool wraps(const struct arcs *arcs)
{
    return arcs->count > 1 && arcs->spans[0].low == 0 &&
           arcs->spans[arcs->count - 1].high == arcs->cycle;
}

size_t arcs_part_count(const struct arcs *arcs)
{
    return arcs->count - wraps(arcs);
}

struct span arcs_part(const struct arcs *arcs, size_t index)
{
    struct span part = arcs->spans[index + wraps(arcs)];
    if (wraps(arcs) && part.high == arcs->cycle)
        part.high += arcs->spans[0].high;
    return part;
}

struct span arcs_longest(const struct arcs *arcs)
{
    struct span longest = {0, 0};
    for (size_t i = 0; i < arcs_part_count(arcs); i++)
        if (span_width(arcs_part(arcs, i)) > span_width(longest))
            longest = arcs_part(arcs, i);
    return longest;
}
