/* Where a device's buffer sends XOFF and XON and starts to drop, counted in frames of one size.
 * Each finding is made once a run and kept. A function returns false if its trials were given up.
 */
#pragma once

#include "pfc_engine/result.h"
#include "pfc_engine/setup.h"

struct run;

enum finding {
    NOT_SOUGHT,
    FOUND,
    ABSENT
};

/* What tells us that the device has sent an XOFF. */
enum xoff_witness {
    WITNESS_FRAMES,
    WITNESS_NIC_COUNTER,
    WITNESS_OBEYING_NIC, /* its counter, with PFC turned on for the search */
    WITNESS_DEVICE_COUNTER,
};

struct thresholds {
    int64_t frame_bytes;
    enum finding has_capacity; /* ABSENT: nothing was lost up to the test's max_buffer */
    enum finding has_xoff;     /* ABSENT: none came before the first loss */
    bool xoff_confirmed;       /* by single steps, and with no XOFF that came for nothing */
    enum finding has_xon;
    enum xoff_witness witness;
    enum finding has_pause_delay; /* ABSENT: this bench can't measure it */
    struct count_range capacity;  /* frames held before the first loss */
    struct count_range xoff;      /* the fewest frames that bring an XOFF */
    struct count_range xon;       /* the most that are left when the XON comes */
    struct span pause_delay;      /* the device's slowest, from crossing XOFF to sending it */
};

struct threshold_store {
    struct thresholds sizes[2 * MOST_LIST_ITEMS];
    size_t count; /* ever made; the oldest are replaced */
};

/* The run's entry for the size, which is blank at first. */
struct thresholds *thresholds_for(struct run *run, int64_t frame_bytes);

/* One trial: how many of `frames` the device holds before the first loss. */
bool capacity_try(struct run *run, int64_t frame_bytes, int64_t frames, int64_t *kept);
bool capacity_find(struct run *run, const struct test_setup *test, struct thresholds *found);
/* Needs the capacity. */
bool xoff_find(struct run *run, const struct test_setup *test, struct thresholds *found);
/* For xoff_find(), by the thresholds' `witness`. */
bool xoff_find_by_counter(struct run *run, const struct test_setup *test, struct thresholds *found);
/* Whether there is any way to learn of an XOFF. */
bool xoff_can_be_seen(const struct run *run);
/* These two need the XOFF point. */
bool xon_find(struct run *run, struct thresholds *found);
bool pause_delay_find(struct run *run, struct thresholds *found);

/* Long enough for a prompt device's pause to reach us, once it has the frames. */
picos thresholds_settle_time(const struct run *run);
/* Long enough for a slow one's. Only after this does silence count as an answer. */
picos thresholds_long_wait(const struct run *run);
