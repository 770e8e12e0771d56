#include "app/store/stored_result.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "app/render/figures.h"
#include "app/render/invocation.h"
#include "app/render/omissions.h"
#include "app/store/manifest.h"
#include "app/text/text.h"
#include "app/text/text_file.h"
#include "traffic/base/error.h"

/* Copies the text at a key into an array. */
#define READ_TEXT(array, json, key)                                                                \
    text_append(array, sizeof(array), "%s", document_text_at(json, key))

/* A figure that was not finite is stored as null. */
static double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static int64_t whole(const json_t *value)
{
    return fabs(json_number_value(value)) < (double)NEVER ? llround(json_number_value(value)) : 0;
}

static struct estimate estimate_of(const json_t *object)
{
    return (struct estimate){number_at(object, "value"), number_at(object, "low"),
                             number_at(object, "high")};
}

static void read_distribution(const json_t *json, struct result_distribution *distribution)
{
    const json_t *histogram = json_object_get(json, "histogram");
    for (size_t i = 0; i < DISTRIBUTION_PERCENTILES; i++) {
        const struct figure_text percent =
            figure_format("%d", distribution->percentiles[i].percent);
        distribution->percentiles[i].estimate =
            estimate_of(json_object_get(json_object_get(json, "percentiles"), percent.text));
    }
    distribution->first_edge = number_at(histogram, "first_edge");
    distribution->bin_width = number_at(histogram, "bin_width");
    for (size_t i = 0; i < DISTRIBUTION_BINS; i++)
        distribution->counts[i] = whole(json_array_get(json_object_get(histogram, "counts"), i));
}

static void read_series(const char *name, const json_t *json, struct result *result)
{
    const json_t *points = json_object_get(json, "points");
    for (size_t i = 0; i < json_array_size(points); i++)
        result_series(result, document_text_at(json, "x"), name,
                      number_at(json_array_get(points, i), "x"),
                      estimate_of(json_array_get(points, i)));
}

static void read_named_parts(const json_t *json, struct result *result)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(json, "params"), name, value)
        result_parameter(result, name, json_number_value(value));
    json_object_foreach(json_object_get(json, "metrics"), name, value)
        result_metric(result, name, estimate_of(value));
    json_object_foreach(json_object_get(json, "distributions"), name, value)
        read_distribution(value, result_distribution(result, name));
    json_object_foreach(json_object_get(json, "voided"), name, value)
        result->voided[result->voided_count++] = (struct voided_trials){name, whole(value)};
    json_object_foreach(json_object_get(json, "facts"), name, value)
        result_fact(result, name, "%s", json_is_string(value) ? json_string_value(value) : "");
    json_object_foreach(json_object_get(json, "series"), name, value)
        read_series(name, value, result);
    json_object_foreach(json_object_get(json, "counters"), name, value)
        result_counter(result, name, number_at(value, "before"), number_at(value, "after"));
}

static void read_listed_parts(const json_t *json, struct result *result)
{
    size_t i = 0;
    json_t *value = NULL;
    json_array_foreach(json_object_get(json, "terms"), i, value)
    {
        const char *label =
            document_text_at(value, json_object_get(value, "label") ? "label" : "name");
        struct term *term = result_term(result, document_text_at(value, "name"), label,
                                        whole(json_object_get(value, "wire_bytes")));
        READ_TEXT(term->source, value, "source");
    }
    json_array_foreach(json_object_get(json, "steps"), i, value)
        result_step(result, document_text_at(value, "name"), document_text_at(value, "label"),
                    number_at(value, "value"), "%s", document_text_at(value, "working"));
    json_array_foreach(json_object_get(json, "notes"), i, value)
        result_note(result, "%s", json_is_string(value) ? json_string_value(value) : "");
}

/* NULL if every part fits a result. */
static const char *overfull_part(const json_t *json)
{
    static const struct {
        const char *key;
        size_t most;
    } parts[] = {{"params", RESULT_FIGURES},
                 {"metrics", RESULT_FIGURES},
                 {"distributions", RESULT_DISTRIBUTIONS},
                 {"voided", RESULT_VOID_CAUSES},
                 {"series", RESULT_SERIES},
                 {"terms", RESULT_TERMS},
                 {"notes", MOST_RESULTS},
                 {"facts", MOST_RESULTS},
                 {"steps", MOST_RESULTS}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const json_t *part = json_object_get(json, parts[i].key);
        if (json_object_size(part) + json_array_size(part) > parts[i].most)
            return parts[i].key;
    }
    return NULL;
}

