/* Everything that a command has to report. Each format is one function of it. */
#pragma once

#include <stdio.h>

#include "pfc_engine/config/setup.h"
#include "pfc_engine/result/result.h"
#include "traffic/engine/foreign_traffic.h"

enum {
    RESULT_SCHEMA = 1,
    MOST_APART = 12 /* results of one test that are each shown in full */
};

/* The name of the result that stands for a run which gave none. */
#define NO_RESULT "no-result"
/* The name of each result of `compare` that says how one result changed. */
#define CHANGE_RESULT "change"
/* The name of the result that stands for a port of the device which was not measured. */
#define UNMEASURED_PORT "port-by-port"
/* The name of the result which says how many ports can pause at once. */
#define POOL_RESULT "pool"
/* The code of the result which says that a NIC's settings could not be restored. */
#define NIC_LEFT_CHANGED "nic-left-changed"

enum testbed_kind {
    TESTBED_MODEL,
    TESTBED_DPDK,
    TESTBED_CAPTURE,
    TESTBED_FORMULA
};

struct document_port {
    char name[NAME_BYTES];
    char device[TEXT_BYTES]; /* these two are empty on the model */
    char driver[NAME_BYTES];
    int64_t speed_bps;
    bool nominal_speed;
    bool is_tap; /* it listens to a tap, and is not cabled to the DUT */
    int64_t cable_mm;
    struct foreign_traffic foreign;
};

struct document {
    const char *name;
    enum testbed_kind kind;
    bool of_model; /* it is from a capture or a result, and that was of a modelled run */
    uint64_t seed;
    bool interrupted;
    const char *calibration; /* the file that was used, or NULL */
    const char *plan; /* of a run that goes port by port, which --resume must repeat; or NULL */
    const char *configuration; /* the text that config wrote, or NULL */
    const char *reason;        /* NULL for that of the result which decides */
    const char *remedy;        /* a command that mends a failure, or NULL. It is not in the JSON. */
    const char *version;       /* of the program that measured; NULL for this one */
    const char *profile;       /* as it was resolved, or NULL. It is not in the JSON. */
    const char *commands;      /* the shell commands that it includes, or NULL */
    const char *model_tester;  /* the model's presets; each is NULL for none */
    const char *model_chip;
    /* These are borrowed, are as in the JSON, and may be NULL. */
    struct json_t *command;
    struct json_t *device;
    struct json_t *tester;
    struct json_t *left_out; /* the names of the profile's tests that were not run */
    struct json_t *links;    /* the kinds of link that the profile has */
    struct json_t *sources;  /* only an overview has them */
    /* The two runs, if it is the outcome of `compare`; else NULL. They are not in the JSON. */
    const struct comparison *comparison;
    struct document_port ports[MAX_PORTS];
    size_t port_count;
    struct results results; /* at least one */
};

const char *testbed_kind_name(enum testbed_kind kind);
/* Its verdict's name, or "measured". That of the headline is the outcome of the whole. */
const char *result_outcome(const struct result *result);
/* The same in capitals. */
const char *result_outcome_word(const struct result *result);
/* What follows that word: ", waived" or "". */
const char *result_waiver_mark(const struct result *result);
/* Whether it stands for a run that gave no result. */
bool result_is_absent(const struct result *result);
/* The sum of its terms, in bytes of wire time. */
double result_total_of_terms(const struct result *result);
const char *document_version(const struct document *document);
/* Whether any of it comes from the model, at first or second hand. */
bool document_is_modelled(const struct document *document);
/* What a first line says of that; or "". */
const char *document_modelled_notice(const struct document *document);
/* "" where the JSON object has no such text. */
const char *document_text_at(const struct json_t *object, const char *key);
/* Appends an object with `label` and `text` to the array, unless the text is empty. */
void labelled_line_add(struct json_t *lines, const char *label, const char *text);

/* In an overview, the entry of `sources` that the result is from; else NULL. */
const struct json_t *document_source_of(const struct document *document,
                                        const struct result *result);

/* What is recorded once for each run. */
struct run_record {
    const char *model_tester; /* these two are "" for none */
    const char *model_chip;
    const struct json_t *left_out; /* may be NULL */
};

/* Of one of an overview's sources, or of the document itself if that is NULL. */
struct run_record document_record(const struct document *document, const struct json_t *source);

struct result_label {
    char text[256];
};

/* As in "tester connectx-6, chip trident-3"; or "". */
struct result_label run_record_presets(struct run_record record);

/* Each lies within the one before. */
enum grouping {
    BY_SOURCE,
    BY_DEVICE_PORT,
    BY_TEST
};

/* A view of the results from `first` on that belong together. */
struct results results_group(const struct results *all, size_t first, enum grouping by);

/* Steps through all the groups: begin with one that is all zeros. False after the last. */
bool results_next_group(const struct results *all, enum grouping by, struct results *group);

/* A test that ran on several priorities ends each subject with one. This is it; or -1. */
int result_swept_priority(const struct result *result);
/* Its subject without that priority. */
struct result_label result_own_subject(const struct result *result);
/* The same, or else its frame size; or "". */
struct result_label result_sized_label(const struct result *result);
/* Its subject, or else its frame size; or "". */
struct result_label result_point_label(const struct result *result);
/* As in "headroom at 64 B on Ethernet4". */
struct result_label result_full_label(const struct result *result);

/* False if the stream failed. */
bool json_write_document(const struct document *document, FILE *stream);
void terminal_write_document(const struct document *document, FILE *stream);
void junit_write_document(const struct document *document, FILE *stream);
void csv_write_document(const struct document *document, FILE *stream);
/* `digest` is the SHA-256 of the document's JSON. */
void html_write_document(const struct document *document, const char *digest, FILE *stream);
