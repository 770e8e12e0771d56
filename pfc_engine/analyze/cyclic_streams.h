/* The PROFINET and EtherCAT streams of a capture, and how regular each is. */
#pragma once

#include "pfc_engine/analyze/ethercat_exchange.h"
#include "pfc_engine/analyze/profinet_connections.h"
#include "pfc_engine/measure/cycles.h"

enum {
    FEWEST_CYCLIC_FRAMES = 3,
    RECENT_TIMESTAMPS = 9
};

/* From one frame of a stream to the next. */
struct gap {
    picos timestamped;
    picos counted; /* as in a cycle_frame */
    picos resolution;
};

enum provider {
    PROVIDER_UNKNOWN,
    PROVIDER_IS_DEVICE,
    PROVIDER_IS_CONTROLLER
};

struct cyclic_stream {
    struct cycles cycles;
    struct ethernet_header header;
    uint8_t point;
    uint32_t id; /* a frame ID, or a logical address */
    int64_t frames;
    int64_t frame_bytes;
    picos first_timestamp;
    picos last_timestamp;
    int64_t timed_frames;
    picos recent[RECENT_TIMESTAMPS]; /* a ring, with the timestamps of the last of those */
    int64_t epoch;
    picos elapsed;      /* without the gaps that were left out */
    picos last_error;   /* of the latest gap, against the counter */
    struct gap suspect; /* it waits for the next gap; all zeros for none */
    int64_t steps;      /* of the clock, as far as can be told */
    picos longest_step;
    bool released; /* in order: by a Release, or by an EtherCAT master's change of state */
    picos released_at;
    bool split;        /* it is also in a file that was not joined to its own */
    bool has_namesake; /* its source sends the same frame ID to another station */

    /* PROFINET */
    bool has_counter;
    uint16_t counter;
    uint8_t data_status;
    bool was_valid;
    int64_t invalid_frames; /* but for those before its first valid one */
    int64_t unhealthy_frames;
    int64_t own_factor; /* this and the next two are 0 unless its set-up was captured */
    picos own_cycle;
    enum provider provider;
    bool consumer_gave_up; /* by an alarm that names the watchdog */

    /* EtherCAT */
    struct ethercat_exchange *exchange;
    enum leg leg;
    int64_t datagrams;  /* of process data */
    picos longest_halt; /* of the gaps that a change of state may or may not explain */
};

struct cyclic_context {
    const struct capture_point *points;
    int64_t watchdog_factor; /* as in capture_settings */
    int64_t dropped;         /* frames that the capture is known to have lost */
    int64_t last_epoch;
};

/* Whether it stands for its exchange, of whose two legs only one is timed. */
bool cyclic_stream_is_shown(const struct cyclic_stream *stream);
/* These two are for after cycles_finish(). The cycle is 0 if the stream shows none. */
picos cyclic_stream_cycle(const struct cyclic_stream *stream);
void cyclic_stream_describe(const struct cyclic_stream *stream,
                            const struct cyclic_context *context, struct result *result);

#define CYCLIC_RESULT "cyclic"

enum {
    MOST_CYCLIC_STREAMS = 512
};

struct cyclic_streams {
    struct key_table table;
    struct cyclic_stream *streams;
    struct key_table exchange_table;
    struct ethercat_exchange *exchanges;
    struct profinet_connections connections;
    int64_t profinet_frames; /* cyclic ones only */
    int64_t ethercat_frames;
    int64_t unfollowed_frames;
    int64_t unstamped_frames;
};

/* Into zeroed memory. */
void cyclic_streams_init(struct cyclic_streams *streams);
void cyclic_streams_release(struct cyclic_streams *streams);
/* For any frame; it takes those of the two protocols. */
void cyclic_streams_add(struct cyclic_streams *streams, const struct decoded_frame *decoded,
                        const struct capture_point *point);
/* Once, at the end. */
void cyclic_streams_describe(struct cyclic_streams *streams, const struct cyclic_context *context,
                             struct results *results);
