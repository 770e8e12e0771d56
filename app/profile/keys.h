/* All the keys of a profile: the app's own tables, and those that the tests declare. */
#pragma once

#include "app/profile/profile.h"
#include "app/text/quantity.h"

#define DEPLOYMENT_PREFIX "deployment."

/* Ends with a NULL path. */
const struct key *keys_all(void);
/* Each area completes and checks its own keys. */
int keys_resolve(struct profile *profile, struct error *error);

/* Checks that several areas make. They blame `key`, and pass a size that is UNSET. */
int keys_check_order(const struct profile *profile, const int64_t *bytes, const char *key,
                     int64_t most_bytes, const char *most_key, struct error *error);
/* `field` is where the size was given. */
int keys_check_frame(const struct profile *profile, int64_t frame_bytes, const void *field,
                     const char *key, struct error *error);

/* The list whose entries have the scope's keys, or NULL. */
const char *key_scope_list(enum key_scope scope);
/* `procedure` matters only in SCOPE_TEST. */
bool key_applies(const struct key *key, enum key_scope scope, const struct procedure *procedure);
/* In any letter case. The error of an unknown key has a spelling hint. */
int key_find(enum key_scope scope, const struct procedure *procedure, const char *path,
             const struct key **key, struct error *error);
/* A key of the profile's scope that the code itself names, and that therefore must exist. */
const struct key *key_named(const char *path);
/* Whether some key of the profile's scope lies under this path. */
bool key_is_group(enum key_scope scope, const char *path);
/* Refuses a name that could be a range, or more than one word of a vendor's command. */
int keys_check_interface(const char *text, struct error *error);
