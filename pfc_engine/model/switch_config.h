/* The modelled switch's own keys. `pfcbench list keys` explains each. */
#pragma once

#include "traffic/units.h"

struct switch_config {
    picos watchdog_poll;
};
