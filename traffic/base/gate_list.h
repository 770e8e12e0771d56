/* The gate control list of a port with IEEE 802.1Qbv, in the terms of Linux's taprio. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "traffic/base/units.h"

enum {
    MOST_GATE_ENTRIES = 64
};

#define LONGEST_GATE_CYCLE SECOND

struct gate_entry {
    uint8_t open; /* a bit for each traffic class */
    picos duration;
};

struct gate_entries {
    struct gate_entry items[MOST_GATE_ENTRIES];
    size_t count; /* 0 if there is no schedule */
    picos cycle;  /* the sum of their durations */
};

struct gate_list {
    struct gate_entries entries;
    uint8_t class_of[PRIORITIES];
};

static inline bool gate_list_opens(const struct gate_list *list, size_t entry, int priority)
{
    return (list->entries.items[entry].open >> list->class_of[priority] & 1) != 0;
}
