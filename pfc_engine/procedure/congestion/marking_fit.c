#include "pfc_engine/procedure/congestion/marking_fit.h"

#include <math.h>

/* 99.9%: standard deviations, and the fall in log-likelihood that they come to. */
#define DEVIATIONS 3.29
#define LIKELIHOOD_DROP (DEVIATIONS * DEVIATIONS / 2)

enum {
    BINS = 160,
    GRID = 17,
    ZOOMS = 5,
    HALVINGS = 18,
    MISFIT_GROUPS = 10,
    /* Marks that a group must expect, and non-marks, for its deviation to be near normal. */
    LEAST_EXPECTED = 5,
    /* So many frames marked on end at the top show that Kmax has been passed. */
    CERTAIN_RUN = 3,
    /* Unmarked frames below a step that rule out a ramp worth the name. */
    STEP_EVIDENCE = 10000
};

/* A run of depths. Under the curve being tried, its share marked is slope x pmax + floor. */
struct bin {
    int64_t first;
    int64_t last;
    double marked;
    double unmarked;
    double slope;
    double floor;
};

struct bins {
    struct bin items[BINS];
    size_t count;
};

struct marks_at_depth marking_sum(const struct marks_at_depth *depths, int64_t first, int64_t last)
{
    struct marks_at_depth sum = {0, 0};
    for (int64_t depth = first; depth <= last; depth++) {
        sum.frames += depths[depth - 1].frames;
        sum.marked += depths[depth - 1].marked;
    }
    return sum;
}

struct estimate marking_share(struct marks_at_depth marks)
{
    const double frames = (double)marks.frames;
    const double share = (double)marks.marked / frames;
    const double pull = DEVIATIONS * DEVIATIONS / frames;
    const double middle = (share + pull / 2) / (1 + pull);
    const double reach = sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
    return (struct estimate){share, fmin(share, fmax(0, middle - reach)),
                             fmax(share, fmin(1, middle + reach))};
}

int64_t marking_deepest_unmarked(const struct marks_at_depth *depths, int64_t count)
{
    while (count > 0 && depths[count - 1].marked == depths[count - 1].frames)
        count--;
    return count;
}

static void add_bins(struct bins *bins, const struct marks_at_depth *depths, int64_t first,
                     int64_t last, int64_t most)
{
    const int64_t width = divide_up(max_i64(last - first + 1, 1), most);
    for (; first <= last; first += width) {
        const int64_t end = min_i64(first + width - 1, last);
        const struct marks_at_depth sum = marking_sum(depths, first, end);
        bins->items[bins->count++] = (struct bin){.first = first,
                                                  .last = end,
                                                  .marked = (double)sum.marked,
                                                  .unmarked = (double)(sum.frames - sum.marked)};
    }
}

static void lay_curve(struct bins *bins, double kmin, double kmax)
{
    for (size_t i = 0; i < bins->count; i++) {
        struct bin *bin = &bins->items[i];
        const double width = (double)(bin->last - bin->first + 1);
        const double from = fmax((double)bin->first, floor(kmin) + 1);
        const double to = fmin((double)bin->last, floor(kmax));
        bin->slope =
            to < from ? 0 : (to - from + 1) / width * ((from + to) / 2 - kmin) / (kmax - kmin);
        bin->floor = fmin(1, fmax(0, (double)bin->last - floor(kmax)) / width);
    }
}

static double likelihood(const struct bins *bins, double pmax)
{
    double sum = 0;
    for (size_t i = 0; i < bins->count; i++) {
        const struct bin *bin = &bins->items[i];
        const double share = fmin(1, bin->slope * pmax + bin->floor);
        sum += bin->marked > 0 ? bin->marked * log(share) : 0;
        sum += bin->unmarked > 0 ? bin->unmarked * log1p(-share) : 0;
    }
    return sum;
}

/* The likelihood is concave in pmax, so its peak is where it stops rising. */
static double likeliest_pmax(const struct bins *bins)
{
    double low = 0;
    double high = 1;
    for (int i = 0; i < HALVINGS; i++) {
        const double pmax = (low + high) / 2;
        double rise = 0;
        for (const struct bin *bin = bins->items; bin < bins->items + bins->count; bin++) {
            const double share = bin->slope * pmax + bin->floor;
            if (bin->slope > 0)
                rise += bin->slope * (bin->marked / share - bin->unmarked / (1 - share));
        }
        *(rise > 0 ? &low : &high) = pmax;
    }
    return (low + high) / 2;
}

/* How far from `inside` towards `outside` the likelihood stays at `least` or more. */
static double furthest_pmax(const struct bins *bins, double inside, double outside, double least)
{
    if (likelihood(bins, inside) < least)
        return inside;
    for (int i = 0; i < HALVINGS; i++) {
        const double pmax = (inside + outside) / 2;
        *(likelihood(bins, pmax) >= least ? &inside : &outside) = pmax;
    }
    return outside;
}

static double grid_point(struct estimate range, int index)
{
    return range.low + (range.high - range.low) * fmin(fmax(index, 0), GRID - 1) / (GRID - 1);
}

static void stretch(struct estimate *range, double low, double high)
{
    range->low = fmin(range->low, low);
    range->high = fmax(range->high, high);
}

