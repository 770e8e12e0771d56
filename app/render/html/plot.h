/* The frame of a plot in SVG: axes with round ticks, and shapes placed by their values. */
#pragma once

#include <stdbool.h>

#include "app/render/markup.h"
#include "pfc_engine/result/result.h"

struct axis {
    const char *label; /* NULL for an axis with no ticks */
    const char *name;  /* ends in the unit, as a metric's does */
    double low;
    double high;
    bool whole; /* ticks fall on whole numbers */
};

struct plot {
    struct markup *markup;
    struct axis x;
    struct axis y;
    bool wide;     /* it takes the whole width of the page, and not half */
    double height; /* in pixels; 0 for the usual */
};

/* An axis that holds nothing yet. */
struct axis axis_for(const char *label, const char *name);
void axis_include(struct axis *axis, double value);
/* Widens both axes to hold the series, and the upright one to hold 0. */
void plot_include(struct plot *plot, const struct result_series *series);

void plot_begin(struct plot *plot, const char *title);
/* `style` is a class of the style sheet. A shape with a value that is no number is left out. */
void plot_box(const struct plot *plot, const char *style, double x_from, double x_to, double y_from,
              double y_to);
void plot_line(const struct plot *plot, const char *style, double x_from, double x_to,
               double y_from, double y_to);
void plot_dot(const struct plot *plot, const char *style, double x, double y);
void plot_text(const struct plot *plot, const char *style, double x, double y, const char *text);
/* An upright line with a name. Marks in different rows don't write over each other. */
void plot_mark(const struct plot *plot, const char *style, double x, int row, const char *text);
/* Ends the drawing. Keys may follow, and then plot_end(). */
void plot_caption(const struct plot *plot);
void plot_key(const struct plot *plot, const char *style, const char *text);
/* For the styles "before" and "data". */
void plot_old_and_new_keys(const struct plot *plot);
void plot_end(const struct plot *plot, const char *explanation);
