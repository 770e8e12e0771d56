/* A switch port's sending half: a queue for each priority, in strict order, which obeys pauses. */
#pragma once

#include "pfc_engine/model/world.h"
#include "traffic/frame/pause.h"

/* A frame has left the buffer, by the wire or by being dropped. */
struct buffer_credit {
    void (*give)(void *context, size_t ingress, int priority, int64_t frame_bytes);
    void *context;
};

struct egress {
    struct world *world;
    int64_t speed_bps;
    struct receiver wire; /* takes each frame as it starts */
    struct buffer_credit credit;

    struct packet_queue control;
    struct packet_queue queues[PRIORITIES];
    struct timer scheduler;
    picos busy_until;
    struct {
        size_t ingress;
        int priority;
        int64_t frame_bytes; /* 0 for none */
    } on_wire;

    struct delay_line pending_pauses;
    picos paused_until; /* of the lossless priority; no other can be paused */
    struct lottery lottery;

    struct timer watchdog;
    bool storm; /* the watchdog has fired: pauses are ignored and the priority is dropped */
};

void egress_init(struct egress *egress, struct world *world, int64_t speed_bps,
                 struct receiver wire, struct buffer_credit credit);
/* The packet has its priority and ingress port set, and is charged to that port. */
void egress_enqueue(struct egress *egress, struct packet *packet);
/* Goes out next, whatever is paused. */
void egress_send_control(struct egress *egress, struct packet *packet);
/* The last bit of this pause frame has just arrived. */
void egress_take_pause(struct egress *egress, struct packet *packet, const struct pause *pause);
