/* result.json, which share/result.schema.json describes. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "app/render/comparison.h"
#include "app/render/document.h"
#include "app/render/figures.h"
#include "app/render/omissions.h"
#include "app/text/text.h"

#define LARGEST_EXACT_DOUBLE 0x1p53

static json_t *text(const char *raw)
{
    char *clean = text_clean(raw, false);
    json_t *value = json_string(clean);
    free(clean);
    return value;
}

/* These three give NULL for nothing, so that json_pack()'s "o*" leaves the field out. */
static json_t *text_if_given(const char *raw)
{
    return raw ? text(raw) : NULL;
}

static json_t *text_unless_empty(const char *raw)
{
    return raw[0] != '\0' ? text(raw) : NULL;
}

static json_t *unless_empty(json_t *container)
{
    if (json_object_size(container) + json_array_size(container) > 0)
        return container;
    json_decref(container);
    return NULL;
}

static void set_named(json_t *object, const char *raw_name, json_t *value)
{
    char *name = text_clean(raw_name, false);
    json_object_set_new(object, name, value);
    free(name);
}

static json_t *number(double value)
{
    if (!isfinite(value))
        return json_null();
    if (value == trunc(value) && fabs(value) < LARGEST_EXACT_DOUBLE)
        return json_integer((json_int_t)value);
    return json_real(value);
}

static json_t *estimate_json(struct estimate estimate)
{
    return json_pack("{so so so}", "value", number(estimate.value), "low", number(estimate.low),
                     "high", number(estimate.high));
}

static json_t *distribution_json(const struct result_distribution *distribution)
{
    json_t *percentiles = json_object();
    json_t *counts = json_array();
    for (size_t i = 0; i < DISTRIBUTION_PERCENTILES; i++)
        json_object_set_new(percentiles,
                            figure_format("%d", distribution->percentiles[i].percent).text,
                            estimate_json(distribution->percentiles[i].estimate));
    for (size_t i = 0; i < DISTRIBUTION_BINS; i++)
        json_array_append_new(counts, json_integer(distribution->counts[i]));
    return json_pack("{so s{so so so}}", "percentiles", percentiles, "histogram", "first_edge",
                     number(distribution->first_edge), "bin_width", number(distribution->bin_width),
                     "counts", counts);
}

static void add_details(const struct result *result, json_t *object)
{
    json_t *terms = json_array();
    json_t *distributions = json_object();
    json_t *voided = json_object();
    json_t *notes = json_array();
    for (size_t i = 0; i < result->term_count; i++) {
        const struct term *term = &result->terms[i];
        json_array_append_new(terms, json_pack("{ss ss sI so}", "name", term->name, "label",
                                               term->label, "wire_bytes", (json_int_t)term->bytes,
                                               "source", text(term->source)));
    }
    for (size_t i = 0; i < result->distribution_count; i++)
        json_object_set_new(distributions, result->distributions[i].name,
                            distribution_json(&result->distributions[i]));
    for (size_t i = 0; i < result->voided_count; i++)
        json_object_set_new(voided, result->voided[i].cause, json_integer(result->voided[i].count));
    for (size_t i = 0; i < result->note_count; i++)
        json_array_append_new(notes, text(result->notes[i]));
    json_object_update_new(object, json_pack("{so so so so}", "terms", terms, "distributions",
                                             distributions, "voided", voided, "notes", notes));
}

static json_t *series_json(const struct result_series *series)
{
    json_t *points = json_array();
    for (size_t i = 0; i < series->count; i++) {
        json_t *point = estimate_json(series->points[i].y);
        json_object_set_new(point, "x", number(series->points[i].x));
        json_array_append_new(points, point);
    }
    return json_pack("{ss so}", "x", series->x_name, "points", points);
}

/* Each of these is left out where it would be empty. */
static void add_extras(const struct result *result, json_t *object)
{
    json_t *facts = json_object();
    json_t *steps = json_array();
    json_t *series = json_object();
    for (size_t i = 0; i < result->fact_count; i++)
        set_named(facts, result->facts[i].name, text(result->facts[i].text));
    for (size_t i = 0; i < result->step_count; i++) {
        const struct step *step = &result->steps[i];
        json_array_append_new(steps, json_pack("{so so so so}", "name", text(step->name), "label",
                                               text(step->label), "working", text(step->working),
                                               "value", number(step->value)));
    }
    for (size_t i = 0; i < result->series_count; i++)
        json_object_set_new(series, result->series[i].y_name, series_json(&result->series[i]));
    json_object_update_new(object, json_pack("{so* so* so*}", "facts", unless_empty(facts), "steps",
                                             unless_empty(steps), "series", unless_empty(series)));
}

static json_t *counters_json(const struct result *result)
{
    json_t *counters = json_object();
    for (size_t i = 0; i < result->counter_count; i++) {
        const struct counter_change *counter = &result->counters[i];
        set_named(counters, counter->name,
                  json_pack("{so so so}", "before", number(counter->before), "after",
                            number(counter->after), "change",
                            number(counter->after - counter->before)));
    }
    return counters;
}

