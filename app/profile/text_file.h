/* A text file, however its editor saved it. */
#pragma once

#include "traffic/error.h"

/* Gives UTF-8 that ends in a newline, with no lone CR, and with spaces for a byte-order mark. The
 * caller frees the text, even after an error. `what` is for errors, as in "a profile". */
int text_file_read(const char *path, size_t most_mib, const char *what, char **text,
                   struct error *error);
