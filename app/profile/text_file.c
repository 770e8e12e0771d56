#include "app/profile/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "traffic/units.h"

/* Always has room for two more bytes. */
struct bytes {
    char *data;
    size_t length;
};

/* A pipe has no size to ask for. Stops once it has more than `most`. */
static struct bytes read_all(FILE *file, size_t most)
{
    struct bytes bytes = {0};
    for (size_t room = 64 * KIB;; room = 2 * room > most ? most + 1 : 2 * room) {
        bytes.data = realloc(bytes.data, room + 2);
        if (!bytes.data)
            abort();
        bytes.length += fread(bytes.data + bytes.length, 1, room - bytes.length, file);
        if (bytes.length < room || bytes.length > most)
            return bytes;
    }
}

/* Leaves alone a text that is not what its mark says. */
static void from_utf16(struct bytes *bytes)
{
    size_t room = 2 * bytes->length;
    char *converted = malloc(room + 2);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (!converted || (intptr_t)converter == -1)
        abort();
    struct bytes in = *bytes;
    char *out = converted;
    if (iconv(converter, &in.data, &in.length, &out, &room) == 0) {
        free(bytes->data);
        *bytes = (struct bytes){converted, (size_t)(out - converted)};
    } else {
        free(converted);
    }
    iconv_close(converter);
}

static int decode(const char *path, struct bytes *bytes, struct error *error)
{
    if (bytes->length > 2 &&
        (memcmp(bytes->data, "\xff\xfe", 2) == 0 || memcmp(bytes->data, "\xfe\xff", 2) == 0))
        from_utf16(bytes);
    char *text = bytes->data;
    if (memchr(text, '\0', bytes->length))
        return error_set(error, -EILSEQ, "%s: not a text file. Save it as UTF-8", path);
    /* libconfig can't end on a comment without a newline. */
    memcpy(text + bytes->length, "\n", 2);
    /* A lone CR would not end a comment, which would then swallow the rest of the file. */
    for (size_t i = 0; i < bytes->length; i++)
        if (text[i] == '\r' && text[i + 1] != '\n')
            text[i] = '\n';
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        memset(text, ' ', 3);
    return 0;
}

int text_file_read(const char *path, size_t most_mib, const char *what, char **text,
                   struct error *error)
{
    *text = NULL;
    FILE *file = fopen(path, "rb");
    if (!file)
        return error_set(error, -errno, "%s: %s", path, strerror(errno));
    const size_t most = most_mib * MIB;
    struct bytes bytes = read_all(file, most);
    int status = ferror(file) ? error_set(error, -EIO, "%s: %s", path, strerror(errno)) : 0;
    fclose(file);
    if (status == 0 && bytes.length > most)
        status = error_set(error, -EFBIG, "%s: over %zu MiB, which is too large for %s", path,
                           most_mib, what);
    if (status == 0)
        status = decode(path, &bytes, error);
    *text = bytes.data;
    return status;
}
