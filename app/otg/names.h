/* OTG's objects refer to each other by name. */
#pragma once

#include "app/otg/node.h"

/* The names of one kind of object, each `stride` bytes after the last. */
struct names {
    const char *kind;
    const char *const *first;
    size_t stride;
    size_t count;
};

#define NAMES(kind, array, member, count)                                                          \
    ((struct names){kind, &(array)[0].member, sizeof((array)[0]), count})

/* The place of the name. It is the count if the name is refused. */
size_t names_find(struct names names, struct node name);
/* The `name` of an object that is to join them. */
const char *names_read_new(struct names names, struct node object);
/* Gives each a flag: whether the list names it, or is empty. */
void names_choose(struct names names, struct node list, bool *chosen);
