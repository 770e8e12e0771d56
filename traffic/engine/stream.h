/* A stream of numbered frames: which frame comes next. When it is due is the timetable's job. */
#pragma once

#include "traffic/base/units.h"
#include "traffic/engine/header_fields.h"
#include "traffic/frame/cyclic.h"

enum {
    MOST_MIX_SIZES = 16,
    MOST_MIX_WEIGHT = 256
};

enum stream_protocol {
    STREAM_SEND,
    STREAM_WRITE,
    STREAM_ACK,
    STREAM_CNP,
    STREAM_UDP,
    STREAM_TCP,
    STREAM_PROFINET,
    STREAM_ETHERCAT
};

/* What PROFINET and EtherCAT streams have besides their Ethernet header and their one size. */
struct cyclic_spec {
    picos cycle;
    int64_t first_frame_id;
    int64_t datagrams;
    bool live; /* the provider runs, or the datagrams write */
    int64_t first_device;
    bool from_controller; /* the device's address is the destination, and not the source */
};

/* Frame sizes, and how many of each there are in one round. */
struct size_mix {
    int64_t sizes[MOST_MIX_SIZES];
    int64_t weights[MOST_MIX_SIZES]; /* at most MOST_MIX_WEIGHT together */
    size_t count;
};

/* What sets a stream's headers apart from the usual ones. All zeros is nothing. */
struct stream_headers {
    const struct fields *fields; /* may be NULL; must outlast the pattern */
    struct vxlan_spec vxlan;     /* if the fields have a VNI */
    uint8_t tcp_flags;
    bool is_raw;        /* of a UDP stream: it has no UDP header after all */
    uint16_t ethertype; /* of a raw one that has no IP header either; else 0 */
};

struct stream_spec {
    struct udp_spec udp; /* each queue pair gets a source port of its own */
    enum stream_protocol protocol;
    bool reliable;
    /* A SEND or WRITE is messages cut at the path MTU or, if `message_bytes` is 0, one message to
     * a frame of the mix. ACKs and CNPs have their own size. */
    int64_t message_bytes;
    int64_t path_mtu;
    struct size_mix mix; /* with any wrapping */
    struct cyclic_spec cyclic;
    struct stream_headers headers;
};

/* One round of a stream: a message, or one of each frame of the mix. */
struct pattern {
    struct roce_spec shapes[MOST_MIX_SIZES];
    int64_t shape_frame_bytes[MOST_MIX_SIZES];
    size_t shape_count;
    struct {
        uint32_t shape;
        uint32_t frames;
    } steps[MOST_MIX_WEIGHT];
    size_t step_count;
    int64_t frames;
    int64_t wire_bytes;
    int64_t largest_frame_bytes;
    enum stream_protocol protocol;
    struct cyclic_spec cyclic;
    struct stream_headers headers;
};

/* The smallest frame that a mix may have; and the smallest by which a receiver knows the stream. */
int64_t stream_least_frame_bytes(const struct stream_spec *spec);
int64_t stream_least_checked_bytes(const struct stream_spec *spec);
void pattern_build(struct pattern *pattern, const struct stream_spec *spec);

/* Its queue pairs take a round each in turn, and each numbers its own frames from 0. */
struct stream {
    const struct pattern *pattern;
    struct roce_frame *frames;   /* for each queue pair, one of each shape */
    struct cyclic_frame *cyclic; /* holds the bytes of a cyclic stream's one template */
    uint32_t queue_pairs;
    uint32_t queue_pair;
    uint32_t step;
    uint32_t sent_in_step;
    uint32_t sequence;
};

/* Its queue pairs take the combinations of the pattern's fields, from `first_combination` on. */
void stream_open(struct stream *stream, const struct pattern *pattern, uint32_t first_queue_pair,
                 uint32_t queue_pairs, uint32_t first_combination);
/* The same for one device of a PROFINET or EtherCAT pattern. `id` goes in its mark, where the
 * others have their queue pair. */
void stream_open_cyclic(struct stream *stream, const struct pattern *pattern, uint32_t id,
                        int64_t device);
void stream_close(struct stream *stream);
/* Goes back to its first frame, with a number that none of its queue pairs has had. */
void stream_rewind(struct stream *stream);

static inline uint32_t stream_next_shape(const struct stream *stream)
{
    return stream->pattern->steps[stream->step].shape;
}

/* How many of the stream's first `taken` frames were of its queue pair number `index`. It reads
 * nothing that sending changes. */
int64_t stream_share_of(const struct stream *stream, uint32_t index, int64_t taken);

/* Takes the next frames of one shape: at least one, and at most `most`. */
struct frame_run stream_take(struct stream *stream, int64_t most);
