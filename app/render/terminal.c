/* The report in the terminal: the verdict and its reason, each test's findings, and last the
 * tester's diagnostics. */
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/render/comparison.h"
#include "app/render/document.h"
#include "app/render/figures.h"
#include "app/render/link_matrix.h"
#include "app/render/omissions.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

enum {
    INDENT = 2,
    LABEL_WIDTH = 29,
    STEP_WIDTH = 46,

    MOST_ROWS = 24,
    MOST_AUDIT_ROWS = 128,
    BINS_A_ROW = 2,
    LONGEST_BAR = 30
};

/* The caller frees it. */
__attribute__((format(printf, 1, 0))) static char *formatted(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    return text;
}

/* Any text of a stored result may be anybody's, so control characters are replaced: all but a line
 * end that ends the format. */
PRINTF_LIKE(2) static void write_text(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = formatted(format, arguments);
    va_end(arguments);
    const bool ends_line = format[strlen(format) - 1] == '\n';
    text[strlen(text) - ends_line] = '\0';
    text_write(stream, text);
    fputs(ends_line ? "\n" : "", stream);
    free(text);
}

PRINTF_LIKE(3) static void write_folded(FILE *stream, int indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = formatted(format, arguments);
    va_end(arguments);
    text_write_paragraph(stream, indent, text);
    free(text);
}

