/* The headroom of each link and priority: as a matrix, as a table, and beside an earlier run's. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "app/render/html/parts.h"
#include "traffic/base/memory.h"

/* With more priorities than this, a cell has room only for its margin. */
enum {
    MOST_WIDE_COLUMNS = 4
};

static bool is_headroom(const struct result *result)
{
    return strcmp(result->name, "headroom") == 0;
}

static bool has_priority(const struct result *result, int priority)
{
    const double *own = result_find_parameter(result, "priority");
    return own && *own == priority;
}

/* As the document's `links` would declare the priority; or NULL if it is not lossless. */
static json_t *declare_priority(const struct document *document, int priority)
{
    const struct results *all = &document->results;
    const bool is_listed = strchr(document_text_at(document->device, "lossless"), '0' + priority);
    for (size_t i = 0; i < all->count; i++) {
        const struct estimate *configured =
            result_find_metric(all->items[i], "configured_headroom_bytes");
        if (is_headroom(all->items[i]) && has_priority(all->items[i], priority))
            return json_pack("{si so*}", "priority", priority, "headroom_bytes",
                             configured ? json_real(configured->value) : NULL);
    }
    return is_listed ? json_pack("{si}", "priority", priority) : NULL;
}

static void describe_only_link(const struct document *document, struct link_row *row)
{
    const struct results *all = &document->results;
    row->speed_bps = document->ports[0].speed_bps;
    row->cable_mm = UNSET;
    for (size_t i = 0; i < all->count; i++) {
        const double *cable = result_find_parameter(all->items[i], "cable_m");
        const double *speed = result_find_parameter(all->items[i], "speed_bps");
        if (is_headroom(all->items[i]) && cable && speed && fabs(*cable) + fabs(*speed) < 1e15) {
            row->cable_mm = llround(*cable * 1000);
            row->speed_bps = llround(*speed);
        }
    }
    for (struct results port = {0}; results_next_group(all, BY_DEVICE_PORT, &port);) {
        row->port_count += port.items[0]->device_port[0] != '\0';
        row->measured_count += html_is_measured_port(&port);
    }
    row->coverage[0] = '\0';
    if (row->port_count == 0)
        text_append(row->coverage, sizeof(row->coverage), "Measured on one port of the device.");
    else
        text_append(row->coverage, sizeof(row->coverage),
                    "Measured on %zu of %zu ports; this is the least margin.", row->measured_count,
                    row->port_count);
}

struct link_matrix html_links_of(const struct document *document)
{
    bool has_headroom = false;
    for (size_t i = 0; i < document->results.count; i++)
        has_headroom |= is_headroom(document->results.items[i]);
    if (document->links || !has_headroom || !html_is_of_tests(document))
        return link_matrix_of(document);
    struct document as_link = *document;
    json_t *priorities = json_array();
    for (int priority = 0; priority < PRIORITIES; priority++)
        json_array_append_new(priorities, declare_priority(document, priority));
    as_link.links = json_pack("[{so}]", "priorities", priorities);
    struct link_matrix matrix = link_matrix_of(&as_link);
    json_decref(as_link.links);
    describe_only_link(document, matrix.rows);
    return matrix;
}

/* One cell of a document's matrix. */
struct place {
    const struct document *document;
    const struct link_row *row; /* NULL if the document has no such link */
    int priority;
};

static const struct link_cell *cell_at(struct place place)
{
    return place.row && place.row->cells[place.priority].is_lossless
               ? &place.row->cells[place.priority]
               : NULL;
}

static struct figure_text bytes_text(int64_t bytes)
{
    return bytes == UNSET ? figure_format("-")
                          : figure_format("%s\u00a0B", figure_count((double)bytes).text);
}

/* Of the results with a margin in frames, the one that holds the least share of what it needs. */
static const struct result *tightest(struct place place)
{
    const struct result *found = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < place.document->results.count; i++) {
        const struct result *each = place.document->results.items[i];
        if (!is_headroom(each) || strcmp(each->link, place.row->name) != 0 ||
            !has_priority(each, place.priority))
            continue;
        const struct estimate *margin = result_find_metric(each, "margin_frames");
        const struct estimate *required = result_find_metric(each, "required_frames");
        if (margin && required && result_find_parameter(each, "frame_size") &&
            margin->low / required->high < least) {
            least = margin->low / required->high;
            found = each;
        }
    }
    return found;
}

