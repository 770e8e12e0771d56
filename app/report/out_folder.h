/* --out DIR, and other result files. A result is never half written, and an earlier one is never
 * lost. */
#pragma once

#include "app/report/document.h"

/* An earlier NAME.json is kept as NAME.1.json, or the next free number. Only a run's own results
 * so far are replaced. */
enum earlier_file {
    KEEP_EARLIER,
    REPLACE_EARLIER
};

/* Before the run: makes the folder, and proves that it can be written to. */
int out_folder_prepare(const char *folder, struct error *error);
/* Writes result.json. A document with a plan replaces its own earlier state. */
int out_folder_write(const char *folder, const struct document *document, struct error *error);

/* The same for a file with a name of its own. */
int out_file_prepare(const char *path, struct error *error);
int out_file_write(const char *path, const struct document *document, enum earlier_file earlier,
                   struct error *error);
