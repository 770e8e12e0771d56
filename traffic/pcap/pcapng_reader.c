/* Reads pcapng, block by block. */
#include "traffic/pcap/pcapng.h"
#include "traffic/pcap/reader_private.h"

__extension__ typedef unsigned __int128 uint128;

/* Far beyond any date, and far from overflowing. */
#define MOST_SECONDS (INT64_C(1) << 60)
#define MOST_DROPS (UINT64_C(1) << 40)

enum {
    SECTION_FIXED_BYTES = 16,
    INTERFACE_FIXED_BYTES = 8,
    PACKET_FIXED_BYTES = 20,
    STATISTICS_FIXED_BYTES = 12,
    OPTION_HEADER_BYTES = 4,
    BINARY_RESOLUTION = 0x80,
    MICROSECOND_EXPONENT = 6,
    PACKET_CRC_ERROR = 1 << 24,
};

struct slice {
    const uint8_t *bytes;
    size_t length;
};

struct option {
    uint16_t code;
    struct slice value;
};

/* What follows the first `count` bytes and their padding to a whole word; it may be empty. */
static struct slice after(struct slice whole, size_t count)
{
    count = (count + 3) & ~(size_t)3;
    count = count < whole.length ? count : whole.length;
    return (struct slice){whole.bytes + count, whole.length - count};
}

static bool next_option(const struct capture_reader *reader, struct slice *options,
                        struct option *option)
{
    if (options->length < OPTION_HEADER_BYTES)
        return false;
    const size_t length = reader_u16(reader, options->bytes + 2);
    *option = (struct option){reader_u16(reader, options->bytes),
                              {options->bytes + OPTION_HEADER_BYTES, length}};
    if (option->code == 0 || length > options->length - OPTION_HEADER_BYTES)
        return false;
    *options = after(*options, OPTION_HEADER_BYTES + length);
    return true;
}

static bool read_section(struct capture_reader *reader, struct slice body)
{
    if (body.length < SECTION_FIXED_BYTES || reader_u16(reader, body.bytes + 4) != 1)
        return reader_damaged(reader, "a section is not of version 1");
    reader->link_count = 0;
    struct slice options = after(body, SECTION_FIXED_BYTES);
    struct option option;
    while (next_option(reader, &options, &option))
        if (option.code == PCAPNG_COMMENT && reader->notes.comment[0] == '\0')
            text_append(reader->notes.comment, sizeof(reader->notes.comment), "%.*s",
                        (int)option.value.length, (const char *)option.value.bytes);
    return true;
}

static bool set_resolution(struct declared_link *declared, uint8_t code)
{
    const uint64_t base = code & BINARY_RESOLUTION ? 2 : 10;
    uint64_t ticks = 1;
    for (int i = 0; i < (code & ~BINARY_RESOLUTION); i++)
        if (__builtin_mul_overflow(ticks, base, &ticks))
            return false;
    declared->ticks_per_second = ticks;
    declared->tick = (uint64_t)SECOND % ticks == 0 ? (picos)((uint64_t)SECOND / ticks) : 0;
    declared->link.resolution = (picos)((uint64_t)SECOND / ticks) + (declared->tick == 0);
    return true;
}

static bool read_interface_option(const struct capture_reader *reader, const struct option *option,
                                  struct declared_link *declared)
{
    const struct slice value = option->value;
    const int64_t number = value.length == 8 ? (int64_t)reader_u64(reader, value.bytes) : 0;
    if (option->code == PCAPNG_INTERFACE_RESOLUTION && value.length == 1)
        return set_resolution(declared, value.bytes[0]);
    /* The format says bits, and its own example gives bytes. */
    if (option->code == PCAPNG_INTERFACE_FCS && value.length == 1)
        declared->link.has_fcs = value.bytes[0] == FCS_BYTES || value.bytes[0] == 8 * FCS_BYTES;
    if (option->code == PCAPNG_INTERFACE_SPEED && number >= MEGABIT && number <= 10000 * GIGABIT)
        declared->link.speed_bps = number;
    if (option->code == PCAPNG_INTERFACE_OFFSET)
        declared->offset_seconds = max_i64(-MOST_SECONDS, min_i64(number, MOST_SECONDS));
    return true;
}

