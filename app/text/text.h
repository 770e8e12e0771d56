/* Text from users and from the wire stays text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The first character of UTF-8 text, and its length in bytes. It is negative if it is invalid. */
int32_t text_decode(const char *text, size_t *length);
/* The bytes of the space that the text begins with, or 0. The kinds of space that come from web
 * pages and word processors count too. */
size_t space_length(const char *text);
const char *spaces_skip(const char *text);
/* Overwrites each space that is not ASCII with plain ones. */
void spaces_make_plain(char *text);
/* A copy in valid UTF-8, which the caller frees. With `for_terminal`, control characters are
 * replaced too. */
char *text_clean(const char *text, bool for_terminal);
/* Cleaned for the terminal. */
void text_write(FILE *stream, const char *text);
/* Cleaned, and folded at spaces into lines that begin with `indent` spaces. */
void text_write_paragraph(FILE *stream, int indent, const char *text);
/* The same, with `mark` and a space after the indent of each line. */
void text_write_comment(FILE *stream, int indent, const char *mark, const char *text);
/* "pfcbench: text" on standard error, cleaned, in one line. */
void text_complain(const char *text);

/* A stream into memory. */
struct text_buffer {
    FILE *stream;
    char *text;
    size_t length;
};

FILE *text_buffer_open(struct text_buffer *buffer);
/* The caller frees the text. */
char *text_buffer_close(struct text_buffer *buffer);
