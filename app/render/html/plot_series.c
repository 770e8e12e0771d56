/* Histograms, and one quantity against another. */
#include <ctype.h>
#include <math.h>

#include "app/render/html/parts.h"
#include "app/render/html/plot.h"

/* Under this Pmax, the slope of an ECN curve can't be seen beside its step to 100%. */
#define FLAT_RAMP_PERCENT 25

struct wording {
    const char *name;
    const char *title;
    const char *label;
    const char *limit;   /* the parameter that limits it, or NULL */
    const char *counted; /* what a histogram counts */
};

static struct wording wording_for(const char *name, struct figure_text *plain)
{
    static const struct wording known[] = {
        {"response_ns", "Response", "response", "max_response_ns", "trials"},
        {"jitter_ns", "Cyclic jitter", "jitter", "max_jitter_ns", "cycles"},
        {"latency_ns", "Latency", "latency", "max_latency_ns", "frames"},
        {"margin_frames", "Margin against cable length", "to spare", NULL, "count"},
        {"marked_percent", "ECN curve", "frames marked", NULL, "count"},
        {"silence_ns", "Silence against the pause asked for", "silence", NULL, "pauses"},
        {"share_percent", "Each sender's share", "share", NULL, "count"},
        {"share_error_percent", "Convergence", "furthest from fair", NULL, "count"},
        {"rate_bps", "Rate over time", "rate", NULL, "count"},
        {"xoff_bytes", "XOFF point of each account", "XOFF at", NULL, "count"},
        {"headroom_bytes", "Headroom of each account", "headroom", NULL, "count"},
        {"cable_m", "", "cable", NULL, "count"},
        {"depth_bytes", "", "queue depth", NULL, "count"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(known[i].name, name) == 0)
            return known[i];
    *plain = figure_plain_name(name);
    return (struct wording){name, plain->text, plain->text, NULL, "count"};
}

static void explain_histogram(const struct plot *plot, const struct result_distribution *of,
                              const double *limit, bool has_old)
{
    static const char *const names[DISTRIBUTION_PERCENTILES] = {"least", "median", NULL, "99%",
                                                                "most"};
    char text[1024] = "";
    text_append(text, sizeof(text), "%s", has_old ? "In the new run: " : "");
    for (size_t i = 0; i < DISTRIBUTION_PERCENTILES; i++)
        if (names[i])
            text_append(text, sizeof(text), "%s%s %s", i > 0 ? ", " : "", names[i],
                        figure_with_bounds(of->name, of->percentiles[i].estimate).text);
    text_append(text, sizeof(text), ".");
    if (of->percentiles[0].estimate.low != of->percentiles[0].estimate.high)
        text_append(text, sizeof(text),
                    " Each is only known within bounds, so the spread includes the measurement's.");
    if (limit && (*limit > plot->x.high || *limit < plot->x.low))
        text_append(text, sizeof(text), " The limit, %s, is off the scale.",
                    figure_of_parameter(of->name, *limit).text);
    text[0] = (char)toupper((unsigned char)text[0]);
    plot_caption(plot);
    if (has_old)
        plot_old_and_new_keys(plot);
    plot_end(plot, text);
}

static void include_bins(struct plot *plot, const struct result_distribution *of)
{
    axis_include(&plot->x, of->first_edge);
    axis_include(&plot->x, of->first_edge + of->bin_width * DISTRIBUTION_BINS);
    for (size_t i = 0; i < DISTRIBUTION_BINS; i++)
        axis_include(&plot->y, (double)of->counts[i]);
}

static void draw_bins(const struct plot *plot, const struct result_distribution *of,
                      const char *style)
{
    for (size_t i = 0; i < DISTRIBUTION_BINS; i++) {
        const double from = of->first_edge + (double)i * of->bin_width;
        if (of->counts[i] > 0)
            plot_box(plot, style, from, from + 0.92 * of->bin_width, 0, (double)of->counts[i]);
    }
}

static const struct result_distribution *find_distribution(const struct result *result,
                                                           const char *name)
{
    for (size_t i = 0; result && i < result->distribution_count; i++)
        if (strcmp(result->distributions[i].name, name) == 0)
            return &result->distributions[i];
    return NULL;
}

static void plot_histogram(struct markup *markup, const struct result *result,
                           const struct result_distribution *of,
                           const struct result_distribution *old)
{
    struct figure_text plain;
    const struct wording wording = wording_for(of->name, &plain);
    const double *limit = wording.limit ? result_find_parameter(result, wording.limit) : NULL;
    struct plot plot = {markup, axis_for(wording.label, of->name),
                        .y = axis_for(wording.counted, "")};
    const double width = of->bin_width * DISTRIBUTION_BINS;
    plot.y.whole = true;
    axis_include(&plot.y, 0);
    include_bins(&plot, of);
    if (old)
        include_bins(&plot, old);
    if (limit && fabs(*limit - of->first_edge - width / 2) < 2 * width)
        axis_include(&plot.x, *limit);
    plot_begin(&plot, wording.title);
    if (old)
        draw_bins(&plot, old, "before");
    draw_bins(&plot, of, old ? "data translucent" : "data");
    if (limit)
        plot_mark(&plot, "limit", *limit, 0, "limit");
    explain_histogram(&plot, of, limit, old != NULL);
}

void plot_histograms(struct markup *markup, const struct result *result, const struct result *old)
{
    for (size_t i = 0; i < result->distribution_count; i++) {
        const struct result_distribution *each = &result->distributions[i];
        if (figure_has_unit(each->name, "_ns"))
            plot_histogram(markup, result, each, find_distribution(old, each->name));
    }
}

static void mark_metric(const struct plot *plot, const struct result *result, const char *metric,
                        int row, const char *name)
{
    const struct estimate *estimate = result_find_metric(result, metric);
    if (estimate)
        plot_mark(
            plot, "event", estimate->value, row,
            figure_format("%s %s", name, html_about(figure_brief(metric, *estimate)).text).text);
}

/* Returns the explanation. */
static const char *annotate(const struct plot *plot, const struct result *result)
{
    const double *cable = result_find_parameter(result, "cable_m");
    const struct estimate *safe = result_find_metric(result, "max_cable_m");
    if (strcmp(plot->x.name, "depth_bytes") == 0) {
        mark_metric(plot, result, "kmin_bytes", 0, "Kmin");
        mark_metric(plot, result, "kmax_bytes", 1, "Kmax");
    }
    if (strcmp(plot->y.name, "margin_frames") != 0 || !cable)
        return "A stroke through a point shows its bounds.";

    plot_line(plot, "limit", plot->x.low, plot->x.high, 0, 0);
    plot_mark(plot, "event", *cable, 0,
              figure_format("production %s", figure_of_parameter("_m", *cable).text).text);
    if (safe && safe->value > 0)
        mark_metric(plot, result, "max_cable_m", 1, "longest safe");
    return "The measured headroom less what the formula requires at each length. Below zero, "
           "frames can be dropped.";
}

/* Points are joined where x is a quantity, and not the number of a sender or a stream. */
static bool is_joined(const struct result_series *series)
{
    return strchr(series->x_name, '_') || strcmp(series->x_name, "quanta") == 0;
}

static void draw_points(const struct plot *plot, const struct result_series *series,
                        const char *colour)
{
    const struct figure_text trace = figure_format("trace %s", colour);
    const struct figure_text bounds = figure_format("bounds %s", colour);
    for (size_t i = 0; i < series->count; i++) {
        const struct series_point *at = &series->points[i];
        if (i > 0 && is_joined(series) && at->x > at[-1].x)
            plot_line(plot, trace.text, at[-1].x, at->x, at[-1].y.value, at->y.value);
        plot_line(plot, bounds.text, at->x, at->x, at->y.low, at->y.high);
        plot_dot(plot, colour, at->x, at->y.value);
    }
}

static void draw_series(struct markup *markup, const struct result *result,
                        const struct result_series *series, const struct result_series *old,
                        const char *title)
{
    struct figure_text plain[2];
    struct plot plot = {
        markup, axis_for(wording_for(series->x_name, &plain[0]).label, series->x_name),
        .y = axis_for(wording_for(series->y_name, &plain[1]).label, series->y_name)};
    plot.x.whole = !is_joined(series);
    plot.wide = strcmp(series->y_name, "jitter_ns") == 0;
    plot_include(&plot, series);
    if (old)
        plot_include(&plot, old);
    plot_begin(&plot, title);
    if (old)
        draw_points(&plot, old, "before");
    draw_points(&plot, series, "data");
    const char *explanation = annotate(&plot, result);
    plot_caption(&plot);
    if (old)
        plot_old_and_new_keys(&plot);
    plot_end(&plot, explanation);
}

static void draw_ramp(struct markup *markup, const struct result *result,
                      struct result_series curve)
{
    const struct estimate *pmax = result_find_metric(result, "pmax_percent");
    const struct estimate *kmax = result_find_metric(result, "kmax_bytes");
    size_t count = 0;
    while (kmax && count < curve.count && curve.points[count].x < kmax->low)
        count++;
    curve.count = count;
    if (pmax && pmax->high < FLAT_RAMP_PERCENT && count > 1)
        draw_series(markup, result, &curve, NULL, "ECN curve below Kmax");
}

/* A run's own report has other plots for loss and for what changes over time. */
void plot_series(struct markup *markup, const struct result *result, const struct result *old)
{
    for (size_t i = 0; i < result->series_count; i++) {
        const struct result_series *series = &result->series[i];
        struct figure_text plain;
        if (strcmp(series->y_name, "frame_start_ns") == 0 ||
            strcmp(series->x_name, "window") == 0 || series->count < 2 ||
            (!old && (plot_is_over_time(result) || strcmp(series->y_name, "loss_percent") == 0)))
            continue;
        draw_series(markup, result, series, old ? result_find_series(old, series->y_name) : NULL,
                    wording_for(series->y_name, &plain).title);
        if (!old && strcmp(series->y_name, "marked_percent") == 0)
            draw_ramp(markup, result, *series);
    }
}

void plot_jitter_by_stream(struct markup *markup, const struct results *streams)
{
    struct results scratch = {0};
    struct result *all = results_add(&scratch, "streams");
    for (size_t i = 0; i < streams->count; i++) {
        const struct estimate *jitter = result_find_metric(streams->items[i], "jitter_ns");
        if (jitter)
            result_series(all, "stream, in the table's order", "jitter_ns", (double)(i + 1),
                          *jitter);
    }
    if (all->series[0].count > 1)
        draw_series(markup, all, &all->series[0], NULL, "Greatest jitter of each stream");
    results_release(&scratch);
}
