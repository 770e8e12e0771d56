/* From text to a key's field. A file's values and --set's take the same path. */
#pragma once

#include "app/profile/keys.h"
#include "pfc_engine/result/result.h"

enum {
    MOST_VALUE_ITEMS = MOST_DEVICE_PORTS /* the longest list that any key takes */
};

/* `base` is the structure of the key's scope. */
void *value_field(const struct key *key, void *base);
void value_reset(const struct key *key, void *base);
/* Whether the field is other than value_reset() left it; for a stream's keys. */
bool value_is_given(const struct key *key, void *base);
bool value_is_list(const struct key *key);
/* Only a list takes other than one item. The item "default" resets any key but a text. The error
 * names neither the key nor the place. */
int value_store(const struct key *key, void *base, const char *const *items, size_t count,
                struct error *error);
int value_refuse_long_list(int most, struct error *error);
/* As quantity_parse(), with a range. */
int value_parse_in_range(enum quantity quantity, struct count_range range, const char *text,
                         int64_t *value, struct error *error);
/* Reads the count in "COUNT:REST", and leaves `text` at the rest. */
int value_parse_pair(const char **text, struct count_range range, int64_t *first,
                     struct error *error);
/* Adds a name, or each of a range as a shell writes it: NAME{FIRST..LAST} or
 * NAME{FIRST..LAST..STEP}. */
int value_parse_names(const char *text,
                      int (*add)(const char *name, void *field, struct error *error), void *field,
                      struct error *error);

/* What the key accepts, for help. */
void value_describe(const struct key *key, char *text, size_t size);
