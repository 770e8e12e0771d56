/* How a test describes itself. Each defines one `struct procedure`, named NAME_procedure after its
 * file, and its group's meson.build lists that file. */
#pragma once

#include "pfc_engine/config/key.h"
#include "pfc_engine/config/setup.h"
#include "pfc_engine/result/metric.h"

struct job;
struct run;
/* Each test defines its own, with a field for each of its keys. No other code looks inside. A
 * number whose key has no preset is UNSET unless it was given. */
struct params;

enum {
    MOST_PARAMS_BYTES = 1024
};

/* One entry of a profile's `tests`. */
struct test_setup {
    const struct procedure *procedure;
    bool unasked;            /* it is to run on real ports, and only --only names it */
    char waiver[TEXT_BYTES]; /* why the tester's lacking what it needs is accepted; or empty */
    struct number_list priorities; /* to run it on, in turn; empty for traffic.priority */
    _Alignas(max_align_t) unsigned char params[MOST_PARAMS_BYTES];
};

static inline const struct params *test_params(const struct test_setup *test)
{
    return (const void *)test->params;
}

/* How a test must be able to learn of the device's own pauses. */
enum sight {
    SIGHT_NONE,
    SIGHT_ANY,     /* frames, a count by our NIC, or the device's counter */
    SIGHT_AT_PORT, /* frames or a count by our NIC */
    SIGHT_TO_OBEY, /* frames, but only once the device would lose something */
    SIGHT_FRAMES
};

/* What a NIC under test must be doing, if it is connected to us. */
enum nic_need {
    NIC_STREAMS, /* in the way that device.stream says */
    NIC_WRITES,
    NIC_RECEIVES
};

/* What a test needs of the testbed. One that lacks it is told so, and is not run. */
struct needs {
    size_t ports; /* the fewest that are cabled to the device; 0 for a and b */
    /* How many its parameters ask for, which counts if it is more. May be NULL. */
    size_t (*ports_asked)(const struct params *params);
    /* Whether its parameters say that a and b are cabled to each other on purpose. May be NULL. */
    bool (*is_loopback)(const struct params *params);
    size_t spare_ports; /* it does without these, but a model is given them */
    bool no_pauses;     /* it runs on a device that never stops, with only the preflight's `loop` */
    bool takes_nic;     /* it also runs on a NIC under test */
    bool only_nic;
    enum nic_need nic;
    bool only_pfc; /* and not a link with 802.3x */
    /* The test finds out about these two itself. `calibrate` foretells them. */
    enum sight sight;
    bool line_rate;
    bool receive_rate; /* from the calibration, to tell the DUT's loss from our NIC's */
};

/* Why a test's keys can't be used as they are. The app adds where the key was given. */
struct objection {
    const char *key;
    const char *stream; /* the name of the stream that has the key; NULL for the test's own */
    struct error error; /* the cause and the remedy */
};

/* The metrics that any result of a run may have. A test's own table leaves them out. */
extern const struct metric_description run_metrics[];

struct procedure {
    const char *name;
    const char *summary;
    const struct key *keys; /* ends with a NULL path; NULL for none */
    /* Of the results that bear its name, besides run_metrics. NULL for none. */
    const struct metric_description *metrics;
    const struct result_kind *other_results; /* NULL if it adds none of another name */
    /* Once the rest of the profile is settled: works out the defaults that depend on it, and checks
     * the keys against each other. `cyclic` has the profile's cyclic streams, and outlives the run.
     * May be NULL. */
    bool (*resolve)(struct params *params, const struct job *cyclic, struct objection *objection);
    /* Roughly how long it takes on real ports for one priority, if the device is good. NULL for a
     * test that is brief but for its `duration`. */
    picos (*usual_time)(const struct setup *setup, const struct params *params);
    /* Adds at least one result. */
    void (*run)(struct run *run, const struct params *params);

    struct needs needs;
    /* The harm that it can do. If it has one, only the profile can start it on real ports. */
    const char *hazard;
    bool runs_by_default;         /* in a profile that names no tests */
    bool one_priority_unless_set; /* `priorities` defaults to traffic.priority */
    bool suits_plain_switch;      /* a model for such tests alone needs no lossless buffer */
    bool measures_response;       /* and so can give the tests that use it the peer's response */
    bool measures_headroom;
    bool uses_peer_response;
    bool fills_nothing;   /* it gives the device no cause to send pauses */
    bool judges_stopping; /* it fails a device that is proved never to stop */
    bool judges_port_a;   /* it judges the device's port that a is cabled to, and not b's */
    bool judges_both_ports;
    /* It cuts the path on purpose, so its failure stands even if no frame passes afterwards. */
    bool judges_lost_path;
    /* It counts or brackets its own frames, so that others on the link can't make it fail. */
    bool bears_foreign_load;
};

/* The test as it runs on that setup, with the `usual` value of each key that was not given. */
struct test_setup test_settled(const struct test_setup *test, const struct setup *setup);
/* Of a settled test, for one priority. */
picos test_usual_time(const struct test_setup *test, const struct setup *setup);

static inline bool test_is_loopback(const struct test_setup *test)
{
    const struct needs *needs = &test->procedure->needs;
    return needs->is_loopback && needs->is_loopback(test_params(test));
}

static inline size_t test_ports_needed(const struct test_setup *test)
{
    const struct needs *needs = &test->procedure->needs;
    const size_t least = needs->ports > 0 ? needs->ports : 2;
    const size_t asked = needs->ports_asked ? needs->ports_asked(test_params(test)) : 0;
    return asked > least ? asked : least;
}
