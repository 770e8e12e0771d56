#include "app/text/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "traffic/base/memory.h"

#define REPLACEMENT "\xef\xbf\xbd"
enum {
    LINE_WIDTH = 96
};

int32_t text_decode(const char *text, size_t *length)
{
    UChar32 code = 0;
    int32_t end = 0;
    U8_NEXT((const uint8_t *)text, end, -1, code);
    *length = (size_t)end;
    return code;
}

size_t space_length(const char *text)
{
    size_t length = 0;
    const int32_t code = text_decode(text, &length);
    /* Unicode does not count the two of zero width. */
    return u_isUWhiteSpace(code) || code == 0x200b || code == 0xfeff ? length : 0;
}

const char *spaces_skip(const char *text)
{
    for (size_t length = space_length(text); length > 0; length = space_length(text))
        text += length;
    return text;
}

void spaces_make_plain(char *text)
{
    for (; *text != '\0'; text++)
        if (!isascii(*text))
            memset(text, ' ', space_length(text));
}

/* The C0 and C1 controls, the marks that reverse the direction of text, and two that XML forbids.
 */
static bool steers_terminal(int32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

char *text_clean(const char *text, bool for_terminal)
{
    char *clean = memory_zeroed(strlen(text) + 1, strlen(REPLACEMENT));
    for (char *out = clean; *text != '\0';) {
        size_t length = 0;
        const int32_t code = text_decode(text, &length);
        if (code < 0 || (for_terminal && steers_terminal(code)))
            out = stpcpy(out, REPLACEMENT);
        else
            out = mempcpy(out, text, length);
        text += length;
    }
    return clean;
}

void text_write(FILE *stream, const char *text)
{
    char *clean = text_clean(text, true);
    fputs(clean, stream);
    free(clean);
}

void text_write_paragraph(FILE *stream, int indent, const char *text)
{
    char *clean = text_clean(text, true);
    const size_t room = (size_t)(LINE_WIDTH - indent);
    for (const char *line = clean; *line != '\0';) {
        size_t length = strlen(line);
        if (length > room) {
            const char *space = memrchr(line, ' ', room + 1);
            length = space ? (size_t)(space - line) : strcspn(line, " ");
        }
        fprintf(stream, "%*s%.*s\n", indent, "", (int)length, line);
        line += length + strspn(line + length, " ");
    }
    free(clean);
}

void text_write_comment(FILE *stream, int indent, const char *mark, const char *text)
{
    struct text_buffer buffer;
    text_write_paragraph(text_buffer_open(&buffer), indent, text);
    char *folded = text_buffer_close(&buffer);
    for (const char *line = folded; *line != '\0'; line += strcspn(line, "\n") + 1)
        fprintf(stream, "%*s%s %.*s\n", indent, "", mark, (int)strcspn(line, "\n") - indent,
                line + indent);
    free(folded);
}

void text_complain(const char *text)
{
    char *clean = text_clean(text, true);
    fprintf(stderr, "pfcbench: %s\n", clean);
    free(clean);
}

FILE *text_buffer_open(struct text_buffer *buffer)
{
    buffer->stream = memory_checked(open_memstream(&buffer->text, &buffer->length));
    return buffer->stream;
}

char *text_buffer_close(struct text_buffer *buffer)
{
    if (fclose(buffer->stream) != 0)
        memory_exhausted();
    return buffer->text;
}
