/* Writes parts of a profile. Whatever a file or a frame held stays a string or a comment. */
#pragma once

#include <stdio.h>

#include "pfc_engine/config/setup.h"
#include "traffic/base/error.h"

struct quoted {
    char text[2 * TEXT_BYTES + 2];
};

/* In double quotes, with control characters replaced, and cut at a whole character to fit a field
 * of `field_bytes`, which is at most TEXT_BYTES. */
struct quoted quoted(const char *text, size_t field_bytes);
/* Whole lines, each with `indent` spaces and a #. */
void profile_comment(FILE *profile, int indent, const char *format, ...) PRINTF_LIKE(3);
/* A comment on what the source lacks or leaves in doubt, which also goes to standard error. */
void profile_caution(FILE *profile, int indent, const char *format, ...) PRINTF_LIKE(3);
