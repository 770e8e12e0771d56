/* A profile and the files that it includes, as one transcript. */
#pragma once

#include <sys/stat.h>

#include "app/profile/transcript.h"

enum {
    LARGEST_PROFILE_MIB = 4, /* with all that it includes */
    DEEPEST_INCLUDE = 8,
    MOST_INCLUDES = 64
};

struct source_file {
    char *path;
    char *text;
    struct stat identity;
    const struct source_file *includer; /* NULL for the profile itself */
};

struct source {
    struct transcript transcript;
    struct source_file files[MOST_INCLUDES + 1];
    size_t file_count;
    size_t bytes;
};

/* `text` is that of the profile at `path`. Call source_release() even after an error. */
int source_transcribe(struct source *source, const char *path, const char *text,
                      struct error *error);
void source_release(struct source *source);
/* Where `name` is, for a file at `path` that names it. The caller frees this. */
char *source_path_beside(const char *path, const char *name);
