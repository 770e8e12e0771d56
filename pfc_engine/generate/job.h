/* What `generate` is to send, as a profile describes it. The fields are its `streams` and
 * `generate` keys; `pfcbench list keys` explains each. A few have no key, and are for `serve`. */
#pragma once

#include "pfc_engine/config/setup.h"
#include "traffic/engine/engine.h"
#include "traffic/engine/neighbours.h"
#include "traffic/engine/stream.h"

/* Until a stream is resolved; it follows the values of enum ecn. */
#define STREAM_ECN_AUTO 4
/* The same; it follows false and true. */
#define STREAM_IP_AUTO 2

/* Tells a stream that has no TCP flags from one that was given none. */
#define TCP_FLAGS_GIVEN 0x100

/* Copies included. */
enum {
    MOST_STREAMS = 16384,
    MOST_REPLAYS = 16,
    MOST_QUEUE_PAIRS = 262144
};

/* Begins as enum stream_protocol does. */
enum stream_kind {
    KIND_SEND,
    KIND_WRITE,
    KIND_ACK,
    KIND_CNP,
    KIND_UDP,
    KIND_TCP,
    KIND_PROFINET,
    KIND_ETHERCAT,
    KIND_PFC,
    KIND_PAUSE,
    KIND_REPLAY
};

struct capture_survey;

struct stream_setup {
    char name[NAME_BYTES];
    int64_t kind; /* enum stream_kind */
    size_t from;
    size_t to;
    int64_t copies;

    int64_t priority;
    int64_t dscp;
    int64_t vlan; /* UNSET for untagged */
    int64_t ipv6;
    int64_t ecn; /* enum ecn */
    int64_t reliable;
    struct size_mix mix;
    int64_t message_bytes; /* may be UNSET */
    int64_t path_mtu;
    int64_t queue_pairs; /* once resolved, one for each combination of its fields */
    struct fields fields;
    int64_t tcp_flags;
    int64_t vxlan_ipv6;
    int64_t vxlan_linux_port;
    /* These three are as in struct stream_headers and struct vxlan_spec. */
    bool is_raw;
    uint16_t ethertype;
    bool has_inner_fcs;

    struct rate rate; /* shared evenly by `shares` streams */
    int64_t shares;
    int64_t burst;
    picos cycle; /* may be UNSET */
    picos start;
    int64_t count; /* may be UNSET */
    picos length;  /* in a live job: it ends this long after its start, paused or not; or 0 */

    struct rate ramp_to; /* not given for a steady rate */
    int64_t ramp_steps;  /* may be UNSET */
    picos ramp_time;     /* may be UNSET */

    picos phase;    /* from one copy of a cyclic stream to the next */
    int64_t device; /* the first copy's number, which gives its address */
    int64_t from_controller;
    int64_t frame_id;
    int64_t datagrams;
    int64_t running;
    int64_t writes;
    int64_t reflect;
    int64_t watchdog_factor;

    struct number_list priorities;
    int64_t quanta;
    picos storm;               /* may be UNSET */
    const struct pause *pause; /* in place of the priorities and the quanta; may be NULL */

    /* A replay keeps its capture's timing unless its `rate` is given. */
    struct capture_survey *capture; /* NULL for any other stream */
    int64_t speed_ppm;
    int64_t loops; /* 0 for no end */
    int64_t sends_pauses;
    int64_t sends_outputs;
    int64_t skips_oversize;
};

struct job {
    const struct stream_setup *streams;
    size_t stream_count;
    int64_t obey_pfc;
    uint64_t obeying_ports; /* a bit for each that obeys PFC anyway, and sends from one queue */
    int64_t check_icrc;
    int64_t wire_paced;
    picos late;
    int64_t max_loss_ppm; /* UNSET allows none, but expects nothing back on a lone port */
    picos duration;       /* NEVER if every stream ends by itself */
};

/* How many of so many frames may be lost, or leak through a storm. */
static inline double job_allowed_frames(const struct job *job, int64_t frames)
{
    return (double)frames * (double)max_i64(0, job->max_loss_ppm) / (double)WHOLE_PPM;
}

static inline bool job_only_measures(const struct job *job)
{
    return job->max_loss_ppm == WHOLE_PPM;
}

/* Of frames that we number. */
static inline bool stream_is_data(const struct stream_setup *stream)
{
    return stream->kind < KIND_PFC;
}

static inline bool stream_is_pauses(const struct stream_setup *stream)
{
    return stream->kind == KIND_PFC || stream->kind == KIND_PAUSE;
}

static inline bool stream_is_cyclic(const struct stream_setup *stream)
{
    return stream->kind == KIND_PROFINET || stream->kind == KIND_ETHERCAT;
}

static inline bool stream_is_wrapped(const struct stream_setup *stream)
{
    return field_is_given(&stream->fields, FIELD_VNI);
}

/* Its tag, with no addresses. */
static inline struct ethernet_header stream_header(const struct stream_setup *stream)
{
    return (struct ethernet_header){.tagged = stream->vlan != UNSET,
                                    .priority = (uint8_t)stream->priority,
                                    .vlan = (uint16_t)stream->vlan};
}

/* Where its frames end up, and are counted. */
static inline size_t stream_last_port(const struct stream_setup *stream)
{
    return stream->reflect && stream->from != NO_PORT ? stream->from : stream->to;
}

/* From the start of the run to the first frame of one copy of a stream that has a cycle. */
static inline picos stream_phase(const struct stream_setup *stream, int64_t copy)
{
    return stream->start + (stream_is_cyclic(stream) ? copy * stream->phase % stream->cycle : 0);
}

static inline bool stream_is_unpaced(const struct stream_setup *stream)
{
    return stream->cycle == UNSET && stream->rate.kind == RATE_MAX;
}

static inline bool stream_is_ramp(const struct stream_setup *stream)
{
    return rate_is_given(stream->ramp_to);
}

static inline int64_t job_copies(const struct job *job)
{
    int64_t copies = 0;
    for (size_t i = 0; i < job->stream_count; i++)
        copies += job->streams[i].copies;
    return copies;
}

/* A bit for each; none for a data stream. */
unsigned stream_paused_priorities(const struct stream_setup *setup);
struct pause stream_pause(const struct stream_setup *setup);
/* The frame of a stream of pauses. */
void stream_write_pause(const struct stream_setup *setup, const struct engine *engine,
                        uint8_t bytes[PAUSE_LENGTH]);
/* All but the ports' addresses. It points into the stream. */
struct stream_spec stream_setup_spec(const struct stream_setup *stream);
/* With the addresses. `route` is that of the sending port,
 * or NULL to stay on the link. */
void stream_build_pattern(const struct stream_setup *stream, const struct engine *engine,
                          const struct neighbours *route, struct pattern *pattern);
/* "drive", or "drive/7" for one of several copies. */
void stream_name_copy(const struct stream_setup *stream, int64_t copy, char *name, size_t size);
/* The mean wire time of a frame, and what one copy asks for. `pattern` counts only for a data
 * stream. */
double stream_slot_bytes(const struct stream_setup *stream, const struct pattern *pattern);
double stream_frames_per_second(const struct stream_setup *stream, const struct pattern *pattern,
                                int64_t speed_bps);
/* The same at the end of its ramp, if it has one. */
double stream_last_frames_per_second(const struct stream_setup *stream,
                                     const struct pattern *pattern, int64_t speed_bps);
