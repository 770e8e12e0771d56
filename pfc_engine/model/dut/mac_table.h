/* A switch's MAC table: the port on which each source address was last seen. All zeros is empty. */
#pragma once

#include "traffic/frame/ethernet.h"

enum {
    MAC_TABLE_ENTRIES = 4096,
    MAC_TABLE_SLOTS = 2 * MAC_TABLE_ENTRIES
};

struct mac_table {
    struct mac_entry {
        bool used;
        struct mac mac;
        size_t port;
    } slots[MAC_TABLE_SLOTS];
    size_t count;
};

/* Group addresses are not learnt, nor newcomers once it is full. */
void mac_table_learn(struct mac_table *table, const struct mac *source, size_t port);
/* False if the address is not known, and its frames are to be flooded. */
bool mac_table_find(const struct mac_table *table, const struct mac *mac, size_t *port);
