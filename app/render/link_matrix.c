#include "app/render/link_matrix.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "app/render/figures.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

enum {
    MOST_ROWS = 256, /* far more than a profile can have */
    MOST_NAMED_PORTS = 4
};

/* A stored figure may be anything. */
static int64_t whole_or_unset(double value)
{
    return fabs(value) < 1e15 ? llround(value) : UNSET;
}

static int64_t number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? whole_or_unset(json_number_value(value)) : UNSET;
}

/* A test that could not begin has no parameters. It fails if the DUT never paused. */
static bool was_tested(const struct result *result)
{
    return result_find_parameter(result, "priority") || result->verdict == VERDICT_FAIL;
}

/* Such a test names its priority in its subject if it was to try several. A result that names none
 * bears on all. */
static bool bears_on(const struct result *result, int64_t priority)
{
    const double *own = result_find_parameter(result, "priority");
    if (own)
        return *own == (double)priority;
    return strncmp(result->subject, "priority ", strlen("priority ")) != 0 ||
           strcmp(result->subject, figure_format("priority %ld", (long)priority).text) == 0;
}

static int64_t lower_bound(const struct result *result, const char *metric)
{
    const struct estimate *figure = result_find_metric(result, metric);
    return figure ? whole_or_unset(figure->low) : UNSET;
}

/* The figures are those of one result, the one with the least margin, so that they agree. */
static void take_figures(struct link_cell *cell, const struct result *result)
{
    const int64_t measured = lower_bound(result, "measured_headroom_bytes");
    const int64_t margin = lower_bound(result, "margin_bytes");
    const bool is_tighter =
        margin != UNSET && (cell->margin_bytes == UNSET || margin < cell->margin_bytes);
    if (measured == UNSET || (cell->measured_bytes != UNSET && !is_tighter))
        return;
    cell->measured_bytes = measured;
    cell->margin_bytes = margin;
    cell->needed_bytes = margin == UNSET ? UNSET : measured - margin;
    cell->recommended_bytes = lower_bound(result, "required_buffer_bytes");
}

static struct link_cell cell_of(const json_t *declared, const struct results *results)
{
    const json_t *calculated = json_object_get(declared, "calculated");
    struct results own = {0};
    struct link_cell cell = {.is_lossless = true,
                             .configured_bytes = number_at(declared, "headroom_bytes"),
                             .measured_bytes = UNSET,
                             .needed_bytes = UNSET,
                             .recommended_bytes = UNSET,
                             .margin_bytes = UNSET,
                             .buffer_profile = document_text_at(declared, "buffer_profile"),
                             .calculated = document_text_at(calculated, "verdict"),
                             .calculated_reason = document_text_at(calculated, "reason")};
    for (size_t i = 0; i < results->count; i++) {
        if (!bears_on(results->items[i], number_at(declared, "priority")))
            continue;
        results_append(&own, results->items[i]);
        cell.is_measured |= was_tested(results->items[i]);
        take_figures(&cell, results->items[i]);
    }
    cell.worst = results_headline(&own);
    if (!cell.is_measured)
        cell.recommended_bytes = number_at(calculated, "required_bytes");
    free((void *)own.items);
    return cell;
}

/* "A, B, C", or "A to Z" for many. */
static void append_ports(const json_t *names, char *text, size_t size)
{
    const size_t count = json_array_size(names);
    for (size_t i = 0; i < count; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (i == 0 || count <= MOST_NAMED_PORTS)
            text_append(text, size, "%s%s", i > 0 ? ", " : "", name);
        else if (i == count - 1)
            text_append(text, size, " to %s", name);
    }
}

static void describe_coverage(const json_t *interfaces, const struct results *results,
                              struct link_row *row)
{
    json_t *measured = json_array();
    json_t *others = json_array();
    json_t *seen = json_object();
    char *text = row->coverage;
    const size_t size = sizeof(row->coverage);
    for (size_t i = 0; i < results->count; i++)
        if (was_tested(results->items[i]))
            json_object_set_new(seen, results->items[i]->device_port, json_true());
    for (size_t i = 0; i < json_array_size(interfaces); i++) {
        json_t *name = json_array_get(interfaces, i);
        if (json_is_string(name))
            json_array_append(json_object_get(seen, json_string_value(name)) ? measured : others,
                              name);
    }
    row->measured_count = json_array_size(measured);
    row->port_count = row->measured_count + json_array_size(others);
    if (row->measured_count == 0) {
        text_append(text, size, "Not measured: %s",
                    results->count > 0 ? results_headline(results)->reason : "it has no result.");
    } else {
        text_append(text, size, "Measured on ");
        if (row->measured_count > MOST_NAMED_PORTS)
            text_append(text, size, "%zu ports from ", row->measured_count);
        append_ports(measured, text, size);
        if (row->measured_count < row->port_count)
            text_append(text, size,
                        ", which stand%s for %zu more: ", row->measured_count == 1 ? "s" : "",
                        json_array_size(others));
        append_ports(others, text, size);
        text_append(text, size, ".");
    }
    json_decref(measured);
    json_decref(others);
    json_decref(seen);
}

