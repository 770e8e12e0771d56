#include "pfc_engine/bench/clocks.h"

#include <math.h>
#include <stdlib.h>

enum {
    ATTEMPTS = 8,
    ATTEMPTS_KEPT = 3
};

static int by_width(const void *left, const void *right)
{
    const picos a = ((const struct clock_fix *)left)->width;
    const picos b = ((const struct clock_fix *)right)->width;
    return (a > b) - (a < b);
}

static picos offset_of(const struct clock_fix *fix)
{
    return fix->to - fix->from;
}

/* The narrowest attempts are those that the host and the bus disturbed least. */
bool clock_fix_take(struct port *from, struct port *to, struct clock_fix *fix)
{
    struct clock_fix attempts[ATTEMPTS] = {0};
    if (from == to) {
        *fix = attempts[0];
        return true;
    }
    for (size_t i = 0; i < ATTEMPTS; i++) {
        struct span around;
        if (!port_read_clock(to, &around.low) || !port_read_clock(from, &attempts[i].from) ||
            !port_read_clock(to, &around.high))
            return false;
        attempts[i].to = span_middle(around);
        attempts[i].width = span_width(around);
    }
    qsort(attempts, ATTEMPTS, sizeof(attempts[0]), by_width);
    *fix = attempts[0];
    for (size_t i = 1; i < ATTEMPTS_KEPT; i++)
        fix->noise = max_i64(fix->noise, llabs(offset_of(&attempts[i]) - offset_of(fix)));
    fix->noise += port_abilities(from)->stamp_error + port_abilities(to)->stamp_error;
    return true;
}

picos clock_convert(const struct clock_fix *before, const struct clock_fix *after, picos reading)
{
    const picos between = after->from - before->from;
    const double progress = between > 0 ? (double)(reading - before->from) / (double)between : 0;
    const double drift = (double)(offset_of(after) - offset_of(before));
    return reading + offset_of(before) + (picos)(drift * fmin(1, fmax(0, progress)));
}
