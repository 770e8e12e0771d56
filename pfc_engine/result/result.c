#include "pfc_engine/result/result.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "traffic/base/memory.h"

#define TESTER_LACKS "tester-lacks-"

void results_append(struct results *results, struct result *result)
{
    results->items =
        memory_for_one_more((void *)results->items, results->count, sizeof(struct result *));
    results->items[results->count++] = result;
}

struct result *results_add(struct results *results, const char *name)
{
    struct result *result = memory_zeroed(1, sizeof(*result));
    result->name = name;
    result->verdict = VERDICT_INCONCLUSIVE;
    results_append(results, result);
    return result;
}

void results_release(struct results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        struct result *result = results->items[i];
        for (size_t each = 0; each < result->series_count; each++)
            free(result->series[each].points);
        for (size_t each = 0; each < result->distribution_count; each++)
            free(result->distributions[each].samples);
        free(result->notes);
        free(result->facts);
        free(result->steps);
        free(result->counters);
        free(result);
    }
    free((void *)results->items);
    *results = (struct results){0};
}

const struct result *results_headline(const struct results *results)
{
    const struct result *best = NULL;
    for (size_t i = 0; i < results->count; i++) {
        const struct result *result = results->items[i];
        if (!best || result_weight(result) > result_weight(best) ||
            (result_weight(result) == result_weight(best) && result->decisive && !best->decisive))
            best = result;
    }
    return best;
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[VERDICT_PASS] = "pass",
                                        [VERDICT_UNSUPPORTED] = "unsupported",
                                        [VERDICT_INCONCLUSIVE] = "inconclusive",
                                        [VERDICT_FAIL] = "fail"};
    return names[verdict];
}

__attribute__((format(printf, 4, 0))) static void set_verdict(struct result *result,
                                                              enum verdict verdict,
                                                              const char *code, const char *format,
                                                              va_list arguments)
{
    vsnprintf(result->reason, sizeof(result->reason), format, arguments);
    result->verdict = verdict;
    result->had_no_limit = false;
    snprintf(result->code, sizeof(result->code), "%s", code);
}

static bool outweighs(enum verdict verdict, const struct result *result)
{
    return result->reason[0] == '\0' || verdict > result->verdict || result_is_measured(result);
}

void result_conclude(struct result *result, enum verdict verdict, const char *code,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_verdict(result, verdict, code, format, arguments);
    va_end(arguments);
}

void result_conclude_if_heavier(struct result *result, enum verdict verdict, const char *code,
                                const char *format, ...)
{
    if (!outweighs(verdict, result))
        return;
    va_list arguments;
    va_start(arguments, format);
    set_verdict(result, verdict, code, format, arguments);
    va_end(arguments);
}

void result_conclude_from(struct result *result, enum verdict verdict, const struct error *error)
{
    result_conclude(result, verdict, error->cause ? error->cause : "could-not-run", "%s.",
                    error->text);
}

void result_explain_pass(struct result *result, const char *format, ...)
{
    if (result->verdict != VERDICT_PASS)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->reason, sizeof(result->reason), format, arguments);
    va_end(arguments);
}

void result_measured(struct result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_verdict(result, VERDICT_PASS, "", format, arguments);
    va_end(arguments);
    result_had_no_limit(result);
}

void result_had_no_limit(struct result *result)
{
    if (result->verdict != VERDICT_PASS)
        return;
    result->had_no_limit = true;
    snprintf(result->code, sizeof(result->code), "no-limit");
}

bool result_is_measured(const struct result *result)
{
    return result->had_no_limit && result->verdict == VERDICT_PASS;
}

void result_tester_lacks(struct result *result, const char *capability, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_verdict(result, VERDICT_UNSUPPORTED, "", format, arguments);
    va_end(arguments);
    snprintf(result->code, sizeof(result->code), TESTER_LACKS "%s", capability);
}

static bool can_be_waived(const struct result *result)
{
    return result->verdict == VERDICT_UNSUPPORTED &&
           strncmp(result->code, TESTER_LACKS, strlen(TESTER_LACKS)) == 0;
}

void result_waive(struct result *result, const char *reason)
{
    if (can_be_waived(result))
        snprintf(result->waiver, sizeof(result->waiver), "%s", reason);
}

/* A later judgement ends the waiver. */
bool result_is_waived(const struct result *result)
{
    return result->waiver[0] != '\0' && can_be_waived(result);
}

int result_weight(const struct result *result)
{
    if (result_is_waived(result))
        return -2;
    return result_is_measured(result) ? -1 : (int)result->verdict;
}

void result_note(struct result *result, const char *format, ...)
{
    result->notes = memory_for_one_more(result->notes, result->note_count, sizeof(*result->notes));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->notes[result->note_count++], sizeof(result->notes[0]), format, arguments);
    va_end(arguments);
}

void result_parameter(struct result *result, const char *name, double value)
{
    assert(result->parameter_count < RESULT_FIGURES);
    result->parameters[result->parameter_count++] = (struct parameter){name, value};
}

