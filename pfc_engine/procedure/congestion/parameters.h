/* The parameters of the congestion tests. `pfcbench list keys` explains each. */
#pragma once

#include "traffic/units.h"

struct congestion_parameters {
    int64_t senders;
};
