/* What no single trial can tell: whether the testbed or the device failed during a test. A link
 * may be reported down late, and a dead device loses frames and stays silent like a faulty one. */
#pragma once

#include "pfc_engine/run/run.h"

struct health_watch {
    const struct procedure *procedure;
    size_t first_result;
    picos began;
    int64_t foreign_wire_bytes[MAX_PORTS];
};

void health_begin_test(const struct run *run, const struct procedure *procedure,
                       struct health_watch *watch);
/* Invalidates each verdict of the test that the device may not have earned. Returns false, with the
 * cause and the remedy, if no further test can be run. */
bool health_end_test(struct run *run, const struct health_watch *watch, struct error *obstacle);
