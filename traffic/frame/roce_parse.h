/* RoCE of either version from any sender, perhaps cut short. */
#pragma once

#include "traffic/frame/roce.h"

enum {
    ROCE_TRANSPORT_MASK = 0xe0,
    ROCE_DATAGRAM = 0x60,
    ROCE_READ_REQUEST = 0x0c,
    ROCE_READ_RESPONSE_FIRST = 0x0d,
    ROCE_READ_RESPONSE_MIDDLE = 0x0e,
    ROCE_READ_RESPONSE_LAST = 0x0f,
    ROCE_READ_RESPONSE_ONLY = 0x10,
    ROCE_ATOMIC_ACK = 0x12,
};

/* The extended transport headers: RDMA, ACK and datagram. */
enum {
    RETH_BYTES = 16,
    AETH_BYTES = 4,
    DETH_BYTES = 8,
};

struct roce_packet {
    const uint8_t *ip;
    const uint8_t *addresses; /* the source, then the destination */
    size_t address_bytes;     /* of each: 4 or 16 */
    const uint8_t *bth;
    size_t length;  /* from the IP header to the end of the ICRC, as the IP header has it */
    size_t present; /* how much of that is there to read */
    bool is_v1;
    uint16_t source_port; /* 0 in RoCEv1 */
    uint8_t dscp;
    enum ecn ecn;
    uint8_t opcode;
    uint32_t queue_pair; /* at the destination */
    uint32_t sequence;
};

/* Of those that are there to read. */
static inline size_t roce_bytes_after_bth(const struct roce_packet *packet)
{
    return packet->present - (size_t)(packet->bth - packet->ip) - BTH_BYTES;
}

enum roce_answer {
    ROCE_NO_ANSWER,
    ROCE_ANSWER_ACK,
    ROCE_ANSWER_NOT_READY,
    ROCE_ANSWER_NAK,
    ROCE_ANSWER_CUT_OFF,
};

enum roce_icrc {
    ROCE_ICRC_RIGHT,
    ROCE_ICRC_WRONG,
    ROCE_ICRC_CUT_OFF,
    ROCE_ICRC_BLANK, /* RoCEv1 with zeros in its place, as software writes it for a NIC to fill */
};

/* False unless the frame is RoCEv1 or UDP to RoCEv2's port, with all of its BTH. */
bool roce_parse(const struct ethernet_frame *frame, struct roce_packet *packet);
enum roce_icrc roce_check_icrc(const struct roce_packet *packet);
/* Whether it is the first or a middle packet of a SEND, a WRITE or a READ's response. */
bool roce_is_mid_message(const struct roce_packet *packet);
/* What an acknowledgement says. */
enum roce_answer roce_answer(const struct roce_packet *packet);

struct roce_read {
    uint64_t address;
    int64_t bytes; /* -1 if the header was cut off */
};

/* What a READ request asks for. */
struct roce_read roce_read_of(const struct roce_packet *packet);