/* Tries a grid over the bounds so far, and narrows them to one step beyond the likely points. */
static void zoom(struct bins *bins, struct marking_fit *fit, bool with_pmax)
{
    const struct marking_fit box = *fit;
    double heights[GRID][GRID];
    double peaks[GRID][GRID];
    double best = -INFINITY;
    for (int cell = 0; cell < GRID * GRID; cell++) {
        const int i = cell / GRID;
        const int j = cell % GRID;
        lay_curve(bins, grid_point(box.kmin, i), grid_point(box.kmax, j));
        peaks[i][j] = likeliest_pmax(bins);
        heights[i][j] = likelihood(bins, peaks[i][j]);
        if (heights[i][j] <= best)
            continue;
        best = heights[i][j];
        fit->kmin = (struct estimate){grid_point(box.kmin, i), INFINITY, 0};
        fit->kmax = (struct estimate){grid_point(box.kmax, j), INFINITY, 0};
        fit->pmax = (struct estimate){peaks[i][j], peaks[i][j], peaks[i][j]};
    }
    const double least = best - LIKELIHOOD_DROP * fit->misfit;
    for (int cell = 0; cell < GRID * GRID; cell++) {
        const int i = cell / GRID;
        const int j = cell % GRID;
        if (heights[i][j] < least)
            continue;
        stretch(&fit->kmin, grid_point(box.kmin, i - 1), grid_point(box.kmin, i + 1));
        stretch(&fit->kmax, grid_point(box.kmax, j - 1), grid_point(box.kmax, j + 1));
        if (!with_pmax)
            continue;
        lay_curve(bins, grid_point(box.kmin, i), grid_point(box.kmax, j));
        stretch(&fit->pmax, peaks[i][j], peaks[i][j]);
        fit->pmax.low = furthest_pmax(bins, fit->pmax.low, 0, least);
        fit->pmax.high = furthest_pmax(bins, fit->pmax.high, 1, least);
    }
}

/* Pearson's statistic for each degree of freedom, less what chance alone would often give. */
static double misfit_of(struct bins *bins, const struct marking_fit *fit)
{
    const double span = (fit->kmax.value - fit->kmin.value) / MISFIT_GROUPS;
    double statistic = 0;
    double excess = 0;
    double variance = 0;
    double began = fit->kmin.value;
    lay_curve(bins, fit->kmin.value, fit->kmax.value);
    for (const struct bin *bin = bins->items; bin < bins->items + bins->count; bin++) {
        const double share = bin->slope * fit->pmax.value + bin->floor;
        excess += bin->marked - (bin->marked + bin->unmarked) * share;
        variance += (bin->marked + bin->unmarked) * share * (1 - share);
        if ((double)bin->last - began < span || variance < LEAST_EXPECTED)
            continue;
        statistic += excess * excess / variance;
        excess = variance = 0;
        began = (double)bin->last;
    }
    return fmax(1, statistic / (2 * MISFIT_GROUPS));
}

static struct marking_fit fit_ramp(struct bins *bins, struct marking_fit box)
{
    struct marking_fit fit = box;
    for (int i = 0; i < ZOOMS; i++)
        zoom(bins, &fit, i == ZOOMS - 1);
    return fit;
}

static struct marking_fit fit_step(const struct marks_at_depth *depths, int64_t unmarked)
{
    const struct estimate step = {(double)unmarked + 0.5, (double)unmarked, (double)unmarked + 1};
    struct marking_fit fit = {MARKING_STEP, step, step, {1, 0, 1}, 1};
    if (marking_sum(depths, 1, unmarked).frames < STEP_EVIDENCE)
        fit.kmin.low = 0;
    return fit;
}

struct marking_fit marking_fit(const struct marks_at_depth *depths, int64_t count)
{
    const int64_t unmarked = marking_deepest_unmarked(depths, count);
    int64_t first_marked = 1;
    while (first_marked <= count && depths[first_marked - 1].marked == 0)
        first_marked++;
    if (first_marked > count)
        return (struct marking_fit){.shape = MARKING_NONE};
    const bool passed = marking_sum(depths, unmarked + 1, count).marked >= CERTAIN_RUN;
    if (first_marked > unmarked && passed)
        return fit_step(depths, unmarked);

    /* No bin straddles the last unmarked frame, and those just above it are one depth each. */
    struct bins bins = {.count = 0};
    const int64_t near = min_i64(count, unmarked + BINS / 10);
    add_bins(&bins, depths, 1, unmarked, BINS * 8 / 10);
    add_bins(&bins, depths, unmarked + 1, near, BINS / 10);
    add_bins(&bins, depths, near + 1, count, BINS / 10);
    struct marking_fit box = {.shape = passed ? MARKING_RAMP : MARKING_PARTIAL,
                              .kmin = {0, 0, (double)first_marked},
                              .kmax = {0, (double)(passed ? unmarked : count), (double)count},
                              .misfit = 1};
    struct marking_fit fit = fit_ramp(&bins, box);
    box.misfit = misfit_of(&bins, &fit);
    if (box.misfit > 1)
        fit = fit_ramp(&bins, box);
    if (fit.kmax.high >= (double)count)
        fit.shape = MARKING_PARTIAL;
    return fit;
}
