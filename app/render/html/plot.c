#include "app/render/html/plot.h"

#include <math.h>
#include <string.h>

#include "app/render/figures.h"

/* In pixels. */
enum {
    HALF_WIDTH = 420,
    FULL_WIDTH = 860,
    USUAL_HEIGHT = 230,
    LEFT = 62,
    RIGHT = 18,
    TOP = 10,
    BOTTOM = 38,
    TEXT_HEIGHT = 13,
    MOST_TICKS = 12
};

struct ticks {
    double step;
    double divisor;
    const char *unit;
};

struct axis axis_for(const char *label, const char *name)
{
    return (struct axis){label, name, INFINITY, -INFINITY, false};
}

void axis_include(struct axis *axis, double value)
{
    if (!isfinite(value))
        return;
    axis->low = fmin(axis->low, value);
    axis->high = fmax(axis->high, value);
}

void plot_include(struct plot *plot, const struct result_series *series)
{
    axis_include(&plot->y, 0);
    for (size_t i = 0; i < series->count; i++) {
        axis_include(&plot->x, series->points[i].x);
        axis_include(&plot->y, series->points[i].y.low);
        axis_include(&plot->y, series->points[i].y.high);
    }
}

static void choose_unit(const struct axis *axis, struct ticks *ticks)
{
    const struct unit_description *unit = figure_unit(axis->name);
    const double largest = fmax(axis->high, -axis->low);
    ticks->unit = unit->symbols[0];
    for (size_t up = 1;
         up < COUNT_OF(unit->symbols) && unit->symbols[up] && largest >= 2000 * ticks->divisor;
         up++) {
        ticks->divisor *= 1000;
        ticks->unit = unit->symbols[up];
    }
}

/* Widens the axis to round numbers. */
static struct ticks settle(struct axis *axis, double wanted)
{
    struct ticks ticks = {.divisor = 1};
    if (!isfinite(axis->high - axis->low))
        axis->low = axis->high = 0;
    if (axis->high <= axis->low)
        axis->high = axis->low + fmax(1, fabs(axis->low) / 10);
    if (!axis->label)
        return ticks;
    const double rough = (axis->high - axis->low) / wanted;
    const double decade = pow(10, floor(log10(rough)));
    const double leading = rough / decade;
    ticks.step = decade * (leading > 5 ? 10 : leading > 2 ? 5 : leading > 1 ? 2 : 1);
    ticks.step = axis->whole ? fmax(1, ticks.step) : ticks.step;
    axis->low = floor(axis->low / ticks.step) * ticks.step;
    axis->high = ceil(axis->high / ticks.step) * ticks.step;
    choose_unit(axis, &ticks);
    return ticks;
}

static double width_of(const struct plot *plot)
{
    return plot->wide ? FULL_WIDTH : HALF_WIDTH;
}

static double share_of(const struct axis *axis, double value)
{
    return fmin(1, fmax(0, (value - axis->low) / (axis->high - axis->low)));
}

static double across(const struct plot *plot, double x)
{
    return LEFT + share_of(&plot->x, x) * (width_of(plot) - LEFT - RIGHT);
}

static double down(const struct plot *plot, double y)
{
    return TOP + (1 - share_of(&plot->y, y)) * (plot->height - TOP - BOTTOM);
}

static void open_shape(const struct plot *plot, const char *element, const char *style,
                       const char *const *names, const double *pixels)
{
    markup_open(plot->markup, element);
    markup_attribute(plot->markup, "class", "%s", style);
    for (size_t i = 0; names[i]; i++)
        markup_attribute(plot->markup, names[i], "%.1f", pixels[i]);
}

static void text_at(const struct plot *plot, const char *style, double left, double top,
                    const char *text)
{
    open_shape(plot, "text", style, (const char *const[]){"x", "y", NULL}, (double[]){left, top});
    markup_text(plot->markup, "%s", text);
    markup_close(plot->markup);
}

static struct figure_text tick_text(struct ticks ticks, double value)
{
    const double step = ticks.step / ticks.divisor;
    if (step >= 1)
        return figure_count(value / ticks.divisor);
    return figure_format("%.*f", (int)fmin(9, ceil(-log10(step) - 1e-9)),
                         fabs(value) < ticks.step / 2 ? 0 : value / ticks.divisor);
}

