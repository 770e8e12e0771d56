/* The InfiniBand transport headers of a RoCEv2 packet, for an end of a real connection. */
#pragma once

#include "traffic/frame/roce_parse.h"

enum {
    LARGEST_PATH_MTU = 4096,
    TRANSPORT_LONGEST_LENGTH = LARGEST_PATH_MTU + 128,
};

/* An AETH's syndrome. */
enum {
    SYNDROME_KIND = 0x60,
    SYNDROME_ACK = 0x1f,       /* with no credit count, which could hold back SENDs */
    SYNDROME_NOT_READY = 0x20, /* plus a time */
    SYNDROME_SEQUENCE_NAK = 0x60,
    SYNDROME_INVALID_REQUEST = 0x61,
};

enum operation {
    OPERATION_OTHER,
    OPERATION_SEND,
    OPERATION_WRITE,
    OPERATION_READ,
    OPERATION_READ_RESPONSE,
    OPERATION_ACK,
    OPERATION_DATAGRAM,
};

/* Memory on a host. */
struct remote_buffer {
    uint64_t address;
    uint32_t key;
    uint32_t bytes;
};

struct transport_packet {
    enum operation operation;
    bool is_first; /* of its message; both are true of an only packet */
    bool is_last;
    bool wants_ack;
    uint32_t queue_pair; /* at the destination */
    uint32_t sequence;
    struct remote_buffer buffer; /* of a READ, and of a WRITE's first packet */
    uint8_t syndrome;            /* these two of an ACK, and of a response's first or last packet */
    uint32_t message_number;
    const uint8_t *payload; /* to write, NULL for zeros */
    size_t payload_bytes;   /* at most LARGEST_PATH_MTU */
};

/* False unless all of the packet is there. Its ICRC is not checked. */
bool transport_parse(const struct roce_packet *roce, struct transport_packet *packet);
/* Returns the frame's length. A datagram is from the connection manager's queue pair. */
size_t transport_write(uint8_t bytes[TRANSPORT_LONGEST_LENGTH], const struct udp_spec *path,
                       const struct transport_packet *packet);
/* The way back to a packet's sender, with its VLAN tag, its DSCP and its source port. */
struct udp_spec transport_way_back(const struct ethernet_frame *frame,
                                   const struct roce_packet *roce);

/* How many packets, and so sequence numbers, a message takes. */
static inline uint32_t transport_packets(uint32_t bytes, uint32_t path_mtu)
{
    return bytes == 0 ? 1 : (bytes - 1) / path_mtu + 1;
}

/* How far a 24-bit sequence number is ahead of another; negative if it is behind. */
static inline int32_t sequence_lead(uint32_t sequence, uint32_t other)
{
    return (int32_t)((sequence - other + HALF_OF_SEQUENCES) & SEQUENCE_MASK) - HALF_OF_SEQUENCES;
}
