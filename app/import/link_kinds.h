/* A switch's lossless ports, sorted into kinds that one port can stand for. */
#pragma once

#include <stdio.h>

#include "app/audit/audit.h"
#include "app/profile/profile.h"

/* The ports of a kind agree in their link, their QoS maps, and each priority's buffer profile and
 * headroom. */
struct link_kind {
    struct port_link link;
    unsigned lossless;                              /* a bit for each priority */
    const struct group_reading *groups[PRIORITIES]; /* of its first port, for those priorities */
    const char *like_but_for_maps;                  /* a port of another kind, or NULL */
    struct kind_port {
        const char *name;
        bool is_down;
    } ports[MOST_INTERFACES]; /* in the order of their numbers, with those that are down last */
    size_t port_count;
};

struct link_kinds {
    struct link_kind items[MOST_LINKS];
    size_t count;
    size_t port_count;
};

/* `kinds` starts as zeros, and points into the audit. It is an error if there are none, or if a
 * port's link is unknown. */
int link_kinds_find(const struct audit *audit, struct link_kinds *kinds, struct error *error);
/* The key `links`, for within the group `deployment`. `usual_lossless` is device.lossless. */
void link_kinds_write(const struct link_kinds *kinds, unsigned usual_lossless, FILE *profile);

static inline const struct group_reading *link_kind_first(const struct link_kind *kind)
{
    return kind->groups[__builtin_ctz(kind->lossless)];
}
