/* How metrics are named and written for people. */
#pragma once

#include "pfc_engine/result.h"

struct figure {
    const char *metric;
    const char *label;
    const char *column; /* its heading in a sweep's table, or NULL */
    const char *beside; /* a metric that shares its line, or NULL */
};

/* In the order of the report. A metric that is in neither place is only in the JSON. Ends with a
 * NULL metric. */
extern const struct figure figures[];

struct figure_text {
    char text[128];
};

/* The unit comes from the end of the metric's name. */
struct figure_text figure_with_bounds(const char *metric, struct estimate estimate);
/* For a table: the value alone, marked with ~ unless it is exact. */
struct figure_text figure_brief(const char *metric, struct estimate estimate);
/* 1,234,567 */
struct figure_text figure_count(double count);
