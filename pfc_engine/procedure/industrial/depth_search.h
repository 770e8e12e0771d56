/* Finds the longest burst that a queue takes without loss, and the share of it that drains
 * meanwhile. */
#pragma once

#include "pfc_engine/procedure/industrial/microburst.h"

/* The caller opens the burst, and sets the next three fields. */
struct depth_search {
    struct microburst burst;
    int64_t frame_bytes;
    int64_t max_buffer_bytes;
    bool senders_are_given;

    bool has_wire;
    int64_t longest; /* the last estimate of the longest burst without loss */
    double passed;   /* and of the share of a burst that drains while it lasts */
    picos idle;      /* the most in this repeat */

    int64_t repeats;
    struct count_range bursts;
    double burst_sum;
    double depth_sum; /* in frames, as are the next three */
    double depth_squares;
    double least_depth;
    double most_depth;
    double passed_sum;
    double least_passed;
    double most_passed;
    double burst_squares;
    /* The longest burst, had the senders started together and kept to line rate. */
    double least_ideal_burst;
    double most_ideal_burst;
};

/* False, with the reason in the result unless the trials were given up, if it did not get through
 * so many repeats. */
bool depth_search_run(struct depth_search *search, int64_t repeats, struct result *result);
