/* What the ports of one tester card share: a bus to the host, and the FIFO in front of it. */
#pragma once

#include "pfc_engine/model/world.h"

struct card {
    picos fetched_at;   /* by when the bus has carried all that was sent */
    picos delivered_at; /* and all that was received */
};

/* A frame starts on the wire now. Returns the earliest start of its port's next. */
picos card_send(struct card *card, const struct world *world, int64_t frame_bytes);
/* A frame has just arrived. Returns when it leaves the FIFO, or NEVER if that is full. */
picos card_receive(struct card *card, const struct world *world, int64_t frame_bytes);
