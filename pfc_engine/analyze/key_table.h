/* Numbers keys in the order in which they first come, up to a fixed count. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "traffic/base/memory.h"
#include "traffic/frame/ethernet.h"

enum {
    KEY_WORDS = 5,
    SLOTS_FOR_EACH_KEY = 4,
    TABLE_FULL = -1
};

struct table_key {
    uint64_t words[KEY_WORDS];
};

struct key_table {
    size_t capacity;
    size_t count;
    size_t mask;
    struct table_key *keys; /* by number */
    uint16_t *slots;        /* a number plus one, or 0 */
};

/* The capacity is a power of two, under 65,536. */
static inline void key_table_init(struct key_table *table, size_t capacity)
{
    *table =
        (struct key_table){.capacity = capacity,
                           .mask = capacity * SLOTS_FOR_EACH_KEY - 1,
                           .keys = memory_zeroed(capacity, sizeof(*table->keys)),
                           .slots = memory_zeroed(capacity * SLOTS_FOR_EACH_KEY, sizeof(uint16_t))};
}

static inline void key_table_release(struct key_table *table)
{
    free(table->keys);
    free(table->slots);
}

/* Word by word, which lets a key that was just made stay in registers. */
static inline bool table_same_key(const struct table_key *left, const struct table_key *right)
{
    const uint64_t *a = left->words;
    const uint64_t *b = right->words;
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2] && a[3] == b[3] && a[4] == b[4];
}

/* The slot that has the key, or would. */
static inline uint16_t *table_slot(const struct key_table *table, const struct table_key *key)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t *words = key->words;
    uint64_t hash =
        (((words[0] * odd + words[1]) * odd + words[2]) * odd + words[3]) * odd + words[4];
    hash = (hash ^ hash >> 32) * odd;
    for (size_t at = hash >> 46;; at++) {
        uint16_t *slot = &table->slots[at & table->mask];
        if (*slot == 0 || table_same_key(&table->keys[*slot - 1], key))
            return slot;
    }
}

/* Adds the key if it is new. TABLE_FULL if there is no room for it. */
static inline int key_table_number(struct key_table *table, const struct table_key *key)
{
    uint16_t *slot = table_slot(table, key);
    if (*slot == 0 && table->count < table->capacity) {
        table->keys[table->count++] = *key;
        *slot = (uint16_t)table->count;
    }
    return *slot - 1;
}

/* Negative if the key is not there. */
static inline int key_table_find(const struct key_table *table, const struct table_key *key)
{
    return *table_slot(table, key) - 1;
}

static inline uint64_t key_word(const struct mac *mac)
{
    uint32_t head;
    uint16_t tail;
    memcpy(&head, mac->bytes, sizeof(head));
    memcpy(&tail, mac->bytes + sizeof(head), sizeof(tail));
    return (uint64_t)tail << 32 | head;
}
