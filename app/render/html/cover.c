/* The first page of a run's report, which is the one that gets signed. Each of its parts is bounded
 * so that the whole fits one sheet, and the pages behind it have what did not fit. */
#include <jansson.h>

#include "app/render/html/parts.h"
#include "app/render/omissions.h"

enum {
    MOST_WAIVERS = 2,
    MOST_PORTS = 32,
    PORTS_IN_A_ROW = 8,
    TESTS_IN_A_ROW = 3,
    /* The room for what varies, in lines of text, and what each thing takes of it. */
    ROOM = 23,
    ROOM_BY_SMALLER_TYPE = 17,
    LETTERS_IN_A_LINE = 110,
    LETTERS_IN_A_FINDING = 85,
    LINK_LINES = 4,
    NARROW_LINK_LINES = 6, /* with over two priorities */
    PORT_ROW_LINES = 2,
    HEADING_LINES = 2
};

/* An object from the name of each test to the index of the result that decides it, on any port. */
static json_t *find_tests(const struct results *all)
{
    json_t *deciding = json_object();
    for (size_t i = 0; i < all->count; i++) {
        const struct result *result = all->items[i];
        const json_t *known = json_object_get(deciding, result->name);
        if (strcmp(result->name, UNMEASURED_PORT) != 0 &&
            (!known ||
             result_weight(result) > result_weight(all->items[json_integer_value(known)])))
            json_object_set_new_nocheck(deciding, result->name, json_integer((json_int_t)i));
    }
    return deciding;
}

static void write_tests(struct markup *markup, const struct results *all, json_t *tests)
{
    const char *name = NULL;
    const json_t *index = NULL;
    if (json_object_size(tests) == 0)
        return;
    markup_leaf(markup, "h2", "Tests");
    markup_open(markup, "div.tests");
    json_object_foreach(tests, name, index)
    {
        markup_open(markup, "div");
        markup_leaf(markup, "span", "%s ", name);
        const struct result *deciding = all->items[json_integer_value(index)];
        if (result_is_waived(deciding))
            markup_leaf(markup, "span.verdict waived", "WAIVED");
        else
            html_verdict(markup, deciding);
        markup_close(markup);
    }
    markup_close(markup);
}

struct port_counts {
    size_t all;
    size_t passed;
};

static bool has_passed(const struct results *port)
{
    return results_headline(port)->verdict == VERDICT_PASS;
}

static struct port_counts count_ports(const struct results *all)
{
    struct port_counts counts = {0};
    for (struct results port = {0}; results_next_group(all, BY_DEVICE_PORT, &port);) {
        counts.all += port.items[0]->device_port[0] != '\0';
        counts.passed += port.items[0]->device_port[0] != '\0' && has_passed(&port);
    }
    return counts;
}

/* Of too many ports, those that passed are left out. */
static size_t ports_shown(struct port_counts counts)
{
    return counts.all <= MOST_PORTS
               ? counts.all
               : (size_t)min_i64(MOST_PORTS, (int64_t)(counts.all - counts.passed));
}

static void write_ports(struct markup *markup, const struct results *all, struct port_counts counts)
{
    size_t left = ports_shown(counts);
    markup_leaf(markup, "h2", "Ports: %zu of %zu passed%s", counts.passed, counts.all,
                left < counts.all ? "; a later page has them all" : "");
    markup_open(markup, "div.ports");
    for (struct results port = {0}; left > 0 && results_next_group(all, BY_DEVICE_PORT, &port);) {
        const struct result *deciding = results_headline(&port);
        const bool is_measured = html_is_measured_port(&port);
        if (deciding->device_port[0] == '\0' || (counts.all > MOST_PORTS && has_passed(&port)))
            continue;
        markup_open(markup, "div");
        markup_attribute(markup, "class", "cell %s",
                         is_measured ? html_tone(deciding) : "unmeasured");
        markup_leaf(markup, "div", "%s", deciding->device_port);
        markup_leaf(markup, "b", "%s",
                    is_measured ? result_outcome_word(deciding) : "not measured");
        markup_close(markup);
        left--;
    }
    markup_close(markup);
}

/* Not every stored result lists the tests that were left out. */
static bool was_limited(const struct document *document)
{
    for (size_t i = 0; i < json_array_size(document->command); i++) {
        const char *word = json_string_value(json_array_get(document->command, i));
        if (word && strncmp(word, "--only", strlen("--only")) == 0)
            return true;
    }
    return false;
}

