/* The addresses of many frames, as a Bloom filter in fixed memory. It may claim some that were
 * never added, which is rare below 10,000 of them. */
#pragma once

#include "traffic/frame/ethernet.h"

enum {
    ADDRESS_SET_BITS = 1 << 20
};

/* All zeros is empty. */
struct address_set {
    uint8_t bits[ADDRESS_SET_BITS / 8];
};

void address_set_add(struct address_set *set, const struct ethernet_frame *frame);
/* By its two IP addresses, or by its two MAC addresses if it is not IP. */
bool address_set_has_frame(const struct address_set *set, const struct ethernet_frame *frame);
bool address_set_has_sender(const struct address_set *set, const struct mac *sender);
