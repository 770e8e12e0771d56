/* What a verdict on headroom takes as given, in the words of the results themselves. */
#include <jansson.h>

#include "app/render/html/parts.h"

#define SCOPE "Scope: "
#define UNCHECKED "unchecked: "

enum {
    MOST_VALUES = 3 /* of one thing, where the kinds of link differ in it */
};

static const struct {
    const char *term;
    const char *label;
} givens[] = {
    {"cable", "a cable of"},
    {"peer_response", "the peer stops within"},
    {"local_delay", "the device sends its XOFF within"},
    {"max_frame", "frames of up to"},
    {"lossless_frame", "lossless ones of up to"},
    {"extra_delay", "FEC, optics and MACsec add"},
};

/* A term's source is its value, a comma, and where that is from. A key's name adds nothing here. */
static void note_value(json_t *values, const char *source)
{
    const char *comma = strstr(source, ", ");
    struct sentence value = {""};
    if (!comma || strstr(comma, ", measured") == comma || strstr(comma, ", unknown") == comma)
        return;
    text_append(value.text, sizeof(value.text), "%.*s", (int)(comma - source), source);
    if (!strstr(comma, "deployment."))
        text_append(value.text, sizeof(value.text), " (%s)", comma + strlen(", "));
    json_object_set_new_nocheck(values, value.text, json_true());
}

/* Releases the values, which are the keys of an object. */
static void append_values(struct sentence *out, const char *label, json_t *values)
{
    const char *value = NULL;
    const json_t *unused = NULL;
    size_t count = 0;
    json_object_foreach(values, value, unused)
    {
        if (count == 0)
            text_append(out->text, sizeof(out->text), "%s%s %s", out->text[0] != '\0' ? "; " : "",
                        label, value);
        else if (count <= MOST_VALUES)
            text_append(out->text, sizeof(out->text), " or %s",
                        count < MOST_VALUES ? value : "others");
        count++;
    }
    json_decref(values);
}

static struct sentence assumed(const struct results *all)
{
    struct sentence out = {""};
    for (size_t given = 0; given < COUNT_OF(givens); given++) {
        json_t *values = json_object();
        for (size_t i = 0; i < all->count; i++)
            for (size_t each = 0; each < all->items[i]->term_count; each++)
                if (strcmp(all->items[i]->terms[each].name, givens[given].term) == 0)
                    note_value(values, all->items[i]->terms[each].source);
        append_values(&out, givens[given].label, values);
    }
    if (out.text[0] != '\0')
        text_append(out.text, sizeof(out.text), ".");
    return out;
}

static const char *after(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

void html_assumptions(struct markup *markup, const struct results *all)
{
    const char *scope = NULL;
    const char *unchecked = NULL;
    for (size_t i = 0; i < all->count; i++) {
        const struct result *result = all->items[i];
        for (size_t note = 0; !scope && note < result->note_count; note++)
            scope = after(result->notes[note], SCOPE);
        unchecked =
            unchecked ? unchecked : after(result_find_fact(result, "xoff_refresh"), UNCHECKED);
    }
    html_labelled(markup, "p", "Assumed", assumed(all).text);
    html_labelled(markup, "p", "Scope", html_first_sentence(scope ? scope : "").text);
    if (unchecked)
        html_labelled(
            markup, "p", "Not checked",
            figure_format("whether the device refreshes its XOFF, since %s.", unchecked).text);
}
