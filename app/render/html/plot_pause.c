/* The two plots of the main job: one pause on a time line, and headroom against what it needs. */
#include <math.h>

#include "app/render/html/parts.h"
#include "app/render/html/plot.h"

enum {
    ROW_PIXELS = 40,
    MOST_SIZES = 64,
    TERM_COLOURS = 8
};

/* Where the frames' size is not one, each is drawn as a stroke. */
static double frame_nanoseconds(const struct result *result)
{
    const double *size = result_find_parameter(result, "frame_size");
    const double *speed = result_find_parameter(result, "speed_bps");
    return size && speed && *speed > 0 ? *size * 8e9 / *speed : 0;
}

static void explain_pause(const struct plot *plot, const struct result_series *frames,
                          double length, bool has_slowest)
{
    const struct series_point *last = &frames->points[frames->count - 1];
    const double step = frames->count > 1 ? last[0].x - last[-1].x : 1;
    char text[384] = "";
    text_append(text, sizeof(text), "Of the valid trials, this one's last frame began latest: %s.",
                figure_with_bounds(frames->y_name, last->y).text);
    if (length > 0 && last->y.high - last->y.low > length)
        text_append(
            text, sizeof(text),
            " The timestamps are coarser than a frame, so gaps and overlaps may be the tester's.");
    if (step > 1)
        text_append(text, sizeof(text), " One frame in %.0f is drawn.", step);
    plot_caption(plot);
    plot_key(plot, "before", "a frame that began before the pause had arrived");
    plot_key(plot, "data", "after it");
    plot_key(plot, "doubt", "bounds of the last frame's start");
    if (has_slowest)
        plot_key(plot, "slowest", "bounds of the slowest response, on which the verdict rests");
    plot_end(plot, text);
}

void plot_pause(struct markup *markup, const struct result *result)
{
    const struct result_series *frames = result_find_series(result, "frame_start_ns");
    const double *limit = result_find_parameter(result, "max_response_ns");
    const struct estimate *slowest = result_find_metric(result, "response_bound_ns");
    if (!frames)
        return;
    const double length = frame_nanoseconds(result);
    const struct estimate last = frames->points[frames->count - 1].y;
    struct plot plot = {markup, axis_for("time from the pause frame's last bit", "_ns"),
                        .y = {.high = 1}, .wide = true, .height = 135};
    axis_include(&plot.x, 0);
    axis_include(&plot.x, frames->points[0].y.value);
    axis_include(&plot.x, last.low);
    axis_include(&plot.x, last.high + length);
    if (slowest)
        axis_include(&plot.x, slowest->high);
    if (limit && *limit < 5 * (plot.x.high - plot.x.low))
        axis_include(&plot.x, *limit);
    plot_begin(&plot, "One pause, at the device's connector");
    plot_box(&plot, "doubt", last.low, last.high, 0, 0.68);
    for (size_t i = 0; i < frames->count; i++) {
        const double start = frames->points[i].y.value;
        plot_box(&plot, start < 0 ? "before" : "data", start, start + length, 0.15, 0.55);
    }
    if (slowest)
        plot_box(&plot, "slowest", slowest->low, slowest->high, 0.02, 0.11);
    plot_text(&plot, "end", plot.x.low, 0.35, "frames");
    plot_mark(&plot, "event", 0, 0, "pause");
    if (limit)
        plot_mark(
            &plot, "limit", *limit, 1,
            figure_format("limit, %s", figure_of_parameter("max_response_ns", *limit).text).text);
    explain_pause(&plot, frames, length, slowest != NULL);
}

/* Nothing is required where the device's delay has no bound, and a bar would say too little. */
static bool has_bars(const struct result *result)
{
    return result->term_count > 0 && result_find_metric(result, "headroom_frames") &&
           result_find_metric(result, "required_frames") &&
           result_find_parameter(result, "frame_size");
}

/* The frames that the device held, as the bytes of wire time that they took to arrive. */
static struct estimate held_wire_bytes(const struct result *result)
{
    const struct estimate frames = *result_find_metric(result, "headroom_frames");
    const double slot = *result_find_parameter(result, "frame_size") + PREAMBLE_AND_GAP_BYTES;
    return (struct estimate){frames.value * slot, frames.low * slot, frames.high * slot};
}

