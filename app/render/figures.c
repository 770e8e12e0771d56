#include "app/render/figures.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "app/render/document.h"
#include "pfc_engine/analyze/responses.h"
#include "pfc_engine/measure/metrics.h"
#include "pfc_engine/run/trial.h"

/* How to write one estimate: all three of its numbers in one unit. */
struct style {
    double divisor;
    int decimals;
    const char *unit;
};

struct figure_text figure_format(const char *format, ...)
{
    struct figure_text out;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out.text, sizeof(out.text), format, arguments);
    va_end(arguments);
    return out;
}

bool figure_has_unit(const char *name, const char *ending)
{
    return strlen(name) >= strlen(ending) &&
           strcmp(name + strlen(name) - strlen(ending), ending) == 0;
}

const struct unit_description *figure_unit(const char *name)
{
    static const struct unit_description units[] = {
        {"_ns", .symbols = {" ns", " us", " ms", " s"}},
        {"_ms", .symbols = {" ms", " s"}},
        {"_bps", {" b/s", " kb/s", " Mb/s", " Gb/s"}, .is_rate = true},
        {"_pps", {" pps", " kpps", " Mpps"}, .is_rate = true},
        {"_per_s", .is_rate = true},
        {"_bytes", .symbols = {" B", " KB", " MB", " GB"}},
        {"_bits", .symbols = {" bits"}},
        {"_frames", .symbols = {" frames"}},
        {"_m", .symbols = {" m", " km"}},
        {"_km", {" km"}, .decimals = 1},
        {"_ppm", {" ppm"}, .decimals = 1},
        {"_percent", {"%"}, .decimals = 1},
        {"_ratio", .decimals = 3},
        {"_factor", .decimals = 3},
        {.ending = ""},
    };
    const struct unit_description *unit = units;
    while (!figure_has_unit(name, unit->ending))
        unit++;
    return unit;
}

/* No more digits than the bounds support. */
static struct style time_style(struct estimate estimate, double nanoseconds_each)
{
    static const struct style scales[] = {
        {1e9, 3, " s"}, {1e6, 3, " ms"}, {1e3, 3, " us"}, {1, 1, " ns"}};
    size_t i = 0;
    while (i + 1 < COUNT_OF(scales) &&
           fmax(estimate.high, -estimate.low) * nanoseconds_each < scales[i].divisor)
        i++;
    struct style style = scales[i];
    style.divisor /= nanoseconds_each;
    const double width = (estimate.high - estimate.low) / style.divisor;
    while (style.decimals > 0 && width * pow(10, style.decimals) >= 50)
        style.decimals--;
    return style;
}

static struct style style_of(const char *metric, struct estimate estimate)
{
    const struct unit_description *unit = figure_unit(metric);
    if (figure_has_unit(metric, "_ns") || figure_has_unit(metric, "_ms"))
        return time_style(estimate, figure_has_unit(metric, "_ms") ? 1e6 : 1);
    if (figure_has_unit(metric, "_pps") && estimate.high >= 1e6)
        return (struct style){1e6, 3, " Mpps"};
    if (figure_has_unit(metric, "_bps"))
        return estimate.high >= 1e9 ? (struct style){1e9, 3, " Gb/s"}
                                    : (struct style){1e6, 3, " Mb/s"};
    if (figure_has_unit(metric, "_frames") && estimate.low == 1 && estimate.high == 1)
        return (struct style){1, 0, " frame"};
    if (unit->symbols[0])
        return (struct style){1, unit->decimals, unit->symbols[0]};
    /* A small fraction, such as pmax, is no count. */
    const bool is_fraction = fabs(estimate.high) < 1 && estimate.high != 0;
    return (struct style){1, unit->decimals == 0 && is_fraction ? 4 : unit->decimals, ""};
}

struct figure_text figure_count(double count)
{
    char digits[48];
    struct figure_text out = figure_format("%s", count <= -1 ? "-" : "");
    const int length = snprintf(digits, sizeof(digits), "%.0f", fabs(count));

    for (int i = 0; digits[i] != '\0'; i++)
        text_append(out.text, sizeof(out.text), "%s%c", i > 0 && (length - i) % 3 == 0 ? "," : "",
                    digits[i]);
    return out;
}

static struct figure_text in_style(double number, struct style style, double (*rounding)(double))
{
    const double steps = pow(10, style.decimals);
    /* The inner rounding keeps binary noise from pushing a bound out by a whole step. */
    const double rounded = rounding(round(number / style.divisor * steps * 1e6) / 1e6) / steps;
    return style.decimals == 0 ? figure_count(rounded)
                               : figure_format("%.*f", style.decimals, rounded);
}

