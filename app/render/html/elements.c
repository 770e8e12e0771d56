/* The small things that the report's parts are made of. */
#include "app/render/html/parts.h"

const char *html_tone(const struct result *result)
{
    return result_is_waived(result) ? "waived" : result_outcome(result);
}

void html_verdict(struct markup *markup, const struct result *result)
{
    markup_open(markup, "span");
    markup_attribute(markup, "class", "verdict %s", html_tone(result));
    markup_text(markup, "%s%s", result_outcome_word(result), result_waiver_mark(result));
    markup_close(markup);
}

void html_verdict_cell(struct markup *markup, const char *element, const struct result *result)
{
    markup_open(markup, element);
    if (result_is_absent(result))
        markup_leaf(markup, "span.verdict inconclusive", "NO RESULT");
    else
        html_verdict(markup, result);
    markup_close(markup);
}

void html_table_begin(struct markup *markup, const char *element, const char *const *headings)
{
    markup_open(markup, element);
    if (headings) {
        markup_open(markup, "thead");
        markup_open(markup, "tr");
        for (; *headings; headings++)
            markup_leaf(markup, **headings == '>' ? "th.number" : "th", "%s",
                        *headings + (**headings == '>'));
        markup_close(markup);
        markup_close(markup);
    }
    markup_open(markup, "tbody");
}

void html_table_end(struct markup *markup)
{
    markup_close(markup);
    markup_close(markup);
}

void html_pair(struct markup *markup, const char *name, const char *text)
{
    if (text[0] == '\0')
        return;
    markup_open(markup, "tr");
    markup_leaf(markup, "th", "%s", name);
    markup_leaf(markup, "td", "%s", text);
    markup_close(markup);
}

void html_labelled(struct markup *markup, const char *element, const char *label, const char *text)
{
    if (text[0] == '\0')
        return;
    markup_open(markup, element);
    markup_leaf(markup, "b", "%s: ", label);
    markup_text(markup, "%s", text);
    markup_close(markup);
}

void html_prose(struct markup *markup, const char *element, const char *text)
{
    markup_open(markup, element);
    for (const char *from, *to; (from = strchr(text, '`')) && (to = strchr(from + 1, '`'));
         text = to + 1) {
        markup_text(markup, "%.*s", (int)(from - text), text);
        markup_leaf(markup, "code", "%.*s", (int)(to - from - 1), from + 1);
    }
    markup_text(markup, "%s", text);
    markup_close(markup);
}

struct sentence html_first_sentence(const char *text)
{
    const char *end = strstr(text, ". ");
    struct sentence out = {""};
    text_append(out.text, sizeof(out.text), "%.*s",
                (int)(end ? (size_t)(end + 1 - text) : strlen(text)), text);
    return out;
}

void html_command(struct markup *markup, const char *line)
{
    markup_open(markup, "code");
    while (*line != '\0') {
        const size_t length = strcspn(line, " ");
        markup_leaf(markup, "span", "%.*s", (int)length, line);
        markup_text(markup, "%s", line[length] == ' ' ? " " : "");
        line += length + (line[length] == ' ');
    }
    markup_close(markup);
}

struct figure_text html_about(struct figure_text brief)
{
    struct figure_text out = {""};
    for (const char *at = brief.text; *at != '\0'; at++)
        if (*at == '~')
            text_append(out.text, sizeof(out.text), ABOUT "\u00a0");
        else
            text_append(out.text, sizeof(out.text), "%c", *at);
    return out;
}
