/* The body of a comparison's report: the old run beside the new. */
#include <jansson.h>
#include <stdlib.h>

#include "app/render/comparison.h"
#include "app/render/html/parts.h"
#include "traffic/base/memory.h"

enum {
    MOST_CHANGES = 100,
    MOST_SECTIONS = 40,
    MOST_POINTS = 32
};

static void write_both(struct markup *markup, const char *label, const char *old, const char *new)
{
    if (old[0] == '\0' && new[0] == '\0')
        return;
    markup_open(markup, strcmp(old, new) != 0 ? "tr.differs" : "tr");
    markup_leaf(markup, "th", "%s", label);
    html_prose(markup, "td", old[0] != '\0' ? old : "-");
    html_prose(markup, "td", new[0] != '\0' ? new : "-");
    markup_leaf(markup, "td", "%s", "");
    markup_close(markup);
}

static void write_verdicts(struct markup *markup, const struct result *old,
                           const struct result *new)
{
    const struct result *const sides[] = {old, new};
    markup_open(markup, "tr");
    markup_leaf(markup, "th", "Verdict");
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (sides[i])
            html_verdict_cell(markup, "td", sides[i]);
        else
            markup_leaf(markup, "td", "not run");
    markup_leaf(markup, "td", "%s", "");
    markup_close(markup);
}

static void write_runs(struct markup *markup, const struct document *old,
                       const struct document *new)
{
    markup_leaf(markup, "h2", "The two runs");
    html_table_begin(markup, "table.sides", HEADINGS("", "Old", "New", ""));
    write_verdicts(markup, results_headline(&old->results), results_headline(&new->results));
    write_both(markup, "Title", old->name, new->name);
    write_both(markup, "Device", document_text_at(old->device, "product"),
               document_text_at(new->device, "product"));
    write_both(markup, "Firmware", document_text_at(old->device, "firmware"),
               document_text_at(new->device, "firmware"));
    write_both(markup, "Testbed", html_testbed_in_words(old), html_testbed_in_words(new));
    write_both(markup, "Model", run_record_presets(document_record(old, NULL)).text,
               run_record_presets(document_record(new, NULL)).text);
    write_both(markup, "Started", document_text_at(old->tester, "started"),
               document_text_at(new->tester, "started"));
    write_both(markup, "pfcbench", document_version(old), document_version(new));
    html_table_end(markup);
}

/* `change` is NULL where nothing moved. */
static void write_judgement(struct markup *markup, const struct result *change)
{
    if (!change)
        markup_leaf(markup, "span.verdict measured", "no change");
    else if (change->verdict == VERDICT_FAIL)
        markup_leaf(markup, "span.verdict fail", "REGRESSION");
    else if (change->verdict == VERDICT_PASS)
        markup_leaf(markup, "span.verdict pass", "no regression");
    else
        markup_leaf(markup, "span.verdict inconclusive", "NOT COMPARABLE");
}

static const struct result *either(const struct result_pair *pair)
{
    return pair->new ? pair->new : pair->old;
}

static void write_title(struct markup *markup, const struct result *result)
{
    html_test_title(markup, result);
    if (result->device_port[0] != '\0')
        markup_text(markup, ", on %s", result->device_port);
    if (result->link[0] != '\0')
        markup_text(markup, " (%s)", result->link);
}

static void write_troubles(struct markup *markup, const struct comparison *comparison)
{
    size_t count = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        const struct result *change = comparison->pairs[i].change;
        const struct result *result = either(&comparison->pairs[i]);
        if (!change || change->verdict == VERDICT_PASS || count++ >= MOST_CHANGES)
            continue;
        if (count == 1) {
            markup_leaf(markup, "h2", "What got worse, or can't be compared");
            html_table_begin(markup, "table.summary changes", NULL);
        }
        markup_open(markup, "tr");
        markup_open(markup, "td");
        write_title(markup, result);
        markup_leaf(markup, "div.small", "%s", result_sized_label(result).text);
        markup_close(markup);
        markup_open(markup, "td");
        write_judgement(markup, change);
        markup_close(markup);
        html_prose(markup, "td", change->reason);
        markup_close(markup);
    }
    if (count > 0)
        html_table_end(markup);
    if (count > MOST_CHANGES)
        markup_leaf(markup, "p.small", "result.json has %zu more.", count - MOST_CHANGES);
}