/* Under 1 for a mix of sizes, which needs less room than so much wire time of this size alone. */
static double mix_scale(const struct result *result)
{
    const double slot = *result_find_parameter(result, "frame_size") + PREAMBLE_AND_GAP_BYTES;
    return fmin(1, result_find_metric(result, "required_frames")->value * slot /
                       result_total_of_terms(result));
}

static struct figure_text term_style(size_t index)
{
    return figure_format("term t%zu", index % TERM_COLOURS);
}

static void label_bar(const struct plot *plot, const struct result *result, const char *metric,
                      double x, double y)
{
    const struct figure_text frames =
        html_about(figure_brief(metric, *result_find_metric(result, metric)));
    plot_text(plot, "start", x, y, figure_format("%s frames", frames.text).text);
}

static void draw_bars(const struct plot *plot, const struct result *result, double y)
{
    const struct estimate held = held_wire_bytes(result);
    double x = 0;
    plot_text(plot, "end", 0, y + 0.5, result_point_label(result).text);
    for (size_t i = 0; i < result->term_count; i++) {
        const double bytes = (double)result->terms[i].bytes * mix_scale(result);
        if (bytes > 0)
            plot_box(plot, term_style(i).text, x, x + bytes, y + 0.52, y + 0.86);
        x += bytes;
    }
    plot_box(plot, "held", 0, held.low, y + 0.16, y + 0.48);
    if (held.high > held.low)
        plot_box(plot, "doubt", held.low, held.high, y + 0.16, y + 0.48);
    label_bar(plot, result, "required_frames", x, y + 0.69);
    label_bar(plot, result, "headroom_frames", held.high, y + 0.32);
}

static void draw_headroom(struct markup *markup, const struct results *sweep, const char *title)
{
    const struct result *rows[MOST_SIZES];
    size_t count = 0;
    bool mixed = false;
    struct plot plot = {markup, axis_for("wire time above XOFF", "_bytes"), .wide = true};
    axis_include(&plot.x, 0);
    for (size_t i = 0; i < sweep->count && count < MOST_SIZES; i++) {
        if (!has_bars(sweep->items[i]))
            continue;
        const struct result *row = rows[count++] = sweep->items[i];
        mixed |= mix_scale(row) < 1;
        axis_include(&plot.x, 1.12 * fmax(held_wire_bytes(row).high, result_total_of_terms(row)));
    }
    if (count == 0)
        return;
    plot.y.high = (double)count;
    plot.height = (double)(count + 1) * ROW_PIXELS + 8;
    plot_begin(&plot, title);
    for (size_t i = 0; i < count; i++)
        draw_bars(&plot, rows[i], (double)(count - 1 - i));
    plot_caption(&plot);
    for (size_t i = 0; i < rows[0]->term_count; i++)
        if (rows[0]->terms[i].bytes > 0)
            plot_key(&plot, term_style(i).text, rows[0]->terms[i].label);
    plot_key(&plot, "held", "measured headroom");
    plot_end(&plot, mixed ? "In each pair the lower bar must be at least as long as the upper, "
                            "which is shortened to what the mix of frame sizes needs."
                          : "In each pair the lower bar must be at least as long as the upper.");
}

void plot_headroom(struct markup *markup, const struct results *sweep)
{
    draw_headroom(markup, sweep, "Required and measured headroom, for each frame size");
}

void plot_headroom_compared(struct markup *markup, const struct result *old,
                            const struct result *new)
{
    struct result sides[] = {*old, *new};
    struct result *items[] = {&sides[0], &sides[1]};
    snprintf(sides[0].subject, sizeof(sides[0].subject), "old");
    snprintf(sides[1].subject, sizeof(sides[1].subject), "new");
    draw_headroom(
        markup, &(struct results){items, COUNT_OF(items)},
        figure_format("Required and measured headroom, at %s", result_sized_label(new).text).text);
}
