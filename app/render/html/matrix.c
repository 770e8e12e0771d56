/* Many runs, or many ports of one device, at a glance. */
#include "app/render/html/parts.h"
#include "app/render/omissions.h"

/* With more tests than this, a row has only its verdict. */
enum {
    MOST_TEST_COLUMNS = 6
};

/* Of each, a row shows the worst. */
static const struct {
    const char *metric;
    const char *heading;
    double sign;
} key_figures[] = {{"response_ns", ">response", 1},
                   {"margin_bytes", ">margin", -1},
                   {"max_cable_m", ">max cable", -1}};

struct matrix {
    struct markup *markup;
    const struct document *document;
    enum grouping rows;
    const char *tests[MOST_TEST_COLUMNS + 1];
    size_t test_count;
    bool has_figure[COUNT_OF(key_figures)];
};

static void find_tests(struct matrix *matrix)
{
    const struct results *all = &matrix->document->results;
    for (size_t i = 0; i < all->count && matrix->test_count <= MOST_TEST_COLUMNS; i++) {
        const char *name = all->items[i]->name;
        bool known = result_is_absent(all->items[i]) || strcmp(name, NOTHING_JUDGED) == 0 ||
                     strcmp(name, UNMEASURED_PORT) == 0 || strcmp(name, POOL_RESULT) == 0;
        for (size_t each = 0; each < matrix->test_count; each++)
            known |= strcmp(matrix->tests[each], name) == 0;
        if (!known)
            matrix->tests[matrix->test_count++] = name;
    }
    if (matrix->test_count > MOST_TEST_COLUMNS)
        matrix->test_count = 0;
}

static const struct estimate *worst_figure(const struct results *row, size_t figure)
{
    const struct estimate *worst = NULL;
    for (size_t i = 0; i < row->count; i++) {
        const struct estimate *each = result_find_metric(row->items[i], key_figures[figure].metric);
        if (each && (!worst || (each->value - worst->value) * key_figures[figure].sign > 0))
            worst = each;
    }
    return worst;
}

static const char *row_name(const struct matrix *matrix, const struct result *result)
{
    return matrix->rows == BY_SOURCE ? result->source : result->device_port;
}

static void write_test_cell(struct markup *markup, const struct results *row, const char *test)
{
    const struct result *worst = NULL;
    for (size_t i = 0; i < row->count; i++)
        if (strcmp(row->items[i]->name, test) == 0 &&
            (!worst || result_weight(row->items[i]) > result_weight(worst)))
            worst = row->items[i];
    markup_open(markup, "td");
    if (worst)
        markup_attribute(markup, "class", "word %s", html_tone(worst));
    markup_text(markup, "%s", worst ? html_tone(worst) : "-");
    markup_close(markup);
}

static void write_row(const struct matrix *matrix, const struct results *row)
{
    struct markup *markup = matrix->markup;
    markup_open(markup, "tr");
    markup_leaf(markup, "td", "%s", row_name(matrix, row->items[0]));
    html_verdict_cell(markup, "td", results_headline(row));
    for (size_t i = 0; i < matrix->test_count; i++)
        write_test_cell(markup, row, matrix->tests[i]);
    for (size_t i = 0; i < COUNT_OF(key_figures); i++) {
        const struct estimate *worst = worst_figure(row, i);
        if (matrix->has_figure[i])
            markup_leaf(markup, "td.number", "%s",
                        worst ? html_about(figure_brief(key_figures[i].metric, *worst)).text : "-");
    }
    markup_close(markup);
}

static void write_troubles(const struct matrix *matrix)
{
    const struct results *all = &matrix->document->results;
    struct markup *markup = matrix->markup;
    if (results_headline(all)->verdict == VERDICT_PASS)
        return;
    markup_leaf(markup, "h2", "What did not pass");
    html_table_begin(markup, "table.summary", NULL);
    for (struct results test = {0}; results_next_group(all, BY_TEST, &test);) {
        const struct result *deciding = results_headline(&test);
        if (result_weight(deciding) <= VERDICT_PASS)
            continue;
        markup_open(markup, "tr");
        markup_leaf(markup, "td", "%s", row_name(matrix, deciding));
        html_verdict_cell(markup, "td", deciding);
        char text[sizeof(struct result_label) + RESULT_TEXT_BYTES] = "";
        if (!result_is_absent(deciding) && strcmp(deciding->name, UNMEASURED_PORT) != 0)
            text_append(text, sizeof(text), "%s: ", result_full_label(deciding).text);
        text_append(text, sizeof(text), "%s", deciding->reason);
        html_prose(markup, "td", text);
        markup_close(markup);
    }
    html_table_end(markup);
}

void html_matrix(struct markup *markup, const struct document *document, enum grouping rows)
{
    const struct results *all = &document->results;
    struct matrix matrix = {markup, document, .rows = rows};
    const char *headings[MOST_TEST_COLUMNS + COUNT_OF(key_figures) + 3] = {
        rows == BY_SOURCE ? "Run" : "Device port", "Verdict"};
    size_t count = 2;
    find_tests(&matrix);
    for (size_t i = 0; i < matrix.test_count; i++)
        headings[count++] = matrix.tests[i];
    for (size_t i = 0; i < COUNT_OF(key_figures); i++) {
        matrix.has_figure[i] = worst_figure(all, i) != NULL;
        if (matrix.has_figure[i])
            headings[count++] = key_figures[i].heading;
    }
    if (rows == BY_DEVICE_PORT)
        markup_leaf(markup, "h2", "Ports");
    html_table_begin(markup, "table", headings);
    for (struct results row = {0}; results_next_group(all, rows, &row);)
        if (row_name(&matrix, row.items[0])[0] != '\0')
            write_row(&matrix, &row);
    html_table_end(markup);
    write_troubles(&matrix);
}
