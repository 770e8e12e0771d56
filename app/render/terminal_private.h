/* What the parts of the report in the terminal share. */
#pragma once

#include "app/render/document.h"

enum {
    INDENT = 2,
    LABEL_WIDTH = 29
};

/* Any text of a stored result may be anybody's, so control characters are replaced: all but a line
 * end that ends the format. */
PRINTF_LIKE(2) void terminal_text(FILE *stream, const char *format, ...);
/* The same, as a paragraph. */
PRINTF_LIKE(3) void terminal_folded(FILE *stream, int indent, const char *format, ...);
/* In colour, if the stream is a terminal. */
void terminal_verdict(FILE *stream, const struct result *result);

/* Up to `most_apart` results of one name are each shown in full, and more in a table. So are any
 * that have facts and no figures. The tester's diagnostics come last. */
void terminal_write_tests(FILE *stream, const struct results *results,
                          const struct result *headline, size_t most_apart);
