/* Graphs over all the frame sizes of a test, such as those that RFC 2544 asks for. */
#include <stdlib.h>
#include <string.h>

#include "app/render/html/parts.h"
#include "app/render/html/plot.h"

enum {
    COLOURS = 8
};

static void add_by_size(const struct result *result, const char *metric, struct result *store)
{
    const double *size = result_find_parameter(result, "frame_size");
    const struct estimate *figure = result_find_metric(result, metric);
    if (size && figure)
        result_series(store, "frame_bytes", metric, *size, *figure);
}

/* A figure of each result against its frame size. */
static struct result_series by_size(const struct results *sweep, const char *metric,
                                    struct result *store)
{
    const size_t index = store->series_count;
    for (size_t i = 0; i < sweep->count; i++)
        add_by_size(sweep->items[i], metric, store);
    return store->series[index];
}

static void include(struct plot *plot, const struct result_series *series)
{
    axis_include(&plot->x, 0);
    plot_include(plot, series);
}

static void draw_curve(const struct plot *plot, const struct result_series *series,
                       const char *colour)
{
    char line[32] = "";
    text_append(line, sizeof(line), "coloured %s", colour);
    for (size_t i = 0; i < series->count; i++) {
        const struct series_point *at = &series->points[i];
        if (i > 0)
            plot_line(plot, line, at[-1].x, at->x, at[-1].y.value, at->y.value);
        plot_line(plot, line, at->x, at->x, at->y.low, at->y.high);
        plot_dot(plot, colour, at->x, at->y.value);
    }
}

static const struct size_plot {
    const char *test;
    const char *title;
    const char *label;
    const char *metric;
    const char *key;
    const char *other_metric;
    const char *other_key;
} size_plots[] = {
    {"throughput", "Throughput against frame size", "rate", "throughput_pps", "throughput",
     "theoretical_pps", "theoretical limit"},
    {"latency", "Latency against frame size", "latency", "latency_ns", "mean", "latency_max_ns",
     "most"},
};

static void plot_by_size(struct markup *markup, const struct results *sweep,
                         const struct size_plot *of)
{
    struct results scratch = {0};
    struct result *store = results_add(&scratch, of->test);
    const struct result_series curve = by_size(sweep, of->metric, store);
    const struct result_series other = by_size(sweep, of->other_metric, store);
    struct plot plot = {markup, axis_for("frame size", "frame_bytes"),
                        axis_for(of->label, of->metric), .wide = true};
    if (curve.count > 0) {
        include(&plot, &curve);
        include(&plot, &other);
        plot_begin(&plot, of->title);
        draw_curve(&plot, &other, "before");
        draw_curve(&plot, &curve, "data");
        plot_caption(&plot);
        plot_key(&plot, "data", of->key);
        plot_key(&plot, "before", of->other_key);
        plot_end(&plot, "A stroke through a point shows its bounds.");
    }
    results_release(&scratch);
}

static struct figure_text colour_of(size_t index)
{
    struct figure_text colour = {""};
    text_append(colour.text, sizeof(colour.text), "t%zu", index % COLOURS);
    return colour;
}

static void plot_loss(struct markup *markup, const struct results *sweep)
{
    struct plot plot = {markup, axis_for("offered, of line rate", "offered_percent"),
                        axis_for("frames lost", "loss_percent"), .wide = true};
    size_t points = 0;
    for (size_t i = 0; i < sweep->count; i++) {
        include(&plot, sweep->items[i]->series);
        points += sweep->items[i]->series->count;
    }
    if (points == 0)
        return;
    axis_include(&plot.x, 100);
    plot_begin(&plot, "Loss against offered rate");
    for (size_t i = 0; i < sweep->count; i++)
        draw_curve(&plot, sweep->items[i]->series, colour_of(i).text);
    plot_caption(&plot);
    for (size_t i = 0; i < sweep->count; i++)
        plot_key(&plot, colour_of(i).text, result_point_label(sweep->items[i]).text);
    plot_end(&plot, "A stroke shows lost frames that may not be the DUT's. Curves that agree hide "
                    "each other.");
}

void plot_forwarding(struct markup *markup, const struct results *sweep)
{
    const char *test = sweep->items[0]->name;
    for (size_t i = 0; i < COUNT_OF(size_plots); i++)
        if (strcmp(test, size_plots[i].test) == 0)
            plot_by_size(markup, sweep, &size_plots[i]);
    if (strcmp(test, "frame-loss") == 0)
        plot_loss(markup, sweep);
}

static int by_x(const void *a, const void *b)
{
    const struct series_point *left = a;
    const struct series_point *right = b;
    return (left->x > right->x) - (left->x < right->x);
}

void plot_sweep_compared(struct markup *markup, const struct result_pair *const *pairs,
                         size_t count, const struct metric_description *metric)
{
    struct results scratch = {0};
    struct result_series curves[2];
    struct plot plot = {markup, axis_for("frame size", "frame_bytes"),
                        .y = axis_for(metric->label, metric->name)};
    for (size_t side = 0; side < COUNT_OF(curves); side++) {
        struct result *store = results_add(&scratch, "");
        for (size_t i = 0; i < count; i++) {
            const struct result *result = side == 0 ? pairs[i]->old : pairs[i]->new;
            if (result && result_own_subject(result).text[0] == '\0')
                add_by_size(result, metric->name, store);
        }
        curves[side] = store->series[0];
        if (curves[side].count > 0)
            qsort(curves[side].points, curves[side].count, sizeof(*curves[side].points), by_x);
        include(&plot, &curves[side]);
    }
    if (curves[1].count > 1) {
        plot_begin(&plot, "At each frame size");
        draw_curve(&plot, &curves[0], "before");
        draw_curve(&plot, &curves[1], "data");
        plot_caption(&plot);
        plot_old_and_new_keys(&plot);
        plot_end(&plot, "A stroke through a point shows its bounds.");
    }
    results_release(&scratch);
}
