/* The cyclic network that a capture shows: each of its streams once, as it was configured. */
#pragma once

#include "pfc_engine/analyze/cyclic_streams.h"

struct captured_stream {
    struct ethernet_header header;
    bool is_ethercat;
    uint32_t id; /* a frame ID, or a logical address */
    int64_t frame_bytes;
    picos cycle;             /* 0 if it shows none */
    picos phase;             /* within its cycle, from the start of the first stream with one */
    int64_t watchdog_factor; /* 0 unless its set-up was captured */
    enum provider provider;
    int64_t datagrams;
};

struct captured_cell {
    struct captured_stream streams[MOST_CYCLIC_STREAMS]; /* in the order of their first frames */
    size_t count;
    bool has_more; /* than could be followed */
};

/* After cyclic_streams_describe(). */
void captured_cell_fill(struct captured_cell *cell, const struct cyclic_streams *streams);
