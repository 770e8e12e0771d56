/* What each test found, as the terminal shows it. */
#include <jansson.h>
#include <math.h>

#include "app/render/comparison.h"
#include "app/render/figures.h"
#include "app/render/terminal_private.h"
#include "app/text/text.h"

enum {
    STEP_WIDTH = 46,
    MOST_ROWS = 24,
    MOST_AUDIT_ROWS = 128,
    BINS_A_ROW = 2,
    LONGEST_BAR = 30
};

/* Frames times their size are named as such, since buffer bytes and wire bytes stand near them. */
static struct figure_text beside_text(const struct result *result,
                                      const struct metric_description *figure)
{
    const struct estimate *beside =
        figure->beside ? result_find_metric(result, figure->beside) : NULL;
    const double *size = result_find_parameter(result, "frame_size");
    if (!beside)
        return (struct figure_text){""};
    if (size && fabs(figure_find(result, figure->name)->value * *size - beside->value) < *size)
        return figure_format(" = %s frame bytes", figure_count(beside->value).text);
    return figure_format(" = %s", figure_with_bounds(figure->beside, *beside).text);
}

static void write_figures(FILE *stream, const struct result *result)
{
    const struct metric_list shown = figures_in(IN_SUMMARY, result);
    for (size_t i = 0; i < shown.count; i++) {
        const struct metric_description *figure = shown.items[i];
        terminal_text(stream, "    %-*s %s%s\n", LABEL_WIDTH, figure->label,
                      figure_with_bounds(figure->name, *figure_find(result, figure->name)).text,
                      beside_text(result, figure).text);
    }
    if (figure_pause_activity(result).text[0] != '\0')
        terminal_text(stream, "    %-*s %s\n", LABEL_WIDTH, "pauses from the device",
                      figure_pause_activity(result).text);
    for (size_t i = 0; i < result->fact_count; i++) {
        const struct figure_text label = fact_label(result, result->facts[i].name);
        if (label.text[0] != '\0')
            terminal_folded(stream, 2 * INDENT, "%-*s %s", LABEL_WIDTH, label.text,
                            result->facts[i].text);
    }
}

static void write_histogram(FILE *stream, const struct result_distribution *of)
{
    double counts[DISTRIBUTION_BINS / BINS_A_ROW] = {0};
    double most = 0;
    size_t last = 0;
    for (size_t i = 0; i < DISTRIBUTION_BINS; i++) {
        counts[i / BINS_A_ROW] += fmax(0, (double)of->counts[i]);
        most = fmax(most, counts[i / BINS_A_ROW]);
        last = of->counts[i] > 0 ? i / BINS_A_ROW : last;
    }
    const double step = of->bin_width * BINS_A_ROW;
    /* Edges that would all read the same show nothing. */
    if (last == 0 || !(step > fabs(of->first_edge) / 1000))
        return;
    terminal_folded(stream, 2 * INDENT,
                    "histogram of %s, by the start of each bin:", figure_plain_name(of->name).text);
    for (size_t row = 0; row <= last; row++)
        terminal_text(stream, "    %14s |%.*s %s\n",
                      figure_exact(of->name, of->first_edge + (double)row * step).text,
                      (int)ceil(counts[row] / most * LONGEST_BAR), "##############################",
                      figure_count(counts[row]).text);
}

static void write_term(FILE *stream, const char *label, double bytes, const char *source)
{
    terminal_text(stream, "    %-30s %11s B  %s\n", label, figure_count(bytes).text, source);
}

static void write_terms(FILE *stream, const struct result *result)
{
    const struct estimate *basic = result_find_metric(result, "basic_formula_bytes");
    const struct estimate *frames = result_find_metric(result, "required_frames");
    const double *size = result_find_parameter(result, "frame_size");
    const double total = result_total_of_terms(result);
    if (result->term_count == 0 || !basic || !frames || !size)
        return;
    fputs("  What can still arrive after XOFF, in bytes of wire time:\n", stream);
    for (const struct term *term = result->terms; term < result->terms + result->term_count; term++)
        write_term(stream, term->label, (double)term->bytes, term->source);
    const struct figure_text slots =
        frames->value * (*size + PREAMBLE_AND_GAP_BYTES) < total
            ? figure_format("as a mix, the room of %.0f frames of %.0f B", frames->value, *size)
            : figure_format("%.0f frames, at %.0f + %d B each", frames->value, *size,
                            PREAMBLE_AND_GAP_BYTES);
    write_term(stream, "total, in wire bytes", total, slots.text);
    write_term(stream, "the simple calculator formula", basic->value,
               "for comparison: no cells, no delay in pausing");
}

