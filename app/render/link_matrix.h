/* A switch's kinds of link by its lossless priorities, for every format that shows them. */
#pragma once

#include "app/render/document.h"

struct link_cell {
    bool is_lossless; /* else the cell is blank */
    bool is_measured;
    /* The result that decides, of any test on any port of the kind. If nothing was measured it says
     * why not, or is NULL. */
    const struct result *worst;
    /* These five are in bytes of the buffer, and may be UNSET. */
    int64_t configured_bytes;
    int64_t measured_bytes;    /* the lower bound */
    int64_t needed_bytes;      /* what can arrive after XOFF, in the worst case */
    int64_t margin_bytes;      /* measured less needed; negative if the headroom is short */
    int64_t recommended_bytes; /* what to configure; calculated, if nothing was measured */
    /* These are "" if there is none. */
    const char *buffer_profile;
    const char *calculated; /* the name of audit's verdict */
    const char *calculated_reason;
};

struct link_row {
    const char *name;
    int64_t speed_bps;
    int64_t cable_mm;
    size_t port_count;
    size_t measured_count;
    char coverage[RESULT_TEXT_BYTES]; /* which ports were measured, and which they stand for */
    struct link_cell cells[PRIORITIES];
};

struct link_matrix {
    struct link_row *rows;
    size_t row_count;          /* 0 if the run had no links */
    unsigned priorities;       /* a bit for each column */
    const struct result *pool; /* may be NULL */
};

/* It borrows from the document. */
struct link_matrix link_matrix_of(const struct document *document);
void link_matrix_release(struct link_matrix *matrix);

/* The document's headline or, of the kinds of link that fared alike, the one with least margin. */
const struct result *link_matrix_headline(const struct document *document);
/* The reason for the verdict on a whole switch, with how much of it was measured. The caller frees
 * it. */
char *link_matrix_reason(const struct document *document);
