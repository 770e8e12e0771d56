/* A document read back from its JSON. */
#pragma once

#include "app/render/document.h"

/* Of a file that is read back: over twice what a run's 20,000 points of pause-response write. */
enum {
    LARGEST_RESULT_MIB = 512,
    MOST_RESULTS = 50000
};

struct stored_document {
    struct document document;
    struct json_t *json; /* which the document's names point into */
};

/* Release it afterwards, also after an error. Fields of a later version are passed over. */
int stored_read(const char *path, struct stored_document *stored, struct error *error);
/* The same, unless a manifest beside it shows that it has changed. */
int stored_read_checked(const char *path, struct stored_document *stored, struct error *error);
/* One of the runs that a comparison holds: "old" or "new". False if it has none that can be read.
 * Release it afterwards in either case. */
bool stored_read_side(const struct stored_document *comparison, const char *name,
                      struct stored_document *side);
void stored_release(struct stored_document *stored);
