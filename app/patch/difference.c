#include "app/patch/difference.h"

#include <stdlib.h>

#include "app/text/text.h"

/* The JSON pointer to a member, which the caller frees. */
static char *member_path(const char *parent, const char *key)
{
    struct text_buffer buffer;
    FILE *path = text_buffer_open(&buffer);
    fprintf(path, "%s/", parent);
    for (; *key != '\0'; key++) {
        if (*key == '~' || *key == '/')
            fputs(*key == '~' ? "~0" : "~1", path);
        else
            fputc(*key, path);
    }
    return text_buffer_close(&buffer);
}

/* `value` is NULL for none. */
static void add_operation(json_t *patch, const char *operation, const char *path, json_t *value)
{
    json_array_append_new(patch,
                          json_pack("{ss ss sO*}", "op", operation, "path", path, "value", value));
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as a change lies, which is a table's field */
static void compare(const char *parent, json_t *before, json_t *after, json_t *patch)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(after, key, value)
    {
        json_t *old = json_object_get(before, key);
        if (json_equal(old, value))
            continue;
        char *path = member_path(parent, key);
        if (json_is_object(old) && json_is_object(value))
            compare(path, old, value, patch);
        else
            add_operation(patch, old ? "replace" : "add", path, value);
        free(path);
    }
    json_object_foreach(before, key, value)
    {
        if (json_object_get(after, key))
            continue;
        char *path = member_path(parent, key);
        add_operation(patch, "remove", path, NULL);
        free(path);
    }
}

json_t *difference_of(json_t *before, json_t *after)
{
    json_t *patch = json_array();
    compare("", before, after, patch);
    return patch;
}
