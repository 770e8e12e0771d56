/* The windows of `gate-schedule`: a row for each priority, across one cycle. */
#include <math.h>
#include <string.h>

#include "app/render/html/parts.h"
#include "app/render/html/plot.h"

enum {
    HEIGHT = 260
};

/* A strip of one priority's row. */
struct strip {
    const struct plot *plot;
    double cycle;
    double bottom;
    double top;
};

/* What lies beyond either end of the cycle is drawn at the other. */
static void draw_part(struct strip strip, const char *style, double from, double to)
{
    for (int turn = -1; turn <= 1; turn++) {
        const double left = fmax(0, from + turn * strip.cycle);
        const double right = fmin(strip.cycle, to + turn * strip.cycle);
        if (right > left)
            plot_box(strip.plot, style, left, right, strip.bottom, strip.top);
    }
}

/* The doubt about each edge shows from under the part that is surely open. */
static void draw_windows(struct strip strip, const char *style, const struct result_series *opens,
                         const struct result_series *closes)
{
    for (size_t i = 0; opens && closes && i < opens->count && i < closes->count; i++) {
        const struct estimate from = opens->points[i].y;
        const struct estimate to = closes->points[i].y;
        if (from.low < from.high || to.low < to.high)
            draw_part(strip, "doubt", from.low, to.high);
        draw_part(strip, style, from.high, to.low);
    }
}

/* Returns whether it has declared windows. */
static bool draw_row(const struct plot *plot, const struct result *result, double cycle)
{
    const double *priority = result_find_parameter(result, "priority");
    const struct result_series *declared = result_find_series(result, "declared_opens_ns");
    if (!priority)
        return false;
    plot_text(plot, "end", 0, *priority + 0.5, figure_format("priority %.0f", *priority).text);
    draw_windows((struct strip){plot, cycle, *priority + 0.35, *priority + 0.85}, "data",
                 result_find_series(result, "opens_ns"), result_find_series(result, "closes_ns"));
    draw_windows((struct strip){plot, cycle, *priority + 0.15, *priority + 0.3}, "held", declared,
                 result_find_series(result, "declared_closes_ns"));
    return declared != NULL;
}

void plot_gates(struct markup *markup, const struct results *priorities)
{
    const struct estimate *cycle = result_find_metric(priorities->items[0], "cycle_ns");
    if (strcmp(priorities->items[0]->name, "gate-schedule") != 0 || !cycle)
        return;
    struct plot plot = {markup, axis_for("time in the cycle", "time_ns"), axis_for(NULL, ""),
                        .wide = true, .height = HEIGHT};
    axis_include(&plot.x, 0);
    /* A cycle that our clock makes a little longer must not add a whole step to the axis. */
    axis_include(&plot.x, cycle->low);
    axis_include(&plot.y, 0);
    axis_include(&plot.y, PRIORITIES);
    plot_begin(&plot, "When each gate is open");
    bool is_declared = false;
    for (size_t i = 0; i < priorities->count; i++)
        is_declared |= draw_row(&plot, priorities->items[i], cycle->value);
    plot_caption(&plot);
    plot_key(&plot, "data", "open");
    plot_key(&plot, "doubt", "unresolved, or open in some cycles");
    if (is_declared)
        plot_key(&plot, "held", "declared");
    plot_end(&plot, "The tester does not share the device's time, so the windows are placed only "
                    "against each other.");
}
