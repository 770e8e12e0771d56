/* The pauses of a capture: who sent them, how many, and how the other side answered. */
#pragma once

#include "pfc_engine/analyze/responses.h"
#include "pfc_engine/measure/activity.h"

#define RESPONSE_RESULT "pause-response"

enum {
    MOST_PAUSERS = 64,
    MOST_PAUSED_SENDERS = 64, /* senders, each on one pause class under one pauser */
};

enum speed_source {
    SPEED_UNKNOWN,
    SPEED_GIVEN,
    SPEED_DECLARED, /* by the file */
    SPEED_INFERRED,
};

struct pauser {
    struct mac address;
    uint8_t point;
    enum speed_source speed_source;
    int64_t speed_bps;
    struct timestamp_order order;
    struct activity timed;   /* at the speed that was known at its first pause */
    struct activity untimed; /* in case that turns out wrong */
};

struct paused_sender {
    size_t pauser;
    uint8_t point;
    size_t path; /* one of the sender's */
    struct responses responses;
};

struct pauses {
    const struct capture_settings *settings;
    const struct capture_point *points;
    struct key_table pauser_table;
    struct pauser pausers[MOST_PAUSERS];
    struct paused_sender *paused[MOST_PAUSED_SENDERS];
    size_t paused_count;
    picos watched;
    int64_t breaks;            /* the end of the capture is one */
    int64_t unfollowed_frames; /* beyond MOST_PATHS */
    int64_t unfollowed_pauses;
    bool unfollowed_senders;
    struct sides sides;
    struct window window;
    /* For the window that is being judged. */
    struct senders senders;
    struct frame_records records;
    struct stop_watch watch;
};

/* Into zeroed memory. The settings and the capture points must outlast it. */
void pauses_init(struct pauses *pauses, const struct capture_settings *settings,
                 const struct capture_point *points);
void pauses_release(struct pauses *pauses);
/* These take timestamped frames. */
void pauses_add_frame(struct pauses *pauses, const struct decoded_frame *decoded,
                      struct numbering numbering);
void pauses_add_pause(struct pauses *pauses, const struct decoded_frame *decoded,
                      const struct pause *pause);

/* pause_results.c. After a last window_break(): adds the pause-response results, then the
 * pause-activity ones. */
void pauses_describe(const struct pauses *pauses, struct results *results);
