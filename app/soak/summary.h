/* What the rounds of a soak come to: a count of their verdicts, and each test from the round in
 * which it did worst. */
#pragma once

#include "app/store/stored_result.h"

enum {
    MOST_SOAKED_TESTS = 256
};

/* All zeros is empty. */
struct soak_summary {
    int64_t rounds[VERDICT_FAIL + 1]; /* by verdict */
    char first_trouble[RESULT_TEXT_BYTES];
    bool judged; /* some round had a limit to meet */
    enum verdict heaviest;
    struct worst_round {
        struct stored_document *round;
        struct results test; /* among the round's */
    } worst[MOST_SOAKED_TESTS];
    size_t test_count;
    struct results own;
    struct document document;
};

/* Takes over `round`, and frees it. Returns whether the summary now quotes it. */
bool summary_add(struct soak_summary *summary, const char *name, struct stored_document *round);
/* For a round that left no result to add. */
void summary_count_round(struct soak_summary *summary, const char *name, enum verdict verdict,
                         const char *why);
/* It needs one round with a result, and holds until the next call. Times are in seconds. */
struct document *summary_document(struct soak_summary *summary, double elapsed, double wanted,
                                  bool complete);
void summary_release(struct soak_summary *summary);