static void write_scope(struct markup *markup, const struct document *document,
                        const json_t *waived)
{
    const size_t count = json_array_size(waived);
    const struct name_list left_out = omissions_names(document->left_out);
    char text[NAME_BYTES + RESULT_TEXT_BYTES] = "";
    markup_leaf(markup, "h2", "What the verdict leaves out or assumes");
    markup_open(markup, "div.scope");
    for (size_t i = 0; i < count; i++) {
        const json_t *waiver = json_array_get(waived, i);
        if (count > MOST_WAIVERS) {
            text_append(text, sizeof(text), "%s%s", document_text_at(waiver, "test"),
                        i + 1 < count ? ", " : ". The next page has the reasons.");
            continue;
        }
        char one[sizeof(text)] = "";
        text_append(one, sizeof(one), "%s (%s)", document_text_at(waiver, "test"),
                    document_text_at(waiver, "reason"));
        html_labelled(markup, "p.brief", "Waived", one);
    }
    html_labelled(markup, "p", "Waived", count == 0 ? "nothing" : text);
    html_labelled(markup, "p", "Left out",
                  left_out.text[0] != '\0' ? left_out.text
                  : was_limited(document)  ? "every test but those above"
                                           : "none of the profile's tests");
    html_assumptions(markup, &document->results);
    html_labelled(markup, "p", "Modelled",
                  run_record_presets(document_record(document, NULL)).text);
    markup_close(markup);
}

static int64_t lines_of(const char *text)
{
    return divide_up((int64_t)strlen(text), LETTERS_IN_A_LINE);
}

/* NEVER where the findings are not one for each test of several. */
static int64_t lines_of_findings(const struct results *all)
{
    int64_t lines = 1;
    if (all->items[0]->device_port[0] != '\0' || results_group(all, 0, BY_TEST).count == all->count)
        return NEVER;
    for (struct results test = {0}; results_next_group(all, BY_TEST, &test);)
        lines +=
            1 + divide_up((int64_t)strlen(results_headline(&test)->reason), LETTERS_IN_A_FINDING);
    return lines;
}

struct layout {
    bool is_crowded; /* so it is printed in smaller type */
    bool has_ports;
    bool has_findings; /* and not only each test's verdict */
    size_t most_links;
};

static struct layout lay_out(const struct document *document, const struct link_matrix *links,
                             struct port_counts ports, size_t tests, size_t waivers)
{
    struct layout layout = {.has_ports = ports.all > (document->links ? links->row_count : 1)};
    const int64_t link_lines =
        __builtin_popcount(links->priorities) > 2 ? NARROW_LINK_LINES : LINK_LINES;
    const int64_t port_lines =
        HEADING_LINES + PORT_ROW_LINES * divide_up((int64_t)ports_shown(ports), PORTS_IN_A_ROW);
    const int64_t test_lines = 1 + divide_up((int64_t)tests, TESTS_IN_A_ROW);
    const int64_t room = ROOM - lines_of(html_reason(document)) -
                         lines_of(omissions_names(document->left_out).text) -
                         lines_of(links->pool ? links->pool->reason : "") -
                         2 * min_i64((int64_t)waivers, MOST_WAIVERS) -
                         layout.has_ports * port_lines;
    const int64_t spare = room - link_lines * (int64_t)links->row_count;
    layout.has_findings = lines_of_findings(&document->results) <= spare;
    layout.is_crowded = !layout.has_findings && spare < test_lines;
    layout.most_links =
        layout.is_crowded
            ? (size_t)max_i64(1, (room + ROOM_BY_SMALLER_TYPE - test_lines) / link_lines)
            : links->row_count;
    return layout;
}

bool html_cover(struct markup *markup, const struct document *document,
                const struct link_matrix *links, const char *digest)
{
    const struct results *all = &document->results;
    const struct port_counts ports = count_ports(all);
    json_t *tests = find_tests(all);
    json_t *waived = omissions_waived(all);
    const struct layout layout =
        lay_out(document, links, ports, json_object_size(tests), json_array_size(waived));
    markup_open(markup, layout.is_crowded ? "header.cover crowded" : "header.cover");
    html_banner(markup, document, false);
    html_diagram(markup, document, links);
    if (links->row_count > 0)
        html_margins(markup, document, links, layout.most_links);
    html_labelled(markup, "p.pool", "All ports at once", links->pool ? links->pool->reason : "");
    if (layout.has_ports)
        write_ports(markup, all, ports);
    if (layout.has_findings)
        html_findings(markup, all);
    else
        write_tests(markup, all, tests);
    write_scope(markup, document, waived);
    html_signatures(markup, document, digest);
    markup_close(markup);
    json_decref(tests);
    json_decref(waived);
    return layout.has_findings;
}