static int read_result(const json_t *json, struct results *results, struct error *error)
{
    enum verdict verdict = VERDICT_PASS;
    while (verdict < VERDICT_FAIL &&
           strcmp(verdict_name(verdict), document_text_at(json, "verdict")) != 0)
        verdict++;
    if (strcmp(verdict_name(verdict), document_text_at(json, "verdict")) != 0 ||
        document_text_at(json, "name")[0] == '\0')
        return error_set(error, -EINVAL, "result %zu has no name or no verdict",
                         results->count + 1);
    if (overfull_part(json))
        return error_set(error, -E2BIG, "result %zu has too many %s", results->count + 1,
                         overfull_part(json));
    struct result *result = results_add(results, document_text_at(json, "name"));
    result_conclude(result, verdict, document_text_at(json, "code"), "%s",
                    document_text_at(json, "reason"));
    result->had_no_limit = json_is_false(json_object_get(json, "judged"));

    if (json_is_true(json_object_get(json, "waived")) &&
        *spaces_skip(document_text_at(json, "waiver")) != '\0')
        result_waive(result, document_text_at(json, "waiver"));
    READ_TEXT(result->method, json, "method");
    READ_TEXT(result->subject, json, "subject");
    READ_TEXT(result->device_port, json, "device_port");
    READ_TEXT(result->link, json, "link");
    READ_TEXT(result->source, json, "source");
    result->decisive = json_is_true(json_object_get(json, "decisive"));
    read_named_parts(json, result);
    read_listed_parts(json, result);
    return 0;
}

static void read_port(const json_t *json, struct document_port *port)
{
    const double cable_m = number_at(json, "cable_m");
    READ_TEXT(port->name, json, "name");
    READ_TEXT(port->device, json, "device");
    READ_TEXT(port->driver, json, "driver");
    READ_TEXT(port->foreign.neighbour, json, "neighbour");
    port->speed_bps = whole(json_object_get(json, "speed_bps"));
    port->is_tap = json_is_true(json_object_get(json, "tap"));
    port->nominal_speed = json_is_true(json_object_get(json, "nominal_speed"));
    port->cable_mm = fabs(cable_m) < 1e12 ? llround(cable_m * 1000) : 0;
    port->foreign.foreign_frames = whole(json_object_get(json, "foreign_frames"));
    port->foreign.housekeeping_frames = whole(json_object_get(json, "housekeeping_frames"));
}

static json_t *part_at(const json_t *json, const char *key, json_type type)
{
    json_t *part = json_object_get(json, key);
    return part && json_typeof(part) == type ? part : NULL;
}

/* Takes out of a `left_out` array whatever is no name. */
static json_t *names_at(const json_t *json, const char *key)
{
    json_t *names = part_at(json, key, JSON_ARRAY);
    for (size_t i = json_array_size(names); i-- > 0;)
        if (!json_is_string(json_array_get(names, i)))
            json_array_remove(names, i);
    return names;
}

static void read_record(const json_t *json, struct document *document)
{
    const json_t *testbed = json_object_get(json, "bench");
    document->model_tester = json_string_value(json_object_get(testbed, "tester"));
    document->model_chip = json_string_value(json_object_get(testbed, "chip"));
    document->left_out = names_at(json, "left_out");
    document->reason = json_string_value(json_object_get(json, "reason"));
    document->version = document_text_at(json, "version");
    document->command = part_at(json, "command", JSON_ARRAY);
    invocation_hide_secrets(document->command);
    document->device = part_at(json, "device", JSON_OBJECT);
    document->tester = part_at(json, "tester", JSON_OBJECT);
    document->links = part_at(json, "links", JSON_ARRAY);
    document->sources = part_at(json, "sources", JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(document->sources); i++)
        names_at(json_array_get(document->sources, i), "left_out");
}

