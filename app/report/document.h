/* Everything that a command has to report. Each format is one function of it. */
#pragma once

#include <stdio.h>

#include "pfc_engine/bench/bystanders.h"
#include "pfc_engine/result.h"
#include "pfc_engine/setup.h"

enum {
    RESULT_SCHEMA = 1
};

enum bench_kind {
    BENCH_MODEL,
    BENCH_DPDK,
    BENCH_CAPTURE,
    BENCH_FORMULA
};

struct document_port {
    char name[NAME_BYTES];
    char device[TEXT_BYTES]; /* these two are empty on the model */
    char driver[NAME_BYTES];
    int64_t speed_bps;
    bool nominal_speed;
    int64_t cable_mm;
    struct bystanders bystanders;
};

struct document {
    const char *name;
    enum bench_kind kind;
    bool of_model; /* it is from a capture, and that was of a modelled run */
    uint64_t seed;
    bool interrupted;
    const char *calibration; /* the file that was used, or NULL */
    const char *plan; /* of a run that goes port by port, which --resume must repeat; or NULL */
    const char *configuration; /* the text that config wrote, or NULL */
    struct document_port ports[MAX_PORTS];
    size_t port_count;
    struct results results; /* at least one */
};

const char *bench_kind_name(enum bench_kind kind);

/* False if the stream failed. */
bool json_write_document(const struct document *document, FILE *stream);
void terminal_write_document(const struct document *document, FILE *stream);