static void write_verdict(FILE *stream, const struct result *result)
{
    static const int colours[] = {[VERDICT_PASS] = 32,
                                  [VERDICT_UNSUPPORTED] = 33,
                                  [VERDICT_INCONCLUSIVE] = 33,
                                  [VERDICT_FAIL] = 31};
    if (isatty(fileno(stream)) && !getenv("NO_COLOR") && !result_is_measured(result))
        fprintf(stream, "\033[1;%dm%s\033[0m", colours[result->verdict],
                result_outcome_word(result));
    else
        fputs(result_outcome_word(result), stream);
}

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
        write_text(stream, "    %-*s %s%s\n", LABEL_WIDTH, figure->label,
                   figure_with_bounds(figure->name, *figure_find(result, figure->name)).text,
                   beside_text(result, figure).text);
    }
    if (figure_pause_activity(result).text[0] != '\0')
        write_text(stream, "    %-*s %s\n", LABEL_WIDTH, "pauses from the device",
                   figure_pause_activity(result).text);
    for (size_t i = 0; i < result->fact_count; i++) {
        const struct figure_text label = fact_label(result, result->facts[i].name);
        if (label.text[0] != '\0')
            write_folded(stream, 2 * INDENT, "%-*s %s", LABEL_WIDTH, label.text,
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
    write_folded(stream, 2 * INDENT,
                 "histogram of %s, by the start of each bin:", figure_plain_name(of->name).text);
    for (size_t row = 0; row <= last; row++)
        write_text(stream, "    %14s |%.*s %s\n",
                   figure_exact(of->name, of->first_edge + (double)row * step).text,
                   (int)ceil(counts[row] / most * LONGEST_BAR), "##############################",
                   figure_count(counts[row]).text);
}

static void write_term(FILE *stream, const char *label, double bytes, const char *source)
{
    write_text(stream, "    %-30s %11s B  %s\n", label, figure_count(bytes).text, source);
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
        write_folded(stream, 2 * INDENT, "%-30s %13s%s%s", step->label,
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
            write_text(stream, "    %15s  %s\n", figure_count(change).text, counter->name);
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
    write_text(stream, "  %*s", column_width(rows, NULL), cell(result, NULL).text);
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
    write_cells(stream, &rows, &columns, NULL);
    fputs(counts_frames ? "(in frames)\n" : "\n", stream);
    for (size_t i = 0; i < rows.count; i++) {
        const struct result *row = rows.items[i];
        const bool has_code = is_audit && row->code[0] != '\0';
        write_cells(stream, &rows, &columns, row);
        write_verdict(stream, row);
        write_text(stream, "%s%s%s\n", result_waiver_mark(row), has_code ? " " : "",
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
    write_text(stream, "%s: ", deciding->name);
    write_verdict(stream, deciding);
    fputs(result_waiver_mark(deciding), stream);
    if (sweep->count == 1 && point.text[0] != '\0')
        write_text(stream, " %s %s", has_subject ? "for" : "at", point.text);
    write_text(stream, "%s%s\n", deciding->source[0] != '\0' ? ", from " : "", deciding->source);
    if (strcmp(deciding->reason, headline->reason) != 0 && (sweep->count == 1 || !is_plain_pass))
        text_write_paragraph(stream, INDENT, deciding->reason);
    if (sweep->count > 1 && point.text[0] != '\0') {
        write_table(stream, sweep);
        if (is_plain_pass && deciding->fact_count == 0 && deciding->note_count == 0)
            return;
        write_text(stream, "  %s %s%s:\n", has_subject ? "For" : "At", point.text,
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
        write_folded(stream, INDENT, "Method: %s", deciding->method);
}

/* Each test's verdict, so that a second failure is seen without scrolling. */
static void write_verdicts(FILE *stream, const struct results *results)
{
    if (results_group(results, 0, BY_TEST).count == results->count)
        return;
    fputc('\n', stream);
    for (struct results test = {0}; results_next_group(results, BY_TEST, &test);) {
        write_text(stream, "  %-*s ", LABEL_WIDTH, test.items[0]->name);
        write_verdict(stream, results_headline(&test));
        write_text(stream, "%s\n", result_waiver_mark(results_headline(&test)));
    }
}

static void write_diagnostics(FILE *stream, const struct results *results)
{
    json_t *lines = json_array();
    diagnostics_add(lines, results);
    if (json_array_size(lines) > 0)
        fputs("\nTester diagnostics:\n", stream);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        write_text(stream, "  %s\n", document_text_at(json_array_get(lines, i), "label"));
        text_write_paragraph(stream, 2 * INDENT,
                             document_text_at(json_array_get(lines, i), "text"));
    }
    json_decref(lines);
}

/* Up to `most_apart` results of one name are each shown in full, and more in a table. So are any
 * that have facts and no figures. */
static void write_tests(FILE *stream, const struct results *results, const struct result *headline,
                        size_t most_apart)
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

static struct figure_text bytes_text(int64_t bytes)
{
    return bytes == UNSET ? figure_format("-") : figure_count((double)bytes);
}

static void write_link_cell(FILE *stream, int priority, const struct link_cell *cell)
{
    write_text(stream, "    priority %d %12s %12s %12s %12s  ", priority,
               bytes_text(cell->configured_bytes).text, bytes_text(cell->measured_bytes).text,
               bytes_text(cell->required_bytes).text, bytes_text(cell->margin_bytes).text);
    if (!cell->is_measured) {
        write_text(stream, "NOT MEASURED%s%s\n", cell->calculated[0] ? "; calculated: " : "",
                   cell->calculated);
        return;
    }
    const bool passed = cell->worst->verdict == VERDICT_PASS;
    write_verdict(stream, cell->worst);
    write_text(stream, "%s%s\n", passed ? "" : " in ", passed ? "" : cell->worst->name);
}

static void write_link_matrix(FILE *stream, const struct document *document)
{
    struct link_matrix matrix = link_matrix_of(document);
    if (matrix.row_count > 0)
        fprintf(stream, "\n%-14s %12s %12s %12s %12s\n", "Headroom, in B", "configured", "measured",
                "required", "margin");
    for (const struct link_row *row = matrix.rows; row < matrix.rows + matrix.row_count; row++) {
        write_text(stream, "  %s: %zu port%s at %s, with %s of cable\n", row->name, row->port_count,
                   row->port_count == 1 ? "" : "s", speed_text(row->speed_bps).text,
                   length_text(row->cable_mm).text);
        for (int priority = 0; priority < PRIORITIES; priority++)
            if (row->cells[priority].is_lossless)
                write_link_cell(stream, priority, &row->cells[priority]);
        text_write_paragraph(stream, 2 * INDENT, row->coverage);
    }
    if (matrix.pool)
        text_write_paragraph(stream, INDENT, matrix.pool->reason);
    link_matrix_release(&matrix);
}

static void write_device_port(FILE *stream, const struct result *worst)
{
    const bool passed = worst->verdict == VERDICT_PASS;
    write_text(stream, "  %-*s ", LABEL_WIDTH - 1, worst->device_port);
    write_verdict(stream, worst);
    write_text(stream, "%s%s\n", passed ? "" : " in ", passed ? "" : worst->name);
}

/* The kinds of link, a line for each of the DUT's ports unless the kinds have told of each, and
 * then the worst port in full. */
static void write_device_ports(FILE *stream, const struct document *document,
                               const struct result *headline)
{
    const struct results *results = &document->results;
    struct results worst = {0};
    size_t count = 0;
    write_link_matrix(stream, document);
    for (struct results port = {0}; results_next_group(results, BY_DEVICE_PORT, &port);) {
        const char *name = port.items[0]->device_port;
        count += name[0] != '\0';
        if (name[0] != '\0' &&
            (!worst.items || strcmp(name, headline->device_port) == 0 ||
             result_weight(results_headline(&port)) > result_weight(results_headline(&worst))))
            worst = port;
    }
    fputs(count > json_array_size(document->links) ? "\n" : "", stream);
    for (struct results port = {0}; count > json_array_size(document->links) &&
                                    results_next_group(results, BY_DEVICE_PORT, &port);)
        if (port.items[0]->device_port[0] != '\0')
            write_device_port(stream, results_headline(&port));
    if (!worst.items || (document->links && strcmp(worst.items[0]->name, UNMEASURED_PORT) == 0))
        return;
    fputc('\n', stream);
    write_text(stream, "On %s:\n", worst.items[0]->device_port);
    write_tests(stream, &worst, headline, 0);
}

static void write_scope(FILE *stream, int indent, struct run_record record,
                        const struct results *results)
{
    json_t *lines = omissions_scope(record, results);
    for (size_t i = 0; i < json_array_size(lines); i++)
        write_folded(stream, indent, "%s: %s", document_text_at(json_array_get(lines, i), "label"),
                     document_text_at(json_array_get(lines, i), "text"));
    json_decref(lines);
}

/* A line for one run of an overview, and under it why any test did not pass. */
static void write_source(FILE *stream, const struct document *document, const json_t *source,
                         const struct results *run)
{
    write_text(stream, "  %-*s ", LABEL_WIDTH, run->items[0]->source);
    if (result_is_absent(run->items[0]))
        fputs("NO RESULT", stream);
    else
        write_verdict(stream, results_headline(run));
    write_text(stream, "%s%s%s\n",
               json_is_true(json_object_get(source, "modelled")) ? " (MODELLED)" : "",
               json_object_get(source, "name") ? ": " : "", document_text_at(source, "name"));
    for (struct results test = {0}; results_next_group(run, BY_TEST, &test);) {
        const struct result *worst = results_headline(&test);
        if (result_is_absent(worst))
            text_write_paragraph(stream, 3 * INDENT, worst->reason);
        else if (result_weight(worst) > VERDICT_PASS)
            write_folded(stream, 3 * INDENT, "%s: %s", result_full_label(worst).text,
                         worst->reason);
    }
    if (source)
        write_scope(stream, 3 * INDENT, document_record(document, source), run);
}

static void write_port(FILE *stream, const struct document_port *port)
{
    write_text(stream, "port %s: %s%s, %s of cable", port->name, speed_text(port->speed_bps).text,
               port->nominal_speed ? " nominal" : "", length_text(port->cable_mm).text);
    if (port->device[0] != '\0')
        write_text(stream, ", %s (%s)", port->device, port->driver);
    if (port->foreign.neighbour[0] != '\0')
        write_text(stream, ", neighbour %s", port->foreign.neighbour);
    if (port->foreign.foreign_frames > 0)
        fprintf(stream, "; %ld foreign frames, in no count above",
                (long)port->foreign.foreign_frames);
    fputc('\n', stream);
}

void terminal_write_document(const struct document *document, FILE *stream)
{
    const struct results *results = &document->results;
    const struct result *headline = results_headline(results);
    write_verdict(stream, headline);
    if (document_is_modelled(document))
        fprintf(stream, " (%s)", document_modelled_notice(document));
    write_text(stream, "%s: %s\n", document->interrupted ? " (interrupted)" : "", document->name);
    text_write_paragraph(stream, 0, document->reason ? document->reason : headline->reason);
    write_scope(stream, 0, document_record(document, NULL), results);

    if (document->sources) {
        size_t number = 0;
        fputc('\n', stream);
        for (struct results run = {0}; results_next_group(results, BY_SOURCE, &run);)
            write_source(stream, document, json_array_get(document->sources, number++), &run);
    } else if (results->items[0]->device_port[0] != '\0') {
        write_device_ports(stream, document, headline);
    } else {
        if (document->kind != TESTBED_FORMULA)
            write_verdicts(stream, results);
        write_tests(stream, results, headline, document->kind == TESTBED_CAPTURE ? MOST_APART : 0);
    }
    fputc('\n', stream);
    for (size_t i = 0; i < document->port_count; i++)
        write_port(stream, &document->ports[i]);
    if (document->remedy) {
        fputs("\nThis writes the change that mends the headroom:\n", stream);
        write_text(stream, "  %s\n", document->remedy);
    }
}
