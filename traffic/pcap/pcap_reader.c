/* Reads the classic pcap format: one header, and then a short one before each frame. */
#include "traffic/pcap/reader_private.h"

#define MAGIC_MICROSECONDS UINT32_C(0xa1b2c3d4)
#define MAGIC_NANOSECONDS UINT32_C(0xa1b23c4d)
#define MAGIC_LONG_RECORDS UINT32_C(0xa1b2cd34)

enum {
    FILE_HEADER_BYTES = 24,
    RECORD_HEADER_BYTES = 16,
    LONG_RECORD_HEADER_BYTES = 24,
    LINK_TYPE_OFFSET = 20,
    FCS_DECLARED = 1 << 26,
    FCS_WORDS_SHIFT = 28,
};

static bool next_pcap_record(struct capture_reader *reader, struct capture_record *record)
{
    const size_t header_bytes = reader->record_header_bytes;
    const struct capture_link *link = &reader->links[0].link;
    const uint8_t *header = input_peek(&reader->input, header_bytes);
    if (!header)
        return reader_ran_out(reader);
    const size_t captured = reader_u32(reader, header + 8);
    const size_t length = reader_u32(reader, header + 12);
    if (captured > INPUT_LONGEST_PEEK - header_bytes || length > INPUT_LONGEST_PEEK ||
        captured + length == 0)
        return reader_damaged(reader, "a frame has an impossible length");
    header = input_peek(&reader->input, header_bytes + captured);
    if (!header)
        return reader_ran_out(reader);
    /* Some writers round up to a whole second. More is in another unit than the file declares. */
    const picos fraction = reader_u32(reader, header + 4) * link->resolution;
    *record = (struct capture_record){
        .link = link,
        .bytes = header + header_bytes,
        .captured = captured,
        .length = length > captured ? length : captured,
        .timestamped = fraction <= SECOND,
        .has_fcs = link->has_fcs,
        .time = {reader_u32(reader, header) + fraction / SECOND, fraction % SECOND},
    };
    input_skip(&reader->input, header_bytes + captured);
    return true;
}

static bool is_magic(uint32_t word)
{
    return word == MAGIC_MICROSECONDS || word == MAGIC_NANOSECONDS || word == MAGIC_LONG_RECORDS;
}

bool pcap_reader_begin(struct capture_reader *reader)
{
    const uint8_t *header = input_peek(&reader->input, sizeof(uint32_t));
    if (!header)
        return false;
    reader->swapped = !is_magic(reader_u32(reader, header));
    const uint32_t magic = reader_u32(reader, header);
    if (!is_magic(magic))
        return false;
    reader->notes.format = "pcap";
    header = input_peek(&reader->input, FILE_HEADER_BYTES);
    if (!header) {
        reader_ran_out(reader);
        return true;
    }
    const uint32_t type = reader_u32(reader, header + LINK_TYPE_OFFSET);
    reader->links[0].link = (struct capture_link){
        .type = (uint16_t)type,
        .resolution = magic == MAGIC_NANOSECONDS ? NANOSECOND : MICROSECOND,
        .has_fcs = (type & FCS_DECLARED) && 2 * (type >> FCS_WORDS_SHIFT) == FCS_BYTES,
    };
    reader->record_header_bytes =
        magic == MAGIC_LONG_RECORDS ? LONG_RECORD_HEADER_BYTES : RECORD_HEADER_BYTES;
    reader->link_count = 1;
    reader->next = next_pcap_record;
    input_skip(&reader->input, FILE_HEADER_BYTES);
    return true;
}
