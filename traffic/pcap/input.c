#include "traffic/pcap/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "traffic/base/memory.h"
#include "traffic/base/units.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    GATHERING_READS = 64,
    GATHERING_MILLISECONDS = 100,
    GZIP_FIRST_BYTE = 0x1f,
    GZIP_SECOND_BYTE = 0x8b,
};

static size_t read_file(struct input *input, uint8_t *into)
{
    const ssize_t count = read(input->file, into, INPUT_READ_BYTES);
    if (count < 0)
        text_append(input->fault, sizeof(input->fault), "reading it failed: %s", strerror(errno));
    input->ended = count <= 0;
    return count > 0 ? (size_t)count : 0;
}

/* A gzip file is any number of members, each of which may be padded with zeros. */
static size_t unpack(struct input *input, uint8_t *into)
{
    z_stream *zip = &input->zip;
    zip->next_out = into;
    zip->avail_out = INPUT_READ_BYTES;
    while (!input->inside_member && zip->avail_in > 0 && zip->next_in[0] == 0) {
        zip->next_in++;
        zip->avail_in--;
    }
    input->inside_member |= zip->avail_in > 0;
    const int status = inflate(zip, Z_NO_FLUSH);
    if (status == Z_STREAM_END) {
        input->inside_member = false;
        inflateReset(zip);
    } else if (status == Z_BUF_ERROR) {
        zip->next_in = input->packed_bytes;
        zip->avail_in = (uInt)read_file(input, input->packed_bytes);
        if (input->ended && input->inside_member && input->fault[0] == '\0')
            text_append(input->fault, sizeof(input->fault), "its gzip stream is cut short");
    } else if (status != Z_OK) {
        input->ended = true;
        text_append(input->fault, sizeof(input->fault), "its gzip stream is damaged (%s)",
                    zip->msg ? zip->msg : "no reason given");
    }
    return INPUT_READ_BYTES - zip->avail_out;
}

static int64_t size_of(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

bool input_has_shrunk(const struct input *input)
{
    return size_of(input->file) < input->first_size;
}

static size_t whole_stretches(const struct input *input)
{
    return (size_t)input->first_size / MAPPING_STRETCH_BYTES;
}

/* For a plain file that has been read from its start. */
static void begin_mapping(struct input *input)
{
    if (whole_stretches(input) == 0 || lseek(input->file, 0, SEEK_CUR) != (off_t)input->filled)
        return;
    input->mapping = mapping_open(input->file, whole_stretches(input));
    if (input->mapping)
        input->bytes = mapping_bytes(input->mapping);
}

/* Takes in one more stretch, or else goes back to reading, for the file's tail. */
static bool map_further(struct input *input, size_t count)
{
    const size_t stretches = (input->at + count) / MAPPING_STRETCH_BYTES + 1;
    if (stretches <= whole_stretches(input)) {
        input->filled = stretches * MAPPING_STRETCH_BYTES;
        mapping_advance(input->mapping, input->at / MAPPING_STRETCH_BYTES);
        return true;
    }
    mapping_close(input->mapping);
    input->mapping = NULL;
    input->bytes = input->buffer;
    input->offset = (int64_t)input->at;
    input->at = input->filled = 0;
    lseek(input->file, input->offset, SEEK_SET);
    return false;
}

void input_fill(struct input *input, size_t count)
{
    if (input->mapping && map_further(input, count))
        return;
    memmove(input->bytes, input->bytes + input->at, input_left(input));
    input->offset += (int64_t)input->at;
    input->filled -= input->at;
    input->at = 0;
    while (input->filled < count && !input->ended)
        input->filled += (input->packed ? unpack : read_file)(input, input->bytes + input->filled);
}

void input_gather(struct input *input)
{
    struct pollfd more = {.fd = input->file, .events = POLLIN};
    for (int i = 0; i < GATHERING_READS && input_left(input) < INPUT_READ_BYTES / 2; i++) {
        if (input->ended ||
            (input->zip.avail_in == 0 && poll(&more, 1, GATHERING_MILLISECONDS) <= 0))
            return;
        input_fill(input, input_left(input) + 1);
    }
}

void input_begin(struct input *input, int file, bool may_map)
{
    input->file = file;
    input->first_size = size_of(file);
    input->bytes = input->buffer;
    posix_fadvise(file, 0, 0, POSIX_FADV_SEQUENTIAL);
    const uint8_t *magic = input_peek(input, 2);
    if (!magic || magic[0] != GZIP_FIRST_BYTE || magic[1] != GZIP_SECOND_BYTE) {
        if (may_map)
            begin_mapping(input);
        return;
    }
    if (inflateInit2(&input->zip, GZIP_WINDOW_BITS) != Z_OK)
        memory_exhausted();
    memcpy(input->packed_bytes, input->bytes, input->filled);
    input->zip.next_in = input->packed_bytes;
    input->zip.avail_in = (uInt)input->filled;
    input->filled = 0;
    input->packed = true;
}

void input_begin_copy(struct input *input, const struct input *other)
{
    input->file = -1;
    input->ended = true;
    input->bytes = input->buffer;
    input->filled = (size_t)min_i64((int64_t)input_left(other), INPUT_READ_BYTES);
    memcpy(input->buffer, other->bytes + other->at, input->filled);
}

void input_end(struct input *input)
{
    if (input->mapping)
        mapping_close(input->mapping);
    if (input->packed)
        inflateEnd(&input->zip);
}

bool input_skip_far(struct input *input, size_t count)
{
    while (count > input_left(input)) {
        count -= input_left(input);
        input->at = input->filled;
        if (!input_peek(input, 1))
            return false;
    }
    input_skip(input, count);
    return true;
}
