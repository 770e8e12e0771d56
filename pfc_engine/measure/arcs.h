/* Parts of a cycle. A part that runs over the cycle's end is kept as two. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "traffic/base/units.h"

enum {
    MOST_ARCS = 512
};

struct arcs {
    picos cycle;
    size_t count;
    struct span spans[MOST_ARCS]; /* in order, and apart */
};

/* The span begins no sooner than the last one ends, and is joined to it if they touch. */
void arcs_add(struct arcs *arcs, struct span span);
struct arcs arcs_complement(const struct arcs *arcs);
struct arcs arcs_within(const struct arcs *arcs, const struct arcs *others);
struct arcs arcs_without(const struct arcs *arcs, const struct arcs *others);
/* Later by so much, which may be negative. */
struct arcs arcs_shifted(const struct arcs *arcs, picos by);
picos arcs_total(const struct arcs *arcs);

/* These three take a part that runs over the cycle's end as one, whose `high` lies beyond it. */
size_t arcs_part_count(const struct arcs *arcs);
struct span arcs_part(const struct arcs *arcs, size_t index);
/* Of no width if there is none. */
struct span arcs_longest(const struct arcs *arcs);
