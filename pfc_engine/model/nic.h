/* The tester's NIC, as awkward as a real one: rings, a bus with jitter, a clock of its own. */
#pragma once

#include "pfc_engine/model/world.h"
#include "traffic/port_private.h"

struct nic {
    struct port port;
    struct world *world;
    size_t index;
    picos clock_offset;
    picos stamp_offset; /* of its receive stamps from its clock */
    bool out_of_buffers;
    int64_t frames_handled; /* by the host, which pays for them and resets this */

    struct receiver wire; /* takes each frame as it starts */
    struct packet_queue tx_rings[PORT_QUEUES];
    struct timer transmitter;
    picos busy_until;
    picos paused_until;
    bool obeys;
    picos tx_stamp;
    picos tx_stamp_due;

    struct packet_queue rx_ring; /* each is due when it has crossed the bus */
    struct packet_queue lent;
    struct lottery lottery;
    struct port_status status;
    struct pause_counts pauses[PAUSE_LANES];
};

/* The NIC must not be moved. */
void nic_init(struct nic *nic, struct world *world, size_t index, struct receiver wire);
/* Takes each frame as its last bit arrives. */
struct receiver nic_input(struct nic *nic);
/* Queues a frame that is not the tester's, as the kernel of its host might. */
void nic_send_for_host(struct nic *nic, const uint8_t *bytes, size_t length);
