/* The parts of report.html. */
#pragma once

#include "app/render/document.h"
#include "app/render/figures.h"
#include "app/render/link_matrix.h"
#include "app/render/markup.h"
#include "app/render/pairing.h"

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
/* An element with the program's own sentences, in which backquotes mark a command. */
void html_prose(struct markup *markup, const char *element, const char *text);
struct sentence {
    char text[RESULT_TEXT_BYTES];
};

struct sentence html_first_sentence(const char *text);
/* A command line, whose lines break only between its words. */
void html_command(struct markup *markup, const char *line);
/* With the sign for "about" in place of each ~, which on paper passes for a minus. */
struct figure_text html_about(struct figure_text brief);

/* Whether it is from `run`, and so has a testbed and a first page of its own. */
bool html_is_of_tests(const struct document *document);
/* Whether these are the results of a port of the DUT that a sweep reached. */
bool html_is_measured_port(const struct results *port);
/* A new object whose keys are the DUT's ports that are shown in full: the one that decides each
 * kind of link, and "" for the results of no port. */
struct json_t *html_deciding_ports(const struct results *all);
const char *html_reason(const struct document *document);
const char *html_testbed_in_words(const struct document *document);

/* The verdict and its reason. */
void html_banner(struct markup *markup, const struct document *document, bool with_scope);
/* The reason that decides each test, unless there is only one. */
void html_findings(struct markup *markup, const struct results *all);
/* Also ties the page to result.json, whose SHA-256 is `digest`. */
void html_signatures(struct markup *markup, const struct document *document, const char *digest);

/* As link_matrix_of(); but a test of headroom with no kinds of link gets one row, with no name and
 * with a cable that may be UNSET. */
struct link_matrix html_links_of(const struct document *document);
/* Returns whether it had room for the findings. */
bool html_cover(struct markup *markup, const struct document *document,
                const struct link_matrix *links, const char *digest);
void html_diagram(struct markup *markup, const struct document *document,
                  const struct link_matrix *links);
/* Of more links than `most_rows`, the worst. */
void html_margins(struct markup *markup, const struct document *document,
                  const struct link_matrix *links, size_t most_rows);
void html_assumptions(struct markup *markup, const struct results *all);
/* Every kind of link, with all its figures. */
void html_links(struct markup *markup, const struct document *document,
                const struct link_matrix *links);

/* The body of the report of `compare`. */
void html_side_by_side(struct markup *markup, const struct comparison *comparison);
void html_margins_compared(struct markup *markup, const struct document *old,
                           const struct document *new);

/* The wiring, device, versions and calibration. */
void html_testbed(struct markup *markup, const struct document *document);
/* A row for each run or device port and a column for each test, and then what did not pass. */
void html_matrix(struct markup *markup, const struct document *document, enum grouping rows);
/* Its name, with its priority if the test had several, and its run if there are several. */
void html_test_title(struct markup *markup, const struct result *result);
/* The results of one test. */
void html_test(struct markup *markup, const struct document *document, const struct results *test);

/* Each draws nothing unless the results hold its data. */
void plot_pause(struct markup *markup, const struct result *result);
void plot_headroom(struct markup *markup, const struct results *sweep);
void plot_headroom_compared(struct markup *markup, const struct result *old,
                            const struct result *new);
/* `old` is drawn in grey behind the result, unless it is NULL. */
void plot_histograms(struct markup *markup, const struct result *result, const struct result *old);
void plot_series(struct markup *markup, const struct result *result, const struct result *old);
/* One figure of each pair against its frame size. */
void plot_sweep_compared(struct markup *markup, const struct result_pair *const *pairs,
                         size_t count, const struct metric_description *metric);
void plot_forwarding(struct markup *markup, const struct results *sweep);
void plot_gates(struct markup *markup, const struct results *priorities);
void plot_jitter_by_stream(struct markup *markup, const struct results *streams);
/* Of the results of `generate`, whose series plot_series() leaves to this. */
bool plot_is_over_time(const struct result *result);
void plot_over_time(struct markup *markup, const struct results *test);