static int read_document(const json_t *json, struct document *document, struct error *error)
{
    const json_t *results = json_object_get(json, "results");
    const json_t *ports = json_object_get(json, "ports");
    const char *kind = document_text_at(json_object_get(json, "bench"), "kind");
    while (document->kind < TESTBED_FORMULA && strcmp(testbed_kind_name(document->kind), kind) != 0)
        document->kind++;
    if (json_integer_value(json_object_get(json, "schema")) != RESULT_SCHEMA ||
        strcmp(testbed_kind_name(document->kind), kind) != 0 || json_array_size(results) == 0)
        return error_set(error, -EINVAL,
                         "not a pfcbench result. Give a result.json that --out wrote");
    if (json_array_size(results) > MOST_RESULTS || json_array_size(ports) > MAX_PORTS)
        return error_set(error, -E2BIG, "it has over %d results or %d ports", MOST_RESULTS,
                         MAX_PORTS);
    document->of_model = json_is_true(json_object_get(json_object_get(json, "bench"), "modelled"));
    document->name = document_text_at(json, "name");
    document->seed = (uint64_t)json_integer_value(json_object_get(json, "seed"));
    document->interrupted = json_is_true(json_object_get(json, "interrupted"));
    document->calibration = json_string_value(json_object_get(json, "calibration"));
    document->configuration = json_string_value(json_object_get(json, "configuration"));
    document->plan = json_string_value(json_object_get(json, "plan"));
    read_record(json, document);
    for (; document->port_count < json_array_size(ports); document->port_count++)
        read_port(json_array_get(ports, document->port_count),
                  &document->ports[document->port_count]);
    int status = 0;
    for (size_t i = 0; status == 0 && i < json_array_size(results); i++)
        status = read_result(json_array_get(results, i), &document->results, error);
    omissions_mark_if_all_waived(&document->results);
    return status;
}

/* jansson takes up to 250 B for a value, however short its text. A result as it is written has over
 * 20 B of text for each, so beyond a few a denser file is none. */
enum {
    FEW_VALUES = 1000000,
    LEAST_BYTES_PER_VALUE = 16
};

struct density {
    size_t bytes;
    size_t values;
};

static bool is_too_dense(struct density *density, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        density->values += text[i] == ',' || text[i] == '[' || text[i] == '{';
    density->bytes += length;
    return density->values > FEW_VALUES + density->bytes / LEAST_BYTES_PER_VALUE;
}

/* Without holding it in memory. A pipe can be read only once, and so passes here. */
static bool file_is_too_dense(const char *path)
{
    struct stat about;
    struct density density = {0};
    char chunk[64 * KIB];
    bool found = false;
    FILE *file = stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
                         about.st_size <= LARGEST_RESULT_MIB * MIB
                     ? fopen(path, "re")
                     : NULL;
    for (size_t length = sizeof(chunk); file && !found && length == sizeof(chunk);) {
        length = fread(chunk, 1, sizeof(chunk), file);
        found = is_too_dense(&density, chunk, length);
    }
    if (file)
        fclose(file);
    return found;
}

static int read_text(const char *path, char **text, struct error *error)
{
    if (!file_is_too_dense(path)) {
        const int status = text_file_read(path, LARGEST_RESULT_MIB, "a result", text, error);
        if (status != 0 || !is_too_dense(&(struct density){0}, *text, strlen(*text)))
            return status;
    }
    return error_set(error, -E2BIG,
                     "%s: has over %d values, and too many for its size to be a result. Give the "
                     "file as pfcbench wrote it",
                     path, FEW_VALUES);
}

int stored_read(const char *path, struct stored_document *stored, struct error *error)
{
    char *text = NULL;
    json_error_t fault;
    memset(stored, 0, sizeof(*stored));
    int status = read_text(path, &text, error);
    if (status == 0)
        stored->json = json_loads(text, 0, &fault);
    free(text);
    if (status != 0)
        return status;
    if (!stored->json)
        return error_set(error, -EINVAL, "%s:%d: %s", path, fault.line, fault.text);
    status = read_document(stored->json, &stored->document, error);
    return status == 0 ? 0 : error_set(error, status, "%s: %s", path, error->text);
}

int stored_read_checked(const char *path, struct stored_document *stored, struct error *error)
{
    const int status = stored_read(path, stored, error);
    return status == 0 ? manifest_check(path, error) : status;
}

bool stored_read_side(const struct stored_document *comparison, const char *name,
                      struct stored_document *side)
{
    struct error error;
    *side = (struct stored_document){.json = json_incref(json_object_get(comparison->json, name))};
    return read_document(side->json, &side->document, &error) == 0;
}

void stored_release(struct stored_document *stored)
{
    results_release(&stored->document.results);
    json_decref(stored->json);
    stored->json = NULL;
}
