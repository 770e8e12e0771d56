#include "app/profile/source.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/profile/text_file.h"
#include "traffic/units.h"

enum {
    LARGEST_PROFILE_MIB = 1,
    DEEPEST_INCLUDE = 4,
    MOST_INCLUDES = 64
};

struct source {
    const char *path;
    const char *folder;
    int depth;
    int *includes; /* so far, in the whole profile */
};

static int load(const struct source *source, char **text, struct error *error);

static const char *skip_string(const char *at)
{
    for (at++; *at != '\0' && *at != '"'; at++)
        at += at[0] == '\\' && at[1] != '\0';
    return at + (*at == '"');
}

/* Past one comment, string, word or other character. */
static const char *skip_token(const char *at)
{
    if (*at == '#' || strncmp(at, "//", 2) == 0)
        return at + strcspn(at, "\n");
    if (strncmp(at, "/*", 2) == 0)
        return strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : at + strlen(at);
    if (*at == '"')
        return skip_string(at);
    const char *end = at;
    while (isalnum((unsigned char)*end) || (*end != '\0' && strchr("_-.", *end)))
        end++;
    return end > at ? end : at + 1;
}

/* Text pasted from a web page has no-break spaces. */
static void blank_odd_spaces(char *text)
{
    for (char *at = text; *at != '\0'; at += skip_token(at) - at)
        if (strncmp(at, "\u00a0", 2) == 0)
            memset(at, ' ', 2);
}

static bool is_wide_integer(const char *token, const char *end)
{
    char *stop = NULL;
    const bool hexadecimal = strncasecmp(token, "0x", 2) == 0;
    if (!isdigit((unsigned char)token[*token == '-']))
        return false;
    const long long value = strtoll(token, &stop, hexadecimal ? 16 : 10);
    return stop == end && (value > INT_MAX || value < INT_MIN);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_INCLUDE */
static int check_include(const struct source *source, const char *directive, struct error *error)
{
    const char *name = directive + strcspn(directive, "\"\n");
    if (*name++ != '"')
        return 0;
    if (source->depth == DEEPEST_INCLUDE || ++*source->includes > MOST_INCLUDES)
        return error_set(error, -ELOOP, "too many @include files. Does one include itself?");
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%.*s", source->folder, (int)strcspn(name, "\"\n"), name);
    const struct source included = {path, source->folder, source->depth + 1, source->includes};
    char *text = NULL;
    const int status = load(&included, &text, error);
    free(text);
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int check_tokens(const struct source *source, const char *text, struct error *error)
{
    int line = 1;
    char key[64] = "";
    for (const char *at = text, *end = NULL; *at != '\0'; at = end) {
        int status = 0;
        end = skip_token(at);
        if (isalpha((unsigned char)*at))
            snprintf(key, sizeof(key), "%.*s", (int)min_i64(end - at, 60), at);
        if (is_wide_integer(at, end))
            status = error_set(error, -ERANGE,
                               "%s: %.*s is too large for a bare number. Give it in quotes with a "
                               "unit, such as \"100G\"",
                               key, (int)min_i64(end - at, 40), at);
        else if (strncmp(at, "@include", strlen("@include")) == 0)
            status = check_include(source, at, error);
        if (status != 0)
            return error_set(error, status, "%s:%d: %s", source->path, line, error->text);
        for (; at < end; at++)
            line += *at == '\n';
    }
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int load(const struct source *source, char **text, struct error *error)
{
    const int status = text_file_read(source->path, LARGEST_PROFILE_MIB, "a profile", text, error);
    if (status != 0)
        return status;
    blank_odd_spaces(*text);
    return check_tokens(source, *text, error);
}

int source_read(const char *path, const char *folder, char **text, struct error *error)
{
    int includes = 0;
    *text = NULL;
    return load(&(struct source){path, folder, 0, &includes}, text, error);
}
