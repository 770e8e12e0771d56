/* A resolved profile written back, so that a run can be repeated from one file. */
#pragma once

#include <stdio.h>

#include "app/profile/keys.h"

/* For each value that a file or --set gives. */
void profile_note_value(struct profile *profile, const struct key *key, void *base,
                        const char *const *items, size_t count);
/* Whether they gave a key of the profile's scope any value but "default". */
bool profile_gives(const struct profile *profile, const char *path);
/* The items that they gave a key, as an array of strings; NULL if it has its default. */
struct json_t *profile_given_items(const struct profile *profile, const struct key *key,
                                   const void *base);
/* After profile_resolve(): fills in `resolved` and `declared`. */
void profile_record(struct profile *profile, bool on_model);
/* The given keys that a verdict rests on, one a line: all but those of the tester, which may be
 * changed to remedy an inconclusive result, and the list of the device's ports. */
void profile_write_conditions(const struct profile *profile, FILE *stream);
