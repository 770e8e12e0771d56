/* A switch port's buffer account, in cells, and the pauses that it sends. */
#pragma once

#include "pfc_engine/model/world.h"

struct ingress {
    struct world *world;
    int64_t speed_bps;
    struct mac mac;
    int64_t used_bytes[PRIORITIES];
    bool pausing;
    struct timer refresh;
    struct delay_line outgoing_pauses;
    picos last_arrival;
    int64_t back_to_back_frames; /* above XOFF */
};

void ingress_init(struct ingress *ingress, struct world *world, size_t port,
                  struct receiver control_queue);
/* False if there is no room, and the frame is to be dropped. */
bool ingress_charge(struct ingress *ingress, int priority, int64_t frame_bytes);
void ingress_credit(struct ingress *ingress, int priority, int64_t frame_bytes);
/* Sends XON if the sender is paused, whatever the buffer holds. */
void ingress_release_sender(struct ingress *ingress);
