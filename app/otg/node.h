/* Reads the JSON of a request. The first refusal is kept, with the path of its node. A value that
 * was refused reads as a harmless one, so a caller goes on and asks once, before it acts. */
#pragma once

#include <jansson.h>

#include "traffic/base/error.h"
#include "traffic/base/units.h"

struct reader {
    bool failed;
    struct error error;
    json_t *warnings; /* an array of texts */
};

struct node {
    struct reader *reader;
    json_t *json; /* NULL if it is absent or null */
    char path[160];
};

void node_refuse(struct node node, const char *format, ...) PRINTF_LIKE(2);
void node_warn(struct node node, const char *format, ...) PRINTF_LIKE(2);

static inline bool node_failed(struct node node)
{
    return node.reader->failed;
}

/* Lists of keys and of words have spaces between them. */

/* It must be absent, or an object. Any other member than these is refused, unless it is empty. */
void node_expect(struct node object, const char *keys);
struct node node_member(struct node object, const char *key);
/* It must be absent, or an array of at most so many. */
size_t node_count(struct node array, size_t most);
struct node node_item(struct node array, size_t index);
/* An object whose `choice` names one of its members, which may be absent. Returns the place of that
 * name among `choices`. It must be given if `usual` is NULL. */
size_t node_choose(struct node object, const char *choices, const char *usual, struct node *member);

/* These must be given if `usual` is NULL or UNSET. */
const char *node_text(struct node node, const char *usual);
/* Returns its place among the words. */
size_t node_word(struct node node, const char *words, const char *usual);
/* It may be written as text, as clients do with 64 bits. */
int64_t node_integer(struct node node, int64_t least, int64_t most, int64_t usual);
double node_real(struct node node, double most, double usual);
bool node_flag(struct node node, bool usual);

/* A client that reads JSON as YAML 1.1 takes a number with an exponent for text, and any real below
 * this but 0 is written with one. */
#define LEAST_PLAIN_REAL 0.0001

/* Valid UTF-8, even if the text was cut inside a character. */
json_t *json_clean_string(const char *text);
