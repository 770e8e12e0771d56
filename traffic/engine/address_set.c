#include "traffic/engine/address_set.h"

#include "traffic/frame/ip.h"

/* One 64-bit hash is cut into so many places in the set. */
enum {
    HASHES = 3,
    HASH_BITS = 20
};

/* FNV-1a, mixed once more so that every bit of it can be used. */
static uint64_t hash_of(const uint8_t *bytes, size_t length)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
    return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Of what neither a bridge nor a router changes. */
static uint64_t hash_of_frame(const struct ethernet_frame *frame)
{
    if (frame->header.ethertype == ETHERTYPE_IPV4 && frame->payload_length >= IPV4_BYTES)
        return hash_of(frame->payload + 12, 8);
    if (frame->header.ethertype == ETHERTYPE_IPV6 && frame->payload_length >= IPV6_BYTES)
        return hash_of(frame->payload + 8, 32);
    return hash_of(frame->header.source.bytes, MAC_BYTES) ^
           hash_of(frame->header.destination.bytes, MAC_BYTES) >> 1;
}

static void add_hash(struct address_set *set, uint64_t hash)
{
    for (int i = 0; i < HASHES; i++, hash >>= HASH_BITS)
        set->bits[hash % ADDRESS_SET_BITS / 8] |= (uint8_t)(1U << hash % 8);
}

static bool has_hash(const struct address_set *set, uint64_t hash)
{
    for (int i = 0; i < HASHES; i++, hash >>= HASH_BITS)
        if ((set->bits[hash % ADDRESS_SET_BITS / 8] >> hash % 8 & 1) == 0)
            return false;
    return true;
}

void address_set_add(struct address_set *set, const struct ethernet_frame *frame)
{
    add_hash(set, hash_of_frame(frame));
    add_hash(set, hash_of(frame->header.source.bytes, MAC_BYTES));
}

bool address_set_has_frame(const struct address_set *set, const struct ethernet_frame *frame)
{
    return has_hash(set, hash_of_frame(frame));
}

bool address_set_has_sender(const struct address_set *set, const struct mac *sender)
{
    return has_hash(set, hash_of(sender->bytes, MAC_BYTES));
}
