/* EtherCAT frames: a short header and a chain of datagrams, all little-endian. */
#pragma once

#include "traffic/frame/cyclic.h"

enum {
    ETHERTYPE_ETHERCAT = 0x88a4,
    ETHERCAT_HEADER_BYTES = 2,
    ETHERCAT_DATAGRAM_HEADER_BYTES = 10,
    ETHERCAT_BWR = 8,         /* the command that writes to every device */
    ETHERCAT_OPERATIONAL = 8, /* the highest state */
};

/* The commands that carry process data. */
enum {
    ETHERCAT_LRD = 10,
    ETHERCAT_LWR = 11,
    ETHERCAT_LRW = 12
};

struct ethercat_spec {
    struct ethernet_header ethernet; /* its ethertype is ignored */
    size_t frame_bytes;
    uint32_t stream;  /* for the mark; it also gives the stream logical addresses of its own */
    size_t datagrams; /* from 1 to ethercat_most_datagrams() */
    bool writes;      /* LRW in place of LRD */
};

size_t ethercat_most_datagrams(size_t frame_bytes, bool tagged);
/* The datagrams fill the frame. The first one's index counts the frames. */
void ethercat_build(struct cyclic_frame *frame, const struct ethercat_spec *spec);

struct ethercat_datagram {
    uint8_t command;
    uint8_t index;
    uint32_t address; /* logical; or the device in the low half and the register in the high */
    uint16_t length;  /* of its data */
    uint16_t working_counter;
    const uint8_t *data;
};

/* The datagrams of a frame that have not yet been read. */
struct ethercat_reader {
    const uint8_t *next;
    size_t left;
};

/* False unless it is an EtherCAT frame of datagrams. It may be unpadded, or cut short. */
bool ethercat_parse(const struct ethernet_frame *frame, struct ethercat_reader *reader);
/* Gives EtherCAT that travels in UDP the form of a frame of its own. False for any other frame. */
bool ethercat_from_udp(const struct ethernet_frame *frame, struct ethernet_frame *inner);
/* False after the last datagram, and at one that is not all there. */
bool ethercat_next(struct ethercat_reader *reader, struct ethercat_datagram *datagram);

/* The state that a write to the AL control register asks for; 0 for any other datagram. */
int ethercat_requested_state(const struct ethercat_datagram *datagram);

static inline bool ethercat_is_process_data(const struct ethercat_datagram *datagram)
{
    return datagram->command >= ETHERCAT_LRD && datagram->command <= ETHERCAT_LRW;
}

/* The first device sets this bit of the source address, so it marks a frame on its way back. A
 * master with a locally administered address, as a virtual port has, sends with it already set. */
static inline bool ethercat_has_returned(const struct ethernet_header *header)
{
    return (header->source.bytes[0] & 2) != 0;
}
