/* Measures from capture files, in one pass and in constant memory. */
#pragma once

#include <signal.h>

#include "pfc_engine/analyze/settings.h"
#include "pfc_engine/result/result.h"
#include "traffic/pcap/file_set.h"

struct captured_cell;

struct analysis_request {
    const struct capture_file *files;
    size_t file_count;
    struct capture_settings settings;
    const volatile sig_atomic_t *stop;
    struct captured_cell *cell; /* is filled in too, unless it is NULL */
};

/* The first result is `frames`. It is inconclusive if anything was damaged or left out, and its
 * notes that begin "Warning:" tell what. */
void analysis_run(const struct analysis_request *request, struct results *results);
