#include "traffic/engine/stream.h"

#include <stdlib.h>

#include "traffic/base/memory.h"
#include "traffic/frame/ethercat.h"
#include "traffic/frame/profinet.h"
#include "traffic/frame/raw.h"
#include "traffic/frame/tcp.h"
#include "traffic/port/port.h"

enum {
    FIRST_SOURCE_PORT = 49152,
    SOURCE_PORTS = 16384
};
_Static_assert(FIRST_SOURCE_PORT + 0x1000 == FIRST_STEERED_PORT,
               "a port steers the first queue pairs of the scheduled flows");
enum part {
    PART_FIRST,
    PART_MIDDLE,
    PART_LAST,
    PART_ONLY
};

static struct roce_spec shape_of(const struct stream_spec *spec, enum part part)
{
    static const uint8_t opcodes[][4] = {
        [STREAM_SEND] = {ROCE_SEND_FIRST, ROCE_SEND_MIDDLE, ROCE_SEND_LAST, ROCE_SEND_ONLY},
        [STREAM_WRITE] = {ROCE_WRITE_FIRST, ROCE_WRITE_MIDDLE, ROCE_WRITE_LAST, ROCE_WRITE_ONLY},
        [STREAM_ACK] = {[PART_ONLY] = ROCE_ACK},
        [STREAM_CNP] = {[PART_ONLY] = ROCE_CNP},
        [STREAM_UDP] = {[PART_ONLY] = ROCE_PLAIN_UDP},
        [STREAM_TCP] = {[PART_ONLY] = ROCE_PLAIN_UDP}, /* for its size and addresses */
    };
    struct roce_spec shape = {.udp = spec->udp, .opcode = opcodes[spec->protocol][part]};
    if (spec->protocol <= STREAM_WRITE && !spec->reliable)
        shape.opcode |= ROCE_UNRELIABLE;
    return shape;
}

static int64_t wrapping_bytes(const struct stream_headers *headers)
{
    return field_is_given(headers->fields, FIELD_VNI)
               ? (int64_t)vxlan_overhead_bytes(&headers->vxlan)
               : 0;
}

static int64_t least_frame_bytes(const struct stream_spec *spec, size_t payload_bytes)
{
    if (spec->protocol >= STREAM_PROFINET)
        return MIN_FRAME_BYTES;
    const struct roce_spec shape = shape_of(spec, PART_ONLY);
    const size_t overhead =
        spec->protocol == STREAM_TCP ? tcp_overhead_bytes(&spec->udp) : roce_overhead_bytes(&shape);
    return max_i64(MIN_FRAME_BYTES, (int64_t)(overhead + payload_bytes)) +
           wrapping_bytes(&spec->headers);
}

int64_t stream_least_frame_bytes(const struct stream_spec *spec)
{
    return least_frame_bytes(spec, 0);
}

int64_t stream_least_checked_bytes(const struct stream_spec *spec)
{
    return least_frame_bytes(
        spec, field_is_given(spec->headers.fields, FIELD_QUEUE_PAIR) ? SIGNED_PAYLOAD_BYTES : 0);
}

static uint32_t add_shape(struct pattern *pattern, struct roce_spec shape)
{
    struct roce_frame built;
    roce_build(&built, &shape);
    const int64_t frame_bytes =
        built.template.length + FCS_BYTES + wrapping_bytes(&pattern->headers);
    pattern->shapes[pattern->shape_count] = shape;
    pattern->shape_frame_bytes[pattern->shape_count] = frame_bytes;
    pattern->largest_frame_bytes = max_i64(pattern->largest_frame_bytes, frame_bytes);
    return (uint32_t)pattern->shape_count++;
}

static void add_step(struct pattern *pattern, uint32_t shape, int64_t frames)
{
    pattern->steps[pattern->step_count].shape = shape;
    pattern->steps[pattern->step_count++].frames = (uint32_t)frames;
    pattern->frames += frames;
    pattern->wire_bytes += frames * (pattern->shape_frame_bytes[shape] + PREAMBLE_AND_GAP_BYTES);
}

