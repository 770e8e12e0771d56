/* White space, with the kinds that come from web pages and word processors. */
#pragma once

#include <stddef.h>

/* The bytes of the space that the UTF-8 text begins with; 0 if it begins with none. */
size_t space_length(const char *text);
const char *spaces_skip(const char *text);
/* Overwrites each space that is not ASCII with plain ones. */
void spaces_make_plain(char *text);
