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
    NEARLY_AS_GOOD = 3,
    ENOUGH_PAIRS = 12, /* of openings, for their median to pass over the late ones */
    /* An opening that is further than so many resolutions from its place is another window's. */
    PAIR_SLACK = 6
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

bool gate_cycle_fits(const struct gate_trace *traces, size_t count, picos cycle, picos resolution)
{
    return misfit(traces, count, cycle, resolution) <= WORST_MISFIT;
}

/* Two openings of one window. */
struct pair {
    picos apart;
    int64_t cycles;
};

struct pairing {
    double cycle;
    struct span distance; /* between the openings of a pair */
    picos slack;          /* by which that may miss a whole number of cycles */
    struct random random;
    struct pair *pairs;
    size_t count;
};

/* The place of the first opening at or after this time; the count if there is none. */
static size_t opening_from(const struct gate_trace *trace, picos time)
{
    size_t low = 0;
    for (size_t high = trace->closed_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (trace->openings[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static picos nearest_opening(const struct gate_trace *trace, picos time)
{
    const size_t next = opening_from(trace, time);
    const picos before = next > 0 ? trace->openings[next - 1] : -NEVER;
    const picos after = next < trace->closed_count ? trace->openings[next] : NEVER;
    return time - before < after - time ? before : after;
}

/* Each opening gets a partner in a cycle that is drawn at random, so that no late one is shared by
 * many. */
static void pair_openings(const struct gate_trace *trace, struct pairing *pairing)
{
    for (size_t i = 0; i < trace->closed_count; i++) {
        const picos first = trace->openings[i];
        const size_t from = opening_from(trace, first + pairing->distance.low);
        const size_t to = opening_from(trace, first + pairing->distance.high);
        if (from == to)
            continue;
        const size_t drawn = from + (size_t)random_below(&pairing->random, (int64_t)(to - from));
        const int64_t cycles = llround((double)(trace->openings[drawn] - first) / pairing->cycle);
        const picos expected = first + llround((double)cycles * pairing->cycle);
        const picos partner = nearest_opening(trace, expected);
        if (cycles > 0 && llabs(partner - expected) <= pairing->slack)
            pairing->pairs[pairing->count++] = (struct pair){partner - first, cycles};
    }
}

static int by_cycle(const void *left, const void *right)
{
    const struct pair *a = left;
    const struct pair *b = right;
    const double difference =
        (double)a->apart / (double)a->cycles - (double)b->apart / (double)b->cycles;
    return (difference > 0) - (difference < 0);
}

static struct gate_cycle median_cycle(struct pairing *pairing, picos resolution)
{
    qsort(pairing->pairs, pairing->count, sizeof(*pairing->pairs), by_cycle);
    const struct pair median = pairing->pairs[pairing->count / 2];
    return (struct gate_cycle){(double)median.apart / (double)median.cycles,
                               {(median.apart - resolution) / median.cycles,
                                divide_up(median.apart + resolution, median.cycles)}};
}

/* Each step is short enough for the last one's estimate to count the cycles between two openings.
 */
struct gate_cycle gate_cycle_refine(const struct gate_trace *traces, size_t count, picos rough,
                                    picos resolution)
{
    struct gate_cycle cycle = {(double)rough, {rough - 2 * resolution, rough + 2 * resolution}};
    struct pairing pairing = {.distance = {rough / 2, rough / 2 * 3},
                              .slack = rough / 4,
                              .random = random_seeded(0, 0),
                              .pairs = memory_zeroed(count * TRACE_SPANS, sizeof(struct pair))};
    size_t enough = 1;
    picos longest = 0;
    for (const struct gate_trace *trace = traces; trace < traces + count; trace++)
        if (trace->closed_count > 0)
            longest =
                max_i64(longest, trace->openings[trace->closed_count - 1] - trace->openings[0]);
    while (pairing.distance.low <= longest) {
        pairing.cycle = cycle.length;
        pairing.count = 0;
        for (const struct gate_trace *trace = traces; trace < traces + count; trace++)
            pair_openings(trace, &pairing);
        if (pairing.count >= enough)
            cycle = median_cycle(&pairing, resolution);
        enough = ENOUGH_PAIRS;
        pairing.slack = min_i64(rough / 4, PAIR_SLACK * resolution);
        pairing.distance.high += pairing.distance.high / 2;
        pairing.distance.low = pairing.distance.high / 2;
    }
    free(pairing.pairs);
    return cycle;
}
