/* The profile keys. One row each drives reading, defaults, ranges, --set, help and hints. */
#pragma once

#include "app/profile/profile.h"
#include "app/text/quantity.h"

enum key_scope {
    SCOPE_PROFILE, /* the field is in a struct profile */
    SCOPE_PORT,    /* in a struct profile_port */
    SCOPE_STREAM,  /* in a struct profile_stream */
    SCOPE_TEST,    /* in a struct test_setup */
};

enum key_type {
    KEY_NUMBER, /* int64_t */
    KEY_LIST,   /* struct number_list */
    KEY_TEXT,   /* char[TEXT_BYTES] */
    KEY_CHOICE, /* int64_t: an index into `choices` */
    KEY_FAULTS, /* struct fault_set */
    KEY_RATE,   /* struct rate */
    KEY_MIX,    /* struct size_mix */
    KEY_MARGIN, /* struct margin */
    KEY_PEER,   /* struct peer_response */
    KEY_CUSTOM, /* whatever its `custom` parses; all zeros unless set */
};

struct key_custom {
    size_t size; /* of the field */
    bool is_list;
    const char *accepts;
    int (*parse)(const char *text, void *field, struct error *error); /* called for each item */
};

struct key {
    const char *path; /* within its scope */
    size_t offset;
    enum key_scope scope;
    enum key_type type;
    enum quantity quantity;
    unsigned kinds; /* a bit for each enum stream_kind that has it; 0 for all */
    int64_t least;
    int64_t most;
    const char *const *choices; /* ends with NULL */
    const struct key_custom *custom;
    bool is_path; /* a text that, in a file, is relative to that file */
    /* Read like a user's text. If it is NULL the field is UNSET or empty, and `unless_set` says
     * what that means. */
    const char *preset;
    const char *unless_set;
    const struct procedure *const *tests; /* that have it, to a NULL; or NULL for all */
    const char *help;
};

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
/* Whether some key of the profile's scope lies under this path. */
bool key_is_group(const char *path);
