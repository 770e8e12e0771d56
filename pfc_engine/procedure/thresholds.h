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

/* A count that may move from fill to fill. */
struct bracket {
    struct count_range seen;   /* it was as low and as high as this */
    struct count_range bounds; /* which also allow for the fills that were not made */
};

struct thresholds {
    int priority;
    int64_t frame_bytes;

    enum finding has_capacity; /* ABSENT: nothing was lost up to the test's max_buffer */
    struct bracket capacity;   /* frames held before the first loss */
    bool loses_at_random;      /* so `capacity` is only where that began */
    int64_t stray_losses;      /* fills that lost a frame or two from the middle */

    enum finding has_xoff; /* ABSENT: none came before the first loss */
    bool xoff_confirmed;   /* by enough fills, and with no XOFF that came for nothing */
    enum xoff_witness witness;
    struct bracket xoff;         /* the fewest frames that bring an XOFF */
    struct count_range headroom; /* of every fill */
    int64_t shortest_headroom;   /* some fill surely had no more than this */

    enum finding has_xon;
    struct count_range xon; /* the most that are left when the XON comes */
};

struct cells {
    int64_t bytes;      /* 1 for a device that counts bytes; 0 if they were not found */
    int64_t first_edge; /* the largest frame that takes no more room than the smallest */
};

enum delay_method {
    DELAY_BY_STAMPS,
    DELAY_BY_SEND_TIME,
    DELAY_BY_CPU,
    DELAY_BY_OBEYING_NIC
};

/* The device's slowest, from crossing XOFF to sending it. */
struct pause_delay {
    enum finding finding; /* ABSENT: this tester can't bound it */
    enum delay_method method;
    struct span bounds;
};

enum refresh_finding {
    REFRESH_NOT_SOUGHT,
    REFRESH_IN_TIME,
    REFRESH_LATE,
    REFRESH_LATE_ONCE,
    REFRESH_LOSES,    /* frames of a NIC that was told to obey: it is late, or the NIC does not */
    REFRESH_HIDDEN,   /* from this tester */
    REFRESH_TOO_RARE, /* to be seen within device.watchdog */
};

struct threshold_store {
    struct thresholds sizes[4 * MOST_LIST_ITEMS];
    size_t count; /* ever made; the oldest are replaced */
    bool has_cells;
    struct cells cells;
    struct pause_delay delays[PRIORITIES];
    enum refresh_finding refreshes[PRIORITIES];
};

/* The run's entry for the size on the present priority, which is blank at first. */
struct thresholds *thresholds_for(struct run *run, int64_t frame_bytes);

/* How many fills a point needs: the test's `repeats`, and more once any have differed. */
int64_t thresholds_fills_wanted(const struct run *run, const struct test_setup *test);
/* Takes in one more fill's count, which makes `fills` of them. */
void bracket_add(struct bracket *bracket, struct count_range count, int64_t fills);

/* One trial: how many of `frames` the device holds before the first loss. */
bool capacity_try(struct run *run, int64_t frame_bytes, int64_t frames, int64_t *kept);
bool capacity_find(struct run *run, const struct test_setup *test, struct thresholds *found);
/* A fill that surely overflows. */
int64_t capacity_overfill(const struct thresholds *found);

/* Needs the capacity. Also gives the headroom. */
bool xoff_find(struct run *run, const struct test_setup *test, struct thresholds *found);
/* Whether there is any way to learn of an XOFF. */
bool xoff_can_be_seen(const struct run *run);
/* Needs the XOFF point. */
bool xon_find(struct run *run, struct thresholds *found);

/* Long enough for a prompt device's pause to reach us, once it has the frames. */
picos thresholds_settle_time(const struct run *run);
/* Long enough for a slow one's. Only after this does silence count as an answer. */
picos thresholds_long_wait(const struct run *run);
/* The wait after each of so many steps: the long one if they are few, and never less than this
 * device's pauses have been seen to need. */
picos thresholds_step_wait(const struct run *run, int64_t steps);
