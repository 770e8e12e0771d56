/* Many flows at once, which obey the device's pauses as a host would, and what each gets through
 * in a window of time. For use inside a trial, which these void if the tester falls short. */
#pragma once

#include "pfc_engine/measure/activity.h"
#include "pfc_engine/measure/latency.h"
#include "pfc_engine/procedure/congestion/congestion.h"

/* Of a window: any core stalls for this much, however tight a tolerance is. */
#define CROWD_LEAST_STALL_LIMIT 0.01

struct member {
    struct flow *flow;
    int64_t offer_ppm; /* of its sending link; 0 keeps it silent. Read by crowd_start(). */

    picos last_delay; /* the least that its latest frame can have spent in the device */

    /* In the window. */
    int64_t sent;
    picos refused; /* for how long its port took nothing */
    int64_t received;
    struct latency_bounds delays; /* that its frames spent in the device */
};

struct crowd {
    struct run *run;
    struct member members[BENCH_FLOWS];
    size_t count;
    struct member *member_of[BENCH_FLOWS]; /* by the flow's place in the bench */
    struct observer observer;              /* the caller's: sees every frame that arrives */

    bool nic_may_obey; /* a sender's could not be tried for that */
    picos receiver_slot;
    picos last_arrival;
    bool device_has_stalled; /* this and the next only without a wire */
    picos device_caught_up;

    /* Of the window. */
    bool watching;
    struct span began;
    struct span length;
    picos stalled; /* for how long stalls may have kept some flow from its share */

    picos device_stalled; /* the part of that by which the device was behind at either end */
    struct activity pauses[MAX_PORTS]; /* of the lossless priority */
};

/* NULL, with the result judged, if the bench can't obey the device's pauses, or if the NIC of one
 * of the first so many senders obeys them itself. */
struct crowd *crowd_create(struct run *run, size_t senders, struct result *result);
void crowd_destroy(struct crowd *crowd);
/* Frames of the usual size. They are ECN-capable, as a RoCE NIC's are: a deep queue's WRED may drop
 * any others. */
struct member *crowd_add(struct crowd *crowd, size_t from, size_t to, int priority);
/* A member for each of the test's senders, to the receiver, at traffic.rate. */
void crowd_add_incast(struct crowd *crowd, const struct test_setup *test);
/* The offer that comes to this share of the receiving link, as far as the sending one allows. */
int64_t crowd_offer_for(const struct crowd *crowd, const struct member *member, double share);

/* Counts from zero, and has each member that offers anything send so many frames. */
void crowd_start(struct crowd *crowd, int64_t frames);
/* Ends early once the trial is void. */
void crowd_run(struct crowd *crowd, picos duration);
/* The instant up to which every frame that left the device has been counted. */
struct span crowd_counted_until(const struct crowd *crowd);
void crowd_open_window(struct crowd *crowd);
void crowd_close_window(struct crowd *crowd);
/* Voids the trial if crowd_stalled_share() is over this. */
void crowd_limit_stalls(struct crowd *crowd, double share);
/* Lets the queues fill for a quarter as long, and then runs for one window. */
void crowd_watch(struct crowd *crowd, picos duration);
/* Waits until all has been sent and has arrived, or until nothing more does. */
void crowd_finish(struct crowd *crowd);
/* The same, with nothing more sent. */
void crowd_drain(struct crowd *crowd);

/* After the crowd has finished. */
int64_t member_lost(const struct member *member);
/* On the priorities that are declared lossless. */
int64_t crowd_lost(const struct crowd *crowd);
/* So many events in the window, as a rate a second; one more or less may have fallen within it. */
struct estimate crowd_rate(const struct crowd *crowd, int64_t events);
/* What arrived in the window, in percent of the receiving link. */
struct estimate crowd_percent(const struct crowd *crowd, const struct member *member);
/* The part of the window for which the tester, or a device in software, may have been idle, from 0
 * to 1. */
double crowd_stalled_share(const struct crowd *crowd);
/* A percentage of a link, with its bounds wider by that part of the window. */
struct estimate crowd_allow_for(struct estimate percent, double stalled_share);
/* Of the lossless priority, over all ports. */
struct lane_activity crowd_pauses(const struct crowd *crowd);

/* Judges a loss on a lossless priority. The tester stops later than a NIC does, so this measures a
 * port's headroom to learn whose fault the loss is. */
void crowd_judge_loss(const struct crowd *crowd, const struct test_setup *test,
                      struct result *result);
