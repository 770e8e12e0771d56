#include "traffic/frame/tap.h"

#include "traffic/frame/bytes.h"

enum {
    ERF_HEADER_BYTES = 16,
    ERF_EXTENSION_BYTES = 8,
    ERF_ETHERNET_PAD_BYTES = 2,
    ERF_MORE_HEADERS = 0x80,
    ERF_PORT_MASK = 0x03,
    ERF_RECEIVE_ERROR = 0x10,
};

enum erf_type {
    ERF_ETHERNET = 2,
    /* In these three a colour takes the place of the loss counter. */
    ERF_COLOUR_ETHERNET = 11,
    ERF_DSM_COLOUR_ETHERNET = 16,
    ERF_COLOUR_HASH_ETHERNET = 20,
    ERF_METADATA = 27,
    ERF_PADDING = 48,
};

enum layer erf_unwrap(const uint8_t *bytes, size_t present, struct captured_frame *captured,
                      struct tap_report *report)
{
    if (present < ERF_HEADER_BYTES)
        return LAYER_UNREADABLE;
    const int type = bytes[8] & ~ERF_MORE_HEADERS;
    if (type == ERF_METADATA || type == ERF_PADDING)
        return LAYER_NO_FRAME;
    if (type != ERF_ETHERNET && type != ERF_COLOUR_ETHERNET && type != ERF_DSM_COLOUR_ETHERNET &&
        type != ERF_COLOUR_HASH_ETHERNET)
        return LAYER_UNREADABLE;
    size_t at = ERF_HEADER_BYTES;
    for (bool more = bytes[8] & ERF_MORE_HEADERS; more && at < present; at += ERF_EXTENSION_BYTES)
        more = bytes[at] & ERF_MORE_HEADERS;
    at += ERF_ETHERNET_PAD_BYTES;
    if (at > present)
        return LAYER_UNREADABLE;
    report->timestamp = (struct tap_timestamp){TAP_NANOSECONDS, get_le32(bytes + 4),
                                               tap_nanoseconds_of_fraction(get_le32(bytes)), "ERF"};
    report->port = (bytes[9] & ERF_PORT_MASK) + 1U;
    report->damaged |= (bytes[9] & ERF_RECEIVE_ERROR) != 0;
    report->lost = type == ERF_ETHERNET ? get_be16(bytes + 12) : 0;
    /* A record is padded, so it may be longer than its frame. */
    const size_t length = get_be16(bytes + 14);
    return captured_ethernet(bytes + at, present - at < length ? present - at : length, length,
                             FCS_DECLARED, captured)
               ? LAYER_REMOVED
               : LAYER_UNREADABLE;
}

/* Fields of netANALYZER's little-endian header. */
enum {
    NETANALYZER_BYTES = 4,
    NETANALYZER_ERRORS = 0x07, /* of reception, alignment and the FCS */
    NETANALYZER_RECOVERED = 0x01,
    NETANALYZER_GPIO = 0x100,
    NETANALYZER_TRANSPARENT = 0x200, /* the preamble is kept */
    NETANALYZER_VERSION_SHIFT = 10,
    NETANALYZER_PORT_SHIFT = 14,
    NETANALYZER_TYPE_SHIFT = 28,
    NETANALYZER_BUFFER_STATE = 2,
    /* An overflow is told without a count, so it may explain any loss. */
    NETANALYZER_OVERFLOW_FRAMES = 1 << 30,
    PREAMBLE_BYTE = 0x55,
    START_DELIMITER = 0xd5,
};

enum layer netanalyzer_unwrap(const uint8_t *bytes, size_t present, size_t length,
                              struct captured_frame *captured, struct tap_report *report)
{
    if (present < NETANALYZER_BYTES)
        return LAYER_UNREADABLE;
    const uint32_t header = get_le32(bytes);
    const uint32_t version = header >> NETANALYZER_VERSION_SHIFT & 0x0f;
    const uint32_t type = version == 2 ? header >> NETANALYZER_TYPE_SHIFT : 0;
    if (type == NETANALYZER_BUFFER_STATE && !(header & NETANALYZER_RECOVERED))
        report->lost = NETANALYZER_OVERFLOW_FRAMES;
    if ((header & NETANALYZER_GPIO) || type != 0)
        return LAYER_NO_FRAME;
    if (version != 1 && version != 2)
        return LAYER_UNREADABLE;
    report->port = (header >> NETANALYZER_PORT_SHIFT & 3) + 1;
    report->damaged |= (header & NETANALYZER_ERRORS) != 0;
    size_t at = NETANALYZER_BYTES;
    if (header & NETANALYZER_TRANSPARENT) {
        while (at < present && bytes[at] == PREAMBLE_BYTE)
            at++;
        if (at == present || bytes[at++] != START_DELIMITER)
            return LAYER_UNREADABLE;
    }
    return captured_ethernet(bytes + at, present - at, length - at, FCS_PRESENT, captured)
               ? LAYER_REMOVED
               : LAYER_UNREADABLE;
}

