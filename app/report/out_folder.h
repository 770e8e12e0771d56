/* --out DIR. A result is never half written, and an earlier one is never lost. */
#pragma once

#include "app/report/document.h"

/* Before the run: makes the folder, and proves that it can be written to. */
int out_folder_prepare(const char *folder, struct error *error);
/* Writes result.json. One that is already there becomes result.1.json, or the next free number. */
int out_folder_write(const char *folder, const struct document *document, struct error *error);
