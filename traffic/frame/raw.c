#include "traffic/frame/raw.h"

/* Returns their length. */
static size_t write_headers(uint8_t *bytes, const struct raw_spec *spec)
{
    struct ethernet_header header = spec->ends.ethernet;
    header.ethertype = spec->ethertype;
    if (spec->ethertype != 0)
        return ethernet_write(bytes, &header);
    const size_t length = ip_headers_length(&spec->ends);
    ip_write_headers(bytes, &spec->ends, spec->ends.ipv6 ? IPPROTO_NONE : RAW_IPV4_PROTOCOL,
                     spec->frame_bytes - FCS_BYTES - length);
    return length;
}

void raw_build(struct roce_frame *frame, const struct raw_spec *spec)
{
    memset(frame->head, 0, sizeof(frame->head));
    const size_t payload = write_headers(frame->head, spec);
    put_be32(frame->head + payload, RAW_MARK);
    put_be32(frame->head + payload + RAW_SIGNATURE_OFFSET, STREAM_SIGNATURE | spec->stream);
    frame->template = (struct frame_template){
        .head = frame->head,
        .id = template_new_id(),
        .head_length = (uint16_t)(payload + RAW_PAYLOAD_BYTES),
        .length = (uint16_t)(spec->frame_bytes - FCS_BYTES),
        .sequence_offset = (uint16_t)(payload + RAW_SEQUENCE_OFFSET),
        .time_offset = (uint16_t)(payload + RAW_TIME_OFFSET),
    };
}
