#include "pfc_engine/measure/cycles.h"

#include <math.h>
#include <stdlib.h>

#include "pfc_engine/measure/distribution.h"

static void end_run(struct cycles *cycles)
{
    cycles->longest_run = max_i64(cycles->longest_run, cycles->run);
    cycles->run = 0;
    cycles->inferred = 0;
}

static void note_jitter(struct cycles *cycles, const struct cycle_frame *frame, picos expected,
                        int64_t steps)
{
    const struct span gap = span_between(span_between(cycles->last.sent_late, cycles->last.at),
                                         span_between(frame->sent_late, frame->at));
    const picos drift = steps * cycles->drift_per_cycle;
    const struct span error = {gap.low - expected - drift, gap.high - expected + drift};
    const picos middle = llabs(span_middle(error));
    cycles->jitter = max_i64(cycles->jitter, middle);
    cycles->uneven += steps == 0 || middle > cycles->cycle / 4;
    latency_bounds_add(&cycles->jitters, (struct span){max_i64(error.low, -error.high),
                                                       max_i64(error.high, -error.low)});
}

static void follow(struct cycles *cycles, const struct cycle_frame *frame)
{
    const bool has_counter = frame->counted != CYCLES_NO_COUNTER;
    const picos gap = max_i64(0, span_middle(frame->at) - span_middle(cycles->last.at));
    int64_t steps = ((has_counter ? frame->counted : gap) + cycles->cycle / 2) / cycles->cycle;
    note_jitter(cycles, frame, has_counter ? frame->counted : max_i64(1, steps) * cycles->cycle,
                steps);
    cycles->longest_gap = max_i64(cycles->longest_gap, gap);
    cycles->spanned += steps;
    if (steps == 0 && cycles->inferred > 0) {
        /* It came on the heels of a long gap, so it was held up and not lost. */
        cycles->inferred--;
        cycles->run--;
        cycles->missed--;
        return;
    }
    if (cycles->inferred > 0)
        end_run(cycles);
    steps = max_i64(0, steps - 1 - cycles->accounted);
    cycles->missed += steps;
    cycles->run += steps;
    if (has_counter || steps == 0)
        end_run(cycles);
    else
        cycles->inferred = steps;
}

static void take(struct cycles *cycles, const struct cycle_frame *frame)
{
    if (cycles->frames++ > 0) {
        follow(cycles, frame);
    } else {
        cycles->first = frame->at;
        cycles->first_late = frame->sent_late;
        end_run(cycles);
    }
    cycles->last = *frame;
    cycles->accounted = 0;
}

static void learn_cycle(struct cycles *cycles)
{
    int64_t steps[CYCLES_LEARNING_FRAMES] = {0};
    const struct cycle_frame *early = cycles->early;
    for (size_t i = 1; i < cycles->early_count; i++)
        steps[i - 1] = early[i].counted != CYCLES_NO_COUNTER
                           ? early[i].counted
                           : span_middle(early[i].at) - span_middle(early[i - 1].at);
    if (cycles->early_count > 1)
        cycles->cycle = max_i64(NANOSECOND, percentile_of(steps, cycles->early_count - 1, 50));
    for (size_t i = 0; i < cycles->early_count; i++)
        take(cycles, &early[i]);
    cycles->early_count = 0;
}

void cycles_add(struct cycles *cycles, const struct cycle_frame *frame)
{
    if (frame->counted == 0 && (cycles->frames > 0 || cycles->early_count > 0)) {
        cycles->repeats++;
    } else if (cycles->cycle > 0) {
        take(cycles, frame);
    } else {
        cycles->early[cycles->early_count++] = *frame;
        if (cycles->early_count == CYCLES_LEARNING_FRAMES)
            learn_cycle(cycles);
    }
}

void cycles_add_late(struct cycles *cycles, const struct cycle_frame *frame)
{
    const int64_t run = cycles->run;
    take(cycles, frame);
    cycles->missed++;
    cycles->run = run + 1;
}

void cycles_miss(struct cycles *cycles)
{
    cycles->accounted++;
    cycles->missed++;
    cycles->run++;
}

void cycles_excuse(struct cycles *cycles)
{
    cycles->accounted++;
}

void cycles_finish(struct cycles *cycles)
{
    learn_cycle(cycles);
    end_run(cycles);
}

bool cycles_are_regular(const struct cycles *cycles)
{
    return cycles->frames >= 3 && 4 * cycles->uneven <= cycles->frames;
}

struct estimate cycles_jitter(const struct cycles *cycles)
{
    struct estimate jitter = latency_bounds_percentile(&cycles->jitters, 100);
    jitter.value = round(in_nanoseconds(cycles->jitter));
    /* The histogram's range ends at 4.3 s. */
    jitter.high = fmax(jitter.high, jitter.value);
    return jitter;
}

/* The first and the last frame may each be out of place by the jitter. */
static struct estimate mean_cycle(const struct cycles *cycles)
{
    const struct span whole = span_between(cycles->first, cycles->last.at);
    const picos doubt = 2 * cycles->jitter + llabs(span_middle(cycles->last.sent_late) -
                                                   span_middle(cycles->first_late));
    return estimate_of_time(span_middle(whole) / cycles->spanned,
                            (struct span){max_i64(0, whole.low - doubt) / cycles->spanned,
                                          divide_up(whole.high + doubt, cycles->spanned)});
}

void cycles_describe(const struct cycles *cycles, const struct cycles *timed, struct result *result)
{
    if (cycles->spanned > 0)
        result_metric(result, "cycle_ns", mean_cycle(cycles));
    if (timed->frames > 1) {
        result_metric(result, "jitter_ns", cycles_jitter(timed));
        latency_bounds_describe(&timed->jitters, result_distribution(result, "jitter_ns"));
    }
    result_count(result, "missed_cycles", cycles->missed);
    result_count(result, "longest_missed_run_cycles", cycles->longest_run);
}
