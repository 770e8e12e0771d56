#include "traffic/frame/trailer.h"

#include <isa-l/crc.h>
#include <stdlib.h>

#include "traffic/base/units.h"
#include "traffic/frame/ip_parse.h"
#include "traffic/frame/profinet.h"

enum {
    /* A frame of the least size, without its FCS, whose tag was taken off. */
    SHORTEST_FRAME_BYTES = MIN_FRAME_BYTES - FCS_BYTES - VLAN_TAG_BYTES,
    LONGEST_TRAILER_BYTES = 64,
    /* Where this many frames in a row have no trailer, few of the rest are searched. */
    SEARCHES = 64,
    TIME_BYTES = 8,
    VSS_PORT_BYTES = 2,
    METAMAKO_BYTES = 12,
    METAMAKO_FCS_WAS_RIGHT = 0x01,
    METAMAKO_HAS_EXTENSIONS = 0x02,
    IXIA_END_BYTES = 5, /* the length of its items, the signature and a checksum */
    IXIA_SIGNATURE = 0xaf12,
    IXIA_FIRST_TIME_ITEM = 3,
    IXIA_LAST_TIME_ITEM = 7,
    NANOSECONDS_IN_A_SECOND = 1000000000,
    SECONDS_IN_A_DAY = 86400,
    /* Padding would pass for an earlier date. */
    EARLIEST_DATE = 100000000,
    PRP_BYTES = 6,
    PRP_SUFFIX = 0x88fb,
    PRP_LAN_A = 0xa,
    PRP_LAN_B = 0xb,
};

/* A frame with all that follows it. The frame itself has at least `least` bytes. */
struct record {
    const uint8_t *bytes;
    size_t length;
    size_t least;
};

static bool has_fcs_at(const struct record *record, size_t at)
{
    return crc32_gzip_refl(0, record->bytes, at) == get_le32(record->bytes + at);
}

/* The bytes after the first FCS that is right; 0 if there are none. */
static size_t bytes_after_fcs(const struct record *record)
{
    size_t at = (size_t)max_i64((int64_t)record->least,
                                (int64_t)record->length - FCS_BYTES - LONGEST_TRAILER_BYTES);
    for (uint32_t crc = crc32_gzip_refl(0, record->bytes, at); at + FCS_BYTES < record->length;
         at++) {
        if (crc == get_le32(record->bytes + at))
            return record->length - at - FCS_BYTES;
        crc = crc32_gzip_refl(crc, record->bytes + at, 1);
    }
    return 0;
}

/* Returns the length of an Ixia trailer that ends at `end`, or 0. */
static size_t read_ixia(const uint8_t *end, size_t room, struct tap_report *report)
{
    if (room < IXIA_END_BYTES || get_be16(end - 4) != IXIA_SIGNATURE ||
        end[-IXIA_END_BYTES] > room - IXIA_END_BYTES)
        return 0;
    const size_t length = end[-IXIA_END_BYTES];
    const uint8_t *items = end - IXIA_END_BYTES - length;
    struct tap_timestamp timestamp = report->timestamp;
    size_t at = 0;
    for (; at + 2 <= length && at + 2 + items[at + 1] <= length; at += 2U + items[at + 1])
        if (items[at] >= IXIA_FIRST_TIME_ITEM && items[at] <= IXIA_LAST_TIME_ITEM &&
            items[at + 1] == TIME_BYTES)
            timestamp = (struct tap_timestamp){TAP_NANOSECONDS, get_be32(items + at + 2),
                                               get_be32(items + at + 6), "Ixia"};
    if (length == 0 || at != length)
        return 0;
    report->timestamp = timestamp;
    return length + IXIA_END_BYTES;
}

static struct tap_timestamp bare_timestamp(const uint8_t *at)
{
    return (struct tap_timestamp){TAP_ANY_FRACTION, get_be32(at), get_be32(at + 4), "trailer"};
}

/* Of a trailer that follows the frame's FCS. Metamako's flags must agree with that FCS. */
static bool read_timestamp(const uint8_t *trailer, size_t length, bool fcs_right,
                           struct tap_report *report)
{
    const uint8_t *end = trailer + length;
    if (read_ixia(end, length, report) > 0)
        return true;
    if (length >= TIME_BYTES && length <= TIME_BYTES + VSS_PORT_BYTES) {
        report->timestamp = bare_timestamp(trailer);
        return true;
    }
    if (length < METAMAKO_BYTES || length % 4 != 0 ||
        get_be32(end - 8) >= NANOSECONDS_IN_A_SECOND ||
        (length > METAMAKO_BYTES) != ((end[-4] & METAMAKO_HAS_EXTENSIONS) != 0) ||
        (!fcs_right && (end[-4] & METAMAKO_FCS_WAS_RIGHT)))
        return false;
    report->timestamp = (struct tap_timestamp){
        TAP_LIKELY_NANOSECONDS, get_be32(end - METAMAKO_BYTES), get_be32(end - 8), "Metamako"};
    if (fcs_right == ((end[-4] & METAMAKO_FCS_WAS_RIGHT) != 0)) {
        report->device = get_be16(end - 3);
        report->port = end[-1] + 1U;
    }
    return true;
}

/* The tap ends it all with an FCS of its own, which the capture may have kept. */
static bool read_after_fcs(const struct record *record, size_t length, bool fcs_right,
                           struct tap_report *report)
{
    const bool second_fcs = length > FCS_BYTES && has_fcs_at(record, record->length - FCS_BYTES);
    return read_timestamp(record->bytes + record->length - length,
                          length - (second_fcs ? FCS_BYTES : 0), fcs_right, report);
}

