/* An egress port of a switch or a NIC: a queue for each priority, and the scheduler that serves
 * them. It obeys pauses and gates, and marks congestion. */
#pragma once

#include "pfc_engine/model/dut/gates.h"
#include "pfc_engine/model/dut/pause_rx.h"

/* What a frame holds of the buffer, until its last bit has left. */
struct buffer_charge {
    int64_t frame_bytes; /* 0 for none */
    uint8_t ingress;
    uint8_t priority;
};

/* What an egress port tells its owner. */
struct egress_hooks {
    /* A frame has left the buffer, by the wire or by being dropped. This may enqueue another. */
    void (*release)(void *context, struct buffer_charge charge);
    /* The watchdog has disabled the port. May be NULL. */
    void (*disabled)(void *context);
    void *context;
};

/* Strict priorities are served from the highest down, and then those that have a share, by
 * start-time fair queueing on wire time. */
struct ets {
    int64_t weights[PRIORITIES];
    unsigned weighted; /* a bit for each priority that is not strict */
    int64_t round;     /* virtual time: the start of the last frame served */
    int64_t next_start[PRIORITIES];
};

struct egress {
    struct sim *sim;
    int64_t speed_bps;
    struct packet_sink wire; /* takes each frame as it starts, or its `head_start` later */
    struct egress_hooks hooks;
    bool has_one_queue; /* for all priorities, so a paused frame blocks those behind it */

    struct packet_queue control;
    struct packet_queue queues[PRIORITIES];
    int64_t queued_bytes[PRIORITIES];
    unsigned waiting; /* a bit for each queue that has a frame */
    struct pause_timer pauses[PAUSE_CLASSES];
    struct ets ets;
    struct gates gates; /* always open, unless its owner sets them up */
    struct timer scheduler;
    picos busy_until;
    struct buffer_charge on_wire;
    int64_t lossy_frames_in_pause;
    bool disabled; /* for good: it sends nothing, and its owner should take nothing in */
};

/* The port must not be moved. */
void egress_init(struct egress *egress, struct sim *sim, int64_t speed_bps, struct packet_sink wire,
                 struct egress_hooks hooks);
/* The packet has its priority set. If it is `charged` and is dropped, the charge is released within
 * this call. */
void egress_enqueue(struct egress *egress, struct packet *packet);
/* Sends the packet past the queues, from as early as its `start`, which is in the past if it is cut
 * through. False if the port is busy, paused or gated, and the packet is still the caller's. */
bool egress_send_if_idle(struct egress *egress, struct packet *packet);
/* What it takes goes out next, whatever is paused. */
struct packet_sink egress_control_queue(struct egress *egress);
/* Whether the watchdog has it drop every frame of the priority. */
bool egress_is_dropping(const struct egress *egress, int priority);

/* For its pause timers: a pause has changed, or the watchdog has fired. */
void egress_wake(struct egress *egress);
void egress_begin_storm(struct egress *egress);
