/* Fills several priority groups behind one pause, and counts what each holds above its XOFF. Each
 * is filled to its XOFF; then each gets what production can send after that; and only then is each
 * overfilled, so that no group takes more than its due while another lacks it. */
#pragma once

#include "pfc_engine/fixture/held_queue.h"
#include "pfc_engine/fixture/requirement.h"

/* One sending port on one priority. Counts are in frames. */
struct priority_group {
    size_t port;
    int priority;
    struct held_queue queue;
    struct count_range window; /* in which its XOFF is sought */
    bool has_xoff;
    struct count_range xoff;
    struct requirement requirement; /* of its port's own link */
    int64_t held;                   /* before its first loss, in the last fill */
    struct bracket headroom;        /* over all fills */
    int64_t shortest_headroom;      /* that some fill surely did not exceed */
};

struct pool {
    struct run *run;
    const struct thresholds *alone; /* of one group in an empty device */
    size_t ports;
    size_t priorities;
    struct priority_group groups[MOST_TEST_FLOWS]; /* in the order of filling */
    size_t count;
    bool barrier_passed; /* before the pool was opened */
    bool by_counter;     /* each group's XOFF has been found in trials of its own */

    size_t probed; /* the group whose XOFF a counter is finding */
    int64_t probe_frames;
    bool heard;
};

/* With every lossless priority of so many senders, as far as the engine has flows for them. The
 * requirement is port a's. Until the pool is closed, a hold pauses all of those priorities. */
struct pool *pool_open(struct run *run, int64_t senders, const struct thresholds *alone,
                       const struct requirement *requirement);
/* Finds each group's XOFF and headroom. False if its trials were given up. */
bool pool_fill(struct pool *pool);
void pool_close(struct pool *pool);