/* A result that does not know the DUT's cells has its margin only in frames. "" for none. */
static struct figure_text margin_text(struct place place)
{
    const int64_t bytes = cell_at(place)->margin_bytes;
    if (bytes != UNSET)
        return figure_format("%s %s", bytes_text(llabs(bytes)).text, bytes < 0 ? "short" : "spare");
    const struct result *result = tightest(place);
    if (!result)
        return (struct figure_text){""};
    const double frames = result_find_metric(result, "margin_frames")->low;
    return figure_format("%s of %s\u00a0B %s", figure_exact("_frames", fabs(frames)).text,
                         figure_count(*result_find_parameter(result, "frame_size")).text,
                         frames < 0 ? "short" : "spare");
}

static void write_outcome(struct markup *markup, struct place place)
{
    const struct link_cell *cell = cell_at(place);
    if (!cell->is_measured) {
        markup_leaf(markup, "span.verdict", "NOT MEASURED");
        if (cell->calculated[0] != '\0')
            markup_leaf(markup, "span.margin", "calculated: %s", cell->calculated);
        return;
    }
    const struct figure_text margin = margin_text(place);
    html_verdict(markup, cell->worst);
    markup_leaf(markup, "span.margin", "%s",
                margin.text[0] != '\0' ? margin.text : "no margin found");
}

static void write_figure(struct markup *markup, const char *label, int64_t bytes)
{
    if (bytes != UNSET)
        markup_leaf(markup, "span", "%s %s ", label, bytes_text(bytes).text);
}

static bool asks_for_more(const struct link_cell *cell)
{
    return cell->is_measured ? cell->margin_bytes != UNSET && cell->margin_bytes < 0
                             : strcmp(cell->calculated, verdict_name(VERDICT_PASS)) != 0;
}

static void write_cell(struct markup *markup, struct place place, bool with_figures)
{
    const struct link_cell *cell = cell_at(place);
    markup_open(markup, "td");
    markup_attribute(markup, "class", "cell %s",
                     !cell               ? "blank"
                     : cell->is_measured ? html_tone(cell->worst)
                                         : "unmeasured");
    if (cell)
        write_outcome(markup, place);
    else
        markup_text(markup, "%s", place.row ? "not lossless" : "not in this run");
    if (cell && with_figures) {
        markup_open(markup, "div.small");
        if (cell->is_measured && result_weight(cell->worst) > VERDICT_PASS &&
            !is_headroom(cell->worst) && !asks_for_more(cell))
            markup_leaf(markup, "span.deciding", "in %s ", cell->worst->name);
        write_figure(markup, "configured", cell->configured_bytes);
        write_figure(markup, "measured", cell->measured_bytes);
        write_figure(markup, "recommended", asks_for_more(cell) ? cell->recommended_bytes : UNSET);
        markup_close(markup);
    }
    markup_close(markup);
}

static struct figure_text link_text(const struct link_row *row)
{
    return figure_format("%s%s%s", speed_text(row->speed_bps).text,
                         row->cable_mm == UNSET ? "" : ", ",
                         row->cable_mm == UNSET ? "" : length_text(row->cable_mm).text);
}

static void write_link(struct markup *markup, const struct link_row *row)
{
    markup_leaf(markup, "b", "%s ", row->name[0] != '\0' ? row->name : link_text(row).text);
    if (row->name[0] != '\0')
        markup_leaf(markup, "span.small", "%s", link_text(row).text);
}

/* What was not measured comes after what did not pass, and before what did. */
static int weight_of(const struct link_row *row)
{
    int heaviest = 0;
    for (const struct link_cell *cell = row->cells; cell < row->cells + PRIORITIES; cell++)
        if (cell->is_lossless)
            heaviest = (int)max_i64(heaviest, cell->is_measured ? result_weight(cell->worst)
                                                                : VERDICT_UNSUPPORTED);
    return heaviest;
}

static bool is_among_worst(const struct link_matrix *links, size_t row, size_t most_rows)
{
    const int weight = weight_of(&links->rows[row]);
    size_t ahead = 0;
    for (size_t i = 0; i < links->row_count; i++)
        ahead += weight_of(&links->rows[i]) + (i < row) > weight;
    return ahead < most_rows;
}

void html_margins(struct markup *markup, const struct document *document,
                  const struct link_matrix *links, size_t most_rows)
{
    struct figure_text names[PRIORITIES];
    const char *headings[PRIORITIES + 2] = {"Link in production"};
    int priorities[PRIORITIES];
    size_t columns = 0;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        if (!(links->priorities >> priority & 1))
            continue;
        names[priority] = figure_format("Priority %d", priority);
        priorities[columns++] = priority;
        headings[columns] = names[priority].text;
    }
    markup_leaf(markup, "h2", "Headroom margin");
    html_table_begin(markup, columns > MOST_WIDE_COLUMNS ? "table.margins narrow" : "table.margins",
                     headings);
    for (size_t i = 0; i < links->row_count; i++) {
        if (!is_among_worst(links, i, most_rows))
            continue;
        markup_open(markup, "tr");
        markup_open(markup, "td");
        write_link(markup, &links->rows[i]);
        html_prose(markup, "div.small brief", html_first_sentence(links->rows[i].coverage).text);
        markup_close(markup);
        for (size_t each = 0; each < columns; each++)
            write_cell(markup, (struct place){document, &links->rows[i], priorities[each]},
                       columns <= MOST_WIDE_COLUMNS);
        markup_close(markup);
    }
    html_table_end(markup);
    if (links->row_count > most_rows)
        markup_leaf(
            markup, "p.small",
            "These are the worst %zu of the %zu kinds of link. The following pages have them all.",
            most_rows, links->row_count);
}

