/* The defaults and the limits of a profile's PROFINET and EtherCAT streams. */
#pragma once

#include "app/profile/profile.h"

#define LONGEST_CYCLE (512 * MILLISECOND)

/* What the streams so far have taken. All zeros before the first. */
struct cell_layout {
    picos next_start[MAX_PORTS];
    int64_t frame_ids;
    int64_t last_device;
};

/* For a stream whose ports are known. */
int cell_add_stream(struct cell_layout *layout, const struct profile *profile,
                    struct profile_stream *stream, struct error *error);