/* The pairs of one test, on one port and priority. */
struct section {
    const struct result_pair *pairs[MOST_POINTS];
    size_t count;
    size_t left_out;
    const struct result_pair *focus; /* the gravest change, or else the point that decides */
};

static bool is_same_test(const struct result *a, const struct result *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->device_port, b->device_port) == 0 &&
           strcmp(a->source, b->source) == 0 &&
           result_swept_priority(a) == result_swept_priority(b);
}

static int interest_of(const struct result_pair *pair)
{
    const int judgement = pair->change ? (int)pair->change->verdict : VERDICT_PASS;
    return 4 * judgement + 2 * (pair->old && pair->new) + either(pair)->decisive;
}

static struct section gather(const struct comparison *comparison, size_t first, bool *taken)
{
    struct section section = {.focus = &comparison->pairs[first]};
    for (size_t i = 0; i < comparison->count; i++) {
        const struct result_pair *pair = &comparison->pairs[i];
        if (!is_same_test(either(pair), either(&comparison->pairs[first])))
            continue;
        taken[i] = true;
        if (interest_of(pair) > interest_of(section.focus))
            section.focus = pair;
        if (section.count < MOST_POINTS)
            section.pairs[section.count++] = pair;
        else
            section.left_out++;
    }
    return section;
}

static struct figure_text figure_of(const struct result *result, const char *metric)
{
    const struct estimate *figure = result ? figure_find(result, metric) : NULL;
    return figure ? figure_with_bounds(metric, *figure) : figure_format("-");
}

static void write_figure(struct markup *markup, const char *label, const struct result_pair *pair,
                         const char *metric)
{
    const enum movement movement =
        pair->old && pair->new ? comparison_movement(pair->old, pair->new, metric) : STAYED;
    static const char *const cells[][2] = {[STAYED] = {"td", ""},
                                           [MOVED] = {"td.word", "changed"},
                                           [GOT_BETTER] = {"td.word pass", "better"},
                                           [GOT_WORSE] = {"td.word fail deciding", "WORSE"}};
    markup_open(markup, movement == STAYED ? "tr" : "tr.differs");
    markup_leaf(markup, "th", "%s", label);
    markup_leaf(markup, "td", "%s", figure_of(pair->old, metric).text);
    markup_leaf(markup, "td", "%s", figure_of(pair->new, metric).text);
    markup_leaf(markup, cells[movement][0], "%s", cells[movement][1]);
    markup_close(markup);
}

static void write_changed_conditions(struct markup *markup, const struct result *old,
                                     const struct result *new)
{
    for (size_t i = 0; i < old->parameter_count; i++) {
        const struct parameter *before = &old->parameters[i];
        const double *after = result_find_parameter(new, before->name);
        if (after && *after != before->value)
            write_both(markup, figure_plain_name(before->name).text,
                       figure_of_parameter(before->name, before->value).text,
                       figure_of_parameter(before->name, *after).text);
    }
}

/* The figures of the summary, and any other that got worse. */
static void write_figures(struct markup *markup, const struct result_pair *pair)
{
    const struct metric_list metrics = metrics_of(either(pair));
    html_table_begin(markup, "table.sides figures",
                     HEADINGS(result_sized_label(either(pair)).text, "Old", "New", ""));
    write_verdicts(markup, pair->old, pair->new);
    write_both(markup, "Finding", pair->old ? pair->old->reason : "",
               pair->new ? pair->new->reason : "");
    if (pair->old && pair->new)
        write_changed_conditions(markup, pair->old, pair->new);
    for (size_t i = 0; i < metrics.count; i++) {
        const struct metric_description *metric = metrics.items[i];
        if (figure_find(either(pair), metric->name) &&
            (metric->place == IN_SUMMARY ||
             (pair->old &&
              pair->new &&comparison_movement(pair->old, pair->new, metric->name) == GOT_WORSE)))
            write_figure(markup, metric->label, pair, metric->name);
    }
    html_table_end(markup);
}