static void add_part(struct pattern *pattern, const struct stream_spec *spec, enum part part,
                     int64_t payload_bytes, int64_t frames)
{
    struct roce_spec shape = shape_of(spec, part);
    shape.payload_bytes = (size_t)payload_bytes;
    shape.message_bytes = (uint32_t)spec->message_bytes;
    if (frames > 0)
        add_step(pattern, add_shape(pattern, shape), frames);
}

static void cut_message(struct pattern *pattern, const struct stream_spec *spec)
{
    const int64_t frames = divide_up(spec->message_bytes, spec->path_mtu);
    if (frames == 1) {
        add_part(pattern, spec, PART_ONLY, spec->message_bytes, 1);
        return;
    }
    add_part(pattern, spec, PART_FIRST, spec->path_mtu, 1);
    add_part(pattern, spec, PART_MIDDLE, spec->path_mtu, frames - 2);
    add_part(pattern, spec, PART_LAST, spec->message_bytes - (frames - 1) * spec->path_mtu, 1);
}

/* Each step goes to the size that is furthest behind its share, which spreads them evenly. */
static void interleave_mix(struct pattern *pattern, const struct stream_spec *spec)
{
    const struct size_mix *mix = &spec->mix;
    int64_t credit[MOST_MIX_SIZES] = {0};
    int64_t total = 0;
    for (size_t i = 0; i < mix->count; i++) {
        struct roce_spec shape = shape_of(spec, PART_ONLY);
        roce_fit(&shape, (size_t)(mix->sizes[i] - wrapping_bytes(&spec->headers)));
        add_shape(pattern, shape);
        total += mix->weights[i];
    }
    for (int64_t step = 0; step < total; step++) {
        uint32_t neediest = 0;
        for (uint32_t i = 0; i < mix->count; i++) {
            credit[i] += mix->weights[i];
            neediest = credit[i] > credit[neediest] ? i : neediest;
        }
        credit[neediest] -= total;
        add_step(pattern, neediest, 1);
    }
}

static void add_cyclic(struct pattern *pattern, const struct stream_spec *spec)
{
    pattern->shapes[pattern->shape_count++].udp = spec->udp;
    pattern->shape_frame_bytes[0] = pattern->largest_frame_bytes = spec->mix.sizes[0];
    pattern->cyclic = spec->cyclic;
    add_step(pattern, 0, 1);
}

void pattern_build(struct pattern *pattern, const struct stream_spec *spec)
{
    memset(pattern, 0, sizeof(*pattern));
    pattern->protocol = spec->protocol;
    pattern->headers = spec->headers;
    if (spec->protocol >= STREAM_PROFINET)
        add_cyclic(pattern, spec);
    else if (spec->protocol == STREAM_ACK || spec->protocol == STREAM_CNP)
        add_part(pattern, spec, PART_ONLY, 0, 1);
    else if (spec->protocol < STREAM_UDP && spec->message_bytes > 0)
        cut_message(pattern, spec);
    else
        interleave_mix(pattern, spec);
}

static void build_frame(struct roce_frame *frame, const struct pattern *pattern,
                        struct roce_spec shape, uint32_t combination)
{
    const struct stream_headers *headers = &pattern->headers;
    struct vxlan_spec vxlan = headers->vxlan;
    shape.udp.source_port = (uint16_t)(FIRST_SOURCE_PORT + shape.queue_pair % SOURCE_PORTS);
    vxlan.udp.source_port = shape.udp.source_port;
    fields_apply(headers->fields, combination, &shape, &vxlan);
    if (pattern->protocol == STREAM_TCP)
        tcp_build(frame, &(struct tcp_spec){shape.udp, roce_plain_port(&shape), headers->tcp_flags,
                                            shape.queue_pair, shape.frame_bytes});
    else if (headers->is_raw)
        raw_build(frame, &(struct raw_spec){shape.udp, headers->ethertype, shape.queue_pair,
                                            shape.frame_bytes});
    else
        roce_build(frame, &shape);
    if (wrapping_bytes(headers) > 0)
        vxlan_wrap(frame, &vxlan);
}

