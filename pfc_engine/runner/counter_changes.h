/* The device's own counters before and after each test, beside ours. No verdict rests on them. */
#pragma once

#include "pfc_engine/run/run.h"

struct counters_before {
    struct counters device;
    struct error error; /* empty if they were read */
    struct tester_counts {
        int64_t tx_frames;
        int64_t rx_frames;
        int64_t tx_pause_frames;
        int64_t rx_xoff_frames; /* UNSET if a NIC's counter could not be read */
    } tester;
};

/* Both wait for the counters to settle, and do nothing if the device has none. */
void counter_changes_begin(struct run *run, struct counters_before *before);
void counter_changes_end(struct run *run, struct counters_before *before, struct result *result);
