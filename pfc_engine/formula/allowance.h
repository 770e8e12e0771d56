/* How long a station may take to obey a pause, at the wire. The figures are those of SONiC's
 * buffer calculation, which attributes them to IEEE 802.3 Annex 31B. */
#pragma once

#include "traffic/base/units.h"

/* A port's own delay in sending a pause: our allowance, and no standard's. */
#define ALLOWANCE_LOCAL_DELAY MICROSECOND
/* Ours too: the most that an uncalibrated host's send and receive paths take together. A loop
 * through the DUT also bounds them, but is mostly the DUT's where that is slow. */
#define ALLOWANCE_HOST_LATENCY (250 * MICROSECOND)

/* SONiC's own figure, or 0 for a speed that its table lacks. */
int64_t allowance_listed_quanta(int64_t speed_bps);
/* The limit that a device is held to. */
picos allowance_for_device(int64_t speed_bps);
/* What to expect of an unknown peer. Where sources disagree, at 800G, this is the longer figure
 * and the other the shorter, so that neither doubt can earn a pass. */
picos allowance_for_peer(int64_t speed_bps);