static void write_steps(FILE *stream, const struct result *result)
{
    for (size_t i = 0; i < result->step_count; i++) {
        const struct step *step = &result->steps[i];
        const bool fits = strlen(step->working) <= STEP_WIDTH;
        terminal_folded(stream, 2 * INDENT, "%-30s %13s%s%s", step->label,
                        figure_exact(step->name, step->value).text, fits ? "  " : "",
                        fits ? step->working : "");
        text_write_paragraph(stream, 4 * INDENT, fits ? "" : step->working);
    }
}

/* The tester's come first. Of the DUT's, only those that moved are shown. */
static void write_counters(FILE *stream, const struct result *result)
{
    size_t shown = 0;
    if (result->counter_count > 0)
        fputs("  Counted during the test:\n", stream);
    for (size_t i = 0; i < result->counter_count; i++) {
        const struct counter_change *counter = &result->counters[i];
        const double change = counter->after - counter->before;
        if ((change != 0 || strncmp(counter->name, "tester.", strlen("tester.")) == 0) &&
            shown++ < MOST_ROWS)
            terminal_text(stream, "    %15s  %s\n", figure_count(change).text, counter->name);
    }
    if (shown > MOST_ROWS)
        fprintf(stream, "    and %zu more, which --json gives\n", shown - MOST_ROWS);
}

/* The heading if `result` is NULL; the row's name if `figure` is. */
static struct figure_text cell(const struct result *result, const struct metric_description *figure)
{
    if (!figure && result && result_swept_priority(result) >= 0)
        return figure_format("priority %d, %s", result_swept_priority(result),
                             result_sized_label(result).text);
    if (!figure)
        return figure_format("%s", result ? result_point_label(result).text : "");
    const struct estimate *estimate = result ? figure_find(result, figure->name) : NULL;
    return estimate ? figure_brief(figure->name, *estimate)
                    : figure_format("%s", result ? "-" : figure->column);
}

static int column_width(const struct results *rows, const struct metric_description *figure)
{
    size_t width = strlen(cell(NULL, figure).text);
    for (size_t i = 0; i < rows->count; i++) {
        const size_t length = strlen(cell(rows->items[i], figure).text);
        width = length > width ? length : width;
    }
    return (int)width + INDENT;
}

static void write_cells(FILE *stream, const struct results *rows, const struct metric_list *columns,
                        const struct result *result)
{
    terminal_text(stream, "  %*s", column_width(rows, NULL), cell(result, NULL).text);
    for (size_t i = 0; i < columns->count; i++)
        fprintf(stream, "%*s", column_width(rows, columns->items[i]),
                cell(result, columns->items[i]).text);
    fputs("  ", stream);
}

/* The worst so many, in their own order, and always the one that decides. */
static void keep_worst(const struct results *sweep, size_t most, struct results *rows)
{
    const struct result *deciding = results_headline(sweep);
    for (size_t i = 0; i < sweep->count; i++) {
        rows->items[rows->count++] = sweep->items[i];
        if (rows->count <= most)
            continue;
        size_t best = rows->count - 1 - (sweep->items[i] == deciding);
        for (size_t each = best; each-- > 0;)
            if (rows->items[each] != deciding &&
                comparison_is_worse(rows->items[each], rows->items[best]))
                best = each;
        for (rows->count--; best < rows->count; best++)
            rows->items[best] = rows->items[best + 1];
    }
}

