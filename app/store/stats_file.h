/* The file of `generate --stats`: a line of JSON each second for each stream. It grows in its
 * place, so that it can be followed, and it may be a pipe. */
#pragma once

#include <signal.h>

#include "pfc_engine/generate/snapshot.h"
#include "traffic/base/error.h"

struct stats_file {
    const char *path;
    int descriptor;
    int first_errno; /* of a write that failed; or 0 */
};

/* An earlier file gets a number. A pipe waits here for its reader. */
int stats_file_open(struct stats_file *file, const char *path, struct error *error);
/* Writes nothing unless the snapshot ends a second. A pipe's reader may take its time, until `stop`
 * is set. */
void stats_file_write(struct stats_file *file, const struct snapshot *snapshot,
                      const volatile sig_atomic_t *stop);
/* It is an error if any write failed. */
int stats_file_close(struct stats_file *file, struct error *error);
