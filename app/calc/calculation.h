/* A formula's lines, with the values put in. */
#pragma once

#include "app/render/figures.h"

/* A step that is also a metric, so `name` is a static string. The format gives the working. */
void calculation_step(struct result *result, const char *name, const char *label, double value,
                      const char *format, ...) PRINTF_LIKE(5);
void calculation_count(struct result *result, const char *name, const char *label, int64_t count,
                       const char *format, ...) PRINTF_LIKE(5);
/* Adds a sentence to the reason. A result that had no reason yet becomes a measured one. */
void calculation_say(struct result *result, const char *format, ...) PRINTF_LIKE(2);
/* Ends the reason with a pointer to the result's warnings, if it has any. */
void calculation_mention_warnings(struct result *result, int64_t count);

/* The name of the fact that marks a result as resting on a modelled one. */
#define CALCULATION_MODELLED "modelled"
#define CALCULATION_MODELLED_TEXT "A figure comes from a MODELLED result, not from hardware."
/* For the end of a title: what kind of figures these are. */
const char *calculation_provenance(const struct results *results);

/* Unlike time_text() and length_text(), these keep every digit. */
struct unit_text exact_time_text(picos time);
struct unit_text exact_length_text(int64_t length_mm);
/* "3,4", from a bit for each priority. */
struct unit_text priority_list(unsigned priorities);

static inline struct figure_text grouped(int64_t count)
{
    return figure_count((double)count);
}
