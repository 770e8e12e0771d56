#include "pfc_engine/capture/sighting.h"

#include <zlib.h>

#include "traffic/frame/ip.h"

/* Counters step by powers of two or ten of a nanosecond, all of which divide this. */
#define COARSEST_GRID (64 * MICROSECOND)

enum {
    COOKED_BYTES = 16,
    COOKED_2_BYTES = 20,
    COOKED_OUTGOING = 4,
    PREAMBLE_BYTES = 8,
    START_DELIMITER = 0xd5,
    STAMPS_THAT_SHOW_A_GRID = 8,
    /* Where this many frames in a row have no FCS, few of the rest are tried for one. */
    FCS_TRIES = 64,
    RIGHT_FOR_EACH_CORRUPT = 8,
};

enum capture_direction sighting_direction(const struct capture_record *record)
{
    const uint16_t type = record->link->type;
    if ((type != LINK_COOKED && type != LINK_COOKED_2) || record->captured < COOKED_BYTES)
        return record->direction;
    return record->bytes[type == LINK_COOKED ? 1 : 10] == COOKED_OUTGOING ? DIRECTION_OUT
                                                                          : DIRECTION_IN;
}

/* A cooked header has only the source address. The tags after it are as in Ethernet. */
static bool parse_cooked(const struct capture_record *record, struct ethernet_frame *frame,
                         size_t *header_bytes)
{
    const bool second = record->link->type == LINK_COOKED_2;
    const uint8_t *bytes = record->bytes;
    const size_t at = *header_bytes = second ? COOKED_2_BYTES : COOKED_BYTES;
    if (record->captured < at)
        return false;
    *frame = (struct ethernet_frame){
        {.ethertype = get_be16(bytes + (second ? 0 : 14))}, bytes + at, record->captured - at};
    if (bytes[second ? 11 : 5] == MAC_BYTES)
        memcpy(&frame->header.source, bytes + (second ? 12 : 6), MAC_BYTES);
    return ethernet_take_tags(frame);
}

/* `header_bytes` is what the record has in place of an Ethernet header. */
static bool parse(const struct capture_record *record, struct ethernet_frame *frame,
                  size_t *header_bytes)
{
    const uint8_t *bytes = record->bytes;
    switch (record->link->type) {
    case LINK_ETHERNET:
        *header_bytes = ETHERNET_HEADER_BYTES;
        return ethernet_parse(bytes, record->captured, frame);
    case LINK_ETHERNET_WITH_PREAMBLE:
        *header_bytes = PREAMBLE_BYTES + ETHERNET_HEADER_BYTES;
        return record->captured > PREAMBLE_BYTES && bytes[PREAMBLE_BYTES - 1] == START_DELIMITER &&
               ethernet_parse(bytes + PREAMBLE_BYTES, record->captured - PREAMBLE_BYTES, frame);
    case LINK_COOKED:
    case LINK_COOKED_2:
        return parse_cooked(record, frame, header_bytes);
    case LINK_RAW_IP:
    case LINK_IPV4:
    case LINK_IPV6:
        *header_bytes = 0;
        *frame = (struct ethernet_frame){{.ethertype = ETHERTYPE_IPV4}, bytes, record->captured};
        if (record->captured > 0 && bytes[0] >> 4 == 6)
            frame->header.ethertype = ETHERTYPE_IPV6;
        return true;
    default:
        return false;
    }
}

/* 0 if it is no IP packet, or doesn't say. */
static size_t ip_length(const struct ethernet_frame *frame)
{
    if (frame->payload_length < 6)
        return 0;
    if (frame->header.ethertype == ETHERTYPE_IPV4)
        return get_be16(frame->payload + 2);
    return frame->header.ethertype == ETHERTYPE_IPV6 ? IPV6_BYTES + get_be16(frame->payload + 4)
                                                     : 0;
}

