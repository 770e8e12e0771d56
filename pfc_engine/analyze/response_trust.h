/* How far a sender's stops can be believed to be its response to the pauses.
 *
 * A sender that runs out of frames just as it is paused looks faster than it is. Nothing shows that
 * in one stop, but idle links around other pauses show that it may have happened. */
#pragma once

#include "pfc_engine/analyze/responses.h"

enum trust {
    TRUST_NONE,
    TRUST_LOOSE, /* some stops may have been cut short, but not all */
    TRUST_FIRM,
};

enum trust responses_trust(const struct responses *responses);
/* For TRUST_NONE: the cause and the remedy, or NULL if the stops that were timed give no reason. */
const char *responses_why_untrusted(const struct responses *responses);
/* Whether nothing tells its stops from bursts that always end as long after the pause. */
bool responses_may_have_run_dry(const struct responses *responses);

/* How long after a pause a frame started, at least. It may be more than the slowest response's
 * lower bound, which one step of the clock can't move. */
picos responses_latest(const struct responses *responses);
/* Whether the slowest response has an upper bound. */
bool responses_are_bounded(const struct responses *responses);
/* The response times that fit every pause; none if `low` is over `high`. */
struct span responses_common(const struct responses *responses);
