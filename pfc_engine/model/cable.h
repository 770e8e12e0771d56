/* One direction of a cable. */
#pragma once

#include "pfc_engine/model/world.h"

struct cable {
    struct world *world;
    size_t port;
    int cuts; /* it carries nothing while it has any */
    int64_t xoff_frames;
    struct cable *tap; /* that gets a copy of each frame; may be NULL */
    struct delay_line line;
};

/* Returns the near end, which takes each frame as it starts. The cable must not be moved. */
struct receiver cable_lay(struct cable *cable, struct world *world, size_t port,
                          struct receiver far_end);
/* Starts a copy of the frame down it. */
void cable_inject(struct cable *cable, const uint8_t *bytes, size_t length);
