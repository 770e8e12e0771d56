/* Whether the tester's links may be sent on. The first two send nothing. */
#pragma once

#include "traffic/base/error.h"
#include "traffic/engine/engine.h"
#include "traffic/engine/neighbours.h"

/* The cause and the remedy, after "The NIC of port X ". */
#define LINKS_KEEPS_ROCE                                                                           \
    "has RoCE on, so its RDMA engine takes the RoCEv2 frames that are sent to it. Turn that off "  \
    "with setup-host.sh; `pfcbench ports` gives the command"

/* Waits for every link. False, with the cause and the remedy, if one stays down or has another
 * speed or FEC mode than the profile's. */
bool links_await(struct engine *engine, struct error *obstacle);
/* Returns whether anything heard so far shows that a link is in use. */
bool links_objection(const struct engine *engine, struct error *objection);
/* Once they may: lets the ports answer ARP and neighbour discovery, and finds each one's gateway.
 * False, with the cause and the remedy, if a gateway does not answer. */
bool links_find_gateways(struct engine *engine, struct error *obstacle);
/* While the other cores rest. The ports answer for these too, in place of any earlier ones, and
 * note in them the gateways that they hear. */
void links_set_interfaces(struct engine *engine, struct ip_interface *interfaces, size_t count);
/* The same: asks once for each of those gateways that is not known. True if there was none. */
bool links_ask_for_interfaces(struct engine *engine);
/* Has the port's NIC obey a pause class's pauses, or no longer, and waits for the links to be back.
 */
bool links_obey_pfc(struct engine *engine, size_t index, int pause_class, bool obey,
                    struct error *obstacle);
/* Sends one filler. A switch would flood a stream of them until it had learnt their address. */
void links_teach_fillers(struct engine *engine, size_t port);
/* Sends one frame from the port's own address, so that a switch learns where that is. */
void links_greet(struct engine *engine, size_t port);
/* Tells the link of the port's address, in the IP version of the tests. */
void links_announce(struct engine *engine, size_t port);
const struct neighbours *links_neighbours(const struct engine *engine, size_t port);

/* All the ports together. */
struct links_state {
    bool up;
    bool right_speed;
    uint64_t changes;
    uint64_t mac_drops;
};

struct links_state links_read(const struct engine *engine);
/* Quicker than that, and without its `mac_drops`. */
uint64_t links_drops(const struct engine *engine);
/* The sum of port_failed_counter_reads(). It asks no NIC. */
uint64_t links_failed_counter_reads(const struct engine *engine);
/* Whether a link has gone down, other than by our own doing, since they were all up or since the
 * last call. */
bool links_have_bounced(struct engine *engine);