enum {
    ETHERTYPE_BYTES = 2,
    ETHERTYPE_ARISTA = 0xd28b,
    ETHERTYPE_HSR = 0x892f,
    ETHERTYPE_CISCO_METADATA = 0x8909,
    ETHERTYPE_VN_TAG = 0x8926,
    ETHERTYPE_E_TAG = 0x893f,
    ETHERTYPE_R_TAG = 0xf1c1,
    ARISTA_FIXED_BYTES = 4, /* the subtype and the version */
    ARISTA_TIMESTAMP = 1,
    /* The version's other bits give the timescale and the hardware. */
    ARISTA_FORMAT_MASK = 0x00f0,
    ARISTA_64_BITS = 0x0010,
    ARISTA_48_BITS = 0x0020,
};

/* Returns the bytes between its EtherType and the next, or 0. */
static size_t read_arista(const struct ethernet_frame *frame, struct tap_timestamp *timestamp)
{
    const uint8_t *at = frame->payload;
    if (frame->payload_length < ARISTA_FIXED_BYTES + 8 || get_be16(at) != ARISTA_TIMESTAMP)
        return 0;
    switch (get_be16(at + 2) & ARISTA_FORMAT_MASK) {
    case ARISTA_64_BITS:
        *timestamp =
            (struct tap_timestamp){TAP_NANOSECONDS, get_be32(at + 4), get_be32(at + 8), "Arista"};
        return ARISTA_FIXED_BYTES + 8;
    case ARISTA_48_BITS:
        *timestamp =
            (struct tap_timestamp){TAP_SHORT_SECONDS, get_be16(at + 4), get_be32(at + 6), "Arista"};
        return ARISTA_FIXED_BYTES + 6;
    default:
        return 0;
    }
}

/* The bytes between a tag's EtherType and the next; 0 if it is no such tag. */
static size_t tag_fields_bytes(uint16_t ethertype)
{
    switch (ethertype) {
    case ETHERTYPE_HSR:
    case ETHERTYPE_VN_TAG:
    case ETHERTYPE_R_TAG:
        return 4;
    case ETHERTYPE_E_TAG:
    case ETHERTYPE_CISCO_METADATA:
        return 6;
    default:
        return 0;
    }
}

/* Switches stacked VLANs under these types before 802.1ad gave them one. */
static bool is_early_service_vlan(uint16_t ethertype)
{
    return ethertype == 0x9100 || ethertype == 0x9200 || ethertype == 0x9300;
}

static enum layer take_vlans(struct captured_frame *captured)
{
    const size_t with_tags = captured->frame.payload_length;
    if (!ethernet_take_tags(&captured->frame))
        return LAYER_UNREADABLE;
    captured->header_bytes += with_tags - captured->frame.payload_length;
    return LAYER_REMOVED;
}

enum layer inserted_header_unwrap(struct captured_frame *captured, struct tap_report *report)
{
    struct ethernet_frame *frame = &captured->frame;
    if (is_early_service_vlan(frame->header.ethertype)) {
        frame->header.ethertype = ETHERTYPE_SERVICE_VLAN;
        return take_vlans(captured);
    }
    const size_t tag = tag_fields_bytes(frame->header.ethertype);
    if (tag == 0 && frame->header.ethertype != ETHERTYPE_ARISTA)
        return LAYER_ABSENT;
    const size_t fields = tag > 0 ? tag : read_arista(frame, &report->timestamp);
    const size_t whole = fields + ETHERTYPE_BYTES;
    if (fields == 0 || frame->payload_length < whole)
        return LAYER_UNREADABLE;
    frame->header.ethertype = get_be16(frame->payload + fields);
    frame->payload += whole;
    frame->payload_length -= whole;
    /* A tag was on the wire, and Arista's header was not. */
    captured->header_bytes += tag > 0 ? whole : 0;
    return take_vlans(captured);
}
