/* The fewest frames that have some effect, where each fill tells only whether they had it, and the
 * answer may move from fill to fill. */
#pragma once

#include "pfc_engine/procedure/run.h"

struct edge_search {
    struct run *run;
    const struct test_setup *test;
    /* Makes one fill. False if its trials were given up. */
    bool (*probe)(void *context, int64_t frames, bool *had_effect);
    void *context;
    int64_t floor;   /* so many should never have it */
    int64_t ceiling; /* the most to try */
    int64_t guess;   /* the first to try; the search doubles its distance from the floor */

    enum finding finding; /* ABSENT: not even the ceiling had it */
    bool is_spurious;     /* the floor had it */
    struct bracket edge;
};

bool edge_find(struct edge_search *search);
