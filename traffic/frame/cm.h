/* The messages of the InfiniBand connection manager (CM), with which RoCEv2 hosts connect. */
#pragma once

#include "traffic/frame/transport.h"

enum {
    CM_QUEUE_PAIR = 1,
    CM_MESSAGE_BYTES = 256,
    CM_TCP_SERVICES = 0x01060000, /* a service ID is this plus a port */
    PERFTEST_PORT = 18515,
    RPING_PORT = 7174,
};

enum cm_kind {
    CM_REQUEST = 0x10,
    CM_REJECT = 0x12,
    CM_REPLY = 0x13,
    CM_READY = 0x14,
    CM_DISCONNECT = 0x15,
    CM_DISCONNECTED = 0x16,
};

enum cm_reject_reason {
    CM_NO_QUEUE_PAIR = 1,
    CM_INVALID_SERVICE = 8,
    CM_INVALID_TRANSPORT = 9,
    CM_INVALID_MTU = 26,
};

struct cm_message {
    enum cm_kind kind;
    uint64_t transaction; /* an answer repeats it */
    uint32_t sender_id;
    uint32_t receiver_id; /* not in a request */
    uint32_t queue_pair;  /* the sender's in a request or reply, the receiver's in a disconnect */

    /* Of a request or a reply. */
    uint32_t first_sequence;     /* that the message's sender expects to receive */
    uint8_t responder_resources; /* how many READs its sender serves at once */
    uint8_t initiator_depth;     /* and how many it asks for */

    /* Of a request. */
    bool is_reliable;
    uint8_t traffic_class;
    uint32_t path_mtu; /* in bytes; 0 if the code is none */
    uint64_t service;
    uint32_t flow_label;
    uint8_t ack_timeout; /* 4.096 us times 2 to this power */

    uint16_t reason; /* of a reject */
};

/* False unless the packet is a whole CM message of one of those kinds. */
bool cm_parse(const struct transport_packet *packet, struct cm_message *message);
/* Whether it is a request or a reply, and so opens its sender's queue pair. It may be cut short. */
bool cm_opens_queue_pair(const struct roce_packet *packet, uint32_t *queue_pair);
/* Returns the frame's length. */
size_t cm_write(uint8_t bytes[TRANSPORT_LONGEST_LENGTH], const struct udp_spec *path,
                const struct cm_message *message);
