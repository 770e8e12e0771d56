/* report.html: one file with no script and nothing to fetch. */
#include <jansson.h>

#include "app/render/html/parts.h"
#include "app/render/html/style.h"
#include "app/render/invocation.h"
#include "app/render/omissions.h"
#include "pfc_engine/procedure/registry.h"

static void write_head(struct markup *markup, const struct document *document,
                       const struct result *headline, const char *digest)
{
    const bool modelled = document_is_modelled(document);
    markup_open(markup, "head");
    markup_empty(markup, "meta", "charset", "utf-8", NULL);
    markup_empty(markup, "meta", "http-equiv", "Content-Security-Policy", "content",
                 "default-src 'none'; style-src 'unsafe-inline'; img-src data:", NULL);
    markup_empty(markup, "meta", "name", "viewport", "content",
                 "width=device-width, initial-scale=1", NULL);
    markup_leaf(markup, "title", "%s%s: %s", result_outcome_word(headline),
                modelled ? " (MODELLED)" : "", document->name);
    markup_empty(markup, "link", "rel", "icon", "href", "data:,", NULL);
    markup_open(markup, "style");
    for (size_t i = 0; i < COUNT_OF(report_style); i++)
        markup_constant(markup, report_style[i]);
    markup_constant(markup, "@page { @bottom-left { content: '");
    markup_constant(markup, modelled ? document_modelled_notice(document) : "pfcbench");
    markup_constant(markup, "' } @bottom-center { content: 'result.json ");
    markup_text(markup, "%.16s", digest);
    markup_constant(markup, "' } }\n");
    markup_close(markup);
    markup_close(markup);
}

const char *html_testbed_in_words(const struct document *document)
{
    bool nominal = false;
    for (size_t i = 0; i < document->port_count; i++)
        nominal |= document->ports[i].nominal_speed;
    if (document_is_modelled(document))
        return document_modelled_notice(document);
    if (document->comparison)
        return "A comparison of stored results";
    if (document->sources)
        return "An overview of stored results";
    if (document->kind == TESTBED_DPDK)
        return nominal ? "Measured on virtual ports, at a nominal speed"
                       : "Measured on real ports, through DPDK";
    return document->kind == TESTBED_CAPTURE ? "Measured from capture files"
                                             : "Calculated, not measured";
}

/* Releases the lines. */
static void write_lines(struct markup *markup, const char *element, json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++)
        html_labelled(markup, element, document_text_at(json_array_get(lines, i), "label"),
                      document_text_at(json_array_get(lines, i), "text"));
    json_decref(lines);
}

static void write_scope(struct markup *markup, const struct document *document)
{
    write_lines(markup, "p", omissions_scope(document_record(document, NULL), &document->results));
}

const char *html_reason(const struct document *document)
{
    return document->reason ? document->reason : results_headline(&document->results)->reason;
}

void html_banner(struct markup *markup, const struct document *document, bool with_scope)
{
    const struct result *headline = results_headline(&document->results);
    markup_open(markup, "div");
    markup_attribute(markup, "class", "banner %s", result_outcome(headline));
    markup_open(markup, "p.headline");
    markup_leaf(markup, "b", "%s%s ", result_outcome_word(headline),
                document->comparison && headline->verdict == VERDICT_PASS ? ": no regression" : "");
    markup_leaf(markup, document_is_modelled(document) ? "span.modelled" : "span", "%s",
                html_testbed_in_words(document));
    if (document->interrupted)
        markup_leaf(markup, "span.modelled", "Interrupted: these are the results so far");
    markup_close(markup);
    markup_leaf(markup, "h1.brief", "%s", document->name);
    html_prose(markup, "p", html_reason(document));
    if (with_scope)
        write_scope(markup, document);
    markup_close(markup);
}

void html_findings(struct markup *markup, const struct results *all)
{
    if (results_group(all, 0, BY_TEST).count == all->count)
        return;
    markup_leaf(markup, "h2", "Findings");
    html_table_begin(markup, "table.summary", HEADINGS("Test", "Verdict", "Finding"));
    for (struct results test = {0}; results_next_group(all, BY_TEST, &test);) {
        const struct result *deciding = results_headline(&test);
        markup_open(markup, "tr");
        markup_open(markup, "td");
        markup_open(markup, "a");
        markup_attribute(markup, "href", "#test-%td", test.items - all->items);
        markup_text(markup, "%s", deciding->name);
        markup_close(markup);
        markup_close(markup);
        html_verdict_cell(markup, "td", deciding);
        html_prose(markup, "td", deciding->reason);
        markup_close(markup);
    }
    html_table_end(markup);
}

bool html_is_measured_port(const struct results *port)
{
    return port->items[0]->device_port[0] != '\0' &&
           strcmp(port->items[0]->name, UNMEASURED_PORT) != 0;
}

json_t *html_deciding_ports(const struct results *all)
{
    json_t *ports = json_pack("{sb}", "", true);
    for (size_t first = 0; first < all->count;) {
        struct results link = {&all->items[first], 0};
        const bool has_port = link.items[0]->device_port[0] != '\0';
        while (first + link.count < all->count &&
               strcmp(link.items[link.count]->link, link.items[0]->link) == 0 &&
               (link.items[link.count]->device_port[0] != '\0') == has_port)
            link.count++;
        json_object_set_new_nocheck(ports, results_headline(&link)->device_port, json_true());
        first += link.count;
    }
    return ports;
}

