/* A profile's text, made fit for libconfig. */
#pragma once

#include "traffic/error.h"

/* Reads a file as UTF-8, whatever its byte-order mark. It refuses what libconfig would misread
 * without a word: an integer beyond 32 bits, or an @include that is not a plain file. The caller
 * frees the text. `folder` is what an @include is relative to. */
int source_read(const char *path, const char *folder, char **text, struct error *error);
