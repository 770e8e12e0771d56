/* How regular one cyclic stream is, in constant memory: its cycle, its jitter, and the cycles that
 * it missed. Jitter is how far the time between two frames is from the cycles between them. */
#pragma once

#include "pfc_engine/measure/latency.h"

enum {
    CYCLES_LEARNING_FRAMES = 64
};

/* For a protocol without a cycle counter, whose missed cycles are then read from the gaps. */
#define CYCLES_NO_COUNTER INT64_C(-1)

struct cycle_frame {
    struct span at; /* when it arrived */
    /* The time since the frame before by the sender's counter; 0 for a repeat, which is left out.
     * It is not read for the first frame. */
    picos counted;
    struct span sent_late; /* the observer's own part, which is taken out of the jitter */
};

/* All zeros is an empty one that learns its cycle, as the median of the first frames. */
struct cycles {
    picos cycle;           /* may be set beforehand */
    picos drift_per_cycle; /* likewise: how far the sender's and the observer's clocks may part */

    /* Complete after cycles_finish(). */
    int64_t frames;
    int64_t repeats;
    int64_t missed;
    int64_t longest_run; /* of missed cycles */
    picos longest_gap;
    int64_t spanned; /* cycles from the first frame to the last */
    int64_t uneven;  /* gaps that are over a quarter of a cycle out */
    picos jitter;    /* the largest, between the middles of the bounds */
    struct latency_bounds jitters;

    struct span first;
    struct span first_late;
    struct cycle_frame last;
    int64_t accounted; /* cycles since the last frame that the caller has already told of */
    int64_t run;
    int64_t inferred; /* the part of the run that is only read from a gap */
    struct cycle_frame early[CYCLES_LEARNING_FRAMES];
    size_t early_count;
};

/* In order of arrival. */
void cycles_add(struct cycles *cycles, const struct cycle_frame *frame);
/* For a caller that set the cycle and knows what became of each. It was missed; or nothing can be
 * said of it, and it neither adds to a run of misses nor ends one. */
void cycles_miss(struct cycles *cycles);
void cycles_excuse(struct cycles *cycles);
/* For a known cycle: a frame that missed it, but whose time still counts towards the jitter. */
void cycles_add_late(struct cycles *cycles, const struct cycle_frame *frame);
/* After the last frame, and before the functions below. */
void cycles_finish(struct cycles *cycles);

/* Whether it has a cycle at all: three frames or more, and most gaps near a whole cycle. */
bool cycles_are_regular(const struct cycles *cycles);
/* In nanoseconds. It needs two frames. */
struct estimate cycles_jitter(const struct cycles *cycles);
/* Adds `missed_cycles` and `longest_missed_run_cycles` and, given two frames, `cycle_ns` (the
 * mean), and `jitter_ns` (the largest) with its distribution. The jitter is that of `timed`, which
 * is usually the same. */
void cycles_describe(const struct cycles *cycles, const struct cycles *timed,
                     struct result *result);
