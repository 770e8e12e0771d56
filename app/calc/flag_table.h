/* What each flag accepts. */
#pragma once

#include "app/calc/flags.h"
#include "app/text/quantity.h"

struct flag {
    const char *name;
    const char *argument;  /* for help; NULL if it takes none */
    const char *parameter; /* its name in a result; NULL if it is no number */
    enum quantity quantity;
    bool needs_unit; /* a frame's size does not, but a buffer's does */
    int64_t least;
    int64_t most;
};

extern const struct flag flag_table[FLAG_IDS];