static json_t *result_json(const struct result *result)
{
    json_t *parameters = json_object();
    json_t *metrics = json_object();
    for (size_t i = 0; i < result->parameter_count; i++)
        json_object_set_new(parameters, result->parameters[i].name,
                            number(result->parameters[i].value));
    for (size_t i = 0; i < result->metric_count; i++)
        json_object_set_new(metrics, result->metrics[i].name,
                            estimate_json(result->metrics[i].estimate));
    json_t *object =
        json_pack("{ss ss so so so so}", "name", result->name, "verdict",
                  verdict_name(result->verdict), "reason", text(result->reason), "method",
                  text(result->method), "params", parameters, "metrics", metrics);
    const bool waived = result_is_waived(result);
    json_object_update_new(object, json_pack("{so* so* so* so* so* so* so* so* so* so*}", "code",
                                             text_unless_empty(result->code), "judged",
                                             result_is_measured(result) ? json_false() : NULL,
                                             "waived", waived ? json_true() : NULL, "waiver",
                                             waived ? text(result->waiver) : NULL, "subject",
                                             text_unless_empty(result->subject), "device_port",
                                             text_unless_empty(result->device_port), "link",
                                             text_unless_empty(result->link), "source",
                                             text_unless_empty(result->source), "decisive",
                                             result->decisive ? json_true() : NULL, "counters",
                                             unless_empty(counters_json(result))));
    add_details(result, object);
    add_extras(result, object);
    return object;
}

static json_t *port_json(const struct document_port *port)
{
    const struct foreign_traffic *heard = &port->foreign;
    return json_pack("{so so so sI sb so so sI sI so*}", "name", text(port->name), "device",
                     text(port->device), "driver", text(port->driver), "speed_bps",
                     (json_int_t)port->speed_bps, "nominal_speed", port->nominal_speed, "cable_m",
                     number((double)port->cable_mm / 1000), "neighbour", text(heard->neighbour),
                     "foreign_frames", (json_int_t)heard->foreign_frames, "housekeeping_frames",
                     (json_int_t)heard->housekeeping_frames, "tap",
                     port->is_tap ? json_true() : NULL);
}

static json_t *body_json(const struct document *document, const struct result *headline)
{
    json_t *ports = json_array();
    json_t *results = json_array();
    for (size_t i = 0; i < document->port_count; i++)
        json_array_append_new(ports, port_json(&document->ports[i]));
    for (size_t i = 0; i < document->results.count; i++)
        json_array_append_new(results, result_json(document->results.items[i]));
    json_t *body = json_pack("{so so sb so sI}", "name", text(document->name), "reason",
                             text(document->reason ? document->reason : headline->reason),
                             "interrupted", document->interrupted, "version",
                             text(document_version(document)), "seed", (json_int_t)document->seed);
    json_object_update_new(
        body, json_pack("{so* so* so* so* so*}", "waivers",
                        unless_empty(omissions_waived(&document->results)), "left_out",
                        unless_empty(json_incref(document->left_out)), "calibration",
                        text_if_given(document->calibration), "plan", text_if_given(document->plan),
                        "configuration", text_if_given(document->configuration)));
    json_object_update_new(
        body, json_pack("{sO* sO* sO* sO* sO* so so}", "command", document->command, "device",
                        json_object_size(document->device) > 0 ? document->device : NULL, "tester",
                        document->tester, "sources", document->sources, "links", document->links,
                        "ports", ports, "results", results));
    return body;
}

static json_t *head_json(const struct document *document, const struct result *headline)
{
    return json_pack("{si ss so* s{ss so* so* so*}}", "schema", RESULT_SCHEMA, "verdict",
                     verdict_name(headline->verdict), "judged",
                     result_is_measured(headline) ? json_false() : NULL, "bench", "kind",
                     testbed_kind_name(document->kind), "modelled",
                     document_is_modelled(document) && document->kind != TESTBED_MODEL ? json_true()
                                                                                       : NULL,
                     "tester", text_if_given(document->model_tester), "chip",
                     text_if_given(document->model_chip));
}

static json_t *whole_json(const struct document *document)
{
    const struct result *headline = results_headline(&document->results);
    json_t *whole = head_json(document, headline);
    json_object_update_new(whole, body_json(document, headline));
    return whole;
}

/* The head is kept to one line, so that the first line says if the testbed was modelled. */
bool json_write_document(const struct document *document, FILE *stream)
{
    const struct result *headline = results_headline(&document->results);
    json_t *head = head_json(document, headline);
    json_t *body = body_json(document, headline);
    if (document->comparison)
        json_object_update_new(body,
                               json_pack("{so so}", "old", whole_json(document->comparison->old),
                                         "new", whole_json(document->comparison->new)));
    const bool written =
        fputc('{', stream) != EOF && json_dumpf(head, stream, JSON_EMBED) == 0 &&
        fputc(',', stream) != EOF &&
        json_dumpf(body, stream, JSON_EMBED | JSON_INDENT(2) | JSON_REAL_PRECISION(12)) == 0 &&
        fputs("}\n", stream) != EOF && fflush(stream) == 0;
    json_decref(head);
    json_decref(body);
    return written;
}
