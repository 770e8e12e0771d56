#include "app/import/profile_text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "app/text/text.h"

enum {
    COMMENT_BYTES = 2048
};

struct quoted quoted(const char *text, size_t field_bytes)
{
    struct quoted out = {"\""};
    char *clean = text_clean(text, true);
    char *end = out.text + 1;
    size_t length = 0;
    for (size_t at = 0; text_decode(clean + at, &length) > 0 && at + length < field_bytes;
         at += length) {
        if (clean[at] == '"' || clean[at] == '\\')
            *end++ = '\\';
        end = mempcpy(end, clean + at, length);
    }
    *end = '"';
    free(clean);
    return out;
}

void profile_comment(FILE *profile, int indent, const char *format, ...)
{
    char text[COMMENT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text_write_comment(profile, indent, "#", text);
}

void profile_caution(FILE *profile, int indent, const char *format, ...)
{
    char text[COMMENT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text_write_comment(profile, indent, "#", text);
    text_complain(text);
}
