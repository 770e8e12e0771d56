/* One test: its verdict, a table of its points, the deciding one in full, and how to repeat it. */
#include <jansson.h>
#include <stdlib.h>

#include "app/render/html/parts.h"
#include "app/render/invocation.h"
#include "pfc_engine/procedure/registry.h"
#include "traffic/base/memory.h"

enum {
    MOST_ROWS = 256,

    MOST_COLUMNS = 16,
    MOST_COUNTERS = 64
};

static void write_conditions(struct markup *markup, const struct result *result)
{
    if (result->parameter_count == 0)
        return;
    markup_open(markup, "p.conditions");
    markup_leaf(markup, "b", "Limits and conditions: ");
    for (size_t i = 0; i < result->parameter_count; i++) {
        const struct parameter *parameter = &result->parameters[i];
        markup_text(markup, "%s%s %s", i > 0 ? "; " : "",
                    strcmp(parameter->name, "cable_m") == 0
                        ? "production's cable"
                        : figure_plain_name(parameter->name).text,
                    figure_of_parameter(parameter->name, parameter->value).text);
    }
    markup_close(markup);
}

static void write_figure(struct markup *markup, const char *label, const char *metric,
                         struct estimate estimate)
{
    const struct figure_parts parts = figure_in_parts(metric, estimate);
    markup_open(markup, label[0] != '\0' ? "tr" : "tr.more");
    markup_leaf(markup, "td", "%s", label);
    markup_leaf(markup, "td.number", "%s%s", parts.value.text, parts.unit);
    if (parts.bounds.text[0] != '\0')
        markup_leaf(markup, "td.number quiet", "%s%s", parts.bounds.text, parts.unit);
    else
        markup_leaf(markup, "td.number quiet", "exact");
    markup_close(markup);
}

static bool is_among(const struct metric_list *list, const char *metric)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct metric_description *figure = list->items[i];
        if (strcmp(figure->name, metric) == 0 ||
            (figure->beside && strcmp(figure->beside, metric) == 0))
            return true;
    }
    return false;
}

static void write_figures(struct markup *markup, const struct result *result)
{
    const struct metric_list shown = figures_in(IN_SUMMARY, result);
    if (shown.count == 0)
        return;
    html_table_begin(markup, "table.figures", HEADINGS("Figure", ">Value", ">Bounds"));
    for (size_t i = 0; i < shown.count; i++) {
        const struct metric_description *figure = shown.items[i];
        const struct estimate *beside =
            figure->beside ? result_find_metric(result, figure->beside) : NULL;
        write_figure(markup, figure->label, figure->name, *figure_find(result, figure->name));
        if (beside)
            write_figure(markup, "", figure->beside, *beside);
    }
    html_table_end(markup);
}

/* The metrics that have no place of their own. */
static void write_small_print(struct markup *markup, const struct result *result)
{
    const struct metric_list summary = figures_in(IN_SUMMARY, result);
    const struct metric_list diagnostics = figures_in(IN_DIAGNOSTICS, result);
    size_t written = 0;
    markup_open(markup, "p.small");
    for (size_t i = 0; i < result->metric_count; i++) {
        const char *name = result->metrics[i].name;
        if (is_among(&summary, name) || is_among(&diagnostics, name) ||
            result_has_step(result, name) || !figure_find(result, name) ||
            (result->voided_count > 0 && strcmp(name, "voided_trials") == 0))
            continue;
        if (written == 0)
            markup_leaf(markup, "b", "Other figures: ");
        const struct metric_description *declared = metric_find(result->name, name);
        markup_text(markup, "%s%s = %s", written++ > 0 ? "; " : "",
                    declared ? declared->label : figure_plain_name(name).text,
                    figure_with_bounds(name, result->metrics[i].estimate).text);
    }
    markup_text(markup, "%s", written > 0 ? "." : "");
    markup_close(markup);
    html_labelled(markup, "p.small", "Pauses from the device",
                  html_about(figure_pause_activity(result)).text);
}

static void write_line(struct markup *markup, const char *row, const char *label, const char *value,
                       const char *source)
{
    markup_open(markup, row);
    markup_leaf(markup, "td", "%s", label);
    markup_leaf(markup, "td.number", "%s", value);
    markup_leaf(markup, "td.quiet", "%s", source);
    markup_close(markup);
}

static void write_steps(struct markup *markup, const struct result *result)
{
    html_table_begin(markup, "table", HEADINGS("Step", ">Value", "Working"));
    for (size_t i = 0; i < result->step_count; i++) {
        const struct step *step = &result->steps[i];

        write_line(markup, "tr", step->label, figure_exact(step->name, step->value).text,
                   step->working);
    }
    html_table_end(markup);
}

