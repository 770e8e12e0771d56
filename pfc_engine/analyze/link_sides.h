/* Who shares a wire with whom. A unicast frame crosses the link, so its two addresses are on
 * opposite sides; a sender is all the addresses of one side, as seen on one capture point. */
#pragma once

#include "pfc_engine/analyze/decoded_frame.h"
#include "pfc_engine/analyze/key_table.h"

enum {
    MOST_PATHS = 4096,
    MOST_ADDRESSES = 2 * MOST_PATHS,
    NO_SIDE = -1,
};

/* How one sender's timestamps have run, for the window. */
struct timestamp_order {
    picos latest;      /* -NEVER at first */
    int frames_behind; /* in a row, before `latest` */
    picos disorder;    /* its longest step back that jitter can explain */
};

/* The frames from one address to another on one capture point. */
struct path {
    struct mac source;
    uint16_t address; /* the source's number */
    uint8_t point;
    struct timestamp_order order;
};

struct sides {
    struct key_table path_table;
    struct key_table address_table;
    struct path paths[MOST_PATHS];
    int last_path; /* most frames take the same as the one before */
    /* A forest: each address is on the side of its parent, or `across` from it. */
    uint16_t parent[MOST_ADDRESSES];
    bool across[MOST_ADDRESSES];
};

/* Into zeroed memory. */
void sides_init(struct sides *sides);
void sides_release(struct sides *sides);
/* The path's number, or TABLE_FULL. */
int sides_path(struct sides *sides, const struct decoded_frame *decoded);
/* A number that addresses share if they are known to be on one side. Opposite sides differ in only
 * their lowest bit. NO_SIDE for an address that no data has come from or gone to. */
int sides_of_address(const struct sides *sides, const struct mac *address);
int sides_of_path(const struct sides *sides, size_t path);
/* For two paths that have been seen to take turns on one wire. */
void sides_join(struct sides *sides, size_t path, size_t other);
