/* Whether the streams of each port fit its link. */
#pragma once

#include "app/profile/stream_entry.h"

/* What a port's streams ask of its link, as shares of it, at the two ends of their ramps. */
struct port_load {
    double first;
    double last;
    double highest;                  /* with each stream at its higher end */
    const struct stream_setup *ramp; /* the latest */
    bool ramps_differ;               /* in their timing, so that their tops may meet */
    bool has_own_timing;             /* a replay without a `rate` */
};

/* `loads` has one for each port, all zeros at first. It is an error if the link is then over full.
 */
int stream_add_to_load(const struct stream_entry *entry, const struct pattern *pattern,
                       struct port_load *loads);
