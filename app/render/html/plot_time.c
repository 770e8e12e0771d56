/* What `generate` measured over time: a plot for each quantity, with a line for each result. */
#include <string.h>

#include "app/render/html/parts.h"
#include "app/render/html/plot.h"

enum {
    HEIGHT = 170,
    MOST_POINTS = 128 /* more than a run writes */
};

static const struct quantity_over_time {
    const char *name;
    const char *title;
    const char *label;
    bool is_shown_at_0;
} quantities[] = {
    {"tx_pps", "Rate sent", "sent", true},
    {"rx_pps", "Rate received", "received", false},
    {"lost_frames", "Frames lost so far", "lost", true},
    {"xoff_pps", "XOFFs from the DUT", "XOFFs", true},
    {"latency_mean_ns", "Mean latency", "latency", true},
    {"latency_max_ns", "Greatest latency", "latency", true},
};

static const char *const colours[] = {"t2", "t3", "t5", "t6", "t1", "t4", "t0", "t7"};

bool plot_is_over_time(const struct result *result)
{
    return strcmp(result->name, "generate") == 0 || strcmp(result->name, "stream") == 0 ||
           strcmp(result->name, "replay") == 0;
}

/* Whether the result has no other point between this one and the one before. Latency has no point
 * for a time in which nothing arrived, and its line breaks there. */
static bool follows_on(const struct result *result, const struct result_series *series,
                       size_t point)
{
    const struct result_series *all = &result->series[0];
    if (point == 0 || point == series->count)
        return false;
    for (size_t i = 0; i < all->count && i < MOST_POINTS; i++)
        if (all->points[i].x > series->points[point - 1].x &&
            all->points[i].x < series->points[point].x)
            return false;
    return true;
}

static void draw_line(const struct plot *plot, const struct result *result, const char *colour)
{
    const struct result_series *series = result_find_series(result, plot->y.name);
    char style[32] = "";
    text_append(style, sizeof(style), "coloured %s", colour);
    for (size_t i = 0; series && i < series->count; i++) {
        const struct series_point *at = &series->points[i];
        if (follows_on(result, series, i))
            plot_line(plot, style, at[-1].x, at->x, at[-1].y.value, at->y.value);
        else if (!follows_on(result, series, i + 1))
            plot_dot(plot, colour, at->x, at->y.value);
    }
}

static void draw(struct markup *markup, const struct results *lines,
                 const struct quantity_over_time *quantity)
{
    struct plot plot = {markup, axis_for("time", "time_ns"),
                        axis_for(quantity->label, quantity->name), .height = HEIGHT};
    for (size_t i = 0; i < lines->count; i++) {
        const struct result_series *series = result_find_series(lines->items[i], quantity->name);
        for (size_t point = 0; series && point < series->count; point++) {
            axis_include(&plot.x, series->points[point].x);
            axis_include(&plot.y, series->points[point].y.value);
        }
    }
    if (plot.y.high < 0 || (plot.y.high == 0 && !quantity->is_shown_at_0))
        return;
    axis_include(&plot.x, 0);
    axis_include(&plot.y, 0);
    plot.y.whole = true;
    plot_begin(&plot, quantity->title);
    for (size_t i = 0; i < lines->count; i++)
        draw_line(&plot, lines->items[i], colours[i]);
    plot_caption(&plot);
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i]->subject[0] != '\0' &&
            result_find_series(lines->items[i], quantity->name))
            plot_key(&plot, colours[i], lines->items[i]->subject);
    plot_end(&plot, "");
}

void plot_over_time(struct markup *markup, const struct results *test)
{
    struct result *items[COUNT_OF(colours)];
    struct results lines = {items, 0};
    for (size_t i = 0; i < test->count && lines.count < COUNT_OF(items); i++)
        if (plot_is_over_time(test->items[i]) && test->items[i]->series_count > 0)
            items[lines.count++] = test->items[i];
    if (lines.count == 0)
        return;
    markup_open(markup, "div.beside");
    for (size_t i = 0; i < COUNT_OF(quantities); i++)
        draw(markup, &lines, &quantities[i]);
    markup_close(markup);
    if (lines.count < test->count)
        markup_leaf(markup, "p.small", "The plots show the worst %zu of the %zu streams.",
                    lines.count, test->count);
}
