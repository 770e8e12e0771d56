#include "app/profile/preprocessor.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "app/profile/keys.h"
#include "app/text/text.h"
#include "app/text/text_file.h"
#include "traffic/base/memory.h"

#define MARKS "{}[]()=:;,"
#define INCLUDE "@include"

enum {
    DEEPEST_INCLUDE = 8,
    DEEPEST_NESTING = 16,
    MOST_GROUP_KEYS = 256, /* libconfig's time is the square of this */
    MOST_VALUES = 200000
};

/* The profile itself, or what a bracket opened. */
struct level {
    struct place opened;
    char closer;
    int keys;
};

struct copy {
    struct source *source;
    struct error *error;
    FILE *out;
    struct place here;
    struct level levels[DEEPEST_NESTING + 1];
    int depth;
    int values;
    size_t bytes;
    char previous; /* a mark, " after a string, 0 after a bare value, or k after a key */
};

int place_blame(const struct place *place, struct error *error)
{
    error_set(error, 0, "%s:%d: %s%s%s", place->file, place->line, place->key,
              place->key[0] != '\0' ? ": " : "", error->text);
    return -EINVAL;
}

#define REFUSE(copy, ...)                                                                          \
    (error_set((copy)->error, 0, __VA_ARGS__), place_blame(&(copy)->here, (copy)->error))

char *source_path_beside(const char *path, const char *name)
{
    const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
    char *whole = NULL;
    if (asprintf(&whole, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name) < 0)
        memory_exhausted();
    return whole;
}

/* libconfig reports only a line, so each key and each line of a file begins one. */
static void begin_line(struct copy *copy)
{
    struct source *source = copy->source;
    source->places = memory_for_one_more(source->places, source->place_count, sizeof(copy->here));
    if (source->place_count > 0)
        fputc('\n', copy->out);
    source->places[source->place_count++] = copy->here;
}

/* Past spaces and comments. It stops at a comment that never ends. */
static const char *skip_blanks(const char *at)
{
    for (const char *end = NULL;; at = end + (*end == '*' ? 2 : 0)) {
        at = spaces_skip(at);
        if (at[0] == '#' || strncmp(at, "//", 2) == 0) {
            end = strchrnul(at, '\n');
            continue;
        }
        if (strncmp(at, "/*", 2) != 0)
            return at;
        for (end = at + 2; end[0] != '*' || end[1] != '/'; end++)
            if (*end == '\0')
                return at;
    }
}

/* A word processor curls them. */
static size_t quote_length(const char *at)
{
    size_t length = 0;
    const int32_t code = text_decode(at, &length);
    return code == '"' || (code >= 0x201c && code <= 0x201e) ? length : 0;
}

/* The closing quote, or the end of the text. Within plain quotes, a curled one is only text. */
static const char *string_end(const char *at)
{
    const bool is_plain = *at == '"';
    for (at += quote_length(at); *at != '\0' && *at != '"' && (is_plain || !quote_length(at));)
        at += at[0] == '\\' && at[1] != '\0' ? 2 : 1;
    return at;
}

static bool ends_word(const char *at)
{
    return strchr(MARKS "#/", *at) || space_length(at) > 0 || quote_length(at) > 0;
}

/* libconfig joins strings that follow each other. It must not join 1 500, or a list's items. */
static int begin_value(struct copy *copy, char kind)
{
    const bool may_join =
        kind == '"' && copy->previous == '"' && copy->levels[copy->depth].closer == '}';
    if (!may_join && (copy->previous == '"' || copy->previous == '0'))
        return REFUSE(copy, SYNTAX_ERROR);
    if (++copy->values > MOST_VALUES)
        return REFUSE(copy, "a profile can have at most %d values. Split it", MOST_VALUES);
    copy->previous = kind;
    return 0;
}

static const char *word_end(const char *word)
{
    for (word++; !ends_word(word);)
        word++;
    return word;
}

static bool starts_setting(const char *at)
{
    if (!isalpha((unsigned char)*at))
        return false;
    const char next = *skip_blanks(word_end(at));
    return next == '=' || next == ':';
}

/* Whether the word is the name of some key or group, or the `test` that names an entry. */
static bool is_known_name(const char *word)
{
    const size_t length = (size_t)(word_end(word) - word);
    for (const struct key *key = keys_all(); key->path; key++)
        for (const char *name = key->path; *name != '\0'; name += strspn(name, ".")) {
            const size_t name_length = strcspn(name, ".");
            if (name_length == length && strncasecmp(name, word, length) == 0)
                return true;
            name += name_length;
        }
    return length == strlen("test") && strncasecmp(word, "test", length) == 0;
}

/* A string that stops against any word but a known key has met a quote that was not meant to end
 * it. That word may be a password, so no error may name it as a key. */
