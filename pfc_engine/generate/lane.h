/* One stream's frames on one transmit queue. A stream has several lanes if it is split over cores.
 */
#pragma once

#include "pfc_engine/generate/job.h"
#include "traffic/timetable.h"

struct departures {
    int64_t frames;
    int64_t late_frames;
    picos latest;  /* the most that a frame was late */
    picos last_at; /* when the last was handed over */
    picos paused;  /* obeying PFC */
};

struct lane {
    struct stream stream;
    struct timetable timetable;
    int64_t left; /* frames not yet taken from the stream */
    struct departures departures;
    struct fine_time intervals[MOST_MIX_SIZES]; /* of each shape */
    picos began;                                /* when its first frame was due */
    int priority;
    bool unpaced;
};

/* `count` frames, due `spacing` apart, were handed over `lateness` after the first was due. */
static inline void departures_add(struct departures *departures, int64_t count, picos lateness,
                                  picos spacing, picos tolerance)
{
    departures->frames += count;
    departures->latest = max_i64(departures->latest, lateness);
    if (lateness > tolerance)
        departures->late_frames +=
            min_i64(count, divide_up(lateness - tolerance, max_i64(1, spacing)));
}