static bool read_interface(struct capture_reader *reader, struct slice body)
{
    if (body.length < INTERFACE_FIXED_BYTES)
        return reader_damaged(reader, "an interface's description is too short");
    if (reader->link_count == CAPTURE_MOST_LINKS)
        return reader_damaged(reader, "it has more interfaces than can be followed");
    struct declared_link *declared = &reader->links[reader->link_count];
    *declared = (struct declared_link){
        .link = {.index = reader->link_count++, .type = reader_u16(reader, body.bytes)},
        .snap_bytes = reader_u32(reader, body.bytes + 4)};
    set_resolution(declared, MICROSECOND_EXPONENT);
    struct slice options = after(body, INTERFACE_FIXED_BYTES);
    struct option option;
    while (next_option(reader, &options, &option))
        if (!read_interface_option(reader, &option, declared))
            return reader_damaged(reader,
                                  "an interface's timestamps have an impossible resolution");
    return true;
}

static void note_drops(struct capture_reader *reader, struct declared_link *declared, int64_t count)
{
    declared->dropped = min_i64(NEVER, declared->dropped + count);
    reader->notes.dropped = min_i64(NEVER, reader->notes.dropped + count);
}

/* 0 for a count that the writer did not know. */
static int64_t drops_in(const struct capture_reader *reader, struct slice value)
{
    const uint64_t count = value.length == 8 ? reader_u64(reader, value.bytes) : 0;
    return count < MOST_DROPS ? (int64_t)count : 0;
}

/* Its counts run from the start of the capture, so they include those that frames have given. */
static void read_statistics(struct capture_reader *reader, struct slice body)
{
    if (body.length < STATISTICS_FIXED_BYTES ||
        reader_u32(reader, body.bytes) >= reader->link_count)
        return;
    struct declared_link *declared = &reader->links[reader_u32(reader, body.bytes)];
    struct slice options = after(body, STATISTICS_FIXED_BYTES);
    struct option option;
    int64_t dropped = 0;
    while (next_option(reader, &options, &option))
        if (option.code == PCAPNG_STATISTICS_INTERFACE_DROPS ||
            option.code == PCAPNG_STATISTICS_SYSTEM_DROPS)
            dropped += drops_in(reader, option.value);
    note_drops(reader, declared, max_i64(0, dropped - declared->dropped));
}

static struct capture_time time_of(const struct declared_link *declared, uint64_t ticks)
{
    const uint64_t seconds = ticks / declared->ticks_per_second;
    const uint64_t rest = ticks % declared->ticks_per_second;
    return (struct capture_time){
        (seconds < MOST_SECONDS ? (int64_t)seconds : MOST_SECONDS) + declared->offset_seconds,
        declared->tick > 0
            ? (picos)rest * declared->tick
            : (picos)((uint128)rest * (uint64_t)SECOND / declared->ticks_per_second)};
}

static void read_packet_options(struct capture_reader *reader, struct slice options,
                                struct capture_record *record)
{
    struct option option;
    while (next_option(reader, &options, &option)) {
        if (option.code == PCAPNG_PACKET_DROPS)
            note_drops(reader, &reader->links[record->link->index], drops_in(reader, option.value));
        if (option.code != PCAPNG_PACKET_FLAGS || option.value.length != 4)
            continue;
        const uint32_t flags = reader_u32(reader, option.value.bytes);
        record->direction = (enum capture_direction)((flags & 3) % DIRECTIONS);
        record->has_fcs |= (flags >> 5 & 0x0f) == FCS_BYTES;
        record->damaged = flags & PACKET_CRC_ERROR;
    }
}

static bool read_packet(struct capture_reader *reader, uint32_t type, struct slice body,
                        struct capture_record *record)
{
    if (body.length < PACKET_FIXED_BYTES)
        return reader_damaged(reader, "a frame's block is too short");
    const size_t index =
        type == PCAPNG_PACKET ? reader_u32(reader, body.bytes) : reader_u16(reader, body.bytes);
    const size_t captured = reader_u32(reader, body.bytes + 12);
    const size_t length = reader_u32(reader, body.bytes + 16);
    if (index >= reader->link_count)
        return reader_damaged(reader, "a frame is of an interface that was never described");
    if (captured > body.length - PACKET_FIXED_BYTES)
        return reader_damaged(reader, "a frame is longer than its block");
    struct declared_link *declared = &reader->links[index];
    /* The obsolete block has its drops beside the interface, with all ones for unknown. */
    if (type == PCAPNG_OLD_PACKET && reader_u16(reader, body.bytes + 2) != UINT16_MAX)
        note_drops(reader, declared, reader_u16(reader, body.bytes + 2));
    *record = (struct capture_record){
        .link = &declared->link,
        .bytes = body.bytes + PACKET_FIXED_BYTES,
        .captured = captured,
        .length = length > captured ? length : captured,
        .timestamped = true,
        .has_fcs = declared->link.has_fcs,
        .time = time_of(declared, (uint64_t)reader_u32(reader, body.bytes + 4) << 32 |
                                      reader_u32(reader, body.bytes + 8)),
    };
    read_packet_options(reader, after(body, PACKET_FIXED_BYTES + captured), record);
    return true;
}

