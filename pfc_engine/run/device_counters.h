/* The device's own counters, as evidence inside a trial. */
#pragma once

#include "pfc_engine/run/run.h"

#define PRIORITY_PLACEHOLDER "{priority}"
/* The poll interval of counters that the command itself fetches from the hardware. */
#define POLLED_ON_REQUEST NANOSECOND

/* The caller frees the items. False, with the reason, if the command failed. */
bool counters_read_all(const struct run *run, struct counters *counters, struct error *error);
/* NULL if there is none of that name. The search starts at place `guess`, since a device lists its
 * counters in the same order each time. */
const struct counter *counters_find(const struct counters *counters, const char *name,
                                    size_t guess);
/* These two are by the device's clock, and give 0 if its counters are always up to date. The second
 * gives the time since `origin_ms`, after the wait. */
int64_t counters_now_ms(const struct run *run);
picos counters_wait(const struct run *run, picos time, int64_t origin_ms);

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
/* Call this before each test. */
void counters_forget_reads(struct run *run);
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
