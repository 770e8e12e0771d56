/* A job as the engine runs it. */
#pragma once

#include "pfc_engine/generate/capture.h"
#include "pfc_engine/generate/generator.h"
#include "traffic/engine/pause_stream.h"

/* A stream this far short of its rate is not the one asked for. A smaller shortfall is only said.
 */
#define SHORTFALL_THAT_SPOILS 0.01
#define SHORTFALL_WORTH_SAYING 0.0001
/* On a real host, a short run can end this far behind for one stall. */
#define USUAL_STALL (100 * MICROSECOND)
/* For frames that were due before the end, but that a stall held up. */
#define LONGEST_GRACE (20 * MILLISECOND)

/* One copy of a stream of the job. A data stream is one flow, or one for each core that sends it.
 */
struct live_stream {
    const struct stream_setup *setup;
    const struct pattern *pattern; /* NULL unless it is a data stream */
    int64_t copy;
    uint32_t queue_pairs;
    struct flow *flows[MAX_CORES];
    size_t flow_count;
    struct ramp ramp;
    struct pause_stream *pauses;
    enum hold_choice choice; /* of a storm */
    struct replay *replay;
    struct capture_feed *feed;
};

struct generator {
    const struct setup *setup;
    const struct job *job;
    struct engine *engine;
    bool is_plan;
    const cpu_set_t *helper_cpus;
    struct snapshot_watcher watcher;
    struct timeline *timeline;

    struct pattern *patterns; /* one for each stream of the job */
    struct live_stream *streams;
    size_t stream_count;
    size_t data_stream_count;
    struct span run;   /* its start, and the time by which it must end */
    bool only_expects; /* some stream is another tester's, so the run lasts its whole duration */
    bool wire_pacing_refused;

    struct port_status before[MAX_PORTS][MAX_CORES]; /* of each queue */
    int64_t xoffs_before[MAX_PORTS];                 /* from generator_count_xoffs() */
    struct port_counters after[MAX_PORTS];
};

/* By a signal, or by a wrong LLDP neighbour. */
static inline bool generator_was_interrupted(const struct generator *generator)
{
    return engine_halted(generator->engine) != NOT_HALTED;
}

/* In real time, the ring must outlast the reader's naps. */
static inline size_t generator_ring_bytes(const struct generator *generator)
{
    return (size_t)(generator->helper_cpus ? 32 * MIB : 4 * MIB);
}

/* generator.c. Has a switch learn where the job's ports are. */
void generator_teach_addresses(const struct generator *generator);

/* layout.c. Once the gateways are known: adds the streams to the engine. */
void generator_add_streams(struct generator *generator);
void generator_start_streams(struct generator *generator, picos start);
/* That, in its two steps. */
void generator_schedule_ports(struct generator *generator, struct span run, picos give_up_at);
void generator_start_stream(const struct generator *generator, struct live_stream *live,
                            const struct flow_times *times);

/* timeline.c. It is created once the streams are added. */
struct timeline *timeline_create(const struct generator *generator);
void timeline_destroy(struct timeline *timeline);
/* While the streams are sent: takes a snapshot if one is due. Returns how long the next call can
 * wait. */
picos timeline_keep(struct timeline *timeline, picos now, bool is_controller);
/* Once the cores rest: takes the last snapshot. */
void timeline_end(struct timeline *timeline, picos sent_by);
/* Adds a stream's series; the stream count stands for their total. */
void timeline_describe(const struct timeline *timeline, size_t stream, struct result *result);
/* The same for the worst few. `results` has one for each stream, or NULL, and is used up. */
void timeline_describe_worst(const struct timeline *timeline, struct result **results);

/* loss_verdict.c. The XOFFs that a NIC has counted in place of showing them, of the link's kind; or
 * UNSET if a read failed. */
int64_t generator_count_xoffs(const struct generator *generator, size_t index);
/* pause_verdicts.c */
void judge_pause_stream(const struct generator *generator, const struct live_stream *live,
                        int64_t data_frames, struct result *result);
