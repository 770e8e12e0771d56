#include "pfc_engine/measure/gate_cycle.h"

#include <math.h>
#include <stdlib.h>

#include "pfc_engine/measure/distribution.h"
#include "traffic/base/memory.h"

enum {
    /* A candidate is the time from one of a trace's first openings to one of those that follow. */
    FIRST_OPENINGS = 4,
    FOLLOWING_OPENINGS = 64,
    /* Of candidates that fit about as well as the best, the shortest is the cycle. */
    NEARLY_AS_GOOD = 3
};
#define WORST_MISFIT 0.25

struct candidate {
    picos cycle;
    double misfit;
};

/* The time that two lists share, with each span of the first moved, and cut short at both ends. */
static picos overlap(const struct span *spans, size_t count, picos shift, picos cut,
                     const struct span *others, size_t other_count)
{
    picos total = 0;
    for (size_t i = 0, k = 0; i < count && k < other_count;) {
        const struct span one = {spans[i].low + shift + cut, spans[i].high + shift - cut};
        total += max_i64(0, min_i64(one.high, others[k].high) - max_i64(one.low, others[k].low));
        if (one.high <= others[k].high)
            i++;
        else
            k++;
    }
    return total;
}

/* The share of the closed time at which the gate was open one cycle earlier or later. */
static double misfit(const struct gate_trace *traces, size_t count, picos cycle, picos resolution)
{
    double differs = 0;
    double repeats = 0;
    for (const struct gate_trace *trace = traces; trace < traces + count; trace++)
        for (picos shift = -cycle; shift <= cycle; shift += 2 * cycle) {
            differs += (double)overlap(trace->closed, trace->closed_count, shift, resolution,
                                       trace->open, trace->open_count);
            repeats += (double)overlap(trace->closed, trace->closed_count, shift, 0, trace->closed,
                                       trace->closed_count);
        }
    return repeats > 0 ? differs / (differs + repeats) : 1;
}

/* The median by time, which short gaps and a rare long one don't move. No cycle is shorter. */
static picos usual_closure(const struct gate_trace *trace)
{
    picos *lengths = memory_zeroed(trace->closed_count + 1, sizeof(*lengths));
    for (size_t i = 0; i < trace->closed_count; i++)
        lengths[i] = span_width(trace->closed[i]);
    percentile_of(lengths, trace->closed_count + 1, 0);
    size_t place = 0;
    for (picos left = gate_trace_closed_time(trace) / 2; left > lengths[place]; place++)
        left -= lengths[place];
    const picos usual = lengths[place];
    free(lengths);
    return usual;
}

static size_t list_candidates(const struct gate_trace *trace, struct span range,
                              struct candidate *candidates)
{
    size_t count = 0;
    for (size_t first = 0; first < FIRST_OPENINGS; first++)
        for (size_t i = first + 1; i < trace->closed_count && i <= first + FOLLOWING_OPENINGS;
             i++) {
            const picos cycle = trace->openings[i] - trace->openings[first];
            if (cycle >= range.low && cycle <= range.high)
                candidates[count++].cycle = cycle;
        }
    return count;
}

picos gate_cycle_find(const struct gate_trace *traces, size_t count, struct cycle_search search)
{
    struct candidate *candidates =
        memory_zeroed(count * FIRST_OPENINGS * FOLLOWING_OPENINGS, sizeof(*candidates));
    struct span range = {search.resolution, search.longest};
    size_t listed = 0;
    for (size_t i = 0; i < count; i++)
        range.low = max_i64(range.low, usual_closure(&traces[i]));
    for (size_t i = 0; i < count; i++)
        listed += list_candidates(&traces[i], range, candidates + listed);
    double best = 1;
    for (size_t i = 0; i < listed; i++) {
        candidates[i].misfit = misfit(traces, count, candidates[i].cycle, search.resolution);
        best = fmin(best, candidates[i].misfit);
    }
    const double allowed = fmin(WORST_MISFIT, NEARLY_AS_GOOD * best + search.noise);
    picos shortest = NEVER;
    for (size_t i = 0; i < listed; i++)
        if (candidates[i].misfit <= allowed)
            shortest = min_i64(shortest, candidates[i].cycle);
    free(candidates);
    return shortest == NEVER ? 0 : shortest;
}

/* Two openings of one window. */
struct pair {
    picos apart;
    double cycles;
};

/* Pairs an opening with the latest one within `reach` cycles that lies most nearly a whole number
 * of cycles after it. `*last` is that latest opening, and only ever moves on. */
static struct pair pair_up(const struct gate_trace *trace, size_t first, size_t *last, double cycle,
                           double reach)
{
    const picos *openings = trace->openings;
    while (*last + 1 < trace->closed_count &&
           (double)(openings[*last + 1] - openings[first]) < (reach + 0.5) * cycle)
        ++*last;
    struct pair best = {0};
    double least_miss = cycle / 4;
    for (size_t i = *last; i > first && (double)(openings[*last] - openings[i]) < cycle; i--) {
        const picos apart = openings[i] - openings[first];
        const double cycles = round((double)apart / cycle);
        const double miss = fabs((double)apart - cycles * cycle);
        if (cycles > reach / 2 && miss < least_miss) {
            best = (struct pair){apart, cycles};
            least_miss = miss;
        }
    }
    return best;
}

static int by_cycle(const void *left, const void *right)
{
    const struct pair *a = left;
    const struct pair *b = right;
    const double difference = (double)a->apart / a->cycles - (double)b->apart / b->cycles;
    return (difference > 0) - (difference < 0);
}

/* Each step is short enough for the last one's estimate to count the cycles between two openings.
 */
struct gate_cycle gate_cycle_refine(const struct gate_trace *traces, size_t count, picos rough,
                                    picos resolution)
{
    struct gate_cycle cycle = {(double)rough, {rough - 2 * resolution, rough + 2 * resolution}};
    struct pair *pairs = memory_zeroed(count * TRACE_SPANS, sizeof(*pairs));
    picos longest = 0;
    for (const struct gate_trace *trace = traces; trace < traces + count; trace++)
        if (trace->closed_count > 0)
            longest =
                max_i64(longest, trace->openings[trace->closed_count - 1] - trace->openings[0]);
    for (int64_t reach = 1; reach * rough <= longest / 4 * 6; reach *= 2) {
        size_t paired = 0;
        for (const struct gate_trace *trace = traces; trace < traces + count; trace++)
            for (size_t first = 0, last = 0; first < trace->closed_count; first++) {
                pairs[paired] = pair_up(trace, first, &last, cycle.length, (double)reach);
                paired += pairs[paired].cycles > 0;
            }
        if (paired < FIRST_OPENINGS)
            continue;
        qsort(pairs, paired, sizeof(*pairs), by_cycle);
        const struct pair median = pairs[paired / 2];
        const double doubt = (double)resolution / median.cycles;
        cycle.length = (double)median.apart / median.cycles;
        cycle.bounds =
            (struct span){(picos)floor(cycle.length - doubt), (picos)ceil(cycle.length + doubt)};
    }
    free(pairs);
    return cycle;
}
