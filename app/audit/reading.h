/* What an audit read of a switch's lossless groups and pools. It points into the audit's tables. */
#pragma once

#include "app/audit/database.h"
#include "pfc_engine/formula/chip.h"
#include "pfc_engine/result/result.h"

/* The priority groups of a port that share a buffer profile. */
struct lossless_groups {
    const char *port;
    unsigned groups;     /* a bit for each */
    unsigned priorities; /* a bit for each that has PFC on and leads to one of them */
    bool is_assigned;    /* in BUFFER_PG */
    bool is_dynamic;     /* SONiC works out the headroom when it runs */
    struct entry profile;
};

struct port_link {
    int64_t speed_bps; /* the highest that it may come up at; these two may be UNSET */
    int64_t cable_mm;
    int64_t mtu;
    bool cable_is_from_name; /* only the name of its buffer profile gives the length */
    bool may_be_faster;      /* it negotiates, and nothing says up to which speed */
    bool is_renamed;         /* the traditional buffer model looks for a profile of another name */
    char usual_profile[NAME_BYTES]; /* that name */
};

struct group_reading {
    struct database *database;
    const struct chip *chip; /* may be NULL */
    struct lossless_groups groups;
    struct port_link link;
    unsigned priorities; /* those of the groups' own numbers, if the file does not record PFC */
    struct entry pool;
    bool is_shared; /* the headroom comes from a shared headroom pool */
    /* The profile's, or what SONiC calculates for a dynamic one. Each may be UNSET. */
    int64_t xoff_bytes;
    int64_t xon_bytes;
    int64_t size_bytes;
    int64_t within_size_bytes; /* as much of xoff as the size has room for */
    /* As much of that as a shared pool has. It is 0 if nothing is reserved, and UNSET if the file
     * does not say; the result then tells what it lacks. */
    int64_t usable_bytes;
    const struct result *result;
};

/* What the lossless groups take from a pool. */
struct pool_totals {
    int64_t groups;
    int64_t headroom_bytes;
    int64_t reserved_bytes;
    int64_t largest_reserve_bytes; /* of one group */
    int64_t shared_bytes;          /* the shared headroom pool; 0 for none */
};

struct pool_reading {
    struct database *database;
    const struct chip *chip; /* may be NULL */
    struct entry pool;
    int64_t size_bytes; /* may be UNSET */
    struct pool_totals totals;
};

/* The groups of one port are adjacent. */
struct readings {
    json_t *root;
    struct database **databases; /* one for each chip that has lossless groups */
    size_t database_count;
    struct group_reading *groups;
    size_t group_count;
    struct pool_reading *pools;
    size_t pool_count;
};

/* A Spectrum reserves buffer outside its pools, so a pool's size is what is left over. */
static inline bool reserves_outside_pool(const struct chip *chip)
{
    return chip && chip->spectrum > 0;
}