static void fill_row(const json_t *link, const struct results *all, struct link_row *row)
{
    const json_t *priorities = json_object_get(link, "priorities");
    struct results own = {0};
    row->name = document_text_at(link, "name");
    row->speed_bps = max_i64(0, number_at(link, "speed_bps"));
    row->cable_mm =
        max_i64(0, whole_or_unset(json_number_value(json_object_get(link, "cable_m")) * 1000));
    for (size_t i = 0; i < all->count; i++)
        if (strcmp(all->items[i]->link, row->name) == 0)
            results_append(&own, all->items[i]);
    for (size_t i = 0; i < json_array_size(priorities) && i < PRIORITIES; i++) {
        const int64_t priority = number_at(json_array_get(priorities, i), "priority");
        if (priority >= 0 && priority < PRIORITIES)
            row->cells[priority] = cell_of(json_array_get(priorities, i), &own);
    }
    describe_coverage(json_object_get(link, "interfaces"), &own, row);
    free((void *)own.items);
}

struct link_matrix link_matrix_of(const struct document *document)
{
    const struct results *results = &document->results;
    const size_t count = json_array_size(document->links);
    struct link_matrix matrix = {.row_count = count < MOST_ROWS ? count : MOST_ROWS};
    if (count == 0)
        return matrix;
    matrix.rows = memory_zeroed(matrix.row_count, sizeof(*matrix.rows));
    for (size_t i = 0; i < matrix.row_count; i++) {
        fill_row(json_array_get(document->links, i), results, &matrix.rows[i]);
        for (int priority = 0; priority < PRIORITIES; priority++)
            matrix.priorities |= (unsigned)matrix.rows[i].cells[priority].is_lossless << priority;
    }
    for (size_t i = 0; i < results->count; i++)
        if (strcmp(results->items[i]->name, POOL_RESULT) == 0)
            matrix.pool = results->items[i];
    return matrix;
}

void link_matrix_release(struct link_matrix *matrix)
{
    free(matrix->rows);
    *matrix = (struct link_matrix){0};
}

static bool has_failed(const struct link_row *row)
{
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (row->cells[priority].worst && row->cells[priority].worst->verdict == VERDICT_FAIL)
            return true;
    return false;
}

static void write_other_failures(const struct link_matrix *matrix, const char *told, FILE *stream)
{
    size_t count = 0;
    for (const struct link_row *row = matrix->rows; row != END_OF(matrix->rows, matrix->row_count);
         row++)
        if (has_failed(row) && strcmp(row->name, told) != 0)
            fprintf(stream, "%s%s", count++ == 0 ? " Also failed: " : ", ", row->name);
    fputs(count > 0 ? "." : "", stream);
}

/* A waiver, --only or a test's own priorities can leave headroom out of a run that passes. */
static void write_unmeasured_headroom(const struct link_matrix *matrix, FILE *stream)
{
    size_t count = 0;
    for (const struct link_row *row = matrix->rows; row != END_OF(matrix->rows, matrix->row_count);
         row++) {
        size_t named = 0;
        for (int priority = 0; priority < PRIORITIES; priority++) {
            if (!row->cells[priority].is_lossless || row->cells[priority].measured_bytes != UNSET)
                continue;
            if (named++ == 0)
                fprintf(stream, "%s %s, priority %d",
                        count++ == 0 ? " No headroom was measured for" : ";", row->name, priority);
            else
                fprintf(stream, " and %d", priority);
        }
    }
    fputs(count > 0 ? "." : "", stream);
}

const struct result *link_matrix_headline(const struct document *document)
{
    const struct results *results = &document->results;
    const struct result *worst = results_headline(results);
    for (size_t i = 0; document->links && i < results->count; i++) {
        const struct result *each = results->items[i];
        const int64_t margin = lower_bound(each, "margin_bytes");
        if (each->decisive && each->verdict == worst->verdict &&
            strcmp(each->code, worst->code) == 0 && margin != UNSET &&
            margin < lower_bound(worst, "margin_bytes"))
            worst = each;
    }
    return worst;
}

char *link_matrix_reason(const struct document *document)
{
    const struct result *headline = link_matrix_headline(document);
    struct link_matrix matrix = link_matrix_of(document);
    struct text_buffer buffer;
    FILE *stream = text_buffer_open(&buffer);
    size_t measured = 0;
    size_t stood_for = 0;
    size_t unmeasured = 0;
    for (const struct link_row *row = matrix.rows; row != END_OF(matrix.rows, matrix.row_count);
         row++) {
        measured += row->measured_count;
        *(row->measured_count > 0 ? &stood_for : &unmeasured) +=
            row->port_count - row->measured_count;
    }
    if (headline->link[0] != '\0')
        fprintf(stream, "%s, on %s: ", headline->link, headline->device_port);
    fputs(headline->reason, stream);
    write_other_failures(&matrix, headline->link, stream);
    const size_t ports = measured + stood_for + unmeasured;
    fprintf(stream, " Of %zu port%s, %zu %s measured", ports, ports == 1 ? "" : "s", measured,
            measured == 1 ? "was" : "were");
    if (stood_for > 0)
        fprintf(stream, ", and stand%s for %zu more of the same kind", measured == 1 ? "s" : "",
                stood_for);
    if (measured > 0 && unmeasured > 0)
        fprintf(stream, "; %zu %s of a kind that was not measured", unmeasured,
                unmeasured == 1 ? "is" : "are");
    fputc('.', stream);
    if (headline->verdict == VERDICT_PASS)
        write_unmeasured_headroom(&matrix, stream);
    link_matrix_release(&matrix);
    return text_buffer_close(&buffer);
}