static void write_port(struct markup *markup, const struct document *document,
                       const struct results *port, json_t *diagnostics)
{
    const struct result *first = port->items[0];
    if (first->link[0] != '\0')
        markup_leaf(markup, "h2.named", "Results for %s, on %s", first->link, first->device_port);
    else if (first->device_port[0] != '\0')
        markup_leaf(markup, "h2.named", "Results on %s", first->device_port);
    else if (document->links || port->items == document->results.items)
        markup_leaf(markup, "h2", "Results%s", document->links ? " for the whole switch" : "");
    for (struct results test = {0}; results_next_group(port, BY_TEST, &test);) {
        html_test(markup, document, &test);
        diagnostics_add(diagnostics, &test);
    }
}

static void write_tests(struct markup *markup, const struct document *document)
{
    json_t *diagnostics = json_array();
    json_t *shown = html_deciding_ports(&document->results);
    for (struct results port = {0}; results_next_group(&document->results, BY_DEVICE_PORT, &port);)
        if (json_object_get(shown, port.items[0]->device_port) &&
            strcmp(port.items[0]->name, UNMEASURED_PORT) != 0)
            write_port(markup, document, &port, diagnostics);
    json_decref(shown);
    if (document->configuration) {
        markup_leaf(markup, "h2", "Configuration");
        markup_open(markup, "pre");
        markup_lines(markup, document->configuration);
        markup_close(markup);
    }
    if (json_array_size(diagnostics) > 0)
        markup_leaf(markup, "h2", "Tester diagnostics");
    write_lines(markup, "p.small", diagnostics);
}

void html_signatures(struct markup *markup, const struct document *document, const char *digest)
{
    static const char *const roles[] = {"Tested by", "Checked by", "Accepted by"};
    markup_open(markup, "div.whole sign-off");
    html_table_begin(markup, "table.signatures", HEADINGS("", "Name", "Signature", "Date"));
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        markup_open(markup, "tr");
        markup_leaf(markup, "th", "%s", roles[i]);
        for (int blank = 0; blank < 3; blank++)
            markup_leaf(markup, "td", "%s", "");
        markup_close(markup);
    }
    html_table_end(markup);
    markup_open(markup, "p.small");
    if (document_is_modelled(document))
        markup_leaf(markup, "b", "What is MODELLED here is no evidence about any hardware. ");
    markup_text(markup, "Written %s from result.json, whose SHA-256 is ", invocation_now().text);
    markup_leaf(markup, "code", "%s", digest);
    markup_text(markup, ". The verdict covers these tests under these conditions. It is no "
                        "conformance test, and certifies nothing.");
    markup_close(markup);
    markup_close(markup);
}

bool html_is_of_tests(const struct document *document)
{
    const char *first = document->results.items[0]->name;
    return document->port_count > 0 && !document->sources && strcmp(first, "calibrate") != 0 &&
           (procedure_named(first) || strcmp(first, UNMEASURED_PORT) == 0);
}

static void write_results(struct markup *markup, const struct document *document,
                          bool with_findings)
{
    if (document->sources || document->results.items[0]->device_port[0] != '\0')
        html_matrix(markup, document, document->sources ? BY_SOURCE : BY_DEVICE_PORT);
    else if (with_findings)
        html_findings(markup, &document->results);
    if (!document->sources)
        write_tests(markup, document);
    html_testbed(markup, document);
}

/* A run is signed on its first page. */
static void write_run(struct markup *markup, const struct document *document, const char *digest)
{
    struct link_matrix links = html_links_of(document);
    json_t *waived = omissions_waived(&document->results);
    const bool has_findings = html_cover(markup, document, &links, digest);
    if (json_array_size(waived) > 0) {
        markup_leaf(markup, "h2", "Waivers");
        for (size_t i = 0; i < json_array_size(waived); i++)
            html_labelled(markup, "p", document_text_at(json_array_get(waived, i), "test"),
                          document_text_at(json_array_get(waived, i), "reason"));
    }
    if (document->links)
        html_links(markup, document, &links);
    write_results(markup, document, !has_findings);
    markup_leaf(markup, "p.small", "End of the report, which is signed on its first page.");
    json_decref(waived);
    link_matrix_release(&links);
}

/* Anything else is signed at its end. */
static void write_other(struct markup *markup, const struct document *document, const char *digest)
{
    markup_open(markup, "header");
    html_banner(markup, document, true);
    markup_close(markup);
    if (document->comparison)
        html_side_by_side(markup, document->comparison);
    else
        write_results(markup, document, true);
    markup_open(markup, "footer");
    markup_leaf(markup, "h2", "Sign-off");
    markup_open(markup, "p");
    html_verdict(markup, results_headline(&document->results));
    markup_text(markup, " %s", document->name);
    markup_close(markup);
    write_scope(markup, document);
    html_signatures(markup, document, digest);
    markup_close(markup);
}

void html_write_document(const struct document *document, const char *digest, FILE *stream)
{
    const struct result *headline = results_headline(&document->results);
    struct markup *markup =
        markup_begin(stream, "<!DOCTYPE html>", document_modelled_notice(document));
    markup_open(markup, "html");
    markup_attribute(markup, "lang", "en");
    write_head(markup, document, headline, digest);
    markup_open(markup, "body");
    if (html_is_of_tests(document))
        write_run(markup, document, digest);
    else
        write_other(markup, document, digest);
    markup_end(markup);
}
