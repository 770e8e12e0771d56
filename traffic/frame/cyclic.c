#include "traffic/frame/cyclic.h"

#include "traffic/frame/ethercat.h"
#include "traffic/frame/profinet.h"

#define MARK_NAME UINT32_C(0x70666362) /* "pfcb" */
enum {
    MARK_STREAM_OFFSET = 4,
    MARK_SEQUENCE_OFFSET = 8,
    MARK_TIME_OFFSET = 12,
    DEVICE_ADDRESS_PREFIX = 0x72
};

struct mac cyclic_device_address(const struct mac *port, uint16_t device)
{
    return (struct mac){{DEVICE_ADDRESS_PREFIX, port->bytes[3], port->bytes[4], port->bytes[5],
                         (uint8_t)(device >> 8), (uint8_t)device}};
}

size_t cyclic_begin(struct cyclic_frame *frame, struct ethernet_header header, uint16_t ethertype,
                    size_t frame_bytes)
{
    memset(frame->bytes, 0, frame_bytes - FCS_BYTES);
    frame->template = template_of_bytes(frame->bytes, frame_bytes - FCS_BYTES);
    frame->template.id = template_new_id();
    header.ethertype = ethertype;
    return ethernet_write(frame->bytes, &header);
}

void cyclic_put_mark(struct cyclic_frame *frame, size_t offset, uint32_t stream)
{
    put_be32(frame->bytes + offset, MARK_NAME);
    put_be32(frame->bytes + offset + MARK_STREAM_OFFSET, stream);
    frame->template.sequence_offset = (uint16_t)(offset + MARK_SEQUENCE_OFFSET);
    frame->template.time_offset = (uint16_t)(offset + MARK_TIME_OFFSET);
}

bool cyclic_parse_ours(const uint8_t *bytes, size_t length, struct cyclic_mark *mark)
{
    struct ethernet_frame frame;
    if (!ethernet_parse(bytes, length, &frame))
        return false;
    const bool is_profinet = frame.header.ethertype == ETHERTYPE_PROFINET;
    const size_t offset =
        is_profinet ? PROFINET_ID_BYTES : ETHERCAT_HEADER_BYTES + ETHERCAT_DATAGRAM_HEADER_BYTES;
    if ((!is_profinet && frame.header.ethertype != ETHERTYPE_ETHERCAT) ||
        frame.payload_length < offset + CYCLIC_MARK_BYTES ||
        get_be32(frame.payload + offset) != MARK_NAME)
        return false;
    const uint8_t *at = frame.payload + offset;
    *mark = (struct cyclic_mark){get_be32(at + MARK_STREAM_OFFSET),
                                 get_be32(at + MARK_SEQUENCE_OFFSET) & SEQUENCE_MASK,
                                 get_be32(at + MARK_TIME_OFFSET)};
    return true;
}

bool cyclic_reflect(struct cyclic_frame *copy, const uint8_t *bytes, size_t length,
                    struct ethernet_header header)
{
    struct ethernet_frame frame;
    if (!ethernet_parse(bytes, length, &frame) || mac_equal(&frame.header.source, &header.source))
        return false;
    header.destination = frame.header.source;
    header.ethertype = frame.header.ethertype;
    const size_t at = ethernet_write(copy->bytes, &header);
    const size_t room = sizeof(copy->bytes) - at;
    const size_t payload = frame.payload_length < room ? frame.payload_length : room;
    memcpy(copy->bytes + at, frame.payload, payload);
    copy->template = template_of_bytes(copy->bytes, at + payload);
    return true;
}
