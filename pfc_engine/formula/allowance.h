/* How long a station may take to obey a pause, at the wire. The figures are those of SONiC's
 * buffer calculation, which attributes them to IEEE 802.3 Annex 31B. */
#pragma once

#include "traffic/units.h"

/* The limit that a device is held to. */
picos allowance_for_device(int64_t speed_bps);
/* What to expect of an unknown peer. Where sources disagree, at 800G, this is the longer figure
 * and the other the shorter, so that neither doubt can earn a pass. */
picos allowance_for_peer(int64_t speed_bps);
