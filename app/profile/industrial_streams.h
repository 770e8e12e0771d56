/* The defaults and the limits of a profile's PROFINET and EtherCAT streams. */
#pragma once

#include "app/profile/stream_entry.h"

#define LONGEST_CYCLE (512 * MILLISECOND)

/* What the streams so far have taken. All zeros before the first. */
struct industrial_layout {
    picos next_start[MAX_PORTS];
    int64_t frame_ids;
    int64_t last_device;
};

/* For a stream whose ports are known. */
int industrial_stream_add(struct industrial_layout *layout, const struct stream_entry *entry);
