/* One stop: the frames of a priority around one pause, all timed by one clock at one place. */
#pragma once

#include "pfc_engine/result.h"

/* A full link still has gaps of this order, for alignment markers and clock compensation. */
#define LINE_CODING_GAP (30 * NANOSECOND)

/* Frames that may go by before the pause's own time is known. */
enum {
    STOP_BACKLOG = 16384
};

struct stop_watch {
    int64_t speed_bps;
    picos jitter;
    int64_t frames;
    struct span first_start;
    struct span last_start;
    int64_t frame_bytes; /* this and the next two are of the frames to come */
    picos frame_time;
    picos slot;
    picos last_slot;
    picos slots;       /* of all the frames but the last */
    picos widest_idle; /* the most that a frame was certainly later than it could have been */
    bool has_pause;
    bool backlog_overrun;
    struct span pause_end;
    struct count_range in_flight;
    struct count_range in_flight_bytes;
    struct span backlog[STOP_BACKLOG];
};

struct stop {
    /* From the pause's last bit to the latest instant at which a frame could still have started.
     * Its upper bound holds only if a further frame was waiting. */
    struct span loop_delay;
    picos spacing;                /* of the stream: a slot, or more if it had gaps */
    bool steady;                  /* the stream ran back to back up to the pause */
    struct count_range in_flight; /* frames that ended after the pause's last bit */
    struct count_range in_flight_bytes;
};

/* `jitter` is by how much the frames' stamps may bunch on the way from the wire, so that a gap of
 * that size proves nothing. */
void stop_watch_reset(struct stop_watch *watch, int64_t speed_bps, int64_t frame_bytes,
                      picos jitter);
/* The frames that follow have this size. For mixed sizes, give the pause before any frame. */
void stop_watch_resize(struct stop_watch *watch, int64_t frame_bytes);
void stop_watch_frame(struct stop_watch *watch, struct span start);
/* May come after frames that followed the pause. */
void stop_watch_pause(struct stop_watch *watch, struct span end);
/* False without two frames and a timely pause. */
bool stop_watch_read(const struct stop_watch *watch, struct stop *stop);