static void write_priority_in_full(struct markup *markup, struct place place)
{
    const struct link_cell *cell = cell_at(place);
    const int64_t figures[] = {cell->configured_bytes, cell->measured_bytes, cell->needed_bytes,
                               cell->recommended_bytes};
    markup_open(markup, "tr");
    markup_leaf(markup, "td", "%d", place.priority);
    markup_leaf(markup, "td", "%s", cell->buffer_profile);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        markup_leaf(markup, "td.number", "%s", bytes_text(figures[i]).text);
    markup_open(markup, "td");
    write_outcome(markup, place);
    markup_close(markup);
    markup_close(markup);
    if (cell->is_measured || cell->calculated_reason[0] == '\0')
        return;
    markup_open(markup, "tr.why");
    markup_open(markup, "td");
    markup_attribute(markup, "colspan", "7");
    markup_text(markup, "Calculated from the configuration: %s", cell->calculated_reason);
    markup_close(markup);
    markup_close(markup);
}

void html_links(struct markup *markup, const struct document *document,
                const struct link_matrix *links)
{
    markup_leaf(markup, "h2", "Kinds of link");
    for (const struct link_row *row = links->rows; row != END_OF(links->rows, links->row_count);
         row++) {
        markup_open(markup, "div.whole");
        markup_open(markup, "p");
        write_link(markup, row);
        html_prose(markup, "span.small block", row->coverage);
        markup_close(markup);
        html_table_begin(markup, "table.link",
                         HEADINGS("Priority", "Buffer profile", ">Configured", ">Measured",
                                  ">Needed", ">Recommended", "Verdict"));
        for (int priority = 0; priority < PRIORITIES; priority++)
            if (row->cells[priority].is_lossless)
                write_priority_in_full(markup, (struct place){document, row, priority});
        html_table_end(markup);
        markup_close(markup);
    }
    markup_leaf(
        markup, "p.small",
        "All are in bytes of the buffer. \"Measured\" is the least that the port was seen to "
        "have, \"Needed\" is the most that can arrive after XOFF, and the margin is their "
        "difference. \"Recommended\" is the headroom to configure, which also allows for "
        "how much the thresholds move.");
}

static const struct link_row *row_named(const struct link_matrix *links, const char *name)
{
    for (size_t i = 0; i < links->row_count; i++)
        if (strcmp(links->rows[i].name, name) == 0)
            return &links->rows[i];
    return NULL;
}

static void write_old_and_new(struct markup *markup, struct place old, struct place new)
{
    for (int priority = 0; priority < PRIORITIES; priority++) {
        old.priority = new.priority = priority;
        if (!cell_at(old) && !cell_at(new))
            continue;
        markup_open(markup, "tr");
        markup_open(markup, "td");
        write_link(markup, new.row ? new.row : old.row);
        markup_leaf(markup, "div.small", "priority %d", priority);
        markup_close(markup);
        write_cell(markup, old, true);
        write_cell(markup, new, true);
        markup_close(markup);
    }
}

void html_margins_compared(struct markup *markup, const struct document *old,
                           const struct document *new)
{
    struct link_matrix before = html_links_of(old);
    struct link_matrix after = html_links_of(new);
    if (before.row_count + after.row_count > 0) {
        markup_leaf(markup, "h2", "Headroom margin");
        html_table_begin(markup, "table.margins compared",
                         HEADINGS("Link in production", "Old", "New"));
        for (size_t i = 0; i < after.row_count; i++)
            write_old_and_new(markup,
                              (struct place){old, row_named(&before, after.rows[i].name), 0},
                              (struct place){new, &after.rows[i], 0});
        for (size_t i = 0; i < before.row_count; i++)
            if (!row_named(&after, before.rows[i].name))
                write_old_and_new(markup, (struct place){old, &before.rows[i], 0},
                                  (struct place){new, NULL, 0});
        html_table_end(markup);
    }
    link_matrix_release(&before);
    link_matrix_release(&after);
}
