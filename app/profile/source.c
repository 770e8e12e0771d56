#include "app/profile/source.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "traffic/units.h"

#define LARGEST_PROFILE_BYTES ((size_t)MIB)
enum {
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

/* Returns the new length, or 0 if the text is not what its mark says. */
static size_t from_utf16(char *text, size_t length, size_t size)
{
    char *original = malloc(length);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (!original || (intptr_t)converter == -1)
        abort();
    char *in = memcpy(original, text, length);
    char *out = text;
    const size_t failures = iconv(converter, &in, &length, &out, &size);
    iconv_close(converter);
    free(original);
    return failures == 0 ? (size_t)(out - text) : 0;
}

/* `text` has room for twice the largest profile. */
static int decode(const char *path, char *text, size_t length, struct error *error)
{
    if (length > LARGEST_PROFILE_BYTES)
        return error_set(error, -EFBIG, "%s: over 1 MiB, which is too large for a profile", path);
    if (length > 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)) {
        const size_t converted = from_utf16(text, length, 2 * LARGEST_PROFILE_BYTES - 2);
        length = converted > 0 ? converted : length;
    }
    if (memchr(text, '\0', length))
        return error_set(error, -EILSEQ, "%s: not a text file. Save the profile as UTF-8", path);
    /* A lone CR would not end a comment, which would then swallow the rest of the file. */
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\r' && text[i + 1] != '\n')
            text[i] = '\n';
    /* libconfig can't end on a comment without a newline. */
    memcpy(text + length, "\n", 2);
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        memset(text, ' ', 3);
    return 0;
}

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
    FILE *file = fopen(source->path, "rb");
    if (!file)
        return error_set(error, -errno, "%s: %s", source->path, strerror(errno));
    *text = calloc(2, LARGEST_PROFILE_BYTES);
    if (!*text)
        abort();
    const size_t length = fread(*text, 1, LARGEST_PROFILE_BYTES + 1, file);
    int status = ferror(file) ? error_set(error, -EIO, "%s: %s", source->path, strerror(errno)) : 0;
    fclose(file);
    if (status == 0)
        status = decode(source->path, *text, length, error);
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
