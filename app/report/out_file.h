/* Files that are never half written: each is drafted beside its place, and then renamed. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "traffic/error.h"

struct out_path {
    char text[PATH_MAX];
};

struct out_path out_path_in(const char *folder, const char *name);
/* NAME.EXT becomes NAME.NUMBER.EXT. */
struct out_path out_path_numbered(const char *path, int number);
struct out_path out_path_of_draft(const char *path);
bool out_path_exists(const char *path);

/* These leave errno set if they fail. */
FILE *out_draft_open(const char *path);
/* Puts it on the disk. A draft that failed is removed. `draft` may be NULL. */
bool out_draft_close(const char *path, FILE *draft);
/* Renames the file, if there is one, to the first free number. */
bool out_file_move_aside(const char *path);

/* Describes errno. */
int out_file_failure(const char *path, struct error *error);
