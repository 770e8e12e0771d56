#include "pfc_engine/model/dut/mac_table.h"

#include "traffic/frame/bytes.h"

#define GOLDEN_RATIO UINT32_C(0x9e3779b1)

/* Where the address is, or the free slot where it would go. */
static size_t slot_of(const struct mac_table *table, const struct mac *mac)
{
    size_t slot = (get_be32(mac->bytes + 2) * GOLDEN_RATIO >> 19) % MAC_TABLE_SLOTS;
    while (table->slots[slot].used && !mac_equal(&table->slots[slot].mac, mac))
        slot = (slot + 1) % MAC_TABLE_SLOTS;
    return slot;
}

void mac_table_learn(struct mac_table *table, const struct mac *source, size_t port)
{
    struct mac_entry *entry = &table->slots[slot_of(table, source)];
    if ((!entry->used && table->count == MAC_TABLE_ENTRIES) || (source->bytes[0] & 1) != 0)
        return;
    table->count += !entry->used;
    *entry = (struct mac_entry){true, *source, port};
}

bool mac_table_find(const struct mac_table *table, const struct mac *mac, size_t *port)
{
    const struct mac_entry *entry = &table->slots[slot_of(table, mac)];
    if (entry->used)
        *port = entry->port;
    return entry->used;
}
