/* The pause that the tester keeps on one port of the device. */
#pragma once

#include "traffic/clock.h"
#include "traffic/frame/pause.h"
#include "traffic/port.h"

struct hold {
    struct port *port;
    struct clock *clock;
    uint8_t xoff[PAUSE_LENGTH];
    uint8_t xon[PAUSE_LENGTH];
    picos pause_length; /* of one XOFF */

    bool active;
    bool refreshed; /* else one XOFF is left to run */
    picos began;
    struct span last_sent; /* around the call that sent the last XOFF or XON */
    picos worst_gap;       /* the longest that the device may have gone between two of them */
};

void hold_init(struct hold *hold, struct port *port, struct clock *clock, int priority,
               int64_t speed_bps);
/* These two return false, and change nothing, if the port's ring is full. */
bool hold_begin(struct hold *hold, bool refreshed, bool stamp);
bool hold_end(struct hold *hold, bool stamp);
picos hold_deadline(const struct hold *hold);
void hold_refresh_if_due(struct hold *hold, picos now);
/* Whether the pause may have run out at any time since `worst_gap` was last cleared. */
bool hold_lapsed(const struct hold *hold, picos now);
