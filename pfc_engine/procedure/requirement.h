/* What production asks of the buffer at one frame size: the formula, fed with what was measured. */
#pragma once

#include "pfc_engine/formula/buffer.h"
#include "pfc_engine/procedure/run.h"

struct requirement {
    /* With each measured or unknown term at its lower and at its upper end. A pass rests on the
     * worst, and a failure on the best. */
    struct headroom_link best;
    struct headroom_link worst;
    /* Else nothing passes, and the worst has the delay that `calc` and `config` size for. */
    bool delay_is_bounded;
    struct pause_delay measured;
    struct storage storage; /* its cell is 0 unless that has been found */
    int64_t frame_bytes;
    struct count_range frames;
};

/* Finds the drop point, the XOFF point and the device's pause delay, and works out the rest. If
 * it returns false there is nothing to compare: the result is judged, or its trials were given
 * up. Adds to the result the figures and terms that it has. */
bool requirement_measure(struct run *run, const struct test_setup *test, struct thresholds *found,
                         struct requirement *requirement, struct result *result);
/* The same for the link of another of our ports, with its own speed and cable. */
struct requirement requirement_of_port(const struct run *run, const struct requirement *of_a,
                                       size_t port);
int64_t requirement_frames(const struct requirement *requirement, const struct headroom_link *link);
bool requirement_is_met(const struct requirement *requirement, int64_t held_frames);

/* "50 m of cable, a peer that takes 1.5 us and all frames of this size" */
void requirement_summarise(const struct run *run, const struct requirement *requirement, char *text,
                           size_t size);
/* For a device that holds so many frames above XOFF, which neither meets the requirement nor surely
 * falls short: judges the result inconclusive, and names what would settle it. */
void requirement_judge_doubt(const struct run *run, const struct requirement *requirement,
                             struct count_range held, struct result *result);
/* Withdraws a pass that the device's conduct during the fills does not support. */
void requirement_qualify(const struct run *run, const struct thresholds *found,
                         struct result *result);