static int copy_string(struct copy *copy, const char **cursor)
{
    const char *at = *cursor + quote_length(*cursor);
    const char *end = string_end(*cursor);
    *cursor = end + quote_length(end);
    if (*end == '\0' || (!ends_word(*cursor) && memchr(at, '\n', (size_t)(end - at))))
        return REFUSE(copy, "a quote is not closed. End the value with a plain \"");
    if (!ends_word(*cursor) && !(starts_setting(*cursor) && is_known_name(*cursor)))
        return REFUSE(copy, SYNTAX_ERROR);
    fputc('"', copy->out);
    for (bool is_escaped = false; at < end; is_escaped = *at++ == '\\' && !is_escaped)
        if (*at == '\n')
            fputs(is_escaped ? "\\\\n" : "\\n", copy->out);
        else
            fputc(*at, copy->out);
    fputc('"', copy->out);
    return begin_value(copy, '"');
}

static int copy_key(struct copy *copy, const char *word, int length)
{
    struct level *level = &copy->levels[copy->depth];
    copy->here.key[0] = '\0';
    text_append(copy->here.key, NAME_BYTES, "%s%s%.*s", level->opened.key,
                level->opened.key[0] != '\0' ? "." : "", length, word);
    if (memchr(word, '.', (size_t)length))
        return REFUSE(copy,
                      "in a file, a key goes inside its group. Write %.*s = { KEY = VALUE; };",
                      (int)strcspn(word, "."), word);
    if (++level->keys > MOST_GROUP_KEYS)
        return REFUSE(copy, "a group can have at most %d keys. `pfcbench list keys` shows them all",
                      MOST_GROUP_KEYS);
    begin_line(copy);
    for (int i = 0; i < length; i++)
        fputc(tolower((unsigned char)word[i]), copy->out);
    copy->previous = 'k';
    return 0;
}

/* A bare integer beyond 32 bits is refused, since whatever else reads the file with libconfig 1.5
 * would wrap it without a word. */