static bool is_near(uint32_t seconds, int64_t file_seconds)
{
    return seconds > EARLIEST_DATE && llabs(file_seconds - seconds) <= SECONDS_IN_A_DAY;
}

/* Returns the length of a trailer that took the place of the FCS, or 0. Process data may end in a
 * date too, so PROFINET's own last byte, a transfer status of zero, must come before it. */
static size_t read_without_fcs(const struct record *record, bool is_profinet, int64_t file_seconds,
                               struct tap_report *report)
{
    const size_t room = record->length - record->least;
    const uint8_t *end = record->bytes + record->length;
    for (size_t fcs = 0; fcs <= FCS_BYTES && fcs <= room; fcs += FCS_BYTES) {
        const size_t ixia = read_ixia(end - fcs, room - fcs, report);
        if (ixia > 0)
            return ixia + fcs;
        for (size_t length = fcs + TIME_BYTES;
             length <= fcs + TIME_BYTES + VSS_PORT_BYTES && length <= room; length++) {
            const uint8_t *trailer = end - length;
            if (is_near(get_be32(trailer), file_seconds) &&
                (!is_profinet || (trailer[-1] == 0 && (trailer[-2] & PROFINET_DATA_VALID)))) {
                report->timestamp = bare_timestamp(trailer);
                return length;
            }
        }
    }
    return 0;
}

/* A frame that was damaged before the tap has the usual trailer, after a wrong FCS. */
static bool has_wrong_fcs(const struct record *record, int64_t file_seconds,
                          const struct trailer_history *history, struct tap_report *report)
{
    struct tap_report tried = *report;
    if (!history->after_fcs || record->least + FCS_BYTES + history->bytes > record->length ||
        !read_after_fcs(record, history->bytes, false, &tried) ||
        !(is_near(tried.timestamp.seconds, file_seconds) || tried.port != report->port) ||
        (tried.timestamp.seconds == 0 && tried.timestamp.ticks == 0))
        return false;
    *report = tried;
    return report->damaged = true;
}

static bool search(const struct record *record, bool is_profinet, int64_t file_seconds,
                   struct trailer_history *history, struct tap_report *report)
{
    const size_t usual = FCS_BYTES + history->bytes;
    size_t length = history->after_fcs && record->least + usual <= record->length &&
                            has_fcs_at(record, record->length - usual)
                        ? history->bytes
                        : bytes_after_fcs(record);
    const bool after_fcs = length > 0;
    if (after_fcs)
        read_after_fcs(record, length, true, report);
    else if (has_wrong_fcs(record, file_seconds, history, report))
        return true;
    else
        length = read_without_fcs(record, is_profinet, file_seconds, report);
    if (length > 0)
        *history = (struct trailer_history){.bytes = length, .after_fcs = after_fcs};
    return length > 0;
}

/* Only the length tells of a trailer that was cut off. No sender pads a long packet by so much. */
static void trim_unseen(struct captured_frame *captured, size_t packet,
                        const struct trailer_history *history)
{
    const size_t excess = captured->frame.payload_length + captured->missing - packet;
    if (packet >= MIN_FRAME_BYTES && excess >= TIME_BYTES && excess <= LONGEST_TRAILER_BYTES / 2) {
        captured_trim(captured, excess);
        captured->fcs = FCS_ABSENT;
    } else if (history->bytes > 0 && captured->missing > 0) {
        captured_trim(captured, history->bytes);
        captured->fcs = history->after_fcs ? FCS_PRESENT : FCS_ABSENT;
    }
}

void tap_trailer_unwrap(struct captured_frame *captured, int64_t file_seconds,
                        struct trailer_history *history, struct tap_report *report)
{
    const struct ethernet_frame *frame = &captured->frame;
    const size_t packet = ip_stated_length(frame);
    if (packet > 0 && frame->payload_length + captured->missing <= packet + FCS_BYTES)
        return;
    if (captured->cut || !captured->first) {
        trim_unseen(captured, packet, history);
        return;
    }
    const size_t header = (size_t)(frame->payload - captured->first);
    const struct record record = {
        captured->first, header + frame->payload_length,
        (size_t)max_i64(SHORTEST_FRAME_BYTES, (int64_t)(header + packet))};
    if (record.length <= record.least + FCS_BYTES ||
        (history->bytes == 0 && ++history->misses > SEARCHES && history->misses % SEARCHES != 0) ||
        !search(&record, frame->header.ethertype == ETHERTYPE_PROFINET, file_seconds, history,
                report))
        return;
    captured_trim(captured, history->bytes);
    captured->fcs = history->after_fcs ? FCS_PRESENT : FCS_ABSENT;
}

void prp_trailer_remove(struct ethernet_frame *frame)
{
    if (frame->payload_length < PRP_BYTES)
        return;
    const uint8_t *end = frame->payload + frame->payload_length;
    const int lan = end[-4] >> 4;
    const size_t size = get_be16(end - 4) & 0x0fff;
    /* Some nodes count the VLAN tag in the size. */
    if (get_be16(end - 2) == PRP_SUFFIX && (lan == PRP_LAN_A || lan == PRP_LAN_B) &&
        (size == frame->payload_length || size == frame->payload_length + VLAN_TAG_BYTES))
        frame->payload_length -= PRP_BYTES;
}