/* Returns whether it has an FCS, right or wrong. */
static bool try_fcs(const struct capture_record *record, struct channel *channel,
                    struct sighting *sighting)
{
    if (channel->fcs_right == 0 && channel->fcs_wrong >= FCS_TRIES &&
        channel->frames % FCS_TRIES != 0)
        return channel->fcs_likely;
    const size_t covered = record->captured - FCS_BYTES;
    if (crc32_z(0, record->bytes, covered) == get_le32(record->bytes + covered)) {
        channel->fcs_right++;
        return channel->fcs_likely = true;
    }
    sighting->corrupt = channel->fcs_right >= RIGHT_FOR_EACH_CORRUPT * ++channel->fcs_wrong;
    return sighting->corrupt || (channel->fcs_likely && channel->fcs_right == 0);
}

/* An IP packet shows an FCS by its length, even if it is cut or the FCS is a stand-in. */
static bool has_fcs(const struct capture_record *record, struct channel *channel, size_t length,
                    struct sighting *sighting)
{
    const size_t packet = ip_length(&sighting->frame);
    const size_t payload = sighting->frame.payload_length + record->length - record->captured;
    if (record->link->type == LINK_ETHERNET_WITH_PREAMBLE)
        return true;
    if (length < MIN_FRAME_BYTES)
        return record->has_fcs;
    if (packet > 0 && payload < packet + FCS_BYTES)
        return channel->fcs_likely = false;
    if (packet > 0 && payload == packet + FCS_BYTES && length > MIN_FRAME_BYTES + VLAN_TAG_BYTES)
        return channel->fcs_likely = true;
    if (sighting->cut || record->link->type != LINK_ETHERNET)
        return record->has_fcs || channel->fcs_likely;
    return try_fcs(record, channel, sighting) || record->has_fcs;
}

bool sighting_of(const struct capture_record *record, struct channel *channel,
                 struct sighting *sighting)
{
    struct ethernet_frame *frame = &sighting->frame;
    size_t header_bytes = 0;
    if (!parse(record, frame, &header_bytes))
        return false;
    const size_t length = record->length - header_bytes + ETHERNET_HEADER_BYTES;
    const size_t missing = record->length - record->captured;
    sighting->cut = missing > 0;
    sighting->corrupt = false;
    sighting->had_fcs = has_fcs(record, channel, length, sighting);
    if (sighting->had_fcs && missing <= FCS_BYTES) {
        frame->payload_length -=
            (size_t)min_i64((int64_t)frame->payload_length, FCS_BYTES - (int64_t)missing);
        sighting->cut = false;
    }
    sighting->frame_bytes =
        max_i64(MIN_FRAME_BYTES, (int64_t)length + (sighting->had_fcs ? 0 : FCS_BYTES));
    return true;
}

void channel_note_stamp(struct channel *channel, picos stamp, picos fraction)
{
    if (channel->frames++ == 0) {
        channel->grid = COARSEST_GRID;
        channel->stamps = (struct span){stamp, stamp};
    } else if (channel->last_stamp - stamp <= LONGEST_DISORDER) {
        channel->disorder = max_i64(channel->disorder, channel->last_stamp - stamp);
    }
    channel->last_stamp = stamp;
    channel->stamps =
        (struct span){min_i64(channel->stamps.low, stamp), max_i64(channel->stamps.high, stamp)};
    if (channel->grid <= channel->declared_resolution)
        return;
    for (picos rest = fraction % channel->grid; rest != 0;) {
        const picos next = channel->grid % rest;
        channel->grid = rest;
        rest = next;
    }
}

picos channel_resolution(const struct channel *channel)
{
    const bool shown =
        channel->frames >= STAMPS_THAT_SHOW_A_GRID || channel->grid % MICROSECOND == 0;
    return max_i64(channel->declared_resolution, shown ? min_i64(channel->grid, MICROSECOND) : 0);
}

void channel_describe(const struct channel *channel, struct result *result)
{
    result_parameter(result, "file", (double)channel->file);
    result_parameter(result, "interface", (double)channel->link);
}
