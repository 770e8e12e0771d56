/* The modelled plain switch's keys. `pfcbench list keys` explains each. */
#pragma once

#include "traffic/units.h"

struct plain_config {
    int64_t buffer_bytes;
};