void stream_open(struct stream *stream, const struct pattern *pattern, uint32_t first_queue_pair,
                 uint32_t queue_pairs, uint32_t first_combination)
{
    *stream = (struct stream){.pattern = pattern, .queue_pairs = queue_pairs};
    stream->frames = memory_zeroed(queue_pairs * pattern->shape_count, sizeof(*stream->frames));
    for (size_t i = 0; i < queue_pairs * pattern->shape_count; i++) {
        struct roce_spec shape = pattern->shapes[i % pattern->shape_count];
        const uint32_t index = (uint32_t)(i / pattern->shape_count);
        shape.queue_pair = first_queue_pair + index;
        build_frame(&stream->frames[i], pattern, shape, first_combination + index);
    }
}

void stream_open_cyclic(struct stream *stream, const struct pattern *pattern, uint32_t id,
                        int64_t device)
{
    const struct cyclic_spec *spec = &pattern->cyclic;
    struct ethernet_header header = pattern->shapes[0].udp.ethernet;
    struct mac *address = spec->from_controller ? &header.destination : &header.source;
    *address = cyclic_device_address(address, (uint16_t)(spec->first_device + device));
    const size_t frame_bytes = (size_t)pattern->largest_frame_bytes;
    *stream = (struct stream){.pattern = pattern,
                              .frames = memory_zeroed(1, sizeof(*stream->frames)),
                              .cyclic = memory_zeroed(1, sizeof(*stream->cyclic)),
                              .queue_pairs = 1};
    if (pattern->protocol == STREAM_PROFINET)
        profinet_build(stream->cyclic,
                       &(struct profinet_spec){header, frame_bytes, id,
                                               (uint16_t)(spec->first_frame_id + device),
                                               spec->cycle, spec->live});
    else
        ethercat_build(
            stream->cyclic,
            &(struct ethercat_spec){header, frame_bytes, id, (size_t)spec->datagrams, spec->live});
    stream->frames->template = stream->cyclic->template;
}

void stream_close(struct stream *stream)
{
    free(stream->cyclic);
    stream->cyclic = NULL;
    free(stream->frames);
    stream->frames = NULL;
}

void stream_rewind(struct stream *stream)
{
    stream->sequence += (uint32_t)stream->pattern->frames;
    stream->queue_pair = stream->step = stream->sent_in_step = 0;
}

int64_t stream_share_of(const struct stream *stream, uint32_t index, int64_t taken)
{
    const int64_t round = stream->pattern->frames;
    const int64_t lap = round * stream->queue_pairs;
    return taken / lap * round + min_i64(round, max_i64(0, taken % lap - index * round));
}

static void finish_step(struct stream *stream)
{
    stream->sent_in_step = 0;
    if (++stream->step < stream->pattern->step_count)
        return;
    stream->step = 0;
    /* The next queue pair is a round behind, unless every one has now had its turn. */
    if (++stream->queue_pair < stream->queue_pairs)
        stream->sequence -= (uint32_t)stream->pattern->frames;
    else
        stream->queue_pair = 0;
}

/* Moves on by at most so many frames of one shape, and returns how many. */
static uint32_t advance(struct stream *stream, uint32_t most)
{
    const struct pattern *pattern = stream->pattern;
    if (pattern->frames == 1 && stream->queue_pairs == 1) {
        stream->sequence += most;
        return most;
    }
    const uint32_t left = pattern->steps[stream->step].frames - stream->sent_in_step;
    const uint32_t count = (uint32_t)min_i64(most, left);
    stream->sequence += count;
    stream->sent_in_step += count;
    if (count == left)
        finish_step(stream);
    return count;
}

struct frame_run stream_take(struct stream *stream, int64_t most)
{
    const struct pattern *pattern = stream->pattern;
    const struct roce_frame *frame =
        &stream->frames[stream->queue_pair * pattern->shape_count + stream_next_shape(stream)];
    const uint32_t first = stream->sequence;
    return run_of(&frame->template, first, advance(stream, (uint32_t)most));
}
