/* Verdicts and figures: all that a report may see. */
#pragma once

#include <stdbool.h>

#include "traffic/base/error.h"
#include "traffic/base/units.h"

/* In rising order of weight: a document takes the heaviest of its results' verdicts. */
enum verdict {
    VERDICT_PASS,
    VERDICT_UNSUPPORTED,
    VERDICT_INCONCLUSIVE,
    VERDICT_FAIL
};

enum {
    RESULT_TEXT_BYTES = 768,
    RESULT_FIGURES = 64,
    RESULT_TERMS = 12,
    RESULT_DISTRIBUTIONS = 3,
    RESULT_SERIES = 6,
    RESULT_VOID_CAUSES = 28, /* run/trial.c does not compile if it has more */
    DISTRIBUTION_PERCENTILES = 5,
    DISTRIBUTION_BINS = 16,
};

/* The truth lies from `low` to `high`. */
struct estimate {
    double value;
    double low;
    double high;
};

/* A count that is known to lie between two bounds, both included. */
struct count_range {
    int64_t low;
    int64_t high;
};

/* Names are static strings, and end in the unit. */
struct metric {
    const char *name;
    struct estimate estimate;
};

struct parameter {
    const char *name;
    double value;
};

/* One addend of a formula, in bytes of wire time. */
struct term {
    const char *name;
    const char *label;
    int64_t bytes;
    char source[192];
};

struct result_distribution {
    const char *name;
    struct {
        int percent;
        struct estimate estimate;
    } percentiles[DISTRIBUTION_PERCENTILES];
    /* A histogram of the middles of the trials' bounds. */
    double first_edge;
    double bin_width;
    int64_t counts[DISTRIBUTION_BINS];
    /* The trials' own brackets, where they were kept. The result owns them. */
    struct estimate *samples;
    size_t sample_count;
};

struct voided_trials {
    const char *cause;
    int64_t count;
};

/* Something found that is no number. */
struct fact {
    char name[64];
    char text[RESULT_TEXT_BYTES];
};

/* One line of a formula. */
struct step {
    char name[64]; /* ends in the unit, as a metric's does */
    char label[96];
    char working[256]; /* the expression with its values put in */
    double value;
};

/* One quantity against another. The names are static, and end in the unit. */
struct result_series {
    const char *x_name;
    const char *y_name;
    struct series_point {
        double x;
        struct estimate y;
    } * points;
    size_t count;
};

/* One of the device's own counters, or of the tester's, around a test. */
struct counter_change {
    char name[128];
    double before;
    double after;
};

struct result {
    const char *name;
    char subject[96];     /* which of several, where no parameter tells; or empty */
    char device_port[64]; /* in a run that goes port by port; or empty */
    char link[64];        /* that port's kind, among deployment.links; or empty */
    char source[128];     /* the run that it is from, in an overview or a soak; or empty */
    enum verdict verdict;
    char code[48];                  /* names the reason, for scripts */
    char waiver[RESULT_TEXT_BYTES]; /* why it need not count; or empty */
    bool had_no_limit;              /* see result_measured() */
    bool decisive;                  /* the point of a sweep that comes nearest to failing */
    char reason[RESULT_TEXT_BYTES];
    char method[RESULT_TEXT_BYTES];
    struct parameter parameters[RESULT_FIGURES];
    size_t parameter_count;
    struct metric metrics[RESULT_FIGURES];
    size_t metric_count;
    struct term terms[RESULT_TERMS];
    size_t term_count;
    struct result_distribution distributions[RESULT_DISTRIBUTIONS];
    size_t distribution_count;
    struct voided_trials voided[RESULT_VOID_CAUSES];
    size_t voided_count;
    char (*notes)[RESULT_TEXT_BYTES];
    size_t note_count;
    struct fact *facts;
    size_t fact_count;
    struct step *steps;
    size_t step_count;
    struct result_series series[RESULT_SERIES];
    size_t series_count;
    struct counter_change *counters; /* on the first result of each test */
    size_t counter_count;
};

