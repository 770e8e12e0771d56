/* Best-effort bursts towards one port, each after the last has drained, and the evidence that they
 * built a queue in the DUT. */
#pragma once

#include "pfc_engine/procedure/industrial/cyclic_params.h"
#include "pfc_engine/run/run.h"
#include "traffic/base/random.h"
#include "traffic/engine/pause_timers.h"

enum {
    MOST_LOAD_PORTS = 4,
    /* A full buffer has room now and then, so a few frames may get through one by luck. */
    FEWEST_EXPOSED_FRAMES = 20,
};

/* When one IO device's frames are due. */
struct due_times {
    picos first_due;
    picos cycle;
};

struct background_record {
    int64_t bursts;
    int64_t sent;
    int64_t received;
    int64_t overflows;       /* bursts that lost a frame */
    int64_t exposed;         /* cyclic frames that were due while one was doing so */
    struct span queue_delay; /* the most that a frame waited, beyond the quickest one */
    bool queued;
    int64_t pauses_sent;
    int64_t pauses_heard;
};

static inline bool background_overflow_is_untried(const struct background_record *record)
{
    return record->overflows > 0 && record->exposed < FEWEST_EXPOSED_FRAMES;
}

struct background_load {
    struct run *run;
    struct engine *engine;
    const struct cyclic_params *params;
    size_t target;
    int64_t frame_bytes;
    struct flow *flows[MOST_LOAD_PORTS];
    size_t flow_count;
    picos slowest_slot; /* of a frame, among the flows' ports */
    struct random random;

    /* Of one trial. */
    struct background_record record;
    const struct due_times *timetable; /* of the IO devices that send to the target */
    size_t timetable_size;
    int64_t frames_each; /* of a flow, in a burst */
    picos cycle;
    picos next_burst; /* NEVER during one */
    picos starts_at[MOST_LOAD_PORTS];
    picos end;
    picos active_at; /* when a frame was last sent or heard */
    picos heard_at;
    picos longest_gap;
    struct span quickest[MOST_LOAD_PORTS];
    picos queued_until;
};

/* `sources` has a bit for each port that sends; only the first few are used. */
void background_open(struct background_load *load, struct run *run,
                     const struct cyclic_params *params, uint64_t sources, size_t target);
void background_close(struct background_load *load);
/* NULL if the port sends none. */
struct flow *background_flow_from(const struct background_load *load, size_t port);
/* About how long a burst and the rest after it take. */
picos background_period(const struct background_load *load, int64_t burst_frames, picos cycle);
/* About how many bursts it takes to expose enough frames, should they overflow. */
int64_t background_telling_bursts(const struct background_load *load, int64_t burst_frames,
                                  picos cycle);

/* Bursts begin within `times`; there are none of 0 frames. Most are aimed to end just after a
 * cyclic frame is due, when their queue is longest. The timetable must have an entry. */
void background_begin(struct background_load *load, int64_t burst_frames, picos cycle,
                      struct span times);
/* `timers` has one for each port. Returns when to call it again; NEVER once all has drained. */
picos background_keep_up(struct background_load *load, const struct pause_timers *timers,
                         picos now);
void background_see(struct background_load *load, const struct arrival *arrival);
