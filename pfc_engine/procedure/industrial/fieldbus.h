/* Emulates the IO devices of a PROFINET or EtherCAT network: has the engine send their cyclic
 * frames, beside any background load, and follows each frame. */
#pragma once

#include "pfc_engine/generate/job.h"
#include "pfc_engine/procedure/industrial/background_load.h"
#include "pfc_engine/procedure/industrial/cycle_log.h"
#include "pfc_engine/run/procedure.h"
#include "traffic/engine/pause_timers.h"
#include "traffic/engine/scheduled_flow.h"

#define STALL_REMEDY "Give the tester an idle, isolated core with `cores`."

struct io_device {
    struct flow *flow;
    const struct stream_setup *setup;
    int64_t copy;
    int64_t unanswered; /* frames that it has sent since one arrived */
    struct cycle_log log;
};

struct fieldbus_port {
    unsigned priorities; /* a bit for each that it sends */
    struct span free;    /* when our last frame ends on its wire */
    struct span pause;   /* the DUT's last */
};

struct fieldbus_trial {
    picos duration;
    int64_t burst_frames; /* 0 for no load */
    /* The NICs keep the time and timestamp the arrivals, which gives jitter and loss but no
     * latency. */
    bool by_wire;
    struct cycle_totals *totals; /* one for each device */
    struct outage_log *outages;  /* likewise; or NULL */
    /* May be NULL. It is asked before each pass, and no progress is then shown. */
    bool (*goes_on)(void *context, picos now);
    void *context;
};

struct fieldbus {
    struct run *run;
    struct engine *engine;
    const struct cyclic_params *params;
    struct pattern *patterns;
    struct io_device *devices;
    size_t device_count;
    struct due_times *timetable; /* lent to the load, with room for every device */
    picos longest_cycle;
    picos shortest_deadline;
    picos host_latency; /* the most that sending and receiving together usually take */
    struct background_load load;

    struct fieldbus_trial trial;
    struct fieldbus_port ports[MAX_PORTS];
    struct pause_timers timers[MAX_PORTS];
    picos stalled_until; /* a frame that left before this was under way in a stall of ours */
    picos bunched_until; /* one that leaves before this follows a late one closely */
    picos pass_began;    /* at the earliest */
    picos heard_at;
    int64_t in_flight;
    picos device_silent_at; /* when a device last sent, although its frames had stopped arriving */
    picos silent_since;     /* the first departure since any frame arrived; or NEVER */
    picos longest_silence;  /* from there to the pass of a later departure */
};

/* For a profile that has no cyclic stream. */
struct stream_setup fieldbus_usual_stream(const struct setup *setup);
/* For a test's `resolve`. */
bool fieldbus_check_streams(const struct job *cyclic, struct objection *objection);

/* Each stream must run between two of our ports. The caller opens the load; it is closed here. */
struct fieldbus *fieldbus_open(struct run *run, const struct cyclic_params *params,
                               const struct job *job);
void fieldbus_close(struct fieldbus *bus);
picos fieldbus_deadline(const struct fieldbus *bus, const struct stream_setup *stream);
/* Says in the result why not, unless the ports are bridged and can carry every frame. */
bool fieldbus_suits_ports(const struct fieldbus *bus, struct result *result);
bool fieldbus_can_pace_by_wire(const struct fieldbus *bus);
/* As one trial. False if it had to be given up; the totals are then those of the last try. */
bool fieldbus_run(struct fieldbus *bus, struct fieldbus_trial trial);
/* The same within a trial of the caller's. */
void fieldbus_play(struct fieldbus *bus, struct fieldbus_trial trial);
/* During a trial: whether the frames of every device are getting through. */
bool fieldbus_all_arrive(const struct fieldbus *bus);
/* After one: whether frames were lost while nothing at all arrived, which no queue explains. */
bool fieldbus_saw_outage(const struct fieldbus *bus);
