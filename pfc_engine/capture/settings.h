/* What the user, or a capture's own comment, says about how it was taken. */
#pragma once

#include <stdbool.h>

#include "traffic/units.h"

/* All zeros knows nothing and judges nothing. */
struct capture_settings {
    int64_t speed_bps;
    bool stamps_end; /* of each frame, and not its start */
    picos offset;    /* added to the stamps of the second file */
    /* Between the place of capture and the paused sender's connector, both ways. */
    struct span path;
    /* How far either way from its stamp a data frame, and a pause, may have been. */
    picos frame_error;
    picos pause_error;
    bool maps_dscp; /* untagged frames of this DSCP, and no other, have this priority */
    int dscp;
    int priority;
    picos max_response;
    int64_t watchdog_factor;
};
