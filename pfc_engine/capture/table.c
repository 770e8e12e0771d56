#include "pfc_engine/capture/table.h"

#include <stdlib.h>

enum {
    SLOTS_FOR_EACH_KEY = 4
};

void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        abort();
    return memory;
}

void table_init(struct table *table, size_t capacity)
{
    *table = (struct table){.capacity = capacity,
                            .mask = capacity * SLOTS_FOR_EACH_KEY - 1,
                            .keys = zeroed(capacity, sizeof(*table->keys)),
                            .slots = zeroed(capacity * SLOTS_FOR_EACH_KEY, sizeof(uint16_t))};
}

void table_release(struct table *table)
{
    free(table->keys);
    free(table->slots);
}
