/* Measures from capture files, in one pass and in constant memory. */
#pragma once

#include <signal.h>

#include "pfc_engine/capture/settings.h"
#include "pfc_engine/result.h"
#include "traffic/capture/reader.h"

enum {
    MOST_CAPTURE_FILES = 16
};

struct capture_file {
    const char *name;
    struct capture_reader *reader;
};

struct analysis_request {
    const struct capture_file *files; /* read side by side, in order of their stamps */
    size_t file_count;
    struct capture_settings settings;
    const volatile sig_atomic_t *stop;
};

/* The first result is `frames`. Its notes that begin "Warning:" tell of all that was damaged or
 * left out. */
void analysis_run(const struct analysis_request *request, struct results *results);
