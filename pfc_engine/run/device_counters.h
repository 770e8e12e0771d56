/* The device's own counters: beside ours for each test, and as evidence inside a trial. */
#pragma once

#include "pfc_engine/run/run.h"

struct counters_before {
    struct counters device;
    struct error error; /* empty if they were read */
    struct tester_counts {
        int64_t tx_frames;
        int64_t rx_frames;
        int64_t tx_pause_frames;
        int64_t rx_xoff_frames;
    } tester;
};

#define PRIORITY_PLACEHOLDER "{priority}"
/* The poll interval of counters that the command itself fetches from the hardware. */
#define POLLED_ON_REQUEST NANOSECOND

/* Around one test. They wait for the counters to settle, and do nothing if the device has none. */
void counters_begin_test(struct run *run, struct counters_before *before);
void counters_end_test(struct run *run, struct counters_before *before, struct result *result);

/* The counters on which a verdict can rest. */
enum evidence_counter {
    XOFF_COUNTER,
    DROP_COUNTER,
    EVIDENCE_COUNTERS
};

/* Whether a reading of it may still be stale. */
bool counters_need_timing(const struct run *run, enum evidence_counter counter);
/* Between trials. Measures how often the device updates the counter, so that every later reading
 * waits for an update. `trial` must move the counter. False if the trials were given up. */
bool counters_time_updates(struct run *run, enum evidence_counter counter,
                           void (*trial)(void *context), void *context);
/* Whether a trial of this test has read it. */
bool counters_were_read(const struct run *run, enum evidence_counter counter);
/* After the last such trial. `trial` must move the counter. False if it did not, or if the trials
 * were given up; trials_explain() then says why. */
bool counters_prove_alive(struct run *run, enum evidence_counter counter,
                          void (*trial)(void *context), void *context);

/* These are for a trial that holds no pause. They void it if the command fails, or if the counter
 * was cleared since it was last read. */
int64_t counters_read_drops(struct run *run);
/* With the pause class for any {priority} in the counter's name. */
int64_t counters_read_xoffs(struct run *run, int pause_class);
void counters_stall_receiver(struct run *run, bool stalled);
