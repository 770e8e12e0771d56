/* What the tests after RFC 2544 share: its sizes, its times, and how a rate is reported. */
#pragma once

#include "pfc_engine/fixture/offered_load.h"
#include "pfc_engine/run/test_keys.h"

#define RFC_TRIAL_TIME (60 * SECOND)
#define SEARCH_TRIAL_TIME SECOND

struct rfc2544_params {
    struct number_list frame_sizes;
    int64_t priority;
    picos duration;
};

/* For a `struct params` that has those as its `common`. */
#define RFC2544_SIZES_KEY                                                                          \
    FRAME_SIZES_KEY(common.frame_sizes),                                                           \
        .unless_set = "the smallest, 128, 256, 512, 1024, 1280 and 1518",                          \
        .help = "One result for each of these sizes."
#define RFC2544_PRIORITY_KEY                                                                       \
    "priority", PARAM(common.priority), COUNT(0, 7), .help = "The priority of the frames."
#define TRIAL_TIME TIME(100 * MICROSECOND, 3600 * SECOND)
#define RFC2544_DURATION_KEY                                                                       \
    "duration", PARAM(common.duration), TRIAL_TIME,                                                \
        .unless_set = "10s; on the model, 4ms or the time of 10,000 frames",                       \
        .usual = rfc2544_usual_duration

/* UNSET on the model, where it depends on the frame size. */
picos rfc2544_usual_duration(const struct setup *setup);
/* Of so many trials of `duration` at each size. */
picos rfc2544_usual_time(const struct rfc2544_params *common, int64_t trials);

struct rfc2544_test {
    const char *name;
    const struct rfc2544_params *common;
    int usual_priority;
    /* Fills in the result of one size, unless its trials are given up. Returns how bad the figure
     * is, beside those of the other sizes. */
    double (*measure)(struct offered_load *load, const struct params *params, picos duration,
                      struct result *result);
};

void rfc2544_run(struct run *run, const struct params *params, const struct rfc2544_test *test);

static inline double percent_of(int64_t ppm)
{
    return 100 * (double)ppm / (double)WHOLE_PPM;
}

/* For a key that is a share, and may be UNSET: adds it as a parameter, and gives it in percent. */
double rfc2544_limit(struct result *result, const char *name, int64_t ppm);
/* traffic.rate. */
int64_t rfc2544_top_rate(const struct offered_load *load);
/* Says so if the trials were shorter than the RFC asks. */
void rfc2544_note_time(struct result *result, picos duration, picos asked);
/* Why a trial that lost nothing, or not surely in the DUT, did not prove its rate; and the remedy.
 */
const char *rfc2544_shortfall(const struct offered_load *load, const struct load_count *count);
/* For a limit that only this rate would have settled. That can be waived only if the calibration
 * shows that the tester lacks the rate, and did not just miss it this time. */
void rfc2544_conclude_short(const struct offered_load *load, int64_t rate_ppm, const char *finding,
                            struct result *result);