static void write_terms(struct markup *markup, const struct result *result)
{

    html_table_begin(markup, "table.whole",
                     HEADINGS("What can still arrive after XOFF", ">Wire bytes", "From"));
    for (size_t i = 0; i < result->term_count; i++) {
        const struct term *term = &result->terms[i];
        write_line(markup, "tr", term->label, figure_count((double)term->bytes).text, term->source);
    }
    write_line(markup, "tr.total", "total, in wire bytes",
               figure_count(result_total_of_terms(result)).text, "");
    html_table_end(markup);
}

static void write_facts(struct markup *markup, const struct result *result)
{
    if (result->fact_count == 0)
        return;
    html_table_begin(markup, "table.pairs", NULL);
    for (size_t i = 0; i < result->fact_count; i++) {
        const struct figure_text label = fact_label(result, result->facts[i].name);
        if (label.text[0] != '\0')
            html_pair(markup, label.text, result->facts[i].text);
    }
    html_table_end(markup);
}

static void write_counters(struct markup *markup, const struct result *result)
{
    size_t moved = 0;
    if (result->counter_count == 0)
        return;
    html_table_begin(markup, "table", HEADINGS("Counted during the test", ">Change", ""));
    for (size_t i = 0; i < result->counter_count; i++) {
        const struct counter_change *counter = &result->counters[i];
        if (counter->after != counter->before && moved++ < MOST_COUNTERS)
            write_line(markup, "tr", counter->name,
                       figure_count(counter->after - counter->before).text, "");
    }
    html_table_end(markup);
    markup_leaf(markup, "p.small", "%zu of %zu counters moved; result.json has them all.", moved,
                result->counter_count);
}

static void write_details(struct markup *markup, const struct result *result)
{
    write_conditions(markup, result);
    plot_pause(markup, result);
    if (result->step_count > 0)
        write_steps(markup, result);
    markup_open(markup, "div.beside");
    write_figures(markup, result);
    markup_open(markup, "div.plots");
    plot_histograms(markup, result, NULL);
    plot_series(markup, result, NULL);
    markup_close(markup);
    markup_close(markup);
    if (result->step_count == 0 && result->term_count > 0)
        write_terms(markup, result);
    write_facts(markup, result);
    write_small_print(markup, result);
    for (size_t i = 0; i < result->note_count; i++)
        markup_leaf(markup, "p.note", "%s", result->notes[i]);
}

static void write_row(struct markup *markup, const struct metric_list *columns,
                      const struct result *result, bool decides)
{
    markup_open(markup, decides ? "tr.deciding" : "tr");
    markup_leaf(markup, "td", "%s", result_point_label(result).text);
    for (size_t i = 0; i < columns->count; i++) {
        const char *metric = columns->items[i]->name;
        const struct estimate *estimate = figure_find(result, metric);
        markup_leaf(markup, "td.number", "%s",
                    estimate ? html_about(figure_brief(metric, *estimate)).text : "-");
    }
    html_verdict_cell(markup, "td.number", result);
    markup_close(markup);
    if (decides || (result->verdict == VERDICT_PASS && columns->count > 0))
        return;
    markup_open(markup, "tr.why");
    markup_open(markup, "td");
    markup_attribute(markup, "colspan", "%zu", columns->count + 2);
    markup_text(markup, "%s", result->reason);
    markup_close(markup);
    markup_close(markup);
}

/* Past the most rows, those that pass are left out. */
static void write_table(struct markup *markup, const struct results *test,
                        const struct result *deciding)
{
    struct metric_list columns = figures_in_columns(test);
    columns.count = columns.count < MOST_COLUMNS ? columns.count : MOST_COLUMNS;
    char names[MOST_COLUMNS][48] = {""};
    const char *headings[MOST_COLUMNS + 3] = {deciding->subject[0] != '\0' ? "" : "frame size"};
    size_t left_out = 0;
    for (size_t i = 0; i < columns.count; i++) {
        text_append(names[i], sizeof(names[i]), ">%s", columns.items[i]->column);
        headings[i + 1] = names[i];
    }
    headings[columns.count + 1] = ">verdict";
    html_table_begin(markup, "table.sweep", headings);
    for (size_t i = 0; i < test->count; i++) {
        const struct result *result = test->items[i];
        if (i < MOST_ROWS || result->verdict != VERDICT_PASS)
            write_row(markup, &columns, result, result == deciding);
        else
            left_out++;
    }
    html_table_end(markup);
    if (columns.count > 0)
        markup_leaf(markup, "p.small",
                    "%sA figure marked " ABOUT " has bounds, which result.json gives.",
                    result_find_metric(deciding, "xoff_frames") ? "Counts are in frames. " : "");
    if (left_out > 0)
        markup_leaf(markup, "p.small", "%zu more passed.", left_out);
}

