/* The numbers of DCBX on the wire, which its reader and its writer share. */
#pragma once

#include "traffic/frame/dcbx.h"

enum {
    IEEE_OUI = 0x0080c2,
    CEE_OUI = 0x001b21,
    CEE_SUBTYPE = 2,
    OUI_AND_SUBTYPE_BYTES = 4,

    IEEE_ETS = 9,
    IEEE_RECOMMENDATION = 10,
    IEEE_PFC = 11,
    IEEE_APPLICATIONS = 12,
    IEEE_WILLING = 0x80,
    IEEE_SECOND_FLAG = 0x40,
    IEEE_ENTRY_BYTES = 3,

    CEE_CONTROL = 1,
    CEE_GROUPS = 2,
    CEE_PFC = 3,
    CEE_APPLICATIONS = 4,
    CEE_ENABLED = 0x80,
    CEE_WILLING = 0x40,
    CEE_ERROR = 0x20,
    CEE_PREFIX_BYTES = 4,
    CEE_ENTRY_BYTES = 6,

    CLASS_MAP_BYTES = PRIORITIES / 2,
    SHARES_BYTES = CLASS_MAP_BYTES + DCBX_CLASSES,
};
