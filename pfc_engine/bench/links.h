/* Whether a bench's links may be sent on. The first two send nothing. */
#pragma once

#include "pfc_engine/bench/bench.h"

/* Waits for every link. False, with the cause and the cure, if one stays down or has another speed
 * than the profile's. */
bool links_await(struct bench *bench, struct error *obstacle);
/* Returns whether anything heard so far shows that a link is in use. */
bool links_objection(const struct bench *bench, struct error *objection);
/* Once they may: lets the ports answer ARP and neighbour discovery, and finds each one's gateway.
 * False, with the cause and the cure, if a gateway does not answer. */
bool links_find_gateways(struct bench *bench, struct error *obstacle);
/* Has the port's NIC obey a lane's pauses, or no longer, and waits for the links to be back. */
bool links_obey_pfc(struct bench *bench, size_t index, int lane, bool obey, struct error *obstacle);

/* All the ports together. */
struct links_state {
    bool up;
    bool right_speed;
    uint64_t changes;
};

struct links_state links_read(const struct bench *bench);
/* Quicker than that. */
uint64_t links_drops(const struct bench *bench);
/* Whether a link has gone down, other than by our own doing, since they were all up or since the
 * last call. */
bool links_have_bounced(struct bench *bench);
