/* What the formats share. */
#include "app/render/document.h"

#include <jansson.h>

#include "app/render/figures.h"
#include "build_facts.h"

const char *testbed_kind_name(enum testbed_kind kind)
{
    static const char *const kinds[] = {[TESTBED_MODEL] = "model",
                                        [TESTBED_DPDK] = "dpdk",
                                        [TESTBED_CAPTURE] = "capture",
                                        [TESTBED_FORMULA] = "formula"};
    return kinds[kind];
}

const char *result_outcome(const struct result *result)
{
    return result_is_measured(result) ? "measured" : verdict_name(result->verdict);
}

const char *result_outcome_word(const struct result *result)
{
    static const char *const words[] = {[VERDICT_PASS] = "PASS",
                                        [VERDICT_UNSUPPORTED] = "UNSUPPORTED",
                                        [VERDICT_INCONCLUSIVE] = "INCONCLUSIVE",
                                        [VERDICT_FAIL] = "FAIL"};
    return result_is_measured(result) ? "MEASURED" : words[result->verdict];
}

const char *result_waiver_mark(const struct result *result)
{
    return result_is_waived(result) ? ", waived" : "";
}

bool result_is_absent(const struct result *result)
{
    return strcmp(result->name, NO_RESULT) == 0;
}

double result_total_of_terms(const struct result *result)
{
    double total = 0;
    for (size_t i = 0; i < result->term_count; i++)
        total += (double)result->terms[i].bytes;
    return total;
}

const char *document_text_at(const struct json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

void labelled_line_add(json_t *lines, const char *label, const char *text)
{
    if (text[0] != '\0')
        json_array_append_new(lines, json_pack("{so so}", "label", json_string_nocheck(label),
                                               "text", json_string_nocheck(text)));
}

const char *document_version(const struct document *document)
{
    return document->version ? document->version : PFCBENCH_VERSION;
}

bool document_is_modelled(const struct document *document)
{
    bool modelled = document->kind == TESTBED_MODEL || document->of_model;
    for (size_t i = 0; !modelled && i < document->results.count; i++)
        modelled = result_find_fact(document->results.items[i], "modelled") != NULL;
    return modelled;
}

const char *document_modelled_notice(const struct document *document)
{
    if (!document_is_modelled(document))
        return "";
    for (size_t i = 0; i < json_array_size(document->sources); i++)
        if (json_is_false(json_object_get(json_array_get(document->sources, i), "modelled")))
            return "partly MODELLED";
    return document->kind == TESTBED_FORMULA ? "from a MODELLED result"
                                             : "MODELLED, no hardware was measured";
}

const json_t *document_source_of(const struct document *document, const struct result *result)
{
    for (size_t i = 0; i < json_array_size(document->sources); i++)
        if (strcmp(document_text_at(json_array_get(document->sources, i), "source"),
                   result->source) == 0)
            return json_array_get(document->sources, i);
    return NULL;
}

struct run_record document_record(const struct document *document, const json_t *source)
{
    if (source)
        return (struct run_record){document_text_at(source, "model_tester"),
                                   document_text_at(source, "model_chip"),
                                   json_object_get(source, "left_out")};
    return (struct run_record){document->model_tester ? document->model_tester : "",
                               document->model_chip ? document->model_chip : "",
                               document->left_out};
}

struct result_label run_record_presets(struct run_record record)
{
    struct result_label out = {""};
    if (record.model_tester[0] != '\0')
        text_append(out.text, sizeof(out.text), "tester %.100s", record.model_tester);
    if (record.model_chip[0] != '\0')
        text_append(out.text, sizeof(out.text), "%schip %.100s", out.text[0] != '\0' ? ", " : "",
                    record.model_chip);
    return out;
}

struct results results_group(const struct results *all, size_t first, enum grouping by)
{
    struct results group = {&all->items[first], 1};
    const struct result *one = group.items[0];
    for (; first + group.count < all->count; group.count++) {
        const struct result *next = group.items[group.count];
        if (strcmp(next->source, one->source) != 0 ||
            (by >= BY_DEVICE_PORT && strcmp(next->device_port, one->device_port) != 0) ||
            (by == BY_TEST && strcmp(next->name, one->name) != 0))
            break;
    }
    return group;
}

bool results_next_group(const struct results *all, enum grouping by, struct results *group)
{
    const size_t first = group->items ? (size_t)(group->items - all->items) + group->count : 0;
    if (first < all->count)
        *group = results_group(all, first, by);
    return first < all->count;
}

int result_swept_priority(const struct result *result)
{
    const double *priority = result_find_parameter(result, "priority");
    if (!priority || !(*priority >= 0 && *priority < PRIORITIES))
        return -1;
    const struct figure_text ending = figure_format(", priority %d", (int)*priority);
    return figure_has_unit(result->subject, ending.text) ||
                   strcmp(result->subject, ending.text + strlen(", ")) == 0
               ? (int)*priority
               : -1;
}

struct result_label result_own_subject(const struct result *result)
{
    struct result_label label = {""};
    const int length = (int)strlen(result->subject) -
                       (result_swept_priority(result) < 0 ? 0 : (int)strlen(", priority 0"));
    text_append(label.text, sizeof(label.text), "%.*s", length < 0 ? 0 : length, result->subject);
    return label;
}

static struct result_label or_frame_size(const char *subject, const struct result *result)
{
    struct result_label label = {""};
    const double *size = result_find_parameter(result, "frame_size");
    if (subject[0] != '\0')
        text_append(label.text, sizeof(label.text), "%s", subject);
    else if (size)
        text_append(label.text, sizeof(label.text), "%s B", figure_count(*size).text);
    return label;
}

struct result_label result_sized_label(const struct result *result)
{
    return or_frame_size(result_own_subject(result).text, result);
}

struct result_label result_point_label(const struct result *result)
{
    return or_frame_size(result->subject, result);
}

struct result_label result_full_label(const struct result *result)
{
    struct result_label label = {""};
    const struct result_label point = result_point_label(result);
    text_append(label.text, sizeof(label.text), "%s", result->name);
    if (point.text[0] != '\0')
        text_append(label.text, sizeof(label.text), " %s %s",
                    result->subject[0] != '\0' ? "for" : "at", point.text);
    if (result->device_port[0] != '\0')
        text_append(label.text, sizeof(label.text), " on %s", result->device_port);
    return label;
}