static void write_table(FILE *stream, const struct results *sweep)
{
    const bool is_audit = strcmp(sweep->items[0]->name, "audit") == 0;
    struct result *kept[MOST_AUDIT_ROWS + 1];
    struct results rows = {kept, 0};
    keep_worst(sweep, is_audit ? MOST_AUDIT_ROWS : MOST_ROWS, &rows);
    const struct metric_list columns = figures_in_columns(&rows);
    bool counts_frames = false;
    for (size_t i = 0; i < columns.count; i++)
        counts_frames |= figure_has_unit(columns.items[i]->name, "_frames");
    if (columns.count > 0) {
        write_cells(stream, &rows, &columns, NULL);
        fputs(counts_frames ? "(counts are frames)\n" : "\n", stream);
    }
    for (size_t i = 0; i < rows.count; i++) {
        const struct result *row = rows.items[i];
        const bool has_code = is_audit && row->code[0] != '\0';
        write_cells(stream, &rows, &columns, row);
        terminal_verdict(stream, row);
        terminal_text(stream, "%s%s%s\n", result_waiver_mark(row), has_code ? " " : "",
                      has_code ? row->code : "");
    }
    size_t passed = 0;
    for (size_t i = 0; i < sweep->count; i++)
        passed += sweep->items[i]->verdict == VERDICT_PASS;
    if (rows.count < sweep->count)
        fprintf(stream,
                "    These are the worst of %zu, of which %zu did not pass; --json gives all.\n",
                sweep->count, sweep->count - passed);
}

/* A sweep gets a table, and its deciding point is then shown in full. */
static void write_sweep(FILE *stream, const struct results *sweep, const struct result *headline)
{
    const struct result *deciding = results_headline(sweep);
    const struct result_label point = result_point_label(deciding);
    const bool has_subject = deciding->subject[0] != '\0';
    const bool is_plain_pass = has_subject && deciding->verdict == VERDICT_PASS;
    fputc('\n', stream);
    terminal_text(stream, "%s: ", deciding->name);
    terminal_verdict(stream, deciding);
    fputs(result_waiver_mark(deciding), stream);
    if (sweep->count == 1 && point.text[0] != '\0')
        terminal_text(stream, " %s %s", has_subject ? "for" : "at", point.text);
    terminal_text(stream, "%s%s\n", deciding->source[0] != '\0' ? ", from " : "", deciding->source);
    if (strcmp(deciding->reason, headline->reason) != 0 && (sweep->count == 1 || !is_plain_pass))
        text_write_paragraph(stream, INDENT, deciding->reason);
    if (sweep->count > 1 && point.text[0] != '\0') {
        write_table(stream, sweep);
        if (is_plain_pass && deciding->fact_count == 0 && deciding->note_count == 0)
            return;
        terminal_text(stream, "  %s %s%s:\n", has_subject ? "For" : "At", point.text,
                      deciding->decisive && !has_subject ? ", the worst size" : "");
    }
    write_steps(stream, deciding);
    write_figures(stream, deciding);
    for (size_t i = 0; i < deciding->distribution_count; i++)
        if (figure_has_unit(deciding->distributions[i].name, "_ns"))
            write_histogram(stream, &deciding->distributions[i]);
    write_terms(stream, deciding);
    write_counters(stream, sweep->items[0]);
    for (size_t i = 0; i < deciding->note_count; i++)
        text_write_paragraph(stream, INDENT, deciding->notes[i]);
    if (deciding->method[0] != '\0')
        terminal_folded(stream, INDENT, "Method: %s", deciding->method);
}

static void write_diagnostics(FILE *stream, const struct results *results)
{
    json_t *lines = json_array();
    diagnostics_add(lines, results);
    if (json_array_size(lines) > 0)
        fputs("\nTester diagnostics:\n", stream);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        terminal_text(stream, "  %s\n", document_text_at(json_array_get(lines, i), "label"));
        text_write_paragraph(stream, 2 * INDENT,
                             document_text_at(json_array_get(lines, i), "text"));
    }
    json_decref(lines);
}

void terminal_write_tests(FILE *stream, const struct results *results,
                          const struct result *headline, size_t most_apart)
{
    for (size_t first = 0; first < results->count;) {
        const struct result *result = results->items[first];
        struct results sweep = {&results->items[first], 1};
        while (first + sweep.count < results->count &&
               strcmp(sweep.items[sweep.count]->name, result->name) == 0 &&
               (result->metric_count > 0 || result->fact_count == 0))
            sweep.count++;
        sweep.count = sweep.count <= most_apart ? 1 : sweep.count;
        /* The only stream's figures are the totals above it. */
        if (results->count > 2 || first == 0 || strcmp(result->name, "stream") != 0)
            write_sweep(stream, &sweep, headline);
        first += sweep.count;
    }
    write_diagnostics(stream, results);
}
