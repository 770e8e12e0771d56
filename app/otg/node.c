#include "app/otg/node.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/text/text.h"

#define NOT_LISTED SIZE_MAX

json_t *json_clean_string(const char *text)
{
    char *clean = text_clean(text, false);
    json_t *string = json_string(clean);
    free(clean);
    return string;
}

__attribute__((format(printf, 3, 0))) static void
describe(struct error *error, const struct node *node, const char *format, va_list arguments)
{
    vsnprintf(error->text, sizeof(error->text), format, arguments);
    error_set(error, 0, "%s: %s", node->path[0] != '\0' ? node->path : "the request", error->text);
}

void node_refuse(struct node node, const char *format, ...)
{
    va_list arguments;
    if (node.reader->failed)
        return;
    node.reader->failed = true;
    va_start(arguments, format);
    describe(&node.reader->error, &node, format, arguments);
    va_end(arguments);
}

void node_warn(struct node node, const char *format, ...)
{
    struct error warning;
    va_list arguments;
    va_start(arguments, format);
    describe(&warning, &node, format, arguments);
    va_end(arguments);
    json_array_append_new(node.reader->warnings, json_clean_string(warning.text));
}

static size_t place_of(const char *word, const char *list)
{
    for (size_t place = 0; *list != '\0'; place++) {
        const size_t length = strcspn(list, " ");
        if (strncmp(list, word, length) == 0 && word[length] == '\0')
            return place;
        list += length + (list[length] == ' ');
    }
    return NOT_LISTED;
}

static void refuse_unlisted(struct node node, const char *subject, const char *list)
{
    char listed[512] = "";
    for (; *list != '\0'; list++)
        text_append(listed, sizeof(listed), "%s%c", *list == ' ' ? "," : "", *list);
    node_refuse(node, "%s is not supported. Use only: %s", subject, listed);
}

static bool is_empty(const json_t *json)
{
    return json_is_null(json) || (json_is_array(json) && json_array_size(json) == 0) ||
           (json_is_object(json) && json_object_size(json) == 0);
}

static struct node child_of(struct node parent, json_t *json)
{
    parent.json = json_is_null(json) ? NULL : json;
    return parent;
}

struct node node_member(struct node object, const char *key)
{
    struct node member = child_of(object, json_object_get(object.json, key));
    text_append(member.path, sizeof(member.path), "%s%.60s", object.path[0] ? "." : "", key);
    return member;
}

struct node node_item(struct node array, size_t index)
{
    struct node item = child_of(array, json_array_get(array.json, index));
    text_append(item.path, sizeof(item.path), "[%zu]", index);
    return item;
}

void node_expect(struct node object, const char *keys)
{
    const char *key = NULL;
    json_t *value = NULL;
    if (object.json && !json_is_object(object.json))
        node_refuse(object, "this must be an object");
    json_object_foreach(object.json, key, value)
    {
        if (!node_failed(object) && place_of(key, keys) == NOT_LISTED && !is_empty(value))
            refuse_unlisted(node_member(object, key), "this", keys);
    }
}

size_t node_count(struct node array, size_t most)
{
    const size_t count = json_array_size(array.json);
    if (array.json && !json_is_array(array.json))
        node_refuse(array, "this must be a list");
    if (count > most)
        node_refuse(array, "a list of %zu is not supported here. Keep to %zu", count, most);
    return node_failed(array) ? 0 : count;
}

/* A request that was written by hand often lets its one member speak for itself. */
static const char *only_member(struct node object, const char *otherwise)
{
    const char *only = NULL;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object.json, key, value)
    {
        if (json_is_null(value))
            continue;
        if (only)
            node_refuse(object, "this has both \"%.60s\" and \"%.60s\". Give one", only, key);
        only = key;
    }
    return only ? only : otherwise;
}

size_t node_choose(struct node object, const char *choices, const char *usual, struct node *member)
{
    const struct node choice = node_member(object, "choice");
    char keys[80] = "";
    if (!choice.json)
        usual = only_member(object, usual);
    const size_t place = node_word(choice, choices, usual);
    const char *name = node_text(choice, usual);
    text_append(keys, sizeof(keys), "choice %s", name);
    node_expect(object, keys);
    *member = node_member(object, name);
    return place;
}

const char *node_text(struct node node, const char *usual)
{
    if (json_is_string(node.json))
        return json_string_value(node.json);
    if (node.json || !usual)
        node_refuse(node, node.json ? "this must be text" : "this is missing");
    return usual ? usual : "";
}

size_t node_word(struct node node, const char *words, const char *usual)
{
    const char *word = node_text(node, usual);
    const size_t place = place_of(word, words);
    if (place != NOT_LISTED)
        return place;
    char quoted[96] = "";
    text_append(quoted, sizeof(quoted), "\"%.80s\"", word);
    refuse_unlisted(node, quoted, words);
    return 0;
}

/* NAN if it is none. */
static double number_of(const json_t *json)
{
    const char *text = json_string_value(json);
    if (text && text[0] != '\0' && text[strspn(text, "0123456789")] == '\0')
        return strtod(text, NULL);
    return json_is_number(json) ? json_number_value(json) : NAN;
}

int64_t node_integer(struct node node, int64_t least, int64_t most, int64_t usual)
{
    const double number = number_of(node.json);
    if (!node.json && usual != UNSET)
        return usual;
    if (number >= (double)least && number <= (double)most && number == floor(number))
        return (int64_t)number;
    if (least == most)
        node_refuse(node, "only %ld is supported", (long)least);
    node_refuse(node, "give a whole number from %ld to %ld", (long)least, (long)most);
    return least;
}

double node_real(struct node node, double most, double usual)
{
    const double number = node.json ? number_of(node.json) : usual;
    if (number == 0 || (number >= LEAST_PLAIN_REAL && number <= most))
        return number;
    node_refuse(node, "give a number from %g to %.0f", LEAST_PLAIN_REAL, most);
    return usual;
}

bool node_flag(struct node node, bool usual)
{
    if (node.json && !json_is_boolean(node.json))
        node_refuse(node, "give true or false");
    return node.json ? json_is_true(node.json) : usual;
}