static void draw_axis(const struct plot *plot, const struct axis *axis, struct ticks ticks)
{
    const bool upright = axis == &plot->y;

    for (int i = 0; i <= MOST_TICKS; i++) {
        const double at = axis->low + i * ticks.step;
        if (at > axis->high + ticks.step / 2)
            break;
        if (upright) {
            plot_line(plot, "grid", plot->x.low, plot->x.high, at, at);
            text_at(plot, "end", LEFT - 6, down(plot, at) + 4, tick_text(ticks, at).text);
        } else {
            plot_line(plot, "grid", at, at, plot->y.low, plot->y.high);
            text_at(plot, "middle", across(plot, at), plot->height - BOTTOM + TEXT_HEIGHT + 2,
                    tick_text(ticks, at).text);
        }
    }
    const struct figure_text label =
        ticks.unit ? figure_format("%s (%s)", axis->label, ticks.unit + (ticks.unit[0] == ' '))
                   : figure_format("%s", axis->label);
    markup_open(plot->markup, "g");
    if (upright)
        markup_attribute(plot->markup, "transform", "rotate(-90)");
    text_at(plot, "middle",
            upright ? -(plot->height + TOP - BOTTOM) / 2 : (width_of(plot) + LEFT - RIGHT) / 2,
            upright ? TEXT_HEIGHT : plot->height - 5, label.text);
    markup_close(plot->markup);
}

void plot_begin(struct plot *plot, const char *title)
{
    const struct ticks x = settle(&plot->x, plot->wide ? 10 : 6);
    const struct ticks y = settle(&plot->y, 5);
    plot->height = plot->height > 0 ? plot->height : USUAL_HEIGHT;
    markup_open(plot->markup, plot->wide ? "figure.wide" : "figure");
    markup_leaf(plot->markup, "h4", "%s", title);
    markup_open(plot->markup, "svg");
    markup_attribute(plot->markup, "viewBox", "0 0 %.0f %.0f", width_of(plot), plot->height);
    markup_attribute(plot->markup, "role", "img");
    markup_attribute(plot->markup, "aria-label", "%s", title);
    if (plot->x.label)
        draw_axis(plot, &plot->x, x);
    if (plot->y.label)
        draw_axis(plot, &plot->y, y);
    plot_line(plot, "axis", plot->x.low, plot->x.high, plot->y.low, plot->y.low);
}

void plot_box(const struct plot *plot, const char *style, double x_from, double x_to, double y_from,
              double y_to)
{
    if (!isfinite(x_from + x_to + y_from + y_to))
        return;
    const double height = fmax(1.5, down(plot, y_from) - down(plot, y_to));
    open_shape(plot, "rect", style, (const char *const[]){"x", "y", "width", "height", NULL},
               (double[]){across(plot, x_from), down(plot, y_from) - height,
                          fmax(1, across(plot, x_to) - across(plot, x_from)), height});
    markup_close(plot->markup);
}

void plot_line(const struct plot *plot, const char *style, double x_from, double x_to,
               double y_from, double y_to)
{
    if (!isfinite(x_from + x_to + y_from + y_to))
        return;
    open_shape(
        plot, "line", style, (const char *const[]){"x1", "x2", "y1", "y2", NULL},
        (double[]){across(plot, x_from), across(plot, x_to), down(plot, y_from), down(plot, y_to)});
    markup_close(plot->markup);
}

void plot_dot(const struct plot *plot, const char *style, double x, double y)
{
    if (!isfinite(x + y))
        return;
    open_shape(plot, "circle", style, (const char *const[]){"cx", "cy", "r", NULL},
               (double[]){across(plot, x), down(plot, y), 2.2});
    markup_close(plot->markup);
}

void plot_text(const struct plot *plot, const char *style, double x, double y, const char *text)
{
    text_at(plot, style, across(plot, x) + (strcmp(style, "end") == 0 ? -6 : 6), down(plot, y) + 4,
            text);
}

void plot_mark(const struct plot *plot, const char *style, double x, int row, const char *text)
{
    if (!(x >= plot->x.low && x <= plot->x.high))
        return;
    const bool leftwards = across(plot, x) + 6.0 * (double)strlen(text) > width_of(plot);
    plot_line(plot, style, x, x, plot->y.low, plot->y.high);
    text_at(plot, leftwards ? "mark end" : "mark", across(plot, x) + (leftwards ? -4 : 4),
            TOP + TEXT_HEIGHT * (row + 1) - 2, text);
}

void plot_caption(const struct plot *plot)
{
    markup_close(plot->markup);
    markup_open(plot->markup, "figcaption");
}

void plot_key(const struct plot *plot, const char *style, const char *text)
{
    markup_open(plot->markup, "span.key");
    markup_open(plot->markup, "b");
    markup_attribute(plot->markup, "class", "%s", style);
    markup_close(plot->markup);
    markup_text(plot->markup, "%s", text);
    markup_close(plot->markup);
}

void plot_old_and_new_keys(const struct plot *plot)
{
    plot_key(plot, "before", "old");
    plot_key(plot, "data", "new");
}

void plot_end(const struct plot *plot, const char *explanation)
{
    if (explanation[0] != '\0')
        markup_leaf(plot->markup, "p", "%s", explanation);
    markup_close(plot->markup);
    markup_close(plot->markup);
}
