/* The parts of report.html. */
#pragma once

#include "app/render/document.h"
#include "app/render/figures.h"
#include "app/render/markup.h"

#define ABOUT "\u2248"

/* The name of its verdict, or "waived": the class that gives it its colour. */
const char *html_tone(const struct result *result);
/* Its verdict, as a word in that colour. */
void html_verdict(struct markup *markup, const struct result *result);
/* The same as a cell of a table; `element` is as for markup_open(). */
void html_verdict_cell(struct markup *markup, const char *element, const struct result *result);
/* Opens a table and its body. A heading that begins with > is of numbers. */
void html_table_begin(struct markup *markup, const char *element, const char *const *headings);
#define HEADINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
void html_table_end(struct markup *markup);
/* A row of a table of names and texts. It is left out if the text is empty. */
void html_pair(struct markup *markup, const char *name, const char *text);
/* A paragraph that begins with its label in bold. It too is left out if the text is empty. */
void html_labelled(struct markup *markup, const char *element, const char *label, const char *text);
/* A command line, whose lines break only between its words. */
void html_command(struct markup *markup, const char *line);
/* With the sign for "about" in place of each ~, which on paper passes for a minus. */
struct figure_text html_about(struct figure_text brief);

/* The wiring, device, versions and calibration. */
void html_testbed(struct markup *markup, const struct document *document);
/* A row for each run or device port and a column for each test, and then what did not pass. */
void html_matrix(struct markup *markup, const struct document *document, enum grouping rows);
/* The results of one test. */
void html_test(struct markup *markup, const struct document *document, const struct results *test);

/* Each draws nothing unless the results hold its data. */
void plot_pause(struct markup *markup, const struct result *result);
void plot_headroom(struct markup *markup, const struct results *sweep);
void plot_histograms(struct markup *markup, const struct result *result);
void plot_series(struct markup *markup, const struct result *result);
void plot_forwarding(struct markup *markup, const struct results *sweep);
void plot_gates(struct markup *markup, const struct results *priorities);
void plot_jitter_by_stream(struct markup *markup, const struct results *streams);
/* Of the results of `generate`, whose series plot_series() leaves to this. */
bool plot_is_over_time(const struct result *result);
void plot_over_time(struct markup *markup, const struct results *test);