struct results {
    struct result **items;
    size_t count;
};

/* A new result is inconclusive. */
struct result *results_add(struct results *results, const char *name);
/* Takes the result over. */
void results_append(struct results *results, struct result *result);
void results_release(struct results *results);
/* The result that best explains the overall verdict, and shares it. It is a measured or a waived
 * one only if none was judged. NULL if there is none. */
const struct result *results_headline(const struct results *results);

const char *verdict_name(enum verdict verdict);
/* Gives the verdict and its reason. `code` names the reason for scripts and tests, in kebab-case.
 * To apply a limit to a figure, use result_check(). */
void result_conclude(struct result *result, enum verdict verdict, const char *code,
                     const char *format, ...) PRINTF_LIKE(4);
/* The same, unless the result has as heavy a verdict: the first of the heaviest findings stands. */
void result_conclude_if_heavier(struct result *result, enum verdict verdict, const char *code,
                                const char *format, ...) PRINTF_LIKE(4);
/* The same as result_conclude(), with the cause and the text of error_set_cause(). */
void result_conclude_from(struct result *result, enum verdict verdict, const struct error *error);
/* Gives a pass, or a result that is only measured, a reason in the test's own words. Its code
 * stays, and any other verdict is left alone. */
void result_explain_pass(struct result *result, const char *format, ...) PRINTF_LIKE(2);
/* For a result that had no limit to meet. Its verdict is a pass, so that it fails no script, but it
 * is shown as MEASURED and earns the whole no PASS. Any later judgement replaces this. */
void result_measured(struct result *result, const char *format, ...) PRINTF_LIKE(2);
/* Makes a pass such a result, with its reason as it is. Other verdicts stay. */
void result_had_no_limit(struct result *result);
bool result_is_measured(const struct result *result);
/* Judges a test unsupported because the tester lacks a capability, as "pause-frames". The code is
 * "tester-lacks-" and that name. Only such a result can be waived. */
void result_tester_lacks(struct result *result, const char *capability, const char *format, ...)
    PRINTF_LIKE(3);
/* Does nothing if the reason is empty, or the result is not one that can be waived. */
void result_waive(struct result *result, const char *reason);
bool result_is_waived(const struct result *result);
/* Orders results by how much they count in the whole: by verdict, then a measured one, and a
 * waived one below all. */
int result_weight(const struct result *result);
void result_note(struct result *result, const char *format, ...) PRINTF_LIKE(2);
void result_parameter(struct result *result, const char *name, double value);
void result_metric(struct result *result, const char *name, struct estimate estimate);
void result_count(struct result *result, const char *name, int64_t count);
struct term *result_term(struct result *result, const char *name, const char *label, int64_t bytes);
void result_counter(struct result *result, const char *name, double before, double after);
void result_fact(struct result *result, const char *name, const char *format, ...) PRINTF_LIKE(3);
/* The format gives the working. */
void result_step(struct result *result, const char *name, const char *label, double value,
                 const char *format, ...) PRINTF_LIKE(5);
/* Adds a point to the series of that `y_name`. */
void result_series(struct result *result, const char *x_name, const char *y_name, double x,
                   struct estimate y);
/* With its percents set, and all else zero. */
struct result_distribution *result_distribution(struct result *result, const char *name);
/* NULL if it has none of that name. */
const struct estimate *result_find_metric(const struct result *result, const char *name);
const double *result_find_parameter(const struct result *result, const char *name);
const char *result_find_fact(const struct result *result, const char *name);
const struct result_series *result_find_series(const struct result *result, const char *y_name);
bool result_has_step(const struct result *result, const char *name);

double in_nanoseconds(picos time);
/* In nanoseconds, to a tenth, with the bounds rounded outwards. */
struct estimate estimate_of_time(picos value, struct span bounds);
/* "12", or "12 to 15". */
struct unit_text count_range_text(struct count_range range);
/* The value is the middle, rounded down to a whole count, and all is multiplied by `scale`. */
struct estimate estimate_of_count(struct count_range range, int64_t scale);
