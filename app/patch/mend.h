/* A switch's tables with enough headroom, and whether its buffer can hold that. */
#pragma once

#include "app/patch/need.h"

struct mending {
    json_t *root; /* the caller releases it */
    /* Of the first pool that can't hold its headroom; else the name is empty. */
    char tight_pool[2 * NAME_BYTES];
    int64_t wanted_bytes;  /* that its lossless groups would set aside */
    int64_t present_bytes; /* that they set aside now */
};

/* With no more than `small_ppm` of the frames of the worst size. */
int mend(const struct designs *designs, const struct audit *before, int64_t small_ppm,
         struct mending *mending, struct error *error);
/* An audit with the flags of another, for other tables. */
static inline struct audit audit_like(const struct audit *audit)
{
    return (struct audit){
        .path = audit->path, .options = audit->options, .choices = audit->choices};
}

static inline bool mending_fits(const struct mending *mending)
{
    return mending->tight_pool[0] == '\0';
}