/* A value that is one of its own bounds is rounded with it. */
static struct figure_text value_text(struct estimate estimate, struct style style)
{
    if (estimate.low == estimate.high)
        return in_style(estimate.value, style, round);
    if (estimate.value == estimate.low)
        return in_style(estimate.value, style, floor);
    return in_style(estimate.value, style, estimate.value == estimate.high ? ceil : round);
}

struct figure_parts figure_in_parts(const char *metric, struct estimate estimate)
{
    const struct style style = style_of(metric, estimate);
    struct figure_parts parts = {value_text(estimate, style), {""}, style.unit};
    if (estimate.low != estimate.high)
        parts.bounds = figure_format("%s to %s", in_style(estimate.low, style, floor).text,
                                     in_style(estimate.high, style, ceil).text);
    return parts;
}

struct figure_text figure_with_bounds(const char *metric, struct estimate estimate)
{
    const struct figure_parts parts = figure_in_parts(metric, estimate);
    return parts.bounds.text[0] == '\0'
               ? figure_format("%s%s", parts.value.text, parts.unit)
               : figure_format("%s%s (%s)", parts.value.text, parts.unit, parts.bounds.text);
}

struct figure_text figure_exact(const char *metric, double value)
{
    return figure_with_bounds(metric, (struct estimate){value, value, value});
}

struct figure_text figure_brief(const char *metric, struct estimate estimate)
{
    const struct style style = style_of(metric, estimate);
    return figure_format("%s%s%s", estimate.low == estimate.high ? "" : "~",
                         value_text(estimate, style).text,
                         figure_has_unit(metric, "_frames") ? "" : style.unit);
}

struct figure_text figure_of_parameter(const char *name, double value)
{
    static const struct {
        const char *ending;
        double scale;
        struct unit_text (*text)(int64_t value);
    } units[] = {{"_ns", NANOSECOND, time_text},
                 {"_ms", MILLISECOND, time_text},
                 {"_bps", 1, speed_text},
                 {"_m", 1000, length_text}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (figure_has_unit(name, units[i].ending) && fabs(value * units[i].scale) < (double)NEVER)
            return figure_format("%s", units[i].text(llround(value * units[i].scale)).text);
    return figure_format(
        "%s%s", (value == round(value) ? figure_count(value) : figure_format("%g", value)).text,
        figure_has_unit(name, "_size") ? " B" : style_of(name, (struct estimate){0}).unit);
}

static struct figure_text in_words(const char *name, size_t length)
{
    struct figure_text out = figure_format("%.*s", (int)length, name);
    for (char *at = strchr(out.text, '_'); at; at = strchr(at, '_'))
        *at = ' ';
    return out;
}

struct figure_text figure_plain_name(const char *name)
{
    const struct unit_description *unit = figure_unit(name);
    return in_words(name, strlen(name) - (unit->symbols[0] ? strlen(unit->ending) : 0));
}

static bool is_pause_activity(const struct result *result, const char *metric)
{
    for (const struct metric_description *each = pause_activity_metrics; each->name; each++)
        if (strcmp(each->name, metric) == 0)
            return strcmp(result->name, "pause-activity") != 0;
    return false;
}

struct figure_text figure_pause_activity(const struct result *result)
{
    static const char *const parts[][2] = {{"pause_frames", " frames"},
                                           {"paused_percent", " of the time"},
                                           {"pause_cycles_per_s", " cycles a second"},
                                           {"pause_storms", " storms"}};
    struct figure_text out = {""};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const struct estimate *estimate = result_find_metric(result, parts[i][0]);
        if (estimate && estimate->high > 0 && is_pause_activity(result, parts[i][0]))
            text_append(out.text, sizeof(out.text), "%s%s%s", out.text[0] != '\0' ? ", " : "",
                        figure_brief(parts[i][0], *estimate).text, parts[i][1]);
    }
    return out;
}

const struct estimate *figure_find(const struct result *result, const char *metric)
{
    return is_pause_activity(result, metric) ? NULL : result_find_metric(result, metric);
}

struct metric_list figures_in(enum metric_place place, const struct result *result)
{
    const struct metric_list all = metrics_of(result);
    struct metric_list shown = {0};
    for (size_t i = 0; i < all.count; i++) {
        const struct metric_description *metric = all.items[i];
        if (metric->place == place && figure_find(result, metric->name) &&
            !result_has_step(result, metric->name))
            shown.items[shown.count++] = metric;
    }
    return shown;
}