static bool read_simple_packet(struct capture_reader *reader, struct slice body,
                               struct capture_record *record)
{
    if (body.length < sizeof(uint32_t) || reader->link_count == 0)
        return reader_damaged(reader, "a frame has no length or no interface");
    const struct declared_link *declared = &reader->links[0];
    const uint32_t length = reader_u32(reader, body.bytes);
    const struct slice data = after(body, sizeof(uint32_t));
    const int64_t room =
        min_i64((int64_t)data.length, declared->snap_bytes > 0 ? declared->snap_bytes : UINT32_MAX);
    *record = (struct capture_record){.link = &declared->link,
                                      .bytes = data.bytes,
                                      .captured = (size_t)min_i64(length, room),
                                      .length = length,
                                      .has_fcs = declared->link.has_fcs};
    return true;
}

/* Leaves the input at the block's start. A block that is too long to hold is of no use to us. */
static bool peek_block(struct capture_reader *reader, uint32_t *type, struct slice *body)
{
    for (;;) {
        const uint8_t *block = input_peek(&reader->input, PCAPNG_BLOCK_FRAMING_BYTES);
        if (!block)
            return reader_ran_out(reader);
        *type = reader_u32(reader, block);
        if (*type == PCAPNG_SECTION) {
            reader->swapped ^= reader_u32(reader, block + 8) != PCAPNG_BYTE_ORDER;
            if (reader_u32(reader, block + 8) != PCAPNG_BYTE_ORDER)
                return reader_damaged(reader, "a section has no byte order mark");
        }
        const size_t length = reader_u32(reader, block + 4);
        if (length < PCAPNG_BLOCK_FRAMING_BYTES || length % 4 != 0)
            return reader_damaged(reader, "a block has an impossible length");
        if (length <= INPUT_LONGEST_PEEK) {
            block = input_peek(&reader->input, length);
            if (!block)
                return reader_ran_out(reader);
            *body = (struct slice){block + PCAPNG_BLOCK_HEADER_BYTES,
                                   length - PCAPNG_BLOCK_FRAMING_BYTES};
            return reader_u32(reader, block + length - 4) == length ||
                   reader_damaged(reader, "a block's two lengths differ");
        }
        if (*type <= PCAPNG_SIMPLE_PACKET || *type == PCAPNG_PACKET || *type == PCAPNG_SECTION ||
            !input_skip_far(&reader->input, length))
            return reader_damaged(reader, "a block has an impossible length");
    }
}

static bool is_packet(uint32_t type)
{
    return type == PCAPNG_PACKET || type == PCAPNG_OLD_PACKET || type == PCAPNG_SIMPLE_PACKET;
}

static bool read_block(struct capture_reader *reader, uint32_t *type, struct capture_record *record)
{
    struct slice body = {0};
    if (!peek_block(reader, type, &body))
        return false;
    bool sound = true;
    if (*type == PCAPNG_SIMPLE_PACKET)
        sound = read_simple_packet(reader, body, record);
    else if (is_packet(*type))
        sound = read_packet(reader, *type, body, record);
    else if (*type == PCAPNG_SECTION)
        sound = read_section(reader, body);
    else if (*type == PCAPNG_INTERFACE)
        sound = read_interface(reader, body);
    else if (*type == PCAPNG_STATISTICS)
        read_statistics(reader, body);
    input_skip(&reader->input, body.length + PCAPNG_BLOCK_FRAMING_BYTES);
    return sound;
}

static bool next_pcapng_record(struct capture_reader *reader, struct capture_record *record)
{
    uint32_t type = 0;
    while (read_block(reader, &type, record))
        if (is_packet(type))
            return true;
    return false;
}

bool pcapng_reader_begin(struct capture_reader *reader)
{
    const uint8_t *magic = input_peek(&reader->input, sizeof(uint32_t));
    if (!magic || reader_u32(reader, magic) != PCAPNG_SECTION)
        return false;
    reader->notes.format = "pcapng";
    reader->next = next_pcapng_record;
    uint32_t type = 0;
    struct capture_record unused;
    read_block(reader, &type, &unused);
    return true;
}
