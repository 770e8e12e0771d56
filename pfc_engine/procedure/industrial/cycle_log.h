/* What became of each cycle of one IO device. A frame is timed from when it left and not from when
 * it was due, so that the tester's lateness is never the DUT's. */
#pragma once

#include "pfc_engine/measure/cycles.h"
#include "pfc_engine/procedure/industrial/outage_log.h"
#include "traffic/engine/sink.h"

/* A frame that takes more cycles than this is missed without being waited for. */
enum {
    CYCLE_LOG_FRAMES = 1024
};

enum fate {
    FATE_SKIPPED, /* the tester was a whole cycle late with it */
    FATE_HELD,    /* the DUT kept our port paused for a whole cycle */
    FATE_IN_FLIGHT,
    FATE_ARRIVED,
};

struct frame_record {
    struct span left;    /* its first bit */
    struct span arrived; /* its last */
    enum fate fate;
    bool stalled;   /* the tester stalled while it was under way */
    bool bunched;   /* the tester sent it, or one shortly before it, late */
    bool overtaken; /* a later frame arrived before it */
    bool loaded;    /* a queue of background frames stood when it arrived */
};

/* Every cycle is on time, missed, doubtful or voided. */
struct cycle_totals {
    int64_t cycle_count;
    int64_t sent;
    int64_t received;
    int64_t duplicates;
    int64_t reordered;
    int64_t late;
    int64_t held;
    /* The bounds of its latency straddle the deadline, or it was lost among frames that the
     * tester had bunched. */
    int64_t doubtful;
    int64_t voided;
    int64_t loaded;        /* timed beside a queue of background frames */
    int64_t voided_loaded; /* voided beside one */
    struct count_range watchdog_trips;
    struct span longest_gap;
    struct span send_jitter;
    struct latency_bounds latency;
    struct cycles cycles;
};

/* With over a tenth of its cycles voided, the tester saw too little to pass anything. */
static inline bool cycle_totals_suffice(const struct cycle_totals *totals)
{
    return totals->voided <= totals->cycle_count / 10;
}

struct cycle_plan {
    picos first_due;
    picos cycle;
    picos deadline; /* NEVER if the two ends have different clocks, and only jitter is known */
    picos least_latency;
    /* The part of each departure's bounds that stands for the host's own latency. It is mostly far
     * too much, so it widens the bounds and leaves the value alone. */
    picos allowance;
    int64_t watchdog_factor;
    /* A DUT that runs on the tester's host stalls with it, so not even lateness is then sure. */
    bool shares_host;
    uint32_t first_sequence;
    struct outage_log *outages; /* is told of each cycle too; may be NULL */
};

struct cycle_log {
    struct cycle_plan plan;
    struct cycle_totals *totals;
    struct sink sink;
    int64_t settled; /* cycles that are in the totals */
    int64_t silent;  /* cycles without a frame, since the last that had one */
    int64_t last_timed;
    struct span last_latency;
    struct span last_sent_late;
    struct frame_record frames[CYCLE_LOG_FRAMES];
};

/* Clears the totals. */
void cycle_log_begin(struct cycle_log *log, const struct cycle_plan *plan,
                     struct cycle_totals *totals);
picos cycle_log_next_due(const struct cycle_log *log);
/* For each cycle in turn. `left` is read only if it is in flight. */
struct frame_record *cycle_log_send(struct cycle_log *log, enum fate fate, struct span left);
/* NULL unless that frame is in flight. */
struct frame_record *cycle_log_find(struct cycle_log *log, uint32_t sequence);
/* A frame that left before `stalled_until` was under way in a stall of the tester. */
void cycle_log_arrive(struct cycle_log *log, uint32_t sequence, struct span arrived,
                      picos stalled_until, bool loaded);
/* What is still in flight is lost. */
void cycle_log_finish(struct cycle_log *log);