static int copy_bare_value(struct copy *copy, const char *word, int length)
{
    const char *digits = word + (*word == '-' || *word == '+');
    char *stop = NULL;
    const long long whole = strtoll(word, &stop, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    if (stop == word + length && (whole > INT_MAX || whole < INT_MIN))
        return REFUSE(copy, "this is too large for a bare number. Give it in quotes, and with a "
                            "unit if it has one, such as \"100G\"");
    const bool is_long = stop > word && stop + strspn(stop, "L") == word + length;
    if (!is_long && (isdigit((unsigned char)*digits) || *digits == '.'))
        (void)strtod(word, &stop);
    if (is_long || stop == word + length)
        fprintf(copy->out, "\"%.*s\"", (int)(stop - word), word);
    else if (length == 4 && strncasecmp(word, "true", 4) == 0)
        fputs("\"true\"", copy->out);
    else if (length == 5 && strncasecmp(word, "false", 5) == 0)
        fputs("\"false\"", copy->out);
    else
        return REFUSE(copy, SYNTAX_ERROR);
    return begin_value(copy, '0');
}

static int copy_word(struct copy *copy, const char **cursor)
{
    const char *word = *cursor;
    *cursor = word_end(word);
    const int length = (int)(*cursor - word);
    const bool is_key = starts_setting(word) && copy->previous != '=' && copy->previous != ':';
    return is_key ? copy_key(copy, word, length) : copy_bare_value(copy, word, length);
}

static int copy_mark(struct copy *copy, char mark)
{
    if (strchr("{[(", mark)) {
        if (copy->depth == DEEPEST_NESTING)
            return REFUSE(copy, "brackets can be at most %d deep. Close some", DEEPEST_NESTING);
        if (begin_value(copy, mark) != 0)
            return -EINVAL;
        copy->levels[++copy->depth] = (struct level){copy->here, strchr(MARKS, mark)[1], 0};
    } else if (strchr("}]);", mark)) {
        const struct level *level = &copy->levels[copy->depth];
        memcpy(copy->here.key, level->opened.key, NAME_BYTES);
        if (mark != ';' && mark != level->closer && copy->depth > 0)
            return REFUSE(copy, "what was opened on line %d needs a %c before this %c",
                          level->opened.line, level->closer, mark);
        copy->depth -= mark != ';' && copy->depth > 0;
    }
    if (mark != ',')
        fputc(mark, copy->out);
    copy->previous = mark;
    return 0;
}

/* Beside the file that includes it, or else beside the profile. */
static int find_include(struct copy *copy, const char *name, char **path)
{
    struct stat file;
    struct stat other_file;
    char *other = source_path_beside(copy->levels[0].opened.file, name);
    const bool has_other = stat(other, &other_file) == 0;
    int status = 0;
    *path = source_path_beside(copy->here.file, name);
    if (has_other && stat(*path, &file) != 0) {
        free(*path);
        *path = memory_copy_of(other);
    }
    if (stat(*path, &file) != 0)
        status =
            REFUSE(copy, "%s: %s. Give its path from this file's folder", *path, strerror(errno));
    else if (has_other && (file.st_dev != other_file.st_dev || file.st_ino != other_file.st_ino))
        status = REFUSE(copy, "it could be %s or %s. Rename one", *path, other);
    else if (!S_ISREG(file.st_mode))
        status = REFUSE(copy, "%s is a directory, a pipe or a device. Give a plain file", *path);
    free(other);
    return status;
}

/* The caller frees the text. */
static int read_include(struct copy *copy, const char **cursor, int depth, char **text)
{
    struct source *source = copy->source;
    char name[PATH_MAX] = "";
    const char *quote = spaces_skip(*cursor + strlen(INCLUDE));
    const char *start = quote + quote_length(quote);
    const char *end = string_end(quote);
    if (start == quote || *end == '\0')
        return REFUSE(copy, "the file needs quotes. Write @include \"lab.cfg\"");
    if (depth == DEEPEST_INCLUDE || source->included_count == MOST_INCLUDES)
        return REFUSE(copy,
                      "a profile can have at most %d includes, at most %d deep. Remove any loop, "
                      "or merge some files",
                      MOST_INCLUDES, DEEPEST_INCLUDE);
    *cursor = end + quote_length(end);
    text_append(name, sizeof(name), "%.*s", (int)(end - start), start);
    char **path = &source->included[source->included_count++];
    if (find_include(copy, name, path) != 0)
        return -EINVAL;
    if (text_file_read(*path, LARGEST_PROFILE_MIB, "a profile", text, copy->error) != 0)
        return place_blame(&copy->here, copy->error);
    copy->bytes += strlen(*text);
    if (copy->bytes > LARGEST_PROFILE_MIB * MIB)
        return REFUSE(copy, "with %s the profile is over %d MiB. Include less", *path,
                      LARGEST_PROFILE_MIB);
    return 0;
}

/* A comma is written only once the next token shows that it is not the last in its brackets, where
 * libconfig 1.5 takes none. */
static int copy_token(struct copy *copy, const char **cursor)
{
    const struct place *last = source_place(copy->source, copy->source->place_count);
    if (last->file != copy->here.file || last->line != copy->here.line)
        begin_line(copy);
    if (copy->previous == ',' && !strchr("}])", **cursor))
        fputc(',', copy->out);
    if (strncmp(*cursor, "/*", 2) == 0)
        return REFUSE(copy, "a comment is not closed. End it with */");
    if (strchr(MARKS, **cursor))
        return copy_mark(copy, *(*cursor)++);
    return quote_length(*cursor) > 0 ? copy_string(copy, cursor) : copy_word(copy, cursor);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_INCLUDE */
static int copy_file(struct copy *copy, const char *path, const char *text, int depth)
{
    int line = 1;
    int status = 0;
    for (const char *at = skip_blanks(text); status == 0 && *at != '\0'; at = skip_blanks(at)) {
        for (; text < at; text++)
            line += *text == '\n';
        copy->here.file = path;
        copy->here.line = line;
        if (strncasecmp(at, INCLUDE, strlen(INCLUDE)) != 0) {
            status = copy_token(copy, &at);
            continue;
        }
        const struct source *source = copy->source;
        const struct place before = copy->here;
        char *included = NULL;
        memcpy(copy->here.key, INCLUDE, sizeof(INCLUDE));
        status = read_include(copy, &at, depth, &included);
        copy->here = before;
        if (status == 0 && included)
            status =
                copy_file(copy, source->included[source->included_count - 1], included, depth + 1);
        free(included);
    }
    return status;
}

int source_prepare(struct source *source, const char *path, const char *text, struct error *error)
{
    struct text_buffer buffer;
    struct copy copy = {source, error, text_buffer_open(&buffer), .here = {path, 1, ""},
                        .bytes = strlen(text)};
    *source = (struct source){0};
    copy.levels[0] = (struct level){copy.here, '}', 0};
    begin_line(&copy);
    const int status = copy_file(&copy, path, text, 0);
    source->text = text_buffer_close(&buffer);
    if (status != 0 || copy.depth == 0)
        return status;
    copy.here = copy.levels[copy.depth].opened;
    return REFUSE(&copy, "a bracket is not closed. Add its %c", copy.levels[copy.depth].closer);
}

void source_release(struct source *source)
{
    free(source->text);
    free(source->places);
    for (size_t i = 0; i < source->included_count; i++)
        free(source->included[i]);
}

const struct place *source_place(const struct source *source, size_t line)
{
    const bool is_known = line >= 1 && line <= source->place_count;
    return &source->places[(is_known ? line : source->place_count) - 1];
}
