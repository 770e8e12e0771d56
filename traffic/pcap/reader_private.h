/* What the readers of the two formats share. */
#pragma once

#include <byteswap.h>
#include <string.h>

#include "traffic/pcap/input.h"
#include "traffic/pcap/reader.h"

/* An interface. A classic file has one, and uses only `link`. */
struct declared_link {
    struct capture_link link;
    uint64_t ticks_per_second;
    picos tick; /* 0 unless it is a whole number */
    int64_t offset_seconds;
    uint32_t snap_bytes;
    int64_t dropped;
};

struct capture_reader {
    bool (*next)(struct capture_reader *reader, struct capture_record *record);
    bool swapped;               /* the file's byte order is not ours */
    size_t record_header_bytes; /* of a classic file */
    struct capture_notes notes;
    size_t link_count;
    struct declared_link links[CAPTURE_MOST_LINKS];
    struct input input;
};

/* Each reads the file's header and sets `next`, or returns false if the file is of another format.
 * If the header is damaged, the notes say so. */
bool pcap_reader_begin(struct capture_reader *reader);
bool pcapng_reader_begin(struct capture_reader *reader);

/* These two note why reading has ended, and return false. A clean end leaves no note. */
bool reader_ran_out(struct capture_reader *reader);
bool reader_damaged(struct capture_reader *reader, const char *what);

static inline uint16_t reader_u16(const struct capture_reader *reader, const uint8_t *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof(value));
    return reader->swapped ? bswap_16(value) : value;
}

static inline uint32_t reader_u32(const struct capture_reader *reader, const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof(value));
    return reader->swapped ? bswap_32(value) : value;
}

static inline uint64_t reader_u64(const struct capture_reader *reader, const uint8_t *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof(value));
    return reader->swapped ? bswap_64(value) : value;
}
