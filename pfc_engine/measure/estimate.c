#include "pfc_engine/measure/estimate.h"

#include <math.h>

/* Keeps binary noise from pushing a bound out by a whole step. */
#define ROUNDING_SLACK 1e-9

struct estimate estimate_of_span(struct span time)
{
    return estimate_of_time(span_middle(time), time);
}

struct estimate estimate_of_span_ms(struct span time)
{
    return estimate_rounded(estimate_scaled(estimate_of_span(time), 1e-6), 0.001);
}

struct estimate estimate_rounded(struct estimate estimate, double step)
{
    const double steps = 1 / step;
    return (struct estimate){round(estimate.value * steps) / steps,
                             floor(estimate.low * steps + ROUNDING_SLACK) / steps + 0.0,
                             ceil(estimate.high * steps - ROUNDING_SLACK) / steps + 0.0};
}

struct estimate estimate_sum(struct estimate a, struct estimate b)
{
    return (struct estimate){a.value + b.value, a.low + b.low, a.high + b.high};
}

struct estimate estimate_scaled(struct estimate estimate, double factor)
{
    return (struct estimate){estimate.value * factor, estimate.low * factor,
                             estimate.high * factor};
}

struct estimate estimate_ratio(struct estimate dividend, struct estimate divisor)
{
    return (struct estimate){dividend.value / divisor.value, dividend.low / divisor.high,
                             dividend.high / divisor.low};
}

enum verdict estimate_within(struct estimate estimate, double least, double most)
{
    if (estimate.low >= least && estimate.high <= most)
        return VERDICT_PASS;
    return estimate.high < least || estimate.low > most ? VERDICT_FAIL : VERDICT_INCONCLUSIVE;
}
