#include "pfc_engine/analyze/response_trust.h"

#include <math.h>

/* A correlation counts from this, and from this many of its standard errors. */
#define LEAST_CORRELATION 0.4
#define CORRELATION_ERRORS 2.0
/* A count is too low from this many standard deviations. */
#define SHORTFALL_ERRORS 4.0

enum {
    /* So few doubtful pauses can't move the typical figure out of its bounds. */
    STOPS_FOR_EACH_DOUBT = 20,
    FEWEST_AMONG_DOUBTS = 8,
    PILE_FROM_PERCENT = 60,
    PILE_TO_PERCENT = 90,
};

/* Whether it went on for less, the longer it had been sending: the stops are then the ends of its
 * bursts, and none of the pauses' doing. Within one slot the two always go against each other, so
 * both must vary by more. */
static bool stops_follow_bursts(const struct responses *responses)
{
    const struct moments *moments = &responses->moments;
    const double count = (double)responses_count(responses);
    const double slot = responses->response.slots / count;
    const double needed = fmax(LEAST_CORRELATION, CORRELATION_ERRORS / sqrt(count));
    return fmin(moments->run_ups, moments->delays) > count * slot * slot / 2 &&
           -moments->both > needed * sqrt(moments->run_ups * moments->delays);
}

/* Whether it stopped at the end of a message far more often than by chance. */
static bool stops_follow_messages(const struct responses *responses)
{
    const struct message_cuts *cuts = &responses->message_cuts;
    return (double)cuts->count + 1 < cuts->expected - SHORTFALL_ERRORS * sqrt(cuts->variance);
}

picos responses_latest(const struct responses *responses)
{
    return max_i64(responses->response.slowest.low,
                   responses->latest - responses->response.path.high);
}

struct span responses_common(const struct responses *responses)
{
    return (struct span){responses_latest(responses), responses->response.delays.least.high};
}

/* No pause that went without an upper bound was slower than all that have one. */
static bool has_the_slowest(const struct responses *responses)
{
    return responses_latest(responses) <= responses->response.delays.greatest.high;
}

static int64_t doubts_of(const struct responses *responses)
{
    return responses->outcomes[OUTCOME_IDLE] + responses->outcomes[OUTCOME_NOT_FULL] +
           responses->outcomes[OUTCOME_NOT_RESUMED];
}

static bool was_kept_loaded(const struct responses *responses)
{
    return doubts_of(responses) + responses->idle_earlier <=
           responses_count(responses) / STOPS_FOR_EACH_DOUBT;
}

static bool only_ends_messages(const struct responses *responses)
{
    return responses->message_cuts.count == 0 && stops_follow_messages(responses);
}

/* Some stops were the pauses' doing if one cut a message, or if the slow ones pile up at one
 * response, where the ends of bursts would scatter. */
static bool shows_real_stops(const struct responses *responses)
{
    const struct distribution *delays = &responses->response.delays;
    return responses->message_cuts.count > 0 ||
           distribution_percentile(delays, PILE_FROM_PERCENT).high >=
               distribution_percentile(delays, PILE_TO_PERCENT).low;
}

enum trust responses_trust(const struct responses *responses)
{
    const int64_t count = responses_count(responses);
    const int64_t doubts = doubts_of(responses);
    const bool agree = span_width(responses_common(responses)) >= 0;
    if (count == 0 || responses->wrong_timestamp || responses->outcomes[OUTCOME_BUNCHED] > count ||
        response_typical(&responses->response).high < 0 ||
        (!agree && stops_follow_bursts(responses)) || only_ends_messages(responses))
        return TRUST_NONE;
    if (was_kept_loaded(responses) && !stops_follow_messages(responses))
        return TRUST_FIRM;
    if (agree && (count >= 4 * doubts || (count >= FEWEST_AMONG_DOUBTS && 3 * count >= doubts)))
        return TRUST_FIRM;
    const bool enough = count >= FEWEST_AMONG_DOUBTS && count >= doubts;
    return enough && has_the_slowest(responses) && shows_real_stops(responses) ? TRUST_LOOSE
                                                                               : TRUST_NONE;
}

bool responses_are_bounded(const struct responses *responses)
{
    return responses_trust(responses) != TRUST_NONE &&
           responses->outcomes[OUTCOME_IGNORED] + responses->outcomes[OUTCOME_EARLY] == 0 &&
           has_the_slowest(responses);
}

const char *responses_why_untrusted(const struct responses *responses)
{
    const bool stopped = responses_count(responses) > 0;
    if (responses->wrong_timestamp)
        return "the spacing of its frames shows that their other end is timestamped. Give the "
               "other value of --stamp";
    if (stopped && response_typical(&responses->response).high < 0)
        return "it stopped sooner than a signal can go down the cable and back. Check link.cable, "
               "--stamp and --offset";
    if (stopped && stops_follow_bursts(responses))
        return "it seems to stop where its bursts end, whenever the pause comes. Keep it loaded";
    if (only_ends_messages(responses))
        return "it stopped only where a RoCEv2 message ends, so it may have run out of frames. "
               "Keep it loaded, or use longer messages";
    return NULL;
}

bool responses_may_have_run_dry(const struct responses *responses)
{
    return !was_kept_loaded(responses) && responses->message_cuts.count == 0;
}
