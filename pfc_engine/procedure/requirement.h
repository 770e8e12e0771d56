/* What production asks of the buffer at one frame size: the formula, fed with what was measured. */
#pragma once

#include "pfc_engine/procedure/run.h"

struct requirement {
    /* With each measured term at its lower and at its upper bound. A pass rests on the worst. */
    struct headroom_link best;
    struct headroom_link worst;
    struct count_range frames;
};

/* Finds the drop point, the XOFF point and the device's pause delay, and works out the rest. If
 * it returns false there is nothing to compare: the result is judged, or its trials were given
 * up. Adds to the result the figures and terms that it has. */
bool requirement_measure(struct run *run, const struct test_setup *test, struct thresholds *found,
                         struct requirement *requirement, struct result *result);
/* "50 m of cable and a peer that takes 1.5 us" */
void requirement_summarise(const struct run *run, const struct requirement *requirement, char *text,
                           size_t size);
/* Withdraws a pass that the sizes tried, or the device's conduct, don't support; else adds to its
 * reason what it assumes. */
void requirement_qualify(const struct run *run, const struct number_list *sizes,
                         const struct thresholds *found, struct result *result);
