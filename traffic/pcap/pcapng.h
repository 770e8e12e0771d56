/* The numbers of the pcapng format. A block is its type, its length, a body that ends in options,
 * and its length again. */
#pragma once

enum {
    PCAPNG_BYTE_ORDER = 0x1a2b3c4d,
    PCAPNG_BLOCK_HEADER_BYTES = 8,
    PCAPNG_BLOCK_FRAMING_BYTES = 12,

    PCAPNG_SECTION = 0x0a0d0d0a,
    PCAPNG_INTERFACE = 1,
    PCAPNG_OLD_PACKET = 2,
    PCAPNG_SIMPLE_PACKET = 3,
    PCAPNG_STATISTICS = 5,
    PCAPNG_PACKET = 6,

    PCAPNG_COMMENT = 1,
    PCAPNG_PACKET_FLAGS = 2,
    PCAPNG_PACKET_DROPS = 4, /* since the frame before */
    PCAPNG_INTERFACE_NAME = 2,
    PCAPNG_INTERFACE_SPEED = 8,
    PCAPNG_INTERFACE_RESOLUTION = 9,
    PCAPNG_INTERFACE_FCS = 13,
    PCAPNG_INTERFACE_OFFSET = 14,
    PCAPNG_STATISTICS_INTERFACE_DROPS = 5,
    PCAPNG_STATISTICS_SYSTEM_DROPS = 7,
};