void result_metric(struct result *result, const char *name, struct estimate estimate)
{
    assert(result->metric_count < RESULT_FIGURES);
    result->metrics[result->metric_count++] = (struct metric){name, estimate};
}

void result_count(struct result *result, const char *name, int64_t count)
{
    result_metric(result, name, estimate_of_count((struct count_range){count, count}, 1));
}

struct term *result_term(struct result *result, const char *name, const char *label, int64_t bytes)
{
    assert(result->term_count < RESULT_TERMS);
    struct term *term = &result->terms[result->term_count++];
    *term = (struct term){.name = name, .label = label, .bytes = bytes};
    return term;
}

void result_counter(struct result *result, const char *name, double before, double after)
{
    result->counters =
        memory_for_one_more(result->counters, result->counter_count, sizeof(struct counter_change));
    struct counter_change *change = &result->counters[result->counter_count++];
    *change = (struct counter_change){.before = before, .after = after};
    snprintf(change->name, sizeof(change->name), "%s", name);
}

void result_fact(struct result *result, const char *name, const char *format, ...)
{
    result->facts = memory_for_one_more(result->facts, result->fact_count, sizeof(struct fact));
    struct fact *fact = &result->facts[result->fact_count++];
    snprintf(fact->name, sizeof(fact->name), "%s", name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fact->text, sizeof(fact->text), format, arguments);
    va_end(arguments);
}

void result_step(struct result *result, const char *name, const char *label, double value,
                 const char *format, ...)
{
    result->steps = memory_for_one_more(result->steps, result->step_count, sizeof(struct step));
    struct step *step = &result->steps[result->step_count++];
    snprintf(step->name, sizeof(step->name), "%s", name);
    snprintf(step->label, sizeof(step->label), "%s", label);
    step->value = value;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(step->working, sizeof(step->working), format, arguments);
    va_end(arguments);
}

void result_series(struct result *result, const char *x_name, const char *y_name, double x,
                   struct estimate y)
{
    size_t i = 0;
    while (i < result->series_count && strcmp(result->series[i].y_name, y_name) != 0)
        i++;
    assert(i < RESULT_SERIES);
    struct result_series *series = &result->series[i];
    if (i == result->series_count)
        result->series[result->series_count++] = (struct result_series){x_name, y_name, NULL, 0};
    series->points =
        memory_for_one_more(series->points, series->count, sizeof(struct series_point));
    series->points[series->count++] = (struct series_point){x, y};
}

struct result_distribution *result_distribution(struct result *result, const char *name)
{
    assert(result->distribution_count < RESULT_DISTRIBUTIONS);
    struct result_distribution *distribution = &result->distributions[result->distribution_count++];
    *distribution = (struct result_distribution){
        .name = name,
        .percentiles = {
            {.percent = 0}, {.percent = 50}, {.percent = 90}, {.percent = 99}, {.percent = 100}}};
    return distribution;
}

const struct estimate *result_find_metric(const struct result *result, const char *name)
{
    for (size_t i = 0; i < result->metric_count; i++)
        if (strcmp(result->metrics[i].name, name) == 0)
            return &result->metrics[i].estimate;
    return NULL;
}

const double *result_find_parameter(const struct result *result, const char *name)
{
    for (size_t i = 0; i < result->parameter_count; i++)
        if (strcmp(result->parameters[i].name, name) == 0)
            return &result->parameters[i].value;
    return NULL;
}

const char *result_find_fact(const struct result *result, const char *name)
{
    for (size_t i = 0; i < result->fact_count; i++)
        if (strcmp(result->facts[i].name, name) == 0)
            return result->facts[i].text;
    return NULL;
}

const struct result_series *result_find_series(const struct result *result, const char *y_name)
{
    for (size_t i = 0; i < result->series_count; i++)
        if (strcmp(result->series[i].y_name, y_name) == 0)
            return &result->series[i];
    return NULL;
}

bool result_has_step(const struct result *result, const char *name)
{
    for (size_t i = 0; i < result->step_count; i++)
        if (strcmp(result->steps[i].name, name) == 0)
            return true;
    return false;
}

double in_nanoseconds(picos time)
{
    return (double)time / (double)NANOSECOND;
}

struct estimate estimate_of_time(picos value, struct span bounds)
{
    const double tenth = (double)NANOSECOND / 10;
    return (struct estimate){round((double)value / tenth) / 10,
                             floor((double)bounds.low / tenth) / 10,
                             ceil((double)bounds.high / tenth) / 10};
}

struct unit_text count_range_text(struct count_range range)
{
    struct unit_text out = {""};
    text_append(out.text, sizeof(out.text), "%ld", (long)range.low);
    if (range.high > range.low)
        text_append(out.text, sizeof(out.text), " to %ld", (long)range.high);
    return out;
}

struct estimate estimate_of_count(struct count_range range, int64_t scale)
{
    const int64_t middle = range.low + (range.high - range.low) / 2;
    return (struct estimate){(double)(middle * scale), (double)(range.low * scale),
                             (double)(range.high * scale)};
}
