/* The host of the modelled NIC, running perftest's client: it finds its server, connects through
 * the connection manager, holds the dialogue, and then READs or WRITEs. */
#pragma once

#include "pfc_engine/model/dut/dcqcn.h"

struct perftest;

struct perftest_nic {
    struct mac mac;
    struct host_dcqcn *dcqcn;
    struct packet_sink send;      /* for all but the frames of perftest_next_frame() */
    void (*ready)(void *context); /* one of those may be waiting */
    void *context;
};

/* The caller frees it. Each packet that it makes has its priority set. */
struct perftest *perftest_create(struct sim *sim, struct perftest_nic nic);
/* Ends any client that runs, and starts that of the command line, as a shell would. Any other
 * command starts nothing. */
void perftest_start(struct perftest *client, const char *command);
/* Discards a frame that is for no queue pair of its own. */
void perftest_receive(struct perftest *client, const struct ethernet_frame *frame);
/* Whether the frame has something for the host's memory. */
bool perftest_needs_host(const struct perftest *client, const struct ethernet_frame *frame);
/* Whether its headers show that the frame is of no use: it is for no queue pair, or a duplicate. */
bool perftest_discards(const struct perftest *client, const struct ethernet_frame *frame);
/* Of the data connection; NULL if it has none to send now. */
struct packet *perftest_next_frame(struct perftest *client);
