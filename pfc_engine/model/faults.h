/* What can be broken in the model. */
#pragma once

#include <stdbool.h>

enum model_fault {
    FAULT_IGNORES_PAUSES,
    FAULT_SOMETIMES_DEAF,
    FAULT_SOMETIMES_SLOW,
    FAULT_NO_XOFF,
    FAULT_NO_XON,
    FAULT_DROPS_AT_LINE_RATE,
    FAULT_DEAD_LINK,
    FAULT_FLAPPING_LINK,
    FAULT_DIRECT_CABLE,
    FAULT_WRONG_PORT,
    FAULT_LIVE_NETWORK,
    FAULT_TESTER_SWALLOWS_PAUSES,
    FAULT_TESTER_OBEYS_PAUSES,
    FAULT_TESTER_DROPS,
    MODEL_FAULTS,
};

struct model_fault_info {
    const char *name;
    const char *description;
    bool in_switch; /* else in a cable or the tester, which `emulate` does not play */
};

extern const struct model_fault_info model_faults[MODEL_FAULTS];

struct fault_set {
    bool planted[MODEL_FAULTS];
};
