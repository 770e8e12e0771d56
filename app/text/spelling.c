#include "app/text/spelling.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_NAME = 127,
    MOST_EDITS = 3
};

struct spelling spelling_of(const char *typed)
{
    return (struct spelling){.typed = typed, .distance = SIZE_MAX};
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's, ignoring case. */
static size_t edit_distance(const char *from, const char *to)
{
    size_t row[LONGEST_NAME + 1];
    const size_t length = strnlen(to, LONGEST_NAME);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST_NAME && from[i] != '\0'; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const bool same = tolower((unsigned char)from[i]) == tolower((unsigned char)to[j - 1]);
            const size_t best = least(diagonal + !same, least(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length];
}

static const char *last_part(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot ? dot + 1 : path;
}

void spelling_consider(struct spelling *spelling, const char *name)
{
    size_t distance = edit_distance(spelling->typed, name);
    /* The right key in the wrong group is a near miss too. */
    if (strcmp(last_part(spelling->typed), last_part(name)) == 0)
        distance = least(distance, MOST_EDITS);
    else if (2 * distance > strlen(name) + 1)
        distance = SIZE_MAX;
    if (distance < spelling->distance) {
        spelling->distance = distance;
        snprintf(spelling->nearest, sizeof(spelling->nearest), "%s", name);
    }
    text_append(spelling->all, sizeof(spelling->all), "%s%s", spelling->all[0] ? ", " : "", name);
}

int spelling_hint(const struct spelling *spelling, const char *otherwise, struct error *error)
{
    if (spelling->distance <= MOST_EDITS)
        return error_set(error, -EINVAL, "%s. Did you mean \"%s\"?", error->text,
                         spelling->nearest);
    if (otherwise)
        return error_set(error, -EINVAL, "%s. %s", error->text, otherwise);
    return error_set(error, -EINVAL, "%s. Use one of: %s", error->text, spelling->all);
}
