#include "traffic/capture/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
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

/* A gzip file is any number of members, and may be padded with zeros. */
static size_t unpack(struct input *input, uint8_t *into)
{
    z_stream *zip = &input->zip;
    zip->next_out = into;
    zip->avail_out = INPUT_READ_BYTES;
    if (!input->inside_member && zip->avail_in > 0 && zip->next_in[0] == 0) {
        input->ended = true;
        return 0;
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

static void unmap(struct input *input)
{
    if (input->bytes != input->buffer)
        munmap(input->bytes, INPUT_MAP_BYTES);
    input->bytes = input->buffer;
}

/* Or else goes back to reading: for the file's tail, and for any fault, which populating the pages
 * gives as an error where touching them would give a signal. */
static bool map_next(struct input *input)
{
    const int64_t next = input->offset + (int64_t)input->at;
    const int64_t start = next - next % sysconf(_SC_PAGESIZE);
    unmap(input);
    void *map = mmap(NULL, INPUT_MAP_BYTES, PROT_READ, MAP_SHARED, input->file, start);
    input->bytes = map == MAP_FAILED ? input->buffer : map;
    input->maps = map != MAP_FAILED && size_of(input->file) - start >= INPUT_MAP_BYTES &&
                  madvise(map, INPUT_MAP_BYTES, MADV_POPULATE_READ) == 0;
    input->offset = input->maps ? start : next;
    input->at = (size_t)(next - input->offset);
    input->filled = input->maps ? INPUT_MAP_BYTES : 0;
    if (!input->maps) {
        unmap(input);
        lseek(input->file, next, SEEK_SET);
    }
    return input->maps;
}

void input_fill(struct input *input, size_t count)
{
    if (input->maps && map_next(input))
        return;
    memmove(input->bytes, input->bytes + input->at, input_left(input));
    input->offset += (int64_t)input->at;
    input->filled -= input->at;
    input->at = 0;
    while (input->filled < count && !input->ended)
        input->filled += (input->packed ? unpack : read_file)(input, input->bytes + input->filled);
}

void input_begin(struct input *input, int file)
{
    input->file = file;
    input->first_size = size_of(file);
    input->bytes = input->buffer;
    posix_fadvise(file, 0, 0, POSIX_FADV_SEQUENTIAL);
    const uint8_t *magic = input_peek(input, 2);
    if (!magic || magic[0] != GZIP_FIRST_BYTE || magic[1] != GZIP_SECOND_BYTE) {
        input->maps =
            input->filled == INPUT_READ_BYTES && lseek(file, 0, SEEK_CUR) == INPUT_READ_BYTES;
        return;
    }
    if (inflateInit2(&input->zip, GZIP_WINDOW_BITS) != Z_OK)
        abort();
    memcpy(input->packed_bytes, input->bytes, input->filled);
    input->zip.next_in = input->packed_bytes;
    input->zip.avail_in = (uInt)input->filled;
    input->filled = 0;
    input->packed = true;
}

void input_end(struct input *input)
{
    unmap(input);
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