/* The one that says most of how good the result is; or NULL. */
static const struct metric_description *leading_metric(const struct result *result)
{
    const struct metric_list metrics = figures_in(IN_SUMMARY, result);
    const struct metric_description *first = NULL;
    for (size_t i = 0; i < metrics.count; i++) {
        const struct metric_description *metric = metrics.items[i];
        if (metric->leads)
            return metric;
        if (!first && (metric->sense == HIGHER_IS_WORSE || metric->sense == LOWER_IS_WORSE))
            first = metric;
    }
    return first;
}

static void write_points(struct markup *markup, const struct section *section,
                         const struct metric_description *metric)
{
    html_table_begin(markup, "table.sides figures", HEADINGS(metric->label, "Old", "New", ""));
    for (size_t i = 0; i < section->count; i++)
        write_figure(markup, result_sized_label(either(section->pairs[i])).text, section->pairs[i],
                     metric->name);
    html_table_end(markup);
    if (section->left_out > 0)
        markup_leaf(markup, "p.small", "%zu more are not shown.", section->left_out);
}

static void write_section(struct markup *markup, const struct section *section)
{
    const struct result_pair *focus = section->focus;
    const struct result *result = either(focus);
    const struct metric_description *leading = leading_metric(result);
    markup_open(markup, "section");
    markup_open(markup, "h3");
    write_title(markup, result);
    write_judgement(markup, focus->change);
    markup_close(markup);
    write_figures(markup, focus);
    if (section->count > 1 && leading)
        write_points(markup, section, leading);
    if (focus->old && focus->new) {
        plot_headroom_compared(markup, focus->old, focus->new);
        markup_open(markup, "div.beside");
        plot_histograms(markup, focus->new, focus->old);
        plot_series(markup, focus->new, focus->old);
        if (leading)
            plot_sweep_compared(markup, section->pairs, section->count, leading);
        markup_close(markup);
    }
    markup_close(markup);
}

/* The regressions come first, and then the rest of the ports that the new run shows in full. */
static void write_sections(struct markup *markup, const struct comparison *comparison)
{
    bool *taken = memory_zeroed(comparison->count, sizeof(*taken));
    json_t *ports = html_deciding_ports(&comparison->new->results);
    size_t written = 0;
    size_t shown = 0;
    markup_leaf(markup, "h2", "Side by side");
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < comparison->count && written < MOST_SECTIONS; i++) {
            const struct result_pair *pair = &comparison->pairs[i];
            const bool is_due = pass == 0
                                    ? pair->change && pair->change->verdict == VERDICT_FAIL
                                    : json_object_get(ports, either(pair)->device_port) != NULL;
            if (taken[i] || !is_due)
                continue;
            const struct section section = gather(comparison, i, taken);
            write_section(markup, &section);
            shown += section.count + section.left_out;
            written++;
        }
    }
    markup_leaf(markup, "p.small",
                "%zu of the %zu results are shown. Bounds are in brackets. A figure has moved only "
                "if its old and new bounds do not overlap, and one that varies from run to run "
                "only if it also moved by 10%%.",
                shown, comparison->count);
    json_decref(ports);
    free(taken);
}

void html_side_by_side(struct markup *markup, const struct comparison *comparison)
{
    write_runs(markup, comparison->old, comparison->new);
    html_margins_compared(markup, comparison->old, comparison->new);
    write_troubles(markup, comparison);
    write_sections(markup, comparison);
}
