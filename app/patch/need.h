/* What a lossless group in a switch's file must have, by the profile and the run. */
#pragma once

#include "app/audit/audit.h"
#include "app/vendor/designs.h"

struct group_need {
    const struct design *design; /* NULL if the profile does not speak of the port */
    int64_t bytes;               /* what to configure, if it must grow */
    bool must_grow;
    /* What one group takes from a shared pool when it pauses. It is 0 for the ports beyond as many
     * of their kind as pause together. */
    int64_t pool_share_bytes;
};

/* With no more than `small_ppm` of the frames of the worst size. */
struct group_need group_need(const struct designs *designs, const struct group_reading *reading,
                             int64_t small_ppm);
/* It is an error if the profile is of another switch, or of another state of it. */
int needs_check_ports(const struct designs *designs, const struct audit *audit,
                      struct error *error);
