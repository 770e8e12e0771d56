/* Text from users and from the wire stays text. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* A copy in valid UTF-8, which the caller frees. With `for_terminal`, control characters are
 * replaced too. Aborts if there is no memory. */
char *text_clean(const char *text, bool for_terminal);
/* Cleaned, and folded at spaces into lines that begin with `indent` spaces. */
void text_write_paragraph(FILE *stream, int indent, const char *text);
/* "pfcbench: text" on standard error, cleaned, in one line. */
void text_complain(const char *text);
