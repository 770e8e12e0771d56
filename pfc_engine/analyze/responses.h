/* One sender's pause events on one priority, added up over a capture. */
#pragma once

#include "pfc_engine/analyze/pause_event.h"
#include "pfc_engine/measure/response.h"

enum {
    MOST_QUANTA_VALUES = 32
};

/* The mean of some bracketed times, and the span of them all. */
struct spread {
    int64_t count;
    double sum;
    struct span all;
};

struct silences_of_quanta {
    uint16_t quanta;
    struct spread lengths;
};

struct silences {
    bool on_time; /* late ones are kept only while there is no other kind */
    struct spread lengths;
    struct spread asked;
    struct spread excess;
    size_t quanta_count;
    struct silences_of_quanta by_quanta[MOST_QUANTA_VALUES]; /* in rising order */
};

/* Running means, and sums of products about them, of each stop's run-up and delay. */
struct moments {
    double mean_run_up;
    double mean_delay;
    double run_ups;
    double delays;
    double both;
};

/* The stops that came in the middle of a message, and what chance would make of that count. */
struct message_cuts {
    int64_t count;
    double expected;
    double variance;
};

struct responses {
    struct mac sender;
    struct mac pauser;
    int pause_class;
    enum marking_rule rule;
    bool marking_is_sure;
    bool faces_pauser; /* its frames are addressed to the pauser's side */
    bool two_clocks;
    bool wrong_timestamp; /* the frames' spacing shows the other end to be timestamped */
    struct pause_class_scan scan;

    int64_t outcomes[OUTCOMES];
    int64_t idle_earlier;
    int64_t ignored_at_line_rate;
    picos latest;                  /* the greatest lower bound on any pause's loop delay */
    int64_t frame_bytes;           /* 0 if they differed */
    struct count_range most_bytes; /* in flight, also where the link wasn't full */
    struct moments moments;
    struct message_cuts message_cuts;
    struct response response;
    struct silences silences;
};

/* Into zeroed memory. */
void responses_init(struct responses *responses, struct span path);
void responses_add(struct responses *responses, const struct pause_event *event,
                   const struct capture_hold *hold);
/* The pauses that it stopped for, whether or not it then waited for their end. */
int64_t responses_count(const struct responses *responses);

/* The rest is in response_verdict.c. */

/* Adds all but the parameters that tell the capture point. A `limit` of 0 is none. */
void responses_describe(const struct responses *responses, picos limit, struct result *result);

/* Names the result after an address and "priority 3" or "PAUSE", and adds the priority as a
 * parameter and the kind of pause as a fact. */
void pause_class_describe(const struct mac *address, int pause_class, struct result *result);
/* For a result's name of why a pause was not timed: the cause, a full stop and the remedy, or NULL
 * if it is unknown. */
const char *responses_cause_in_words(const char *name);