static void write_repeat(struct markup *markup, const struct document *document, const char *name)
{
    const char *verb = json_string_value(json_array_get(document->command, 1));
    if (!verb || strcmp(verb, "run") != 0 || !procedure_named(name))
        return;
    char *line = invocation_line(document->command, name);
    markup_open(markup, "p.small");
    markup_leaf(markup, "b", "To repeat it: ");
    html_command(markup, line);
    if (document->plan)
        html_command(markup, " --out again");
    markup_close(markup);
    free(line);
}

static void write_apart(struct markup *markup, const struct results *test)
{
    for (size_t i = 0; i < test->count; i++) {
        const struct result *result = test->items[i];
        markup_open(markup, "h4.point");
        markup_text(markup, "%s ", result_point_label(result).text);
        html_verdict(markup, result);
        markup_close(markup);
        markup_leaf(markup, "p", "%s", result->reason);
        write_details(markup, result);
    }
}

static void write_together(struct markup *markup, const struct results *test,
                           const struct result *deciding)
{
    html_prose(markup, "p.reason", deciding->reason);
    if (test->count > 1)
        write_table(markup, test, deciding);
    plot_headroom(markup, test);
    plot_forwarding(markup, test);
    plot_gates(markup, test);
    plot_jitter_by_stream(markup, test);
    plot_over_time(markup, test);
    if (test->count > 1)
        markup_leaf(markup, "h4.point", "In full: %s%s", result_point_label(deciding).text,
                    !deciding->decisive                 ? ""
                    : deciding->verdict == VERDICT_PASS ? ", which comes nearest to failing"
                                                        : ", which is the worst");
    write_details(markup, deciding);
}

void html_test_title(struct markup *markup, const struct result *result)
{
    markup_text(markup, "%s", result->name);
    if (result_swept_priority(result) >= 0)
        markup_text(markup, ", priority %d", result_swept_priority(result));
    if (result->source[0] != '\0')
        markup_text(markup, ", from %s", result->source);
}

static void write_points(struct markup *markup, const struct document *document,
                         const struct results *points)
{
    const struct result *deciding = results_headline(points);
    const bool apart = points->count > 1 &&
                       (deciding->metric_count == 0 && deciding->fact_count > 0
                            ? points->count <= MOST_ROWS
                            : document->kind == TESTBED_CAPTURE && points->count <= MOST_APART);
    if (apart)
        write_apart(markup, points);
    else
        write_together(markup, points, deciding);
    write_counters(markup, points->items[0]);
    html_labelled(markup, "p.small", "Method", deciding->method);
    write_repeat(markup, document, deciding->name);
}

/* The title names the priority, so the rows are copies that name only what is left. */
static void write_priority(struct markup *markup, const struct document *document,
                           const struct results *originals)
{
    const struct result *deciding = results_headline(originals);
    struct result *copies = memory_zeroed(originals->count, sizeof(*copies));
    struct results points = {0};
    for (size_t i = 0; i < originals->count; i++) {
        copies[i] = *originals->items[i];
        copies[i].subject[strlen(result_own_subject(&copies[i]).text)] = '\0';
        results_append(&points, &copies[i]);
    }
    markup_open(markup, "section");
    markup_attribute(markup, "id", "test-%td", originals->items - document->results.items);
    markup_open(markup, "h3");
    html_test_title(markup, deciding);
    if (points.count == 1 && result_point_label(copies).text[0] != '\0')
        markup_text(markup, " %s %s", copies->subject[0] != '\0' ? "for" : "at",
                    result_point_label(copies).text);
    html_verdict(markup, deciding);
    markup_close(markup);
    write_points(markup, document, &points);
    markup_close(markup);
    free((void *)points.items);
    free(copies);
}

void html_test(struct markup *markup, const struct document *document, const struct results *test)
{
    for (size_t first = 0; first < test->count;) {
        struct results priority = {&test->items[first], 1};
        while (first + priority.count < test->count &&
               result_swept_priority(priority.items[priority.count]) ==
                   result_swept_priority(priority.items[0]))
            priority.count++;
        write_priority(markup, document, &priority);
        first += priority.count;
    }
}
