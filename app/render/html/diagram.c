/* The testbed, drawn with boxes and borders so that names of any length wrap inside it. */

#include <strings.h>

#include "app/render/html/parts.h"
#include "traffic/base/memory.h"

/* Of more tester ports, the last wire stands for all the rest. */
enum {
    MOST_WIRES = 3
};

static void open_box(struct markup *markup, const char *element, const char *title)
{
    markup_open(markup, element);
    markup_leaf(markup, "b", "%s", title);
}

static void write_line(struct markup *markup, const char *label, const char *text)
{
    if (text && text[0] != '\0')
        markup_leaf(markup, "div", "%s%s", label, text);
}

static void draw_tester(struct markup *markup, const struct document *document)
{

    open_box(markup, "div.box", "Tester");
    if (document->kind == TESTBED_MODEL)
        write_line(markup,
                   "modelled: ", document->model_tester ? document->model_tester : "built in");
    write_line(markup, "", document_text_at(document->tester, "host"));
    write_line(markup, "", document->ports[0].driver);
    write_line(markup, "started ",
               figure_format("%.10s", document_text_at(document->tester, "started")).text);
    write_line(markup, "", document->calibration ? "calibrated" : "not calibrated");
    markup_close(markup);
}

static void draw_dut(struct markup *markup, const struct document *document)
{
    const bool is_nic = strcasecmp(document_text_at(document->device, "kind"), "nic") == 0 ||
                        document->port_count == 1;
    const char *product = document_text_at(document->device, "product");
    open_box(markup, "div.box", is_nic ? "NIC under test" : "Switch under test");
    if (document->kind == TESTBED_MODEL) {
        write_line(markup, "modelled: ", document->model_chip ? document->model_chip : "built in");
        write_line(markup, "for ", product);
    } else {
        write_line(markup, "", product[0] != '\0' ? product : "not named");
    }
    write_line(markup, "firmware ", document_text_at(document->device, "firmware"));
    markup_close(markup);
}

/* The DUT's ports that were measured: the name of the only one, or how many; or "". */
static struct figure_text visited_ports(const struct results *all)
{
    const char *name = "";
    size_t count = 0;
    for (struct results port = {0}; results_next_group(all, BY_DEVICE_PORT, &port);) {
        if (!html_is_measured_port(&port))
            continue;
        name = port.items[0]->device_port;
        count++;
    }
    return count > 1 ? figure_format("%zu ports in turn", count) : figure_format("%s", name);
}

/* A tester's port runs at the speed of each kind of link that it measures. */
static struct figure_text speed_of(const struct document_port *port,
                                   const struct link_matrix *links)
{
    struct count_range speeds = {INT64_MAX, 0};
    for (const struct link_row *row = links->rows; row != END_OF(links->rows, links->row_count);
         row++)
        if (row->name[0] != '\0' && row->measured_count > 0)
            speeds = (struct count_range){min_i64(speeds.low, row->speed_bps),
                                          max_i64(speeds.high, row->speed_bps)};
    if (speeds.low < speeds.high)
        return figure_format("%s to %s", speed_text(speeds.low).text, speed_text(speeds.high).text);
    return figure_format("%s", speed_text(speeds.high > 0 ? speeds.high : port->speed_bps).text);
}

static void draw_wire(struct markup *markup, const char *near, const char *label, const char *far)
{
    markup_open(markup, "div.wire");
    markup_leaf(markup, "span.plug", "%s", near);
    markup_leaf(markup, "span.cable", "%s", label);
    markup_leaf(markup, "span.plug", "%s", far);
    markup_close(markup);
}

static void draw_port(struct markup *markup, const struct document *document,
                      const struct link_matrix *links, const struct document_port *port)
{
    const struct figure_text visited = visited_ports(&document->results);
    const bool moves =
        visited.text[0] != '\0' && (strcmp(port->name, "b") == 0 || document->port_count == 1);
    const struct figure_text label = figure_format(
        "%s%s%s%s", speed_of(port, links).text, port->nominal_speed ? " nominal" : "",
        port->cable_mm > 0 ? ", " : "", port->cable_mm > 0 ? length_text(port->cable_mm).text : "");
    draw_wire(markup, port->name, label.text, port->is_tap ? "tap" : moves ? visited.text : "");
}

static void draw_wires(struct markup *markup, const struct document *document,
                       const struct link_matrix *links)
{
    const size_t count = document->port_count;
    const size_t drawn = count > MOST_WIRES ? MOST_WIRES - 1 : count;
    markup_open(markup, "div.wires");
    for (size_t i = 0; i < drawn; i++)
        draw_port(markup, document, links, &document->ports[i]);
    if (drawn < count)
        draw_wire(
            markup,
            figure_format("%s to %s", document->ports[drawn].name, document->ports[count - 1].name)
                .text,
            figure_format("%zu more ports", count - drawn).text, "");
    markup_close(markup);
}

/* The verdict on headroom is about a link that the lab does not have. */
static void draw_production(struct markup *markup, const struct link_matrix *links)
{
    int64_t shortest = links->rows[0].cable_mm;
    int64_t longest = shortest;
    for (size_t i = 1; i < links->row_count; i++) {
        shortest = min_i64(shortest, links->rows[i].cable_mm);
        longest = max_i64(longest, links->rows[i].cable_mm);
    }
    if (shortest == UNSET)
        return;
    markup_open(markup, "div.wires imagined");
    markup_open(markup, "div.wire");
    markup_leaf(markup, "span.cable", "%s%s%s",
                shortest < longest ? length_text(shortest).text : "",
                shortest < longest ? " to " : "", length_text(longest).text);
    markup_close(markup);
    markup_close(markup);
    open_box(markup, "div.box imagined", "Production's peer");
    write_line(markup, "", "calculated, not cabled");
    markup_close(markup);
}

void html_diagram(struct markup *markup, const struct document *document,
                  const struct link_matrix *links)
{
    markup_open(markup, "figure.testbed");
    draw_tester(markup, document);
    draw_wires(markup, document, links);
    draw_dut(markup, document);
    if (links->row_count > 0)
        draw_production(markup, links);
    markup_close(markup);
}
