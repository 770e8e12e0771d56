/* Two documents, result by result. */
#pragma once

#include "app/render/pairing.h"

struct comparison {
    const struct document *old;
    const struct document *new;
    bool by_source;
    struct result_pair *pairs;
    size_t count;
};

/* Adds a summary, and then a result for each that changed: a failure for a regression, and
 * inconclusive for a test that was not run again. What it returns borrows from all three. */
struct comparison comparison_run(const struct document *old, const struct document *new,
                                 struct results *out);
void comparison_release(struct comparison *comparison);

enum movement {
    STAYED, /* within its bounds; or it is not compared, or one of the two lacks it */
    MOVED,
    GOT_BETTER,
    GOT_WORSE
};

enum movement comparison_movement(const struct result *old, const struct result *new,
                                  const char *name);
/* By the verdict, and then by the value of the leading metric in which the two differ. */
bool comparison_is_worse(const struct result *old, const struct result *new);
