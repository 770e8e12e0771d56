/* How a key of a profile is described. One row drives reading, defaults, ranges, --set, help and
 * hints, all of which the app does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "traffic/base/error.h"
#include "traffic/base/units.h"

/* Well within the 106 days that a run's clock spans. */
#define LONGEST_DURATION (30 * (86400 * SECOND))

enum quantity {
    QUANTITY_COUNT,
    QUANTITY_TIME,       /* picoseconds */
    QUANTITY_SPEED,      /* bits a second */
    QUANTITY_SIZE,       /* bytes */
    QUANTITY_LENGTH,     /* millimetres */
    QUANTITY_SHARE,      /* parts per million */
    QUANTITY_FRAME_RATE, /* frames a second */
    QUANTITY_FACTOR,     /* millionths */
    QUANTITIES,
};

enum key_scope {
    SCOPE_PROFILE, /* the field is in a struct profile */
    SCOPE_PORT,    /* in a struct profile_port */
    SCOPE_STREAM,  /* in a struct profile_stream */
    SCOPE_LINK,    /* in a struct profile_link */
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

struct setup;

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
    bool is_frame_size;
    bool is_path; /* a text that, in a file, is relative to that file */
    /* Read like a user's text. If it is NULL the field is UNSET or empty, and `unless_set` says
     * what that means. */
    const char *default_text;
    const char *unless_set;
    /* Of a test's number whose default follows from the setup: that default. May be NULL. */
    int64_t (*usual)(const struct setup *setup);
    /* Of a test's number that is a limit: the parameter under which the runner records it, so that
     * `compare` can tell a looser limit from a better DUT. NULL if the limit in force depends
     * on the stream or on what is measured: the test then records it itself. */
    const char *limit;
    const struct procedure *procedure; /* that has it, or NULL for all; keys_all() sets this */
    const char *help;
};
