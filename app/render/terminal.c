/* The report in the terminal: the verdict and its reason, each test's findings, and last the
 * tester's diagnostics. */
#include <jansson.h>

#include "app/render/figures.h"
#include "app/render/link_matrix.h"
#include "app/render/omissions.h"
#include "app/render/terminal_private.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

/* Each test's verdict, so that a second failure is seen without scrolling. */
static void write_verdicts(FILE *stream, const struct results *results)
{
    if (results_group(results, 0, BY_TEST).count == results->count)
        return;
    fputc('\n', stream);
    for (struct results test = {0}; results_next_group(results, BY_TEST, &test);) {
        terminal_text(stream, "  %-*s ", LABEL_WIDTH, test.items[0]->name);
        terminal_verdict(stream, results_headline(&test));
        terminal_text(stream, "%s\n", result_waiver_mark(results_headline(&test)));
    }
}

static struct figure_text bytes_text(int64_t bytes)
{
    return bytes == UNSET ? figure_format("-") : figure_count((double)bytes);
}

static void write_link_cell(FILE *stream, int priority, const struct link_cell *cell)
{
    terminal_text(stream, "    priority %d %11s %11s %11s %11s %12s  ", priority,
                  bytes_text(cell->configured_bytes).text, bytes_text(cell->measured_bytes).text,
                  bytes_text(cell->needed_bytes).text, bytes_text(cell->margin_bytes).text,
                  bytes_text(cell->recommended_bytes).text);
    if (!cell->is_measured) {
        terminal_text(stream, "NOT MEASURED%s%s\n", cell->calculated[0] ? "; calculated: " : "",
                      cell->calculated);
        return;
    }
    const bool passed = cell->worst->verdict == VERDICT_PASS;
    terminal_verdict(stream, cell->worst);
    terminal_text(stream, "%s%s%s\n", passed ? "" : " in ", passed ? "" : cell->worst->name,
                  passed && cell->measured_bytes == UNSET ? ", headroom not measured" : "");
}

static void write_link_matrix(FILE *stream, const struct document *document)
{
    struct link_matrix matrix = link_matrix_of(document);
    if (matrix.row_count > 0)
        fprintf(stream, "\n%-14s %11s %11s %11s %11s %12s\n", "Headroom, in B", "configured",
                "measured", "needed", "margin", "recommended");
    for (const struct link_row *row = matrix.rows; row != END_OF(matrix.rows, matrix.row_count);
         row++) {
        terminal_text(stream, "  %s: %zu port%s at %s, with %s of cable\n", row->name,
                      row->port_count, row->port_count == 1 ? "" : "s",
                      speed_text(row->speed_bps).text, length_text(row->cable_mm).text);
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
    terminal_text(stream, "  %-*s ", LABEL_WIDTH - 1, worst->device_port);
    terminal_verdict(stream, worst);
    terminal_text(stream, "%s%s\n", passed ? "" : " in ", passed ? "" : worst->name);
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
    terminal_text(stream, "On %s:\n", worst.items[0]->device_port);
    terminal_write_tests(stream, &worst, headline, 0);
}

static void write_scope(FILE *stream, int indent, struct run_record record,
                        const struct results *results)
{
    json_t *lines = omissions_scope(record, results);
    for (size_t i = 0; i < json_array_size(lines); i++)
        terminal_folded(stream, indent, "%s: %s",
                        document_text_at(json_array_get(lines, i), "label"),
                        document_text_at(json_array_get(lines, i), "text"));
    json_decref(lines);
}

/* A line for one run of an overview, and under it why any test did not pass. */
static void write_source(FILE *stream, const struct document *document, const json_t *source,
                         const struct results *run)
{
    terminal_text(stream, "  %-*s ", LABEL_WIDTH, run->items[0]->source);
    if (result_is_absent(run->items[0]))
        fputs("NO RESULT", stream);
    else
        terminal_verdict(stream, results_headline(run));
    terminal_text(stream, "%s%s%s\n",
                  json_is_true(json_object_get(source, "modelled")) ? " (MODELLED)" : "",
                  json_object_get(source, "name") ? ": " : "", document_text_at(source, "name"));
    for (struct results test = {0}; results_next_group(run, BY_TEST, &test);) {
        const struct result *worst = results_headline(&test);
        if (result_is_absent(worst))
            text_write_paragraph(stream, 3 * INDENT, worst->reason);
        else if (result_weight(worst) > VERDICT_PASS)
            terminal_folded(stream, 3 * INDENT, "%s: %s", result_full_label(worst).text,
                            worst->reason);
    }
    if (source)
        write_scope(stream, 3 * INDENT, document_record(document, source), run);
}

static void write_port(FILE *stream, const struct document_port *port)
{
    terminal_text(stream, "port %s: %s%s, %s of cable", port->name,
                  speed_text(port->speed_bps).text, port->nominal_speed ? " nominal" : "",
                  length_text(port->cable_mm).text);
    if (port->device[0] != '\0')
        terminal_text(stream, ", %s (%s)", port->device, port->driver);
    if (port->foreign.neighbour[0] != '\0')
        terminal_text(stream, ", neighbour %s", port->foreign.neighbour);
    if (port->foreign.foreign_frames > 0)
        fprintf(stream, "; %ld foreign frames, in no count above",
                (long)port->foreign.foreign_frames);
    fputc('\n', stream);
}

void terminal_write_document(const struct document *document, FILE *stream)
{
    const struct results *results = &document->results;
    const struct result *headline = link_matrix_headline(document);
    terminal_verdict(stream, headline);
    if (document_is_modelled(document))
        fprintf(stream, " (%s)", document_modelled_notice(document));
    terminal_text(stream, "%s: %s\n", document->interrupted ? " (interrupted)" : "",
                  document->name);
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
        terminal_write_tests(stream, results, headline,
                             document->kind == TESTBED_CAPTURE ? MOST_APART : 0);
    }
    fputc('\n', stream);
    for (size_t i = 0; i < document->port_count; i++)
        write_port(stream, &document->ports[i]);
    if (document->remedy) {
        fputs("\nThis writes the change that mends the headroom:\n", stream);
        terminal_text(stream, "  %s\n", document->remedy);
    }
}
