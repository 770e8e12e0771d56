/* A profile: read from a file, changed by --set, then completed and checked. */
#pragma once

#include "pfc_engine/generate/job.h"
#include "pfc_engine/model/model.h"
#include "pfc_engine/procedure/registry.h"

#define MOST_STREAM_FRAMES INT64_C(1000000000000000)

enum {
    MOST_TESTS = 64,
    MOST_DEVICE_PORTS = 1024,
    MOST_LINKS = 64,
    BUFFER_PROFILE_BYTES = 128,
    MOST_STREAM_ENTRIES = 4096
};

struct profile_port {
    struct port_setup setup;
    char device[TEXT_BYTES];
};

struct profile_stream {
    struct stream_setup setup;
    char from[TEXT_BYTES];
    char to[TEXT_BYTES];
    char file[TEXT_BYTES];
};

/* How the device is reached other than over the wire. */
struct device_commands {
    char counters[TEXT_BYTES];
    char xoff_counter[TEXT_BYTES];
    char drop_counter[TEXT_BYTES];
    char stall[TEXT_BYTES];
    char unstall[TEXT_BYTES];
    char start[TEXT_BYTES];
    char break_link[TEXT_BYTES];
    char mend_link[TEXT_BYTES];
    char link_state[TEXT_BYTES];
    picos lag;
    picos timeout;
};

/* The ports of a big switch, which one cable visits in turn. */
struct device_ports {
    char names[MOST_DEVICE_PORTS][NAME_BYTES];
    size_t count;
};

struct priority_sizes {
    int64_t bytes[PRIORITIES];
    unsigned given; /* a bit for each */
};

/* One kind of link that a switch has. Its keys are as they were given, but for the speed. */
struct profile_link {
    char name[NAME_BYTES];
    struct interface_list interfaces;
    int64_t speed_bps;
    int64_t mtu;
    struct number_list lossless;
    struct priority_sizes headroom;
    char buffer_profiles[PRIORITIES][BUFFER_PROFILE_BYTES];
    struct deployment deployment;
    struct profile *profile; /* the whole profile, resolved for this kind alone */
};

/* Where a key got its value, for errors that only show once all are known. */
struct origin {
    const void *field;
    char *where;
};

struct profile {
    char source[TEXT_BYTES];
    char name[TEXT_BYTES];
    char product[TEXT_BYTES];
    char firmware[TEXT_BYTES];
    char config_db[TEXT_BYTES];
    int64_t speed_bps;
    int64_t cable_mm;
    struct number_list cores;
    struct profile_port ports[MAX_PORTS];
    size_t port_count; /* 0: it runs on its model */
    struct setup setup;
    unsigned given_lossless; /* a bit for each in device.lossless or in a test's priorities */
    struct model_config model;
    const struct chip *model_chip; /* may be NULL */
    bool is_rehearsal;             /* its ports are to be modelled; set before it is resolved */
    bool models_calibration;       /* its modelled tester is the one in the calibration file */
    char model_control[TEXT_BYTES];
    char calibration[TEXT_BYTES];
    struct device_commands commands;
    struct device_ports device_ports; /* with links, those to visit, kind by kind */
    struct test_setup tests[MOST_TESTS];
    size_t test_count;
    size_t stream_count;
    struct json_t *stream_indexes; /* by name */
    struct job job;
    size_t link_count;
    const struct profile *whole; /* of which this is one kind of link; else NULL */

    struct origin *origins;
    size_t origin_count;

    /* For writer.h. */
    const struct procedure *listed[MOST_TESTS]; /* before the tests were chosen and put in order */
    struct json_t *given;
    char *resolved;          /* the whole profile as text */
    char *resolved_commands; /* the file that it includes, or NULL */
    struct json_t *declared; /* the device.* keys that were given */

    /* These are large and mostly unused, so they come last, and a copy leaves out their ends. */
    struct profile_stream streams[MOST_STREAM_ENTRIES];
    struct stream_setup resolved_streams[MOST_STREAM_ENTRIES]; /* the job's */
    struct profile_link links[MOST_LINKS];
};

/* An example profile that is compiled in. It opens with a comment that says what it is for. */
struct built_in_profile {
    const char *name;
    const char *text;
};

/* Ends with a NULL name. */
extern const struct built_in_profile built_in_profiles[];

/* Every key has its default. */
struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* These return a negative errno, with an error that names the place, the key and the remedy. */

/* `name` is a file or, failing that, a built-in profile; NULL for the default one. */
int profile_read(struct profile *profile, const char *name, struct error *error);
/* "KEY=VALUE". A port, stream, link or test that the profile lacks is added. */
int profile_set(struct profile *profile, const char *assignment, struct error *error);
/* Works out the defaults that depend on other keys, checks the keys against each other, and puts
 * the tests in order. `only` is a list of test names with commas, or NULL for all. */
int profile_resolve(struct profile *profile, const char *only, struct error *error);

/* The kind that one of the device's ports is of; NULL if there is none. */
const struct profile_link *profile_link_of(const struct profile *profile, const char *port);

/* For the steps above. */
/* Of a profile that is not yet resolved. The copy has no links. */
struct profile *profile_copy(const struct profile *profile);
int profile_add_link(struct profile *profile, const char *name, struct error *error);
/* The link count if there is none. */
size_t profile_find_link(const struct profile *profile, const char *name);
int profile_add_port(struct profile *profile, const char *name, struct error *error);
/* In any letter case. The port count if there is none. */
size_t profile_find_port(const struct profile *profile, const char *name);
int profile_add_stream(struct profile *profile, const char *name, struct error *error);
/* The stream count if there is none. */
size_t profile_find_stream(const struct profile *profile, const char *name);
int profile_find_procedure(const char *name, const struct procedure **procedure,
                           struct error *error);
int profile_add_test(struct profile *profile, const struct procedure *procedure,
                     struct error *error);
bool profile_has_test(const struct profile *profile, const struct procedure *procedure);
/* Keeps the tests at these indexes, in this order, with their origins. */
void profile_keep_tests(struct profile *profile, const size_t *order, size_t count);
void profile_note_origin(struct profile *profile, const void *field, const char *where);
/* NULL if the field still has its default. */
const char *profile_origin(const struct profile *profile, const void *field);
/* Puts in front of the error the place where the field, or else another that it clashes with, got
 * its value. */
int profile_blame(const struct profile *profile, const void *field, const void *other,
                  const char *key, struct error *error);

static inline void unless_set(int64_t *field, int64_t value)
{
    if (*field == UNSET)
        *field = value;
}
