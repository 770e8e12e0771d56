/* A scenario is a few settings over tests/support/profiles/model-switch.cfg, run on the model. */
#pragma once

#include "app/testbed/testbed.h"
#include "pfc_engine/config/calibration.h"
#include "pfc_engine/run/device_host.h"
#include "tests/support/check.h"

/* The least step of a clock that is noticed even if it steps back within the same trial. */
#define SMALLEST_GLITCH_US 16L
/* What a NIC's pause counters show when a scenario begins, since a real one's need not show 0. */
#define EARLIER_PAUSES 1000000000

struct scenario {
    const char *only;     /* as --only; NULL for the profile's tests */
    const char *settings; /* KEY=VALUE, separated by spaces */
    uint64_t seed;
    const char *force;
    /* Stops the run as a signal would, once it reports progress on this activity. */
    const char *interrupt_at;
    picos interrupt_after; /* or at this time of the model's; 0 for never */
    bool on_presets;       /* over tests/support/profiles/stock-switch.cfg instead */
    /* These reads of the NICs' pause counters fail, counted from 1. */
    struct count_range failed_counter_reads;
    /* Changes what the run can ask of the device; may be NULL. */
    void (*amend_host)(struct device_host *host);
    /* Changes the calibration that the run is given; may be NULL. */
    void (*amend_calibration)(struct calibration *calibration);
};

/* What the tester put on the wire. */
struct sent {
    int64_t frames;
    int64_t last_quanta; /* of the last pause frame; -1 for none */
    picos longest_hold;
    picos paused_until; /* by the last pause of any port and priority */
};

struct outcome {
    int status;
    struct error error;
    struct results results;
    struct foreign_traffic foreign[MAX_PORTS];
    struct sent sent;
    int64_t counter_reads;
    picos duration; /* in the model's time */
};

/* Resolved, for the caller to destroy. */
struct profile *scenario_profile(struct scenario scenario);
/* The outcome lasts until the next call. */
const struct outcome *scenario_play(struct scenario scenario);
/* The first result that has the run's verdict. */
const struct result *play(const char *only, const char *settings);
/* The first of that test's. */
const struct result *result_of(const struct outcome *played, const char *test);
/* The one of that test's that weighs most. */
const struct result *worst_of(const struct outcome *played, const char *test);
const struct result *result_at(const struct outcome *played, int64_t frame_bytes);
struct estimate metric(const struct result *result, const char *name);
int64_t voided(const struct result *result, const char *cause);
bool has_note(const struct result *result, const char *part);

/* For a test that the long suite runs with more seeds. */
uint64_t number_from_environment(const char *name, uint64_t otherwise);

void assert_exact(const struct result *result, const char *name, double value);
void assert_bounds_hold(const struct result *result, const char *name, double truth);
void assert_fact(const struct result *result, const char *name, const char *part);
/* The bounds hold the truth, and the value is within `slack` of it. */
void assert_near(const struct result *result, const char *name, double truth, double slack);
void assert_code(const struct result *result, enum verdict verdict, const char *code);
/* The same, where a part of the reason is the point too: a remedy, or a number that is no metric.
 */
void assert_reason(const struct result *result, enum verdict verdict, const char *code,
                   const char *part);
void assert_every_result_has_a_code(const struct results *results);
void assert_every_verdict(const struct outcome *played, enum verdict verdict);
