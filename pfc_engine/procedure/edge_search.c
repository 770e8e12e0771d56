#include "pfc_engine/procedure/edge_search.h"

enum {
    /* An end that has moved goes this part of the width beyond the fill that moved it. */
    STRIDE_ONE_IN = 2,
    STEP_ONE_IN = 8,
    /* 19 times in 20, 15 fills that agree leave less than this part of an even spread beyond. */
    UNSEEN_ONE_IN = 5,
    /* It strides while fewer fills than this have agreed with it. */
    FILLS_NEAR_THE_END = 2
};

struct end {
    int64_t frames; /* that are tried */
    int64_t agreed; /* fills in a row */
};

/* Doubles until there is an effect, and then halves down to one frame. */
static bool bisect(struct edge_search *search, struct count_range *range)
{
    bool had_effect = false;
    *range = (struct count_range){search->floor, min_i64(search->guess, search->ceiling)};
    for (;;) {
        if (!search->probe(search->context, range->high, &had_effect))
            return false;
        if (had_effect || range->high == search->ceiling)
            break;
        *range = (struct count_range){range->high,
                                      min_i64(2 * range->high - search->floor, search->ceiling)};
    }
    search->finding = had_effect ? FOUND : ABSENT;
    while (search->finding == FOUND && range->high - range->low > 1) {
        const int64_t middle = range->low + (range->high - range->low) / 2;
        if (!search->probe(search->context, middle, &had_effect))
            return false;
        *(had_effect ? &range->high : &range->low) = middle;
    }
    return true;
}

/* One fill at an end, which moves outwards if the fill disagrees with it. */
static bool try_end(struct edge_search *search, struct end *end, bool is_top, int64_t width)
{
    struct count_range *seen = &search->edge.seen;
    bool had_effect = false;
    if (!search->probe(search->context, end->frames, &had_effect))
        return false;
    if (had_effect == is_top) {
        end->agreed++;
        return true;
    }
    const int64_t step =
        1 + (width - 1) / (end->agreed < FILLS_NEAR_THE_END ? STRIDE_ONE_IN : STEP_ONE_IN);
    search->run->survey.thresholds_vary = true;
    search->is_spurious |= end->frames == (is_top ? search->ceiling : search->floor);
    if (is_top)
        seen->high = end->frames + 1;
    else
        seen->low = end->frames;
    *end = (struct end){is_top ? min_i64(end->frames + step, search->ceiling)
                               : max_i64(end->frames - step, search->floor),
                        0};
    return true;
}

static int64_t agreements_wanted(const struct edge_search *search)
{
    const int64_t fills = thresholds_fills_wanted(search->run, search->test);
    return search->run->survey.thresholds_vary ? divide_up(fills, 2) : fills;
}

bool edge_find(struct edge_search *search)
{
    struct count_range range;
    if (!bisect(search, &range))
        return false;
    struct end bottom = {range.low, 0};
    struct end top = {range.high, 0};
    search->edge.seen = (struct count_range){range.high, range.high};
    while (search->finding == FOUND && !search->is_spurious &&
           min_i64(bottom.agreed, top.agreed) < agreements_wanted(search)) {
        const bool is_top = top.agreed <= bottom.agreed;
        if (!try_end(search, is_top ? &top : &bottom, is_top, top.frames - bottom.frames))
            return false;
    }
    const int64_t unseen = max_i64(0, top.frames - bottom.frames - STEP_ONE_IN) / UNSEEN_ONE_IN;
    search->edge.bounds = (struct count_range){max_i64(search->floor, bottom.frames - unseen) + 1,
                                               top.frames + unseen};
    return true;
}
