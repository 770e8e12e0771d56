#include "pfc_engine/procedure/congestion/reaction_point.h"

#include <math.h>

struct reaction_point reaction_point_make(const struct dcqcn_parameters *parameters,
                                          int64_t line_bps)
{
    return (struct reaction_point){.parameters = parameters,
                                   .line_bps = (double)line_bps,
                                   .current_bps = (double)line_bps,
                                   .target_bps = (double)line_bps,
                                   .alpha = 1,
                                   .alpha_due = NEVER,
                                   .increase_due = NEVER};
}

static double gain(const struct reaction_point *point)
{
    return 1 / (double)point->parameters->gain_one_in;
}

/* Fast recovery until one stage has done its rounds, then additive increase, and hyper increase
 * once both have. */
static void increase(struct reaction_point *point, int64_t *stage)
{
    const struct dcqcn_parameters *parameters = point->parameters;
    const int64_t rounds = parameters->recovery_rounds;
    const int64_t behind = min_i64(point->timer_stage, point->byte_stage);
    if (behind >= rounds)
        point->target_bps += (double)parameters->hyper_step_bps * (double)(behind - rounds + 1);
    else if (max_i64(point->timer_stage, point->byte_stage) >= rounds)
        point->target_bps += (double)parameters->step_bps;
    point->target_bps = fmin(point->target_bps, point->line_bps);
    point->current_bps = (point->target_bps + point->current_bps) / 2;
    (*stage)++;
}

void reaction_point_advance(struct reaction_point *point, picos now)
{
    for (; point->alpha_due <= now; point->alpha_due += point->parameters->alpha_timer)
        point->alpha *= 1 - gain(point);
    for (; point->increase_due <= now; point->increase_due += point->parameters->rate_timer)
        increase(point, &point->timer_stage);
}

void reaction_point_sent(struct reaction_point *point, int64_t bytes)
{
    const int64_t period = point->parameters->byte_counter;
    for (point->bytes_counted += bytes; point->bytes_counted >= period;
         point->bytes_counted -= period)
        increase(point, &point->byte_stage);
}

void reaction_point_notify(struct reaction_point *point, picos now)
{
    const struct dcqcn_parameters *parameters = point->parameters;
    reaction_point_advance(point, now);
    point->target_bps = point->current_bps;
    point->current_bps = fmax(point->current_bps * (1 - point->alpha / 2),
                              fmin((double)parameters->least_bps, point->line_bps));
    point->alpha = (1 - gain(point)) * point->alpha + gain(point);
    point->alpha_due = now + parameters->alpha_timer;
    point->increase_due = now + parameters->rate_timer;
    point->bytes_counted = point->timer_stage = point->byte_stage = 0;
}
