/* The one poll loop. A procedure sets flows and a hold going, then makes passes until it has seen
 * what it is waiting for. A pass never allocates, locks or logs. */
#pragma once

#include <signal.h>

#include "pfc_engine/bench/bystanders.h"
#include "pfc_engine/bench/flow.h"
#include "pfc_engine/bench/hold.h"
#include "pfc_engine/setup.h"

enum {
    BENCH_FLOWS = 8
};

/* One of our frames at the port that it was sent to, or a pause from the device. */
struct arrival {
    size_t port;
    struct span seen; /* when it reached the host, by the host's clock */
    const struct port_frame *frame;
    const struct flow *flow; /* NULL for a pause */
    int64_t index;           /* in the flow */
    uint16_t quanta;         /* of a pause, for the lossless priority */
};

struct observer {
    void (*see)(void *context, const struct arrival *arrival);
    void *context;
};

struct bench_port {
    struct port *port;
    picos drained_at; /* when it last had no frame waiting */
    struct pause_counts pauses;
    int64_t own_pauses; /* sent by the tester, and come back here */
    struct bystanders bystanders;
};

struct bench {
    const struct setup *setup;
    struct clock *clock;
    const volatile sig_atomic_t *stop;
    struct bench_port ports[MAX_PORTS];
    struct flow flows[BENCH_FLOWS];
    struct hold hold; /* from the setup's receiver */
    picos hold_limit;
    bool hold_cut_short; /* a hold reached the limit, and was ended */
    bool paces_by_wire;  /* its long holds, if the port can */
    bool has_sent;
    bool wrong_neighbour;
    struct observer observer; /* `see` may be NULL */
};

/* `ports` has one for each of the setup's. */
void bench_init(struct bench *bench, const struct setup *setup, struct port *const *ports,
                struct clock *clock, const volatile sig_atomic_t *stop);
/* If anything was ever sent, ends with an XON. */
void bench_finish(struct bench *bench);

picos bench_now(const struct bench *bench);
/* Told to stop, or cabled to the wrong neighbour. Every wait then returns at once. */
bool bench_halted(const struct bench *bench);
const struct port_abilities *bench_abilities(const struct bench *bench, size_t port);
int64_t bench_speed(const struct bench *bench, size_t port);

/* Waits for something to do, receives, and sends. Returns false once halted, or once it has
 * looked at the ports at or after the deadline. */
bool bench_pass(struct bench *bench, picos deadline);
void bench_wait(struct bench *bench, picos duration);
/* Waits without making a pass, so that the end owes nothing to when frames come. Nothing is
 * received or refreshed meanwhile. */
void bench_spin(struct bench *bench, picos duration);
/* Makes passes until `count` of the flow's frames have arrived; false if they didn't in time. */
bool bench_await(struct bench *bench, const struct flow *flow, int64_t count, picos timeout);

/* The flow is idle until it is restarted and given a limit. Not while a hold is running: building
 * the frame takes a while. */
struct flow *bench_open_flow(struct bench *bench, size_t from, size_t to, int priority,
                             int64_t frame_bytes);
void bench_close_flow(struct flow *flow);

/* These return false if the port would not take the frame. */
bool bench_hold(struct bench *bench, enum hold_style style, bool stamp);
/* Returns once the XON is on its way to the wire, with nothing ahead of it. */
bool bench_release(struct bench *bench, bool stamp);
/* Lifts a hold for `gap`, or as briefly as it can, and returns once it is back on. */
bool bench_lift(struct bench *bench, picos gap);
enum hold_style bench_long_hold_style(const struct bench *bench);
/* The device's pauses for the lossless priority so far, however the port shows them. */
struct pause_counts bench_pauses_heard(const struct bench *bench, size_t port);
