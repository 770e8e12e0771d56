#include "traffic/frame/lldp.h"

#include "traffic/frame/bytes.h"

enum {
    TLV_HEADER_BYTES = 2,
    TLV_END = 0,
    TLV_SYSTEM_NAME = 5
};

bool lldp_system_name(const struct ethernet_frame *frame, char name[LLDP_NAME_BYTES])
{
    if (frame->header.ethertype != ETHERTYPE_LLDP)
        return false;
    name[0] = '\0';
    for (size_t at = 0; at + TLV_HEADER_BYTES <= frame->payload_length;) {
        const uint16_t header = get_be16(frame->payload + at);
        const int type = header >> 9;
        const size_t length = header & 0x1ffU;
        at += TLV_HEADER_BYTES;
        if (type == TLV_END || at + length > frame->payload_length)
            break;
        if (type == TLV_SYSTEM_NAME) {
            const size_t kept = length < LLDP_NAME_BYTES ? length : LLDP_NAME_BYTES - 1;
            memcpy(name, frame->payload + at, kept);
            name[kept] = '\0';
            break;
        }
        at += length;
    }
    return true;
}
