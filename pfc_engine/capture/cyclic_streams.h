/* The PROFINET and EtherCAT streams of a capture, and how regular each is. */
#pragma once

#include "pfc_engine/capture/sighting.h"
#include "pfc_engine/capture/table.h"

#define CYCLIC_RESULT "cyclic"

enum {
    MOST_CYCLIC_STREAMS = 512
};

struct cyclic_stream;

struct cyclic_streams {
    struct table table;
    struct cyclic_stream *streams;
    int64_t profinet_frames; /* cyclic ones only */
    int64_t ethercat_frames;
    int64_t unfollowed_frames;
};

void cyclic_streams_init(struct cyclic_streams *streams);
void cyclic_streams_release(struct cyclic_streams *streams);
/* For any frame; it takes those of the two protocols. */
void cyclic_streams_add(struct cyclic_streams *streams, const struct sighting *sighting,
                        const struct channel *channel);
/* Once, at the end. A `watchdog_factor` of 0 judges nothing. */
void cyclic_streams_describe(struct cyclic_streams *streams, const struct channel *channels,
                             int64_t watchdog_factor, struct results *results);