struct metric_list figures_in_columns(const struct results *sweep)
{
    const struct metric_list all = metrics_of_sweep(sweep);
    struct metric_list columns = {0};
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->column && !is_pause_activity(sweep->items[0], all.items[i]->name))
            columns.items[columns.count++] = all.items[i];
    return columns;
}

/* The facts that say how the tester measured, each with the start of its sentence. */
static const char *const diagnostic_facts[][2] = {
    {"timing", "Timing method:"},
    {"xoff_seen_by", "The device's XOFF was detected by"},
    {"delay_bounded_by", "Its delay in pausing was bounded by"},
};

struct figure_text fact_label(const struct result *result, const char *fact)
{
    for (size_t i = 0; i < COUNT_OF(diagnostic_facts); i++)
        if (strcmp(diagnostic_facts[i][0], fact) == 0 && strcmp(result->name, CHANGE_RESULT) != 0)
            return (struct figure_text){""};
    /* In a comparison, a fact has the name of the metric that moved. */
    const struct metric_description *moved =
        strcmp(result->name, CHANGE_RESULT) == 0 ? metric_find("", fact) : NULL;
    return moved ? figure_format("%s", moved->label) : in_words(fact, strlen(fact));
}

/* A diagnostic needs only two or three digits. */
static struct figure_text roughly(const char *metric, struct estimate estimate)
{
    struct style style = style_of(metric, estimate);
    if (estimate.low != estimate.high)
        return figure_with_bounds(metric, estimate);
    style.decimals = fabs(estimate.value) < 10 * style.divisor && style.decimals > 0 ? 1 : 0;
    return figure_format("%s%s", value_text(estimate, style).text, style.unit);
}

struct diagnostics {
    char text[4096];
};

static void add_sentence(struct diagnostics *out, const char *start, const char *end)
{
    text_append(out->text, sizeof(out->text), "%s%c%s %s.", out->text[0] != '\0' ? " " : "",
                toupper((unsigned char)start[0]), start + 1, end);
}

static struct diagnostics cause_in_words(const char *cause)
{
    struct diagnostics out = {""};
    const char *live = trial_cause_in_words(cause);
    const char *captured = responses_cause_in_words(cause);
    if (live)
        text_append(out.text, sizeof(out.text), "%s", live);
    else if (captured)
        text_append(out.text, sizeof(out.text), "%.*s", (int)strcspn(captured, "."), captured);
    else
        text_append(out.text, sizeof(out.text), "of \"%s\"", cause);
    return out;
}

static struct diagnostics sentences_of(const struct result *result)
{
    struct diagnostics out = {""};
    char discarded[sizeof(out.text) / 2] = "";
    for (size_t i = 0; i < COUNT_OF(diagnostic_facts); i++) {
        const char *text = result_find_fact(result, diagnostic_facts[i][0]);
        if (text && fact_label(result, diagnostic_facts[i][0]).text[0] == '\0')
            add_sentence(&out, diagnostic_facts[i][1], text);
    }
    const struct metric_list metrics = figures_in(IN_DIAGNOSTICS, result);
    for (size_t i = 0; i < metrics.count; i++) {
        const char *name = metrics.items[i]->name;
        add_sentence(&out, metrics.items[i]->label, roughly(name, *figure_find(result, name)).text);
    }
    for (size_t i = 0; i < result->voided_count; i++)
        text_append(discarded, sizeof(discarded), "%s%ld because %s", i > 0 ? "; " : "",
                    (long)result->voided[i].count, cause_in_words(result->voided[i].cause).text);
    if (result->voided_count > 0)
        add_sentence(&out, "Trials discarded:", discarded);
    return out;
}

/* A sweep's are those of its deciding point. A few results with subjects each have their own. */
void diagnostics_add(json_t *lines, const struct results *results)
{
    for (struct results test = {0}; results_next_group(results, BY_TEST, &test);) {
        const struct result *deciding = results_headline(&test);
        for (size_t i = 0; i < test.count; i++) {
            const struct result *each = test.items[i];
            /* Of one priority's frame sizes, the worst speaks for all. */
            const bool is_lesser_size =
                deciding->decisive && !each->decisive && result_own_subject(each).text[0] == '\0';
            if (each == deciding ||
                (each->subject[0] != '\0' && !is_lesser_size && test.count <= MOST_APART))
                labelled_line_add(lines, result_full_label(each).text, sentences_of(each).text);
        }
    }
}
