#include "traffic/pcap/reader.h"

#include <errno.h>
#include <magic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "traffic/base/memory.h"
#include "traffic/pcap/reader_private.h"

enum {
    BYTES_TO_JUDGE_BY = 512 /* what a file that is no capture seems to be */
};

bool reader_ran_out(struct capture_reader *reader)
{
    const struct input *input = &reader->input;
    struct capture_notes *notes = &reader->notes;
    if (input_has_shrunk(input))
        text_append(notes->damage, sizeof(notes->damage), "was truncated while it was being read");
    else if (input->fault[0] != '\0')
        text_append(notes->damage, sizeof(notes->damage), "ends early: %s", input->fault);
    else if (input_left(input) > 0)
        text_append(notes->damage, sizeof(notes->damage),
                    "is truncated: it ends in the middle of a frame or header, at byte %ld",
                    (long)(input->offset + (int64_t)input->filled));
    return false;
}

bool reader_damaged(struct capture_reader *reader, const char *what)
{
    if (input_has_shrunk(&reader->input))
        return reader_ran_out(reader);
    text_append(reader->notes.damage, sizeof(reader->notes.damage), "is damaged at byte %ld: %s",
                (long)(reader->input.offset + (int64_t)reader->input.at), what);
    return false;
}

static int refuse(struct capture_reader *reader, struct error *error)
{
    struct input *input = &reader->input;
    if (reader->notes.format)
        return error_set(error, -EINVAL, "begins as a %s file, but %s. Copy or capture it again",
                         reader->notes.format, reader->notes.damage);
    input_peek(input, BYTES_TO_JUDGE_BY);
    const size_t length = (size_t)min_i64((int64_t)input_left(input), BYTES_TO_JUDGE_BY);
    if (length < sizeof(uint32_t) && input->fault[0] != '\0')
        return error_set(error, -EIO, "can't be read: %s", input->fault);
    magic_t magic = memory_checked(magic_open(MAGIC_NONE));
    const char *kind =
        magic_load(magic, NULL) == 0 ? magic_buffer(magic, input->bytes, length) : NULL;
    error_set(error, -EINVAL,
              "is no pcap or pcapng capture, plain or in gzip. It seems to be: %.80s. Unpack it "
              "first, or convert it with `editcap -F pcapng FILE NEW`",
              kind ? kind : "data");
    magic_close(magic);
    return -EINVAL;
}

static int open_reader(int file, bool may_map, struct capture_reader **opened, struct error *error)
{
    struct capture_reader *reader = memory_zeroed(1, sizeof(*reader));
    input_begin(&reader->input, file, may_map);
    if ((pcap_reader_begin(reader) || pcapng_reader_begin(reader)) &&
        reader->notes.damage[0] == '\0') {
        input_gather(&reader->input);
        *opened = reader;
        return 0;
    }
    const int status = refuse(reader, error);
    capture_reader_close(reader);
    return status;
}

int capture_reader_open(int file, struct capture_reader **opened, struct error *error)
{
    return open_reader(file, true, opened, error);
}

int capture_reader_open_unmapped(int file, struct capture_reader **opened, struct error *error)
{
    return open_reader(file, false, opened, error);
}

bool capture_reader_next(struct capture_reader *reader, struct capture_record *record)
{
    return reader->next(reader, record);
}

struct capture_reader *capture_reader_preview(const struct capture_reader *reader)
{
    struct capture_reader *preview = memory_zeroed(1, sizeof(*preview));
    memcpy(preview, reader,
           offsetof(struct capture_reader, links) + reader->link_count * sizeof(reader->links[0]));
    input_begin_copy(&preview->input, &reader->input);
    return preview;
}

const struct capture_notes *capture_reader_notes(const struct capture_reader *reader)
{
    return &reader->notes;
}

void capture_reader_close(struct capture_reader *reader)
{
    input_end(&reader->input);
    free(reader);
}
